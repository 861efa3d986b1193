"""The table that `norm audit --duties` writes, which has a row for each duty.

A *duty* is one instance of a norm with a deadline. Its *origin* is the row that opened it; or, if
it repairs a missed duty, the row that opened the first duty of that chain. Its *key* says what it
is about, such as which invoice.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from norms_dsl.times import DAY, EARLIEST, LATEST, MICROSECONDS
from reasoner.audit.by_case import case_values
from reasoner.audit.run import Findings
from reasoner.core.inputs.column import Column
from reasoner.history.duties.ledger import Duty
from reasoner.history.duties.shown_keys import key_inputs, shown_keys
from reasoner.history.log.event_log import EventLog
from reasoner.io.arrow import from_numpy, from_texts
from reasoner.tables.runs import Keys

_MOST_ROWS = 2**44  # more than any log has, so that a norm and a row fit in one sort key
_OWN_COLUMNS = (
    *("norm", "status", "unknown", "origin_row", "opened_row", "ended_row", "done_row"),
    *("opened", "due", "ended", "done", "cost"),
)


def duty_columns(findings: Findings) -> Iterator[tuple[Keys, dict[str, Column]]]:
    """For each norm, yield sort keys and columns for the duties that these findings settle.

    The keys sort the whole table by norm, and then by origin.
    """
    for norm_index, (norm, settled) in enumerate(findings.duties.items()):
        assert findings.log is not None
        origins = np.array([(duty.origin or duty).row for duty in settled.listed], np.int64)
        yield norm_index * _MOST_ROWS + origins, _columns(findings.log, norm, settled.listed)


def _columns(log: EventLog, norm: str, duties: list[Duty]) -> dict[str, Column]:
    """Return the table's columns, by title, for some duties of one norm."""
    columns: dict[str, object] = {"norm": from_texts([norm] * len(duties))}
    columns |= _case_columns(log, duties) | _key_columns(log, norm, duties)
    columns["status"] = from_texts(duty.status for duty in duties)
    if log.engine.doubtful_norms & log.plan.rules.keys():
        columns["unknown"] = np.array([duty.in_doubt for duty in duties], bool)

    # A duty that was met was done when it ended. The others have `done` if the act came too late.
    columns["origin_row"] = _row_numbers([(duty.origin or duty).row for duty in duties])
    columns["opened_row"] = _row_numbers([duty.row for duty in duties])
    columns["ended_row"] = _row_numbers(
        [None if duty.status == "pending" else duty.ended_row for duty in duties]
    )
    columns["done_row"] = _row_numbers(
        [
            duty.ended_row if duty.status == "complied" else duty.done and duty.done.row
            for duty in duties
        ]
    )
    if log.engine.program.timeline.clock:
        is_on_clock = log.plan.rules[norm].deadline.is_on_clock
        columns["opened"] = _time_column(log, [duty.clock for duty in duties])
        columns["due"] = _time_column(log, [duty.due if is_on_clock else None for duty in duties])
        ended = [
            None if duty.status in ("pending", "violated") else duty.ended_clock for duty in duties
        ]
        done = [
            duty.ended_clock if duty.status == "complied" else duty.done and duty.done.clock
            for duty in duties
        ]
        columns["ended"] = _time_column(log, ended)
        columns["done"] = _time_column(log, done)
    is_missed = np.array([duty.status == "violated" for duty in duties], bool)
    columns["cost"] = is_missed * log.engine.weights[norm]
    return {title: Column.of(cells) for title, cells in columns.items()}


def _case_columns(log: EventLog, duties: list[Duty]) -> dict[str, object]:
    """Return a column for each input that identifies a case, with each duty's value of it."""
    case_numbers = np.array([duty.book.case for duty in duties], np.intp)
    cases, case_indices = np.unique(case_numbers, return_inverse=True)
    values_by_case = [case_values(log, case) for case in cases.tolist()]
    columns: dict[str, object] = {}
    for name in log.engine.program.timeline.case:
        title = f"case.{name}" if name in _OWN_COLUMNS else name
        if duties:
            columns[title] = Column.of([values[name] for values in values_by_case])[case_indices]
        else:
            columns[title] = pa.nulls(0)
    return columns


def _key_columns(log: EventLog, norm: str, duties: list[Duty]) -> dict[str, object]:
    """Return a column for each input in any norm's key. Only those of this norm are filled."""
    rules = log.plan.rules
    program = log.engine.program
    names = (input.name for rule in rules.values() for input in key_inputs(program, rule))
    columns: dict[str, object] = {f"key.{name}": pa.nulls(len(duties)) for name in names}
    if rules[norm].shown_key and duties:
        for name, cells in shown_keys(program, rules[norm], duties).items():
            columns[f"key.{name}"] = cells
    return columns


def _row_numbers(rows: Sequence[int | None]) -> pa.Array:
    """Convert rows that count from 0 to a column that counts from 1. None becomes an empty cell."""
    numbers = np.array([0 if row is None else row + 1 for row in rows], np.int64)
    return from_numpy(numbers, numbers > 0)


def _time_column(log: EventLog, times: Sequence[int | None]) -> pa.Array:
    """Convert microseconds to a column of dates, timestamps or durations, as the rules' clock is.

    None, and a time that is too early or late for any date, becomes an empty cell.
    """
    timeline = log.engine.program.timeline
    clocks = np.array([LATEST * MICROSECONDS if time is None else time for time in times], np.int64)
    has_date = (clocks >= EARLIEST * MICROSECONDS) & (clocks < LATEST * MICROSECONDS)
    if timeline.clock_kind == "date":
        return from_numpy((clocks // DAY).astype(np.int32), has_date).view(pa.date32())
    kind = pa.timestamp("us", timeline.zone) if timeline.clock_kind == "time" else pa.duration("us")
    return from_numpy(clocks, has_date).view(kind)
