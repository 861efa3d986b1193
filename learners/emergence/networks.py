"""Who can meet whom."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled
from norms_dsl import NormError

MOST_AGENTS, MOST_EDGES = 5_000_000, 100_000_000


class Network(NamedTuple):
    """Agent i is in `partition[i]`, and meets `neighbours[starts[i] : starts[i + 1]]`."""

    starts: NDArray[np.int64]
    neighbours: NDArray[np.uint32]
    partition: NDArray[np.int32]


class Map(NamedTuple):
    """One run's `network`; and in order, each of its `nodes` with its position if it has one."""

    network: Network
    nodes: dict[Any, Any]


@dataclass(frozen=True)
class Partitions:
    """`count` groups of `size` agents. Each run draws each edge anew, with one of two chances."""

    p_in: float = 0.01
    p_out: float = 0.005
    count: int = 2
    size: int = 1000

    def __post_init__(self) -> None:
        for name, chance in (("p_in", self.p_in), ("p_out", self.p_out)):
            if not 0 <= chance <= 1:
                raise NormError(f"`{name}` is a probability, so it cannot be {chance}")
        if not all(isinstance(n, Integral) and n > 0 for n in (self.count, self.size)):
            raise NormError("the number of partitions and their size must be whole numbers from 1")
        agents = self.count * self.size
        if agents > MOST_AGENTS:
            raise NormError(f"{agents:,} agents are more than the limit of {MOST_AGENTS:,}")
        edges = agents * (self.p_in * (self.size - 1) + self.p_out * (agents - self.size)) / 2
        if not edges:
            raise NormError("the network has no edges, so nobody meets", "raise `p_in` or `p_out`")
        if edges > MOST_EDGES:
            message = f"about {edges:,.0f} edges are more than the limit of {MOST_EDGES:,}"
            raise NormError(message, "lower `p_in` and `p_out` as the population grows")

    def draw(self, rng: np.random.Generator) -> Network:
        """The edges are drawn twice from one seed, to count and then to place them."""
        agents, seed = self.count * self.size, int(rng.integers(2**32))
        chances = float(self.p_in), float(self.p_out)
        starts = np.zeros(agents + 1, np.int64)
        _draw_edges(seed, self.size, *chances, starts[1:], np.empty(0, np.uint32))
        np.cumsum(starts, out=starts)
        if not starts[-1]:
            raise NormError("a run's network came out with no edges", "raise `p_in` or `p_out`")
        neighbours = np.empty(starts[-1], np.uint32)
        _draw_edges(seed, self.size, *chances, starts[:-1].copy(), neighbours)
        return Network(starts, neighbours, np.arange(agents, dtype=np.int32) // self.size)


@compiled
def _draw_edges(
    seed: int, size: int, p_in: float, p_out: float, ends: Any, neighbours: Any
) -> None:
    """Skips from edge to edge by geometric gaps (Batagelj and Brandes, 2005)."""
    np.random.seed(seed)
    for agent in range(len(ends)):
        first = agent - agent % size
        for low, high, chance in ((0, first, p_out), (first, agent, p_in)):
            other, log_miss = low - 1.0, math.log1p(-chance)
            while chance > 0:
                other += 1 + np.floor(math.log1p(-np.random.random()) / log_miss)
                if other >= high:
                    break
                if len(neighbours):
                    neighbours[ends[agent]], neighbours[ends[int(other)]] = other, agent
                ends[agent] += 1
                ends[int(other)] += 1


def from_networkx(graph: Any) -> tuple[Network, list[Any]]:
    """The network, and the names of its partitions: the nodes' `partition` or `block`."""
    if not hasattr(graph, "adjacency"):
        raise NormError(
            f"a network is `Partitions` or a NetworkX graph, not `{type(graph).__name__}`"
        )
    places = {node: place for place, node in enumerate(graph)}
    lists = [[places[other] for other in graph[node] if other != node] for node in graph]
    if not any(lists):
        raise NormError("the network has no edges, so nobody meets")
    labels = [about.get("partition", about.get("block")) for _, about in graph.nodes(data=True)]
    if None in labels and set(labels) != {None}:
        raise NormError(
            f"node `{list(graph)[labels.index(None)]}` has no `partition`, but others have"
        )
    labels = [1 if label is None else label for label in labels]
    names = {name: place for place, name in enumerate(dict.fromkeys(labels))}
    network = Network(
        np.cumsum([0, *map(len, lists)]),
        np.array([other for some in lists for other in some], np.uint32),
        np.array([names[label] for label in labels], np.int32),
    )
    return network, list(names)
