"""The operators that remember nothing, and compute variables from others of the same step.

Each has `step`, for one step's list of variables, and `on_columns`, for many steps with a NumPy
column for each variable. Both write their results in place. `step` ignores `keep`, which is there
for the operators that have a state. A *slot* is a variable's number.

A *term* is an expression that looks back. The *circuit* is the rules as a graph, whose numbered
*vertices* are conditions, norms and arguments, and whose leaves are the atoms. A *label* says
whether a norm survives its attacks. *Overrides*, held as `switches`, turn norms on or off for a
step.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from operator import itemgetter
from typing import NamedTuple

from norms_dsl.caching import Memo
from norms_dsl.syntax.expressions import Expr
from reasoner.core.atoms.evaluator import AtomEvaluator
from reasoner.core.atoms.values import ExactValue
from reasoner.core.engine import Engine
from reasoner.core.inputs.readings import as_readings
from reasoner.history.expressions import Columns, Expression, Slot, Value


class Assign:
    """Sets the variable `target` to the value of an expression."""

    def __init__(self, target: Slot, expression: Expression) -> None:
        self._target, self._expression = target, expression

    def step(self, values: list[Value], keep: bool) -> None:
        """Set the target for one step."""
        values[self._target] = self._expression.on_step(values)

    def on_columns(self, columns: Columns) -> None:
        """Set the target's column."""
        columns[self._target] = columns.evaluate(self._expression)


class Compute:
    """Sets `target` to an exact number, time or duration, computed from the variables `sources`."""

    def __init__(self, target: Slot, value: ExactValue, sources: Sequence[Slot]) -> None:
        self._target, self._value, self._sources = target, value, sources

    def step(self, values: list[Value], keep: bool) -> None:
        """Set the target for one step."""
        values[self._target] = self._value.on_scalars(*[values[slot] for slot in self._sources])

    def on_columns(self, columns: Columns) -> None:
        """Set the target's column."""
        sources = [columns[slot] for slot in self._sources]
        columns[self._target] = self._value.on_columns(sources, columns.size)


class Measure:
    """Evaluates some atoms, which are comparisons and tests of readings.

    Args:
        targets: A variable for the result of each of the `atoms`.
        atoms: Their expressions.
        engine: The engine, whose inputs have the first variables of a step.
        sources: The variables that the atoms read.
        computed: Those of the sources that hold a term's value, which may be a `Fraction`.
        is_precise: The variable which says that one of the step's own facts is a `Fraction`.
    """

    def __init__(
        self,
        targets: range,
        atoms: Sequence[Expr],
        engine: Engine,
        sources: Sequence[Slot],
        computed: Sequence[Slot],
        is_precise: Slot,
    ) -> None:
        self._targets = slice(targets.start, targets.stop)
        self._evaluator = AtomEvaluator(engine.inputs, atoms)
        self._input_count = len(engine.inputs)
        self._calculate = self._evaluator.on_scalars()
        self._sources, self._computed, self._is_precise = sources, computed, is_precise

    def step(self, values: list[Value], keep: bool) -> None:
        """Set each atom's variable for one step, with exact arithmetic if it has a `Fraction`."""
        is_precise = values[self._is_precise]
        for slot in self._computed:
            is_precise = is_precise or type(values[slot]) is Fraction
        readings = as_readings(values[: self._input_count]) if is_precise else values
        values[self._targets] = self._calculate(readings)

    def on_columns(self, columns: Columns) -> None:
        """Set each atom's column."""
        readings: list[Value] = [None] * self._input_count
        for slot in self._sources:
            readings[slot] = columns[slot]
        atoms = self._evaluator.on_columns(columns.texts)(as_readings(readings))
        for slot, atom in enumerate(atoms, self._targets.start):
            columns[slot] = atom


class Question(NamedTuple):
    """Some `vertices` of the circuit to decide, supposing that some atoms have `fixed` values."""

    vertices: Sequence[int]
    fixed: Mapping[int, int]


class Solve:
    """Asks the engine for the values of some conditions and labels, and caches its answers.

    Args:
        targets: A variable for each vertex of each of the `questions`.
        questions: What to decide.
        engine: The engine to ask.
        atoms: The variable of each atom that the vertices depend on.
        switches: The variable that has the step's overrides.
    """

    def __init__(
        self,
        targets: range,
        questions: Sequence[Question],
        engine: Engine,
        atoms: Mapping[int, Slot],
        switches: Slot,
    ) -> None:
        self._targets = slice(targets.start, targets.stop)
        self._questions, self._engine, self._atoms = questions, engine, atoms
        # With no atoms, the switches are read twice, so that the getter still returns a tuple.
        self._given = itemgetter(switches, *atoms.values() or [switches])
        self._answers = Memo(self._answer, engine.cache_size)

    def step(self, values: list[Value], keep: bool) -> None:
        """Set the targets for one step, from the cache if its atoms and overrides came before."""
        values[self._targets] = self._answers[self._given(values)]

    def _answer(self, given: tuple[Value, ...]) -> list[int]:
        """Ask the engine every question. `given` has the overrides, and then each atom's value."""
        switches = given[0]
        atoms = dict(zip(self._atoms, given[1:], strict=False))
        return [
            byte
            for vertices, fixed in self._questions
            for byte in self._engine.values_of(vertices, {**atoms, **fixed}, switches)
        ]

    def on_columns(self, columns: Columns) -> None:
        """Set the targets' columns. The rows of a log have no overrides."""
        from reasoner.core.batch import values_of

        atoms = {vertex: columns[slot] for vertex, slot in self._atoms.items()}
        answers = (
            column
            for vertices, fixed in self._questions
            for column in values_of(self._engine, vertices, {**atoms, **fixed}, columns.size)
        )
        for slot, column in enumerate(answers, self._targets.start):
            columns[slot] = column


Stateless = Assign | Compute | Measure | Solve
