"""JSON with an object for each row: one on each line, or all in an array.

pyarrow parses each block of records whose keys and types are those of the blocks before it. The
standard library's parser takes the others, since it alone allows a key to change its type.
"""

import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from norms_dsl.diagnostics import suggest
from norms_dsl.numbers import SURE_LENGTH, read_number
from reasoner.core.inputs.column import Column
from reasoner.errors import TableError
from reasoner.io.arrow import from_numpy, from_texts
from reasoner.tables.chunk import Chunk
from reasoner.tables.headers import find_columns, match_columns
from reasoner.tables.table import LONGEST_LINE, Text, whole_lines

# Each record's text by its line or its place in the file, and the share that is read by then.
_Records = tuple[list[int], list[str], float | None]

_JSON = json.JSONDecoder(object_pairs_hook=tuple, parse_float=read_number)
_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_LONG_NUMBER = rf"[-\d.eE+]{{{SURE_LENGTH + 1}}}|\d[eE]-"
_DEFAULTS = ("", False), ("", None)  # for a flag, and for any other key, that a record lacks
_SPACE = re.compile(r"[ \t\r\n]*")
_MOST_KEYS, _MOST_IN_A_SCHEMA = 2**16, 1000


_VERY_ALIKE = 0.9  # a word of six letters or more, with one of them left out


def read(pieces: Iterator[Text], wanted: Sequence[str], flags: Collection[str]) -> Iterator[Chunk]:
    """A chunk of the wanted keys for each block of the file.

    A key that one record lacks is an empty cell, or false if it is one of the `flags`. A key that
    all of them lack is an error. A flag is spared that only where it cannot have been misspelt or
    forgotten: the file has no other keys, and never writes `false`.
    """
    first, parser, rows = next(pieces), _Parser(wanted, flags), 0
    writes_false = False
    split = _items_of_array if first[0].lstrip().startswith("[") else _lines
    for lines, records, share in split(chain([first], pieces)):
        columns, fault = parser.parse_quickly(records), None
        if columns is None:
            found: list[list[Any]] = []
            try:
                found.extend(map(parser.parse, records, lines))
            except TableError as error:  # the rows before it come first, with any fault of theirs
                fault, lines = error, lines[: len(found)]
            columns = {name: Column.of([row[n] for row in found]) for n, name in enumerate(wanted)}
        yield Chunk(len(lines), columns, list(parser.types), lines.__getitem__, share)
        if fault:
            raise fault
        rows += len(lines)
        writes_false = writes_false or (bool(flags) and any("false" in one for one in records))
    if not rows and split is _lines:
        raise TableError("the file is empty")
    missing = [name for name in wanted if name not in parser.keys] if rows else []
    others = [key for key in parser.types if key not in parser.keys.values()]
    if not {*missing} <= {*flags}:
        match_columns(others, missing)
    if missing and (others or writes_false):
        cure = f'if it is never true, write `"{missing[0]}": false` in one record'
        help = "; ".join(filter(None, [suggest(missing[0], others), cure]))
        raise TableError(f"no column is named `{missing[0]}`", help)


def _lines(pieces: Iterable[Text]) -> Iterator[_Records]:
    skipped = 0
    for text, share in whole_lines(pieces):
        lines = io.StringIO(text, newline="").readlines()
        numbers = [n for n, line in enumerate(lines, skipped + 1) if not line.isspace()]
        yield numbers, [lines[n - skipped - 1] for n in numbers], share
        skipped += len(lines)


def _items_of_array(pieces: Iterable[Text]) -> Iterator[_Records]:
    """The items of one array, which may be far larger than memory, and all on one line."""
    text, line, expected = "", 1, "["
    scan = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
    for piece, share in chain(pieces, [("", 1.0)]):
        text, lines, items, at = text + piece, [], [], 0
        while (start := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line, at = line + text.count("\n", at, start), start
            if text[at] in expected.replace("{", ""):
                at, expected = at + 1, {"[": "{]", ",": "{", "]": ""}[text[at]]
                continue
            if text[at] not in expected:
                raise TableError(
                    f"line {line} is not JSON for an array of objects, one for each row"
                )
            try:
                end = scan(text, at)[1]
            except (ValueError, RecursionError):
                if piece and len(text) - at < LONGEST_LINE:
                    break  # it may go on in the next piece
                if piece:
                    raise TableError(
                        f"line {line} is not JSON, or its record is longer than the limit of "
                        f"{LONGEST_LINE // 2**20} MB"
                    ) from None
                end = len(text)  # for the parser, which will say what is wrong
            lines.append(line)
            items.append(text[at:end])
            line, at, expected = line + items[-1].count("\n"), end, ",]"
        yield lines, items, share
        text = text[at:]
    if expected:
        raise TableError(f"the file ends at line {line}, before its array does")


class _Parser:
    """Parses records, and learns their `types` by key, and the `keys` that spell the wanted
    names.
    """

    def __init__(self, wanted: Sequence[str], flags: Collection[str]) -> None:
        self._flags = flags
        self.types: dict[str, pa.DataType] = {}
        self.keys: dict[str, str] = {}
        self._wanted, self._places = wanted, lru_cache(256)(self._learn)

    def parse(self, record: str, line: int) -> list[Any]:
        """The wanted cells of one record."""
        keys, values = zip(*_pairs(record, line), *_DEFAULTS, strict=True)
        row = [values[place] for place in self._places(keys[:-2], tuple(map(type, values)))]
        if tuple in map(type, row):
            name = self._wanted[list(map(type, row)).index(tuple)]
            raise TableError(f"line {line}: `{name}` holds an object, not a single value")
        return row

    def _learn(self, keys: tuple[str, ...], kinds: tuple[type, ...]) -> list[int]:
        places = find_columns(keys, self._wanted)
        self.keys |= {name: keys[place] for name, place in places.items()}
        others = [key for place, key in enumerate(keys) if place not in places.values()]
        for flag in (flag for flag in self._flags if flag not in places):
            if guess := suggest(flag, others, _VERY_ALIKE):
                help = f'{guess} If that is another key, write `"{flag}": false` beside it'
                raise TableError(f"a record has no `{flag}`, but a key that looks like it", help)
        for key, kind in zip(keys, kinds, strict=False) if len(self.types) < _MOST_KEYS else ():
            if self.types.setdefault(key, pa.null()) in (pa.null(), pa.int64()):
                self.types[key] = _ARROW_TYPES.get(kind, self.types[key])
        return [places.get(name, -2 if name in self._flags else -1) for name in self._wanted]

    def parse_quickly(self, records: list[str]) -> dict[str, Column] | None:
        """The wanted columns, if the records have only known keys and types."""
        are_objects = all(record.lstrip().startswith("{") for record in records)  # not `null`
        with suppress(ValueError):
            if records and are_objects and 0 < len(self.types) < _MOST_IN_A_SCHEMA:
                match_columns(list(self.types), self._wanted)  # each is spelt in just one way
                data = "".join(records).encode()
                options = pyarrow.json.ReadOptions(False, len(data) + 1)
                strictly = pyarrow.json.ParseOptions(pa.schema(self.types), True, "error")
                table = pyarrow.json.read_json(pa.py_buffer(data), options, strictly)
                if len(table) == len(records):
                    texts = from_texts(records)
                    is_long = pc.any(pc.match_substring_regex(texts, _LONG_NUMBER)).as_py()
                    columns = {
                        n: _column(table, self.keys[n], is_long and texts) for n in self._wanted
                    }
                    return columns | {n: _flag(columns[n], data) for n in self._flags}
        return None


def _flag(column: Column, records: bytes) -> Column:
    """A flag's parsed column, in which the cells that were left out are false."""
    cells = column.to_arrow()
    if not cells.null_count:
        return column
    if cells.type != pa.bool_() or b"null" in records:
        raise ValueError("pyarrow does not tell a key that is left out from one that is null")
    return Column(cells.fill_null(from_numpy(np.zeros(1, bool))[0]))


def _column(table: pa.Table, key: str, records: Any) -> Column:
    """A parsed column. Given the `records`, one of floats keeps its numerals as they are
    written.
    """
    cells = table[key].combine_chunks()
    if not records or cells.type != pa.float64():
        return Column(cells)
    pattern = (
        rf"[{{,]\s*\Q{json.dumps(key, ensure_ascii=False)}\E\s*:\s*(?P<numeral>-?\d[-+.\deE]*)"
    )
    numerals = pc.extract_regex(records, pattern).flatten()[0]
    if numerals.null_count != cells.null_count:
        raise ValueError("a key or a number is written in some other way")
    return Column(cells, numerals)


def _pairs(text: str, line: int) -> tuple[tuple[str, Any], ...]:
    """A JSON object as a tuple of pairs, so that a repeated key is not lost."""
    help = "write one whole object on each line, or one array of them"
    try:
        pairs = _JSON.decode(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is too large, or holds a number that is").lower()
        raise TableError(f"line {line} is not JSON: {cause}", help) from None
    if not isinstance(pairs, tuple):
        raise TableError(f"line {line} is not a JSON object", help)
    return pairs
