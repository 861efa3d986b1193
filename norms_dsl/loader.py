"""Reading a file and all that it includes."""

import os
from pathlib import Path

from norms_dsl.diagnostics import NormError, ProgramError, wrong_type
from norms_dsl.source import Source
from norms_dsl.syntax.parser import parse
from norms_dsl.syntax.statements import Include, Statement
from norms_dsl.text_files import hold_to_limit, read_text, tidy_text

MAX_BYTES = 10 * 2**20

# Each file with its statements. A file comes after those that it includes.
Files = dict[Source, list[Statement]]


def read_source(path: str | os.PathLike[str]) -> Source:
    """Read a `.norm` file. Raises `NormError` if it is unreadable, too large or not UTF-8."""
    if not isinstance(path, str | os.PathLike):
        raise wrong_type("path", "a path", path, "give the name of a `.norm` file")
    return Source(str(path), read_text(path, MAX_BYTES))


def text_source(text: str, name: str) -> Source:
    """Make a source of a string, as though it had been read from the file `name`."""
    if not isinstance(text, str):
        help = "to read a file, use `Judge.from_file(path)` or `load_file(path)`"
        raise wrong_type("text", "a string", text, help)
    hold_to_limit(len(text), name, MAX_BYTES)
    return Source(name, tidy_text(text))


def follow_includes(root: Source) -> Files:
    """Parse `root` and all files that it includes, directly or not.

    A file is read once, however often it is included. In the result, it comes after the files
    that it includes, so `root` is last.
    """
    files: Files = {}
    seen = {os.path.realpath(root.name)}
    stack = [_parse_with_includes(root)]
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
            raise ProgramError.at(include.span, error.message, help) from None
        stack.append(_parse_with_includes(included))
    return files


def included_path(source: Source, include: Include) -> Path:
    """Return the path of an included file, relative to the folder of `source`.

    If `source` is a symbolic link, the folder of its target is used, so that a link to a file
    includes the same files as the file itself.
    """
    path = Path(source.name)
    folder = (path.resolve() if os.path.islink(path) else path).parent
    return folder / include.path.replace("\\", "/").replace("\0", "\\0")


def _parse_with_includes(source: Source) -> tuple[Source, list[Statement], list[Include]]:
    """Parse a file. Returns it with its statements, and its includes in reverse, to be popped."""
    statements = parse(source)
    includes = [statement for statement in statements if isinstance(statement, Include)]
    return source, statements, includes[::-1]
