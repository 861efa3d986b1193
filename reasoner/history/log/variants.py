"""Settles the slices of a log that look alike to a norm by running its duties' life just once.

A *slice* is the steps that can touch one another's duties: those of one case, and of one key if the
norm has a key. What becomes of its duties depends only on the *hearing* at each step, which is what
its conditions mean for them, and on which step is the first past each deadline. Those steps are its
*visits*, and their sequence is its *variant*. Most logs have few variants.

So the *life*, which opens and ends duties, takes each variant once, with its visits numbered from 0
in place of their times. The result is the variant's *course*. A *report* is a number whose bits say
what a step did, and a step's *position* is its index when steps are sorted by case.

A *round* is the rows of the log that are judged together, and a step is *heard* if it could open or
end a duty. An `Ending` says what follows a case's last step: time passes `until` some moment, or
the case is closed. An `Outcome` counts the duties that are settled here as `unlisted`, and notes
the steps that are `marked`, at which a missing reading leaves the norm in doubt.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reasoner.history.duties import report as report_bits
from reasoner.history.duties.hearing import Hearing
from reasoner.history.duties.life import Life
from reasoner.history.duties.rule import Keys, Rule
from reasoner.history.log.arrays import Flags, Ints, run_starts
from reasoner.history.log.duty_steps import DutySteps
from reasoner.history.log.outcome import Ending, Misses, Outcome

_ONE_KEY = Keys(present=(0,), doubted=0, earlier=(0,), earlier_doubted=0, spellings=())
_GOES_ON, _ENDS = -1, -2  # in place of a hearing, in a variant's last visit: what its case does


class _Visits(NamedTuple):
    """The visits of all the slices, one slice after another.

    Each slice has one extra visit at its end, which stands for the end of its case's steps.

    Attributes:
        starts: The index of each slice's first visit; and at last, the number of all visits.
        position: The position of each visit's step.
        hearing: The index of its hearing; or `_GOES_ON` or `_ENDS`, for the extra visit.
        due: When a duty that it opens is due.
        due_visit: The visit that would miss that duty, counted within the slice.
    """

    starts: Ints
    position: Ints
    hearing: Ints
    due: Ints
    due_visit: Ints


class _Course(NamedTuple):
    """What the life makes of one variant.

    Attributes:
        reports: The report on each visit.
        missed_at: For each visit, the one that misses the duty that it opens; or -1.
        endings: How many duties end, by status and by whether they are in doubt.
    """

    reports: list[int]
    missed_at: list[int]
    endings: Counter[tuple[str, bool]]


def settle_variants(
    steps: DutySteps, positions: Ints, slices: Ints, is_live: Flags, ending: Ending
) -> Outcome:
    """Settle each slice whose variant is repeated, unless it leaves a duty to a later round.

    A slice is the steps of one case and key, and its variant is the pattern of what they do to its
    duties. For example, under "pay within 30 days of a bill", 900 orders each have a bill and then
    a payment in time. Their dates differ, but they are 900 slices of one variant. It is run once,
    which meets one duty, and so 900 are counted as met.

    The steps of a slice that is not settled stay heard, and the caller takes them one by one.

    Args:
        steps: The round. It gains the reports on those slices, and their steps are no longer heard.
        positions: The steps that could open or end a duty, in slices that begin with no duty open.
        slices: The number of the slice of each of those.
        is_live: For each case, whether it has steps in a later round.
        ending: What follows the last step of a case.

    Returns:
        The counts and the misses of the duties that were settled.
    """
    numbers, hearings = steps.hearings(positions)
    visits = _visits_of(steps, positions, slices, numbers, is_live, ending)
    variants, examples = _variants_of(visits)
    repeats = np.bincount(variants)
    lengths = np.diff(visits.starts)

    # The courses of the repeated variants, end to end.
    outcome = Outcome()
    reports: list[int] = []
    missed_at: list[int] = []
    course_starts = np.full(len(examples), -1)
    for variant in np.flatnonzero(repeats > 1).tolist():
        example = examples[variant]
        start, end = visits.starts[example], visits.starts[example + 1]
        heard = visits.hearing[start:end].tolist()
        due_visits = visits.due_visit[start:end].tolist()
        course = _course_of(steps.rule, hearings, heard, due_visits, ending)
        if course:
            course_starts[variant] = len(reports)
            reports += course.reports
            missed_at += course.missed_at
            for status, duties in course.endings.items():
                outcome.unlisted[status] += duties * int(repeats[variant])

    # Each visit of a settled slice takes what the course of its variant has at the same number.
    settled = np.flatnonzero(np.repeat(course_starts[variants] >= 0, lengths))
    firsts = np.repeat(visits.starts[:-1], lengths)[settled]
    in_course = np.repeat(course_starts[variants], lengths)[settled] + settled - firsts
    report = np.array(reports, np.int64)[in_course]
    miss = np.array(missed_at, np.int64)[in_course]
    is_step = visits.hearing >= 0
    charged = steps.places(visits.position - ~is_step)  # the end of a case goes to its last step
    outcome.unlisted_misses.append(
        Misses(charged[(firsts + miss)[miss >= 0]], visits.due[settled[miss >= 0]])
    )
    outcome.marked += charged[
        settled[~is_step[settled] & (report & report_bits.MARKED != 0)]
    ].tolist()
    taken, report = settled[is_step[settled]], report[is_step[settled]]
    steps.add_reports(visits.position[taken], report, visits.position[taken + 1])
    steps.is_heard[visits.position[taken[visits.hearing[taken] > 0]]] = False
    return outcome


def _visits_of(
    steps: DutySteps, positions: Ints, slices: Ints, hearings: Ints, is_live: Flags, ending: Ending
) -> _Visits:
    """List each slice's visits: its heard steps, each step that could miss a duty, and its end.

    `hearings` has the index of the hearing at each of the `positions`. The other arguments are as
    for `settle_variants`.
    """
    is_on_clock = steps.rule.deadline.is_on_clock
    may_open = steps.may_open[positions]
    triggers = positions[may_open]
    cases = steps.case[triggers]
    case_ends = steps.case_ends(cases)
    dues = steps.dues(triggers)
    if dues is None:
        dues, miss_positions = np.zeros_like(triggers), case_ends
    else:
        earliest = triggers + 1 if is_on_clock else triggers
        miss_positions = np.clip(steps.positions_due(cases, dues), earliest, case_ends)

    # A visit is its slice and its position in one number, so that sorting puts them in order.
    heard = slices << 32 | positions
    opening, ends, due_at = (
        slices[may_open] << 32 | column for column in (triggers, case_ends, miss_positions)
    )
    visits = np.sort(np.concatenate([heard, ends, due_at]))
    visits = visits[run_starts(visits)]
    starts = np.flatnonzero(run_starts(visits >> 32))
    position = visits & (2**32 - 1)
    hearing = np.zeros(len(visits), np.int64)
    hearing[np.searchsorted(visits, heard)] = hearings
    lasts = np.append(starts, len(visits))[1:] - 1
    hearing[lasts] = np.where(is_live[steps.case[position[starts]]], _GOES_ON, _ENDS)

    opening, due_at = np.searchsorted(visits, opening), np.searchsorted(visits, due_at)
    if is_on_clock and ending.until is not None:  # a deadline that the end does not reach is later
        due_at += (miss_positions == case_ends) & (dues >= ending.until)
    due, due_visit = np.zeros((2, len(visits)), np.int64)
    due[opening] = dues
    due_visit[opening] = due_at - np.repeat(starts, lasts + 1 - starts)[opening]
    return _Visits(np.append(starts, len(visits)), position, hearing, due, due_visit)


def _variants_of(visits: _Visits) -> tuple[Ints, Ints]:
    """Return the number of each slice's variant, and the first slice that has each variant."""
    symbols = visits.due_visit << 32 | visits.hearing - _ENDS
    spelling = symbols.tobytes()
    bounds = (visits.starts * symbols.itemsize).tolist()
    firsts: dict[bytes, int] = {}
    alike = [
        firsts.setdefault(spelling[start:end], number)
        for number, (start, end) in enumerate(pairwise(bounds))
    ]
    examples = np.array(list(firsts.values()), np.int64)
    return np.searchsorted(examples, alike), examples


def _course_of(
    rule: Rule,
    hearings: Sequence[Hearing],
    heard: list[int],
    due_visits: list[int],
    ending: Ending,
) -> _Course | None:
    """Take a new life through one variant, or return None if it leaves anything to a later round.

    Args:
        rule: The norm.
        hearings: The distinct hearings.
        heard: For each visit, the index of its hearing; and for the last, `_GOES_ON` or `_ENDS`.
        due_visits: For each visit, the one that would miss a duty which it opens.
        ending: What follows the last step of a case.
    """
    life = Life(rule)
    deadline = rule.deadline
    reports = []
    last = len(heard) - 1
    for visit in range(last):
        due: int | None = None
        if deadline.is_on_clock:  # it is missed at the first step that is later than its deadline
            due = due_visits[visit] - 1
        elif deadline.steps is not None:
            due = due_visits[visit]
        # There is one case, 0, and a visit's number serves as its step, its clock and its row.
        hearing = hearings[heard[visit]]
        reports.append(life.step(0, visit, visit, visit, hearing, due, 0, _ONE_KEY, ()))
    if heard[last] == _GOES_ON and life.ledger.books:
        return None
    until = None if ending.until is None else last
    reports.append(life.lapse(0, last, last, last, until, ending.closing, ()))
    life.forget(0, ending.last_status)

    missed_at = [-1] * len(heard)
    for duty in life.ended:
        if duty.status == "violated" and duty.row is not None:
            missed_at[duty.row] = duty.ended_row
    endings = Counter((duty.status, duty.in_doubt) for duty in life.ended)
    return _Course(reports, missed_at, endings)
