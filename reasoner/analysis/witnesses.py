"""Facts, as a person would type them."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Any

from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.kinds import typed

IF_FINITE = "for finite numbers"

_FEW, _MOST = 12, 40


def show_facts(
    facts: Mapping[str, Any], reads: Collection[str], inputs: Mapping[str, Input]
) -> str:
    """As FACT words of the command line: the inputs that a finding `reads`, and, unless they are
    many, the others that `norm status` would ask for. A flag that is false is left out.
    """
    required = [name for name, one in inputs.items() if one.is_required and name not in reads]
    words = []
    for name in (*reads, *(required if len(required) <= _FEW else ())):
        input, value = inputs[name], facts[name]
        if value is None:
            words.append(
                f"{name}={next(w for w in ('unknown', '?', '') if w not in input.choices)}"
            )
        elif value is not False or input.optional:
            words.append(name if value is True else f"{name}={typed(input).show(value)}")
    more = f" and {len(words) - _MOST} more, which --json gives" * (len(words) > _MOST)
    dashes = ["--"] * any(word.startswith("-") for word in words)
    return shlex.join([*dashes, *words[:_MOST]]) + more or (
        "every flag false" if reads else "any facts"
    )


def show_steps(
    steps: Sequence[Mapping[str, Any]], is_closed: bool, inputs: Mapping[str, Input]
) -> list[str]:
    """A line for each run of equal steps of a case, and one for its end."""
    runs = groupby(show_facts(facts, inputs, inputs) for facts in steps)
    lengths = ((text, len(list(run))) for text, run in runs)
    lines = [text + f" ({times} times)" * (times > 1) for text, times in lengths]
    if len(lines) > _FEW:
        lines[_FEW - 2 : -1] = ["more steps, which --json gives"]
    return lines + ["the case ends"] * is_closed
