"""What all plots share. Users' text in them is never read as mathematics."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any, TypedDict

from norms_dsl import NormError
from reasoner.errors import import_extra
from reasoner.io.files import StrPath, whole_file

COLOURS = ("#2b6cb0", "#c05621", "#2f855a", "#6b46c1", "#b83280", "#975a16", "#2c7a7b", "#4a5568")
_DASHES = ((), (5, 2), (1, 1.5), (6, 2, 1, 2), (2, 2), (9, 2), (5, 2, 1, 2, 1, 2), (1, 4))
_MARKERS = "os^Dv<>P"
_HATCHES = ("", "//", "..", "xx", "\\\\", "oo", "--", "++")


class MarkerStyle(TypedDict):
    """Matplotlib's settings for some points."""

    color: str
    marker: str


def colours() -> Iterator[str]:
    return cycle(COLOURS)


def line_styles() -> Iterator[dict[str, object]]:
    """Matplotlib's settings for one line after another. They differ without colour too."""
    for colour, dashes in zip(colours(), cycle(_DASHES), strict=False):
        yield {"color": colour, "dashes": dashes}


def marker_styles() -> Iterator[MarkerStyle]:
    """The same for points, and for lines whose wiggles would hide their dashes."""
    for colour, marker in zip(colours(), cycle(_MARKERS), strict=False):
        yield {"color": colour, "marker": marker}


def bar_styles() -> Iterator[dict[str, object]]:
    """The same for bars."""
    for colour, hatch in zip(colours(), cycle(_HATCHES), strict=False):
        yield {"color": colour, "hatch": hatch, "edgecolor": "white", "linewidth": 0}


def sparse_markers(line: int, lines: int, points: int) -> dict[str, object]:
    """Settings that mark a few of a line's points, and other ones than on the other lines."""
    spacing = max(1, points // 5)
    return {"markevery": (spacing * (line + 1) // (lines + 1), spacing), "markeredgecolor": "white"}


@contextmanager
def plotting(
    path: StrPath, size: tuple[float, float], title: str = "", legend_columns: int = 5
) -> Iterator[Any]:
    """A Matplotlib figure of this `size` in inches, to draw on. It is then saved at `path`, with
    one legend for all its panels below them.
    """
    matplotlib = import_extra("matplotlib", "learn", "plotting")
    from matplotlib.figure import Figure

    if (format := Path(path).suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise NormError(f"cannot tell a format from `{path}`", "end it in .png, .svg or .pdf")
    with matplotlib.rc_context({"text.parse_math": False}):
        yield (figure := Figure(size, layout="constrained"))
        entries: dict[str, Any] = {}
        for panel in figure.axes:
            panel.spines[["top", "right"]].set_visible(False)
            handles, labels = panel.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
        place: Any = {"loc": "outside lower center", "ncols": legend_columns, "frameon": False}
        figure.legend(entries.values(), entries, **place)
        if title:
            figure.suptitle(title, fontsize=11, wrap=True)
        with whole_file(path) as draft:
            figure.savefig(draft, dpi=130, format=format)
