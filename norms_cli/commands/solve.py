"""`norm solve`: ICCMA's tasks, with ICCMA's interface."""

import sys
from typing import Any

import click

from norms_cli.options.declaring import json, option
from norms_cli.options.iccma import Query, query_options
from norms_cli.terminal import note, say, say_exactly, say_json
from reasoner.argumentation.formats.reading import parse
from reasoner.argumentation.framework import Framework
from reasoner.argumentation.tasks import CODES, PROBLEMS, Answer, Task, show_answer, solve
from reasoner.io.files import refuse_to_overwrite


def _listing(words: list[str]) -> Any:
    def show(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
        if asked:
            say_exactly(f"[{','.join(words)}]")
            ctx.exit()

    return {"is_flag": True, "is_eager": True, "expose_value": False, "callback": show}


class _Solver(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args:  # ICCMA asks a solver without arguments for its version and authors
            from importlib.metadata import version

            say(f"normkit {version('normkit')}\nThe normkit contributors")
            note("For its options, try `norm solve --help`.")
            ctx.exit()
        return super().parse_args(ctx, args)


@click.command("solve", cls=_Solver)
@query_options
@option("--graph OUT.svg", "Draw the framework, with the first extension.")
@click.option(
    "--problems", help="List the tasks.", **_listing([f"{p}-{c}" for p in PROBLEMS for c in CODES])
)
@click.option("--formats", help="List the input formats.", **_listing(["apx", "tgf", "i23"]))
@json
def command(query: Query, graph: str | None, as_json: bool) -> None:
    """Solve a task on an argumentation framework.

    TASK joins SE (some extension), EE (all), CE (count), DC (credulous) or DS (sceptical) to
    GR, CO, PR, ST, SST, STG or ID. FILE is APX, TGF or ICCMA 2023.
    """
    refuse_to_overwrite(graph, query.file)
    answer, format, dot = query.run("solving", _job, as_json, graph is not None)
    if graph is not None and dot is not None:
        from reasoner.io.dot import draw

        draw(dot, graph)
    if as_json:
        sys.set_int_max_str_digits(0)  # a count may have any number of digits
        say_json({"task": query.problem.upper(), **answer.to_dict(query.task)})
    else:
        say_exactly(show_answer(answer, query.task, format))


def _job(
    task: Task, text: str, name: str, format: str | None, as_json: bool, drawn: bool
) -> tuple[Answer, str, str | None]:
    framework, format = Framework.from_parsed(parsed := parse(text, name, format)), parsed.format
    answer = solve(framework, task, witness=as_json or drawn or format == "i23")
    dot = framework.to_dot(next(iter(answer.extensions), None)) if drawn else None
    return answer, format, dot
