"""JSON Lines: one object for each row."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import find_columns, match_columns
from reasoner.tables.table import Row, Table, chunks_of_rows, plain_cells, progress_through

_JSON = json.JSONDecoder(object_pairs_hook=tuple)
_MOST_KEYS = 2**16


def read(table: Table, wanted: Sequence[str], most_rows: int) -> Iterator[Chunk]:
    with table.open_text() as file:
        keys: dict[str, None] = {}
        rows, progress = _rows(file, wanted, keys), progress_through(file)
        for chunk in chunks_of_rows([None, *wanted], rows, wanted, most_rows, progress):
            yield replace(chunk, header=list(keys))


def _rows(lines: Iterable[str], wanted: Sequence[str], others: dict[str, None]) -> Iterator[Row]:
    """An empty cell, and then the wanted ones. `others` gathers the first keys that come.

    A key that one record lacks is an empty cell. A key that all of them lack is an error.
    """
    seen: dict[str, None] = {}

    @lru_cache(256)
    def places_among(keys: tuple[str, ...]) -> list[int]:
        places = find_columns(keys, wanted)
        seen.update(dict.fromkeys(places))
        if len(others) < _MOST_KEYS:
            others.update(dict.fromkeys(keys))
        return [-1, *(places.get(name, -1) for name in wanted)]

    for line, text in enumerate(lines, 1):
        if not text.isspace():
            keys, values = zip(*_record(text, line), ("", None), strict=True)
            cells = list(map(values.__getitem__, places_among(keys)))
            if tuple in map(type, cells):
                name = wanted[list(map(type, cells)).index(tuple) - 1]
                raise TableError(f"line {line}: `{name}` holds an object, not a single value")
            yield line, plain_cells(cells)
    if not others:
        raise TableError("the file is empty")
    if missing := [name for name in wanted if name not in seen]:
        match_columns([key for key in others if key and key not in seen], missing)


def _record(text: str, line: int) -> tuple[tuple[str, Any], ...]:
    """A JSON object's pairs, among which a repeated key still shows."""
    help = "JSON Lines has one whole object on each line"
    try:
        pairs = _JSON.decode(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is too large").lower()
        raise TableError(f"line {line} is not JSON: {cause}", help) from None
    if not isinstance(pairs, tuple):
        raise TableError(f"line {line} is not a JSON object", help)
    return pairs
