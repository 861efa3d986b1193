"""The top rule's belief, trial by trial, marked with who decided what."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.plotting import colours, plotting
from reasoner.io.files import StrPath

NOBODY = -1


class Trials(NamedTuple):
    """For each trial: the top rule's `belief` that the action at the place `shown` keeps it;
    whether it truly `keeps` it, if that is known; and the places of the rule that decided and of
    the action that was `chosen`, which in an abstention are `NOBODY`.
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
    first, rows = next(iter(panels.values())), -(-len(panels) // columns)
    title = f"How sure the rule {first.rules[0]} is that {first.actions[first.shown]} keeps it"
    size = 8 + 4.5 * (columns - 1), 2.1 + 1.45 * rows
    with plotting(path, size, f"{title}, and who decided what", 4 * columns) as figure:
        grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
        for panel, (name, trials) in zip(grid.T.flat, panels.items(), strict=False):
            _draw(panel, trials)
            panel.set_title(name, fontsize=10, loc="left")
        for panel in grid[-1]:
            panel.set_xlabel("trial")


def _draw(panel: Any, trials: Trials) -> None:
    rules, actions, shown, belief, keeps, deciders, chosen = trials
    steps = np.arange(1, len(belief) + 1)
    if keeps is not None:
        looks = {"fill": True, "color": "#e4e4e4", "label": f"{actions[shown]} breaks {rules[0]}"}
        panel.stairs(1.24 * ~keeps - 0.12, np.append(0, steps) + 0.5, baseline=-0.12, **looks)
    panel.plot(steps, belief, color="#999", linewidth=0.7)
    marks = [(deciders == NOBODY, "x", "#222", True, "abstention")]
    for place, (rule, colour) in enumerate(zip(rules, colours(), strict=False)):
        for which, (action, marker) in enumerate(zip(actions, cycle("^vosDP*h"), strict=False)):
            some = (deciders == place) & (chosen == which)
            marks.append((some, marker, colour, place == 0, f"{rule}: {action}"))
    for some, marker, colour, is_filled, label in marks:  # only the top rule's marks are filled
        if some.any():
            fill = colour if is_filled else "white"
            panel.plot(steps[some], belief[some], marker, c=colour, mfc=fill, ms=5, label=label)
    panel.set(ylim=(-0.12, 1.12), xlim=(0.5, len(belief) + 0.5))
