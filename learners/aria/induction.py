"""Learning one graph: from columns to conditions, through the search, to the exact search."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from learners.aria.data.columns import Columns
from learners.aria.data.conditions import Condition, conditions_on, sides_of
from learners.aria.data.cuts import entropy_cuts
from learners.aria.data.examples import Examples, Mask
from learners.aria.search.best_first import Limits, Prices, search
from learners.aria.search.exact import Tree, better_trees
from learners.aria.search.graph import ALWAYS, DEFAULT, NEVER, TARGET, Edge, Graph
from learners.aria.search.scoring import Moves, accepted_rows, rows_that_hang_on
from reasoner.core.inputs.kinds import NumberInput, typed

_MOST_SPLITS = 100
_CLEARLY = 0.8  # a fresh start must cut the cost to this share; a narrow win is mostly noise


@dataclass(frozen=True)
class Settings:
    """`bins` are equal intervals, in place of entropy cuts. A `thorough` search also starts afresh
    and cuts numbers a second time; each stage ends when a quarter of its iterations bring nothing.
    """

    moves: Moves
    negations: bool = False
    bins: int | None = 6
    edge_cost: float = 0.0
    thorough: bool = False
    iterations: int = 100
    max_edges: int = 30
    exact: bool = False


PRESETS = {
    "default": Settings(Moves(removals=True), True, None, 1.0, thorough=True),
    "aria": Settings(Moves(cycles=True)),
    "n-aria": Settings(Moves(cycles=True), negations=True),
    "bipolar": Settings(Moves(("attacks", "supports"), cycles=True)),
}


@dataclass
class Induction:
    """The work on one class. `graph` is always the best so far, so it can stop at any moment.

    Node n stands for `conditions[n - 2]`.
    """

    columns: Columns
    wanted: Mask
    settings: Settings
    conditions: list[Condition] = field(default_factory=list)
    graph: Graph = ALWAYS
    errors: int = 0
    _masks: dict[tuple[str, bytes], Mask] = field(default_factory=dict)

    def __post_init__(self) -> None:
        positive = int(self.wanted.sum())
        self.errors = len(self.wanted) - positive
        if positive < self.errors:
            self.graph, self.errors = NEVER, positive

    def run(self) -> Iterator[float]:
        """Yields the share that is done, often."""
        settings = self.settings
        for input, readings in self.columns.values():
            self._admit(
                conditions_on(input, readings, self.wanted, settings.bins, settings.negations)
            )
            yield 0
        stages = [self._search([ALWAYS, NEVER][: 1 + settings.thorough], settings.iterations)]
        if settings.thorough:
            stages += [self._search_afresh(), self._search_with_new_cuts()]
        for done, stage in enumerate(stages):
            yield from ((done + share) / (len(stages) + settings.exact) for share in stage)
        examples, self._masks = self._examples(), {}
        if settings.exact:
            trees = better_trees(examples, settings.max_edges, self.errors, len(self.graph))
            for size, tree in trees:
                if tree:
                    self.graph, self.errors = self._graph_of(tree), tree.errors
                yield (len(stages) + (size - 1) / settings.max_edges) / (len(stages) + 1)

    def claims(self) -> Mask:
        """The rows on which the graph's target is `in`."""
        masks = (one.holds(*self.columns[one.column]) for one in self.conditions)
        return accepted_rows(self.graph, Examples.of(masks, self.wanted))

    def _admit(self, conditions: Iterable[Condition]) -> None:
        """Take each one that splits the rows in a way that is new for its column."""
        for condition in conditions:
            mask = condition.holds(*self.columns[condition.column])
            key = condition.column, np.packbits(mask).tobytes()
            if mask.any() and not mask.all() and key not in self._masks:
                self._masks[key] = mask
                self.conditions.append(condition)

    def _examples(self) -> Examples:
        return Examples.of(self._masks.values(), self.wanted)

    def _search_afresh(self) -> Iterator[float]:
        """From starts that errors alone would never lead to."""
        starts = self._splits()
        examples = self._examples().distinct()
        positive, negative = int(examples.positive.sum()), int(examples.negative.sum())
        # The quickest gain on a rare class is to give it up, so let the classes weigh the same.
        if 0 < 2 * min(positive, negative) < max(positive, negative):
            examples = replace(
                examples,
                positive=examples.positive * max(1, negative // positive),
                negative=examples.negative * max(1, positive // negative),
            )
            prices, limits = Prices.of(examples, 1), Limits(15, self.settings.max_edges, 3)
            starts.insert(0, ALWAYS)
            for _, best in search(examples, self.settings.moves, prices, [ALWAYS, NEVER], limits):
                starts[0] = best.graph
                yield 0
        yield from self._search(starts, 1 + self.settings.iterations // 5, _CLEARLY)

    def _splits(self) -> list[Graph]:
        """For each column, its most even condition and the opposite, both against τ.

        Each case can then get an exception of its own, which is how XOR is written.
        """
        nodes = {key: node for node, key in enumerate(self._masks, DEFAULT + 1)}
        evenest: dict[str, tuple[float, int, int]] = {}
        for key, mask in self._masks.items():
            if opposite := nodes.get((key[0], np.packbits(~mask).tobytes())):
                entry = abs(mask.mean() - 0.5).round(9), nodes[key], opposite
                evenest[key[0]] = min(evenest.get(key[0], entry), entry)
        pairs = [pair for _, *pair in evenest.values()][:_MOST_SPLITS]
        return [frozenset(Edge(node, "attacks", TARGET) for node in pair) for pair in pairs]

    def _search(self, starts: list[Graph], iterations: int, margin: float = 1) -> Iterator[float]:
        settings = self.settings
        if settings.exact:  # it bounds a search through trees, where only errors count
            settings = replace(settings, edge_cost=0, moves=Moves(removals=True))
        examples = self._examples().distinct()
        prices = Prices.of(examples, settings.edge_cost)
        patience = settings.iterations / 4 if settings.thorough else math.inf
        limits = Limits(iterations, settings.max_edges, patience)
        bar = margin * prices.cost(self.graph, self.errors), len(self.graph)
        for share, best in search(examples, settings.moves, prices, starts, limits):
            if best[:2] <= bar:
                self.graph, self.errors = best.graph, best.errors
            yield share

    def _search_with_new_cuts(self) -> Iterator[float]:
        """Cut each number again, among the rows that each node decides.

        An exception's threshold shows sharply on those rows, and only faintly on the whole table.
        """
        known = len(self.conditions)
        for rows in rows_that_hang_on(self.graph, self._examples()) if self.errors else ():
            for name, (input, readings) in self.columns.items():
                if isinstance(typed(input), NumberInput) and self.settings.bins is None:
                    cuts = entropy_cuts(readings[rows], self.wanted[rows], sure=True)
                    self._admit(sides_of(name, cuts, self.settings.negations))
            yield 0
        if len(self.conditions) > known:
            yield from self._search([self.graph, ALWAYS, NEVER], 1 + self.settings.iterations // 3)

    def _graph_of(self, tree: Tree) -> Graph:
        """A condition that stands twice in a tree makes two arguments."""
        nodes = [TARGET]
        for node in tree.nodes:
            if node in nodes:
                self.conditions.append(self.conditions[node - 2])
                node = len(self.conditions) + 1
            nodes.append(node)
        pairs = enumerate(tree.targets, 1)
        return frozenset(Edge(nodes[slot], "attacks", nodes[target]) for slot, target in pairs)
