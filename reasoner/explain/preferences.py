"""The attacks that `prefer` drops in one situation."""

from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import pairwise

from norms_dsl.graphs import reachable, shortest_path
from norms_dsl.program import DroppedAttack, Edge
from reasoner.core.trace import Trace
from reasoner.explain.conditions import ConditionWords


def dropped_attacks(trace: Trace, targets: Container[str]) -> Iterator[DroppedAttack]:
    """Those on any of the `targets`, where both the attacker and its target are present."""

    def matters(attack: DroppedAttack | Edge) -> bool:
        labels = map(trace.label, (attack.source, attack.target))
        return attack.target in targets and "absent" not in labels

    yield from filter(matters, trace.program.dropped)
    for edge in trace.program.edges:
        if edge.rivalry and matters(edge) and not trace.counts(edge.source, edge.target):
            yield DroppedAttack(edge.source, edge.target, *_victory(trace, *edge.rivalry))


def _victory(
    trace: Trace, rivals: tuple[str, ...], losers: tuple[str, ...]
) -> tuple[str, tuple[str, ...], str]:
    """The first rival that the lines which hold put above the losers; those; and the grounds."""
    below: dict[str, dict[str, int | None]] = defaultdict(dict)
    for line, condition in zip(trace.program.preferences, trace.circuit.preferences, strict=True):
        for high, low in line.steps if trace.truth(condition) else ():
            if below[high].get(low, condition) is not None:
                below[high][low] = condition if line.when else None
    winner = next(x for x in rivals if reachable([x], below.__getitem__).keys() >= {*losers})
    paths = (shortest_path(winner, loser, below.__getitem__) for loser in losers)
    used = dict.fromkeys(below[high][low] for path in paths for high, low in pairwise(path))
    grounds = (ConditionWords(trace).of(one) for one in used if one is not None)
    return winner, losers, " and ".join(filter(None, grounds))
