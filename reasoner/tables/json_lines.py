"""JSON Lines: one object for each row."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import find_columns, match_columns
from reasoner.tables.table import CELLS_A_CHUNK, Table, progress_through

_JSON = json.JSONDecoder(object_pairs_hook=tuple)


def read(table: Table, wanted: Sequence[str], most_rows: int) -> Iterator[Chunk]:
    """A key that one record lacks is an empty cell. A key that all of them lack is an error."""
    seen: dict[str, None] = {}

    @lru_cache(256)
    def columns_of(keys: tuple[str, ...]) -> dict[str, int]:
        places = find_columns(keys, wanted)
        seen.update(dict.fromkeys(places or keys[:20]))
        return places

    with table.open_text() as file:
        numbered = ((line, text) for line, text in enumerate(file, 1) if text.strip())
        progress, start = progress_through(file), 0
        size = min(most_rows, max(1024, CELLS_A_CHUNK // (len(wanted) + 1)))
        while batch := list(islice(numbered, size)):
            cells = {name: np.full(len(batch), None, object) for name in wanted}
            for row, (line, text) in enumerate(batch):
                pairs = _record(text, line)
                for name, place in columns_of(tuple(key for key, _ in pairs)).items():
                    cells[name][row] = pairs[place][1]
            if len(batch) < size:
                match_columns(list(seen), wanted)
            columns = {name: pd.Series(cells[name], dtype=object) for name in wanted}
            yield Chunk(start, len(batch), columns, [line for line, _ in batch], progress())
            start += len(batch)
    if not start:
        raise TableError("the file is empty")
    match_columns(list(seen), wanted)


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
