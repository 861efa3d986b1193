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
    """`ranks` hold rules of equal rank, and none comes after one that it outranks.

    Bit j of `below[i]` says that rank i outranks rank j.
    """

    ranks: tuple[tuple[str, ...], ...]
    below: tuple[int, ...]

    @classmethod
    def of(cls, rules: Sequence[str], above: Iterable[Pair], equal: Iterable[Pair]) -> Self:
        """The least pre-order in which each of `above` is strict and each of `equal` a tie."""
        above, equal = list(above), list(equal)
        under: dict[str, list[str]] = {rule: [] for rule in rules}
        for high, low in (*above, *equal, *((b, a) for a, b in equal)):
            for name in (high, low):
                if name not in under:
                    raise UnknownNameError.among(name, "rule", under)
            under[high].append(low)
        order = {rule: place for place, rule in enumerate(rules)}
        depths, by_depth = dict.fromkeys(rules, 0), []
        for rank in reversed(strong_components(rules, under.__getitem__)):
            rank.sort(key=order.__getitem__)
            by_depth.append((depth := max(depths[rule] for rule in rank), order[rank[0]], rank))
            depths |= {low: max(depths[low], depth + 1) for rule in rank for low in under[rule]}
        ranks = tuple(tuple(rank) for *_, rank in sorted(by_depth))
        place = {rule: n for n, rank in enumerate(ranks) for rule in rank}
        for high, low in above:
            if place[high] == place[low]:
                cycle = [high, *shortest_path(low, high, under.__getitem__)]
                message = "the priorities go round in a cycle: " + " -> ".join(map(_shown, cycle))
                raise RulebookError(message, "nothing can rank above itself")
        below = [0] * len(ranks)
        for high, low in sorted(above, key=lambda pair: -place[pair[0]]):
            below[place[high]] |= 1 << place[low] | below[place[low]]
        return cls(ranks, tuple(below))

    @classmethod
    def of_program(cls, program: Program) -> Self:
        """Among its bans and duties. With no `priority` lines, they are all of one rank."""
        duties = [name for name, norm in program.norms.items() if norm.modality != "permit"]
        pairs: dict[str, list[Pair]] = {">": [], "=": []}
        for line in program.priorities:
            for (high, low), operator in zip(pairwise(line.names), line.operators, strict=True):
                pairs[operator].append((high.text, low.text))
        equal = pairs["="] if program.priorities else pairwise(duties)
        return cls.of(list(program.norms), pairs[">"], equal).among(set(duties))

    @cached_property
    def places(self) -> dict[str, int]:
        """Each rule, from the highest, with the number of its rank."""
        return {rule: place for place, rank in enumerate(self.ranks) for rule in rank}

    def outranks(self, high: str, low: str) -> bool:
        return bool(self.below[self._place(high)] >> self._place(low) & 1)

    def are_level(self, one: str, other: str) -> bool:
        return self._place(one) == self._place(other)

    def steps(self) -> Iterator[tuple[int, int]]:
        """The pairs of ranks with none between them: the edges of the Hasse diagram."""
        for high, rest in enumerate(self.below):
            while rest:
                low = (rest & -rest).bit_length() - 1
                yield high, low
                rest &= ~(1 << low | self.below[low])

    def strict_pairs(self) -> list[Pair]:
        """Enough of the strict priorities to imply the rest, even if all ties were forgotten."""
        return [(a, b) for i, j in self.steps() for a in self.ranks[i] for b in self.ranks[j]]

    def among(self, rules: Collection[str]) -> Self:
        """The same order, on these rules only."""
        ranks = [tuple(rule for rule in rank if rule in rules) for rank in self.ranks]
        below = list(self.below)
        for place in reversed(range(len(ranks))):
            if not ranks[place]:
                del ranks[place], below[place]
                below = [bits & (1 << place) - 1 | bits >> place + 1 << place for bits in below]
        return type(self)(tuple(ranks), tuple(below))

    def chain(self) -> tuple[tuple[str, ...], ...]:
        """The ranks, if each outranks the next."""
        for (higher, *_), (lower, *_) in pairwise(self.ranks):
            if not self.outranks(higher, lower):
                raise NormError(
                    f"the `priority` lines leave `{higher}` and `{lower}` unranked",
                    "an agent needs a chain of ranks: relate the two with `>` or `=`",
                )
        return self.ranks

    def _place(self, rule: str) -> int:
        if rule not in self.places:
            raise UnknownNameError.among(rule, "rule", self.places)
        return self.places[rule]


def _shown(name: str) -> str:
    return f"`{name}`"


def priorities_to_dot(priorities: Priorities) -> str:
    """A box for each rank, with an arrow to each rank just below it."""
    boxes = {n: Box(" = ".join(rank), is_norm=True) for n, rank in enumerate(priorities.ranks)}
    return to_dot(boxes, (Arrow(*step) for step in priorities.steps()), downwards=True)
