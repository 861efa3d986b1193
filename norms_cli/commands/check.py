"""`norm check`: errors and warnings, and the attacks that the language adds and drops."""

from typing import Any

import click

from norms_cli.options import json_option, semantics_option
from norms_cli.terminal import BAD_INPUT, complain, count, say, say_json, show_diagnostics
from norms_dsl import NormError, Program, ProgramError, load_file


@click.command("check")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@semantics_option
@json_option
def command(files: tuple[str, ...], semantics: str | None, as_json: bool) -> None:
    """Report the errors and warnings of .norm files."""
    outcomes: dict[str, Program | NormError] = {}
    for path in files:
        try:
            outcomes[path] = program = load_file(path, semantics)
            if not as_json:
                show_diagnostics(program.warnings)
        except NormError as error:
            outcomes[path] = error
            complain(error)
    programs = {path: one for path, one in outcomes.items() if isinstance(one, Program)}
    sound = len(programs) == len(outcomes)
    if as_json:
        say_json(
            {"ok": sound, "files": {path: _entry(path, one) for path, one in outcomes.items()}}
        )
    elif sound:
        for path, program in programs.items():
            _describe(path, program)
    if not sound:
        raise SystemExit(BAD_INPUT)


def _describe(path: str, program: Program) -> None:
    sizes = [count(len(program.norms), "norm"), count(len(program.arguments), "argument")]
    sizes += [count(len(program.warnings), "warning")] if program.warnings else []
    say(f"{path}: no errors ({', '.join(sizes)})")
    for edge in program.edges:
        if edge.implied:
            say(f"  added: permission `{edge.source}` attacks `{edge.target}`")
    for attack in program.dropped:
        why = f"`{attack.winner}` is preferred"
        say(f"  dropped: `{attack.source}` does not attack `{attack.target}`, as {why}")


def _entry(path: str, outcome: Program | NormError) -> dict[str, Any]:
    if isinstance(outcome, Program):
        return {
            "diagnostics": [warning.to_dict() for warning in outcome.warnings],
            "added_attacks": [[e.source, e.target] for e in outcome.edges if e.implied],
            "dropped_attacks": [[attack.source, attack.target] for attack in outcome.dropped],
        }
    if isinstance(outcome, ProgramError):
        return {"diagnostics": [error.to_dict() for error in outcome.diagnostics]}
    whole_file = {"severity": "error", "file": path, "line": None, "column": None}
    return {"diagnostics": [whole_file | {"message": outcome.message, "help": outcome.help}]}
