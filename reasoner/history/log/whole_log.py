"""What one shard of a log must know of the whole. A large log is split into shards by key."""

from typing import NamedTuple

from reasoner.history.log.order import Direction, Turns


class Latest(NamedTuple):
    """A log's highest `clock`, and the first `row` that has it, from 1."""

    clock: int
    row: int


class WholeLog(NamedTuple):
    """The facts about a log that bear on every case.

    Attributes:
        direction: Which way it runs.
        overall: How time turns from row to row of it, without the unclear local times.
        has_times: Whether some row's clock has a time of day.
        latest: Its latest row, if that is known yet.
        runner_up: The highest clock in all cases but that row's, if there are others.
    """

    direction: Direction
    overall: Turns
    has_times: bool
    latest: Latest | None = None
    runner_up: int | None = None
