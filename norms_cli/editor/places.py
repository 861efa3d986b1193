"""Converting between normkit's spans of text and the language server protocol's positions.

A span counts characters from the start of its file. The protocol has a line and a column, which it
counts in UTF-16 units, or in whatever units the client agreed to. The `codec` knows which.
"""

from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec, TextDocument

from norms_dsl.loader import text_source
from norms_dsl.source import Source, Span


def source_of(document: TextDocument) -> Source:
    """Return the text of an editor's buffer as a `Source`."""
    return text_source(document.source, document.path or document.uri)


def range_of(span: Span, codec: PositionCodec) -> types.Range:
    """Convert a span to the protocol's range."""

    def position(offset: int) -> types.Position:
        point = Span(span.source, offset, offset)
        before = span.source.lines[point.line - 1][: point.column - 1]
        return types.Position(point.line - 1, codec.client_num_units(before))

    return types.Range(position(span.start), position(span.end))


def offset_of(position: types.Position, source: Source, codec: PositionCodec) -> int:
    """Convert the protocol's position to a character offset, clamped to the source's lines."""
    line = min(position.line, len(source.lines) - 1)
    column = units = 0
    for char in source.lines[line]:
        units += codec.client_num_units(char)
        if units <= position.character:
            column += 1
    return source.line_starts[line] + column


def location_of(span: Span, document: TextDocument) -> types.Location:
    """Return a span's URI and range. It may be in `document`, or in a file that that includes."""
    is_here = span.source.name in (document.path, document.uri)
    uri = document.uri if is_here else Path(span.source.name).resolve().as_uri()
    return types.Location(uri, range_of(span, document.position_codec))
