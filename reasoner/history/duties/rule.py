"""The compiled description of a norm with a deadline, which says where its duties read a step.

A *slot* is the number of one of a step's variables. A *duty* is one instance of the norm, and a
*repair* is a norm whose duties open when those of another, its *primary*, are missed. A duty's
*origin* is the step whose trigger opened it, or opened the first duty of its chain of repairs.

A *match*, such as `per bill`, says which duties a step is about: those whose origin's *earlier* key
equals the step's *present* key. A key is *doubted* if a missing reading could change it.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from norms_dsl.syntax.expressions import Expr
from reasoner.core.calendar.spans import Span
from reasoner.history.expressions import Slot, Value, Values
from reasoner.history.keys import Key, KeySide


class Keys(NamedTuple):
    """The keys of one step, for one norm.

    Attributes:
        present: Its present key for each of the norm's `all_matches`.
        doubted: A bit for each of those that a missing reading could change.
        earlier: The keys that a duty remembers if this step is its origin, for its repairs too.
        earlier_doubted: A bit for each of those that is unknown, or could change.
        spellings: The readings of the keys that are shown to users, as this step gave them.
    """

    present: tuple[Key, ...]
    doubted: int
    earlier: tuple[Key, ...]
    earlier_doubted: int
    spellings: tuple[Value, ...]


class DutyMatch(NamedTuple):
    """A match of a norm, of an attack on it, or of its pause.

    Attributes:
        present: Where a step's variables hold its present key.
        place: The index in `Keys.earlier` of the key that it is compared with.
        is_across: Whether it also matches the duties of other cases.
    """

    present: KeySide
    place: int
    is_across: bool


class ShownKey(NamedTuple):
    """One part of a norm's own key: its `expression`, and its `place` in `Keys.spellings`."""

    expression: Expr
    place: int


@dataclass(frozen=True, slots=True)
class Origins:
    """What a duty remembers of the step that opened it. A norm shares this with its repairs.

    Attributes:
        keys: Where that step's variables hold each earlier key.
        spellings: The variable of each key part that is shown to users, before it is normalised.
    """

    keys: list[KeySide]
    spellings: list[Slot]


@dataclass(frozen=True, slots=True)
class Deadline:
    """When a duty falls due.

    Attributes:
        word: `within`, `by`, `before` or `eventually`.
        steps: The N of `within N steps`.
        is_on_clock: Whether it falls due at a time.
        span: How that time is counted, such as in months or in working days.
        amount: The variable with the length to count, in the span's unit. For `by`, it has the
            time.
        length: That amount, if it is a literal; and otherwise 0.
        is_loose: Whether a duty that is in doubt could be due at any later time.
    """

    word: str
    steps: int | None
    is_on_clock: bool
    span: Span
    amount: Slot
    length: int
    is_loose: bool

    def due(self, step: Value, clock: Value, amount: Value) -> Value:
        """Return the clock or the step at which a duty that opens at this one is due.

        That is None under `before` and `eventually`. The arguments may be numbers or NumPy columns.
        """
        if self.is_on_clock:
            return self.span.deadline(clock, amount)
        return None if self.steps is None else step + self.steps


@dataclass(frozen=True, slots=True)
class Rule:
    """One norm with a deadline.

    Attributes:
        norm: Its name.
        deadline: When its duties fall due.
        opens_after: Whether its trigger opens a duty at the end of the step.
        opens_first: Whether it has no trigger, so that a case's first step opens its one duty.
        primary: The norm that it repairs, if any.
        opens_between: Whether the primary is due on the clock, so that repairs open between steps.
        has_repairs: Whether another norm repairs it.
        matches: Its own match and those of its attacks; none at all if neither has one.
        can_pause: Whether it has a `paused while`.
        all_matches: Its `matches`; and then that of its pause, unless that reaches a whole case.
        origins: What its duties remember.
        shown_key: The parts of its own key.
        is_global: Whether it, or a norm that shares its `origins`, goes across cases. Time then
            passes for all its cases together.
        can_doubt: Whether some facts could put one of its duties in doubt.
        is_asked: Whether some condition tests its status.
        hearing_slots: The variables with the bytes of a `Hearing`: the trigger, the act, the
            `before` condition, the pause's condition, and then the norm's labels.
        atoms: The variables for the atoms of `circuit.Duties`, in the order of `report.atoms`.
        ended: The variable for the duties that a step has ended.
        breaches: The variable for those that have just been missed, which its repairs read.
    """

    norm: str
    deadline: Deadline
    opens_after: bool
    opens_first: bool
    primary: str | None
    opens_between: bool
    has_repairs: bool
    matches: tuple[DutyMatch, ...]
    can_pause: bool
    all_matches: tuple[DutyMatch, ...]
    origins: Origins
    shown_key: tuple[ShownKey, ...]
    is_global: bool
    can_doubt: bool
    is_asked: bool
    hearing_slots: tuple[Slot, ...]
    atoms: range
    ended: Slot
    breaches: Slot

    @property
    def has_keys(self) -> bool:
        """Whether its duties remember any keys, so that each step's `Keys` are needed."""
        return bool(self.origins.keys)

    @property
    def pause_match(self) -> DutyMatch | None:
        """The match of its `paused while`, or None if no pause goes by one."""
        return self.all_matches[-1] if len(self.all_matches) > len(self.matches) else None

    @property
    def key_slots(self) -> list[Slot]:
        """The variables that `keys_of` reads."""
        sides = [match.present for match in self.all_matches]
        if self.primary:
            return [slot for side in sides for slot in side.slots]
        slots = (slot for side in (*sides, *self.origins.keys) for slot in side.slots)
        return list(dict.fromkeys([*slots, *self.origins.spellings]))

    def keys_of(self, values: Values, is_origin: bool) -> Keys:
        """Read a step's keys from its variables.

        The earlier keys are read only if `is_origin` says that the step opens a duty. A repair
        never reads them, since it takes those of the missed duty.
        """
        present, doubted = [], 0
        for number, match in enumerate(self.all_matches):
            present.append(match.present.of(values))
            doubted |= values[match.present.doubted] << number
        if not is_origin or self.primary:
            return Keys(tuple(present), doubted, (), 0, ())
        earlier, earlier_doubted = [], 0
        for place, side in enumerate(self.origins.keys):
            earlier.append(side.of(values))
            earlier_doubted |= (values[side.unknown] or values[side.doubted]) << place
        spellings = tuple([values[slot] for slot in self.origins.spellings])
        return Keys(tuple(present), doubted, tuple(earlier), earlier_doubted, spellings)

    def doubts_origin(self, keys: Keys | None) -> bool:
        """Whether any earlier key that this norm's matches use is unknown or doubted."""
        if keys is None or not keys.earlier_doubted:
            return False
        return any(keys.earlier_doubted >> match.place & 1 for match in self.all_matches)


CaseKey = Hashable  # names a case: by its readings in a monitor, and by a number in an audit
