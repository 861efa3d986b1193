"""`norm simulate thermostat`: the agentic rulebook, beside one that never defers.

In an *agentic rulebook*, each rule is an agent that infers the hidden context from noisy cues. A
rule that is unsure *defers*: it leaves the choice to the rule below it. A *setting* is a preset for
those agents, a condition of noise, and a pattern in which the context changes.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.options.sweep import RunResult, Sweep, digest, sweep_options
from norms_cli.terminal import note, say, say_json, say_table, warn
from norms_cli.user_imports import use_ours
from norms_dsl import NormError, load_file
from norms_dsl.diagnostics import count
from reasoner import TableError
from reasoner.errors import import_extra
from reasoner.tables.table import opened

_PRESETS = ("look-first", "free")
_SHOWN = ("hits", "misses", "deferrals", "abstentions", "lawful", "unlawful_probes", "fixed_lawful")


@click.command("thermostat")
@option("--condition", "1 is noiseless. [default: both]", [1, 2])
@option("--pattern", "How contexts change. [default: all]", [1, 2, 3])
@option("--preset", "The agents' settings. [default: both]", _PRESETS)
@option("--table TABLE", "Your prices and temperatures, a trial for each row.")
@option("--norms FILE.norm", "Your rules, with the flag `expending`.")
@common.reading
@sweep_options(runs=20)
@common.time_limit(common.DAY)
@common.json
def command(
    condition: int | None,
    pattern: int | None,
    preset: str | None,
    table: str | None,
    norms: str | None,
    as_json: bool,
    reading: common.Reading,
    plan: Sweep,
) -> None:
    """A thermostat whose price rule defers to its need rule when it is unsure."""
    use_ours("learners")
    use_ours("envs")
    import pandas as pd

    from envs.thermostat import NORM_FILE, ThermostatEnv, check_action
    from norms_cli.simulations.trials import draw_runs, run_trials
    from reasoner.tables.cells import read_facts
    from reasoner.tables.writing import write_table

    rules = norms or NORM_FILE
    program = load_file(rules)
    check_action(program)
    if table is None and (others := program.inputs.keys() - {"expending", "price", "temperature"}):
        raise NormError(f"only a `--table` can give the input `{min(others)}`")
    if plan.out:
        import_extra("matplotlib", "learn", "plotting")
    plan.claim(["results.csv", "trials.png"], table, *program.paths)
    about = {"norms": digest(*(source.text for source in program.sources))}
    worlds: dict[int | None, ThermostatEnv] = {}
    if table is None:
        for number in [pattern] if pattern else [1, 2, 3]:
            worlds[number] = ThermostatEnv(number, norm_file=rules)
    elif pattern:
        raise NormError("`--pattern` and `--table` do not go together", "the table is the pattern")
    else:
        inputs = [input for name, input in program.inputs.items() if name != "expending"]
        with opened(reading.table(table)) as source:
            readings = pd.DataFrame(read_facts(source, inputs))
            if readings.empty:
                raise TableError("there are no rows to simulate")
            worlds[None] = ThermostatEnv(readings=readings, norm_file=rules)
        about["table"] = digest(readings.to_csv())

    if any(len(world.contexts) == 1 for world in worlds.values()):
        warn("the same actions are lawful in every trial, so there is nothing to be unsure of")
    if preset:
        presets: tuple[str, ...] = (preset,)
    else:
        presets = _PRESETS[:1] if norms else _PRESETS
    grid = product(presets, [condition] if condition else [1, 2], worlds)
    settings = [dict(zip(("preset", "condition", "pattern"), cell, strict=True)) for cell in grid]
    runs = plan.run("simulating", partial(run_trials, worlds=worlds), settings, about)
    if plan.out:
        rows = [
            setting | {"seed": seed} | run["counts"]
            for setting, setting_runs in zip(settings, runs, strict=True)
            for seed, run in zip(plan.seeds, setting_runs, strict=True)
        ]
        write_table(Path(plan.out, "results.csv"), [pd.DataFrame(rows)])
        draw_runs(
            Path(plan.out, "trials.png"), settings, [setting_runs[0] for setting_runs in runs]
        )
        note(f"Saved results.csv and trials.png in {plan.out}")

    _report(settings, runs, as_json)


def _report(
    settings: Sequence[Mapping[str, object]], runs: list[list[RunResult]], as_json: bool
) -> None:
    """Print the mean counts of each setting. `runs` go by setting, and then by seed."""
    import pandas as pd

    results = []
    for setting, setting_runs in zip(settings, runs, strict=True):
        means = pd.DataFrame([run["counts"] for run in setting_runs]).mean()
        results.append({**setting, **{str(name): mean for name, mean in means.to_dict().items()}})
    first = runs[0][0]
    seeds, trials = len(runs[0]), len(first["belief"])
    if as_json:
        frame = pd.DataFrame(results)
        overall = frame[frame["preset"] == frame["preset"][0]][list(first["counts"])].mean()
        say_json({**overall, "trials": trials, "runs": seeds, "results": results})
    else:
        _show(results)
        say(f"Means of {count(seeds, 'run')}, each of {count(trials, 'trial')}.")
        say(
            f"A hit keeps the rule that decided; `lawful` keeps `{first['rules'][0]}`, the top one."
        )
        say("`fixed lawful` is the same for a fixed-priority rulebook that believes each cue.")


def _show(results: list[dict[str, object]]) -> None:
    """Print a table with a row of mean counts for each setting."""
    names = [name for name in ("preset", "condition", "pattern") if results[0][name]]
    rows = [[*names, *(name.replace("_", " ") for name in _SHOWN)]]
    rows += (
        [*(str(result[name]) for name in names), *(f"{result[name]:.1f}" for name in _SHOWN)]
        for result in results
    )
    say_table(rows, numeric=range(1, len(rows[0])))
