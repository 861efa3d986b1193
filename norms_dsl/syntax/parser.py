"""Text to statements, by `grammar.lark`."""

import os
import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from norms_dsl.diagnostics import ProgramError
from norms_dsl.source import Source
from norms_dsl.syntax import expressions as e, statements as s
from norms_dsl.syntax.errors import stray_character, stray_token
from norms_dsl.syntax.tokens import refine

_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}

# What Lark hands a rule's method: tokens, and the results of the rules below.
Parts = list[Any]


def parse(source: Source, read: list[Token] | None = None) -> list[s.Statement]:
    """The statements of one file. Raises `ProgramError` at the first syntax error.

    `read` gains each token.
    """
    parser = _lark().parse_interactive(source.text)
    tokens = parser.lexer_thread.lex(parser.parser_state)
    line: list[Token] = []
    try:
        for token in refine(tokens, source, parser.choices):
            if line and line[-1].type in ("_NL", "LBRACE"):
                line.clear()
            line.append(token)
            if read is not None:
                read.append(token)
            parser.feed_token(token)
        statements: list[s.Statement] = parser.feed_eof()
    except UnexpectedCharacters as error:
        raise ProgramError([stray_character(source, error.pos_in_stream or 0)]) from None
    except UnexpectedToken as error:
        spelling = {terminal.name: terminal.pattern.value for terminal in _lark().terminals}
        expected = {kind: spelling.get(kind, "") for kind in error.expected}
        raise ProgramError([stray_token(line, error.token.type == "$END", expected)]) from None
    return statements


@cache
def _lark() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Builder(), cache=_table_file())


def _table_file() -> str | bool:
    """Where Lark keeps its parse table, which takes longer to build than a command to run.

    The table is a pickle, so Lark's own choice, the shared temporary folder, would not be safe.
    """
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "normkit")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return False
    return str(folder / "grammar.pickle")


def _flatten(statements: Parts) -> list[s.Statement]:
    return [one for some in statements for one in (some if isinstance(some, list) else [some])]


def _junction(parts: Parts) -> e.Operation:
    """`a and (b and c)` is one chain, and so is `a implies (b implies c)`."""
    operator, operands = str(parts[1]), list[e.Expr]()
    for part in parts[::2]:
        joins = operator != "implies" or part is parts[-1]
        same = isinstance(part, e.Operation) and part.operator == operator
        operands += part.operands if same and joins else [part]
    return e.Operation(parts[0].span.to(parts[-1].span), operator, tuple(operands))


def _chain(parts: Parts) -> e.Chain:
    span = parts[0].span.to(parts[-1].span)
    return e.Chain(span, tuple(map(str, parts[1::2])), tuple(parts[::2]))


def _optional(parts: Parts) -> Any:
    return parts[0] if parts else None


class _Builder(Transformer[Token, Any]):
    """One method for each rule of the grammar. A token's value is its span."""

    start = staticmethod(_flatten)
    condition = disjunction = conjunction = staticmethod(_junction)
    comparison = sum = product = staticmethod(_chain)
    when = by = weight = staticmethod(_optional)
    names = choices = step = staticmethod(tuple)
    protected = staticmethod(bool)

    def name(self, parts: Parts) -> e.Name:
        (token,) = parts
        text = token[1:-1].replace("``", "`") if token.type == "BACKTICKED" else str(token)
        return e.Name(token.value, unicodedata.normalize("NFC", text))

    word = name

    def text(self, parts: Parts) -> e.Text:
        text = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), parts[0][1:-1])
        return e.Text(parts[0].value, unicodedata.normalize("NFC", text))

    def title(self, parts: Parts) -> str | None:
        return parts[0].text if parts else None

    def number(self, parts: Parts) -> e.Number:
        return e.Number(parts[0].value, str(parts[0]))

    def truth(self, parts: Parts) -> e.Truth:
        return e.Truth(parts[0].value, parts[0] == "true")

    def prefix(self, parts: Parts) -> e.Expr:
        operator, operand = parts
        span = operator.value.to(operand.span)
        if operator == "-" and isinstance(operand, e.Number) and operand.text[0] != "-":
            return e.Number(span, "-" + operand.text)
        return e.Operation(span, str(operator), (operand,))

    def call(self, parts: Parts) -> e.Expr:
        function, operand, close = parts
        span = function.span.to(close.value)
        if function.text in e.STATUS_TESTS and isinstance(operand, e.Name):
            return e.StatusTest(span, function.text, operand)
        return e.Operation(span, function.text + "()", (operand,))

    def membership(self, parts: Parts) -> e.Membership:
        name, _, *values, close = parts
        return e.Membership(name.span.to(close.value), name, "in", tuple(values))

    def include(self, parts: Parts) -> s.Include:
        return s.Include(parts[0].span, parts[0].span.text[1:-1])

    def input(self, parts: Parts) -> list[s.Input]:
        optional, names, listed = parts
        if len(listed) == 1 and listed[0].span.text == "number":
            return [s.Input(name.span, name.text, "number", bool(optional)) for name in names]
        return [
            s.Input(name.span, name.text, "choice" if listed else "flag", bool(optional), listed)
            for name in names
        ]

    def assume(self, parts: Parts) -> s.Assumption:
        return s.Assumption(parts[0].span, parts[0])

    def rule(self, parts: Parts) -> s.Rule:
        condition, name, when = parts
        return s.Rule(name.span, name.text, condition, when)

    def norm(self, parts: Parts) -> s.Norm:
        name, text, modality, *rest = parts
        return s.Norm(name.span, name.text, text, modality.type.lower(), *rest)

    def argument(self, parts: Parts) -> s.Argument:
        name, text, when = parts
        return s.Argument(name.span, name.text, text, when)

    def relation(self, parts: Parts) -> s.Relation:
        source, verb, targets = parts
        return s.Relation(verb.value, source, verb.type.lower(), targets)

    def stakeholder(self, parts: Parts) -> s.Stakeholder:
        name, text, *body = parts
        return s.Stakeholder(name.span, name.text, text, tuple(_flatten(body)))

    def prefer(self, parts: Parts) -> s.Ranking:
        line = _chain(parts)
        return s.Ranking(line.span, "prefer", tuple(parts[::2]), line.operators)

    def priority(self, parts: Parts) -> s.Ranking:
        line = _chain(parts)
        return s.Ranking(line.span, "priority", tuple(parts[::2]), line.operators)

    side = staticmethod(tuple)

    def value(self, parts: Parts) -> s.Value:
        name, text, *sides = parts
        pros = tuple(one for side, names in sides if side == "pro" for one in names)
        cons = tuple(one for side, names in sides if side == "con" for one in names)
        return s.Value(name.span, name.text, text, pros, cons)

    def semantics(self, parts: Parts) -> s.Semantics:
        return s.Semantics(parts[0].span, parts[0].text)

    def given(self, parts: Parts) -> s.Given:
        return s.Given(parts[0], parts[2] if len(parts) > 1 else None)

    def expect(self, parts: Parts) -> s.Expectation:
        return s.Expectation(parts[0], parts[-1])

    def test(self, parts: Parts) -> s.Scenario:
        text, *steps = parts
        items = [item for step in steps for item in step]
        givens = tuple(item for item in items if isinstance(item, s.Given))
        expectations = tuple(item for item in items if isinstance(item, s.Expectation))
        return s.Scenario(text.span, text.text, givens, expectations)

    def claim(self, parts: Parts) -> s.Claim:
        return s.Claim(parts[0].span, parts[0].text, parts[1])
