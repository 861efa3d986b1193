"""One layout for `.norm` files. Only the space between tokens changes, so the meaning cannot."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from lark import Token

from norms_dsl.diagnostics import width
from norms_dsl.source import Source
from norms_dsl.syntax.expressions import HISTORY_TERMS
from norms_dsl.syntax.parser import parse

LINE = 100

_INDENT = "  "
_SHORT = 30  # a call that holds no more than this is not worth a line of its own
_CONNECTIVES = ("IMPLIES", "OR", "AND")  # loosest first
_OPERAND_ENDS = {"NAME", "BACKTICKED", "NUMBER", "STRING", "TRUE", "FALSE", "RPAR"}
_OPERAND_ENDS |= {"UNIT", "INSTANT"}
_GAP = re.compile(r"#[^\n]*|\n")


class _Word(NamedTuple):
    """A token, a `COMMENT` or a `BLANK` line. A `glued` comment follows code on its line."""

    kind: str
    text: str
    glued: bool = False


_BREAK = _Word("_NL", "")


def format_source(source: Source) -> str:
    """Raises `ProgramError` on a syntax error. Names need not be declared."""
    tokens: list[Token] = []
    parse(source, tokens)
    lines: list[str] = []
    depth, is_first, after_blank = 0, True, False
    for statement in _statements(_words(source.text, tokens)):
        first = statement[0].kind
        if first == "BLANK":
            after_blank = True
            continue
        depth -= first == "END"
        lines += [""] * (after_blank and not is_first and first != "END")
        lines += _lay_out(statement, _INDENT * depth)
        is_first, after_blank = any(word.kind == "BEGIN" for word in statement), False
        depth += is_first
    return "".join(line + "\n" for line in lines)


def _words(text: str, tokens: Sequence[Token]) -> Iterator[_Word]:
    """With `_NL` between statements. A block's braces are `BEGIN` and `END`, unlike a set's."""
    end, previous, is_prefix, in_set = 0, "_NL", False, False
    between: list[_Word] = []
    for token in (*tokens, Token("EOF", "", len(text))):
        kind, start = token.type, token.start_pos or 0
        if kind == "_NL":
            previous = "_NL"
            continue
        between += _gap(text, end, start)
        if kind == "LBRACE" and previous != "IN":
            # It goes up to its heading, and comments that stood between the two go below it.
            kind, between = "BEGIN", [word for word in between if word.kind != "BLANK"]
            yield _Word(kind, "{")
        else:
            kind = "END" if kind == "CLOSE" and not in_set else kind
            if kind in ("END", "EOF") or (previous in ("_NL", "BEGIN") and not in_set):
                for place, word in enumerate(between):
                    yield from (
                        [word] if word.glued and not place else (_BREAK, word._replace(glued=False))
                    )
                yield _BREAK
            else:
                yield from (word for word in between if word.kind != "BLANK")
            is_call = kind == "LPAR" and previous in ("NAME", "BACKTICKED")
            is_tight = kind in ("COMMA", "COLON", "RPAR", "CLOSE") or previous in ("LPAR", "LBRACE")
            between = []
            if kind != "EOF":
                yield _Word(kind, str(token), is_prefix or is_call or is_tight)
        is_prefix = kind == "TILDE" or (kind == "MINUS" and previous not in _OPERAND_ENDS)
        in_set = kind == "LBRACE" or (in_set and kind != "CLOSE")
        end, previous = start + len(token), kind


def _gap(text: str, start: int, end: int) -> Iterator[_Word]:
    """The comments and blank lines between two tokens."""
    breaks = int(not start)
    for part in _GAP.findall(text, start, end):
        if part != "\n":
            yield _Word("COMMENT", part.rstrip(), glued=not breaks)
        breaks = breaks + 1 if part == "\n" else 0
        if breaks == 2:
            yield _Word("BLANK", "")


def _statements(words: Iterator[_Word]) -> Iterator[list[_Word]]:
    """A statement's words, a block's heading or its end, a comment's line, or a blank one."""
    statement: list[_Word] = []
    for word in words:
        if word.kind != "_NL":
            statement.append(word)
        elif statement:
            yield statement
            statement = []


def _lay_out(words: list[_Word], indent: str) -> list[str]:
    """On one line if it fits. Otherwise it breaks where the language lets it."""
    reach = [
        0,
        *accumulate(0 if w.kind == "COMMENT" else width(w.text) + (not w.glued) for w in words),
    ]
    ends, loosest, commented = _groups(words)
    lines, line, depth, must_break = [], indent, 0, False
    # For each open parenthesis: None if it stays on its line, or the connective to break before.
    opened: list[str | None] = []
    for place, word in enumerate(words):
        if word.kind == "RPAR" and opened.pop() is not None:
            depth, must_break = depth - 1, True
        elif opened and word.kind == opened[-1]:
            must_break = True
        elif place and words[place - 1].kind == "COMMA" and word.kind != "COMMENT":
            must_break |= width(line) + reach[ends[place - 1]] - reach[place] > LINE
        if word.kind == "COMMENT" and word.glued:
            line += "  " + word.text
        elif place and (must_break or word.kind == "COMMENT"):
            lines.append(line)
            is_in_list = not depth and word.kind != "RPAR"
            line, must_break = indent + _INDENT * (depth + is_in_list) + word.text, False
        else:
            line += ("" if word.glued or not place else " ") + word.text
        must_break |= word.kind == "COMMENT"
        if word.kind == "LPAR":
            inside = reach[ends[place]] - reach[place + 1]
            can_break = loosest[place] or (_takes_parts(words, place) and inside > _SHORT)
            is_long = can_break and width(line) + inside + 1 > LINE
            if is_long or place in commented:
                depth, must_break = depth + 1, True
                fits = len(indent + _INDENT * depth) + inside <= LINE and place not in commented
                opened.append("" if fits else loosest[place])
            else:
                opened.append(None)
    return [*lines, line]


def _takes_parts(words: list[_Word], place: int) -> bool:
    """Whether the `(` at this place opens a call that may have a window or several arguments."""
    return words[place].glued and words[place - 1].text in (*HISTORY_TERMS, "min", "max")


def _groups(words: list[_Word]) -> tuple[dict[int, int], dict[int, str], set[int]]:
    """By the place of each `(`: where it ends, its loosest connective, and if it holds a comment.

    A comma, too, has an end: just past the next one.
    """
    ends, loosest, commented = {}, {}, set[int]()
    opened: list[int] = []
    comma = None
    for place, word in enumerate(words):
        if word.kind == "LPAR":
            opened.append(place)
            loosest[place] = ""
        elif word.kind == "RPAR":
            ends[start := opened.pop()] = place
            if comma is not None and comma > start and _takes_parts(words, start):
                ends[comma], comma = place, None
        elif word.kind == "COMMENT":
            commented.update(opened)
        elif word.kind == "COMMA":
            ends[place] = len(words)
            if comma is not None:
                ends[comma] = place + 1
            comma = place
        elif word.kind in _CONNECTIVES and opened:
            order = (*_CONNECTIVES, "")
            loosest[opened[-1]] = min(loosest[opened[-1]], word.kind, key=order.index)
    return ends, loosest, commented
