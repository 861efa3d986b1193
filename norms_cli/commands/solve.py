"""`norm solve`: ICCMA's tasks, with ICCMA's interface."""

import sys

import click

from norms_cli.options.declaring import Decorator, json, option
from norms_cli.options.iccma import Query, query_options
from norms_cli.terminal import note, say, say_exactly, say_json
from reasoner.argumentation.formats.reading import parse
from reasoner.argumentation.framework import Framework
from reasoner.argumentation.tasks import CODES, PROBLEMS, Answer, Task, show_answer, solve
from reasoner.io.files import refuse_to_overwrite


def _listing_option(flag: str, help: str, words: list[str]) -> Decorator:
    """Declare a flag that prints these words, in ICCMA's brackets, and exits."""

    def show(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
        if asked:
            say_exactly(f"[{','.join(words)}]")
            ctx.exit()

    return option(flag, help, is_eager=True, expose_value=False, callback=show)


class _Solver(click.Command):
    """A command that prints its version and authors when it is given no arguments."""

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
@_listing_option(
    "--problems", "List the tasks.", [f"{problem}-{code}" for problem in PROBLEMS for code in CODES]
)
@_listing_option("--formats", "List the input formats.", ["apx", "tgf", "i23"])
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
    """Parse a framework's text and solve the task. `name` is its file's, for messages.

    Returns:
        The answer, the format that the text is in, and the picture as DOT if it is to be `drawn`.
    """
    parsed = parse(text, name, format)
    framework = Framework.from_parsed(parsed)
    format = parsed.format
    answer = solve(framework, task, witness=as_json or drawn or format == "i23")
    dot = framework.to_dot(next(iter(answer.extensions), None)) if drawn else None
    return answer, format, dot
