"""Running the tasks of a split audit on workers, and reporting its progress.

A *round* is a list of tasks that can run side by side, such as reading each piece of a table.
"""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from norms_dsl import NormError
from reasoner.io.time_limit import check_time
from reasoner.io.workers import Workers
from reasoner.tables import RowProgress

T = TypeVar("T")

_LONG_TASK = 0.1  # seconds

# By round, the fractions of the whole audit that are done at its start and at its end.
_SHARES = {
    "reading": (0.0, 0.35),
    "surveying": (0.35, 0.5),
    "judging": (0.5, 0.9),
    "writing": (0.9, 1.0),
}


class Rounds:
    """Runs rounds of tasks on some workers, and calls `progress` as the tasks finish."""

    def __init__(self, workers: Workers, progress: RowProgress | None) -> None:
        self._workers = workers
        self._progress = progress
        self._rows_read = 0
        self._share_done = 0.0

    def run(
        self,
        tasks: Sequence[Callable[[], T]],
        round: str = "",
        rows_of: Callable[[T], int] | None = None,
    ) -> Iterator[T]:
        """Yield the result of each task, in the order of the tasks, whichever finishes first.

        A task's `NormError` is raised only when its turn comes, so the first one always wins.

        Args:
            tasks: Functions that may run in other processes, and more than once.
            round: The round's name in `_SHARES`, if it is to count as progress.
            rows_of: Says, from a task's result, how many of the table's rows it has read.
        """
        if not tasks:
            return
        attempts = {index: partial(_attempt, task) for index, task in enumerate(tasks)}
        waiting: dict[int, T | NormError] = {}  # results whose turn has not come
        turn = 0
        with closing(self._workers.run(attempts)) as finished:
            for tasks_done, (index, result) in enumerate(finished, 1):
                check_time()
                waiting[index] = result
                if rows_of and not isinstance(result, NormError):
                    self._rows_read += rows_of(result)
                if self._progress and round:
                    start, end = _SHARES[round]
                    share = start + (end - start) * tasks_done / len(tasks)
                    self._share_done = max(self._share_done, share)
                    self._progress(self._share_done, self._rows_read)
                while turn in waiting:
                    result = waiting.pop(turn)
                    if isinstance(result, NormError):
                        raise result
                    yield result
                    turn += 1


def _attempt(task: Callable[[], T]) -> T | NormError:
    """Run a task, and return its result or its `NormError`. After a long one, collect garbage."""
    start = time.monotonic()
    try:
        return task()
    except NormError as error:
        return error
    finally:
        # A shard's large arrays are too few objects to set the collector off by themselves.
        if time.monotonic() - start > _LONG_TASK:
            gc.collect()
