"""Compiling the learners' inner loops, their *kernels*, with numba, and caching the result.

numba notices a change only in a kernel's own file. But a kernel's machine code also holds the
kernels that it calls and the constants that it reads, which may come from other files. So each
kernel gets a version that covers those too, and the version is part of its cache file's name.
"""

import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from numbers import Number
from pathlib import Path
from types import FunctionType
from typing import ParamSpec, TypeVar, cast

from reasoner.errors import import_extra

njit = import_extra("numba", "learn", "learning").njit

P = ParamSpec("P")
R = TypeVar("R")

_THIS_FILE = Path(__file__).resolve()
_PACKAGE = _THIS_FILE.parent


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a kernel with numba on its first call, and cache the result on disk.

    The function must allocate nothing: numba then need not count references to its arrays, which
    would take most of its time. Inlining spares it the copying of its arguments.

    What it uses from outside its own learner must be kernels, numbers or named tuple classes, and
    be imported by name. A change to anything else from there would not renew its cache.
    """
    assert isinstance(function, FunctionType)
    function.__qualname__ += f"_{_version_of(function)}"  # this names the cache's file
    options = {"_nrt": False, "forceinline": True, "error_model": "numpy"}
    try:
        kernel = njit(cache=True, **options)(function)
    except RuntimeError:  # numba has no folder that it can write its cache to
        kernel = njit(cache=False, **options)(function)
    return cast(Callable[P, R], kernel)


def _version_of(function: FunctionType) -> str:
    """A digest of this file, of the sources of a kernel's learner, and of what it imports."""
    parts = [
        _digest_of_sources(_THIS_FILE),
        _digest_of_sources(_learner_of(Path(function.__code__.co_filename).resolve())),
        *_describe_globals(function),
    ]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def _learner_of(file: Path) -> Path:
    """The subpackage that a file belongs to, such as `tabular`; or else the file itself."""
    return next((path for path in file.parents if path.parent == _PACKAGE), file)


@cache
def _digest_of_sources(path: Path) -> str:
    """A digest of one Python file, or of all those under a folder."""
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _describe_globals(function: FunctionType) -> Iterator[str]:
    """Describe each name in a kernel's module whose value numba may compile into it."""
    for name, value in sorted(function.__globals__.items()):
        if isinstance(value, Number):
            yield f"{name} = {value!r}"
        elif isinstance(value, type) and hasattr(value, "_fields"):
            yield f"{name}{value._fields}"
        elif hasattr(value, "py_func") and value.py_func.__module__ != function.__module__:
            # An imported kernel's name ends in its version, which covers its own imports.
            yield value.py_func.__qualname__
