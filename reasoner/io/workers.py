"""Running tasks in this process, on several cores, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from numbers import Integral
from typing import NamedTuple, TypeVar

from norms_dsl.diagnostics import NormError, wrong_type
from reasoner.errors import LimitError, import_extra

Key = TypeVar("Key")
Result = TypeVar("Result")

_PATIENCE = 15  # seconds to wait for a scheduler, and for its first worker


class Workers(NamedTuple):
    """Where to run tasks.

    Attributes:
        jobs: The number of processes on this machine, or -1 for one on every core.
        scheduler: The address of a Dask scheduler, whose cluster is then used instead.
    """

    jobs: int = 1
    scheduler: str | None = None

    @property
    def are_many(self) -> bool:
        """Whether tasks may run in other processes."""
        return self.jobs != 1 or bool(self.scheduler)

    def check(self) -> None:
        """Raise `NormError` if the number of jobs has no meaning."""
        if not isinstance(self.jobs, int | Integral):
            raise wrong_type("jobs", "a whole number", self.jobs)
        if self.jobs < 1 and self.jobs != -1:
            raise NormError(f"`jobs` is 1 or more, or -1 for every core; not {self.jobs}")

    def run(
        self, tasks: Mapping[Key, Callable[[], Result]], help: str | None = None
    ) -> Generator[tuple[Key, Result], None, None]:
        """Run tasks, and yield each one's key and result as it finishes.

        Closing the generator stops the tasks that are left.

        Args:
            tasks: The functions to call, each under a key.
            help: The advice to give if the workers die.

        Raises:
            LimitError: If the workers die.
        """
        if self.scheduler:
            return _on_dask(tasks, self.scheduler, help)
        return _on_cores(tasks, self.jobs, help)


def _on_cores(
    tasks: Mapping[Key, Callable[[], Result]], jobs: int, help: str | None
) -> Generator[tuple[Key, Result], None, None]:
    """Run tasks in a pool of `jobs` processes, or in this one if there is one job or task."""
    if jobs == 1 or len(tasks) <= 1:
        yield from ((key, task()) for key, task in tasks.items())
        return
    import joblib

    # A lambda travels by value, so workers need not find this package, which another may hide.
    keyed = joblib.delayed(lambda key, task: (key, task()))
    workers = min(jobs, len(tasks))
    parallel = joblib.Parallel(workers, return_as="generator_unordered")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ tasks", UserWarning)  # advice, after a Ctrl-C
        try:
            yield from parallel(keyed(key, task) for key, task in tasks.items())
        except BrokenExecutor:
            raise LimitError("a worker process died, perhaps for want of memory", help) from None


def _on_dask(
    tasks: Mapping[Key, Callable[[], Result]], address: str, help: str | None
) -> Generator[tuple[Key, Result], None, None]:
    """Run tasks on a Dask cluster, whose scheduler moves those of a dead worker to another."""
    distributed = import_extra("distributed", "cluster", "running on a cluster")
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        advice = "start one with `dask scheduler`, and give its address as `tcp://HOST:PORT`"
        raise NormError(f"cannot reach a Dask scheduler at `{address}`", advice) from None
    with client:
        try:
            client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            advice = f"start some with `dask worker {address}`"
            raise NormError(f"the scheduler at `{address}` has no workers", advice) from None
        keys = {client.submit(task, pure=False): key for key, task in tasks.items()}
        try:
            for future in distributed.as_completed(keys, loop=client.loop):
                yield keys.pop(future), future.result()
        except distributed.KilledWorker:
            raise LimitError("one task ended several workers in turn", help) from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise LimitError(f"lost the scheduler at `{address}`", help) from None
