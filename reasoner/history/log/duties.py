"""The duties of one norm, over columns of steps.

Whether a step would end a duty does not depend on which duties are open. So each duty's fate is
found on its own, by looking ahead to the first step that ends it, and to its deadline.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.program import LABELS, STATUSES
from reasoner.core.inputs.zones import due_after
from reasoner.core.verdict import VALUE_BITS
from reasoner.history.instructions import Owe
from reasoner.history.log.frames import Rows, in_order_of, joined, run_starts, taken

OUTCOMES = (*STATUSES, "closed")  # the last is for a duty under `before` whose case was closed
VIOLATED, PENDING, CLOSED = map(OUTCOMES.index, ("violated", "pending", "closed"))

_SETTLED = ("place", "outcome")
_ENDINGS = {"in": "complied", "out": "defeated", "undecided": "undecided", "absent": "inactive"}
_BY_LABEL = np.array([OUTCOMES.index(_ENDINGS[label]) for label in LABELS])


class Steps(NamedTuple):
    """Some steps, sorted by case: each one's `case`, `step` in that, `clock` and `row` in the log.

    `first` and `end` go by case, and give the range of its steps among these, which may be empty.
    `is_live` says that a case has more to come.
    """

    case: NDArray[Any]
    step: NDArray[Any]
    clock: NDArray[Any]
    row: NDArray[Any]
    first: NDArray[Any]
    end: NDArray[Any]
    is_live: NDArray[np.bool_]


class Ending(NamedTuple):
    """What follows each case's last step: time passes `until` then, or the case is `closed`."""

    until: int | None
    closed: bool


class Outcome(NamedTuple):
    """For each step, the atoms of `circuit.Duties` and the number of duties `missed` at it or
    after.

    `breaches` are the duties that were missed on the clock between steps, and `lapses` those missed
    after a case's last one. `settled` are all that will not be seen again.
    """

    owed: NDArray[np.bool_]
    overdue: NDArray[np.bool_]
    last_chance: NDArray[np.bool_]
    missed: NDArray[Any]
    breaches: Rows
    lapses: Rows
    settled: Rows


class Duties:
    """Follows one norm's duties, and carries the open ones on to the next steps.

    A duty has a `case`, the clock or the step at which it is `due`, and the clock, step and row at
    which it `opened`; between two steps, the row is -1. One that is settled has an `outcome`, and
    its `place` among the steps.
    """

    def __init__(self, owe: Owe, cases: int, ending: Ending) -> None:
        self._owe, self._ending = owe, ending
        self.carried: Rows | None = None
        self._stood = np.ones(cases * bool(owe.primary), bool)  # at each case's last step so far

    def follow(self, steps: Steps, values: dict[str, Any], primary: Outcome | None) -> Outcome:
        """`values` has a column for each variable of the instruction."""
        owe, size, is_on_clock = self._owe, len(steps.case), self._owe.deadline.is_on_clock
        stays, labels = values[owe.stays], values[owe.label] & VALUE_BITS
        stands = labels == LABELS.index("in")
        duties = self._arrivals(steps, values, primary, stands)
        start, is_new, end = duties.pop("place"), duties.pop("is_new"), steps.end[duties["case"]]

        stops = np.append(np.flatnonzero(~stays), size)
        stop = stops[np.searchsorted(stops, start)]
        late = self._deadlines(steps, values, duties, start, start + is_new)
        is_missed = (late <= stop if is_on_clock else late < stop) & (late < end)
        place = np.minimum(np.where(is_missed, late, stop), end)
        outcome = np.where(place < end, _BY_LABEL[np.append(labels, 0)[place]], PENDING)
        duties |= {"place": place, "outcome": np.where(is_missed, VIOLATED, outcome)}

        heard_until = np.minimum(place + ~(is_missed & is_on_clock), end)
        owed = _covered(start + is_new, heard_until, size) | (owe.opens_first & (steps.step == 0))
        duties = _distinct(duties)
        missed = taken(duties, duties["outcome"] == VIOLATED)
        is_open = duties["outcome"] == PENDING
        goes_on = is_open & steps.is_live[duties["case"]]
        self.carried = {x: column[goes_on] for x, column in duties.items() if x not in _SETTLED}
        left = self._after_last_steps(steps, taken(duties, is_open & ~goes_on), primary, stands)
        lapses = taken(left, left["outcome"] == VIOLATED)

        overdue, last_chance = np.zeros((2, size), bool)
        overdue[missed["place"]] = is_on_clock
        last_chance[late[late < heard_until]] = owe.last_chance is not None
        misses = np.bincount(np.append(missed["place"], lapses["place"]), minlength=size)
        return Outcome(
            *(owed, overdue, last_chance),
            misses.astype(np.min_scalar_type(misses.max(initial=0))),  # each norm keeps a column
            *(missed, lapses, joined(taken(duties, ~is_open), left)),
        )

    def _arrivals(self, steps: Steps, values: Any, primary: Outcome | None, stands: Any) -> Rows:
        """The duties that are carried or that open, with the `place` at which each is first
        heard.
        """
        owe, places = self._owe, np.flatnonzero(values[self._owe.opens])
        length = int(owe.length) if owe.length.isdigit() else values[owe.length][places]
        duties = self._opened(steps, places, steps.clock[places], length)
        duties |= {"opened_row": steps.row[places], "is_new": np.ones(len(places), bool)}
        if primary and owe.opens_between:
            stood = np.roll(stands, 1)
            is_first = run_starts(steps.case)
            stood[is_first] = self._stood[steps.case[is_first]]
            breaches = taken(primary.breaches, stood[primary.breaches["place"]])
            duties = self._opened(steps, breaches["place"], breaches["due"], int(owe.length))
            duties["is_new"] = np.zeros(len(duties["case"]), bool)
            is_last = np.roll(is_first, -1)
            self._stood[steps.case[is_last]] = stands[is_last]
        if not (carried := self.carried):
            return duties
        is_new = np.zeros(len(carried["case"]), bool)
        return joined(carried | {"place": steps.first[carried["case"]], "is_new": is_new}, duties)

    def _opened(self, steps: Steps, places: Any, clock: Any, length: Any, later: int = 0) -> Rows:
        """Duties that open at these times, and at the steps at these places or one `later`."""
        deadline, step = self._owe.deadline, steps.step[places] + later
        due = step * 0 if deadline.steps is None else step + deadline.steps
        if deadline.is_on_clock:
            due = due_after(clock, length, self._owe.zone, self._owe.is_in_days)
        opened = {"opened": clock, "opened_step": step, "opened_row": np.full(len(step), -1)}
        return {"case": steps.case[places], "due": due, **opened, "place": places}

    def _deadlines(self, steps: Steps, values: Any, duties: Rows, start: Any, after: Any) -> Any:
        """The place of the step at which each duty would be missed, which may be beyond its
        case.
        """
        deadline, case, size = self._owe.deadline, duties["case"], len(steps.case)
        if deadline.is_on_clock:
            keys = in_order_of(steps.case, steps.clock)
            return np.maximum(
                np.searchsorted(keys, in_order_of(case, duties["due"]), "right"), after
            )
        if deadline.steps is not None:
            return start + np.maximum(duties["due"] - np.append(steps.step, 0)[start], 0)
        chances = np.append(
            np.flatnonzero(values[self._owe.before] if self._owe.before else []), size
        )
        return chances[np.searchsorted(chances, start)]

    def _after_last_steps(
        self, steps: Steps, left: Rows, primary: Outcome | None, stands: Any
    ) -> Rows:
        """The duties that are `left` open in the cases that end here, and the repairs that open."""
        owe, (until, closed) = self._owe, self._ending
        left["place"] = left["place"] - 1
        if primary:
            breaches = taken(primary.lapses, stands[primary.lapses["place"]])
            places = breaches["place"]
            clock = breaches["due"] if owe.opens_between else steps.clock[places]
            repairs = self._opened(steps, places, clock, int(owe.length), later=1)
            left = _distinct(joined(left, repairs | {"outcome": np.full(len(places), PENDING)}))
        if closed:
            left["outcome"][:] = CLOSED if owe.deadline.word == "before" else VIOLATED
        elif until is not None and owe.deadline.is_on_clock:
            left["outcome"][left["due"] < until] = VIOLATED
        return left


def _covered(starts: Any, ends: Any, size: int) -> NDArray[np.bool_]:
    """Whether each place is in one of the ranges from a start up to its end."""
    reach = np.zeros(size + 1, np.int32)
    np.maximum.at(reach, starts, ends.astype(np.int32))
    return np.maximum.accumulate(reach[:size]) > np.arange(size, dtype=np.int32)


def _distinct(duties: Rows) -> Rows:
    """Duties with the same deadline that were open together are one, which is the first of them."""
    keys = [duties[name] for name in ("case", "place", "outcome", "due")]
    order = np.lexsort(keys[::-1])
    return taken(duties, order[run_starts(*(key[order] for key in keys))])
