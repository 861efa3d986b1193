"""The cases that the report of an event log lists, each with its steps."""

from typing import NamedTuple

from reasoner.audit.report.views import StepView, step_view
from reasoner.audit.summary import CostlyCase, Summary
from reasoner.history.log.replay import Replay

_STEPS_AROUND = 12  # a case's first violation


class ListedCase(NamedTuple):
    """A `case`, with some of its `steps`, of which it has `length`.

    In a log with no violation, the first case is listed, and `case` is None.
    """

    case: CostlyCase | None
    steps: list[StepView]
    length: int


def rows_to_show(summary: Summary) -> list[int]:
    """For each listed case, the row around which its steps are shown."""
    rows = [case.first_row for case in summary.costliest]
    return rows or ([summary.first_row] if summary.first_row else [])


def listed_cases(summary: Summary, replay: Replay) -> list[ListedCase]:
    """The costliest cases, or else the first."""
    timelines = replay.cases_of(rows_to_show(summary), _STEPS_AROUND)
    cases: list[CostlyCase | None] = [*summary.costliest] or [None]
    return [
        ListedCase(case, list(map(step_view, traces)), length)
        for case, (traces, length) in zip(cases, timelines, strict=False)
    ]
