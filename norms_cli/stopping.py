"""Stopping a command on Ctrl-C, on SIGTERM or at its `--time-limit`.

Each of these raises a `KeyboardInterrupt` in the main thread, so the command cleans up in the same
way for all three. A time limit works by sending the process its own SIGTERM.
"""

import _thread
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import TIMEOUT_MAX, Timer, current_thread, main_thread
from types import FrameType

from reasoner.io.time_limit import checked_seconds, out_of_time


class Terminated(KeyboardInterrupt):
    """Raised in the main thread on SIGTERM, or when a time limit is reached."""


def _terminate(number: int, frame: FrameType | None) -> None:
    raise Terminated


def _interrupt() -> None:
    """Deliver SIGTERM to the main thread.

    Only a real signal ends a wait for input, so one is sent if our handler is installed. Otherwise,
    and on Windows, Python simulates it.
    """
    if sys.platform != "win32" and signal.getsignal(signal.SIGTERM) is _terminate:
        signal.pthread_kill(main_thread().ident or 0, signal.SIGTERM)
    else:
        _thread.interrupt_main(signal.SIGTERM)


def _keep_interrupts(unraisable: "sys.UnraisableHookArgs") -> None:
    """A `sys.unraisablehook` that sends a lost interrupt again, a moment later.

    Python drops an interrupt that lands in a finaliser, and solvers' bindings have many of those.
    Other errors go to the default hook.
    """
    if isinstance(error := unraisable.exc_value, KeyboardInterrupt):
        number = signal.SIGTERM if isinstance(error, Terminated) else signal.SIGINT
        Timer(0.01, _thread.interrupt_main, [number]).start()
    else:
        sys.__unraisablehook__(unraisable)


@contextmanager
def handling_signals() -> Iterator[None]:
    """Within the block, SIGTERM raises `Terminated`."""
    if current_thread() is not main_thread():
        yield
        return
    sys.unraisablehook = _keep_interrupts
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def stopping_after(seconds: float) -> Iterator[None]:
    """Interrupt the block at this time limit, whatever it is doing, with a `TimeLimitError`."""
    timer = Timer(min(checked_seconds(seconds), TIMEOUT_MAX), _interrupt)
    timer.daemon = True
    earliest_timeout = time.monotonic() + 0.9 * seconds  # timers can be a little early
    timer.start()
    try:
        yield
    except Terminated:
        if time.monotonic() < earliest_timeout:  # so the SIGTERM came from outside
            raise
        raise out_of_time(seconds) from None
    finally:
        timer.cancel()
