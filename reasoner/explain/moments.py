"""Describing the steps, times and duties of a case, in words and as plain data.

A *moment* has a step's number within its case, a time in seconds, and a row of the log; any of them
may be None. A *story* is what has happened to one duty: when it opened, when it is due, and its
status. A duty's *key* says what it is about, such as which invoice.
"""

from collections.abc import Iterator
from datetime import date, timedelta
from fractions import Fraction

from norms_dsl.diagnostics import joined
from norms_dsl.numbers import show_number
from norms_dsl.syntax.printer import show_name
from norms_dsl.times import show_duration, show_time, to_datetime
from reasoner.core.past import Count, DutyStory, Moment, StepsBehind
from reasoner.core.trace import Trace
from reasoner.explain.counts import END_OF_DAY, count_in_words

_MOST_DUTIES = 5
_OUTCOMES = {
    "violated": "was missed",
    "complied": "is met",
    "defeated": "is cancelled",
    "undecided": "ends undecided",
    "pending": "is open",
}


class MomentWords:
    """Describes the moments and duties of one trace, in the time zone of its rules."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._timeline = trace.program.timeline
        self._past = trace.past
        self._zone = self._timeline.clock_calendar.zone

    def time(self, moment: Moment, after: Moment | None = None) -> str:
        """Format a moment's time, or else its step or row.

        The date is left out if it is the same as that of the moment `after`, which the reader has
        just been told.
        """
        if moment.time is None:
            return f"step {moment.step}" if moment.step else f"row {moment.row}"
        if self._timeline.clock_kind == "duration":
            return show_duration(moment.time)
        text = show_time(moment.time, self._zone)
        day, _, time_of_day = text.partition(" ")
        if self._timeline.clock_kind == "date":
            return day
        if time_of_day == END_OF_DAY:
            return f"the end of {day}"
        is_same_day = after and after.time is not None and self.time(after).startswith(day)
        return time_of_day if is_same_day and time_of_day else text

    def at(self, moment: Moment, after: Moment | None = None) -> str:
        """Format a moment as `time` does, with a preposition and a row: `at 11:34 (row 5)`."""
        time = self.time(moment, after)
        is_date = moment.time is not None and len(time) == 10 and time[4] == "-"  # as 2026-01-05
        text = f"on {time}" if is_date else f"at {time}"
        if moment.row and not time.startswith("row"):
            text += f" (row {moment.row})"
        return text

    def behind(self, behind: StepsBehind) -> str:
        """List the steps that a count or a sum comes from, as in `rows 2, 5 and 9`."""
        if all(moment.row for moment in behind.latest):
            noun = "row"
            numbers = [moment.row for moment in behind.latest]
        else:
            noun = "step"
            numbers = [moment.step for moment in behind.latest]
        listed = joined(list(map(str, numbers)))
        if behind.steps == len(numbers):
            return f"{noun}s {listed}" if len(numbers) > 1 else f"{noun} {listed}"
        return f"{behind.steps:,} {noun}s, of which the last are {listed}"

    def duties(self, norm: str) -> Iterator[str]:
        """Yield lines on the first few duties of a norm that are open, or have just ended."""
        stories = self._past.duties.get(norm, []) if self._past else []
        for story in stories[:_MOST_DUTIES]:
            yield self._describe_duty(story)
            for line in count_in_words(self._trace.program, norm, story):
                yield f"  {line}"
        missed = sum(story.status == "violated" for story in stories[_MOST_DUTIES:])
        if missed:
            yield f"There are more duties, of which {missed:,} missed."
        elif len(stories) > _MOST_DUTIES:
            yield "There are more."
        if stories and all(story.status == "pending" for story in stories):
            yield from self._why_none_ended(norm)

    def _why_none_ended(self, norm: str) -> Iterator[str]:
        """Point out an act or an exception at this step that matched the key of no open duty."""
        trace, circuit = self._trace, self._trace.circuit
        duties = circuit.deadlines[norm]
        if not duties.matches:
            return
        if trace.truth(duties.act):
            yield "This step's act matches no duty that was open."
        for vertex in circuit.node(circuit.nodes[norm]).attackers:
            attacker = circuit.node(vertex).name
            if trace.label(attacker) == "in":
                yield f"{show_name(attacker)} stands at this step, but cancels none of them."

    def _describe_duty(self, story: DutyStory) -> str:
        """Return a sentence on a duty, as in `A duty is met: opened at 9:00, due ..., done ...`."""
        assert self._past is not None
        events = ", ".join(self._events_of(story))
        doubt = " A missing reading could have changed that." if story.in_doubt else ""
        now = self._past.now.time
        opened_later = now is not None and (story.opened.time or now) > now
        if story.status == "pending" and opened_later:
            return f"Since this step, a duty{self.about(story)} has {events}.{doubt}"
        return f"A duty{self.about(story)} {_OUTCOMES[story.status]}: {events}.{doubt}"

    def _events_of(self, story: DutyStory) -> Iterator[str]:
        """Yield phrases for when a duty opened, when it was due, and whether it was done."""
        assert self._past is not None
        if story.opened == Moment(step=None):
            yield "opened after the last step"
        else:
            yield f"opened {self.at(story.opened)}"
        if story.due:
            yield f"due {self.at(story.due, after=story.opened)}"
        elif story.counted and story.counted.paused_since is not None:
            paused = Moment(step=None, time=story.counted.paused_since)
            yield f"paused since {self.time(paused, after=story.opened)}"
        if story.status == "complied" or story.done:
            yield f"done {self.at(story.done or self._past.now, after=story.due)}"
        elif story.cause == "closed":
            yield "not done when the case ended"
        elif story.cause == "clock":
            checked = Moment(step=None, time=self._past.moved_to)
            yield f"not done by {self.time(checked, after=story.due)}"
        elif story.status == "violated":
            yield "not done"
        if story.origin:
            yield f"in repair of one that opened {self.at(story.origin)}"

    def about(self, story: DutyStory) -> str:
        """Identify a duty by its key and any other case, as in ` for invoice 17`; or be empty."""
        text = ""
        if story.key:
            parts = (f"{name} {_show_value(value)}" for name, value in story.key.items())
            text += f" for {' and '.join(parts)}"
        if story.case:
            text += f" of case {', '.join(map(_show_value, story.case))}"
        return text

    def to_dict(self, norm: str) -> dict[str, object]:
        """Return the step and the norm's duties for an explanation's JSON, if this is a step."""
        if self._past is None:
            return {}
        duties = [self._plain_duty(story) for story in self._past.duties.get(norm, [])]
        return {"at": self._plain_moment(self._past.now), "duties": duties}

    def _plain_duty(self, story: DutyStory) -> dict[str, object]:
        return {
            "status": story.status,
            "opened": self._plain_moment(story.opened),
            "due": self._plain_moment(story.due),
            "done": self._plain_moment(story.done),
            "origin": self._plain_moment(story.origin),
            "key": {name: plain_value(value) for name, value in story.key.items()},
            "case": story.case and list(map(plain_value, story.case)),
            "unknown": story.in_doubt,
            "count": story.counted and self._plain_count(story.counted),
        }

    def _plain_moment(self, moment: Moment | None) -> dict[str, object] | None:
        if moment is None:
            return None
        return {"step": moment.step, "time": self._plain_time(moment.time), "row": moment.row}

    def _plain_time(self, time: float | None) -> object:
        """Convert seconds to an ISO date or time for JSON. A clock of durations stays seconds."""
        if time is None or self._timeline.clock_kind == "duration":
            return time
        moment = to_datetime(time, self._zone)
        return (moment.date() if self._timeline.clock_kind == "date" else moment).isoformat()

    def _plain_count(self, count: Count) -> dict[str, object]:
        return {
            "ends": self._plain_time(count.ends),
            "holidays": plain_value(count.holidays),
            "passed": self._plain_time(count.passed),
            "pauses": count.pauses,
            "latest_pauses": [list(map(self._plain_time, pause)) for pause in count.latest_pauses],
            "paused_seconds": count.paused_for,
            "paused_since": self._plain_time(count.paused_since),
        }


def plain_value(value: object) -> object:
    """Convert the value of an input, or a tuple of them, to a form that JSON can hold."""
    if isinstance(value, list | tuple):
        return list(map(plain_value, value))
    if isinstance(value, timedelta):
        return show_duration(value.total_seconds())
    return value.isoformat() if isinstance(value, date) else value


def _show_value(value: object) -> str:
    """Format the value of an input for a sentence."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Fraction):
        return show_number(value)
    return "unknown" if value is None else str(plain_value(value))
