"""The table of `norm audit --duties`, which has a row for each duty."""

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

_MOST_ROWS = 2**44
_OWN_COLUMNS = (
    *("norm", "status", "unknown", "origin_row", "opened_row", "ended_row", "done_row"),
    *("opened", "due", "ended", "done", "cost"),
)


def duty_columns(findings: Findings) -> Iterator[tuple[Keys, dict[str, Column]]]:
    """The rows for the duties that are settled with these findings, a norm at a time.

    They come with keys, which sort them by norm and then by origin.
    """
    for place, (name, settled) in enumerate(findings.duties.items()):
        assert findings.log is not None
        origins = np.array([(duty.origin or duty).row for duty in settled.listed], np.int64)
        yield place * _MOST_ROWS + origins, _columns(findings.log, name, settled.listed)


def _columns(log: EventLog, norm: str, duties: list[Duty]) -> dict[str, Column]:
    columns: dict[str, object] = {"norm": from_texts([norm] * len(duties))}
    columns |= _cases(log, duties) | _keys(log, norm, duties)
    columns["status"] = from_texts(duty.status for duty in duties)
    if log.engine.doubtful_norms & log.plan.rules.keys():
        columns["unknown"] = np.array([duty.in_doubt for duty in duties], bool)

    ended = [None if duty.status == "pending" else duty for duty in duties]
    met = [duty if duty.status == "complied" else None for duty in duties]
    pairs = list(zip(met, (duty.done for duty in duties), strict=True))
    columns["origin_row"] = _rows([(duty.origin or duty).row for duty in duties])
    columns["opened_row"] = _rows([duty.row for duty in duties])
    columns["ended_row"] = _rows([duty.ended_row if duty else None for duty in ended])
    columns["done_row"] = _rows(
        [duty.ended_row if duty else act and act.row for duty, act in pairs]
    )
    if log.engine.program.timeline.clock:
        is_on_clock = log.plan.rules[norm].deadline.is_on_clock
        in_time = [duty if duty and duty.status != "violated" else None for duty in ended]
        columns["opened"] = _times(log, [duty.clock for duty in duties])
        columns["due"] = _times(log, [duty.due if is_on_clock else None for duty in duties])
        columns["ended"] = _times(log, [duty.ended_clock if duty else None for duty in in_time])
        columns["done"] = _times(
            log, [duty.ended_clock if duty else act and act.clock for duty, act in pairs]
        )
    is_missed = np.array([duty.status == "violated" for duty in duties], bool)
    columns["cost"] = is_missed * log.engine.weights[norm]
    return {name: Column.of(cells) for name, cells in columns.items()}


def _cases(log: EventLog, duties: list[Duty]) -> dict[str, object]:
    cases, places = np.unique(np.array([x.book.case for x in duties], np.intp), return_inverse=True)
    values, columns = [case_values(log, case) for case in cases.tolist()], dict[str, object]()
    for name in log.engine.program.timeline.case:
        cells = Column.of([one[name] for one in values])[places] if duties else pa.nulls(0)
        columns[f"case.{name}" if name in _OWN_COLUMNS else name] = cells
    return columns


def _keys(log: EventLog, norm: str, duties: list[Duty]) -> dict[str, object]:
    """A column for each part of each norm's key, which is empty for the other norms."""
    plan, program = log.plan, log.engine.program
    parts = (input.name for rule in plan.rules.values() for input in key_inputs(program, rule))
    columns: dict[str, object] = {f"key.{name}": pa.nulls(len(duties)) for name in parts}
    if plan.rules[norm].shown_key and duties:
        columns |= {
            f"key.{name}": cells
            for name, cells in shown_keys(program, plan.rules[norm], duties).items()
        }
    return columns


def _rows(rows: Sequence[int | None]) -> pa.Array:
    numbers = np.array([0 if row is None else row + 1 for row in rows], np.int64)
    return from_numpy(numbers, numbers > 0)


def _times(log: EventLog, times: Sequence[int | None]) -> pa.Array:
    timeline = log.engine.program.timeline
    clocks = np.array([LATEST * MICROSECONDS if time is None else time for time in times], np.int64)
    has_date = (clocks >= EARLIEST * MICROSECONDS) & (clocks < LATEST * MICROSECONDS)
    if timeline.clock_kind == "date":
        return from_numpy((clocks // DAY).astype(np.int32), has_date).view(pa.date32())
    kind = pa.timestamp("us", timeline.zone) if timeline.clock_kind == "time" else pa.duration("us")
    return from_numpy(clocks, has_date).view(kind)
