"""Reading Excel workbooks through openpyxl.

A workbook is opened twice, since openpyxl gives either the stored values of its cells or their
formulas, and both are needed to notice a formula that was never computed.

The *wanted* names are those of the columns to read, and a `Chunk` is some rows of those. A row's
`HeaderScore` says how many of those names it `matches`, and whether it has any text.
"""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from norms_dsl.diagnostics import listing
from norms_dsl.numbers import SURE_LENGTH
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError, import_extra
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import (
    SEARCHED_ROWS,
    HeaderScore,
    default_titles,
    header_score,
    match_columns,
)
from reasoner.tables.table import Table, refusing_damage

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

_ROWS_A_CHUNK = 2**13
_FORMULA_TYPE = "f"  # openpyxl's `data_type` for a formula
# openpyxl's streaming reader handles none of these, so they are sought in the XML or the text.
_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_NEVER_COMPUTED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


_Row = tuple[int, list[object]]  # a row's number in its sheet, and its cells


class _MergedRange(NamedTuple):
    """A rectangle of merged cells. Its bounds are inclusive, and count from 1."""

    left: int
    top: int
    right: int
    bottom: int


class _Header(NamedTuple):
    """A row that could be the header: its sheet, its row number there, its cells and its score."""

    sheet: "ReadOnlyWorksheet"
    line: int
    titles: list[object]
    score: HeaderScore


def read(table: Table, wanted: Sequence[str]) -> Iterator[Chunk]:
    """Yield chunks of the wanted columns, from the sheet that has them. The last chunk is empty."""
    openpyxl = import_extra("openpyxl", "tables", "reading xlsx")
    with (
        refusing_damage("an xlsx workbook"),
        warnings.catch_warnings(),
        open(table.file, "rb") as values_file,
        open(table.file, "rb") as formulas_file,
    ):
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it does not keep
        values = openpyxl.load_workbook(values_file, read_only=True, data_only=True)
        formulas = openpyxl.load_workbook(formulas_file, read_only=True, data_only=False)
        sheet, lines_before, header, _ = _find_header(values, table.sheet, wanted, table.header)
        if not table.header:
            width = max(map(len, islice(sheet.iter_rows(), SEARCHED_ROWS)))
            header = list(default_titles(width))
            lines_before = 0
        positions = match_columns(header, wanted)
        rows = _read_rows(
            sheet,
            formulas[sheet.title],
            lines_before,
            width=len(header),
            positions=list(positions.values()),
            is_uncomputed=_is_uncomputed(table),
        )
        rows = _with_merged_cells(rows, _merged_ranges(sheet))
        while True:
            batch = list(islice(rows, _ROWS_A_CHUNK))
            lines = [line for line, _ in batch]
            cells = [Column.of([row[index] for _, row in batch]) for index in range(len(header))]
            columns = {name: cells[position] for name, position in positions.items()}
            yield Chunk(len(batch), columns, header, line_of=lines.__getitem__, cells=cells)
            if not batch:
                return


def _read_rows(
    sheet: "ReadOnlyWorksheet",
    formulas: "ReadOnlyWorksheet",
    lines_before: int,
    width: int,
    positions: list[int],
    is_uncomputed: bool,
) -> Iterator[_Row]:
    """Yield each row that is not blank, with its row number, padded or cut to `width` cells.

    A formula that was never computed reads as empty, or as 0, and is refused. The result of one
    that was computed is rounded to the 15 digits that a spreadsheet shows.

    Args:
        sheet: The sheet, with its stored values.
        formulas: The same sheet, with its formulas.
        lines_before: The number of rows to skip, up to the end of the header.
        width: The number of columns.
        positions: The positions of the wanted columns. Only their formulas are checked.
        is_uncomputed: Whether the workbook says that its formulas are yet to be computed.
    """
    formulas.reset_dimensions()
    formula_rows = enumerate(formulas.iter_rows(), 1)
    for line, row in islice(enumerate(sheet.iter_rows(), 1), lines_before, None):
        cells = [_unescaped(cell.value) for cell in row]
        empty = []
        rounded = {}
        for position in positions:
            if position >= len(row):
                continue
            value = cells[position]
            if value is None:
                if row[position].data_type != "str":  # the type of a formula that gives empty text
                    empty.append(position)
            elif is_uncomputed and value == 0:
                empty.append(position)
            elif type(value) is float and (shown := _as_shown(value)) != value:
                rounded[position] = shown
        if empty or rounded:
            written = next(formula_row for number, formula_row in formula_rows if number == line)
            for position in empty:
                if written[position].data_type == _FORMULA_TYPE:
                    raise TableError(
                        f"cell {row[position].coordinate} has a formula with no stored value",
                        "open the workbook in a spreadsheet program, and save it again",
                    )
            for position, shown in rounded.items():
                if written[position].data_type == _FORMULA_TYPE:
                    cells[position] = shown
        if any(cell is not None and str(cell).strip() for cell in cells):
            yield line, (cells + [None] * width)[:width]


def _unescaped(value: object) -> object:
    """Decode escapes in a text, such as `_x000D_` for a carriage return (ECMA-376, ST_Xstring)."""
    if type(value) is not str or "_x" not in value:
        return value
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)


def _as_shown(number: float) -> float:
    """Round a number to the significant digits that a spreadsheet shows."""
    return float(f"{number:.{SURE_LENGTH}g}")


def _is_uncomputed(table: Table) -> bool:
    """Return whether the workbook asks for all its formulas to be computed when it is opened."""
    with zipfile.ZipFile(table.file) as archive:
        books = [name for name in archive.namelist() if re.search(r"workbook\d*\.xml$", name)]
        return any(_NEVER_COMPUTED.search(archive.read(name)) for name in books)


def _merged_ranges(sheet: "ReadOnlyWorksheet") -> set[_MergedRange]:
    """Find a sheet's ranges of merged cells, by scanning its XML a block at a time."""
    from openpyxl.utils import range_boundaries

    references: set[bytes] = set()  # such as `A1:B2`
    unfinished_tag = b""
    with sheet._get_source() as xml:
        while block := xml.read(2**20):
            whole_tags, _, unfinished_tag = (unfinished_tag + block).rpartition(b">")
            references.update(_MERGED_RANGE.findall(whole_tags))
    return {_MergedRange(*range_boundaries(reference.decode())) for reference in references}


def _with_merged_cells(rows: Iterator[_Row], ranges: set[_MergedRange]) -> Iterator[_Row]:
    """Copy the value of each merged range, which is stored at its top left, to all its cells."""
    ranges_by_top = defaultdict(list)
    for merged in ranges:
        ranges_by_top[merged.top].append(merged)
    active: list[tuple[_MergedRange, object]] = []  # the ranges that cover this row, with values
    for line, row in rows:
        active = [(merged, value) for merged, value in active if merged.bottom >= line]
        for merged in ranges_by_top.get(line, ()):
            if merged.left <= len(row):
                active.append((merged, row[merged.left - 1]))
        cells = list(row)
        for merged, value in active:
            for position in range(merged.left - 1, min(merged.right, len(cells))):
                cells[position] = value
        yield line, cells


def _find_header(
    book: "Workbook", sheet_name: str | None, wanted: Sequence[str], has_header: bool
) -> _Header:
    """Find the row with most of the wanted names, in the named sheet or else in any visible one.

    Raises:
        TableError: If there is no such sheet, all are empty, or several could be the table.
    """
    if sheet_name is not None and sheet_name not in book.sheetnames:
        raise TableError(
            f"no sheet is named `{sheet_name}`", f"the sheets are {listing(book.sheetnames)}"
        )
    names = set(map(loose, wanted))
    candidates = []
    for sheet in book.worksheets:
        if sheet.title == sheet_name or (sheet_name is None and sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # some programs record them wrongly
            top_rows = islice(sheet.iter_rows(values_only=True), SEARCHED_ROWS)
            for line, row in enumerate(top_rows, 1):
                titles = [_unescaped(cell) for cell in row]
                score = header_score(titles, names)
                if score.has_text:
                    candidates.append(_Header(sheet, line, titles, score))
    if not candidates:
        raise TableError(
            "the workbook is empty", "a hidden sheet is read only if `--sheet` names it"
        )
    # A sheet with most of the columns is likely more of the log, with a slip in its header.
    likely_sheets = dict.fromkeys(
        row.sheet.title
        for row in candidates
        if 2 * row.score.matches > len(names) or not has_header
    )
    if len(likely_sheets) > 1:
        message = f"sheets {listing(likely_sheets)} all have the columns, or most of them"
        raise TableError(message, "pick one with `--sheet`")
    return max(candidates, key=lambda row: (row.score, -row.line))
