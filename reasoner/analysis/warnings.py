"""Norms and arguments that cannot work as their author meant, whatever the facts."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from norms_dsl import Diagnostic
from norms_dsl.diagnostics import in_order
from norms_dsl.expressions import StatusTest, walk
from norms_dsl.graphs import reachable
from norms_dsl.program import Status
from norms_dsl.source import Span
from reasoner.analysis.differences import status_differs
from reasoner.analysis.finder import Deadline, Facts, Finder, NotDecidedError, OutOfTimeError
from reasoner.analysis.space import Space
from reasoner.analysis.twins import dependants, readers_of
from reasoner.analysis.witnesses import show_facts
from reasoner.judge import Judge

_VERTICES_A_SECOND = 4000  # grounding cannot be cut short, so it is not begun on far more
_MOST_CLASHES = 50


@dataclass
class Review:
    """`unchecked` says what could not be looked at, and why."""

    warnings: list[Diagnostic] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


def review(judge: Judge, time_limit: float | None = 10) -> Review:
    """Each warning rests on a proof, or on facts that the judge has confirmed."""
    result, deadline = Review(), Deadline(time_limit)
    try:
        if len(judge.court.circuit.vertices) > 2000 + _VERTICES_A_SECOND * (time_limit or 1e9):
            raise OutOfTimeError(f"the file is too large for a time limit of {time_limit:g} s")
        reviewer = _Reviewer(judge, deadline)
        if reviewer.space.tied:
            result.unchecked.append("what depends on a cycle of attacks, under preferred semantics")
        for warning in reviewer.warnings():
            result.warnings.append(warning)
    except OutOfTimeError as error:
        result.unchecked.append(f"the rest, since {error.message}")
    return replace(result, warnings=in_order(result.warnings))


class _Reviewer:
    def __init__(self, judge: Judge, deadline: Deadline) -> None:
        self.judge, self.program = judge, judge.program
        self.space = space = Space(self.program.inputs)
        self.version = version = space.add(self.program)
        self.given = [version.assumed]
        self.states = {
            (name, status): space.status(version.node(name), status)
            for name in self.program.norms
            for status in ("active", "accepted", "violated", "complied", "undecided")
        }
        self.present = {n: space.status(version.node(n), "active") for n in self.program.arguments}
        self.matters = self._goals_of_mattering(deadline)
        self.finder = Finder(space, deadline)

    def warnings(self) -> Iterator[Diagnostic]:
        program = self.program
        if not self._can():
            yield _warning(program.assumptions[-1].span, "no facts meet all the `assume` lines")
            return
        keepable = []
        for name, norm in program.norms.items():
            if fault := self._fault(name):
                yield _warning(norm.span, f"`{name}` {fault}")
            elif norm.modality != "permit":
                keepable.append(name)
            if facts := self._witness({name: "undecided"}, self.states[name, "undecided"]):
                help = "a tie of attacks leaves it so; settle it with `prefer`, or drop an attack"
                yield self._shown(name, f"`{name}` can be left undecided", facts, [name], help)
        for name, (first, *_) in program.arguments.items():
            if not self._can(self.present[name]):
                yield _warning(first.span, f"argument `{name}` is never present")
            elif name in self.matters and not self._can(*self.matters[name]):
                help = "without it, every verdict would be the same; should it attack something?"
                yield _warning(first.span, f"argument `{name}` never matters", help)
        yield from islice(self._clashes(keepable), _MOST_CLASHES)

    def _can(self, *goals: int) -> bool:
        return self.finder.is_possible(goals, self.given)

    def _fault(self, name: str) -> str | None:
        def can_be(status: str) -> bool:
            return self._can(self.states[name, status])

        if not can_be("accepted"):
            return f"is never in force: it never {'stands' if can_be('active') else 'applies'}"
        if self.program.norms[name].modality == "permit":
            return None
        if not can_be("violated"):
            return "can never be violated"
        return None if can_be("complied") else "can never be kept"

    def _clashes(self, names: list[str]) -> Iterator[Diagnostic]:
        """Two norms in force, each of which could be kept then, but never both.

        A duty that arises from the breach of another is no clash: then only one can be kept.
        Most norms can all be kept at once, so groups are tried whole before they are halved.
        """
        states = self.states
        pending: list[tuple[list[str], list[str]]] = [(names, [])]
        while pending:
            some, others = pending.pop()
            if len(some + others) < 2 or self._can(*(states[n, "complied"] for n in some + others)):
                continue
            if len(some) == len(others) == 1:
                a, b = sorted(some + others, key=names.index)
                goals = [states[a, "complied"], states[b, "violated"]]
                if self._can(states[a, "violated"], states[b, "complied"]) and (
                    facts := self._witness({a: "complied", b: "violated"}, *goals)
                ):
                    message = f"`{a}` and `{b}` can both be in force, and cannot both be kept"
                    yield self._shown(b, message, facts, [a, b], "let one of them attack the other")
                continue
            if len(others) > len(some):
                some, others = others, some
            left, right = some[: len(some) // 2], some[len(some) // 2 :]
            pending += [(right, others), (left, others)] + [(left, right)] * (not others)

    def _witness(self, wanted: dict[str, Status], *goals: int) -> list[Facts]:
        """In a list, since facts may be empty."""

        def confirms(facts: Facts) -> bool:
            verdict = self.judge(facts)
            return all(verdict[name].status == status for name, status in wanted.items())

        try:
            if self._can(*goals):
                facts = self.finder.find(goals, [*self.given, self.version.graded], confirms)
                return [] if facts is None else [facts]
        except OutOfTimeError:
            raise
        except NotDecidedError:
            pass
        return []

    def _shown(
        self, name: str, message: str, found: list[Facts], norms: list[str], help: str
    ) -> Diagnostic:
        reads = self.space.inputs_under(map(self.version.node, norms))
        if reads:
            message += f", as with: {show_facts(found[0], reads)}"
        return replace(_warning(self.program.norms[name].span, message, help), facts=found[0])

    def _goals_of_mattering(self, deadline: Deadline) -> dict[str, list[int]]:
        """For each argument: a copy of the program loses it, and a result then differs."""
        program, space, version = self.program, self.space, self.version
        circuit, outputs = version.circuit, self._outputs()
        # An argument that `prefer` silences is there to show a view that was outranked.
        exempt = outputs | {attack.source for attack in program.dropped}
        asked = {name: circuit.nodes[name] for name in program.arguments if name not in exempt}
        touched = dependants(circuit, asked.values())
        copy = space.add(program, {n: t for n, t in enumerate(version.terms) if n not in touched})
        differs = {}
        for name in outputs:
            if (a := version.node(name)) == (b := copy.node(name)):
                continue
            both = [space.status(a, "accepted"), space.status(b, "accepted")]
            label_differs = space.none_of([space.all_of(both), space.none_of(both)])
            is_norm = name in program.norms
            differs[circuit.nodes[name]] = status_differs(space, a, b) if is_norm else label_differs
        readers, goals = readers_of(circuit), {}
        for name, vertex in asked.items():
            deadline.left()
            results = [differs[n] for n in reachable([vertex], readers.__getitem__) if n in differs]
            dropped = space.term(f"mutable({copy.node(name)}). drops(@,{copy.node(name)}).")
            goals[name] = [dropped, space.any_of(results)]
        return goals

    def _outputs(self) -> set[str]:
        """The norms, the arguments of values, and those arguments that only mark a result."""
        program = self.program
        outputs = set(program.norms)
        outputs.update(one.text for v in program.values.values() for one in (*v.pros, *v.cons))
        conditions = [one.condition for one in program.claims]
        conditions += (one.condition for one in program.assumptions)
        outputs.update(
            p.name.text for c in conditions for p in walk(c) if isinstance(p, StatusTest)
        )
        expected = {one.name.text for test in program.scenarios for one in test.expectations}
        idle = program.arguments.keys() - {edge.source for edge in program.edges}
        return outputs | (idle & expected if program.norms else set(program.arguments))


def _warning(span: Span, message: str, help: str | None = None) -> Diagnostic:
    return Diagnostic(span, message, help, "warning")
