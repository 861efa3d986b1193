"""Reading a solver's answer to an ICCMA task, in any of the forms that solvers print.

The problems are DC and DS (credulous and sceptical acceptance), SE (some extension), EE (every
extension) and CE (their count). A *witness* is the set that may follow a `YES` or a `NO`. A *`w`
line* is ICCMA 2023's form of a set, as in `w 1 2`. A *footer* is a last line such as `3 solutions
found`.
"""

import json
import re
from collections.abc import Container
from decimal import Decimal
from typing import NamedTuple

from norms_dsl.diagnostics import listing
from reasoner.argumentation.formats.reading import QUOTED, unquote
from reasoner.argumentation.tasks import Answer, Task
from reasoner.errors import AnswerError

_FOOTER = re.compile(r"([0-9]+) solution(?:\(s\)|s)? found\.?")
_NAME = rf'{QUOTED}|[^\s,()\[\]{{}}"]+'
# Its groups are the name in an atom `in(name)`, a plain name, and any other character.
_TOKEN = re.compile(rf"in\(({_NAME})\)|({_NAME})|([^\s,])")
_ATOM = re.compile(rf"(?:{QUOTED}|\S)+")
_CLINGO_RESULTS = ("SATISFIABLE", "UNSATISFIABLE", "OPTIMUM FOUND", "UNKNOWN")
# The predicates that an ASP encoding may show, with no `in/1` atom, for the empty extension.
_OTHER_PREDICATES = {"arg", "att", "out", "undec", "defeated", "undefended", "not_defended"}
_CLOSERS = {"[": "]", "{": "}"}
_JSON_KEYS = {"SE": "extension", "EE": "extensions", "CE": "count"}

_Sets = list[list[str]]


class _Line(NamedTuple):
    """A line of the answer: its number, from 1, and its text with no white space at either end."""

    number: int
    text: str

    @property
    def first_word(self) -> str:
        return self.text.split(maxsplit=1)[0]


class _OpenBracket(NamedTuple):
    """A bracket that is not closed yet: the character that will close it, and the names so far."""

    closer: str
    names: list[str]


def read_answer(text: str, task: Task, arguments: Container[str]) -> Answer:
    """Parse a solver's output, without checking whether the answer is right.

    Args:
        text: What the solver printed.
        task: What it was asked.
        arguments: The framework's names, to tell an argument from a keyword such as `w` or `NO`.

    Returns:
        The answer. For EE, its `count` is the number that a footer states, if there is one.

    Raises:
        AnswerError: If the text is no answer to such a task.
    """
    if re.match(r'\s*\{\s*"task"\s*:', text):
        return _read_json(text, task)
    if re.match(r'\s*(% (py)?clingo|\{\s*"Solver"\s*:)', text):
        raise AnswerError("cannot read this form of clingo's output", "run it without `--outf`")
    answer = _read_text(text, task, arguments)
    # Python prints its strings in single quotes.
    extensions = [
        [name.strip("'") if "'" in name and name not in arguments else name for name in extension]
        for extension in answer.extensions
    ]
    last_line = text.strip().rpartition("\n")[2].strip()
    footer = _FOOTER.fullmatch(last_line)
    count = _read_integer(footer[1]) if footer and task.problem == "EE" else answer.count
    return Answer(extensions, answer.accepted, count)


def _read_integer(digits: str) -> int:
    """Read an integer of any size. `int` refuses a text of over 4,300 digits."""
    return int(Decimal(digits))


def _read_json(text: str, task: Task) -> Answer:
    """Read what `norm solve --json` prints."""
    try:
        document = json.loads(text, parse_int=_read_integer)
        found = document[_JSON_KEYS.get(task.problem, "accepted")]
    except (ValueError, KeyError, RecursionError):
        raise AnswerError(f"this JSON holds no answer to {task.problem}") from None
    match task.problem, found, document.get("witness"):
        case "CE", int(), _:
            return Answer([], count=found)
        case "DC" | "DS", bool(), list() | None as witness:
            return Answer([] if witness is None else [list(map(str, witness))], found)
        case "SE", list() | None, _:
            return Answer([] if found is None else [list(map(str, found))])
        case "EE", list(), _ if all(isinstance(extension, list) for extension in found):
            return Answer([list(map(str, extension)) for extension in found])
    raise AnswerError(f"this JSON holds no answer to {task.problem}")


def _read_text(text: str, task: Task, arguments: Container[str]) -> Answer:
    """Read an answer in any form but JSON, after dropping its comments and its footer."""
    lines = [_Line(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
    if task.problem in ("SE", "EE") and any(line.text in _CLINGO_RESULTS for line in lines):
        extensions = _read_clingo(lines)
        return Answer(extensions[-1:] if task.problem == "SE" else extensions)

    has_comments = any(line.text.startswith("#") for line in lines)
    lines = [line for line in lines if line.text and not line.text.startswith("#")]
    if any(line.first_word == "w" for line in lines) and "w" not in arguments:
        lines = [line for line in lines if line.first_word != "c"]  # comments, as in DIMACS
    if lines and (footer := _FOOTER.fullmatch(lines[-1].text)):
        lines.pop()
        lists_nothing = [line.text for line in lines] in ([], ["[]"])
        if task.problem == "SE" and lists_nothing and _read_integer(footer[1]) == 0:
            return Answer([])
    may_be_empty = task.problem == "EE" or (task.problem == "SE" and has_comments)
    if not lines and not may_be_empty:
        raise AnswerError("the answer is empty")

    if task.problem == "CE":
        if len(lines) > 1 or not re.fullmatch("[0-9]+", lines[0].text):
            raise _unreadable(lines[-1], "the answer to CE is one whole number")
        return Answer([], count=_read_integer(lines[0].text))
    if task.argument is not None:
        return _read_acceptance(lines)
    extensions = _read_extensions(lines, task, arguments, has_comments)
    if task.problem == "SE" and len(extensions) > 1:
        raise AnswerError(f"SE asks for one extension, but there are {len(extensions)}", "try EE")
    return Answer(extensions)


def _read_extensions(
    lines: list[_Line], task: Task, arguments: Container[str], has_comments: bool
) -> _Sets:
    """Read the answer to SE or EE: `NO`, sets in brackets, `w` lines, or bare names."""
    if len(lines) == 1 and lines[0].text.upper() == "NO" and lines[0].text not in arguments:
        return []
    if lines and lines[0].text[0] in _CLOSERS:
        return _read_bracketed(lines, empty_is_a_set=task.problem == "SE")
    if lines and all(line.first_word == "w" for line in lines):
        if "w" in arguments and not any(line.text.split().count("w") > 1 for line in lines):
            help = "write each extension in brackets"
            raise AnswerError("`w` may be the argument of that name, or may start a witness", help)
        return [_read_names(line)[1:] for line in lines]
    expects_one_set = task.problem == "SE" or task.semantics in ("grounded", "ideal")
    return _read_bare(lines, has_comments, expects_one_set)


def _read_acceptance(lines: list[_Line]) -> Answer:
    """Read the answer to DC or DS: `YES` or `NO`, and then at most one witness."""
    word, *rest_of_line = lines[0].text.split(maxsplit=1)
    if word.upper() not in ("YES", "NO"):
        raise _unreadable(lines[0], "the answer to DC or DS starts with `YES` or `NO`")
    accepted = word.upper() == "YES"
    rest = [_Line(lines[0].number, text) for text in rest_of_line] + lines[1:]
    if not rest:
        return Answer([], accepted)
    if rest[0].text[0] in _CLOSERS:
        witnesses = _read_bracketed(rest, empty_is_a_set=True)
    else:
        witnesses = [_read_names(line)[1:] for line in rest if line.first_word == "w"]
    if len(witnesses) != 1 or (rest[0].text[0] == "w" and len(rest) > 1):
        raise _unreadable(rest[-1], "only one witness may follow, as in `w 1 2` or `[a,b]`")
    return Answer(witnesses, accepted)


def _read_clingo(lines: list[_Line]) -> _Sets:
    """Read clingo's plain output, in which the `in/1` atoms of each answer set are an extension."""
    texts = [line.text for line in lines]
    end = next(index for index, text in enumerate(texts) if text in _CLINGO_RESULTS)
    if texts[end] == "UNKNOWN":
        raise AnswerError("clingo did not finish its search")
    if texts[end] == "UNSATISFIABLE":
        return []
    models = [texts[index + 1] for index in range(end) if texts[index].startswith("Answer:")]
    if not models:  # with `--verbose=0`, every line before the result is an answer set
        models = texts[:end]
    if not models or "Solving..." in models:
        raise AnswerError("clingo's output shows no answer set", "run it without `-q`")
    shown = [_ATOM.findall(model) for model in models]
    predicates = {atom.partition("(")[0] for atoms in shown for atom in atoms}
    unexpected = sorted(predicates - _OTHER_PREDICATES)
    if "in" not in predicates and unexpected:
        message = f"clingo's output has no `in/1` atom, but shows {listing(unexpected)}"
        raise AnswerError(message, "show the accepted arguments as `in(a)`")
    return [[unquote(atom[3:-1]) for atom in atoms if atom.startswith("in(")] for atoms in shown]


def _read_bracketed(lines: list[_Line], empty_is_a_set: bool) -> _Sets:
    """Read sets in brackets or braces: in a row, as in `[a][b]`, or nested, as in `[[a],[b]]`.

    Args:
        lines: The text, which starts with a bracket or a brace.
        empty_is_a_set: Whether a lone `[]` is the empty set, and not an empty list of sets.
    """
    sets: _Sets = []
    stack: list[_OpenBracket] = []
    is_nested = False
    is_finished = False  # whether the outer pair of a nested list has been closed
    for line in lines:
        for atom, name, mark in _TOKEN.findall(line.text):
            if not mark:
                if len(stack) != (2 if is_nested else 1):
                    raise _out_of_place(line, atom or name)
                stack[-1].names.append(unquote(atom or name))
            elif mark in _CLOSERS:
                is_inside_set = len(stack) > 1 or (stack and stack[0].names)
                if is_finished or is_inside_set:
                    raise _out_of_place(line, mark)
                if stack:
                    is_nested = True
                stack.append(_OpenBracket(_CLOSERS[mark], []))
            elif stack and mark == stack[-1].closer:
                names = stack.pop().names
                is_finished = is_nested and not stack
                if not is_finished:
                    sets.append(names)
            else:
                raise _out_of_place(line, mark)
    if stack:
        raise _unreadable(lines[-1], "a bracket is not closed, so the answer may be cut short")
    is_lone_pair = sets == [[]] and not is_nested and lines[0].text[0] == "["
    return [] if is_lone_pair and not empty_is_a_set else sets


def _read_bare(lines: list[_Line], has_comments: bool, expects_one_set: bool) -> _Sets:
    """Read names with no brackets: a set on each line, or sets that `---` lines separate.

    With no `---` and one name on every line, the names form a single set if the answer
    `has_comments` or the task `expects_one_set`.
    """
    rows = [_read_names(line) for line in lines]
    has_one_name_a_line = all(len(row) == 1 for row in rows)
    is_one_set = has_one_name_a_line and (has_comments or (expects_one_set and rows))
    if ["---"] not in rows and not is_one_set:
        return rows
    sets: _Sets = [[]]
    for row in rows:
        if row == ["---"]:
            sets.append([])
        else:
            sets[-1] += row
    return sets


def _read_names(line: _Line) -> list[str]:
    """Read the names on a line, between commas or spaces. Each may be quoted, or be `in(name)`."""
    if not re.search(r'[()\[\]{}"]', line.text):
        return line.text.replace(",", " ").split()
    names = []
    for atom, name, mark in _TOKEN.findall(line.text):
        if mark:
            raise _out_of_place(line, mark)
        names.append(unquote(atom or name))
    return names


def _out_of_place(line: _Line, token: str) -> AnswerError:
    return _unreadable(line, f"`{token[:60]}` is out of place")


def _unreadable(line: _Line, why: str) -> AnswerError:
    return AnswerError(f"cannot read line {line.number} of the answer, `{line.text[:60]}`: {why}")
