"""Finding a table's header row, and the column that holds each wanted name.

Titles are matched by their *loose* spelling, which ignores such differences as letter case.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from norms_dsl.diagnostics import listing, suggest
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError

SEARCHED_ROWS = 100  # the header is sought among this many rows at the top of a table


class HeaderScore(NamedTuple):
    """How well a row would serve as the header. A greater score is better.

    Attributes:
        matches: How many of the wanted names it has.
        has_text: Whether any of its cells is filled.
    """

    matches: int
    has_text: bool


def header_score(row: Sequence[object], loose_names: set[str]) -> HeaderScore:
    """Score a row as a possible header, given the loose spellings of the wanted names."""
    cells = {loose(str(cell)) for cell in row if cell is not None}
    return HeaderScore(matches=len(cells & loose_names), has_text=any(cells))


def default_titles(width: int) -> list[str]:
    """Return `column_1`, `column_2` and so on, for a table that has no header."""
    return [f"column_{number}" for number in range(1, width + 1)]


def find_columns(header: Sequence[object], wanted: Sequence[str]) -> dict[str, int]:
    """Return the position in the header of each wanted name that it has.

    Where several wanted names have the same loose spelling, each must match a title exactly.

    Raises:
        TableError: If a name matches two columns.
    """
    titles = ["" if cell is None else str(cell) for cell in header]
    positions_by_spelling = defaultdict(list)
    for position, title in enumerate(titles):
        positions_by_spelling[loose(title)].append(position)
    names_by_spelling = defaultdict(set)
    for name in wanted:
        names_by_spelling[loose(name)].add(name)

    positions = {}
    for name in wanted:
        found = positions_by_spelling.get(loose(name), [])
        if len(names_by_spelling[loose(name)]) > 1:
            found = [position for position in found if titles[position].strip() == name.strip()]
        if len(found) > 1:
            numbers = " and ".join(str(position + 1) for position in found[:2])
            raise TableError(f"columns {numbers} are both named `{name}`", "rename or remove one")
        if found:
            positions[name] = found[0]
    return positions


def match_columns(header: Sequence[object], wanted: Sequence[str]) -> dict[str, int]:
    """Return the position in the header of every wanted name.

    Raises:
        TableError: If a name matches no column, or two.
    """
    positions = find_columns(header, wanted)
    missing = [name for name in wanted if name not in positions]
    if not missing:
        return positions
    taken = set(positions.values())
    others = [
        str(title)[:60] for position, title in enumerate(header) if title and position not in taken
    ]
    help = suggest(missing[0], others) if len(missing) == 1 else None
    if others and not help:
        help = f"the {'other ' if positions else ''}columns are {listing(others)}"
    raise TableError(f"no column is named {listing(missing, 'or')}", help)
