"""What an explanation needs to know of the steps before the one that it explains."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from norms_dsl.program import Status


class Moment(NamedTuple):
    """A `step` of a case, from 1, with its `time` in seconds and its `row` in a log, if it has
    them.

    A moment between two steps has only a time.
    """

    step: int | None
    time: float | None = None
    row: int | None = None


class DutyStory(NamedTuple):
    """One duty: when it `opened`, when it is `due` if that is known, and its `status` now.

    Of a missed one, `cause` says whether the `deadline` passed, the `clock` was moved past it, or
    the case was `closed`. `done` is a later step at which the act came after all.
    """

    opened: Moment
    due: Moment | None
    status: Status
    cause: str = "deadline"
    done: Moment | None = None


@dataclass(frozen=True)
class Past:
    """The step is `now`. `duties` goes by norm.

    By the name of a term's reading, `witnesses` has the step that settles it, and `doubted` says
    that a missing reading in its window could change it. `moved_to` is the time to which the case's
    clock was moved after this step, if it was.
    """

    now: Moment
    duties: Mapping[str, list[DutyStory]] = field(default_factory=dict)
    witnesses: Mapping[str, Moment] = field(default_factory=dict)
    doubted: frozenset[str] = frozenset()
    moved_to: float | None = None
