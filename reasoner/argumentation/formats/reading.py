"""Reading framework files, with errors that give their line.

The formats are APX (`arg(a).` and `att(a,b).` facts), TGF (the arguments, a `#` line, and then the
attacks) and ICCMA 2023, which is called `i23` (`p af N`, and then pairs of numbers). The fast
readers in `regular` are tried first. The ones here take every dialect, and report the errors.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from norms_dsl.diagnostics import listing, require_type, suggest
from reasoner.argumentation.formats import regular
from reasoner.argumentation.graph import Graph, graph_of
from reasoner.argumentation.names import Names
from reasoner.errors import FrameworkError

MAX_ARGUMENTS = 5_000_000
MAX_BYTES = 256 * 2**20
_HEADER_LENGTH = 10_000  # characters in which to look for the header of an ABA file

# The format that each name or file suffix stands for.
FORMATS = {"apx": "apx", "dl": "apx", "tgf": "tgf", "i23": "i23", "af": "i23", "dimacs": "i23"}

QUOTED = r'"(?:[^"\\\n]|\\.)*"'
# `;` and `..` would make several arguments in ASP, so they are not read as part of a name.
_NAME = rf'\s*({QUOTED}|(?:[^\s,()"%;.]|\.(?!\.))+)\s*'
# Its groups are a declared argument, an attacker, its target, and the start of a comment.
_APX = re.compile(rf"\s*(?:arg\s*\({_NAME}\)\s*\.|att\s*\({_NAME},{_NAME}\)\s*\.|(%)|\Z)")
_BLOCK_MARK = re.compile(r"%\*|\*%")
_WORD = re.compile(rf"{QUOTED}(?!\S)|\S+")
_IN_BULK = {"apx": regular.apx, "tgf": regular.tgf, "i23": regular.i23}
# For each format, a kind of line that gives it away.
_SIGNS = {
    "i23": re.compile(r"^[ \t]*p[ \t]+af\b", re.MULTILINE),
    "apx": re.compile(r"^[ \t]*(%|(arg|att)[ \t]*\()", re.MULTILINE),
    "tgf": re.compile(r"^[ \t]*#[ \t]*$", re.MULTILINE),
}


_NamesAndAttacks = tuple[list[str], list[tuple[str, str]]]


class Parsed(NamedTuple):
    """A file that has been read: its arguments' names, its attacks, and the format that it had."""

    names: Names[str]
    graph: Graph
    format: str


class _LineError(Exception):
    """An error on a line of the text. `parse` adds the file's name to it."""

    def __init__(self, line: int, message: str, help: str | None = None) -> None:
        self.line = line
        self.message = message
        self.help = help


def parse(text: str, name: str, format: str | None = None) -> Parsed:
    """Read the text of a framework's file.

    Args:
        text: The file's content.
        name: The file's name, for messages and as a hint of the format.
        format: A key of `FORMATS`, or None to tell the format from the name and the content.

    Raises:
        FrameworkError: If the text is malformed, or has too many arguments.
    """
    if not text or text.isspace():
        raise FrameworkError(f"`{name}` is empty")
    if re.match(r"\s*(#.*\n\s*)*p[ \t]+aba\b", text[:_HEADER_LENGTH]):
        raise FrameworkError(
            f"`{name}` is an assumption-based framework, and ABA is not supported",
            "give an abstract one, which starts with `p af N`",
        )
    format = format_named(format) if format else _detect_format(text, name)
    if found := _IN_BULK[format](text.encode(errors="replace"), MAX_ARGUMENTS):
        names, graph = found
        return Parsed(names, graph, format)
    read = {"apx": _read_apx, "tgf": _read_tgf, "i23": _read_i23}[format]
    try:
        arguments, attacks = read(text)
    except _LineError as error:
        raise FrameworkError(f"{name}:{error.line}: {error.message}", error.help) from None
    names = Names(arguments)
    numbers = names.numbers
    numbered = ((numbers[attacker], numbers[target]) for attacker, target in attacks)
    return Parsed(names, graph_of(len(names), numbered), format)


def format_named(name: str) -> str:
    """Return "apx", "tgf" or "i23" for a format's name or suffix, or raise `FrameworkError`."""
    require_type(name, str, "the name of a format", "write `apx`, `tgf` or `i23`")
    if name.lower() not in FORMATS:
        help = f"the formats are {listing(FORMATS)}"
        raise FrameworkError(f"`{name}` is not a format of frameworks", help)
    return FORMATS[name.lower()]


def unquote(word: str) -> str:
    """Strip a word's double quotes and undo its escapes. A word without quotes is unchanged."""
    if len(word) < 2 or word[0] != '"' or word[-1] != '"':
        return word
    return re.sub(r'\\([\\"n])', lambda match: match[1].replace("n", "\n"), word[1:-1])


def _detect_format(text: str, name: str) -> str:
    """Return the format of the file's suffix, unless the content shows only another."""
    by_name = FORMATS.get(Path(name).suffix[1:].lower())
    if by_name and _SIGNS[by_name].search(text):
        return by_name
    by_content = next((format for format, sign in _SIGNS.items() if sign.search(text)), by_name)
    if by_content is None:
        help = "it has no `p af N` line, no `arg(...)` fact and no `#` line; name it with `-fo`"
        raise FrameworkError(f"cannot tell the format of `{name}`", help)
    return by_content


def _read_apx(text: str) -> _NamesAndAttacks:
    """Read `arg` and `att` facts, in any order and layout, with comments as in clingo."""
    spellings: dict[str, str] = {}  # each name as it was declared, with any quotes
    attacks = []
    attack_starts = []
    position = 0
    while position < len(text):
        start = position
        match = _APX.match(text, start)
        if match is None:
            found = text[start:].lstrip().partition("\n")[0][:60]
            help = "facts are `arg(a).` and `att(a,b).`, and comments start with `%`"
            raise _LineError(_line_at(text, start), f"cannot read `{found}`", help)
        position = match.end()
        argument, attacker, target, comment = match.groups()
        if argument:
            name = unquote(argument)
            if spellings.setdefault(name, argument) != argument:
                message = f"`{name}` is declared both with and without quotes"
                raise _LineError(_line_at(text, start), message, "clingo would see two arguments")
            if len(spellings) > MAX_ARGUMENTS:
                raise _too_many(_line_at(text, start))
        elif attacker:
            attacks.append((unquote(attacker), unquote(target)))
            attack_starts.append(start)
        elif comment:
            position = _end_of_comment(text, position - 1)
    for attack, start in zip(attacks, attack_starts, strict=True):
        for name in attack:
            if name not in spellings:
                raise _undeclared(name, spellings, _line_at(text, start))
    return list(spellings), attacks


def _end_of_comment(text: str, start: int) -> int:
    """Return the position just after the APX comment whose `%` is at `start`."""
    if not text.startswith("%*", start):
        line_end = text.find("\n", start)
        return len(text) if line_end < 0 else line_end + 1
    depth = 0  # block comments nest, as in clingo
    for mark in _BLOCK_MARK.finditer(text, start):
        depth += 1 if mark[0] == "%*" else -1
        if depth == 0:
            return mark.end()
    help = "`%*` opens a comment that runs to `*%`; for one line, write `% *`"
    raise _LineError(_line_at(text, start), "this comment is not closed", help)


def _line_at(text: str, position: int) -> int:
    """Return the line, from 1, of the first character from `position` on that is not a space."""
    first_visible = len(text) - len(text[position:].lstrip())
    return text.count("\n", 0, first_visible) + 1


def _read_tgf(text: str) -> _NamesAndAttacks:
    """Read an argument a line, a `#` line, and an attack a line. Further words are ignored."""
    arguments: dict[str, None] = {}
    attacks = []
    lines = _words_by_line(text)
    line = 0
    for line, words in lines:
        if words == ["#"]:
            break
        if words[0].startswith("#"):
            help = "TGF has no comments: a `#` stands alone, between the arguments and the attacks"
            raise _LineError(line, f"cannot read `{' '.join(words)[:60]}`", help)
        arguments[unquote(words[0])] = None
        if len(arguments) > MAX_ARGUMENTS:
            raise _too_many(line)
    else:
        help = "a line with just `#` must follow the arguments, and come before the attacks"
        raise _LineError(line, "the file ends with no `#` line", help)
    for line, words in lines:
        if len(words) < 2:
            raise _LineError(line, f"`{words[0][:60]}` is not an attack", "write two arguments")
        attack = unquote(words[0]), unquote(words[1])
        for name in attack:
            if name not in arguments:
                raise _undeclared(name, arguments, line)
        attacks.append(attack)
    return list(arguments), attacks


def _read_i23(text: str) -> _NamesAndAttacks:
    """Read `p af N`, and then an attack a line, as two numbers from 1 to N."""
    lines = ((line, words) for line, words in _words_by_line(text) if not words[0].startswith("#"))
    line, words = next(lines, (1, []))
    if len(words) != 3 or words[:2] != ["p", "af"] or not re.fullmatch("[0-9]+", words[2]):
        raise _LineError(line, "the first line must be `p af N`", "N is the number of arguments")
    if len(words[2]) > 20 or int(words[2]) > MAX_ARGUMENTS:
        raise _too_many(line)
    # Looking a name up here checks it, and lets all its attacks share one string.
    names = {name: name for name in map(str, range(1, int(words[2]) + 1))}
    attacks = []
    for line, words in lines:
        if len(words) < 2 or (len(words) > 2 and not words[2].startswith("#")):
            found = " ".join(words)[:60]
            raise _LineError(line, f"`{found}` is not an attack", "write two numbers, as in `1 2`")
        attacker = words[0].lstrip("0") or "0"
        target = words[1].lstrip("0") or "0"
        try:
            attacks.append((names[attacker], names[target]))
        except KeyError as error:
            message = f"argument `{error.args[0][:60]}` is not declared"
            raise _LineError(line, message, f"the arguments are 1 to {len(names)}") from None
    return list(names), attacks


def _words_by_line(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the words of each line that is not blank. Quoted text is one word."""
    for number, line in enumerate(text.split("\n"), 1):
        words = _WORD.findall(line) if '"' in line else line.split()
        if words:
            yield number, words


def _undeclared(name: str, declared: Iterable[str], line: int) -> _LineError:
    """Return the error for a name that is not declared, which suggests a similar one."""
    help = suggest(name, islice(declared, 5000))
    return _LineError(line, f"argument `{name[:60]}` is not declared", help)


def _too_many(line: int) -> _LineError:
    return _LineError(line, f"there are more arguments than the limit of {MAX_ARGUMENTS:,}")
