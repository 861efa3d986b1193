"""`norm simulate intersection`: which conventions arise among drivers who learn."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from norms_cli.options.common import F, json_option
from norms_cli.options.sweep import Sweep, sweep_options
from norms_cli.simulations.experiments import DEFAULTS, EXPERIMENTS, settings_of
from norms_cli.terminal import say_json, warn
from norms_cli.user_imports import use_ours
from reasoner.errors import import_extra


def _mix(context: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    if text is None or text.lower() == "none":
        return text and "none"
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"`{text}` is neither `none` nor a share, such as 0.5") from None


def _setting(name: str, kind: Any, metavar: str | None, help: str, **more: Any) -> Callable[[F], F]:
    help = f"{help} [default: {DEFAULTS[name.replace('-', '_')]}]"
    return click.option(f"--{name}", type=kind, metavar=metavar, help=help, **more)


@click.command("intersection")
@click.option("--experiment", type=click.Choice(EXPERIMENTS), help="One of the paper's five.")
@_setting("p-in", float, "P", "The chance of an edge inside a partition.")
@_setting("p-out", float, "P", "The chance of an edge across.")
@_setting("mix", str, "none|SHARE", "The share of assertive drivers.", callback=_mix)
@_setting("overlap", click.Choice(["low", "medium", "high"]), None, "How alike the types are.")
@_setting("partitions", int, "N", "How many groups.")
@_setting("size", int, "N", "The agents in each.")
@_setting("steps", int, "N", "The length of a run.")
@_setting("rate", float, "X", "The learning rate.")
@_setting("exploration", float, "P", "The chance of a random action.")
@click.option(
    "--count",
    type=click.Choice(["all", "inside"]),
    default="all",
    show_default=True,
    help="The meetings to count. The paper's figures fit `inside`.",
)
@sweep_options(runs=100)
@json_option
def command(experiment: str | None, count: str, as_json: bool, **options: Any) -> None:
    """Q-learners on a network meet at a T-intersection, and conventions emerge."""
    use_ours("learners")
    use_ours("envs")
    from learners.emergence import Outcomes
    from norms_cli.simulations.drivers import population_of, run_drivers
    from norms_cli.simulations.emergence_report import save_results, show, summarise

    plan = Sweep.take(options)
    settings = settings_of(experiment, {k: one for k, one in options.items() if one is not None})
    populations = [population_of(**setting) for setting in settings]
    if plan.out:
        import_extra("matplotlib", "learn", "plotting")
    runs = plan.run("simulating", run_drivers, settings)
    outcomes = [Outcomes(p.game, p.partitions, r) for p, r in zip(populations, runs, strict=True)]

    alone = max(
        sum(1 - run["connected"].sum() / run["sizes"].sum() for run in r) / len(r) for r in runs
    )
    if alone > 0.01:
        warn(f"{alone:.0%} of the agents have no neighbour; that lowers every frequency")
    if settings[0]["steps"] < DEFAULTS["steps"] / 2:
        warn("these runs end before the drivers settle, so convergence times mean little")
    if plan.out:
        save_results(Path(plan.out), settings, outcomes, count)
        click.echo(f"Saved tables, plots and conventions.norm in {plan.out}", err=True)
    summary = summarise(settings, outcomes, count)
    say_json(summary) if as_json else show(summary, outcomes[0])
