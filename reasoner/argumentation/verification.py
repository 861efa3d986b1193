"""Checking another solver's answer to an ICCMA task.

Sets are checked against the definitions, and no text is compared. The problems are DC and DS
(credulous and sceptical acceptance), SE (some extension), EE (every extension) and CE (their
count). A *witness* is a set that shows a credulous yes or a sceptical no. A *flaw* is a sentence
that says why an answer is wrong.
"""

from itertools import islice

from norms_dsl.caching import cached_property
from norms_dsl.diagnostics import require_type
from reasoner.argumentation.answers import read_answer
from reasoner.argumentation.decomposition import Solver
from reasoner.argumentation.definitions import Candidate, show_set
from reasoner.argumentation.framework import Framework
from reasoner.argumentation.graph import Extension
from reasoner.argumentation.tasks import Task, require_framework_and_task, show_count

# The answers, as (problem, semantics, accepted), for which ICCMA 2025 lets an admissible set stand
# for an extension that includes it.
_ADMISSIBLE_SUFFICES = (("DC", "complete", True), ("DS", "preferred", False))


def verify(framework: Framework[str], task: Task, text: str) -> str | None:
    """Check a solver's answer to a task. The order of sets and of their members does not matter.

    Args:
        framework: The arguments and attacks.
        task: What the solver was asked, from `Task.parse`.
        text: What the solver printed.

    Returns:
        None if the answer is right, or else a sentence that says why it is wrong.

    Raises:
        NormError: If the text cannot be read as an answer to the task, or the task asks about an
            argument that the framework does not have.
    """
    require_framework_and_task(framework, task)
    require_type(text, str, "the text of an answer", "give what the solver printed, as a string")
    query = None if task.argument is None else framework.number(task.argument)
    answer = read_answer(text, task, framework.names)
    sets: list[Extension] = []
    for extension in answer.extensions:
        numbers = framework.names.find_all(extension)
        if None in numbers:
            return f"`{extension[numbers.index(None)][:60]}` is not an argument of the framework"
        sets.append(frozenset([number for number in numbers if number is not None]))

    checker = _Checker(framework, task)
    if query is not None:
        witness = sets[0] if sets else None
        return checker.check_acceptance(query, bool(answer.accepted), witness)
    if task.problem == "CE" and answer.count is not None:
        return checker.check_count(answer.count)
    if task.problem == "SE" and sets:
        return checker.check_extension(sets[0])
    flaw = checker.check_enumeration(sets)  # a `NO` to SE claims that the list is empty
    if flaw is None and answer.count not in (None, len(sets)):
        return f"its last line counts another number of solutions than the {len(sets)} it lists"
    return flaw


class _Checker:
    """The checks of the answers to one task. Each returns a flaw, or None if there is none."""

    def __init__(self, framework: Framework[str], task: Task) -> None:
        self._graph = framework.graph
        self._names = framework.names
        self._problem = task.problem
        self._semantics = task.semantics

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self._graph, self._semantics)

    def _show(self, members: Extension) -> str:
        return show_set(members, self._names)

    def check_extension(self, members: Extension, use_solver: bool = True) -> str | None:
        """Check that a set is an extension; without `use_solver`, only in polynomial time."""
        candidate = Candidate(members, self._graph, self._names)
        check = candidate.flaw if use_solver else candidate.evident_flaw
        flaw = check(self._semantics)
        return None if flaw is None else f"{self._show(members)} is not {self._semantics}: {flaw}"

    def check_enumeration(self, sets: list[Extension]) -> str | None:
        """Check that a list has every extension exactly once, and nothing else."""
        listed: set[Extension] = set()
        for members in sets:
            if members in listed:
                return f"{self._show(members)} is listed twice"
            if flaw := self.check_extension(members, use_solver=False):
                return flaw
            listed.add(members)
        # Enough of the true list to tell a surplus set from a missing one, but never all of 2**n.
        most = 2 * len(sets) + 1
        found = list(islice(self._solver.extensions(), most))
        known = set(found)
        surplus = [members for members in sets if members not in known]
        if surplus and len(found) < most:
            flaw = self.check_extension(surplus[0])
            assert flaw, "the definitions and the enumeration disagree"
            return flaw
        missing = next((members for members in found if members not in listed), None)
        if missing is None:
            return None
        return f"the {self._semantics} extension {self._show(missing)} is missing"

    def check_count(self, claimed: int) -> str | None:
        """Check that this is the number of extensions."""
        if claimed == self._solver.count:
            return None
        actual = show_count(self._solver.count)
        return f"the number of {self._semantics} extensions is {actual}, not {show_count(claimed)}"

    def check_acceptance(self, query: int, accepted: bool, witness: Extension | None) -> str | None:
        """Check a yes or a no to DC or DS for the argument `query`, and its witness if any."""
        # A yes to DC claims an extension with the argument, and a no to DS claims one without it.
        inside = self._problem == "DC"
        claims_extension = accepted == inside
        if witness is not None:
            if flaw := self._check_witness(query, accepted, witness):
                return f"the witness {flaw}"
            if claims_extension:
                return None
        found = self._solver.find(query, inside, whole=not claims_extension)
        if (found is not None) == claims_extension:
            return None
        relation = f"{'holds' if inside else 'leaves out'} `{self._names[query]}`"
        if found is None:
            return f"no {self._semantics} extension {relation}"
        return f"the {self._semantics} extension {self._show(found)} {relation}"

    def _check_witness(self, query: int, accepted: bool, witness: Extension) -> str | None:
        """Check that a witness holds the query just if it is `accepted`, and is an extension.

        For the answers in `_ADMISSIBLE_SUFFICES`, it need only be an admissible subset of one.
        """
        shown = self._show(witness)
        name = f"`{self._names[query]}`"
        if (query in witness) != accepted:
            return f"{shown} {'does not hold' if accepted else 'holds'} {name}"
        if (self._problem, self._semantics, accepted) not in _ADMISSIBLE_SUFFICES:
            return self.check_extension(witness)
        candidate = Candidate(witness, self._graph, self._names)
        if flaw := candidate.evident_flaw("admissible"):
            return f"{shown} is not admissible: {flaw}"
        if accepted or query in candidate.attacked:
            return None
        if Solver(self._graph, "preferred", witness).find(query, False, whole=False) is None:
            return f"{shown} shows nothing: every preferred extension that includes it holds {name}"
        return None
