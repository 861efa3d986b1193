"""An oracle for ARIA's scores: grounded labels from their definition, with a bit for each row."""

from functools import reduce
from operator import and_, or_

import numpy as np


def bits(mask):
    return sum(1 << int(row) for row in np.flatnonzero(mask))


def accepted(graph, presence):
    """The rows on which node 0 is in. `presence` has a bitset for each node."""
    everywhere = presence[0]
    nodes = {0} | {node for source, _, target in graph for node in (source, target)}
    inside, outside = dict.fromkeys(nodes, 0), {n: everywhere & ~presence[n] for n in nodes}
    while True:
        before = dict(inside), dict(outside)
        for node in nodes:
            attackers = [a for a, verb, b in graph if (verb, b) == ("attacks", node)]
            supporters = [a for a, verb, b in graph if (verb, b) == ("supports", node)]
            clear = reduce(and_, (outside[one] for one in attackers), everywhere)
            upheld = reduce(or_, (inside[one] for one in supporters), 0)
            beset = reduce(or_, (inside[one] for one in attackers), 0)
            forsaken = reduce(and_, (outside[one] for one in supporters), everywhere)
            inside[node] |= presence[node] & (clear | upheld)
            outside[node] |= beset & forsaken
        if before == (inside, outside):
            return inside[0]


def errors(graph, presence, wanted):
    return (accepted(graph, presence) ^ wanted).bit_count()


def accepted_by_tree(tree, presence):
    beset = reduce(or_, (accepted_by_tree(one, presence) for one in tree.attackers), 0)
    return presence[tree.node] & ~beset
