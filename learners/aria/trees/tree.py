"""Building and editing trees of attacks.

The root is the target, whose acceptance is the tree's decision. The default node is present on
every row. A rule is any argument, with its attackers.
"""

from collections.abc import Mapping, Sequence

from learners.aria.search.graph import DEFAULT, TARGET, Argument, argument

Path = tuple[int, ...]  # from the root: the place of each argument among its siblings
Edits = Mapping[Path, Argument | None]


def accepting(rules: Sequence[Argument]) -> Argument:
    """Return the tree whose target is accepted only where one of the rules is."""
    return argument(TARGET, [argument(DEFAULT, rules)])


def rejecting(rules: Sequence[Argument]) -> Argument:
    """Return the tree whose target is accepted unless one of the rules is."""
    return argument(TARGET, rules)


def edited(tree: Argument, edits: Edits) -> Argument:
    """Return the tree with the argument at each path replaced, or removed if given None.

    A path that ends just after the last of some attackers adds one more.
    """
    attackers: list[Argument | None] = [*tree.attackers, None]
    for place in {path[0] for path in edits}:
        below = {path[1:]: new for path, new in edits.items() if path[0] == place}
        attackers[place] = below[()] if () in below else edited(tree.attackers[place], below)
    return argument(tree.node, list(filter(None, attackers)))
