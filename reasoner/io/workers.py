"""Running tasks in this process, on several cores, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from typing import NamedTuple, TypeVar

from norms_dsl import NormError
from reasoner.errors import LimitError, import_extra

Key = TypeVar("Key")
Result = TypeVar("Result")

_PATIENCE = 15  # seconds to wait for a scheduler, and for its first worker


class Workers(NamedTuple):
    """So many `jobs` on this machine, or -1 for every core; or a Dask `scheduler`'s cluster."""

    jobs: int = 1
    scheduler: str | None = None

    @property
    def are_many(self) -> bool:
        return self.jobs != 1 or bool(self.scheduler)

    def check(self) -> None:
        """Raise `NormError` if the number of jobs has no meaning."""
        if self.jobs < 1 and self.jobs != -1:
            raise NormError(f"`jobs` is 1 or more, or -1 for every core; not {self.jobs}")

    def run(
        self, tasks: Mapping[Key, Callable[[], Result]], help: str | None = None
    ) -> Generator[tuple[Key, Result], None, None]:
        """Each task's key and result, as it finishes. Close the generator to stop the others.

        Raises `LimitError`, with this `help`, if the workers die.
        """
        if self.scheduler:
            return _on_dask(tasks, self.scheduler, help)
        return _on_cores(tasks, self.jobs, help)


def _on_cores(
    tasks: Mapping[Key, Callable[[], Result]], jobs: int, help: str | None
) -> Generator[tuple[Key, Result], None, None]:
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
    """The scheduler gives the tasks of a worker that dies to another."""
    distributed = import_extra("distributed", "cluster", "running on a cluster")
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        cure = "start one with `dask scheduler`, and give its address as `tcp://HOST:PORT`"
        raise NormError(f"cannot reach a Dask scheduler at `{address}`", cure) from None
    with client:
        try:
            client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            cure = f"start some with `dask worker {address}`"
            raise NormError(f"the scheduler at `{address}` has no workers", cure) from None
        keys = {client.submit(task, pure=False): key for key, task in tasks.items()}
        try:
            for future in distributed.as_completed(keys, loop=client.loop):
                yield keys.pop(future), future.result()
        except distributed.KilledWorker:
            raise LimitError("one task ended several workers in turn", help) from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise LimitError(f"lost the scheduler at `{address}`", help) from None
