"""Ctrl-C, SIGTERM and `--time-limit`: each stops a command in the same way, so that it
cleans up.
"""

import _thread
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import TIMEOUT_MAX, Timer, current_thread, main_thread
from typing import Any

from reasoner.io.time_limit import checked_seconds, out_of_time


class Terminated(KeyboardInterrupt):
    """SIGTERM came, or the time is over."""


def _terminate(number: int, frame: Any) -> None:
    raise Terminated


def _interrupt() -> None:
    """Only a real signal ends a wait for input, and Windows has none to send."""
    if sys.platform != "win32" and signal.getsignal(signal.SIGTERM) is _terminate:
        signal.pthread_kill(main_thread().ident or 0, signal.SIGTERM)
    else:
        _thread.interrupt_main(signal.SIGTERM)


def _keep_interrupts(unraisable: Any) -> None:
    """Python drops an interrupt that lands in a finaliser, and solvers' bindings have many."""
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
    sys.unraisablehook, previous = _keep_interrupts, signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def stopping_after(seconds: float) -> Iterator[None]:
    """Interrupt the block at this time limit, whatever it is doing, with a `TimeLimitError`."""
    timer = Timer(min(checked_seconds(seconds), TIMEOUT_MAX), _interrupt)
    end, timer.daemon = time.monotonic() + 0.9 * seconds, True  # timers can be a little early
    timer.start()
    try:
        yield
    except Terminated:
        if time.monotonic() < end:
            raise
        raise out_of_time(seconds) from None
    finally:
        timer.cancel()
