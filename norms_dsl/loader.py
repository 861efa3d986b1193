"""Reading a file and all that it includes."""

import os
import re
from pathlib import Path
from typing import BinaryIO

import webencodings

from norms_dsl.diagnostics import Diagnostic, NormError, ProgramError, reason
from norms_dsl.source import Source
from norms_dsl.syntax.parser import parse
from norms_dsl.syntax.statements import Include, Statement

MAX_BYTES = 10 * 2**20

# Each file with its statements. A file comes after those that it includes.
Files = dict[Source, list[Statement]]


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """A text file of at most `limit` bytes, as `tidy_text` gives it."""
    try:
        with open(path, "rb") as file:
            return read_stream(file, str(path), limit)
    except OSError as error:
        raise NormError(f"cannot read `{path}`: {reason(error)}") from None


def read_stream(stream: BinaryIO, name: str, limit: int) -> str:
    content = stream.read(limit + 1)
    _hold_to_limit(len(content), name, limit)
    try:
        return tidy_text(webencodings.decode(content, "utf-8", errors="strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NormError(f"`{name}` is not UTF-8 text, at line {line}", "save it as UTF-8") from None


def tidy_text(text: str) -> str:
    """Text with no byte-order mark, and `\\n` for every line break."""
    return re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))


def read_source(path: str | os.PathLike[str]) -> Source:
    return Source(str(path), read_text(path, MAX_BYTES))


def text_source(text: str, name: str) -> Source:
    _hold_to_limit(len(text), name, MAX_BYTES)
    return Source(name, tidy_text(text))


def _hold_to_limit(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise NormError(f"`{name}` is larger than the limit of {limit // 2**20} MB")


def follow_includes(root: Source) -> Files:
    """Parse `root` and each file that it reaches, once."""
    files: Files = {}
    seen = {os.path.realpath(root.name)}
    stack = [_open(root)]
    while stack:
        source, statements, includes = stack[-1]
        if not includes:
            files[source] = statements
            stack.pop()
            continue
        include = includes.pop()
        path = included_path(source, include)
        if (identity := os.path.realpath(path)) in seen:
            continue
        seen.add(identity)
        try:
            included = read_source(path)
        except NormError as error:
            help = error.help or "the path is relative to the file that includes it"
            raise ProgramError([Diagnostic(include.span, error.message, help)]) from None
        stack.append(_open(included))
    return files


def included_path(source: Source, include: Include) -> Path:
    """From where the file really is, so that a link to it includes the same files."""
    path = Path(source.name)
    folder = (path.resolve() if os.path.islink(path) else path).parent
    return folder / include.path.replace("\\", "/").replace("\0", "\\0")


def _open(source: Source) -> tuple[Source, list[Statement], list[Include]]:
    statements = parse(source)
    return source, statements, [one for one in reversed(statements) if isinstance(one, Include)]
