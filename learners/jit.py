"""How the learners' inner loops are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from reasoner.errors import import_extra

njit = import_extra("numba", "learn", "learning").njit

F = TypeVar("F", bound=Callable[..., Any])

# numba notices a change only in a function's own file, not in those of the functions it calls.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]


def compiled(function: F) -> F:
    """Compile with numba, and cache the result for this version of the package.

    The function must allocate nothing: numba then need not count references to its arrays, which
    would take most of its time. Inlining spares it the copying of its arguments.
    """
    function.__qualname__ += f"_{_VERSION}"  # it names the cache's file
    options: dict[str, Any] = {"cache": True, "_nrt": False}
    options |= {"forceinline": True, "error_model": "numpy"}
    try:
        return cast(F, njit(**options)(function))
    except RuntimeError:  # numba has no folder that it can write its cache to
        return cast(F, njit(**options | {"cache": False})(function))
