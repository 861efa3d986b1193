"""Pictures of conventions as they emerge."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from learners.emergence import Outcomes
from norms_cli.plotting import COLOURS, new_figure, save_figure
from norms_cli.simulations.experiments import Setting, varying

_MOST_PANELS = 5


def draw_curves(path: Path, outcomes: Outcomes, count: str) -> None:
    """Each norm's frequency by step, with a band of one deviation over the runs."""
    curves, partitions = outcomes.curves(count), outcomes.partitions[:_MOST_PANELS]
    figure = new_figure(3 + 3 * len(partitions), 3.8)
    panels = figure.subplots(1, len(partitions), sharey=True, squeeze=False)[0]
    for panel, partition in zip(panels, partitions, strict=True):
        for case, colour in zip(outcomes.game.norms, COLOURS, strict=False):
            rows = curves[(curves["partition"] == partition) & (curves["case"] == case)]
            step, mean, std = (rows[name] for name in ("step", "frequency", "std"))
            panel.plot(step, mean, color=colour, linewidth=1, label=case)
            panel.fill_between(step, mean - std, mean + std, color=colour, alpha=0.15, linewidth=0)
        panel.set(title=f"partition {partition}", xlabel="step")
    panels[0].set_ylabel(f"frequency, counting {count} meetings")
    save_figure(figure, path, 5)


def draw_conformity(path: Path, outcomes: Outcomes) -> None:
    """By step, for each role and for the two pooled."""
    table = outcomes.conformity(by_step=True).query("partition == 'all'")
    figure = new_figure(10, 3.8)
    panels = figure.subplots(1, 3, sharey=True)
    for panel, (role, rows) in zip(panels, table.groupby("role", sort=False), strict=True):
        for (state, some), colour in zip(rows.groupby("state", sort=False), COLOURS, strict=False):
            panel.plot(some["step"], some["conformity"], color=colour, linewidth=1, label=state)
        panel.set(title="the roles pooled" if role == "both" else role, xlabel="step")
    panels[0].set(ylabel="conformity", ylim=(-0.02, 1))
    save_figure(figure, path, 3)


def draw_experiment(path: Path, settings: list[Setting], outcomes: Sequence[Outcomes]) -> None:
    """Frequency and convergence time by setting, under each count."""
    names, places = varying(settings), np.arange(len(settings))
    figure = new_figure(max(9, 1.15 * len(settings)), 6.5)
    panels = figure.subplots(2, 2, sharex=True, sharey="row")
    metrics = (Outcomes.frequency, "frequency"), (Outcomes.convergence, "time")
    titles = {"all": "all meetings", "inside": "only meetings inside a partition"}
    for column, (count, title) in zip(panels.T, titles.items(), strict=True):
        for panel, (metric, name) in zip(column, metrics, strict=True):
            table = pd.concat((metric(one, count) for one in outcomes), keys=places)
            for shift, (case, colour) in enumerate(
                zip(outcomes[0].game.norms, COLOURS, strict=False)
            ):
                rows = table[table["case"] == case].groupby(level=0)[[name, "std"]].mean()
                looks = {"fmt": "o", "ms": 4, "elinewidth": 0.8, "color": colour, "label": case}
                panel.errorbar(places + (shift - 2) * 0.1, rows[name], rows["std"], **looks)
        column[0].set_title(title)
        ticks = ["\n".join(str(setting[name]) for name in names) for setting in settings]
        column[1].set_xticks(places, ticks, fontsize=8)
        column[1].set_xlabel(" and ".join(names))
    panels[0, 0].set_ylabel("frequency")
    panels[1, 0].set(ylabel="convergence time", ylim=(0, None))
    save_figure(figure, path, 5)
