"""A duty's key, which is the value of its norm's `per`, as users see it.

Keys are compared in a normalised form. Here each part has its name, and the value with which the
step that opened the duty spelt it.

`rule.shown_key` has, for each part, its expression and its index in `duty.keys.spellings`, which
holds those values as the engine's readings. A flag's reading is a byte whose low bits are 0 for
false, 1 for true, and 2 or 3 for unknown.
"""

from collections.abc import Sequence

from norms_dsl.program import Program
from norms_dsl.syntax.kinds import declaration_of, kind_of
from norms_dsl.syntax.printer import show
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.kinds import UNKNOWN, typed
from reasoner.core.verdict import VALUE_BITS
from reasoner.history.duties.ledger import Duty
from reasoner.history.duties.rule import Rule
from reasoner.history.expressions import Value


def key_inputs(program: Program, rule: Rule) -> list[Input]:
    """Describe each part of a norm's own key as an optional input, named as the file writes it."""
    inputs = []
    for expression, _ in rule.shown_key:
        declared = declaration_of(expression, program.inputs)
        name = declared.name if declared and declared.name in program.inputs else show(expression)
        kind = kind_of(expression, program.inputs)
        listed = declared.listed if declared else ()
        inputs.append(Input(expression.span, name, kind, True, listed, program.timeline.zone))
    return inputs


def shown_keys(program: Program, rule: Rule, duties: Sequence[Duty]) -> dict[str, list[Value]]:
    """By the name of each part of the key, list its Python value in each duty; None if unknown."""
    parts = {}
    for input, (_, place) in zip(key_inputs(program, rule), rule.shown_key, strict=True):
        readings = [duty.keys.spellings[place] for duty in duties if duty.keys]
        if input.kind == "flag":
            readings = [min(byte & VALUE_BITS, UNKNOWN) for byte in readings]
        parts[input.name] = list(map(typed(input).to_python, readings))
    return parts


def shown_key(program: Program, rule: Rule, duty: Duty) -> dict[str, Value]:
    """By the name of each part of one duty's key, return its Python value; None if unknown."""
    return {name: value for name, (value,) in shown_keys(program, rule, [duty]).items()}
