"""The text that an editor shows when the pointer is over a name."""

from norms_dsl.diagnostics import listing
from norms_dsl.numbers import show_number
from norms_dsl.symbols import Declaration, Key, Symbols
from norms_dsl.syntax import statements as s
from norms_dsl.syntax.printer import show, show_input, show_name, show_rule, show_text

_MOST_SHOWN = 8


def hover_text(symbols: Symbols, key: Key, declarations: list[Declaration]) -> str:
    """Return a name's declarations; and for a norm or an argument, its attacks and supports.

    It is plain text, so that nothing in a user's description is taken for markup.
    """
    lines = []
    for declaration in declarations[:_MOST_SHOWN]:
        owner = f"  # of {declaration.stakeholder}" if declaration.stakeholder else ""
        lines.append(declared(declaration.statement) + owner)
    namespace, name = key
    if namespace == "node":
        lines += _relations_of(name, symbols)
    return "\n".join(lines)


def _relations_of(name: str, symbols: Symbols) -> list[str]:
    """Return sentences on what a node attacks and supports, and what attacks and supports it."""
    sentences = []
    for verb, passive in (("attacks", "Attacked by"), ("supports", "Supported by")):
        edges = [
            (relation.source.text, target.text)
            for relation in symbols.relations
            if relation.verb == verb
            for target in relation.targets
        ]
        if targets := dict.fromkeys(target for source, target in edges if source == name):
            sentences.append(f"{verb.capitalize()} {listing(targets)}.")
        if sources := dict.fromkeys(source for source, target in edges if target == name):
            sentences.append(f"{passive} {listing(sources)}.")
    return sentences


def declared(statement: s.Statement) -> str:
    """A declaration on one line, without a block's body."""
    name = show_name(getattr(statement, "name", ""))
    text = getattr(statement, "text", None)
    title = f" {show_text(text)}" if text else ""
    condition = getattr(statement, "when", None)
    when = f" when {show(condition)}" if condition else ""
    match statement:
        case s.Input():
            return show_input(statement)
        case s.Definition():
            return f"let {name} = {show(statement.operand)}"
        case s.Rule():
            return f"{show(statement.condition)} counts as {name}{when}"
        case s.Norm():
            price = f" by {show(statement.by)}" if statement.by else ""
            if statement.stated_weight:
                price += f" weight {show_number(statement.weight)}"
            if statement.protected:
                price += " protected"
            return f"norm {name}{title}: {show_rule(statement)}{price}"
        case s.Include():
            return f"include {show_text(statement.path)}"
    return f"{type(statement).__name__.lower()} {name}{title}{when}"
