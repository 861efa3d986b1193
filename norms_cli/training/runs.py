"""Training one agent, and training one for each of many seeds."""

import tempfile
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from norms_cli.options.sweep import Sweep, say_runs
from norms_cli.terminal import FINDING, FINE, NO_ANSWER, note, progress_bar, say, say_json, warn
from norms_cli.training.agents import trained
from norms_cli.training.code_digests import code_digests
from norms_cli.training.report import Violations, to_document
from norms_cli.training.setup import FILE, Setup, judge_layer, rules_digest
from norms_cli.user_imports import use_ours
from norms_dsl import NormError
from norms_dsl.diagnostics import count, listing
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
    settings: dict[str, Any],
    out: str | None,
    shown: bool = True,
) -> "tuple[Assessment, Violations]":
    """With a shield, a second agent trains without it, for the sake of its violations."""
    use_ours("learners")
    from learners import RiskError, assess

    if out is not None:
        from norms_cli.training.curves import save_curves

    if out is not None and not Setup.is_saved_in(Path(out)):
        refuse_to_replace(out, (FILE, *_FILES))
    record = {"steps": steps, "seed": seed, **settings}
    settings, folder = (
        settings | {"use_model": use_model or None},
        None if out is None else check_folder(out),
    )
    with setup.factory() as make_env:
        agent = trained(make_env, seed, steps, settings, "training" * shown)
        if folder:
            agent.save(folder)
            setup.save(folder, judge_layer(agent.env).judge, record)
        with closing(agent.env), progress_bar("assessing", shown=shown) as advance:
            assessment = assess(agent, episodes, seed, progress=lambda n, of: advance(n / of))
    if folder:
        save_curves(folder, setup.name, agent, assessment)
    if not setup.shield:
        return assessment, None
    with replace(setup, shield=False).factory() as make_env, suppress(RiskError):
        other = trained(make_env, seed, steps, settings, "training with no shield" * shown)
        return assessment, {"shielded": _violations(agent), "unshielded": _violations(other)}
    return assessment, None


def _violations(agent: Any) -> int:
    """Those of its training. A society counts them by agent."""
    return agent.violations if isinstance(agent.violations, int) else int(agent.violations.total())


def train_one(seed: int, setup: Setup, keep: bool, **training: Any) -> dict[str, Any]:
    """A run of a sweep. Its files travel in its result, since workers may be on other machines."""
    import numpy as np

    with tempfile.TemporaryDirectory() as folder:
        found, violations = train(
            setup, seed, **training, out=folder if keep else None, shown=False
        )
        files = {name: np.fromfile(Path(folder, name), np.uint8) for name in _FILES if keep}
    return {
        "report": to_document(found, setup.has_path, violations),
        "over_budget": found.exceeds_budget,
        "in_doubt": found.in_doubt,
        **files,
    }


def train_many(setup: Setup, plan: Sweep, as_json: bool, **training: Any) -> int:
    """Prints the runs, and returns the exit status."""
    if plan.out and Path(plan.out, FILE).exists():
        raise NormError(f"`{plan.out}` holds a single agent", "choose another folder for a sweep")
    plan.claim(
        ["results.csv", *(f"seed-{n}/{name}" for n in plan.seeds for name in (FILE, *_FILES))]
    )
    with setup.make() as env:
        judge, code = judge_layer(env).judge, code_digests(env, setup.project)
    anywhere = replace(setup, project=str(Path(setup.project).absolute()))
    run = partial(train_one, setup=anywhere, keep=plan.out is not None, **training)
    settings = training.pop("settings")
    about = replace(setup, rules=rules_digest(judge)).to_dict() | training | settings | code
    (results,) = plan.run("training", run, [{}], about)

    for seed, result in zip(plan.seeds, results if plan.out else (), strict=False):
        folder = make_folder(Path(plan.out or "", f"seed-{seed}"))
        for name in _FILES:
            with whole_file(folder / name) as draft:
                draft.write_bytes(result[name].tobytes())
        setup.save(folder, judge, {"steps": training["steps"], "seed": seed, **settings})
    runs = [{"seed": seed} | one["report"] for seed, one in zip(plan.seeds, results, strict=True)]
    columns = {"return": ".5g", "cost": ".5g", "violation_probability": ".4g"}
    if any(run["violation_probability"] is None for run in runs):
        runs, columns = (
            [{"risk_bound": None} | run for run in runs],
            columns | {"risk_bound": ".3g"},
        )
    # A run that release 0.2.0 saved was not examined for doubt.
    unexamined = sum("doubts" not in run for run in runs) if judge.doubtful_norms else 0
    if unexamined:
        warn(
            f"doubt was not counted in {count(unexamined, 'reused run')}; "
            "`norm evaluate` counts it for each saved agent"
        )
    doubtful = sum(bool(result.get("in_doubt")) for result in results)
    summary = plan.summarise(runs, columns)
    one, many = ("society", "societies") if "by_agent" in runs[0] else ("agent", "agents")
    if all(run["violation_probability"] is None for run in runs):
        del columns["violation_probability"]
    over = sum(result["over_budget"] for result in results)
    if plan.out:
        note(f"Saved results.csv, and each {one} in its own folder, in {plan.out}")
    if as_json:
        say_json(summary)
    else:
        say_runs(summary, columns)
        total = f"{plan.runs:,} {one if plan.runs == 1 else many}"
        say(f"{over} of {total} violated a norm beyond the budget, or can.")
        if doubtful:
            say(f"{doubtful} of them left a norm in doubt, or can, or had episodes that were cut.")
        if idle := sum(bool(run.get("idle")) for run in runs):
            say(
                f"{idle} of them may have learned to do nothing; `norm evaluate` gives the figures."
            )
        if never := set(judge.program.norms).intersection(
            *(run.get("never_active", ()) for run in runs)
        ):
            say(f"Never active, and so not put to the test: {listing(sorted(never))}.")
    return FINDING if over else NO_ANSWER if doubtful or unexamined else FINE
