"""The one place that starts clingo, and reads the `.lp` files that it is given."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from threading import RLock, local
from typing import TYPE_CHECKING
from weakref import WeakSet

if TYPE_CHECKING:
    from clingo import Control

_own, _registry, _locks = local(), RLock(), WeakSet["RLock"]()
_held = ExitStack()


@cache
def read_encodings(folder: Path, *names: str) -> str:
    """The text of the `.lp` files in `folder` that have these names, one after another."""
    return "\n".join((folder / f"{name}.lp").read_text(encoding="utf-8") for name in names)


def ground(*texts: str, options: Sequence[str] = ()) -> "Control":
    """A solver with these parts of one ASP program grounded, to be solved any number of times.

    `options` are those of clingo's command line.
    """
    from clingo import Control  # it takes longer to load than many frameworks take to solve

    with in_clingo():
        # clingo's remarks are about our encodings, so they would mean nothing to a user.
        control = Control(options, logger=lambda code, message: None)
        control.enable_cleanup = False  # it would renumber the literals that callers hold
        for text in texts:
            control.add(text)
        control.ground([("base", [])])
    return control


def in_clingo() -> "RLock":
    """This thread's lock, to hold during a short use of clingo.

    A fork waits for all these locks. A child that is forked in the middle of such a use would get a
    solver in a broken state, and locks that nobody will release.
    """
    if not hasattr(_own, "lock"):
        with _registry:
            _own.lock = RLock()
            _locks.add(_own.lock)
    lock: RLock = _own.lock
    return lock


def _before_fork() -> None:
    _held.enter_context(_registry)
    for lock in list(_locks):
        _held.enter_context(lock)


def _after_fork() -> None:
    _held.pop_all().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
