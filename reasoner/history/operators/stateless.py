"""The operators that remember nothing. Each works on one step, or on columns of many."""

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
    """Sets one variable."""

    def __init__(self, target: Slot, expression: Expression) -> None:
        self._target, self._expression = target, expression

    def step(self, values: list[Value], keep: bool) -> None:
        values[self._target] = self._expression.on_step(values)

    def follow(self, columns: Columns) -> None:
        columns[self._target] = columns.evaluate(self._expression)


class Compute:
    """Works out a number, a time or a duration exactly, from the readings in `sources`."""

    def __init__(self, target: Slot, value: ExactValue, sources: Sequence[Slot]) -> None:
        self._target, self._value, self._sources = target, value, sources

    def step(self, values: list[Value], keep: bool) -> None:
        values[self._target] = self._value.on_scalars(*[values[slot] for slot in self._sources])

    def follow(self, columns: Columns) -> None:
        sources = [columns[slot] for slot in self._sources]
        columns[self._target] = self._value.on_columns(sources, columns.size)


class Measure:
    """Works out some atoms, which are comparisons and tests of readings.

    Args:
        targets: A variable for each of the `atoms`.
        atoms: Their expressions.
        engine: Its inputs have the first variables of a step.
        sources: The variables that the atoms read.
        computed: Those of them that history has worked out, and that may be a `Fraction`.
        is_precise: The variable which says that one of the step's own facts is.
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
        self._evaluator, self._inputs = AtomEvaluator(engine.inputs, atoms), len(engine.inputs)
        self._calculate = self._evaluator.on_scalars()
        self._sources, self._computed, self._is_precise = sources, computed, is_precise

    def step(self, values: list[Value], keep: bool) -> None:
        is_precise = values[self._is_precise]
        for slot in self._computed:
            is_precise = is_precise or type(values[slot]) is Fraction
        readings = as_readings(values[: self._inputs]) if is_precise else values
        values[self._targets] = self._calculate(readings)

    def follow(self, columns: Columns) -> None:
        readings: list[Value] = [None] * self._inputs
        for slot in self._sources:
            readings[slot] = columns[slot]
        atoms = self._evaluator.on_columns(columns.texts)(as_readings(readings))
        for slot, atom in enumerate(atoms, self._targets.start):
            columns[slot] = atom


class Question(NamedTuple):
    """Some `vertices` of the circuit to decide, with these values for some atoms."""

    vertices: Sequence[int]
    fixed: Mapping[int, int]


class Solve:
    """Asks the engine for the bytes of some conditions and labels, and remembers its answers.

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
        self._given = itemgetter(switches, *atoms.values() or [switches])
        self._answers = Memo(self._answer, engine.cache_size)

    def step(self, values: list[Value], keep: bool) -> None:
        values[self._targets] = self._answers[self._given(values)]

    def _answer(self, given: tuple[Value, ...]) -> list[int]:
        switches, atoms = given[0], dict(zip(self._atoms, given[1:], strict=False))
        return [
            byte
            for vertices, fixed in self._questions
            for byte in self._engine.values_of(vertices, {**atoms, **fixed}, switches)
        ]

    def follow(self, columns: Columns) -> None:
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
