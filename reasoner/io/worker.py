"""A hard time limit. Nothing can interrupt clingo while it loads a program, so the work gets its
own process.

It is a fresh interpreter: forking is unsafe beside threads, and `multiprocessing` would run the
user's script again. The worker ends when its standard input closes, which also happens if the
caller is killed. It cannot watch its parent, which in a venv on Windows is only a launcher.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any, TypeVar

from norms_dsl import NormError
from reasoner.errors import LimitError
from reasoner.io.time_limit import checked_seconds, out_of_time

T = TypeVar("T")

_WORKER = "import sys; sys.path[:] = sys.argv[1:]; from reasoner.io.worker import serve; serve()"


def within(seconds: float | None, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, or `TimeLimitError`. With no limit, it is a plain call."""
    if seconds is None:
        return function(*arguments)
    import pickle
    import subprocess

    end, job, output = (
        time.monotonic() + checked_seconds(seconds),
        pickle.dumps((function, arguments)),
        list[bytes](),
    )
    # In a session of its own, the worker does not get the Ctrl-C that is meant for its caller.
    command, pipe = [sys.executable, "-c", _WORKER, *map(str, sys.path)], subprocess.PIPE
    worker: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)

    def converse() -> None:
        with suppress(OSError, ValueError):
            worker.stdin.write(job)
            worker.stdin.flush()
            output.append(worker.stdout.read())
            worker.wait()

    (talk := Thread(target=converse, daemon=True)).start()
    try:
        while talk.is_alive():
            if (left := end - time.monotonic()) <= 0:
                raise out_of_time(seconds)
            talk.join(min(left, 0.1))  # on Windows, Ctrl-C is seen only between waits
    finally:
        worker.kill()
        for close in (worker.stdin.close, talk.join, worker.stdout.close, worker.wait):
            with suppress(OSError):
                close()
    if worker.returncode:
        message = f"no answer: the solver's process ended with status {worker.returncode}"
        raise LimitError(message, "it may have run out of memory")
    result: T | NormError = pickle.loads(output[0])
    if isinstance(result, NormError):
        raise result
    return result


def serve() -> None:
    """The worker's side of `within`."""
    import pickle

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends it to the whole console
    function, arguments = pickle.load(sys.stdin.buffer)
    # On Windows, a blocked read of standard input itself can hang the loading of a library.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    Thread(target=_end_with_input, args=[pipe], daemon=True).start()
    try:
        result = function(*arguments)
    except NormError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # freeing a large framework would take seconds of the limit


def _end_with_input(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)
