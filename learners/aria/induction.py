"""Learning one class's graph: from columns to conditions, through a search, to the exact search."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from learners.aria.data.columns import Columns
from learners.aria.data.conditions import Condition, conditions_on
from learners.aria.data.examples import Examples, Mask
from learners.aria.data.weights import Weights
from learners.aria.search import best_first
from learners.aria.search.exact import better_trees
from learners.aria.search.graph import ALWAYS, FIRST_CONDITION, NEVER, TARGET, Argument, Edge, Graph
from learners.aria.search.scoring import Moves, accepted_rows
from learners.aria.trees.candidates import Candidates
from learners.aria.trees.climbing import Climber
from learners.aria.trees.prices import Prices


@dataclass(frozen=True)
class Settings:
    """With `moves`, the search is the thesis's, an edge at a time; without, it is through trees.

    `bins` are equal intervals for numbers. `negations` allows the thesis's n-arguments.
    """

    moves: Moves | None
    negations: bool = False
    bins: int | None = 6
    edge_cost: float = 0.0
    max_edges: int = 30
    iterations: int = 100
    exact: bool = False


PRESETS = {
    "default": Settings(None, negations=True, bins=None, edge_cost=1.0, max_edges=100),
    "aria": Settings(Moves(cycles=True)),
    "n-aria": Settings(Moves(cycles=True), negations=True),
    "bipolar": Settings(Moves(("attacks", "supports"), cycles=True)),
}


@dataclass
class Induction:
    """The work on one class. `graph` is always the best so far, so it can stop at any moment.

    Node n stands for `conditions[n - 2]`. `errors` is the weight of the rows that it gets wrong.
    """

    columns: Columns
    wanted: Mask
    weights: Weights
    settings: Settings
    conditions: list[Condition] = field(default_factory=list)
    graph: Graph = ALWAYS
    errors: int = 0

    def __post_init__(self) -> None:
        self.errors, positive = (int(self.weights.each @ x) for x in (~self.wanted, self.wanted))
        if positive < self.errors:
            self.graph, self.errors = NEVER, positive

    def run(self) -> Iterator[float]:
        """Yields the share that is done, often."""
        settings = self.settings
        if settings.exact:  # the first search bounds one through trees, where only errors count
            settings = replace(settings, edge_cost=0, moves=settings.moves and Moves())
        if self.errors:
            search = self._by_edges if settings.moves else self._by_trees
            yield from (share / (1 + settings.exact) for share in search(settings))
        if settings.exact:
            yield from ((1 + share) / 2 for share in self._exactly())

    def claims(self) -> Mask:
        """The rows on which the graph's target is `in`."""
        masks = (one.holds(*self.columns[one.column]) for one in self.conditions)
        return accepted_rows(self.graph, Examples.of(masks, self.wanted, self.weights.each))

    def _by_trees(self, settings: Settings) -> Iterator[float]:
        candidates = Candidates(self.columns, self.wanted, self.weights.each, settings.bins)
        prices = Prices(candidates, self.weights.unit, settings.edge_cost)
        climber = Climber(candidates, prices, settings.iterations, settings.max_edges)
        for share, best in climber.search() if candidates.conditions else ():
            self._adopt(best.tree, candidates.conditions, best.errors)
            yield share

    def _by_edges(self, settings: Settings) -> Iterator[float]:
        assert settings.moves
        examples = self._examples().distinct()
        price = settings.edge_cost * self.weights.unit
        limits = best_first.Limits(settings.iterations, settings.max_edges)
        prices = best_first.Prices.of(examples, price)
        bar = prices.cost(self.graph, self.errors), len(self.graph)
        for share, best in best_first.search(examples, settings.moves, prices, limits):
            if best[:2] <= bar:
                self.graph, self.errors = best.graph, best.errors
            yield share

    def _exactly(self) -> Iterator[float]:
        examples, conditions, most = self._examples(), self.conditions, self.settings.max_edges
        for size, tree in better_trees(examples, most, self.errors, len(self.graph)):
            if tree:
                self._adopt(tree.target, conditions, tree.errors)
            yield (size - 1) / most

    def _examples(self) -> Examples:
        """For the conditions so far, and each other that splits its column's rows in a new way."""
        settings, weights = self.settings, self.weights.each
        masks = [one.holds(*self.columns[one.column]) for one in self.conditions]
        pairs = zip(self.conditions, masks, strict=True)
        known = {(one.column, np.packbits(mask).tobytes()) for one, mask in pairs}
        for name, column in self.columns.items():
            for one in conditions_on(
                *column, self.wanted, weights, settings.bins, settings.negations
            ):
                key = name, np.packbits(mask := one.holds(*column)).tobytes()
                if mask.any() and not mask.all() and key not in known:
                    known.add(key)
                    masks.append(mask)
                    self.conditions.append(one)
        return Examples.of(masks, self.wanted, weights)

    def _adopt(self, tree: Argument, conditions: list[Condition], errors: int) -> None:
        """Equal arguments become one node. A condition with other attackers makes another."""
        nodes, used, edges = {tree: TARGET}, list[Condition](), set[Edge]()
        for target in (queue := [tree]):
            for source in target.attackers:
                if source not in nodes:
                    queue.append(source)
                    nodes[source] = source.node
                    if source.node >= FIRST_CONDITION:
                        nodes[source] = FIRST_CONDITION + len(used)
                        used.append(conditions[source.node - FIRST_CONDITION])
                edges.add(Edge(nodes[source], "attacks", nodes[target]))
        self.graph, self.conditions, self.errors = frozenset(edges), used, errors
