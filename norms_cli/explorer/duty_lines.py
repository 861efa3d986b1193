"""A bar for each duty, from when it opened until it ended, along the time of some steps.

A *duty* is an obligation with a deadline. A `Trace` is one step's verdict with its workings, and
its `past.duties` has a `DutyStory` for each duty: when it opened, when it is due, and its status. A
`Moment` is a step's number and its time, and `MomentWords` puts one into words.
"""

from collections.abc import Sequence
from typing import NamedTuple

from reasoner.audit.report.views import ENDINGS
from reasoner.core.past import DutyStory, Moment
from reasoner.core.trace import Trace
from reasoner.explain.moments import MomentWords

_MOST_LINES = 30


class DutyLine(NamedTuple):
    """One duty of a `norm`, with its `status`, and the rest in `words`.

    `start`, `end` and `due` are shares of the axis, from 0 to 1. `due` is None if it has no place.
    """

    norm: str
    status: str
    words: str
    start: float
    end: float
    due: float | None


class DutyChart(NamedTuple):
    """The last few `lines` of so many `duties`, on an axis that runs from `first` to `last`."""

    lines: list[DutyLine]
    duties: int
    first: str
    last: str


class _Duty(NamedTuple):
    """A duty's `story`, as it was `told` at the latest step that has it."""

    norm: str
    story: DutyStory
    told: Moment


def duty_chart(timeline: Sequence[Trace]) -> DutyChart | None:
    """The chart of the duties that these steps opened, had open or ended, if there are any."""
    if not (duties := _duties_of(timeline)):
        return None
    words, shown = MomentWords(timeline[0]), duties[-_MOST_LINES:]
    has_clock = timeline[0].program.timeline.clock is not None

    def along(moment: Moment | None) -> float | None:
        return moment and (moment.time if has_clock else moment.step)

    moments = [x for _, story, told in shown for x in (story.opened, story.due, told) if x]
    by_place = {place: moment for moment in moments if (place := along(moment)) is not None}
    first, last = min(by_place), max(by_place)

    def share(moment: Moment | None) -> float | None:
        place = along(moment)
        return None if place is None else (place - first) / (last - first or 1)

    lines = []
    for norm, story, told in shown:
        start, due = share(story.opened) or 0, share(story.due)
        end = due if story.status == "violated" and due is not None else share(told) or 0
        lines.append(DutyLine(norm, story.status, _in_words(story, words), start, end, due))
    return DutyChart(lines, len(duties), words.time(by_place[first]), words.time(by_place[last]))


def _duties_of(timeline: Sequence[Trace]) -> list[_Duty]:
    """Each duty once, in the order in which they are first told of."""
    duties: dict[object, _Duty] = {}
    for trace in timeline:
        assert trace.past is not None
        own_case = tuple(trace.facts[name] for name in trace.program.timeline.case)
        for norm, stories in trace.past.duties.items():
            for story in stories:
                opening = story.opened.time, story.opened.row or story.opened.step, story.origin
                identity = norm, story.case or own_case, opening, tuple(story.key.values())
                duties[identity] = _Duty(norm, story, trace.past.now)
    return list(duties.values())


def _in_words(story: DutyStory, words: MomentWords) -> str:
    text = ENDINGS.get(story.status, "open") + words.about(story)
    if story.counted and story.counted.paused_since is not None:
        text += f", paused since {words.time(Moment(None, story.counted.paused_since))}"
    if story.due:
        text += f", due {words.at(story.due)}"
    return f"{text}, in doubt" if story.in_doubt else text
