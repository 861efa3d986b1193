"""The standard layout of `.norm` files, as `norm fmt` writes it.

Only the space between tokens changes, so the meaning cannot. There are three passes. `_words` turns
the tokens, comments and blank lines into *words*, `_statements` groups the words by statement, and
`_lay_out` writes each statement on one line or several. The kinds of token are those of
`grammar.lark`, in which `_NL` is a line break and `CLOSE` is `}`.
"""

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
# After one of these, `-` is a subtraction. Elsewhere it is a sign.
_OPERAND_ENDS = {
    "NAME",
    "BACKTICKED",
    "NUMBER",
    "STRING",
    "TRUE",
    "FALSE",
    "RPAR",
    "UNIT",
    "INSTANT",
}
_GAP = re.compile(r"#[^\n]*|\n")


class _Word(NamedTuple):
    """A token, a comment or a blank line.

    Attributes:
        kind: The token's type; `BEGIN` or `END` for a block's brace; `COMMENT`; or `BLANK`.
        text: What to write.
        glued: For a token, that no space comes before it. For a comment, that it follows code on
            the same line.
    """

    kind: str
    text: str
    glued: bool = False


_BREAK = _Word("_NL", "")  # separates statements


class _Groups(NamedTuple):
    """The parentheses and commas of a statement. Each is known by its position among the words.

    Attributes:
        ends: For a `(`, the position of its `)`. For a comma, where the item after it ends: just
            past the next comma, or else at the end of its call or of the statement.
        loosest: For a `(`, the loosest connective directly inside it, or "" if there is none.
        commented: Each `(` that has a comment somewhere inside it.
    """

    ends: dict[int, int]
    loosest: dict[int, str]
    commented: set[int]


def format_source(source: Source) -> str:
    """Return a file's text in the standard layout. Its names need not be declared.

    Blocks are indented. Blank lines are merged, and dropped at either end of a block or the file.

    Raises:
        ProgramError: If it has a syntax error.
    """
    tokens: list[Token] = []
    parse(source, tokens)
    lines: list[str] = []
    depth = 0
    is_first_in_block = True
    follows_blank = False
    for statement in _statements(_words(source.text, tokens)):
        kind = statement[0].kind
        if kind == "BLANK":
            follows_blank = True
            continue
        if kind == "END":
            depth -= 1
        elif follows_blank and not is_first_in_block:
            lines.append("")
        lines += _lay_out(statement, _INDENT * depth)
        follows_blank = False
        is_first_in_block = any(word.kind == "BEGIN" for word in statement)
        if is_first_in_block:
            depth += 1
    return "".join(line + "\n" for line in lines)


def _words(text: str, tokens: Sequence[Token]) -> Iterator[_Word]:
    """Yield the tokens of `text` with the comments and blank lines among them.

    A `_BREAK` comes between statements. The braces of a block become `BEGIN` and `END`, while
    those of a set, as in `x in {a, b}`, stay `LBRACE` and `CLOSE`.
    """
    end = 0  # of the last token in the text
    previous = "_NL"
    follows_prefix = False  # whether the last token was `~` or a minus sign
    in_set = False
    between: list[_Word] = []  # comments and blank lines that are still to be yielded
    for token in (*tokens, Token("EOF", "", len(text))):
        kind = token.type
        start = token.start_pos or 0
        if kind == "_NL":
            previous = "_NL"
            continue
        between += _gap(text, end, start)
        if kind == "LBRACE" and previous != "IN":
            # The brace moves up to its heading, and comments between the two go below it.
            kind = "BEGIN"
            between = [word for word in between if word.kind != "BLANK"]
            yield _Word(kind, "{")
        else:
            if kind == "CLOSE" and not in_set:
                kind = "END"
            if kind in ("END", "EOF") or (previous in ("_NL", "BEGIN") and not in_set):
                yield from _between_statements(between)
            else:
                yield from (word for word in between if word.kind != "BLANK")
            between = []
            if kind != "EOF":
                yield _Word(kind, str(token), glued=follows_prefix or _is_glued(previous, kind))
        follows_prefix = kind == "TILDE" or (kind == "MINUS" and previous not in _OPERAND_ENDS)
        in_set = kind == "LBRACE" or (in_set and kind != "CLOSE")
        end = start + len(token)
        previous = kind


def _between_statements(words: list[_Word]) -> Iterator[_Word]:
    """Yield the comments and blank lines between two statements, each on a line of its own.

    Only a first comment that follows code stays on that code's line.
    """
    for place, word in enumerate(words):
        if place == 0 and word.glued:
            yield word
        else:
            yield _BREAK
            yield word._replace(glued=False)
    yield _BREAK


def _is_glued(previous: str, kind: str) -> bool:
    """Whether no space goes between two tokens of these kinds."""
    is_call = kind == "LPAR" and previous in ("NAME", "BACKTICKED")
    return is_call or kind in ("COMMA", "COLON", "RPAR", "CLOSE") or previous in ("LPAR", "LBRACE")


def _gap(text: str, start: int, end: int) -> Iterator[_Word]:
    """Yield the comments and blank lines in `text[start:end]`, which lies between two tokens."""
    breaks = 1 if start == 0 else 0  # line breaks since the last token or comment
    for part in _GAP.findall(text, start, end):
        if part == "\n":
            breaks += 1
            if breaks == 2:
                yield _Word("BLANK", "")
        else:
            yield _Word("COMMENT", part.rstrip(), glued=breaks == 0)
            breaks = 0


def _statements(words: Iterator[_Word]) -> Iterator[list[_Word]]:
    """Split words at each `_BREAK`.

    Each group is a statement, a block's heading or its end, a comment's line, or a blank line.
    """
    statement: list[_Word] = []
    for word in words:
        if word.kind != "_NL":
            statement.append(word)
        elif statement:
            yield statement
            statement = []


def _lay_out(words: list[_Word], indent: str) -> list[str]:
    """Write one statement, on a single line if it fits.

    The language lets a line break only inside parentheses or after a comma. So parentheses that do
    not fit get their contents on indented lines, and a list breaks before an item that does not
    fit. A comment always ends its line.
    """
    # On one line, the words from place `a` up to place `b` take `offsets[b] - offsets[a]` cells.
    offsets = list(accumulate(map(_width_with_space, words), initial=0))
    groups = _groups(words)
    lines = []
    line = indent
    depth = 0  # how many of the open parentheses have their contents on lines of their own
    must_break = False
    # For each open parenthesis: None if its contents stay on its line; or else the connective
    # before which they break, which is "" if they need only one line.
    opened: list[str | None] = []
    for place, word in enumerate(words):
        is_comment = word.kind == "COMMENT"
        if word.kind == "RPAR" and opened.pop() is not None:
            depth -= 1
            must_break = True
        elif opened and word.kind == opened[-1]:
            must_break = True
        elif place > 0 and words[place - 1].kind == "COMMA" and not is_comment:
            item_width = offsets[groups.ends[place - 1]] - offsets[place]
            must_break |= width(line) + item_width > LINE

        if is_comment and word.glued:
            line += "  " + word.text
        elif place > 0 and (must_break or is_comment):
            lines.append(line)
            continues_a_list = depth == 0 and word.kind != "RPAR"
            line = indent + _INDENT * (1 if continues_a_list else depth) + word.text
            must_break = False
        elif word.glued or place == 0:
            line += word.text
        else:
            line += " " + word.text
        must_break |= is_comment

        if word.kind == "LPAR":
            inside = offsets[groups.ends[place]] - offsets[place + 1]
            has_comment = place in groups.commented
            can_break = groups.loosest[place] or (_takes_parts(words, place) and inside > _SHORT)
            if has_comment or (can_break and width(line) + inside + 1 > LINE):
                depth += 1
                must_break = True
                fits = len(indent + _INDENT * depth) + inside <= LINE and not has_comment
                opened.append("" if fits else groups.loosest[place])
            else:
                opened.append(None)
    return [*lines, line]


def _width_with_space(word: _Word) -> int:
    """Measure a word with the space before it. A comment never makes a line too long."""
    if word.kind == "COMMENT":
        return 0
    return width(word.text) if word.glued else width(word.text) + 1


def _takes_parts(words: list[_Word], place: int) -> bool:
    """Whether the `(` at this place opens a call that may have a window or several arguments."""
    return words[place].glued and words[place - 1].text in (*HISTORY_TERMS, "min", "max")


def _groups(words: list[_Word]) -> _Groups:
    """Match up the parentheses and the commas of a statement."""
    groups = _Groups(ends={}, loosest={}, commented=set())
    loosest_first = (*_CONNECTIVES, "")
    opened: list[int] = []
    comma = None  # the latest one whose item has not ended
    for place, word in enumerate(words):
        if word.kind == "LPAR":
            opened.append(place)
            groups.loosest[place] = ""
        elif word.kind == "RPAR":
            start = opened.pop()
            groups.ends[start] = place
            if comma is not None and comma > start and _takes_parts(words, start):
                groups.ends[comma] = place
                comma = None
        elif word.kind == "COMMENT":
            groups.commented.update(opened)
        elif word.kind == "COMMA":
            groups.ends[place] = len(words)
            if comma is not None:
                groups.ends[comma] = place + 1
            comma = place
        elif word.kind in _CONNECTIVES and opened:
            so_far = groups.loosest[opened[-1]]
            groups.loosest[opened[-1]] = min(so_far, word.kind, key=loosest_first.index)
    return groups
