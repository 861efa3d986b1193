"""Each semantics on one connected framework, by clingo."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from norms_dsl.caching import cached_property
from reasoner.argumentation.graph import Extension, Graph, attacked_by, targets_of
from reasoner.argumentation.search import Search

_ADMISSIBLE = ("conflict_free", "admissible")
_COMPLETE = (*_ADMISSIBLE, "complete")
_BY_HEURISTIC = ("--heuristic=Domain",)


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


def _demand(argument: int, inside: bool) -> str:
    return f":- {'not ' if inside else ''}in({argument})."


class Complete(Semantics):
    """Conflict-free sets that hold exactly what they defend. A query is one NP call."""

    def extensions(self) -> Iterator[Extension]:
        return Search(self.graph, *_COMPLETE).answers()

    def find(self, argument: int, inside: bool) -> Extension | None:
        if not inside:  # the grounded extension, which simplification has left empty
            return frozenset()
        return Search(self.graph, *_COMPLETE, extra=_demand(argument, inside)).first()

    @cached_property
    def some(self) -> Extension:
        return frozenset()


class Stable(Semantics):
    """Conflict-free sets that attack all else. There may be none. A query is one NP call."""

    def extensions(self) -> Iterator[Extension]:
        return Search(self.graph, "conflict_free", "stable").answers()

    def find(self, argument: int, inside: bool) -> Extension | None:
        extra = _demand(argument, inside)
        return Search(self.graph, "conflict_free", "stable", extra=extra).first()


class Preferred(Semantics):
    """Admissible sets that are maximal by inclusion.

    Credulous acceptance is one NP call. Sceptical acceptance is on the second level of the
    polynomial hierarchy, and goes to a disjunctive program.
    """

    def extensions(self) -> Iterator[Extension]:
        options = (*_BY_HEURISTIC, "--enum-mode=domRec")
        return Search(self.graph, *_ADMISSIBLE, "largest", options=options).answers()

    def find(self, argument: int, inside: bool) -> Extension | None:
        extra = _demand(argument, inside)
        if inside:  # a superset still holds the argument, so maximal here is maximal
            return Search(
                self.graph, *_ADMISSIBLE, "largest", options=_BY_HEURISTIC, extra=extra
            ).first()
        if self.some is not None and argument not in self.some:
            return self.some
        return Search(self.graph, "preferred", extra=extra).first()

    def sceptical(self) -> tuple[set[int], set[int]]:
        """The arguments that every extension holds, and those that every one attacks."""
        extra = "#show -1-X : out(X)."
        shown = Search(
            self.graph, "preferred", options=["--enum-mode=cautious"], extra=extra
        ).last()
        return {x for x in shown if x >= 0}, {-1 - x for x in shown if x < 0}


class Ideal(Semantics):
    """The largest admissible set inside every preferred extension.

    It is also the largest admissible set of credulously accepted arguments that no such argument
    attacks (Dunne, 2009), which takes at most one NP call for each argument.
    """

    def extensions(self) -> Iterator[Extension]:
        yield self.some

    def find(self, argument: int, inside: bool) -> Extension | None:
        return self.some if (argument in self.some) == inside else None

    @cached_property
    def some(self) -> Extension:
        credulous = Search(self.graph, *_ADMISSIBLE, options=["--enum-mode=brave"]).last()
        members = set(credulous - attacked_by(credulous, self.graph))
        targets = targets_of(self.graph)
        replies = [len(members.intersection(attackers)) for attackers in self.graph]
        unanswered = [attacker for attacker, count in enumerate(replies) if not count]
        for attacker in unanswered:
            for lost in members.intersection(targets[attacker]):
                members.remove(lost)
                for target in targets[lost]:
                    replies[target] -= 1
                    if not replies[target]:
                        unanswered.append(target)
        return frozenset(members)


class SemiStable(Semantics):
    """Complete extensions with a maximal range.

    A query goes through maximal ranges, not extensions, and only those above a set that fits it.
    """

    base: tuple[str, ...] = _COMPLETE

    def extensions(self) -> Iterator[Extension]:
        ranges = Ranges(self.graph, self.base)
        for widest in ranges.maximal([]):
            yield from ranges.search.answers(widest)

    def find(self, argument: int, inside: bool) -> Extension | None:
        ranges = Ranges(self.graph, self.base)
        query = [ranges.search.literals("in")[argument] * (1 if inside else -1)]
        for widest in ranges.maximal(query):
            if (extension := ranges.search.first(widest + query)) is not None:
                return extension
        return None


class Stage(SemiStable):
    """Conflict-free sets with a maximal range."""

    base = ("conflict_free",)


class Ranges:
    """The search for maximal ranges, among the sets that the `base` encodings allow."""

    def __init__(self, graph: Graph, base: tuple[str, ...]) -> None:
        self._graph = graph
        self.search = Search(graph, *base, "range", options=_BY_HEURISTIC)
        self._covers = self.search.literals("range")
        (self._unseen,) = self.search.literals("unseen", 0)

    def maximal(self, query: list[int]) -> Iterator[list[int]]:
        """Each maximal range that covers the range of a set which fits the query.

        It comes as the assumptions that select the sets with that range.
        """
        while (extension := self.search.first([self._unseen, *query])) is not None:
            while (wider := self.wider(extension)) is not None:
                extension = wider
            yield [-self._unseen, *self._split(extension)[0]]

    def wider(self, extension: Extension) -> Extension | None:
        """A set with a strictly larger range. This range, and all inside it, are now seen."""
        covered, uncovered = self._split(extension)
        self.search.forbid([self._unseen, *(-literal for literal in uncovered)])
        return self.search.first([self._unseen, *covered])

    def _split(self, extension: Extension) -> tuple[list[int], list[int]]:
        range_ = extension | attacked_by(extension, self._graph)
        covered = [self._covers[x] for x in range_]
        return covered, [literal for x, literal in enumerate(self._covers) if x not in range_]
