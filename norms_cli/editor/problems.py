"""A buffer's errors and warnings."""

from collections.abc import Iterable

from lsprotocol import types
from pygls.workspace import TextDocument

from norms_cli.editor.places import location_of, range_of, source_of
from norms_dsl import Diagnostic, NormError, Program, ProgramError
from norms_dsl.checks import check
from norms_dsl.circuit import circuit_of
from norms_dsl.loader import follow_includes
from norms_dsl.source import NOWHERE, Span
from reasoner.core.solver.preferences import refuse_preference_cycles

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def examine(document: TextDocument) -> tuple[Program | None, list[Diagnostic]]:
    """What the checks say, with no analysis of the norms. Included files are read from disk."""
    try:
        program = check(follow_includes(source_of(document)))
        if circuit_of(program).preference_cycles:
            refuse_preference_cycles(program)
    except ProgramError as error:
        return None, list(error.diagnostics)
    except NormError as error:
        return None, [Diagnostic(NOWHERE, error.message, error.help)]
    return program, list(program.warnings)


def to_protocol(
    diagnostics: Iterable[Diagnostic], document: TextDocument
) -> list[types.Diagnostic]:
    """An error in an included file is shown at the top of this one, with a link to its place."""
    shown = []
    for one in diagnostics:
        span: Span = one.span
        message, related = one.message + (f"\nhelp: {one.help}" if one.help else ""), None
        if span is not NOWHERE and (location := location_of(span, document)).uri != document.uri:
            if one.severity == "warning":
                continue
            related = [types.DiagnosticRelatedInformation(location, one.message)]
            span, message = NOWHERE, f"in {span}: {message}"
        place = range_of(span, document.position_codec)
        severity = _SEVERITIES[one.severity]
        shown.append(
            types.Diagnostic(place, message, severity, source="norm", related_information=related)
        )
    return shown
