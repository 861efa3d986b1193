"""Errors and warnings for users, and the helpers that word them.

A message is one lower-case line with the user's text in backticks. Advice on what to do about it
is kept apart, as its `help`.
"""

import re
import sys
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from types import UnionType
from typing import Literal, Self

from norms_dsl.source import Span

_EXCERPT_WIDTH = 110
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class NormError(ValueError):
    """The base class of normkit's errors: something is wrong with what the user supplied.

    Attributes:
        message: What is wrong, in one line.
        help: What to do about it, if there is any advice.
    """

    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message, help)
        self.message = message
        self.help = help

    def __str__(self) -> str:
        return printable(self.message + (f"\n  help: {self.help}" if self.help else ""))


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning about a place in a `.norm` file.

    Attributes:
        span: The text that it points at.
        message: What is wrong, in one line.
        help: What to do about it, if there is any advice.
        severity: `"error"` or `"warning"`.
        facts: Values of the inputs that demonstrate the problem, if an analysis found some.
        line_to_add: A statement that would resolve the problem, if there is one.
    """

    span: Span
    message: str
    help: str | None = None
    severity: Literal["error", "warning"] = "error"
    facts: dict[str, object] | None = field(default=None, compare=False)
    line_to_add: str | None = None

    def __str__(self) -> str:
        return self.show(sys.maxsize)

    def show(self, room: int) -> str:
        """Return the message, the source line with the span underlined, and the help.

        Args:
            room: The width of the output, in characters. A longer source line is cut to fit.
        """
        lines = [f"{self.span}: {self.severity}: {self.message}", *_excerpt(self.span, room)]
        if self.help:
            lines.append(f"  help: {self.help}")
        return printable("\n".join(lines))

    def to_dict(self) -> dict[str, object]:
        """Return the diagnostic as plain data, in the form of `norm check --json`."""
        return {
            "severity": self.severity,
            "file": self.span.source.name,
            "line": self.span.line,
            "column": self.span.column,
            "message": self.message,
            "help": self.help,
            **({} if self.facts is None else {"facts": self.facts}),
        }


class ProgramError(NormError):
    """A `.norm` file has errors. `message` and `help` are those of the first one.

    Attributes:
        diagnostics: All the errors, in the order of the text.
    """

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics[0].message, diagnostics[0].help)
        self.args = (diagnostics,)
        self.diagnostics = tuple(diagnostics)

    @classmethod
    def at(cls, span: Span, message: str, help: str | None = None) -> Self:
        """Make an error that has a single diagnostic.

        Args:
            span: The text that is at fault.
            message: What is wrong, in one line.
            help: What to do about it.
        """
        return cls([Diagnostic(span, message, help)])

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class Report:
    """Gathers the diagnostics of one program, so that its author sees them all at once."""

    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self._comparisons_left = 50_000

    def error(self, span: Span, message: str, help: str | None = None) -> None:
        """Record an error. Checking goes on, but the program will be refused."""
        self.errors.append(Diagnostic(span, message, help))

    def warn(self, span: Span, message: str, help: str | None = None) -> None:
        """Record a warning, which does not stop the program from being used."""
        self.warnings.append(Diagnostic(span, message, help, "warning"))

    def suggest(self, word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
        """Return "did you mean" help, as the function `suggest` does, within a budget.

        All calls on one report share a fixed number of comparisons, so that thousands of errors
        among thousands of names stay quick. Once it is spent, the result is None.
        """
        candidates = list(islice(known, self._comparisons_left))
        self._comparisons_left -= len(candidates)
        return suggest(word, candidates, likeness)


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Sort diagnostics by the name of their file, and then by their position in it."""
    return sorted(diagnostics, key=lambda found: (found.span.source.name, found.span.start))


def wrong_type(name: str, wanted: str, value: object, help: str | None = None) -> NormError:
    """Make the error for an argument of the wrong type.

    >>> print(wrong_type("text", "a string", 3))
    `text` must be a string, not `int`
    """
    return NormError(f"`{name}` must be {wanted}, not `{type(value).__name__}`", help)


def require_type(value: object, kind: type | UnionType, wanted: str, help: str) -> None:
    """Raise `NormError` unless `value` is an instance of `kind`.

    Args:
        value: What the user passed.
        kind: The type, or the union of types, that it must have.
        wanted: That type in words, with its article, such as "a `Judge`".
        help: How to mend the call.
    """
    if not isinstance(value, kind):
        raise NormError(f"expected {wanted}, but got `{type(value).__name__}`", help)


def suggest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """Return help that names the known word closest to a misspelt one, or None.

    >>> suggest("Speeed", ["limit", "speed"])
    'did you mean `speed`?'

    Args:
        word: What the user wrote. Letter case is ignored.
        known: The words that would have been right.
        likeness: How similar the closest must be, from 0 to 1, to be suggested at all.
    """
    from difflib import get_close_matches

    by_folded = {name.casefold()[:80]: name for name in known}
    closest = get_close_matches(word.casefold()[:80], by_folded, n=1, cutoff=likeness)
    return f"did you mean `{by_folded[closest[0]]}`?" if closest else None


def listing(words: Collection[str], last: str = "and", most: int = 12) -> str:
    """List words in backticks, as a sentence would.

    >>> listing(["a", "b", "c"], "or")
    '`a`, `b` or `c`'

    Args:
        words: The words to list.
        last: The conjunction before the last one.
        most: How many to show. The rest are only counted, as in "and 3 more".
    """
    shown = [f"`{word}`" for word in islice(words, most)]
    if len(words) > most:
        shown.append(f"{len(words) - most} more")
    return joined(shown, last)


def joined(phrases: Sequence[str], last: str = "and") -> str:
    """Join phrases with commas, and with the conjunction `last` before the last one.

    >>> joined(["2", "5", "9"])
    '2, 5 and 9'
    """
    return f" {last} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def count(number: int, noun: str) -> str:
    """Write a number with its noun, as in `1 row` and `1,200 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def reason(error: Exception) -> str:
    """Return an exception's text with a lower-case first letter, to follow a colon."""
    text = getattr(error, "strerror", None) or str(error)
    return text[:1].lower() + text[1:]


def printable(text: str) -> str:
    """Escape control characters, so that a user's text cannot drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def _excerpt(span: Span, room: int) -> list[str]:
    """Return two lines: the source line on which a span starts, and carets under the span.

    If the source line does not fit in `room` characters, a part around the span is shown, with
    `...` at each end that is cut.
    """
    line = span.source.lines[span.line - 1]
    number = str(span.line)
    room -= len(f"  {number} | ")
    if len(line) > room:
        room = max(room - 2 * len("..."), 10)
    length = min(_EXCERPT_WIDTH, room)

    # The part that is shown is `line[left:right]`.
    start = span.column - 1
    left = max(0, start - length * 2 // 3) if len(line) > length else 0
    right = left + length
    before = ("..." if left else "") + line[left:start]
    marked = line[start : min(right, start + span.end - span.start)]
    shown = before + line[start:right] + ("..." if len(line) > right else "")
    return [
        f"  {number} | {shown}".replace("\t", " ").rstrip(),
        f"  {' ' * len(number)} | {' ' * width(before)}{'^' * max(1, width(marked))}",
    ]


def width(text: str) -> int:
    """Count the terminal cells that a text takes.

    A wide East Asian character takes two, and a combining mark takes none.
    """
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in printable(text)
    )
