"""Whether an answer to a task is right. Sets are held to the definitions; no text is compared."""

from itertools import islice
from typing import Any

from norms_dsl.caching import cached_property
from reasoner.argumentation.answers import read_answer
from reasoner.argumentation.decomposition import Solver
from reasoner.argumentation.definitions import Candidate, show_set
from reasoner.argumentation.framework import Framework
from reasoner.argumentation.graph import Extension
from reasoner.argumentation.tasks import Answer, Task, show_count


def verify(framework: Framework[str], task: Task, text: str) -> str | None:
    """Why the answer in `text` is wrong, or None if it is right."""
    query = None if task.argument is None else framework.number(task.argument)
    answer, sets = read_answer(text, task, framework.names), list[Extension]()
    for extension in answer.extensions:
        numbers: list[Any] = framework.names.find_all(extension)
        if None in numbers:
            return f"`{extension[numbers.index(None)][:60]}` is not an argument of the framework"
        sets.append(frozenset(numbers))
    inquiry = _Inquiry(framework, task)
    if query is not None:
        return inquiry.acceptance(query, answer, sets[0] if sets else None)
    if task.problem == "CE" and answer.count is not None:
        return inquiry.count(answer.count)
    flaw = inquiry.one(sets[0]) if task.problem == "SE" and sets else inquiry.every(sets)
    if flaw is None and answer.count not in (None, len(sets)):
        return f"its last line counts another number of solutions than the {len(sets)} it lists"
    return flaw


class _Inquiry:
    def __init__(self, framework: Framework[str], task: Task) -> None:
        self._graph, self._names = framework.graph, framework.names
        self._problem, self._semantics = task.problem, task.semantics

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self._graph, self._semantics)

    def _show(self, members: Extension) -> str:
        return show_set(members, self._names)

    def one(self, members: Extension, evident: bool = False) -> str | None:
        candidate = Candidate(members, self._graph, self._names)
        flaw = (candidate.evident_flaw if evident else candidate.flaw)(self._semantics)
        return flaw and f"{self._show(members)} is not {self._semantics}: {flaw}"

    def every(self, sets: list[Extension]) -> str | None:
        listed = set[Extension]()
        for members in sets:
            if members in listed:
                return f"{self._show(members)} is listed twice"
            if flaw := self.one(members, evident=True):
                return flaw
            listed.add(members)
        # Enough of the true list to tell a surplus set from a missing one, but never all of 2**n.
        most = 2 * len(sets) + 1
        found = list(islice(self._solver.extensions(), most))
        known = set(found)
        surplus = [members for members in sets if members not in known]
        if surplus and len(found) < most:
            flaw = self.one(surplus[0])
            assert flaw, "the definitions and the enumeration disagree"
            return flaw
        missing = next((members for members in found if members not in listed), None)
        if missing is None:
            return None
        return f"the {self._semantics} extension {self._show(missing)} is missing"

    def count(self, claimed: int) -> str | None:
        if claimed == self._solver.count:
            return None
        actual = show_count(self._solver.count)
        return f"the number of {self._semantics} extensions is {actual}, not {show_count(claimed)}"

    def acceptance(self, query: int, answer: Answer, witness: Extension | None) -> str | None:
        inside, name = self._problem == "DC", f"`{self._names[query]}`"
        if witness is not None:
            if flaw := self._witness(query, bool(answer.accepted), witness):
                return f"the witness {flaw}"
            if answer.accepted == inside:
                return None
        claims_one = answer.accepted == inside
        found = self._solver.find(query, inside, whole=not claims_one)
        if (found is not None) == claims_one:
            return None
        relation = f"{'holds' if inside else 'leaves out'} {name}"
        if found is None:
            return f"no {self._semantics} extension {relation}"
        return f"the {self._semantics} extension {self._show(found)} {relation}"

    def _witness(self, query: int, accepted: bool, witness: Extension) -> str | None:
        shown, name = self._show(witness), f"`{self._names[query]}`"
        if (query in witness) != accepted:
            return f"{shown} {'does not hold' if accepted else 'holds'} {name}"
        # ICCMA 2025 lets an admissible set stand for the extension that it is part of.
        if (self._problem, self._semantics, accepted) not in _ADMISSIBLE_SUFFICES:
            return self.one(witness)
        candidate = Candidate(witness, self._graph, self._names)
        if flaw := candidate.evident_flaw("admissible"):
            return f"{shown} is not admissible: {flaw}"
        if accepted or query in candidate.attacked:
            return None
        if Solver(self._graph, "preferred", witness).find(query, False, whole=False) is None:
            return f"{shown} shows nothing: every preferred extension that includes it holds {name}"
        return None


_ADMISSIBLE_SUFFICES = (("DC", "complete", True), ("DS", "preferred", False))
