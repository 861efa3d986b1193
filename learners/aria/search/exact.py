"""The tree of attacks with the fewest errors, by clingo's optimiser."""

from collections.abc import Iterator
from typing import NamedTuple

from clingo import Model

from learners.aria.data.examples import Examples
from learners.aria.search.graph import TARGET, Argument, argument
from learners.aria.search.scoring import grounded
from reasoner.errors import LimitError

_MOST_CELLS = 3_000_000  # grounding cannot be interrupted, and takes some seconds at this size


class Tree(NamedTuple):
    """Its `errors`, and its `target` with the attackers of that."""

    errors: int
    target: Argument


def better_trees(
    examples: Examples, max_edges: int, errors: int, edges: int
) -> Iterator[tuple[int, Tree | None]]:
    """Ever better trees than a graph with these errors and edges, each with the size now tried.

    Better is fewer errors, or as few with fewer edges. While clingo works, the tree is None, ten
    times a second. If the iterator ends, no tree of at most `max_edges` beats the last one.
    """
    nodes = range(len(examples.presence))
    merged = examples.distinct()
    facts = merged.to_asp(nodes) + f"node(1..{nodes[-1]})."
    for size in range(1, max_edges + 1):
        bound = errors - (size >= edges)
        if bound < 0:
            return
        if merged.presence.size * size > _MOST_CELLS:
            raise LimitError(f"the table is too large to try every tree of {size} edges")
        options = f"--const=k={size}", f"--opt-mode=opt,{bound}", "--models=0"
        control = grounded("trees", facts, *options)
        with control.solve(yield_=True, async_=True) as handle:
            while True:
                handle.resume()
                while not handle.wait(0.1):
                    yield size, None
                if (model := handle.model()) is None:
                    break
                tree = _tree(model)
                errors, edges = tree.errors, size
                yield size, tree


def _tree(model: Model) -> Tree:
    atoms = sorted(model.symbols(shown=True))
    nodes, targets = (
        [atom.arguments[1].number for atom in atoms if atom.name == name]
        for name in ("holds", "attacks")
    )
    nodes.insert(0, TARGET)

    def held_in(slot: int) -> Argument:
        attackers = [held_in(one) for one, target in enumerate(targets, 1) if target == slot]
        return argument(nodes[slot], attackers)

    return Tree(model.cost[0], held_in(0))
