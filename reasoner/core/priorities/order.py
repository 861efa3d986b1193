"""A pre-order on rules: two are strictly ranked, of equal rank, or unrelated."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from norms_dsl import NormError, Program
from norms_dsl.caching import cached_property
from norms_dsl.graphs import shortest_path, strong_components
from reasoner.errors import RulebookError, UnknownNameError
from reasoner.io.dot import Arrow, Box, to_dot

Pair = tuple[str, str]


@dataclass(frozen=True)
class Priorities:
    """A pre-order on rules. Rules of equal priority form a *rank*.

    Attributes:
        ranks: The rules of each rank. No rank comes after one that it outranks.
        below: A bit set for each rank. Bit j of `below[i]` says that rank i outranks rank j.
    """

    ranks: tuple[tuple[str, ...], ...]
    below: tuple[int, ...]

    @classmethod
    def of(cls, rules: Sequence[str], above: Iterable[Pair], equal: Iterable[Pair]) -> Self:
        """Make the least pre-order that has the given priorities.

        Args:
            rules: The names of the rules.
            above: Pairs in which the first rule outranks the second.
            equal: Pairs of rules of equal rank.

        Raises:
            UnknownNameError: If a pair has a name that is not among the rules.
            RulebookError: If a rule would outrank itself.
        """
        above = list(above)
        equal = list(equal)
        under: dict[str, list[str]] = {rule: [] for rule in rules}  # those directly below or level
        for high, low in (*above, *equal, *((second, first) for first, second in equal)):
            for name in (high, low):
                if name not in under:
                    raise UnknownNameError.among(name, "rule", under)
            under[high].append(low)

        ranks = _ranks(rules, under)
        place = {rule: number for number, rank in enumerate(ranks) for rule in rank}
        for high, low in above:
            if place[high] == place[low]:
                cycle = [high, *shortest_path(low, high, under.__getitem__)]
                shown = " -> ".join(f"`{rule}`" for rule in cycle)
                message = f"the priorities go round in a cycle: {shown}"
                raise RulebookError(message, "nothing can rank above itself")

        # Take the transitive closure, from the lowest rank upwards.
        below = [0] * len(ranks)
        for high, low in sorted(above, key=lambda pair: -place[pair[0]]):
            below[place[high]] |= (1 << place[low]) | below[place[low]]
        return cls(ranks, tuple(below))

    @classmethod
    def of_program(cls, program: Program) -> Self:
        """Make the order that a program's `priority` lines put on its bans and duties.

        With no such lines, they are all of one rank.
        """
        duties = [name for name, norm in program.norms.items() if norm.modality != "permit"]
        pairs: dict[str, list[Pair]] = {">": [], "=": []}
        for line in program.priorities:
            for (high, low), operator in zip(pairwise(line.names), line.operators, strict=True):
                pairs[operator].append((high.text, low.text))
        equal = pairs["="] if program.priorities else pairwise(duties)
        return cls.of(list(program.norms), pairs[">"], equal).among(set(duties))

    @cached_property
    def places(self) -> dict[str, int]:
        """The index of each rule's rank, with the highest rules first."""
        return {rule: place for place, rank in enumerate(self.ranks) for rule in rank}

    def outranks(self, high: str, low: str) -> bool:
        """Whether the rule `high` has strictly higher priority than the rule `low`."""
        return bool((self.below[self._place(high)] >> self._place(low)) & 1)

    def are_level(self, one: str, other: str) -> bool:
        """Whether two rules are of equal rank."""
        return self._place(one) == self._place(other)

    def steps(self) -> Iterator[tuple[int, int]]:
        """Yield the edges of the Hasse diagram: the index of a rank, and of one just below it."""
        for high, remaining in enumerate(self.below):
            while remaining:
                low = (remaining & -remaining).bit_length() - 1  # the lowest bit that is set
                yield high, low
                remaining &= ~((1 << low) | self.below[low])

    def strict_pairs(self) -> list[Pair]:
        """Return each pair of a rule and one in a rank just below it.

        These imply all other strict priorities, even if it is forgotten which rules are level.
        """
        return [
            (high, low)
            for upper, lower in self.steps()
            for high in self.ranks[upper]
            for low in self.ranks[lower]
        ]

    def among(self, rules: Collection[str]) -> Self:
        """Return the same order, restricted to these rules. Ranks that become empty are dropped."""
        ranks = [tuple(rule for rule in rank if rule in rules) for rank in self.ranks]
        below = list(self.below)
        for place in reversed(range(len(ranks))):
            if not ranks[place]:
                del ranks[place], below[place]
                below = [_without_bit(bits, place) for bits in below]
        return type(self)(tuple(ranks), tuple(below))

    def chain(self) -> tuple[tuple[str, ...], ...]:
        """Return the ranks, from the highest, having checked that they are totally ordered.

        Raises:
            NormError: If some rank does not outrank the next.
        """
        for (higher, *_), (lower, *_) in pairwise(self.ranks):
            if not self.outranks(higher, lower):
                raise NormError(
                    f"the `priority` lines leave `{higher}` and `{lower}` unranked",
                    "an agent needs a chain of ranks: relate the two with `>` or `=`",
                )
        return self.ranks

    def _place(self, rule: str) -> int:
        """Return the index of a rule's rank. Raises `UnknownNameError` if there is no such rule."""
        try:
            return self.places[rule]
        except (KeyError, TypeError):
            raise UnknownNameError.among(rule, "rule", self.places) from None


def _ranks(rules: Sequence[str], under: dict[str, list[str]]) -> tuple[tuple[str, ...], ...]:
    """Group rules into ranks, which are the strong components of the graph `under`.

    The ranks are sorted by their depth below the top. Rules within a rank, and ranks of one depth,
    keep the order of `rules`.
    """
    position = {rule: index for index, rule in enumerate(rules)}
    depths = dict.fromkeys(rules, 0)
    by_depth = []
    for rank in reversed(strong_components(rules, under.__getitem__)):  # from the top
        rank.sort(key=position.__getitem__)
        depth = max(depths[rule] for rule in rank)
        by_depth.append((depth, position[rank[0]], tuple(rank)))
        for rule in rank:
            for low in under[rule]:
                depths[low] = max(depths[low], depth + 1)
    return tuple(rank for _, _, rank in sorted(by_depth))


def _without_bit(bits: int, index: int) -> int:
    """Delete one bit from a bit set, moving each higher bit down by one."""
    lower = bits & ((1 << index) - 1)
    higher = bits >> (index + 1)
    return (higher << index) | lower


def priorities_to_dot(priorities: Priorities) -> str:
    """Return a Graphviz graph with a box for each rank, and an arrow to each rank just below it."""
    boxes = {
        place: Box(" = ".join(rank), is_norm=True) for place, rank in enumerate(priorities.ranks)
    }
    arrows = (Arrow(high, low) for high, low in priorities.steps())
    return to_dot(boxes, arrows, downwards=True)
