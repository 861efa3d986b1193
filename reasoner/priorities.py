"""A program's `priority` lines as a chain of ranks."""

from collections import defaultdict
from itertools import pairwise

from norms_dsl import NormError, Program
from norms_dsl.graphs import reachable, strong_components


def ranks_of(program: Program) -> tuple[tuple[str, ...], ...]:
    """The bans and duties by rank, the highest first. With no `priority`, all are of one rank."""
    duties = [name for name, norm in program.norms.items() if norm.modality != "permit"]
    if not program.priorities:
        return (tuple(duties),) if duties else ()
    below = defaultdict[str, list[str]](list)
    for line in program.priorities:
        for (high, low), operator in zip(pairwise(line.names), line.operators, strict=True):
            below[high.text].append(low.text)
            below[low.text] += [high.text] if operator == "=" else []
    components = map(set, reversed(strong_components(duties, below.__getitem__)))
    ranks = [rank for one in components if (rank := tuple(filter(one.__contains__, duties)))]
    for higher, lower in pairwise(ranks):
        if lower[0] not in reachable(higher, below.__getitem__):
            raise NormError(
                f"the `priority` lines leave `{higher[0]}` and `{lower[0]}` unranked",
                "a learner needs a chain of ranks: relate the two with `>` or `=`",
            )
    return tuple(ranks)
