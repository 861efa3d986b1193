"""`Table`, which holds a table's path and the settings for reading it; and reading its text."""

import codecs
import os
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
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
# A progress callback. It is given the fraction of the table that has been read, or None if that is
# not known, and the number of rows so far.
RowProgress = Callable[[float | None, int], None]

# Some of a file's text, and the fraction of the file that has been read by its end, if known.
TextBlock = tuple[str, float | None]

DATE_ORDERS = ("day-first", "month-first")

_BLOCK = 2**20  # bytes
LONGEST_LINE = 2**24  # characters; also of a record in a JSON array, and of a tag in XES


@dataclass(frozen=True)
class Table:
    """A table on disk, with the settings for reading it.

    Every call that takes a `Table` also takes a bare path, which gets the default settings.

    Attributes:
        path: A file; `-` for standard input; a folder; or a list of files and folders. The rows of
            several files follow one another.
        encoding: The encoding of a text file that has no byte-order mark.
        decimal: The decimal mark, `"."` or `","`, for numbers that could be read with either.
        sheet: The name of the sheet to read, in an xlsx workbook.
        dates: `"day-first"` or `"month-first"`, for dates such as `01/02/2024`.
        header: Whether the table has a header row. If not, its columns are named `column_1`,
            `column_2` and so on.
        time_format: A format of times or durations in the codes of `strptime`, or a list of them.

    Raises:
        TableError: If `path` names no file or is not a path, or a setting is not valid.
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
        if not isinstance(self.encoding, str):
            raise TableError(
                f"`{self.encoding}` is not a text encoding", 'name one, as in "cp1252"'
            )
        formats = self.time_format
        if not isinstance(formats, Collection) or not all(
            isinstance(text, str) for text in formats
        ):
            help = 'give a text such as "%Y%m%d", or a list of them'
            raise TableError(f"`{formats}` is not a format of times", help)

    @property
    def name(self) -> str:
        """The table's name in messages, as in `a.csv and 2 more`."""
        first, *others = self.paths
        name = "standard input" if first == STANDARD_INPUT else str(first)
        return f"{name} and {len(others):,} more" if others else name

    @property
    def paths(self) -> list[StrPath]:
        """The table's `path`, as a list even if there is only one."""
        return list(self.path) if isinstance(self.path, list | tuple) else [self.path]  # type: ignore[list-item]

    @property
    def file(self) -> StrPath:
        """The path of a table that is a single file."""
        return self.paths[0]

    @property
    def is_several(self) -> bool:
        """Whether the table is a folder, or more than one file."""
        return len(self.paths) > 1 or (self.file != STANDARD_INPUT and os.path.isdir(self.file))

    @property
    def is_piped(self) -> bool:
        """Whether a path is standard input or a pipe, and so can be read only once."""
        return STANDARD_INPUT in self.paths or any(
            os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
            for path in self.paths
        )

    def text(self) -> Iterator[TextBlock]:
        """Read a single file as text, unzipping it if its name ends in `.gz`.

        Yields:
            Each block of text, with the fraction of the file that has been read, or None if its
            size is not known.

        Raises:
            TableError: If the file is damaged, or is not text in the table's encoding.
        """
        import gzip

        is_stdin = self.file == STANDARD_INPUT
        is_gzipped = str(self.file).lower().endswith(".gz")
        with nullcontext(standard_input()) if is_stdin else open(self.file, "rb") as file:
            has_size = not is_stdin and file.seekable()
            size = os.fstat(file.fileno()).st_size if has_size else 0
            stream = gzip.GzipFile(fileobj=file) if is_gzipped else file
            blocks = iter(partial(stream.read, _BLOCK), b"")
            try:
                "".encode(self.encoding)  # refuses a codec that is not for text, such as `zip`
                for text in _decode(blocks, self.encoding):
                    yield text, file.tell() / size if size else None
            except LookupError:
                raise TableError(f"`{self.encoding}` is not a text encoding") from None
            except UnicodeError:
                help = "save it as UTF-8, or name its encoding, as in `--encoding cp1252`"
                if is_stdin:
                    help += "; if it is gzipped, pipe it through `zcat`"
                raise TableError(f"the file is not {self.encoding.upper()} text", help) from None
            except (EOFError, zlib.error) as error:
                raise TableError(f"the file is damaged: {reason(error)}") from None


def _decode(pieces: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Decode some blocks of bytes as they come. A byte-order mark overrules `encoding`."""
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    yield from webencodings.iter_decode(pieces, fallback, errors="strict")[0]


def whole_lines(blocks: Iterable[TextBlock]) -> Iterator[TextBlock]:
    """Regroup blocks of text so that no line is split between two of them."""
    pending: list[str] = []  # the start of a line that has not ended yet
    for (text, progress), following in pairwise(chain(blocks, [None])):  # type: ignore[misc]
        is_last = following is None
        end = len(text) if is_last else _end_of_last_line(text)
        if sum(map(len, pending)) > LONGEST_LINE:
            raise TableError(f"a line is longer than the limit of {LONGEST_LINE // 2**20} MB")
        if end or is_last:
            yield "".join([*pending, text[:end]]), progress
            pending.clear()
        pending.append(text[end:])


def _end_of_last_line(text: str) -> int:
    """Return the position after the last line break, or 0 if there is none.

    A carriage return at the very end does not count, since a line feed may follow it.
    """
    return text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1


@contextmanager
def opened(table: TableLike) -> Iterator["Table | DataFrame"]:
    """Turn a path into a `Table`, and put its name before each `TableError` raised in the block.

    A `Table` or a DataFrame is yielded as it is. No file is opened yet.
    """
    source = cast("Table | DataFrame", Table(table) if _is_path(table) else table)
    try:
        yield source
    except FileError:
        raise
    except TableError as error:
        name = f"{source.name}: " if isinstance(source, Table) else ""
        raise TableError(name + error.message.removeprefix(name), error.help) from None


def _is_path(table: object) -> TypeGuard[StrPath | Sequence[StrPath]]:
    """Return whether this is a path, or a list of paths."""
    paths = table if isinstance(table, list | tuple) else [table]
    return all(isinstance(path, str | os.PathLike) for path in paths)


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Report an error in the block as a damaged file, unless the file could not be opened at all.

    Libraries raise errors of every class on a malformed file, so all are caught.

    Args:
        kind: What the file should be, as in `"a Parquet file"`.
    """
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
