"""`norm explain`: why a norm has its status, or an argument its label."""

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.options.situation import Situation, situation_options
from norms_cli.stopping import stopping_after
from norms_cli.terminal import NO_ANSWER, exit_status, progress_bar, say, say_json
from reasoner.explain.explanation import explain
from reasoner.io.files import refuse_to_overwrite


@click.command("explain")
@click.argument("file")
@click.argument("name")
@situation_options
@option("--graph OUT.svg", "Draw the debate, as .svg, .png, .pdf or .dot.")
@option("--fix", "Find the fewest changes that would end the violation.")
@option("--change INPUT...", "An input that --fix may change.")
@common.proof_time(60)
@common.semantics
@common.json
def command(
    file: str,
    name: str,
    graph: str | None,
    fix: bool,
    change: tuple[str, ...],
    time_limit: float,
    semantics: str | None,
    as_json: bool,
    situation: Situation,
) -> None:
    """Say why a norm or an argument stands as it does.

    A FACT is `flag` or `name=value`. Exits 1 if NAME is a violated norm, and else 3 if it is in
    doubt.
    """
    judge = common.open_judge(file, semantics)
    refuse_to_overwrite(graph, *judge.program.paths, *situation.table, situation.facts_file)
    with stopping_after(time_limit):
        trace, monitor = situation.decide(judge)
        explanation = explain(name, trace)
    if graph is not None:
        explanation.draw(graph)
    violated = explanation.ruling and explanation.ruling.status == "violated"
    document = explanation.to_dict()
    lines = [str(explanation)]
    status = exit_status(violated, explanation.ruling and explanation.ruling.in_doubt)
    if fix or change:
        from reasoner.analysis import Fixes, NotDecidedError, find_fixes
        from reasoner.analysis.witnesses import IF_FINITE

        try:
            with progress_bar("searching"):
                fixes = Fixes([], idealised=False)
                if violated:
                    facts = {input: trace.facts[input] for input in judge.program.inputs}
                    fixes = find_fixes(
                        monitor or judge, name, facts, change or None, trace.overrides, time_limit
                    )
        except NotDecidedError as error:
            document |= {"fixes": None, "undecided": error.message}
            lines.append(f"A fix is not decided: {error.message}.")
            status = NO_ANSWER
        else:
            document |= {"fixes": list(map(vars, fixes)), "idealised": fixes.idealised}
            if fixes:
                lines.append("The smallest changes that would end the violation:")
                lines += (f"  {found}" for found in fixes)
            elif violated:
                inputs = _changeable(is_named=bool(change), has_history=bool(monitor))
                scope = f", {IF_FINITE}" if fixes.idealised else ""
                lines.append(f"No change of {inputs} would end it{scope}.")
            else:
                lines.append("There is nothing to fix.")
    if as_json:
        say_json(document)
    else:
        say("\n".join(lines))
    raise SystemExit(status)


def _changeable(is_named: bool, has_history: bool) -> str:
    """Return the words for what a fix could change: the inputs that `--change` named, or all."""
    if is_named:
        return "those inputs"
    return "this step's facts" if has_history else "the facts"
