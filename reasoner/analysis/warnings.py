"""Norms and arguments that cannot work as their author meant, whatever the facts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice

from norms_dsl import Diagnostic
from norms_dsl.circuit import circuit_of
from norms_dsl.diagnostics import in_order
from norms_dsl.program import Status
from norms_dsl.source import Span
from norms_dsl.syntax.printer import show_name, show_opening_name
from reasoner.analysis.histories import Outcomes, Test, Witness, Witnesses
from reasoner.analysis.permissions import goals_of_unmatched
from reasoner.analysis.relevance import goals_of_mattering
from reasoner.analysis.witnesses import IF_FINITE, show_facts, show_steps
from reasoner.core.solver.deadline import Deadline, NotDecidedError, OutOfTimeError
from reasoner.core.solver.search import Search
from reasoner.core.solver.symbolic import SymbolicProgram
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.judge import Judge

_VERTICES_A_SECOND = 4000  # grounding cannot be cut short, so it is not begun on far more
_MOST_CLASHES, _MOST_SKIPPED = 50, 10
_BATCH = 10  # norms or arguments
_SMALL, _NARROWER = 300, 3  # a search is narrowed if it has more terms, and shrinks by this factor
_STATUSES = ("active", "accepted", "violated", "complied", "undecided")


@dataclass
class Review:
    """The `warnings` of a review. `unchecked` says what could not be looked at, and why."""

    warnings: list[Diagnostic] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


def review(judge: Judge, time_limit: float | None = 10) -> Review:
    """Look for norms and arguments that cannot work, for up to `time_limit` seconds.

    Each warning rests on a proof, or on facts that the judge has confirmed.
    """
    result, deadline, reviewer = Review(), Deadline(time_limit), None
    try:
        if len(circuit_of(judge.program).vertices) > 2000 + _VERTICES_A_SECOND * (
            time_limit or 1e9
        ):
            raise OutOfTimeError(f"the file is too large for a time limit of {time_limit:g} s")
        reviewer = _Reviewer(judge, deadline)
        if reviewer.symbolic.tied:
            result.unchecked.append("what depends on a cycle of attacks, under preferred semantics")
        for warning in reviewer.warnings():
            result.warnings.append(warning)
    except OutOfTimeError as error:
        rest = (
            f"what comes after {reviewer.subject}" if reviewer and reviewer.subject else "anything"
        )
        result.unchecked.append(f"{rest}, since {error.message}")
    if reviewer and (skipped := ", ".join(filter(None, reviewer.skipped))):
        result.unchecked.insert(0, f"a question about {skipped} that took too long")
    return replace(result, warnings=in_order(result.warnings))


class _Reviewer:
    def __init__(self, judge: Judge, deadline: Deadline) -> None:
        self.judge, self.program = judge, judge.program
        self.symbolic = symbolic = SymbolicProgram(self.program.inputs)
        self.version = version = symbolic.add(self.program)
        self.given, self.deadline, self.subject = [version.assumed], deadline, ""
        self.skipped: dict[str, None] = {}
        self.states = {
            (name, status): symbolic.status(version.node(name), status)
            for name in self.program.norms
            for status in _STATUSES
        }
        self.present = {
            n: symbolic.status(version.node(n), "active") for n in self.program.arguments
        }
        self.unmatched = goals_of_unmatched(symbolic, version)
        self.matters = goals_of_mattering(symbolic, version, deadline)
        self.search = self._nearby = Search(symbolic, deadline)
        self.witnesses = Witnesses(self.search, [judge], deadline)

    def warnings(self) -> Iterator[Diagnostic]:
        program = self.program
        if not self._can():
            yield _warning(program.assumptions[-1].span, "no facts meet all the `assume` lines")
            return
        keepable = []
        for name in self._in_batches(program.norms, self._goals_of_norm):
            norm = program.norms[name]
            if fault := self._fault(name):
                yield _warning(norm.span, f"`{name}` {fault}{self._scope(name)}")
            elif norm.modality != "permit" and not norm.deadline:  # which can wait its turn
                keepable.append(name)
            if found := self._witness({name: "undecided"}, self.states[name, "undecided"]):
                help = "a tie of attacks leaves it so; settle it with `prefer`, or drop an attack"
                yield self._shown(
                    name, f"`{name}` can be left undecided", found, [self.version.node(name)], help
                )
            yield from self._negative(name) if norm.by else ()
        for name in self._in_batches(program.arguments, self._goals_of_argument):
            first = program.arguments[name][0]
            if not self._can(self.present[name]):
                yield _warning(first.span, f"argument `{name}` is never present{self._scope(name)}")
            elif name in self.matters and not self._can(*self.matters[name]):
                help = "it attacks nothing that counts, or only where another argument does too"
                yield _warning(
                    first.span,
                    f"argument `{name}` never matters{self._scope(*program.norms)}",
                    help,
                )
        for (permission, name), (differ, both) in self.unmatched.items():
            self.subject = f"`{permission}`"
            if not self._can(*differ) and self._can(*both):
                message = (
                    f"`{permission}` permits just what breaks `{name}`, but does not attack it"
                )
                attack = f"{show_opening_name(permission)} attacks {show_name(name)}"
                help = f"the formulas differ, so add `{attack}`"
                yield _warning(program.norms[permission].span, message, help)
        self.subject = "some clashes of norms"
        yield from islice(self._clashes(keepable), _MOST_CLASHES)

    def _in_batches(
        self, names: Iterable[str], goals_of: Callable[[str], list[int]]
    ) -> Iterator[str]:
        """Make each the subject in turn, with a search of only what its batch depends on.

        A question takes time in step with its search's size, so the whole file would make a review
        take the square of that.
        """
        rest = iter(names)
        while batch := list(islice(rest, _BATCH)):
            cone = self.symbolic.cone([*self.given, *(x for name in batch for x in goals_of(name))])
            if _NARROWER * len(cone) < len(self.symbolic.parts) > _SMALL:
                self._nearby = Search(self.symbolic.narrowed(cone), self.deadline)
            for name in batch:
                self.subject = f"`{name}`"
                yield name
            self._nearby = self.search

    def _goals_of_norm(self, name: str) -> list[int]:
        negative = [self.version.negative[name]] if name in self.version.negative else []
        return [*(self.states[name, status] for status in _STATUSES), *negative]

    def _goals_of_argument(self, name: str) -> list[int]:
        return [self.present[name], *self.matters.get(name, ())]

    def _scope(self, *names: str) -> str:
        has_arithmetic = self.symbolic.has_arithmetic([*map(self.version.node, names), *self.given])
        return f", {IF_FINITE}" if has_arithmetic else ""

    def _negative(self, name: str) -> Iterator[Diagnostic]:
        def is_refused(outcomes: Outcomes) -> bool:
            (error,) = outcomes
            return isinstance(error, FactError) and error.message.startswith(
                f"`{name}` is violated"
            )

        if found := self._find([self.version.negative[name]], self.given, is_refused):
            message = f"`{name}` can be violated to a negative degree, which the judge refuses"
            yield self._shown(
                name, message, found, [self.version.negative[name]], "try `abs(...)` in `by`"
            )

    def _can(self, *goals: int) -> bool:
        with self._turn():
            return self._nearby.is_possible(goals, self.given)
        return True

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One question. If it stays open, the review goes on, unless all the time is gone."""
        self.deadline.share(0.2 if self.subject else 1)
        try:
            yield
        except OutOfTimeError:
            self.skipped[self.subject] = None
            if self.deadline.is_over or len(self.skipped) > _MOST_SKIPPED:
                raise
        except NotDecidedError:
            pass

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
                if self._witness(
                    {a: "violated", b: "complied"}, states[a, "violated"], states[b, "complied"]
                ) and (found := self._witness({a: "complied", b: "violated"}, *goals)):
                    message = f"`{a}` and `{b}` can both be in force, and cannot both be kept"
                    yield self._shown(b, message, found, goals, "let one of them attack the other")
                continue
            if len(others) > len(some):
                some, others = others, some
            left, right = some[: len(some) // 2], some[len(some) // 2 :]
            pending += [(right, others), (left, others)] + [(left, right)] * (not others)

    def _witness(self, wanted: dict[str, Status], *goals: int) -> Witness | None:
        def confirms(outcomes: Outcomes) -> bool:
            (verdict,) = outcomes
            return isinstance(verdict, Verdict) and all(
                verdict[x].status == wanted[x] for x in wanted
            )

        return self._find(goals, [*self.given, self.version.graded], confirms)

    def _find(self, goals: Sequence[int], given: list[int], test: Test) -> Witness | None:
        with self._turn():
            if self._nearby.is_possible(goals, self.given):
                return self.witnesses.find(goals, given, test)
        return None

    def _shown(
        self, name: str, message: str, found: Witness, terms: list[int], help: str
    ) -> Diagnostic:
        facts, inputs = found.steps[-1], self.program.inputs
        if self.witnesses.have_history:
            message += (
                f", as with: {'; then '.join(show_steps(found.steps, found.is_closed, inputs))}"
            )
        elif reads := self.witnesses.reads(terms):
            message += f", as with: {show_facts(facts, reads, inputs)}"
        return replace(_warning(self.program.norms[name].span, message, help), facts=facts)


def _warning(span: Span, message: str, help: str | None = None) -> Diagnostic:
    return Diagnostic(span, message, help, "warning")
