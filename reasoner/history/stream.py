"""Events as JSON Lines, to a monitor's findings."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, BinaryIO

from norms_dsl.diagnostics import NormError, reason, suggest
from norms_dsl.numbers import read_number
from norms_dsl.times import show_duration
from reasoner.core.inputs.numerals import Numerals
from reasoner.errors import FactError
from reasoner.history.monitor.monitor import Duty, Monitor
from reasoner.tables.headers import find_columns

MAX_LINE = 2**20  # characters

_JSON = json.JSONDecoder(object_pairs_hook=tuple, parse_float=read_number)
_OWN_TYPES = {("flag", bool), ("number", float), ("number", int)}
_MOST_WARNINGS = 20

Finding = dict[str, Any]


def lines_of(stream: BinaryIO) -> Iterator[str]:
    """Each line of UTF-8 text as soon as it has come. One beyond `MAX_LINE` is cut short."""
    text = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")
    while line := text.readline(MAX_LINE + 1):
        yield line
        while line and not line.endswith("\n"):
            line = text.readline(MAX_LINE)
    text.detach()


class EventStream:
    """Gives lines to a `monitor`. Keys are matched as a table's columns are, and `warn` hears of
    each other key once.
    """

    def __init__(self, monitor: Monitor, warn: Callable[[str], None]) -> None:
        self._monitor, self._warn = monitor, warn
        self._inputs = {input.name: input for input in monitor.stepper.engine.reader.inputs}
        self._case = monitor.stepper.engine.program.timeline.case
        self._places, self._strays = lru_cache(256)(self._match), set[str]()

    def take(self, line: str) -> list[Finding]:
        """The violations and doubts that a line brings. A `FactError` leaves the monitor as
        it was.
        """
        if not line.strip():
            return []
        try:
            keys, values = _keys_and_values(line)
            if (
                "@advance" in keys
                or "@close" in keys
                or (keys[1:] == () and keys and keys[0][:1] == "@")
            ):
                return list(map(_missed, self._obey(keys, values)))
            facts = {
                name: self._value(name, values[place]) for name, place in self._places(keys).items()
            }
        except NormError as error:
            raise FactError(error.message, error.help) from None
        verdict = self._monitor(facts)
        if not (verdict.cost or verdict.in_doubt):
            return []
        case = _plain([facts.get(name, False) for name in self._case])
        case = case if case[1:] else next(iter(case), None)
        findings = []
        for name in dict.fromkeys([*verdict.violations, *verdict.in_doubt]):
            findings.append({"norm": name, "case": case, **verdict[name].to_dict()})
            if verdict[name].has_deadline and (missed := self._monitor.missed(name)):
                findings[-1] |= {"opened": _plain(missed[0].opened), "due": _plain(missed[0].due)}
        return findings

    def _obey(self, keys: Sequence[str], values: Sequence[Any]) -> list[Duty]:
        if keys == ("@advance",):
            return self._monitor.advance(values[0])
        if keys == ("@close",):
            return self._monitor.close(
                dict(values[0]) if isinstance(values[0], tuple) else values[0]
            )
        raise FactError("a command is a line with just one key, `@advance` or `@close`")

    def _match(self, keys: tuple[str, ...]) -> dict[str, int]:
        places = find_columns(keys, list(self._inputs))
        for place, key in enumerate(keys):
            if (
                place not in places.values()
                and key not in self._strays
                and len(self._strays) < _MOST_WARNINGS
            ):
                self._strays.add(key)
                help = suggest(key, self._inputs.keys() - places.keys())
                self._warn(f"`{key}` is not an input, and is ignored" + f"; {help}" * bool(help))
        return places

    def _value(self, name: str, value: Any) -> Any:
        """A flag, a number or a choice that is not in its own JSON type is read as a cell
        would be.
        """
        input = self._inputs[name]
        kind = input.declaration.kind
        if (
            value is None
            or kind not in ("flag", "number", "choice")
            or (kind, type(value)) in _OWN_TYPES
        ):
            return value
        reading = input.from_cell(value, Numerals("."))
        return None if reading is None else input.to_python(reading)


def _keys_and_values(line: str) -> tuple[tuple[str, ...], tuple[Any, ...]]:
    if len(line) > MAX_LINE:
        raise FactError(f"it is longer than the limit of {MAX_LINE:,} characters")
    try:
        line.encode()
        pairs = _JSON.decode(line)
    except UnicodeError:
        raise FactError("it is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise FactError(f"it is not JSON: {getattr(error, 'msg', reason(error)).lower()}") from None
    if not isinstance(pairs, tuple):
        raise FactError("it is not a JSON object", "write one whole object on each line")
    keys, values = zip(*pairs, strict=True) if pairs else ((), ())
    return keys, values


def _missed(duty: Duty) -> Finding:
    ruling = {"status": "violated", "kept": False, "unknown": False, "cost": duty.cost}
    times = {"opened": _plain(duty.opened), "due": _plain(duty.due)}
    return {"norm": duty.norm, "case": _plain(duty.case), **ruling, **times}


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, timedelta):
        return show_duration(value.total_seconds())
    return value.isoformat() if isinstance(value, datetime) else value
