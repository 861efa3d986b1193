"""Finds, for each missed duty of a log, the act that would have met it had it come in time.

The *act* is the condition that the norm obliges. It counts if it is of the duty's case and has its
*key*, which is the value of the norm's `per`. A log is searched a round of steps at a time, and a
step's *place* is its index in that round's columns.

A duty's `row` and `clock` are those of the step that opened it, and its `ended_row` is that of the
step to which its miss is *charged*: the one of its case that showed the miss, or else the case's
last. A norm `is_global` if it, or a norm linked to it by repairs, goes `across cases`. A case is
*live* if it has steps in a later round.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from reasoner.core.verdict import VALUE_BITS
from reasoner.history.duties.ledger import Act, Duty
from reasoner.history.duties.rule import CaseKey, Rule
from reasoner.history.keys import Key
from reasoner.history.log.arrays import Flags
from reasoner.history.log.columns import Columns


class LateActs:
    """Sets `done` in the missed duties of one norm, and holds those still waiting for an act.

    Args:
        rule: The norm.
        case_keys: By the number of a case, the key under which the duties know it, if that is not
            the number itself.
    """

    def __init__(self, rule: Rule, case_keys: Sequence[CaseKey] = ()) -> None:
        self._rule, self._case_keys = rule, case_keys
        self._match = rule.matches[0] if rule.matches else None
        self._waiting = defaultdict[Hashable, list[Duty]](list)

    def follow(self, columns: Columns, missed: Iterable[Duty]) -> list[Duty]:
        """Search a round of steps for late acts, and return the duties whose act was found.

        `missed` has the duties that were missed in this round. Those still waiting from earlier
        rounds are looked for too.
        """
        missed = list(missed)
        match = self._match
        done = []
        starts = self._starts(columns, missed)
        arriving = sorted(zip(starts, missed, strict=True), key=lambda pair: -pair[0])
        _, act_slot, *_ = self._rule.hearing_slots
        places = np.flatnonzero(columns[act_slot] & VALUE_BITS == 1)
        slots = columns.plan.slots
        wanted = [slots.row, slots.clock, slots.step, *(match.present.slots if match else ())]
        acts = zip(
            places.tolist(),
            columns.case[places].tolist(),
            columns.values(wanted, places),
            strict=True,
        )
        for place, case, values in acts:
            while arriving and arriving[-1][0] <= place:
                self._wait(arriving.pop()[1])
            if not (arriving or self._waiting):
                break
            key = match.present.of(values) if match else ()
            if key is None:
                continue
            case_key = self._case_keys[case] if self._case_keys else case
            for duty in self._waiting.pop(self._waiting_key(case_key, key), ()):
                duty.done = Act(values[slots.step], values[slots.clock], values[slots.row])
                done.append(duty)
        for _, duty in arriving:
            self._wait(duty)
        return done

    def give_up(self, is_live: Flags) -> list[Duty]:
        """Stop waiting for the duties of cases with no more steps, and return those duties."""
        over = [key for key, (duty, *_) in self._waiting.items() if not is_live[duty.book.case]]  # type: ignore[call-overload]
        return [duty for key in over for duty in self._waiting.pop(key)]

    def _starts(self, columns: Columns, missed: list[Duty]) -> list[int]:
        """Return, for each missed duty, the place of the first step at which an act is late.

        For example, a bill is due on 5 May. If the miss is charged to a step of 7 May, a payment at
        that very step is late, so the search starts there. If it is charged to the case's last
        step, on 3 May, the search starts after that.
        """
        charged = columns.places_of([duty.ended_row for duty in missed])
        if not self._rule.deadline.is_on_clock:
            return (charged + 1).tolist()  # type: ignore[no-any-return]
        dues = np.array([duty.due for duty in missed], np.int64)
        if self._rule.is_global:  # another case may act before its own has the next step
            opened = np.array([duty.clock for duty in missed], np.int64)
            return np.searchsorted(columns.clock, np.maximum(dues, opened), "right").tolist()  # type: ignore[no-any-return]
        is_own = np.array([duty.row == duty.ended_row for duty in missed], bool)
        return (charged + (is_own | (columns.clock[charged] <= dues))).tolist()  # type: ignore[no-any-return]

    def _wait(self, duty: Duty) -> None:
        """Add a missed duty to those that are waiting for an act."""
        key = duty.keys.earlier[self._match.place] if self._match and duty.keys else ()
        self._waiting[self._waiting_key(duty.book.case, key)].append(duty)

    def _waiting_key(self, case: CaseKey, key: Key) -> Hashable:
        """Return what a duty and its act must share: the key, and the case unless it is across."""
        return None if self._match and self._match.is_across else case, key
