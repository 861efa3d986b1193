"""A line of JSON, to a step's facts or to a command."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from norms_dsl.caching import Memo
from norms_dsl.diagnostics import reason, suggest
from norms_dsl.numbers import read_number
from norms_dsl.syntax.expressions import TIME_KINDS
from reasoner.core.inputs.kinds import typed
from reasoner.core.inputs.numerals import Numerals
from reasoner.core.inputs.time_formats import TimeFormats
from reasoner.core.inputs.times import TimeInput, unclear_time
from reasoner.core.quoted_texts import LookAlikes
from reasoner.errors import FactError
from reasoner.history.clock import clock_input, ticks
from reasoner.history.monitor.monitor import Monitor
from reasoner.history.stream.lines import MAX_LINE
from reasoner.tables.headers import find_columns

ADVANCE, CLOSE = "@advance", "@close"

Record = dict[str, object]  # a line's keys and values, or a step's facts

_JSON = json.JSONDecoder(object_pairs_hook=tuple, parse_float=read_number)
_JSON_SPACE = " \t\r\n"
_OWN_TYPES = {"flag": (bool,), "number": (float, int), "choice": ()}  # which need no reading
_MOST_WARNINGS, _MOST_REMEMBERED = 20, 4096
_OFFSET = re.compile(r"[-+]\d\d:?\d\d$|Z$")


class Layout(NamedTuple):
    """What the keys of a line stand for. Most lines of a stream have the same.

    Attributes:
        inputs: By each input that the line gives, its key.
        id: The key of its id, if it has one.
        command: `ADVANCE` or `CLOSE`, if it is no step.
        is_facts: Whether its keys are just inputs, spelt as the rules spell them.
    """

    inputs: dict[str, str]
    id: str | None
    command: str | None
    is_facts: bool


class EventReader:
    """Reads the lines for one monitor. Keys are matched as a table's columns are.

    Args:
        monitor: That monitor.
        warn: It hears once of each key that is ignored, and of each text that only looks like one
            that the rules quote.
        id: The field that identifies an event, if any.
        dates: As for a `Table`.
        time_format: As for a `Table`.
    """

    def __init__(
        self,
        monitor: Monitor,
        warn: Callable[[str], None],
        id: str | None,
        dates: str | None,
        time_format: Sequence[str],
    ) -> None:
        self._monitor, self._warn, self._id, program = monitor, warn, id, monitor.program
        self._inputs = {name: typed(input) for name, input in program.inputs.items()}
        self._now = clock_input(program, "now") if program.timeline.clock else None
        has_forms, formats = bool(dates or time_format), TimeFormats(time_format)
        for input in filter(None, [*self._inputs.values(), self._now]):
            input.expect(dates, formats)
        # By input whose value may have to be read as a cell would be, the types that need not.
        own_types = _OWN_TYPES | (dict.fromkeys(TIME_KINDS, ()) if has_forms else {})
        self._own_types = [
            (name, own_types[input.kind])
            for name, input in program.inputs.items()
            if input.kind in own_types
        ]
        times = [input for input in self._inputs.values() if type(input) is TimeInput]
        # For a clock that is counted in days of no zone: the ends of its times that are checked.
        self._offsets = [(x.name, set[str]()) for x in times if x.declaration.uses.lacks_zone]
        self._seen_offsets = defaultdict[str, set[str]](set)
        self._local_times = times if program.timeline.zone != "UTC" else []
        self._timed = [
            x
            for x in times
            if x.declaration.uses.needs_time_of_day or x.declaration.uses.is_added_to
        ]
        self._unclear_hour: datetime | None = None
        self._look_alikes = LookAlikes(program)
        self._texts = [(name, set[str]()) for name in self._look_alikes.names]  # that are checked
        self._layouts, self._strays = Memo(self._layout_of, _MOST_REMEMBERED), set[str]()

    def parse(self, line: str) -> tuple[Record, Layout]:
        """A line's record, and what its keys stand for. Raises `NormError` if it has none."""
        pairs = pairs_of(line)
        record = dict(pairs)
        keys = tuple(record) if len(record) == len(pairs) else tuple(key for key, _ in pairs)
        return record, self._layouts[keys]

    def facts(self, record: Record, layout: Layout, is_taken: bool = True) -> Record:
        """The facts of a step, which `is_taken` next. Raises `NormError` for a bad value."""
        cells = record
        if not layout.is_facts:
            cells = {name: record[key] for name, key in layout.inputs.items()}
        facts = cells.copy() if self._own_types else cells
        for name, types in self._own_types:
            if (cell := cells.get(name)) is not None and type(cell) not in types:
                facts[name] = self._value(name, cell)
        for input in self._timed:
            input.check_time_of_day(cells.get(input.name))
        for name, ends in self._offsets:
            if type(text := cells.get(name)) is str and text[-6:] not in ends:
                self._note_offset(name, text, ends)
        for name, texts in self._texts:
            if type(text := cells.get(name)) is str and text not in texts:
                self._note_text(name, text, texts)
        if self._local_times and is_taken:
            return facts | self._unclear_times(cells, facts)
        return facts

    def case_of(self, record: Record, layout: Layout) -> Record:
        """The facts that name a step's case. Raises `NormError` if one cannot be read."""
        names = [name for name in self._monitor.program.timeline.case if name in layout.inputs]
        cells = {name: record[layout.inputs[name]] for name in names}
        read = {name for name, _ in self._own_types}
        return {x: self._value(x, cell) if x in read else cell for x, cell in cells.items()}

    def time(self, value: object) -> int:
        """The time that `ADVANCE` is given, in microseconds."""
        return ticks((self._now or self._monitor.network.wiring.clock_input).from_value(value))

    def _layout_of(self, keys: tuple[str, ...]) -> Layout:
        ids = find_columns(keys, [self._id]) if self._id else {}
        id = keys[ids[self._id]] if self._id and ids else None
        others = [key for key in keys if key != id]
        if others in ([ADVANCE], [CLOSE]):
            return Layout({}, id, others[0], False)
        if ADVANCE in keys or CLOSE in keys or (len(others) == 1 and others[0].startswith("@")):
            raise FactError("a command is a line with just one key, `@advance` or `@close`")
        inputs = {name: keys[x] for name, x in find_columns(keys, list(self._inputs)).items()}
        for key in others:
            is_new = key not in inputs.values() and key not in self._strays
            if is_new and len(self._strays) < _MOST_WARNINGS:
                self._strays.add(key)
                warning = f"`{key}` is not an input, and is ignored"
                help = suggest(key, self._inputs.keys() - inputs.keys())
                self._warn(f"{warning}; {help}" if help else warning)
        return Layout(inputs, id, None, is_facts=inputs.keys() == set(keys))

    def _value(self, name: str, cell: object) -> object:
        input = self._inputs[name]
        if input.declaration.kind in TIME_KINDS:
            return input.to_python(input.from_python(cell))
        if type(cell) is str and cell in input.declaration.choices:
            return cell
        reading = input.from_cell(cell, Numerals("."))
        return None if reading is None else input.to_python(reading)

    def _note_text(self, name: str, text: str, checked: set[str]) -> None:
        if len(checked) < _MOST_REMEMBERED:
            checked.add(text)
        if warning := self._look_alikes.warning(name, text):
            self._warn(warning)

    def _note_offset(self, name: str, text: str, checked: set[str]) -> None:
        if len(checked) < _MOST_REMEMBERED:
            checked.add(text[-6:])
        offsets, offset = self._seen_offsets[name], _OFFSET.search(text[-6:])
        if offset and len(offsets) < 2 and offset[0] not in offsets:
            offsets.add(offset[0])
            if len(offsets) == 2:
                self._warn(
                    f"the offset of `{name}` has changed, but days are counted in UTC; to count "
                    'them on local clocks, add a line such as `timezone "Europe/Rome"`'
                )

    def _unclear_times(self, cells: Record, facts: Record) -> Record:
        """The readings to take for local times that a change of the clocks repeats or skips.

        They are the second, if the case's steps have already passed the first. Otherwise nothing
        says which is meant, so the step's verdict must be the same for both. Later verdicts may
        not be, so `warn` hears of the first such step of each hour.
        """
        others = {}
        for input in self._local_times:
            if isinstance(cell := cells.get(input.name), str):
                first, second = input.both_readings(cell)
                if first != second:
                    others[input.name] = input.to_python(second)
        if not others:
            return {}
        try:
            verdict = self._monitor.peek(facts)
        except FactError:
            return others
        with suppress(FactError):
            if self._monitor.peek(facts | others) != verdict:
                raise unclear_time(self._inputs[next(iter(others))])
        for name, second in others.items():
            if (hour := second.replace(minute=0, second=0, microsecond=0)) != self._unclear_hour:
                self._unclear_hour = hour
                self._warn(
                    f"`{name}` is `{cells[name]}`, which could mean two instants as the clocks "
                    "change, and gets the offset from before the change; give times their offsets"
                )
        return {}


def pairs_of(line: str) -> tuple[tuple[str, object], ...]:
    """The keys and values of the JSON object on a line. Raises `FactError` if it has none."""
    if len(line) > MAX_LINE:
        raise FactError(f"it is longer than the limit of {MAX_LINE:,} characters")
    try:
        if not line.isascii():
            line.encode()
        pairs, end = _JSON.raw_decode(text := line.strip(_JSON_SPACE))
    except UnicodeError:
        raise FactError("it is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", reason(error)).removesuffix(" at").removesuffix(" starting")
        raise FactError(f"it is not JSON: {cause.lower()}") from None
    if end < len(text):
        raise FactError("it is not JSON: extra data")
    if type(pairs) is not tuple:
        raise FactError("it is not a JSON object", "write one whole object on each line")
    return pairs
