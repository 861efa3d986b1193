"""Running a file's `test` blocks, and finding what they leave untested.

A `Scenario` is one `test` block. Each of its steps gives some facts, and has expectations. A test
*exercises* a norm or an argument if that is present, and some expectation depends on it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from norms_dsl import ProgramError
from norms_dsl.checks.scenarios import TRUTH_WORDS, given_value
from norms_dsl.circuit import Node, circuit_of
from norms_dsl.diagnostics import require_type
from norms_dsl.graphs import reachable
from norms_dsl.program import STATUSES
from norms_dsl.syntax.expressions import Number
from norms_dsl.syntax.statements import Expectation, Scenario
from reasoner.analysis.type_checks import require_judge
from reasoner.core.trace import Trace
from reasoner.errors import FactError
from reasoner.judge import Judge


@dataclass(frozen=True)
class ScenarioResult:
    """The outcome of one `test` block. It passed if `unmet` is empty.

    Attributes:
        scenario: The block.
        facts: The facts of its last step.
        unmet: Each expectation that failed, with what was found in its place.
        exercised: The norms and arguments that were present, and that an expectation depends on.
    """

    scenario: Scenario
    facts: dict[str, Any]
    unmet: list[tuple[Expectation, str]]
    exercised: set[str]


def run_tests(judge: Judge) -> list[ScenarioResult]:
    """Run each `test` block of a judge's file.

    Args:
        judge: The rules, with their tests.

    Returns:
        A result for each block, in the file's order.

    Raises:
        ProgramError: If the judge refuses a test's facts. That is bad input, and not a failure.
    """
    require_judge(judge)
    return [_run_scenario(scenario, judge) for scenario in judge.program.scenarios]


def unexercised(judge: Judge, results: Iterable[ScenarioResult]) -> list[str]:
    """Name the norms and arguments that no test exercises.

    A test exercises one if it is present, and some expectation of the test depends on it.

    Args:
        judge: The rules.
        results: What `run_tests` gave for them.
    """
    require_judge(judge)
    help = "pass what `run_tests(judge)` returns"
    require_type(results, Iterable, "the results of tests", help)
    exercised: set[str] = set()
    for result in results:
        require_type(result, ScenarioResult, "the result of a test", help)
        exercised |= result.exercised
    return [name for name in circuit_of(judge.program).nodes if name not in exercised]


def _run_scenario(scenario: Scenario, judge: Judge) -> ScenarioResult:
    """Take a test's steps on a new monitor, and check the expectations after each.

    A required input keeps its value from step to step, until it is given again.
    """
    inputs = judge.program.inputs
    monitor = judge.simulated_monitor()
    facts: dict[str, object] = {}
    unmet = []
    exercised: set[str] = set()
    for step in scenario.steps:
        if step.is_end:
            monitor.close(facts if judge.program.timeline.case else None)
        else:
            facts = {name: value for name, value in facts.items() if inputs[name].is_required}
            for given in step.givens:
                facts[given.name.text] = given_value(given, inputs[given.name.text])
            try:
                monitor(facts)
            except FactError as error:
                raise ProgramError.at(step.span, error.message, error.help) from None
        trace = monitor.trace()
        for expectation in step.expectations:
            if found := _mismatch(expectation, trace):
                unmet.append((expectation, found))
        exercised |= _exercised(step.expectations, trace)
    return ScenarioResult(scenario, facts, unmet, exercised)


def _mismatch(expectation: Expectation, trace: Trace) -> str | None:
    """Return None if an expectation is met, or else what was found, as text.

    It expects a cost or a value's number, a fact's truth, a norm's status, or a label.
    """
    name = expectation.name.text
    expected = expectation.outcome
    verdict = trace.verdict
    if isinstance(expected, Number):
        number = verdict.cost if name == "cost" else verdict.values[name]
        return None if math.isclose(number, expected.value, rel_tol=1e-9) else f"{number:.12g}"
    found: str
    if expected.text in TRUTH_WORDS:
        found = {True: "true", False: "false", None: "unknown"}[verdict.facts[name]]
    elif name in verdict and expected.text in STATUSES:
        found = verdict[name].status
    else:
        found = trace.label(name)
    return None if found == expected.text else found


def _exercised(expectations: Iterable[Expectation], trace: Trace) -> set[str]:
    """Return the norms and arguments that are present in a step, and that expectations rest on."""
    circuit = trace.circuit

    def is_absent(vertex: int) -> bool:
        node = circuit.vertices[vertex]
        if not isinstance(node, Node):
            return False
        # A duty can be missed at a step at which nothing raises it.
        return trace.label(node.name) == "absent" and node.name not in trace.verdict.violations

    def influences(vertex: int) -> Iterable[int]:
        # What attacks an absent node has no say, but what keeps it absent has.
        return circuit.node(vertex).triggers if is_absent(vertex) else circuit.operands(vertex)

    checked = [
        vertex for expectation in expectations for vertex in _checked_vertices(expectation, trace)
    ]
    reached = reachable(checked, influences)
    present = (circuit.vertices[vertex] for vertex in reached if not is_absent(vertex))
    return {node.name for node in present if isinstance(node, Node)}


def _checked_vertices(expectation: Expectation, trace: Trace) -> list[int]:
    """Return the vertices of the circuit whose results an expectation looks at directly."""
    name = expectation.name.text
    circuit = trace.circuit
    if not isinstance(expectation.outcome, Number):
        is_fact = expectation.outcome.text in TRUTH_WORDS
        return [circuit.facts[name] if is_fact else circuit.nodes[name]]
    if name == "cost":
        return [circuit.nodes[norm] for norm in trace.program.norms]
    value = trace.program.values[name]
    return [circuit.nodes[argument.text] for argument in (*value.pros, *value.cons)]
