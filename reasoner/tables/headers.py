"""Finding the header, and matching its cells to the names that are wanted."""

from collections import defaultdict
from collections.abc import Sequence

from norms_dsl.diagnostics import listing, suggest
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError

SEARCHED_ROWS = 100


def likeness(row: Sequence[object], loose_names: set[str]) -> tuple[int, bool]:
    """How well a row would do as the header: the names that it has, and whether it has any text."""
    cells = {loose(str(cell)) for cell in row if cell is not None}
    return len(cells & loose_names), any(cells)


def numbered(columns: int) -> list[str]:
    """The titles of a table that has no header."""
    return [f"column_{n}" for n in range(1, columns + 1)]


def find_columns(header: Sequence[object], wanted: Sequence[str]) -> dict[str, int]:
    """The place of each wanted name that the header has. Its exact spelling wins."""
    titles = ["" if cell is None else str(cell) for cell in header]
    alike, rivals = defaultdict(list), defaultdict(set)
    for place, title in enumerate(titles):
        alike[loose(title)].append(place)
    for name in wanted:
        rivals[loose(name)].add(name)

    places = {}
    for name in wanted:
        found = alike.get(loose(name), [])
        if len(rivals[loose(name)]) > 1:
            found = [place for place in found if titles[place].strip() == name.strip()]
        if len(found) > 1:
            numbers = " and ".join(str(place + 1) for place in found[:2])
            raise TableError(f"columns {numbers} are both named `{name}`", "rename or remove one")
        if found:
            places[name] = found[0]
    return places


def match_columns(header: Sequence[object], wanted: Sequence[str]) -> dict[str, int]:
    """As `find_columns`, but every wanted name must be there."""
    places = find_columns(header, wanted)
    if missing := [name for name in wanted if name not in places]:
        taken = set(places.values())
        others = [str(cell)[:60] for n, cell in enumerate(header) if cell and n not in taken]
        help = suggest(missing[0], others) if len(missing) == 1 else None
        found = f"the {'other ' if places else ''}columns are {listing(others)}" if others else None
        raise TableError(f"no column is named {listing(missing, 'or')}", help or found)
    return places
