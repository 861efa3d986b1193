"""Sphinx's settings for the manual."""

from importlib.metadata import version as version_of
from typing import ClassVar

from pygments import token
from pygments.lexer import RegexLexer, words
from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

from norms_dsl.syntax.tokens import OPENING_WORDS, RESERVED

project, release = "normkit", version_of("normkit")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = [".doctrees"]
smartquotes = False  # they would turn the hyphens of an option into a dash

myst_heading_anchors = 4

default_role = "code"  # docstrings put names in single backticks
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
napoleon_use_ivar = True
maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"

html_theme, html_title = "furo", f"normkit {release}"
html_static_path, html_css_files = ["static"], ["manual.css"]
html_show_copyright = html_copy_source = False
html_show_search_summary = False  # it fetches each page, which a browser refuses to do from files


_KEYWORDS = {*OPENING_WORDS, *RESERVED, "forbid", "oblige", "permit", "given", "expect", "then"}
_KEYWORDS |= {"case", "clock", "let", "timezone", "holidays", "weight", "protected", "by", "per"}
_KEYWORDS |= {"within", "before", "eventually", "after", "since", "paused", "while", "across"}


class NormLexer(RegexLexer):
    """Colours `.norm` files."""

    tokens: ClassVar = {
        "root": [
            (r"#.*", token.Comment),
            (r'"(\\.|[^"\\\n])*"', token.String),
            (r"`[^`\n]*`", token.Name),
            (words(sorted(_KEYWORDS), suffix=r"\b"), token.Keyword),
            (r"\d[\w.:+-]*", token.Number),
            (r"\w+", token.Name),
            (r"\s+|.", token.Text),
        ]
    }


def _first_paragraph_of_packages(
    app: Sphinx, what: str, name: str, module: object, options: object, lines: list[str]
) -> None:
    """The rest of a package's docstring maps its modules, for those who work on it."""
    if what == "module" and "" in lines:
        del lines[lines.index("") + 1 :]


def _is_not_ours(
    app: Sphinx, what: str, name: str, member: object, skip: bool, options: object
) -> bool:
    """scikit-learn adds methods such as `set_fit_request` to its estimators."""
    return skip or (name.startswith("set_") and name.endswith("_request"))


def setup(app: Sphinx) -> None:
    app.add_lexer("norm", NormLexer)
    app.add_lexer("csv", TextLexer)
    app.connect("autodoc-skip-member", _is_not_ours)
    app.connect("autodoc-process-docstring", _first_paragraph_of_packages)
