"""What the commands print. Results go to standard output, messages to standard error."""

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from norms_cli.fitting import broken, room_in, table_lines, wrapped
from norms_dsl import Diagnostic, NormError, ProgramError
from norms_dsl.diagnostics import count, printable, width

# The exit statuses.
FINE = 0
FINDING = 1  # a violation, a failed test or a difference
BAD_INPUT = 2
NO_ANSWER = 3  # a norm is in doubt, or a limit was reached
INTERRUPTED = 130
CLOSED_PIPE = 141

_COLOURS = {
    **dict.fromkeys(("violated", "error", "FAIL"), "red"),
    **dict.fromkeys(("complied", "granted", "ok", "holds"), "green"),
    **dict.fromkeys(("undecided", "unknown", "warning", "open", "pending", "differs"), "yellow"),
    **dict.fromkeys(("defeated", "excused", "fitted"), "cyan"),
}


def exit_status(violations: object, doubts: object) -> int:
    """Return 1 if `violations` is truthy, else 3 if `doubts` is, and else 0."""
    if violations:
        return FINDING
    return NO_ANSWER if doubts else FINE


def say(text: str = "") -> None:
    """Print a result that may hold users' text. On a terminal, long lines are broken."""
    say_painted(printable(text))


def say_painted(text: str) -> None:
    """As `say`, for text that has our colours. Users' text in it must be `printable` already."""
    click.echo(wrapped(text, room_in(sys.stdout)))


def say_exactly(text: str) -> None:
    """Print a result that another program may read, with no line broken."""
    click.echo(printable(text))


def say_command(introduction: str, words: Sequence[str]) -> None:
    """Print a command for the user to run. If it takes several lines, it can still be pasted."""
    quoted = [printable(shlex.quote(word)) for word in words]
    room = room_in(sys.stdout)
    line = " ".join([introduction, *quoted])
    if width(line) <= room:
        say_exactly(line)
    else:
        say(introduction)
        say_exactly(" \\\n".join(broken(["  " + quoted[0], *quoted[1:]], room - 2, "    ")))


def note(text: str) -> None:
    """Print a message that is not a result, on standard error."""
    _to_standard_error(printable(text))


def say_json(document: object) -> None:
    """Print a result as one JSON document."""
    from reasoner.io.json_text import to_json

    click.echo(to_json(document))


def paint(word: str) -> str:
    """Colour a status word, such as `violated`. Other words are returned as they are.

    click drops the colour when the output is not a terminal.
    """
    return click.style(word, fg=_COLOURS[word]) if word in _COLOURS else word


def say_table(rows: Sequence[Sequence[str]], numeric: Iterable[int] = ()) -> None:
    """Print a header and rows in aligned columns. The `numeric` ones align on the right."""
    cells = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    painted = [[first, *map(paint, others)] for first, *others in cells]
    click.echo("\n".join(table_lines(painted, set(numeric), room_in(sys.stdout))))


def show_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    """Print errors or warnings about a `.norm` file, each with its excerpt."""
    for diagnostic in diagnostics:
        text = diagnostic.show(room_in(sys.stderr))
        painted = re.sub(r"(?<=: )(error|warning)", lambda word: paint(word[0]), text, count=1)
        _to_standard_error(painted + "\n")


def warn(message: str) -> None:
    """Print a warning on standard error."""
    _to_standard_error(f"{paint('warning')}: {printable(message)}")


def complain(error: NormError) -> None:
    """Print an error on standard error, with excerpts if it is about a `.norm` file."""
    if isinstance(error, ProgramError):
        show_diagnostics(error.diagnostics)
    else:
        _to_standard_error(f"{paint('error')}: {error}")


def _to_standard_error(text: str) -> None:
    click.echo(wrapped(text, room_in(sys.stderr)), err=True)


@contextmanager
def progress_bar(task: str, *nouns: str, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Show a progress bar during the block, if standard error is a terminal.

    Args:
        task: The bar's label.
        *nouns: What is counted beside the bar, such as "row".
        shown: False hides the bar.

    Yields:
        A function to call with the share that is done, or None if that is unknown, and then a count
        for each of `nouns`.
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
