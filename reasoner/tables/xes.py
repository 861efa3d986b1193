"""Event logs in XES (IEEE 1849), streamed through expat. A row is an event, and a cell an
attribute.

Cells stay text, and are read as a CSV file's are. rustxes would be quicker, but it reads a faulty
number as 0, drops the offsets of times, and takes a part of a file for the whole.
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

# What process mining tools call the standard attributes when they write a CSV file.
_USUAL_TITLES = {
    **dict.fromkeys(("case", "case id"), "case:concept:name"),
    **dict.fromkeys(("timestamp", "complete timestamp"), "time:timestamp"),
    **{"activity": "concept:name", "resource": "org:resource", "lifecycle": "lifecycle:transition"},
}
_BLOCK = 2**22  # bytes

_Attributes = dict[str, str]


def read(table: Table, wanted: Sequence[str], flags: Collection[str]) -> Iterator[Chunk]:
    """A chunk of the wanted attributes for each block of the file.

    A trace's own attributes have `case:` before their keys. One that an event lacks is an empty
    cell, or false if it is one of the `flags`.
    """
    log, rows, end = _Log(), 0, (b"", 1.0)
    with refusing_damage("an XES log"):
        for (block, share), following in pairwise(chain(_blocks(table), [end])):
            events, lines = log.feed(block, is_last=following is end)
            header = list(log.keys)
            keys = {name: header[place] for name, place in find_columns(header, wanted).items()}
            columns = {}
            for name in wanted:
                key, usual = keys.get(name, name), _USUAL_TITLES.get(loose(name), name)
                blank = "false" if name in flags else ""
                cells = (event.get(key) or event.get(usual, blank) for event in events)
                columns[name] = Column(from_texts(cells))
            if following is end and rows + len(events):
                _require(wanted, header)
            yield Chunk(len(events), columns, header, lines.__getitem__, share)
            rows += len(events)
    if not log.has_begun:
        raise TableError("the file is empty")


def _blocks(table: Table) -> Iterator[tuple[bytes | str, float | None]]:
    """The file's pieces, each with the share that is read by then.

    expat follows a file's own declaration, but knows few encodings. One that the user names wins.
    """
    if table.encoding != "utf-8":
        yield from table.text()
        return
    with open(table.file, "rb") as file:
        size, is_gzipped = os.fstat(file.fileno()).st_size, str(table.file).lower().endswith(".gz")
        stream = gzip.GzipFile(fileobj=file) if is_gzipped else file
        for block in iter(partial(stream.read, _BLOCK), b""):
            yield block, file.tell() / size if size else None


def _require(wanted: Sequence[str], keys: list[str]) -> None:
    """Raise if no event has had one of the wanted attributes."""
    found = find_columns(keys, wanted)
    missing = [x for x in wanted if x not in found and _USUAL_TITLES.get(loose(x)) not in keys]
    for name in missing:
        if find_columns(keys, [own := f"case:{name}"]):
            raise TableError(f"`{name}` is an attribute of traces", f"name the input `{own}`")
    match_columns([key for place, key in enumerate(keys) if place not in found.values()], missing)


class _Log:
    """Parses a log. `keys` has each attribute's key that it has met."""

    def __init__(self) -> None:
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._events: list[_Attributes] = []
        self._lines: list[int] = []
        self.keys: dict[str, None] = {}
        self._key = cache(self._learn)
        self._open: list[_Attributes | None] = []  # each open element's attributes, if they count
        self._trace: _Attributes | None = None
        self._waiting: list[tuple[_Attributes, int]] = []
        self.has_begun = False
        self._unparsed = 0  # the length of the blocks since the parser last moved on

    def feed(self, block: bytes | str, is_last: bool) -> tuple[list[_Attributes], list[int]]:
        """The events of the traces that end in this block, and their lines."""
        self.has_begun, before = True, self._parser.CurrentByteIndex
        try:
            self._parser.Parse(block, is_last)
        except ValueError as error:
            if isinstance(error, TableError):
                raise
            help = "save it as UTF-8, or name its encoding, as in `--encoding shift_jis`"
            raise TableError(f"cannot read the file's encoding: {error}", help) from None
        self._unparsed = (
            self._unparsed + len(block) if self._parser.CurrentByteIndex == before else 0
        )
        if self._unparsed >= LONGEST_LINE:
            line, limit = self._parser.CurrentLineNumber, LONGEST_LINE // 2**20
            raise TableError(f"line {line} has a tag that is longer than the limit of {limit} MB")
        events, lines, self._events, self._lines = self._events, self._lines, [], []
        return events, lines

    def _learn(self, key: str, is_of_trace: bool) -> str:
        self.keys[key := f"case:{key}" if is_of_trace else key] = None
        return key

    def _start(self, tag: str, fields: dict[str, str]) -> None:
        own: _Attributes | None = None
        if "value" in fields:
            if self._open and (owner := self._open[-1]) is not None:
                key, value = self._key(fields.get("key", ""), owner is self._trace), fields["value"]
                # pm4py writes any missing value, a text too, as a float or a date that is none.
                is_missing = value in ("nan", "NaN", "NaT") and not tag.endswith(("string", "id"))
                owner[key] = "" if is_missing else value
        elif (name := tag.rpartition(" ")[2]) in ("event", "trace"):
            is_in_trace = self._trace is not None and self._open[-1] is self._trace
            if len(self._open) != 1 and not (name == "event" and is_in_trace):
                raise TableError(
                    f"line {self._parser.CurrentLineNumber}: this `{name}` is not where XES has it",
                    "a `log` holds each `trace`, and a `trace` each `event`; from an OCEL log, "
                    "give one row for each object of an event",
                )
            own = {}
            if name == "trace":
                self._trace = own
            else:
                self._waiting.append((own, self._parser.CurrentLineNumber))
        elif not self._open and name != "log":
            raise TableError(f"the file is not an XES log: it starts with `{name}`, not `log`")
        self._open.append(own)

    def _end(self, tag: str) -> None:
        own = self._open.pop()
        if own is not None and len(self._open) == 1:  # a trace, or an event that is in none
            self._events += ((self._trace or {}) | event for event, _ in self._waiting)
            self._lines += (line for _, line in self._waiting)
            self._trace, self._waiting = None, []
