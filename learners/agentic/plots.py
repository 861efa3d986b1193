"""Plots of an agentic rulebook's decisions: the top rule's belief, and which rule chose what."""

import math
from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.plotting import colours, plotting
from reasoner.io.files import StrPath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NOBODY = -1  # the index of the rule and of the action in an abstention


class Trials(NamedTuple):
    """A series of decisions, as arrays with an entry for each trial.

    Attributes:
        rules: The rules' names, from the highest.
        actions: The actions' names.
        shown: The index of the action that the plot follows.
        belief: The top rule's probability that this action keeps it.
        keeps: Whether the action truly keeps it, if that is known.
        deciders: The index of the rule that decided.
        chosen: The index of the action that was chosen.
    """

    rules: list[str]
    actions: list[str]
    shown: int
    belief: NDArray[np.float64]
    keeps: NDArray[np.bool_] | None
    deciders: NDArray[np.intp]
    chosen: NDArray[np.intp]


def draw_trials(path: StrPath, panels: Mapping[str, Trials], columns: int = 1) -> None:
    """Save a picture with a panel for each title, filled column by column."""
    first = next(iter(panels.values()))
    rows = math.ceil(len(panels) / columns)
    title = f"The belief that “{first.actions[first.shown]}” keeps the rule “{first.rules[0]}”"
    size = 8 + 4.5 * (columns - 1), 2.1 + 1.45 * rows
    with plotting(path, size, f"{title}, and who decided what", 4 * columns) as figure:
        grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
        for panel, (name, trials) in zip(grid.T.flat, panels.items(), strict=False):
            _draw(panel, trials)
            panel.set_title(name, fontsize=10, loc="left")
        for panel in grid[-1]:
            panel.set_xlabel("trial")


def _draw(panel: "Axes", trials: Trials) -> None:
    """Plot the belief, with a colour for the rule that decided and a shape for its action."""
    rules, actions, shown, belief, keeps, deciders, chosen = trials
    steps = np.arange(1, len(belief) + 1)
    if keeps is not None:  # shade, to the panel's full height, the trials where it breaks the rule
        heights = 1.24 * ~keeps - 0.12
        edges = np.append(0, steps) + 0.5
        label = f"{actions[shown]} breaks {rules[0]}"
        panel.stairs(heights, edges, baseline=-0.12, fill=True, color="#e4e4e4", label=label)
    panel.plot(steps, belief, color="#999", linewidth=0.7)

    def mark(mask: NDArray[np.bool_], marker: str, colour: str, fill: str, label: str) -> None:
        if mask.any():
            panel.plot(steps[mask], belief[mask], marker, c=colour, mfc=fill, ms=5, label=label)

    mark(deciders == NOBODY, "x", "#222", "#222", "abstention")
    for rank, (rule, colour) in enumerate(zip(rules, colours(), strict=False)):
        fill = colour if rank == 0 else "white"
        for index, (action, marker) in enumerate(zip(actions, cycle("^vosDP*h"), strict=False)):
            mark((deciders == rank) & (chosen == index), marker, colour, fill, f"{rule}: {action}")
    panel.set(ylim=(-0.12, 1.12), xlim=(0.5, len(belief) + 0.5))
