"""The tasks of ICCMA, the competition for argumentation solvers, and the answers to them.

A task's name, such as `DC-PR`, joins a problem to the code of a semantics. The problems are DC and
DS (decide credulous or sceptical acceptance), SE (some extension), EE (every extension) and CE
(count the extensions). A *witness* is the extension that shows a credulous yes or a sceptical no.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from norms_dsl.diagnostics import listing, require_type
from reasoner.argumentation.decomposition import (
    SEMANTICS,
    every_extension,
    find_extension,
    some_extension,
)
from reasoner.argumentation.formats.reading import unquote
from reasoner.argumentation.formats.writing import spell_all
from reasoner.argumentation.framework import Framework
from reasoner.errors import FrameworkError

PROBLEMS = ("DC", "DS", "SE", "EE", "CE")
CODES = dict(zip(("GR", "CO", "PR", "ST", "SST", "STG", "ID"), SEMANTICS, strict=True))


class Task(NamedTuple):
    """A task of ICCMA, the competition for argumentation solvers. `Task.parse` makes one.

    Attributes:
        problem: `DC` or `DS` for credulous or sceptical acceptance, `SE` for some extension, `EE`
            for every extension, or `CE` for their count.
        semantics: The full name of a semantics, such as `preferred`.
        argument: The argument that `DC` and `DS` ask about, or None for the other problems.
    """

    problem: str
    semantics: str
    argument: str | None

    @classmethod
    def parse(cls, name: str, argument: str | None = None) -> "Task":
        """Return the task with a name such as `DC-PR`.

        Args:
            name: A problem and the code of a semantics, joined by a dash, in any letter case.
            argument: The argument that `DC` and `DS` ask about. The other problems ignore it.

        Raises:
            FrameworkError: If there is no such task, or it needs an argument and has none.
        """
        require_type(name, str, "the name of a task", 'write it as in `"EE-PR"`')
        problem, _, code = name.upper().partition("-")
        if code.endswith("-D") and code[:-2] in CODES:
            help = f"apply the changes to the file, and ask `{name[:-2]}` of each version"
            raise FrameworkError(f"`{name}` is a dynamic task, and those are not supported", help)
        if problem not in PROBLEMS or code not in CODES:
            help = f"join {listing(PROBLEMS, 'or')} to {listing(CODES, 'or')}, as in `EE-PR`"
            raise FrameworkError(f"`{name}` is not a task", help)
        if problem not in ("DC", "DS"):
            return cls(problem, CODES[code], None)
        if argument is None:
            raise FrameworkError(f"`{name}` asks about an argument", "name it with `-a`")
        require_type(argument, str, "the name of an argument", 'give it as a string, as in `"1"`')
        return cls(problem, CODES[code], unquote(argument))


@dataclass(frozen=True)
class Answer:
    """The answer to a task.

    Attributes:
        extensions: For `EE`, every extension. For `SE`, one extension, unless there is none. For
            `DC` and `DS`, the witness, if there is one.
        accepted: For `DC` and `DS`, whether the argument is accepted.
        count: For `CE`, the number of extensions.
    """

    extensions: list[list[str]]
    accepted: bool | None = None
    count: int | None = None

    def to_dict(self, task: Task) -> dict[str, object]:
        """Return the fields that `norm solve --json` prints for this answer to `task`."""
        first = self.extensions[0] if self.extensions else None
        if task.argument is not None:
            return {"argument": task.argument, "accepted": self.accepted, "witness": first}
        if task.problem == "SE":
            return {"extension": first}
        if task.problem == "EE":
            return {"extensions": self.extensions}
        return {"count": self.count}


def require_framework_and_task(framework: object, task: object) -> None:
    """Raise `NormError` unless these are a `Framework` and a `Task`."""
    require_type(framework, Framework, "a `Framework`", "read one with `Framework.from_file(path)`")
    require_type(task, Task, "a `Task`", 'make one as in `Task.parse("EE-PR")`')


def solve(framework: Framework[str], task: Task, witness: bool = True) -> Answer:
    """Solve an ICCMA task on a framework.

    Args:
        framework: The arguments and attacks.
        task: What to find, from `Task.parse`.
        witness: Whether `DC` and `DS` also give the extension that shows a credulous yes or a
            sceptical no. Without it they can be much quicker.

    Returns:
        An answer with `extensions`, `accepted` and `count`, as the task calls for. Each extension
        is a list in the order of the framework's arguments.

    Raises:
        NormError: If the task asks about an argument that the framework does not have.
        LimitError: If the list of every extension is too long to hold.
    """
    require_framework_and_task(framework, task)

    def named(extensions: Iterable[Iterable[int] | None]) -> list[list[str]]:
        """Return the names in each extension, leaving out any that is None."""
        return [
            framework.names.of(sorted(members)) for members in extensions if members is not None
        ]

    graph, semantics = framework.graph, task.semantics
    if task.argument is not None:
        # DC looks for an extension with the argument, and DS for a counter-example without it.
        inside = task.problem == "DC"
        found = find_extension(graph, semantics, framework.number(task.argument), inside, witness)
        return Answer(named([found]) if witness else [], accepted=(found is not None) == inside)
    if task.problem == "CE":
        return Answer([], count=framework.count(semantics))
    if task.problem == "SE":
        return Answer(named([some_extension(graph, semantics)]))
    return Answer(named(sorted(map(sorted, every_extension(graph, semantics)))))


def show_answer(answer: Answer, task: Task, format: str) -> str:
    """Write an answer as ICCMA asks for it, which depends on the `format` of the input file."""
    if answer.count is not None:
        return show_count(answer.count)
    if task.problem != "EE" and format == "i23":
        extensions = [" ".join(["w", *extension]) for extension in answer.extensions]
    else:
        extensions = [f"[{spell_all(extension)}]" for extension in answer.extensions]
    if task.problem == "EE":
        return f"[{','.join(extensions)}]"
    if task.problem == "SE":
        return extensions[0] if extensions else "NO"
    lines = ["YES" if answer.accepted else "NO"]
    if format == "i23":
        lines += extensions
    return "\n".join(lines)


def show_count(count: int) -> str:
    """Write an integer of any size. `str` refuses one of over 4,300 digits."""
    from decimal import Decimal

    return str(Decimal(count))
