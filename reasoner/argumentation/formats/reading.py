"""Framework files to names and attacks: APX, TGF and ICCMA 2023. Errors give their line."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from norms_dsl.diagnostics import listing, suggest
from reasoner.argumentation.formats import regular
from reasoner.argumentation.graph import Graph, graph_of
from reasoner.argumentation.names import Names
from reasoner.errors import FrameworkError

MAX_ARGUMENTS = 5_000_000
MAX_BYTES = 256 * 2**20
_HEAD = 10_000  # characters, in which to look for the header of another kind of file

FORMATS = {"apx": "apx", "dl": "apx", "tgf": "tgf", "i23": "i23", "af": "i23", "dimacs": "i23"}

QUOTED = r'"(?:[^"\\\n]|\\.)*"'
# `;` and `..` would make several arguments in ASP, so they are not read as part of a name.
_NAME = rf'\s*({QUOTED}|(?:[^\s,()"%;.]|\.(?!\.))+)\s*'
_APX = re.compile(rf"\s*(?:arg\s*\({_NAME}\)\s*\.|att\s*\({_NAME},{_NAME}\)\s*\.|(%)|\Z)")
_BLOCK_MARK = re.compile(r"%\*|\*%")
_WORD = re.compile(rf"{QUOTED}(?!\S)|\S+")
_IN_BULK = {"apx": regular.apx, "tgf": regular.tgf, "i23": regular.i23}
_SIGNS = {
    "i23": re.compile(r"^[ \t]*p[ \t]+af\b", re.MULTILINE),
    "apx": re.compile(r"^[ \t]*(%|(arg|att)[ \t]*\()", re.MULTILINE),
    "tgf": re.compile(r"^[ \t]*#[ \t]*$", re.MULTILINE),
}


class Parsed(NamedTuple):
    names: Names[str]
    graph: Graph
    format: str


class _LineError(Exception):
    def __init__(self, line: int, message: str, help: str | None = None) -> None:
        self.line, self.message, self.help = line, message, help


def parse(text: str, name: str, format: str | None = None) -> Parsed:
    """Read the text of the file `name`. Its format is as given, or as its name or content shows."""
    if not text or text.isspace():
        raise FrameworkError(f"`{name}` is empty")
    if re.match(r"\s*(#.*\n\s*)*p[ \t]+aba\b", text[:_HEAD]):
        raise FrameworkError(
            f"`{name}` is an assumption-based framework, and ABA is not supported",
            "give an abstract one, which starts with `p af N`",
        )
    format = format_named(format) if format else _detect(text, name)
    if found := _IN_BULK[format](text.encode(errors="replace"), MAX_ARGUMENTS):
        return Parsed(*found, format)
    try:
        arguments, attacks = {"apx": _apx, "tgf": _tgf, "i23": _i23}[format](text)
    except _LineError as error:
        raise FrameworkError(f"{name}:{error.line}: {error.message}", error.help) from None
    numbers = (names := Names[str](arguments)).numbers
    return Parsed(
        names, graph_of(len(names), ((numbers[a], numbers[b]) for a, b in attacks)), format
    )


def format_named(name: str) -> str:
    if name.lower() not in FORMATS:
        help = f"the formats are {listing(FORMATS)}"
        raise FrameworkError(f"`{name}` is not a format of frameworks", help)
    return FORMATS[name.lower()]


def unquote(word: str) -> str:
    if len(word) < 2 or word[0] != '"' or word[-1] != '"':
        return word
    return re.sub(r'\\([\\"n])', lambda match: match[1].replace("n", "\n"), word[1:-1])


def _detect(text: str, name: str) -> str:
    by_name = FORMATS.get(Path(name).suffix[1:].lower())
    if by_name and _SIGNS[by_name].search(text):
        return by_name
    by_content = next((format for format, sign in _SIGNS.items() if sign.search(text)), by_name)
    if by_content is None:
        help = "it has no `p af N` line, no `arg(...)` fact and no `#` line; name it with `-fo`"
        raise FrameworkError(f"cannot tell the format of `{name}`", help)
    return by_content


def _apx(text: str) -> tuple[list[str], list[tuple[str, str]]]:
    spellings: dict[str, str] = {}
    attacks, starts = [], []
    place = 0

    def line_at(start: int) -> int:
        return text.count("\n", 0, len(text) - len(text[start:].lstrip())) + 1

    while place < len(text):
        start, match = place, _APX.match(text, place)
        if match is None:
            found = text[place:].lstrip().partition("\n")[0][:60]
            help = "facts are `arg(a).` and `att(a,b).`, and comments start with `%`"
            raise _LineError(line_at(place), f"cannot read `{found}`", help)
        place = match.end()
        argument, attacker, target, comment = match.groups()
        if argument:
            if spellings.setdefault(unquote(argument), argument) != argument:
                message = f"`{unquote(argument)}` is declared both with and without quotes"
                raise _LineError(line_at(start), message, "clingo would see two arguments")
            if len(spellings) > MAX_ARGUMENTS:
                raise _too_many(line_at(start))
        elif attacker:
            attacks.append((unquote(attacker), unquote(target)))
            starts.append(start)
        elif comment and text.startswith("*", place):
            depth = 1  # block comments nest, as in clingo
            for mark in _BLOCK_MARK.finditer(text, place + 1):
                depth, place = depth + (1 if mark[0] == "%*" else -1), mark.end()
                if not depth:
                    break
            else:
                help = "`%*` opens a comment that runs to `*%`; for one line, write `% *`"
                raise _LineError(line_at(start), "this comment is not closed", help)
        elif comment:
            place = text.find("\n", place) + 1 or len(text)
    for attack, start in zip(attacks, starts, strict=True):
        for end_ in attack:
            if end_ not in spellings:
                raise _undeclared(end_, spellings, line_at(start))
    return list(spellings), attacks


def _tgf(text: str) -> tuple[list[str], list[tuple[str, str]]]:
    arguments: dict[str, None] = {}
    attacks, lines = [], _lines(text)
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
        for end in attack:
            if end not in arguments:
                raise _undeclared(end, arguments, line)
        attacks.append(attack)
    return list(arguments), attacks


def _i23(text: str) -> tuple[list[str], list[tuple[str, str]]]:
    lines = ((line, words) for line, words in _lines(text) if not words[0].startswith("#"))
    line, words = next(lines, (1, []))
    if len(words) != 3 or words[:2] != ["p", "af"] or not re.fullmatch("[0-9]+", words[2]):
        raise _LineError(line, "the first line must be `p af N`", "N is the number of arguments")
    if len(words[2]) > 20 or int(words[2]) > MAX_ARGUMENTS:
        raise _too_many(line)
    names = {name: name for name in map(str, range(1, int(words[2]) + 1))}
    attacks = []
    for line, words in lines:
        if len(words) < 2 or (len(words) > 2 and not words[2].startswith("#")):
            found = " ".join(words)[:60]
            raise _LineError(line, f"`{found}` is not an attack", "write two numbers, as in `1 2`")
        try:
            attacks.append((names[words[0].lstrip("0") or "0"], names[words[1].lstrip("0") or "0"]))
        except KeyError as error:
            message = f"argument `{error.args[0][:60]}` is not declared"
            raise _LineError(line, message, f"the arguments are 1 to {len(names)}") from None
    return list(names), attacks


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if words := _WORD.findall(line) if '"' in line else line.split():
            yield number, words


def _undeclared(name: str, declared: Iterable[str], line: int) -> _LineError:
    help = suggest(name, islice(declared, 5000))
    return _LineError(line, f"argument `{name[:60]}` is not declared", help)


def _too_many(line: int) -> _LineError:
    return _LineError(line, f"there are more arguments than the limit of {MAX_ARGUMENTS:,}")
