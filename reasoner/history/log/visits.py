"""Takes a norm's duties through just those steps of a log that concern them.

The norm's *life* opens and ends its duties, one step at a time. It *visits* the steps that could
open or end a duty, and the step at which each duty would be missed. At any other step of a case,
nothing happens: a duty that is open is simply pending.

A log is judged in *rounds*. A step's *place* is its index in the round's columns, and its
*position* is its index when those are sorted by case. A *hearing* is what its conditions mean for
the duties, and a *report* says in bits what it did. A *breach* is a missed duty, which opens a duty
of each norm that *repairs* this one.

A *duty* is one instance of the norm. The life's *ledger* has a *book* of them for each case, whose
*agenda* is a heap of entries that each start with a deadline. A repair's `primary` is the norm that
it repairs. A norm `is_global` if it, or a norm linked to it by repairs, goes `across cases`. In
`DutySteps`, a step `may_open` if its trigger is true or in doubt, `is_heard` if it could open or
end a duty, and `is_contested` if it could cancel or pause one.
"""

from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from reasoner.history.duties import report as report_bits
from reasoner.history.duties.hearing import Hearing
from reasoner.history.duties.life import Life
from reasoner.history.duties.rule import CaseKey, Keys
from reasoner.history.log.arrays import Flags, Ints
from reasoner.history.log.columns import Columns
from reasoner.history.log.duty_steps import DutySteps
from reasoner.history.log.outcome import Ending, Outcome


class Visits:
    """Takes the life of one norm's duties through the steps of a log.

    Args:
        life: The norm's life.
        case_keys: By the number of a case, the key under which the life knows it, if that is not
            the number itself. They are given where the life is a monitor's.
    """

    def __init__(self, life: Life, case_keys: Sequence[CaseKey] = ()) -> None:
        self._rule, self._life, self._case_keys = life.rule, life, case_keys
        self._numbers = {key: number for number, key in enumerate(case_keys)}

    @property
    def carried(self) -> int:
        """Roughly how much is carried to the next round: the open duties, plus their cases."""
        return sum(1 + len(book.open) for book in self._life.ledger.books.values())

    def follow(self, steps: DutySteps, outcome: Outcome, primary: Outcome | None) -> None:
        """Visit the steps of a round that concern the norm, and record their reports in `steps`.

        Args:
            steps: The round.
            outcome: It gains the duties that end, and the breaches.
            primary: For a repair, the outcome of the norm that it repairs.
        """
        rule, life, columns = self._rule, self._life, steps.columns
        if rule.is_global:  # every step is visited, in the order of the log
            visited = np.argsort(steps.places(np.arange(columns.size)))
        else:
            visited = self._concerned(steps)
        places = steps.places(visited)
        may_open = steps.may_open[visited]
        dues = np.full(len(visited), None)
        dues[may_open] = steps.dues(visited[may_open])
        numbers, distinct = steps.hearings(visited)
        cases = steps.case[visited].tolist()
        hearings = np.array(distinct)[numbers].tolist()
        lengths = columns[rule.deadline.amount]  # `amount` is the column with the deadline's length
        visits = zip(
            [self._case_keys[case] for case in cases] if self._case_keys else cases,
            *(column[places].tolist() for column in (columns.step, columns.clock, columns.row)),
            hearings,
            dues.tolist(),
            lengths[places].tolist(),
            self._keys(columns, places, hearings) if rule.has_keys else repeat(None),
            strict=False,
        )
        reports = []
        books = life.ledger.books
        arriving = primary.breaches if primary else {}
        needs_every_visit = rule.is_global or primary
        for case, number, clock, row, hearing, due, amount, keys in visits:
            if hearing.may_open or case in books or needs_every_visit:
                missed = arriving.get(row, ())
                report = life.step(case, number, clock, row, hearing, due, amount, keys, missed)
                reports.append(report)
                if life.breaches:
                    outcome.breaches[row], life.breaches = life.breaches, []
            else:
                reports.append(0)

        # After a visit, the duties stay as they are until the next visit or the end of the case.
        idle_until = visited + 1
        if not rule.is_global:
            nexts = np.append(visited, columns.size)[1:]
            idle_until = np.minimum(nexts, steps.case_ends(steps.case[visited]))
        steps.add_reports(visited, np.array(reports, np.int64), idle_until)
        outcome.ended += life.ended
        life.ended = []

    def finish(
        self,
        steps: DutySteps,
        outcome: Outcome,
        primary: Outcome | None,
        is_live: Flags,
        ending: Ending,
    ) -> None:
        """End the cases that have had their last step, which may miss their open duties.

        Args:
            steps: The round, which `follow` has been given.
            outcome: It gains the duties that end, the marked steps and the breaches.
            primary: For a repair, the outcome of the norm that it repairs.
            is_live: For each case, whether it has steps in a later round.
            ending: What follows the last step of a case.
        """
        life, columns = self._life, steps.columns
        arriving = primary.lapses if primary else {}
        cases = np.array(list({*life.ledger.books, *arriving}), np.int64)
        cases = np.sort(cases[~is_live[cases]])
        lasts = steps.places(steps.case_ends(cases) - 1)
        last_steps = cases, lasts, columns.step[lasts], columns.clock[lasts], columns.row[lasts]
        for case, place, number, clock, row in zip(
            *(column.tolist() for column in last_steps), strict=True
        ):
            breaches = arriving.get(case, ())
            report = life.lapse(
                case, number + 1, clock, row, ending.until, ending.closing, breaches
            )
            if report & report_bits.MARKED:
                outcome.marked.append(place)
            life.forget(case, ending.last_status)
        for breach in life.breaches:
            outcome.lapses[breach.book.case].append(breach)
        outcome.ended += life.ended
        life.ended, life.breaches = [], []

    def _concerned(self, steps: DutySteps) -> Ints:
        """Return the positions of the steps to visit, which may include a few needless ones.

        They are the steps that could open or end a duty, in cases that can have one; the first step
        of each case with a duty from an earlier round; and the step that would miss each duty.
        """
        case, books = steps.case, self._life.ledger.books
        opening = np.flatnonzero(steps.may_open & steps.is_heard)
        carried = np.array([self._numbers.get(key, key) for key in books], np.int64)
        is_owing = np.zeros(int(max(case.max(initial=0), carried.max(initial=0))) + 1, bool)
        is_owing[case[opening]] = is_owing[carried] = True
        # Nothing shows beforehand when a repair will open, or when a paused duty will fall due.
        if self._rule.primary or self._rule.can_pause:
            is_visited = is_owing[case] | steps.is_contested
            is_visited[1:] |= steps.is_contested[:-1]
            return np.flatnonzero(is_visited)

        heard = np.flatnonzero(steps.is_heard)
        is_visited = np.zeros(len(case) + 1, bool)
        is_visited[heard[is_owing[case[heard]]]] = True
        is_visited[np.searchsorted(case, carried)] = True
        if (dues := steps.dues(opening)) is not None:
            miss_positions = steps.positions_due(case[opening], dues)
            is_visited[np.clip(miss_positions, opening + 1, len(case))] = True
            agendas = [book.agenda for book in books.values()]
            dues = np.array([entry[0] for agenda in agendas for entry in agenda], np.int64)
            miss_positions = steps.positions_due(
                np.repeat(carried, list(map(len, agendas)) or 0), dues
            )
            is_visited[np.clip(miss_positions, 0, len(case))] = True
        return np.flatnonzero(is_visited[:-1])

    def _keys(
        self, columns: Columns, places: Ints, hearings: list[Hearing]
    ) -> Iterable[Keys | None]:
        """Yield the keys of the step at each place, or None where it cannot affect any duty."""
        rule = self._rule
        are_read = [rule.can_pause or not hearing.is_quiet for hearing in hearings]
        steps = columns.values(rule.key_slots, places[are_read])
        return (
            rule.keys_of(next(steps), hearing.opens) if is_read else None
            for hearing, is_read in zip(hearings, are_read, strict=True)
        )
