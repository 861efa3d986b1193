"""Settles what a log leaves open, between its two passes: its direction, local times and end.

A log runs *backwards* if its newest rows come first, which decides the order of rows with equal
times. A local time is *unclear* if a change of the clocks gives it two meanings, and its *shift* is
the seconds from the first to the second. A *part* is some of the log's rows, and a *place* here is
the index of an input.

Where the log does not settle a question, the cases that it concerns are judged both ways. If the
verdicts agree, it does not matter. If they differ, the log is refused, with advice on the cure.

A part's `shifts` has each row's shift by place, with 0 for a clear time. Its `other_readings` has
the like by place and *cause*: `"bare date"` for a date that may mean the end of its day, and
`"offset"` for a time whose offset from UTC changes. A log's `cases` count how often time rises,
falls and ties, both `within` a case and `overall` in the file. `log.whole` is set if this log is
one shard of a larger one, and describes that.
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
from reasoner.history.log.arrays import Ints, latest_of, run_starts
from reasoner.history.log.cases import Cases
from reasoner.history.log.event_log import NOTHING_TO_JUDGE, EventLog
from reasoner.history.log.order import Direction, direction_of
from reasoner.history.log.parts import Part
from reasoner.io.time_limit import check_time


def settle(log: EventLog) -> None:
    """Make a log ready to be judged, once all its rows have been added.

    It finds the log's direction, and leaves out the rows after `now`.

    Raises:
        TableError: If no row is left, or a verdict depends on something that the log leaves open.
    """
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
    """Survey the log's cases and their order, using only the rows whose times are clear."""
    if not log.unclear_cases:
        return log.cases
    cases = Cases()
    for part in log.parts:
        is_clear = part.is_clear
        cases.add([part.case[is_clear]], [], part.clock[is_clear], 0)
    return cases


def _read_repeated_hours(log: EventLog, clear: Cases, direction: Direction) -> None:
    """Settle the times in an hour that comes twice, where the order of the rows shows which.

    When the clocks go back, the time in a log that is in order falls once. The rows before that are
    in the first of the two hours, and those from there on are moved to the second.

    For example, the rows 02:10, 02:50, 02:05, 02:40 of that night fall once, so the last two are
    moved an hour on.

    Args:
        log: The log, which is rewritten.
        clear: Its cases, from the rows whose times are clear.
        direction: Which way it runs.
    """
    program = log.engine.program
    clock = program.timeline.clock and e.without_lets(program.timeline.clock)
    _, against_in_cases = clear.within.along(direction.backwards)
    is_ordered = not against_in_cases or direction.is_sure
    if not isinstance(clock, e.Name) or not is_ordered:
        return
    place = list(program.inputs).index(clock.text)
    rows = log.rows_of(log.unclear_cases)
    if place not in rows.shifts:
        return
    order = np.flatnonzero(rows.shifts[place] > 0)[:: -1 if direction.backwards else 1]
    by_case = order[np.argsort(rows.case[order], kind="stable")]
    hours = list(_repeated_hours(rows, place, by_case, rows.case[by_case], least=1))
    _, against_in_file = (log.whole or clear).overall.along(direction.backwards)
    if not against_in_file:
        # The whole file is in order of time. Two rows on each side rule out one mistyped time.
        hours += _repeated_hours(rows, place, order, np.zeros_like(order), least=2)
    numbers = rows.chunk.numbers
    no_rows = order[:0]
    first_hour = numbers[np.concatenate([no_rows, *(before for before, _ in hours)])]
    second_hour = numbers[np.concatenate([no_rows, *(after for _, after in hours)])]

    def resolved(part: Part) -> Part:
        """Move a part's rows of the second hour, and mark those of both hours as clear."""
        if place not in part.shifts:
            return part
        is_first = np.isin(part.chunk.numbers, first_hour)
        is_second = np.isin(part.chunk.numbers, second_hour)
        moved = log.shifted(part, {place: part.shifts[place] * is_second})
        return moved._replace(
            shifts=part.shifts | {place: part.shifts[place] * ~(is_first | is_second)}
        )

    log.rewrite(resolved)


def _repeated_hours(
    rows: Part, place: int, order: Ints, groups: Ints, least: int
) -> Iterator[tuple[Ints, Ints]]:
    """For each group and night in which the time falls just once, yield the rows before and after.

    Args:
        rows: The rows of the cases with unclear times.
        place: The index of the clock's input.
        order: The indices of the rows in a repeated hour, by group and then as the log runs.
        groups: The group of each of those, such as its case.
        least: So many rows after the fall must all be earlier than as many before it.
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
    """Raise if a verdict depends on which of two instants a local time means."""
    rows = log.rows_of(log.with_related_cases(log.unclear_cases))
    for shifts in _other_readings(rows, log.is_backwards):
        row = _first_difference(log, rows, log.shifted(rows, shifts), log.is_backwards)
        if row is None:
            continue
        is_related = (rows.case == rows.case[row]) | log.plan.goes_across
        place = next(place for place, shifts in rows.shifts.items() if shifts[is_related].any())
        row = int(np.argmax(is_related & (rows.shifts[place] != 0)))
        raise unclear_time(log.cells.inputs[place], rows.chunk.place(row))


def _other_readings(rows: Part, backwards: bool) -> Iterator[dict[int, NDArray[np.float64]]]:
    """Yield the shifts for each other way of reading the unclear times.

    The first shifts all of each case's unclear rows, the next all but its first, and so on.
    """
    unclear = np.flatnonzero(np.any(list(rows.shifts.values()), axis=0))[:: -1 if backwards else 1]
    unclear = unclear[np.argsort(rows.case[unclear], kind="stable")]
    ranks = np.zeros(rows.chunk.size, np.int64)
    ranks[unclear] = np.arange(len(unclear)) - latest_of(run_starts(rows.case[unclear]))
    for rank in range(ranks.max() + 1):
        check_time()
        yield {place: shifts * (ranks >= rank) for place, shifts in rows.shifts.items()}


def _refuse_unclear_ties(log: EventLog) -> None:
    """Raise `TableError` if a verdict depends on the order of rows with equal times."""
    within = log.cases.overall if log.plan.goes_across else log.cases.within
    if not log.engine.circuit.has_history or not (within.ties or (within.falls and within.rises)):
        return
    by_part = [(part.case, part.clock) for part in log.parts]
    case, clock = map(np.concatenate, zip(*by_part, strict=True))
    if log.plan.goes_across:
        case = np.zeros_like(case)
    order = np.lexsort([clock, case])
    tied = case[order][~run_starts(case[order], clock[order])]
    if not len(tied):
        return
    rows = log.rows_of(log.with_related_cases(np.unique(tied).tolist()))
    if (row := _first_difference(log, rows, rows, not log.is_backwards)) is not None:
        raise TableError(
            f"the verdict on {rows.chunk.place(row)} depends on the order of rows with equal "
            "times, and the log does not show clearly which way it runs",
            "give `--order oldest-first` to read such rows from the top down, or "
            "`--order newest-first` to read them from the bottom up",
        )


def _refuse_changing_offsets(log: EventLog, place: int) -> None:
    """Raise `TableError` if an input's UTC offset changes, and a verdict depends on that.

    With no `timezone`, days are those of UTC. Times whose offset changes suggest local days, so the
    cases are also judged by their local clocks.
    """
    lowest, highest = np.full(len(log.cases), np.inf), np.full(len(log.cases), -np.inf)
    for part in log.parts:
        offsets = part.other_readings.get((place, "offset"), 0.0)
        np.minimum.at(lowest, part.case, offsets)
        np.maximum.at(highest, part.case, offsets)
    if log.plan.goes_across:
        lowest[:] = lowest.min()
    changing = np.flatnonzero(lowest < highest)
    if not len(changing):
        return
    rows = log.rows_of(log.with_related_cases(changing.tolist()))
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
    """Raise `TableError` if a verdict depends on whether a bare date is its day's start or end.

    As a time, a date with no time of day is the start of its day. Among times of day, it may mean
    later.
    """
    input = log.cells.inputs[place]
    cause = place, "bare date"
    zone = log.engine.program.timeline.zone
    cases: set[int] = set()
    has_times = bool(log.whole and log.whole.has_times)
    for part in log.parts:
        has_times = has_times or bool((wall_time(part.clock, zone) % DAY).any())
        if cause in part.other_readings:
            cases.update(part.case[part.other_readings[cause] != 0].tolist())
    if not cases or not (has_times or log.now):
        return
    rows = log.rows_of(log.with_related_cases(cases))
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
    """Return the index of the first row whose verdict differs in another reading, or None.

    Args:
        log: The log.
        rows: Some whole cases, which are judged as the log runs.
        others: The same rows in the other reading.
        backwards: The direction in which to judge `others`.
    """
    verdicts = log.verdicts_on(rows, log.is_backwards)
    try:
        return first_difference(verdicts, log.verdicts_on(others, backwards))
    except TableError:  # the rules refuse the other reading, so it is not the one that was meant
        return None
