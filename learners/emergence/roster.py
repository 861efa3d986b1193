"""Assigning each agent its type, and reading the fixed policies that agents may be given.

A partition is a group of agents in the network. A mix gives the share of each type, either for all
partitions or for each.
"""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.emergence.networks import Graph
from norms_dsl import NormError
from reasoner.errors import UnknownNameError
from reasoner.gym.game import Game

Shares = float | str | Mapping[str, float]  # the first type's share, one type, or a share for each
Mix = Shares | Mapping[Any, Shares] | None  # the same for all partitions, or by partition
Policy = str | Mapping[Any, str]  # one action; or an action by role, by state or by both

_UNTYPED = -1


class Roster:
    """Decides the agents' types, from a `mix` and from the `type` attributes of a graph's nodes.

    Attributes:
        shares: Each type's share, as one list or one for each partition. None without a mix.
        given: The index of each node's own type, or -1 if it has none. None if none are used.
    """

    def __init__(
        self, game: Game, mix: Mix, partitions: Sequence[Hashable], graph: Graph | None
    ) -> None:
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
        """Return the index of each agent's type for one run, given each agent's partition.

        With neither a mix nor given types, each partition is all of one random type.
        """
        if self.given is None and self.shares is None:
            return rng.integers(len(self._types), size=self._partitions)[partition]
        types = np.full(len(partition), _UNTYPED) if self.given is None else self.given.copy()
        if self.shares is not None:
            is_free = types == _UNTYPED
            types[is_free] = self._draw_by_shares(partition[is_free], rng)
        return types

    def _draw_by_shares(
        self, partition: NDArray[np.int32], rng: np.random.Generator
    ) -> NDArray[np.intp]:
        """Shuffle the agents of each partition, and cut them into types by the shares."""
        assert self.shares is not None
        order = np.lexsort((rng.random(len(partition)), partition))
        sizes = np.bincount(partition)
        ranks = np.empty(len(partition))  # of each agent within its partition
        ranks[order] = np.arange(len(partition)) - np.repeat(sizes.cumsum() - sizes, sizes)
        ranks += rng.random(len(sizes))[partition]  # so that small partitions round fairly
        bounds = np.cumsum(self.shares, axis=-1)[..., :-1]
        if bounds.ndim > 1:
            bounds = bounds[partition]
        return np.asarray((bounds < (ranks / sizes[partition])[:, None]).sum(axis=1))

    def _shares_of(
        self, mix: Mix, partitions: Sequence[Hashable]
    ) -> list[float] | list[list[float]] | None:
        """Return each type's share, in a list for each partition if the mix goes by partition."""
        if mix is None:
            return None
        if not isinstance(mix, Mapping):
            return self._one_mix(mix)
        is_nested = any(isinstance(value, str | Mapping) for value in mix.values())
        names_partitions = mix.keys() & set(partitions) and not mix.keys() & set(self._types)
        if not (is_nested or names_partitions):
            return self._one_mix(mix)
        by_partition: dict[Hashable, Shares] = dict(mix.items())
        for name in by_partition.keys() - set(partitions):
            raise UnknownNameError.among(name, "partition", map(str, partitions))
        if lacking := [name for name in partitions if name not in by_partition]:
            raise NormError(f"`mix` goes by partition, but has nothing for `{lacking[0]}`")
        return [self._one_mix(by_partition[name]) for name in partitions]

    def _one_mix(self, mix: Any) -> list[float]:
        """Turn one mix, in any form of `Shares`, into a checked share for each type."""
        types = self._types
        if isinstance(mix, str):
            mix = {mix: 1}
        elif not isinstance(mix, Mapping):
            if len(types) != 2 or not isinstance(mix, Real):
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

    def _types_in(self, graph: Graph) -> NDArray[np.intp] | None:
        """Return the index of each node's `type` attribute, or None if those are to be ignored.

        A node without that attribute gets -1. The attributes are ignored if no node has any, or if
        the game has only a single type. With a mix, they are also ignored if every node has a
        `type`, or if no node's `type` is among the game's.
        """
        labels = dict(graph.nodes(data="type"))
        named = [label for label in labels.values() if label is not None]
        is_ours = any(label in self._types for label in named)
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
        return np.array(
            [_UNTYPED if label is None else self._types.index(label) for label in labels.values()]
        )


def habits_of(game: Game, policy: Policy) -> NDArray[np.float64]:
    """Turn a policy into a table by role, state and action: 1 for its choice, and else 0.

    A policy is one action, or maps each role, each state, or each pair of the two to an action.
    """
    habits = np.zeros((len(game.roles), len(game.states), len(game.actions)))
    for place in np.ndindex(habits.shape[:2]):
        role, state = game.roles[place[0]], game.states[place[1]]
        action = policy
        if isinstance(policy, Mapping):
            keys = [key for key in ((role, state), state, role) if key in policy]
            if not keys:
                raise NormError(f"a policy has no action for `{role}` in the state `{state}`")
            action = policy[keys[0]]
        if action not in game.actions:
            raise UnknownNameError.among(action, "action", game.actions)
        habits[*place, list(game.actions).index(str(action))] = 1
    return habits
