"""What `norm solve` and `norm verify` share: the options of the ICCMA competition's solvers."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import click

from norms_cli.options.declaring import bundle, option
from norms_cli.terminal import progress_bar
from norms_dsl.text_files import read_text
from reasoner.argumentation.formats.reading import MAX_BYTES
from reasoner.argumentation.tasks import Task
from reasoner.errors import FrameworkError
from reasoner.io.worker import within

T = TypeVar("T")


class Query(NamedTuple):
    """A task on the argumentation framework in a file, as the command line states it.

    Attributes:
        problem: The task's code, such as `EE-PR`.
        file: The framework's file.
        format: Its format, if that is given.
        argument: The argument that the task asks about, if any.
        time_limit: In seconds.
        changes: The file of ICCMA's `-m`, which is accepted only to be refused clearly.
    """

    problem: str
    file: str
    format: str | None
    argument: str | None
    time_limit: float | None
    changes: str | None

    @property
    def task(self) -> Task:
        """The parsed task."""
        return Task.parse(self.problem, self.argument)

    def run(self, doing: str, job: Callable[..., T], *rest: object) -> T:
        """Read the file, and return `job(task, text, file, format, *rest)` within the time limit.

        `doing` labels the progress bar.
        """
        task = self.task
        if self.changes is not None:
            raise FrameworkError("`-m` is for ICCMA's dynamic tasks, and those are not supported")
        text = read_text(self.file, MAX_BYTES)
        with progress_bar(doing):
            return within(self.time_limit, job, task, text, self.file, self.format, *rest)


query_options = bundle(
    "query",
    Query,
    option("-p --problem TASK", "Such as EE-PR.", required=True),
    option("-f --file FILE", "The framework.", required=True),
    option("-fo --format apx|tgf|i23", "Its format, if its name and content do not show it."),
    option("-a --argument ARG", "The query of DC and DS."),
    option("--time-limit S", "Exit 3 if there is no answer after this many seconds.", float),
    click.option("-m", "changes", hidden=True),
)
