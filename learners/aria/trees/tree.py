"""Whole trees of attacks, and edits to them."""

from collections.abc import Mapping, Sequence

from learners.aria.search.graph import DEFAULT, TARGET, Argument, argument

Path = tuple[int, ...]  # from the root: the place of each argument among its siblings
Edits = Mapping[Path, Argument | None]


def accepting(rules: Sequence[Argument]) -> Argument:
    """The tree whose target is accepted only where one of these is."""
    return argument(TARGET, [argument(DEFAULT, rules)])


def rejecting(rules: Sequence[Argument]) -> Argument:
    """The tree whose target is accepted unless one of these is."""
    return argument(TARGET, rules)


def edited(tree: Argument, edits: Edits) -> Argument:
    """The tree with the argument at each path replaced, or for None removed.

    A path that ends just after the last of some attackers adds one more.
    """
    attackers: list[Argument | None] = [*tree.attackers, None]
    for place in {path[0] for path in edits}:
        below = {path[1:]: new for path, new in edits.items() if path[0] == place}
        attackers[place] = below[()] if () in below else edited(tree.attackers[place], below)
    return argument(tree.node, list(filter(None, attackers)))
