"""Steps, times and duties of a case, in words and as plain data."""

from collections.abc import Iterator
from typing import Any

from norms_dsl.times import show_duration, show_time, to_datetime
from reasoner.core.past import DutyStory, Moment
from reasoner.core.trace import Trace

_MOST_DUTIES = 5
_OUTCOMES = {
    "violated": "was missed",
    "complied": "is met",
    "defeated": "is cancelled",
    "undecided": "ends undecided",
    "pending": "is open",
}


class MomentWords:
    """Puts the moments of one trace into words, in the file's time zone."""

    def __init__(self, trace: Trace) -> None:
        self._timeline, self._past = trace.program.timeline, trace.past

    def time(self, moment: Moment, after: Moment | None = None) -> str:
        """Its time, or else its step. The date is left out if it is that of the moment `after`."""
        if moment.time is None:
            return f"step {moment.step}"
        if self._timeline.clock_kind == "duration":
            return show_duration(moment.time)
        text = show_time(moment.time, self._timeline.zone)
        day, _, time_of_day = text.partition(" ")
        is_same_day = after and after.time is not None and self.time(after).startswith(day)
        return time_of_day if is_same_day and time_of_day else text

    def at(self, moment: Moment, after: Moment | None = None) -> str:
        """As in `at 11:34 (row 5)`."""
        time = self.time(moment, after)
        is_date = moment.time is not None and len(time) == 10 and time[4] == "-"
        return f"{'on' if is_date else 'at'} {time}" + (
            f" (row {moment.row})" if moment.row else ""
        )

    def duties(self, norm: str) -> Iterator[str]:
        """A sentence on each duty of this norm that is open, or has just ended."""
        stories = self._past.duties.get(norm, []) if self._past else []
        yield from map(self._duty, stories[:_MOST_DUTIES])
        if more := stories[_MOST_DUTIES:]:
            missed = sum(story.status == "violated" for story in more)
            yield (
                f"There are more duties, of which {missed:,} missed."
                if missed
                else "There are more."
            )

    def _duty(self, story: DutyStory) -> str:
        assert self._past is not None
        opened, due, status, cause, done = story
        parts = [
            f"opened {self.at(opened)}" if opened != Moment(None) else "opened after the last step"
        ]
        if due:
            parts.append(f"due {self.at(due, opened)}")
        if status == "complied" or done:
            parts.append(f"done {self.at(done or self._past.now, due)}")
        elif cause == "closed":
            parts.append("not done when the case ended")
        elif cause == "clock":
            parts.append(f"not done by {self.time(Moment(None, self._past.moved_to), due)}")
        elif status == "violated":
            parts.append("not done")
        now = self._past.now.time
        if status == "pending" and now is not None and (opened.time or now) > now:
            return (
                f"Since this step, a duty has opened {self.at(opened)}"
                + "".join(f", {part}" for part in parts[1:])
                + "."
            )
        return f"A duty {_OUTCOMES[status]}: {', '.join(parts)}."

    def to_dict(self, norm: str) -> dict[str, Any]:
        """The keys that history adds to the JSON of an explanation."""
        if self._past is None:
            return {}
        duties = [
            {
                "status": x.status,
                **{k: self._plain(getattr(x, k)) for k in ("opened", "due", "done")},
            }
            for x in self._past.duties.get(norm, [])
        ]
        return {"at": self._plain(self._past.now), "duties": duties}

    def _plain(self, moment: Moment | None) -> dict[str, Any] | None:
        if moment is None or moment.time is None or self._timeline.clock_kind == "duration":
            return moment and moment._asdict()
        return moment._asdict() | {
            "time": to_datetime(moment.time, self._timeline.zone).isoformat()
        }
