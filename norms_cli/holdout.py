"""Learning from one split of a table, and how well the graph decides the rows held out."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from learners.aria import AriaClassifier
from learners.aria.fitting import Progress
from norms_cli.terminal import count


@dataclass(frozen=True)
class HoldoutRun:
    """`settings` are the classifier's. The file is to be saved in `folder`."""

    features: pd.DataFrame
    classes: pd.Series
    holdout: float
    settings: dict[str, Any]
    stakeholder: str | None
    excuses: str | None
    folder: Path

    def learn(self, seed: int, progress: Progress | None = None) -> dict[str, Any]:
        """With `progress`, someone is watching, and Ctrl-C keeps the best graph so far."""
        training, held_out = _split(self.classes, self.holdout, seed)
        model = AriaClassifier(**self.settings)
        with suppress(*[KeyboardInterrupt] * bool(progress)):
            model.fit(self.features.loc[training.index], training, progress)
        if not hasattr(model, "optimal_"):  # it came before there was any graph
            raise KeyboardInterrupt

        def accuracy(classes: pd.Series) -> float:
            return float((model.predict(self.features.loc[classes.index]) == classes).mean())

        stake = {"stakeholder": self.stakeholder, "excuses": self.excuses}
        return {
            "edges": model.n_edges_,
            "training_rows": len(training),
            "training_accuracy": accuracy(training),
            "held_out_rows": len(held_out),
            "accuracy": accuracy(held_out) if len(held_out) else None,
            "baseline": float((held_out == training.mode()[0]).mean()) if len(held_out) else None,
            "optimal": model.optimal_,
            "stopped": model.stopped_,
            "columns": model.columns_,
            "left_out": model.left_out_,
            "norm": model.to_norm(self.features, folder=self.folder, **stake),
            "dot": model.to_dot(**stake),
        }


def _split(classes: pd.Series, share: float, seed: int) -> tuple[pd.Series, pd.Series]:
    """The rows to learn from, and those held out: this share of each class, rounded down."""
    shuffled = classes.sample(frac=1, random_state=np.random.default_rng(seed))
    groups = shuffled.groupby(shuffled)
    is_held = groups.cumcount() + 1 <= groups.transform("size") * share
    return shuffled[~is_held].sort_index(), shuffled[is_held].sort_index()


def _is_no_better_than_chance(figures: dict[str, Any]) -> bool:
    """Whether the baseline could have done as well, within two standard errors."""
    rows, baseline = figures["held_out_rows"], figures["baseline"]
    return bool(
        rows and figures["accuracy"] <= baseline + 2 * (baseline * (1 - baseline) / rows) ** 0.5
    )


def describe(figures: dict[str, Any]) -> str:
    lines = [
        f"Learned {count(figures['edges'], 'edge')} from {count(figures['training_rows'], 'row')}, "
        f"and decides {figures['training_accuracy']:.1%} of those rightly."
    ]
    if figures["held_out_rows"]:
        lines.append(
            f"Accuracy on {count(figures['held_out_rows'], 'held-out row')}: "
            f"{figures['accuracy']:.1%}, against {figures['baseline']:.1%} for the majority class."
        )
    else:
        lines.append("No rows were held out, so its accuracy on new ones is not known.")
    if _is_no_better_than_chance(figures):
        lines.append("That is not clearly better, so these arguments may only fit noise.")
    if figures["optimal"]:
        lines.append("Proved optimal: no tree within that size makes fewer errors in training.")
    elif figures["stopped"]:
        unproved = ", not proved optimal" if figures["optimal"] is False else ""
        lines.append(f"This is the best graph so far{unproved}: {figures['stopped']}.")
    return "\n".join(lines)
