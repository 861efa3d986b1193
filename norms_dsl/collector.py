"""Pauses Python's garbage collector while many objects are made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Disable the cyclic garbage collector for the block, and then restore it as it was.

    Syntax trees, circuits and duties are freed by their reference counts, so the collector finds
    nothing among them. But so many new objects would set it off again and again, each time over all
    that the caller's program holds.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
