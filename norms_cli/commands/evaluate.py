"""`norm evaluate`: a saved agent, replayed and judged."""

import os
from dataclasses import replace
from pathlib import Path

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.terminal import progress_bar
from norms_cli.training.agents import loaded
from norms_cli.training.report import report
from norms_cli.training.setup import FILE, Setup
from norms_cli.user_imports import use_ours
from norms_dsl.diagnostics import NormError, listing
from reasoner.io.files import relative_path


@click.command("evaluate")
@click.argument("folder", metavar="DIR")
@common.norms
@common.facts
@common.start
@option("--trust", "Run the Python code that DIR/run.json names.")
@common.seed
@common.episodes
@common.time_limit(common.DAY)
@common.semantics
@common.json
def command(
    folder: str,
    norms: str | None,
    facts: str | None,
    start: str | None,
    trust: bool,
    seed: int,
    episodes: int,
    semantics: str | None,
    as_json: bool,
) -> None:
    """Replay an agent that `norm train` saved, and explain any violation.

    Exits 1 if the agent violates a norm beyond its budget, or provably can. Otherwise exits 3 if a
    norm is in doubt, or can be.
    """
    use_ours("learners")
    from learners import assess

    setup = Setup.load(Path(folder))
    if not trust:
        _refuse_saved_code(setup, folder, facts, start)
    if facts or start:  # these are relative to the current folder, and not to the saved project
        setup = replace(setup, norms=setup.norms and os.path.join(setup.project, setup.norms))
        setup = replace(setup, facts=facts or setup.facts, start=start or setup.start, project=".")
    if norms:
        setup = replace(setup, norms=relative_path(norms, setup.project))
    setup = replace(setup, semantics=semantics or setup.semantics)
    with setup.make() as env, progress_bar("assessing") as advance:
        agent = loaded(folder, env)
        assessment = assess(
            agent, episodes, seed, progress=lambda done, total: advance(done / total)
        )
    raise SystemExit(report(assessment, setup.has_path, as_json))


def _refuse_saved_code(setup: Setup, folder: str, facts: str | None, start: str | None) -> None:
    """Raise if a saved setup would run Python code that `--facts` and `--start` do not replace."""
    remaining = replace(
        setup, facts=None if facts else setup.facts, start=None if start else setup.start
    )
    if named := remaining.imports:
        help = "if you trust that code, give `--trust`"
        if named == [setup.facts]:
            help += "; or name a facts function with `--facts`"
        raise NormError(f"`{Path(folder, FILE)}` asks to run {listing(named)}", help)
