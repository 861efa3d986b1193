"""`norm check`: errors and warnings, and the attacks that the language adds and drops."""

from typing import NamedTuple

import click

from norms_cli.options import common
from norms_cli.terminal import BAD_INPUT, complain, progress_bar, say, say_json, show_diagnostics
from norms_dsl import Diagnostic, NormError, Program, ProgramError
from norms_dsl.diagnostics import count, in_order, listing
from reasoner import Judge
from reasoner.analysis import review


class _Checked(NamedTuple):
    """A file with no errors. `unchecked` describes the parts that the solver did not analyse."""

    program: Program
    warnings: list[Diagnostic]
    unchecked: list[str]


@click.command("check")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@common.proof_time(10)
@common.semantics
@common.json
def command(
    files: tuple[str, ...], time_limit: float, semantics: str | None, as_json: bool
) -> None:
    """Report the errors and warnings of .norm files.

    It also asks a solver whether each norm can be violated and kept, and each argument can matter.
    """
    outcomes: dict[str, _Checked | NormError] = {}
    for path in files:
        try:
            judge = Judge.from_file(path, semantics)
            with progress_bar("analysing"):
                found = review(judge, time_limit)
            warnings = in_order([*judge.program.warnings, *found.warnings])
            outcomes[path] = _Checked(judge.program, warnings, found.unchecked)
            if not as_json:
                show_diagnostics(warnings)
        except NormError as error:
            outcomes[path] = error
            complain(error)
    programs = {
        path: outcome for path, outcome in outcomes.items() if isinstance(outcome, _Checked)
    }
    sound = len(programs) == len(outcomes)
    if as_json:
        say_json(
            {
                "ok": sound,
                "files": {path: _entry(path, outcome) for path, outcome in outcomes.items()},
            }
        )
    elif sound:
        for path, checked in programs.items():
            _describe(path, checked)
    if not sound:
        raise SystemExit(BAD_INPUT)


def _describe(path: str, checked: _Checked) -> None:
    """Print a file's size, the attacks that the language adds or drops, and what is unchecked."""
    program, warnings, unchecked = checked
    sizes = [count(len(program.norms), "norm"), count(len(program.arguments), "argument")]
    if warnings:
        sizes.append(count(len(warnings), "warning"))
    say(f"{path}: no errors ({', '.join(sizes)})")
    for edge in program.edges:
        if edge.implied:
            say(f"  added: permission `{edge.source}` attacks `{edge.target}`")
    for attack in program.dropped:
        why = f"`{attack.winner}` is preferred"
        say(f"  dropped: `{attack.source}` does not attack `{attack.target}`, as {why}")
    for edge in program.edges:
        if edge.rivalry:
            where = f"where {listing(edge.rivalry.winners, 'or')} is preferred"
            say(f"  dropped: `{edge.source}` does not attack `{edge.target}` {where}")
    for part in unchecked:
        say(f"  not analysed: {part}")


def _entry(path: str, outcome: _Checked | NormError) -> dict[str, object]:
    """Return one file's entry in the JSON output."""
    if isinstance(outcome, _Checked):
        return {
            "diagnostics": [warning.to_dict() for warning in outcome.warnings],
            "added_attacks": [
                [edge.source, edge.target] for edge in outcome.program.edges if edge.implied
            ],
            "dropped_attacks": [
                [attack.source, attack.target] for attack in outcome.program.dropped
            ],
            "not_analysed": outcome.unchecked,
        }
    if isinstance(outcome, ProgramError):
        return {"diagnostics": [error.to_dict() for error in outcome.diagnostics]}
    whole_file = {"severity": "error", "file": path, "line": None, "column": None}
    return {"diagnostics": [whole_file | {"message": outcome.message, "help": outcome.help}]}
