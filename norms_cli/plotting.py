"""What all the commands' plots share."""

from pathlib import Path
from typing import Any

from reasoner.errors import import_extra
from reasoner.io.files import whole_file

COLOURS = ("#2b6cb0", "#c05621", "#2f855a", "#6b46c1", "#b83280", "#975a16", "#2c7a7b", "#4a5568")


def new_figure(width: float, height: float) -> Any:
    return import_extra("matplotlib.figure", "learn", "plotting").Figure(
        (width, height), layout="constrained"
    )


def save_figure(figure: Any, path: Path, legend_columns: int) -> None:
    """With one legend for all its panels, below them."""
    entries: dict[str, Any] = {}
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    place = {"loc": "outside lower center", "ncols": legend_columns, "frameon": False}
    for text in figure.legend(entries.values(), entries, **place).get_texts():
        text.set_parse_math(False)
    with whole_file(path) as draft:
        figure.savefig(draft, dpi=130)
