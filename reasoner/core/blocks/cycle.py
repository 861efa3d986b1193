"""A large debate with cycles, decided for many situations at once.

Such a debate is one block, whose inputs never repeat. But grounded labels are a least fixpoint:
start with every node undecided, and label each from its neighbours until nothing changes. One node
is a tiny block, since only its strongest attacker and its strongest supporter count. So clingo
gives a small table for each shape of node, and NumPy looks up all nodes and situations in it.

A *node* is a norm or an argument. `states` is a matrix of bytes, with a column for each situation.
Each of its rows is a *slot*, which holds one vertex's value or one norm's status.

A *debate* is some nodes with the attacks and supports among them, and a *label* is in, out,
undecided or absent. A *block* is a part of the rules that is solved as a unit, and two have one
*shape* if the same `BlockSolver` serves both. A *guard* is a condition under which an attack
counts, and an *override* switches a norm on or off.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.circuit import Circuit, Node
from norms_dsl.circuit.asp import facts_of
from reasoner.core.blocks.block import BlockSolver
from reasoner.core.verdict import VALUE_BITS
from reasoner.io.time_limit import check_time

Bytes = NDArray[np.uint8]
# Gives a solver's cached answers: a byte for each output, by the bytes of the inputs.
Answers = Callable[[BlockSolver], Mapping[tuple[int, ...], bytes]]

_OUT, _IN, _UNDECIDED = range(3)
# From a label to its strength, and back: out or absent is the weakest, and in is the strongest.
_STRENGTHS = np.array([0, 2, 1, 0], np.uint8)
_LABELS = (_OUT, _UNDECIDED, _IN)
_NO_OVERRIDE = 0
_MOST_SWEEPS = 200  # a situation that needs more is left to the whole block
_MOST_CELLS = 2**20  # of nodes by situations, at a time


class _Shape(NamedTuple):
    """The nodes that have one shape, and so share a solver.

    Attributes:
        places: The index of each of them among the block's members.
        reads: For each of them, the slots of the conditions that it reads.
    """

    places: list[int]
    reads: list[list[int]]


class Cycle:
    """Labels the nodes of one large block by iterating to the grounded fixpoint.

    Args:
        circuit: The program's circuit.
        members: The block's vertices. All must be nodes, and no attack on them may have a guard.
        slots: The slot of each vertex.
        rulings: The slot of each norm's status, by name.
        answers: Gives the cached answers of a solver.
    """

    def __init__(
        self,
        circuit: Circuit,
        members: Sequence[int],
        slots: Mapping[int, int],
        rulings: Mapping[str, int],
        answers: Answers,
    ) -> None:
        def slots_of(vertices: Sequence[int]) -> list[int]:
            return [slots[vertex] for vertex in vertices]

        nodes = list(map(circuit.node, members))
        self._slots = slots_of(members)
        self._answers = answers
        self._rulings = {
            place: rulings[node.name] for place, node in enumerate(nodes) if node.modality
        }
        self._attackers = _in_rounds([slots_of(node.attackers) for node in nodes])
        self._supporters = _in_rounds([slots_of(node.supporters) for node in nodes])
        self._shapes: dict[BlockSolver, _Shape] = defaultdict(lambda: _Shape([], []))
        for place, node in enumerate(nodes):
            solver, conditions = _single_node_block(node)
            self._shapes[solver].places.append(place)
            self._shapes[solver].reads.append(slots_of(conditions))

    def settle(self, states: Bytes, situations: NDArray[np.intp]) -> NDArray[np.intp]:
        """Fill in the members' slots in some columns of `states`.

        Args:
            states: The states, in which all that the block reads is filled in already.
            situations: The columns to fill in. None of them may have a doubt or an override.

        Returns:
            Those of the situations that did not converge, which the caller must solve otherwise.
        """
        unsettled = []
        chunk_count = 1 + len(situations) * len(self._slots) // _MOST_CELLS
        for chunk in np.array_split(situations, chunk_count):
            chunk_states = states.take(chunk, axis=1)
            unsettled.append(chunk[self._sweep(chunk_states)])
            states[:, chunk] = chunk_states
        return np.concatenate(unsettled)

    def _sweep(self, states: Bytes) -> NDArray[np.bool_]:
        """Relabel all nodes from their neighbours, in `states`, until no label changes.

        Returns:
            For each situation, whether it was still changing after `_MOST_SWEEPS`.
        """
        labels = np.full((len(self._slots), states.shape[1]), _UNDECIDED, np.uint8)
        tables = {solver: self._table(solver, states) for solver in self._shapes}
        for _ in range(_MOST_SWEEPS):
            check_time()
            states[self._slots] = labels
            strengths = _STRENGTHS.take(states & VALUE_BITS)
            # Number the nine pairs of a strongest attacker and a strongest supporter.
            pairs = 3 * _strongest(self._attackers, strengths, labels)
            pairs += _strongest(self._supporters, strengths, labels)
            for solver, (table, starts) in tables.items():
                places = self._shapes[solver].places
                outputs = table.take(starts + pairs[places], axis=1)
                labels[places] = outputs[0]
                if len(outputs) > 1:  # they are norms, which have a status too
                    states[[self._rulings[place] for place in places]] = outputs[1]
            is_changing = (labels != states[self._slots]).any(axis=0)
            if not is_changing.any():
                break
        return np.asarray(is_changing)

    def _table(self, solver: BlockSolver, states: Bytes) -> tuple[Bytes, NDArray[np.intp]]:
        """Tabulate the outputs of the nodes of one shape.

        Returns:
            The table, with a row for each output. For each combination of the conditions' values
            that occurs, it has nine columns: one for each strength of attacker and of supporter.
            And then, for each node and situation, the first of its nine columns.
        """
        conditions = states[np.array(self._shapes[solver].reads).T].astype(np.intp)
        dimensions = (4,) * len(conditions)  # a condition has one of four values
        codes = np.ravel_multi_index(tuple(conditions), dimensions)
        occurring = np.flatnonzero(np.bincount(codes.ravel()))
        answers = self._answers(solver)
        outputs = b"".join(
            answers[*values, attacker, supporter, _NO_OVERRIDE]
            for values in np.transpose(np.unravel_index(occurring, dimensions)).tolist()
            for attacker in _LABELS
            for supporter in _LABELS
        )
        table = np.frombuffer(outputs, np.uint8).reshape(-1, solver.outputs).T.copy()
        return table, 9 * np.searchsorted(occurring, codes)


def _single_node_block(node: Node) -> tuple[BlockSolver, list[int]]:
    """Return a solver for one node on its own, and the vertices of the conditions that it reads.

    The solver's inputs are those conditions, one attacker, one supporter and an override. Its
    outputs are the node's label and, for a norm, its status.
    """
    timing = node.duties.timing if node.duties else []
    conditions = list(dict.fromkeys([*node.triggers, *node.conduct, *timing]))
    itself, attacker, supporter = -1, -2, -3  # stand-ins, unlike the number of any real vertex
    local = {vertex: place for place, vertex in enumerate([*conditions, attacker, supporter])}
    local[itself] = itself
    switch = len(conditions) + 2

    alone = node._replace(attackers=[attacker], supporters=[supporter])
    facts = [*facts_of(itself, alone, lambda vertex: local.get(vertex, "none")), "slot(0,-1)."]
    outputs = 1
    if node.modality:
        facts.append(f"switch(-1,{switch}). ruling_slot(1,-1).")
        outputs = 2
    return BlockSolver("".join(facts), inputs=switch + 1, outputs=outputs, atoms=()), conditions


def _in_rounds(neighbours: list[list[int]]) -> list[NDArray[np.intp]]:
    """Regroup each node's neighbours into rounds, in which no node occurs twice.

    Round k has the kth neighbour of each node that has one. It is an array of two rows: the nodes'
    indices, and those neighbours' slots.
    """
    rounds = defaultdict(list)
    for place, slots in enumerate(neighbours):
        for number, slot in enumerate(slots):
            rounds[number].append((place, slot))
    return [np.array(pairs).T for pairs in rounds.values()]


def _strongest(rounds: list[NDArray[np.intp]], strengths: Bytes, like: Bytes) -> Bytes:
    """Return the strength of each node's strongest neighbour in each situation; 0 if it has none.

    Args:
        rounds: The neighbours, as `_in_rounds` gives them.
        strengths: The strength of each slot in each situation.
        like: An array with the shape of the result.
    """
    strongest = np.zeros_like(like)
    for places, slots in rounds:
        strongest[places] = np.maximum(strongest[places], strengths[slots])
    return strongest
