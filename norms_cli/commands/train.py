"""`norm train`: an agent that keeps the norms, and the evidence that it does."""

import json
from pathlib import Path
from typing import Any

import click

from norms_cli.options.common import episodes_option, json_option, rules_options, semantics_option
from norms_cli.options.sweep import Sweep, sweep_options
from norms_cli.training.report import report
from norms_cli.training.runs import train, train_many
from norms_cli.training.setup import Setup
from norms_cli.user_imports import use_ours
from norms_dsl import NormError
from reasoner.errors import import_extra

_STEPS = 200_000


@click.command("train")
@click.argument("name", metavar="SCENARIO|ENV_ID")
@rules_options
@click.option("--env-kwargs", metavar="JSON", default="{}", help="Passed to gymnasium.make.")
@click.option("--steps", type=click.IntRange(1), metavar="N", help="How long to train.")
@sweep_options(runs=1)
@click.option(
    "--avoidance",
    type=click.Choice(["lex", "lex-c", "lex-o"]),
    help="Do not use exceptions of the agent's own making.",
)
@click.option("--track", metavar="NORM", multiple=True, help="The norms that --avoidance minds.")
@click.option("--goal", "goals", metavar="FACT", multiple=True, help="A goal, for lex-c and lex-o.")
@click.option(
    "--budget",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    help="Violations allowed in an episode.",
)
@click.option(
    "--selection",
    type=click.Choice(["adaptive", "strict", "threshold", "delta", "rho"]),
    default="adaptive",
    help="How the table of violations filters actions.",
)
@click.option("--tolerance", type=float, metavar="X", help="For threshold, delta and rho.")
@click.option("--discount", type=float, metavar="X", default=0.99, show_default=True)
@click.option("--norm-blind", is_flag=True, help="Mind only the reward, as a baseline.")
@click.option("--use-model", is_flag=True, help="Train inside the environment's finite model.")
@episodes_option
@semantics_option
@json_option
def command(
    name: str,
    norms: str | None,
    facts: str | None,
    env_kwargs: str,
    steps: int | None,
    use_model: bool,
    episodes: int,
    semantics: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train an agent that keeps the norms, and assess it.

    SCENARIO is taxi-a to taxi-d, or avoidance-1 to avoidance-6. ENV_ID is any Gymnasium id, such
    as FrozenLake-v1 or my_package:Maze-v0. Exits 1 if the agent violates a norm beyond its budget.
    """
    plan = Sweep.take(settings)
    use_ours("learners")
    import_extra("numba", "learn", "learning")
    if plan.out is not None:
        import_extra("matplotlib", "learn", "plotting")
    setup = Setup(name, norms, facts, semantics, _mapping(env_kwargs))
    scenario = setup.scenario
    steps = steps or (scenario.steps if scenario else _STEPS)
    tracked = scenario.track if scenario and settings["avoidance"] and not norms else None
    settings |= {"track": settings["track"] or tracked, "goals": settings["goals"] or None}
    training: dict[str, Any] = {"steps": steps, "episodes": episodes, "use_model": use_model}
    if not plan.is_one_run or (plan.out and Path(plan.out, "sweep.json").exists()):
        raise SystemExit(train_many(setup, plan, as_json, settings=settings, **training))
    assessment = train(setup, plan.seed, settings=settings, out=plan.out, **training)
    if plan.out is not None:
        click.echo(f"Saved the agent and its curves in {plan.out}", err=True)
    raise SystemExit(report(assessment, setup.has_path, as_json))


def _mapping(text: str) -> dict[str, Any]:
    try:
        kwargs = json.loads(text)
    except ValueError:
        kwargs = None
    if not isinstance(kwargs, dict):
        help = """write a JSON object, as in `'{"is_slippery": false}'`"""
        raise NormError(f"cannot read `--env-kwargs {text}`", help)
    return kwargs
