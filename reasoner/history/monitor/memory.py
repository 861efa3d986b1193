"""What a case remembers, in the smallest form that still tells its futures apart.

Steps and times become ages, what has left its window is dropped, and a count stops at its cap. So
two histories that can make no difference to any later verdict mostly have the same memory.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

from norms_dsl import NormError
from norms_dsl.syntax.printer import show_deadline, show_name
from reasoner.history import instructions as i
from reasoner.history.monitor.stepping import CLOCK, STEPS, Slot, State, Stepper

MAX_DIGITS = 10_000
_FEW_GROUPS = 32


class Part(NamedTuple):
    """The memory of one `term` or deadline, which `read(state, clock)` gives.

    `features` sums one up in a fixed count of numbers, for a neural network. If it has finitely
    many values whatever the facts, `digits` spells one as whole numbers that are below the `sizes`.
    """

    term: str
    read: Callable[[State, Any], Hashable]
    features: Callable[[Any], Sequence[float]]
    sizes: Sequence[int] | None = None
    digits: Callable[[Any], Iterable[int]] = tuple


class Memory:
    """Reads the states of one program's monitors."""

    def __init__(self, stepper: Stepper) -> None:
        self.parts = [_part(slot) for slot in stepper.slots if slot.group is None]
        for group, place in stepper.group_places.items():
            inner = [_part(slot) for slot in stepper.slots if slot.group == group]
            self.parts.append(_grouped(group, place, inner, stepper.start_of(group)))
        if first := next((x for x in stepper.recipe.duties.values() if x.opens_first), None):
            self.parts.append(Part(_title(first), lambda state, _: (state[STEPS] > 0,), list, [2]))
        totals = (
            slot.instruction for slot in stepper.slots if isinstance(slot.instruction, i.Total)
        )
        self._endless = [
            one.term for one in totals if one.window.most is None and _cap(one) is None
        ]

    def of(self, state: State) -> tuple[Hashable, ...]:
        return tuple([part.read(state, state[CLOCK]) for part in self.parts])

    def require_bounded(self) -> None:
        """Raise if a total can grow for ever, even where the facts take only a few values."""
        if self._endless:
            raise NormError(
                f"the rules' memory is not finite, because of `{self._endless[0]}`",
                "give it a window, as in `within 20 steps`, or compare a count only with constants",
            )

    def sizes(self) -> list[int]:
        """The sizes of `digits`. Raises `NormError`, naming a term, if there are none."""
        self.require_bounded()
        if endless := next((part for part in self.parts if part.sizes is None), None):
            raise NormError(
                f"the rules' memory is not finite, or is too large, because of `{endless.term}`",
                f"an observation holds flags, choices and counts, over up to {MAX_DIGITS:,} steps",
            )
        return [size for part in self.parts for size in part.sizes or ()]

    def digits(self, memory: Sequence[Hashable]) -> list[int]:
        return [
            int(x) for part, one in zip(self.parts, memory, strict=True) for x in part.digits(one)
        ]

    def features(self, memory: Sequence[Hashable]) -> list[float]:
        """As many numbers for every memory, whether or not it is finite."""
        return [
            x for part, one in zip(self.parts, memory, strict=False) for x in part.features(one)
        ]

    def most_varied(self, memories: Iterable[Sequence[Hashable]]) -> str:
        """The term that has the most values among these memories."""
        counts = [len(set(column)) for column in zip(*memories, strict=False)]
        return self.parts[counts.index(max(counts[: len(self.parts)]))].term


def _part(slot: Slot) -> Part:
    instruction, _, place = slot
    match instruction:
        case i.Previous():
            sizes = instruction.values and [instruction.values]
            return Part(
                instruction.term,
                lambda state, _: (_plain(state[place]),),
                lambda memory: _as_numbers(memory[0]),
                sizes or None,
            )
        case i.Latest():
            return _latest(instruction, place)
        case i.Total():
            return _total(instruction, place)
    return _duties(instruction, place)


def _latest(latest: i.Latest, place: int) -> Part:
    """The ages of the latest step that is old enough and of those that are not, with their
    values.
    """
    least, most = latest.window.least, latest.window.most

    def read(state: State, clock: Any) -> Hashable:
        now, hits = (
            _next(latest.window, state, clock),
            [state[place], *(state[place + 1] if least else ())],
        )
        aged = [(0 if most is None else now - x[0], _plain(x[1])) for x in hits if x]
        ripe = [(age, value) for age, value in aged if age >= least][-1:]
        return *(x for x in ripe if most is None or x[0] <= most), *(
            x for x in aged if x[0] < least
        )

    def digits(hits: Sequence[tuple[int, int]]) -> list[int]:
        """The ripe step's age, from 1, and its value; then 1 more than the value at each
        lower age.
        """
        ripe = next(((age + 1, value) for age, value in hits if age >= least), (0, 0))
        waiting = {age: value + 1 for age, value in hits}
        return [*ripe[: 1 + (values > 1)], *(waiting.get(age, 0) for age in range(1, least))]

    def features(hits: Sequence[tuple[int, Any]]) -> list[float]:
        """Of the oldest step: its age and value. Then the number of steps, and the least age."""
        (age, value), youngest = hits[0] if hits else (0, None), hits[-1][0] if hits else 0
        return [age, *_as_numbers(value), len(hits), youngest]

    values = latest.values or 0
    is_finite = values and latest.window.in_steps and least < MAX_DIGITS
    sizes = (
        [(most or 0) + 2, *[values] * (values > 1), *[values + 1] * (least - 1)]
        if is_finite
        else None
    )
    return Part(latest.term, read, features, sizes, digits)


def _total(total: i.Total, place: int) -> Part:
    least, most, cap = total.window.least, total.window.most, _cap(total)
    if most is None:
        return Part(
            total.term,
            lambda state, _: (min(state[place].total, math.inf if cap is None else cap),),
            lambda memory: [float(memory[0])],
            [(cap or 0) + 1],
        )

    def read(state: State, clock: Any) -> Hashable:
        """The ages of the steps in the window. Of a count's, only the youngest few can matter."""
        now, running = _next(total.window, state, clock), state[place]
        aged = [
            (now - then, x) for then, x in (*running.inside, *running.waiting) if now - then <= most
        ]
        ripe = [one for one in aged if one[0] >= least]
        return *(ripe if cap is None else ripe[-cap:]), *aged[len(ripe) :]

    def digits(aged: Sequence[tuple[int, int]]) -> list[int]:
        ages = [age for age, _ in reversed(aged)]
        return ages + [0] * (length - len(ages))

    def features(aged: Sequence[tuple[int, Any]]) -> list[float]:
        """The total, and the ages of its oldest and youngest steps."""
        return [float(sum(x for _, x in aged)), aged[0][0], aged[-1][0]] if aged else [0, 0, 0]

    length = min(most, (cap or most) + least)
    is_finite = total.is_count and total.window.in_steps and length <= MAX_DIGITS
    return Part(total.term, read, features, [most + 1] * length if is_finite else None, digits)


def _duties(owe: i.Owe, place: int) -> Part:
    """How long each open duty has left, and for a repair whether its debate last let it stand."""
    steps, is_on_clock = owe.deadline.steps, owe.deadline.is_on_clock

    def read(state: State, clock: Any) -> Hashable:
        now = clock if is_on_clock else state[STEPS]
        left = tuple([0 if due is None else due - now for due, _, _ in state[place]])
        return left, bool(owe.primary and state[place + 1])

    def digits(memory: tuple[Sequence[int], bool]) -> list[int]:
        left, stood = set(memory[0]), memory[1]
        return [*(n in left for n in range(length)), *[stood] * bool(owe.primary)]

    def features(memory: tuple[Sequence[int], bool]) -> list[float]:
        """Whether a duty is open, how many are, and how long the first has left."""
        left, stood = memory
        return [bool(left), len(left), left[0] if left else 0, stood]

    length = 1 if steps is None else steps
    sizes = None if is_on_clock or length > MAX_DIGITS else [2] * (length + bool(owe.primary))
    return Part(_title(owe), read, features, sizes, digits)


def _grouped(group: i.Group, place: int, inner: list[Part], start: State) -> Part:
    """The memory of each group of a `per` that has any. Where its key is unknown, none matters."""
    blank = tuple(part.read(start, 0) for part in inner)

    def read(state: State, clock: Any) -> Hashable:
        groups = ((key, own) for key, own in state[place].items() if key is not None)
        memories = (
            (_plain(key), tuple(part.read(own, clock) for part in inner)) for key, own in groups
        )
        return tuple(sorted(one for one in memories if one[1] != blank))

    def digits(groups: Any) -> list[int]:
        memories = (dict(groups).get(key, blank) for key in range(group.keys or 0))
        return [
            x
            for one in memories
            for part, own in zip(inner, one, strict=True)
            for x in part.digits(own)
        ]

    def features(groups: Any) -> list[float]:
        """Each group's, if there are few. Otherwise their number, and the highest of each
        feature.
        """

        def of(memory: Any) -> list[float]:
            return [x for part, own in zip(inner, memory, strict=True) for x in part.features(own)]

        if group.keys and group.keys <= _FEW_GROUPS:
            return [x for key in range(group.keys) for x in of(dict(groups).get(key, blank))]
        each = [of(memory) for _, memory in groups] or [of(blank)]
        return [len(groups), *map(max, zip(*each, strict=True))]

    is_finite = group.keys and all(part.sizes is not None for part in inner)
    sizes = [size for part in inner for size in part.sizes or ()] * (group.keys or 0)
    return Part(group.term, read, features, sizes if is_finite else None, digits)


def _next(window: i.Window, state: State, clock: Any) -> Any:
    """The earliest that the next step can be, in the window's unit."""
    return state[STEPS] if window.in_steps else clock


def _cap(total: i.Total) -> int | None:
    return total.cap if total.is_count else None


def _plain(value: Any) -> Any:
    """A reading in a form that is equal, and prints the same, wherever it has the same effect."""
    if isinstance(value, float):
        return value + 0.0 if value == value else None
    return int(value) if isinstance(value, bool) else value


def _as_numbers(value: Any) -> list[float]:
    """Whether a reading is a known, finite number; and that number."""
    is_number = isinstance(value, Real) and abs(float(value)) < math.inf
    return [is_number, float(value) if is_number else 0.0]


def _title(owe: i.Owe) -> str:
    return f"{show_name(owe.norm)}: ... {show_deadline(owe.deadline)}"
