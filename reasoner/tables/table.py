"""A table's file, with the settings for what a file cannot say of itself."""

import codecs
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, cast

import webencodings

from norms_dsl.diagnostics import listing, reason
from reasoner.errors import FileError, TableError
from reasoner.io.files import STANDARD_INPUT, StrPath, standard_input

if TYPE_CHECKING:
    from pandas import DataFrame

TableLike: TypeAlias = "Table | StrPath | Sequence[StrPath] | DataFrame"
# Takes the share of the table that is read, or None if that is not known, and the rows so far.
RowProgress = Callable[[float | None, int], None]

Text = tuple[str, float | None]  # some of a file's text, and the share that is read by then

DATE_ORDERS = ("day-first", "month-first")

_BLOCK = 2**20  # bytes
LONGEST_LINE = 2**24  # characters; also of a record in a JSON array, and of a tag in XES


@dataclass(frozen=True)
class Table:
    """The table in the file at `path`. Wherever one is taken, the path alone will do too.

    It may be a folder, or a list of files and folders, whose rows then follow one another.

    The path `-` is standard input. `encoding` is that of a text file with no byte-order mark.
    `decimal` is the decimal mark, `"."` or `","`, for numbers that do not show it. `sheet` names a
    sheet of an xlsx workbook. `dates` is `"day-first"` or `"month-first"`, for dates such as
    `01/02/2024`. With no `header`, the columns are named `column_1`, `column_2` and so on.
    `time_format` is a form of times or durations in `strptime`'s codes, or a list of several.
    """

    path: StrPath | Sequence[StrPath]
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    dates: str | None = None
    header: bool = True
    time_format: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        for path in self.paths:
            if not isinstance(path, str | os.PathLike):
                raise TableError(f"a `Table` takes a file's path, not `{type(path).__name__}`")
        if not self.paths:
            raise TableError("the list of a table's files is empty")
        if self.decimal not in (None, ".", ","):
            raise TableError(f"`{self.decimal}` is not a decimal mark", "write `.` or `,`")
        check_date_order(self.dates)

    @property
    def name(self) -> str:
        """What a message calls it."""
        first, *others = self.paths
        name = "standard input" if first == STANDARD_INPUT else str(first)
        return f"{name} and {len(others):,} more" if others else name

    @property
    def paths(self) -> list[StrPath]:
        """Its `path`, as a list."""
        return list(self.path) if isinstance(self.path, list | tuple) else [self.path]  # type: ignore[list-item]

    @property
    def file(self) -> StrPath:
        """Its `path`, for a table that is one file."""
        return self.paths[0]

    @property
    def is_several(self) -> bool:
        """Whether it is a folder, or more than one file."""
        return len(self.paths) > 1 or (self.file != STANDARD_INPUT and os.path.isdir(self.file))

    @property
    def is_piped(self) -> bool:
        """Whether some of it can be read only once."""
        others = (x for x in self.paths if not os.path.isfile(x) and not os.path.isdir(x))
        return STANDARD_INPUT in self.paths or any(map(os.path.exists, others))

    def text(self) -> Iterator[Text]:
        """The file's text, a piece at a time."""
        import gzip

        is_piped, is_gzipped = self.file == STANDARD_INPUT, str(self.file).lower().endswith(".gz")
        with nullcontext(standard_input()) if is_piped else open(self.file, "rb") as file:
            size = not is_piped and file.seekable() and os.fstat(file.fileno()).st_size
            read = partial((gzip.GzipFile(fileobj=file) if is_gzipped else file).read, _BLOCK)
            try:
                "".encode(self.encoding)  # refuses a codec that is not for text, such as `zip`
                for piece in _decode(iter(read, b""), self.encoding):
                    yield piece, file.tell() / size if size else None
            except LookupError:
                raise TableError(f"`{self.encoding}` is not a text encoding") from None
            except UnicodeError:
                help = "save it as UTF-8, or name its encoding, as in `--encoding cp1252`"
                help += "; if it is gzipped, pipe it through `zcat`" * is_piped
                raise TableError(f"the file is not {self.encoding.upper()} text", help) from None
            except (EOFError, zlib.error) as error:
                raise TableError(f"the file is damaged: {reason(error)}") from None


def _decode(pieces: Iterable[bytes], encoding: str) -> Iterator[str]:
    """The text of these bytes, a piece at a time. A byte-order mark overrules `encoding`."""
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    yield from webencodings.iter_decode(pieces, fallback, errors="strict")[0]


def whole_lines(text: Iterable[Text]) -> Iterator[Text]:
    """The same text, in blocks that end where a line does."""
    pending: list[str] = []
    for (piece, share), following in pairwise(chain(text, [None])):  # type: ignore[misc]
        end = (piece.rfind("\n") + 1 or piece.rfind("\r", 0, -1) + 1) if following else len(piece)
        if sum(map(len, pending)) > LONGEST_LINE:
            raise TableError(f"a line is longer than the limit of {LONGEST_LINE // 2**20} MB")
        if end or not following:
            yield "".join([*pending, piece[:end]]), share
            pending.clear()
        pending.append(piece[end:])


@contextmanager
def opened(table: TableLike) -> Iterator["Table | DataFrame"]:
    """The table as a `Table` or a DataFrame. A `TableError` in the block gains its file's name."""
    source = cast("Table | DataFrame", Table(table) if _is_path(table) else table)
    try:
        yield source
    except FileError:
        raise
    except TableError as error:
        name = f"{source.name}: " if isinstance(source, Table) else ""
        raise TableError(name + error.message.removeprefix(name), error.help) from None


def _is_path(table: object) -> TypeGuard[StrPath | Sequence[StrPath]]:
    """Whether it is a path, or a list of them."""
    paths = table if isinstance(table, list | tuple) else [table]
    return all(isinstance(path, str | os.PathLike) for path in paths)


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Any error in the block is blamed on the file, as libraries raise all classes on a bad one."""
    try:
        yield
    except (TableError, FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:
        raise TableError(f"the file is damaged, or is not {kind}: {reason(error)}") from error


def check_date_order(dates: str | None) -> None:
    """Raise unless this is one of the `DATE_ORDERS`, or None."""
    if dates not in (None, *DATE_ORDERS):
        help = f"write {listing(DATE_ORDERS, 'or')}"
        raise TableError(f"`{dates}` is not an order of dates", help)
