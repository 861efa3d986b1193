"""What can be wrong with the things that a judge is handed. All are `NormError`s."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from norms_dsl.diagnostics import NormError as NormError, ProgramError as ProgramError, suggest


class FactError(NormError):
    """Facts or overrides do not fit the program."""


class AssumptionError(FactError):
    """Facts break an `assume` line. `state` is what the engine made of them all the same."""

    state = b""


class OrderError(FactError):
    """A monitor is given a step that is earlier than one which it has taken."""


class TableError(NormError):
    """A table cannot be read, or does not fit the program."""


class FileError(TableError):
    """One of a table's several files cannot be read. The message names it."""


class RowError(TableError):
    """A `row`, from 1, cannot be judged. Whoever knows its file is to say where it is."""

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
    """There is no answer within a limit."""


class TimeLimitError(LimitError):
    """The time ran out."""


class UnknownNameError(NormError, KeyError):
    """The program has nothing of this name."""

    @classmethod
    def among(cls, name: object, kind: str, known: Iterable[str]) -> "UnknownNameError":
        return cls(f"no {kind} is named `{name}`", suggest(str(name), known))


class MissingExtraError(NormError, ImportError):
    """A feature needs a package that normkit installs only on request."""


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs `{module.partition('.')[0]}`, from normkit's `{extra}` extra",
            f'in your clone of normkit, run `pip install ".[{extra}]"`',
        ) from error
