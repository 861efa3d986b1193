"""One situation's facts, checked against a program's inputs and turned into readings."""

from collections.abc import Callable, Collection, Iterable, Mapping
from fractions import Fraction
from functools import partial
from typing import Any

from norms_dsl import Program
from norms_dsl.diagnostics import listing, suggest
from norms_dsl.numbers import nearest_float
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs import kinds
from reasoner.core.inputs.kinds import Reading, TypedInput, typed
from reasoner.core.inputs.readings import PreciseReadings
from reasoner.core.inputs.spelling import composed, is_missing
from reasoner.errors import FactError

Facts = Mapping[str, Any] | Collection[str]


class FactReader:
    """Turns facts into a list of readings, in the order of `inputs`.

    This runs on every call of the judge, so `read` tests for the usual Python types itself, and
    leaves all others to the input's class.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._typed = {name: typed(input) for name, input in program.inputs.items()}
        flags = [one for one in self._typed.values() if isinstance(one, kinds.FlagInput)]
        numbers = [one for one in self._typed.values() if isinstance(one, kinds.NumberInput)]
        choices = [one for one in self._typed.values() if isinstance(one, kinds.ChoiceInput)]
        self.inputs: list[TypedInput] = [*flags, *numbers, *choices]
        self._known = frozenset(program.inputs)
        self._flags = [(flag.name, None if flag.optional else False) for flag in flags]
        self._numbers = [number.name for number in numbers]
        self._choices = [(choice.name, choice.places) for choice in choices]

    def read(self, facts: Facts) -> list[Any]:
        if type(facts) is not dict or not self._known.issuperset(facts):
            facts = self._as_dict(facts)
        get: Callable[..., Any] = facts.get
        readings: list[Any] = []
        for name, default in self._flags:
            value = get(name, default)
            if value is not True and value is not False:
                value = self._reading(name, facts)
            readings.append(value)
        fractions = None
        for name in self._numbers:
            value = get(name)
            if type(value) is int and value < 2**29 and value > -(2**29):  # quickest in this form
                value = float(value)
            elif type(value) is not float or value != value:
                value = self._reading(name, facts)
                if type(value) is Fraction:
                    fractions = (fractions or {}) | {len(readings): value}
                    value = nearest_float(value)
            readings.append(value)
        for name, places in self._choices:
            value = get(name)
            usual = type(value) is str and value in places
            readings.append(places[value] if usual else self._reading(name, facts))
        if fractions is None:
            return readings
        return PreciseReadings(
            readings, {n: partial(_in_every_row, one) for n, one in fractions.items()}
        )

    def _as_dict(self, facts: Any) -> dict[str, Any]:
        if hasattr(facts, "items"):
            pairs = facts.items()
        elif isinstance(facts, Collection) and not isinstance(facts, str | bytes):
            pairs = ((flag, True) for flag in facts)
        else:
            raise FactError(
                f"facts must be a mapping or a set of flags, not `{type(facts).__name__}`"
            )
        return {find_input(name, self._program).name: value for name, value in pairs}

    def _reading(self, name: str, facts: Mapping[str, Any]) -> Reading:
        input = self._typed[name]
        value: Any = facts.get(name)
        if getattr(value, "shape", None) == () and hasattr(value, "item"):
            value = _python_value(value)
        if not is_missing(value):
            return input.from_python(value)
        if input.optional:
            return input.unknown
        if name in facts:
            help = "declare it with `optional input` if it may be unknown"
            raise FactError(f"`{name}` is given as unknown, but it is not optional", help)
        missing = [i.name for i in self.inputs if i.declaration.is_required and i.name not in facts]
        raise FactError(
            f"no value is given for {listing(missing)}",
            "every number and choice needs one, unless it is an `optional input`",
        )


def find_input(name: object, program: Program) -> Input:
    """The program's input of this name. Raises `FactError`, with help, if there is none."""
    if isinstance(name, str):
        if input := program.inputs.get(name) or program.inputs.get(composed(name)):
            return input
        if any(name in rules for rules in program.rules.values()):
            help = "give the inputs that it is derived from"
            raise FactError(f"`{name}` is derived, so it cannot be given", help)
    inputs = f"the inputs are {listing(program.inputs)}" if program.inputs else None
    raise FactError(f"`{name}` is not an input", suggest(str(name), program.inputs) or inputs)


def as_facts(
    readings: list[Any], inputs: Iterable[TypedInput], row: int | None = None
) -> dict[str, Any]:
    """The facts that have these readings, one for each input; of columns, those in one `row`."""
    values = list(readings) if row is None else [column[row].item() for column in readings]
    for place, exact_cells in getattr(readings, "precise", {}).items():
        values[place] = exact_cells([row or 0]).get(row or 0, values[place])
    return {i.name: i.to_python(value) for i, value in zip(inputs, values, strict=True)}


def _in_every_row(number: Fraction, rows: Iterable[int]) -> dict[int, Fraction]:
    return dict.fromkeys(rows, number)


def _python_value(scalar: Any) -> Any:
    """A NumPy or PyTorch scalar's value. A narrow float keeps its own shortest decimal form."""
    width = str(getattr(scalar, "dtype", "")).rpartition(".")[2]
    if width not in ("float16", "float32"):
        return scalar.item()
    import numpy as np

    return float(str(np.dtype(width).type(scalar.item())))
