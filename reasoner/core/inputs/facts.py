"""Facts, checked against a program's inputs and put in the form that `AtomEvaluator` takes."""

import math
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Number
from typing import Any

from norms_dsl import Program
from norms_dsl.diagnostics import listing, suggest
from norms_dsl.syntax.printer import show_number
from norms_dsl.syntax.statements import Input
from reasoner.errors import FactError

Facts = Mapping[str, Any] | Collection[str]

UNKNOWN = 2  # a truth value, beside False and True

# As tables and the command line write them, in lower case.
UNKNOWN_WORDS = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
FLAG_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "1,0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "0,0"), False),
}

# A reading is a flag's truth value, a number (NaN if unknown),
# or a choice's place in its list (one past the end if unknown).
Reading = float


def unknown_reading(input: Input) -> Reading:
    return {"flag": UNKNOWN, "number": math.nan, "choice": len(input.choices)}[input.kind]


def as_fact(reading: Reading, input: Input) -> bool | float | str | None:
    """The value that gives this reading; None for unknown."""
    if reading != reading or reading == unknown_reading(input):
        return None
    if input.kind == "choice":
        return input.listed[int(reading)].text
    return bool(reading) if input.kind == "flag" else reading


def as_facts(readings: Iterable[Reading], inputs: Iterable[Input]) -> dict[str, Any]:
    return {i.name: as_fact(reading, i) for i, reading in zip(inputs, readings, strict=True)}


def show_value(value: Any) -> str:
    """A fact's value, as the command line takes it."""
    if isinstance(value, float):
        return show_number(value)
    return "unknown" if value is None else str(value).lower() if isinstance(value, bool) else value


class FactReader:
    """Turns facts into one reading for each of `inputs`.

    This runs on every call of the judge. The usual types pass in a test or two;
    all else goes the long way round, through `_reading`.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        flags, numbers, choices = (
            [input for input in program.inputs.values() if input.kind == kind]
            for kind in ("flag", "number", "choice")
        )
        self.inputs = [*flags, *numbers, *choices]
        self._known = frozenset(program.inputs)
        self._flags = [(flag.name, None if flag.optional else False) for flag in flags]
        self._numbers = [number.name for number in numbers]
        self._choices = [(choice.name, choice.choices) for choice in choices]

    def read(self, facts: Facts) -> list[Reading]:
        if type(facts) is not dict or not self._known.issuperset(facts):
            facts = self._as_dict(facts)
        get: Callable[..., Any] = facts.get
        readings: list[Reading] = []
        for name, default in self._flags:
            value = get(name, default)
            if value is not True and value is not False:
                value = self._reading(name, facts)
            readings.append(value)
        for name in self._numbers:
            value = get(name)
            if type(value) is int:
                try:
                    value += 0.0
                except OverflowError:
                    value = as_float(value)
            elif type(value) is not float or value != value:
                value = self._reading(name, facts)
            readings.append(value)
        for name, places in self._choices:
            value = get(name)
            usual = type(value) is str and value in places
            readings.append(places[value] if usual else self._reading(name, facts))
        return readings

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
        input = self._program.inputs[name]
        value: Any = facts.get(name)
        if getattr(value, "shape", None) == () and hasattr(value, "item"):
            value = value.item()
        if not is_missing(value):
            return _convert(value, input)
        if input.optional:
            return unknown_reading(input)
        if name in facts:
            help = "declare it with `optional input` if it may be unknown"
            raise FactError(f"`{name}` is given as unknown, but it is not optional", help)
        missing = [one.name for one in self.inputs if one.is_required and one.name not in facts]
        raise FactError(
            f"no value is given for {listing(missing)}",
            "every number and choice needs one, unless it is an `optional input`",
        )


def find_input(name: object, program: Program) -> Input:
    if isinstance(name, str):
        if input := program.inputs.get(name) or program.inputs.get(_composed(name)):
            return input
        if any(name in rules for rules in program.rules.values()):
            help = "give the inputs that it is derived from"
            raise FactError(f"`{name}` is derived, so it cannot be given", help)
    inputs = f"the inputs are {listing(program.inputs)}" if program.inputs else None
    raise FactError(f"`{name}` is not an input", suggest(str(name), program.inputs) or inputs)


def is_missing(value: object) -> bool:
    """None, NaN, or pandas' NA, which is told by name so that pandas need not be imported."""
    if isinstance(value, Number):
        return bool(value != value)
    return value is None or type(value).__name__ == "NAType"


def is_number(value: object) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool | complex)


def as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def unlisted(value: object, input: Input) -> FactError:
    help = suggest(str(value), input.choices) or f"its choices are {listing(input.choices)}"
    return FactError(f"`{value}` is not a choice of `{input.name}`", help)


def _convert(value: object, input: Input) -> Reading:
    if input.kind == "flag" and isinstance(value, bool):
        return value
    if input.kind == "number" and is_number(value):
        return as_float(value)
    if input.kind == "choice" and (isinstance(value, str) or is_number(value)):
        choice = input.choice(_composed(value) if isinstance(value, str) else str(value))
        if choice is None:
            raise unlisted(value, input)
        return input.choices[choice]
    help = {
        "flag": "give true or false, as a boolean",
        "number": "give a number, without quotes",
        "choice": f"give {listing(input.choices, 'or')}",
    }[input.kind]
    shown = f"the {type(value).__name__} `{str(value)[:60]}`"
    raise FactError(f"`{input.name}` is a {input.kind}, but it is given {shown}", help)


def _composed(text: str) -> str:
    """Accents as the parser stores them."""
    return unicodedata.normalize("NFC", text)
