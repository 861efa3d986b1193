"""`norm simulate intersection`: which conventions arise among drivers who learn."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from norms_cli.options import common
from norms_cli.options.declaring import Decorator, OptionType, option
from norms_cli.options.sweep import RunResult, Sweep, sweep_options
from norms_cli.simulations.experiments import DEFAULTS, EXPERIMENTS, settings_of
from norms_cli.terminal import note, say_json, warn
from norms_cli.user_imports import use_ours
from norms_dsl import NormError
from reasoner.errors import import_extra

if TYPE_CHECKING:
    from learners.emergence import Law


def _mix(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> float | str | None:
    """Parse `--mix` into a share or "none". It stays None if the option is not given."""
    if text is None or text.lower() == "none":
        return text and "none"
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"`{text}` is neither `none` nor a share, such as 0.5") from None


def _setting(usage: str, help: str, type: OptionType, callback: object = None) -> Decorator:
    """Declare an option that is None unless it is given, since an experiment may set it.

    Its help still shows the default from `DEFAULTS`.
    """
    default = DEFAULTS[usage.split()[0].strip("-").replace("-", "_")]
    return option(usage, f"{help} [default: {default}]", type, callback=callback)


def _law(
    path: str | None,
    fine: float | None,
    detection: float | None,
    passed: int | None,
    repealed: int | None,
) -> "Law | None":
    """Make the law that `--law` and the options of its terms describe, or None if there is none."""
    from learners.emergence import Law

    if path is None:
        terms = {"fine": fine, "detection": detection, "passed": passed, "repealed": repealed}
        for name, value in terms.items():
            if value is not None:
                raise NormError(f"`--{name}` goes only with `--law`")
        return None
    passed = passed or 0
    if repealed is not None and repealed <= passed:
        raise NormError("`--repealed` must be a later step than `--passed`")
    return Law(
        common.open_judge(path, None),
        fine=1 if fine is None else fine,
        detection=1 if detection is None else detection,
        steps=(passed, repealed),
    )


def _share_alone(runs: list[RunResult]) -> float:
    """Return the share of the agents that have no neighbour, as a mean over these runs."""
    shares = [1 - run["connected"].sum() / run["sizes"].sum() for run in runs]
    return float(sum(shares) / len(runs))


@click.command("intersection")
@option("--experiment", "One of the paper's five.", [*EXPERIMENTS])
@_setting("--p-in P", "The chance of an edge inside a partition.", float)
@_setting("--p-out P", "The chance of an edge across.", float)
@_setting("--mix none|SHARE", "The share of assertive drivers.", str, callback=_mix)
@_setting("--overlap LEVEL", "How alike the types are, from low to high.", str)
@_setting("--partitions N", "How many groups.", int)
@_setting("--size N", "The agents in each.", int)
@_setting("--steps N", "The length of a run.", int)
@_setting("--rate X", "The learning rate.", float)
@_setting("--exploration P", "The chance of a random action.", float)
@option("--turnover SHARE", "The agents that newcomers replace in each step.", float)
@option("--law FILE.norm", "Rules over role, state, action and other_action.", to="law_file")
@option("--fine X", "For each unit of cost that is detected.  [default: 1]", float)
@option("--detection P", "The chance of being caught.  [default: 1]", float)
@option("--passed STEP", "When the law comes into force.  [default: 0]", click.IntRange(0))
@option("--repealed STEP", "When it ends.", click.IntRange(1))
@option("--count", "The meetings to count.", ["all", "inside"], default="all")
@sweep_options(runs=100)
@common.json
def command(
    experiment: str | None,
    law_file: str | None,
    fine: float | None,
    detection: float | None,
    passed: int | None,
    repealed: int | None,
    count: str,
    as_json: bool,
    plan: Sweep,
    **options: object,
) -> None:
    """Q-learners on a network meet at a T-intersection, and conventions emerge."""
    use_ours("learners")
    use_ours("envs")
    from norms_cli.simulations.drivers import overlap_level, population_of, run_drivers
    from norms_cli.simulations.emergence_report import FILES, save_results, show, summarise

    law = _law(law_file, fine, detection, passed, repealed)
    given = {name: value for name, value in options.items() if value is not None}
    settings = settings_of(experiment, given)
    populations = [population_of(**setting, law=law) for setting in settings]
    if plan.out:
        import_extra("matplotlib", "learn", "plotting")
    plan.claim(FILES, *(law.judge.program.paths if law else ()))
    about = {"law": populations[0].about_law()} if law else {}
    runs = plan.run("simulating", partial(run_drivers, law=law), settings, about)
    # The experiment on overlap is run out of order, for the sake of saved sweeps.
    order = sorted(range(len(settings)), key=lambda index: overlap_level(settings[index]))
    settings = [settings[index] for index in order]
    outcomes = [populations[index].outcomes(runs[index], plan.seed) for index in order]
    for setting, outcome in zip(settings, outcomes, strict=True):
        outcome.setting += f", overlap {setting['overlap']}"

    alone = max(map(_share_alone, runs))
    if alone > 0.01:
        warn(f"{alone:.0%} of the agents have no neighbour; that lowers every frequency")
    if settings[0]["steps"] < DEFAULTS["steps"] / 2:
        warn("these runs end before the drivers settle, so convergence times mean little")
    if plan.out:
        save_results(Path(plan.out), settings, outcomes, count)
        note(f"Saved tables, plots and conventions.norm in {plan.out}")
    summary = summarise(settings, outcomes, count)
    if as_json:
        say_json(summary)
    else:
        show(summary, outcomes[0])
