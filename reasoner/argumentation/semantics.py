"""Each semantics on one connected framework, by clingo."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from norms_dsl.caching import cached_property
from reasoner.argumentation import encodings
from reasoner.argumentation.encodings import INIT, TRUE, Definition, Program
from reasoner.argumentation.graph import Extension, Graph, attacked_by, targets_of
from reasoner.argumentation.search import BY_PREFERENCE, Search

_ROUNDS = 30  # of guessing a preferred extension that lacks an argument


class Semantics(ABC):
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @abstractmethod
    def extensions(self) -> Iterator[Extension]:
        """Each extension once."""

    @abstractmethod
    def find(self, argument: int, inside: bool) -> Extension | None:
        """An extension that holds the argument, or one that does not."""

    @cached_property
    def some(self) -> Extension | None:
        return next(self.extensions(), None)

    @cached_property
    def count(self) -> int:
        return sum(1 for _ in self.extensions())


def _literal(program: Program, argument: int, inside: bool) -> int:
    return program.inside[argument] * (1 if inside else -1)


class _Defined(Semantics):
    """The answer sets of one `definition` are the extensions. A query is one NP call."""

    definition: Definition

    def extensions(self) -> Iterator[Extension]:
        return Search(Program(self.graph, self.definition)).answers()

    def find(self, argument: int, inside: bool) -> Extension | None:
        program = Program(self.graph, self.definition)
        program.forbid([_literal(program, argument, not inside)])
        return Search(program).first()


class Complete(_Defined):
    """Conflict-free sets that hold exactly what they defend."""

    definition = staticmethod(encodings.complete)

    def find(self, argument: int, inside: bool) -> Extension | None:
        return super().find(argument, inside) if inside else self.some

    @cached_property
    def some(self) -> Extension:
        """The grounded extension, which simplification has left empty."""
        return frozenset()


class Stable(_Defined):
    """Conflict-free sets that attack all else. There may be none."""

    definition = staticmethod(encodings.stable)


class Preferred(Semantics):
    """Admissible sets that are maximal by inclusion.

    One is found by growing a complete extension. Sceptical acceptance is on the second level of the
    polynomial hierarchy. A few extensions mostly settle it, and a disjunctive program does the
    rest.
    """

    def extensions(self) -> Iterator[Extension]:
        """This needs the one heuristic, no other choice, and no constraint that keeps a
        member out.
        """
        program = Program(self.graph, encodings.admissible)
        program.prefer(program.inside, True, TRUE)
        return Search(program, BY_PREFERENCE, "--enum-mode=domRec").answers()

    @cached_property
    def some(self) -> Extension:
        return _Growth(self.graph).largest(frozenset())

    def find(self, argument: int, inside: bool) -> Extension | None:
        growth = _Growth(self.graph)
        query, search = growth.program.inside[argument], growth.search
        if inside:
            found = search.first([query])
            return found and growth.largest(found)
        if argument not in (found := growth.largest(frozenset())):
            return found
        if (found := search.first([-growth.program.unattacked[argument]])) is not None:
            return growth.largest(found)
        for _ in range(_ROUNDS):
            if (found := search.first([-query])) is None:
                return None
            found = growth.largest(found, -query)
            if (larger := growth.larger(found)) is None:
                return found
            growth.largest(larger)
        program = Program(self.graph, encodings.preferred)
        program.forbid([program.inside[argument]])
        return Search(program).first()

    def sceptical(self) -> tuple[set[int], set[int]]:
        """The arguments that every extension holds, and those that every one attacks."""
        program = Program(self.graph, encodings.preferred)
        program.show((-one for one in program.unattacked), range(-1, -1 - len(self.graph), -1))
        shown = Search(program, "--enum-mode=cautious").last()
        return {x for x in shown if x >= 0}, {-1 - x for x in shown if x < 0}


class _Growth:
    """Complete extensions that grow. No later answer is inside one that has been tried."""

    def __init__(self, graph: Graph) -> None:
        self.program = program = Program(graph, encodings.complete)
        program.prefer(program.inside, True)
        program.prefer(program.inside, True, INIT)
        program.prefer(program.unattacked, False)
        self.search = Search(program, BY_PREFERENCE)

    def larger(self, extension: Extension, *query: int) -> Extension | None:
        inside = self.program.inside
        self.search.forbid([-one for x, one in enumerate(inside) if x not in extension])
        return self.search.first([*query, *(inside[x] for x in extension)])

    def largest(self, extension: Extension, *query: int) -> Extension:
        while (larger := self.larger(extension, *query)) is not None:
            extension = larger
        return extension


class Ideal(Semantics):
    """The largest admissible set inside every preferred extension.

    It is also the largest admissible set that no admissible set attacks (Dung, Mancarella and Toni,
    2007). So the members of one preferred extension are the candidates. Each admissible set that
    attacks some of them rules those out, with all that they alone defended.
    """

    def extensions(self) -> Iterator[Extension]:
        yield self.some

    def find(self, argument: int, inside: bool) -> Extension | None:
        return self.some if (argument in self.some) == inside else None

    @cached_property
    def some(self) -> Extension:
        growth, graph = _Growth(self.graph), self.graph
        candidates, targets = set(growth.largest(frozenset())), targets_of(graph)
        replies = [len(candidates.intersection(attackers)) for attackers in graph]
        unattacked, urgency = growth.program.unattacked, 1
        while candidates:
            urgency += 1  # so that one set attacks as many as it can
            growth.search.try_first([unattacked[x] for x in candidates], urgency)
            growth.search.forbid([unattacked[x] for x in candidates])
            if (rival := growth.search.first()) is None:
                break
            unanswered = list(rival)
            for attacker in unanswered:
                for lost in candidates.intersection(targets[attacker]):
                    candidates.remove(lost)
                    for target in targets[lost]:
                        replies[target] -= 1
                        if not replies[target]:
                            unanswered.append(target)
        return frozenset(candidates)


class SemiStable(Semantics):
    """Complete extensions with a maximal range.

    A query goes through maximal ranges, not extensions, and only those above a set that fits it.
    """

    base = staticmethod(encodings.complete)

    def extensions(self) -> Iterator[Extension]:
        ranges = Ranges(self.graph, self.base)
        for _, widest in ranges.maximal([]):
            yield from ranges.search.answers(widest)

    @cached_property
    def some(self) -> Extension:
        return next(Ranges(self.graph, self.base).maximal([]))[0]

    def find(self, argument: int, inside: bool) -> Extension | None:
        ranges = Ranges(self.graph, self.base)
        query = [_literal(ranges.program, argument, inside)]
        for extension, widest in ranges.maximal(query):
            found = (
                extension
                if (argument in extension) == inside
                else ranges.search.first(widest + query)
            )
            if found is not None:
                return found
        return None


class Stage(SemiStable):
    """Conflict-free sets with a maximal range."""

    base = staticmethod(encodings.conflict_free)


class Ranges:
    """The search for maximal ranges, among the sets that a `base` definition allows."""

    def __init__(self, graph: Graph, base: Definition) -> None:
        self.program = program = Program(graph, base, encodings.ranges)
        program.prefer(program.beyond, False)
        program.prefer(program.inside, True)
        program.prefer(program.beyond, True, INIT)
        self.search = Search(program, BY_PREFERENCE)
        self._unseen = self.search.new_switch()

    def maximal(self, query: list[int]) -> Iterator[tuple[Extension, list[int]]]:
        """Each maximal range that covers the range of a set which fits the query.

        It comes as a set with that range, and the assumptions that select all such sets.
        """
        while (extension := self.search.first([self._unseen, *query])) is not None:
            for demand in (query, []) if query else ([],):
                while (wider := self.wider(extension, *demand)) is not None:
                    extension = wider
            yield extension, [-self._unseen, *self._split(extension)[0]]

    def wider(self, extension: Extension, *query: int) -> Extension | None:
        """A set with a strictly larger range. This range, and all inside it, are now seen."""
        covered, uncovered = self._split(extension)
        self.search.forbid([self._unseen, *uncovered])
        return self.search.first([self._unseen, *query, *covered])

    def _split(self, extension: Extension) -> tuple[list[int], list[int]]:
        """The literals that hold for it: that what it covers is in its range, and the rest
        beyond.
        """
        range_, beyond = extension | attacked_by(extension, self.program.graph), self.program.beyond
        return [-beyond[x] for x in range_], [
            one for x, one in enumerate(beyond) if x not in range_
        ]
