"""Many situations, decided at once. Each block is solved once for each of its distinct inputs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.program import STATUSES, Status
from reasoner.core.engine import Engine, Rows
from reasoner.core.inputs.base import Place, TypedInput
from reasoner.core.inputs.facts import as_facts
from reasoner.core.inputs.kinds import UNKNOWN
from reasoner.core.inputs.texts import Vocabulary
from reasoner.core.verdict import KEPT_BIT, STATUS_BITS, UNKNOWN_BIT, VALUE_BITS, VIOLATED
from reasoner.errors import FactError, TableError
from reasoner.io.arrow import encode, from_numpy

Mask = NDArray[np.bool_]


class Readings(NamedTuple):
    """`size` rows: a column for each of an engine's inputs.

    `inputs` are those that read the table's own columns, and `texts` is their vocabulary.
    """

    columns: list[Any]
    size: int
    inputs: Sequence[TypedInput]
    texts: Vocabulary


class Recall(NamedTuple):
    """What history says of some rows: the byte of each of their `atoms`; by norm, the number of
    duties that are `missed`, and whether it is `marked`; and by graded norm that looks back, the
    `doubts` about its degree.
    """

    atoms: Sequence[Any]
    missed: Mapping[str, Any]
    marked: Mapping[str, Any]
    doubts: Mapping[str, Any]


class Batch:
    """The verdicts on some rows, from their `readings` and any `recall` of their history.

    Rows whose atoms all agree are one *situation*, and `situations` has each row's. The methods
    give a value for each situation, so `statuses(norm)[situations]` has one for each row. `costs`,
    `total_cost` and the methods with `rows` in their names go by row. A row that the engine refuses
    is a `TableError`, named by `place`.
    """

    def __init__(
        self, engine: Engine, readings: Readings, place: Place, recall: Recall | None = None
    ) -> None:
        def refuse(condition: Mask, error: Callable[..., FactError], *values: Any) -> None:
            if condition.any():
                row = int(np.argmax(condition))
                fault = error(*(column[row] for column in values))
                raise TableError(f"{place(row)}: {fault.message}", fault.help)

        self.program, self.circuit = engine.program, engine.circuit
        self.doubtful_norms = engine.doubtful_norms
        self._engine, self.readings, size = engine, readings, readings.size
        atoms, missed, marked, doubts = recall or Recall(
            engine.atoms.on_columns(readings.texts)(readings.columns), {}, {}, {}
        )
        atoms = [np.broadcast_to(atom, size) for atom in atoms]
        marks = [count > 0 for count in missed.values()]
        self.situations, examples = distinct_rows(
            [*atoms, *marks], size, _bits_of(atoms) if recall else 2
        )
        self._states = _solve(engine, [atom[examples] for atom in atoms], len(examples))
        for name, is_missed in zip(missed, marks, strict=True):
            rulings, chosen = self._states[engine.layout.norms[name]], is_missed[examples]
            rulings[chosen] = rulings[chosen] & UNKNOWN_BIT | VIOLATED

        rows = Rows(np.any, np.where, refuse)
        violations = engine.violations(lambda slot: self._states[slot][self.situations], rows)
        degrees = engine.degrees.on_columns(readings.texts)(readings.columns)
        self._marked = engine.unknown_degrees(violations, degrees, doubts, rows) | dict(marked)
        with np.errstate(over="ignore"):
            costs = engine.costs(
                {x: violations[x] for x in violations if x not in missed}, degrees, rows
            )
            costs |= {x: np.multiply(missed[x], engine.weights[x], dtype=float) for x in missed}
            costs = {x: costs[x] for x in violations}
            self.total_cost: NDArray[np.float64] = np.zeros(size)
            for cost in costs.values():
                self.total_cost += cost
        self.costs: dict[str, Any] = dict.fromkeys(self.program.norms, np.zeros(size)) | costs

    def statuses(self, norm: str) -> NDArray[np.uint8]:
        """The norm's status, as a place in `STATUSES`."""
        return np.asarray(self._states[self._engine.layout.norms[norm]] & STATUS_BITS)

    def is_kept(self, norm: str) -> Mask:
        """Whether a ban's conduct is not true, or a duty's is; with a deadline, in time."""
        if norm in self._engine.layout.deadlines:
            return self._has_status(norm, "complied")
        return np.asarray(self._states[self._engine.layout.norms[norm]] & KEPT_BIT != 0)

    def is_moot(self, norm: str) -> Mask:
        """Whether it is neither kept nor broken."""
        if norm in self._engine.layout.deadlines:
            return ~self._has_status(norm, "complied") & ~self._has_status(norm, "violated")
        return self._has_status(norm, "inactive") | (norm in self._engine.layout.permissions)

    def is_excused(self, norm: str) -> Mask:
        """Whether a ban or duty is not kept, but defeated."""
        return self._is_broken(norm, "defeated") & ~self.is_moot(norm)

    def unknown_rows(self, norm: str) -> Mask:
        """For each row, whether the norm is marked unknown."""
        marks = self._states[self._engine.layout.norms[norm]] & UNKNOWN_BIT != 0
        return np.asarray(self._by_row(marks) | self._marked.get(norm, False))

    def rows_in_doubt(self, norm: str) -> Mask:
        """For each row, whether the norm is marked unknown, or is undecided and not kept."""
        return self.unknown_rows(norm) | self._by_row(self._is_broken(norm, "undecided"))

    def labels(self, node: int) -> NDArray[np.uint8]:
        """The label of a node of the circuit, as a place in `LABELS`."""
        return np.asarray(self._states[self._engine.partition.slots[node]] & VALUE_BITS)

    def is_true(self, condition: int) -> Mask:
        """Whether the condition at this vertex of the circuit is true."""
        return np.asarray(self._states[self._engine.partition.slots[condition]] & VALUE_BITS == 1)

    def _is_broken(self, norm: str, status: Status) -> Mask:
        binds = norm not in self._engine.layout.permissions
        return self._has_status(norm, status) & ~self.is_kept(norm) & binds

    def _has_status(self, norm: str, status: Status) -> Mask:
        return np.asarray(self.statuses(norm) == STATUSES.index(status))

    def _by_row(self, mask: Mask) -> Mask:
        return mask[self.situations] if mask.any() else np.zeros(len(self.situations), bool)

    def facts(self, row: int) -> dict[str, Any]:
        """The facts of one row, counted from 0."""
        columns, _, inputs, _ = self.readings
        return as_facts(columns, inputs, row)


def first_difference(one: Batch, other: Batch) -> int | None:
    """The first row on which two batches differ in a norm's status, cost or doubt, if any."""
    differs = np.zeros(len(one.situations), bool)
    for name, costs in one.costs.items():
        differs |= one.statuses(name)[one.situations] != other.statuses(name)[other.situations]
        differs |= (costs != other.costs[name]) | (
            one.rows_in_doubt(name) != other.rows_in_doubt(name)
        )
    return int(differs.argmax()) if differs.any() else None


def values_of(engine: Engine, vertices: Sequence[int], atoms: Mapping[int, Any], size: int) -> Any:
    """A column of bytes for each of these vertices, given the `atoms` that they depend on."""
    given = {vertex: np.broadcast_to(column, size) for vertex, column in atoms.items()}
    situations, examples = distinct_rows(given.values(), size, _bits_of(given.values()))
    columns = [given[n][examples] if n in given else 0 for n in engine.partition.atoms]
    states = _solve(engine, columns, len(examples))
    return [states[engine.partition.slots[vertex]][situations] for vertex in vertices]


def _bits_of(atoms: Iterable[Any]) -> int:
    return 4 if any(one.dtype != bool and one.max(initial=0) > VALUE_BITS for one in atoms) else 2


def _solve(engine: Engine, atoms: list[Any], size: int) -> NDArray[np.uint8]:
    """`Partition.solve` with no overrides, for `size` situations: a column of the result each."""
    states = np.zeros((engine.partition.width, size), np.uint8)
    for slot, atom in enumerate(atoms):
        states[slot] = atom
    slot = len(atoms) + len(engine.program.norms)
    for inputs, outputs, answer, cycle in engine.partition.blocks if size else ():
        left: Any = slice(None)
        if cycle:
            has_doubt = (states[inputs] > VALUE_BITS).any(axis=0)
            has_doubt |= (states[[one for one in inputs if one < len(atoms)]] == UNKNOWN).any(
                axis=0
            )
            unsettled = cycle().settle(states, np.flatnonzero(~has_doubt))
            left = np.append(np.flatnonzero(has_doubt), unsettled)
        given = states[inputs][:, left]
        questions, examples = distinct_rows(given, given.shape[1], bits=4)
        answers = b"".join(map(answer, map(tuple, given[:, examples].T.tolist())))
        columns = np.frombuffer(answers, np.uint8).reshape(len(examples), outputs).T
        states[slot : slot + outputs, left] = columns[:, questions]
        slot += outputs
    return states


def distinct_rows(
    columns: Iterable[NDArray[Any]], size: int, bits: int = 2
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the distinct rows of columns whose values fit in `bits`, in order of first use.

    Returns each row's number, and one row for each number. Hashing packed integers is ten times
    as fast as `numpy.unique(axis=0)`, which sorts.
    """
    keys, used, columns = np.zeros(size, np.uint8), 0, iter(columns)
    while some := list(islice(columns, 8 // bits)):
        if used + 8 > 63:
            keys, used = encode(from_numpy(keys))[0].astype(np.int64), size.bit_length()
        byte = np.zeros(size, np.uint8)  # narrow arrays are several times as fast to fill
        for column in some:
            byte = byte * np.uint8(2**bits) | column.astype(np.uint8, copy=False)
        if used:  # until then, the keys stay narrow, which makes them quicker to hash
            keys = keys.astype(np.int64, copy=False)
            keys <<= 8
        keys |= byte
        used += 8
    codes, distinct = encode(from_numpy(keys))
    numbers, examples = codes.astype(np.intp), np.empty(len(distinct), np.intp)
    examples[numbers] = np.arange(size)
    return numbers, examples
