"""Each input's control: what it offers, what it starts with, and the fact that its text gives.

A *control* is a field of the page's form. `Texts` maps each input's name to the text in its
control, which is empty for unknown. `typed(input)` reads and shows the values of an input's kind. A
`Scenario` is a `test` block of the rules.
"""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from norms_cli.explorer.state import Texts
from norms_dsl import Program
from norms_dsl.checks.scenarios import given_value
from norms_dsl.syntax.expressions import TEXT_KINDS
from norms_dsl.syntax.statements import Input, Scenario
from reasoner.core.inputs.kinds import typed
from reasoner.core.quoted_texts import quoted_texts

Facts = Mapping[str, object]

_FIRST_TEXTS = {"flag": "false", "number": "0", "text": "A", "id": "A", "duration": "0 seconds"}


class Control(NamedTuple):
    """An `input` with its present `text`.

    `options` has all the texts that it may have, unless it is typed freely. It may then have
    `suggestions`: the texts that the rules compare it with.
    """

    input: Input
    text: str
    options: list[str]
    suggestions: list[str]


def controls_of(program: Program, texts: Texts) -> list[Control]:
    """A control for each input, in the file's order."""
    quoted = quoted_texts(program)
    return [
        Control(input, texts[name], _options(input), list(quoted.get(name, {}).values()))
        for name, input in program.inputs.items()
    ]


def _options(input: Input) -> list[str]:
    options = ["false", "true"] if input.kind == "flag" else list(input.choices)
    return [*options, ""] if options and input.optional else options


def _first_text(input: Input, program: Program) -> str:
    """What a control starts with, if no test or table gives it a value."""
    if input.optional:
        return ""
    if input.kind in ("time", "date"):
        years, day = {day.year for day in program.timeline.calendar.holidays}, date.today()
        if years and day.year not in years:  # working time is known only in those years
            day = date(max(years), 1, 15)
        return f"{day} 09:00" if input.kind == "time" else str(day)
    return next(iter(input.choices), None) or _FIRST_TEXTS.get(input.kind, "")


def fitted(program: Program, texts: Texts) -> Texts:
    """Texts for exactly this program's inputs. Those that are given may be from an older one."""
    result = {}
    for name, input in program.inputs.items():
        options = _options(input)
        fits = name in texts and (not options or texts[name] in options)
        result[name] = texts[name] if fits else _first_text(input, program)
    return result


def facts_of(program: Program, texts: Texts) -> dict[str, object]:
    """The facts that some controls give. Raises `FactError` for a text that does not fit."""
    facts: dict[str, object] = {}
    for name in filter(texts.__contains__, program.inputs):
        input, text = program.inputs[name], texts[name]
        # A case may be called `NA`, so only an empty text is unknown.
        facts[name] = (text or None) if input.kind in TEXT_KINDS else typed(input).from_text(text)
    return facts


def texts_of(program: Program, facts: Facts) -> Texts:
    """The texts of some facts' inputs, as `facts_of` would read them."""
    texts = {}
    for name, value in facts.items():
        if name in program.inputs:
            reader = typed(program.inputs[name])
            known = None if value is None else reader.to_python(reader.from_value(value))
            texts[name] = "" if known is None else _text_of(program.inputs[name], known)
    return texts


def _text_of(input: Input, value: object) -> str:
    if input.kind in TEXT_KINDS:
        return str(value)
    text = typed(input).show(value)
    return text.replace("T", " ") if input.kind == "time" else text


def next_step(program: Program, texts: Texts) -> Texts:
    """As in a test, an input that must have a value keeps it, and the others do not."""
    required = {name for name, input in program.inputs.items() if input.is_required}
    return fitted(program, {name: text for name, text in texts.items() if name in required})


def steps_of(program: Program, scenario: Scenario) -> tuple[list[Texts], bool]:
    """The steps of a test, up to any `end`; and whether it has one."""
    steps: list[Texts] = []
    for step in scenario.steps:
        if step.is_end:
            return steps or [fitted(program, {})], True
        inputs = program.inputs
        given = {x.name.text: given_value(x, inputs[x.name.text]) for x in step.givens}
        steps.append(next_step(program, steps[-1] if steps else {}) | texts_of(program, given))
    return steps, False
