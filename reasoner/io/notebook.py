"""HTML for a notebook's `_repr_html_`. Users' text is escaped, so it cannot become markup."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import islice

from norms_dsl.diagnostics import NormError, printable
from reasoner.io.dot import render

MOST_ROWS = 50
_LEFT = "text-align:left"
_COLOURS = {"violated": "#d33", "complied": "#2a8a44", "undecided": "#b26a00"}


def page(*parts: str) -> str:
    """Wrap pieces of HTML in one element, in which MathJax leaves dollar signs alone."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def text(words: object) -> str:
    """Show text with its lines and indents kept. Empty text gives no HTML."""
    return f'<pre style="white-space:pre-wrap">{_escaped(words)}</pre>' if words else ""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Show the first `MOST_ROWS` rows as a table, or nothing if there are no rows.

    The cells of a column named `status` are coloured by their value.
    """

    def cell(title: str, value: object) -> str:
        colour = _colour_of(str(value)) if title == "status" else None
        return f'<td style="{_LEFT};color:{colour or "inherit"}">{_escaped(value)}</td>'

    shown: list[Sequence[object]] = list(islice(rows, MOST_ROWS + 1))
    if not shown:
        return ""
    if len(shown) > MOST_ROWS:
        shown[-1] = ["..."]
    head = "".join(f'<th style="{_LEFT}">{_escaped(title)}</th>' for title in header)
    body = "".join(f"<tr>{''.join(map(cell, header, row))}</tr>" for row in shown)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def fields(values: Mapping[str, object]) -> str:
    """Show a table with one row for each name and its value."""
    row = f'<tr><th style="{_LEFT}">{{}}</th><td style="{_LEFT}">{{}}</td></tr>'
    rows = (row.format(_escaped(name), _escaped(value)) for name, value in values.items())
    return f"<table><tbody>{''.join(rows)}</tbody></table>"


def picture(dot: str) -> str:
    """Show a graph's DOT source as an image, or else say why it cannot be drawn."""
    try:
        svg = base64.b64encode(render(dot, "svg")).decode()
    except NormError as error:
        return text(f"No picture: {error.message}.")
    return f'<img style="max-width:100%" alt="A graph" src="data:image/svg+xml;base64,{svg}">'


def _colour_of(status: str) -> str | None:
    """Return a status's colour, if it has one. One that is marked unknown has `undecided`'s."""
    return _COLOURS.get("undecided" if status.endswith("(unknown)") else status)


def _escaped(value: object) -> str:
    return "" if value is None else escape(printable(str(value)))
