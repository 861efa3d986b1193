"""Reading a solver's answer, in any of the forms that solvers print."""

import json
import re
from collections.abc import Container
from decimal import Decimal

from norms_dsl.diagnostics import listing
from reasoner.argumentation.formats.reading import QUOTED, unquote
from reasoner.argumentation.tasks import Answer, Task
from reasoner.errors import AnswerError

_FOOTER = re.compile(r"([0-9]+) solution(?:\(s\)|s)? found\.?")
_NAME = rf'{QUOTED}|[^\s,()\[\]{{}}"]+'
_TOKEN = re.compile(rf"in\(({_NAME})\)|({_NAME})|([^\s,])")
_ATOM = re.compile(rf"(?:{QUOTED}|\S)+")
_CLINGO_ENDS = ("SATISFIABLE", "UNSATISFIABLE", "OPTIMUM FOUND", "UNKNOWN")
# What an encoding may show where the extension is empty.
_BESIDE_IN = {"arg", "att", "out", "undec", "defeated", "undefended", "not_defended"}
_CLOSERS = {"[": "]", "{": "}"}

_Line = tuple[int, str]
_Sets = list[list[str]]


def read_answer(text: str, task: Task, arguments: Container[str]) -> Answer:
    """Raises `AnswerError` for text that answers no such task, rightly or wrongly.

    For EE, the result's `count` is the number of solutions that a footer states.
    """
    if re.match(r'\s*\{\s*"task"\s*:', text):
        return _json(text, task)
    if re.match(r'\s*(% (py)?clingo|\{\s*"Solver"\s*:)', text):
        raise AnswerError("cannot read this form of clingo's output", "run it without `--outf`")
    answer = _text(text, task, arguments)
    # Python prints its strings in single quotes.
    extensions = [
        [name.strip("'") if "'" in name and name not in arguments else name for name in extension]
        for extension in answer.extensions
    ]
    footer = _FOOTER.fullmatch(text.strip().rpartition("\n")[2].strip())
    count = int(Decimal(footer[1])) if footer and task.problem == "EE" else answer.count
    return Answer(extensions, answer.accepted, count)


def _json(text: str, task: Task) -> Answer:
    """What `norm solve --json` prints."""
    try:
        document = json.loads(text, parse_int=lambda digits: int(Decimal(digits)))
        found = document[
            {"SE": "extension", "EE": "extensions", "CE": "count"}.get(task.problem, "accepted")
        ]
    except (ValueError, KeyError, RecursionError):
        raise AnswerError(f"this JSON holds no answer to {task.problem}") from None
    match task.problem, found, document.get("witness"):
        case "CE", int(), _:
            return Answer([], count=found)
        case "DC" | "DS", bool(), list() | None as witness:
            return Answer([] if witness is None else [list(map(str, witness))], found)
        case "SE", list() | None, _:
            return Answer([] if found is None else [list(map(str, found))])
        case "EE", list(), _ if all(isinstance(one, list) for one in found):
            return Answer([list(map(str, one)) for one in found])
    raise AnswerError(f"this JSON holds no answer to {task.problem}")


def _text(text: str, task: Task, arguments: Container[str]) -> Answer:
    numbered = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
    if task.problem in ("SE", "EE") and any(line in _CLINGO_ENDS for _, line in numbered):
        extensions = _clingo(numbered)
        return Answer(extensions[-1:] if task.problem == "SE" else extensions)

    commented = any(line.startswith("#") for _, line in numbered)
    lines = [(number, line) for number, line in numbered if line and not line.startswith("#")]
    if any(line.split()[0] == "w" for _, line in lines) and "w" not in arguments:
        lines = [line for line in lines if line[1].split()[0] != "c"]  # comments, as in DIMACS
    if lines and (footer := _FOOTER.fullmatch(lines[-1][1])):
        lines.pop()
        if (
            task.problem == "SE"
            and not footer[1].strip("0")
            and [x for _, x in lines] in ([], ["[]"])
        ):
            return Answer([])
    if not lines and not (task.problem == "EE" or (task.problem == "SE" and commented)):
        raise AnswerError("the answer is empty")

    if task.problem == "CE":
        if len(lines) > 1 or not re.fullmatch("[0-9]+", lines[0][1]):
            raise _unreadable(lines[-1], "the answer to CE is one whole number")
        return Answer([], count=int(Decimal(lines[0][1])))
    if task.argument is not None:
        return _acceptance(lines)
    if [line.upper() for _, line in lines] == ["NO"] and lines[0][1] not in arguments:
        return Answer([])
    single = task.problem == "SE" or task.semantics in ("grounded", "ideal")
    if lines and lines[0][1][0] in _CLOSERS:
        extensions = _bracketed(lines, empty_is_a_set=task.problem == "SE")
    elif lines and all(line.split()[0] == "w" for _, line in lines):
        if "w" in arguments and not any(line.split().count("w") > 1 for _, line in lines):
            help = "write each extension in brackets"
            raise AnswerError("`w` may be the argument of that name, or may start a witness", help)
        extensions = [_names(line)[1:] for line in lines]
    else:
        extensions = _bare(lines, commented, single)
    if task.problem == "SE" and len(extensions) > 1:
        raise AnswerError(f"SE asks for one extension, but there are {len(extensions)}", "try EE")
    return Answer(extensions)


def _acceptance(lines: list[_Line]) -> Answer:
    number, line = lines[0]
    word, *rest = line.split(maxsplit=1)
    if word.upper() not in ("YES", "NO"):
        raise _unreadable(lines[0], "the answer to DC or DS starts with `YES` or `NO`")
    lines = [*((number, text) for text in rest), *lines[1:]]
    if lines and lines[0][1][0] in _CLOSERS:
        witnesses = _bracketed(lines, empty_is_a_set=True)
    else:
        witnesses = [_names(line)[1:] for line in lines if line[1].split()[0] == "w"]
    if lines and (len(witnesses) != 1 or (lines[0][1][0] == "w" and len(lines) > 1)):
        raise _unreadable(lines[-1], "only one witness may follow, as in `w 1 2` or `[a,b]`")
    return Answer(witnesses, accepted=word.upper() == "YES")


def _clingo(lines: list[_Line]) -> _Sets:
    """Each answer set's `in/1` atoms. With `--verbose=0`, every line before the end is one."""
    end = next(place for place, (_, line) in enumerate(lines) if line in _CLINGO_ENDS)
    if lines[end][1] == "UNKNOWN":
        raise AnswerError("clingo did not finish its search")
    if lines[end][1] == "UNSATISFIABLE":
        return []
    heads = [place for place in range(end) if lines[place][1].startswith("Answer:")]
    models = [lines[place + 1] for place in heads] or lines[:end]
    if not models or any(line == "Solving..." for _, line in models):
        raise AnswerError("clingo's output shows no answer set", "run it without `-q`")
    shown = [_ATOM.findall(line) for _, line in models]
    predicates = {atom.partition("(")[0] for atoms in shown for atom in atoms}
    if "in" not in predicates and (others := sorted(predicates - _BESIDE_IN)):
        message = f"clingo's output has no `in/1` atom, but shows {listing(others)}"
        raise AnswerError(message, "show the accepted arguments as `in(a)`")
    return [[unquote(atom[3:-1]) for atom in atoms if atom.startswith("in(")] for atoms in shown]


def _bracketed(lines: list[_Line], empty_is_a_set: bool) -> _Sets:
    """Sets in brackets or braces, one after another or inside one more pair."""
    sets: _Sets = []
    stack: list[tuple[str, list[str]]] = []
    nested = closed = False
    for line in lines:
        for atom, name, mark in _TOKEN.findall(line[1]):
            if mark in _CLOSERS and not closed and not (stack and (len(stack) > 1 or stack[0][1])):
                nested |= bool(stack)
                stack.append((mark, []))
            elif stack and mark == _CLOSERS[stack[-1][0]]:
                members = stack.pop()[1]
                closed = nested and not stack
                sets += [] if closed else [members]
            elif not mark and len(stack) == 1 + nested:
                stack[-1][1].append(unquote(atom or name))
            else:
                raise _unreadable(line, f"`{(mark or atom or name)[:60]}` is out of place")
    if stack:
        raise _unreadable(lines[-1], "a bracket is not closed, so the answer may be cut short")
    no_sets = sets == [[]] and not nested and lines[0][1][0] == "[" and not empty_is_a_set
    return [] if no_sets else sets


def _bare(lines: list[_Line], commented: bool, single: bool) -> _Sets:
    """An extension on each line; or a name on each line, with `---` between extensions."""
    rows = [["---"] if line[1] == "---" else _names(line) for line in lines]
    one_a_line = all(len(row) == 1 for row in rows) and (commented or (single and rows))
    if ["---"] not in rows and not one_a_line:
        return rows
    sets: _Sets = [[]]
    for row in rows:
        if row == ["---"]:
            sets.append([])
        else:
            sets[-1] += row
    return sets


def _names(line: _Line) -> list[str]:
    if not re.search(r'[()\[\]{}"]', line[1]):
        return line[1].replace(",", " ").split()
    tokens = _TOKEN.findall(line[1])
    if stray := next((mark for *_, mark in tokens if mark), None):
        raise _unreadable(line, f"`{stray}` is out of place")
    return [unquote(atom or name) for atom, name, _ in tokens]


def _unreadable(line: _Line, why: str) -> AnswerError:
    return AnswerError(f"cannot read line {line[0]} of the answer, `{line[1][:60]}`: {why}")
