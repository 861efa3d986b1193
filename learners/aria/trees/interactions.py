"""Finding conditions that predict the class only together, as in XOR or two equal columns.

A search that adds one condition at a time has no reason to try them. So all pairs and triples of a
few simple conditions, the factors, are tested once, by the correlation of their product with the
class. A node is a condition's number.

In `Candidates`, `wanted` marks the rows of the class, and `presence(node)` those on which a
condition holds. `counted` lists nodes in pairs of opposites, from `FIRST_CONDITION` on, and
`whole_counts` gives the negative and the positive weight on which each holds.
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
    """Return conjunctions worth trying, as tuples of nodes.

    For each pair or triple that interacts, there is one for each way to affirm or deny its factors.
    """
    factors = _factors(candidates)[: _MOST_FACTORS[2]]
    conjunctions: list[tuple[int, ...]] = []
    for order, scores in _interaction_scores(candidates, factors).items():
        # The scores are standard normal if nothing interacts, and the greatest of n is about this.
        by_chance = math.sqrt(2 * math.log(2 + np.count_nonzero(scores)))
        places = np.argwhere(abs(scores) > by_chance)
        strongest = np.argsort(-abs(scores[tuple(places.T)]).round(3), kind="stable")
        for group in places[strongest[: _MOST_FOUND[order]]].tolist():
            sides = [(factors[place], candidates.opposite(factors[place])) for place in group]
            conjunctions += product(*sides)
    return conjunctions


def _interaction_scores(candidates: Candidates, factors: list[int]) -> dict[int, np.ndarray]:
    """Return the z-score of each pair (under the key 2) and triple (3) of factors, on a sample.

    A score is 0 unless the factors are in increasing order and on different columns.
    """
    rows = np.random.default_rng(0).permutation(len(candidates.wanted))[:_MOST_ROWS]
    weights = candidates.weights[rows]
    masks = [candidates.wanted, *map(candidates.presence, factors)]
    # Standardise the class and each factor to mean 0 and variance 1.
    table = np.array([mask[rows] for mask in masks], np.float32)
    table -= np.average(table, axis=1, weights=weights)[:, None]
    table /= np.sqrt(np.average(table**2, axis=1, weights=weights))[:, None] + 1e-9
    shares = weights / weights.sum()
    target = (table[0] * shares * math.sqrt(len(rows))).astype(np.float32)
    table = table[1:]

    columns = candidates.column_of[np.array(factors, np.intp) - FIRST_CONDITION]
    apart = np.triu(columns[:, None] != columns)
    pairs = (table * target) @ table.T * apart
    size = min(len(factors), _MOST_FACTORS[3])
    triples = np.zeros((size, size, size), np.float32)
    for first in range(size):
        later = table[first:size]
        products = (later * (target * table[first])) @ later.T
        apart_from_first = apart[first, first:size]
        allowed = apart[first:size, first:size] & apart_from_first & apart_from_first[:, None]
        triples[first, first:, first:] = products * allowed
    return {2: pairs, 3: triples}


def _factors(candidates: Candidates) -> list[int]:
    """Return the nodes to test for interactions.

    First comes each column's condition that splits the rows most evenly, and then each other
    condition that tests for one choice or one interval.
    """
    evenness = np.minimum(*candidates.whole_counts().sum(axis=0).reshape(-1, 2).T)
    evenest: dict[str, int] = {}
    values = []
    for node in candidates.counted[::2][np.argsort(-evenness, kind="stable")].tolist():
        condition = candidates.condition_of(node)
        is_value = condition.choice is not None or None not in (condition.low, condition.high)
        if evenest.setdefault(condition.column, node) != node and is_value:
            values.append(node)
    return [*evenest.values(), *values]
