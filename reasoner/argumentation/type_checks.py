"""The error for a public call that is given a value of the wrong type."""

import os
from types import UnionType

from reasoner.errors import NormError


def require_type(value: object, kind: type | UnionType, wanted: str, help: str) -> None:
    """Raise `NormError` unless `value` is an instance of `kind`.

    Args:
        value: What the user passed.
        kind: The type, or the union of types, that it must have.
        wanted: That type in words, with its article, such as "a path".
        help: How to mend the call.
    """
    if not isinstance(value, kind):
        raise NormError(f"expected {wanted}, but got `{type(value).__name__}`", help)


def require_path(path: object) -> None:
    """Raise `NormError` unless `path` is a string or a path object."""
    require_type(path, str | os.PathLike, "a path", "give the file's name, as a string or a `Path`")
