"""The package's entry points: load a program from a file or a text, or format a text."""

import os

from norms_dsl.checks import check
from norms_dsl.collector import collector_paused
from norms_dsl.diagnostics import wrong_type
from norms_dsl.loader import follow_includes, read_source, text_source
from norms_dsl.program import Program


def load_file(path: str | os.PathLike[str], semantics: str | None = None) -> Program:
    """Read and check a `.norm` file, with all the files that it includes.

    Args:
        path: The file.
        semantics: `"grounded"` or `"preferred"`, to overrule the file's own choice.

    Returns:
        The checked program. Its `warnings` list what the checks found doubtful.

    Raises:
        ProgramError: If the rules have errors.
        NormError: If the file cannot be read, or there is no such semantics.
    """
    with collector_paused():
        return check(follow_includes(read_source(path)), semantics)


def load_text(text: str, semantics: str | None = None, name: str = "<text>") -> Program:
    """Check the text of a `.norm` file, with all the files that it includes.

    Args:
        text: The rules.
        semantics: `"grounded"` or `"preferred"`, to overrule the text's own choice.
        name: The file name that messages show. Includes are relative to its folder.

    Returns:
        The checked program. Its `warnings` list what the checks found doubtful.

    Raises:
        ProgramError: If the rules have errors.
        NormError: If the text is too long, or there is no such semantics.
    """
    if not isinstance(name, str | os.PathLike):
        raise wrong_type("name", "the name of a file", name)
    with collector_paused():
        return check(follow_includes(text_source(text, os.fspath(name))), semantics)


def format_text(text: str) -> str:
    """Lay out the text of a `.norm` file as `norm fmt` does.

    Args:
        text: The rules. They must parse, but their names need not be declared.

    Returns:
        The same tokens and comments, with standard spaces and line breaks.

    Raises:
        ProgramError: If the text has a syntax error.
    """
    from norms_dsl.syntax.formatter import format_source

    return format_source(text_source(text, "<text>"))
