"""Errors and warnings: one lower-case line, a place, and separate help."""

import re
import sys
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, Self

from norms_dsl.source import Span

_EXCERPT_WIDTH = 110
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class NormError(ValueError):
    """The root of normkit's errors: something is wrong with what the user supplied."""

    def __init__(self, message: str, help: str | None = None) -> None:
        super().__init__(message, help)
        self.message = message
        self.help = help

    def __str__(self) -> str:
        return printable(self.message + (f"\n  help: {self.help}" if self.help else ""))


@dataclass(frozen=True)
class Diagnostic:
    """A remark on a place in a `.norm` file."""

    span: Span
    message: str
    help: str | None = None
    severity: Literal["error", "warning"] = "error"
    facts: dict[str, object] | None = field(default=None, compare=False)  # that show it
    line_to_add: str | None = None  # a statement that would settle it

    def __str__(self) -> str:
        return self.show(sys.maxsize)

    def show(self, room: int) -> str:
        """Its text, with the excerpt cut to fit lines of `room` characters."""
        lines = [f"{self.span}: {self.severity}: {self.message}", *_excerpt(self.span, room)]
        if self.help:
            lines.append(f"  help: {self.help}")
        return printable("\n".join(lines))

    def to_dict(self) -> dict[str, object]:
        """As in `norm check --json`."""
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
    """A `.norm` file has errors. `diagnostics` lists them in the order of the text."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics[0].message, diagnostics[0].help)
        self.args = (diagnostics,)
        self.diagnostics = tuple(diagnostics)

    @classmethod
    def at(cls, span: Span, message: str, help: str | None = None) -> Self:
        """The error for a single fault, with its place, its message and any help."""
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
        self.errors.append(Diagnostic(span, message, help))

    def warn(self, span: Span, message: str, help: str | None = None) -> None:
        self.warnings.append(Diagnostic(span, message, help, "warning"))

    def suggest(self, word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
        """`suggest`, on a budget: thousands of errors among thousands of names stay quick."""
        candidates = list(islice(known, self._comparisons_left))
        self._comparisons_left -= len(candidates)
        return suggest(word, candidates, likeness)


def in_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(diagnostics, key=lambda d: (d.span.source.name, d.span.start))


def suggest(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """Help that names the known word closest to a misspelt one.

    >>> suggest("Speeed", ["limit", "speed"])
    'did you mean `speed`?'
    """
    from difflib import get_close_matches

    by_folded = {name.casefold()[:80]: name for name in known}
    closest = get_close_matches(word.casefold()[:80], by_folded, n=1, cutoff=likeness)
    return f"did you mean `{by_folded[closest[0]]}`?" if closest else None


def listing(words: Collection[str], last: str = "and", most: int = 12) -> str:
    """Words in backticks, as a sentence lists them.

    >>> listing(["a", "b", "c"], "or")
    '`a`, `b` or `c`'
    """
    shown = [f"`{word}`" for word in islice(words, most)]
    if len(words) > most:
        shown.append(f"{len(words) - most} more")
    return joined(shown, last)


def joined(phrases: Sequence[str], last: str = "and") -> str:
    """Phrases as a sentence lists them, with the word `last` before the last one.

    >>> joined(["2", "5", "9"])
    '2, 5 and 9'
    """
    return f" {last} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def count(number: int, noun: str) -> str:
    """A number with its noun, as in `1 row` and `1,200 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def reason(error: Exception) -> str:
    """What went wrong, to follow a colon in a message."""
    text = getattr(error, "strerror", None) or str(error)
    return text[:1].lower() + text[1:]


def printable(text: str) -> str:
    """Text with control characters spelt out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def _excerpt(span: Span, room: int) -> list[str]:
    line, number = span.source.lines[span.line - 1], str(span.line)
    room -= len(f"  {number} | ")
    length = min(_EXCERPT_WIDTH, room if len(line) <= room else max(room - len("......"), 10))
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
    """How many cells of a terminal the text takes."""
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in printable(text)
    )
