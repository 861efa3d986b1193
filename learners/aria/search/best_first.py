"""Best-first search through graphs, adding one edge at a time (the thesis's Algorithm 6).

To expand a graph is to score its neighbours: the graphs with one more edge. A graph's cost is its
errors plus the price of its edges. There is no path cost, so this is not A*, and it may miss the
optimum.

A node is a numbered argument, and the target is the node whose acceptance is the decision. `ALWAYS`
is the graph with no edges, and `DEFAULT` is a node that is present on every row. `Examples` says
which nodes are present on each row, with its `positive` weight (in the class) and its `negative`
one. `Moves` says which edges may be added.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heappop, heappush, nsmallest
from typing import NamedTuple

from learners.aria.data.cuts import information
from learners.aria.data.examples import Examples
from learners.aria.search.graph import ALWAYS, DEFAULT, Edge, Graph
from learners.aria.search.scoring import Moves, score

_FACTS_AN_ITERATION = 30_000  # an expansion with more work than this counts as several


class Candidate(NamedTuple):
    """A graph in the queue. Candidates sort from best to worst.

    `size` is its number of edges. `number` rises as graphs are found, so the earlier wins a tie.
    """

    cost: float
    size: int
    number: int
    errors: int
    graph: Graph


class Limits(NamedTuple):
    """The most expansions in a search, and the most edges in a graph."""

    iterations: int
    edges: int


@dataclass(frozen=True)
class Prices:
    """The price of edges, as the errors that each must save.

    An edge costs half an error, which grows with the square root of the errors once chance alone
    could save more. Its source node adds a surcharge: 0 for the most informative node, and up to 2
    for one that says nothing about the class. `scale` multiplies both.
    """

    scale: float
    surcharges: list[float]

    @classmethod
    def of(cls, examples: Examples, edge_cost: float) -> "Prices":
        """Work out the prices from each node's information gain on the examples."""
        gains = information(examples)
        surcharges = 2 * (1 - gains / (gains.max() or 1))
        surcharges[DEFAULT] = 0
        # A few rows are a specification more than a sample, and XOR's four must pay for its edges.
        rows = int(examples.positive.sum() + examples.negative.sum())
        return cls(edge_cost * min(1, rows / 100), surcharges.tolist())

    def cost(self, graph: Graph, errors: int) -> float:
        """Return the cost of a graph that makes so many errors."""
        surcharge = math.fsum([self.surcharges[edge.source] for edge in graph])
        return self.total(errors, len(graph), surcharge)

    def total(self, errors: int, edges: int, surcharge: float) -> float:
        """Return the errors plus the price of so many edges with this total surcharge."""
        return errors + self.scale * (edges * max(0.5, 0.12 * math.sqrt(errors)) + surcharge)


def search(
    examples: Examples, moves: Moves, prices: Prices, limits: Limits
) -> Iterator[tuple[float, Candidate]]:
    """Expand the cheapest graph again and again, starting from the target alone.

    After each expansion, yields the share of the work that is done and the best graph so far. The
    first expansion does not count as an iteration.
    """
    graph = ALWAYS
    seen = {graph}
    queue: list[Candidate] = []
    best = Candidate(cost=math.inf, size=0, number=0, errors=0, graph=graph)
    spent = 0.0  # iterations

    def candidate_for(graph: Graph, errors: int) -> Candidate:
        """Price a graph, and number it by how many graphs have been seen."""
        return Candidate(prices.cost(graph, errors), len(graph), len(seen), errors, graph)

    while True:
        scores = score(graph, examples, moves)
        for edge, errors in _promising(graph, scores.neighbours, prices, limits.iterations):
            neighbour = graph | {edge}
            if len(neighbour) <= limits.edges and neighbour not in seen:
                seen.add(neighbour)
                heappush(queue, candidate_for(neighbour, errors))
        if graph:
            spent += max(1, scores.facts / _FACTS_AN_ITERATION)
        found = min([candidate_for(graph, scores.errors), *queue[:1]])
        if (found.cost, found.size) < (best.cost, best.size):
            best = found
        if len(queue) > 20 * limits.iterations:  # the rest could never have their turn
            queue = nsmallest(limits.iterations, queue)
        yield min(1, spent / limits.iterations), best
        if not best.errors or not queue or spent >= limits.iterations:
            return
        graph = heappop(queue).graph


def _promising(
    graph: Graph, neighbours: dict[Edge, int], prices: Prices, most: int
) -> list[tuple[Edge, int]]:
    """Return the `most` cheapest edges to add, each with the errors that would then remain."""
    size, surcharges = len(graph) + 1, prices.surcharges
    additions = (
        (prices.total(errors, size, surcharges[edge.source]), edge, errors)
        for edge, errors in neighbours.items()
    )
    return [(edge, errors) for _, edge, errors in nsmallest(most, additions)]
