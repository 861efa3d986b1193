"""The rules and the table that the explorer shows. They are read again when they are saved.

`Cases` is the table's rows with their verdicts. A *stamp* is a file's time of change, size and
inode.
"""

import os
from typing import NamedTuple
from uuid import uuid4

from norms_cli.explorer.cases import Cases
from norms_dsl import NormError, ProgramError
from reasoner import Judge, Table
from reasoner.history.settings import LogSettings
from reasoner.io.files import StrPath


class Loaded(NamedTuple):
    """The `judge` of the rules, and the `cases` of any table."""

    judge: Judge
    cases: Cases | None


class Files:
    """A `.norm` file at `path`, with the files that it includes and any `table`.

    Attributes:
        contents: What they hold, or why they cannot be used.
        version: It is new each time that they are read, by this process or by another.
    """

    def __init__(
        self, path: str, semantics: str | None, table: Table | None, settings: LogSettings
    ) -> None:
        self.path, self._semantics, self._table, self._settings = path, semantics, table, settings
        # By path, what each file was like before it was last read.
        self._stamps: dict[StrPath, object] = dict.fromkeys([path, *(table.paths if table else ())])
        self.version = ""
        self._read()

    def refresh(self) -> None:
        """Read them again, if one has changed."""
        if any(_stamp(path) != stamp for path, stamp in self._stamps.items()):
            self._read()
        elif isinstance(error := self.contents, ProgramError) and "cannot read" in error.message:
            # An included file is missing, and so is not among those that are watched.
            version = self.version
            self._read()
            if str(self.contents) == str(error):
                self.version = version

    def _read(self) -> None:
        self._stamps = {path: _stamp(path) for path in self._stamps}
        self.version = uuid4().hex
        included: list[str] = []
        try:
            judge = Judge.from_file(self.path, self._semantics)
            included = judge.program.paths
            cases = Cases(judge.program, self._table, self._settings) if self._table else None
            self.contents: Loaded | NormError = Loaded(judge, cases)
        except NormError as error:
            self.contents = error
            if isinstance(error, ProgramError):
                included = [diagnostic.span.source.name for diagnostic in error.diagnostics]
        self._stamps = {path: _stamp(path) for path in included} | self._stamps


def _stamp(path: StrPath) -> object:
    """Something that changes when a file is saved. Some editors remove it for a moment."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
