"""Recording how the rules use each time and date input.

The readers of tables need this to tell when a value is ambiguous. For example, a clock with no time
of day is fine for `within 5 days`, but not for `within 4 hours`.

A *bare* date is a value with no time of day. An `e.Period` is a length in months, years or working
time. An `e.Recalled` stands for a *term* that looks back, such as `last(due)`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from norms_dsl.checks.calendar import spans_of
from norms_dsl.program import Program
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.printer import show
from norms_dsl.syntax.statements import TimeUses
from norms_dsl.times import SECONDS_IN


def note_uses_of_times(
    program: Program, parts: Iterable[e.Expr], terms: Sequence[e.Lookback]
) -> None:
    """Fill in the `uses` of each time input and each date input. See `TimeUses`.

    This reports nothing itself. Each use has its effect later, when values are read:

    - `needs_time_of_day`, as for the clock under `within 4 hours`: a bare date is refused.
    - `is_added_to`, as for `day` in `day + start`: a bare date is refused if the clocks change on
      that day, since a time of day that is added to it would be off.
    - `is_deadline`, as for `due` in `by due`: a bare date may mean the start or the end of its day.
      An audit refuses the log if a verdict depends on which, and a monitor refuses a step that has
      a time of day. `is_clock` has an audit check the same, where only some cells are bare.
    - `lacks_zone`: days are counted in UTC, so values with other offsets are checked.

    Args:
        program: A program whose expressions are resolved.
        parts: All its subexpressions.
        terms: Those of them that look back.
    """
    inputs = program.inputs
    clock = program.timeline.clock

    def note(expr: e.Expr, use: TimeUses) -> None:
        """If the expression simply names a time input, add a use to those that it has."""
        name = e.without_lets(expr)
        if isinstance(name, e.Name) and (input := inputs.get(name.text)) and input.kind == "time":
            fields = (new or old for new, old in zip(use, input.uses, strict=True))
            inputs[name.text] = replace(input, uses=TimeUses._make(fields))

    if clock:
        note(clock, TimeUses(is_clock=True))
        for length in spans_of(program, terms):
            is_fixed = not isinstance(length, e.Period)
            if length.is_working_time or (is_fixed and length.exact % SECONDS_IN["day"]):
                note(clock, TimeUses(needs_time_of_day=f"within {show(length)}"))
    for part in parts:
        match part:
            case e.Calendar(function="working") if part.calendar.working_hours:
                note(part.operand, TimeUses(needs_time_of_day=show(part)))
            case e.Chain(operators=("+", *_), operands=(left, right, *_)):
                for time, added in (left, right), (right, left):
                    if not isinstance(e.without_lets(added), e.Number):
                        note(time, TimeUses(is_added_to=True))
    if not program.timeline.states_zone:
        if clock and _counts_days(program, terms):
            note(clock, TimeUses(lacks_zone=True))
        for name, input in inputs.items():
            if input.kind == "date":
                inputs[name] = replace(input, uses=TimeUses(lacks_zone=True))
    clock_inputs = e.names_in(clock) if clock else {}
    for norm in program.norms.values():
        deadline = norm.deadline
        if deadline and deadline.is_on_clock and not deadline.rounding:
            for time in _sources_of_time_of_day(deadline.operand):
                if time.text not in clock_inputs:
                    note(time, TimeUses(is_deadline=True))


def _counts_days(program: Program, terms: Sequence[e.Lookback]) -> bool:
    """Whether some deadline or window counts local days, so that the time zone matters."""
    for length in spans_of(program, terms):
        if isinstance(length, e.Period) or length.unit in ("day", "week"):
            return True
    if any(norm.deadline and norm.deadline.rounding for norm in program.norms.values()):
        return True
    return any(term.rounding for term in terms)


def _sources_of_time_of_day(deadline: e.Expr | None) -> list[e.Name]:
    """List the names that give a deadline its time of day, as `due` does in `by due + 5 days`.

    There are none if the deadline adds hours or minutes of its own.
    """

    def operands(expr: e.Expr) -> list[e.Expr]:
        if isinstance(expr, e.Recalled):
            return [expr.term.operand] if expr.term else []
        if isinstance(expr, e.Calendar) and expr.function != "add months":
            return []
        return list(e.operands_of(expr))

    parts = list(e.walk(deadline, operands)) if deadline else []
    if any(isinstance(part, e.Duration) and part.unit in ("hour", "minute") for part in parts):
        return []
    return [part for part in parts if isinstance(part, e.Name)]
