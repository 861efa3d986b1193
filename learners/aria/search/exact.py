"""The exact search: clingo's optimiser finds the tree of attacks with the fewest errors.

A tree is an `Argument`: a numbered node with its attackers. Its root is the target, node 0, whose
acceptance is the decision on a row. `examples.presence` says, by node and row, whether the node's
condition holds, and `distinct` merges the rows that agree on every node.
"""

from collections.abc import Iterator
from typing import NamedTuple

from clingo import Model

from learners.aria.data.examples import Examples
from learners.aria.search.graph import TARGET, Argument, argument
from learners.aria.search.scoring import grounded
from reasoner.errors import LimitError

_MOST_CELLS = 3_000_000  # grounding cannot be interrupted, and takes some seconds at this size


class Tree(NamedTuple):
    """A tree of attacks, given by its root `target`, and the `errors` that it makes."""

    errors: int
    target: Argument


def better_trees(
    examples: Examples, max_edges: int, errors: int, edges: int
) -> Iterator[tuple[int, Tree | None]]:
    """Yield ever better trees than a graph with these errors and edges.

    Better means fewer errors, or as few with fewer edges. Each item is the size now being tried and
    a tree. While clingo works, the tree is None, ten times a second, so that the caller can stop.
    If the iterator ends, no tree of at most `max_edges` beats the last one.

    Raises:
        LimitError: If the table is too large to ground.
    """
    nodes = range(len(examples.presence))
    merged = examples.distinct()
    facts = merged.to_asp(nodes) + f"node(1..{nodes[-1]})."
    for size in range(1, max_edges + 1):
        bound = errors if size < edges else errors - 1  # a smaller tree need only tie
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
                model = handle.model()
                if model is None:
                    break
                tree = _tree(model)
                errors, edges = tree.errors, size
                yield size, tree


def _tree(model: Model) -> Tree:
    """Build the tree from an answer of trees.lp.

    Slot 0 is the target. Each other slot `holds` a node, and `attacks` an earlier slot.
    """
    atoms = sorted(model.symbols(shown=True))
    nodes, targets = (
        [atom.arguments[1].number for atom in atoms if atom.name == name]
        for name in ("holds", "attacks")
    )
    nodes.insert(0, TARGET)

    def subtree_at(slot: int) -> Argument:
        """Return the argument in this slot, with all that attack it."""
        attackers = [
            subtree_at(source) for source, target in enumerate(targets, 1) if target == slot
        ]
        return argument(nodes[slot], attackers)

    return Tree(model.cost[0], subtree_at(0))
