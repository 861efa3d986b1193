"""A whole framework: simplified by its grounded extension, and then solved part by part.

An extension is the grounded extension, plus one extension of each connected part that it leaves
undecided. Stage semantics alone need not hold the grounded extension, and is not simplified.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, tee

from norms_dsl.caching import cached_property
from norms_dsl.graphs import reachable
from reasoner.argumentation import semantics
from reasoner.argumentation.graph import Extension, Graph, Part, Shape, parts_of, reduced, restrict
from reasoner.argumentation.semantics import Semantics
from reasoner.errors import LimitError

SEMANTICS = ("grounded", "complete", "preferred", "stable", "semi-stable", "stage", "ideal")
MOST_LISTED = 20_000_000

# Under these, what an argument attacks has no say in whether it is accepted.
_DIRECTIONAL = ("complete", "preferred", "ideal")
_ON_A_PART: dict[str, type[Semantics]] = {
    "complete": semantics.Complete,
    "preferred": semantics.Preferred,
    "stable": semantics.Stable,
    "semi-stable": semantics.SemiStable,
    "stage": semantics.Stage,
    "ideal": semantics.Ideal,
}

_Part = tuple[list[int], Semantics]  # its members, and its solver, which numbers them from 0


class Solver(Semantics):
    """The extensions of a graph under a semantics; only those that hold `admissible`, if given."""

    def __init__(self, graph: Graph, name: str, admissible: Collection[int] = ()) -> None:
        super().__init__(graph)
        self._name = name
        self._settled, left_open = (
            (frozenset[int](), range(len(graph))) if name == "stage" else reduced(graph, admissible)
        )
        self._open: Sequence[int] = () if name == "grounded" else left_open
        self._solvers: dict[Shape, Semantics] = {}

    @cached_property
    def _parts(self) -> list[_Part]:
        return [(members, self._solver_of(shape)) for members, shape in self._groups]

    @cached_property
    def _groups(self) -> list[Part]:
        return parts_of(self.graph, self._open) if self._open else []

    def _solver_of(self, shape: Shape) -> Semantics:
        """Parts of one shape share a solver."""
        if shape not in self._solvers:
            self._solvers[shape] = _ON_A_PART[self._name](shape)
            if self._name == "stage":
                stable = Solver(shape, "stable")
                if stable.some is not None:  # then the two semantics agree
                    self._solvers[shape] = stable
        return self._solvers[shape]

    def _join(self, choices: Iterable[tuple[Sequence[int], Extension | None]]) -> Extension | None:
        extension = list[int]()
        for members, chosen in choices:
            if chosen is None:
                return None
            extension += map(members.__getitem__, chosen)
        return self._settled.union(extension) if extension else self._settled

    @cached_property
    def some(self) -> Extension | None:
        return self._join((members, solver.some) for members, solver in self._parts)

    @cached_property
    def count(self) -> int:
        if self._name == "stable" and self.some is None:
            return 0
        return math.prod(solver.count for _, solver in self._parts)

    def extensions(self) -> Iterator[Extension]:
        """The product of the parts' extensions. Those of the largest part are not kept."""
        if not self._parts:
            yield self._settled
            return
        *others, (largest, solver) = self._parts
        if any(other.some is None for _, other in others):
            return
        replays = {other: tee(_some_first(other), 1)[0] for _, other in others}
        groups = [largest, *(members for members, _ in others)]
        for chosen in solver.extensions():
            for rest in _product([replays[other] for _, other in others]):
                extension = self._join(zip(groups, [chosen, *rest], strict=True))
                assert extension is not None
                yield extension

    def find(self, argument: int, inside: bool, whole: bool = True) -> Extension | None:
        """An extension that has the argument `inside` it, or that has not.

        Unless `whole`, the result may be only a part of one, which shows that there is one.
        """
        needs_the_rest = whole or self._name == "stable"  # another part may have no extension
        if argument not in (left_open := set(self._open)):
            if (argument in self._settled) != inside:
                return None
            return self.some if needs_the_rest else self._settled

        if self._name in _DIRECTIONAL:
            members = sorted(reachable([argument], lambda x: left_open.intersection(self.graph[x])))
            solver = self._solver_of(restrict(self.graph, members))
            found = self._join([(members, solver.find(members.index(argument), inside))])
            return (
                Solver(self.graph, self._name, found).some if whole and found is not None else found
            )

        (members, shape), *others = sorted(self._groups, key=lambda part: argument not in part[0])
        chosen = self._solver_of(shape).find(members.index(argument), inside)
        rest = ((some, self._solver_of(one).some) for some, one in others if needs_the_rest)
        return self._join(chain([(members, chosen)], rest))


def _some_first(solver: Semantics) -> Iterator[Extension]:
    """A part's extensions, with its cached one first, so that its search starts only if needed."""
    assert solver.some is not None
    yield solver.some
    yield from (extension for extension in solver.extensions() if extension != solver.some)


def _product(replays: list[Iterator[Extension]]) -> Iterator[list[Extension]]:
    """`itertools.product`, but lazy. A copy of a `tee` replays it."""
    running = [copy(replay) for replay in replays]
    chosen = list(map(next, running))
    while True:
        yield chosen
        for place, stream in enumerate(running):
            if (following := next(stream, None)) is not None:
                chosen[place] = following
                break
            running[place] = copy(replays[place])
            chosen[place] = next(running[place])
        else:
            return


# The tasks as plain functions, which a time limit can send to another process.


def some_extension(graph: Graph, name: str) -> Extension | None:
    return Solver(graph, name).some


def count_extensions(graph: Graph, name: str) -> int:
    return Solver(graph, name).count


def find_extension(graph: Graph, name: str, x: int, inside: bool, whole: bool) -> Extension | None:
    return Solver(graph, name).find(x, inside, whole)


def every_extension(graph: Graph, name: str) -> list[Extension]:
    """All extensions at once. Raises `LimitError` if that list would exhaust the memory."""
    extensions, size = [], 0
    for extension in Solver(graph, name).extensions():
        extensions.append(extension)
        size += max(len(extension), 1)
        if size > MOST_LISTED:
            raise LimitError(
                f"the list of extensions passes the limit of {MOST_LISTED:,} names",
                "count them, ask about one argument, or take them lazily in Python",
            )
    return extensions
