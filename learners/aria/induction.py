"""The search for one class's graph.

A graph's nodes are arguments. One is the target, which should be accepted on just the rows of the
class. The default argument is present on every row, and each other node is present where its
condition holds. There are three searches: through trees (the default), an edge at a time (the
thesis's), and an exact one that can follow either.

A `Graph` is a set of edges between numbered nodes: `ALWAYS` accepts every row, and `NEVER` none. A
tree is an `Argument`: a node with its attackers. `Examples` says which nodes are present on each
row. `Weights` has a whole number for `each` row, and the `unit` of weight that counts as one row.
"""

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
    """The settings of a search.

    Attributes:
        moves: The edges that the thesis's search may add. None chooses the search through trees.
        negations: Whether negated conditions, the thesis's n-arguments, are allowed.
        bins: The number of equal intervals to cut numbers into, or None to cut them by the data.
        edge_cost: Multiplies the price of an edge.
        max_edges: The most edges in a graph.
        iterations: The most steps of a search.
        exact: Whether to go on to the best tree of at most `max_edges`.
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
    """The search for one class's graph. It can be stopped at any moment.

    Attributes:
        columns: The columns to learn from.
        wanted: Whether each row is of the class.
        weights: The weights of the rows.
        settings: The settings of the search.
        conditions: Node n stands for `conditions[n - FIRST_CONDITION]`.
        graph: The best graph so far.
        errors: The weight of the rows that it gets wrong.
    """

    columns: Columns
    wanted: Mask
    weights: Weights
    settings: Settings
    conditions: list[Condition] = field(default_factory=list)
    graph: Graph = ALWAYS
    errors: int = 0

    def __post_init__(self) -> None:
        """Start from the better of accepting every row and accepting none."""
        negative = int(self.weights.each @ ~self.wanted)
        positive = int(self.weights.each @ self.wanted)
        self.errors = min(negative, positive)
        if positive < negative:
            self.graph = NEVER

    def run(self) -> Iterator[float]:
        """Search, updating `graph`. After each step, yield the share of the work that is done."""
        settings = self.settings
        stages = 1
        if settings.exact:
            # The first stage gives the exact one a bound to beat, so it too counts only errors,
            # and uses only attacks with no cycles.
            stages = 2
            settings = replace(settings, edge_cost=0, moves=Moves() if settings.moves else None)
        if self.errors:
            search = self._search_edges if settings.moves else self._search_trees
            yield from (share / stages for share in search(settings))
        if settings.exact:
            yield from ((1 + share) / stages for share in self._search_exactly())

    def claims(self) -> Mask:
        """Return whether the graph accepts its target on each row."""
        masks = (condition.holds(*self.columns[condition.column]) for condition in self.conditions)
        return accepted_rows(self.graph, Examples.of(masks, self.wanted, self.weights.each))

    def _search_trees(self, settings: Settings) -> Iterator[float]:
        """Run the default search, a hill climb through trees. Yields its progress."""
        candidates = Candidates(self.columns, self.wanted, self.weights.each, settings.bins)
        prices = Prices(candidates, self.weights.unit, settings.edge_cost)
        climber = Climber(candidates, prices, settings.iterations, settings.max_edges)
        if not candidates.conditions:
            return
        for share, best in climber.search():
            self._adopt(best.tree, candidates.conditions, best.errors)
            yield share

    def _search_edges(self, settings: Settings) -> Iterator[float]:
        """Run the thesis's best-first search, an edge at a time. Yields its progress."""
        assert settings.moves
        examples = self._examples().distinct()
        price = settings.edge_cost * self.weights.unit
        limits = best_first.Limits(settings.iterations, settings.max_edges)
        prices = best_first.Prices.of(examples, price)
        to_beat = prices.cost(self.graph, self.errors), len(self.graph)
        for share, best in best_first.search(examples, settings.moves, prices, limits):
            if (best.cost, best.size) <= to_beat:
                self.graph, self.errors = best.graph, best.errors
            yield share

    def _search_exactly(self) -> Iterator[float]:
        """Try every tree that could beat the graph so far, smallest first. Yields its progress."""
        examples = self._examples()
        conditions = self.conditions  # `_adopt` replaces the list, but the nodes refer to this one
        max_edges = self.settings.max_edges
        for size, tree in better_trees(examples, max_edges, self.errors, len(self.graph)):
            if tree:
                self._adopt(tree.target, conditions, tree.errors)
            yield (size - 1) / max_edges

    def _examples(self) -> Examples:
        """Extend `conditions` with all candidates, and return the rows on which each holds.

        A candidate is left out if it is constant, or holds on the same rows as an earlier condition
        on its column.
        """
        settings, weights = self.settings, self.weights.each
        masks = [condition.holds(*self.columns[condition.column]) for condition in self.conditions]
        pairs = zip(self.conditions, masks, strict=True)
        known = {(condition.column, np.packbits(mask).tobytes()) for condition, mask in pairs}
        for name, (input, readings) in self.columns.items():
            candidates = conditions_on(
                input, readings, self.wanted, weights, settings.bins, settings.negations
            )
            for condition in candidates:
                mask = condition.holds(input, readings)
                key = name, np.packbits(mask).tobytes()
                if mask.any() and not mask.all() and key not in known:
                    known.add(key)
                    masks.append(mask)
                    self.conditions.append(condition)
        return Examples.of(masks, self.wanted, weights)

    def _adopt(self, tree: Argument, conditions: list[Condition], errors: int) -> None:
        """Make a tree, whose nodes refer to `conditions`, the best graph so far.

        The nodes are numbered anew. Equal subtrees become one node, and a condition that appears
        with different attackers becomes several.
        """
        nodes = {tree: TARGET}
        used: list[Condition] = []
        edges: set[Edge] = set()
        queue = [tree]
        for target in queue:  # breadth first: the queue grows during the loop
            for source in target.attackers:
                if source not in nodes:
                    queue.append(source)
                    nodes[source] = source.node
                    if source.node >= FIRST_CONDITION:
                        nodes[source] = FIRST_CONDITION + len(used)
                        used.append(conditions[source.node - FIRST_CONDITION])
                edges.add(Edge(nodes[source], "attacks", nodes[target]))
        self.graph, self.conditions, self.errors = frozenset(edges), used, errors
