"""The `given` and `expect` lines of tests."""

from norms_dsl.checks.names import find_choice, find_fact, find_node
from norms_dsl.diagnostics import Report, listing
from norms_dsl.numbers import Exact
from norms_dsl.program import LABELS, STATUSES, Program
from norms_dsl.syntax.expressions import Choice, Name, Number, Truth
from norms_dsl.syntax.statements import Expectation, Given, Input

TRUTH_WORDS = ("false", "true", "unknown")


def check_scenarios(program: Program, report: Report) -> None:
    required = [name for name, input in program.inputs.items() if input.is_required]
    for scenario in program.scenarios:
        named = set()
        for given in scenario.givens:
            if given.name.text in named:
                report.error(given.name.span, f"`{given.name.text}` is given twice in this test")
            named.add(given.name.text)
            _check_given(given, program, report)
        for expectation in scenario.expectations:
            _check_expectation(expectation, program, report)
        # Only a warning here: an outdated test should not stop the judge.
        if missing := [name for name in required if name not in named]:
            help = "it cannot run until every number and choice that is not optional is given"
            report.warn(scenario.span, f"this test does not give {listing(missing)}", help)
        if not scenario.expectations:
            report.warn(scenario.span, "this test expects nothing", "add an `expect` line")


def given_value(given: Given, input: Input) -> bool | Exact | str | None:
    """What a checked `given` sets its input to; None for unknown."""
    match given.value:
        case None:
            return True
        case Truth():
            return given.value.value
        case Number() if input.kind == "number":
            return given.value.exact
    return input.choice(given.value.text)


def _check_given(given: Given, program: Program, report: Report) -> None:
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
    elif input.kind == "choice" and isinstance(value, Choice):
        find_choice(value, input, report)
    elif not isinstance(value, {"flag": Truth | None, "number": Number}.get(input.kind, ())):
        example = {"flag": "true", "number": "0"}.get(input.kind) or next(iter(input.choices))
        report.error(
            (value or name).span,
            f"`{name.text}` is a {input.kind}",
            f"give it as in `{name.text} = {example}`",
        )


def _check_expectation(expectation: Expectation, program: Program, report: Report) -> None:
    name, outcome = expectation.name, expectation.outcome
    if isinstance(outcome, Number):
        if name.text != "cost" and name.text not in program.values:
            help = report.suggest(name.text, ["cost", *program.values])
            report.error(name.span, f"`{name.text}` is neither `cost` nor a value", help)
    elif outcome.text in TRUTH_WORDS:
        input = program.inputs.get(name.text)
        if find_fact(name, None, program, report) and input and input.kind != "flag":
            report.error(name.span, f"`{name.text}` is a {input.kind}, not true or false")
    elif outcome.text not in (*STATUSES, *LABELS):
        words = list(dict.fromkeys([*STATUSES, *LABELS, *TRUTH_WORDS]))
        help = report.suggest(outcome.text, words) or f"write {listing(words, 'or')}"
        report.error(outcome.span, f"`{outcome.text}` is not an outcome", help)
    elif name.text in program.arguments and outcome.text not in LABELS:
        message = f"`{name.text}` is an argument, so it is never {outcome.text}"
        report.error(outcome.span, message, f"an argument is {listing(LABELS, 'or')}")
    else:
        find_node(name, program, report)
