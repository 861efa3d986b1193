"""Learning curves, as a table and as a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from learners import Assessment
from learners.plotting import plotting
from learners.protocol import CurvePoint
from reasoner.tables.writing import write_table


def save_curves(folder: Path, title: str, curve: Sequence[CurvePoint], found: Assessment) -> None:
    points = pd.DataFrame(curve, columns=["step", "episodes", "return", "cost"])
    write_table(folder / "curves.csv", [points])

    with plotting(folder / "curves.png", (7, 5), title) as figure:
        _draw(figure.subplots(2, sharex=True), points, found)


def _draw(panels: Any, points: pd.DataFrame, found: Assessment) -> None:
    for panel, column, measure in zip(panels, ("return", "cost"), ("return_", "cost"), strict=True):
        panel.plot(
            points["step"], points[column], color="#2b6cb0", label="training, with exploration"
        )
        if found.best:
            panel.axhline(
                getattr(found.best, measure), color="#888", ls="--", label="best possible"
            )
        last = points["step"].iloc[-1:]
        learned = [getattr(found.evaluation, measure)] * len(last)
        panel.plot(last, learned, "o", color="#c05621", label="learned policy", clip_on=False)
        panel.set_ylabel(f"{column} of an episode")
    panels[1].set_xlabel("steps")
    panels[1].xaxis.set_major_formatter("{x:,.0f}")
    panels[1].locator_params(axis="x", nbins=4)
