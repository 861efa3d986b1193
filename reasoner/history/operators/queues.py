"""The queues in which windows hold their steps.

A monitor has several for each case, and most are short. An empty `deque` takes 760 bytes, so a
queue is a tuple until it grows long. A function here may change a deque in place or make a new
queue, so the caller must go on with the one that is returned.

An `Entry` is one such step. It `enters` its window at one time or step, and `leaves` after another.
"""

from bisect import insort
from collections import deque
from collections.abc import Callable, Collection
from operator import attrgetter

from reasoner.history.operators.window import Entry

Queue = tuple[Entry, ...] | deque[Entry]

ENTERS, LEAVES = attrgetter("enters"), attrgetter("leaves")

_LONGEST_TUPLE = 32


def queue_of(entries: Collection[Entry]) -> Queue:
    """Make a queue of these entries: a tuple if they are few, and otherwise a deque."""
    return tuple(entries) if len(entries) <= _LONGEST_TUPLE else deque(entries)


def appended(queue: Queue, entry: Entry) -> Queue:
    """Return the queue with an entry added at its end."""
    if isinstance(queue, tuple):
        return queue_of((*queue, entry))
    queue.append(entry)
    return queue


def inserted(queue: Queue, entry: Entry, key: Callable[[Entry], float]) -> Queue:
    """Return a queue that is sorted by `key`, with an entry added. It nearly always goes last."""
    if not queue or key(queue[-1]) <= key(entry):
        return appended(queue, entry)
    if isinstance(queue, tuple):
        return queue_of(sorted((*queue, entry), key=key))
    insort(queue, entry, key=key)
    return queue


def without_first(queue: Queue, number: int) -> Queue:
    """Return the queue without its first `number` entries."""
    if isinstance(queue, tuple):
        return queue[number:]
    for _ in range(number):
        queue.popleft()
    return queue or ()


def without_last(queue: Queue) -> Queue:
    """Return the queue without its last entry."""
    if isinstance(queue, tuple):
        return queue[:-1]
    queue.pop()
    return queue or ()
