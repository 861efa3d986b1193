"""The intersection's results: as JSON, on the terminal, and as files.

A *setting* is one choice of the simulation's options, and its `Outcomes` hold the runs of all its
seeds. A *partition* is a group of agents in the network. A *case*, such as `GG-CN2`, is one of the
paper's outcomes of a meeting. `count` says which meetings are counted: "all", or only those
"inside" a partition.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from learners.emergence import Outcomes, plots
from norms_cli.options.sweep import RunResult
from norms_cli.simulations.experiments import Setting, varying
from norms_cli.terminal import say, say_table
from norms_dsl.diagnostics import count as counted
from reasoner.io.files import write_text
from reasoner.tables.writing import write_table

_TABLES = (
    "frequency",
    "convergence",
    "leads",
    "kittock",
    "conformity_by_partition",
    "conformity_by_type",
    "behaviour",
    "decisions",
)
FILES = (
    *(f"{name}.csv" for name in _TABLES),
    "conventions.norm",
    "curves.png",
    "conformity.png",
    "diversity.png",
    "leads.png",
    "experiment.png",
    "violations.csv",
    "violations.png",
)
_PERIODS = {"before": "before it", "during": "under it", "after": "after its repeal"}


def summarise(settings: list[Setting], outcomes: Sequence[Outcomes], count: str) -> RunResult:
    """Return the JSON summary, with each setting's figures under "results".

    Those are means over runs and partitions. The "frequency" at the top is also over the settings.
    """
    results = [
        setting | _figures(outcome, count)
        for setting, outcome in zip(settings, outcomes, strict=True)
    ]
    overall = pd.DataFrame([result["frequency"] for result in results]).mean().to_dict()
    return {"frequency": overall, "count": count, "runs": len(outcomes[0].runs), "results": results}


def _figures(outcomes: Outcomes, count: str) -> RunResult:
    """Return one setting's figures, most of them by case or by state."""

    def by(key: str, table: pd.DataFrame, column: str) -> dict[Hashable, float | None]:
        """Return a column's mean for each value of the `key` column, with None for NaN."""
        means = table.groupby(key, sort=False)[column].mean()
        return {name: None if pd.isna(mean) else mean for name, mean in means.items()}

    frequency, leads = outcomes.frequency(count), outcomes.leads(count)
    everywhere = leads["partition"] == "all"
    pooled = outcomes.conformity().query("partition == 'all' and role == 'both'")
    return {
        "frequency": by("case", frequency, "frequency"),
        "std": by("case", frequency, "std"),
        "convergence_time": by("case", outcomes.convergence(count), "time"),
        "leads": by("case", leads[~everywhere], "proportion"),
        "same_norm": float(leads["proportion"][everywhere].sum()),
        "conformity": by("state", pooled, "conformity"),
        "diversity": by("state", pooled, "diversity"),
        "conventions": outcomes.conventions().drop(columns="std").to_dict("records"),
        "disputes": outcomes.disputes().drop(columns="std").to_dict("records"),
        **({"violations": _violations(outcomes)} if outcomes.in_force else {}),
    }


def _violations(outcomes: Outcomes) -> dict[str, float]:
    """The share of actions that break the law, over the last fifth of each period."""
    assert outcomes.in_force is not None
    shares = outcomes.violations()["share"].to_numpy()
    periods = np.split(shares, [outcomes.in_force.start, outcomes.in_force.stop])
    return {
        name: float(period[-math.ceil(len(period) / 5) :].mean())
        for name, period in zip(_PERIODS, periods, strict=True)
        if len(period)
    }


def show(summary: RunResult, first: Outcomes) -> None:
    """Print a summary. The outcomes of the `first` setting say which steps were counted."""
    results = summary["results"]
    if len(results) == 1:
        _show_one(results[0])
    else:
        _show_many(results)
    meetings = "all meetings" if summary["count"] == "all" else "only meetings inside a partition"
    steps = f"steps {first.window.start} to {first.steps - 1}"
    say(f"Means over {steps} of {counted(summary['runs'], 'run')}, counting {meetings}.")


def _show_one(result: RunResult) -> None:
    """Print a single setting's figures in full."""
    rows = [["case", "frequency", "std", "converged at", "leads in"]]
    for case, frequency in result["frequency"].items():
        figures = result["std"][case], result["convergence_time"][case], result["leads"].get(case)
        rows.append([case, f"{frequency:.3f}", *map(_shown, figures, (".3f", ".0f", ".0%"))])
    say_table(rows, numeric=range(1, 5))
    say(f"One norm leads in every partition in {result['same_norm']:.0%} of the runs.")
    states = (f"{state} {_shown(mean, '.2f')}" for state, mean in result["conformity"].items())
    say(f"Conformity, with the roles pooled: {', '.join(states)}.")
    if violations := result.get("violations"):
        shares = (f"{share:.2%} {_PERIODS[period]}" for period, share in violations.items())
        say(f"Actions against the law: {', '.join(shares)}.")
    heading = "Conventions, which 90% of the agents share:"
    say(heading if result["conventions"] else f"{heading} none")
    habit = "when {state}, {role} chooses {action}"
    for convention in result["conventions"]:
        say(f"  {habit.format(**convention)}, in {convention['converged']:.0%} of the runs")
    for dispute in result["disputes"]:
        say(f"  the runs disagree: {habit.format(**dispute)} in {dispute['converged']:.0%}")


def _show_many(results: list[RunResult]) -> None:
    """Print a row of the main figures for each setting, led by the options that vary."""
    names = varying(results)
    cases = ("GG-ON1", "GG-CN1", "GG-CN2")
    rows = [[*names, *cases, "GG-ON1 converged at", "GG-CN2 leads in", "same norm in"]]
    for result in results:
        figures = (
            result["convergence_time"]["GG-ON1"],
            result["leads"]["GG-CN2"],
            result["same_norm"],
        )
        frequencies = (f"{result['frequency'][case]:.3f}" for case in cases)
        shown = map(_shown, figures, (".0f", ".0%", ".0%"))
        rows.append([*(str(result[name]) for name in names), *frequencies, *shown])
    say_table(rows, numeric=range(len(names), len(rows[0])))


def _shown(figure: float | None, form: str) -> str:
    return "" if figure is None else format(figure, form)


def save_results(
    folder: Path, settings: list[Setting], outcomes: Sequence[Outcomes], count: str
) -> None:
    """Write the tables, the pictures and `conventions.norm` in `folder`.

    Most tables cover all the settings. The files that can show only one setting show the first.
    """

    def gather(table_of: Callable[[Outcomes], pd.DataFrame]) -> pd.DataFrame:
        """Stack a table from each setting's outcomes, with the setting in the first columns."""
        keys = [tuple(setting.values()) for setting in settings]
        table = pd.concat(map(table_of, outcomes), keys=keys, names=list(settings[0]))
        return table.reset_index(list(settings[0])).reset_index(drop=True)

    def both_counts(metric: Callable[[Outcomes, str], pd.DataFrame]) -> pd.DataFrame:
        """Gather a metric under both ways of counting meetings, which a `count` column names."""

        def table_of(outcome: Outcomes) -> pd.DataFrame:
            return pd.concat(metric(outcome, way).assign(count=way) for way in ("all", "inside"))

        return gather(table_of)

    tables = {
        "frequency": both_counts(Outcomes.frequency),
        "convergence": both_counts(Outcomes.convergence),
        "leads": both_counts(Outcomes.leads),
        "kittock": gather(Outcomes.kittock),
        "conformity_by_partition": gather(Outcomes.conformity),
        "conformity_by_type": gather(lambda outcome: outcome.conformity("type")),
        "behaviour": outcomes[0].behaviour(),
        "decisions": outcomes[0].decisions(),
    }
    for name in _TABLES:
        write_table(folder / f"{name}.csv", [tables[name]])
    write_text(folder / "conventions.norm", outcomes[0].to_norm())
    plots.draw_curves(folder / "curves.png", outcomes[0], count)
    plots.draw_conformity(folder / "conformity.png", outcomes[0])
    plots.draw_diversity(folder / "diversity.png", outcomes[0])
    if outcomes[0].in_force:
        write_table(folder / "violations.csv", [gather(Outcomes.violations)])
        plots.draw_violations(folder / "violations.png", outcomes[0])
    names = [
        "\n".join(f"{key} {setting[key]}" for key in varying(settings)) for setting in settings
    ]
    named = dict(zip(names, outcomes, strict=True))
    plots.draw_leads(folder / "leads.png", named if len(settings) > 1 else outcomes[0], count)
    if len(settings) > 1:
        plots.draw_experiment(folder / "experiment.png", named)
