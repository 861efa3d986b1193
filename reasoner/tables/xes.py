"""Event logs in XES (IEEE 1849), streamed through expat. A row is an event, and a cell an
attribute.

Cells stay text, and are read as a CSV file's are. rustxes would be quicker, but it reads a faulty
number as 0, drops the offsets of times, and takes a part of a file for the whole.
"""

import gzip
import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain
from xml.parsers import expat

from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import loose
from reasoner.errors import TableError
from reasoner.io.arrow import from_texts
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import match_columns
from reasoner.tables.table import Table, refusing_damage

# What process mining tools call the standard attributes when they write a CSV file.
_USUAL_TITLES = {
    **dict.fromkeys(("case", "case id"), "case:concept:name"),
    **dict.fromkeys(("timestamp", "complete timestamp"), "time:timestamp"),
    **{"activity": "concept:name", "resource": "org:resource", "lifecycle": "lifecycle:transition"},
}
_BLOCK = 2**22  # bytes

_Attributes = dict[str, str]


def read(table: Table, wanted: Sequence[str]) -> Iterator[Chunk]:
    """A chunk of the wanted attributes for each block of the file.

    A trace's own attributes have `case:` before their keys. One that an event lacks is an empty
    cell.
    """
    log, is_gzipped, rows = _Log(), str(table.path).lower().endswith(".gz"), 0
    keys = {name: (loose(name), _USUAL_TITLES.get(loose(name), "")) for name in wanted}
    with refusing_damage("an XES log"), open(table.path, "rb") as file:
        size, stream = (
            os.fstat(file.fileno()).st_size,
            gzip.GzipFile(fileobj=file) if is_gzipped else file,
        )
        for block in chain(iter(partial(stream.read, _BLOCK), b""), [b""]):
            log.parser.Parse(block, not block)
            events, lines, log.events, log.lines = log.events, log.lines, [], []
            columns = {
                name: Column(from_texts(one.get(key) or one.get(usual, "") for one in events))
                for name, (key, usual) in keys.items()
            }
            yield Chunk(
                len(events),
                columns,
                list(log.keys),
                lines.__getitem__,
                file.tell() / size if size else None,
            )
            rows += len(events)
    found = set(map(loose, log.keys))
    if rows and (missing := [name for name in wanted if found.isdisjoint(keys[name])]):
        match_columns(list(log.keys), missing)


class _Log:
    """As its `parser` is fed, it gains the `events` of each trace that ends, with their `lines`.

    Their attributes go by loosely spelt keys, and `keys` has each as it is written.
    """

    def __init__(self) -> None:
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.events: list[_Attributes] = []
        self.lines: list[int] = []
        self.keys: dict[str, None] = {}
        self._key = cache(self._learn)
        self._open: list[_Attributes | None] = []  # each open element's attributes, if they count
        self._trace: _Attributes | None = None
        self._waiting: list[tuple[_Attributes, int]] = []

    def _learn(self, key: str, is_of_trace: bool) -> str:
        self.keys[key := "case:" * is_of_trace + key] = None
        return loose(key)

    def _start(self, tag: str, fields: dict[str, str]) -> None:
        own: _Attributes | None = None
        if "value" in fields:
            if self._open and (owner := self._open[-1]) is not None:
                owner[self._key(fields.get("key", ""), owner is self._trace)] = fields["value"]
        elif (name := tag.rpartition(" ")[2]) == "event":
            self._waiting.append((own := {}, self.parser.CurrentLineNumber))
        elif name == "trace":
            own = self._trace = {}
        elif not self._open and name != "log":
            raise TableError(f"the file is not an XES log: it starts with `{name}`, not `log`")
        self._open.append(own)

    def _end(self, tag: str) -> None:
        own = self._open.pop()
        if own is not None and len(self._open) == 1:  # a trace, or an event that is in none
            self.events += ((self._trace or {}) | event for event, _ in self._waiting)
            self.lines += (line for _, line in self._waiting)
            self._trace, self._waiting = None, []
