"""Finding norms and arguments that cannot work as their author meant, whatever the facts.

A *term* is the number of a condition on the facts in a `SymbolicProgram`, and a *goal* is a term
that the solver tries to make true. A *witness* is a set of facts, or a sequence of steps, that the
judge has confirmed. Two norms *clash* if, when both are in force, either can be kept but not both.
"""

import math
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
from reasoner.analysis.histories import Confirms, Outcomes, Witness, WitnessFinder
from reasoner.analysis.permissions import goals_of_unmatched
from reasoner.analysis.relevance import goals_of_mattering
from reasoner.analysis.type_checks import require_judge
from reasoner.analysis.witnesses import IF_FINITE, show_facts, show_steps
from reasoner.core.solver.deadline import Deadline, NotDecidedError, OutOfTimeError
from reasoner.core.solver.search import Search
from reasoner.core.solver.symbolic import SymbolicProgram
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.judge import Judge

# Grounding cannot be cut short, so it is not begun on a circuit that is far too large for the time.
_VERTICES_ALWAYS_TRIED = 2000
_VERTICES_A_SECOND = 4000
_MOST_CLASHES = 50
_MOST_SKIPPED = 10  # subjects with a question that took too long, before the review gives up
_BATCH = 10  # norms or arguments that share a narrowed search
_SMALL = 300  # a search with at most this many terms is never narrowed
_NARROWER = 3  # nor is one that would shrink by less than this factor
# A norm is `active` if it applies, and `accepted` if it also stands against its attackers.
_STATUSES = ("active", "accepted", "violated", "complied", "undecided")


@dataclass
class Review:
    """The result of `review`.

    Attributes:
        warnings: What was found, in the order of the file.
        unchecked: Phrases that say what could not be looked at, and why.
    """

    warnings: list[Diagnostic] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


def review(judge: Judge, time_limit: float | None = 10) -> Review:
    """Look for norms and arguments that cannot work, as `norm check` does.

    Examples are a norm that can never be violated, and an argument that never matters. Each
    warning rests on a proof, or on facts that the judge has confirmed.

    Args:
        judge: The rules to review.
        time_limit: The most seconds for the whole review, or None for no limit.

    Returns:
        The warnings, and what was left unchecked.
    """
    require_judge(judge)
    deadline = Deadline(time_limit)
    seconds = math.inf if time_limit is None else time_limit
    most_vertices = _VERTICES_ALWAYS_TRIED + _VERTICES_A_SECOND * seconds
    try:
        if len(circuit_of(judge.program).vertices) > most_vertices:
            raise OutOfTimeError(f"the file is too large for a time limit of {seconds:g} s")
        reviewer = _Reviewer(judge, deadline)
    except OutOfTimeError as error:
        return Review(unchecked=[f"anything, since {error.message}"])
    return reviewer.review()


class _Reviewer:
    """Puts the questions of a review to the solver, one subject after another.

    The *subject* is the norm or argument that is being checked, as a message would name it.
    """

    def __init__(self, judge: Judge, deadline: Deadline) -> None:
        self._program = program = judge.program
        self._deadline = deadline
        self._subject = ""
        self._skipped: dict[str, None] = {}  # the subjects with a question that took too long

        # Every goal must be made before the search, which grounds them.
        self._symbolic = symbolic = SymbolicProgram(program.inputs)
        self._version = version = symbolic.add(program)
        self._given = [version.assumed]
        self._has_status = {
            (name, status): symbolic.status(version.node(name), status)
            for name in program.norms
            for status in _STATUSES
        }
        self._is_present = {
            name: symbolic.status(version.node(name), "active") for name in program.arguments
        }
        self._unmatched = goals_of_unmatched(symbolic, version)
        self._matters = goals_of_mattering(symbolic, version, deadline)

        self._whole_search = Search(symbolic, deadline)
        self._search = self._whole_search  # narrowed while a batch is checked
        self._finder = WitnessFinder(self._whole_search, [judge], deadline)

    def review(self) -> Review:
        """Collect warnings until there are no more, or the time runs out."""
        warnings = []
        unchecked = []
        if self._symbolic.tied:
            unchecked.append("what depends on a cycle of attacks, under preferred semantics")
        try:
            for warning in self._warnings():
                warnings.append(warning)
        except OutOfTimeError as error:
            rest = f"what comes after {self._subject}" if self._subject else "anything"
            unchecked.append(f"{rest}, since {error.message}")
        if skipped := ", ".join(filter(None, self._skipped)):
            unchecked.insert(0, f"a question about {skipped} that took too long")
        return Review(in_order(warnings), unchecked)

    def _warnings(self) -> Iterator[Diagnostic]:
        """Check the assumptions, each norm, each argument, the permissions, and then clashes."""
        program = self._program
        if not self._may_hold():
            yield _warning(program.assumptions[-1].span, "no facts meet all the `assume` lines")
            return

        may_clash = []
        for name in self._in_batches(program.norms, self._goals_of_norm):
            norm = program.norms[name]
            if fault := self._impossible_status(name):
                yield _warning(norm.span, f"`{name}` {fault}{self._caveat(name)}")
            elif norm.modality != "permit" and not norm.deadline:  # a deadline lets a duty wait
                may_clash.append(name)
            yield from self._check_undecided(name)
            if norm.by:
                yield from self._check_negative_degree(name)
        for name in self._in_batches(program.arguments, self._goals_of_argument):
            yield from self._check_argument(name)
        yield from self._check_permissions()
        self._subject = "some clashes of norms"
        yield from islice(self._check_clashes(may_clash), _MOST_CLASHES)

    def _in_batches(
        self, names: Iterable[str], goals_of: Callable[[str], list[int]]
    ) -> Iterator[str]:
        """Yield each name as the subject, with the search narrowed to what its batch depends on.

        A question takes time in proportion to its search's size. To search the whole file for each
        would make a review quadratic.
        """
        remaining = iter(names)
        while batch := list(islice(remaining, _BATCH)):
            goals = [goal for name in batch for goal in goals_of(name)]
            needed = self._symbolic.cone([*self._given, *goals])
            term_count = len(self._symbolic.parts)
            if term_count > _SMALL and term_count > _NARROWER * len(needed):
                self._search = Search(self._symbolic.narrowed(needed), self._deadline)
            for name in batch:
                self._subject = f"`{name}`"
                yield name
            self._search = self._whole_search

    def _goals_of_norm(self, name: str) -> list[int]:
        """Return every goal that the checks of this norm may ask about."""
        goals = [self._has_status[name, status] for status in _STATUSES]
        if name in self._version.negative:
            goals.append(self._version.negative[name])
        return goals

    def _goals_of_argument(self, name: str) -> list[int]:
        """Return every goal that the checks of this argument may ask about."""
        return [self._is_present[name], *self._matters.get(name, ())]

    def _impossible_status(self, name: str) -> str | None:
        """Say so if a norm is never in force, never violated or never kept; or return None."""

        def may_be(status: str) -> bool:
            return self._may_hold(self._has_status[name, status])

        if not may_be("accepted"):
            return f"is never in force: it never {'stands' if may_be('active') else 'applies'}"
        if self._program.norms[name].modality == "permit":
            return None
        if not may_be("violated"):
            return "can never be violated"
        return None if may_be("complied") else "can never be kept"

    def _check_undecided(self, name: str) -> Iterator[Diagnostic]:
        """Yield a warning if some facts leave this norm undecided."""
        if witness := self._find_statuses({name: "undecided"}):
            message = f"`{name}` can be left undecided"
            help = "a tie of attacks leaves it so; settle it with `prefer`, or drop an attack"
            yield self._warning_with_example(
                name, message, help, witness, [self._version.node(name)]
            )

    def _check_negative_degree(self, name: str) -> Iterator[Diagnostic]:
        """Yield a warning if some facts violate this norm with a `by` that is below 0."""

        def is_refused(outcomes: Outcomes) -> bool:
            (error,) = outcomes
            return isinstance(error, FactError) and error.message.startswith(
                f"`{name}` is violated"
            )

        goals = [self._version.negative[name]]
        if witness := self._find(goals, self._given, is_refused):
            message = f"`{name}` can be violated to a negative degree, which the judge refuses"
            yield self._warning_with_example(
                name, message, "try `abs(...)` in `by`", witness, goals
            )

    def _check_argument(self, name: str) -> Iterator[Diagnostic]:
        """Yield a warning if this argument is never present, or never changes a result."""
        span = self._program.arguments[name][0].span
        if not self._may_hold(self._is_present[name]):
            yield _warning(span, f"argument `{name}` is never present{self._caveat(name)}")
        elif name in self._matters and not self._may_hold(*self._matters[name]):
            message = f"argument `{name}` never matters{self._caveat(*self._program.norms)}"
            help = "it attacks nothing that counts, or only where another argument does too"
            yield _warning(span, message, help)

    def _check_permissions(self) -> Iterator[Diagnostic]:
        """Yield a warning for each permission that misses a norm only by its wording."""
        for (permission, name), goals in self._unmatched.items():
            self._subject = f"`{permission}`"
            if self._may_hold(*goals.differ) or not self._may_hold(*goals.coincide):
                continue
            message = f"`{permission}` permits just what breaks `{name}`, but does not attack it"
            attack = f"{show_opening_name(permission)} attacks {show_name(name)}"
            help = f"the formulas differ, so add `{attack}`"
            yield _warning(self._program.norms[permission].span, message, help)

    def _check_clashes(self, names: list[str]) -> Iterator[Diagnostic]:
        """Yield a warning for each pair of these norms that clash.

        Most norms can all be kept at once, so a group is tried whole, and halved only if it
        cannot. A pending `(group, [])` stands for the pairs within a group, and `(group, others)`
        for the pairs with one norm from each.
        """
        pending: list[tuple[list[str], list[str]]] = [(names, [])]
        while pending:
            group, others = pending.pop()
            all_kept = [self._has_status[name, "complied"] for name in group + others]
            if len(all_kept) < 2 or self._may_hold(*all_kept):
                continue
            if len(group) == len(others) == 1:
                first, second = sorted(group + others, key=names.index)
                yield from self._confirm_clash(first, second)
                continue
            if len(others) > len(group):
                group, others = others, group
            middle = len(group) // 2
            left, right = group[:middle], group[middle:]
            pending += [(right, others), (left, others)]
            if not others:
                pending.append((left, right))

    def _confirm_clash(self, first: str, second: str) -> Iterator[Diagnostic]:
        """Yield a warning if each of two norms, never both kept, can be kept as the other breaks.

        A duty that arises from the breach of another is no clash: only one way round is possible.
        """
        if not self._find_statuses({first: "violated", second: "complied"}):
            return
        if witness := self._find_statuses({first: "complied", second: "violated"}):
            message = f"`{first}` and `{second}` can both be in force, and cannot both be kept"
            help = "let one of them attack the other"
            goals = [self._has_status[first, "complied"], self._has_status[second, "violated"]]
            yield self._warning_with_example(second, message, help, witness, goals)

    def _may_hold(self, *goals: int) -> bool:
        """Return False if it is proved that no facts meet all the goals, and otherwise True."""
        with self._one_question():
            return self._search.is_possible(goals, self._given)
        return True

    def _find_statuses(self, wanted: dict[str, Status]) -> Witness | None:
        """Return a witness on which these norms have these statuses, if one is found."""

        def confirms(outcomes: Outcomes) -> bool:
            (verdict,) = outcomes
            if not isinstance(verdict, Verdict):
                return False
            return all(verdict[name].status == status for name, status in wanted.items())

        goals = [self._has_status[name, status] for name, status in wanted.items()]
        return self._find(goals, [*self._given, self._version.graded], confirms)

    def _find(self, goals: Sequence[int], given: list[int], confirms: Confirms) -> Witness | None:
        """Return a witness of the goals, or None if there is none or that is not decided."""
        with self._one_question():
            if self._search.is_possible(goals, self._given):  # quicker, if the search is narrowed
                return self._finder.find(goals, given, confirms)
        return None

    @contextmanager
    def _one_question(self) -> Iterator[None]:
        """Give a question a share of the time, and swallow the error if it is not decided.

        Raises:
            OutOfTimeError: If all the time is gone, or too many subjects have been skipped.
        """
        self._deadline.share(0.2 if self._subject else 1)
        try:
            yield
        except OutOfTimeError:
            self._skipped[self._subject] = None
            if self._deadline.is_over or len(self._skipped) > _MOST_SKIPPED:
                raise
        except NotDecidedError:
            pass

    def _caveat(self, *names: str) -> str:
        """Return ", for finite numbers" if these norms or arguments rest on arithmetic, or ""."""
        terms = [*map(self._version.node, names), *self._given]
        return f", {IF_FINITE}" if self._symbolic.has_arithmetic(terms) else ""

    def _warning_with_example(
        self, name: str, message: str, help: str, witness: Witness, terms: list[int]
    ) -> Diagnostic:
        """Return a warning on the norm `name`, with the witness's facts that `terms` depend on."""
        facts = witness.steps[-1]
        inputs = self._program.inputs
        if self._finder.has_history:
            steps = show_steps(witness.steps, witness.is_closed, inputs)
            message += f", as with: {'; then '.join(steps)}"
        elif reads := self._finder.reads(terms):
            message += f", as with: {show_facts(facts, reads, inputs)}"
        return replace(_warning(self._program.norms[name].span, message, help), facts=facts)


def _warning(span: Span, message: str, help: str | None = None) -> Diagnostic:
    return Diagnostic(span, message, help, "warning")
