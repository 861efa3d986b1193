"""Times and durations in a form that the user states, with the codes of `strptime`."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from fractions import Fraction

from norms_dsl.diagnostics import NormError, listing
from reasoner.errors import FactError

_CODE = re.compile("%(.?)")
_SECONDS_BY_CODE = {"H": 3600, "M": 60, "S": 1}
_OF_MONTHS = set("YymbB")  # a form with only these codes gives the first day of a month
_SAMPLE = datetime(2026, 11, 23, 15, 47, 38, tzinfo=UTC)


class TimeFormats:
    """The formats in which a user says that times and durations are written.

    A format that has only `%H`, `%M`, `%S` and `%f` is for durations, and any other is for times.

    Args:
        formats: One format, or several.

    Attributes:
        of_times: The formats for times.

    Raises:
        NormError: If a format is not a string, or if `strptime` would misread it.
    """

    def __init__(self, formats: str | Sequence[str] = ()) -> None:
        self.of_times: list[str] = []
        self._of_durations: list[re.Pattern[str]] = []
        is_several = isinstance(formats, Iterable) and not isinstance(formats, str | bytes)
        for format in formats if is_several else [formats]:
            if not isinstance(format, str):
                message = f"a time format must be a string, not `{type(format).__name__}`"
                raise NormError(message, "write it with the codes of `strptime`, as in `%d/%m/%Y`")
            codes = _CODE.findall(format)
            if _is_for_durations(codes):
                self._of_durations.append(_duration_pattern(format))
            else:
                self.of_times.append(_checked(format, set(codes)))

    def read_time(self, text: str) -> datetime | None:
        """Return the time in a text, or None if it is in none of the formats.

        Raises:
            FactError: If two formats give different times.
        """
        readings = {}
        for format in self.of_times:
            with suppress(ValueError):
                readings[datetime.strptime(text.strip(), format)] = format
        if len(readings) > 1:
            message = f"`{text}` is another time under each of {listing(readings.values())}"
            raise FactError(message, "give only the form that is meant, and mend the other cells")
        return next(iter(readings), None)

    def read_duration(self, text: str) -> Fraction | None:
        """Return the seconds of the duration in a text, or None if it is in none of the formats.

        >>> int(TimeFormats("%H:%M").read_duration("25:30"))
        91800
        """
        for pattern in self._of_durations:
            if match := pattern.fullmatch(text.strip()):
                parts = match.groupdict()
                whole = sum(
                    int(parts.get(code, 0)) * seconds for code, seconds in _SECONDS_BY_CODE.items()
                )
                return whole + Fraction(f"0.{parts.get('f', 0)}")
        return None


def _is_for_durations(codes: list[str]) -> bool:
    """Whether a format has only `%H`, `%M`, `%S` and `%f`, each at most once and `%f` not first."""
    are_distinct = len(set(codes)) == len(codes)
    return bool(codes) and codes[0] != "f" and are_distinct and set(codes) <= set("HMSf")


def _duration_pattern(format: str) -> re.Pattern[str]:
    """Turn a format for durations into a regular expression, with a group named for each code.

    The first number may be 60 or more, since a duration may be 25 hours or 90 minutes.
    """
    start, *pieces = _CODE.split(format)
    pattern = re.escape(start)
    for place, (code, after) in enumerate(zip(pieces[::2], pieces[1::2], strict=True)):
        digits = "[0-9]{1,12}" if place == 0 or code == "f" else "[0-5][0-9]"
        pattern += f"(?P<{code}>{digits}){re.escape(after)}"
    return re.compile(pattern)


def _checked(format: str, codes: set[str]) -> str:
    """Return a format for times as it is, or raise `NormError` if `strptime` would misread it."""
    expected = _SAMPLE.replace(day=1) if codes <= _OF_MONTHS else _SAMPLE
    if "Z" in codes:
        help = "`%Z` ignores the zone that it reads; use `%z`, or write the zone's name itself"
    elif ("I" in codes) != ("p" in codes):
        help = "a 12-hour clock needs both `%I` and `%p`"
    elif _date_read_back(format) != expected.date():
        help = "it needs a year, a month and a day, each once, as in `%d/%b/%Y:%H:%M:%S %z`"
    else:
        return format
    raise NormError(f"cannot use the time format `{format}`", help)


def _date_read_back(format: str) -> date | None:
    """Write a sample time in a format, read it back and return its date; None if that fails."""
    with suppress(ValueError, re.error):
        return datetime.strptime(_SAMPLE.strftime(format), format).date()
    return None
