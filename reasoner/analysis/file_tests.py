"""Running a file's `test` blocks, and finding what they leave untested."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from norms_dsl import ProgramError
from norms_dsl.checks.scenarios import TRUTH_WORDS, given_value
from norms_dsl.circuit import Node, circuit_of
from norms_dsl.graphs import reachable
from norms_dsl.program import STATUSES
from norms_dsl.syntax.expressions import Number
from norms_dsl.syntax.statements import Expectation, Scenario
from reasoner.core.trace import Trace
from reasoner.errors import FactError
from reasoner.judge import Judge


@dataclass(frozen=True)
class ScenarioResult:
    """The outcome of one `test` block, the `scenario`, whose last step had these `facts`.

    It passed if `unmet` is empty; that pairs each expectation that failed with what was found.
    `exercised` holds the norms and arguments that were present, and on which some expectation
    depends.
    """

    scenario: Scenario
    facts: dict[str, Any]
    unmet: list[tuple[Expectation, str]]
    exercised: set[str]


def run_tests(judge: Judge) -> list[ScenarioResult]:
    """A result for each `test` block of the judge's file.

    A test whose facts the judge refuses raises `ProgramError`: it is bad input, not a failure.
    """
    return [_run(scenario, judge) for scenario in judge.program.scenarios]


def unexercised(judge: Judge, results: Iterable[ScenarioResult]) -> list[str]:
    """The judge's norms and arguments that none of these results exercises."""
    exercised = set[str]().union(*(result.exercised for result in results))
    return [name for name in circuit_of(judge.program).nodes if name not in exercised]


def _run(scenario: Scenario, judge: Judge) -> ScenarioResult:
    inputs, monitor = judge.program.inputs, judge.simulated_monitor()
    facts: dict[str, Any] = {}
    unmet, exercised = list[tuple[Expectation, str]](), set[str]()
    for step in scenario.steps:
        if step.is_end:
            monitor.close(facts if judge.program.timeline.case else None)
        else:
            facts = {name: value for name, value in facts.items() if inputs[name].is_required}
            facts |= {one.name.text: given_value(one, inputs[one.name.text]) for one in step.givens}
            try:
                monitor(facts)
            except FactError as error:
                raise ProgramError.at(step.span, error.message, error.help) from None
        trace = monitor.trace()
        unmet += ((one, found) for one in step.expectations if (found := _surprise(one, trace)))
        exercised |= _exercised(step.expectations, trace)
    return ScenarioResult(scenario, facts, unmet, exercised)


def _surprise(expectation: Expectation, trace: Trace) -> str | None:
    """What was found, unless it is what was expected."""
    name, outcome, verdict = expectation.name.text, expectation.outcome, trace.verdict
    found: str
    if isinstance(outcome, Number):
        number = verdict.cost if name == "cost" else verdict.values[name]
        return None if math.isclose(number, outcome.value, rel_tol=1e-9) else f"{number:.12g}"
    if outcome.text in TRUTH_WORDS:
        found = {True: "true", False: "false", None: "unknown"}[verdict.facts[name]]
    elif name in verdict and outcome.text in STATUSES:
        found = verdict[name].status
    else:
        found = trace.label(name)
    return None if found == outcome.text else found


def _exercised(expectations: Iterable[Expectation], trace: Trace) -> set[str]:
    program, circuit = trace.program, trace.circuit
    watched = []
    for expectation in expectations:
        name = expectation.name.text
        if not isinstance(expectation.outcome, Number):
            is_fact = expectation.outcome.text in TRUTH_WORDS
            watched.append((circuit.facts if is_fact else circuit.nodes)[name])
        elif name == "cost":
            watched += (circuit.nodes[norm] for norm in program.norms)
        else:
            value = program.values[name]
            watched += (circuit.nodes[one.text] for one in (*value.pros, *value.cons))

    def is_absent(vertex: int) -> bool:
        node = circuit.vertices[vertex]
        is_late = isinstance(node, Node) and node.name in trace.verdict.violations
        return isinstance(node, Node) and trace.label(node.name) == "absent" and not is_late

    # What attacks an absent node has no say, but what keeps it absent has.
    reached = reachable(
        watched, lambda one: circuit.node(one).triggers if is_absent(one) else circuit.operands(one)
    )
    vertices = (circuit.vertices[one] for one in reached if not is_absent(one))
    return {vertex.name for vertex in vertices if isinstance(vertex, Node)}
