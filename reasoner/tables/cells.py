"""Converting the cells of a table to readings, and its rows to facts.

A *reading* is the number that the engine takes for an input's value: seconds for a time, a code in
a `Vocabulary` for a text, and so on. *Facts* map the names of inputs to Python values.

How a cell is read can depend on other cells. One date such as `31/01/2024` shows that its whole
column has the day first. What a table has shown in this way are its `Conventions`.

A `Chunk` is some consecutive rows, with the user's settings for reading them. `Numerals` reads
numbers with one file's decimal mark, which `is_unusual` if it was inferred and is not the usual one
for the file's separator. A `TotalsCheck` refuses a row of totals, such as people leave in
spreadsheets.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.column import Column
from reasoner.core.inputs.facts import as_facts
from reasoner.core.inputs.kinds import NumberInput, typed
from reasoner.core.inputs.numerals import Numerals
from reasoner.core.inputs.readings import ExactCells, PreciseReadings
from reasoner.core.inputs.texts import TextInput, Vocabulary
from reasoner.core.inputs.time_columns import order_of_dates
from reasoner.core.inputs.times import DurationInput, TimeInput
from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import find_columns
from reasoner.tables.reading import read_chunks
from reasoner.tables.table import TableLike, opened
from reasoner.tables.totals import TotalsCheck

if TYPE_CHECKING:
    from pandas import DataFrame, Series


# A vocabulary with more texts than this is dropped between chunks, unless the reader remembers.
_MOST_SPELLINGS = 2**17


class DecimalMark(NamedTuple):
    """The decimal mark of a file, as its `Numerals` hold it."""

    mark: str
    is_unusual: bool


@dataclass
class Conventions:
    """What the cells of a table have shown about how it is written.

    Pieces of a table that are read separately share these, so that all are read alike. A file or
    a column that has shown nothing has no entry.

    Attributes:
        decimal_marks: The decimal mark of each file.
        signs: By column, the currency or other sign that its amounts have.
        day_first: By column, whether its dates have the day before the month.
        offsets: By column, the first offset from UTC among its times.
        showing_order: By column, how many cells have shown its order of day and month.
        unordered: The columns with a date that could be read in either order.
    """

    decimal_marks: dict[str, DecimalMark] = field(default_factory=dict)
    signs: dict[str, str] = field(default_factory=dict)
    day_first: dict[str, bool] = field(default_factory=dict)
    offsets: dict[str, int] = field(default_factory=dict)
    showing_order: Counter[str] = field(default_factory=Counter)
    unordered: frozenset[str] = frozenset()

    def followed_by(self, later: "Conventions") -> "Conventions":
        """Combine these with the conventions of later rows. Where they differ, these win."""
        return Conventions(
            decimal_marks=later.decimal_marks | self.decimal_marks,
            signs=later.signs | self.signs,
            day_first=later.day_first | self.day_first,
            offsets=later.offsets | self.offsets,
            showing_order=self.showing_order + later.showing_order,
            unordered=self.unordered | later.unordered,
        )

    def agree_with(self, whole: "Conventions") -> bool:
        """Return whether each of these conventions is also that of the whole table."""
        return (
            self.decimal_marks.items() <= whole.decimal_marks.items()
            and self.signs.items() <= whole.signs.items()
            and self.day_first.items() <= whole.day_first.items()
            and self.offsets.items() <= whole.offsets.items()
        )

    @property
    def lacks_order_of_dates(self) -> bool:
        """Whether some dates cannot be read until a later cell shows their order."""
        return any(name not in self.day_first for name in self.unordered)


class CellReader:
    """Converts the columns of some inputs to readings. It is given one table's chunks, in order.

    Args:
        inputs: The declarations of the inputs to read.
        remembers: Keep one vocabulary for all chunks, so that a text always has the same code.
            Rules that look back at earlier rows need that.

    Attributes:
        inputs: Each input, with the conversions of its kind.
        texts: The vocabulary of the last chunk's readings.
    """

    def __init__(self, inputs: Iterable[Input], remembers: bool = False) -> None:
        self.inputs = [typed(input) for input in inputs]
        self.texts = Vocabulary()
        self._remembers = remembers
        self._time_inputs = [input for input in self.inputs if isinstance(input, TimeInput)]
        self._file = ""  # the name of the file being read, if the table has several
        self._numerals = Numerals()
        self._numerals_by_file = {self._file: self._numerals}
        self._choices = [choice for input in self.inputs for choice in input.declaration.choices]
        self._totals = TotalsCheck(self._choices)
        for input in self.inputs:
            if isinstance(input, TextInput):
                input.vocabulary = self.texts

    @property
    def conventions(self) -> Conventions:
        """What the chunks so far have shown about how the table is written."""
        found = Conventions()
        for file, numerals in self._numerals_by_file.items():
            if numerals.mark:
                found.decimal_marks[file] = DecimalMark(numerals.mark, numerals.is_unusual)
        for input in self.inputs:
            if type(input) is NumberInput and input.sign:
                found.signs[input.name] = input.sign
        for input in self._time_inputs:
            if input.day_first is not None:
                found.day_first[input.name] = input.day_first
            if input.finder.first_offset is not None:
                found.offsets[input.name] = input.finder.first_offset
            found.showing_order[input.name] = input.showing_order
            if input.has_unordered:
                found.unordered |= {input.name}
        return found

    def adopt(self, conventions: Conventions) -> None:
        """Read from now on as if this reader had seen the chunks that showed these conventions."""
        for file, decimal_mark in conventions.decimal_marks.items():
            numerals = self._numerals_by_file.setdefault(file, Numerals())
            numerals.mark = decimal_mark.mark
            numerals.is_unusual = decimal_mark.is_unusual
        for input in self.inputs:
            if isinstance(input, NumberInput):
                input.sign = conventions.signs.get(input.name, "")
            elif isinstance(input, TimeInput):
                input.day_first = conventions.day_first.get(input.name)
                input.finder.first_offset = conventions.offsets.get(input.name)
                input.showing_order = conventions.showing_order[input.name]
                input.has_unordered = input.name in conventions.unordered

    def with_dates_settled(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """Yield the same chunks, holding each back until the order of day and month is known.

        The cell that shows the order may be in a later chunk, so this reads ahead as far as needed.
        """
        held = deque[Chunk]()
        for chunk in chunks:
            held.append(chunk)
            self._learn_order_of_dates(chunk)
            while held and not self._lacks_order_of_dates():
                yield held.popleft()
        yield from held

    def _learn_order_of_dates(self, chunk: Chunk) -> None:
        """Look for cells that show whether the day comes first, unless the user has said.

        The first such cell decides. The search goes on to a second, since an order that rests on
        one cell alone gets a warning.

        The user has said so if `chunk.dates` is `"day-first"` or `"month-first"`, or if there are
        formats of times. Otherwise `order.showing` counts the chunk's cells that show the order, as
        `31/01/2024` does, and `order.is_needed` says that some cell needs it, as `01/02/2024` does.
        Each input keeps the running count in `showing_order`.
        """
        if chunk.dates or chunk.time_formats.of_times:
            return
        for input in self._time_inputs:
            if input.showing_order < 2:
                order = order_of_dates(_decoded_column(chunk, input.name))
                if not input.showing_order:
                    input.day_first = order.day_first
                input.showing_order += order.showing
                input.has_unordered |= order.is_needed

    def _lacks_order_of_dates(self) -> bool:
        return any(input.has_unordered and input.day_first is None for input in self._time_inputs)

    def read_alone(self, chunk: Chunk) -> list[Any]:
        """Read a chunk that is a whole table, taking the order of its dates from its own cells."""
        self._learn_order_of_dates(chunk)
        return self.read(chunk)

    def learn_decimal_mark(self, chunk: Chunk) -> None:
        """Switch to this chunk's file, and infer its decimal mark if that is not known yet."""
        if chunk.files:
            file, _ = chunk.files.find(chunk.start + 1)
            if file != self._file:
                # Files may come from several systems, and each may have its own row of totals.
                self._file = file
                self._totals = TotalsCheck(self._choices)
                self._numerals = self._numerals_by_file.setdefault(file, Numerals())
        self._numerals.mark = chunk.decimal or self._numerals.mark
        if self._numerals.mark is None:
            cells = [
                cell
                for input in self.inputs
                if isinstance(input, NumberInput)
                for cell in _decoded_column(chunk, input.name).texts_with_marks()
            ]
            self._numerals.learn_mark(cells, chunk.separator)

    def read(self, chunk: Chunk, as_texts: bool = False) -> list[Any]:
        """Return a NumPy array of readings for each input, in the order of `inputs`.

        Args:
            chunk: The next chunk of the table.
            as_texts: For an input that is a text or an id, return a `Column` of its texts in
                place of their codes.

        Raises:
            TableError: If a cell does not fit its input, or a row looks like a row of totals.
        """
        self.learn_decimal_mark(chunk)
        suspects = self._totals.check_labels(chunk, self._positions_of_non_texts(chunk))
        if not self._remembers and len(self.texts.spellings) > _MOST_SPELLINGS:
            self.texts = Vocabulary()
        readings: list[Any] = []
        exact_cells: dict[int, ExactCells] = {}  # for the inputs whose floats may be rounded
        for index, input in enumerate(self.inputs):
            column = _decoded_column(chunk, input.name)
            input.expect(chunk.dates, chunk.time_formats)
            if isinstance(input, TextInput):
                input.vocabulary = self.texts
            read = (
                input.texts_of if as_texts and isinstance(input, TextInput) else input.from_column
            )
            readings.append(read(column, self._numerals, chunk.place))
            if isinstance(input, NumberInput) and column.may_be_long:
                exact_cells[index] = partial(input.exact_cells, column, self._numerals)
        amounts = [
            numbers
            for input, numbers in zip(self.inputs, readings, strict=True)
            if isinstance(input, NumberInput | DurationInput)
        ]
        self._totals.check_numbers(chunk, suspects, amounts)
        return PreciseReadings(readings, exact_cells) if exact_cells else readings

    def _positions_of_non_texts(self, chunk: Chunk) -> set[int]:
        """Return the positions in the header of the inputs that do not take arbitrary text."""
        names = [input.name for input in self.inputs if not isinstance(input, TextInput)]
        return set(find_columns(chunk.header, names).values())

    @property
    def shifts(self) -> dict[int, NDArray[np.float64]]:
        """The `TimeInput.shifts` of the last chunk, by the index of each input that had any.

        Around a change of the clocks, a local time can mean two instants. A row's shift is the
        number of seconds from the instant that was read to the other.
        """
        return {
            index: input.shifts
            for index, input in enumerate(self.inputs)
            if isinstance(input, TimeInput) and input.shifts is not None
        }

    @property
    def other_readings(self) -> dict[tuple[int, str], NDArray[np.float64]]:
        """The `TimeInput.other_readings` of the last chunk, by the input's index and the cause.

        These are like `shifts`, for times that are ambiguous for some other cause.
        """
        return {
            (index, cause): shifts
            for index, input in enumerate(self.inputs)
            if isinstance(input, TimeInput)
            for cause, shifts in input.other_readings.items()
        }


def _decoded_column(chunk: Chunk, name: str) -> Column:
    """Return a chunk's column, with any cells of bytes decoded as UTF-8."""
    try:
        return chunk.columns[name].decoded()
    except UnicodeError:
        help = "store it as text; write an id that is raw bytes in hexadecimal"
        raise TableError(f"column `{name}` holds bytes that are not UTF-8 text", help) from None


def plain_flags(inputs: Iterable[Input]) -> set[str]:
    """Return the names of the flags that are false, not unknown, where a record leaves them out.

    The inputs may come from several programs. A name counts only if each of them declares it as a
    flag that is not optional.
    """
    flags: set[str] = set()
    others: set[str] = set()
    for input in inputs:
        if input.kind == "flag" and not input.optional:
            flags.add(input.name)
        else:
            others.add(input.name)
    return flags - others


def read_facts(
    table: TableLike, inputs: Iterable[Input], row: int | None = None
) -> Iterator[dict[str, Any]]:
    """Yield the facts of each row of a table, read just as an audit reads them.

    If `row` is given, only the row with that number, from 1, is yielded.
    """
    reader = CellReader(inputs)
    rows_read = 0
    with opened(table) as source:
        flags = plain_flags(input.declaration for input in reader.inputs)
        chunks = read_chunks(source, [input.name for input in reader.inputs], flags=flags)
        for chunk in reader.with_dates_settled(chunks):
            reader.learn_decimal_mark(chunk)
            rows_read = chunk.start + chunk.size
            if row is None:
                columns = reader.read(chunk)
                for index in range(chunk.size):
                    yield as_facts(columns, reader.inputs, index)
            elif row <= rows_read:
                # Without `cells`, the lone row is not checked for being a row of totals.
                lone_row = replace(chunk.part(row - chunk.start - 1, 1), cells=())
                yield as_facts(reader.read(lone_row), reader.inputs, 0)
                return
        if row is not None:
            raise TableError(f"there is no row {row}: the table has {rows_read}")


def facts_in_row(
    row: "Series | NamedTuple | DataFrame", inputs: Mapping[str, Input]
) -> dict[str, object]:
    """Return the facts in a Series, a named tuple, or a DataFrame of one row.

    A row whose columns are all inputs may leave some inputs out, as a dict of facts may. A row with
    any other column must have every input.
    """
    import pandas as pd

    if not isinstance(row, pd.DataFrame):
        cells = row._asdict() if isinstance(row, tuple) else row
        row = pd.DataFrame([[cell for _, cell in cells.items()]], columns=list(cells.keys()))
    if len(row) != 1:
        raise TableError(f"one row is needed, not {len(row):,}", "take one, as in `frame.iloc[3]`")
    wanted = row.columns if inputs.keys() >= set(row.columns) else inputs
    return next(read_facts(row, [inputs[name] for name in wanted]))
