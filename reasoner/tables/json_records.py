"""Reading JSON with an object, or *record*, for each row: one on each line, or all in an array.

pyarrow parses each block of records whose keys and types are those of the blocks before it. The
standard library's parser takes the others, since it alone allows a key to change its type.

The *wanted* names are the columns to read. The *flags* are the wanted names that count as false in
a record that leaves them out.

A `TextBlock` is some of the file's text, with the fraction of the file read so far. A `Chunk` is
the rows of one block, as columns. A float is sure to keep only `SURE_LENGTH` digits.
"""

import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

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
from reasoner.tables.table import LONGEST_LINE, TextBlock, whole_lines

_JSON = json.JSONDecoder(object_pairs_hook=tuple, parse_float=read_number)
_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_LONG_NUMBER = rf"[-\d.eE+]{{{SURE_LENGTH + 1}}}|\d[eE]-"
_SPACE = re.compile(r"[ \t\r\n]*")
_MOST_KEYS = 2**16  # that are remembered
_MOST_IN_A_SCHEMA = 1000  # with this many keys, pyarrow is not used
_VERY_ALIKE = 0.9  # a word of six letters or more, with one of them left out

# Two pairs that are appended to each record, so that a key that it lacks has a value to point at.
_DEFAULT_PAIRS = ("", False), ("", None)
_FALSE_POSITION, _NULL_POSITION = -2, -1

# For each punctuation mark of an array of objects, the characters that may come next.
_ALLOWED_AFTER = {"[": "{]", ",": "{", "]": ""}
_ALLOWED_AFTER_RECORD = ",]"


class _Records(NamedTuple):
    """The records in one block of a file.

    Attributes:
        lines: The line on which each one starts.
        texts: The JSON of each one.
        progress: The fraction of the file that has been read, if that is known.
    """

    lines: list[int]
    texts: list[str]
    progress: float | None


def read(
    blocks: Iterator[TextBlock], wanted: Sequence[str], flags: Collection[str]
) -> Iterator[Chunk]:
    """Yield a chunk of the wanted keys for each block of a file's text.

    A key that one record lacks is an empty cell, or false if it is a flag. A key that all records
    lack is an error at the end of the file.
    """
    opening, progress = next(blocks)
    is_array = opening.lstrip().startswith("[")
    split = _records_in_array if is_array else _records_on_lines
    parser = _Parser(wanted, flags)
    has_rows = writes_false = False
    for lines, records, fraction_read in split(chain([(opening, progress)], blocks)):
        columns = parser.parse_with_arrow(records)
        fault = None
        if columns is None:
            rows: list[list[object]] = []
            try:
                rows.extend(map(parser.parse, records, lines))
            except TableError as error:
                fault = error  # raised after the rows before it, which may have an earlier fault
                lines = lines[: len(rows)]
            columns = {
                name: Column.of([row[index] for row in rows]) for index, name in enumerate(wanted)
            }
        header = list(parser.types)
        yield Chunk(len(lines), columns, header, line_of=lines.__getitem__, progress=fraction_read)
        if fault:
            raise fault
        has_rows = has_rows or bool(lines)
        if flags and not writes_false:
            writes_false = any("false" in record for record in records)
    if has_rows:
        parser.check_all_keys_came(writes_false)
    elif not is_array:
        raise TableError("the file is empty")


def _records_on_lines(blocks: Iterable[TextBlock]) -> Iterator[_Records]:
    """Split JSON Lines into records, skipping blank lines."""
    first = 1  # the number of the block's first line
    for text, progress in whole_lines(blocks):
        lines = io.StringIO(text, newline="").readlines()
        numbers = [number for number, line in enumerate(lines, first) if not line.isspace()]
        yield _Records(numbers, [lines[number - first] for number in numbers], progress)
        first += len(lines)


def _records_in_array(blocks: Iterable[TextBlock]) -> Iterator[_Records]:
    """Split one JSON array into records. It may be far larger than memory, and all on one line."""
    scan = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
    text = ""  # what is left of the earlier blocks
    line = 1
    allowed = "["  # the characters that may come next
    for block, progress in chain(blocks, [("", 1.0)]):
        text += block
        lines, records = [], []
        position = 0
        while (start := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", position, start)
            position = start
            character = text[position]
            if character not in allowed:
                raise TableError(
                    f"line {line} is not JSON for an array of objects, one for each row"
                )
            if character != "{":
                allowed = _ALLOWED_AFTER[character]
                position += 1
                continue
            try:
                _, end = scan(text, position)
            except (ValueError, RecursionError):
                if block and len(text) - position < LONGEST_LINE:
                    break  # the record may go on in the next block
                if block:
                    raise TableError(
                        f"line {line} is not JSON, or its record is longer than the limit of "
                        f"{LONGEST_LINE // 2**20} MB"
                    ) from None
                end = len(text)  # pass the rest to the parser, which will say what is wrong
            record = text[position:end]
            lines.append(line)
            records.append(record)
            line += record.count("\n")
            position = end
            allowed = _ALLOWED_AFTER_RECORD
        yield _Records(lines, records, progress)
        text = text[position:]
    if allowed:
        raise TableError(f"the file ends at line {line}, before its array does")


class _Parser:
    """Parses the records of one file, and learns their keys and types as it goes.

    Attributes:
        types: The Arrow type of each key that has been seen.
    """

    def __init__(self, wanted: Sequence[str], flags: Collection[str]) -> None:
        self._wanted = wanted
        self._flags = flags
        self.types: dict[str, pa.DataType] = {}
        self._keys: dict[str, str] = {}  # how the file spells each wanted name that it has had
        self._positions_in = lru_cache(256)(self._learn_layout)

    def parse(self, record: str, line: int) -> list[object]:
        """Return the wanted cells of one record, using the standard library."""
        keys, values = zip(*_parse_pairs(record, line), *_DEFAULT_PAIRS, strict=True)
        positions = self._positions_in(keys[:_FALSE_POSITION], tuple(map(type, values)))
        row = [values[position] for position in positions]
        if tuple in map(type, row):  # a nested object is parsed as a tuple of pairs
            name = self._wanted[list(map(type, row)).index(tuple)]
            raise TableError(f"line {line}: `{name}` holds an object, not a single value")
        return row

    def _learn_layout(self, keys: tuple[str, ...], value_types: tuple[type, ...]) -> list[int]:
        """Note the keys and types of a record, and return the position of each wanted value.

        Raises:
            TableError: If a flag is left out, but another key looks like a misspelling of it.
        """
        positions = find_columns(keys, self._wanted)
        self._keys |= {name: keys[position] for name, position in positions.items()}
        others = [key for position, key in enumerate(keys) if position not in positions.values()]
        for flag in self._flags:
            if flag not in positions and (guess := suggest(flag, others, _VERY_ALIKE)):
                help = f'{guess} If that is another key, write `"{flag}": false` beside it'
                raise TableError(f"a record has no `{flag}`, but a key that looks like it", help)
        if len(self.types) < _MOST_KEYS:
            for key, value_type in zip(keys, value_types, strict=False):
                known_type = self.types.setdefault(key, pa.null())
                if known_type in (pa.null(), pa.int64()):  # a later value may widen these
                    self.types[key] = _ARROW_TYPES.get(value_type, known_type)
        return [
            positions.get(name, _FALSE_POSITION if name in self._flags else _NULL_POSITION)
            for name in self._wanted
        ]

    def parse_with_arrow(self, records: list[str]) -> dict[str, Column] | None:
        """Return the wanted columns, or None unless the records have only known keys and types."""
        if not records or not 0 < len(self.types) < _MOST_IN_A_SCHEMA:
            return None
        if not all(record.lstrip().startswith("{") for record in records):  # as `null` does not
            return None
        try:
            match_columns(list(self.types), self._wanted)  # each is spelt in just one way
            data = "".join(records).encode()
            table = pyarrow.json.read_json(
                pa.py_buffer(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(
                    explicit_schema=pa.schema(self.types),
                    newlines_in_values=True,
                    unexpected_field_behavior="error",
                ),
            )
            if len(table) != len(records):
                return None
            texts = from_texts(records)
            has_long_number = pc.any(pc.match_substring_regex(texts, _LONG_NUMBER)).as_py()
            columns = {
                name: _parsed_column(table, self._keys[name], texts if has_long_number else None)
                for name in self._wanted
            }
            return columns | {flag: _fill_with_false(columns[flag], data) for flag in self._flags}
        except ValueError:  # which pyarrow's errors and `TableError` both are
            return None

    def check_all_keys_came(self, writes_false: bool) -> None:
        """Raise if no record has had one of the wanted keys.

        A flag may be absent from all records only if it cannot have been misspelt or forgotten:
        the file has no unwanted keys, and never `writes_false`.
        """
        missing = [name for name in self._wanted if name not in self._keys]
        others = [key for key in self.types if key not in self._keys.values()]
        if any(name not in self._flags for name in missing):
            match_columns(others, missing)  # raises the usual error for a missing column
        if missing and (others or writes_false):
            cure = f'if it is never true, write `"{missing[0]}": false` in one record'
            help = "; ".join(filter(None, [suggest(missing[0], others), cure]))
            raise TableError(f"no column is named `{missing[0]}`", help)


def _fill_with_false(column: Column, records: bytes) -> Column:
    """Return a flag's parsed column, with false for each record that left the flag out.

    Raises:
        ValueError: If an empty cell could also be an explicit `null` in the `records`.
    """
    cells = column.to_arrow()
    if not cells.null_count:
        return column
    if cells.type != pa.bool_() or b"null" in records:
        raise ValueError("pyarrow does not tell a key that is left out from one that is null")
    return Column(cells.fill_null(from_numpy(np.zeros(1, bool))[0]))


def _parsed_column(table: pa.Table, key: str, records: "pa.Array | None") -> Column:
    """Return one column of a parsed block.

    If the texts of the `records` are given, a column of floats also keeps its numbers as they are
    written, so that no digits are lost to rounding.

    Raises:
        ValueError: If those numbers cannot all be found in the texts.
    """
    cells = table[key].combine_chunks()
    if records is None or cells.type != pa.float64():
        return Column(cells)
    pattern = (
        rf"[{{,]\s*\Q{json.dumps(key, ensure_ascii=False)}\E\s*:\s*(?P<numeral>-?\d[-+.\deE]*)"
    )
    numerals = pc.extract_regex(records, pattern).flatten()[0]
    if numerals.null_count != cells.null_count:
        raise ValueError("a key or a number is written in some other way")
    return Column(cells, numerals)


def _parse_pairs(text: str, line: int) -> tuple[tuple[str, object], ...]:
    """Parse a JSON object as a tuple of keys with their values, so that no repeated key is lost."""
    help = "write one whole object on each line, or one array of them"
    try:
        pairs = _JSON.decode(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is too large, or holds a number that is").lower()
        raise TableError(f"line {line} is not JSON: {cause}", help) from None
    if not isinstance(pairs, tuple):
        raise TableError(f"line {line} is not a JSON object", help)
    return pairs
