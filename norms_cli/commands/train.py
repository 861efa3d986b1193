"""`norm train`: an agent that keeps the norms, and the evidence that it does."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.options.sweep import Sweep, sweep_options
from norms_cli.terminal import note
from norms_cli.training.agents import SOCIETY_SETTINGS, AgentSettings
from norms_cli.training.report import report
from norms_cli.training.runs import train, train_many
from norms_cli.training.setup import Setup
from norms_cli.user_imports import use_ours
from norms_dsl import NormError
from reasoner.errors import import_extra

_STEPS = 200_000
_ONLY_IF_GIVEN = ("risk", "agent", "device", *SOCIETY_SETTINGS)
_RULES = ("adaptive", "strict", "threshold", "delta", "rho")


@click.command("train")
@click.argument("name", metavar="SCENARIO|ENV_ID")
@common.norms
@common.facts
@common.start
@option("--env-kwargs JSON", "Passed to gymnasium.make.", default="{}")
@option("--steps N", "How long to train.", click.IntRange(1))
@sweep_options(runs=1)
@option("--agent", "By default, deep only if a table will not do.", ["tabular", "deep"])
@option("--device NAME", "PyTorch's device, for the deep agent.")
@option("--avoidance", "Use no exception of the agent's own making.", ["lex", "lex-c", "lex-o"])
@option("--track NORM...", "The norms that --avoidance applies to.")
@option("--goal FACT...", "A goal, for lex-c and lex-o.", to="goals")
@option("--budget N", "Violations allowed in an episode.", click.IntRange(0), default=0)
@option("--risk P", "The chance of an episode with a violation to accept.", click.FloatRange(0, 1))
@option("--shield", "Block the actions that could lead to a violation.")
@option("--foresee MODULE:FUNCTION", "For a shield with no model: (observation, action) to facts.")
@option("--selection", "How violations filter actions.", _RULES, default="adaptive")
@option("--tolerance X", "For threshold, delta and rho.", float)
@option("--discount X", type=float, default=0.99)
@option("--norm-blind", "Optimise only the reward, as a baseline.")
@option("--use-model", "Train inside the environment's finite model.")
@option("--selfish AGENT...", "Of many agents, one that minds only reward and fines; or `all`.")
@option("--fine X", "What a selfish agent loses for each unit of cost that is detected.", float)
@option("--detection P", "The chance that a violation is detected.", float)
@common.episodes
@common.time_limit(common.DAY)
@common.semantics
@common.json
def command(
    name: str,
    norms: str | None,
    facts: str | None,
    start: str | None,
    env_kwargs: str,
    steps: int | None,
    shield: bool,
    foresee: str | None,
    use_model: bool,
    episodes: int,
    semantics: str | None,
    as_json: bool,
    plan: Sweep,
    **settings: Any,
) -> None:
    """Train an agent that keeps the norms, and assess it.

    SCENARIO is taxi-a to taxi-d, or avoidance-1 to avoidance-6. ENV_ID is any Gymnasium id, such as
    FrozenLake-v1 or my_package:Maze-v0; or a function that makes one of PettingZoo's parallel
    environments, such as my_module:parallel_env.

    Exits 1 if the agent violates a norm beyond its budget, or
    provably can; if its risk is over the bound; or if a deep policy fails its check with a
    violation. Otherwise exits 3 if a norm is in doubt, or can be.
    """
    use_ours("learners")
    import_extra("numba", "learn", "learning")
    if plan.out is not None:
        import_extra("matplotlib", "learn", "plotting")
    setup = Setup(name, norms, facts, semantics, _parse_env_kwargs(env_kwargs))
    setup = replace(setup, shield=shield or bool(foresee), foresee=foresee, start=start)
    scenario = setup.scenario
    steps = steps or (scenario.steps if scenario else _STEPS)
    tracked = scenario.track if scenario and settings["avoidance"] and not norms else None
    settings["track"] = settings["track"] or tracked
    settings = _for_the_agent(settings)
    if not plan.is_one_run or (plan.out and Path(plan.out, "sweep.json").exists()):
        raise SystemExit(train_many(setup, plan, as_json, steps, episodes, use_model, settings))
    assessment, violations = train(setup, plan.seed, steps, episodes, use_model, settings, plan.out)
    if plan.out is not None:
        what = "society" if assessment.evaluation.by_agent else "agent"
        note(f"Saved the {what} and its curves in {plan.out}")
    raise SystemExit(report(assessment, setup.has_path, as_json, violations))


def _for_the_agent(options: AgentSettings) -> AgentSettings:
    """Turn click's values into an agent's settings, and drop those that count only if given."""
    settings = dict(options)
    for name in ("goals", "selfish"):
        settings[name] = settings[name] or None
    if settings["selfish"] == ("all",):
        settings["selfish"] = True
    return {
        name: value
        for name, value in settings.items()
        if value is not None or name not in _ONLY_IF_GIVEN
    }


def _parse_env_kwargs(text: str) -> dict[str, object]:
    try:
        kwargs = json.loads(text)
    except ValueError:
        kwargs = None
    if not isinstance(kwargs, dict):
        help = """write a JSON object, as in `'{"is_slippery": false}'`"""
        raise NormError(f"cannot read `--env-kwargs {text}`", help)
    return kwargs
