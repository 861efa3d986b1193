"""What may come at the cursor, going by the words before it on its line."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lsprotocol.types import CompletionItem, CompletionItemKind, Range, TextEdit

from norms_cli.editor.hovers import declared
from norms_dsl.checks.scope import FUNCTIONS
from norms_dsl.program import LABELS, SEMANTICS, STATUSES
from norms_dsl.symbols import Symbols
from norms_dsl.syntax import statements as s
from norms_dsl.syntax.expressions import NAMED_KINDS, STATUS_TESTS
from norms_dsl.syntax.printer import show_choice, show_name
from norms_dsl.syntax.tokens import OPENING_WORDS, SOFT_OPENING_WORDS
from norms_dsl.times import CALENDAR_UNITS, UNITS, WEEKDAYS

_NAME = r"(?:\w+|`(?:[^`]|``)+`)"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_UNFINISHED = re.compile(rf"((?:{_QUOTED}|`[^`]*`|[^\"`#])*?)(\w*|`[^`]*)")
_CHOICE = re.compile(rf"({_NAME})\s*(?:[!=]?=|\s+in\s*\{{(?:[^}}]*,)?)\s*$")
_ABOUT_NORMS = re.compile(r"\b(violated|complied|defeated|active)\(\s*$|^\s*priority\s")
_IN_CONDITIONS = (
    *("and", "or", "not", "implies", "in", "true", "false", *FUNCTIONS),
    *("within", "before", "eventually", "since", "per", "across cases", "after"),
    *("rounded up to a day", "rounded up to a working day", "paused while"),
    *("when", "by", "weight", "protected", "counts as", "attacks", "supports"),
)
_UNITS = tuple(unit + "s" for unit in (*UNITS, *CALENDAR_UNITS))


class _Context(NamedTuple):
    """A `pattern` for the line so far, with the names and keywords that may follow it."""

    pattern: str
    namespaces: tuple[str, ...]  # a "node" is a norm or an argument
    keywords: Iterable[str]


# The first context that matches is used.
_CONTEXTS = [
    _Context(
        r"^\s*$",
        ("fact", "node"),
        (*OPENING_WORDS, *SOFT_OPENING_WORDS, "given", "expect", "then", "end", "pro", "con"),
    ),
    _Context(rf"\b({'|'.join(STATUS_TESTS)})\(\s*$", ("node",), ()),
    _Context(r"\bacross\s+$", (), ("cases",)),
    _Context(rf"^\s*{_NAME}\s+attacks\s.*\bper\s", ("fact",), ("across cases",)),
    _Context(rf"^\s*{_NAME}\s+attacks\s.*[\w`]\s+$", (), ("per", "across cases")),
    _Context(rf"^\s*({_NAME}\s+(attacks|supports)|priority|pro|con)\s", ("node",), ()),
    _Context(r"^\s*prefer\s", ("stakeholder",), ()),
    _Context(r"^\s*semantics\s", (), SEMANTICS),
    _Context(r"^\s*optional\s+$", (), ("input",)),
    _Context(r"^\s*(optional\s+)?input\s[^:]*:\s*$", (), NAMED_KINDS),
    _Context(r"^\s*working\s+$", (), ("days", "hours")),
    _Context(r"^\s*working\s+days\s", (), [day[:3] for day in WEEKDAYS]),
    _Context(r"^\s*(working\s+hours|holidays)\s", (), ()),
    _Context(r"[\d.]\s+working\s+$", (), ("days", "hours", "minutes")),
    _Context(r"^\s*case\s", ("fact",), ()),
    _Context(r"^\s*(let\s[^=]*$|timezone\s)", (), ()),
    _Context(r"^\s*((optional\s+)?input\s|(norm|argument|stakeholder|value)\s+$)", (), ()),
    _Context(rf"^\s*norm\s+{_NAME}\s*({_QUOTED})?\s*:\s*$", (), ("forbid", "oblige", "permit")),
    _Context(r"^\s*expect\s(.*,)?\s*$", ("node", "fact", "value"), ("cost",)),
    _Context(r"^\s*expect\s", (), dict.fromkeys((*STATUSES, *LABELS, "true", "false", "unknown"))),
    _Context(r"^\s*given\s", ("fact",), ()),
    _Context(r"\bwithin\s+([\d.]+\s+to\s+)?[\d.]+\s+$", (), (*_UNITS, "steps", "to")),
    _Context(r"(?<![\w:-])[\d.]+\s+$", ("fact",), (*_UNITS, *_IN_CONDITIONS)),
    _Context("", ("fact",), _IN_CONDITIONS),
]
_KINDS = {"fact": CompletionItemKind.Variable, "node": CompletionItemKind.Function}


def split_line(line: str) -> tuple[str, str] | None:
    """Split the line before the cursor into what is finished and the name that is being typed.

    Returns None if the cursor is inside a comment or a quoted text.
    """
    match = _UNFINISHED.fullmatch(line[-500:])
    return match and (match[1], match[2])


def completions(symbols: Symbols, before: str, typed: Range) -> list[CompletionItem]:
    """Return the names and keywords that may come at the cursor.

    After `input =` or `input in {`, those are just that input's choices, if it has any.

    Args:
        symbols: The names that the file declares.
        before: The line up to the name that is being typed.
        typed: The range of that name, which a completion replaces.
    """

    def item(word: str, kind: CompletionItemKind, detail: str | None = None) -> CompletionItem:
        return CompletionItem(word, kind=kind, detail=detail, text_edit=TextEdit(typed, word))

    if match := _CHOICE.search(before):
        name = match[1][1:-1].replace("``", "`") if match[1][0] == "`" else match[1]
        if choices := symbols.named(("choice", name)):
            return [item(show_choice(choice), CompletionItemKind.EnumMember) for choice in choices]
    context = next(context for context in _CONTEXTS if re.search(context.pattern, before))
    only_inputs = re.search("given|case", context.pattern)
    only_norms = _ABOUT_NORMS.search(before)
    items = []
    for namespace in context.namespaces:
        kind = _KINDS.get(namespace, CompletionItemKind.Module)
        for name, declaration in symbols.named(namespace).items():
            statement = declaration.statement
            if only_inputs and not isinstance(statement, s.Input):
                continue
            if only_norms and isinstance(statement, s.Argument):
                continue
            items.append(item(show_name(name), kind, declared(statement)))
    return items + [item(word, CompletionItemKind.Keyword) for word in context.keywords]
