"""Parses a line of JSON into a step's facts, or into a command such as `{"@advance": TIME}`.

A *record* is a line's keys and values, and its *layout* says which input each key stands for. A
*cell* is a value as the line gives it, which is read as a table's cell would be.

An input's `uses` say what the rules do with a time: `lacks_zone` that they count its days but name
no time zone, and `needs_time_of_day` or `is_added_to` that a date with no time of day may have to
be refused.
"""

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
        self._monitor, self._warn, self._id = monitor, warn, id
        program = monitor.program
        self._inputs = {name: typed(input) for name, input in program.inputs.items()}
        self._now = clock_input(program, "now") if program.timeline.clock else None
        formats = TimeFormats(time_format)
        for input in filter(None, [*self._inputs.values(), self._now]):
            input.expect(dates, formats)
        # Each input whose cells may need converting, with the Python types that need none.
        own_types = dict(_OWN_TYPES)
        if dates or time_format:
            own_types |= dict.fromkeys(TIME_KINDS, ())
        self._own_types = [
            (name, own_types[input.kind])
            for name, input in program.inputs.items()
            if input.kind in own_types
        ]
        times = [input for input in self._inputs.values() if type(input) is TimeInput]
        # Each time whose days are counted in UTC for lack of a zone, with the endings seen so far.
        self._offsets = [
            (input.name, set[str]()) for input in times if input.declaration.uses.lacks_zone
        ]
        self._seen_offsets = defaultdict[str, set[str]](set)
        self._local_times = times if program.timeline.zone != "UTC" else []
        self._needing_time_of_day = [
            input
            for input in times
            if input.declaration.uses.needs_time_of_day or input.declaration.uses.is_added_to
        ]
        self._unclear_hour: datetime | None = None
        self._look_alikes = LookAlikes(program)
        self._texts = [(name, set[str]()) for name in self._look_alikes.names]  # that are checked
        self._layouts = Memo(self._layout_of, _MOST_REMEMBERED)
        self._ignored_keys: set[str] = set()

    def parse(self, line: str) -> tuple[Record, Layout]:
        """Return a line's record and layout. Raises `NormError` if it is no event or command."""
        pairs = pairs_of(line)
        record = dict(pairs)
        keys = tuple(record) if len(record) == len(pairs) else tuple(key for key, _ in pairs)
        return record, self._layouts[keys]

    def facts(self, record: Record, layout: Layout, is_taken: bool = True) -> Record:
        """Convert a record to a step's facts, and warn of suspicious values.

        Args:
            record: The line's keys and values.
            layout: What its keys stand for.
            is_taken: Whether it is the monitor's next step. Only then can a local time that could
                mean two instants be settled.

        Raises:
            NormError: If a value does not fit its input.
        """
        cells = record
        if not layout.is_facts:
            cells = {name: record[key] for name, key in layout.inputs.items()}
        facts = cells.copy() if self._own_types else cells
        for name, types in self._own_types:
            if (cell := cells.get(name)) is not None and type(cell) not in types:
                facts[name] = self._value(name, cell)
        for input in self._needing_time_of_day:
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
        """Return just the facts that name a step's case. Raises `NormError` for a bad value."""
        names = [name for name in self._monitor.program.timeline.case if name in layout.inputs]
        cells = {name: record[layout.inputs[name]] for name in names}
        converted = {name for name, _ in self._own_types}
        return {
            name: self._value(name, cell) if name in converted else cell
            for name, cell in cells.items()
        }

    def time(self, value: object) -> int:
        """Convert the value of an `@advance` command to microseconds."""
        return ticks((self._now or self._monitor.network.wiring.clock_input).from_value(value))

    def _layout_of(self, keys: tuple[str, ...]) -> Layout:
        """Work out what a line's keys stand for, and warn once of each that is not an input.

        Raises:
            FactError: If the line looks like a command, but is not one.
        """
        ids = find_columns(keys, [self._id]) if self._id else {}
        id = keys[ids[self._id]] if self._id and ids else None
        others = [key for key in keys if key != id]
        if others in ([ADVANCE], [CLOSE]):
            return Layout({}, id, others[0], False)
        if ADVANCE in keys or CLOSE in keys or (len(others) == 1 and others[0].startswith("@")):
            raise FactError("a command is a line with just one key, `@advance` or `@close`")
        inputs = {
            name: keys[index] for name, index in find_columns(keys, list(self._inputs)).items()
        }
        for key in others:
            is_new = key not in inputs.values() and key not in self._ignored_keys
            if is_new and len(self._ignored_keys) < _MOST_WARNINGS:
                self._ignored_keys.add(key)
                warning = f"`{key}` is not an input, and is ignored"
                help = suggest(key, self._inputs.keys() - inputs.keys())
                self._warn(f"{warning}; {help}" if help else warning)
        return Layout(inputs, id, None, is_facts=inputs.keys() == set(keys))

    def _value(self, name: str, cell: object) -> object:
        """Convert a cell to the Python value of the input `name`, as a table would read it."""
        input = self._inputs[name]
        if input.declaration.kind in TIME_KINDS:
            return input.to_python(input.from_python(cell))
        if type(cell) is str and cell in input.declaration.choices:
            return cell
        reading = input.from_cell(cell, Numerals("."))
        return None if reading is None else input.to_python(reading)

    def _note_text(self, name: str, text: str, checked: set[str]) -> None:
        """Warn if a text only looks like one that the rules quote, and add it to `checked`."""
        if len(checked) < _MOST_REMEMBERED:
            checked.add(text)
        if warning := self._look_alikes.warning(name, text):
            self._warn(warning)

    def _note_offset(self, name: str, text: str, checked: set[str]) -> None:
        """Warn once when an input's times have had two UTC offsets, as days are counted in UTC.

        The text's ending is added to `checked`, so that it is not looked at again.
        """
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
        """Settle the local times that a change of the clocks repeats or skips.

        Such a time has two readings, and `facts` give the first. If the monitor refuses that, as it
        does once the case has passed it, the second is taken. Otherwise nothing says which is
        meant, so the step's verdict must be the same for both. Later verdicts may not be, so `warn`
        hears of the first such step of each hour.

        Returns:
            The facts to replace: the second readings, or none.

        Raises:
            FactError: If the two readings give different verdicts.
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
            hour = second.replace(minute=0, second=0, microsecond=0)
            if hour != self._unclear_hour:
                self._unclear_hour = hour
                self._warn(
                    f"`{name}` is `{cells[name]}`, which could mean two instants as the clocks "
                    "change, and gets the offset from before the change; give times their offsets"
                )
        return {}


def pairs_of(line: str) -> tuple[tuple[str, object], ...]:
    """Return the keys and values of the JSON object on a line, repeated keys included.

    Raises:
        FactError: If the line is too long, is not UTF-8, or is not just one JSON object.
    """
    if len(line) > MAX_LINE:
        raise FactError(f"it is longer than the limit of {MAX_LINE:,} characters")
    try:
        if not line.isascii():
            line.encode()
        text = line.strip(_JSON_SPACE)
        pairs, end = _JSON.raw_decode(text)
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
