"""Parsing the text of a `.norm` file into statements, with Lark and `grammar.lark`.

Each token's `value` is set to its span in the source, and the token itself is its text.
"""

import os
import re
import unicodedata
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken

from norms_dsl.diagnostics import ProgramError, listing
from norms_dsl.source import Source
from norms_dsl.syntax import calendar_words, expressions as e, statements as s
from norms_dsl.syntax.errors import stray_character, stray_token
from norms_dsl.syntax.tokens import refine
from norms_dsl.times import CALENDAR_UNITS

_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}
_MOST_STEPS = 10**15

# What Lark hands a rule's method: its named tokens, and the results of the rules within it. Their
# types differ from rule to rule, and only the grammar knows them.
Parts = list[Any]


def parse(source: Source, read: list[Token] | None = None) -> list[s.Statement]:
    """Parse one file into its statements. Includes are not followed.

    Args:
        source: The file.
        read: A list to which each token is appended, as the formatter needs.

    Raises:
        ProgramError: At the first syntax error.
    """
    parser = _lark().parse_interactive(source.text)
    tokens = parser.lexer_thread.lex(parser.parser_state)
    line: list[Token] = []  # the tokens of the present statement, for wording an error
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
    """Return the parser, which is built on first use."""
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Builder(), cache=_table_file())


def _table_file() -> str | bool:
    """Return the file in which Lark may cache its parse table, or False for no cache.

    The table takes longer to build than a command takes to run. It is a pickle, so it goes in the
    user's own cache folder: Lark's default, the shared temporary folder, would not be safe.
    """
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "normkit")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return False
    return str(folder / "grammar.pickle")


def _flatten(parts: Parts) -> list[s.Statement]:
    """List the statements of a file or a block. An `input` line gives a list of several."""
    statements: list[s.Statement] = []
    for part in parts:
        statements += part if isinstance(part, list) else [part]
    return statements


def _junction(parts: Parts) -> e.Operation:
    """Build an `and`, an `or` or an `implies` from operands that alternate with its token.

    An operand with the same operator is merged in, so `a and (b and c)` has three operands.
    `implies` groups to the right, so only its last operand can be merged.
    """
    operator = str(parts[1])
    operands: list[e.Expr] = []
    for part in parts[::2]:
        can_merge = operator != "implies" or part is parts[-1]
        if can_merge and isinstance(part, e.Operation) and part.operator == operator:
            operands += part.operands
        else:
            operands.append(part)
    return e.Operation(parts[0].span.to(parts[-1].span), operator, tuple(operands))


def _chain(parts: Parts) -> e.Chain:
    """Build a sum, a product or a comparison from operands that alternate with operators."""
    span = parts[0].span.to(parts[-1].span)
    return e.Chain(span, tuple(map(str, parts[1::2])), tuple(parts[::2]))


def _optional(parts: Parts) -> object:
    """Return the one part of an optional clause, or None if the clause is left out."""
    return parts[0] if parts else None


class _Builder(Transformer[Token, object]):
    """Builds the syntax tree. Lark calls the method that is named after each rule of the grammar.

    A method's docstring shows the text that its rule matches.
    """

    start = staticmethod(_flatten)
    condition = disjunction = conjunction = staticmethod(_junction)
    comparison = sum = product = staticmethod(_chain)
    when = weight = since = staticmethod(_optional)
    names = choices = arguments = test_line = side = staticmethod(tuple)
    protected = staticmethod(bool)

    def name(self, parts: Parts) -> e.Name:
        """`speed`, or any text in backticks."""
        (token,) = parts
        text = token[1:-1].replace("``", "`") if token.type == "BACKTICKED" else str(token)
        return e.Name(token.value, unicodedata.normalize("NFC", text))

    word = name

    def text(self, parts: Parts) -> e.Text:
        """`"some text"`, whose escapes are decoded."""
        text = re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), parts[0][1:-1])
        return e.Text(parts[0].value, unicodedata.normalize("NFC", text))

    def title(self, parts: Parts) -> str | None:
        """The optional description in quotes after a name."""
        return parts[0].text if parts else None

    def number(self, parts: Parts) -> e.Number:
        return e.Number(parts[0].value, str(parts[0]))

    def duration(self, parts: Parts) -> e.Duration:
        """`90 minutes`, `5 steps`, `6 months` or `4 working hours`."""
        amount, *working, unit = parts
        span = amount.value.to(unit.value)
        if working or unit.removesuffix("s") in CALENDAR_UNITS:
            return calendar_words.period(span, amount, bool(working), unit)
        duration = e.Duration(span, str(amount), unit.removesuffix("s"))
        if unit.type == "STEPS" and (duration.value > _MOST_STEPS or duration.exact % 1):
            raise ProgramError.at(span, "a number of steps must be whole, and at most 1e15")
        return duration

    def instant(self, parts: Parts) -> e.Instant:
        """`2026-10-12` or `2026-10-12T08:30`."""
        (token,) = parts
        try:
            datetime.fromisoformat(token)
        except ValueError as error:
            help = "write the year, the month and then the day; a subtraction needs spaces"
            raise ProgramError.at(token.value, f"`{token}` is not a time: {error}", help) from None
        return e.Instant(token.value, str(token))

    def ages(self, parts: Parts) -> tuple[e.Ages | None, e.Rounding | None]:
        """`within 1 to 5 days rounded up to a day`. Returns the bounds and the rounding."""
        if not parts:
            return None, None
        if isinstance(parts[-1], e.Duration):  # a number of steps, which takes no rounding
            return self._ages(parts), None
        return self._ages(parts[:-1]), parts[-1]

    def _ages(self, parts: Parts) -> e.Ages:
        """Check the bounds of `within most` or `within least to most`."""
        if len(parts) == 2:
            return e.Ages(None, parts[1])
        _, least, _, most = parts
        if not isinstance(least, e.Duration):  # in `1 to 5 days`, the 1 is in days too
            least = replace(most, span=least.span, text=least.text)
            if isinstance(least, e.Period):
                calendar_words.check_amount(least)
        span = least.span.to(most.span)
        if (least.unit == "step") != (most.unit == "step"):
            raise ProgramError.at(span, "a window is in steps or in units of time, not in both")
        if least.unit == "step" and least.exact % 1:
            raise ProgramError.at(least.span, "a number of steps must be whole")
        if least.exact > most.exact:
            raise ProgramError.at(span, "this window is empty", "write the smaller age first")
        return e.Ages(least, most)

    def pair(self, parts: Parts) -> e.KeyPart:
        """`earlier = present`, in a key."""
        earlier, _, present = parts
        return e.KeyPart(earlier, present)

    def key(self, parts: Parts) -> tuple[e.KeyPart, ...]:
        """What follows `per`: one part, or several in parentheses."""
        return tuple(part if isinstance(part, e.KeyPart) else e.KeyPart(part) for part in parts)

    def match(self, parts: Parts) -> e.Match | None:
        """`per key`, `across cases`, both or neither."""
        if not parts:
            return None
        key: tuple[e.KeyPart, ...] = parts[1] if parts[0].type == "PER" else ()
        is_across = isinstance(parts[-1], Token)
        end = parts[-1].value if is_across else key[-1].sides[-1].span
        return e.Match(parts[0].value.to(end), key, is_across)

    def clauses(self, parts: Parts) -> dict[str, object]:
        """A norm's deadline, trigger, `by` and pause, as keyword arguments for `Norm`."""
        return {field: value for clause in parts for field, value in clause.items()}

    def deadline(self, parts: Parts) -> dict[str, object]:
        """`within 5 days` with any rounding, `before condition` or `eventually`."""
        word = parts[0]
        operand = parts[1] if len(parts) > 1 else None
        rounding = parts[2] if len(parts) > 2 else None
        span = word.value.to(operand.span) if operand else word.value
        return {"deadline": s.Deadline(span, word.type.lower(), operand, rounding)}

    def trigger(self, parts: Parts) -> dict[str, object]:
        """`when condition` or `after condition`."""
        word, condition = parts
        return {"when": condition, "opens_after": word.type == "AFTER"}

    def by(self, parts: Parts) -> dict[str, object]:
        """`by value`, with any rounding. The checks decide if it is a degree or a deadline."""
        return {"by": parts[0], "by_rounding": parts[1]}

    def rounding(self, parts: Parts) -> e.Rounding | None:
        """`rounded up to a day`, `rounded up to a working day`, or nothing."""
        return calendar_words.rounding(parts[-1], is_working=len(parts) > 2) if parts else None

    def pause(self, parts: Parts) -> dict[str, object]:
        """`paused while condition`, with any match."""
        word, condition, match = parts
        return {"pause": s.Pause(word.value.to(condition.span), condition, match)}

    def truth(self, parts: Parts) -> e.Truth:
        return e.Truth(parts[0].value, parts[0] == "true")

    def prefix(self, parts: Parts) -> e.Expr:
        """`not a`, `~a` or `-a`. A minus before a plain number or duration joins the literal."""
        operator, operand = parts
        span = operator.value.to(operand.span)
        is_amount = type(operand) in (e.Number, e.Duration)
        if operator == "-" and is_amount and operand.text[0] != "-":
            negative: e.Number = replace(operand, span=span, text="-" + operand.text)
            return negative
        return e.Operation(span, str(operator), (operand,))

    def call(self, parts: Parts) -> e.Expr:
        """`name(...)`: a term that looks back, a status test, or any other function.

        An unknown function, or the wrong number of arguments, is left for the checks to report.
        """
        function, operands, when, (ages, rounding), since, match, close = parts
        span = function.span.to(close.value)
        name = function.text
        if name in e.HISTORY_TERMS and len(operands) == 1:
            return e.Lookback(span, name, operands[0], when, ages, since, match, rounding)
        if (when or ages or since or match) and name not in e.HISTORY_TERMS:
            message = f"`{name}` takes no `when`, `within`, `since`, `per` or `across cases`"
            raise ProgramError.at(span, message, f"those are for {listing(e.HISTORY_TERMS[1:])}")
        if name in e.STATUS_TESTS and len(operands) == 1 and isinstance(operands[0], e.Name):
            return e.StatusTest(span, name, operands[0])
        return e.Operation(span, name + "()", operands)

    def membership(self, parts: Parts) -> e.Membership:
        """`area in {city, rural}`."""
        subject, _, *values, close = parts
        return e.Membership(subject.span.to(close.value), subject, "in", tuple(values))

    def include(self, parts: Parts) -> s.Include:
        return s.Include(parts[0].span, parts[0].span.text[1:-1])

    def input(self, parts: Parts) -> list[s.Input]:
        """`input a, b`, and then nothing for flags, `: number` for a kind, or `: x | y`."""
        optional, names, listed = parts
        if len(listed) == 1 and (kind := listed[0].span.text) in e.NAMED_KINDS:
            return [
                s.Input(name.span, name.text, kind, bool(optional), kind_span=listed[0].span)
                for name in names
            ]
        return [
            s.Input(name.span, name.text, "choice" if listed else "flag", bool(optional), listed)
            for name in names
        ]

    def definition(self, parts: Parts) -> s.Definition:
        name, _, operand = parts
        return s.Definition(name.span, name.text, operand)

    def case(self, parts: Parts) -> s.Case:
        (names,) = parts
        return s.Case(names[0].span.to(names[-1].span), names)

    def clock(self, parts: Parts) -> s.Clock:
        return s.Clock(parts[0].span, parts[0])

    def timezone(self, parts: Parts) -> s.Timezone:
        return s.Timezone(parts[0].span, parts[0].text)

    def working(self, parts: Parts) -> s.WorkingDays | s.WorkingHours:
        """`working days mon, tue` or `working hours 09:00 to 17:00`."""
        _, unit, *stated = parts
        if isinstance(stated[0], Token):
            return calendar_words.working_hours(unit, stated[0], stated[-1])
        return calendar_words.working_days(unit, stated[0])

    def holidays(self, parts: Parts) -> s.Holidays:
        return calendar_words.holidays(parts)

    def assume(self, parts: Parts) -> s.Assumption:
        return s.Assumption(parts[0].span, parts[0])

    def rule(self, parts: Parts) -> s.Rule:
        """`condition counts as name`, with any `when`."""
        condition, name, when = parts
        return s.Rule(name.span, name.text, condition, when)

    def norm(self, parts: Parts) -> s.Norm:
        name, text, modality, conduct, match, clauses, weight, protected = parts
        return s.Norm(
            span=name.span,
            name=name.text,
            text=text,
            modality=modality.type.lower(),
            conduct=conduct,
            match=match,
            stated_weight=weight,
            protected=protected,
            **clauses,
        )

    def argument(self, parts: Parts) -> s.Argument:
        name, text, when = parts
        return s.Argument(name.span, name.text, text, when)

    def relation(self, parts: Parts) -> s.Relation:
        """`a attacks b, c` or `a supports b, c`, with any match."""
        source, verb, targets, match = parts
        return s.Relation(verb.value, source, verb.type.lower(), targets, match)

    def stakeholder(self, parts: Parts) -> s.Stakeholder:
        name, text, *body = parts
        return s.Stakeholder(name.span, name.text, text, tuple(_flatten(body)))

    def prefer(self, parts: Parts) -> s.Ranking:
        """`prefer a > b > c`, with any `when`."""
        *ranked, when = parts
        line = _chain(ranked)
        return s.Ranking(line.span, "prefer", tuple(ranked[::2]), line.operators, when)

    def priority(self, parts: Parts) -> s.Ranking:
        """`priority a > b = c`."""
        line = _chain(parts)
        return s.Ranking(line.span, "priority", tuple(parts[::2]), line.operators)

    def value(self, parts: Parts) -> s.Value:
        """`value name { pro a, b ... con c }`."""
        name, text, *sides = parts
        pros = tuple(argument for side, names in sides if side == "pro" for argument in names)
        cons = tuple(argument for side, names in sides if side == "con" for argument in names)
        return s.Value(name.span, name.text, text, pros, cons)

    def semantics(self, parts: Parts) -> s.Semantics:
        return s.Semantics(parts[0].span, parts[0].text)

    def given(self, parts: Parts) -> s.Given:
        """`name` or `name = value`, on a test's `given` line."""
        return s.Given(parts[0], parts[2] if len(parts) > 1 else None)

    def expect(self, parts: Parts) -> s.Expectation:
        """`name outcome` or `name = number`, on a test's `expect` line."""
        return s.Expectation(parts[0], parts[-1])

    def test(self, parts: Parts) -> s.Scenario:
        """`test "..." { ... }`, in which each `then` or `end` starts a new step."""
        text, *lines = parts
        steps = [s.Step(text.span, is_end=False, givens=[], expectations=[])]
        for item in (item for line in lines for item in line):
            if isinstance(item, s.Given):
                steps[-1].givens.append(item)
            elif isinstance(item, s.Expectation):
                steps[-1].expectations.append(item)
            else:
                steps.append(s.Step(item.value, is_end=item == "end", givens=[], expectations=[]))
        return s.Scenario(text.span, text.text, tuple(steps))

    def claim(self, parts: Parts) -> s.Claim:
        return s.Claim(parts[0].span, parts[0].text, parts[1])
