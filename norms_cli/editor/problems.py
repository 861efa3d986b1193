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
    """Parse and check a buffer, without the solver's slower analysis of its norms.

    Included files are read from disk.

    Returns:
        The program and its warnings; or None and the errors.
    """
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
    """Convert diagnostics to the protocol's, for one document.

    An error in an included file is shown at the top of this one, with a link to its place. A
    warning in an included file is left out.
    """
    shown = []
    for diagnostic in diagnostics:
        span: Span = diagnostic.span
        message = diagnostic.message + (f"\nhelp: {diagnostic.help}" if diagnostic.help else "")
        related = None
        location = None if span is NOWHERE else location_of(span, document)
        if location is not None and location.uri != document.uri:
            if diagnostic.severity == "warning":
                continue
            related = [types.DiagnosticRelatedInformation(location, diagnostic.message)]
            message = f"in {span}: {message}"
            span = NOWHERE
        place = range_of(span, document.position_codec)
        severity = _SEVERITIES[diagnostic.severity]
        shown.append(
            types.Diagnostic(place, message, severity, source="norm", related_information=related)
        )
    return shown
