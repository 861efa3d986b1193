"""A game for two agents, in which a population of learners may settle on conventions."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from norms_dsl import NormError

Trait = float | tuple[float, float]  # a value, or a range from which each agent draws its own


def same_state(first: object, second: object, meeting: object, chance: object) -> tuple[int, int]:
    """The default `situation` of a game: both agents always see state 0.

    Args:
        first: The first agent's traits.
        second: The second agent's traits.
        meeting: The record on which a `situation` sets the meeting's facts. This one sets none.
        chance: Four random numbers in [0, 1).

    Returns:
        The index of the state that each agent sees, which here is `(0, 0)`.
    """
    return 0, 0


def _are_distinct_names(names: object) -> bool:
    """Whether this is a collection of different, non-empty strings."""
    if isinstance(names, str) or not isinstance(names, Collection):
        return False
    return all(isinstance(name, str) and name for name in names) and len(set(names)) == len(names)


@dataclass(frozen=True)
class Game:
    """A game in which two agents meet, each sees a state and picks an action, and both are paid.

    States, actions and cases are passed as indices into their lists. numba compiles `situation`
    and `payoff`.

    Attributes:
        roles: One or two names. With two, an agent learns a separate policy for each. With one,
            it has the same policy whether it is the first or the second agent of a meeting.
        actions: The names of the actions.
        cases: The names of the ways in which a meeting can turn out.
        payoff: `payoff(meeting, first_action, second_action)` returns the case and both rewards.
        states: The names of the states that an agent can see.
        situation: `situation(first, second, meeting, chance)` reads the two agents' traits and
            four random numbers in [0, 1), sets the `facts` on `meeting`, and returns the state
            that each agent sees.
        facts: The names of the numbers that `situation` sets on a meeting.
        types: For each type of agent, its traits. A trait is a number, or a range `(low, high)`
            from which each agent draws its own.
        norms: The cases that count as norms; by default, all of them.
        conditions: For each state, when it holds, in the `.norm` language and over the `facts`.

    Raises:
        NormError: If these do not fit together.
    """

    roles: Sequence[str]
    actions: Sequence[str]
    cases: Sequence[str]
    payoff: Callable[..., tuple[int, float, float]]
    states: Sequence[str] = ("any",)
    situation: Callable[..., tuple[int, int]] = same_state
    facts: Sequence[str] = ()
    types: Mapping[str, Mapping[str, Trait]] = field(default_factory=lambda: {"agent": {}})
    norms: Sequence[str] = ()
    conditions: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check_names()
        if not callable(self.situation) or not callable(self.payoff):
            raise NormError("a game's `situation` and `payoff` must be functions")
        if unknown := set(self.norms) - set(self.cases):
            raise NormError(f"the norm `{min(unknown)}` is not one of the game's cases")
        if self.conditions and (
            not isinstance(self.conditions, Mapping) or self.conditions.keys() != set(self.states)
        ):
            raise NormError("a game's `conditions` must have one for each state, or none")
        self._check_traits()

    def _check_names(self) -> None:
        """Check that each list of names has enough of them, all different and none empty."""
        least_sizes = {"roles": 1, "actions": 2, "cases": 1, "states": 1, "types": 1, "facts": 0}
        for part, least in least_sizes.items():
            names = getattr(self, part)
            most = 2 if part == "roles" else math.inf
            if not _are_distinct_names(names) or not least <= len(names) <= most:
                amount = "one or two" if part == "roles" else f"{least} or more"
                raise NormError(f"a game's `{part}` must be {amount} different names")
        if "both" in self.roles:
            raise NormError("a role cannot be named `both`, which stands for the two pooled")

    def _check_traits(self) -> None:
        """Check that all types have the same traits, each a finite number or range."""
        if not isinstance(self.types, Mapping) or not all(
            isinstance(traits, Mapping) for traits in self.types.values()
        ):
            help = 'write it as in `{"car": {"speed": (1, 2)}}`'
            raise NormError("a game's `types` must map each type to its traits", help)
        for name, traits in self.types.items():
            if traits.keys() != set(self.traits):
                raise NormError(f"type `{name}` must have the same traits as the other types")
            for trait, (low, high) in self.ranges(name).items():
                if not -math.inf < low <= high < math.inf:
                    raise NormError(f"trait `{trait}` of `{name}` must be a number or (low, high)")

    @property
    def traits(self) -> list[str]:
        """The names of the traits, which every type has."""
        return list(next(iter(self.types.values())))

    def ranges(self, type: str) -> dict[str, Sequence[float]]:
        """Return the lowest and the highest value of each trait of the type with this name.

        Args:
            type: One of the keys of `types`.

        Returns:
            `(low, high)` for each trait, by name. The two are equal for a trait that is one number.
        """
        return {
            name: trait if isinstance(trait, Sequence) else (trait, trait)
            for name, trait in self.types[type].items()
        }
