"""`norm learn`: learning a graph of arguments that makes the decisions in a table.

A *case* is a group of rows that are held out together. A *stake* has the arguments written as a
stakeholder's, who joins an existing `.norm` file and excuses one of its norms.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import click

from norms_cli.learned import FIGURES, show_learned
from norms_cli.options import common
from norms_cli.options.declaring import option
from norms_cli.options.sweep import RunResult, Sweep, digest, sweep_options
from norms_cli.terminal import FINE, INTERRUPTED, progress_bar, say_json, warn
from norms_cli.user_imports import use_ours
from norms_dsl import NormError, Program, load_file
from norms_dsl.diagnostics import listing
from reasoner.core.inputs.spelling import loose
from reasoner.io.dot import check_picture, draw
from reasoner.io.files import check_file, refuse_to_overwrite, write_text

if TYPE_CHECKING:
    from learners.aria import Decisions
    from learners.aria.holdout import CaseChoice

_PRESETS = ("default", "aria", "n-aria", "bipolar")
_COLUMNS = ("target", "positive", "ignore", "categorical", "numeric")
_MEASURED = ("training_rows", "training_accuracy", "held_out_rows", "accuracy", "baseline")


class Stake(TypedDict):
    """The values of `--stakeholder` and `--excuses`."""

    stakeholder: str | None
    excuses: str | None


@click.command("learn")
@click.argument("table", nargs=-1, required=True)
@option("--target COLUMN", "The column of decisions.", required=True)
@option("--positive VALUE...", "A decision to learn, against the rest.")
@option("-o --output OUT.norm", "Write the file here, not to the screen.")
@option("--graph OUT.svg", "Draw the graph, as .svg, .png, .pdf or .dot.")
@option("--stakeholder NAME", "Write the arguments as this stakeholder's.")
@option("--include BASE.norm", "The file that the stakeholder joins.")
@option("--excuses NORM", "The norm that does not apply on positive rows.")
@option("--ignore COLUMN...", "Do not learn from this column.")
@option("--case COLUMN", "Rows that share this column's value are held out together.")
@option("--no-case", "Each row is a case of its own.")
@option("--categorical COLUMN...", "Its numbers are only names.")
@option("--numeric COLUMN...", "Its cells are numbers, even if they look like codes.")
@option("--class-weight CLASS=X...", "What its errors count for; or `balanced`.")
@option("--holdout SHARE", "Share to test on.", click.FloatRange(0, 1, max_open=True), default=0.3)
@sweep_options(runs=1)
@option("--preset", "The last three are the thesis's variants.", _PRESETS, default="default")
@option("--edge-cost X", "Over 1 gives smaller graphs.", click.FloatRange(0))
@option("--bins N", "Equal bins for numbers.", click.IntRange(2, 100))
@option("--iterations N", type=click.IntRange(1), default=100)
@option("--max-edges N", "For each class.  [default: 100; 30 for a preset]", click.IntRange(1))
@option(
    "--exact K", "Find the tree of at most K edges with the fewest errors.", click.IntRange(1, 30)
)
@option("--time-limit S", "Then keep the best graph so far.", common.SECONDS, default=300)
@common.reading
@common.json
def command(
    table: tuple[str, ...],
    output: str | None,
    graph: str | None,
    holdout: float,
    no_case: bool,
    class_weight: tuple[str, ...],
    stakeholder: str | None,
    excuses: str | None,
    reading: common.Reading,
    plan: Sweep,
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn a small .norm file that makes the decisions in a table.

    Ctrl-C keeps the best graph so far, and exits 130.
    """
    use_ours("learners")
    from learners.aria import read_decisions
    from learners.aria.fitting import INTERRUPTED as BY_CTRL_C
    from learners.aria.holdout import CaseChoice, case_columns, case_warnings, column_warnings

    columns = {key: settings.pop(key) for key in _COLUMNS}
    named_case = settings.pop("case")
    if named_case and no_case:
        raise NormError("`--case` and `--no-case` contradict each other", "give one of them")
    case: CaseChoice = False if no_case else named_case
    columns["ignore"] = [name for name in columns["ignore"] if name != case]
    stake = Stake(stakeholder=stakeholder, excuses=excuses)
    if plan.out and plan.out.lower().endswith(".norm"):
        raise NormError("`--out` is a folder for the runs", "name the learned file with `-o`")
    base = _base(settings["include"], stakeholder, excuses)
    _check_outputs(output, graph, plan, inputs=[*table, *(base.paths if base else ())])

    decisions = read_decisions(reading.table(table), **columns, include=settings["include"])
    if base and (decisions.positive is None or not columns["positive"]):
        raise NormError("a stakeholder needs `--positive`", "it names the rows that are excused")
    folder = Path(output).resolve().parent if output else Path.cwd()
    include = str(Path(settings["include"]).absolute()) if base else None
    settings |= {"positive": decisions.positive, "include": include}
    if class_weight:
        settings["class_weight"] = _class_weight(class_weight, decisions)
    decided = decisions.classes.notna().to_numpy()
    cases = case_columns(decisions.features[decided], decisions.classes[decided], case, include)
    run = partial(learn, decisions, holdout, settings, stake, folder, case=case)
    if plan.is_one_run and not plan.out:
        with progress_bar("learning", "error", "edge") as advance:
            runs = [run(plan.seed, advance, sizes=True)]
    else:
        about = _sweep_identity(decisions, settings, holdout)
        if cases:
            about["case"] = list(map(str, cases))
        if base:
            about["stakeholder"] = stakeholder, excuses, str(folder)
            about["norms"] = digest(*(source.text for source in base.sources))
        (runs,) = plan.run("learning", run, [{}], about)

    # The file is the first run's. To pick the best run would spoil its held-out accuracy.
    first = runs[0]
    pictures = [result.pop("dot") for result in runs]
    if output:
        write_text(output, first["norm"])
    if graph:
        draw(pictures[0], graph)
    warnings = column_warnings(decisions.features, first["columns"], first["left_out"])
    for warning in (*decisions.warnings, *warnings, *case_warnings(cases, "--no-case")):
        warn(warning)
    seeded = [{"seed": seed} | result for seed, result in zip(plan.seeds, runs, strict=True)]
    summary = plan.summarise(seeded, FIGURES)
    if as_json:
        say_json(first if plan.runs == 1 else first | summary)
    else:
        show_learned(summary, output, ["LOG"] if base else table)
    raise SystemExit(INTERRUPTED if first["stopped"] == BY_CTRL_C else FINE)


def learn(
    decisions: "Decisions",
    share: float,
    settings: dict[str, Any],
    stake: Stake,
    folder: Path,
    seed: int,
    progress: Callable[[float, int, int], None] | None = None,
    sizes: bool = False,
    case: "CaseChoice" = None,
) -> RunResult:
    """Learn a graph with one seed, and test it on the rows that were held out.

    A saved sweep records this function's name, so that must not change.

    Args:
        decisions: The table's features and classes.
        share: The share of the rows to hold out.
        settings: The keyword arguments of `AriaClassifier`.
        stake: Whose arguments they are, if they are a stakeholder's.
        folder: Where the `.norm` file will be, which its `include` is relative to.
        seed: It picks the rows to hold out.
        progress: It is called with the share that is done, the errors and the edges.
        sizes: Whether also to try a smaller and a larger graph.
        case: The column of cases; False for none, or None to look for one.

    Returns:
        The run's figures, with the `.norm` text under "norm" and the picture under "dot".
    """
    from learners.aria import AriaClassifier, hold_out

    classifier = AriaClassifier(**settings)
    features, classes = decisions.features, decisions.classes
    run = hold_out(classifier, features, classes, share, seed, progress, sizes=sizes, case=case)
    model = run.model
    return {
        "edges": model.n_edges_,
        **{name: getattr(run, name) for name in _MEASURED},
        "classes": {name: scores._asdict() for name, scores in run.classes.items()},
        "smaller": run.smaller and run.smaller._asdict(),
        "larger": run.larger and run.larger._asdict(),
        "optimal": model.optimal_,
        "stopped": model.stopped_,
        "columns": model.columns_,
        "left_out": model.left_out_,
        "norm": model.to_norm(features, folder=folder, **stake),
        "dot": model.to_dot(**stake),
    }


def _check_outputs(output: str | None, graph: str | None, plan: Sweep, inputs: list[str]) -> None:
    """Raise, before any learning, if a file could not be written or would replace an input."""
    for path in filter(None, (output, graph)):
        refuse_to_overwrite(path, *inputs)
        check_file(path)
    if output and graph and Path(output).resolve() == Path(graph).resolve():
        raise NormError("`-o` and `--graph` name the same file")
    plan.claim(["results.csv"], *inputs)
    if graph:
        check_picture(graph)


def _sweep_identity(
    decisions: "Decisions", settings: dict[str, object], holdout: float
) -> dict[str, object]:
    """Return the options and a digest of the table, which must match for a sweep to resume."""
    features, classes = decisions.features, decisions.classes.dropna()
    return settings | {
        "holdout": holdout,
        "max_edges": settings["max_edges"] or 30,  # as format 1 records it where none is given
        "edge limit": settings["max_edges"],
        "table": digest(features.to_csv(), str(features.dtypes), classes.to_csv()),
    }


def _class_weight(given: tuple[str, ...], decisions: "Decisions") -> str | dict[str, float]:
    """Parse the `--class-weight` options into "balanced", or a weight for each class named."""
    if given == ("balanced",):
        return "balanced"
    classes = {loose(name): name for name in decisions.classes.dropna().unique()}
    weights = {}
    for name, _, weight in (text.rpartition("=") for text in given):
        if loose(name) not in classes:
            help = f"give `balanced`, or `CLASS=X` for {listing(sorted(classes.values()), 'or')}"
            raise NormError(f"`--class-weight` names no class in `{name or weight}`", help)
        weights[classes[loose(name)]] = click.FLOAT(weight)
    return weights


def _base(include: str | None, stakeholder: str | None, excuses: str | None) -> Program | None:
    """Load and check the file that a stakeholder joins. Return None if there is no stakeholder."""
    from learners.aria.theory import check_stake

    if include is None or stakeholder is None or excuses is None:
        if (include, stakeholder, excuses) != (None, None, None):
            raise NormError("`--stakeholder`, `--include` and `--excuses` go together")
        return None
    base = load_file(include)
    check_stake(base, stakeholder, excuses)
    return base
