"""Checks on `test` blocks, or *scenarios*: their `given` lines and their `expect` lines.

A `Given` is one `name = value`, whose value is None for a flag that stands alone. A step `is_end`
if it is an `end` line, which closes the case. A *status* is a word such as `violated`, and a
*label* is `in`, `out`, `undecided` or `absent`.
"""

from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from norms_dsl.checks.names import find_choice, find_fact, find_node
from norms_dsl.diagnostics import Report, listing
from norms_dsl.program import LABELS, STATUSES, Program
from norms_dsl.syntax.expressions import (
    TEXT_KINDS,
    Choice,
    Duration,
    Instant,
    Name,
    Number,
    Text,
    Truth,
)
from norms_dsl.syntax.kinds import show_kind
from norms_dsl.syntax.statements import Expectation, Given, Input, Step

TRUTH_WORDS = ("false", "true", "unknown")


class _Form(NamedTuple):
    """The classes of literal that a test may give for a kind of input, and an example for help."""

    literals: tuple[type, ...]
    example: str


_FORMS = {
    "flag": _Form((Truth, type(None)), "true"),
    "number": _Form((Number,), "0"),
    "text": _Form((Text, Name, Number), '"some text"'),
    "id": _Form((Text, Name, Number), '"A-17"'),
    "time": _Form((Instant,), "2026-10-12T08:30"),
    "date": _Form((Instant,), "2026-10-12"),
    "duration": _Form((Duration,), "90 minutes"),
}


def check_scenarios(program: Program, report: Report) -> None:
    """Check the names and values in each test, and warn of one that cannot run or tests nothing."""
    required = [name for name, input in program.inputs.items() if input.is_required]
    for scenario in program.scenarios:
        for step in scenario.steps:
            _check_step(step, program, report)
        for earlier, later in pairwise(scenario.steps):
            if earlier.is_end and later.is_end:
                report.error(later.span, "this case has ended already")
                break
        for expectation in scenario.expectations:
            _check_expectation(expectation, program, report)
        # Only a warning here: an outdated test should not stop the judge.
        named = {given.name.text for given in scenario.steps[0].givens}
        if missing := [name for name in required if name not in named]:
            help = "it cannot run until every input that is neither a flag nor optional is given"
            report.warn(scenario.span, f"this test does not give {listing(missing)}", help)
        if not scenario.expectations:
            report.warn(scenario.span, "this test expects nothing", "add an `expect` line")


def given_value(given: Given, input: Input) -> object:
    """Return the Python value to which a checked `given` sets its input, or None for unknown."""
    match given.value:
        case None:
            return True
        case Truth():
            return given.value.value
        case Instant():
            return datetime.fromisoformat(given.value.text)
        case Duration():
            return f"{given.value.text} {given.value.unit}"
        case Number() if input.kind == "number":
            return given.value.exact
        case Name(text="unknown") if input.kind != "choice":
            return None
    return given.value.text if input.kind in TEXT_KINDS else input.choice(given.value.text)


def _check_step(step: Step, program: Program, report: Report) -> None:
    """Check what one step gives: nothing twice, and nothing after `end`."""
    named = set()
    for given in step.givens:
        if step.is_end:
            report.error(given.name.span, "the case has ended", "start another step with `then`")
        elif given.name.text in named:
            help = "a line with `then` starts the next step"
            report.error(given.name.span, f"`{given.name.text}` is given twice in this test", help)
        named.add(given.name.text)
        _check_given(given, program, report)


def _check_given(given: Given, program: Program, report: Report) -> None:
    """Check that a `given` names an input, and that its value suits that input."""
    name, value = given.name, given.value
    input = program.inputs.get(name.text)
    if input is None:
        if find_fact(name, None, program, report):
            help = "give the inputs that it is derived from"
            report.error(name.span, f"`{name.text}` is derived, so it cannot be given", help)
    elif isinstance(value, Name) and value.text == "unknown" and "unknown" not in input.choices:
        if not input.optional:
            help = "declare it with `optional input`"
            report.error(
                value.span, f"`{name.text}` is not optional, so it cannot be unknown", help
            )
    elif input.kind == "choice" and isinstance(value, Choice) and not isinstance(value, Duration):
        find_choice(value, input, report)
    elif input.kind == "choice" or type(value) not in _FORMS[input.kind].literals:
        example = next(iter(input.choices)) if input.choices else _FORMS[input.kind].example
        report.error(
            (value or name).span,
            f"`{name.text}` is {show_kind(input.kind)}",
            f"give it as in `{name.text} = {example}`",
        )


def _check_expectation(expectation: Expectation, program: Program, report: Report) -> None:
    """Check that the name on an `expect` line is something that can have that outcome.

    A number goes with `cost` or a value, a truth value with a fact, a status with a norm, and a
    label with a norm or an argument.
    """
    name, outcome = expectation.name, expectation.outcome
    if isinstance(outcome, Number):
        if name.text != "cost" and name.text not in program.values:
            help = report.suggest(name.text, ["cost", *program.values])
            report.error(name.span, f"`{name.text}` is neither `cost` nor a value", help)
    elif outcome.text in TRUTH_WORDS:
        input = program.inputs.get(name.text)
        if find_fact(name, None, program, report) and input and input.kind != "flag":
            report.error(name.span, f"`{name.text}` is {show_kind(input.kind)}, not true or false")
    elif outcome.text not in (*STATUSES, *LABELS):
        words = list(dict.fromkeys([*STATUSES, *LABELS, *TRUTH_WORDS]))
        help = report.suggest(outcome.text, words) or f"write {listing(words, 'or', len(words))}"
        report.error(outcome.span, f"`{outcome.text}` is not an outcome", help)
    elif name.text in program.arguments and outcome.text not in LABELS:
        message = f"`{name.text}` is an argument, so it is never {outcome.text}"
        report.error(outcome.span, message, f"an argument is {listing(LABELS, 'or')}")
    else:
        find_node(name, program, report)
