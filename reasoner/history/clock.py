"""Times and durations as whole microseconds, which this package calls *ticks*.

The *clock* is the expression on a program's `clock` line, which gives each step its time.
"""

from norms_dsl.numbers import Exact
from norms_dsl.program import Program
from norms_dsl.syntax.printer import show, show_name
from norms_dsl.syntax.statements import Input
from norms_dsl.times import MICROSECONDS, SECONDS_IN, show_epoch
from reasoner.core.inputs.base import TypedInput
from reasoner.core.inputs.kinds import typed
from reasoner.errors import FactError

LONGEST = 2**61  # longer spans are cut to this, so that a sum of two fits in 64 bits
YEAR = 366 * SECONDS_IN["day"] * MICROSECONDS
LONGEST_CASE = 30 * 365 * SECONDS_IN["day"] * MICROSECONDS  # where the clock is a duration


def ticks(seconds: Exact) -> int:
    """Convert seconds to whole microseconds.

    A size of 1e12 seconds or more, infinity included, becomes `LONGEST` with the same sign.

    Raises:
        FactError: If `seconds` is NaN.
    """
    if -1e12 < seconds < 1e12:
        return round(seconds * MICROSECONDS)
    if seconds != seconds:
        raise FactError("the clock or a deadline has no value here, as its arithmetic is undefined")
    return LONGEST if seconds > 0 else -LONGEST


def no_clock(name: str) -> FactError:
    """Make the error for a time, such as `now`, that is given to rules with no clock."""
    return FactError(f"`{name}` is a time, but the rules have no `clock`")


def clock_input(program: Program, name: str) -> TypedInput:
    """Make an input that reads values of the same kind as the clock, such as `now`.

    Args:
        program: The rules, whose clock gives the kind and the time zone.
        name: What messages call the value.

    Raises:
        FactError: If the rules have no clock.
    """
    timeline = program.timeline
    if timeline.clock is None or timeline.clock_kind is None:
        raise no_clock(name)
    return typed(Input(timeline.clock.span, name, timeline.clock_kind, False, (), timeline.zone))


def help_for_a_due_date(name: str) -> str:
    """Return the help for a `time` input that gives a deadline but holds only a date."""
    shown = show_name(name)
    return f"declare `input {shown}: date`, and write `by {shown}`; or give the time of day"


def clock_is_no_duration(program: Program) -> FactError:
    """Return the error for a duration clock of over 30 years, which must really be a date."""
    assert program.timeline.clock is not None
    start = show_epoch(program.timeline.zone)
    return FactError(
        "the clock is a duration since the case began, and here it is over 30 years",
        f"if it counts from 1970, write `clock {start} + {show(program.timeline.clock)}`",
    )
