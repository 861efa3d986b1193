"""Errors for wording about time that reads well, but would let a violation pass unnoticed.

A norm with a deadline opens a *duty* at each step at which its *trigger*, the `when`, is true. A
*term* looks back at earlier steps, and a *match* (`per key`) says which steps belong together.

A norm's `conduct` is the act that meets a duty, and it `opens_after` if its trigger is written
`after`. A `Membership` tests a choice against listed values, and a `TextTest` compares texts. The
calendar function `as time` is what the checks make of a date plus a duration.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from norms_dsl.diagnostics import Diagnostic
from norms_dsl.program import Edge, Program
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.printer import show, show_match
from norms_dsl.syntax.statements import Norm


def slips_about_time(program: Program, terms: Sequence[e.Lookback]) -> Iterator[Diagnostic]:
    """Yield an error for each such mistake in a resolved program, with help to reword it."""
    attacks = defaultdict[str, list[Edge]](list)
    for edge in program.edges:
        if edge.verb == "attacks":
            attacks[edge.target].append(edge)
    for norm in program.norms.values():
        if norm.deadline and norm.when and not norm.opens_after:
            # An attack is sure to succeed if nothing attacks its source.
            sure_attacks = [edge for edge in attacks[norm.name] if not attacks[edge.source]]
            yield from _ends_as_it_opens(norm, norm.when, sure_attacks, program)
        if norm.deadline and norm.deadline.word == "before" and norm.deadline.operand:
            yield from _before_a_time(norm.deadline.operand, program)
        if norm.deadline and norm.deadline.word == "by" and not norm.deadline.rounding:
            yield from _by_a_midnight(norm.deadline.operand)
    yield from _per_the_case(program, terms)
    yield from _compared_keys(program, terms)


def _ends_as_it_opens(
    norm: Norm, trigger: e.Expr, attacks: list[Edge], program: Program
) -> Iterator[Diagnostic]:
    """Report a trigger that also meets or cancels the duty that it opens.

    Under `when`, a duty is judged at the step that opens it. So `oblige check within 30 days when
    check` is met at once, and can never be violated. It should say `after`.
    """
    endings: dict[str, str] = {}  # each condition that ends a duty, and how the message says so
    for edge in attacks:
        if not any(map(_matches_itself, edge.matches)):
            continue
        if edge.source in program.arguments:
            whens = [argument.when for argument in program.arguments[edge.source]]
        else:
            whens = [program.norms[edge.source].when]
        for when in filter(None, whens):
            endings |= dict.fromkeys(_alternatives(when), f"`{edge.source}` cancels it")
    if _matches_itself(norm.match):
        endings |= dict.fromkeys(_alternatives(norm.conduct), "meets it")
    for text in _alternatives(trigger):
        if text in endings:
            yield Diagnostic(
                trigger.span,
                f"`{text}` opens a duty of `{norm.name}`, and {endings[text]} at the same step",
                f"to open it after that step, write `after {show(trigger)}`",
            )
            return


def _matches_itself(match: e.Match | None) -> bool:
    """Whether a step is sure to match itself: no part of the key has two different sides."""
    return match is None or all(len({*map(show, part.sides)}) == 1 for part in match.key)


def _alternatives(condition: e.Expr) -> Iterator[str]:
    """Yield the text of each disjunct of a condition. `x in {a, b}` gives `x == a`, `x == b`."""
    for part in e.joined_by("or", condition):
        match part:
            case e.Membership(operator="in"):
                yield from (
                    show(e.Membership(part.span, part.subject, "==", (value,)))
                    for value in part.values
                )
            case e.TextTest(operator="in", operands=(subject, *values)):
                yield from (show(e.TextTest(part.span, "==", (subject, value))) for value in values)
            case _:
                yield show(part)


def _before_a_time(condition: e.Expr, program: Program) -> Iterator[Diagnostic]:
    """Report a `before` whose condition reads the clock, as in `before at > due`.

    The condition is tested only when a step comes, and an act at that step is in time, however
    late it is.
    """
    clock = program.timeline.clock
    if clock is None:
        return
    clock_inputs = e.names_in(clock)
    for part in program.parts_behind(condition):
        if isinstance(part, e.Name) and part.text in clock_inputs:
            yield Diagnostic(
                condition.span,
                f"`before` reads the clock, in `{part.text}`, but it is only looked at when a step "
                "comes, so a late act would meet the duty",
                "give the time at which it falls due, as in `by due` or `by at + 30 days`",
            )
            return


def _by_a_midnight(time: e.Expr | None) -> Iterator[Diagnostic]:
    """Report a deadline that is a date plus a computed number of days.

    `by due + n * 1 day` is a time, the midnight at which the last day starts, and not all that day.
    """
    if time is None:
        return
    for part in e.walk(time):
        if isinstance(part, e.Calendar) and part.function == "as time":
            units = {leaf.unit for leaf in e.walk(part) if isinstance(leaf, e.Duration)}
            is_computed = any(
                isinstance(inner, e.Chain) and "*" in inner.operators for inner in e.walk(part)
            )
            if is_computed and units and units <= {"day", "week"}:
                yield Diagnostic(
                    part.span,
                    f"`{show(part)}` is a time, so an act later on that day would be late",
                    "add `rounded up to a day`",
                )


def _compared_keys(program: Program, terms: Sequence[e.Lookback]) -> Iterator[Diagnostic]:
    """Report `per (a == b)`, where `per (a = b)` is meant.

    With `==`, the key is only true or false, so all steps at which the two differ share one key.
    """
    matches = [*(term.match for term in terms), *program.matches_of_duties()]
    for match in filter(None, dict.fromkeys(matches)):
        for key in (part.earlier for part in match.key if part.present is None):
            match key:
                case e.Chain(operators=("==",)) | e.TextTest(operator="==") if all(
                    isinstance(side, e.Name) and side.text in program.inputs
                    for side in key.operands
                ):
                    left, right = map(show, key.operands)
                    yield Diagnostic(
                        match.span,
                        f"the key `{left} == {right}` is only true or false",
                        f"to match an earlier `{left}` with the present `{right}`, write "
                        f"`{left} = {right}`",
                    )


def _per_the_case(program: Program, terms: Sequence[e.Lookback]) -> Iterator[Diagnostic]:
    """Report a term whose key is only the inputs that name the case, with no `across cases`.

    A term sees only its own case anyway, so such a key does nothing.
    """
    for match in dict.fromkeys(term.match for term in terms):
        if match is None or match.is_across or not _matches_itself(match):
            continue
        sides = map(e.without_lets, match.sides)
        if all(isinstance(side, e.Name) and side.text in program.timeline.case for side in sides):
            yield Diagnostic(
                match.span,
                f"`{show_match(match)}` does nothing, since a term sees only its own case",
                f"to see the other cases too, write `{show_match(match)} across cases`",
            )
