"""The metrics of a population's runs, as tidy DataFrames.

A case is a kind of result that a meeting can have, and the game calls some cases norms. A partition
is a part of the network. The window is the last fifth of the steps, by which a run should have
settled. Kittock's test calls an action a convention if 90% of the agents prefer it. In every table,
`std` is the standard deviation over the runs.
"""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from learners.emergence.conventions import check_conditions, write_conventions
from learners.emergence.meetings import ACTION_1, ACTION_2, AGENT_1, AGENT_2, CASE, STATE_1, STATE_2
from learners.emergence.networks import NamedNetwork
from learners.sweep.folder import Result
from norms_dsl import NormError
from norms_dsl.diagnostics import count as counted
from reasoner.gym.game import Game
from reasoner.io import notebook

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Axes = dict[str, Iterable[Hashable]]  # the labels along each axis of an array, by the axis's name

KITTOCK = 0.9
_IN_A_ROW = 5
LEAST_STEPS = 5 * _IN_A_ROW


class Outcomes:
    """The metrics of a population's runs. `Population.simulate` makes one.

    Several methods take `count`: `"all"` counts every meeting that a partition's agents start, and
    `"inside"` only those within it. Several take `by`, which groups the agents by `"partition"` or
    by `"type"`. A `run` is an index, from 0. `std` is the deviation over the runs.

    Attributes:
        game: The game that was played.
        partitions: The names of the partitions.
        runs: Each run's raw counts.
        setting: A short description of the settings.
        map_of: Gives the network of a run.
        in_force: The steps at which a law held, or None if there was no law.
        steps: The number of steps in a run.
        window: The last fifth of the steps, over which settled figures are averaged.
    """

    def __init__(
        self,
        game: Game,
        partitions: Sequence[Hashable],
        runs: Sequence[Result],
        setting: str = "",
        map_of: Callable[[int], NamedNetwork] | None = None,
        in_force: range | None = None,
    ) -> None:
        self.game, self.partitions, self.runs = game, list(partitions), runs
        self.setting, self.map_of, self.in_force = setting, map_of, in_force
        self.steps = len(runs[0]["cases"])
        self.window = slice(self.steps - self.steps // 5, self.steps)
        self._sizes = self._stack("sizes")

    def curves(self, count: str = "all") -> pd.DataFrame:
        """Return each case's `frequency` by step and partition, averaged over the runs.

        Args:
            count: `"all"` for every meeting that a partition's agents start, or `"inside"` for only
                those within the partition.

        Returns:
            A table with the columns `step`, `partition`, `case`, `frequency` and `std`.
        """
        axes = {"step": range(self.steps), **self._case_axes}
        return _tidy(axes, **_mean_and_std("frequency", self._frequencies(count)))

    def curves_by_run(self, count: str = "all") -> NDArray[np.float64]:
        """Return the frequencies that `curves` averages, by run, step, partition and case.

        Args:
            count: `"all"` for every meeting that a partition's agents start, or `"inside"` for only
                those within the partition.

        Returns:
            An array with those four axes. Each entry is a case's count in one step, divided by the
            number of the partition's agents.
        """
        return np.asarray(self._frequencies(count), np.float64)

    def violations(self) -> pd.DataFrame:
        """Return the `share` of the agents' actions that break the law, at each step.

        They are counted whether or not it is `in_force` then, and whether or not they are caught.

        Raises:
            NormError: If the population had no law.
        """
        if self.in_force is None:
            raise NormError("these runs had no law", "give the `Population` one")
        held = np.isin(np.arange(self.steps), self.in_force)
        shares = _mean_and_std("share", self._stack("violations"))
        return _tidy({"step": range(self.steps)}, **shares, in_force=held)

    def frequency(self, count: str = "all") -> pd.DataFrame:
        """Return each case's settled `frequency` in each partition.

        That is its count in a step divided by the partition's agents, averaged over the window.

        Args:
            count: `"all"` for every meeting that a partition's agents start, or `"inside"` for only
                those within the partition.

        Returns:
            A table with the columns `partition`, `case`, `frequency` and `std`.
        """
        settled = self._frequencies(count, self.window).mean(axis=1)
        return _tidy(self._case_axes, **_mean_and_std("frequency", settled))

    def convergence(self, count: str = "all") -> pd.DataFrame:
        """Return the `time` at which each case's frequency settles in each partition.

        That is the first step to start five in a row within one deviation of the settled frequency.
        Each run is held to its own frequency and deviation, since runs may settle on rival norms.
        `converged` is the share of the runs that have such a step, and `time` is their mean.

        Args:
            count: `"all"` for every meeting that a partition's agents start, or `"inside"` for only
                those within the partition.

        Returns:
            A table with the columns `partition`, `case`, `time`, `std` and `converged`. `time` is
            NaN where no run converged.
        """
        frequencies = self._frequencies(count)
        settled = frequencies[:, self.window]
        mean, deviation = settled.mean(axis=1)[:, None], settled.std(axis=1)[:, None]
        is_near = abs(frequencies - mean) <= deviation + 1e-12
        is_near &= frequencies.any(axis=1, keepdims=True)  # what never happens converges to nothing
        starts = np.asarray(sliding_window_view(is_near, _IN_A_ROW, axis=1).all(axis=-1))
        converged = np.asarray(starts.any(axis=1))
        times = np.where(converged, starts.argmax(axis=1), np.nan)
        return _tidy(
            self._case_axes, **_mean_and_std("time", times), converged=converged.mean(axis=0)
        )

    def leads(self, count: str = "all") -> pd.DataFrame:
        """Return the `proportion` of runs in which each norm is the most frequent, by partition.

        For the partition `all`, it must lead in every partition. A tie is no lead.

        Args:
            count: `"all"` for every meeting that a partition's agents start, or `"inside"` for only
                those within the partition.

        Returns:
            A table with the columns `partition`, `case`, `proportion` and `std`. Its cases are the
            game's norms.
        """
        norms = self.game.norms or self.game.cases
        settled = self._frequencies(count, self.window).mean(axis=1)
        settled = settled[..., [self.game.cases.index(norm) for norm in norms]]
        leads = (settled == settled.max(axis=-1, keepdims=True)) & (settled > 0)
        leads &= leads.sum(axis=-1, keepdims=True) == 1
        leads = np.concatenate([leads, leads.all(axis=1, keepdims=True)], axis=1)
        axes = {"partition": [*self.partitions, "all"], "case": norms}
        return _tidy(axes, **_mean_and_std("proportion", leads))

    def kittock(self, by: str = "partition") -> pd.DataFrame:
        """Return the `share` of agents whose best action this is at the end, by role and state.

        Only agents that can meet someone count. `converged` is the share of the runs in which that
        is 90% or more, which is Kittock's test of a convention. The group `all` is everyone.

        Args:
            by: Whether to group the agents by `"partition"` or by `"type"`.

        Returns:
            A table with the group in a column named by `by`, and then the columns `role`, `state`,
            `action`, `share`, `std` and `converged`.
        """
        groups, other_axis = self._groups(by)
        chosen = _with_total(self._stack("chosen").sum(axis=other_axis), axis=1)
        sizes = _with_total(self._stack("connected").sum(axis=other_axis), axis=1)
        shares = chosen / np.maximum(sizes, 1)[..., None, None, None]
        converged = (shares >= KITTOCK).mean(axis=0)
        game = self.game
        axes: Axes = {by: [*groups, "all"], "role": game.roles, "state": game.states}
        return _tidy(
            axes | {"action": game.actions}, **_mean_and_std("share", shares), converged=converged
        )

    def conformity(self, by: str = "partition", by_step: bool = False) -> pd.DataFrame:
        """Return how alike each group's actions are, by role and state.

        Args:
            by: Whether the groups are partitions or types.
            by_step: Whether to give the figures at each step, and not over the window.

        Returns:
            A table in which `diversity` is the normalised entropy of a group's actions, and
            `conformity` is 1 less that. For the group `all`, conformity is the groups' mean by
            size, and diversity is that of the whole population. The role `both` pools the two.
        """
        groups, other_axis = self._groups(by)
        roles = list(self.game.roles)
        if len(roles) > 1:
            roles.append("both")
        conformities, diversities = [], []
        for run, sizes in zip(self.runs, self._sizes.sum(axis=other_axis), strict=True):
            actions = run["actions"] if by_step else run["actions"][self.window].sum(axis=0)[None]
            actions = _with_total(_with_total(actions.sum(axis=other_axis), axis=1), axis=2)
            entropy = _entropy(actions[:, :, : len(roles)])  # by step, group, role and state
            diversities.append(entropy)
            weights = sizes[:, None, None] * ~np.isnan(entropy[:, :-1])
            with np.errstate(invalid="ignore"):
                mean = np.nansum(entropy[:, :-1] * weights, axis=1) / weights.sum(axis=1)
            conformities.append(1 - np.concatenate([entropy[:, :-1], mean[:, None]], axis=1))
        axes: Axes = {"step": range(self.steps)} if by_step else {}
        axes |= {
            by: [*groups, "all"],
            "role": roles,
            "state": self.game.states,
        }
        return _tidy(
            axes,
            **_mean_and_std("conformity", np.array(conformities), "conformity_std"),
            **_mean_and_std("diversity", np.array(diversities), "diversity_std"),
        )

    def policies(self, run: int = 0) -> pd.DataFrame:
        """Return each agent's final best `action` in a run, by role and state; None if tied.

        Args:
            run: The run's index, from 0.

        Returns:
            A table with the columns `agent`, `role`, `state`, `partition`, `type` and `action`.
        """
        game, result = self.game, self._run(run)
        if "policies" not in result or self.map_of is None:
            raise NormError("this run was saved without its policies", "simulate in a new folder")
        axes = {"agent": self.map_of(run).nodes, "role": game.roles, "state": game.states}
        groups = np.repeat(result["groups"].astype(int), len(game.roles) * len(game.states))
        partitions, types = np.divmod(groups, len(game.types))
        return _tidy(
            axes,
            partition=pd.Series(self.partitions).to_numpy()[partitions],
            type=np.take(list(game.types), types),
            action=np.array([*game.actions, None])[result["policies"]],
        )

    def behaviour(self, run: int = 0) -> pd.DataFrame:
        """Return up to 2,000 rows from a run's last step, with the columns that `to_norm` reads.

        A row is a meeting; or in a game of one role, one agent's part in a meeting.

        Args:
            run: The run's index, from 0.

        Returns:
            A table with a column for each of the game's facts; `<role>_agent`, `<role>_state` and
            `<role>_action` for each role; and `case`.
        """
        game, log = self.game, self._run(run)["log"].T
        facts = self._run(run)["facts"]
        if len(game.roles) == 1:
            swapped = log[[AGENT_2, AGENT_1, STATE_2, STATE_1, ACTION_2, ACTION_1, CASE]]
            log = np.hstack([log, swapped])
            facts = np.tile(facts, 2)
        columns = dict(zip(game.facts, facts, strict=True))
        for place, role in enumerate(game.roles):
            columns[f"{role}_agent"] = log[AGENT_1 + place]
            columns[f"{role}_state"] = np.take(game.states, log[STATE_1 + place])
            columns[f"{role}_action"] = np.take(game.actions, log[ACTION_1 + place])
        return pd.DataFrame(columns | {"case": np.take(game.cases, log[CASE])})

    def decisions(self, run: int = 0) -> pd.DataFrame:
        """Return the `role`, `state` and `action` of each agent in the meetings of `behaviour`.

        A law has the same inputs, so what ARIA learns from this table can become one.

        Args:
            run: The run's index, from 0.

        Returns:
            A table with those three columns, and two rows for each meeting.
        """
        game, log = self.game, self._run(run)["log"]
        return pd.DataFrame(
            {
                "role": np.tile([game.roles[0], game.roles[-1]], len(log)),
                "state": np.take(game.states, log[:, [STATE_1, STATE_2]].ravel()),
                "action": np.take(game.actions, log[:, [ACTION_1, ACTION_2]].ravel()),
            }
        )

    def conventions(self, run: int | None = None) -> pd.DataFrame:
        """Return the actions that pass Kittock's test for the whole population.

        Args:
            run: The run to look at. By default an action must pass in most runs, and no rival
                action may pass in any.
        """
        agreed = self._passing(run).query("converged > 0.5 and not disputed")
        return agreed.drop(columns="disputed").reset_index(drop=True)

    def disputes(self) -> pd.DataFrame:
        """Return the rival conventions: different actions that pass in different runs."""
        return self._passing(None).query("disputed").drop(columns="disputed").reset_index(drop=True)

    def to_norm(self, run: int | None = None) -> str:
        """Return a `.norm` file with a duty for each of the `conventions`, and notes on `disputes`.

        Args:
            run: As for `conventions`.

        Raises:
            NormError: If the game's `conditions` do not match the states that the agents saw.
        """
        check_conditions(self.game, self.behaviour(run or 0))
        disputes, runs = self.disputes(), len(self.runs)
        if run is not None:
            disputes, runs = disputes[:0], 1
        return write_conventions(self.game, self.conventions(run), disputes, runs)

    def _repr_html_(self) -> str:
        frequencies = self.frequency().groupby("case", sort=False)["frequency"].mean()
        passing = self._passing(None)[["role", "state", "action", "converged"]]
        conventions = ((*choice, f"{share:.0%}") for *choice, share in passing.to_numpy())
        return notebook.page(
            notebook.text(f"{self.setting}; {counted(len(self.runs), 'run')}"),
            notebook.table(["role", "state", "convention", "share of runs"], conventions),
            notebook.table(["case", "frequency"], frequencies.map("{:.3f}".format).items()),
        )

    def _passing(self, run: int | None) -> pd.DataFrame:
        """Return the actions that pass Kittock's test in this run, or for None in any run.

        An action is `disputed` if another passes for the same role and state.
        """
        outcomes = self if run is None else Outcomes(self.game, self.partitions, [self._run(run)])
        choices = len(self.game.roles) * len(self.game.states) * len(self.game.actions)
        table = outcomes.kittock().drop(columns="partition").iloc[-choices:].query("converged > 0")
        return table.assign(disputed=table.duplicated(["role", "state"], keep=False))

    def _groups(self, by: str) -> tuple[list[Hashable], int]:
        """Return the groups' names, and the axis that must be summed away to count by them.

        The axis is that of an array by run (or step), partition and type.
        """
        if by not in ("partition", "type"):
            raise NormError(f"groups go by `partition` or by `type`, not by `{by}`")
        return (self.partitions, 2) if by == "partition" else (list(self.game.types), 1)

    @property
    def _case_axes(self) -> Axes:
        """The labels of the axes of a table by partition and case."""
        return {"partition": self.partitions, "case": self.game.cases}

    def _run(self, place: int) -> Result:
        """Return the result of the run at this index. Raises `NormError` if there is none."""
        if place not in range(len(self.runs)):
            raise NormError(f"there is no run {place}: the {len(self.runs)} runs count from 0")
        return self.runs[place]

    def _stack(self, name: str) -> Counts:
        """Stack one array of every run's result, with the runs as the first axis."""
        return np.array([run[name] for run in self.runs])

    def _frequencies(self, count: str, steps: slice = slice(None)) -> Floats:
        """Return the meetings for each agent of a partition, by run, step, partition and case."""
        if count not in ("all", "inside"):
            raise NormError(f"the count is `all` or `inside`, not `{count}`")
        sides = 2 if count == "all" else 1
        cases = np.array([run["cases"][steps, :, :sides].sum(axis=2) for run in self.runs])
        return np.asarray(cases / self._sizes.sum(axis=2)[:, None, :, None])


def _with_total(counts: Counts, axis: int) -> Counts:
    """Append the sum along an axis as one more entry of that axis."""
    return np.concatenate([counts, counts.sum(axis=axis, keepdims=True)], axis=axis)


def _entropy(counts: Counts) -> Floats:
    """Return the entropy of counts along the last axis, scaled to [0, 1]; NaN if all are 0."""
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=-1, keepdims=True)
    entropy = abs((shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=-1))
    return np.asarray(entropy / np.log(counts.shape[-1]))


def _mean_and_std(name: str, by_run: ArrayLike, std: str = "std") -> dict[str, Floats]:
    """Return the mean and the sample deviation over the runs, under the keys `name` and `std`.

    The runs are the first axis. NaNs are skipped, and a figure with too little data is NaN.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        by_run = np.asarray(by_run, float)
        return {name: np.nanmean(by_run, axis=0), std: np.nanstd(by_run, axis=0, ddof=1)}


def _tidy(axes: Mapping[str, Iterable[Hashable]], **columns: ArrayLike) -> pd.DataFrame:
    """Make a table with a row for each combination of the axes' labels, and these columns."""
    labels = [pd.Index(list(axis), tupleize_cols=False) for axis in axes.values()]
    index = pd.MultiIndex.from_product(labels, names=list(axes))
    return pd.DataFrame(
        {name: np.ravel(values) for name, values in columns.items()}, index
    ).reset_index()
