"""One situation's facts, checked against a program's inputs and turned into readings."""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from norms_dsl import Program
from norms_dsl.caching import Memo, cached_property
from norms_dsl.diagnostics import listing, suggest
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.base import Reading, TypedInput, python_value, widener_of
from reasoner.core.inputs.kinds import typed
from reasoner.core.inputs.readings import as_readings
from reasoner.core.inputs.spelling import composed, is_missing
from reasoner.core.inputs.thresholds import float32_neighbours, thresholds
from reasoner.errors import FactError
from reasoner.io.generated import define

Facts = Mapping[str, Any] | Collection[str]


# By kind: code that reads the usual Python types into `x{n}`, and leaves the rest to `reading`.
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


# By type. Observations are arrays, so the facts of an environment are mostly NumPy's scalars.
_WIDENERS = Memo(widener_of, 64)
_NUMPY_FLAGS = Memo[type, bool](
    lambda kind: (kind.__module__, kind.__name__) == ("numpy", "bool"), 64
)


class FactReader:
    """Turns facts into a list of readings, in the order of `inputs`.

    This runs on every call of a judge or a monitor, so it is generated code with no loop. Its
    `lines` put the readings in `x0`, `x1` and so on, and set `is_precise` if one is a `Fraction`.
    They hold no user's text, but refer to `names`.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._typed = {name: typed(input) for name, input in program.inputs.items()}
        self.inputs = list(self._typed.values())
        self.names: dict[str, Any] = {
            "are_inputs": frozenset(program.inputs).issuperset,
            **{"as_dict": self.as_dict, "reading": self.reading, "as_readings": as_readings},
            "numpy_flags": _NUMPY_FLAGS,
            "TIMES": {datetime, timedelta, str},
        }
        given, gotten, checks = ["pass"], ["pass"], []
        for n, input in enumerate(self.inputs):
            declaration = input.declaration
            self.names[f"name{n}"], self.names[f"convert{n}"] = input.name, input.from_python
            self.names[f"places{n}"] = declaration.choices.get
            self.names[f"wideners{n}"] = _WIDENERS
            default = "" if declaration.is_required or input.optional else ", False"
            given.append(f"x{n} = facts[name{n}]")
            gotten.append(f"x{n} = facts.get(name{n}{default})")
            checks.append(_USUAL_TYPES[declaration.kind].format(n=n))
        # A dict with every input and no more keys than those needs no search for a stray key.
        in_part = ["if type(facts) is not dict or not are_inputs(facts): facts = as_dict(facts)"]
        in_part.append("; ".join(gotten))
        self.lines = [
            f"if type(facts) is dict and len(facts) == {len(self.inputs)}:",
            f" try: {'; '.join(given)}",
            " except KeyError:",
            *(f"  {line}" for line in in_part),
            "else:",
            *(f" {line}" for line in in_part),
            "is_precise = False",
            *checks,
        ]

    @cached_property
    def read(self) -> Callable[[Facts], list[Any]]:
        return self._reading_function({})

    @cached_property
    def read_for_verdict(self) -> Callable[[Facts], list[Any]]:
        """As `read`, but a `float32` may be read as a close value that has the same verdict."""
        wideners = {
            f"wideners{n}": Memo(partial(self._widener_for_verdict, input.name), 64)
            for n, input in enumerate(self.inputs)
            if input.declaration.kind == "number"
        }
        return self._reading_function(wideners)

    def _widener_for_verdict(self, name: str, kind: type) -> Callable[[float], float] | None:
        exactly = _WIDENERS[kind]
        if exactly is None or kind.__name__ != "float32" or name not in self._thresholds:
            return exactly
        neighbours = float32_neighbours(self._thresholds[name])
        return lambda narrow: exactly(narrow) if (wide := float(narrow)) in neighbours else wide

    @cached_property
    def _thresholds(self) -> dict[str, set[float]]:
        return thresholds(self._program)

    def _reading_function(self, other_names: dict[str, Any]) -> Callable[[Facts], list[Any]]:
        readings = "[" + ", ".join(f"x{n}" for n in range(len(self.inputs))) + "]"
        ending = f"x = {readings}", "return as_readings(x) if is_precise else x"
        return define("read(facts)", [*self.lines, *ending], self.names | other_names)

    def as_dict(self, facts: Any) -> dict[str, Any]:
        """Facts in any form, by the names of their inputs. Raises `FactError` for another name."""
        if hasattr(facts, "items"):
            pairs = facts.items()
        elif isinstance(facts, Collection) and not isinstance(facts, str | bytes):
            pairs = ((flag, True) for flag in facts)
        else:
            raise FactError(
                f"facts must be a mapping or a set of flags, not `{type(facts).__name__}`"
            )
        return {find_input(name, self._program).name: value for name, value in pairs}

    def reading(self, name: str, facts: Mapping[str, Any]) -> Reading:
        """The reading of one input, whose value may be of any type, or left out."""
        input = self._typed[name]
        value: Any = facts.get(name)
        if not is_missing(value := python_value(value)):
            return input.from_python(value)
        if input.optional:
            return input.unknown
        if name in facts:
            help = "declare it with `optional input` if it may be unknown"
            raise FactError(f"`{name}` is given as unknown, but it is not optional", help)
        missing = [i.name for i in self.inputs if i.declaration.is_required and i.name not in facts]
        raise FactError(
            f"no value is given for {listing(missing)}",
            "every input but a flag needs one, unless it is an `optional input`",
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
    values = list(readings) if row is None else [column.item(row) for column in readings]
    for place, exact_cells in getattr(readings, "precise", {}).items():
        values[place] = exact_cells([row or 0]).get(row or 0, values[place])
    return {i.name: i.to_python(value) for i, value in zip(inputs, values, strict=False)}
