"""Judging many rows at once, with NumPy.

Rows whose atoms (flags and comparisons) all agree are one *situation*, which is decided once.
Within those, each block of the circuit is solved once for each of its distinct inputs. The result
is a matrix of *states*, with a column for each situation and a row for each *slot*, that is, for
each byte of the engine's state.

The *circuit* is the rules as a graph of numbered *vertices*, and a *block* is a small part of it
that is solved on its own. A norm's *ruling* is the byte with its status. A norm is *marked* unknown
if a missing reading could change whether it is violated, or its cost. A *graded* norm has a `by`
expression, whose value is the *degree* of a violation.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.program import STATUSES, Status
from reasoner.core.blocks.partition import Block
from reasoner.core.engine import Engine, RowOperations
from reasoner.core.inputs.base import Place, TypedInput
from reasoner.core.inputs.facts import as_facts
from reasoner.core.inputs.kinds import UNKNOWN
from reasoner.core.inputs.texts import Vocabulary
from reasoner.core.verdict import KEPT_BIT, STATUS_BITS, UNKNOWN_BIT, VALUE_BITS, VIOLATED
from reasoner.errors import FactError, TableError
from reasoner.io.arrow import encode, from_numpy

Mask = NDArray[np.bool_]


class Readings(NamedTuple):
    """Some rows of a table, in the form that the engine computes with.

    Attributes:
        columns: An array for each of the engine's inputs.
        size: The number of rows.
        inputs: The inputs that read the table's own columns. Those come first in `columns`, before
            any that come from a case's history.
        texts: The vocabulary that numbers the texts in the columns.
    """

    columns: list[np.ndarray]
    size: int
    inputs: Sequence[TypedInput]
    texts: Vocabulary


class Recall(NamedTuple):
    """What the history of an event log contributes to some rows. Each array goes by row.

    Attributes:
        atoms: The byte of each of the engine's atoms, with its bits of doubt.
        missed: For each norm with a deadline, the number of its duties that the row misses.
        marked: For some norms with a deadline, whether history marks the norm unknown.
        doubts: For each graded norm whose degree looks back, whether that degree is in doubt.
    """

    atoms: Sequence[np.ndarray]
    missed: Mapping[str, np.ndarray]
    marked: Mapping[str, np.ndarray]
    doubts: Mapping[str, np.ndarray]


class Batch:
    """The verdicts on some rows.

    Most methods return a value for each situation, so `statuses(norm)[situations]` has one for each
    row. Those with `rows` in their names return a value for each row.

    Args:
        engine: The engine of the rules.
        readings: The rows.
        place: Names a row, counted from 0, for an error message.
        recall: What history contributes, if the rules look back or have deadlines.

    Attributes:
        situations: The number of each row's situation.
        costs: For each norm, its cost in each row.
        total_cost: The total cost of each row.

    Raises:
        TableError: If a row breaks an assumption, or violates a norm to a negative degree.
    """

    def __init__(
        self, engine: Engine, readings: Readings, place: Place, recall: Recall | None = None
    ) -> None:
        self.program = engine.program
        self.circuit = engine.circuit
        self.doubtful_norms = engine.doubtful_norms
        self.readings = readings
        self._engine = engine

        if recall is None:
            atoms = engine.atoms.on_columns(readings.texts)(readings.columns)
            recall = Recall(atoms, missed={}, marked={}, doubts={})
            bits = 2
        else:
            bits = _bits_needed(recall.atoms)
        self.situations, self._states = _decide_situations(engine, recall, readings.size, bits)

        rows: RowOperations[np.ndarray] = RowOperations(
            any=np.any, where=np.where, refuse=partial(_refuse_first_row, place)
        )
        violations = engine.violations(lambda slot: self._states[slot][self.situations], rows)
        degrees = engine.degrees.on_columns(readings.texts)(readings.columns)
        self._marked = engine.unknown_degrees(violations, degrees, recall.doubts, rows)
        self._marked.update(recall.marked)

        self.costs: dict[str, np.ndarray] = dict.fromkeys(
            self.program.norms, np.zeros(readings.size)
        )
        self.total_cost: NDArray[np.float64] = np.zeros(readings.size)
        with np.errstate(over="ignore"):
            without_deadline = {
                name: mask for name, mask in violations.items() if name not in recall.missed
            }
            costs = engine.costs(without_deadline, degrees, rows)
            for name, count in recall.missed.items():
                costs[name] = np.multiply(count, engine.weights[name], dtype=float)
            for name in violations:  # in the order of the norms, to round as a verdict's total does
                self.costs[name] = costs[name]
                self.total_cost += costs[name]

    def statuses(self, norm: str) -> NDArray[np.uint8]:
        """Return the norm's status in each situation, as an index into `STATUSES`."""
        return np.asarray(self._states[self._engine.layout.norms[norm]] & STATUS_BITS)

    def is_kept(self, norm: str) -> Mask:
        """Whether the conduct is as the norm asks, in each situation.

        A ban is kept if its conduct is not true, and a duty if it is. A duty with a deadline is
        kept only where its status is `complied`.
        """
        if norm in self._engine.layout.deadlines:
            return self._has_status(norm, "complied")
        return np.asarray(self._states[self._engine.layout.norms[norm]] & KEPT_BIT != 0)

    def is_moot(self, norm: str) -> Mask:
        """Whether the norm is neither kept nor broken, in each situation.

        That is so for a permission, for an inactive norm, and for a duty with a deadline that is
        neither complied with nor violated.
        """
        if norm in self._engine.layout.deadlines:
            return ~self._has_status(norm, "complied") & ~self._has_status(norm, "violated")
        return self._has_status(norm, "inactive") | (norm in self._engine.layout.permissions)

    def is_excused(self, norm: str) -> Mask:
        """Whether a ban or duty is broken but defeated by an exception, in each situation."""
        return self._is_broken(norm, "defeated") & ~self.is_moot(norm)

    def unknown_rows(self, norm: str) -> Mask:
        """For each row, whether the norm is marked unknown."""
        marks = self._states[self._engine.layout.norms[norm]] & UNKNOWN_BIT != 0
        return np.asarray(self._by_row(marks) | self._marked.get(norm, False))

    def rows_in_doubt(self, norm: str) -> Mask:
        """For each row, whether the norm is marked unknown, or is undecided and not kept."""
        return self.unknown_rows(norm) | self._by_row(self._is_broken(norm, "undecided"))

    def labels(self, node: int) -> NDArray[np.uint8]:
        """Return the label of a norm or argument in each situation, as an index into `LABELS`.

        `node` is its vertex in the circuit.
        """
        return np.asarray(self._states[self._engine.partition.slots[node]] & VALUE_BITS)

    def is_true(self, condition: int) -> Mask:
        """Whether the condition at this vertex of the circuit is true, in each situation."""
        return np.asarray(self._states[self._engine.partition.slots[condition]] & VALUE_BITS == 1)

    def _is_broken(self, norm: str, status: Status) -> Mask:
        """Whether the norm is a ban or duty that has this status and is not kept."""
        binds = norm not in self._engine.layout.permissions
        return self._has_status(norm, status) & ~self.is_kept(norm) & binds

    def _has_status(self, norm: str, status: Status) -> Mask:
        return np.asarray(self.statuses(norm) == STATUSES.index(status))

    def _by_row(self, mask: Mask) -> Mask:
        """Expand a mask over the situations to a mask over the rows."""
        return mask[self.situations] if mask.any() else np.zeros(len(self.situations), bool)

    def facts(self, row: int) -> dict[str, object]:
        """Return the facts of one row, counted from 0, as Python values."""
        return as_facts(self.readings.columns, self.readings.inputs, row)


def first_difference(first: Batch, second: Batch) -> int | None:
    """Find the first row on which two batches differ in a norm's status, cost or doubt, if any."""
    differs = np.zeros(len(first.situations), bool)
    for name in first.costs:
        first_statuses = first.statuses(name)[first.situations]
        differs |= first_statuses != second.statuses(name)[second.situations]
        differs |= first.costs[name] != second.costs[name]
        differs |= first.rows_in_doubt(name) != second.rows_in_doubt(name)
    return int(differs.argmax()) if differs.any() else None


def values_of(
    engine: Engine, vertices: Sequence[int], atoms: Mapping[int, np.ndarray | int], size: int
) -> list[np.ndarray]:
    """Solve the circuit for `size` rows, and return a column of bytes for each of the `vertices`.

    `atoms` has, by vertex, a column or a constant for each atom that they depend on. Other atoms
    count as false, and assumptions are not checked.
    """
    given = {vertex: np.broadcast_to(column, size) for vertex, column in atoms.items()}
    situations, examples = distinct_rows(given.values(), size, _bits_needed(given.values()))
    columns = [given[atom][examples] if atom in given else 0 for atom in engine.partition.atoms]
    states = _solve(engine, columns, len(examples))
    return [states[engine.partition.slots[vertex]][situations] for vertex in vertices]


def _refuse_first_row(
    place: Place, condition: Mask, make_error: Callable[..., FactError], *columns: np.ndarray
) -> None:
    """Raise a `TableError` for the first row in which the condition holds, if there is one.

    Its message is that of `make_error`, which is called with that row's value in each column.
    """
    if condition.any():
        row = int(np.argmax(condition))
        error = make_error(*(column[row] for column in columns))
        raise TableError(f"{place(row)}: {error.message}", error.help)


def _decide_situations(
    engine: Engine, recall: Recall, size: int, bits: int
) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    """Group `size` rows into situations, and return each row's situation and the states.

    Rows are grouped by their atoms, each of which fits in `bits`, and by which norms have a missed
    duty. Those norms are violated, whatever the circuit says.
    """
    atoms = [np.broadcast_to(atom, size) for atom in recall.atoms]
    has_missed = {name: count > 0 for name, count in recall.missed.items()}
    situations, examples = distinct_rows([*atoms, *has_missed.values()], size, bits)
    states = _solve(engine, [atom[examples] for atom in atoms], len(examples))
    for name, by_row in has_missed.items():
        rulings = states[engine.layout.norms[name]]
        by_situation = by_row[examples]
        rulings[by_situation] = (rulings[by_situation] & UNKNOWN_BIT) | VIOLATED
    return situations, states


def _bits_needed(atoms: Iterable[np.ndarray]) -> int:
    """Return how many bits hold any of these atoms' bytes: 2, or 4 if one has a bit of doubt."""
    has_doubt = any(atom.dtype != bool and atom.max(initial=0) > VALUE_BITS for atom in atoms)
    return 4 if has_doubt else 2


def _solve(engine: Engine, atoms: Sequence[np.ndarray | int], size: int) -> NDArray[np.uint8]:
    """Return the states of `size` situations, given each atom's values in them and no overrides.

    This is `Partition.solve` for many situations at once.
    """
    states = np.zeros((engine.partition.width, size), np.uint8)
    if not size:
        return states
    for slot, atom in enumerate(atoms):
        states[slot] = atom
    slot = len(atoms) + len(engine.program.norms)  # the overrides stay 0
    for block in engine.partition.blocks:
        unsolved = _settle_cycle(block, states, len(atoms))
        given = states[block.inputs][:, unsolved]
        codes, examples = distinct_rows(given, given.shape[1], bits=4)
        distinct_inputs = map(tuple, given[:, examples].T.tolist())
        answers = b"".join(map(block.answer, distinct_inputs))
        outputs = np.frombuffer(answers, np.uint8).reshape(len(examples), block.outputs).T
        states[slot : slot + block.outputs, unsolved] = outputs[:, codes]
        slot += block.outputs
    return states


def _settle_cycle(
    block: Block, states: NDArray[np.uint8], atom_count: int
) -> slice | NDArray[np.intp]:
    """Fill in a block's outputs by its fast path for large cycles, if it has one.

    Returns:
        The situations that are still to be solved. That is all of them if there is no fast path;
        otherwise, those with a doubt or a missing reading, and those that did not converge.
    """
    if block.cycle is None:
        return slice(None)
    atom_slots = [slot for slot in block.inputs if slot < atom_count]
    has_doubt = (states[block.inputs] > VALUE_BITS).any(axis=0)
    has_doubt |= (states[atom_slots] == UNKNOWN).any(axis=0)
    unsettled = block.cycle().settle(states, np.flatnonzero(~has_doubt))
    return np.append(np.flatnonzero(has_doubt), unsettled)


def distinct_rows(
    columns: Iterable[np.ndarray], size: int, bits: int = 2
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the distinct rows of some columns of small integers, in order of first appearance.

    Each row is packed into one integer, and those are hashed. That is ten times as fast as
    `numpy.unique(axis=0)`, which sorts.

    Args:
        columns: The columns.
        size: The number of rows.
        bits: How many bits hold any value in the columns.

    Returns:
        Each row's number; and for each number, the index of a row that has it.
    """
    keys = np.zeros(size, np.uint8)
    bits_used = 0
    columns = iter(columns)
    while group := list(islice(columns, 8 // bits)):  # as many as fit in a byte
        if bits_used + 8 > 63:  # make room, by numbering the keys so far
            keys = encode(from_numpy(keys))[0].astype(np.int64)
            bits_used = size.bit_length()
        byte = np.zeros(size, np.uint8)  # narrow arrays are several times as fast to fill
        for column in group:
            byte = byte * np.uint8(2**bits) | column.astype(np.uint8, copy=False)
        if bits_used:  # until then, the keys stay narrow, which makes them quicker to hash
            keys = keys.astype(np.int64, copy=False)
            keys <<= 8
        keys |= byte
        bits_used += 8
    codes, distinct = encode(from_numpy(keys))
    numbers = codes.astype(np.intp)
    examples = np.empty(len(distinct), np.intp)
    examples[numbers] = np.arange(size)
    return numbers, examples
