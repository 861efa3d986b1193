"""Each of Dung's semantics on one connected graph, solved with clingo.

The graph has been simplified so that its grounded extension is empty, except under stage semantics.
The *range* of a set is its members and all that they attack. A literal is the number of an atom of
a `Program`, or minus that number for its negation.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from norms_dsl.caching import cached_property
from reasoner.argumentation import encodings
from reasoner.argumentation.encodings import INIT, TRUE, Definition, Program
from reasoner.argumentation.graph import (
    Extension,
    Graph,
    attacked_by,
    reduced,
    restrict,
    self_defending,
    targets_of,
)
from reasoner.argumentation.search import BY_PREFERENCE, Search

# How often to guess a preferred extension that lacks an argument, before the disjunctive program.
_ROUNDS = 30


class Semantics(ABC):
    """The extensions of a `graph` under one semantics, and the queries on them."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @abstractmethod
    def extensions(self) -> Iterator[Extension]:
        """Yield each extension once."""

    @abstractmethod
    def find(self, argument: int, inside: bool) -> Extension | None:
        """Return an extension that holds the argument if `inside`, or else one that lacks it.

        The result is None if there is no such extension.
        """

    @cached_property
    def some(self) -> Extension | None:
        """One extension, or None if there is none."""
        return next(self.extensions(), None)

    @cached_property
    def count(self) -> int:
        """The number of extensions."""
        return sum(1 for _ in self.extensions())


def _membership(program: Program, argument: int, inside: bool) -> int:
    """Return the literal for "the argument is in the set", or its negation unless `inside`."""
    return program.inside[argument] if inside else -program.inside[argument]


class _DirectlyEncoded(Semantics):
    """A semantics whose extensions are the answer sets of one `definition`.

    A query takes one call of the solver.
    """

    definition: Definition

    def extensions(self) -> Iterator[Extension]:
        return Search(Program(self.graph, self.definition)).answers()

    def find(self, argument: int, inside: bool) -> Extension | None:
        program = Program(self.graph, self.definition)
        program.forbid([_membership(program, argument, not inside)])
        return Search(program).first()


class Complete(_DirectlyEncoded):
    """Conflict-free sets that hold exactly the arguments that they defend."""

    definition = staticmethod(encodings.complete)

    def find(self, argument: int, inside: bool) -> Extension | None:
        """Search for an extension with the argument. For one without it, the empty set will do."""
        return super().find(argument, inside) if inside else self.some

    @cached_property
    def some(self) -> Extension:
        """The grounded extension, which simplification has left empty."""
        return frozenset()


class Stable(_DirectlyEncoded):
    """Conflict-free sets that attack every other argument. There may be none."""

    definition = staticmethod(encodings.stable)


class Preferred(Semantics):
    """Admissible sets that are maximal by inclusion."""

    def extensions(self) -> Iterator[Extension]:
        """Enumerate the maximal admissible sets with clingo's domain heuristic.

        That is right only with this one heuristic, no other choice rule, and no constraint that
        keeps an argument out. So `find` cannot use it.
        """
        program = Program(self.graph, encodings.admissible)
        program.prefer(program.inside, True, TRUE)
        return Search(program, BY_PREFERENCE, "--enum-mode=domRec").answers()

    @cached_property
    def some(self) -> Extension:
        """One preferred extension.

        Every admissible set is part of one. So this starts from the arguments that defend
        themselves, and adds what they defend, in linear time. That often decides a whole sparse
        graph. clingo grows an extension of whatever is left undecided.
        """
        accepted, undecided = reduced(self.graph, self_defending(self.graph))
        if not undecided:
            return accepted
        rest = _GrowingSearch(restrict(self.graph, undecided)).largest(frozenset())
        return accepted.union(undecided[index] for index in rest)

    def find(self, argument: int, inside: bool) -> Extension | None:
        """Return an extension that holds the argument if `inside`, or else one that lacks it."""
        if not inside:
            return self._find_without(argument)
        growing = _GrowingSearch(self.graph)
        complete = growing.search.first([growing.program.inside[argument]])
        return None if complete is None else growing.largest(complete)

    def _find_without(self, argument: int) -> Extension | None:
        """Return a preferred extension that lacks the argument, or None if all of them hold it.

        This is on the second level of the polynomial hierarchy. A few guesses mostly settle it,
        and a disjunctive program does the rest.
        """
        growing = _GrowingSearch(self.graph)
        preferred = growing.largest(frozenset())
        if argument not in preferred:
            return preferred

        # A set that attacks the argument still lacks it, however it grows.
        attacking = growing.search.first([-growing.program.unattacked[argument]])
        if attacking is not None:
            return growing.largest(attacking)

        left_out = -growing.program.inside[argument]
        for _ in range(_ROUNDS):
            guess = growing.search.first([left_out])
            if guess is None:
                return None
            guess = growing.largest(guess, left_out)
            with_argument = growing.larger(guess)
            if with_argument is None:
                return guess
            growing.largest(with_argument)  # which rules out all its subsets as later guesses

        program = Program(self.graph, encodings.preferred)
        program.forbid([program.inside[argument]])
        return Search(program).first()

    def sceptical(self) -> tuple[set[int], set[int]]:
        """Return the arguments that every extension holds, and those that every one attacks."""
        program = Program(self.graph, encodings.preferred)
        # A member is shown as its number n, and an attacked argument as -1 - n.
        is_attacked = (-atom for atom in program.unattacked)
        program.show(is_attacked, (-1 - argument for argument in range(len(self.graph))))
        shown = Search(program, "--enum-mode=cautious").last()
        held = {number for number in shown if number >= 0}
        attacked = {-1 - number for number in shown if number < 0}
        return held, attacked


class _GrowingSearch:
    """A search for ever larger complete extensions.

    Once a set has been passed to `larger`, no later answer of the `search` is a subset of it.
    """

    def __init__(self, graph: Graph) -> None:
        program = Program(graph, encodings.complete)
        program.prefer(program.inside, True)
        program.prefer(program.inside, True, INIT)
        program.prefer(program.unattacked, False)
        self.program = program
        self.search = Search(program, BY_PREFERENCE)

    def larger(self, extension: Extension, *assumptions: int) -> Extension | None:
        """Return a complete strict superset in which the `assumptions` hold, or None."""
        inside = self.program.inside
        adds_nothing = [-atom for argument, atom in enumerate(inside) if argument not in extension]
        self.search.forbid(adds_nothing)
        return self.search.first([*assumptions, *(inside[member] for member in extension)])

    def largest(self, extension: Extension, *assumptions: int) -> Extension:
        """Grow an extension until it is maximal among those in which the `assumptions` hold."""
        while (larger := self.larger(extension, *assumptions)) is not None:
            extension = larger
        return extension


class Ideal(Semantics):
    """The largest admissible set inside every preferred extension.

    It is also the largest admissible set that no admissible set attacks (Dung, Mancarella and Toni,
    2007). So the members of one preferred extension are the candidates. Each admissible set that
    attacks some of them rules those out, with all that they alone defended.
    """

    def extensions(self) -> Iterator[Extension]:
        """Yield the one ideal extension."""
        yield self.some

    def find(self, argument: int, inside: bool) -> Extension | None:
        """Return the ideal extension if it holds or lacks the argument as asked, or else None."""
        return self.some if (argument in self.some) == inside else None

    @cached_property
    def some(self) -> Extension:
        """The ideal extension."""
        growing = _GrowingSearch(self.graph)
        candidates = set(growing.largest(frozenset()))
        targets = targets_of(self.graph)
        # For each argument, how many candidates attack it.
        counterattacks = [len(candidates.intersection(attackers)) for attackers in self.graph]
        priority = 1
        while candidates:
            none_attacked = [growing.program.unattacked[candidate] for candidate in candidates]
            priority += 1  # so that one set attacks as many of the remaining candidates as it can
            growing.search.try_first(none_attacked, priority)
            growing.search.forbid(none_attacked)
            rival = growing.search.first()
            if rival is None:
                break
            # Drop the rival's targets, and then the targets of whatever no candidate still attacks.
            unanswered = list(rival)
            for attacker in unanswered:
                for dropped in candidates.intersection(targets[attacker]):
                    candidates.remove(dropped)
                    for target in targets[dropped]:
                        counterattacks[target] -= 1
                        if not counterattacks[target]:
                            unanswered.append(target)
        return frozenset(candidates)


class SemiStable(Semantics):
    """Complete extensions with a maximal range."""

    base = staticmethod(encodings.complete)  # the sets among which the range is maximal

    def extensions(self) -> Iterator[Extension]:
        """Yield, for each maximal range, all the sets that have it."""
        ranges = RangeSearch(self.graph, self.base)
        for _, same_range in ranges.maximal([]):
            yield from ranges.search.answers(same_range)

    @cached_property
    def some(self) -> Extension:
        """One extension. There always is one."""
        extension, _ = next(RangeSearch(self.graph, self.base).maximal([]))
        return extension

    def find(self, argument: int, inside: bool) -> Extension | None:
        """Return an extension that holds the argument if `inside`, or else one that lacks it.

        This goes through maximal ranges, not extensions, and only through those that cover the
        range of some set which fits the query.
        """
        ranges = RangeSearch(self.graph, self.base)
        query = [_membership(ranges.program, argument, inside)]
        for extension, same_range in ranges.maximal(query):
            if (argument in extension) == inside:
                return extension
            found = ranges.search.first(same_range + query)
            if found is not None:
                return found
        return None


class Stage(SemiStable):
    """Conflict-free sets with a maximal range."""

    base = staticmethod(encodings.conflict_free)


class RangeSearch:
    """A search for maximal ranges, among the sets that a `base` definition allows."""

    def __init__(self, graph: Graph, base: Definition) -> None:
        program = Program(graph, base, encodings.ranges)
        program.prefer(program.out_of_range, False)
        program.prefer(program.inside, True)
        program.prefer(program.out_of_range, True, INIT)
        self.program = program
        self.search = Search(program, BY_PREFERENCE)
        # Assuming this atom rules out each range that was passed to `wider`, and its subsets.
        self._only_unseen = self.search.new_switch()

    def maximal(self, query: list[int]) -> Iterator[tuple[Extension, list[int]]]:
        """Yield each maximal range that covers the range of a set in which the `query` holds.

        Each comes as a set with that range, and the assumptions that select all such sets.
        """
        while (extension := self.search.first([self._only_unseen, *query])) is not None:
            if query:
                extension = self._widest(extension, *query)
            extension = self._widest(extension)
            covered, _ = self._range_literals(extension)
            yield extension, [-self._only_unseen, *covered]

    def wider(self, extension: Extension, *assumptions: int) -> Extension | None:
        """Return a set with a strictly larger range, in which the `assumptions` hold; or None.

        The range of `extension`, and each subset of it, counts as seen from now on.
        """
        covered, uncovered = self._range_literals(extension)
        self.search.forbid([self._only_unseen, *uncovered])
        return self.search.first([self._only_unseen, *assumptions, *covered])

    def _widest(self, extension: Extension, *assumptions: int) -> Extension:
        """Apply `wider` until it finds nothing."""
        while (wider := self.wider(extension, *assumptions)) is not None:
            extension = wider
        return extension

    def _range_literals(self, extension: Extension) -> tuple[list[int], list[int]]:
        """Return the literals that say which arguments are in a set's range, and which are not."""
        in_range = extension | attacked_by(extension, self.program.graph)
        out_of_range = self.program.out_of_range
        covered = [-out_of_range[argument] for argument in in_range]
        uncovered = [atom for argument, atom in enumerate(out_of_range) if argument not in in_range]
        return covered, uncovered
