"""Excel workbooks, through openpyxl."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any

from norms_dsl.diagnostics import listing
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError, import_extra
from reasoner.tables.chunk import Chunk, Row
from reasoner.tables.headers import SEARCHED_ROWS, likeness, match_columns
from reasoner.tables.table import Table, refusing_damage

_ROWS_A_CHUNK = 2**13


def read(table: Table, wanted: Sequence[str]) -> Iterator[Chunk]:
    """Chunks of the wanted columns, from the sheet that has them."""
    openpyxl = import_extra("openpyxl", "tables", "reading xlsx")
    with refusing_damage("an xlsx workbook"), ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it does not keep
        files = {only: stack.enter_context(open(table.path, "rb")) for only in (True, False)}
        values, formulas = (openpyxl.load_workbook(f, True, data_only=v) for v, f in files.items())
        sheet, skipped, header = _find_sheet(values, table.sheet, wanted)
        places = match_columns(header, wanted)
        rows = _rows(sheet, formulas[sheet.title], skipped, len(header), list(places.values()))
        while True:
            some = list(islice(rows, _ROWS_A_CHUNK))
            columns = {name: Column.of([row[n] for _, row in some]) for name, n in places.items()}
            line_of, labels = [line for line, _ in some].__getitem__, [row[0] for _, row in some]
            yield Chunk(len(some), columns, header, line_of, labels=Column.of(labels))
            if not some:
                return


def _rows(sheet: Any, formulas: Any, skipped: int, width: int, places: list[int]) -> Iterator[Row]:
    """A formula that was never computed reads as an empty cell, so empty ones get a second look."""
    formulas.reset_dimensions()
    written = enumerate(formulas.iter_rows(values_only=True), 1)
    for line, row in islice(enumerate(sheet.iter_rows(), 1), skipped, None):
        cells = [cell.value for cell in row]
        # A formula whose result is empty text has the type "str".
        blank = [
            n for n in places if n < len(row) and cells[n] is None and row[n].data_type != "str"
        ]
        if blank:
            texts = next(texts for number, texts in written if number == line)
            if uncomputed := [n for n in blank if texts[n] is not None]:
                raise TableError(
                    f"cell {row[uncomputed[0]].coordinate} has a formula with no stored value",
                    "open the workbook in a spreadsheet program, and save it again",
                )
        if any(cell is not None and str(cell).strip() for cell in cells):
            yield line, (*cells, *[None] * width)[:width]


def _find_sheet(book: Any, name: str | None, wanted: Sequence[str]) -> tuple[Any, int, list[Any]]:
    """The sheet with the wanted columns, the number of its header row, and that row."""
    names, found = set(map(loose, wanted)), []
    for sheet in book.worksheets:
        if name in (None, sheet.title):
            sheet.reset_dimensions()  # some programs record them wrongly
            head = enumerate(islice(sheet.iter_rows(values_only=True), SEARCHED_ROWS), 1)
            found += [(likeness(row, names), -line, sheet, row) for line, row in head]
    if name is not None and name not in book.sheetnames:
        raise TableError(
            f"no sheet is named `{name}`", f"the sheets are {listing(book.sheetnames)}"
        )
    if not any(filled for (_, filled), *_ in found):
        raise TableError("the workbook is empty")
    # A sheet with most of the columns is likely more of the log, with a slip in its header.
    logs = {
        sheet.title: None for (n, filled), _, sheet, _ in found if filled and 2 * n > len(names)
    }
    if len(logs) > 1:
        message = f"sheets {listing(logs)} all have the columns, or most of them"
        raise TableError(message, "pick one with `--sheet`")
    _, line, sheet, header = max(found, key=lambda one: one[:2])
    return sheet, -line, list(header)
