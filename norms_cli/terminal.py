"""What the commands print. Results go to standard output, messages to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from norms_dsl import Diagnostic, NormError, ProgramError
from norms_dsl.diagnostics import count, printable, width

FINE, FINDING, BAD_INPUT, NO_ANSWER, INTERRUPTED, CLOSED_PIPE = 0, 1, 2, 3, 130, 141

_COLOURS = {
    **dict.fromkeys(("violated", "error", "FAIL"), "red"),
    **dict.fromkeys(("complied", "granted", "ok"), "green"),
    **dict.fromkeys(("undecided", "unknown", "warning", "open", "pending"), "yellow"),
    **dict.fromkeys(("defeated", "excused"), "cyan"),
}


def exit_status(violations: object, doubts: object) -> int:
    """That of a command that judges: a violation comes before a norm in doubt."""
    return FINDING if violations else NO_ANSWER if doubts else FINE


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
def progress_bar(task: str, *nouns: str, shown: bool = True) -> Iterator[Callable[..., None]]:
    """A bar on a terminal's standard error.

    Call the result with the share that is done, None if unknown, and a count for each of `nouns`.
    """
    if not (shown and sys.stderr.isatty()):
        yield lambda share, *counts: None
        return

    from rich.console import Console
    from rich.progress import Progress, TextColumn, TimeElapsedColumn

    columns = *Progress.get_default_columns(), TimeElapsedColumn(), TextColumn("{task.fields[at]}")
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:

        def advance(share: float | None, *counts: int) -> None:
            at = ", ".join(map(count, counts, nouns))
            progress.update(bar, total=None if share is None else 1, completed=share, at=at)

        bar = progress.add_task(task, total=None, at="")
        yield advance
