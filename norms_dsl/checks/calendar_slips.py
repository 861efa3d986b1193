"""Warnings for wording about the calendar that has a meaning, but likely not the intended one.

A program is *resolved* once its names are looked up and its types checked. An `e.Instant` is a
literal time, which `is_bare_date` if it has no time of day. An `e.Lookback` is a *term* that looks
back at earlier steps, and a `match` is a `per key` or an `across cases`. ARIA is the learner that
builds arguments from a table.
"""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise

from norms_dsl.diagnostics import Diagnostic
from norms_dsl.graphs import reachable
from norms_dsl.program import Program
from norms_dsl.source import Span
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.printer import show, show_match, show_name
from norms_dsl.syntax.statements import Norm

_HIGHEST = {"day": 31, "week": 53, "month": 12}  # day of a month, week or month of a year


def likely_slips(program: Program) -> Iterator[Diagnostic]:
    """Yield a warning for each doubtful comparison or pause in a resolved program."""
    # The arguments that ARIA learns have thresholds on times, which are meant as they stand.
    of_arguments = {
        argument.when for declarations in program.arguments.values() for argument in declarations
    }
    conditions = (expr for expr in program.expressions() if expr not in of_arguments)
    for part in reachable(conditions, e.all_operands_of):
        if isinstance(part, e.Chain) and part.compares:
            for (left, right), test in zip(pairwise(part.operands), part.operators, strict=True):
                yield from _in_comparison(left, test, right)
                yield from _in_comparison(right, e.MIRRORED.get(test, test), left)
    for norm in program.norms.values():
        yield from _in_pause(norm, program)


def _in_comparison(subject: e.Expr, test: str, other: e.Expr) -> Iterator[Diagnostic]:
    """Warn if `subject test other` compares with a literal in one of two misleading ways.

    `at <= 2026-01-31` leaves out nearly all of that day. `month(at) == 3` does not mean March,
    since `month` counts from 1970.
    """
    value, literal = e.without_lets(subject), e.without_lets(other)
    if isinstance(literal, e.Instant):
        # `<` and `>=` mean the same for a whole day as for its start.
        is_misleading = literal.is_bare_date and test not in ("<", ">=")
        if is_misleading and not isinstance(value, e.Instant) and literal.text < "9999":
            whole = _for_the_whole_day(subject, test, literal.text)
            yield _warning(
                other.span,
                f"against a time, `{literal.text}` is only the start of that day",
                f"for the whole day write `{whole}`, and for its start `{literal.text}T00:00`",
            )
    elif (
        isinstance(value, e.Calendar)
        and type(literal) is e.Number
        and 0 < literal.value <= _HIGHEST.get(value.function, 0)
    ):
        yield _warning(
            other.span,
            f"`{show(value)}` counts the {value.function}s since 1970",
            f"compare it with `{value.function}` of another time, or compare the time with dates",
        )


def _for_the_whole_day(time: e.Expr, test: str, day: str) -> str:
    """Reword `time test day` so that it is about all of that day, and not only its start."""
    if test not in (">", "<="):
        return f"day({show(time)}) {test} day({day})"
    next_day = date.fromisoformat(day) + timedelta(days=1)
    return f"{show(time)} {'>=' if test == '>' else '<'} {next_day}"


def _in_pause(norm: Norm, program: Program) -> Iterator[Diagnostic]:
    """Warn if a norm has a `per` key, but a term in its pause has none.

    A duty reads its pause only at the steps of its own key. The term also changes at the steps of
    other keys, so the duty would not see the pause end there.
    """
    if not (norm.pause and norm.match and norm.match.key) or norm.pause.match:
        return
    for part in program.parts_behind(norm.pause.condition):
        if isinstance(part, e.Lookback) and part.match is None:
            key = show_match(norm.match)
            case = ", ".join(map(show_name, program.timeline.case))
            whole_case = f"per ({case})" if case else "across cases"
            yield _warning(
                part.span,
                f"this term sees the steps of every key, but the pause is read only `{key}`",
                f"to pause one duty, put `{key}` in the term; to pause all, put `{whole_case}` "
                "after the condition",
            )


def _warning(span: Span, message: str, help: str) -> Diagnostic:
    return Diagnostic(span, message, help, "warning")
