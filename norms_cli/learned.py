"""Printing the results of `norm learn`.

It learns a graph of arguments, whose size is its number of edges. A run's *figures* are the
dictionary that `commands.learn.learn` returns for one seed.
"""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from norms_cli.options.sweep import RunResult, say_runs
from norms_cli.terminal import say, say_command, say_exactly, say_table
from norms_dsl.diagnostics import count

FIGURES = {"accuracy": ".1%", "baseline": ".1%", "training_accuracy": ".1%", "edges": ".3g"}


def show_learned(summary: RunResult, output: str | None, table: Sequence[str]) -> None:
    """Print the accuracy of the first run, and then its `.norm` text or how to use its file.

    Args:
        summary: What `Sweep.summarise` returned. Several runs are also listed in a table.
        output: The file that was written. With none, the `.norm` text goes to standard output, and
            so the figures go to standard error.
        table: The table to name in the suggested `norm audit` command.
    """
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


def _describe(figures: RunResult) -> str:
    """Return sentences on a run's size and accuracy, and on how its search ended."""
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
    if rows:
        standard_error = (baseline * (1 - baseline) / rows) ** 0.5
        if figures["accuracy"] <= baseline + 2 * standard_error:
            lines.append("That is not clearly better, so these arguments may only fit noise.")
    if figures["optimal"]:
        lines.append("Proved optimal: no tree within that size makes fewer errors in training.")
    elif figures["stopped"]:
        unproved = ", not proved optimal" if figures["optimal"] is False else ""
        lines.append(f"This is the best graph so far{unproved}: {figures['stopped']}.")
    return "\n".join(lines)


def _say_classes(classes: dict[str, RunResult]) -> None:
    """Print a table of each class's precision and recall, if there are any classes."""
    rows = [
        [name, f"{scores['rows']:,}", _percent(scores["precision"]), _percent(scores["recall"])]
        for name, scores in classes.items()
    ]
    if rows:
        say()
        say_table([["class", "rows", "precision", "recall"], *rows], numeric=(1, 2, 3))


def _say_sizes(figures: RunResult) -> None:
    """Print a table that compares the graph with a smaller and a larger one, if any were found."""
    graphs = {
        "smaller": figures.get("smaller"),
        "this one": figures,
        "larger": figures.get("larger"),
    }
    rows = [
        [
            name,
            str(graph["edges"]),
            _percent(graph["training_accuracy"]),
            _percent(graph["accuracy"]),
            _option_for(graph),
        ]
        for name, graph in graphs.items()
        if graph
    ]
    if len(rows) > 1:
        say()
        say_table([["graph", "edges", "training", "held out", "option"], *rows], numeric=(1, 2, 3))
    if figures.get("smaller") and len(figures["classes"]) > 2:
        say("`--max-edges` is for each class.")


def _option_for(graph: RunResult) -> str:
    """Return the option that would give this other graph; or "" for the one that was learned."""
    if "value" not in graph:
        return ""
    return f"--{graph['parameter'].replace('_', '-')} {graph['value']:g}"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
