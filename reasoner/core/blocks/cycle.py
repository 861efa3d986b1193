"""A large debate with cycles, decided for many situations at once.

Such a debate is one block, whose inputs never repeat. But grounded labels are a least fixpoint:
start with every node undecided, and label each from its neighbours until nothing changes. One node
is a tiny block, since only its strongest attacker and its strongest supporter count. So clingo
gives a small table for each shape of node, and NumPy looks up all nodes and situations in it.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.circuit import Circuit, Node
from norms_dsl.circuit.asp import facts_of
from reasoner.core.blocks.block import BlockSolver
from reasoner.core.verdict import VALUE_BITS
from reasoner.io.time_limit import check_time

Bytes = NDArray[np.uint8]
Answers = Callable[[BlockSolver], Mapping[tuple[int, ...], bytes]]

_OUT, _IN, _UNDECIDED = range(3)
# From a label to its strength, and back: out or absent is the weakest, and in is the strongest.
_STRENGTHS = np.array([0, 2, 1, 0], np.uint8)
_LABELS = (_OUT, _UNDECIDED, _IN)
_MOST_SWEEPS = 200  # a situation that needs more is left to the whole block
_MOST_CELLS = 2**20  # of nodes by situations, at a time


class _Kind(NamedTuple):
    """The nodes of one shape: their `places` among the members, and the slots that each `reads`."""

    places: list[int]
    reads: list[list[int]]


class Cycle:
    """The `members` of a block, which are nodes with no guards. `slots` and `rulings` are the
    partition's, and `answers` gives those of a solver.
    """

    def __init__(
        self,
        circuit: Circuit,
        members: Sequence[int],
        slots: Mapping[int, int],
        rulings: Mapping[str, int],
        answers: Answers,
    ) -> None:
        nodes = list(map(circuit.node, members))
        self._slots, self._answers = [slots[one] for one in members], answers
        self._rulings = {n: rulings[node.name] for n, node in enumerate(nodes) if node.modality}
        self._attackers = _by_turn([[slots[x] for x in node.attackers] for node in nodes])
        self._supporters = _by_turn([[slots[x] for x in node.supporters] for node in nodes])
        self._kinds: dict[BlockSolver, _Kind] = defaultdict(lambda: _Kind([], []))
        for place, node in enumerate(nodes):
            solver, reads = _alone(node)
            self._kinds[solver].places.append(place)
            self._kinds[solver].reads.append([slots[one] for one in reads])

    def settle(self, states: Bytes, among: NDArray[np.intp]) -> NDArray[np.intp]:
        """Fill in the members' slots for the situations `among` the columns of `states`, none of
        which has a doubt or an override. Returns those that it has not settled.
        """
        left = []
        for some in np.array_split(among, 1 + len(among) * len(self._slots) // _MOST_CELLS):
            part = states.take(some, axis=1)
            left.append(some[self._sweep(part)])
            states[:, some] = part
        return np.concatenate(left)

    def _sweep(self, states: Bytes) -> NDArray[np.bool_]:
        labels = np.full((len(self._slots), states.shape[1]), _UNDECIDED, np.uint8)
        tables = {solver: self._tables(solver, states) for solver in self._kinds}
        for _ in range(_MOST_SWEEPS):
            check_time()
            states[self._slots] = labels
            strengths = _STRENGTHS.take(states & VALUE_BITS)
            codes = 3 * _strongest(self._attackers, strengths, labels)
            codes += _strongest(self._supporters, strengths, labels)
            for solver, (table, starts) in tables.items():
                places = self._kinds[solver].places
                outputs = table.take(starts + codes[places], axis=1)
                labels[places] = outputs[0]
                if len(outputs) > 1:
                    states[[self._rulings[place] for place in places]] = outputs[1]
            if not (is_moving := (labels != states[self._slots]).any(axis=0)).any():
                break
        return np.asarray(is_moving)

    def _tables(self, solver: BlockSolver, states: Bytes) -> tuple[Bytes, NDArray[Any]]:
        """The outputs for each of the conditions' values that occur, with each of the nine pairs of
        strengths; and for each node and situation, where its own nine start.
        """
        given = states[np.array(self._kinds[solver].reads).T].astype(np.intp)
        shape, answers = (4,) * len(given), self._answers(solver)
        codes = np.ravel_multi_index(tuple(given), shape)
        occurring = np.flatnonzero(np.bincount(codes.ravel()))
        outputs = b"".join(
            answers[*values, attacker, supporter, 0]
            for values in np.transpose(np.unravel_index(occurring, shape)).tolist()
            for attacker in _LABELS
            for supporter in _LABELS
        )
        table = np.frombuffer(outputs, np.uint8).reshape(-1, solver.outputs).T.copy()
        return table, 9 * np.searchsorted(occurring, codes)


def _alone(node: Node) -> tuple[BlockSolver, list[int]]:
    """The node as a block, and the conditions that it reads. Its inputs are those, an attacker, a
    supporter and a switch.
    """
    timing = node.duties.timing if node.duties else []
    reads = list(dict.fromkeys([*node.triggers, *node.conduct, *timing]))
    attacker, supporter, itself = -2, -3, -1
    local = {one: n for n, one in enumerate([*reads, attacker, supporter])} | {itself: itself}
    lone = node._replace(attackers=[attacker], supporters=[supporter])
    facts = [*facts_of(itself, lone, lambda vertex: local.get(vertex, "none")), "slot(0,-1)."]
    if node.modality:
        facts.append(f"switch(-1,{len(reads) + 2}). ruling_slot(1,-1).")
    return BlockSolver("".join(facts), len(reads) + 3, 1 + bool(node.modality), ()), reads


def _by_turn(lists: list[list[int]]) -> list[NDArray[np.intp]]:
    """Each node's first neighbour, then each one's second, and so on: places, over slots."""
    turns = defaultdict(list)
    for place, slots in enumerate(lists):
        for turn, slot in enumerate(slots):
            turns[turn].append((place, slot))
    return [np.array(pairs).T for pairs in turns.values()]


def _strongest(turns: list[NDArray[np.intp]], strengths: Bytes, like: Bytes) -> Bytes:
    strongest = np.zeros_like(like)
    for places, slots in turns:
        strongest[places] = np.maximum(strongest[places], strengths[slots])
    return strongest
