"""What the report shows of an event log's cases: the costliest, and the steps of one."""

from typing import Any

from norms_dsl.syntax.expressions import names_in
from reasoner.audit.summary import Summary
from reasoner.core.inputs.kinds import typed
from reasoner.core.trace import Trace
from reasoner.explain.moments import MomentWords
from reasoner.history.log.replay import Replay

_STEPS_AROUND, _MOST_CELLS = 12, 6

_ENDINGS = {
    "violated": "missed",
    "complied": "met",
    "defeated": "cancelled",
    "undecided": "left undecided",
}


def row_to_show(summary: Summary) -> int | None:
    """The row around which a case's steps are shown, if there is any."""
    return summary.costliest[0].first_row if summary.costliest else summary.first_row


def view_by_case(summary: Summary, replay: Replay) -> dict[str, Any]:
    """The `costliest` cases, how many are `violating`, and the `steps` of the first of those."""
    row = row_to_show(summary)
    traces, length = replay.case_of(row, _STEPS_AROUND) if row else ([], 0)
    return {
        "costliest": summary.costliest,
        "violating": summary.cases_with_violations,
        "steps": list(map(_step, traces)),
        "length": length,
    }


def _step(trace: Trace) -> dict[str, Any]:
    """A step's time and row, the inputs that are worth showing, and what happened to each norm."""
    assert trace.past is not None
    program, now, words = trace.program, trace.past.now, MomentWords(trace)
    hidden = {*program.timeline.case, *names_in(*filter(None, [program.timeline.clock]))}
    cells = [
        (name, typed(input).show(value))
        for name, input in program.inputs.items()
        if name not in hidden and (value := trace.facts[name]) is not None and value is not False
    ]
    events = [
        ("violated", name, "violated")
        for name in trace.verdict.violations
        if name not in trace.past.duties
    ]
    for name, stories in trace.past.duties.items():
        for story in stories:
            (opened, due, status, *_), about = story, words.about(story)
            deadline = f", due {words.at(due)}" if due else ""
            doubt = ", in doubt" if story.in_doubt else ""
            if status != "pending":
                ending = _ENDINGS[status] + about + (deadline if status == "violated" else "")
                events.append((status, name, ending + doubt))
            elif opened.step == now.step:
                events.append((status, name, f"opened{about}{deadline}{doubt}"))
    return {
        "time": words.time(now),
        "row": now.row,
        "cells": cells[:_MOST_CELLS],
        "events": events[:_MOST_CELLS],
    }
