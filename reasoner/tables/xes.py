"""Event logs in XES (IEEE 1849), through rustxes. A row is an event, and a column an attribute."""

import os
from collections.abc import Iterator, Sequence

from reasoner.core.inputs.column import Column
from reasoner.core.inputs.spelling import loose
from reasoner.errors import import_extra
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import find_columns, match_columns
from reasoner.tables.table import Table, refusing_damage

# What process mining tools call the standard attributes when they write a CSV file.
_USUAL_TITLES = {
    **dict.fromkeys(("case", "case id"), "case:concept:name"),
    **dict.fromkeys(("timestamp", "complete timestamp"), "time:timestamp"),
    **{"activity": "concept:name", "resource": "org:resource", "lifecycle": "lifecycle:transition"},
}


def read(table: Table, wanted: Sequence[str]) -> Iterator[Chunk]:
    """One chunk with the whole log. A trace's own attributes have `case:` before their keys."""
    rustxes = import_extra("rustxes", "tables", "reading XES")
    open(table.path, "rb").close()  # for the usual message, if it cannot be read
    with refusing_damage("an XES log"):
        events, _ = rustxes.import_xes(os.fspath(table.path))
    header = list(events.columns)
    own = find_columns(header, wanted)
    keys = {name: name if name in own else _USUAL_TITLES.get(loose(name), name) for name in wanted}
    places = match_columns(header, list(dict.fromkeys(keys.values())))
    columns = {
        name: Column.of(events[header[places[key]]].to_arrow()) for name, key in keys.items()
    }
    yield Chunk(len(events), columns, header, progress=1)
