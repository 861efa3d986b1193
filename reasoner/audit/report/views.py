"""What the report and the explorer both show: templates, a debate's picture and a case's steps."""

import base64
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from norms_dsl.diagnostics import count, printable
from norms_dsl.syntax.expressions import names_in
from norms_dsl.syntax.printer import show_rule
from reasoner.core.inputs.kinds import typed
from reasoner.core.trace import Trace
from reasoner.explain.moments import MomentWords
from reasoner.explain.text import show_cost
from reasoner.io.dot import render

FOLDER = Path(__file__).parent  # it has `views.html.jinja` and `report.css`

ENDINGS = {
    "violated": "missed",
    "complied": "met",
    "defeated": "cancelled",
    "undecided": "left undecided",
}
_MOST_CELLS = 6


def templates(*folders: Path) -> Environment:
    """Those of the report, and of these other folders. Jinja escapes every value."""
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
    """A share that is neither none nor all is never rounded to one of those."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def picture_address(dot: str) -> str:
    """A Graphviz graph, as the `src` of an image. Raises `NormError` if it is too large."""
    return "data:image/svg+xml;base64," + base64.b64encode(render(dot, "svg")).decode()


class Event(NamedTuple):
    """What happened to a `norm` at a step: its `status`, and the same in `words`."""

    status: str
    norm: str
    words: str


class StepView(NamedTuple):
    """A step on a timeline: its `time` and any `row`, a few of its inputs, and its `events`."""

    time: str
    row: int | None
    cells: list[tuple[str, str]]
    events: list[Event]

    @property
    def is_breach(self) -> bool:
        return any(event.status == "violated" for event in self.events)


def step_view(trace: Trace) -> StepView:
    """The step that this trace is of. It must come from a monitor or from a log."""
    assert trace.past is not None
    program, now, words = trace.program, trace.past.now, MomentWords(trace)
    hidden = {*program.timeline.case, *names_in(*filter(None, [program.timeline.clock]))}
    cells = [
        (name, typed(input).show(value))
        for name, input in program.inputs.items()
        if name not in hidden and (value := trace.facts[name]) is not None and value is not False
    ]
    events = [
        Event("violated", name, "violated")
        for name in trace.verdict.violations
        if name not in trace.past.duties
    ]
    for name, stories in trace.past.duties.items():
        for story in stories:
            about, doubt = words.about(story), ", in doubt" if story.in_doubt else ""
            deadline = f", due {words.at(story.due)}" if story.due else ""
            if story.status != "pending":
                ending = ENDINGS[story.status] + about
                ending += deadline if story.status == "violated" else ""
                events.append(Event(story.status, name, ending + doubt))
            elif story.opened.step == now.step:
                events.append(Event(story.status, name, f"opened{about}{deadline}{doubt}"))
    events.sort(key=lambda event: event.status != "violated")
    return StepView(words.time(now), now.row, cells[:_MOST_CELLS], events[:_MOST_CELLS])
