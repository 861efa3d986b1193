"""Conditions that tell of the target only together, as in XOR or in two columns being equal.

A search that adds one condition at a time has no reason to try them. So all pairs and triples of
the plainest conditions are tested once, by how well their product goes with the target.
"""

import math
from itertools import product

import numpy as np

from learners.aria.search.graph import FIRST_CONDITION
from learners.aria.trees.candidates import Candidates

_MOST_FACTORS = {2: 400, 3: 80}  # among which all pairs, and all triples, are tried
_MOST_FOUND = {2: 32, 3: 8}
_MOST_ROWS = 3000


def interactions(candidates: Candidates) -> list[tuple[int, ...]]:
    """Conjunctions to try: each way to affirm or deny the conditions of an interaction."""
    rows = np.random.default_rng(0).permutation(len(candidates.wanted))[:_MOST_ROWS]
    weights, factors = candidates.weights[rows], _factors(candidates)[: _MOST_FACTORS[2]]
    masks = [candidates.wanted, *map(candidates.presence, factors)]
    table = np.array([mask[rows] for mask in masks], np.float32)
    table -= np.average(table, axis=1, weights=weights)[:, None]
    table /= np.sqrt(np.average(table**2, axis=1, weights=weights))[:, None] + 1e-9
    shares = weights / weights.sum()
    target, table = (table[0] * shares * math.sqrt(len(rows))).astype(np.float32), table[1:]

    families = candidates.families[np.array(factors, np.intp) - FIRST_CONDITION]
    apart = np.triu(families[:, None] != families)
    scores: dict[int, np.ndarray] = {2: (table * target) @ table.T * apart}
    size = min(len(factors), _MOST_FACTORS[3])
    scores[3] = np.zeros((size, size, size), np.float32)
    for first in range(size):
        later, allowed = table[first:size], apart[first, first:size]
        products = (later * (target * table[first])) @ later.T
        allowed = apart[first:size, first:size] & allowed & allowed[:, None]
        scores[3][first, first:, first:] = products * allowed

    conjunctions: list[tuple[int, ...]] = []
    for order, found in scores.items():
        # The scores are standard normal if nothing interacts, and the greatest of n is about this.
        by_chance = math.sqrt(2 * math.log(2 + np.count_nonzero(found)))
        places = np.argwhere(abs(found) > by_chance)
        strongest = np.argsort(-abs(found[tuple(places.T)]).round(3), kind="stable")
        for some in places[strongest[: _MOST_FOUND[order]]].tolist():
            conjunctions += product(*((factors[n], candidates.opposite(factors[n])) for n in some))
    return conjunctions


def _factors(candidates: Candidates) -> list[int]:
    """Each column's most even condition; and after those, each value of each choice or code."""
    evenness = np.minimum(*candidates.whole_counts().sum(axis=0).reshape(-1, 2).T)
    evenest: dict[str, int] = {}
    values = []
    for node in candidates.counted[::2][np.argsort(-evenness, kind="stable")].tolist():
        one = candidates.condition_of(node)
        is_value = one.choice is not None or None not in (one.low, one.high)
        if evenest.setdefault(one.column, node) != node and is_value:
            values.append(node)
    return [*evenest.values(), *values]
