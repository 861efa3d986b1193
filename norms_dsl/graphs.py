"""Directed graphs, given as a function from a vertex to its successors. Nothing recurses."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

V = TypeVar("V", bound=Hashable)
Successors = Callable[[V], Iterable[V]]


def reachable(starts: Iterable[V], successors: Successors[V]) -> dict[V, V]:
    """The vertices that paths from `starts` reach, nearest first, each with its predecessor."""
    reached = {start: start for start in starts}
    queue = deque(reached)
    while queue:
        vertex = queue.popleft()
        for successor in successors(vertex):
            if successor not in reached:
                reached[successor] = vertex
                queue.append(successor)
    return reached


def shortest_path(start: V, end: V, successors: Successors[V]) -> list[V]:
    """A shortest path, with both its ends. There must be one."""
    predecessor = reachable([start], successors)
    path = [end]
    while path[-1] != start:
        path.append(predecessor[path[-1]])
    return path[::-1]


def strong_components(vertices: Iterable[V], successors: Successors[V]) -> list[list[V]]:
    """Strongly connected components, each after those that it reaches (Tarjan, 1972)."""
    components: list[list[V]] = []
    unplaced: list[V] = []
    low: dict[V, float] = {}
    for root in vertices:
        if root in low:
            continue
        low[root] = 0
        unplaced.append(root)
        path = [(root, 0, iter(successors(root)))]
        while path:
            vertex, place, pending = path[-1]
            for successor in pending:
                if successor not in low:
                    low[successor] = len(unplaced)
                    path.append((successor, len(unplaced), iter(successors(successor))))
                    unplaced.append(successor)
                    break
                low[vertex] = min(low[vertex], low[successor])
            else:
                path.pop()
                if low[vertex] == place:
                    components.append(unplaced[place:])
                    low.update(dict.fromkeys(components[-1], float("inf")))
                    del unplaced[place:]
                else:
                    parent = path[-1][0]
                    low[parent] = min(low[parent], low[vertex])
    return components
