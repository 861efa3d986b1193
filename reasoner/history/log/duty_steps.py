"""A round of a log's steps as one norm's duties see them, with the reports on those steps.

A step's *place* is its index in the columns, and its *position* is its index once the steps are
sorted by case. A *hearing* is what a step's conditions and attacks mean for the duties, and a
*quiet* one can neither open nor end any. A *report* is a number whose bits say what a step did to
them. The reports are turned into the *atoms* that the engine reads.

A *round* is the rows of a log that are judged together, and a *slot* is the number of a variable.
The rule's `hearing_slots` hold a byte for each of the trigger, the act, the `before` condition and
the pause's condition, where 0 means surely false. Then come the norm's *labels*, where `_IN` means
that it surely survives its attacks. The atoms are flags such as "a duty is overdue".
"""

import numpy as np

from norms_dsl.program import LABELS
from reasoner.core.batch import distinct_rows
from reasoner.history.duties import report as report_bits
from reasoner.history.duties.hearing import Hearing
from reasoner.history.duties.operator import DutyPlan
from reasoner.history.expressions import Slot, Value
from reasoner.history.log.arrays import Flags, Ints, in_order_of
from reasoner.history.log.columns import Columns

_IN = LABELS.index("in")


class DutySteps:
    """The steps of one round for one norm, indexed by position.

    Attributes:
        case: The case of each step.
        may_open: Whether the trigger is true there, or in doubt.
        is_contested: Whether the attacks there could end a duty, or the step could pause one.
        is_heard: Whether the step could open or end a duty, other than by a deadline. Once a step
            has been dealt with, this is cleared, and the step counts as a quiet one.
    """

    def __init__(self, plan: DutyPlan, columns: Columns) -> None:
        self.plan, self.rule, self.columns = plan, plan.rule, columns
        self.case = columns.case[columns.by_case]
        self._said = [self[slot] for slot in plan.rule.hearing_slots]
        trigger, act, before, pause, *labels = self._said
        self.may_open: Flags = trigger != 0
        self.is_contested: Flags = np.any([label != _IN for label in labels], axis=0)
        self.is_heard: Flags = self.may_open | self.is_contested | (act != 0) | (before != 0)
        if plan.rule.can_pause:  # any step may end a pause
            self.is_contested |= pause != 0
            self.is_heard[:] = True
        self._reports = np.zeros(columns.size, np.uint16)

    def __getitem__(self, slot: Slot) -> Value:
        """Return a variable's column, in the order of positions."""
        return self.columns[slot][self.columns.by_case]

    def places(self, positions: Ints) -> Ints:
        """Convert positions to places in the columns."""
        order = self.columns.by_case
        return positions if isinstance(order, slice) else order[positions]

    def case_ends(self, cases: Ints) -> Ints:
        """Return the position just after the last step of each of these cases."""
        return np.searchsorted(self.case, cases, "right")

    def hearings(self, positions: Ints) -> tuple[Ints, list[Hearing]]:
        """Return an index for each of these steps, and the list of hearings that it points into.

        The first hearing in the list is a quiet one, and every step that is not heard gets that.
        """
        said = [column[positions] for column in self._said]
        numbers, examples = distinct_rows(said, len(positions), bits=4)
        distinct = zip(*(column[examples].tolist() for column in said), strict=True)
        quiet = 0, 0, 0, 0, *[_IN] * len(said[4:])  # four false conditions, and then the labels
        hearings = [self.plan.hearings[bytes_said] for bytes_said in (quiet, *distinct)]
        return (numbers.astype(np.int64) + 1) * self.is_heard[positions], hearings

    def dues(self, positions: Ints) -> Ints | None:
        """Return the clock or step at which a duty opened at each of these steps would be due.

        It returns None under `before` and `eventually`.
        """
        columns, deadline = self.columns, self.rule.deadline
        places = self.places(positions)
        is_literal = deadline.amount in columns.plan.constants.values()
        amount = deadline.length if is_literal else columns[deadline.amount][places]
        dues: Ints | None = deadline.due(columns.step[places], columns.clock[places], amount)
        return dues

    def positions_due(self, cases: Ints, dues: Ints) -> Ints:
        """Return the position of the step that would miss each duty, given its case and deadline.

        A position may be outside its case's steps, if none of them would.

        A deadline on the clock is missed by the first step that is later than it. A deadline in
        steps is a step's number within its case, and is missed at that very step.
        """
        if self.rule.deadline.is_on_clock:
            return np.searchsorted(self.columns.times_by_case, in_order_of(cases, dues), "right")
        firsts = np.searchsorted(self.case, cases)
        steps = self.columns.step[self.places(np.minimum(firsts, len(self.case) - 1))]
        return np.asarray(firsts + dues - steps)

    def add_reports(self, positions: Ints, reports: Ints, idle_until: Ints) -> None:
        """Record the reports on the steps at these positions.

        The steps after each, up to its position in `idle_until`, do nothing to the duties, and are
        reported as having whatever it left open. Reports on one step are combined by `or`, since
        they are about different duties.

        For example, if the step at position 2 leaves a duty open and its `idle_until` is 5, then
        the steps at 3 and 4 get the bit `OWED`, which says that a duty is open.
        """
        np.bitwise_or.at(self._reports, positions, reports.astype(np.uint16))
        for left_open, bit in report_bits.WHILE_IDLE.items():
            if (leaves_open := reports & left_open != 0).any():
                changes = np.zeros(len(self._reports) + 1, np.int32)
                np.add.at(changes, positions[leaves_open] + 1, np.int32(1))
                np.subtract.at(changes, idle_until[leaves_open], np.int32(1))
                self._reports |= (np.cumsum(changes[:-1], dtype=np.int32) > 0) * np.uint16(bit)

    def set_atoms(self) -> list[int]:
        """Set the norm's atoms in the columns from the reports.

        Returns the places of the *marked* steps, at which the norm is in doubt.
        """
        columns = self.columns
        reports = np.empty_like(self._reports)
        reports[columns.by_case] = self._reports
        found = np.flatnonzero(
            np.bincount(reports[reports > report_bits.OWED], minlength=2)
        ).tolist()
        atoms = np.zeros((len(self.rule.atoms), max(found, default=report_bits.OWED) + 1), np.uint8)
        for report in report_bits.OWED, *found:
            atoms[:, report] = self.plan.atoms[report]
        for slot, atom in zip(self.rule.atoms, atoms, strict=True):
            narrow = atom.astype(bool) if atom.max() <= 1 else atom
            columns[slot] = narrow.take(reports) if atom.any() else False
        return np.flatnonzero(reports & report_bits.MARKED).tolist()
