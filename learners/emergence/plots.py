"""Pictures of conventions as they emerge. Each is saved as `.png`, `.svg` or `.pdf`."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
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

_MOST_PANELS = 5
_MARKS = 8  # along the lines of one norm
_MOST_NODES = 5000
_MEETINGS = {"all": "all meetings", "inside": "only meetings inside a partition"}


def draw_curves(path: StrPath, outcomes: Outcomes, count: str = "all") -> None:
    """Each norm's frequency by step, with a line for each run.

    Runs may settle on rival conventions, and their mean would then be a curve that none follows.
    """
    curves, partitions = outcomes.curves_by_run(count), outcomes.partitions[:_MOST_PANELS]
    what = f"Frequency of each norm, counting {_MEETINGS[count]}"
    with _titled(path, (4 + 3 * len(partitions), 4.2), what, outcomes) as figure:
        panels = figure.subplots(1, len(partitions), sharey=True, squeeze=False)[0]
        opacity = max(0.15, len(curves) ** -0.5)
        for place, (panel, partition) in enumerate(zip(panels, partitions, strict=True)):
            norms = _norms(outcomes)
            for line, (case, looks) in enumerate(zip(norms, marker_styles(), strict=False)):
                runs = curves[:, :, place, outcomes.game.cases.index(case)]
                panel.plot(runs.T, color=looks["color"], linewidth=0.6, alpha=opacity)
                _mark_runs(panel, runs, line / len(norms), looks)
                panel.plot([], label=case, **looks)  # the legend's line is opaque
            _shade_law(panel, outcomes)
            panel.set(title=f"partition {partition}", xlabel="step")
        panels[0].set_ylabel("frequency")


def _mark_runs(panel: "Axes", runs: NDArray[np.float64], shift: float, looks: MarkerStyle) -> None:
    """Put a few markers along some lines. They go to one run after another, as runs may part."""
    steps = ((np.arange(_MARKS) + shift + 0.1) / (_MARKS + 0.2) * runs.shape[1]).astype(int)
    heights = runs[np.arange(_MARKS) % len(runs), steps]
    panel.plot(
        steps, heights, linestyle="", markeredgecolor="white", markersize=7, zorder=3, **looks
    )


def draw_violations(path: StrPath, outcomes: Outcomes) -> None:
    """The share of actions that break the law, by step: each run's, and their mean."""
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
    if steps := outcomes.in_force:
        panel.axvspan(steps.start, steps.stop, color="#f1e9d2", zorder=0, label="law in force")


def draw_conformity(path: StrPath, outcomes: Outcomes) -> None:
    """Conformity by step in each role and state: within partitions, and within types."""
    tables = {by: _of_everyone(outcomes, by) for by in ("partition", "type")}
    _by_step(path, outcomes, "conformity", "Conformity within partitions and within types", tables)


def draw_diversity(path: StrPath, outcomes: Outcomes) -> None:
    """The entropy of the whole population's actions by step, in each role and state."""
    tables = {"": _of_everyone(outcomes, "partition")}
    _by_step(path, outcomes, "diversity", "Diversity of the whole population", tables)


def draw_leads(
    path: StrPath, outcomes: Outcomes | Mapping[Any, Outcomes], count: str = "all"
) -> None:
    """The share of runs in which each norm leads in every partition; for one setting, or several.

    For one, there is also a bar for each partition.
    """
    if isinstance(first := outcomes, Outcomes):
        table = first.leads(count)
        bars = {f"partition {x}": table[table["partition"] == x] for x in first.partitions[:10]}
        bars["all partitions"] = table[-len(_norms(first)) :]
    else:
        first = next(iter((settings := first).values()))
        bars = {str(x): one.leads(count)[-len(_norms(one)) :] for x, one in settings.items()}
    what = f"Share of runs in which each norm leads, counting {_MEETINGS[count]}"
    with _titled(path, (max(9, 1.1 * len(bars)), 4.4), what, outcomes) as figure:
        panel, bottoms = figure.subplots(), np.zeros(len(bars))
        shares = np.array([rows["proportion"] for rows in bars.values()]).T
        for case, some, looks in zip(_norms(first), shares, bar_styles(), strict=False):
            panel.bar(list(bars), some, 0.6, bottoms, label=case, **looks)
            bottoms += some
        panel.bar(list(bars), 1 - bottoms, 0.6, bottoms, color="#e4e4e4", label="no one norm")
        panel.set(ylabel="share of runs", ylim=(0, 1))
        panel.tick_params("x", labelsize=8)


def draw_experiment(path: StrPath, outcomes: Mapping[Any, Outcomes]) -> None:
    """Each norm's frequency and convergence time in each of the named settings, by both counts."""
    places, norms = np.arange(len(outcomes)), _norms(next(iter(outcomes.values())))
    metrics = (Outcomes.frequency, "frequency"), (Outcomes.convergence, "time")
    what = "Frequency and convergence time by setting"
    with _titled(path, (max(9, 1.6 * len(outcomes)), 7), what, outcomes) as figure:
        panels = figure.subplots(2, 2, sharex=True, sharey="row")
        for column, (count, title) in zip(panels.T, _MEETINGS.items(), strict=True):
            for panel, (metric, name) in zip(column, metrics, strict=True):
                table = pd.concat((metric(one, count) for one in outcomes.values()), keys=places)
                shifts = np.linspace(-0.3, 0.3, len(norms) + 2)[1:-1]
                for case, shift, style in zip(norms, shifts, marker_styles(), strict=False):
                    rows = table[table["case"] == case].groupby(level=0)[[name, "std"]].mean()
                    looks = {"linestyle": "", "ms": 5, "elinewidth": 0.8, "label": case, **style}
                    panel.errorbar(places + shift, rows[name], rows["std"], **looks)
            column[0].set_title(title)
            column[1].set_xticks(places, [str(x).replace(" ", "\n") for x in outcomes], fontsize=7)
        panels[0, 0].set_ylabel("frequency")
        panels[1, 0].set(ylabel="convergence time", ylim=(0, None))


def draw_network(
    path: StrPath,
    outcomes: Outcomes,
    run: int = 0,
    role: str | None = None,
    state: str | None = None,
) -> None:
    """Local conventions: each agent in its final action's colour, and in its type's shape.

    `role` and `state` are by default the first. Nodes stand at their `pos`, or at their own two
    coordinates as in a grid; or else a spring layout places them. It needs the `graph` extra.
    """
    game, policies = outcomes.game, outcomes.policies(run)
    role, state = role or game.roles[0], state or game.states[0]
    for kind, name, names in (("role", role, game.roles), ("state", state, game.states)):
        if name not in names:
            raise UnknownNameError.among(name, kind, names)
    policies = policies[(policies["role"] == role) & (policies["state"] == state)]
    points, edges = _layout(outcomes, run)
    what = f"What {role} chooses" + f" when {state}" * (len(game.states) > 1) + f" after run {run}"
    with plotting(path, (7, 7.4), f"{what}\n{outcomes.setting}", legend_columns=3) as figure:
        from matplotlib.collections import LineCollection

        panel, size = figure.subplots(), np.clip(15_000 / len(points), 6, 80)
        lines = LineCollection(points[edges], colors="#bbb", linewidths=min(0.6, 1500 / len(edges)))
        panel.add_collection(lines).set_zorder(0)
        actions = policies["action"].fillna("undecided")
        for action, colour in (*zip(game.actions, colours(), strict=False), ("undecided", "#999")):
            for kind, shape in zip(game.types, "os^DvP*h" * len(game.types), strict=False):
                if (some := ((actions == action) & (policies["type"] == kind)).to_numpy()).any():
                    label = action + f", {kind}" * (len(game.types) > 1) + f" ({some.sum():,})"
                    panel.scatter(*points[some].T, size, colour, marker=shape, lw=0, label=label)
        panel.set_axis_off()


def _layout(outcomes: Outcomes, run: int) -> tuple[Any, Any]:
    """Each agent's position, and the two agents of each edge."""
    assert outcomes.map_of
    (starts, neighbours, _), nodes = outcomes.map_of(run)
    if len(nodes) > _MOST_NODES:
        raise NormError(f"{len(nodes):,} agents are more than a picture's limit of {_MOST_NODES:,}")
    edges = np.column_stack([np.repeat(np.arange(len(nodes)), np.diff(starts)), neighbours])
    edges = np.unique(np.sort(edges, axis=1), axis=0)
    for positions in (list(nodes.values()), list(nodes)):
        if all(np.shape(one) == (2,) and np.asarray(one).dtype.kind in "iuf" for one in positions):
            return np.array(positions, float), edges
    nx = import_extra("networkx", "graph", "laying out a network")
    (graph := nx.empty_graph(len(nodes))).add_edges_from(edges.tolist())
    return np.array(list(nx.spring_layout(graph, seed=0).values())), edges


def _of_everyone(outcomes: Outcomes, by: str) -> pd.DataFrame:
    table = outcomes.conformity(by, by_step=True)
    return table[table[by] == "all"]


def _by_step(
    path: StrPath, outcomes: Outcomes, metric: str, what: str, tables: dict[str, pd.DataFrame]
) -> None:
    """A panel for each role, a marker for each state, and a width of line for each table."""
    roles, states = next(iter(tables.values()))["role"].unique(), outcomes.game.states
    with _titled(
        path, (max(8, 3.5 * len(roles)), 4.4), what, outcomes, min(6, len(states))
    ) as figure:
        panels = figure.subplots(1, len(roles), sharey=True, squeeze=False)[0]
        for panel, role in zip(panels, roles, strict=True):
            for line, (state, style) in enumerate(zip(states, marker_styles(), strict=False)):
                for (by, table), alpha in zip(tables.items(), (1, 0.4), strict=False):
                    rows = table[(table["role"] == role) & (table["state"] == state)]
                    label = ", ".join(
                        [state] * (len(states) > 1 or not by) + [f"by {by}"] * bool(by)
                    )
                    looks = dict[str, object](alpha=alpha, lw=1 if alpha == 1 else 3, markersize=8)
                    looks |= {**style} | sparse_markers(line, len(states), len(rows))
                    panel.plot(rows["step"], rows[metric], label=label, **looks)
            _shade_law(panel, outcomes)
            panel.set(title="the roles pooled" if role == "both" else role, xlabel="step")
        panels[0].set(ylabel=metric, ylim=(-0.02, 1.02))


def _titled(
    path: StrPath,
    size: tuple[float, float],
    what: str,
    outcomes: Outcomes | Mapping[Any, Outcomes],
    legend_columns: int = 6,
) -> AbstractContextManager[Any]:
    """Its title gives the parts of the setting that all the outcomes share."""
    first, *others = [outcomes] if isinstance(outcomes, Outcomes) else outcomes.values()
    parts = first.setting.split(", ")
    shared = [part for part in parts if all(part in one.setting.split(", ") for one in others)]
    title = f"{what}\n{', '.join([*shared, counted(len(first.runs), 'run')])}"
    return plotting(path, size, title, legend_columns)


def _norms(outcomes: Outcomes) -> list[str]:
    return list(outcomes.game.norms or outcomes.game.cases)
