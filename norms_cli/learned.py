"""What `norm learn` says of the graph that it has learned."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

from norms_cli.options.sweep import say_runs
from norms_cli.terminal import say, say_command, say_exactly, say_table
from norms_dsl.diagnostics import count

FIGURES = {"accuracy": ".1%", "baseline": ".1%", "training_accuracy": ".1%", "edges": ".3g"}


def show_learned(summary: dict[str, Any], output: str | None, table: Sequence[str]) -> None:
    """With no `output`, the file is the result, and the figures are messages."""
    first = summary["runs"][0]
    with redirect_stdout(sys.stdout if output else sys.stderr):
        if len(summary["runs"]) > 1:
            say_runs(summary, FIGURES)
            say(f"The file is that of seed {first['seed']}.")
        say(_describe(first))
        _say_classes(first.get("classes", {}))
        _say_sizes(first)
        say()
    if output:
        audit = ["norm", "audit", output, *table, "--arguments", "-o", "labels.csv"]
        say_command(f"Wrote {output}. For each row:", audit)
    else:
        say_exactly(first["norm"].rstrip())


def _describe(figures: dict[str, Any]) -> str:
    lines = [
        f"Learned {count(figures['edges'], 'edge')} from {count(figures['training_rows'], 'row')}, "
        f"and decides {figures['training_accuracy']:.1%} of those rightly."
    ]
    if rows := figures["held_out_rows"]:
        lines.append(
            f"Accuracy on {count(rows, 'held-out row')}: "
            f"{figures['accuracy']:.1%}, against {figures['baseline']:.1%} for the majority class."
        )
    else:
        lines.append("No rows were held out, so its accuracy on new ones is not known.")
    baseline = figures["baseline"]
    if rows and figures["accuracy"] <= baseline + 2 * (baseline * (1 - baseline) / rows) ** 0.5:
        lines.append("That is not clearly better, so these arguments may only fit noise.")
    if figures["optimal"]:
        lines.append("Proved optimal: no tree within that size makes fewer errors in training.")
    elif figures["stopped"]:
        unproved = ", not proved optimal" if figures["optimal"] is False else ""
        lines.append(f"This is the best graph so far{unproved}: {figures['stopped']}.")
    return "\n".join(lines)


def _say_classes(classes: dict[str, dict[str, Any]]) -> None:
    rows = [
        [name, f"{one['rows']:,}", _percent(one["precision"]), _percent(one["recall"])]
        for name, one in classes.items()
    ]
    if rows:
        say()
        say_table([["class", "rows", "precision", "recall"], *rows], numeric=(1, 2, 3))


def _say_sizes(figures: dict[str, Any]) -> None:
    graphs = {
        "smaller": figures.get("smaller"),
        "this one": figures,
        "larger": figures.get("larger"),
    }
    rows = [
        [
            name,
            str(one["edges"]),
            _percent(one["training_accuracy"]),
            _percent(one["accuracy"]),
            _option_for(one),
        ]
        for name, one in graphs.items()
        if one
    ]
    if len(rows) > 1:
        say()
        say_table([["graph", "edges", "training", "held out", "option"], *rows], numeric=(1, 2, 3))
    if figures.get("smaller") and len(figures["classes"]) > 2:
        say("`--max-edges` is for each class.")


def _option_for(size: dict[str, Any]) -> str:
    return f"--{size['parameter'].replace('_', '-')} {size['value']:g}" if "value" in size else ""


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
