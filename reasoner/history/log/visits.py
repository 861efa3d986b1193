"""Gives the life of a norm's duties the steps of a log that concern it, and no others.

Those are the steps that could open or end a duty, and the step at which each duty would be missed.
At any other step of a case, nothing happens: a duty that is open is simply pending.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

import numpy as np

from norms_dsl.program import LABELS
from reasoner.core.batch import distinct_rows
from reasoner.history.duties import report as r
from reasoner.history.duties.hearing import Hearing
from reasoner.history.duties.ledger import Duty
from reasoner.history.duties.life import Life
from reasoner.history.duties.operator import DutyPlan
from reasoner.history.duties.rule import CaseKey, Keys
from reasoner.history.expressions import Slot
from reasoner.history.log.arrays import Flags, Ints, in_order_of
from reasoner.history.log.columns import Columns

_IN = LABELS.index("in")


class Ending(NamedTuple):
    """What follows each case's last step: time passes `until` then, or the case is `closed`."""

    until: int | None
    closed: bool


@dataclass
class Outcome:
    """What became of one norm's duties in some steps.

    Attributes:
        ended: The duties that will not be seen again, with any that are left pending.
        marked: The places of the steps at which the norm is marked.
        breaches: By row, the duties that were found there to be missed, for the norm's repairs.
        lapses: By case, the same for those that were missed after its last step.
    """

    ended: list[Duty]
    marked: list[int]
    breaches: dict[int, list[Duty]]
    lapses: dict[CaseKey, list[Duty]] = field(default_factory=lambda: defaultdict(list))

    @property
    def missed(self) -> list[Duty]:
        return [duty for duty in self.ended if duty.status == "violated"]


class Visits:
    """Takes the `life` of one norm's duties through the steps of a log.

    The life knows each case by its number, or else by its place in `case_keys`. Those are given
    where the life is a monitor's, which takes some of the steps itself.
    """

    def __init__(self, plan: DutyPlan, life: Life, case_keys: Sequence[CaseKey] = ()) -> None:
        self._plan, self._rule, self._life = plan, plan.rule, life
        self._case_keys = case_keys
        self._numbers = {key: number for number, key in enumerate(case_keys)}
        self._owed: dict[Slot, Flags] = {}  # by part of the norm's key, the codes that triggers had

    @property
    def carried(self) -> int:
        """About how many duties are open."""
        return sum(1 + len(book.open) for book in self._life.ledger.books.values())

    def follow(self, columns: Columns, primary: Outcome | None) -> Outcome:
        """Take some steps, and set their atoms. A repair needs the outcome of its `primary`."""
        rule, life, books = self._rule, self._life, self._life.ledger.books
        if rule.is_global:
            places = np.arange(columns.size)
        else:
            visited = self._concerned(columns)
            places = visited if isinstance(columns.by_case, slice) else columns.by_case[visited]
        cases, hearings = columns.case[places].tolist(), self._hearings(columns, places)
        number, clock = columns.step[places], columns.clock[places]
        dues = rule.deadline.due(number, clock, columns[rule.deadline.amount][places])
        steps = zip(
            [self._case_keys[case] for case in cases] if self._case_keys else cases,
            *(number.tolist(), clock.tolist(), columns.row[places].tolist(), hearings),
            repeat(None) if dues is None else dues.tolist(),
            self._keys(columns, places, hearings) if rule.has_keys else repeat(None),
            strict=False,
        )
        reports, breaches, take = [], {}, life.step
        arriving, needs_every_visit = primary and primary.breaches, rule.is_global or primary
        for case, number, clock, row, hearing, due, keys in steps:
            if hearing.may_open or case in books or needs_every_visit:
                missed = arriving.get(row, ()) if arriving else ()
                reports.append(take(case, number, clock, row, hearing, due, keys, missed))
                if life.breaches:
                    breaches[row], life.breaches = life.breaches, []
            else:
                reports.append(0)

        found = np.array(reports, np.int64)
        self._set_atoms(columns, found, None if rule.is_global else visited)
        ended, life.ended = life.ended, []
        return Outcome(ended, places[found & r.MARKED != 0].tolist(), breaches)

    def finish(
        self,
        columns: Columns,
        outcome: Outcome,
        primary: Outcome | None,
        is_live: Flags,
        ending: Ending,
    ) -> None:
        """End the cases that have had their last step, and add what comes of that to `outcome`."""
        life, arriving = self._life, primary.lapses if primary else {}
        cases = np.array(list({*life.ledger.books, *arriving}), np.int64)
        cases = np.sort(cases[~is_live[cases]])
        lasts = np.searchsorted(columns.case[columns.by_case], cases, "right") - 1
        lasts = lasts if isinstance(columns.by_case, slice) else columns.by_case[lasts]
        closing = ("within", "by", "eventually") if ending.closed else ()
        until, left = (
            None if ending.closed else ending.until,
            "closed" if ending.closed else "pending",
        )
        facts = (
            x.tolist()
            for x in (cases, lasts, columns.step[lasts], columns.clock[lasts], columns.row[lasts])
        )
        for case, place, number, clock, row in zip(*facts, strict=True):
            report = life.lapse(
                case, number + 1, clock, row, until, closing, arriving.get(case, ())
            )
            if report & r.MARKED:
                outcome.marked.append(place)
            life.forget(case, left)
        for breach in life.breaches:
            outcome.lapses[breach.book.case].append(breach)
        outcome.ended += life.ended
        life.ended, life.breaches = [], []

    def _concerned(self, columns: Columns) -> Ints:
        """The steps to visit, by their places in the order `columns.by_case`."""
        rule, order = self._rule, columns.by_case
        case = columns.case[order]
        trigger, act, before, *labels = (columns[slot][order] for slot in rule.said)
        may_open, is_contested = trigger != 0, np.any([label != _IN for label in labels], axis=0)
        opening, books = np.flatnonzero(may_open), self._life.ledger.books
        carried = np.array([self._numbers.get(key, key) for key in books], np.int64)
        is_owing = np.zeros(int(max(case.max(initial=0), carried.max(initial=0))) + 1, bool)
        is_owing[case[opening]] = is_owing[carried] = True
        if rule.primary:  # nothing shows beforehand when repairs will open, or fall due
            is_visited = is_owing[case] | is_contested
            is_visited[1:] |= is_contested[:-1]
            return np.flatnonzero(is_visited)

        may_meet = (act != 0) & ~self._has_no_duty(columns)[order]
        is_visited = np.append(
            (may_open | is_contested | may_meet | (before != 0)) & is_owing[case], False
        )
        is_visited[np.searchsorted(case, carried)] = True
        number, clock, amount = (
            x[order][opening] for x in (columns.step, columns.clock, columns[rule.deadline.amount])
        )
        if (due := rule.deadline.due(number, clock, amount)) is not None:
            is_visited[
                np.clip(self._places_due(columns, case[opening], due), opening + 1, len(case))
            ] = True
            agendas = [book.agenda for book in books.values()]
            dues = np.array([entry[0] for agenda in agendas for entry in agenda], np.int64)
            places = self._places_due(
                columns, np.repeat(carried, list(map(len, agendas)) or 0), dues
            )
            is_visited[np.clip(places, 0, len(case))] = True
        return np.flatnonzero(is_visited[:-1])

    def _has_no_duty(self, columns: Columns) -> Flags:
        """The steps whose key has a text or a choice that no trigger up to their last has had."""
        rule, found = self._rule, np.zeros(columns.size, bool)
        if self._case_keys or not rule.matches:  # a monitor's own steps open duties unseen
            return found
        may_open, match = columns.flags(rule.said[0]), rule.matches[0]
        parts = zip(rule.origins.keys[match.place].parts, match.present.parts, strict=True)
        for slot, present in ((slot, columns[other]) for slot, other in parts):
            if (earlier := columns[slot]).dtype.kind == present.dtype.kind == "i":
                owed = self._owed.get(slot, np.zeros(0, bool))
                size = int(max(earlier.max(initial=0), present.max(initial=0))) + 1
                owed = self._owed[slot] = np.pad(owed, (0, max(0, size - len(owed))))
                owed[earlier[may_open]] = True
                found |= ~owed[present]
        return found & ~columns.flags(match.present.doubted)

    def _places_due(self, columns: Columns, cases: Ints, dues: Ints) -> Ints:
        """The step that would miss a duty of each of these cases. It may be beyond its case."""
        if self._rule.deadline.is_on_clock:
            return np.searchsorted(columns.times_by_case, in_order_of(cases, dues), "right")
        firsts = np.searchsorted(columns.case[columns.by_case], cases)
        return np.asarray(firsts + dues - np.append(columns.step[columns.by_case], 0)[firsts])

    def _hearings(self, columns: Columns, places: Ints) -> list[Hearing]:
        said = [columns[slot][places] for slot in self._rule.said]
        kinds, examples = distinct_rows(said, len(places), bits=4)
        distinct = zip(*(column[examples].tolist() for column in said), strict=True)
        return np.array([self._plan.hearings[x] for x in distinct], object)[kinds].tolist()  # type: ignore[no-any-return]

    def _keys(
        self, columns: Columns, places: Ints, hearings: list[Hearing]
    ) -> Iterable[Keys | None]:
        rule = self._rule
        steps = columns.values(rule.key_slots, places[[not x.is_quiet for x in hearings]])
        return (None if x.is_quiet else rule.keys_of(next(steps), x.opens) for x in hearings)

    def _set_atoms(self, columns: Columns, reports: Ints, visited: Ints | None) -> None:
        """Each step that is not `visited` gets the report that its case's last visit has left."""
        distinct, kinds = np.unique(reports, return_inverse=True)
        table = distinct.tolist()
        if visited is not None:
            case = columns.case[columns.by_case]
            nexts = np.append(visited[1:], columns.size)[: len(visited)]
            ends = np.minimum(nexts, np.searchsorted(case, case[visited], "right"))
            # After each visit come its case's idle steps, and then those of cases with no duty.
            table += *map(r.while_idle, table), 0
            runs = np.stack([kinds, kinds + len(distinct), np.full_like(kinds, len(table) - 1)], 1)
            lengths = np.stack([np.ones_like(visited), ends - visited - 1, nexts - ends], 1)
            runs = np.append(len(table) - 1, runs).astype(np.min_scalar_type(len(table)))
            kinds = np.empty(columns.size, runs.dtype)
            kinds[columns.by_case] = np.repeat(
                runs, np.append(columns.size - lengths.sum(), lengths)
            )
        atoms = np.array([self._plan.atoms[report] for report in table or [0]], np.uint8)
        for slot, atom in zip(self._rule.atoms, atoms.T, strict=True):
            narrow = atom.astype(bool) if atom.max() <= 1 else atom
            columns[slot] = narrow.take(kinds) if atom.any() else False
