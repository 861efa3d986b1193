"""The queues in which windows hold their steps.

A monitor has several for each case, and most are short. An empty `deque` takes 760 bytes, so a
queue is a tuple until it grows long. Each function returns the queue to go on with.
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
    return tuple(entries) if len(entries) <= _LONGEST_TUPLE else deque(entries)


def appended(queue: Queue, entry: Entry) -> Queue:
    if isinstance(queue, tuple):
        return queue_of((*queue, entry))
    queue.append(entry)
    return queue


def inserted(queue: Queue, entry: Entry, key: Callable[[Entry], float]) -> Queue:
    """Put a step in a queue that is in order of a `key`. Its place is nearly always the last."""
    if not queue or key(queue[-1]) <= key(entry):
        return appended(queue, entry)
    if isinstance(queue, tuple):
        return queue_of(sorted((*queue, entry), key=key))
    insort(queue, entry, key=key)
    return queue


def without_first(queue: Queue, number: int) -> Queue:
    if isinstance(queue, tuple):
        return queue[number:]
    for _ in range(number):
        queue.popleft()
    return queue or ()


def without_last(queue: Queue) -> Queue:
    if isinstance(queue, tuple):
        return queue[:-1]
    queue.pop()
    return queue or ()
