"""Finding facts on which two versions of a program disagree, or proving that there are none.

Both versions go into one `SymbolicProgram`, where they share their inputs. A *term* is the number
of a condition on the facts in it, and a *goal* is a term that the solver tries to make true. A
*witness* is a set of facts, or a sequence of steps, that the judges have confirmed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from norms_dsl import Program
from norms_dsl.diagnostics import count
from norms_dsl.numbers import as_fraction
from norms_dsl.program import STATUSES, Status
from norms_dsl.syntax.expressions import Expr
from norms_dsl.syntax.printer import identity
from norms_dsl.syntax.statements import Input
from reasoner.analysis.histories import Confirms, Outcomes, Witness, WitnessFinder
from reasoner.analysis.type_checks import require_judge
from reasoner.core.engine import LEAST_DEGREE
from reasoner.core.priorities.order import Priorities
from reasoner.core.solver.deadline import Deadline, NotDecidedError
from reasoner.core.solver.linear import Linear, constant, linear
from reasoner.core.solver.search import VACUOUS, Facts, Search
from reasoner.core.solver.shared_parts import shared_parts
from reasoner.core.solver.symbolic import SymbolicProgram, Version
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.judge import Judge

if TYPE_CHECKING:
    from reasoner.audit.compare import LogDiff

ACCEPTED = "assume"  # the key in `Diff.undecided` for the question of which facts are accepted


class Difference(NamedTuple):
    """An example on which two versions give a norm a different status or cost.

    Attributes:
        norm: The norm's name.
        old: Its status in the old version.
        new: Its status in the new version.
        old_cost: Its cost in the old version.
        new_cost: Its cost in the new version.
        facts: The facts that show the difference.
        reads: The inputs among those facts that the difference depends on.
        steps: If the rules have a history, the steps of a case. `facts` are the last of them.
        is_closed: Whether the case is closed after those steps.
    """

    norm: str
    old: Status
    new: Status
    old_cost: float
    new_cost: float
    facts: Facts
    reads: tuple[str, ...]
    steps: list[Facts] | None = None
    is_closed: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as `norm diff --json` prints them: the last two only with steps."""
        document = self._asdict() | {"reads": list(self.reads)}
        if not self.steps:
            del document["steps"], document["is_closed"]
        return document


@dataclass
class Diff:
    """How two versions of a file differ. Norms are compared on the facts that both accept.

    Attributes:
        differences: An example for each norm whose status or cost can differ.
        changes: The names whose declarations changed, under keys such as `added_norms` and
            `removed_inputs`.
        refusals: Under `old` or `new`, facts that only that version refuses, and its reason.
        undecided: For each norm with neither an example nor a proof, why not. The key `assume`
            stands for the question of which facts are accepted.
        idealised: Whether some proof takes numbers to be finite.
        log: The result of `Judge.compare` on a log, if the caller has added one.
    """

    differences: list[Difference] = field(default_factory=list)
    changes: dict[str, list[str]] = field(default_factory=dict)
    refusals: dict[str, tuple[Facts, str]] = field(default_factory=dict)
    undecided: dict[str, str] = field(default_factory=dict)
    idealised: bool = False
    log: "LogDiff | None" = None

    @property
    def same(self) -> bool | None:
        """True if the versions are proved the same, False if they differ, and otherwise None."""
        # A log can hold what no proof covers: infinities, and what was not decided.
        rows_changed = self.log and self.log.changed
        if self.differences or self.refusals or any(self.changes.values()) or rows_changed:
            return False
        return None if self.undecided else True

    def to_dict(self) -> dict[str, Any]:
        """Return what `norm diff --json` prints."""
        document: dict[str, object] = {
            "same": self.same,
            "differences": [difference.to_dict() for difference in self.differences],
            **self.changes,
            "refusals": {
                side: {"facts": facts, "reason": reason}
                for side, (facts, reason) in self.refusals.items()
            },
            "undecided": self.undecided,
            "idealised": self.idealised,
        }
        if self.log:
            document["log"] = vars(self.log)
        return document


def diff(
    old: Judge,
    new: Judge,
    time_limit: float | None = 60,
    progress: Callable[[int, int], None] = lambda done, norms: None,
) -> Diff:
    """Find facts on which two judges give a norm another status or cost, or prove that none do.

    Args:
        old: The earlier version of the rules.
        new: The later version.
        time_limit: The most seconds for all the norms together, or None for no limit. What is
            still open then is listed as undecided.
        progress: Called before each norm, with how many are done and how many there are.

    Returns:
        The differences that were found, with the changed declarations and what is not decided.
    """
    require_judge(old)
    require_judge(new)
    deadline = Deadline(time_limit)
    result = Diff(changes=_declaration_changes(old.program, new.program))
    norms = [name for name in old.program.norms if name in new.program.norms]
    try:
        inputs = _common_inputs(old.program, new.program)
    except NotDecidedError as error:
        return replace(result, undecided=dict.fromkeys(norms, error.message))

    comparer = _Comparer(old, new, inputs, norms, deadline, result)
    for done, name in enumerate(norms):
        progress(done, len(norms))
        comparer.compare_norm(name)
    comparer.compare_refusals()
    if result.same:
        comparer.check_not_vacuous()
    return result


class _Comparer:
    """Puts questions about two versions to one solver, and records the answers in a `result`."""

    def __init__(
        self,
        old: Judge,
        new: Judge,
        inputs: dict[str, Input],
        norms: list[str],
        deadline: Deadline,
        result: Diff,
    ) -> None:
        self._deadline = deadline
        self._result = result
        self._symbolic = symbolic = SymbolicProgram(inputs)
        before = symbolic.add(old.program)
        shared_vertices, shared_readings = shared_parts(old.program, new.program)
        shared_terms = {
            new_vertex: before.terms[old_vertex]
            for new_vertex, old_vertex in shared_vertices.items()
        }
        after = symbolic.add(new.program, shared_terms, shared_readings)

        # The goals of each norm that is still to be compared.
        self._pending = {name: _ways_to_differ(symbolic, before, after, name) for name in norms}
        # For the old version and then the new, the terms for accepting and refusing the facts.
        self._accepts = [
            symbolic.all_of([version.assumed, version.graded]) for version in (before, after)
        ]
        self._refuses = [symbolic.none_of([term]) for term in self._accepts]
        self._search = Search(symbolic, deadline)
        self._finder = WitnessFinder(self._search, [old, new], deadline)

    def compare_norm(self, name: str) -> None:
        """Record an example on which this norm's status or cost differs, if one is found."""
        for goal in self._pending.pop(name):
            witness = self._ask(name, [goal], self._accepts, partial(_norm_differs, name))
            if witness is None:
                continue
            old, new = (
                verdict[name] for verdict in witness.outcomes if isinstance(verdict, Verdict)
            )
            difference = Difference(
                norm=name,
                old=old.status,
                new=new.status,
                old_cost=old.cost,
                new_cost=new.cost,
                facts=witness.steps[-1],
                reads=self._finder.reads([goal]),
                steps=witness.steps if self._finder.has_history else None,
                is_closed=witness.is_closed,
            )
            self._result.differences.append(difference)
            self._result.undecided.pop(name, None)
            return

    def compare_refusals(self) -> None:
        """Record, for each version, facts that it refuses and the other accepts, if any."""
        if self._accepts[0] == self._accepts[1]:
            return
        for refuser, side in enumerate(("old", "new")):
            goals = [self._refuses[refuser], self._accepts[1 - refuser]]
            witness = self._ask(ACCEPTED, goals, [], partial(_is_refused_only_by, refuser))
            if witness is None:
                continue
            refusal = witness.outcomes[refuser]
            reason = refusal.message if isinstance(refusal, FactError) else ""
            if len(witness.steps) > 1:
                reason += f", after {count(len(witness.steps) - 1, 'step')}"
            self._result.refusals[side] = (witness.steps[-1], reason)

    def check_not_vacuous(self) -> None:
        """Mark the result undecided if no facts suit both versions, since that proves anything."""
        self._deadline.share(1)
        try:
            if not self._search.is_possible([], self._accepts):
                self._result.undecided[ACCEPTED] = VACUOUS
        except NotDecidedError as error:
            self._result.undecided[ACCEPTED] = error.message

    def _ask(
        self, subject: str, goals: list[int], given: list[int], confirms: Confirms
    ) -> Witness | None:
        """Look for a witness. If that is not decided, record why under `subject`, and return None.

        The question gets an equal share of the time with the norms that are left, but at least a
        third.
        """
        questions_left = 1 + sum(map(bool, self._pending.values()))
        self._deadline.share(1 / min(3, questions_left))
        try:
            witness = self._finder.find(goals, given, confirms)
        except NotDecidedError as error:
            self._result.undecided[subject] = error.message
            return None
        if witness is None and self._symbolic.has_arithmetic([*goals, *given]):
            self._result.idealised = True
        return witness


def _norm_differs(name: str, outcomes: Outcomes) -> bool:
    """Return whether both judges accept the facts, and differ on the norm's status or cost."""
    old_verdict, new_verdict = outcomes
    if isinstance(old_verdict, FactError) or isinstance(new_verdict, FactError):
        return False
    old, new = old_verdict[name], new_verdict[name]
    return old.status != new.status or not math.isclose(old.cost, new.cost, rel_tol=1e-12)


def _is_refused_only_by(refuser: int, outcomes: Outcomes) -> bool:
    """Return whether judge number `refuser`, 0 or 1, refuses facts that the other accepts."""
    return isinstance(outcomes[refuser], FactError) and isinstance(outcomes[1 - refuser], Verdict)


def _declaration_changes(old: Program, new: Program) -> dict[str, list[str]]:
    """Return the names that were added, removed or declared differently, for `Diff.changes`."""

    def declaration(input: Input) -> object:
        return input.kind, input.optional, set(input.choices)

    changes = {
        "added_norms": [name for name in new.norms if name not in old.norms],
        "removed_norms": [name for name in old.norms if name not in new.norms],
        "added_inputs": [name for name in new.inputs if name not in old.inputs],
        "removed_inputs": [name for name in old.inputs if name not in new.inputs],
        "changed_inputs": [
            name
            for name, input in old.inputs.items()
            if name in new.inputs and declaration(input) != declaration(new.inputs[name])
        ],
    }
    old_lines, new_lines = _timeline_settings(old), _timeline_settings(new)
    if changed_lines := [words for words in old_lines if old_lines[words] != new_lines[words]]:
        changes["changed_lines"] = changed_lines
    changes["changed_protection"] = [
        name
        for name, norm in old.norms.items()
        if name in new.norms and norm.protected != new.norms[name].protected
    ]
    changes["reranked_norms"] = _reranked_norms(old, new)
    return changes


def _reranked_norms(old: Program, new: Program) -> list[str]:
    """Return the norms of both versions whose neighbours in the order of priority changed."""
    old_order, new_order = Priorities.of_program(old), Priorities.of_program(new)
    in_both = old_order.places.keys() & new_order.places.keys()
    old_pairs = set(old_order.among(in_both).strict_pairs())
    new_pairs = set(new_order.among(in_both).strict_pairs())
    return sorted({name for pair in old_pairs ^ new_pairs for name in pair})


def _timeline_settings(program: Program) -> dict[str, object]:
    """Return what the lines about cases, the clock and the calendar say, by their opening words."""
    timeline = program.timeline
    return {
        "case": set(timeline.case),
        "clock": timeline.clock and identity(timeline.clock),
        "timezone": timeline.calendar.zone,
        "working days": timeline.calendar.working_days,
        "working hours": timeline.calendar.working_hours,
        "holidays": timeline.calendar.holidays,
    }


def _common_inputs(old: Program, new: Program) -> dict[str, Input]:
    """Return the inputs of either version, each narrowed to the values that both accept.

    Raises:
        NotDecidedError: If an input of both versions has no such value.
    """
    inputs = old.inputs | new.inputs
    for name in old.inputs.keys() & new.inputs.keys():
        before, after = old.inputs[name], new.inputs[name]
        listed = tuple(choice for choice in before.listed if choice.text in after.choices)
        if before.kind != after.kind or (before.listed and not listed):
            raise NotDecidedError(f"`{name}` has another kind, or no choice in common")
        inputs[name] = replace(before, optional=before.optional and after.optional, listed=listed)
    return inputs


def _ways_to_differ(
    symbolic: SymbolicProgram, before: Version, after: Version, name: str
) -> list[int]:
    """Return goals under which a norm may differ: first in its cost, and then in its status.

    A goal is left out where the two versions share the definitions that it would compare.
    """
    old_node, new_node = before.node(name), after.node(name)
    old_norm, new_norm = before.program.norms[name], after.program.norms[name]
    is_redefined = old_node != new_node
    violated = [symbolic.status(old_node, "violated"), symbolic.status(new_node, "violated")]

    cost_differs = []
    if is_redefined:
        cost_differs.append(symbolic.just_one(*violated))
        if old_norm.deadline or new_norm.deadline:  # they may miss more duties or fewer
            cost_differs.append(symbolic.all_of(violated))

    old_degree, new_degree = before.degrees.get(name), after.degrees.get(name)
    old_price = (old_norm.weight, old_degree and identity(old_degree))
    new_price = (new_norm.weight, new_degree and identity(new_degree))
    if old_price != new_price:
        old_costs = _cost_cases(symbolic, old_norm.weight, old_degree)
        new_costs = _cost_cases(symbolic, new_norm.weight, new_degree)
        for (old_case, old_cost), (new_case, new_cost) in product(old_costs, new_costs):
            are_unequal = symbolic.compare(old_cost.plus(new_cost, -1), "!=")
            cost_differs.append(symbolic.all_of([*violated, old_case, new_case, are_unequal]))
        if old_norm.by or new_norm.by:  # a proof about degrees takes numbers to be finite
            symbolic.arithmetic.add(cost_differs[-1])

    goals = [symbolic.any_of(cost_differs)] if cost_differs else []
    if is_redefined:
        goals.append(status_differs(symbolic, old_node, new_node))
    return goals


def status_differs(symbolic: SymbolicProgram, first: int, second: int) -> int:
    """Return the term that is true where two norms, given by their terms, differ in status."""
    return symbolic.none_of(
        symbolic.all_of([symbolic.status(first, status), symbolic.status(second, status)])
        for status in STATUSES
    )


def _cost_cases(
    symbolic: SymbolicProgram, weight: float, degree: Expr | None
) -> list[tuple[int, Linear]]:
    """Return the cost of a violation as pairs of a term, and the cost where that term is true.

    The cost is the weight times the degree. No degree, or an unknown one, counts as 1. A degree of
    0 counts as `LEAST_DEGREE`.
    """
    if degree is None:
        return [(symbolic.all_of([]), constant(weight))]
    amount = linear(degree)
    factor = as_fraction(weight)
    return [
        (symbolic.missing(amount.doubts), constant(weight)),
        (symbolic.compare(amount, "=="), constant(LEAST_DEGREE).times(factor)),
        (symbolic.compare(amount, "!="), amount.times(factor)),
    ]
