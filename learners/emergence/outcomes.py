"""The metrics of a population's runs, as tidy DataFrames. `std` is the spread over the runs."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from learners.emergence.conventions import check_conditions, write_conventions
from learners.emergence.networks import Map
from learners.sweep.folder import Result
from norms_dsl import NormError
from norms_dsl.diagnostics import count as counted
from reasoner.gym.game import Game
from reasoner.io import notebook

KITTOCK = 0.9
_IN_A_ROW = 5
LEAST_STEPS = 5 * _IN_A_ROW


class Outcomes:
    """The `runs` of a `game`. `setting` describes them, and `map_of(run)` gives one's network.

    `count` is `"all"` meetings that a partition's agents start, or only those `"inside"` it.
    `in_force` has the steps at which a law held, if there was one.
    """

    def __init__(
        self,
        game: Game,
        partitions: Sequence[Any],
        runs: Sequence[Result],
        setting: str = "",
        map_of: Callable[[int], Map] | None = None,
        in_force: range | None = None,
    ) -> None:
        self.game, self.partitions, self.runs = game, list(partitions), runs
        self.setting, self.map_of, self.in_force = setting, map_of, in_force
        self.steps = len(runs[0]["cases"])
        self.window = slice(self.steps - self.steps // 5, self.steps)
        self._sizes = self._stack("sizes")

    def curves(self, count: str = "all") -> pd.DataFrame:
        """Each case's frequency at each step."""
        axes = {"step": range(self.steps), **self._case_axes}
        return _tidy(axes, **_spread("frequency", self._frequencies(count)))

    def curves_by_run(self, count: str = "all") -> NDArray[np.float64]:
        """The frequencies that `curves` averages, by run, step, partition and case."""
        return np.asarray(self._frequencies(count), np.float64)

    def violations(self) -> pd.DataFrame:
        """At each step, the `share` of the agents' actions that break the law.

        They are counted whether or not it is `in_force` then, and whether or not they are caught.
        """
        if self.in_force is None:
            raise NormError("these runs had no law", "give the `Population` one")
        held = np.isin(np.arange(self.steps), self.in_force)
        shares = _spread("share", self._stack("violations"))
        return _tidy({"step": range(self.steps)}, **shares, in_force=held)

    def frequency(self, count: str = "all") -> pd.DataFrame:
        """A case's count in a step over the partition's agents, averaged over the window."""
        settled = self._frequencies(count, self.window).mean(axis=1)
        return _tidy(self._case_axes, **_spread("frequency", settled))

    def convergence(self, count: str = "all") -> pd.DataFrame:
        """The first step to start five in a row within one deviation of the settled frequency.

        Each run is held to its own frequency and deviation, since runs may settle on rival norms.
        `converged` is the share of the runs that have such a step; `time` is their mean.
        """
        frequencies = self._frequencies(count)
        settled = frequencies[:, self.window]
        mean, deviation = settled.mean(axis=1)[:, None], settled.std(axis=1)[:, None]
        is_near = abs(frequencies - mean) <= deviation + 1e-12
        is_near &= frequencies.any(axis=1)[:, None]  # what never happens converges to nothing
        starts: Any = sliding_window_view(is_near, _IN_A_ROW, axis=1).all(axis=-1)
        times = np.where(converged := starts.any(axis=1), starts.argmax(axis=1), np.nan)
        return _tidy(self._case_axes, **_spread("time", times), converged=converged.mean(axis=0))

    def leads(self, count: str = "all") -> pd.DataFrame:
        """The proportion of runs in which each norm is the most frequent one.

        For the partition `all`, it must lead in every partition. A tie is no lead.
        """
        norms = self.game.norms or self.game.cases
        settled = self._frequencies(count, self.window).mean(axis=1)
        settled = settled[..., [self.game.cases.index(norm) for norm in norms]]
        leads = (settled == settled.max(axis=-1, keepdims=True)) & (settled > 0)
        leads &= leads.sum(axis=-1, keepdims=True) == 1
        leads = np.concatenate([leads, leads.all(axis=1, keepdims=True)], axis=1)
        axes = {"partition": [*self.partitions, "all"], "case": norms}
        return _tidy(axes, **_spread("proportion", leads))

    def kittock(self, by: str = "partition") -> pd.DataFrame:
        """Of the agents that have a neighbour, the share whose best action this is at the end.

        `converged` is the share of the runs in which that is 90% or more: Kittock's test.
        """
        groups, other = self._groups(by)
        chosen, sizes = (
            _with_total(one.sum(axis=other), axis=1)
            for one in (self._stack("chosen"), self._stack("connected"))
        )
        shares = chosen / np.maximum(sizes, 1)[..., None, None, None]
        game, converged = self.game, (shares >= KITTOCK).mean(axis=0)
        axes = {by: [*groups, "all"], "role": game.roles, "state": game.states}
        return _tidy(
            axes | {"action": game.actions}, **_spread("share", shares), converged=converged
        )

    def conformity(self, by: str = "partition", by_step: bool = False) -> pd.DataFrame:
        """1 less the normalised entropy of a group's actions, over the window or at each step.

        Groups are partitions or types. For the group `all`, conformity is their mean by size,
        and diversity is the entropy of the whole population. The role `both` pools the two.
        """
        (groups, other), roles = self._groups(by), list(self.game.roles)
        roles += ["both"] * (len(roles) > 1)
        conformities, diversities = [], []
        for run, sizes in zip(self.runs, self._sizes.sum(axis=other), strict=True):
            actions = run["actions"] if by_step else run["actions"][self.window].sum(axis=0)[None]
            actions = _with_total(_with_total(actions.sum(axis=other), axis=1), axis=2)
            actions = actions[:, :, : len(roles)]
            diversities.append(entropy := _entropy(actions))
            weights = sizes[:, None, None] * ~np.isnan(entropy[:, :-1])
            with np.errstate(invalid="ignore"):
                mean = np.nansum(entropy[:, :-1] * weights, axis=1) / weights.sum(axis=1)
            conformities.append(1 - np.concatenate([entropy[:, :-1], mean[:, None]], axis=1))
        axes: dict[str, Any] = {"step": range(self.steps)} if by_step else {}
        axes |= {
            by: [*groups, "all"],
            "role": roles,
            "state": self.game.states,
        }
        return _tidy(
            axes,
            **_spread("conformity", np.array(conformities), "conformity_std"),
            **_spread("diversity", np.array(diversities), "diversity_std"),
        )

    def policies(self, run: int = 0) -> pd.DataFrame:
        """Each agent's best action at the end of a run, by role and state; None for a tie."""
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
        """Up to 2,000 rows from a run's last step, with the columns that `to_norm` reads.

        A row is a meeting; or in a game of one role, one agent's part in a meeting.
        """
        game, log = self.game, self._run(run)["log"].T
        facts = self._run(run)["facts"]
        if len(game.roles) == 1:
            log, facts = np.hstack([log, log[[1, 0, 3, 2, 5, 4, 6]]]), np.tile(facts, 2)
        columns = dict(zip(game.facts, facts, strict=True))
        for place, role in enumerate(game.roles):
            columns[f"{role}_agent"] = log[place]
            columns[f"{role}_state"] = np.take(game.states, log[2 + place])
            columns[f"{role}_action"] = np.take(game.actions, log[4 + place])
        return pd.DataFrame(columns | {"case": np.take(game.cases, log[6])})

    def decisions(self, run: int = 0) -> pd.DataFrame:
        """Each agent's part in the meetings of `behaviour`: its `role`, `state` and `action`.

        A law has the same inputs, so what ARIA learns from this table can become one.
        """
        game, log = self.game, self._run(run)["log"]
        return pd.DataFrame(
            {
                "role": np.tile([game.roles[0], game.roles[-1]], len(log)),
                "state": np.take(game.states, log[:, 2:4].ravel()),
                "action": np.take(game.actions, log[:, 4:6].ravel()),
            }
        )

    def conventions(self, run: int | None = None) -> pd.DataFrame:
        """What passes Kittock's test for the whole population: in this run; or else in most runs,
        with no rival that passes in any.
        """
        agreed = self._passing(run).query("converged > 0.5 and not disputed")
        return agreed.drop(columns="disputed").reset_index(drop=True)

    def disputes(self) -> pd.DataFrame:
        """The rival conventions: those on which the runs disagree."""
        return self._passing(None).query("disputed").drop(columns="disputed").reset_index(drop=True)

    def to_norm(self, run: int | None = None) -> str:
        """A `.norm` file with a duty for each of the `conventions`, and a note of `disputes`."""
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
        """What passes Kittock's test in any run; `disputed` if another action does in another."""
        outcomes = self if run is None else Outcomes(self.game, self.partitions, [self._run(run)])
        choices = len(self.game.roles) * len(self.game.states) * len(self.game.actions)
        table = outcomes.kittock().drop(columns="partition").iloc[-choices:].query("converged > 0")
        return table.assign(disputed=table.duplicated(["role", "state"], keep=False))

    def _groups(self, by: str) -> tuple[list[Any], int]:
        """Their names; and the axis to sum over, of counts by run or step, partition and type."""
        if by not in ("partition", "type"):
            raise NormError(f"groups go by `partition` or by `type`, not by `{by}`")
        return (self.partitions, 2) if by == "partition" else (list(self.game.types), 1)

    @property
    def _case_axes(self) -> dict[str, Any]:
        return {"partition": self.partitions, "case": self.game.cases}

    def _run(self, place: int) -> Result:
        if place not in range(len(self.runs)):
            raise NormError(f"there is no run {place}: the {len(self.runs)} runs count from 0")
        return self.runs[place]

    def _stack(self, name: str) -> Any:
        return np.array([run[name] for run in self.runs])

    def _frequencies(self, count: str, steps: slice = slice(None)) -> Any:
        """By run, step, partition and case."""
        if count not in ("all", "inside"):
            raise NormError(f"the count is `all` or `inside`, not `{count}`")
        sides = 2 if count == "all" else 1
        cases = np.array([run["cases"][steps, :, :sides].sum(axis=2) for run in self.runs])
        return cases / self._sizes.sum(axis=2)[:, None, :, None]


def _with_total(counts: Any, axis: int) -> Any:
    return np.concatenate([counts, counts.sum(axis=axis, keepdims=True)], axis=axis)


def _entropy(counts: Any) -> Any:
    """Over the last axis, from 0 to 1; NaN where there are no counts."""
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=-1, keepdims=True)
    return abs((shares * np.log(np.where(shares > 0, shares, 1))).sum(-1)) / np.log(
        counts.shape[-1]
    )


def _spread(name: str, by_run: Any, std: str = "std") -> dict[str, Any]:
    """The mean and the sample deviation over the first axis. Either is NaN if it has no data."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        by_run = np.asarray(by_run, float)
        return {name: np.nanmean(by_run, axis=0), std: np.nanstd(by_run, axis=0, ddof=1)}


def _tidy(axes: Mapping[str, Any], **columns: Any) -> pd.DataFrame:
    labels = [pd.Index(list(axis), tupleize_cols=False) for axis in axes.values()]
    index = pd.MultiIndex.from_product(labels, names=list(axes))
    return pd.DataFrame({name: one.ravel() for name, one in columns.items()}, index).reset_index()
