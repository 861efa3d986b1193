"""The pass between the lexer and the parser, which settles what depends on a token's context.

It drops the line breaks that do not end a statement, and limits nesting. It also decides whether a
word is a keyword, a unit or a name. Only the `RESERVED` words are always keywords: any other is a
name wherever the grammar cannot take the keyword.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator

from lark import Token, UnexpectedCharacters

from norms_dsl.diagnostics import NormError, ProgramError
from norms_dsl.numbers import read_number
from norms_dsl.source import Source, Span
from norms_dsl.times import CALENDAR_UNITS, UNITS

MAX_NESTING = 100

# At the start of a line, these always open a statement.
OPENING_WORDS = (
    "include",
    "input",
    "optional",
    "assume",
    "norm",
    "argument",
    "stakeholder",
    "prefer",
    "priority",
    "value",
    "semantics",
    "test",
    "claim",
)
# These open a statement too, but not one that has `counts`, `attacks` or `supports`.
SOFT_OPENING_WORDS = ("let", "case", "clock", "timezone", "working", "holidays")
RESERVED = frozenset(
    {
        "and",
        "or",
        "not",
        "implies",
        "in",
        "true",
        "false",
        "when",
        "counts",
        "as",
        "attacks",
        "supports",
    }
)

# A string, a name in backticks, a comment, a word, a bracket, a comma or a line break.
_PIECE = re.compile(r'"(?:[^"\\\n]|\\.)*"|“[^”\n]*”|`[^`\n]*`|#.*|\w+|[(){},\n]')
# Text such as 15/01/2024 or 2024-1-15, which would otherwise be read as arithmetic.
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"  # or a month
_YEAR = r"(?:1[89]|2[01])\d\d"
_DATE = re.compile(rf"(?:{_YEAR}([-/]){_DAY}\1{_DAY}|{_DAY}([-/]){_DAY}\2{_YEAR})(?![\d.])")


def refine(
    tokens: Iterable[Token], source: Source, expected: Callable[[], Container[str]]
) -> Iterator[Token]:
    """Yield the tokens to parse, each with its final type, and with its `Span` as its value.

    Args:
        tokens: The lexer's tokens. `_NL` is a line break.
        source: The file that they come from.
        expected: Returns the types of token that the parser can take next.

    Raises:
        ProgramError: For a bad number, or an expression that is nested too deeply.
        UnexpectedCharacters: For a name that is not an identifier.
    """
    parentheses = 0  # that are open
    prefixes = 0  # the length of the present run of `not`, `~` and `-`
    previous = "_NL"
    for token in tokens:
        kind = token.type
        start = token.start_pos or 0
        if kind == "_NL" and (parentheses or previous in ("_NL", "COMMA", "LBRACE")):
            continue
        token.value = Span(source, start, start + len(token))
        if kind == "NAME":
            if not token.isidentifier():
                stray = next(i for i, char in enumerate(token) if not _fits_a_name(char, i))
                raise UnexpectedCharacters(source.text, start + stray, 0, 0)
            # A unit can follow a number, `working`, or the `a` of `rounded up to a`.
            if previous in ("NUMBER", "WORKING", "A") and "UNIT" in expected():
                token.type = _unit_type(token)
        elif kind == "NUMBER":
            _check_number(token.value)
        elif token in SOFT_OPENING_WORDS and previous in ("_NL", "LBRACE") and kind in expected():
            token.type = "NAME" if _has_verb(source.text, start) else kind
        elif token.isalpha() and token not in RESERVED and kind not in expected():
            token.type = "NAME"

        if kind == "LPAR":
            parentheses += 1
        elif kind == "RPAR":
            parentheses -= 1
        prefixes = prefixes + 1 if kind in ("NOT", "TILDE", "MINUS") else 0
        if parentheses > MAX_NESTING or prefixes > MAX_NESTING:
            message = f"this expression is nested more than {MAX_NESTING} deep"
            help = "name a part of it with `counts as`"
            raise ProgramError.at(token.value, message, help)
        previous = kind
        yield token


def _unit_type(word: Token) -> str:
    """The kind of token for a word that stands where a unit could."""
    unit = word.removesuffix("s")
    if unit in UNITS or unit in CALENDAR_UNITS:
        return "UNIT"
    return "STEPS" if unit == "step" else "NAME"


def _has_verb(text: str, start: int) -> bool:
    """Look ahead to see if the statement at `start` has `counts`, `attacks` or `supports`."""
    depth = 0
    follows_comma = False
    for match in _PIECE.finditer(text, start):
        piece = match[0]
        if piece in ("counts", "attacks", "supports"):
            return True
        if piece == "\n":
            if depth <= 0 and not follows_comma:
                return False
        elif not piece.startswith("#"):
            follows_comma = piece == ","
            if piece in ("(", "{"):
                depth += 1
            elif piece in (")", "}"):
                depth -= 1
    return False


def _check_number(span: Span) -> None:
    """Refuse a number out of range, and a date that would be read as arithmetic."""
    if date := _DATE.match(span.source.text, span.start):
        message = f"`{date[0]}` looks like a date, but not in the language's form"
        help = "write a date as in 2024-01-15; for arithmetic, put spaces around the signs"
        raise ProgramError.at(span._replace(end=date.end()), message, help)
    try:
        read_number(span.text)
    except NormError as error:
        raise ProgramError.at(span, error.message, error.help) from None


def _fits_a_name(char: str, place: int) -> bool:
    """Whether a character may stand at this index of an identifier."""
    return ("_" + char if place else char).isidentifier()
