"""Looking names up, with help when they are misspelt, hidden or of the other namespace."""

from itertools import chain

from norms_dsl.diagnostics import Report, listing
from norms_dsl.program import Program
from norms_dsl.syntax.expressions import Choice, Name
from norms_dsl.syntax.statements import Input


def find_fact(name: Name, stakeholder: str | None, program: Program, report: Report) -> bool:
    """Whether the stakeholder, or the top level, sees an input or a derived fact of this name."""
    text = name.text
    if text in program.inputs or program.derives(text, stakeholder):
        return True
    if text in program.lets:
        report.error(name.span, f"`{text}` is a `let`, not an input or a derived fact")
    elif owners := [owner for owner, rules in program.rules.items() if owner and text in rules]:
        help = f"only {listing(owners)} can see it; move its rule to the top level to share it"
        report.error(name.span, f"`{text}` is not visible here", help)
    elif program.has_node(text):
        kind, test = (
            ("a norm", "violated") if text in program.norms else ("an argument", "accepted")
        )
        report.error(name.span, f"`{text}` is {kind}, not a fact", f"try `{test}({text})`")
    elif input := next((one for one in program.inputs.values() if text in one.choices), None):
        help = f"write `{input.name} == {text}`, or `{input.name} in {{..., {text}}}`"
        report.error(name.span, f"`{text}` is a choice of `{input.name}`, not a fact", help)
    else:
        known = chain(program.inputs, program.lets, program.rules[None], program.rules[stakeholder])
        help = report.suggest(text, known) or "declare it with `input`, or derive it by `counts as`"
        report.error(name.span, f"`{text}` is not declared", help)
    return False


def find_node(name: Name, program: Program, report: Report) -> bool:
    """Whether a norm or an argument has this name."""
    text = name.text
    if program.has_node(text):
        return True
    if text in program.inputs or program.derives(text, None):
        help = f"make an argument of it: `argument {text} when {text}`"
        report.error(name.span, f"`{text}` is a fact, not a norm or an argument", help)
    else:
        help_ = report.suggest(text, chain(program.norms, program.arguments))
        report.error(name.span, f"no norm or argument is named `{text}`", help_)
    return False


def find_norm(name: Name, program: Program, report: Report) -> bool:
    if name.text in program.arguments:
        report.error(name.span, f"`{name.text}` is an argument, not a norm")
        return False
    return find_node(name, program, report)


def find_choice(value: Choice, input: Input, report: Report) -> str | None:
    """The listed value that `value` names."""
    choice = input.choice(value.text)
    if choice is None:
        help = report.suggest(value.text, input.choices)
        report.error(
            value.span,
            f"`{value.text}` is not a choice of `{input.name}`",
            help or f"its choices are {listing(input.choices)}",
        )
    return choice
