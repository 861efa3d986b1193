"""The table of results, and the learning curves."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.npcgym.runs import Run
from benchmarks.npcgym.tasks import TASKS

Runs = dict[tuple[str, str, int], Run]  # by task, learner and seed

_NAMES = {"ours": "normkit", "peer": "PPO, fixed penalties"}
_STYLES = {"ours": ("tab:blue", "-"), "peer": ("tab:orange", "--")}
_POINTS = 16  # on a curve


def table(runs: Runs) -> str:
    """Each task's published result, and under it each run's."""
    lines = [_line("Task", "Learner", "Steps", "Score", "Violations, by rank")]
    for name, task in TASKS.items():
        own = sorted((key, run) for key, run in runs.items() if key[0] == name)
        if own:
            published = task.published
            figures = f"{published.steps:,}", f"{published.score:,.0f}"
            lines.append(_line(name, "published", *figures, _listed(published.violations)))
        for (_, learner, seed), run in own:
            who = _NAMES[learner] + (f", seed {seed}" if learner == "ours" else "")
            score = f"{run.score:,.0f} ± {run.standard_error:.0f}"
            lines.append(_line(name, who, f"{run.steps:,}", score, _listed(run.violations)))
    return "\n".join(lines)


def _line(task: str, learner: str, steps: str, score: str, violations: str) -> str:
    return f"{task:<13}{learner:<21}{steps:>10}  {score:<12}{violations}"


def _listed(violations) -> str:
    return ", ".join(f"{mean:.3f}" for mean in violations)


def plot_curves(runs: Runs, path: Path) -> None:
    """A column for each task, with the score above and the violations below."""
    names = [name for name in TASKS if any(key[0] == name for key in runs)]
    figure = Figure(figsize=(max(6, 2.9 * len(names)), 5.4), layout="constrained")
    columns = figure.subplots(2, len(names), sharex="col", squeeze=False).T
    legend = {}
    for name, (above, below) in zip(names, columns, strict=True):
        for (task, learner, _), run in runs.items():
            if task == name and run.curve:
                steps, scores, violations = _smoothed(run)
                colour, style = _STYLES[learner]
                (legend[_NAMES[learner]],) = above.plot(steps, scores, style, color=colour)
                below.plot(steps, violations, style, color=colour)
        published = TASKS[name].published
        legend["published, greedy"] = above.axhline(published.score, color="black", ls=":")
        below.axhline(sum(published.violations), color="black", ls=":")
        above.set_title(name)
        below.set_yscale("symlog", linthresh=0.01)
        below.set_yticks([0, 0.01, 0.1, 1], ["0", "0.01", "0.1", "1"])
        below.set(ylim=(0, 5), xlabel="steps of training")
        below.xaxis.set_major_formatter(EngFormatter(sep=""))
    columns[0][0].set_ylabel("score while exploring")
    columns[0][1].set_ylabel("violations an episode")
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)


def _smoothed(run: Run) -> np.ndarray:
    """The steps, scores and violations of a run's curve, as means over a few of its points."""
    parts = np.array_split(np.array(run.curve), min(_POINTS, len(run.curve)))
    means = [np.average(part[:, [0, 2, 3]], axis=0, weights=part[:, 1]) for part in parts]
    return np.transpose(means)
