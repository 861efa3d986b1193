"""Writing the facts of an example as a person would type them on the command line."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.kinds import typed

IF_FINITE = "for finite numbers"  # the caveat on a proof that does arithmetic on inputs

_MOST_EXTRA_INPUTS = 12
_MOST_WORDS = 40
_MOST_LINES = 12
_WORDS_FOR_UNKNOWN = ("unknown", "?", "")  # the first that is not one of an input's choices is used


def show_facts(
    facts: Mapping[str, object], reads: Collection[str], inputs: Mapping[str, Input]
) -> str:
    """Write facts as words for a shell, as in `speed=31 late`. A false flag is left out.

    Args:
        facts: A value for each input.
        reads: The inputs that the example depends on. The other required inputs follow them,
            unless there are many, so that `norm status` would accept the words.
        inputs: The declaration of each input.
    """
    names = list(reads)
    required = [name for name, input in inputs.items() if input.is_required and name not in reads]
    if len(required) <= _MOST_EXTRA_INPUTS:
        names += required

    words = []
    for name in names:
        input, value = inputs[name], facts[name]
        if value is None:
            unknown = next(word for word in _WORDS_FOR_UNKNOWN if word not in input.choices)
            words.append(f"{name}={unknown}")
        elif value is True:
            words.append(name)
        elif value is not False or input.optional:  # an optional flag that is left out is unknown
            words.append(f"{name}={typed(input).show(value)}")
    if not words:
        return "every flag false" if reads else "any facts"

    text = shlex.join(words[:_MOST_WORDS])
    if any(word.startswith("-") for word in words):  # it must not be taken for an option
        text = f"-- {text}"
    if len(words) > _MOST_WORDS:
        text += f" and {len(words) - _MOST_WORDS} more, which --json gives"
    return text


def show_steps(
    steps: Sequence[Mapping[str, object]], is_closed: bool, inputs: Mapping[str, Input]
) -> list[str]:
    """Write a line for each run of equal steps of a case, and one for its end if it `is_closed`.

    Of a long list, only the first lines and the last are kept.
    """
    lines = []
    for text, run in groupby(show_facts(facts, inputs, inputs) for facts in steps):
        times = len(list(run))
        lines.append(f"{text} ({times} times)" if times > 1 else text)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 2 : -1] = ["more steps, which --json gives"]
    if is_closed:
        lines.append("the case ends")
    return lines
