"""From a file or a text to a checked program, or to its formatted text."""

import os

from norms_dsl.checks import check
from norms_dsl.loader import follow_includes, read_source, text_source
from norms_dsl.program import Program


def load_file(path: str | os.PathLike[str], semantics: str | None = None) -> Program:
    """Read and check a file, with all that it includes. `semantics` overrules the file's own."""
    return check(follow_includes(read_source(path)), semantics)


def load_text(text: str, semantics: str | None = None, name: str = "<text>") -> Program:
    """Check text as though it were the file `name`, to which its includes are relative."""
    return check(follow_includes(text_source(text, name)), semantics)


def format_text(text: str) -> str:
    """The text of a `.norm` file in the one layout that `norm fmt` gives."""
    from norms_dsl.syntax.formatter import format_source

    return format_source(text_source(text, "<text>"))
