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

_this_thread = local()  # has the thread's `lock`, once it has used clingo
_locks = WeakSet["RLock"]()  # of all threads
_registry = RLock()  # guards `_locks`
_held = ExitStack()  # the locks that are held during a fork


@cache
def read_encodings(folder: Path, *names: str) -> str:
    """The text of the `.lp` files in `folder` that have these names, one after another."""
    return "\n".join((folder / f"{name}.lp").read_text(encoding="utf-8") for name in names)


def ground(*texts: str, options: Sequence[str] = ()) -> "Control":
    """Start a clingo solver, and ground one answer set program in it.

    Args:
        *texts: The parts of the program.
        options: Options as on clingo's command line.

    Returns:
        The solver, which may be asked to solve any number of times.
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
    if not hasattr(_this_thread, "lock"):
        with _registry:
            _this_thread.lock = RLock()
            _locks.add(_this_thread.lock)
    lock: RLock = _this_thread.lock
    return lock


def _before_fork() -> None:
    """Wait until no other thread is in clingo, and keep them all out."""
    _held.enter_context(_registry)
    for lock in list(_locks):
        _held.enter_context(lock)


def _after_fork() -> None:
    """Release the locks that `_before_fork` took."""
    _held.pop_all().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
