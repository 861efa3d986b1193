"""What `norm solve` and `norm verify` share: ICCMA's options, and the jobs that a limit times."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import click

from norms_cli.options.common import F, stack
from norms_cli.terminal import progress_bar
from reasoner.io.time_limit import within

T = TypeVar("T")

_QUICK_TO_GROUND = 2**19  # characters of a framework's file


def task_options(function: F) -> F:
    """Passes `task_name`, `file`, `file_format`, `argument` and `time_limit`."""
    return stack(
        click.option(
            "-p", "--problem", "task_name", metavar="TASK", required=True, help="Such as EE-PR."
        ),
        click.option("-f", "--file", metavar="FILE", required=True, help="The framework."),
        click.option(
            "-fo",
            "--format",
            "file_format",
            metavar="apx|tgf|i23",
            help="Its format, if its name and content do not show it.",
        ),
        click.option("-a", "--argument", metavar="ARG", help="The query of DC and DS."),
        click.option(
            "--time-limit",
            type=float,
            metavar="S",
            help="Exit 3 if there is no answer after this many seconds.",
        ),
    )(function)


def run_job(
    doing: str, time_limit: float | None, job: Callable[..., T], text: str, *rest: Any
) -> T:
    """`job(text, *rest)`. A large one gets a worker, so that Ctrl-C can stop its grounding."""
    if time_limit is None and len(text) > _QUICK_TO_GROUND:
        time_limit = math.inf
    with progress_bar(doing):
        return within(time_limit, job, text, *rest)
