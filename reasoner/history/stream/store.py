"""A stream's state in SQLite: a snapshot, a journal of the lines since, and an outbox of findings.

Each batch of lines is one transaction, which is on the disk before its findings are given out. They
stay in the outbox until they are known to have arrived.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from norms_dsl import NormError
from reasoner.history.monitor.snapshot_file import later_format
from reasoner.history.operators.window import Saved
from reasoner.io.files import StrPath, check_file
from reasoner.io.packing import pack, unpack

FORMAT = 1

_APPLICATION = int.from_bytes(b"norm")  # as SQLite's `application_id`
_PIECE = 2**26  # bytes; SQLite takes no value of over a gigabyte
_CACHE_KILOBYTES = 2**15


class Store:
    """The SQLite database at `path`, which is created if need be and locked while it is open.

    With no path, it is a temporary one, for a stream that needs only a table of ids.
    """

    def __init__(self, path: StrPath | None) -> None:
        self._name = "a temporary file" if path is None else f"`{path}`"
        if path is not None:
            check_file(path)
        with self._explaining_errors():
            name = "" if path is None else Path(path).absolute()
            self.database = sqlite3.connect(name, timeout=0, isolation_level=None)
            try:
                self._set_up(path)
            except BaseException:
                self.database.close()
                raise

    def _set_up(self, path: StrPath | None) -> None:
        """Lock the database, check that it is a state of this format, and create it if empty."""
        execute = self.database.execute
        execute("PRAGMA locking_mode = EXCLUSIVE")  # the lock goes when the process does
        execute("BEGIN EXCLUSIVE")
        (application,) = execute("PRAGMA application_id").fetchone()
        (format,) = execute("PRAGMA user_version").fetchone()
        (tables,) = execute("SELECT count(*) FROM sqlite_master").fetchone()
        if tables and application != _APPLICATION:
            raise self._not_a_state_error()
        if tables and format != FORMAT:
            raise later_format(path or "", format)
        if not tables:
            execute(f"PRAGMA application_id = {_APPLICATION}")
            execute(f"PRAGMA user_version = {FORMAT}")
            for table in ("snapshot", "journal", "outbox"):
                execute(f"CREATE TABLE {table} (place INTEGER PRIMARY KEY, data BLOB)")
        execute("COMMIT")
        execute("PRAGMA journal_mode = WAL")
        execute("PRAGMA synchronous = FULL")
        execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit all that the block writes. After an error, call `close`, which undoes it."""
        with self._explaining_errors():
            self.database.execute("BEGIN")
            yield
            self.database.execute("COMMIT")

    def snapshot(self) -> Saved:
        """Return what `set_snapshot` was last given, or None if there is no snapshot."""
        data = b"".join(self._rows("snapshot"))
        return unpack(data) if data else None

    def set_snapshot(self, saved: Saved) -> None:
        """Replace the snapshot, and clear the journal, whose lines the new snapshot covers."""
        data = pack(saved)
        self.clear("snapshot")
        self.clear("journal")
        for start in range(0, len(data), _PIECE):
            self._insert("snapshot", data[start : start + _PIECE])

    def append(self, table: str, entry: object) -> None:
        """Add some plain data to the `journal` or the `outbox`."""
        self._insert(table, pack(entry))

    def entries(self, table: str) -> Iterator[Saved]:
        """Yield what was appended to a table, in order."""
        return map(unpack, self._rows(table))

    def clear(self, table: str) -> None:
        """Delete all the rows of a table."""
        self.database.execute(f"DELETE FROM {table}")

    def close(self) -> None:
        """Release the file. A transaction that was not committed is undone."""
        self.database.close()

    def _insert(self, table: str, data: bytes) -> None:
        self.database.execute(f"INSERT INTO {table} (data) VALUES (?)", (data,))

    def _rows(self, table: str) -> Iterator[bytes]:
        """Yield the packed data of each row of a table, in the order in which it was added."""
        return (
            data for (data,) in self.database.execute(f"SELECT data FROM {table} ORDER BY place")
        )

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Turn SQLite's errors in the block into `NormError`s that say what to do."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
                help = "stop that one first, or give this one a state of its own"
                raise NormError(f"another monitor is using {self._name}", help) from None
            if code == "SQLITE_NOTADB":
                raise self._not_a_state_error() from None
            if code.startswith("SQLITE_CORRUPT"):
                help = "put back a copy, or start anew from the log"
                raise NormError(f"{self._name} is damaged: {error}", help) from None
            help = "nothing is lost: make room or mend the disk, and feed the input again"
            raise NormError(f"cannot write {self._name}: {error}", help) from None

    def _not_a_state_error(self) -> NormError:
        """Return the error for a file that is not a monitor's state."""
        return NormError(f"{self._name} is not a monitor's state", "choose another name")
