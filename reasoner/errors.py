"""The kinds of error that `reasoner` raises. Each is a `NormError`, with a message and help."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

from norms_dsl.diagnostics import NormError as NormError, ProgramError as ProgramError, suggest


class FactError(NormError):
    """Facts or overrides do not fit the program."""


class AssumptionError(FactError):
    """Facts break an `assume` line.

    Attributes:
        state: The engine's result for those facts all the same, with a byte for each vertex.
    """

    state = b""


class OrderError(FactError):
    """A monitor is given a step that is earlier than one which it has taken."""


class TableError(NormError):
    """A table cannot be read, or does not fit the program."""


class FileError(TableError):
    """One of a table's several files cannot be read. The message names it."""


class RowError(TableError):
    """One row of a table cannot be judged. A caller that knows the file adds the row's place.

    Attributes:
        row: The row's number, from 1.
    """

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message)
        self.row = row


class FrameworkError(NormError):
    """An argumentation framework, its file or a task on it is malformed."""


class RulebookError(NormError):
    """Rules, their priorities or their scores are malformed, or an operation is not sound."""


class AnswerError(NormError):
    """A solver's output cannot be read as an answer to the task."""


class LimitError(NormError):
    """The work was given up, since it would need too much time, memory or search."""


class TimeLimitError(LimitError):
    """A time limit ran out before there was an answer."""


class UnknownNameError(NormError, KeyError):
    """The program has nothing of this name."""

    @classmethod
    def among(cls, name: object, kind: str, known: Iterable[str]) -> "UnknownNameError":
        """Make the error for a `name` of some `kind`, with the closest `known` name as help."""
        return cls(f"no {kind} is named `{name}`", suggest(str(name), known))


class MissingExtraError(NormError, ImportError):
    """A feature needs a package that normkit installs only on request."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency.

    Args:
        module: The module to import.
        extra: The extra of normkit that installs it.
        purpose: What needs it, to start the message, as in "drawing".

    Raises:
        MissingExtraError: If it cannot be imported.
    """
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs `{module.partition('.')[0]}`, from normkit's `{extra}` extra",
            f'in your clone of normkit, run `pip install ".[{extra}]"`',
        ) from error
