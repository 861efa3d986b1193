"""ICCMA's tasks, such as `DC-PR`, and the answers to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from norms_dsl.diagnostics import listing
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
    """An ICCMA task: a `problem` such as DC, a `semantics`, and the `argument` that DC and DS ask
    about.
    """

    problem: str
    semantics: str
    argument: str | None

    @classmethod
    def parse(cls, name: str, argument: str | None = None) -> "Task":
        """The task with a name such as `DC-PR`."""
        problem, _, code = name.upper().partition("-")
        if code.endswith("-D") and code[:-2] in CODES:
            help = f"apply the changes to the file, and ask `{name[:-2]}` of each version"
            raise FrameworkError(f"`{name}` is a dynamic task, and those are not supported", help)
        if problem not in PROBLEMS or code not in CODES:
            help = f"join {listing(PROBLEMS, 'or')} to {listing(CODES, 'or')}, as in `EE-PR`"
            raise FrameworkError(f"`{name}` is not a task", help)
        if problem in ("DC", "DS") and argument is None:
            raise FrameworkError(f"`{name}` asks about an argument", "name it with `-a`")
        return cls(
            problem, CODES[code], unquote(argument or "") if problem in ("DC", "DS") else None
        )


@dataclass(frozen=True)
class Answer:
    """`extensions` holds EE's list, SE's extension unless there is none, or a query's witness."""

    extensions: list[list[str]]
    accepted: bool | None = None
    count: int | None = None

    def to_dict(self, task: Task) -> dict[str, object]:
        first = next(iter(self.extensions), None)
        if task.argument is not None:
            return {"argument": task.argument, "accepted": self.accepted, "witness": first}
        documents: dict[str, dict[str, object]] = {
            "SE": {"extension": first},
            "EE": {"extensions": self.extensions},
            "CE": {"count": self.count},
        }
        return documents[task.problem]


def solve(framework: Framework[str], task: Task, witness: bool = True) -> Answer:
    """The answer to `task`, with each extension in the order of the framework's arguments.

    Without `witness`, the answer to a query is only yes or no, which can be much quicker.
    """

    def listed(*extensions: Iterable[int] | None) -> list[list[str]]:
        return [framework.names.of(sorted(one)) for one in extensions if one is not None]

    graph, semantics = framework.graph, task.semantics
    if task.argument is not None:
        inside = task.problem == "DC"
        found = find_extension(graph, semantics, framework.number(task.argument), inside, witness)
        return Answer(listed(found if witness else None), (found is not None) == inside)
    if task.problem == "CE":
        return Answer([], count=framework.count(semantics))
    if task.problem == "SE":
        return Answer(listed(some_extension(graph, semantics)))
    return Answer(listed(*sorted(map(sorted, every_extension(graph, semantics)))))


def show_answer(answer: Answer, task: Task, format: str) -> str:
    """The answer as ICCMA asks for it, for an input in this format."""
    if answer.count is not None:
        return show_count(answer.count)
    if task.problem != "EE" and format == "i23":
        lines = [" ".join(["w", *extension]) for extension in answer.extensions]
    else:
        lines = [f"[{spell_all(extension)}]" for extension in answer.extensions]
    if task.problem == "EE":
        return f"[{','.join(lines)}]"
    if task.problem == "SE":
        return lines[0] if lines else "NO"
    return "\n".join(["YES" if answer.accepted else "NO", *(lines if format == "i23" else ())])


def show_count(count: int) -> str:
    from decimal import Decimal

    return str(Decimal(count))  # `str` refuses an integer of over 4,300 digits
