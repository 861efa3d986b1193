"""The text of a `.norm` file, and places in it."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from norms_dsl.caching import cached_property


@dataclass(frozen=True)
class Source:
    """A file's text, with `\\n` for every line break, and its name as messages show it."""

    name: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        """The lines of the text, without their line breaks."""
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset in the text at which each line starts."""
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))


class Span(NamedTuple):
    """The characters `start` to `end` of a source. Lines and columns count from 1."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        """The number of the line on which the span starts."""
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        """The column at which the span starts."""
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def text(self) -> str:
        """The characters that the span covers."""
        return self.source.text[self.start : self.end]

    def to(self, last: "Span") -> "Span":
        """The span from the start of this one to the end of `last`."""
        return Span(self.source, self.start, last.end)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def __repr__(self) -> str:
        return f"<{self}>"


NOWHERE = Span(Source("", ""), 0, 0)
