"""Checking one situation's facts against a program's inputs, and turning them into readings.

A *reading* is an input's value in the form that the engine computes with. A *widener* converts one
type of NumPy scalar to a Python float.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from norms_dsl import Program
from norms_dsl.caching import Memo, cached_property
from norms_dsl.diagnostics import listing, suggest
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.base import Reading, TypedInput, python_value, widener_of
from reasoner.core.inputs.kinds import typed
from reasoner.core.inputs.readings import as_readings, exact_scalars
from reasoner.core.inputs.spelling import composed, is_missing
from reasoner.core.inputs.thresholds import float32_neighbours, thresholds
from reasoner.errors import FactError
from reasoner.io.generated import define

Facts = Mapping[str, Any] | Collection[str]  # each input's value, or the names of the true flags
ReadingFunction = Callable[[Facts], list[Any]]


# For each kind of input, the code that turns the value in `x{n}` into its reading. It handles the
# usual Python types itself, and leaves any other to `FactReader.reading`.
_USUAL_TYPES = {
    "flag": """if x{n} is not True and x{n} is not False:
     x{n} = bool(x{n}) if numpy_flags[type(x{n})] else reading(name{n}, facts)""",
    "number": """if type(x{n}) is not float or x{n} != x{n}:
     if type(x{n}) is int and x{n} < 536870912 and x{n} > -536870912: x{n} += 0.0
     elif (widen := wideners{n}[type(x{n})]) and (x{n} := widen(x{n})) == x{n}: pass
     elif type(x{n} := reading(name{n}, facts)) is not float: is_precise = True""",
    "choice": """if type(x{n}) is not str or (x{n} := places{n}(x{n})) is None:
     x{n} = reading(name{n}, facts)""",
    "text": "if type(x{n}) is not str or not x{n}.strip(): x{n} = reading(name{n}, facts)",
    "id": "if type(x{n}) is not str or not (x{n} := x{n}.strip()): x{n} = reading(name{n}, facts)",
    "time": "x{n} = convert{n}(x{n}) if type(x{n}) in TIMES else reading(name{n}, facts)",
    "date": "x{n} = reading(name{n}, facts)",
    "duration": "x{n} = convert{n}(x{n}) if type(x{n}) in TIMES else reading(name{n}, facts)",
}


# These two go by a value's type. An environment's facts are mostly NumPy's scalars.
_WIDENERS = Memo(widener_of, 64)
_NUMPY_FLAGS = Memo[type, bool](
    lambda kind: (kind.__module__, kind.__name__) == ("numpy", "bool"), 64
)


class FactReader:
    """Turns facts into a list of readings, in the order of `inputs`.

    This runs on every call of a judge or a monitor, so it is generated code with no loop.

    Attributes:
        inputs: The program's inputs.
        lines: The generated code. It takes `facts`, puts the readings in `x0`, `x1` and so on, and
            sets `is_precise` if one is a `Fraction`. It holds no user's text.
        names: The globals that the code refers to.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._typed = {name: typed(input) for name, input in program.inputs.items()}
        self.inputs = list(self._typed.values())
        self.names: dict[str, object] = {
            "are_inputs": frozenset(program.inputs).issuperset,
            "as_dict": self.as_dict,
            "reading": self.reading,
            "as_readings": as_readings,
            "numpy_flags": _NUMPY_FLAGS,
            "TIMES": {datetime, timedelta, str},
        }
        self.lines = [*_fetching_lines(self.inputs), "is_precise = False"]
        for n, input in enumerate(self.inputs):
            self.names[f"name{n}"] = input.name
            self.names[f"convert{n}"] = input.from_python
            self.names[f"places{n}"] = input.declaration.choices.get
            self.names[f"wideners{n}"] = _WIDENERS
            self.lines.append(_USUAL_TYPES[input.declaration.kind].format(n=n))

    @cached_property
    def read(self) -> ReadingFunction:
        """The function from facts to their readings. It raises `FactError` if they do not fit."""
        return self._reading_function({})

    @cached_property
    def read_for_verdict(self) -> ReadingFunction:
        """A faster `read`, which may take a `float32` as a close value with the same verdict."""
        wideners = {
            f"wideners{n}": Memo(partial(self._widener_for_verdict, input.name), 64)
            for n, input in enumerate(self.inputs)
            if input.declaration.kind == "number"
        }
        return self._reading_function(wideners)

    def _widener_for_verdict(self, name: str, scalar_type: type) -> Callable[[float], float] | None:
        """Return the widener for this type of value of the number input `name`, if it has one.

        A `float32` means its shortest decimal, which is slow to find. If the input is only compared
        with written numbers, that is needed only for a value right next to one of those.
        """
        exactly = _WIDENERS[scalar_type]
        if exactly is None or scalar_type.__name__ != "float32" or name not in self._thresholds:
            return exactly
        neighbours = float32_neighbours(self._thresholds[name])

        def widen(narrow: float) -> float:
            wide = float(narrow)
            return exactly(narrow) if wide in neighbours else wide

        return widen

    @cached_property
    def _thresholds(self) -> dict[str, set[float]]:
        return thresholds(self._program)

    def _reading_function(self, other_names: Mapping[str, object]) -> ReadingFunction:
        """Compile the `lines` into a function, with `other_names` in place of some `names`."""
        variables = ", ".join(f"x{n}" for n in range(len(self.inputs)))
        ending = f"x = [{variables}]", "return as_readings(x) if is_precise else x"
        return define("read(facts)", [*self.lines, *ending], {**self.names, **other_names})

    def as_dict(self, facts: object) -> dict[str, Any]:
        """Return facts as a dict by input, from a mapping or from a collection of the true flags.

        Raises:
            FactError: If they are neither, or if a name is not an input.
        """
        if hasattr(facts, "items"):
            pairs = facts.items()
        elif isinstance(facts, Collection) and not isinstance(facts, str | bytes):
            pairs = ((flag, True) for flag in facts)
        else:
            raise FactError(
                f"facts must be a mapping or a set of flags, not `{type(facts).__name__}`"
            )
        return {find_input(name, self._program).name: value for name, value in pairs}

    def reading(self, name: str, facts: Mapping[str, object]) -> Reading:
        """Return the reading of one input, whose value may be of any type, or left out.

        Raises:
            FactError: If the value does not fit, or is missing and the input is not optional.
        """
        input = self._typed[name]
        value = python_value(facts.get(name))
        if not is_missing(value):
            reading: Reading = input.from_python(value)
            return reading
        if input.optional:
            return input.unknown
        if name in facts:
            help = "declare it with `optional input` if it may be unknown"
            raise FactError(f"`{name}` is given as unknown, but it is not optional", help)
        missing = [
            other.name
            for other in self.inputs
            if other.declaration.is_required and other.name not in facts
        ]
        raise FactError(
            f"no value is given for {listing(missing)}",
            "every input but a flag needs one, unless it is an `optional input`",
        )


def _fetching_lines(inputs: Sequence[TypedInput]) -> list[str]:
    """Generate the code that puts each input's value from `facts` in `x0`, `x1` and so on.

    A flag that is left out is False, unless it is optional. Other values that are left out are
    None.
    """
    by_index = ["pass"]
    by_get = ["pass"]
    for n, input in enumerate(inputs):
        default = "" if input.declaration.is_required or input.optional else ", False"
        by_index.append(f"x{n} = facts[name{n}]")
        by_get.append(f"x{n} = facts.get(name{n}{default})")
    general_path = [
        "if type(facts) is not dict or not are_inputs(facts): facts = as_dict(facts)",
        "; ".join(by_get),
    ]
    # A dict with every input and no more keys than those needs no search for a stray key.
    return [
        f"if type(facts) is dict and len(facts) == {len(inputs)}:",
        f" try: {'; '.join(by_index)}",
        " except KeyError:",
        *(f"  {line}" for line in general_path),
        "else:",
        *(f" {line}" for line in general_path),
    ]


def find_input(name: object, program: Program) -> Input:
    """Return the program's input of this name. Raises `FactError`, with help, if there is none."""
    if isinstance(name, str):
        if input := program.inputs.get(name) or program.inputs.get(composed(name)):
            return input
        if any(name in rules for rules in program.rules.values()):
            help = "give the inputs that it is derived from"
            raise FactError(f"`{name}` is derived, so it cannot be given", help)
    inputs = f"the inputs are {listing(program.inputs)}" if program.inputs else None
    raise FactError(f"`{name}` is not an input", suggest(str(name), program.inputs) or inputs)


def as_facts(
    readings: Sequence[Any], inputs: Iterable[TypedInput], row: int | None = None
) -> dict[str, Any]:
    """Convert readings back to facts, with each number as exact as it was given.

    Args:
        readings: A reading for each input; or, with `row`, a column of readings for each.
        inputs: The inputs. Readings beyond them are ignored.
        row: The row of the columns to convert.
    """
    if row is None:
        values = exact_scalars(readings)
    else:
        values = [column.item(row) for column in readings]
        for place, exact_cells in getattr(readings, "precise", {}).items():
            values[place] = exact_cells([row]).get(row, values[place])
    pairs = zip(inputs, values, strict=False)
    return {input.name: input.to_python(value) for input, value in pairs}
