"""A hard time limit. Nothing can interrupt clingo's grounder, so the work gets its own process.

It is a fresh interpreter: forking is unsafe beside threads, and `multiprocessing` would run the
user's script again.
"""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from threading import Thread
from typing import Any, TypeVar

from norms_dsl import NormError
from reasoner.errors import LimitError, TimeLimitError

T = TypeVar("T")

_LONGEST_WAIT = 20 * 86_400  # `select` takes no more than 24 days
_WORKER = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from reasoner.io.time_limit import serve; serve(int(sys.argv[1]))"
)


def within(seconds: float | None, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, or `TimeLimitError`. With no limit, it is a plain call."""
    if seconds is None:
        return function(*arguments)
    if not seconds > 0:
        raise NormError(f"a time limit must be a positive number of seconds, not {seconds}")
    try:
        worker = subprocess.run(
            [sys.executable, "-c", _WORKER, str(os.getpid()), *map(str, sys.path)],
            input=pickle.dumps((function, arguments)),
            stdout=subprocess.PIPE,
            timeout=None if seconds > _LONGEST_WAIT else seconds,
            start_new_session=True,  # so that Ctrl-C reaches only us, and `run` ends the worker
        )
    except subprocess.TimeoutExpired:
        raise TimeLimitError(f"no answer within the time limit of {seconds:g} s") from None
    if worker.returncode:
        message = f"no answer: the solver's process ended with status {worker.returncode}"
        raise LimitError(message, "it may have run out of memory")
    result: T | NormError = pickle.loads(worker.stdout)
    if isinstance(result, NormError):
        raise result
    return result


def serve(parent: int) -> None:
    """The worker's side of `within`."""
    Thread(target=_end_with, args=[parent], daemon=True).start()
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = function(*arguments)
    except NormError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # freeing a large framework would take seconds of the limit


def _end_with(parent: int) -> None:
    """End this worker when its parent does, so that killing the command stops the search."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
