"""The situation on the page, as a `test` that can be pasted into the file.

In a test, `given` sets inputs, `then` starts the next step, `end` closes the case, and `expect`
states the verdict. A required input keeps its value from step to step. Any other that is not given
is false if it is a plain flag, and otherwise unknown.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from datetime import timedelta

from norms_cli.explorer.controls import Facts
from norms_dsl import NormError, Program
from norms_dsl.numbers import show_number
from norms_dsl.syntax.expressions import TEXT_KINDS
from norms_dsl.syntax.printer import show_choice, show_name, show_text
from norms_dsl.syntax.statements import Input
from norms_dsl.times import SECONDS_IN
from reasoner import Verdict
from reasoner.core.inputs.kinds import typed

_LINE_WIDTH = 46  # past which a `given` or an `expect` goes on in another line


def as_test(program: Program, steps: Sequence[Facts], is_ended: bool, verdict: Verdict) -> str:
    """A test of these steps, which expects the `verdict` at the last one or at the case's end.

    Raises:
        NormError: If a value cannot be written in a test.
    """
    lines, before = list[str](), None
    for facts in steps:
        if before is not None:
            lines.append("then")
        lines += _lines("given", list(_givens(program, facts, before or {})))
        before = facts
    if is_ended:
        lines.append("end")
    statuses = {name: ruling.status for name, ruling in verdict.norms.items()}
    expected = [
        f"{show_name(x)} {status}" for x, status in statuses.items() if status != "inactive"
    ]
    if math.isfinite(verdict.cost):
        expected.append(f"cost = {verdict.cost:.12g}")
    lines += _lines("expect", expected)
    return "\n".join(['test "from the explorer" {', textwrap.indent("\n".join(lines), "  "), "}"])


def _lines(word: str, items: list[str]) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < _LINE_WIDTH:
            lines[-1] += f", {item}"
        else:
            lines.append(f"{word} {item}")
    return lines


def _givens(program: Program, facts: Facts, before: Facts) -> Iterator[str]:
    """Those that are not what the test would take them to be anyway."""
    for name, input in program.inputs.items():
        value = facts[name]
        is_implied = value is None or (value is False and not input.optional)
        if is_implied or (input.is_required and value == before.get(name)):
            continue
        yield show_name(name) if value is True else f"{show_name(name)} = {_literal(input, value)}"


def _literal(input: Input, value: object) -> str:
    if input.kind in TEXT_KINDS:
        return show_text(str(value))
    if input.kind == "choice":
        return show_choice(str(value))
    if isinstance(value, timedelta):
        return _duration(value.total_seconds())
    text = typed(input).show(value)
    if input.kind == "number" and "/" in text:
        raise NormError(f"`{input.name}` is {text}, which cannot be written in a test")
    return text.replace("inf", "1e999")


def _duration(seconds: float) -> str:
    """In the largest unit that goes into it."""
    units = (unit for unit in ("day", "hour", "minute") if seconds % SECONDS_IN[unit] == 0)
    unit = next(units, "second")
    amount = seconds / SECONDS_IN[unit]
    return f"{show_number(amount)} {unit if amount == 1 else unit + 's'}"
