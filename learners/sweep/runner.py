"""One function over many settings and seeds: in this process, on several cores, or on a cluster."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial

from learners.sweep.folder import Key, Result, SweepFolder
from norms_dsl import NormError
from reasoner.io.files import StrPath
from reasoner.io.workers import Workers

_RESUME = "with a folder for the results, the same command resumes"


def sweep(
    run: Callable[..., Result],
    settings: Sequence[Mapping[str, object]],
    seeds: Sequence[int],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    folder: StrPath | None = None,
    about: Mapping[str, object] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[list[Result]]:
    """Call `run(seed=seed, **setting)` for each setting and seed.

    >>> sweep(lambda seed, base: {"sum": base + seed}, [{"base": 10}], range(2))
    [[{'sum': 10}, {'sum': 11}]]

    Args:
        run: Does one run. To be saved, its result must be a dict of arrays and JSON's types.
        settings: The keyword arguments of each setting.
        seeds: The seeds to run for each setting.
        jobs: The number of processes that share the runs.
        scheduler: The address of a Dask scheduler, whose cluster then does the runs.
        folder: Where to save each result as it comes. Runs that are saved there are not repeated.
        about: Whatever else the results depend on. It is saved with the settings.
        progress: Called with the number of runs that are done, and the total.

    Returns:
        A list for each setting, with the result for each seed.

    Raises:
        NormError: If an argument is of the wrong kind, or `folder` holds a sweep with other
            settings, another first seed or another `about`.
    """
    if not settings or isinstance(seeds, int) or not len(seeds):
        raise NormError("a sweep needs a list of settings, and one of seeds, such as `range(10)`")
    if not all(isinstance(setting, Mapping) for setting in settings):
        raise NormError("`settings` must be a list of dicts", 'as in `[{"rate": 0.1}]`')
    workers = Workers(jobs, scheduler)
    workers.check()
    keys = [(place, int(seed)) for place in range(len(settings)) for seed in seeds]
    store = None
    results: dict[Key, Result] = {}
    if folder is not None:
        name = getattr(run.func if isinstance(run, partial) else run, "__name__", "")
        identity = {"run": name, "seed": int(seeds[0]), **(about or {})}
        store = SweepFolder(folder, identity, settings)
        results = store.load(keys)

    if len(results) < len(keys) and not callable(run):
        message = f"`run` must be a function, not a `{type(run).__name__}`"
        raise NormError(message, "it is called as `run(seed=seed, **setting)`")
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
