"""Learning curves, as a table and as a picture."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from learners import Assessment, Evaluation
from learners.plotting import line_styles, plotting
from norms_cli.training.agents import Agent
from reasoner.tables.writing import write_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = ["step", "episodes", "return", "cost"]
_MOST_LINES = 8  # in a picture of many agents


def save_curves(folder: Path, title: str, agent: Agent, assessment: Assessment) -> None:
    """Write `curves.csv` and `curves.png`, for one agent or for each of a society."""
    by_agent = assessment.evaluation.by_agent
    if hasattr(agent, "curves"):  # a society has one for each agent
        rows = [(str(name), *point) for name, curve in agent.curves.items() for point in curve]
        points = pd.DataFrame(rows, columns=["agent", *_COLUMNS])
    else:
        points = pd.DataFrame(agent.curve, columns=_COLUMNS)
    write_table(folder / "curves.csv", [points])

    if len(by_agent) > _MOST_LINES:
        title += f": the {_MOST_LINES} of {len(by_agent)} agents with the highest costs"
        costliest = sorted(by_agent.items(), key=lambda item: -item[1].cost)
        by_agent = dict(costliest[:_MOST_LINES])
    with plotting(folder / "curves.png", (7, 5), title, 4) as figure:
        panels = figure.subplots(2, sharex=True)
        if by_agent:
            _draw_agents(panels, points, by_agent)
        else:
            _draw(panels, points, assessment)
        for panel, column in zip(panels, ("return", "cost"), strict=True):
            panel.set_ylabel(f"{column} of an episode")
        panels[1].set_xlabel("steps")
        panels[1].xaxis.set_major_formatter("{x:,.0f}")
        panels[1].locator_params(axis="x", nbins=4)


def _draw_agents(
    panels: "Sequence[Axes]", points: pd.DataFrame, by_agent: Mapping[Hashable, Evaluation]
) -> None:
    """A line for each agent's training, and a dot for its learned policy."""
    for panel, column, measure in zip(panels, ("return", "cost"), ("return_", "cost"), strict=True):
        for (name, evaluation), style in zip(by_agent.items(), line_styles(), strict=False):
            own = points[points["agent"] == str(name)]
            (line,) = panel.plot(own["step"], own[column], label=f"{name}", linewidth=1.2)
            line.set(**style)
            learned = getattr(evaluation, measure)
            panel.plot(points["step"].max(), learned, "o", color=style["color"], clip_on=False)
        panel.plot([], "o", color="#555", label="learned policy")


def _draw(panels: "Sequence[Axes]", points: pd.DataFrame, assessment: Assessment) -> None:
    """Draw one agent's return and cost: its training curve, its learned policy, and the best."""
    for panel, column, measure in zip(panels, ("return", "cost"), ("return_", "cost"), strict=True):
        panel.plot(
            points["step"], points[column], color="#2b6cb0", label="training, with exploration"
        )
        if assessment.best:
            panel.axhline(
                getattr(assessment.best, measure), color="#888", ls="--", label="best possible"
            )
        last = points["step"].iloc[-1:]
        learned = [getattr(assessment.evaluation, measure)] * len(last)
        panel.plot(last, learned, "o", color="#c05621", label="learned policy", clip_on=False)
