"""`norm explain`: why a norm has its status, or an argument its label."""

from typing import Any

import click

from norms_cli.options import json_option, open_judge, refuse_to_overwrite, semantics_option
from norms_cli.situation import Situation, situation_options
from norms_cli.terminal import FINDING, FINE, say, say_json


@click.command("explain")
@click.argument("file")
@click.argument("name")
@situation_options
@click.option("--graph", metavar="OUT.svg", help="Draw the debate, as .svg, .png, .pdf or .dot.")
@semantics_option
@json_option
def command(
    file: str, name: str, graph: str | None, semantics: str | None, as_json: bool, **stated: Any
) -> None:
    """Say why a norm or an argument stands as it does.

    A FACT is `flag` or `name=value`. Exits 1 if NAME is a norm that is violated.
    """
    judge, situation = open_judge(file, semantics), Situation(**stated)
    refuse_to_overwrite(graph, *judge.program.paths, situation.table, situation.facts_file)
    explanation = judge.explain(name, situation.facts(judge), situation.overrides())
    if graph is not None:
        explanation.draw(graph)
    if as_json:
        say_json(explanation.to_dict())
    else:
        say(str(explanation))
    violated = explanation.ruling and explanation.ruling.status == "violated"
    raise SystemExit(FINDING if violated else FINE)
