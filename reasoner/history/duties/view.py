"""A case's duties as an agent observes them: how long each has left, and what its keys are.

A *memory* is a hashable summary of the duties of one norm in one case, which a `Book` holds. It can
be encoded as `digits`, if it has finitely many values, and summarised as `features` for a neural
network. A duty's *keys* are the values of its norm's `per`. A *repair* is a norm whose duties open
when those of another are missed, unless the attacks of the case's last step cancel them.

`book.last` is that last step's `Hearing` and keys, kept only if it could cancel or pause a repair.
The hearing's `endings` say how its attacks would end a duty, or None if they would not. They are
indexed by a bit for each match by which the step is about the duty, so with no match the index is
1. A rule has a `primary` if it is a repair. A *possible* duty is one that might be open, had no
reading been missing.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import product
from math import prod

from reasoner.history.duties.ledger import Book, Duty
from reasoner.history.duties.pausing import time_left
from reasoner.history.duties.rule import Rule
from reasoner.history.keys import Key, KeySide
from reasoner.history.operators.window import MAX_DIGITS, MemoryPart, plain

FEW_KEYS = 32  # each of which has features of its own

_ENDINGS = (None, "defeated", "undecided")


class DutyView:
    """Builds and encodes the memories of one norm with a deadline.

    A memory is a tuple of:

    1. The open duties that are running. Each is the steps or the time that it has left; or, if the
    norm has keys, a pair of that and its keys.
    2. Whether a repair would open now, which is false for a norm that is no repair. Where that
    depends on keys, it is a pair of the last step's endings and its keys.
    3. Only with a `paused while`: a pair of the paused duties, and whether a repair would open
    paused.
    """

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._origin_keys = _every_combination(rule.origins.keys)
        self._present_keys = _every_combination([match.present for match in rule.matches])
        self._step_counts = 1 if rule.deadline.steps is None else rule.deadline.steps

    def memory(self, book: Book | None, steps: int, clock: int) -> MemoryPart:
        """Return the memory of a case with this book, which has had `steps` steps up to `clock`."""
        duties = book.open if book else ()
        if self._rule.can_pause:
            running = [duty for duty in duties if duty.due is not None]
            paused = [duty for duty in duties if duty.due is None]
            last_pauses = bool(book and book.last and book.last[0].pauses)
            in_pause = self._listed(paused, clock), last_pauses
            return *self._with_repairs(self._listed(running, clock), book), in_pause
        now = clock if self._rule.deadline.is_on_clock else steps
        return self._with_repairs(self._listed(duties, now), book)

    def _listed(self, duties: Iterable[Duty], now: int) -> MemoryPart:
        """Return what each duty has left at `now`, with its keys if any, in a fixed order."""
        rule = self._rule
        left = partial(time_left, rule) if rule.can_pause else _remaining
        if rule.has_keys:
            return tuple(sorted([(left(duty, now), _keys(duty)) for duty in duties], key=repr))
        return tuple(sorted([left(duty, now) for duty in duties]))

    def _with_repairs(self, listed: MemoryPart, book: Book | None) -> MemoryPart:
        """Pair the listed duties with whether a repair would open after the case's last step."""
        rule = self._rule
        if not rule.primary or not book or not book.last:
            return listed, bool(rule.primary)
        hearing, keys = book.last
        if keys is None or not rule.all_matches:
            return listed, hearing.endings[1] is None
        return listed, (tuple(hearing.endings), plain(keys.present))

    def doubts(self, book: Book | None, steps: int, clock: int) -> Hashable:
        """Return what `memory` leaves out: the state that can put a later step in doubt.

        It changes no status, and is None if there is none.
        """
        if book is None or not self._rule.can_doubt:
            return None
        now = clock if self._rule.deadline.is_on_clock else steps
        doubted = frozenset(
            (_remaining(duty, now), _keys(duty), duty.keys and duty.keys.earlier_doubted)
            for duty in book.open
            if duty.in_doubt
        )
        possible = frozenset(_remaining(duty, now) for duty in book.possible)
        last = book.last and (book.last[0].said, book.last[1] and book.last[1].doubted)
        return (doubted, possible, last) if doubted or possible or last else None

    @property
    def sizes(self) -> Sequence[int] | None:
        """How many values each of the `digits` can have, or None if there is no finite encoding."""
        rule, origins, presents = self._rule, self._origin_keys, self._present_keys
        if (
            rule.deadline.is_on_clock
            or not origins
            or len(origins) * self._step_counts > MAX_DIGITS
        ):
            return None
        sizes = [2] * (len(origins) * self._step_counts)
        if rule.primary:
            sizes.append(2)
        if rule.primary and rule.matches:
            if not presents:
                return None
            sizes += [len(_ENDINGS)] * 2 ** len(rule.matches) + [len(presents)]
        return sizes

    def digits(self, memory: MemoryPart) -> Iterable[int]:
        """Encode a memory as whole numbers.

        There is a flag for each key and each number of steps left, which says that such a duty is
        open. A repair adds a flag for whether it would surely open; and if it has matches, the last
        step's endings and the index of its keys.

        For example, under `within 3 steps` with no key, one open duty with 1 step left gives 0, 1,
        0.
        """
        rule = self._rule
        duties, last = memory
        found = set(duties) if rule.has_keys else {(left, ()) for left in duties}
        digits = [
            (left, keys) in found for keys in self._origin_keys for left in range(self._step_counts)
        ]
        if not rule.primary:
            return digits
        if not rule.matches:
            return [*digits, last]
        if last is True:
            return [*digits, True, *[0] * 2 ** len(rule.matches), 0]
        endings, present = last
        return [*digits, False, *map(_ENDINGS.index, endings), self._present_keys.index(present)]

    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Summarise a memory: `_by_key` of its duties, and whether a repair would surely open.

        With a `paused while`, it adds the same of the paused duties, and whether a repair would
        open paused.
        """
        if self._rule.can_pause:
            running, last, (paused, last_pauses) = memory
            return [*self._by_key(running), last is True, *self._by_key(paused), last_pauses]
        duties, last = memory
        return [*self._by_key(duties), last is True]

    def _by_key(self, duties: MemoryPart) -> list[float]:
        """Return whether any of the listed duties is open, how many are, and the least time left.

        If there are only a few possible keys, it returns those three numbers for each key.
        """
        groups: list[Sequence[int]] = [duties]
        if self._rule.has_keys:
            groups = [[left for left, _ in duties]]
            if 0 < len(self._origin_keys) <= FEW_KEYS:
                groups = [
                    [left for left, duty_keys in duties if duty_keys == keys]
                    for keys in self._origin_keys
                ]
        return [
            feature
            for lefts in groups
            for feature in (bool(lefts), len(lefts), min(lefts, default=0))
        ]


def _remaining(duty: Duty, now: int) -> int:
    """Return the steps or the microseconds until a duty is due, or 0 if it has no deadline."""
    return 0 if duty.due is None else duty.due - now


def _keys(duty: Duty) -> Hashable:
    """Return the keys that a duty remembers, normalised; or an empty tuple."""
    return plain(duty.keys.earlier) if duty.keys else ()


def _every_combination(sides: Sequence[KeySide]) -> list[tuple[Key, ...]]:
    """List every tuple with one key, or None for unknown, for each side; or none if too many."""
    keys_by_side = [side.every_key() for side in sides]
    listed = [
        [*keys, None] if side.parts else keys
        for side, keys in zip(sides, keys_by_side, strict=True)
        if keys
    ]
    if len(listed) < len(sides) or prod(map(len, listed)) > MAX_DIGITS:
        return []
    return list(product(*listed))
