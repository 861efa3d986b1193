"""Training one agent, and training one for each of many seeds."""

import tempfile
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from norms_cli.options.sweep import RunResult, Sweep, say_runs
from norms_cli.terminal import exit_status, note, progress_bar, say, say_json, warn
from norms_cli.training.agents import Agent, AgentSettings, trained
from norms_cli.training.code_digests import code_digests
from norms_cli.training.report import Violations, to_document
from norms_cli.training.setup import FILE, Setup, judge_layer, rules_digest
from norms_cli.user_imports import use_ours
from norms_dsl import NormError
from norms_dsl.diagnostics import count, listing
from reasoner import Judge
from reasoner.io.files import check_folder, make_folder, refuse_to_replace, whole_file

if TYPE_CHECKING:
    from learners import Assessment

_FILES = ("agent.npz", "curves.csv", "curves.png")


def train(
    setup: Setup,
    seed: int,
    steps: int,
    episodes: int,
    use_model: bool,
    settings: AgentSettings,
    out: str | None,
    shown: bool = True,
) -> "tuple[Assessment, Violations]":
    """Train one agent, assess it, and save it if there is a folder.

    Args:
        setup: The environment and its rules.
        seed: For training and for the assessment.
        steps: How long to train.
        episodes: How many greedy episodes to judge.
        use_model: Whether to train inside the environment's finite model.
        settings: The agent's options.
        out: The folder for the agent and its learning curves.
        shown: Whether to show progress bars.

    Returns:
        The assessment, and the violations in training with the shield and without it. A second
        agent is trained to count the latter. With no shield, the violations are None.
    """
    use_ours("learners")
    from learners import RiskError, assess

    folder = None
    if out is not None:
        from norms_cli.training.curves import save_curves

        if not Setup.is_saved_in(Path(out)):
            refuse_to_replace(out, (FILE, *_FILES))
        folder = check_folder(out)
    record = {"steps": steps, "seed": seed, **settings}
    settings = settings | {"use_model": use_model or None}
    with setup.factory() as make_env:
        agent = trained(make_env, seed, steps, settings, "training" if shown else None)
        if folder:
            agent.save(folder)
            setup.save(folder, judge_layer(agent.env).judge, record)
        with closing(agent.env), progress_bar("assessing", shown=shown) as advance:
            assessment = assess(
                agent, episodes, seed, progress=lambda done, total: advance(done / total)
            )
    if folder:
        save_curves(folder, setup.name, agent, assessment)
    if not setup.shield:
        return assessment, None
    with replace(setup, shield=False).factory() as make_env, suppress(RiskError):
        title = "training with no shield" if shown else None
        other = trained(make_env, seed, steps, settings, title)
        return assessment, {"shielded": _violations(agent), "unshielded": _violations(other)}
    return assessment, None


def _violations(agent: Agent) -> int:
    """Return the number of violations in an agent's training; for a society, of all its agents."""
    return agent.violations if isinstance(agent.violations, int) else int(agent.violations.total())


def train_one(
    seed: int,
    setup: Setup,
    keep: bool,
    steps: int,
    episodes: int,
    use_model: bool,
    settings: AgentSettings,
) -> RunResult:
    """Train and assess one seed's agent, as a run of a sweep.

    If `keep`, the bytes of the agent's files travel in the result, since workers may be on other
    machines. A saved sweep records this function's name.
    """
    import numpy as np

    with tempfile.TemporaryDirectory() as folder:
        assessment, violations = train(
            setup,
            seed,
            steps,
            episodes,
            use_model,
            settings,
            out=folder if keep else None,
            shown=False,
        )
        files = {name: np.fromfile(Path(folder, name), np.uint8) for name in _FILES if keep}
    return {
        "report": to_document(assessment, setup.has_path, violations),
        "over_budget": assessment.exceeds_budget,
        "in_doubt": assessment.in_doubt,
        **files,
    }


def train_many(
    setup: Setup,
    plan: Sweep,
    as_json: bool,
    steps: int,
    episodes: int,
    use_model: bool,
    settings: AgentSettings,
) -> int:
    """Train an agent for each seed of `plan`, save and print them, and return the exit status."""
    if plan.out and Path(plan.out, FILE).exists():
        raise NormError(f"`{plan.out}` holds a single agent", "choose another folder for a sweep")
    files = (f"seed-{seed}/{name}" for seed in plan.seeds for name in (FILE, *_FILES))
    plan.claim(["results.csv", *files])
    with setup.make() as env:
        judge = judge_layer(env).judge
        code = code_digests(env, setup.project)
    portable = replace(setup, project=str(Path(setup.project).absolute()))
    keep = plan.out is not None
    run = partial(
        train_one,
        setup=portable,
        keep=keep,
        steps=steps,
        episodes=episodes,
        use_model=use_model,
        settings=settings,
    )
    training = {"steps": steps, "episodes": episodes, "use_model": use_model}
    about = replace(setup, rules=rules_digest(judge)).to_dict() | training | settings | code
    (results,) = plan.run("training", run, [{}], about)

    if plan.out:
        for seed, result in zip(plan.seeds, results, strict=True):
            folder = make_folder(Path(plan.out, f"seed-{seed}"))
            for name in _FILES:
                with whole_file(folder / name) as draft:
                    draft.write_bytes(result[name].tobytes())
            setup.save(folder, judge, {"steps": steps, "seed": seed, **settings})
    return _report_sweep(plan, results, judge, as_json)


def _report_sweep(plan: Sweep, results: list[RunResult], judge: Judge, as_json: bool) -> int:
    """Print a sweep's results, write `results.csv` if it has a folder, and return the status."""
    seeded = zip(plan.seeds, results, strict=True)
    runs = [{"seed": seed} | result["report"] for seed, result in seeded]
    columns = {"return": ".5g", "cost": ".5g", "violation_probability": ".4g"}
    if any(run["violation_probability"] is None for run in runs):
        runs = [{"risk_bound": None} | run for run in runs]
        columns["risk_bound"] = ".3g"
    # A run that release 0.2.0 saved was not examined for doubt.
    unexamined = sum("doubts" not in run for run in runs) if judge.doubtful_norms else 0
    if unexamined:
        warn(
            f"doubt was not counted in {count(unexamined, 'reused run')}; "
            "`norm evaluate` counts it for each saved agent"
        )
    doubtful = sum(bool(result.get("in_doubt")) for result in results)
    over_budget = sum(result["over_budget"] for result in results)
    summary = plan.summarise(runs, columns)
    singular, plural = ("society", "societies") if "by_agent" in runs[0] else ("agent", "agents")
    if all(run["violation_probability"] is None for run in runs):
        del columns["violation_probability"]
    if plan.out:
        note(f"Saved results.csv, and each {singular} in its own folder, in {plan.out}")
    if as_json:
        say_json(summary)
    else:
        say_runs(summary, columns)
        total = f"{plan.runs:,} {singular if plan.runs == 1 else plural}"
        say(f"{over_budget} of {total} violated a norm beyond the budget, or can.")
        if doubtful:
            say(f"{doubtful} of them left a norm in doubt, or can, or had episodes that were cut.")
        if idle := sum(bool(run.get("idle")) for run in runs):
            say(
                f"{idle} of them may have learned to do nothing; `norm evaluate` gives the figures."
            )
        inactive_by_run = (run.get("never_active", ()) for run in runs)
        if never := set(judge.program.norms).intersection(*inactive_by_run):
            say(f"Never active, and so not put to the test: {listing(sorted(never))}.")
    return exit_status(over_budget, doubtful or unexamined)
