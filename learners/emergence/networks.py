"""The networks that say which agents can meet. A partition is a named group of agents."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from learners.jit import compiled
from norms_dsl import NormError

MOST_AGENTS = 5_000_000
MOST_EDGES = 100_000_000


class Graph(Protocol):
    """What is used of a NetworkX graph. That package need not be installed."""

    def __iter__(self) -> Iterator[Hashable]:
        """Iterate over the nodes."""

    def __getitem__(self, node: Hashable, /) -> Iterable[Hashable]:
        """Return a node's neighbours."""

    def nodes(self, *, data: str | bool) -> Iterable[tuple[Hashable, Any]]:
        """List the nodes, each with its attribute of that name, or for True with all of them."""


class Network(NamedTuple):
    """A graph in compressed sparse row form.

    Agent i is in `partition[i]`, and can meet the agents `neighbours[starts[i] : starts[i + 1]]`.
    """

    starts: NDArray[np.int64]
    neighbours: NDArray[np.uint32]
    partition: NDArray[np.int32]


class NamedNetwork(NamedTuple):
    """One run's `network`, with `nodes`: each agent's name in order, and its position or None."""

    network: Network
    nodes: dict[Hashable, ArrayLike | None]


@dataclass(frozen=True)
class Partitions:
    """A random network of equal groups of agents, whose edges each run draws anew.

    Args:
        p_in: The probability of an edge between two agents of one partition.
        p_out: The probability of an edge between agents of different partitions.
        count: The number of partitions.
        size: The number of agents in each.

    Raises:
        NormError: If a value is out of range, or the network would be too large or have no edges.
    """

    p_in: float = 0.01
    p_out: float = 0.005
    count: int = 2
    size: int = 1000

    def __post_init__(self) -> None:
        for name, chance in (("p_in", self.p_in), ("p_out", self.p_out)):
            if not 0 <= chance <= 1:
                raise NormError(f"`{name}` is a probability, so it cannot be {chance}")
        if not all(
            isinstance(number, Integral) and number > 0 for number in (self.count, self.size)
        ):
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
        """Draw one network, in time linear in its edges.

        Args:
            rng: The source of randomness.

        Returns:
            The network, as arrays.

        Raises:
            NormError: If it happens to have no edges.
        """
        # The edges are drawn twice from one seed: first to count them, and then to store them.
        agents = self.count * self.size
        seed = int(rng.integers(2**32))
        p_in, p_out = float(self.p_in), float(self.p_out)
        starts = np.zeros(agents + 1, np.int64)
        _draw_edges(seed, self.size, p_in, p_out, starts[1:], np.empty(0, np.uint32))
        np.cumsum(starts, out=starts)
        if not starts[-1]:
            raise NormError("a run's network came out with no edges", "raise `p_in` or `p_out`")
        neighbours = np.empty(starts[-1], np.uint32)
        _draw_edges(seed, self.size, p_in, p_out, starts[:-1].copy(), neighbours)
        return Network(starts, neighbours, np.arange(agents, dtype=np.int32) // self.size)


@compiled
def _draw_edges(
    seed: int,
    size: int,
    p_in: float,
    p_out: float,
    ends: NDArray[np.int64],
    neighbours: NDArray[np.uint32],
) -> None:
    """Draw the edges, skipping to each by a geometric gap (Batagelj and Brandes, 2005).

    Each edge adds 1 to `ends` for both its agents. If `neighbours` is empty, that only counts the
    edges. Otherwise `ends` holds each agent's next free slot in it, and the edges are stored.
    """
    np.random.seed(seed)
    for agent in range(len(ends)):
        first = agent - agent % size
        for low, high, chance in ((0, first, p_out), (first, agent, p_in)):
            other = low - 1.0
            log_miss = math.log1p(-chance)
            while chance > 0:
                other += 1 + np.floor(math.log1p(-np.random.random()) / log_miss)
                if other >= high:
                    break
                if len(neighbours):
                    neighbours[ends[agent]], neighbours[ends[int(other)]] = other, agent
                ends[agent] += 1
                ends[int(other)] += 1


def from_networkx(graph: Graph) -> tuple[Network, list[Hashable]]:
    """Convert a NetworkX graph. Returns the network, and the names of its partitions.

    A node's `partition` or `block` attribute names its partition. Self-loops are dropped.
    """
    if not hasattr(graph, "adjacency"):
        raise NormError(
            f"a network is `Partitions` or a NetworkX graph, not `{type(graph).__name__}`"
        )
    places = {node: place for place, node in enumerate(graph)}
    adjacency = [[places[other] for other in graph[node] if other != node] for node in graph]
    if not any(adjacency):
        raise NormError("the network has no edges, so nobody meets")
    labels = [
        attributes.get("partition", attributes.get("block"))
        for _, attributes in graph.nodes(data=True)
    ]
    if None in labels and set(labels) != {None}:
        raise NormError(
            f"node `{list(graph)[labels.index(None)]}` has no `partition`, but others have"
        )
    labels = [1 if label is None else label for label in labels]
    names = {name: place for place, name in enumerate(dict.fromkeys(labels))}
    network = Network(
        np.cumsum([0, *map(len, adjacency)]),
        np.array([other for adjacent in adjacency for other in adjacent], np.uint32),
        np.array([names[label] for label in labels], np.int32),
    )
    return network, list(names)
