"""Splits the steps of a log into slices, whose duties have nothing to do with one another.

A *slice* is the steps of one case, and of one key if the norm has a `per`. A step is *heard* if it
could open or end a duty. Slices that look alike are settled in bulk, by `settle_variants`. The
others are left to the norm's *life*, which takes their steps one by one and keeps their duties in a
*ledger*. A log is judged in *rounds*, so a slice may begin one with a duty open.

A *hearing* is what a step's conditions and attacks mean for the duties, and a step is *contested*
if its attacks could end one. The ledger has a *book* of duties for each case. A rule's `matches`
are its own `per` and then those of its attacks. It `is_global` if it, or a norm linked to it by
repairs, goes `across cases`, and it has a `primary` if it is a *repair*, whose duties open when
that other norm's are missed.
"""

import numpy as np

from reasoner.history.duties.ledger import Ledger
from reasoner.history.duties.rule import Rule
from reasoner.history.expressions import Value
from reasoner.history.log.arrays import Flags, numbered
from reasoner.history.log.duty_steps import DutySteps
from reasoner.history.log.outcome import Ending, Outcome
from reasoner.history.log.variants import settle_variants


def can_be_sliced(rule: Rule) -> bool:
    """Whether a step can touch only the duties of its own case, and of its own key if any."""
    if rule.is_global or rule.primary or rule.has_repairs or rule.can_pause:
        return False
    if not rule.matches:
        return True
    own, *of_attacks = rule.matches
    is_symmetric = rule.origins.keys[own.place] == own.present
    return is_symmetric and not of_attacks and rule.deadline.word != "before"


class Slicer:
    """Settles in bulk what it can of each round of steps, for one norm.

    Args:
        rule: The norm, for which `can_be_sliced` must be true.
        ledger: The duties of the life that takes the remaining steps.
        lists_duties: Whether the audit lists each duty. Then only slices with no trigger are
            settled.
    """

    def __init__(self, rule: Rule, ledger: Ledger, lists_duties: bool) -> None:
        self._lists_duties = lists_duties
        self._ledger = ledger
        self._key = rule.matches[0].present if rule.matches else None
        # The row, the case and the key of each trigger that was left to the life, as columns.
        self._left: list[Value] = []

    def settle(self, steps: DutySteps, is_live: Flags, ending: Ending) -> Outcome:
        """Settle what it can of the slices that begin with no duty open, and return their outcome.

        The steps of those slices are cleared in `steps.is_heard`, so that the life skips them.

        Args:
            steps: The steps of one round.
            is_live: For each case, whether it has steps in a later round.
            ending: What follows the last step of a case.
        """
        heard = np.flatnonzero(steps.is_heard)
        slots = self._key.parts if self._key else ()
        names = [steps.case[heard], *(steps[slot][heard] for slot in slots)]
        owing = self._owing()
        outcome = Outcome()
        if self._keeps_apart(steps):
            both = _joined(names, owing)
            slices, carried = np.split(numbered(both, len(both[0])), [len(heard)])
            is_new = ~np.isin(slices, carried)
            has_trigger = np.isin(slices, slices[steps.may_open[heard]])
            steps.is_heard[heard[is_new & ~has_trigger]] = False
            chosen = np.flatnonzero(is_new & has_trigger)
            if len(chosen) and not self._lists_duties:
                outcome = settle_variants(steps, heard[chosen], slices[chosen], is_live, ending)
        if self._key:
            is_left = (steps.is_heard & steps.may_open)[heard]
            rows = steps.columns.row[steps.places(heard)]
            left = [column[is_left] for column in (rows, *names)]
            self._left = _joined(left, self._left)
        return outcome

    def _owing(self) -> list[Value]:
        """Return columns with the case and key of each slice that the life still follows."""
        books = self._ledger.books
        if not self._key:
            return [np.array(list(books), np.int64)]
        if self._left:
            rows = np.array([duty.row for book in books.values() for duty in book.open], np.int64)
            is_open = np.isin(self._left[0], rows)
            self._left = [column[is_open] for column in self._left]
        return self._left[1:]

    def _keeps_apart(self, steps: DutySteps) -> bool:
        """Whether each heard step has a sure key, and touches only the duties of that key.

        `endings[0]` and `doubts_debate(0)` are about a duty whose key the step does *not* match:
        whether the step ends even such a duty, or might if a missing reading were filled in.
        """
        if self._key is None:
            return True
        heard = np.flatnonzero(steps.is_heard)
        if steps[self._key.unknown][heard].any() or steps[self._key.doubted][heard].any():
            return False
        _, hearings = steps.hearings(np.flatnonzero(steps.is_contested))
        return not any(hearing.endings[0] or hearing.doubts_debate(0) for hearing in hearings)


def _joined(columns: list[Value], more: list[Value]) -> list[Value]:
    """Append the rows of `more` to some columns. An empty list adds nothing."""
    return list(map(np.concatenate, zip(columns, more, strict=True))) if more else columns
