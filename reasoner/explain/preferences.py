"""Finding the attacks that `prefer` drops in one situation.

When two arguments attack each other, the attack on the one whose stakeholder is preferred is
dropped. A `prefer` line with a `when` holds only in some situations. An attack that depends on such
lines has a *rivalry*: it is dropped where one of its `winners` is preferred to all its `losers`.
"""

from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import pairwise

from norms_dsl.graphs import reachable, shortest_path
from norms_dsl.program import DroppedAttack, Edge, Rivalry
from reasoner.core.trace import Trace
from reasoner.explain.conditions import ConditionWords


def dropped_attacks(trace: Trace, targets: Container[str]) -> Iterator[DroppedAttack]:
    """Yield the dropped attacks on these targets, where attacker and target are both present."""

    def matters(attack: DroppedAttack | Edge) -> bool:
        labels = map(trace.label, (attack.source, attack.target))
        return attack.target in targets and "absent" not in labels

    yield from filter(matters, trace.program.dropped)  # these are dropped in every situation
    for edge in trace.program.edges:
        if edge.rivalry and matters(edge) and not trace.counts(edge.source, edge.target):
            winner, grounds = _winner_and_grounds(trace, edge.rivalry)
            yield DroppedAttack(edge.source, edge.target, winner, edge.rivalry.losers, grounds)


def _winner_and_grounds(trace: Trace, rivalry: Rivalry) -> tuple[str, str]:
    """Return the first winner that is preferred here to all the losers, and why, in words."""
    below = _preferences_in_force(trace)
    winner = next(
        candidate
        for candidate in rivalry.winners
        if reachable([candidate], below.__getitem__).keys() >= set(rivalry.losers)
    )
    paths = (shortest_path(winner, loser, below.__getitem__) for loser in rivalry.losers)
    conditions = dict.fromkeys(below[high][low] for path in paths for high, low in pairwise(path))
    words = ConditionWords(trace)
    grounds = (words.grounds(condition) for condition in conditions if condition is not None)
    return winner, " and ".join(filter(None, grounds))


def _preferences_in_force(trace: Trace) -> dict[str, dict[str, int | None]]:
    """Map each stakeholder to those that a `prefer` line which holds here puts directly below it.

    Each of those comes with the vertex of that line's `when`, or None if some line needs no `when`.
    """
    below: dict[str, dict[str, int | None]] = defaultdict(dict)
    for line, condition in zip(trace.program.preferences, trace.circuit.preferences, strict=True):
        if not trace.truth(condition):
            continue
        for high, low in line.steps:
            is_unconditional = low in below[high] and below[high][low] is None
            if not is_unconditional:
                below[high][low] = condition if line.when else None
    return below
