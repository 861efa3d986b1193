"""Algorithms on directed graphs. A graph is given as a function from a vertex to its successors.

Nothing here recurses, so a long path cannot meet Python's recursion limit.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

V = TypeVar("V", bound=Hashable)
Successors = Callable[[V], Iterable[V]]


def reachable(starts: Iterable[V], successors: Successors[V]) -> dict[V, V]:
    """Find all vertices that can be reached from `starts`, by breadth-first search.

    Returns:
        A dict from each vertex, nearest first, to its predecessor on a shortest path. Each start
        is included, and maps to itself.
    """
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
    """Return the vertices of a shortest path, with both its ends. A path must exist."""
    predecessor = reachable([start], successors)
    path = [end]
    while path[-1] != start:
        path.append(predecessor[path[-1]])
    return path[::-1]


def strong_components(vertices: Iterable[V], successors: Successors[V]) -> list[list[V]]:
    """Find the strongly connected components, by Tarjan's algorithm (1972).

    Each component is listed after all those that it reaches. So if the edges are dependencies,
    the result is an order in which to evaluate them.
    """
    components: list[list[V]] = []
    stack: list[V] = []  # Tarjan's stack: visited vertices that are in no component yet
    # Each vertex's low-link, as a position on that stack. It is infinite once the vertex is placed.
    low: dict[V, float] = {}
    for root in vertices:
        if root in low:
            continue
        low[root] = 0
        stack.append(root)
        # The depth-first path: each vertex, its position on the stack, and its untried successors.
        path = [(root, 0, iter(successors(root)))]
        while path:
            vertex, position, pending = path[-1]
            for successor in pending:
                if successor not in low:
                    low[successor] = len(stack)
                    path.append((successor, len(stack), iter(successors(successor))))
                    stack.append(successor)
                    break
                low[vertex] = min(low[vertex], low[successor])
            else:
                path.pop()
                if low[vertex] == position:
                    components.append(stack[position:])
                    low.update(dict.fromkeys(components[-1], float("inf")))
                    del stack[position:]
                else:
                    parent = path[-1][0]
                    low[parent] = min(low[parent], low[vertex])
    return components
