"""Excel workbooks, through openpyxl."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from norms_dsl.diagnostics import listing
from reasoner.errors import TableError, import_extra
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import SEARCHED_ROWS, likeness, loose
from reasoner.tables.table import Table, chunks_of_rows, plain_cells, refusing_damage


def read(table: Table, wanted: Sequence[str], most_rows: int) -> Iterator[Chunk]:
    openpyxl = import_extra("openpyxl", "tables", "reading xlsx")
    with (
        refusing_damage("an xlsx workbook"),
        open(table.path, "rb") as file,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it does not keep
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            sheet, skipped, header = _find_sheet(book, table.sheet, wanted)
            width = len(header)
            rows = (
                (line, (*plain_cells(row), *[None] * width)[:width])
                for line, row in enumerate(sheet.iter_rows(values_only=True), 1)
                if line > skipped and any(cell is not None and str(cell).strip() for cell in row)
            )
            yield from chunks_of_rows(header, rows, wanted, most_rows, lambda: None)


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
    whole = {sheet.title: None for merit, _, sheet, _ in found if merit == (len(names), True)}
    if len(whole) > 1:
        raise TableError(f"sheets {listing(whole)} all have the columns", "pick one with `--sheet`")
    _, line, sheet, header = max(found, key=lambda one: one[:2])
    return sheet, -line, list(header)
