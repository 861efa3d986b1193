"""Reading event logs in XES (IEEE 1849), streamed through expat.

An XES `log` holds a `trace` for each case, and a trace holds `event` elements. Each event becomes
a row, and each attribute a column.

Cells stay text, and are read as a CSV file's are. rustxes would be quicker, but it reads a faulty
number as 0, drops the offsets of times, and takes a part of a file for the whole.

The *wanted* names are those of the columns to read, and a `Chunk` is some rows of those.
"""

import gzip
import os
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from itertools import chain, pairwise
from xml.parsers import expat

from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError
from reasoner.io.arrow import from_texts
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import find_columns, match_columns
from reasoner.tables.table import LONGEST_LINE, Table, refusing_damage

# The keys of the standard attributes, by the titles that process mining tools give them in CSV.
_STANDARD_KEYS = {
    "case": "case:concept:name",
    "case id": "case:concept:name",
    "timestamp": "time:timestamp",
    "complete timestamp": "time:timestamp",
    "activity": "concept:name",
    "resource": "org:resource",
    "lifecycle": "lifecycle:transition",
}
_BLOCK = 2**22  # bytes

_Attributes = dict[str, str]


def read(table: Table, wanted: Sequence[str], flags: Collection[str]) -> Iterator[Chunk]:
    """Yield a chunk of the wanted attributes for each block of the file.

    A trace's own attributes have `case:` before their keys. An attribute that an event lacks is an
    empty cell, or false if it is one of the `flags`.
    """
    parser = _LogParser()
    rows = 0
    end = (b"", 1.0)
    with refusing_damage("an XES log"):
        for (block, progress), following in pairwise(chain(_read_blocks(table), [end])):
            is_last = following is end
            events, lines = parser.feed(block, is_last)
            rows += len(events)
            header = list(parser.keys)
            positions = find_columns(header, wanted)
            columns = {}
            for name in wanted:
                key = header[positions[name]] if name in positions else name
                standard_key = _STANDARD_KEYS.get(loose(name), name)
                blank = "false" if name in flags else ""
                cells = (event.get(key) or event.get(standard_key, blank) for event in events)
                columns[name] = Column(from_texts(cells))
            if is_last and rows:
                _check_all_attributes_came(wanted, header)
            yield Chunk(len(events), columns, header, line_of=lines.__getitem__, progress=progress)
    if not parser.has_begun:
        raise TableError("the file is empty")


def _read_blocks(table: Table) -> Iterator[tuple[bytes | str, float | None]]:
    """Yield each block of the file, with the fraction of it that has been read.

    Blocks are bytes, so that expat follows the file's own declaration of its encoding. But expat
    knows few encodings, so under one that the user names, the blocks are decoded text.
    """
    if table.encoding != "utf-8":
        yield from table.text()
        return
    with open(table.file, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        is_gzipped = str(table.file).lower().endswith(".gz")
        stream = gzip.GzipFile(fileobj=file) if is_gzipped else file
        for block in iter(partial(stream.read, _BLOCK), b""):
            yield block, file.tell() / size if size else None


def _check_all_attributes_came(wanted: Sequence[str], keys: list[str]) -> None:
    """Raise if a wanted attribute is not among the `keys` that the log has had."""
    found = find_columns(keys, wanted)
    missing = [
        name for name in wanted if name not in found and _STANDARD_KEYS.get(loose(name)) not in keys
    ]
    for name in missing:
        trace_key = f"case:{name}"
        if find_columns(keys, [trace_key]):
            raise TableError(f"`{name}` is an attribute of traces", f"name the input `{trace_key}`")
    others = [key for position, key in enumerate(keys) if position not in found.values()]
    match_columns(others, missing)  # raises the usual error, if any is missing


class _LogParser:
    """Parses an XES log into events, a block of the file at a time.

    Attributes:
        keys: The column title of each attribute that has been seen, in order.
        has_begun: Whether it has been given a block.
    """

    def __init__(self) -> None:
        self.keys: dict[str, None] = {}
        self.has_begun = False
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.StartElementHandler = self._start_element
        self._parser.EndElementHandler = self._end_element
        self._title_of = cache(self._add_key)
        # For each open element, its attributes if it is a trace or an event, and otherwise None.
        self._open: list[_Attributes | None] = []
        self._trace: _Attributes | None = None
        self._events_of_trace: list[tuple[_Attributes, int]] = []  # each with its line
        self._events: list[_Attributes] = []  # of the traces that have ended in this block
        self._lines: list[int] = []
        self._unparsed = 0  # the length of the blocks since the parser last moved on

    def feed(self, block: bytes | str, is_last: bool) -> tuple[list[_Attributes], list[int]]:
        """Parse a block. Return the events of the traces that end in it, and their lines."""
        self.has_begun = True
        position_before = self._parser.CurrentByteIndex
        try:
            self._parser.Parse(block, is_last)
        except ValueError as error:
            if isinstance(error, TableError):
                raise
            help = "save it as UTF-8, or name its encoding, as in `--encoding shift_jis`"
            raise TableError(f"cannot read the file's encoding: {error}", help) from None
        if self._parser.CurrentByteIndex == position_before:
            self._unparsed += len(block)
        else:
            self._unparsed = 0
        if self._unparsed >= LONGEST_LINE:
            raise TableError(
                f"line {self._parser.CurrentLineNumber} has a tag that is longer than the limit "
                f"of {LONGEST_LINE // 2**20} MB"
            )
        events, self._events = self._events, []
        lines, self._lines = self._lines, []
        return events, lines

    def _add_key(self, key: str, is_of_trace: bool) -> str:
        """Record an attribute's key, and return the title of its column."""
        title = f"case:{key}" if is_of_trace else key
        self.keys[title] = None
        return title

    def _start_element(self, tag: str, fields: dict[str, str]) -> None:
        """Handle an opening tag: store an attribute in its parent, or begin a trace or an event."""
        attributes: _Attributes | None = None
        if "value" in fields:
            parent = self._open[-1] if self._open else None
            if parent is not None:
                title = self._title_of(fields.get("key", ""), parent is self._trace)
                value = fields["value"]
                # pm4py writes any missing value, even a text, as the float NaN or the date NaT.
                is_missing = value in ("nan", "NaN", "NaT") and not tag.endswith(("string", "id"))
                parent[title] = "" if is_missing else value
        elif (name := tag.rpartition(" ")[2]) in ("event", "trace"):  # without its namespace
            is_in_trace = self._trace is not None and self._open[-1] is self._trace
            if len(self._open) != 1 and not (name == "event" and is_in_trace):
                raise TableError(
                    f"line {self._parser.CurrentLineNumber}: this `{name}` is not where XES has it",
                    "a `log` holds each `trace`, and a `trace` each `event`; from an OCEL log, "
                    "give one row for each object of an event",
                )
            attributes = {}
            if name == "trace":
                self._trace = attributes
            else:
                self._events_of_trace.append((attributes, self._parser.CurrentLineNumber))
        elif not self._open and name != "log":
            raise TableError(f"the file is not an XES log: it starts with `{name}`, not `log`")
        self._open.append(attributes)

    def _end_element(self, tag: str) -> None:
        """Handle a closing tag. When a trace ends, its events get its attributes and are done."""
        attributes = self._open.pop()
        if attributes is not None and len(self._open) == 1:  # a trace, or an event that is in none
            self._events += ((self._trace or {}) | event for event, _ in self._events_of_trace)
            self._lines += (line for _, line in self._events_of_trace)
            self._trace = None
            self._events_of_trace = []
