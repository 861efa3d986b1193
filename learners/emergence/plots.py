"""Plots of conventions as they emerge. Each is saved as `.png`, `.svg` or `.pdf`.

A norm here is a kind of result that a meeting can have, and a partition is a part of the network.
`count` is `"all"` for every meeting that a partition's agents start, or `"inside"` for those within
it.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learners.emergence.outcomes import Outcomes
from learners.plotting import (
    MarkerStyle,
    bar_styles,
    colours,
    marker_styles,
    plotting,
    sparse_markers,
)
from norms_dsl.diagnostics import NormError, count as counted
from reasoner.errors import UnknownNameError, import_extra
from reasoner.io.files import StrPath

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Settings = Mapping[Any, Outcomes]  # the outcomes of several settings, by a label for each

_MOST_PANELS = 5
_MARKS = 8  # along the lines of one norm
_MOST_NODES = 5000
_MEETINGS = {"all": "all meetings", "inside": "only meetings inside a partition"}


def draw_curves(path: StrPath, outcomes: Outcomes, count: str = "all") -> None:
    """Plot each norm's frequency by step, with a line for each run.

    Runs may settle on rival conventions, and their mean would then be a curve that none follows.

    Args:
        path: The file to write: `.png`, `.svg` or `.pdf`.
        outcomes: The runs. Each of their first five partitions gets a panel.
        count: Whether to count `"all"` meetings, or only those `"inside"` a partition.
    """
    _require_outcomes(outcomes)
    curves, partitions = outcomes.curves_by_run(count), outcomes.partitions[:_MOST_PANELS]
    what = f"Frequency of each norm, counting {_MEETINGS[count]}"
    with _titled(path, (4 + 3 * len(partitions), 4.2), what, outcomes) as figure:
        panels = figure.subplots(1, len(partitions), sharey=True, squeeze=False)[0]
        opacity = max(0.15, len(curves) ** -0.5)
        for place, (panel, partition) in enumerate(zip(panels, partitions, strict=True)):
            norms = _norms(outcomes)
            for line, (case, style) in enumerate(zip(norms, marker_styles(), strict=False)):
                runs = curves[:, :, place, outcomes.game.cases.index(case)]
                panel.plot(runs.T, color=style["color"], linewidth=0.6, alpha=opacity)
                _mark_runs(panel, runs, line / len(norms), style)
                panel.plot([], label=case, **style)  # the legend's line is opaque
            _shade_law(panel, outcomes)
            panel.set(title=f"partition {partition}", xlabel="step")
        panels[0].set_ylabel("frequency")


def _mark_runs(panel: "Axes", runs: NDArray[np.float64], shift: float, style: MarkerStyle) -> None:
    """Put a few markers along one norm's lines, each on the next run's, since runs may differ.

    `shift`, from 0 to 1, offsets the markers from those of other norms.
    """
    steps = ((np.arange(_MARKS) + shift + 0.1) / (_MARKS + 0.2) * runs.shape[1]).astype(int)
    heights = runs[np.arange(_MARKS) % len(runs), steps]
    panel.plot(
        steps, heights, linestyle="", markeredgecolor="white", markersize=7, zorder=3, **style
    )


def draw_violations(path: StrPath, outcomes: Outcomes) -> None:
    """Plot the share of actions that break the law, by step: each run's, and their mean.

    Args:
        path: The file to write: `.png`, `.svg` or `.pdf`.
        outcomes: The runs of a population that had a law.
    """
    _require_outcomes(outcomes)
    table = outcomes.violations()
    with _titled(path, (8, 4.2), "Share of actions that break the law", outcomes) as figure:
        panel, colour = figure.subplots(), next(colours())
        runs = np.array([run["violations"] for run in outcomes.runs])
        panel.plot(runs.T, color="#999", linewidth=0.4, alpha=max(0.15, len(runs) ** -0.5))
        panel.plot([], color="#999", linewidth=0.8, label="each run")
        panel.plot(table["step"], table["share"], color=colour, linewidth=1.6, label="mean")
        _shade_law(panel, outcomes)
        panel.set(xlabel="step", ylabel="share of actions", ylim=(0, None))


def _shade_law(panel: "Axes", outcomes: Outcomes) -> None:
    """Shade the steps at which a law was in force, if any."""
    if steps := outcomes.in_force:
        panel.axvspan(steps.start, steps.stop, color="#f1e9d2", zorder=0, label="law in force")


def draw_conformity(path: StrPath, outcomes: Outcomes) -> None:
    """Plot conformity by step in each role and state, within partitions and within types.

    Args:
        path: The file to write: `.png`, `.svg` or `.pdf`.
        outcomes: The runs.
    """
    tables = {by: _population_conformity(outcomes, by) for by in ("partition", "type")}
    _draw_by_step(
        path, outcomes, "conformity", "Conformity within partitions and within types", tables
    )


def draw_diversity(path: StrPath, outcomes: Outcomes) -> None:
    """Plot the entropy of the whole population's actions by step, in each role and state.

    Args:
        path: The file to write: `.png`, `.svg` or `.pdf`.
        outcomes: The runs.
    """
    tables = {"": _population_conformity(outcomes, "partition")}
    _draw_by_step(path, outcomes, "diversity", "Diversity of the whole population", tables)


def draw_leads(path: StrPath, outcomes: Outcomes | Settings, count: str = "all") -> None:
    """Plot, as stacked bars, the share of runs in which each norm leads in every partition.

    Args:
        path: The file to write: `.png`, `.svg` or `.pdf`.
        outcomes: The runs of one setting, whose first ten partitions then get bars too; or a
            mapping from labels to the runs of several settings.
        count: Whether to count `"all"` meetings, or only those `"inside"` a partition.
    """
    if isinstance(outcomes, Outcomes):
        first = outcomes
        table = first.leads(count)
        bars = {
            f"partition {name}": table[table["partition"] == name] for name in first.partitions[:10]
        }
        bars["all partitions"] = table[-len(_norms(first)) :]
    else:
        _require_settings(outcomes)
        first = next(iter(outcomes.values()))
        # The table's last rows are those for all partitions together.
        bars = {
            str(label): runs.leads(count)[-len(_norms(runs)) :] for label, runs in outcomes.items()
        }
    what = f"Share of runs in which each norm leads, counting {_MEETINGS[count]}"
    with _titled(path, (max(9, 1.1 * len(bars)), 4.4), what, outcomes) as figure:
        panel, bottoms = figure.subplots(), np.zeros(len(bars))
        shares = np.array([rows["proportion"] for rows in bars.values()]).T
        for case, heights, style in zip(_norms(first), shares, bar_styles(), strict=False):
            panel.bar(list(bars), heights, 0.6, bottoms, label=case, **style)
            bottoms += heights
        panel.bar(list(bars), 1 - bottoms, 0.6, bottoms, color="#e4e4e4", label="no one norm")
        panel.set(ylabel="share of runs", ylim=(0, 1))
        panel.tick_params("x", labelsize=8)


def draw_experiment(path: StrPath, outcomes: Settings) -> None:
    """Plot each norm's frequency and convergence time in several settings.

    One column of panels counts all meetings, and the other only those inside a partition.

    Args:
        path: The file to write: `.png`, `.svg` or `.pdf`.
        outcomes: The runs of each setting, by its label.
    """
    _require_settings(outcomes)
    places = np.arange(len(outcomes))
    labels = [str(label).replace(" ", "\n") for label in outcomes]
    norms = _norms(next(iter(outcomes.values())))
    metrics = (Outcomes.frequency, "frequency"), (Outcomes.convergence, "time")
    what = "Frequency and convergence time by setting"
    with _titled(path, (max(9, 1.6 * len(outcomes)), 7), what, outcomes) as figure:
        panels = figure.subplots(2, 2, sharex=True, sharey="row")
        for column, (count, title) in zip(panels.T, _MEETINGS.items(), strict=True):
            for panel, (metric, name) in zip(column, metrics, strict=True):
                table = pd.concat((metric(runs, count) for runs in outcomes.values()), keys=places)
                shifts = np.linspace(-0.3, 0.3, len(norms) + 2)[1:-1]
                for case, shift, style in zip(norms, shifts, marker_styles(), strict=False):
                    rows = table[table["case"] == case].groupby(level=0)[[name, "std"]].mean()
                    options = {"linestyle": "", "ms": 5, "elinewidth": 0.8, "label": case, **style}
                    panel.errorbar(places + shift, rows[name], rows["std"], **options)
            column[0].set_title(title)
            column[1].set_xticks(places, labels, fontsize=7)
        panels[0, 0].set_ylabel("frequency")
        panels[1, 0].set(ylabel="convergence time", ylim=(0, None))


def draw_network(
    path: StrPath,
    outcomes: Outcomes,
    run: int = 0,
    role: str | None = None,
    state: str | None = None,
) -> None:
    """Draw the network, with a colour for each agent's final action and a shape for its type.

    Nodes stand at their `pos` attribute, or at their names if those are pairs of coordinates, as in
    a grid. Otherwise a spring layout places them, which needs the `graph` extra.

    Args:
        path: The file to write: `.png`, `.svg` or `.pdf`.
        outcomes: The runs.
        run: The index of the run to draw.
        role: The role whose action is shown. By default it is the first.
        state: The state whose action is shown. By default it is the first.

    Raises:
        NormError: If the run, role or state is unknown, or there are over 5,000 agents.
    """
    _require_outcomes(outcomes)
    game, policies = outcomes.game, outcomes.policies(run)
    role, state = role or game.roles[0], state or game.states[0]
    for kind, name, names in (("role", role, game.roles), ("state", state, game.states)):
        if name not in names:
            raise UnknownNameError.among(name, kind, names)
    policies = policies[(policies["role"] == role) & (policies["state"] == state)]
    points, edges = _layout(outcomes, run)
    when = f" when {state}" if len(game.states) > 1 else ""
    what = f"What {role} chooses{when} after run {run}"
    with plotting(path, (7, 7.4), f"{what}\n{outcomes.setting}", legend_columns=3) as figure:
        from matplotlib.collections import LineCollection

        panel, size = figure.subplots(), np.clip(15_000 / len(points), 6, 80)
        lines = LineCollection(
            list(points[edges]), colors="#bbb", linewidths=min(0.6, 1500 / len(edges))
        )
        panel.add_collection(lines).set_zorder(0)
        actions = policies["action"].fillna("undecided")
        for action, colour in (*zip(game.actions, colours(), strict=False), ("undecided", "#999")):
            for kind, shape in zip(game.types, cycle("os^DvP*h"), strict=False):
                shown = ((actions == action) & (policies["type"] == kind)).to_numpy()
                if shown.any():
                    name = f"{action}, {kind}" if len(game.types) > 1 else action
                    label = f"{name} ({shown.sum():,})"
                    x, y = points[shown].T
                    panel.scatter(x, y, size, colour, marker=shape, lw=0, label=label)
        panel.set_axis_off()


def _layout(outcomes: Outcomes, run: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return each agent's position, and the two agents of each edge."""
    assert outcomes.map_of
    (starts, neighbours, _), nodes = outcomes.map_of(run)
    if len(nodes) > _MOST_NODES:
        raise NormError(f"{len(nodes):,} agents are more than a picture's limit of {_MOST_NODES:,}")
    edges = np.column_stack([np.repeat(np.arange(len(nodes)), np.diff(starts)), neighbours])
    edges = np.unique(np.sort(edges, axis=1), axis=0)
    for positions in (list(nodes.values()), list(nodes)):
        if all(map(_is_point, positions)):
            return np.array(positions, float), edges
    nx = import_extra("networkx", "graph", "laying out a network")
    graph = nx.empty_graph(len(nodes))
    graph.add_edges_from(edges.tolist())
    return np.array(list(nx.spring_layout(graph, seed=0).values())), edges


def _is_point(position: Any) -> bool:
    """Return whether a node's name or `pos` is a pair of numbers."""
    return np.shape(position) == (2,) and np.asarray(position).dtype.kind in "iuf"


def _population_conformity(outcomes: Outcomes, by: str) -> pd.DataFrame:
    """Return the conformity and diversity of the whole population at each step."""
    _require_outcomes(outcomes)
    table = outcomes.conformity(by, by_step=True)
    return table[table[by] == "all"]


def _draw_by_step(
    path: StrPath, outcomes: Outcomes, metric: str, what: str, tables: dict[str, pd.DataFrame]
) -> None:
    """Plot the column `metric` by step, with a panel for each role and a marker for each state.

    `tables` go by what their groups are. A second table gets wider, paler lines.
    """
    roles = next(iter(tables.values()))["role"].unique()
    states = outcomes.game.states
    size = max(8, 3.5 * len(roles)), 4.4
    with _titled(path, size, what, outcomes, legend_columns=min(6, len(states))) as figure:
        panels = figure.subplots(1, len(roles), sharey=True, squeeze=False)[0]
        for panel, role in zip(panels, roles, strict=True):
            for line, (state, style) in enumerate(zip(states, marker_styles(), strict=False)):
                for (by, table), alpha in zip(tables.items(), (1, 0.4), strict=False):
                    rows = table[(table["role"] == role) & (table["state"] == state)]
                    if not by:
                        label = state
                    elif len(states) > 1:
                        label = f"{state}, by {by}"
                    else:
                        label = f"by {by}"
                    options = {"alpha": alpha, "lw": 1 if alpha == 1 else 3, "markersize": 8}
                    markers = sparse_markers(line, len(states), len(rows))
                    panel.plot(
                        rows["step"], rows[metric], label=label, **options, **style, **markers
                    )
            _shade_law(panel, outcomes)
            panel.set(title="the roles pooled" if role == "both" else role, xlabel="step")
        panels[0].set(ylabel=metric, ylim=(-0.02, 1.02))


def _titled(
    path: StrPath,
    size: tuple[float, float],
    what: str,
    outcomes: Outcomes | Settings,
    legend_columns: int = 6,
) -> AbstractContextManager["Figure"]:
    """Open a figure whose title is `what`, above the settings that all the outcomes share."""
    first, *others = [outcomes] if isinstance(outcomes, Outcomes) else outcomes.values()
    parts = first.setting.split(", ")
    shared = [part for part in parts if all(part in other.setting.split(", ") for other in others)]
    title = f"{what}\n{', '.join([*shared, counted(len(first.runs), 'run')])}"
    return plotting(path, size, title, legend_columns)


def _norms(outcomes: Outcomes) -> list[str]:
    """Return the game's norms, which by default are all its cases."""
    return list(outcomes.game.norms or outcomes.game.cases)


def _require_outcomes(outcomes: object) -> None:
    """Raise a `NormError` unless this is an `Outcomes`."""
    if not isinstance(outcomes, Outcomes):
        message = f"a plot needs `Outcomes`, not a `{type(outcomes).__name__}`"
        raise NormError(message, "give the path first, and then what `simulate` returned")


def _require_settings(settings: object) -> None:
    """Raise a `NormError` unless this maps at least one label to `Outcomes`."""
    if not isinstance(settings, Mapping) or not settings:
        help = 'as in `{"no law": population.simulate()}`'
        raise NormError("this plot needs the `Outcomes` of one setting or more, by label", help)
    for outcomes in settings.values():
        _require_outcomes(outcomes)
