"""Checks on the lines about cases, the clock and the calendar, and on norms with deadlines.

A *case* is a sequence of steps, such as the events of one order, and the *clock* gives each step's
time. A *repair* is a norm with a deadline whose whole trigger is `violated(...)` of another.

A *trigger* is the `when` or `after` that opens a duty, and a norm `opens_after` if it is the
latter. A deadline `is_on_clock` if it is measured in time, and not in steps. A norm's `by` is here
the degree of a violation. An `e.Recalled` stands for a *term* that looks back, such as
`previous(x)`.
"""

from dataclasses import replace
from datetime import date
from itertools import chain

from norms_dsl.checks.names import find_fact
from norms_dsl.diagnostics import NormError, Report
from norms_dsl.loader import Files
from norms_dsl.program import Program
from norms_dsl.syntax import expressions as e, statements as s
from norms_dsl.syntax.kinds import cause_of_unknown
from norms_dsl.syntax.printer import show
from norms_dsl.times import zone_named

_Line = s.Case | s.Clock | s.Timezone | s.WorkingDays | s.WorkingHours
_WORDS = {
    s.Case: "case",
    s.Clock: "clock",
    s.Timezone: "timezone",
    s.WorkingDays: "working days",
    s.WorkingHours: "working hours",
}


def declare_timeline(files: Files, program: Program, report: Report) -> None:
    """Fill `program.timeline` from the lines about cases, the clock and the calendar.

    `holidays` lines add up. The others may be repeated, as by an included file, but only with
    the same meaning.
    """
    firsts: dict[type, _Line] = {}
    statements = list(chain(*files.values()))
    timeline = program.timeline
    for line in statements:
        if not isinstance(line, _Line):
            continue
        first = firsts.setdefault(type(line), line)
        if _meaning(line) != _meaning(first):
            word = _WORDS[type(line)]
            if word == "case":
                help = "list several inputs on one line"
            else:
                help = f"a file and its includes have one `{word}`"
            report.error(line.span, f"this contradicts the `{word}` at {first.span}", help)
    for line in firsts.values():
        match line:
            case s.Case():
                _declare_case(line, program, report)
            case s.Clock():
                program.timeline.clock = line.operand
            case s.Timezone():
                _declare_zone(line, program, report)
            case s.WorkingDays():
                timeline.calendar = timeline.calendar._replace(working_days=line.worked)
            case s.WorkingHours():
                timeline.calendar = timeline.calendar._replace(working_hours=line.hours)
    listed = (day for line in statements if isinstance(line, s.Holidays) for day in line.days)
    holidays = sorted({date.fromisoformat(day.text) for day in listed})
    timeline.calendar = timeline.calendar._replace(holidays=tuple(holidays))


def _meaning(line: _Line) -> object:
    """Return a value that is equal for two lines of one kind if they say the same."""
    match line:
        case s.Case():
            return {name.text for name in line.names}
        case s.Clock():
            return show(line.operand)
        case s.Timezone():
            return line.name
        case s.WorkingDays():
            return line.worked
    return line.hours


def _declare_case(line: s.Case, program: Program, report: Report) -> None:
    """Enter the names that identify a case. Each must be an input that is not optional."""
    for name in line.names:
        if input := program.inputs.get(name.text):
            if input.optional:
                report.error(
                    name.span, f"`{name.text}` identifies a case, so it cannot be optional"
                )
        elif name.text in program.lets or find_fact(name, None, program, report):
            report.error(name.span, f"`{name.text}` is not an input, so it cannot identify a case")
    program.timeline.case = tuple(dict.fromkeys(name.text for name in line.names))


def _declare_zone(line: s.Timezone, program: Program, report: Report) -> None:
    """Give the time zone, if it exists, to the calendar and to every input."""
    try:
        zone_named(line.name)
    except NormError as error:
        report.error(line.span, error.message, error.help)
        return
    program.timeline.calendar = program.timeline.calendar._replace(zone=line.name)
    program.timeline.states_zone = True
    for name, input in program.inputs.items():
        program.inputs[name] = replace(input, zone=line.name)


def check_clock(program: Program, report: Report) -> None:
    """Check that the clock depends only on the present step, and cannot be unknown."""
    if (clock := program.timeline.clock) is None:
        return
    if any(isinstance(name, e.Recalled) for name in e.names_in(clock).values()):
        report.error(clock.span, "the clock cannot look back", "it orders the steps")
    elif cause := cause_of_unknown(clock, program.inputs):
        message = f"the clock cannot be unknown, but `{show(cause)}` can"
        report.error(clock.span, message, "every step needs a time")


def check_deadlines(program: Program, report: Report) -> None:
    """Check that each deadline suits the rest of its norm, and that such norms attack nothing."""
    for norm in program.norms.values():
        if norm.deadline is None:
            if norm.opens_after and norm.when:
                help = (
                    f"for every step from then on, write `when once({show(norm.when)})`; or give "
                    "a deadline such as `within 30 days`"
                )
                report.error(norm.when.span, "only a norm with a deadline takes `after`", help)
            continue
        if norm.opens_after and norm.deadline.steps == 0:
            message = "a duty that opens after its step cannot be met within 0 steps"
            report.error(norm.deadline.span, message, "write `when`, or allow 1 step")
        if norm.modality != "oblige":
            help = "for a ban that lasts a while, write `forbid a when once(b within ...)`"
            report.error(norm.deadline.span, "only `oblige` takes a deadline", help)
        if norm.by:
            help = "each missed duty costs the weight"
            report.error(norm.by.span, "a norm with a deadline takes no `by`", help)
        if norm.deadline.is_on_clock:
            _check_duration(norm.name, norm.deadline, program, report)
        if norm.when and not program.repaired_by(norm.name):
            _check_trigger(norm.when, program, report)
    for edge in program.edges:
        source = edge.source
        if source in program.norms and program.norms[source].deadline:
            help = f"let an argument do it, as in `argument open when active({source})`"
            report.error(edge.span, f"`{source}` has a deadline, so it {edge.verb} nothing", help)


def _check_duration(name: str, deadline: s.Deadline, program: Program, report: Report) -> None:
    """Check a deadline in time: it needs a clock, is not negative, and in a repair is a literal."""
    assert deadline.operand is not None
    duration = e.without_lets(deadline.operand)
    if isinstance(duration, e.Truth):  # it stands in for an error
        return
    if program.timeline.clock is None:
        help = "add a line such as `clock at`, or count in `steps`"
        report.error(deadline.span, "a deadline in units of time needs a `clock`", help)
    elif isinstance(duration, e.Duration) and deadline.word == "within":
        if duration.value < 0:
            report.error(deadline.span, "a deadline cannot be negative")
    elif program.repaired_by(name):
        help = "a repair opens between two steps, where nothing is read"
        report.error(deadline.span, "a repair's deadline must be a literal, as `14 days` is", help)


def _check_trigger(when: e.Expr, program: Program, report: Report) -> None:
    """Report a trigger that combines the violation of a clock deadline with other conditions.

    Such a deadline passes between two steps, where there are no facts to test those on.
    """
    for part in program.parts_behind(when):
        if isinstance(part, e.StatusTest) and part.test == "violated":
            primary = program.norms[part.name.text]
            if primary.deadline and primary.deadline.is_on_clock:
                report.error(
                    when.span,
                    f"`{show(part)}` must be the whole `when` or `after` of a norm with a deadline",
                    "it comes true between two steps; put other conditions in an argument that "
                    "attacks this norm",
                )
                return


def check_first_steps(program: Program, report: Report) -> None:
    """Warn of a duty that is broken at each case's first step, since it needs an earlier value.

    An example is `oblige x > previous(x)`.
    """
    for norm in program.norms.values():
        if norm.modality != "oblige" or norm.deadline:
            continue
        term = _unmet_first(norm.conduct)
        if term is None or (norm.when and _may_look_back(norm.when, program)):
            continue
        where = "every case's first step"
        if norm.when:
            where += " to which it applies"
        report.warn(
            term.span,
            f"`{norm.name}` is broken at {where}, where `{show(term)}` is unknown",
            "forbid the opposite, or add `when previous(true)`",
        )


def _may_look_back(when: e.Expr, program: Program) -> bool:
    """Whether a `when` has a term, a status or a derived fact, so may rule out a first step."""
    return any(
        isinstance(part, e.Recalled | e.StatusTest)
        or (isinstance(part, e.Name) and program.derives(part.text, None))
        for part in e.walk(when)
    )


def _unmet_first(condition: e.Expr) -> e.Expr | None:
    """Find a term that is unknown at a first step, and so keeps the condition from being true.

    The result is None if the condition might be true there, as through `not` or one side of `or`.
    """

    def combine(expr: e.Expr, below: list[e.Expr | None]) -> e.Expr | None:
        match expr:
            case e.Recalled(term=e.Lookback() as term) if expr.kind != "flag":
                skips_the_present = term.ages and term.ages.least and term.ages.least.value
                is_empty = term.function == "previous" or (
                    term.function == "last" and skips_the_present
                )
                return expr if is_empty else None
            case e.Missing() | e.Operation(operator="not" | "unknown()" | "~" | "implies"):
                return None
            case e.Operation(operator="or") if not all(below):
                return None
        return next(filter(None, below), None)

    return e.fold(condition, combine)
