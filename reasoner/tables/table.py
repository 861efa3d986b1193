"""A table's file, with the settings for what a file cannot say of itself."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from norms_dsl.diagnostics import reason
from reasoner.errors import TableError
from reasoner.io.files import StrPath

if TYPE_CHECKING:
    from pandas import DataFrame

TableLike: TypeAlias = "Table | StrPath | DataFrame"
# Takes the share of the table that is read, or None if that is not known, and the rows so far.
RowProgress = Callable[[float | None, int], None]

_BLOCK = 2**20  # characters


@dataclass(frozen=True)
class Table:
    """The table in the file at `path`. Wherever one is taken, the path alone will do too.

    `encoding` is that of a text file. `decimal` is the decimal mark, `"."` or `","`, for numbers
    that do not show it. `sheet` names a sheet of an xlsx workbook.
    """

    path: StrPath
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise TableError(f"`{self.decimal}` is not a decimal mark", "write `.` or `,`")

    def text_blocks(self) -> Iterator[tuple[str, float | None]]:
        """The file's text in blocks of whole lines, each with the share that is read by then."""
        encoding = "utf-8-sig" if self.encoding.lower() in ("utf-8", "utf8") else self.encoding
        try:
            with open(self.path, encoding=encoding, newline="") as file:
                size = file.seekable() and os.fstat(file.fileno()).st_size
                while block := file.read(_BLOCK) + file.readline():
                    yield block, os.lseek(file.fileno(), 0, os.SEEK_CUR) / size if size else None
        except LookupError:
            raise TableError(f"`{self.encoding}` is not a text encoding") from None
        except UnicodeError:
            help = (
                "save it as UTF-8, or name its encoding: `--encoding cp1252`, `--encoding utf-16`"
            )
            raise TableError(f"the file is not {self.encoding.upper()} text", help) from None


@contextmanager
def opened(table: TableLike) -> Iterator["Table | DataFrame"]:
    """The table as a `Table` or a DataFrame. A `TableError` in the block gains its file's name."""
    source = Table(table) if isinstance(table, str | os.PathLike) else table
    try:
        yield source
    except TableError as error:
        name = f"{source.path}: " if isinstance(source, Table) else ""
        raise TableError(name + error.message.removeprefix(name), error.help) from None


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Any error in the block is blamed on the file, as libraries raise all classes on a bad one."""
    try:
        yield
    except (TableError, FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:
        raise TableError(f"the file is damaged, or is not {kind}: {reason(error)}") from error
