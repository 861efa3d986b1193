"""What was learned, and its `.norm` file."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from typing import NamedTuple

from learners.aria.data.conditions import Condition
from learners.aria.search.graph import DEFAULT, TARGET, Edge, Graph, nodes_of
from norms_dsl import NormError, Program
from norms_dsl.syntax.printer import show_input, show_name, show_opening_name, show_text
from norms_dsl.syntax.statements import Input
from reasoner.core.inputs.spelling import one_line
from reasoner.errors import UnknownNameError


class Case(NamedTuple):
    """The graph whose target is `in` on the rows of one class."""

    label: str
    graph: Graph
    conditions: Mapping[int, Condition]


class Stake(NamedTuple):
    """A place in an existing file, `base`, which `include` names from the new one."""

    stakeholder: str
    excuses: str
    base: Program
    include: str


@dataclass(frozen=True)
class Theory:
    """One case decides between two classes. Of several, the first that accepts a row wins."""

    target: str
    cases: Sequence[Case]
    rows: int
    errors: int
    stopped: str | None  # why the search ended early, if it did

    @property
    def columns(self) -> set[str]:
        return {one.column for case in self.cases for one in case.conditions.values()}

    def alone(self, inputs: Collection[Input]) -> tuple[str, list[str]]:
        """The file, and the name of each case's target."""
        names = _Names("", ())
        if len(self.cases) == 1:
            targets = [names.exactly(self.target)]
        else:
            targets = [names.make(self.target, case.label) for case in self.cases]
        blocks = [self._heading(), list(map(show_input, inputs))]
        for place, case in enumerate(self.cases):
            prefix = [case.label] if len(self.cases) > 1 else []
            blocks += self._debate(case, targets[place], targets[:place], names, prefix)
        return _text(blocks), targets

    def as_stakeholder(self, inputs: Collection[Input], stake: Stake) -> str:
        """A file that includes the base, and adds only names that the base does not have."""
        stakeholder, excuses, base, include = stake
        check_stake(base, stakeholder, excuses)
        if len(self.cases) > 1:
            help = "say which class means that the norm does not apply"
            raise NormError("a stakeholder needs two classes, not more", help)
        names = _Names(stakeholder, {*base.norms, *base.arguments, *base.inputs})
        target = names.make(self.target)
        arguments, edges = self._debate(self.cases[0], target, [], names, [])
        edges.insert(0, f"{show_opening_name(target)} attacks {show_name(excuses)}")
        body = [f"  {line}".rstrip() for line in (*arguments, "", *edges)]
        new = [show_input(input) for input in inputs if input.name not in base.inputs]
        block = [f"stakeholder {show_name(one_line(stakeholder))} {{", *body, "}"]
        return _text([self._heading(), [f"include {show_text(include)}"], new, block])

    def _heading(self) -> list[str]:
        origin = f"# Learned by ARIA from {self.rows:,} rows, with {self.errors:,} decided wrongly."
        return [origin, f"# The search ended early: {self.stopped}."][: 1 + bool(self.stopped)]

    def _debate(
        self, case: Case, target: str, earlier: list[str], names: "_Names", prefix: list[str]
    ) -> list[list[str]]:
        """A case's arguments, and its edges."""
        nodes = nodes_of(case.graph)
        # A supporter overrules any attack, so there an earlier class must make the target absent.
        supported = any((e.verb, e.target) == ("supports", TARGET) for e in case.graph)
        unless = [f"not accepted({show_name(one)})" for one in earlier if supported]
        title = show_text(one_line(f"{self.target} is {case.label}"))
        arguments = [f"argument {show_name(target)} {title} when {' and '.join(unless) or 'true'}"]
        called = {TARGET: target}
        for node in nodes[1:]:
            words = ["by_default"] if node == DEFAULT else case.conditions[node].words
            called[node] = names.make(*prefix, *words)
            when = '"Not without a reason" when true' if node == DEFAULT else None
            when = when or f"when {case.conditions[node]}"
            arguments.append(f"argument {show_name(called[node])} {when}")

        edges = [f"{show_opening_name(one)} attacks {show_name(target)}" for one in earlier]
        in_order = sorted(case.graph, key=lambda e: (nodes.index(e.source), e.verb, e.target))
        for (source, verb), some in groupby(in_order, _subject):
            targets = ", ".join(show_name(called[edge.target]) for edge in some)
            edges.append(f"{show_opening_name(called[source])} {verb} {targets}")
        return [arguments, edges]


def check_stake(base: Program, stakeholder: str, excuses: str) -> None:
    if excuses not in base.norms:
        raise UnknownNameError.among(excuses, "norm", base.norms)
    if not one_line(stakeholder):
        raise NormError("the stakeholder needs a name")
    if one_line(stakeholder) in base.stakeholders:
        help = "choose another name, so that its own arguments and preferences stay as they are"
        raise NormError(f"`{base.paths[-1]}` already has a stakeholder `{stakeholder}`", help)


class _Names:
    """Gives each argument a name of its own."""

    def __init__(self, prefix: str, taken: Collection[str]) -> None:
        self._prefix, self._taken = prefix, set(taken)

    def make(self, *words: str) -> str:
        parts = re.findall(r"[^\s!-/:-@\[-`{-~]+", " ".join([self._prefix, *words]))
        return self.exactly("_".join(parts)[:60] or "argument")

    def exactly(self, name: str) -> str:
        name = one_line(name)
        numbered: Iterator[str] = (f"{name}_{n}" if n > 1 else name for n in count(1))
        self._taken.add(free := next(one for one in numbered if one not in self._taken))
        return free


def _subject(edge: Edge) -> tuple[int, str]:
    return edge.source, edge.verb


def _text(blocks: list[list[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
