"""Records of a case's earlier steps, which a monitor hands to an explanation of its latest step.

A *case* is one patient, order or episode, and a *step* is one of its events. A *duty* is one
instance of a norm with a deadline. A *term* is an expression that looks back, such as
`count(a within 5 steps)`.

A *span* is a deadline's length, such as 3 working days. A *key* is the value of a norm's `per`. A
*repair* is a duty that opens when one of another norm is missed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from types import MappingProxyType
from typing import NamedTuple

from norms_dsl.program import Status


class Moment(NamedTuple):
    """A point in a case's history.

    Attributes:
        step: The number of the step, from 1. It is None for a moment between two steps, and for a
            step of another case.
        time: The time in seconds, if the rules have a clock.
        row: The step's row, if it comes from a log.
    """

    step: int | None
    time: float | None = None
    row: int | None = None


class Count(NamedTuple):
    """How a calendar counted a duty's deadline. Times are in seconds.

    Attributes:
        ends: When the duty's span is up, before any rounding; None while it is paused.
        holidays: The holidays that put the deadline off.
        passed: The deadline that `by` states, if that had passed when the duty opened.
        pauses: The number of the duty's pauses that are over.
        latest_pauses: The start and the end of the last few of those.
        paused_for: The time by which they put the deadline off. It is working time if the span is.
        paused_since: When the present pause began, if the duty is paused.
    """

    ends: float | None
    holidays: tuple[date, ...]
    passed: float | None
    pauses: int
    latest_pauses: tuple[tuple[float, float], ...]
    paused_for: float
    paused_since: float | None


class DutyStory(NamedTuple):
    """What has happened to one duty.

    Attributes:
        opened: When it opened.
        due: When it is due, if that is known.
        status: Its status now.
        cause: Why it was missed, if it was: the `deadline` passed, the `clock` was moved past the
            deadline, or the case was `closed`.
        done: For a missed duty, a later step at which the act came after all.
        key: The value of each part of its norm's key.
        case: The name of its case, if that is not the case of the step that is explained.
        origin: For a repair, when the missed duty at the start of its chain of repairs opened.
        in_doubt: Whether a missing reading could have opened, met or cancelled it.
        counted: How the calendar counted its deadline; None if that is a plain length of time.
    """

    opened: Moment
    due: Moment | None
    status: Status
    cause: str = "deadline"
    done: Moment | None = None
    key: Mapping[str, object] = MappingProxyType({})
    case: tuple[object, ...] | None = None
    origin: Moment | None = None
    in_doubt: bool = False
    counted: Count | None = None


class StepsBehind(NamedTuple):
    """The steps from which a term such as a count or a sum was computed.

    Attributes:
        steps: How many there are.
        latest: The last few of them.
    """

    steps: int
    latest: tuple[Moment, ...]


@dataclass(frozen=True)
class Past:
    """What an explanation of one step needs to know of the steps before it.

    Terms go by the names of their readings.

    Attributes:
        now: The step that is explained.
        duties: The duties of each norm that has a deadline.
        witnesses: For a term that one step settles, that step.
        doubted: The terms that a missing reading in their window could change.
        moved_to: The time to which the case's clock was moved after this step, if it was.
        behind: For a term that sums up several steps, those steps.
    """

    now: Moment
    duties: Mapping[str, list[DutyStory]] = field(default_factory=dict)
    witnesses: Mapping[str, Moment] = field(default_factory=dict)
    doubted: frozenset[str] = frozenset()
    moved_to: float | None = None
    behind: Mapping[str, StepsBehind] = field(default_factory=dict)
