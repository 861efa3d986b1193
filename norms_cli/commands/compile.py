"""`norm compile`: one situation, for other tools."""

import click

from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.options.situation import Situation, situation_options
from norms_cli.terminal import say_json
from reasoner.explain.drawing import debate_to_dot
from reasoner.explain.export import to_asp
from reasoner.explain.framework import framework_of
from reasoner.io.files import refuse_to_overwrite, write_text


@click.command("compile")
@click.argument("file")
@situation_options
@option(
    "--to",
    "asp for plain clingo; apx, i23 or tgf for other solvers; dot for Graphviz.",
    ["asp", "apx", "i23", "tgf", "dot"],
    to="target",
    required=True,
)
@option("-o --output OUT", "Write to this file, not to standard output.")
@common.time_limit(common.MINUTE)
@common.semantics
@common.json
def command(
    file: str,
    target: str,
    output: str | None,
    semantics: str | None,
    as_json: bool,
    situation: Situation,
) -> None:
    """Write a situation for clingo, another solver or Graphviz.

    A FACT is `flag` or `name=value`.
    """
    judge = common.open_judge(file, semantics)
    refuse_to_overwrite(output, *judge.program.paths, *situation.table, situation.facts_file)
    needs_facts = judge.has_history or any(
        input.is_required for input in judge.program.inputs.values()
    )
    if target == "dot" and needs_facts and not situation.is_stated:
        text = judge.to_dot()
    else:
        trace, _ = situation.decide(judge)
        if target == "dot":
            text = debate_to_dot(judge.program, trace.circuit.nodes, trace)
        elif target == "asp":
            text = to_asp(trace)
        else:
            text = framework_of(trace).to_text(target)
    if output is not None:
        write_text(output, text)
    if as_json:
        say_json({"format": target, "text": text})
    elif output is None:
        click.echo(text.encode(), nl=False)  # these tools read UTF-8, whatever the locale
