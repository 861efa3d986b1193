"""The rounds of tasks in an audit that is shared out, with its progress."""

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

# By round, the shares of the work that are done at its start and at its end.
_SHARES = {
    "reading": (0.0, 0.35),
    "surveying": (0.35, 0.5),
    "judging": (0.5, 0.9),
    "writing": (0.9, 1.0),
}


class Rounds:
    """Gives tasks to some `workers`, and reports their `progress`."""

    def __init__(self, workers: Workers, progress: RowProgress | None) -> None:
        self._workers, self._progress = workers, progress
        self._rows, self._share = 0, 0.0

    def run(
        self,
        tasks: Sequence[Callable[[], T]],
        round: str = "",
        rows_of: Callable[[T], int] | None = None,
    ) -> Iterator[T]:
        """The result of each task, in their order. A task's `NormError` is raised in its turn.

        Args:
            tasks: They may run in other processes, and more than once.
            round: Which round they are, if they are to count as progress.
            rows_of: Says how many of the table's rows a result has read.
        """
        results, due = dict[int, T | NormError](), 0
        attempts = {place: partial(_attempt, task) for place, task in enumerate(tasks)}
        if not attempts:
            return
        with closing(self._workers.run(attempts)) as finished:
            for done, (place, result) in enumerate(finished, 1):
                check_time()
                results[place] = result
                if rows_of and not isinstance(result, NormError):
                    self._rows += rows_of(result)
                if self._progress and round:
                    start, end = _SHARES[round]
                    self._share = max(self._share, start + (end - start) * done / len(tasks))
                    self._progress(self._share, self._rows)
                while due in results:
                    if isinstance(result := results.pop(due), NormError):
                        raise result
                    yield result
                    due += 1


def _attempt(task: Callable[[], T]) -> T | NormError:
    start = time.monotonic()
    try:
        return task()
    except NormError as error:
        return error
    finally:
        # A shard's large arrays are too few objects to set the collector off by themselves.
        if time.monotonic() - start > _LONG_TASK:
            gc.collect()
