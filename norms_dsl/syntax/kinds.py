"""Kinds, which are the language's types: number, time, text and so on. A condition's is `flag`.

The functions here take expressions that have passed the checks. In those, a `Recalled` reading
stands for each term that looks back at earlier steps.

A `Recalled` is a made-up name with a `kind`, which is `optional` if it can be unknown, and whose
`term` is the `Lookback` that it replaces. A `Chain` is a sum, a product or a comparison. A *key* is
the value after a `per`.
"""

from collections.abc import Mapping

from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.statements import Input

# The kind of `left operator right`. Other combinations are errors.
RESULTS: dict[tuple[str, str, str], e.Kind] = {
    **{("number", operator, "number"): "number" for operator in "+-*/"},
    ("time", "-", "time"): "duration",
    ("time", "+", "duration"): "time",
    ("time", "-", "duration"): "time",
    ("duration", "+", "time"): "time",
    # The checks put the last three in an `as time` unless the duration is of whole days.
    ("date", "-", "date"): "duration",
    ("date", "+", "duration"): "date",
    ("date", "-", "duration"): "date",
    ("duration", "+", "date"): "date",
    ("duration", "+", "duration"): "duration",
    ("duration", "-", "duration"): "duration",
    ("duration", "*", "number"): "duration",
    ("number", "*", "duration"): "duration",
    ("duration", "/", "number"): "duration",
    ("duration", "/", "duration"): "number",
}


def kind_of(expr: e.Expr, inputs: Mapping[str, Input]) -> e.Kind:
    """Return the kind of a checked expression, given the program's `inputs`."""

    def combine(part: e.Expr, kinds: list[e.Kind]) -> e.Kind:
        match part:
            case e.Recalled() | e.Calendar():
                return part.kind
            case e.Name() if part.text in inputs:
                return inputs[part.text].kind
            case e.Text() | e.Number():
                return kind_of_literal(part)
            case e.Let() | e.Operation(operator="-" | "abs()" | "min()" | "max()"):
                return kinds[0]
            case e.Chain() if not part.compares:
                kind = kinds[0]
                for operator, other in zip(part.operators, kinds[1:], strict=True):
                    kind = RESULTS[kind, operator, other]
                return kind
        return "flag"

    return e.fold(expr, combine)


def show_kind(kind: str) -> str:
    """A kind as a sentence names it: `a number`, `text` or `an id`."""
    return {"text": "text", "id": "an id", "period": "a calendar period"}.get(kind, f"a {kind}")


def kind_of_literal(literal: e.Text | e.Number) -> e.Kind:
    """Return the kind of a literal. A date that is written out counts as a time."""
    if isinstance(literal, e.Text):
        return "text"
    if isinstance(literal, e.Instant):
        return "time"
    if isinstance(literal, e.Period):
        return "period"
    return "duration" if isinstance(literal, e.Duration) else "number"


def declaration_of(expr: e.Expr, inputs: Mapping[str, Input]) -> Input | None:
    """Return the declaration of the input or recalled reading that an expression simply names.

    It may do so through a `let`. For any other expression, the result is None.
    """
    name = e.without_lets(expr)
    if isinstance(name, e.Recalled):
        return as_input(name)
    return inputs.get(name.text) if isinstance(name, e.Name) else None


def as_input(reading: e.Recalled) -> Input:
    """Declare a reading that comes from the history as though it were an input."""
    return Input(reading.span, reading.text, reading.kind, reading.optional, reading.listed)


def may_be_unknown(key: e.Expr, inputs: Mapping[str, Input]) -> bool:
    """Whether an expression, such as a side of a key, could be unknown at some step.

    This errs towards yes. All arithmetic and comparisons count, since `inf - inf` has no value.
    """
    for part in e.walk(key):
        if isinstance(part, e.Chain) or (isinstance(part, e.Recalled) and part.optional):
            return True
    return cause_of_unknown(key, inputs) is not None


def cause_of_unknown(expr: e.Expr, inputs: Mapping[str, Input]) -> e.Expr | None:
    """Find the first part of an expression that could make it unknown, on finite numbers.

    That is a term that may have no earlier value to give, an optional input, or a division by
    anything but a literal other than 0. The result is None if there is no such part.
    """
    for part in e.walk(expr, e.all_operands_of):
        match part:
            case e.Recalled(term=e.Lookback(function=function)) if (
                function in ("previous", "last", "highest", "lowest") and part.kind != "flag"
            ):
                return part
            case e.Name() if part.text in inputs and inputs[part.text].optional:
                return part
            case e.Chain():
                for operator, operand in zip(part.operators, part.operands[1:], strict=True):
                    divisor = e.without_lets(operand)
                    if operator == "/" and not (isinstance(divisor, e.Number) and divisor.value):
                        return part
    return None
