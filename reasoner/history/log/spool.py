"""Things that are kept in order for a second pass, on disk where they are many."""

import pickle
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar
from weakref import finalize

from norms_dsl.diagnostics import reason
from reasoner.errors import TableError

T = TypeVar("T")

_BYTES_IN_MEMORY = 2**23


class Spool(Generic[T]):
    """The first item stays as it is. The others go to a file that nobody else can open."""

    def __init__(self) -> None:
        self._first: list[T] = []
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._starts: list[int] = []
        finalize(self, self._file.close)

    def add(self, item: T) -> None:
        if not self._first:
            self._first.append(item)
            return
        try:
            self._starts.append(self._file.seek(0, 2))
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            help = "a long log is kept there between two passes; TMPDIR names another folder"
            raise TableError(f"cannot write a temporary file: {reason(error)}", help) from None

    def __iter__(self) -> Iterator[T]:
        yield from self._first
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)
