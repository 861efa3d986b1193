"""One function over many settings and seeds: in this process, on several cores, or on a cluster."""

import warnings
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing
from functools import partial
from typing import Any

from learners.sweep.folder import Key, Result, SweepFolder
from norms_dsl import NormError
from reasoner.errors import LimitError, import_extra
from reasoner.io.files import StrPath

Tasks = Mapping[Key, Callable[[], Result]]
Finished = Generator[tuple[Key, Result], None, None]

_RESUME = "with a folder for the results, the same command resumes"
_PATIENCE = 15  # seconds to wait for a scheduler, and for its first worker


def sweep(
    run: Callable[..., Result],
    settings: Sequence[Mapping[str, Any]],
    seeds: Sequence[int],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    folder: StrPath | None = None,
    about: Mapping[str, Any] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[list[Result]]:
    """`run(seed=seed, **setting)` for each setting and seed. Results go by setting, then by seed.

    >>> sweep(lambda seed, base: {"sum": base + seed}, [{"base": 10}], range(2))
    [[{'sum': 10}, {'sum': 11}]]

    `jobs` processes share the runs, or else the Dask cluster whose `scheduler` has this address.
    Each result is saved in `folder` as it comes, and is not run again. The folder is refused if
    its settings differ, or its first seed, or `about`: whatever else the results depend on.
    """
    if not settings or isinstance(seeds, int) or not len(seeds):
        raise NormError("a sweep needs a list of settings, and one of seeds, such as `range(10)`")
    if jobs < 1 and jobs != -1:
        raise NormError(f"`jobs` is 1 or more, or -1 for every core; not {jobs}")
    keys = [(place, int(seed)) for place in range(len(settings)) for seed in seeds]
    store, results = None, dict[Key, Result]()
    if folder is not None:
        name = getattr(run.func if isinstance(run, partial) else run, "__name__", "")
        identity = {"run": name, "seed": int(seeds[0]), **(about or {})}
        store = SweepFolder(folder, identity, settings)
        results = store.load(keys)

    tasks = {
        (place, seed): partial(run, seed=seed, **settings[place])
        for place, seed in keys
        if (place, seed) not in results
    }
    progress = progress or (lambda done, runs: None)
    progress(len(results), len(keys))
    if tasks:
        finished = _on_dask(tasks, scheduler) if scheduler else _on_cores(tasks, jobs)
        with closing(finished):
            for key, result in finished:
                results[key] = store.save(key, result) if store else result
                progress(len(results), len(keys))
    return [[results[place, seed] for seed in seeds] for place in range(len(settings))]


def _on_cores(tasks: Tasks, jobs: int) -> Finished:
    if jobs == 1 or len(tasks) == 1:
        yield from ((key, task()) for key, task in tasks.items())
        return
    joblib = import_extra("joblib", "learn", "running several jobs")
    # A lambda travels by value, so workers need not find this package, which another may hide.
    keyed = joblib.delayed(lambda key, task: (key, task()))
    workers = min(jobs, len(tasks))
    parallel = joblib.Parallel(workers, return_as="generator_unordered")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ tasks", UserWarning)  # advice, after a Ctrl-C
        try:
            yield from parallel(keyed(key, task) for key, task in tasks.items())
        except BrokenExecutor:
            raise LimitError("a worker process died, perhaps for want of memory", _RESUME) from None


def _on_dask(tasks: Tasks, address: str) -> Finished:
    """The scheduler gives the runs of a worker that dies to another."""
    distributed = import_extra("distributed", "cluster", "running on a cluster")
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        help = "start one with `dask scheduler`, and give its address as `tcp://HOST:PORT`"
        raise NormError(f"cannot reach a Dask scheduler at `{address}`", help) from None
    with client:
        try:
            client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            help = f"start some with `dask worker {address}`"
            raise NormError(f"the scheduler at `{address}` has no workers", help) from None
        keys = {client.submit(task, pure=False): key for key, task in tasks.items()}
        try:
            for future in distributed.as_completed(keys, loop=client.loop):
                yield keys.pop(future), future.result()
        except distributed.KilledWorker:
            raise LimitError("one run ended several workers in turn", _RESUME) from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise LimitError(f"lost the scheduler at `{address}`", _RESUME) from None
