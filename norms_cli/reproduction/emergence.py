"""The five experiments of the paper on the emergence of norms, by Abeywickrama and others.

Frequencies and times count only the meetings inside a partition, which gives the paper's effects.

Drivers on a network meet in pairs at a T-intersection, and each goes or yields. A *partition* is a
group of drivers in that network. A *case* is the way that a meeting turns out, and in a `GG` case
both go. In GG-ON1 the turning car leaves the gap that the other wants, and is at least as fast. In
GG-CN1 and GG-CN2 it cuts that gap short, though not critically, and is the faster car or the slower
one respectively. A case's *frequency* is its meetings in a step for each driver, and its *time* is
the step at which that settles.

A *variant* is one choice of an experiment's parameters. `EXPERIMENTS`, in
`norms_cli.simulations.experiments`, lists them in order. `p_in` is the chance of an edge inside a
partition, and `p_out` of one across.

A `Sample` is a mean and a deviation over runs. `figure` compares one with a published number, and
`trend` tests a claim that it rises or falls. `as_fitted` marks an agreement that our settings were
chosen to give.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from learners.emergence import Outcomes, plots
from norms_cli.reproduction.comparing import Comparison, Results, Sample, figure, trend
from norms_cli.reproduction.setting import Setting
from norms_cli.simulations.drivers import overlap_level, population_of, run_drivers
from norms_cli.simulations.experiments import settings_of, varying

_PAPERS_RUNS = 100
_MARKS = {1: "", 2: "*"}  # by partition
_FITTED = (
    "A case's figure is its frequency, and its time is the step at which it converges. They are of "
    "partition 1, or with a * of partition 2. The range of distances, which the paper omits, is "
    "fitted to its frequencies."
)


def inter_edges(setting: Setting) -> Results:
    """Section 5.2: the mix of types, and then the edges across partitions.

    The variants are: each partition all of one type; all drivers assertive; 20, 40, 60 and 80%
    assertive; and then 50%, with `p_out` rising from 0.005 to 0.025 in five variants.
    """
    unmixed, assertive, *others = _simulate(setting)
    mixed, across = dict(zip((20, 40, 60, 80), others[:4], strict=True)), others[4:]
    mixed[50], few, many = across[0], across[0], across[-1]
    comparisons = [
        _frequency("unmixed", "0.1892", unmixed, "GG-CN1", 1),
        _frequency("unmixed", "0.1913", unmixed, "GG-CN2", 2),
        _time("unmixed", "59", unmixed, "GG-CN1", 1),
        _time("all assertive", "174", assertive, "GG-ON1", 1),
        *(
            _time(f"{share}% assertive", paper, mixed[share], "GG-ON1", 1)
            for share, paper in {20: "197", 40: "201", 50: "188", 60: "191", 80: "201"}.items()
        ),
        _time("fewest edges", "206", few, "GG-ON1", 1),
        _time("most edges", "77", many, "GG-ON1", 1),
        _time("most edges", "84", many, "GG-ON1", 2),
        _sharing_trend("mixing", "rises", unmixed, mixed[50]),
        _sharing_trend("more edges", "rises", few, many),
        _frequency_trend("more edges", "falls", few, many),
        _time_trend("more edges", "falls", few, many, "GG-ON1"),
    ]
    return Results(comparisons, [_FITTED, _counting_all("more edges", few, many)])


def intra_edges(setting: Setting) -> Results:
    """Section 5.3: the edges inside partitions.

    The five variants have `p_in` rising from 0.005 to 0.025.
    """
    outcomes = _simulate(setting)
    few, many = outcomes[0], outcomes[-1]
    published = {0.005: "0.0893", 0.01: "0.1400", 0.015: "0.1687", 0.02: "0.1805", 0.025: "0.1938"}
    comparisons = [
        *(
            _frequency(f"p_in {chance}", paper, own, "GG-CN2", 1)
            for (chance, paper), own in zip(published.items(), outcomes, strict=True)
        ),
        _time("fewest edges", "115", few, "GG-ON1", 1),
        _time("fewest edges", "125", few, "GG-ON1", 2),
        _time("most edges", "213", many, "GG-ON1", 1),
        _time("most edges", "214", many, "GG-ON1", 2),
        _frequency_trend("more edges", "rises", few, many),
        _time_trend("more edges", "rises", few, many, "GG-ON1"),
    ]
    return Results(comparisons, [_FITTED, _counting_all("more edges", few, many)])


def overlap(setting: Setting) -> Results:
    """Section 5.4: how far the two types' speeds and gaps overlap."""
    low, *_, high = _simulate(setting)
    comparisons = [
        _frequency("low overlap", "0.1128", low, "GG-CN2", 1),
        _frequency("low overlap", "0.1131", low, "GG-CN2", 2),
        _frequency("high overlap", "0.1047", high, "GG-CN2", 2),
        _sharing_trend("more overlap", "falls", low, high),
        _frequency_trend("more overlap", "falls", low, high),
        _time_trend("more overlap", "falls", low, high, "GG-CN2"),
    ]
    return Results(
        comparisons, ["The overlaps are our own, since the paper's Table 4 is not to hand."]
    )


def conformity(setting: Setting) -> Results:
    """Section 5.5: the order of the three states, by conformity and by diversity.

    The states say how far ahead the turning car is: far, near or close. Diversity is the normalised
    entropy of the drivers' actions, and conformity is 1 less that within each partition.
    """
    (outcomes,) = _simulate(setting)
    if setting.picture:
        plots.draw_conformity(setting.picture, outcomes)
    table = outcomes.conformity().query("partition == 'all'")
    rows = {(row["role"], row["state"]): row for row in table.to_dict("records")}

    def sample(metric: str, state: str) -> Sample:
        row = rows["both", state]
        return Sample(row[metric], row[f"{metric}_std"], setting.runs)

    comparisons = [
        trend(f"{metric}, {a} to {b}", paper, sample(metric, a), sample(metric, b), digits=2)
        for metric, paper in (("conformity", "falls"), ("diversity", "rises"))
        for a, b in pairwise(("far", "near", "close"))
    ]
    turning, main_road = (rows[role, "close"]["conformity"] for role in outcomes.game.roles)
    note = (
        "These pool the two roles, as the paper does. That hides a convention: when close, "
        f"conformity is {turning:.2f} among turning cars and {main_road:.2f} on the main road."
    )
    return Results(comparisons, [note])


def five_partitions(setting: Setting) -> Results:
    """Section 5.6: the experiment on edges inside, with five partitions.

    The five variants have `p_in` rising from 0.005 to 0.025. From the first to the last, GG-CN2's
    frequency and GG-ON1's time should both rise.
    """
    few, *_, many = _simulate(setting)
    comparisons = [
        _frequency_trend("more edges", "rises", few, many),
        _time_trend("more edges", "rises", few, many, "GG-ON1"),
    ]
    return Results(comparisons, [_counting_all("more edges", few, many)])


def _simulate(setting: Setting) -> list[Outcomes]:
    """The outcomes of each variant of the experiment. If there are several, it draws them.

    They keep the order of `EXPERIMENTS`, except that they are sorted from the lowest overlap to the
    highest.
    """
    variants = settings_of(setting.name, {})
    variants.sort(key=overlap_level)
    runs = setting.sweep(run_drivers, variants)
    outcomes = [population_of(**x).outcomes(own) for x, own in zip(variants, runs, strict=True)]
    if setting.picture and len(variants) > 1:
        names = ("\n".join(f"{key} {x[key]}" for key in varying(variants)) for x in variants)
        plots.draw_experiment(setting.picture, dict(zip(names, outcomes, strict=True)))
    return outcomes


def _sample(outcomes: Outcomes, table: pd.DataFrame, case: str, partition: int = 1) -> Sample:
    """From a table of frequencies, or of times, which only the runs that converged have."""
    (row,) = table[(table["partition"] == partition) & (table["case"] == case)].to_dict("records")
    runs = round(len(outcomes.runs) * row.get("converged", 1))
    return Sample(row["time" if "time" in row else "frequency"], row["std"], runs)


def _frequency(
    variant: str, paper: str, outcomes: Outcomes, case: str, partition: int
) -> Comparison:
    ours = _sample(outcomes, outcomes.frequency("inside"), case, partition)
    what = f"{variant}: {case}{_MARKS[partition]}"
    return figure(what, paper, ours, _PAPERS_RUNS).as_fitted()


def _time(variant: str, paper: str, outcomes: Outcomes, case: str, partition: int) -> Comparison:
    ours = _sample(outcomes, outcomes.convergence("inside"), case, partition)
    return figure(f"{variant}: {case}{_MARKS[partition]} time", paper, ours, _PAPERS_RUNS)


def _frequency_trend(change: str, paper: str, first: Outcomes, last: Outcomes) -> Comparison:
    before, after = (_sample(x, x.frequency("inside"), "GG-CN2") for x in (first, last))
    return trend(f"{change}: GG-CN2", paper, before, after, digits=3)


def _time_trend(change: str, paper: str, first: Outcomes, last: Outcomes, case: str) -> Comparison:
    before, after = (_sample(x, x.convergence("inside"), case) for x in (first, last))
    return trend(f"{change}: {case} time", paper, before, after, digits=0)


def _sharing_trend(change: str, paper: str, first: Outcomes, last: Outcomes) -> Comparison:
    """The share of runs in which one norm leads in every partition."""
    samples = []
    for outcomes in (first, last):
        share = outcomes.leads("inside").query("partition == 'all'")["proportion"].sum()
        runs = len(outcomes.runs)
        samples.append(Sample.of(np.arange(runs) < round(share * runs)))
    return trend(f"{change}: a shared norm", paper, *samples, digits=2)


def _counting_all(change: str, first: Outcomes, last: Outcomes) -> str:
    before, after = (_sample(x, x.frequency("all"), "GG-CN2").mean for x in (first, last))
    return (
        "Only meetings inside a partition count here. With all meetings counted, "
        f"{change} take GG-CN2's frequency from {before:.3f} to {after:.3f}."
    )
