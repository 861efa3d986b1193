from .diagnostics import (
    Diagnostic as Diagnostic,
    NormError as NormError,
    ProgramError as ProgramError,
)
from .loading import format_text as format_text, load_file as load_file, load_text as load_text
from .program import Program as Program
