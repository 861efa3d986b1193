"""Graphs of arguments for Graphviz. A box is filled by stakeholder, and outlined by label.

A violated norm is `in`, but has a heavy red outline.
"""

import html
import textwrap
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from norms_dsl import NormError
from norms_dsl.diagnostics import printable
from reasoner.errors import import_extra
from reasoner.io.files import StrPath, format_of, whole_file

if TYPE_CHECKING:
    from norms_dsl.program import Label

MOST_DRAWN = 1000  # boxes and arrows; Graphviz's layout takes minutes on far more
_MOST_POLISHED = 120  # beyond, curved arrows and the fewest crossings would take many seconds
NOT_COVERED = "does not cover"  # the note on a permission's attack that is dropped

_FORMATS = (".svg", ".png", ".pdf", ".dot")
_FILLS = ("#cfe3f7", "#fde3c0", "#e3d7f4", "#cdeee6", "#f9d6e4", "#f1f0b8", "#e4d5c5", "#d5e8c0")
_NEUTRAL_FILL, _INK, _FAINT = "#eeeeee", "#222222", "#8a8a8a"
_OUTLINES = {"in": "#1a7f37", "out": "#c62828", "undecided": "#b26a00", "absent": _FAINT}


class Box(NamedTuple):
    """A node to draw. Its label is also written in it, for readers who cannot tell the colours
    apart.
    """

    name: str
    label: "Label | None" = None
    status: str | None = None
    text: str | None = None
    stakeholders: Sequence[str] = ()
    is_norm: bool = False


class Arrow(NamedTuple):
    """An edge between the keys of two boxes."""

    source: Hashable
    target: Hashable
    note: str | None = None  # such as "supports" or "outranked"; None for a plain attack


def to_dot(
    boxes: Mapping[Any, Box],
    arrows: Iterable[Arrow],
    stakeholders: Sequence[str] = (),
    downwards: bool = False,
) -> str:
    """The source of a Graphviz graph, in which `stakeholders` get fill colours in order.

    Arrows point up, unless `downwards`. Nodes are numbered, so users' text appears only in escaped
    labels.
    """
    fills = {name: _FILLS[place % len(_FILLS)] for place, name in enumerate(stakeholders)}
    places = {key: place for place, key in enumerate(boxes)}
    lines = [
        "digraph debate {",
        f"  graph [rankdir={'TB' if downwards else 'BT'}, nodesep=0.3, ranksep=0.45, pad=0.15];",
        '  node [shape=box, fontname="Helvetica", fontsize=11, margin="0.14,0.08"];',
        '  edge [fontname="Helvetica", fontsize=9, arrowsize=0.8];',
        *(f"  n{place} [{_box(box, fills)}];" for place, box in enumerate(boxes.values())),
    ]
    for source, target, note in arrows:
        a, b = places[source], places[target]
        idle = note in ("outranked", NOT_COVERED) or "absent" in (
            boxes[source].label,
            boxes[target].label,
        )
        colour = _FAINT if idle else _INK
        looks = [f'color="{colour}"', f'fontcolor="{colour}"']
        looks += [f'label=" {note}"'] if note else []
        looks += ["style=dashed"] if idle else []
        looks += ["arrowhead=empty"] if note == "supports" else []
        looks += ["constraint=false"] if note == "outranked" else []
        lines.append(f"  n{a} -> n{b} [{', '.join(looks)}];")
    return "\n".join([*lines, "}", ""])


def _box(box: Box, fills: dict[str, str]) -> str:
    absent = box.label == "absent"
    is_violated = bool(box.status and box.status.startswith("violated"))
    outline = _OUTLINES["out"] if is_violated else _OUTLINES[box.label] if box.label else _INK
    rows = [f"<B>{_escape(box.name)}</B>"]
    if box.text and box.text.strip():
        rows += map(_escape, textwrap.wrap(box.text, 26, max_lines=6))
    footer = [_escape(", ".join(box.stakeholders))] if box.stakeholders else []
    if box.label:
        footer.append(f'<FONT COLOR="{_INK if is_violated else outline}"><B>{box.label}</B></FONT>')
    if box.status and box.status != box.label:
        colour = outline if is_violated else _INK
        footer.append(f'<FONT COLOR="{colour}"><B>{box.status}</B></FONT>')
    if footer:
        rows.append(f'<FONT POINT-SIZE="10">{":&nbsp;".join(footer)}</FONT>')
    table = "".join(f"<TR><TD>{row}</TD></TR>" for row in rows)
    # A box takes two colours at most, and an absent one takes them faintly.
    colours = [fills[name] for name in box.stakeholders[:2]] or [_NEUTRAL_FILL]
    fill = ":".join(colour + ("66" if absent else "") for colour in colours)
    width = 4 if is_violated else 1 if absent else 2
    style = ["filled", *["rounded"] * (not box.is_norm), *["dashed"] * absent]
    return (
        f'label=<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1">{table}</TABLE>>, '
        f'style="{",".join(style)}", fillcolor="{fill}", color="{outline}", '
        f'fontcolor="{"#666666" if absent else _INK}", penwidth={width}'
    )


def _escape(text: str) -> str:
    r"""Text for an HTML-like label, in which Graphviz reads entities and expands `\N` and
    its like.
    """
    text = " ".join(printable(text[:200]).split()) or "?"
    return html.escape(text).replace("\\", "\\\\").replace("\ufffe", "?").replace("\uffff", "?")


def check_picture(path: StrPath) -> None:
    """Raise if a graph could not be drawn to this path. Call it before long work."""
    if format_of(path, _FORMATS) != ".dot":
        import_extra("pygraphviz", "graph", "drawing")


def draw(dot: str, path: StrPath) -> None:
    """Save a graph in the format that the file's name asks for."""
    suffix = format_of(path, _FORMATS)
    picture = dot.encode() if suffix == ".dot" else render(dot, suffix[1:])
    with whole_file(path) as draft:
        draft.write_bytes(picture)


def render(dot: str, format: str) -> bytes:
    """The picture of a graph, in this Graphviz format."""
    if dot.count("\n  n") > MOST_DRAWN + 1:
        help = "save it as `.dot`, and lay it out with a tool for large graphs"
        raise NormError(f"the graph has more than {MOST_DRAWN} boxes and arrows", help)
    graph = import_extra("pygraphviz", "graph", "drawing").AGraph(string=dot)
    if graph.number_of_nodes() + graph.number_of_edges() > _MOST_POLISHED:
        graph.graph_attr.update(nslimit=0.5, nslimit1=0.5, mclimit=0.1, splines="line")
    if format == "png":
        graph.graph_attr["dpi"] = 144
    return bytes(graph.draw(format=format, prog="dot"))
