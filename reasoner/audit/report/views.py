"""What the report and the explorer share: templates, a debate's picture and a case's steps.

A *trace* is a verdict with all that is needed to explain it. In an event log, it has the *story* of
each duty that is open at its step or has just ended.
"""

import base64
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from norms_dsl.diagnostics import count, printable
from norms_dsl.syntax.printer import show_rule
from reasoner.audit.run import case_and_clock_inputs
from reasoner.core.inputs.kinds import typed
from reasoner.core.past import DutyStory
from reasoner.core.trace import Trace
from reasoner.explain.moments import MomentWords
from reasoner.explain.text import show_cost
from reasoner.io.dot import render

FOLDER = Path(__file__).parent  # it has `views.html.jinja` and `report.css`

# The word for each status with which a duty can end.
ENDINGS = {
    "violated": "missed",
    "complied": "met",
    "defeated": "cancelled",
    "undecided": "left undecided",
}
_MOST_CELLS = 6


def templates(*folders: Path) -> Environment:
    """Return a Jinja environment for the templates here and in other folders. It escapes values."""
    environment = Environment(
        loader=FileSystemLoader([*folders, FOLDER]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda text: type(text)(printable(text)) if isinstance(text, str) else text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = {"counted": count, "cost": show_cost, "rule": show_rule, "percent": _percent}
    environment.filters.update(filters, number="{:,}".format)
    return environment


def _percent(share: float) -> str:
    """Format a fraction as a percentage, without rounding it to 0% or 100% unless it is that."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def picture_address(dot: str) -> str:
    """Draw a Graphviz graph as a data URL for an image. Raises `NormError` if it is too large."""
    return "data:image/svg+xml;base64," + base64.b64encode(render(dot, "svg")).decode()


class Event(NamedTuple):
    """Something that happened to a norm at a step: its status, and that in words."""

    status: str
    norm: str
    words: str


class StepView(NamedTuple):
    """One step on a case's timeline.

    Attributes:
        time: Its time, or else its step number, in words.
        row: Its row in the log, from 1, if it has one.
        cells: A few of its inputs, each with its value as text.
        events: What happened at it, violations first.
    """

    time: str
    row: int | None
    cells: list[tuple[str, str]]
    events: list[Event]

    @property
    def is_breach(self) -> bool:
        """Whether a norm was violated at this step."""
        return any(event.status == "violated" for event in self.events)


def step_view(trace: Trace) -> StepView:
    """Describe the step that a trace is of. The trace must come from a monitor or a log."""
    assert trace.past is not None
    now = trace.past.now
    words = MomentWords(trace)
    hidden = case_and_clock_inputs(trace.program)
    cells = []
    for name, input in trace.program.inputs.items():
        value = trace.facts[name]
        if name not in hidden and value is not None and value is not False:
            cells.append((name, typed(input).show(value)))
    events = [
        Event("violated", name, "violated")
        for name in trace.verdict.violations
        if name not in trace.past.duties
    ]
    for name, stories in trace.past.duties.items():
        for story in stories:
            if story.status != "pending" or story.opened.step == now.step:
                events.append(Event(story.status, name, _duty_event(story, words)))
    events.sort(key=lambda event: event.status != "violated")
    return StepView(words.time(now), now.row, cells[:_MOST_CELLS], events[:_MOST_CELLS])


def _duty_event(story: DutyStory, words: MomentWords) -> str:
    """Say that a duty has just opened or ended, as in `missed for invoice 17, due at 12:00`."""
    text = "opened" if story.status == "pending" else ENDINGS[story.status]
    text += words.about(story)
    if story.due and story.status in ("pending", "violated"):
        text += f", due {words.at(story.due)}"
    if story.in_doubt:
        text += ", in doubt"
    return text
