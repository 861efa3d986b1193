"""A chunk's cells, to a column of readings for each input."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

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

_MOST_SPELLINGS = 2**17  # that are kept from one chunk to the next, if no history needs them


@dataclass
class Habits:
    """What a table's cells have shown of how it is written, so that its pieces are read alike.

    Attributes:
        shown: By what it is and by name: each file's decimal mark; and whether a column has the day
            first, the sign of its amounts, and its first offset from UTC.
        showing_order: By column, how many cells have shown its order of day and month.
        unordered: The columns with a date that could be read either way.
    """

    shown: dict[tuple[str, str], Any] = field(default_factory=dict)
    showing_order: Counter[str] = field(default_factory=Counter)
    unordered: frozenset[str] = frozenset()

    def with_those_of(self, later: "Habits") -> "Habits":
        """These, with what some later rows add."""
        showing_order = self.showing_order + later.showing_order
        return Habits(later.shown | self.shown, showing_order, self.unordered | later.unordered)

    def agree_with(self, whole: "Habits") -> bool:
        return self.shown.items() <= whole.shown.items()

    @property
    def lacks_order_of_dates(self) -> bool:
        """Whether some dates cannot be read until a later cell shows their order."""
        return any(("day first", name) not in self.shown for name in self.unordered)


class CellReader:
    """Reads the columns of some inputs from the chunks of one table, which must come in order.

    `texts` is the vocabulary of the last chunk's readings. With `remembers`, it holds for them all.
    """

    def __init__(self, inputs: Iterable[Input], remembers: bool = False) -> None:
        self.inputs, self._numerals = list(map(typed, inputs)), Numerals()
        self._file = ""
        self._numerals_by_file = {self._file: self._numerals}
        self._choices = [x for input in self.inputs for x in input.declaration.choices]
        self._totals = TotalsCheck(self._choices)
        self._remembers, self.texts = remembers, Vocabulary()
        for input in self.inputs:
            if isinstance(input, TextInput):
                input.vocabulary = self.texts

    @property
    def habits(self) -> Habits:
        """What the chunks so far have shown."""
        times = [input for input in self.inputs if isinstance(input, TimeInput)]
        shown: dict[tuple[str, str], Any] = {
            ("decimal mark", file): numerals.mark and (numerals.mark, numerals.is_unusual)
            for file, numerals in self._numerals_by_file.items()
        }
        shown |= {("sign", x.name): x.sign or None for x in self.inputs if type(x) is NumberInput}
        shown |= {("day first", input.name): input.day_first for input in times}
        shown |= {("offset", input.name): input.finder.first_offset for input in times}
        return Habits(
            {what: habit for what, habit in shown.items() if habit is not None},
            Counter({input.name: input.showing_order for input in times}),
            frozenset(input.name for input in times if input.has_unordered),
        )

    def adopt(self, habits: Habits) -> None:
        """Read as if it had seen the chunks that showed these habits."""
        shown = habits.shown
        for (what, file), habit in shown.items():
            if what == "decimal mark":
                numerals = self._numerals_by_file.setdefault(file, Numerals())
                numerals.mark, numerals.is_unusual = habit
        for input in self.inputs:
            if isinstance(input, NumberInput):
                input.sign = shown.get(("sign", input.name), "")
            elif isinstance(input, TimeInput):
                input.day_first = shown.get(("day first", input.name))
                input.finder.first_offset = shown.get(("offset", input.name))
                input.showing_order = habits.showing_order[input.name]
                input.has_unordered = input.name in habits.unordered

    def with_dates_settled(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """The same chunks, each once it is known whether its dates have the day or the month first.

        The cell that shows that may come in a later chunk, so this looks ahead as far as it must.
        """
        ahead = deque[Chunk]()
        times = [input for input in self.inputs if isinstance(input, TimeInput)]
        for chunk in chunks:
            ahead.append(chunk)
            for input in (input for input in times if input.showing_order < 2):
                if chunk.dates or chunk.time_formats.of_times:
                    continue
                order = order_of_dates(_cells(chunk, input.name))
                input.day_first = input.day_first if input.showing_order else order.day_first
                input.showing_order += order.showing
                input.has_unordered |= order.is_needed
            while ahead and not any(x.has_unordered and x.day_first is None for x in times):
                yield ahead.popleft()
        yield from ahead

    def read_alone(self, chunk: Chunk) -> list[Any]:
        """As `read`, for a chunk that is a whole table, and so settles its own dates."""
        return self.read(next(self.with_dates_settled(iter([chunk]))))

    def learn_decimal_mark(self, chunk: Chunk) -> None:
        """Take its file's decimal mark from this chunk, unless that is known."""
        if chunk.files and (file := chunk.files.find(chunk.start + 1)[0]) != self._file:
            # Files may come from several systems, and each may have its own row of totals.
            self._file, self._totals = file, TotalsCheck(self._choices)
            self._numerals = self._numerals_by_file.setdefault(file, Numerals())
        self._numerals.mark = chunk.decimal or self._numerals.mark
        if self._numerals.mark is None:
            numbers = (_cells(chunk, i.name) for i in self.inputs if isinstance(i, NumberInput))
            cells = [cell for column in numbers for cell in column.texts_with_marks()]
            self._numerals.learn_mark(cells, chunk.separator)

    def read(self, chunk: Chunk, as_texts: bool = False) -> list[Any]:
        """A NumPy array of readings for each input. A `TableError` names the cell at fault.

        With `as_texts`, an input that is a text or an id gets a `Column` of those, and no codes.
        """
        self.learn_decimal_mark(chunk)
        suspects = self._totals.check_labels(chunk, self._places(chunk))
        readings, precise = list[Any](), dict[int, ExactCells]()
        if not self._remembers and len(self.texts.spellings) > _MOST_SPELLINGS:
            self.texts = Vocabulary()
        for place, input in enumerate(self.inputs):
            column = _cells(chunk, input.name)
            input.expect(chunk.dates, chunk.time_formats)
            if isinstance(input, TextInput):
                input.vocabulary = self.texts
            read = (
                input.texts_of if as_texts and isinstance(input, TextInput) else input.from_column
            )
            readings.append(read(column, self._numerals, chunk.place))
            if isinstance(input, NumberInput) and column.may_be_long:
                precise[place] = partial(input.exact_cells, column, self._numerals)
        pairs = zip(self.inputs, readings, strict=True)
        numbers = [own for input, own in pairs if isinstance(input, NumberInput | DurationInput)]
        self._totals.check_numbers(chunk, suspects, numbers)
        return PreciseReadings(readings, precise) if precise else readings

    def _places(self, chunk: Chunk) -> set[int]:
        names = [input.name for input in self.inputs if not isinstance(input, TextInput)]
        return set(find_columns(chunk.header, names).values())

    @property
    def shifts(self) -> dict[int, Any]:
        """By the input's place, the `TimeInput.shifts` of the last chunk, where it had any."""
        return {
            place: input.shifts
            for place, input in enumerate(self.inputs)
            if isinstance(input, TimeInput) and input.shifts is not None
        }

    @property
    def other_readings(self) -> dict[tuple[int, str], Any]:
        """By the input's place and the cause, the `TimeInput.other_readings` of the last chunk."""
        times = (pair for pair in enumerate(self.inputs) if isinstance(pair[1], TimeInput))
        return {
            (place, cause): shifts
            for place, input in times
            for cause, shifts in input.other_readings.items()  # type: ignore[attr-defined]
        }


def _cells(chunk: Chunk, name: str) -> Column:
    try:
        return chunk.columns[name].decoded()
    except UnicodeError:
        help = "store it as text; write an id that is raw bytes in hexadecimal"
        raise TableError(f"column `{name}` holds bytes that are not UTF-8 text", help) from None


def plain_flags(inputs: Iterable[Input]) -> set[str]:
    """The names of the inputs that are false where a record leaves them out."""
    flags, others = set[str](), set[str]()
    for input in inputs:
        (flags if input.kind == "flag" and not input.optional else others).add(input.name)
    return flags - others


def read_facts(
    table: TableLike, inputs: Iterable[Input], row: int | None = None
) -> Iterator[dict[str, Any]]:
    """The facts of each row, read just as an audit reads them; or only those of `row`, from 1."""
    cells, rows = CellReader(inputs), 0
    readers = cells.inputs
    with opened(table) as source:
        flags = plain_flags(reader.declaration for reader in readers)
        chunks = read_chunks(source, [reader.name for reader in readers], flags=flags)
        for chunk in cells.with_dates_settled(chunks):
            cells.learn_decimal_mark(chunk)
            rows = chunk.start + chunk.size
            if row is None or row <= rows:
                part = (
                    chunk
                    if row is None
                    else replace(chunk.part(row - chunk.start - 1, 1), cells=())
                )
                columns = cells.read(part)
                yield from (as_facts(columns, readers, n) for n in range(part.size))
                if row is not None:
                    return
        if row is not None:
            raise TableError(f"there is no row {row}: the table has {rows}")


def facts_in_row(row: Any, inputs: Mapping[str, Input]) -> dict[str, Any]:
    """The facts of a Series, a named tuple, or a DataFrame of one row.

    One that has nothing but inputs may leave some out, as facts may. Any other needs them all.
    """
    import pandas as pd

    if not isinstance(row, pd.DataFrame):
        cells = row._asdict() if isinstance(row, tuple) else row  # type: ignore[attr-defined]
        row = pd.DataFrame([[cell for _, cell in cells.items()]], columns=list(cells.keys()))
    if len(row) != 1:
        raise TableError(f"one row is needed, not {len(row):,}", "take one, as in `frame.iloc[3]`")
    wanted = row.columns if inputs.keys() >= set(row.columns) else inputs
    return next(read_facts(row, [inputs[name] for name in wanted]))
