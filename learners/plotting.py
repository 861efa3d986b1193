"""Styles and figure handling that all plots share."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from norms_dsl import NormError
from reasoner.errors import import_extra
from reasoner.io.files import StrPath, whole_file

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure

COLOURS = ("#2b6cb0", "#c05621", "#2f855a", "#6b46c1", "#b83280", "#975a16", "#2c7a7b", "#4a5568")
_DASHES = ((), (5, 2), (1, 1.5), (6, 2, 1, 2), (2, 2), (9, 2), (5, 2, 1, 2, 1, 2), (1, 4))
_MARKERS = "os^Dv<>P"
_HATCHES = ("", "//", "..", "xx", "\\\\", "oo", "--", "++")


class MarkerStyle(TypedDict):
    """Matplotlib's settings for some points."""

    color: str
    marker: str


class BarStyle(TypedDict):
    """Matplotlib's settings for some bars."""

    color: str
    hatch: str
    edgecolor: str
    linewidth: float


def colours() -> Iterator[str]:
    """Cycle through the palette, without end."""
    return cycle(COLOURS)


def line_styles() -> Iterator[dict[str, object]]:
    """Yield Matplotlib settings for one line after another. They differ in dashes too."""
    for colour, dashes in zip(colours(), cycle(_DASHES), strict=False):
        yield {"color": colour, "dashes": dashes}


def marker_styles() -> Iterator[MarkerStyle]:
    """Yield a colour and a marker for each series of points, or line too jagged for dashes."""
    for colour, marker in zip(colours(), cycle(_MARKERS), strict=False):
        yield {"color": colour, "marker": marker}


def bar_styles() -> Iterator[BarStyle]:
    """Yield a colour and a hatching for each series of bars."""
    for colour, hatch in zip(colours(), cycle(_HATCHES), strict=False):
        yield {"color": colour, "hatch": hatch, "edgecolor": "white", "linewidth": 0}


def sparse_markers(line: int, lines: int, points: int) -> dict[str, object]:
    """Return settings that mark about five of a line's `points`.

    The marks of the `line`-th of so many `lines` are offset from those of the others.
    """
    spacing = max(1, points // 5)
    return {"markevery": (spacing * (line + 1) // (lines + 1), spacing), "markeredgecolor": "white"}


@contextmanager
def plotting(
    path: StrPath, size: tuple[float, float], title: str = "", legend_columns: int = 5
) -> Iterator["Figure"]:
    """Give a Matplotlib figure to a `with` block, and then save it at `path`.

    `size` is in inches. All panels share one legend, below them. Text is never parsed as
    mathematics, since it may be a user's.
    """
    matplotlib = import_extra("matplotlib", "learn", "plotting")
    from matplotlib.figure import Figure

    format = Path(path).suffix.lower()[1:]
    if format not in ("png", "svg", "pdf"):
        raise NormError(f"cannot tell a format from `{path}`", "end it in .png, .svg or .pdf")
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(size, layout="constrained")
        yield figure
        entries: dict[str, Artist] = {}
        for panel in figure.axes:
            panel.spines[["top", "right"]].set_visible(False)
            handles, labels = panel.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
        figure.legend(
            entries.values(),
            entries,
            loc="outside lower center",
            ncols=legend_columns,
            frameon=False,
        )
        if title:
            figure.suptitle(title, fontsize=11, wrap=True)
        with whole_file(path) as draft:
            figure.savefig(draft, dpi=130, format=format)
