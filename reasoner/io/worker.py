"""A hard time limit, enforced by doing the work in a process of its own.

Nothing else can interrupt clingo while it loads a program.

The worker is a fresh interpreter: forking is unsafe beside threads, and `multiprocessing` would run
the user's script again. It ends when its standard input closes, which also happens if the caller
is killed. It cannot watch its parent, which in a venv on Windows is only a launcher.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import TypeVar

from norms_dsl import NormError
from reasoner.errors import LimitError
from reasoner.io.time_limit import checked_seconds, out_of_time

T = TypeVar("T")

_WORKER = "import sys; sys.path[:] = sys.argv[1:]; from reasoner.io.worker import serve; serve()"


def within(seconds: float | None, function: Callable[..., T], *arguments: object) -> T:
    """Call `function(*arguments)` in a worker process, which is killed if it takes too long.

    The function, its arguments and its result must pickle. If `seconds` is None, this is a plain
    call in the present process.

    Raises:
        TimeLimitError: If the time runs out.
        LimitError: If the worker dies.
        NormError: If the function raises one.
    """
    if seconds is None:
        return function(*arguments)
    import pickle
    import subprocess

    end = time.monotonic() + checked_seconds(seconds)
    job = pickle.dumps((function, arguments))
    # In a session of its own, the worker does not get the Ctrl-C that is meant for its caller.
    worker = subprocess.Popen(
        [sys.executable, "-c", _WORKER, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert worker.stdin is not None
    assert worker.stdout is not None
    to_worker, from_worker = worker.stdin, worker.stdout
    output: list[bytes] = []

    def send_and_receive() -> None:
        """Use the pipes, in a thread of their own, since any of this may block."""
        with suppress(OSError, ValueError):
            to_worker.write(job)
            to_worker.flush()
            output.append(from_worker.read())
            worker.wait()

    thread = Thread(target=send_and_receive, daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            seconds_left = end - time.monotonic()
            if seconds_left <= 0:
                raise out_of_time(seconds)
            thread.join(min(seconds_left, 0.1))  # on Windows, Ctrl-C is seen only between waits
    finally:
        worker.kill()
        for clean_up in (to_worker.close, thread.join, from_worker.close, worker.wait):
            with suppress(OSError):
                clean_up()
    if worker.returncode:
        message = f"no answer: the solver's process ended with status {worker.returncode}"
        raise LimitError(message, "it may have run out of memory")
    result: T | NormError = pickle.loads(output[0])
    if isinstance(result, NormError):
        raise result
    return result


def serve() -> None:
    """Be the worker of `within`: read a job from standard input, write its result, and exit."""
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
    """Wait until the caller's end of the pipe closes, and then end this process."""
    os.read(pipe, 1)
    os._exit(1)
