"""Judging every row of a table. Each debate hears each of its distinct questions once."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from norms_dsl.program import LABELS, STATUSES, Status
from reasoner.core.batch import distinct_rows
from reasoner.core.engine import LEAST_DEGREE, Engine, negative_degree, refusal
from reasoner.core.inputs.facts import as_facts
from reasoner.core.verdict import STATUS_BITS, UNKNOWN_BIT, VIOLATED
from reasoner.errors import TableError
from reasoner.tables import Chunk, Column, Table, read_chunks
from reasoner.tables.cells import CellReader
from reasoner.tables.headers import match_columns

_SLOTS_A_CHUNK = 2**25


@dataclass(frozen=True)
class Findings:
    """The verdicts on one chunk. Row r has the state in column `situations[r]` of `states`."""

    engine: Engine
    chunk: Chunk
    readings: list[NDArray[Any]]
    situations: NDArray[np.intp]
    states: NDArray[np.uint8]
    costs: dict[str, NDArray[np.float64]]
    total_cost: NDArray[np.float64]

    def statuses(self, norm: str) -> NDArray[np.uint8]:
        """For each row, a place in `STATUSES`."""
        return np.asarray(self.states[self.engine.layout.norms[norm]] & STATUS_BITS)[
            self.situations
        ]

    def to_frame(self, arguments: bool = False, keep: Sequence[str] = ()) -> pd.DataFrame:
        chunk, layout = self.chunk, self.engine.layout
        statuses, labels = pd.Index(STATUSES).array, pd.Index(LABELS).array
        results: dict[str, Any] = {}
        for name, slot in layout.norms.items():
            rulings = self.states[slot][self.situations]
            results[f"status.{name}"] = statuses.take(rulings & STATUS_BITS)
            results[f"cost.{name}"] = self.costs[name]
            if name in self.engine.doubtful_norms:
                results[f"unknown.{name}"] = rulings & UNKNOWN_BIT != 0
        results["total_cost"] = self.total_cost
        for name, slot in layout.arguments.items() if arguments else ():
            results[f"label.{name}"] = labels.take(self.states[slot][self.situations])
        for name in keep:
            if name == "row" or name in results:
                help = "rename that column in the table"
                raise TableError(f"cannot keep `{name}`: the audit has a column of that name", help)
        kept = {name: chunk.columns[name].to_series() for name in keep}
        rows = np.arange(chunk.start + 1, chunk.start + chunk.size + 1)
        return pd.DataFrame({"row": rows, **kept, **results}, copy=False)


@dataclass
class Summary:
    """Counts over a whole table, by norm. `violating` counts rows; `first_violation` names them."""

    rows: int = 0
    violating: int = 0
    cost: float = 0.0
    statuses: dict[str, Counter[Status]] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    unknown: Counter[str] = field(default_factory=Counter)
    first_violation: dict[str, int] = field(default_factory=dict)

    def add(self, findings: Findings) -> None:
        self.rows += findings.chunk.size
        self.violating += int(np.count_nonzero(findings.total_cost))
        self.cost += float(findings.total_cost.sum())
        rows_alike = np.bincount(findings.situations)
        for name, slot in findings.engine.layout.norms.items():
            rulings = findings.states[slot]
            counts = np.bincount(rulings & STATUS_BITS, rows_alike, len(STATUSES))
            tally = self.statuses.setdefault(name, Counter())
            tally.update({s: int(n) for s, n in zip(STATUSES, counts, strict=True) if n})
            self.costs[name] = self.costs.get(name, 0.0) + float(findings.costs[name].sum())
            if unknown := int(rows_alike[rulings & UNKNOWN_BIT != 0].sum()):
                self.unknown[name] += unknown
            if counts[VIOLATED] and name not in self.first_violation:
                first = np.argmax((rulings & STATUS_BITS == VIOLATED)[findings.situations])
                self.first_violation[name] = findings.chunk.start + int(first) + 1

    def to_dict(self) -> dict[str, Any]:
        """What `norm audit --json` prints."""
        return {
            "rows": self.rows,
            "cost": self.cost,
            "norms": {name: dict(counts) for name, counts in self.statuses.items()},
            "costs": self.costs,
            "unknown": dict(self.unknown),
            "first_violation": self.first_violation,
        }


def audit_frame(
    engine: Engine, frame: pd.DataFrame, arguments: bool, keep: Sequence[str]
) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise TableError(f"an audit takes a pandas DataFrame, not `{type(frame).__name__}`")
    findings = _auditor(engine, None)(_as_chunk(frame, _wanted(engine, keep)))
    return findings.to_frame(arguments, keep).set_axis(frame.index)


def audit_table(engine: Engine, table: Table, keep: Sequence[str] = ()) -> Iterator[Findings]:
    """Findings, chunk by chunk, so that memory does not grow with the table."""
    return (findings for (findings,) in audit_together([engine], table, keep))


def audit_together(
    engines: Sequence[Engine], table: Table, keep: Sequence[str] = ()
) -> Iterator[tuple[Findings, ...]]:
    """Each chunk, read once and judged by each engine."""
    most_rows = min(2**16, _SLOTS_A_CHUNK // (sum(c.partition.width for c in engines) + 1) + 1)
    wanted = list(dict.fromkeys(name for engine in engines for name in _wanted(engine, keep)))
    auditors = [_auditor(engine, table.decimal) for engine in engines]
    for chunk in read_chunks(table, wanted, most_rows):
        yield tuple(audit(chunk) for audit in auditors)


def facts_in_row(engine: Engine, table: Table, row: int) -> dict[str, Any]:
    """The facts of one row, counted from 1, read just as an audit reads them."""
    inputs = engine.reader.inputs
    cells, rows = CellReader(inputs, table.decimal), 0
    for chunk in read_chunks(table, _wanted(engine, ())):
        cells.learn_decimal_mark(chunk)
        rows = chunk.start + chunk.size
        if row <= rows:
            readings = cells.read(chunk.only(row - chunk.start - 1))
            return as_facts((column[0].item() for column in readings), inputs)
    raise TableError(f"there is no row {row}: the table has {rows}")


def facts_in_frame(engine: Engine, frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The facts of every row."""
    inputs = engine.reader.inputs
    columns = CellReader(inputs).read(_as_chunk(frame, _wanted(engine, ())))
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [as_facts(row, inputs) for row in rows]


def _as_chunk(frame: pd.DataFrame, wanted: Sequence[str]) -> Chunk:
    places = match_columns(list(frame.columns), wanted)
    return Chunk(0, len(frame), {name: Column(frame.iloc[:, n]) for name, n in places.items()})


def _wanted(engine: Engine, keep: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*engine.program.inputs, *keep]))


def _auditor(engine: Engine, decimal: str | None) -> Callable[[Chunk], Findings]:
    """Judges the chunks of one table, in order."""
    cells = CellReader(engine.reader.inputs, decimal)
    measure_atoms, measure_degrees = engine.atoms.on_columns(), engine.degrees.on_columns()

    def audit(chunk: Chunk) -> Findings:
        readings = cells.read(chunk)
        atoms = [np.broadcast_to(atom, chunk.size) for atom in measure_atoms(readings)]
        situations, examples = distinct_rows(atoms, chunk.size)
        states = _solve_batch(engine, [atom[examples] for atom in atoms], len(examples))
        for slot, assumption in engine.assumptions.items():
            if not states[slot].all():
                row = int(np.argmin(states[slot][situations] != 0))
                raise TableError(f"{chunk.place(row)}: {refusal(assumption).message}")

        degrees = dict(zip(engine.graded, measure_degrees(readings), strict=True))
        costs, total = {}, np.zeros(chunk.size)
        for name, slot in engine.layout.norms.items():
            norm = engine.program.norms[name]
            violated = (states[slot] & STATUS_BITS == VIOLATED)[situations]
            degree = np.where(violated, degrees[name], 1.0) if name in degrees else np.ones(1)
            if (degree < 0).any():
                row = int(np.argmax(degree < 0))
                error = negative_degree(norm, float(degree[row]))
                raise TableError(f"{chunk.place(row)}: {error.message}", error.help)
            degree[np.isnan(degree)] = 1.0
            degree[degree == 0] = LEAST_DEGREE
            with np.errstate(over="ignore"):
                costs[name] = np.where(violated, norm.weight * degree, 0.0)
                total += costs[name]
        return Findings(engine, chunk, readings, situations, states, costs, total)

    return audit


def _solve_batch(engine: Engine, atoms: list[NDArray[Any]], size: int) -> NDArray[np.uint8]:
    """`Partition.settle`, for many situations at once: one column of the result for each."""
    states = np.zeros((engine.partition.width, size), np.uint8)
    for slot, atom in enumerate(atoms):
        states[slot] = atom
    slot = len(atoms) + len(engine.program.norms)
    for inputs, answer in engine.partition.blocks if size else ():
        given = states[inputs]
        questions, examples = distinct_rows(given, size)
        answers = b"".join(answer(question.tobytes()) for question in given[:, examples].T)
        outputs = np.frombuffer(answers, np.uint8).reshape(len(examples), -1).T
        states[slot : slot + len(outputs)] = outputs[:, questions]
        slot += len(outputs)
    return states
