"""What the commands print. Results go to standard output, messages to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from norms_dsl import Diagnostic, NormError, ProgramError
from norms_dsl.diagnostics import count, printable, width

FINE, FINDING, BAD_INPUT, NO_ANSWER, INTERRUPTED = 0, 1, 2, 3, 130

_COLOURS = {
    **dict.fromkeys(("violated", "error", "FAIL"), "red"),
    **dict.fromkeys(("complied", "granted", "ok"), "green"),
    **dict.fromkeys(("undecided", "unknown", "warning", "open"), "yellow"),
    "defeated": "cyan",
}


def say(text: str = "") -> None:
    """Print a result that may hold users' text."""
    click.echo(printable(text))


def say_json(document: object) -> None:
    from reasoner.io.json_text import to_json

    click.echo(to_json(document))


def paint(word: str) -> str:
    """One of our own words in its colour, which click drops when the output is not a terminal."""
    return click.style(word, fg=_COLOURS[word]) if word in _COLOURS else word


def say_table(rows: Sequence[Sequence[str]], numeric: Iterable[int] = ()) -> None:
    """Print a header and rows in aligned columns. The `numeric` ones align on the right."""
    cells = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    right = set(numeric)
    lines = []
    for row in cells:
        padded = []
        for place, cell in enumerate(row):
            gap, shown = " " * (widths[place] - width(cell)), paint(cell) if place else cell
            padded.append(gap + shown if place in right else shown + gap)
        lines.append("  ".join(padded).rstrip())
    click.echo("\n".join(lines))


def show_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        text = re.sub(r"(?<=: )(error|warning)", lambda m: paint(m[0]), str(diagnostic), count=1)
        click.echo(text + "\n", err=True)


def warn(message: str) -> None:
    click.echo(f"{paint('warning')}: {printable(message)}", err=True)


def complain(error: NormError) -> None:
    if isinstance(error, ProgramError):
        show_diagnostics(error.diagnostics)
    else:
        click.echo(f"{paint('error')}: {error}", err=True)


@contextmanager
def no_progress_bar(task: str) -> Iterator[Callable[[float | None, str], None]]:
    """For one run of a sweep, which has a bar of its own."""
    yield lambda share, note: None


@contextmanager
def progress_bar(task: str) -> Iterator[Callable[[float | None, str], None]]:
    """A bar on a terminal's standard error. Call the result with the share done, and a note."""
    if not sys.stderr.isatty():
        yield lambda share, note: None
        return

    from rich.console import Console
    from rich.progress import Progress, TextColumn, TimeElapsedColumn

    columns = (
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}"),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(task, total=None, note="")
        yield lambda share, note: progress.update(
            bar, total=None if share is None else 1, completed=share, note=note
        )


@contextmanager
def counting_bar(task: str, noun: str) -> Iterator[Callable[[float | None, int], None]]:
    """A `progress_bar` whose note counts something. Call it with a share and that number."""
    with progress_bar(task) as advance:
        yield lambda share, number: advance(share, count(number, noun))
