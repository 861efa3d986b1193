"""Who the agents are: the type of each, and what any of them are bound to do."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.errors import UnknownNameError
from reasoner.gym.game import Game

Shares = float | str | Mapping[str, float]
Mix = Shares | Mapping[Any, Shares] | None
Policy = str | Mapping[Any, str]

_UNTYPED = -1


class Roster:
    """The types of a `game`'s agents, from a `mix` and from each node's `type` in a `graph`.

    `shares` has each type's share, in all partitions or in each; `given` has the place of each
    node's own type. Either is None if it plays no part.
    """

    def __init__(self, game: Game, mix: Mix, partitions: Sequence[Any], graph: Any) -> None:
        self._types, self._partitions = list(game.types), len(partitions)
        self.shares = self._shares_of(mix, partitions)
        self.given = None if graph is None else self._types_in(graph)
        has_partitions = graph is None or any(
            {"partition", "block"} & about.keys() for _, about in graph.nodes(data=True)
        )
        if mix is None and self.given is None and len(self._types) > 1 and not has_partitions:
            raise NormError(
                "the game has several types, but nothing says which agent is of which",
                "give a `mix`, or give each node a `type`",
            )

    def draw(self, partition: NDArray[np.int32], rng: np.random.Generator) -> NDArray[np.intp]:
        """The place of each agent's type, for one run."""
        if self.given is None and self.shares is None:
            return rng.integers(len(self._types), size=self._partitions)[partition]
        types = np.full(len(partition), _UNTYPED) if self.given is None else self.given.copy()
        if self.shares is not None:
            partition = partition[is_free := types == _UNTYPED]
            order, sizes = (
                np.lexsort((rng.random(len(partition)), partition)),
                np.bincount(partition),
            )
            places = np.empty(len(partition))
            places[order] = np.arange(len(partition)) - np.repeat(sizes.cumsum() - sizes, sizes)
            places += rng.random(len(sizes))[partition]  # so that small partitions round fairly
            bounds = np.cumsum(self.shares, axis=-1)[..., :-1]
            bounds = bounds[partition] if bounds.ndim > 1 else bounds
            types[is_free] = (bounds < (places / sizes[partition])[:, None]).sum(axis=1)
        return types

    def _shares_of(self, mix: Mix, partitions: Sequence[Any]) -> list[Any] | None:
        if mix is None:
            return None
        if not isinstance(mix, Mapping) or not (
            any(isinstance(one, str | Mapping) for one in mix.values())
            or (mix.keys() & set(partitions) and not mix.keys() & set(self._types))
        ):
            return self._one_mix(mix)
        for name in mix.keys() - set(partitions):
            raise UnknownNameError.among(name, "partition", map(str, partitions))
        if lacking := [one for one in partitions if one not in mix]:
            raise NormError(f"`mix` goes by partition, but has nothing for `{lacking[0]}`")
        return [self._one_mix(mix[one]) for one in partitions]

    def _one_mix(self, mix: Any) -> list[float]:
        types = self._types
        if isinstance(mix, str):
            mix = {mix: 1}
        elif not isinstance(mix, Mapping):
            if len(types) != 2:
                raise NormError(
                    "give `mix` as a share for each type, or as one share for two types"
                )
            mix = {types[0]: mix, types[1]: 1 - mix}
        for name in mix.keys() - set(types):
            raise UnknownNameError.among(name, "type", types)
        shares = [float(mix.get(name, 0)) for name in types]
        if not (min(shares) >= 0 and abs(sum(shares) - 1) < 1e-6):
            raise NormError("the shares of `mix` must be from 0 to 1, and add up to 1")
        return shares

    def _types_in(self, graph: Any) -> NDArray[np.intp] | None:
        """A `mix` is for the nodes that have no type; if all have one, it overrules them."""
        labels = dict(graph.nodes(data="type"))
        named = [one for one in labels.values() if one is not None]
        is_ours = any(one in self._types for one in named)
        if not named or len(self._types) == 1 or (self.shares and len(named) == len(labels)):
            return None
        if self.shares and not is_ours:
            return None
        for node, label in labels.items():
            if label is None and self.shares is None:
                help = "give it one, or give a `mix` for the nodes that have none"
                raise NormError(f"node `{node}` has no `type`, but others have", help)
            if label is not None and label not in self._types:
                raise UnknownNameError.among(label, "type", self._types)
        return np.array([_UNTYPED if x is None else self._types.index(x) for x in labels.values()])


def habits_of(game: Game, policy: Policy) -> NDArray[np.float64]:
    """By role, state and action: 1 for what the policy does, and else 0.

    It is one action, or maps each role, each state, or each pair of the two to an action.
    """
    habits = np.zeros((len(game.roles), len(game.states), len(game.actions)))
    for place in np.ndindex(habits.shape[:2]):
        role, state, action = game.roles[place[0]], game.states[place[1]], policy
        if isinstance(policy, Mapping):
            keys = [key for key in ((role, state), state, role) if key in policy]
            if not keys:
                raise NormError(f"a policy has no action for `{role}` in the state `{state}`")
            action = policy[keys[0]]
        if action not in game.actions:
            raise UnknownNameError.among(action, "action", game.actions)
        habits[*place, list(game.actions).index(str(action))] = 1
    return habits
