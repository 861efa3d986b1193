"""A program as plain data, as a pickled judge or monitor holds it."""

import warnings
from collections.abc import Sequence

from norms_dsl.checks import check
from norms_dsl.diagnostics import ProgramError
from norms_dsl.program import Program
from norms_dsl.source import Source
from norms_dsl.syntax.parser import parse
from norms_dsl.syntax.statements import Input

FORMAT = 2  # release 0.2.0 wrote no number, and counts as 1

StoredSources = Sequence[tuple[str, str]]  # each file's name and text


def stored_sources(program: Program) -> StoredSources:
    """Return the name and text of each file, from which `load_stored` rebuilds a program."""
    return [(source.name, source.text) for source in program.sources]


def load_stored(stored: StoredSources, semantics: str, format: int) -> Program:
    """Make a program again, reading no file.

    Args:
        stored: What `stored_sources` gave.
        semantics: The program's semantics.
        format: The `FORMAT` of the release that stored it.
    """
    sources = [Source(name, text) for name, text in stored]
    return _from_format_1(sources, semantics) if format == 1 else _load(sources, semantics)


def _load(sources: Sequence[Source], semantics: str) -> Program:
    return check({source: parse(source) for source in sources}, semantics, is_stored=True)


def _from_format_1(sources: list[Source], semantics: str) -> Program:
    """Load rules that were stored in format 1, edited so that they mean what they did.

    In that format, a permission attacked every norm whose conduct it matched. Where that now needs
    an `attacks` line, the line is added, with a warning.

    An error that a new statement would resolve has that statement as its `line_to_add`.
    """
    sources = list(map(_with_new_kinds_quoted, sources))
    try:
        return _load(sources, semantics)
    except ProgramError as error:
        lines = [diagnostic.line_to_add for diagnostic in error.diagnostics]
    if added := "\n".join(filter(None, lines)):
        message = "in this pickle, a permission lifts a norm whose condition it does not share"
        warnings.warn(f"{message}. It still does, by:\n{added}", stacklevel=2)
    *included, last = sources
    return _load([*included, Source(last.name, f"{last.text}\n{added}\n")], semantics)


def _with_new_kinds_quoted(source: Source) -> Source:
    """Rewrite `input x: id` as `input x: "id"`, and likewise for `date`.

    In format 1 those words were not kinds, so such a line declared a choice with one value.
    """
    words = {
        statement.kind_span
        for statement in parse(source)
        if isinstance(statement, Input) and statement.kind in ("id", "date") and statement.kind_span
    }
    text = source.text
    for word in sorted(words, key=lambda span: span.start, reverse=True):
        text = f'{text[: word.start]}"{word.text}"{text[word.end :]}'
    return Source(source.name, text)
