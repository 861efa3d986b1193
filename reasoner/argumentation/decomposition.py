"""Solving a whole framework: simplify it by its grounded extension, then solve it part by part.

A *part* is a connected group of the arguments that the grounded extension leaves undecided. Its
*shape* is the graph of the attacks inside it, with its members renumbered from 0. An extension of
the framework is the grounded extension plus one extension of each part. Stage extensions alone
need not include the grounded extension, so for them the framework is split but not simplified.

The functions at the end are the tasks as plain functions, which a time limit can send to another
process.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, tee

from norms_dsl.caching import cached_property
from norms_dsl.graphs import reachable
from reasoner.argumentation.graph import Extension, Graph, Part, Shape, parts_of, reduced, restrict
from reasoner.argumentation.semantics import (
    Complete,
    Ideal,
    Preferred,
    Semantics,
    SemiStable,
    Stable,
    Stage,
)
from reasoner.errors import LimitError

SEMANTICS = ("grounded", "complete", "preferred", "stable", "semi-stable", "stage", "ideal")
MOST_LISTED = 20_000_000  # names, in a list of extensions that is held whole

# Under these, whether an argument is accepted depends only on those with a path of attacks to it.
_DIRECTIONAL = ("complete", "preferred", "ideal")
_PART_SOLVERS: dict[str, type[Semantics]] = {
    "complete": Complete,
    "preferred": Preferred,
    "stable": Stable,
    "semi-stable": SemiStable,
    "stage": Stage,
    "ideal": Ideal,
}


class Solver(Semantics):
    """The extensions of a whole graph under one semantics.

    Args:
        graph: The attackers of each argument.
        semantics: One of `SEMANTICS`.
        admissible: An admissible set. Only the extensions that include it are considered.
    """

    def __init__(self, graph: Graph, semantics: str, admissible: Collection[int] = ()) -> None:
        super().__init__(graph)
        self._semantics = semantics
        self._accepted: Extension = frozenset()  # the arguments that simplification accepts
        self._undecided: Sequence[int] = range(len(graph))  # those left to the parts' solvers
        if semantics != "stage":
            self._accepted, self._undecided = reduced(graph, admissible)
        if semantics == "grounded":
            self._undecided = ()
        self._solvers: dict[Shape, Semantics] = {}

    @cached_property
    def _parts(self) -> list[Part]:
        """Each part's members and shape, with the smallest part first."""
        return parts_of(self.graph, self._undecided) if self._undecided else []

    @cached_property
    def _part_solvers(self) -> list[tuple[list[int], Semantics]]:
        """Each part's members and solver, with the smallest part first."""
        return [(members, self._solver_of(shape)) for members, shape in self._parts]

    def _solver_of(self, shape: Shape) -> Semantics:
        """Return the solver that all parts of this shape share."""
        if shape not in self._solvers:
            self._solvers[shape] = _PART_SOLVERS[self._semantics](shape)
            if self._semantics == "stage":
                stable = Solver(shape, "stable")
                if stable.some is not None:  # then the two semantics agree
                    self._solvers[shape] = stable
        return self._solvers[shape]

    def _join(self, choices: Iterable[tuple[Sequence[int], Extension | None]]) -> Extension | None:
        """Unite the arguments that simplification accepts with one extension of each part.

        Args:
            choices: For each part, its members, and an extension as indices into those members.

        Returns:
            The union, or None if the extension of any part is None.
        """
        added: list[int] = []
        for members, chosen in choices:
            if chosen is None:
                return None
            added += map(members.__getitem__, chosen)
        return self._accepted.union(added) if added else self._accepted

    @cached_property
    def some(self) -> Extension | None:
        """One extension, or None if there is none."""
        return self._join((members, solver.some) for members, solver in self._part_solvers)

    @cached_property
    def count(self) -> int:
        """The number of extensions, which is the product of the parts' numbers."""
        if self._semantics == "stable" and self.some is None:
            return 0
        return math.prod(solver.count for _, solver in self._part_solvers)

    def extensions(self) -> Iterator[Extension]:
        """Yield each combination of one extension from each part.

        The largest part is the outer loop, so that its extensions need not be kept in memory.
        """
        if not self._part_solvers:
            yield self._accepted
            return
        *others, (largest_members, largest_solver) = self._part_solvers
        if any(solver.some is None for _, solver in others):
            return
        replays = {solver: tee(_cached_one_first(solver), 1)[0] for _, solver in others}
        groups = [largest_members, *(members for members, _ in others)]
        for chosen in largest_solver.extensions():
            for rest in _lazy_product([replays[solver] for _, solver in others]):
                extension = self._join(zip(groups, [chosen, *rest], strict=True))
                assert extension is not None
                yield extension

    def find(self, argument: int, inside: bool, whole: bool = True) -> Extension | None:
        """Return an extension that holds the argument, or one that lacks it; None if there is none.

        Args:
            argument: The argument that is asked about.
            inside: Whether the extension must hold the argument, or must lack it.
            whole: If false, the result may be only a subset of such an extension. That still
                shows that there is one, and spares solving the other parts.
        """
        # Under stable semantics, another part may have no extension at all.
        needs_other_parts = whole or self._semantics == "stable"
        undecided = set(self._undecided)
        if argument not in undecided:
            if (argument in self._accepted) != inside:
                return None
            return self.some if needs_other_parts else self._accepted

        if self._semantics in _DIRECTIONAL:
            found = self._find_among_ancestors(argument, inside, undecided)
            if whole and found is not None:
                return Solver(self.graph, self._semantics, found).some
            return found

        own_part_first = sorted(self._parts, key=lambda part: argument not in part[0])
        own_members, own_shape = own_part_first[0]
        chosen = self._solver_of(own_shape).find(own_members.index(argument), inside)
        other_parts = own_part_first[1:] if needs_other_parts else []
        rest = ((members, self._solver_of(shape).some) for members, shape in other_parts)
        return self._join(chain([(own_members, chosen)], rest))

    def _find_among_ancestors(
        self, argument: int, inside: bool, undecided: set[int]
    ) -> Extension | None:
        """Do as `find`, but solve only the undecided arguments with a path of attacks to it."""
        ancestors = sorted(
            reachable([argument], lambda target: undecided.intersection(self.graph[target]))
        )
        solver = self._solver_of(restrict(self.graph, ancestors))
        return self._join([(ancestors, solver.find(ancestors.index(argument), inside))])


def _cached_one_first(solver: Semantics) -> Iterator[Extension]:
    """Yield a part's extensions with `solver.some` first, so that enumeration starts only later."""
    assert solver.some is not None
    yield solver.some
    yield from (extension for extension in solver.extensions() if extension != solver.some)


def _lazy_product(replays: list[Iterator[Extension]]) -> Iterator[list[Extension]]:
    """Yield the Cartesian product of iterators, reading each only as far as is needed.

    It advances like an odometer, and yields the same list each time, changed in place.

    Args:
        replays: Non-empty `tee` iterators. Copying one starts it again from the beginning.
    """
    running = [copy(replay) for replay in replays]
    chosen = list(map(next, running))
    while True:
        yield chosen
        for index, iterator in enumerate(running):
            following = next(iterator, None)
            if following is not None:
                chosen[index] = following
                break
            running[index] = copy(replays[index])
            chosen[index] = next(running[index])
        else:
            return


def some_extension(graph: Graph, semantics: str) -> Extension | None:
    """Return one extension, or None if there is none."""
    return Solver(graph, semantics).some


def count_extensions(graph: Graph, semantics: str) -> int:
    """Return the number of extensions."""
    return Solver(graph, semantics).count


def find_extension(
    graph: Graph, semantics: str, argument: int, inside: bool, whole: bool
) -> Extension | None:
    """Return an extension that holds or lacks the argument, as `Solver.find` does."""
    return Solver(graph, semantics).find(argument, inside, whole)


def every_extension(graph: Graph, semantics: str) -> list[Extension]:
    """Return a list of all the extensions.

    Raises:
        LimitError: If they have more than `MOST_LISTED` members in all.
    """
    extensions = []
    size = 0
    for extension in Solver(graph, semantics).extensions():
        extensions.append(extension)
        size += max(len(extension), 1)
        if size > MOST_LISTED:
            raise LimitError(
                f"the list of extensions passes the limit of {MOST_LISTED:,} names",
                "count them, ask about one argument, or take them lazily in Python",
            )
    return extensions
