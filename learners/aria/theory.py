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

_WORDS = re.compile(r"[^\s!-/:-@\[-`{-~]+")
_SIGNS = str.maketrans(
    {
        "+": " plus ",
        "-": " minus ",
        "<": " under ",
        ">": " over ",
        "=": " equal ",
        "*": " star ",
        "#": " sharp ",
    }
)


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
        called = self._called(_Names("", ()))
        targets = [one[TARGET] for one in called]
        zones = {input.zone for input in inputs if input.kind == "time"} - {"UTC"}
        blocks = [self._heading(), list(map(show_input, inputs))]
        blocks.append([f"timezone {show_text(zone)}" for zone in zones])
        for place, case in enumerate(self.cases):
            blocks += self._debate(case, called[place], targets[:place])
        return _text(blocks), targets

    def levels(self, most: int) -> list[list[tuple[int, str]]]:
        """The arguments that are 1, 2 and up to `most` edges from a target, where there are any.

        Each is the place of its case, and its name in the file.
        """
        levels: list[list[tuple[int, str]]] = [[] for _ in range(most)]
        for place, called in enumerate(self._called(_Names("", ()))):
            graph, nodes = self.cases[place].graph, {TARGET}
            for level in levels:
                new = {edge.source for edge in graph if edge.target in nodes} - nodes
                level += ((place, called[node]) for node in sorted(new))
                nodes |= new
        return list(filter(None, levels))

    def _called(self, names: "_Names") -> list[dict[int, str]]:
        """For each case, the name of each of its nodes."""
        if len(self.cases) > 1:
            targets = [names.make(self.target, label) for label in self._labels()]
        else:
            targets = [(names.make if names.prefix else names.exactly)(self.target)]
        called = [{TARGET: target} for target in targets]
        for case, own, label in zip(self.cases, called, self._labels(), strict=True):
            prefix = [label] if len(self.cases) > 1 else []
            for node in nodes_of(case.graph)[1:]:
                words = ["by_default"] if node == DEFAULT else case.conditions[node].words
                own[node] = names.make(*prefix, *words)
        return called

    def _labels(self) -> list[str]:
        """The cases' labels for names. Signs are spelled out where only they tell two apart."""
        labels = [case.label for case in self.cases]
        if len({tuple(_WORDS.findall(one)) for one in labels}) == len(labels):
            return labels
        return [one.translate(_SIGNS) for one in labels]

    def as_stakeholder(self, inputs: Collection[Input], stake: Stake) -> str:
        """A file that includes the base, and adds only names that the base does not have."""
        stakeholder, excuses, base, include = stake
        check_stake(base, stakeholder, excuses)
        if len(self.cases) > 1:
            help = "say which class means that the norm does not apply"
            raise NormError("a stakeholder needs two classes, not more", help)
        names = _Names(stakeholder, {*base.norms, *base.arguments, *base.inputs})
        (called,) = self._called(names)
        arguments, edges = self._debate(self.cases[0], called, [])
        edges.insert(0, f"{show_opening_name(called[TARGET])} attacks {show_name(excuses)}")
        body = [f"  {line}".rstrip() for line in (*arguments, "", *edges)]
        new = [show_input(input) for input in inputs if input.name not in base.inputs]
        block = [f"stakeholder {show_name(one_line(stakeholder))} {{", *body, "}"]
        return _text([self._heading(), [f"include {show_text(include)}"], new, block])

    def _heading(self) -> list[str]:
        origin = f"# Learned by ARIA from {self.rows:,} rows, with {self.errors:,} decided wrongly."
        return [origin, f"# The search ended early: {self.stopped}."][: 1 + bool(self.stopped)]

    def _debate(self, case: Case, called: dict[int, str], earlier: list[str]) -> list[list[str]]:
        """A case's arguments, and its edges."""
        nodes, target = list(called), called[TARGET]
        # A supporter overrules any attack, so there an earlier class must make the target absent.
        supported = any((e.verb, e.target) == ("supports", TARGET) for e in case.graph)
        unless = [f"not accepted({show_name(one)})" for one in earlier if supported]
        title = show_text(one_line(f"{self.target} is {case.label}"))
        arguments = [f"argument {show_name(target)} {title} when {' and '.join(unless) or 'true'}"]
        for node in nodes[1:]:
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
        self.prefix, self._taken = prefix, set(taken)

    def make(self, *words: str) -> str:
        parts = _WORDS.findall(" ".join([self.prefix, *words]))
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
