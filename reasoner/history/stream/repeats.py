"""Recognises what a stream has had before: an event with the same id, or an input fed again.

A *record* is a line's keys and values, and its *layout* says which key holds its id, and whether it
is a command such as `@close`.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from hashlib import blake2b

from norms_dsl.numbers import show_number
from reasoner.core.inputs.numerals import is_number
from reasoner.errors import FactError
from reasoner.history.stream.events import CLOSE, Layout, Record
from reasoner.io.packing import pack, unpack


class SeenIds:
    """The ids of the events that have been taken, in a table of a `database`.

    An id is the value of the `field`, as text. A line that has none, such as a command, is known by
    its text and by the id of the event before it.
    """

    def __init__(self, database: sqlite3.Connection, field: str) -> None:
        database.execute("CREATE TABLE IF NOT EXISTS ids (id BLOB PRIMARY KEY) WITHOUT ROWID")
        database.execute("CREATE TABLE IF NOT EXISTS last_id (only INTEGER PRIMARY KEY, id BLOB)")
        self._cursor, self._field = database.cursor(), field
        row = database.execute("SELECT id FROM last_id").fetchone()
        self._last: bytes = row[0] if row else b""

    def add(self, line: str, record: Record, layout: Layout) -> bool:
        """Add a line's id, and say whether it is new. Raises `FactError` if an event has none."""
        if (id := _id_of(record, layout)) is not None:
            self._last = id
            return self._insert(id)
        if layout.command:
            return self.add_unnamed(line)
        raise FactError(f"it has no text or number as its `{self._field}`, which `--id` needs")

    def add_unnamed(self, line: str) -> bool:
        """Record a line that has no id, by its text and the last id, and say whether it is new."""
        digest = blake2b(pack([self._last, line.strip()]), digest_size=16).digest()
        return self._insert(b"\xff" + digest)  # no text starts with that byte

    def _insert(self, id: bytes) -> bool:
        """Add an id to the table, and say whether it was new."""
        return bool(self._cursor.execute("INSERT OR IGNORE INTO ids VALUES (?)", (id,)).rowcount)

    def save(self) -> None:
        """Store the latest id, since the first line of a later input comes after it."""
        self._cursor.execute("REPLACE INTO last_id VALUES (0, ?)", (self._last,))

    def remove(self, record: Record, layout: Layout) -> None:
        """Forget a refused event's id, so that the event can be sent again."""
        self._cursor.execute("DELETE FROM ids WHERE id = ?", (_id_of(record, layout),))


def has_id(parsed: tuple[Record, Layout] | None) -> bool:
    """Whether a line was parsed, and has a usable id."""
    return parsed is not None and _id_of(*parsed) is not None


def _id_of(record: Record, layout: Layout) -> bytes | None:
    """Return a line's id as bytes, or None unless it is a number or a text that is not blank."""
    value = record[layout.id] if layout.id else None
    if type(value) is str or type(value) is int:
        return _bytes_of(str(value).strip()) or None
    return show_number(value).encode() if is_number(value) else None  # type: ignore[arg-type]


class SeenLines:
    """Recognises an input that is fed again from its start, so that only its rest is taken.

    That needs no ids, and covers the events that were refused. The `database` has a checksum of
    each line that ever came, in order; and a digest of each line with which an input began to be
    new. From such a line on, the lines are skipped for as long as they are the same.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS lines (end INTEGER PRIMARY KEY, sums BLOB)")
        database.execute("CREATE TABLE IF NOT EXISTS starts (digest BLOB PRIMARY KEY, place INT)")
        (self._end,) = database.execute("SELECT coalesce(max(end), 0) FROM lines").fetchone()
        self._expected: Iterator[int] = iter(())
        self._is_new = False  # whether this input has come to its new lines

    def forget(self) -> None:
        """Recognise no earlier input from now on."""
        self._database.execute("DELETE FROM starts")

    def without_old(self, lines: list[str]) -> list[str]:
        """Return an input's next lines with those taken before blanked out, and record the rest."""
        if self._is_new:
            self._remember(lines)
            return lines
        lines = lines.copy()
        for place, line in enumerate(lines):
            data = _bytes_of(line)
            if next(self._expected, None) == zlib.crc32(data):
                lines[place] = ""
                continue
            self._expected = iter(())
            if not line.strip() or CLOSE in line:  # the same case can be closed again and again
                self._remember([line])
                continue
            digest = blake2b(data, digest_size=16).digest()
            query = "SELECT place FROM starts WHERE digest = ?"
            if start := self._database.execute(query, (digest,)).fetchone():
                self._expected = self._checksums_from(start[0] + 1)
                lines[place] = ""
                continue
            self._database.execute("INSERT INTO starts VALUES (?, ?)", (digest, self._end))
            self._remember(lines[place:])
            self._is_new = True
            break
        return lines

    def _remember(self, lines: list[str]) -> None:
        """Append the checksums of these lines to the database."""
        if lines:
            self._end += len(lines)
            sums = pack([zlib.crc32(_bytes_of(line)) for line in lines])
            self._database.execute("INSERT INTO lines VALUES (?, ?)", (self._end, sums))

    def _checksums_from(self, place: int) -> Iterator[int]:
        """Yield the stored checksums of all lines from the one at this index."""
        query = "SELECT end, sums FROM lines WHERE end > ? ORDER BY end LIMIT 1"
        while row := self._database.execute(query, (place,)).fetchone():
            end, sums = row
            yield from unpack(sums)[place - end :]
            place = end


def _bytes_of(text: str) -> bytes:
    """Encode a text as UTF-8, even if it has lone surrogates."""
    return text.encode("utf-8", "surrogatepass")
