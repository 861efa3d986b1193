"""The options that several commands share, and what they stand for."""

from collections.abc import Sequence
from functools import wraps
from typing import NamedTuple

import click

from norms_cli.options.declaring import CommandFunction, Decorator, bundle, json as json, option
from norms_cli.stopping import stopping_after
from norms_cli.terminal import warn
from norms_dsl import NormError
from norms_dsl.program import SEMANTICS
from reasoner import Judge, Table
from reasoner.history.settings import ORDERS, LogSettings
from reasoner.tables.table import DATE_ORDERS

MINUTE, HOUR, DAY = 60, 3600, 86_400
SECONDS = click.FloatRange(0, min_open=True)


class Reading(NamedTuple):
    """The options that say how to read a table."""

    decimal: str | None
    encoding: str | None
    sheet: str | None
    dates: str | None
    no_header: bool
    time_format: tuple[str, ...]

    def table(self, path: str | Sequence[str]) -> Table:
        """Return a `Table` that reads this file, or these files, with these options."""
        return Table(
            path,
            encoding=self.encoding or "utf-8",
            decimal=self.decimal and {"point": ".", "comma": ","}[self.decimal],
            sheet=self.sheet,
            dates=self.dates,
            header=not self.no_header,
            time_format=self.time_format,
        )


semantics = option("--semantics", "Judge under this semantics, whatever the file says.", SEMANTICS)
seed = option("--seed N", type=click.IntRange(0), default=0)
episodes = option(
    "--episodes N", "How many greedy episodes to judge.", click.IntRange(1), default=100
)
norms = option("--norms FILE.norm", "The rules, if not the environment's own.")
facts = option(
    "--facts MODULE:FUNCTION", "From (observation, action, next_observation, info) to facts."
)
start = option("--start MODULE:FUNCTION", "From a reset's (observation, info) to its facts.")
dates = option("--dates", "How to read 01/02/2024, where nothing else shows that.", DATE_ORDERS)
time_format = option("--time-format FORMAT...", "The form of times or durations, as for strptime.")
reading = bundle(
    "reading",
    Reading,
    option("--decimal", "The table's decimal mark, if it does not show.", ["point", "comma"]),
    option("--encoding NAME", "The table's encoding, if not UTF-8."),
    option("--sheet NAME", "The sheet of an xlsx workbook."),
    dates,
    time_format,
    option("--no-header", "The table has none; its columns are column_1, column_2 and so on."),
)
exact_groups = option("--exact-groups", "Keep apart names that differ only in letter case.")
loose_groups = option("--loose-groups", "Take names that differ only in letter case to be one.")
order = option("--order", "How to read a case's rows that have equal times.", ORDERS)
log = bundle(
    "log",
    LogSettings,
    option("--now TIME", "Judge the log as of this time, and leave out later rows."),
    option("--closed", "Take each case as complete, so that its open duties are missed."),
    exact_groups,
    loose_groups,
    order,
)


jobs = option("--jobs N", "Use this many cores; -1 for all.", int)
scheduler = option("--scheduler ADDRESS", "Use this Dask cluster.")


def jobs_beside(jobs: int | None, scheduler: str | None) -> int:
    """Return the value of `--jobs`, 1 by default. It is refused together with `--scheduler`."""
    if jobs is not None and scheduler:
        raise NormError("`--jobs` and `--scheduler` do not go together", "choose one")
    return 1 if jobs is None else jobs


def time_limit(default: float) -> Decorator:
    """The option that ends the whole command, with exit status 3, after some seconds."""

    def decorate(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def limited(time_limit: float, **given: object) -> None:
            with stopping_after(time_limit):
                command(**given)

        help = "Exit 3 if there is no answer after this many seconds."
        return option("--time-limit S", help, SECONDS, default=default)(limited)

    return decorate


def proof_time(seconds: float) -> Decorator:
    """The `--time-limit` option of a command that proves things, with this default.

    Unlike `time_limit`, it only passes the value on. The command reports what is not decided by
    then.
    """
    help = "What is still open after this many seconds is not decided."
    return option("--time-limit S", help, SECONDS, default=seconds)


def open_judge(path: str, semantics: str | None) -> Judge:
    """Load a `.norm` file, and warn if it has neither norms nor arguments."""
    judge = Judge.from_file(path, semantics)
    if not judge.program.norms and not judge.program.arguments:
        warn(f"`{path}` has no norms, so nothing can be violated")
    return judge
