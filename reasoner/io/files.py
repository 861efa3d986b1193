"""Writing output files whole or not at all, and checking paths before long work."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from norms_dsl.diagnostics import NormError, listing, reason, wrong_type

StrPath = str | os.PathLike[str]

STANDARD_INPUT = "-"  # as a path


def require_path(name: str, path: object) -> None:
    """Raise `NormError` unless the argument called `name` is a string or a path object."""
    if not isinstance(path, str | os.PathLike):
        raise wrong_type(name, "a path", path, "give a name as a string, or as a `pathlib.Path`")


@contextmanager
def whole_file(path: StrPath, is_durable: bool = False) -> Iterator[Path]:
    """Write a file atomically: give the path of a draft, which replaces `path` at the end.

    If the block raises, the draft is deleted and any earlier file stays as it was.

    Args:
        path: The file to write. An earlier one passes on its permissions.
        is_durable: Whether to wait until it is on the disk, so that it outlasts a loss of power.

    Raises:
        NormError: If it cannot be written, which includes any `OSError` in the block.
    """
    require_path("path", path)
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{os.urandom(6).hex()}.partial{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise NormError(f"cannot write `{path}`: it is not a file")
        draft.touch()
        if target.exists():
            draft.chmod(target.stat().st_mode | 0o200)
        yield draft
        if is_durable:
            _sync(draft, os.O_RDWR)
        draft.replace(target)
        if is_durable and os.name == "posix":  # where the folder holds the new name
            _sync(target.parent, os.O_RDONLY)
    except OSError as error:
        raise NormError(f"cannot write `{path}`: {reason(error)}") from None
    except Exception as error:
        # A writer that is interrupted may fail to close, as `zipfile` does. The interrupt counts.
        if isinstance(error.__context__, KeyboardInterrupt) and not error.__suppress_context__:
            raise error.__context__ from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _sync(path: Path, flags: int) -> None:
    """Flush a file or a folder to the disk, after opening it with these flags."""
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_text(path: StrPath, text: str, newline: str | None = None) -> None:
    """Write a UTF-8 file, whole or not at all."""
    with whole_file(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline=newline)


def format_of(path: StrPath, suffixes: Collection[str]) -> str:
    """Return a path's suffix in lower case. Raises `NormError` if it is not in `suffixes`."""
    require_path("path", path)
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        help = f"end its name with {listing(suffixes, 'or')}"
        raise NormError(f"cannot tell a format from the name `{path}`", help)
    return suffix


def check_file(path: StrPath) -> None:
    """Raise if no file could be written at this path. Call it before long work."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise NormError(f"cannot write `{path}`: it is not a file")
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise NormError(f"cannot write `{path}`: `{Path(path).parent}` is not a folder to write in")


def standard_input() -> BinaryIO:
    """The bytes of standard input. Raises `NormError` if the process was started with none."""
    if sys.stdin is None:
        raise NormError("cannot read standard input, which is closed")
    return sys.stdin.buffer


def make_folder(path: StrPath) -> Path:
    """Make this folder and those above it, unless they exist."""
    require_path("folder", path)
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise NormError(f"cannot make the folder `{path}`: {reason(error)}") from None
    return Path(path)


def check_folder(path: StrPath) -> Path:
    """Raise if no folder could be made at this path. Call it before long work.

    It makes nothing, and returns the path as a `Path`.
    """
    nearest = next(
        folder for folder in (Path(path), *Path(path).absolute().parents) if folder.exists()
    )
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise NormError(f"cannot make the folder `{path}`: `{nearest}` is not a folder to write in")
    return Path(path)


def refuse_to_overwrite(output: StrPath | None, *inputs: StrPath | None) -> None:
    """Raise if `output` is one of the files that are read, under any name or as standard input.

    Nor may it be in a folder that is read, where it would be taken for one of the table's files.
    Paths that are None are skipped.
    """
    if not output:
        return
    require_path("path", output)
    target = Path(os.path.realpath(output))
    for path in filter(None, inputs):
        if Path(os.path.realpath(path)) in target.parents:
            message = f"`{output}` is in the folder `{path}`, which is read"
            raise NormError(message, "choose another")
        try:
            read = os.fstat(standard_input().fileno()) if path == STANDARD_INPUT else os.stat(path)
            is_same = os.path.samestat(read, os.stat(output))
        except (OSError, ValueError):  # one of them is not there
            continue
        if is_same:
            raise NormError(f"`{output}` is an input, and would be lost", "choose another name")


def refuse_to_replace(folder: StrPath, names: Iterable[str]) -> None:
    """Raise if the folder has a file with any of these names.

    Call it for a folder that no earlier run of the command wrote, whose files must not be lost.
    """
    for path in (Path(folder, name) for name in names):
        if os.path.lexists(path):
            message = f"`{path}` is not from an earlier run of this command, and would be lost"
            raise NormError(message, "choose another folder, or move that file")


def relative_path(path: StrPath, start: StrPath = os.curdir) -> str:
    """Return `path` relative to `start`, or absolute if they are on different drives."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)
