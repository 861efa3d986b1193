"""Best-first search through graphs, an edge at a time (the thesis's Algorithm 6).

It has no path cost, so it is not A*, and it promises no optimum.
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
    """Ordered from best to worst. Of two that are as good, the one found first is the better."""

    cost: float
    size: int
    number: int
    errors: int
    graph: Graph


class Limits(NamedTuple):
    """The most `iterations`, and the most `edges`."""

    iterations: int
    edges: int


@dataclass(frozen=True)
class Prices:
    """What an edge must save, in errors, to be worth its place.

    Half an error for an argument that alone tells most of the target, and up to two more for one
    that tells nothing. With many errors, chance saves more, so the half grows as their root.
    """

    scale: float
    surcharges: list[float]

    @classmethod
    def of(cls, examples: Examples, edge_cost: float) -> "Prices":
        gains = information(examples)
        surcharges = 2 * (1 - gains / (gains.max() or 1))
        surcharges[DEFAULT] = 0
        # A few rows are a specification more than a sample, and XOR's four must pay for its edges.
        rows = int(examples.positive.sum() + examples.negative.sum())
        return cls(edge_cost * min(1, rows / 100), surcharges.tolist())

    def cost(self, graph: Graph, errors: int) -> float:
        surcharge = math.fsum([self.surcharges[edge.source] for edge in graph])
        return self.total(errors, len(graph), surcharge)

    def total(self, errors: int, edges: int, surcharge: float) -> float:
        return errors + self.scale * (edges * max(0.5, 0.12 * math.sqrt(errors)) + surcharge)


def search(
    examples: Examples, moves: Moves, prices: Prices, limits: Limits
) -> Iterator[tuple[float, Candidate]]:
    """After each expansion, the share of the work that is done and the best graph so far.

    It starts from the target alone, whose expansion counts as no iteration.
    """
    graph, seen, queue = ALWAYS, {ALWAYS}, list[Candidate]()
    best, spent = Candidate(math.inf, 0, 0, 0, ALWAYS), 0.0

    def rate(graph: Graph, errors: int) -> Candidate:
        return Candidate(prices.cost(graph, errors), len(graph), len(seen), errors, graph)

    while True:
        scores = score(graph, examples, moves)
        for edge, errors in _promising(graph, scores.neighbours, prices, limits.iterations):
            neighbour = graph | {edge}
            if len(neighbour) <= limits.edges and neighbour not in seen:
                seen.add(neighbour)
                heappush(queue, rate(neighbour, errors))
        if graph:
            spent += max(1, scores.facts / _FACTS_AN_ITERATION)
        if (found := min([rate(graph, scores.errors), *queue[:1]]))[:2] < best[:2]:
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
    """The `most` best additions: the rest could never have their turn."""
    size, surcharges = len(graph) + 1, prices.surcharges
    additions = (
        (prices.total(errors, size, surcharges[edge.source]), edge, errors)
        for edge, errors in neighbours.items()
    )
    return [one[1:] for one in nsmallest(most, additions)]
