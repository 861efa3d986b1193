"""What `norm solve` and `norm verify` share: ICCMA's options, and a job under their time limit."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from norms_cli.options.declaring import bundle, option
from norms_cli.terminal import progress_bar
from norms_dsl.loader import read_text
from reasoner.argumentation.formats.reading import MAX_BYTES
from reasoner.argumentation.tasks import Task
from reasoner.io.worker import within

T = TypeVar("T")

_QUICK_TO_GROUND = 2**19  # characters of a framework's file


class Query(NamedTuple):
    """A task on the framework in a file."""

    problem: str
    file: str
    format: str | None
    argument: str | None
    time_limit: float | None

    @property
    def task(self) -> Task:
        return Task.parse(self.problem, self.argument)

    def run(self, doing: str, job: Callable[..., T], *rest: Any) -> T:
        """`job(task, text, file, format, *rest)`, on the text of the file.

        A large framework gets a worker process even with no limit, so that Ctrl-C can stop it.
        """
        task, text, seconds = self.task, read_text(self.file, MAX_BYTES), self.time_limit
        if seconds is None and len(text) > _QUICK_TO_GROUND:
            seconds = math.inf
        with progress_bar(doing):
            return within(seconds, job, task, text, self.file, self.format, *rest)


query_options = bundle(
    "query",
    Query,
    option("-p --problem TASK", "Such as EE-PR.", required=True),
    option("-f --file FILE", "The framework.", required=True),
    option("-fo --format apx|tgf|i23", "Its format, if its name and content do not show it."),
    option("-a --argument ARG", "The query of DC and DS."),
    option("--time-limit S", "Exit 3 if there is no answer after this many seconds.", float),
)
