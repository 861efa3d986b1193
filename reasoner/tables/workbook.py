"""Excel workbooks, through openpyxl."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any

from norms_dsl.diagnostics import listing
from norms_dsl.numbers import SURE_LENGTH
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError, import_extra
from reasoner.tables.chunk import Chunk, Row
from reasoner.tables.headers import SEARCHED_ROWS, likeness, match_columns, numbered
from reasoner.tables.table import Table, refusing_damage

_ROWS_A_CHUNK = 2**13
# openpyxl's streaming reader gives neither of these.
_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_NEVER_COMPUTED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


def read(table: Table, wanted: Sequence[str]) -> Iterator[Chunk]:
    """Chunks of the wanted columns, from the sheet that has them."""
    openpyxl = import_extra("openpyxl", "tables", "reading xlsx")
    with refusing_damage("an xlsx workbook"), ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it does not keep
        files = {only: stack.enter_context(open(table.file, "rb")) for only in (True, False)}
        values, formulas = (openpyxl.load_workbook(f, True, data_only=v) for v, f in files.items())
        sheet, skipped, header = _find_sheet(values, table.sheet, wanted, table.header)
        if not table.header:
            skipped, header = 0, numbered(max(map(len, islice(sheet.iter_rows(), SEARCHED_ROWS))))
        places = match_columns(header, wanted)
        rows = _rows(
            sheet,
            formulas[sheet.title],
            skipped,
            len(header),
            list(places.values()),
            _is_uncomputed(table),
        )
        rows = _with_merged_cells(rows, _merged_ranges(sheet))
        while True:
            some = list(islice(rows, _ROWS_A_CHUNK))
            cells = [Column.of([row[n] for _, row in some]) for n in range(len(header))]
            columns = {name: cells[place] for name, place in places.items()}
            yield Chunk(len(some), columns, header, [n for n, _ in some].__getitem__, cells=cells)
            if not some:
                return


def _rows(
    sheet: Any, formulas: Any, skipped: int, width: int, places: list[int], is_uncomputed: bool
) -> Iterator[Row]:
    """The rows that have some text. A wanted cell is looked up among the formulas if that matters.

    A formula that was never computed reads as empty, or as 0. One that was computed may show
    rounding beyond the 15 digits that a spreadsheet has.
    """
    formulas.reset_dimensions()
    written = enumerate(formulas.iter_rows(), 1)
    for line, row in islice(enumerate(sheet.iter_rows(), 1), skipped, None):
        cells = [_unescaped(cell.value) for cell in row]
        wanted = [n for n in places if n < len(row)]
        # A formula whose result is empty text has the type "str".
        empty = [n for n in wanted if cells[n] is None and row[n].data_type != "str"]
        empty += (n for n in wanted if is_uncomputed and cells[n] == 0)
        long = [n for n in wanted if type(cells[n]) is float and _as_shown(cells[n]) != cells[n]]
        if empty or long:
            sources = next(sources for number, sources in written if number == line)
            if uncomputed := [n for n in empty if sources[n].data_type == "f"]:
                raise TableError(
                    f"cell {row[uncomputed[0]].coordinate} has a formula with no stored value",
                    "open the workbook in a spreadsheet program, and save it again",
                )
            for n in (n for n in long if sources[n].data_type == "f"):
                cells[n] = _as_shown(cells[n])
        if any(cell is not None and str(cell).strip() for cell in cells):
            yield line, (*cells, *[None] * width)[:width]


def _unescaped(value: Any) -> Any:
    """A cell's value. A workbook writes a carriage return as `_x000D_` (ECMA-376, ST_Xstring)."""
    if type(value) is not str or "_x" not in value:
        return value
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)


def _as_shown(number: float) -> float:
    return float(f"{number:.{SURE_LENGTH}g}")


def _is_uncomputed(table: Table) -> bool:
    """Whether the program that wrote the workbook left its formulas for a spreadsheet to
    compute.
    """
    with zipfile.ZipFile(table.file) as archive:
        books = [name for name in archive.namelist() if re.search(r"workbook\d*\.xml$", name)]
        return any(_NEVER_COMPUTED.search(archive.read(name)) for name in books)


def _merged_ranges(sheet: Any) -> set[tuple[int, int, int, int]]:
    """The first column, first row, last column and last row of each, counted from 1."""
    from openpyxl.utils import range_boundaries

    ranges, tail = set[Any](), b""
    with sheet._get_source() as xml:
        while block := xml.read(2**20):
            ranges.update(_MERGED_RANGE.findall((tail + block).rpartition(b">")[0]))
            tail = (tail + block).rpartition(b">")[2]
    return {range_boundaries(one.decode()) for one in ranges}


def _with_merged_cells(
    rows: Iterator[Row], ranges: set[tuple[int, int, int, int]]
) -> Iterator[Row]:
    """A merged cell is stored only at its top left, but stands in every cell that it covers."""
    by_first_row, running = defaultdict(list), list[tuple[range, int, Any]]()
    for left, top, right, bottom in ranges:
        by_first_row[top].append((range(left - 1, right), bottom))
    for line, row in rows:
        running = [one for one in running if one[1] >= line]
        running += ((x, end, row[x[0]]) for x, end in by_first_row.get(line, ()) if x[0] < len(row))
        cells = list(row)
        for columns, _, value in running:
            cells[columns.start : columns.stop] = [value] * len(cells[columns.start : columns.stop])
        yield line, cells


def _find_sheet(
    book: Any, name: str | None, wanted: Sequence[str], has_header: bool
) -> tuple[Any, int, list[Any]]:
    """The sheet with the wanted columns, the number of its header row, and that row."""
    names, found = set(map(loose, wanted)), []
    for sheet in book.worksheets:
        if sheet.title == name or (name is None and sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # some programs record them wrongly
            head = enumerate(islice(sheet.iter_rows(values_only=True), SEARCHED_ROWS), 1)
            rows = ((line, list(map(_unescaped, row))) for line, row in head)
            found += [(likeness(row, names), -line, sheet, row) for line, row in rows]
    if name is not None and name not in book.sheetnames:
        raise TableError(
            f"no sheet is named `{name}`", f"the sheets are {listing(book.sheetnames)}"
        )
    if not any(filled for (_, filled), *_ in found):
        raise TableError(
            "the workbook is empty", "a hidden sheet is read only if `--sheet` names it"
        )
    # A sheet with most of the columns is likely more of the log, with a slip in its header.
    logs = {
        sheet.title: None
        for (n, filled), _, sheet, _ in found
        if filled and (2 * n > len(names) or not has_header)
    }
    if len(logs) > 1:
        message = f"sheets {listing(logs)} all have the columns, or most of them"
        raise TableError(message, "pick one with `--sheet`")
    _, line, sheet, header = max(found, key=lambda one: one[:2])
    return sheet, -line, list(header)
