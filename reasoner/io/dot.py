"""Drawing graphs of norms and arguments with Graphviz, whose language is DOT.

A box's fill shows its stakeholders. Its outline shows its label: `in`, `out`, `undecided` or
`absent`. A violated norm is `in`, but has a heavy red outline.
"""

import html
import textwrap
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from norms_dsl import NormError
from norms_dsl.diagnostics import printable
from reasoner.errors import import_extra
from reasoner.io.files import StrPath, format_of, whole_file

if TYPE_CHECKING:
    from norms_dsl.program import Label

Key = TypeVar("Key", bound=Hashable)

MOST_DRAWN = 1000  # boxes and arrows; Graphviz's layout takes minutes on far more
_MOST_POLISHED = 120  # beyond, curved arrows and the fewest crossings would take many seconds
NOT_COVERED = "does not cover"  # the note on a permission's attack that is dropped

_FORMATS = (".svg", ".png", ".pdf", ".dot")
_FILLS = ("#cfe3f7", "#fde3c0", "#e3d7f4", "#cdeee6", "#f9d6e4", "#f1f0b8", "#e4d5c5", "#d5e8c0")
_NEUTRAL_FILL, _INK, _FAINT = "#eeeeee", "#222222", "#8a8a8a"
_OUTLINES = {"in": "#1a7f37", "out": "#c62828", "undecided": "#b26a00", "absent": _FAINT}


class Box(NamedTuple):
    """A node to draw.

    Attributes:
        name: Its title.
        label: Sets its outline's colour. It is written too, for readers who cannot tell colours
            apart.
        status: A norm's status, to write after the label.
        text: Its description.
        stakeholders: Those that declare it.
        is_norm: Whether it has square corners. An argument has round ones.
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
    boxes: Mapping[Key, Box],
    arrows: Iterable[Arrow],
    stakeholders: Sequence[str] = (),
    downwards: bool = False,
) -> str:
    """Write a graph in DOT. Nodes are numbered, so users' text appears only in escaped labels.

    Args:
        boxes: The nodes, under the keys that the arrows use.
        arrows: The edges.
        stakeholders: All stakeholders, which get fill colours in this order.
        downwards: Whether arrows point down the page, and not up.
    """
    fills = {name: _FILLS[place % len(_FILLS)] for place, name in enumerate(stakeholders)}
    places: dict[Hashable, int] = {key: place for place, key in enumerate(boxes)}
    absent = {key for key, box in boxes.items() if box.label == "absent"}
    lines = [
        "digraph debate {",
        f"  graph [rankdir={'TB' if downwards else 'BT'}, nodesep=0.3, ranksep=0.45, pad=0.15];",
        '  node [shape=box, fontname="Helvetica", fontsize=11, margin="0.14,0.08"];',
        '  edge [fontname="Helvetica", fontsize=9, arrowsize=0.8];',
    ]
    for place, box in enumerate(boxes.values()):
        lines.append(f"  n{place} [{_box_attributes(box, fills)}];")
    for source, target, note in arrows:
        is_idle = note in ("outranked", NOT_COVERED) or source in absent or target in absent
        attributes = _arrow_attributes(note, is_idle)
        lines.append(f"  n{places[source]} -> n{places[target]} [{attributes}];")
    return "\n".join([*lines, "}", ""])


def _arrow_attributes(note: str | None, is_idle: bool) -> str:
    """Write an edge's attributes. One that `is_idle` has no effect, and is faint and dashed."""
    colour = _FAINT if is_idle else _INK
    attributes = [f'color="{colour}"', f'fontcolor="{colour}"']
    if note:
        attributes.append(f'label=" {note}"')
    if is_idle:
        attributes.append("style=dashed")
    if note == "supports":
        attributes.append("arrowhead=empty")
    elif note == "outranked":
        attributes.append("constraint=false")
    return ", ".join(attributes)


def _box_attributes(box: Box, fills: dict[str, str]) -> str:
    """Write a node's attributes, given the fill colour of each stakeholder."""
    is_absent = box.label == "absent"
    is_violated = bool(box.status and box.status.startswith("violated"))
    if is_violated:
        outline = _OUTLINES["out"]
        pen_width = 4
    else:
        outline = _OUTLINES[box.label] if box.label else _INK
        pen_width = 1 if is_absent else 2

    # A box takes two colours at most, and an absent one takes them faintly.
    colours = [fills[name] for name in box.stakeholders[:2]] or [_NEUTRAL_FILL]
    opacity = "66" if is_absent else ""
    fill = ":".join(colour + opacity for colour in colours)
    style = "filled" if box.is_norm else "filled,rounded"
    if is_absent:
        style += ",dashed"
    return (
        f"label=<{_box_contents(box, outline, is_violated)}>, "
        f'style="{style}", fillcolor="{fill}", color="{outline}", '
        f'fontcolor="{"#666666" if is_absent else _INK}", penwidth={pen_width}'
    )


def _box_contents(box: Box, outline: str, is_violated: bool) -> str:
    """Write a node's name, description and footer as a table in Graphviz's HTML-like markup.

    The footer's label has the colour of the `outline`. In a violated norm, its status does.
    """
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
    return f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1">{table}</TABLE>'


def _escape(text: str) -> str:
    r"""Make a user's text safe for an HTML-like label, on one line and not too long.

    Graphviz reads entities there, and expands escapes such as `\N`.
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
    """Lay out a graph's DOT source, and return its picture in a format such as `svg`.

    Raises:
        NormError: If the graph is too large, or the `graph` extra is not installed.
    """
    # The line of each box and arrow starts with `n`, and so does the one line of node defaults.
    if dot.count("\n  n") > MOST_DRAWN + 1:
        help = "save it as `.dot`, and lay it out with a tool for large graphs"
        raise NormError(f"the graph has more than {MOST_DRAWN} boxes and arrows", help)
    graph = import_extra("pygraphviz", "graph", "drawing").AGraph(string=dot)
    if graph.number_of_nodes() + graph.number_of_edges() > _MOST_POLISHED:
        graph.graph_attr.update(nslimit=0.5, nslimit1=0.5, mclimit=0.1, splines="line")
    if format == "png":
        graph.graph_attr["dpi"] = 144
    return bytes(graph.draw(format=format, prog="dot"))
