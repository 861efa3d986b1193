"""Dung's semantics by trying every subset. It shares no code with the product."""

import random
from itertools import combinations


def maximal(sets, measure=lambda members: members):
    return {one for one in sets if not any(measure(one) < measure(other) for other in sets)}


def all_semantics(arguments, attacks):
    def attacked(members):
        return {b for a, b in attacks if a in members}

    def defended(members):
        return set(arguments) - attacked(set(arguments) - attacked(members))

    def range_of(members):
        return members | attacked(members)

    sizes = range(len(arguments) + 1)
    subsets = [frozenset(one) for size in sizes for one in combinations(arguments, size)]
    free = {one for one in subsets if not one & attacked(one)}
    admissible = {one for one in free if one <= defended(one)}
    complete = {one for one in admissible if one == defended(one)}
    preferred = maximal(admissible)
    return {
        "admissible": admissible,
        "grounded": {min(complete, key=len)},
        "complete": complete,
        "preferred": preferred,
        "stable": {one for one in free if len(range_of(one)) == len(arguments)},
        "semi-stable": maximal(complete, range_of),
        "stage": maximal(free, range_of),
        "ideal": maximal({one for one in admissible if all(one <= other for other in preferred)}),
    }


def random_framework(seed):
    """Mutual attacks and odd cycles are common, since that is where the semantics part."""
    rng = random.Random(seed)
    arguments = list("abcdefghi"[: rng.choice([0, 2, 4, 5, 6, 7, 7, 8, 8, 9])])
    attacks = set()
    for _ in range(rng.randint(len(arguments) // 2, 2 * len(arguments))):
        a, b = rng.choice(arguments), rng.choice(arguments)
        attacks |= {(a, b), (b, a)} if rng.random() < 0.3 else {(a, b)}
    return arguments, sorted(attacks)
