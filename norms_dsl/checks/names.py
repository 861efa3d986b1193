"""Looking names up. Each function reports an error, with help, if the name is not what is wanted.

There are two namespaces: *facts*, which are inputs and what `counts as` rules derive; and *nodes*,
which are norms and arguments. A fact that a stakeholder's rule derives is visible only to it.
"""

from itertools import chain

from norms_dsl.diagnostics import Report, listing
from norms_dsl.program import Program
from norms_dsl.syntax.expressions import Choice, Name
from norms_dsl.syntax.statements import Input


def find_fact(name: Name, stakeholder: str | None, program: Program, report: Report) -> bool:
    """Check that a name is an input, or a derived fact that the stakeholder (or None) sees."""
    if name.text in program.inputs or program.derives(name.text, stakeholder):
        return True
    message, help = _why_not_a_fact(name.text, stakeholder, program, report)
    report.error(name.span, message, help)
    return False


def _why_not_a_fact(
    name: str, stakeholder: str | None, program: Program, report: Report
) -> tuple[str, str | None]:
    """Return the message and the help for a name that is used as a fact, but is none."""
    if name in program.lets:
        return f"`{name}` is a `let`, not an input or a derived fact", None
    owners = [owner for owner, rules in program.rules.items() if owner and name in rules]
    if owners:
        help = f"only {listing(owners)} can see it; move its rule to the top level to share it"
        return f"`{name}` is not visible here", help
    if name in program.norms:
        return f"`{name}` is a norm, not a fact", f"try `violated({name})`"
    if name in program.arguments:
        return f"`{name}` is an argument, not a fact", f"try `accepted({name})`"
    for input in program.inputs.values():
        if name in input.choices:
            help = f"write `{input.name} == {name}`, or `{input.name} in {{..., {name}}}`"
            return f"`{name}` is a choice of `{input.name}`, not a fact", help
    known = chain(program.inputs, program.lets, program.rules[None], program.rules[stakeholder])
    help = report.suggest(name, known) or "declare it with `input`, or derive it by `counts as`"
    return f"`{name}` is not declared", help


def find_node(name: Name, program: Program, report: Report) -> bool:
    """Check that a norm or an argument has this name."""
    text = name.text
    if program.has_node(text):
        return True
    if text in program.inputs or program.derives(text, None):
        help = f"make an argument of it: `argument {text} when {text}`"
        report.error(name.span, f"`{text}` is a fact, not a norm or an argument", help)
    else:
        suggestion = report.suggest(text, chain(program.norms, program.arguments))
        report.error(name.span, f"no norm or argument is named `{text}`", suggestion)
    return False


def find_norm(name: Name, program: Program, report: Report) -> bool:
    """Check that a norm, and not an argument, has this name."""
    if name.text in program.arguments:
        report.error(name.span, f"`{name.text}` is an argument, not a norm")
        return False
    return find_node(name, program, report)


def find_choice(value: Choice, input: Input, report: Report) -> str | None:
    """Return the choice of `input` that `value` names, or report an error and return None."""
    choice = input.choice(value.text)
    if choice is None:
        help = report.suggest(value.text, input.choices)
        report.error(
            value.span,
            f"`{value.text}` is not a choice of `{input.name}`",
            help or f"its choices are {listing(input.choices)}",
        )
    return choice
