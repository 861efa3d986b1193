"""`norm compile`: one situation, for other tools."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from norms_cli.options.common import json_option, open_judge, refuse_to_overwrite, semantics_option
from norms_cli.options.situation import Situation, situation_options
from norms_cli.terminal import say_json
from reasoner import Judge
from reasoner.explain.drawing import debate_to_dot
from reasoner.explain.export import to_asp
from reasoner.io.files import write_text


def _asp(judge: Judge, situation: Situation) -> str:
    return to_asp(judge.engine.trace(situation.facts(judge), situation.overrides()))


def _dot(judge: Judge, situation: Situation) -> str:
    needs_facts = any(input.is_required for input in judge.program.inputs.values())
    verdict = None
    if situation.is_stated or not needs_facts:
        verdict = judge(situation.facts(judge), situation.overrides())
    return debate_to_dot(judge.program, judge.engine.circuit.nodes, verdict)


def _framework(format: str, judge: Judge, situation: Situation) -> str:
    return judge.framework(situation.facts(judge), situation.overrides()).to_text(format)


_TARGETS: dict[str, Callable[[Judge, Situation], str]] = {
    "asp": _asp,
    **{format: partial(_framework, format) for format in ("apx", "i23", "tgf")},
    "dot": _dot,
}


@click.command("compile")
@click.argument("file")
@situation_options
@click.option(
    "--to",
    "target",
    type=click.Choice(list(_TARGETS)),
    required=True,
    help="asp for plain clingo; apx, i23 or tgf for other solvers; dot for Graphviz.",
)
@click.option("-o", "--output", metavar="OUT", help="Write to this file, not to standard output.")
@semantics_option
@json_option
def command(
    file: str, target: str, output: str | None, semantics: str | None, as_json: bool, **stated: Any
) -> None:
    """Write a situation for clingo, another solver or Graphviz.

    A FACT is `flag` or `name=value`.
    """
    judge, situation = open_judge(file, semantics), Situation(**stated)
    refuse_to_overwrite(output, *judge.program.paths, situation.table, situation.facts_file)
    text = _TARGETS[target](judge, situation)
    if output is not None:
        write_text(output, text)
    if as_json:
        say_json({"format": target, "text": text})
    elif output is None:
        click.echo(text.encode(), nl=False)  # these tools read UTF-8, whatever the locale
