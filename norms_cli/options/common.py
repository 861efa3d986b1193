"""The options that several commands share, and what they stand for."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from norms_cli.terminal import warn
from norms_dsl.program import SEMANTICS
from reasoner import Judge
from reasoner.tables import Table

F = TypeVar("F", bound=Callable[..., Any])


def stack(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    """Several click decorators as one."""

    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def json_option(function: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")(
        function
    )


def semantics_option(function: F) -> F:
    help = "Judge under this semantics, whatever the file says."
    return click.option("--semantics", type=click.Choice(SEMANTICS), help=help)(function)


def rules_options(function: F) -> F:
    """Passes `norms` and `facts`, for an environment."""
    return stack(
        click.option(
            "--norms", metavar="FILE.norm", help="The rules, if not the environment's own."
        ),
        click.option(
            "--facts",
            metavar="MODULE:FUNCTION",
            help="A function from (observation, action, next_observation, info) to facts.",
        ),
    )(function)


def seed_option(function: F) -> F:
    kind = click.IntRange(0)
    return click.option("--seed", type=kind, metavar="N", default=0, show_default=True)(function)


def proof_time_option(seconds: float) -> Callable[[F], F]:
    return click.option(
        "--time-limit",
        type=click.FloatRange(0, min_open=True),
        metavar="S",
        default=seconds,
        show_default=True,
        help="What is still open after this many seconds is not decided.",
    )


def episodes_option(function: F) -> F:
    help = "How many greedy episodes to judge."
    kind = click.IntRange(1)
    return click.option("--episodes", type=kind, metavar="N", default=100, help=help)(function)


def table_options(function: F) -> F:
    """Passes `decimal`, `encoding` and `sheet`, for `table_at`."""
    return stack(
        click.option(
            "--decimal",
            type=click.Choice(["point", "comma"]),
            help="The table's decimal mark, if its numbers do not show it.",
        ),
        click.option("--encoding", metavar="NAME", help="The table's encoding, if not UTF-8."),
        click.option("--sheet", metavar="NAME", help="The sheet of an xlsx workbook."),
    )(function)


def table_at(path: str, decimal: str | None, encoding: str | None, sheet: str | None) -> Table:
    """The table that a path and the `table_options` describe."""
    return Table(
        path, encoding or "utf-8", decimal and {"point": ".", "comma": ","}[decimal], sheet
    )


def open_judge(path: str, semantics: str | None) -> Judge:
    judge = Judge.from_file(path, semantics)
    if not judge.program.norms and not judge.program.arguments:
        warn(f"`{path}` has no norms, so nothing can be violated")
    return judge
