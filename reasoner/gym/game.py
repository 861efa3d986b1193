"""A game for two agents, in which a population of learners may settle on conventions."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from norms_dsl import NormError

Trait = float | tuple[float, float]  # a value, or a range from which each agent draws its own


def same_state(first: Any, second: Any, meeting: Any, chance: Any) -> tuple[int, int]:
    return 0, 0


@dataclass(frozen=True)
class Game:
    """Two agents meet, each sees a state and picks an action, and each gets a reward.

    `situation(first, second, meeting, chance)` reads the agents' traits and four random numbers
    in [0, 1), sets the meeting's `facts`, and returns the state that each sees.
    `payoff(meeting, first_action, second_action)` returns the
    case and both rewards. States, actions and cases go by their places in these lists. numba
    compiles both functions.

    With two `roles`, an agent learns each apart. With one, both agents have it, and an agent has
    one policy whichever of the two it is.

    `norms` are the cases that count as norms; all by default. `conditions` say, in the `.norm`
    language and over the `facts`, when each state holds.
    """

    roles: Sequence[str]
    actions: Sequence[str]
    cases: Sequence[str]
    payoff: Callable[[Any, int, int], tuple[int, float, float]]
    states: Sequence[str] = ("any",)
    situation: Callable[[Any, Any, Any, Any], tuple[int, int]] = same_state
    facts: Sequence[str] = ()
    types: Mapping[str, Mapping[str, Trait]] = field(default_factory=lambda: {"agent": {}})
    norms: Sequence[str] = ()
    conditions: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        least = {"roles": 1, "actions": 2, "cases": 1, "states": 1, "types": 1, "facts": 0}
        for part, size in least.items():
            names = getattr(self, part)
            is_list = not isinstance(names, str) and all(isinstance(n, str) and n for n in names)
            if not is_list or not size <= len(set(names)) == len(names) or len(self.roles) > 2:
                amount = "one or two" if part == "roles" else f"{size} or more"
                raise NormError(f"a game's `{part}` must be {amount} different names")
        if "both" in self.roles:
            raise NormError("a role cannot be named `both`, which stands for the two pooled")
        if not callable(self.situation) or not callable(self.payoff):
            raise NormError("a game's `situation` and `payoff` must be functions")
        if strays := set(self.norms) - set(self.cases):
            raise NormError(f"the norm `{min(strays)}` is not one of the game's cases")
        if self.conditions and self.conditions.keys() != set(self.states):
            raise NormError("a game's `conditions` must have one for each state, or none")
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
        """Each trait of this type, as its lowest and highest value."""
        traits = self.types[type].items()
        return {name: one if isinstance(one, Sequence) else (one, one) for name, one in traits}
