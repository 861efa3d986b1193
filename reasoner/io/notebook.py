"""HTML for a notebook's `_repr_html_`. All that is given to these functions stays text."""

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
    """These parts, where MathJax leaves dollar signs alone."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def text(words: object) -> str:
    """With its lines and indents kept."""
    return f'<pre style="white-space:pre-wrap">{_escaped(words)}</pre>' if words else ""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first `MOST_ROWS` rows, or nothing if there are none. A `status` is in its colour."""

    def cell(title: str, value: object) -> str:
        colour = _colour_of(str(value)) if title == "status" else None
        return f'<td style="{_LEFT};color:{colour or "inherit"}">{_escaped(value)}</td>'

    shown: list[Sequence[object]] = list(islice(rows, MOST_ROWS + 1))
    shown[MOST_ROWS:] = [["..."]] * (len(shown) > MOST_ROWS)
    head = "".join(f'<th style="{_LEFT}">{_escaped(title)}</th>' for title in header)
    body = "".join(f"<tr>{''.join(map(cell, header, row))}</tr>" for row in shown)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" * bool(shown)


def fields(values: Mapping[str, object]) -> str:
    """A line for each name and its value."""
    row = f'<tr><th style="{_LEFT}">{{}}</th><td style="{_LEFT}">{{}}</td></tr>'
    rows = (row.format(_escaped(name), _escaped(value)) for name, value in values.items())
    return f"<table><tbody>{''.join(rows)}</tbody></table>"


def picture(dot: str) -> str:
    """A Graphviz graph; or why there is none, as without the `graph` extra."""
    try:
        svg = base64.b64encode(render(dot, "svg")).decode()
    except NormError as error:
        return text(f"No picture: {error.message}.")
    return f'<img style="max-width:100%" alt="A graph" src="data:image/svg+xml;base64,{svg}">'


def _colour_of(status: str) -> str | None:
    return _COLOURS.get("undecided" if status.endswith("(unknown)") else status)


def _escaped(value: object) -> str:
    return "" if value is None else escape(printable(str(value)))
