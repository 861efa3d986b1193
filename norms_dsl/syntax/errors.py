"""Turning the parser's failures into messages for the author, with help for common mistakes.

Throughout, `line` is the tokens of the present statement, ending with the one that was refused.
`expected` maps each type of token that the parser could have taken there to its spelling. The types
are those of `grammar.lark`, in which `_NL` is a line break. A token compares equal to its text, and
its `value` is its span in the source.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from lark import Token

from norms_dsl.diagnostics import Diagnostic, listing, suggest
from norms_dsl.source import Source, Span
from norms_dsl.syntax.calendar_words import ROUNDING_HELP, WORKING_HELP
from norms_dsl.syntax.tokens import OPENING_WORDS, RESERVED, SOFT_OPENING_WORDS
from norms_dsl.times import CALENDAR_UNITS, UNITS

UNCLOSED_BLOCK = "a block is not closed at the end of the file"

_ALL_OPENING_WORDS = (*OPENING_WORDS, *SOFT_OPENING_WORDS)
_UNITS = tuple(unit + "s" for unit in (*reversed(UNITS), "month", "year"))
_WORKING_UNITS = tuple(unit + "s" for unit in CALENDAR_UNITS if unit.startswith("working"))
_SHORT_UNITS = ("s", "sec", "secs", "ms", "min", "mins", "h", "hr", "hrs", "d", "w", "wk", "wks")
_WRITE_INSTEAD = {
    "&": "and",
    "∧": "and",
    "∨": "or",
    "!": "not",
    "¬": "not",
    "→": "implies",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "−": "-",
    "–": "-",
    "×": "*",
    "÷": "/",
}
_STRAY_HELP = {
    "'": "text goes in double quotes",
    "‘": "text goes in double quotes",
    ";": "write one statement a line, with no `;`",
    "%": "a comment starts with `#`, and a number has no unit",
    "[": "a choice is tested with braces: `area in {city, rural}`",
    "\0": "this is not UTF-8 text; save the file as UTF-8",
}
_PARTS_OF_A_NORM = (
    "per",
    "across",
    "within",
    "before",
    "eventually",
    "rounded",
    "when",
    "after",
    "by",
    "paused",
    "weight",
)
# How messages name the types of token that have no single spelling.
_DESCRIPTIONS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "text in quotes",
    "UNIT": "a unit of time",
    "STEPS": "`steps`",
    "_NL": "the end of the line",
    "TIME_OF_DAY": "a time of day such as 09:00",
}


def stray_character(source: Source, place: int) -> Diagnostic:
    """Describe the error when no token can start at the offset `place` of a source."""
    char = source.text[place]
    span = Span(source, place, place + 1)
    if char in '"“':
        return Diagnostic(span, "this text is not closed", 'end it with `"` on the same line')
    if char == "`":
        return Diagnostic(span, "this name is empty or not closed", "end it with a backtick")
    if word := re.compile(r"[0-9][\w.]*").match(source.text, place):
        return Diagnostic(
            Span(source, place, word.end()),
            f"`{word[0]}` is neither a number nor a name",
            "a number has no unit, but for a duration such as `90 minutes`; "
            "a choice like this needs quotes, and a name backticks",
        )
    shown = f"`{char}`" if char.isprintable() else f"U+{ord(char):04X}"
    if not char.isascii():
        shown += f" ({unicodedata.name(char, 'unnamed').lower()})"
    help = f"write `{_WRITE_INSTEAD[char]}`" if char in _WRITE_INSTEAD else _STRAY_HELP.get(char)
    return Diagnostic(span, f"unexpected character {shown}", help)


def stray_token(line: Sequence[Token], at_end: bool, expected: Mapping[str, str]) -> Diagnostic:
    """Describe the error when the parser refuses a token, or the end of the file.

    Args:
        line: The tokens of the statement so far.
        at_end: Whether the end of the file was refused. If not, the last of those tokens was.
        expected: The types of token that could have come, each with its spelling.
    """
    first, token = line[0], line[-1]
    span = token.value
    if at_end:
        found = "end of file"
        if token.type != "_NL":
            span = Span(span.source, span.end, span.end)
    else:
        found = "end of line" if token.type == "_NL" else f"`{token}`"

    opened = _open_parentheses(line)
    if opened and (at_end or opened[-1].line < span.line):
        return Diagnostic(opened[-1], "this `(` is not closed", f"unexpected {found} at {span}")
    if at_end and token.type in ("_NL", "LBRACE") and "CLOSE" in expected:
        return Diagnostic(span, UNCLOSED_BLOCK, "add `}`")
    if first in OPENING_WORDS and first.type != "NAME" and _is_meant_as_a_name(first):
        return Diagnostic(
            first.value,
            f"`{first}` opens a statement, so as a name it needs backticks at the start of a line",
            f"write `` `{first}` ``",
        )
    if at_end:
        return Diagnostic(span, f"unexpected {found}", _expecting(expected))
    if first == "given" and token == "not":
        return Diagnostic(span, "unexpected `not`", "a flag that is left out is false")
    wants_only_a_name = "NAME" in expected and "NOT" not in expected
    if token in RESERVED and len(line) > 1 and wants_only_a_name:
        help = f"to use it as a name or a value, write `` `{token}` ``"
        return Diagnostic(span, f"`{token}` is a reserved word", help)
    return Diagnostic(
        span, f"unexpected {found}", _help_for_mistake(line, expected) or _expecting(expected)
    )


def _before_last(line: Sequence[Token]) -> Token:
    """Return the token before the refused one, or the refused one if it is the first."""
    return line[-2] if len(line) > 1 else line[0]


def _has_type(tokens: Sequence[Token], type: str) -> bool:
    return any(token.type == type for token in tokens)


def _open_parentheses(line: Sequence[Token]) -> list[Span]:
    """Return the span of each `(` in the line that is not closed, innermost last."""
    opened = []
    for token in line:
        if token.type == "LPAR":
            opened.append(token.value)
        elif token.type == "RPAR" and opened:
            opened.pop()
    return opened


def _is_meant_as_a_name(first: Token) -> bool:
    """Whether a keyword that starts a line seems to be meant as a name.

    It does if the line goes on as a rule or a relation, as `value attacks b` does.
    """
    span: Span = first.value
    rest = span.source.lines[span.line - 1][span.column - 1 + len(first) :]
    return bool(re.match(r"\s+(attacks|supports)\s+\S|[^\"#:{]*\bcounts\s+as\b", rest))


def _help_for_mistake(line: Sequence[Token], expected: Mapping[str, str]) -> str | None:
    """Return help for the first common mistake that fits the line, or None if none does."""
    first, token = line[0], line[-1]
    previous = line[-2] if len(line) > 1 else ""
    if help := _help_about_the_calendar(line, expected):
        return help
    if first.value.line < token.value.line:
        return f"line {first.value.line} goes on to here, since a line goes on after a comma"
    if first.type == "NAME" and len(line) == 2 and (help := suggest(first, _ALL_OPENING_WORDS)):
        return help
    if first.type == "NAME" and first in ("forbid", "oblige", "permit"):
        return f"a norm needs a name: `norm NAME: {first} ...`"
    if (token in RESERVED and not previous) or (token.type == "_NL" and previous in RESERVED):
        return "a line goes on only inside parentheses, or after a comma"
    if token in ("if", "unless") and "WHEN" in expected:
        return "write `when`" if token == "if" else "write `when not`, or an argument that attacks"
    if token == "-" and "AND" not in expected and _before_last(line).type == "NAME":
        return "a name has no hyphens: use `_`, or put it in backticks"
    if token == "=" and _has_type(line[-3:-2], "PER"):
        return "a key with two sides goes in parentheses, as in `per (a = b)`"
    if token == "=" and ("EQ" in expected or line[0] == "norm"):
        return "compare with `==`"
    if token == "|" and "OR" in expected:
        return "write `or`"
    if token == "/" and not previous:
        return "a comment starts with `#`"
    if token == "," and _before_last(line).type == "NUMBER":
        return "write numbers with a decimal point and no commas"
    if first in ("input", "optional") and "VBAR" in expected:
        return "choices are separated by `|`, and need quotes unless they are single words"
    if help := _help_about_time(line, expected):
        return help
    if first == "norm" and token in _PARTS_OF_A_NORM and "COLON" not in expected:
        return (
            "the parts of a norm come in this order: `per`, `across cases`, a deadline and its "
            "rounding, `when` or `after`, `by`, `paused while`, `weight`, `protected`"
        )
    if token.type == "NAME":
        return suggest(token, (word for word in expected.values() if word.isalpha()))
    return None


def _help_about_the_calendar(line: Sequence[Token], expected: Mapping[str, str]) -> str | None:
    """Return help for a mistake in working time, holidays, rounding or a pause, or None."""
    first, token, previous = line[0], line[-1], _before_last(line)
    if first.type == "WORKING":
        return WORKING_HELP
    if first.type == "HOLIDAYS":
        return "list dates, as in `holidays 2026-12-25, 2026-12-26`"
    if _has_type(line[-6:-1], "ROUNDED") and "WHEN" not in expected:
        return ROUNDING_HELP
    if token == "rounded" and previous.type in ("STEPS", "EVENTUALLY"):
        return "only a deadline on the clock can be rounded"
    if previous.type == "PAUSED":
        return "write `paused while`, and then a condition"
    if previous.type == "WORKING" or (previous.type == "NUMBER" and token == "business"):
        return f"the working units are {listing(_WORKING_UNITS)}"
    if previous.type == "NUMBER" and token in ("quarter", "quarters"):
        return "count in `months`"
    if token.type == "NAME" and previous.type == "UNIT" and token in ("of", "from", "before"):
        return "a span counts from the trigger; to count from a date, write `by due + 5 days`"
    if token.removesuffix("s") in UNITS and previous.type in ("NAME", "BACKTICKED", "RPAR"):
        return f"a unit follows only a number; write `* 1 {token.removesuffix('s')}`"
    if previous.type == "NUMBER" and token == "calendar":
        return "leave out `calendar`: plain `days` and `months` count every day"
    return None


def _help_about_time(line: Sequence[Token], expected: Mapping[str, str]) -> str | None:
    """Return help for a mistake in a time, a unit, a window or a key, or None."""
    token = line[-1]
    follows_number = _before_last(line).type == "NUMBER"
    if token.type == "STEPS":
        return "steps are counted only right after `within`"
    if token.type == "TIME_OF_DAY" or (token == ":" and follows_number):
        return "write a time as in 2026-10-12T08:30, and a time of day as in `hour(t) >= 8.5`"
    if follows_number and token.type == "NAME" and "UNIT" in expected:
        if token.lower() in _SHORT_UNITS:
            return f"the units of time are {listing(_UNITS, most=len(_UNITS))}"
        return suggest(token, (*_UNITS, "steps"), likeness=0.75)
    if token in ("when", "within", "since", "per", "across") and _open_parentheses(line):
        order = "`when`, `within`, `since`, `per`, `across cases`"
        return f"a term that looks back has its parts in this order: {order}"
    if token == "," and _has_type(line, "PER"):
        return "a key of several parts goes in parentheses, as in `per (user, vendor)`"
    if token == "since" or (token == "per" and line[0] != "norm"):
        return f"`{token}` goes inside a term that looks back, as in `once(a {token} b)`"
    if token == "within" and line[0] != "norm":
        return "`within` is for a duty's deadline, or goes inside a term: `once(a within 5 steps)`"
    return None


def _expecting(expected: Mapping[str, str]) -> str:
    """Say what the parser could have taken. This is the help when no common mistake fits."""
    if "NORM" in expected:
        openings = _one_of(_ALL_OPENING_WORDS)
        return f"a statement is a rule, an attack or a support, or opens with {openings}"
    if "LPAR" in expected and "NAME" in expected:
        return "expected a condition or a number"
    if "AND" in expected:
        return "expected an operator, or the next part of the statement"
    described = [words for kind, words in _DESCRIPTIONS.items() if kind in expected]
    spelt_kinds = expected.keys() - {*_DESCRIPTIONS, "BACKTICKED", "INSTANT", "$END"}
    spelt = _one_of(sorted(expected[kind] for kind in spelt_kinds))
    return "expected " + " or ".join(filter(None, [spelt, *described]))


def _one_of(words: Sequence[str]) -> str:
    return listing(words, "or", most=len(words))
