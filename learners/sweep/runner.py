"""One function over many settings and seeds: in this process, on several cores, or on a cluster."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from learners.sweep.folder import Key, Result, SweepFolder
from norms_dsl import NormError
from reasoner.io.files import StrPath
from reasoner.io.workers import Workers

_RESUME = "with a folder for the results, the same command resumes"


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
    (workers := Workers(jobs, scheduler)).check()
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
        with closing(workers.run(tasks, _RESUME)) as finished:
            for key, result in finished:
                results[key] = store.save(key, result) if store else result
                progress(len(results), len(keys))
    return [[results[place, seed] for seed in seeds] for place in range(len(settings))]
