"""How well a learned graph decides rows that it has not seen."""

from typing import Any

import numpy as np
import pandas as pd

from learners.aria import AriaClassifier
from norms_cli.terminal import count


def split(classes: pd.Series, share: float, seed: int) -> tuple[pd.Series, pd.Series]:
    """The rows to learn from, and those held out: this share of each class, rounded down."""
    shuffled = classes.sample(frac=1, random_state=np.random.default_rng(seed))
    groups = shuffled.groupby(shuffled)
    is_held = groups.cumcount() + 1 <= groups.transform("size") * share
    return shuffled[~is_held].sort_index(), shuffled[is_held].sort_index()


def assess(
    model: AriaClassifier, features: pd.DataFrame, training: pd.Series, held_out: pd.Series
) -> dict[str, Any]:
    """The baseline always gives the class that is commonest in training."""
    majority = training.mode()[0]

    def accuracy(classes: pd.Series) -> float:
        return float((model.predict(features.loc[classes.index]) == classes).mean())

    return {
        "edges": model.n_edges_,
        "training_rows": len(training),
        "training_accuracy": accuracy(training),
        "held_out_rows": len(held_out),
        "accuracy": accuracy(held_out) if len(held_out) else None,
        "baseline": float((held_out == majority).mean()) if len(held_out) else None,
        "optimal": model.optimal_,
        "stopped": model.stopped_,
    }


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
    if figures["optimal"]:
        lines.append("Proved optimal: no tree within that size makes fewer errors in training.")
    elif figures["stopped"]:
        unproved = ", not proved optimal" if figures["optimal"] is False else ""
        lines.append(f"This is the best graph so far{unproved}: {figures['stopped']}.")
    return "\n".join(lines)
