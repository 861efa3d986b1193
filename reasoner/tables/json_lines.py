"""JSON Lines: one object for each row.

pyarrow parses each block of lines whose keys and types are those of the blocks before it. The
standard library's parser takes the others, since it alone allows a key to change its type.
"""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.json

from reasoner.core.inputs.column import Column
from reasoner.errors import TableError
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import find_columns, match_columns
from reasoner.tables.table import Table

_JSON = json.JSONDecoder(object_pairs_hook=tuple)
_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_MOST_KEYS = 2**16


def read(table: Table, wanted: Sequence[str]) -> Iterator[Chunk]:
    """A chunk of the wanted keys for each block of the file.

    A key that one record lacks is an empty cell. A key that all of them lack is an error.
    """
    types: dict[str, pa.DataType] = {}
    keys: dict[str, str] = {}  # for each wanted name, how the file spells it
    skipped, is_empty = 0, True

    @lru_cache(256)
    def places_among(record_keys: tuple[str, ...]) -> list[int]:
        places = find_columns(record_keys, wanted)
        keys.update({name: record_keys[place] for name, place in places.items()})
        return [places.get(name, -1) for name in wanted]

    for text, progress in table.text_blocks():
        lines = io.StringIO(text, newline="").readlines()
        numbers = [n for n, line in enumerate(lines, skipped + 1) if not line.isspace()]
        if (parsed := _parse(text, types, wanted)) and len(parsed) == len(numbers):
            columns = {name: Column.of(parsed[keys[name]]) for name in wanted}
        else:
            rows, seen = [], dict[tuple[str, type], None]()
            for line in numbers:
                names, values = zip(
                    *_record(lines[line - skipped - 1], line), ("", None), strict=True
                )
                rows.append(row := [values[place] for place in places_among(names)])
                seen.update(dict.fromkeys(zip(names[:-1], map(type, values), strict=False)))
                if tuple in map(type, row):
                    name = wanted[list(map(type, row)).index(tuple)]
                    raise TableError(f"line {line}: `{name}` holds an object, not a single value")
            for key, kind in seen if len(types) < _MOST_KEYS else ():
                if types.get(key, pa.null()) in (pa.null(), pa.int64()):
                    types[key] = _ARROW_TYPES.get(kind, types.get(key, pa.null()))
            columns = {name: Column.of([row[n] for row in rows]) for n, name in enumerate(wanted)}
        yield Chunk(len(numbers), columns, list(types), numbers.__getitem__, progress)
        skipped, is_empty = skipped + len(lines), is_empty and not numbers
    if is_empty:
        raise TableError("the file is empty")
    if missing := [name for name in wanted if name not in keys]:
        match_columns([key for key in types if key not in keys.values()], missing)


def _parse(text: str, types: dict[str, pa.DataType], wanted: Sequence[str]) -> pa.Table | None:
    """The block, if it has only these keys and types, with one spelling of each wanted name."""
    with suppress(ValueError):
        if 0 < len(types) < 1000 and match_columns(list(types), wanted):
            options = pyarrow.json.ReadOptions(False, len(data := text.encode()) + 1)
            strictly = pyarrow.json.ParseOptions(pa.schema(types), False, "error")
            return pyarrow.json.read_json(pa.py_buffer(data), options, strictly)
    return None


def _record(text: str, line: int) -> tuple[tuple[str, Any], ...]:
    """A JSON object as a tuple of pairs, so that a repeated key is not lost."""
    help = "JSON Lines has one whole object on each line"
    try:
        pairs = _JSON.decode(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is too large").lower()
        raise TableError(f"line {line} is not JSON: {cause}", help) from None
    if not isinstance(pairs, tuple):
        raise TableError(f"line {line} is not a JSON object", help)
    return pairs
