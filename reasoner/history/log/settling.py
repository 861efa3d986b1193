"""What must be settled between the two passes over a log: its direction, its local times, its end.

Where the log leaves one of those open, the cases that it concerns are judged both ways. If the
verdicts agree, it does not matter. If they differ, the log is refused, with the cure.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from norms_dsl.syntax import expressions as e
from norms_dsl.times import DAY, MICROSECONDS
from reasoner.core.batch import first_difference
from reasoner.core.calendar.days import wall_time
from reasoner.core.inputs.times import unclear_time
from reasoner.errors import TableError
from reasoner.history.clock import help_for_a_due_date
from reasoner.history.log.arrays import latest_of, run_starts
from reasoner.history.log.cases import Cases
from reasoner.history.log.event_log import NOTHING_TO_JUDGE, EventLog
from reasoner.history.log.order import Direction, direction_of
from reasoner.history.log.parts import Part
from reasoner.io.time_limit import check_time

Ints = NDArray[np.int64]


def settle(log: EventLog) -> None:
    """Make a log ready to be judged, once all its rows have been added."""
    direction = settle_times(log)
    if (now := log.now) is not None and log.own_latest and log.own_latest.clock > now:
        log.rewrite(lambda part: part.taken(np.flatnonzero(part.clock <= now)))
        if not log.size and not log.whole:
            raise TableError(NOTHING_TO_JUDGE)
    if not log.size:
        return
    if log.unclear_cases:
        _refuse_unclear_times(log)
    if not direction.is_sure:
        _refuse_unclear_ties(log)
    for place, cause in sorted(log.ambiguous_inputs):
        if cause == "offset":
            _refuse_changing_offsets(log, place)
        else:
            _refuse_bare_dates(log, place)


def settle_times(log: EventLog) -> Direction:
    """Find which way a log runs, and from that what it means by a local hour that comes twice."""
    clear = cases_at_clear_times(log)
    direction = log.whole.direction if log.whole else direction_of(clear.within, clear.overall)
    if log.settings.order is not None:
        direction = Direction(log.settings.order == "newest-first", is_sure=True)
    log.is_backwards = direction.backwards
    if log.unclear_cases:
        _read_repeated_hours(log, clear, direction)
    return direction


def cases_at_clear_times(log: EventLog) -> Cases:
    """A survey without the times that a change of the clocks makes unclear."""
    if not log.unclear_cases:
        return log.cases
    cases = Cases()
    for part in log.parts:
        is_clear = part.is_clear
        cases.add([part.case[is_clear]], [], part.clock[is_clear], 0)
    return cases


def _read_repeated_hours(log: EventLog, clear: Cases, direction: Direction) -> None:
    """When the clocks go back, an hour comes twice. In a log that is in order, the time then falls
    once, and the rows from there on are in the second of the two.
    """
    program = log.engine.program
    clock = program.timeline.clock and e.without_lets(program.timeline.clock)
    is_ordered = not clear.within.along(direction.backwards)[1] or direction.is_sure
    if not isinstance(clock, e.Name) or not is_ordered:
        return
    place, rows = list(program.inputs).index(clock.text), log.rows_of(log.unclear_cases)
    if place not in rows.shifts:
        return
    order = np.flatnonzero(rows.shifts[place] > 0)[:: -1 if direction.backwards else 1]
    by_case = order[np.argsort(rows.case[order], kind="stable")]
    hours = list(_repeated_hours(rows, place, by_case, rows.case[by_case], least=1))
    if not (log.whole or clear).overall.along(direction.backwards)[1]:
        # The whole file is in order of time. Two rows on each side rule out one mistyped time.
        hours += _repeated_hours(rows, place, order, 0 * order, least=2)
    numbers = rows.chunk.numbers
    firsts, seconds = (
        numbers[np.concatenate([order[:0], *(hour[side] for hour in hours)])] for side in (0, 1)
    )

    def resolved(part: Part) -> Part:
        if place not in part.shifts:
            return part
        is_first, is_second = (np.isin(part.chunk.numbers, some) for some in (firsts, seconds))
        moved = log.shifted(part, {place: part.shifts[place] * is_second})
        return moved._replace(
            shifts=part.shifts | {place: part.shifts[place] * ~(is_first | is_second)}
        )

    log.rewrite(resolved)


def _repeated_hours(
    rows: Part, place: int, order: Ints, groups: Ints, least: int
) -> Iterator[tuple[Ints, Ints]]:
    """For each group and night whose time falls just once: the rows before that, and those after.

    The `least` rows after the fall must all be earlier than as many before it.
    """
    if not len(order):
        return
    clock = rows.clock[order]
    is_new_night = (
        np.abs(np.diff(clock, prepend=clock[0])) >= rows.shifts[place][order] * MICROSECONDS
    )
    for run in np.split(order, np.flatnonzero(run_starts(groups) | is_new_night)[1:]):
        falls = np.flatnonzero(np.diff(rows.clock[run]) < 0) + 1
        if len(falls) == 1:
            before, after = run[: falls[0]], run[falls[0] :]
            if min(len(before), len(after)) >= least and (
                rows.clock[after[least - 1]] < rows.clock[before[-least]]
            ):
                yield before, after


def _refuse_unclear_times(log: EventLog) -> None:
    rows = log.rows_of(log.with_their_company(log.unclear_cases))
    for shifts in _other_readings(rows, log.is_backwards):
        row = _first_difference(log, rows, log.shifted(rows, shifts), log.is_backwards)
        if row is None:
            continue
        own = (rows.case == rows.case[row]) | log.plan.goes_across
        place = next(place for place, shifts in rows.shifts.items() if shifts[own].any())
        row = int(np.argmax(own & (rows.shifts[place] != 0)))
        raise unclear_time(log.cells.inputs[place], rows.chunk.place(row))


def _other_readings(rows: Part, backwards: bool) -> Iterator[dict[int, NDArray[np.float64]]]:
    """The shifts if the clocks changed before a case's first unclear row, its second, and so on."""
    unclear = np.flatnonzero(np.any(list(rows.shifts.values()), axis=0))[:: -1 if backwards else 1]
    unclear = unclear[np.argsort(rows.case[unclear], kind="stable")]
    ranks = np.zeros(rows.chunk.size, np.int64)
    ranks[unclear] = np.arange(len(unclear)) - latest_of(run_starts(rows.case[unclear]))
    for rank in range(ranks.max() + 1):
        check_time()
        yield {place: shifts * (ranks >= rank) for place, shifts in rows.shifts.items()}


def _refuse_unclear_ties(log: EventLog) -> None:
    within = log.cases.overall if log.plan.goes_across else log.cases.within
    if not log.engine.circuit.has_history or not (within.ties or (within.falls and within.rises)):
        return
    case, clock = map(np.concatenate, zip(*((x.case, x.clock) for x in log.parts), strict=True))
    if log.plan.goes_across:
        case = np.zeros_like(case)
    order = np.lexsort([clock, case])
    tied = case[order][~run_starts(case[order], clock[order])]
    if not len(tied):
        return
    rows = log.rows_of(log.with_their_company(np.unique(tied).tolist()))
    if (row := _first_difference(log, rows, rows, not log.is_backwards)) is not None:
        raise TableError(
            f"the verdict on {rows.chunk.place(row)} depends on the order of rows with equal "
            "times, and the log does not show clearly which way it runs",
            "give `--order oldest-first` to read such rows from the top down, or "
            "`--order newest-first` to read them from the bottom up",
        )


def _refuse_changing_offsets(log: EventLog, place: int) -> None:
    """With no `timezone`, days are those of UTC. A clock whose offset changes has other days."""
    lowest, highest = np.full(len(log.cases), np.inf), np.full(len(log.cases), -np.inf)
    for part in log.parts:
        offsets = part.other_readings.get((place, "offset"), 0.0)
        np.minimum.at(lowest, part.case, offsets)
        np.maximum.at(highest, part.case, offsets)
    if log.plan.goes_across:
        lowest[:] = lowest.min()
    if not len(changing := np.flatnonzero(lowest < highest)):
        return
    rows = log.rows_of(log.with_their_company(changing.tolist()))
    offsets = rows.other_readings.get((place, "offset"), 0.0)
    others = log.shifted(rows, {place: offsets - lowest[rows.case]})
    if (row := _first_difference(log, rows, others, log.is_backwards)) is not None:
        raise TableError(
            f"the offsets from UTC in column `{log.cells.inputs[place].name}` change, and the "
            f"verdict on {rows.chunk.place(row)} depends on whether days go by local clocks",
            'add a line such as `timezone "Europe/Rome"` to the rules; or `timezone "UTC"`, for '
            "days of 24 hours. If the column holds only days, also declare it a `date`",
        )


def _refuse_bare_dates(log: EventLog, place: int) -> None:
    """As a time, a bare date is the start of its day. Among times of day, it may be later."""
    input, cause = log.cells.inputs[place], (place, "bare date")
    zone, cases = log.engine.program.timeline.zone, set[int]()
    has_times = bool(log.whole and log.whole.has_times)
    for part in log.parts:
        has_times = has_times or bool((wall_time(part.clock, zone) % DAY).any())
        if cause in part.other_readings:
            cases.update(part.case[part.other_readings[cause] != 0].tolist())
    if not cases or not (has_times or log.now):
        return
    rows = log.rows_of(log.with_their_company(cases))
    others = log.shifted(rows, {place: rows.other_readings[cause]})
    if (row := _first_difference(log, rows, others, log.is_backwards)) is not None:
        name, help = input.name, help_for_a_due_date(input.name)
        if input.declaration.uses.is_clock:
            help = (
                "give each row its time, or declare the input a `date`; if midnight is meant, say "
                "so with `--time-format`, as in '%Y-%m-%d'"
            )
        raise TableError(
            f"column `{name}` has dates with no time of day, and the verdict on "
            f"{rows.chunk.place(row)} depends on whether such a day's start or its end is meant",
            help,
        )


def _first_difference(log: EventLog, rows: Part, others: Part, backwards: bool) -> int | None:
    """The first of these `rows` that gets another verdict if they are read as the `others` are."""
    verdicts = log.verdicts_on(rows, log.is_backwards)
    try:
        return first_difference(verdicts, log.verdicts_on(others, backwards))
    except TableError:  # the rules refuse the other reading, so it is not the one that was meant
        return None
