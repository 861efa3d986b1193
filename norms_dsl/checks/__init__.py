"""Turning statements into a checked `Program`. Each module is one family of checks.

Every check goes on after an error, so that the author sees them all at once. Some checks also fill
in the program's tables, so their order matters. A *slip* is wording that has a meaning, but almost
surely not the one that its author intends.
"""

from norms_dsl.checks.calendar import check_calendar
from norms_dsl.checks.calendar_slips import likely_slips
from norms_dsl.checks.conditions import check_conditions
from norms_dsl.checks.cycles import check_cycles
from norms_dsl.checks.declarations import declare
from norms_dsl.checks.edges import check_values, connect
from norms_dsl.checks.matches import check_matches
from norms_dsl.checks.rankings import apply_preferences, check_priorities
from norms_dsl.checks.scenarios import check_scenarios
from norms_dsl.checks.slips import check_triggers, check_unread_rules
from norms_dsl.checks.time_slips import slips_about_time
from norms_dsl.checks.time_uses import note_uses_of_times
from norms_dsl.checks.timeline import (
    check_clock,
    check_deadlines,
    check_first_steps,
    declare_timeline,
)
from norms_dsl.circuit import circuit_of
from norms_dsl.diagnostics import ProgramError, Report, in_order
from norms_dsl.loader import Files
from norms_dsl.program import Program
from norms_dsl.syntax.expressions import Lookback

__all__ = ["check"]


def check(files: Files, semantics: str | None = None, is_stored: bool = False) -> Program:
    """Check the statements of a file and its includes, and build their program.

    Args:
        files: The statements of each file, with the main file last.
        semantics: `"grounded"` or `"preferred"`, to overrule the files' own choice.
        is_stored: Whether the rules come from a pickle or a saved monitor. Those must go on
            working, so their slips about time are only warnings.

    Raises:
        ProgramError: With all the errors that were found.
    """
    report = Report()
    program, relations = declare(files, semantics, report)
    declare_timeline(files, program, report)
    check_triggers(program, relations, report)
    faulty = check_conditions(program, relations, report)
    check_unread_rules(program, relations, faulty, report)
    connect(program, relations, report)
    check_clock(program, report)
    check_deadlines(program, report)
    parts = program.parts()
    terms = [part for part in parts if isinstance(part, Lookback)]
    check_calendar(program, terms, report)
    note_uses_of_times(program, parts, terms)
    check_matches(program, terms, report)
    if not faulty:
        diagnostics = report.warnings if is_stored else report.errors
        diagnostics.extend(slips_about_time(program, terms))
    check_first_steps(program, report)
    report.warnings.extend(likely_slips(program))
    apply_preferences(program, report)
    check_priorities(program, report)
    check_values(program, report)
    check_scenarios(program, report)
    check_cycles(circuit_of(program), report)
    if report.errors:
        raise ProgramError(in_order(report.errors))
    program.warnings.extend(in_order(report.warnings))
    return program
