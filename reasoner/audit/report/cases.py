"""The cases that the report of an event log lists, each with its steps."""

from typing import NamedTuple

from reasoner.audit.report.views import StepView, step_view
from reasoner.audit.summary import CostlyCase, Summary
from reasoner.history.log.replay import Replay

_STEPS_AROUND = 12  # the most steps that are shown on each side of a case's first violation


class ListedCase(NamedTuple):
    """A case as the report shows it.

    Attributes:
        case: Its name and violations. It is None for the first case of a log with no violation.
        steps: The steps that are shown.
        length: The number of all its steps.
    """

    case: CostlyCase | None
    steps: list[StepView]
    length: int


def rows_to_show(summary: Summary) -> list[int]:
    """Return the first violating row of each costliest case, or else the log's first row."""
    if summary.costliest:
        return [case.first_row for case in summary.costliest]
    return [summary.first_row] if summary.first_row else []


def listed_cases(summary: Summary, replay: Replay) -> list[ListedCase]:
    """Replay the costliest cases, or else the first, and return each with some of its steps."""
    timelines = replay.cases_of(rows_to_show(summary), _STEPS_AROUND)
    cases: list[CostlyCase | None] = [*summary.costliest] or [None]
    return [
        ListedCase(case, list(map(step_view, traces)), length)
        for case, (traces, length) in zip(cases, timelines, strict=False)
    ]
