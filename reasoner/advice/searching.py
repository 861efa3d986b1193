"""Advice on more options than can be listed. clingo finds each one when it is asked for.

An *option* gives each chosen input one of the values in its *domain*. Its *picks* are the indices
of those values. An option *breaks* a norm that it violates or leaves in doubt.

Questions to clingo are lists of *literals* that must all hold. A literal is an integer, and its
negative is its negation. There is one for each norm, which holds if the option breaks it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import overload

from reasoner.advice.judging import Changes, Situation
from reasoner.core.overrides import Overrides
from reasoner.core.priorities.order import Priorities
from reasoner.core.solver.options import OptionSearch, Picks
from reasoner.errors import FactError, LimitError

FEW = 16  # up to this many options are given as a plain list
MAX_LISTED = 100_000

Option = dict[str, object]


class ManyOptions(Sequence[Option]):
    """A lazy sequence of options, which are found only as they are read.

    `in`, a loop, and an index or a slice from the start are quick. `len` and `list` need all the
    options, and raise `LimitError` if there are over `MAX_LISTED`.

    Args:
        source: Yields the options.
        contains: Tests whether something is one of them, without listing them.
        is_too_many: Tests quickly whether they are too many to list. It may miss that they are.
    """

    def __init__(
        self,
        source: Iterator[Option],
        contains: Callable[[object], bool],
        is_too_many: Callable[[], bool],
    ) -> None:
        self._source = source
        self._contains = contains
        self._is_too_many = is_too_many
        self._found: list[Option] = []

    def __iter__(self) -> Iterator[Option]:
        index = 0
        while self._find_at_least(index + 1):
            yield self._found[index]
            index += 1

    @overload
    def __getitem__(self, index: int) -> Option: ...
    @overload
    def __getitem__(self, index: slice) -> list[Option]: ...
    def __getitem__(self, index: int | slice) -> Option | list[Option]:
        if isinstance(index, slice):
            start = index.start or 0
            stop = index.stop
            starts_at_end = index.start is None and (index.step or 1) < 0
        else:
            start = index
            stop = index + 1
            starts_at_end = False
        needs_all = starts_at_end or stop is None or min(start, stop) < 0
        self._find_at_least(len(self) if needs_all else max(start, stop) + 1)
        return self._found[index]

    def __len__(self) -> int:
        if self._is_too_many() or self._find_at_least(MAX_LISTED + 1):
            help = "take a slice or loop over them, test one with `in`, or see `required`"
            raise LimitError(f"there are over {MAX_LISTED:,} options, too many to list", help)
        return len(self._found)

    def __bool__(self) -> bool:
        return self._find_at_least(1)

    def __contains__(self, option: object) -> bool:
        return self._contains(option)

    def __eq__(self, other: object) -> bool:
        """Compare with a list of options, in any order."""
        if not isinstance(other, list):
            return self is other
        has_same_length = len(self[: len(other) + 1]) == len(other)
        return has_same_length and all(option in other for option in self)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<over {FEW} options, such as {self[0]}>"

    def _find_at_least(self, count: int) -> bool:
        """Take options from the source until `count` are found, and return whether they were."""
        self._found += islice(self._source, max(0, count - len(self._found)))
        return len(self._found) >= count


class Searcher:
    """Answers questions about every way to give the inputs in `domains` one of their values."""

    def __init__(
        self,
        situation: Situation,
        domains: Mapping[str, Sequence[object]],
        overrides: Overrides,
        priorities: Priorities,
    ) -> None:
        self._situation = situation
        self._domains = domains
        self._priorities = priorities
        sizes = {name: len(values) for name, values in domains.items()}
        self._search = OptionSearch(
            situation.engine, sizes, overrides, lambda picks: situation.state(self._option(picks))
        )
        # The literal for breaking each norm that the choice can affect, highest priority first.
        self._breaks = {
            norm: self._search.broken[norm]
            for norm in priorities.places
            if norm in self._search.broken
        }

    @property
    def affected(self) -> list[str]:
        """The bans and duties that the choice can affect."""
        return list(self._breaks)

    def best(self) -> Sequence[Option]:
        """Return the options that no other is better than: a list if they are few, else lazily."""
        breaks_nothing = self._breaks_exactly(set())
        options = ManyOptions(
            source=map(self._option, self._each_best()),
            contains=self._is_best,
            is_too_many=lambda: self._search.may_exceed(breaks_nothing, MAX_LISTED),
        )
        first = options[: FEW + 1]
        return options if len(first) > FEW else sorted(first, key=self._picks)

    def required(self, permitted: Option) -> Option:
        """Return the values of this permitted option that every permitted option has.

        For each input, it looks for a permitted option with another value. One that is found rules
        out every input on which it differs.
        """
        breaks_nothing = self._breaks_exactly(set())
        shared = dict(enumerate(self._picks(permitted)))  # picks, by the index of their input
        for tested in list(shared):
            if tested in shared:
                differs = -self._search.picking(tested, shared[tested])
                for other in self._search.find([*breaks_nothing, differs]):
                    shared = {index: pick for index, pick in shared.items() if other[index] == pick}
        return {
            name: permitted[name] for index, name in enumerate(self._domains) if index in shared
        }

    def _each_best(self) -> Iterator[Picks]:
        """Yield the picks of each best option.

        Of the options that no earlier answer beats, the lexicographically least in the order of the
        priorities is one of the best, and so is every option that breaks the same norms. Those are
        yielded, they and all that they beat are ruled out, and the search is repeated.
        """
        is_unbeaten = self._search.new_switch()
        while (broken := self._least_broken([is_unbeaten])) is not None:
            yield from self._each_breaking_exactly(broken)
            if not broken:
                return
            self._search.rule_out([is_unbeaten, -self._improves_on(broken)])

    def _each_breaking_exactly(self, broken: set[str]) -> Iterator[Picks]:
        """Yield each option that breaks just these norms, asking for twice as many each time."""
        yielded: set[Picks] = set()
        most = FEW + 1
        while True:
            found = self._search.find(self._breaks_exactly(broken), most)
            yield from (picks for picks in found if picks not in yielded)
            if len(found) < most:
                return
            yielded.update(found)
            most *= 2

    def _least_broken(self, literals: list[int]) -> set[str] | None:
        """Return the norms that the least bad option breaks, or None if no option fits `literals`.

        That option keeps the highest norm if any can, then the next highest, and so on.
        """
        breaks_nothing = self._breaks_exactly(set())
        found = self._search.find([*literals, *breaks_nothing]) or self._search.find(literals)
        if not found:
            return None
        broken = self._broken_by(self._option(found[0]))
        settled = list(literals)
        for norm, breaks in self._breaks.items():
            if norm in broken and (keeping := self._search.find([*settled, -breaks])):
                broken = self._broken_by(self._option(keeping[0]))
            settled.append(breaks if norm in broken else -breaks)
        return broken

    def _improves_on(self, broken: set[str]) -> int:
        """Return a literal for doing better, in some respect, than breaking just these norms.

        It holds of an option that keeps one of them, and breaks no new norm above that one.
        """
        unbroken = [norm for norm in self._breaks if norm not in broken]
        ways = []
        for norm in broken:
            higher = [other for other in unbroken if self._priorities.outranks(other, norm)]
            ways.append([-self._breaks[kept] for kept in (norm, *higher)])
        return self._search.new_switch(*ways)

    def _is_best(self, option: object) -> bool:
        """Return whether this is an option, and no other is better."""
        if not hasattr(option, "items"):  # which a DataFrame's row has too
            return False
        changes = dict(option.items())
        if changes.keys() != self._domains.keys():
            return False
        try:
            self._picks(changes)  # raises unless each value is from its input's domain
            broken = self._broken_by(changes)
        except (FactError, TypeError, ValueError):
            return False
        if not broken:
            return True
        # A better option keeps one of these norms, and breaks a new one only if it keeps a higher.
        is_better = [self._improves_on(broken)]
        for new in self._breaks.keys() - broken:
            higher = [norm for norm in broken if self._priorities.outranks(norm, new)]
            ways = [[-self._breaks[kept]] for kept in (new, *higher)]
            is_better.append(self._search.new_switch(*ways))
        return not self._search.find(is_better)

    def _breaks_exactly(self, broken: set[str]) -> list[int]:
        """Return the literals for breaking these norms and no others."""
        return [breaks if norm in broken else -breaks for norm, breaks in self._breaks.items()]

    def _broken_by(self, option: Changes) -> set[str]:
        """Judge an option, and return the norms that it breaks among those that it can affect."""
        return self._situation.scores(option).keys() & self._breaks.keys()

    def _option(self, picks: Picks) -> Option:
        domains = zip(self._domains.items(), picks, strict=True)
        return {name: values[pick] for (name, values), pick in domains}

    def _picks(self, option: Changes) -> Picks:
        return tuple(values.index(option[name]) for name, values in self._domains.items())
