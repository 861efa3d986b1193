"""What a name stands for."""

from norms_dsl.diagnostics import listing
from norms_dsl.numbers import show_number
from norms_dsl.symbols import Declaration, Key, Symbols
from norms_dsl.syntax import statements as s
from norms_dsl.syntax.printer import show, show_input, show_name, show_rule, show_text

_MOST_SHOWN = 8


def hover_text(symbols: Symbols, key: Key, declarations: list[Declaration]) -> str:
    """Plain text, so that nothing in a user's description is taken for markup."""
    lines = [
        declared(one.statement) + (f"  # of {one.stakeholder}" if one.stakeholder else "")
        for one in declarations[:_MOST_SHOWN]
    ]
    if key[0] == "node":
        edges = [(r.source.text, r.verb, t.text) for r in symbols.relations for t in r.targets]
        for verb, passive in (("attacks", "Attacked by"), ("supports", "Supported by")):
            targets = {b: None for a, v, b in edges if (a, v) == (key[1], verb)}
            sources = {a: None for a, v, b in edges if (v, b) == (verb, key[1])}
            lines += [f"{verb.capitalize()} {listing(targets)}."] if targets else []
            lines += [f"{passive} {listing(sources)}."] if sources else []
    return "\n".join(lines)


def declared(statement: s.Statement) -> str:
    """A declaration on one line, without a block's body."""
    name = show_name(getattr(statement, "name", ""))
    title = f" {show_text(text)}" if (text := getattr(statement, "text", None)) else ""
    when = f" when {show(when)}" if (when := getattr(statement, "when", None)) else ""
    match statement:
        case s.Input():
            return show_input(statement)
        case s.Definition():
            return f"let {name} = {show(statement.operand)}"
        case s.Rule():
            return f"{show(statement.condition)} counts as {name}{when}"
        case s.Norm():
            price = f" by {show(statement.by)}" if statement.by else ""
            price += f" weight {show_number(statement.weight)}" if statement.stated_weight else ""
            price += " protected" * statement.protected
            return f"norm {name}{title}: {show_rule(statement)}{price}"
        case s.Include():
            return f"include {show_text(statement.path)}"
    return f"{type(statement).__name__.lower()} {name}{title}{when}"
