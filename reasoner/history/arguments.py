"""Refuses arguments of the wrong kind in the public calls of monitors, streams and replays."""

from os import PathLike

from norms_dsl import NormError


def wrong_kind(name: str, wanted: str, given: object, help: str) -> NormError:
    """Return the error for the argument `name`, which must be `wanted` but is `given`."""
    return NormError(f"`{name}` must be {wanted}, not `{type(given).__name__}`", help)


def check_path(name: str, path: object) -> None:
    """Raise `NormError` unless the argument `name` is a text or a path."""
    if not isinstance(path, str | PathLike):
        raise wrong_kind(name, "a path", path, "give a file's name, as a text or a `Path`")
