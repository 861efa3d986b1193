"""Pauses Python's garbage collector while an audit opens and ends many duties."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Disable the cyclic garbage collector for the block, and then restore it as it was.

    Duties are freed by their reference counts, so the collector finds nothing among them. But so
    many new objects would set it off again and again, each time over all that the caller's program
    holds.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
