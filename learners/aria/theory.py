"""The learned graphs, and how they are written as a `.norm` file.

Each graph has a target: the argument that is accepted on the rows of its class. The file either
stands alone, or adds the graph as a stakeholder to an existing file, the base.

A graph is a set of edges between numbered nodes. `TARGET` and `DEFAULT` are the nodes that are
present on every row, and each other node has a condition on one column. A stakeholder is a named
block of arguments in a `.norm` file.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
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
    """The graph of the class named `label`, with the condition of each of its nodes."""

    label: str
    graph: Graph
    conditions: Mapping[int, Condition]


class NormFile(NamedTuple):
    """The text of a `.norm` file, and the name in it of each graph's target."""

    text: str
    targets: list[str]


class Stake(NamedTuple):
    """Where a learned graph joins an existing file.

    Attributes:
        stakeholder: The name of the new stakeholder.
        excuses: The norm that its target attacks.
        base: The existing file.
        include: The path to that file from the new one.
    """

    stakeholder: str
    excuses: str
    base: Program
    include: str


@dataclass(frozen=True)
class Theory:
    """All that was learned.

    Attributes:
        target: The name of the column that is predicted.
        cases: One graph for two classes. Of several, the first that accepts a row wins.
        rows: The number of training rows.
        errors: How many of those are decided wrongly.
        stopped: Why the search ended early, or None if it did not.
    """

    target: str
    cases: Sequence[Case]
    rows: int
    errors: int
    stopped: str | None

    @property
    def columns(self) -> set[str]:
        """The names of the columns that some condition reads."""
        return {
            condition.column for learned in self.cases for condition in learned.conditions.values()
        }

    def standalone(self, inputs: Collection[Input]) -> NormFile:
        """Write a complete file that declares these inputs."""
        node_names = self._name_nodes(_Names("", ()))
        targets = [names_by_node[TARGET] for names_by_node in node_names]
        zones = {input.zone for input in inputs if input.kind == "time"} - {"UTC"}
        blocks = [self._heading(), list(map(show_input, inputs))]
        blocks.append([f"timezone {show_text(zone)}" for zone in zones])
        for place, learned in enumerate(self.cases):
            blocks += self._statements(learned, node_names[place], earlier=targets[:place])
        return NormFile(_join_blocks(blocks), targets)

    def arguments_by_depth(self, max_depth: int) -> list[list[tuple[int, str]]]:
        """List the arguments that are 1, 2 and up to `max_depth` edges from a target.

        Each is given as its graph's position and its name in the file. Empty levels are left out.
        """
        levels: list[list[tuple[int, str]]] = [[] for _ in range(max_depth)]
        for place, names_by_node in enumerate(self._name_nodes(_Names("", ()))):
            graph, reached = self.cases[place].graph, {TARGET}
            for level in levels:
                new = {edge.source for edge in graph if edge.target in reached} - reached
                level += ((place, names_by_node[node]) for node in sorted(new))
                reached |= new
        return list(filter(None, levels))

    def _name_nodes(self, names: "_Names") -> list[dict[int, str]]:
        """Give every node a unique name, and return the names by graph and node."""
        has_several = len(self.cases) > 1
        if has_several:
            targets = [names.make(self.target, label) for label in self._labels()]
        elif names.prefix:
            targets = [names.make(self.target)]
        else:
            targets = [names.unique(self.target)]
        node_names = [{TARGET: target} for target in targets]
        for learned, own, label in zip(self.cases, node_names, self._labels(), strict=True):
            prefix = [label] if has_several else []
            for node in nodes_of(learned.graph)[1:]:
                words = ["by_default"] if node == DEFAULT else learned.conditions[node].words
                own[node] = names.make(*prefix, *words)
        return node_names

    def _labels(self) -> list[str]:
        """Return the class labels for use in names.

        Names drop punctuation, so if only signs tell two labels apart, as in `A+` and `A-`, the
        signs are spelled out.
        """
        labels = [learned.label for learned in self.cases]
        if len({tuple(_WORDS.findall(label)) for label in labels}) == len(labels):
            return labels
        return [label.translate(_SIGNS) for label in labels]

    def as_stakeholder(self, inputs: Collection[Input], stake: Stake) -> str:
        """Write a file that includes the base, and adds the graph as a stakeholder."""
        stakeholder, excuses, base, include = stake
        check_stake(base, stakeholder, excuses)
        if len(self.cases) > 1:
            help = "say which class means that the norm does not apply"
            raise NormError("a stakeholder needs two classes, not more", help)
        names = _Names(stakeholder, {*base.norms, *base.arguments, *base.inputs})
        (names_by_node,) = self._name_nodes(names)
        arguments, edges = self._statements(self.cases[0], names_by_node, [])
        edges.insert(0, f"{show_opening_name(names_by_node[TARGET])} attacks {show_name(excuses)}")
        body = [f"  {line}".rstrip() for line in (*arguments, "", *edges)]
        new = [show_input(input) for input in inputs if input.name not in base.inputs]
        block = [f"stakeholder {show_name(one_line(stakeholder))} {{", *body, "}"]
        return _join_blocks([self._heading(), [f"include {show_text(include)}"], new, block])

    def _heading(self) -> list[str]:
        """Return the comment lines that open the file."""
        lines = [
            f"# Learned by ARIA from {self.rows:,} rows, with {self.errors:,} decided wrongly."
        ]
        if self.stopped:
            lines.append(f"# The search ended early: {self.stopped}.")
        return lines

    def _statements(
        self, learned: Case, names_by_node: dict[int, str], earlier: list[str]
    ) -> list[list[str]]:
        """Return two blocks of lines for one graph: its arguments, and its edges.

        `earlier` names the targets of the classes that take precedence. Each attacks this target.
        """
        nodes = list(names_by_node)
        target = names_by_node[TARGET]
        when = "true"
        # A supporter overrules any attack, so there an earlier class must make the target absent.
        is_supported = any(
            edge.verb == "supports" and edge.target == TARGET for edge in learned.graph
        )
        if is_supported and earlier:
            when = " and ".join(f"not accepted({show_name(rival)})" for rival in earlier)
        title = show_text(one_line(f"{self.target} is {learned.label}"))
        arguments = [f"argument {show_name(target)} {title} when {when}"]
        for node in nodes[1:]:
            name = show_name(names_by_node[node])
            if node == DEFAULT:
                arguments.append(f'argument {name} "Not without a reason" when true')
            else:
                arguments.append(f"argument {name} when {learned.conditions[node]}")

        edges = [f"{show_opening_name(rival)} attacks {show_name(target)}" for rival in earlier]
        in_order = sorted(
            learned.graph, key=lambda edge: (nodes.index(edge.source), edge.verb, edge.target)
        )
        for (source, verb), group in groupby(in_order, _source_and_verb):
            targets = ", ".join(show_name(names_by_node[edge.target]) for edge in group)
            edges.append(f"{show_opening_name(names_by_node[source])} {verb} {targets}")
        return [arguments, edges]


def check_stake(base: Program, stakeholder: str, excuses: str) -> None:
    """Raise a `NormError` unless `excuses` is a norm of the base and `stakeholder` a new name."""
    if excuses not in base.norms:
        raise UnknownNameError.among(excuses, "norm", base.norms)
    if not one_line(stakeholder):
        raise NormError("the stakeholder needs a name")
    if one_line(stakeholder) in base.stakeholders:
        help = "choose another name, so that its own arguments and preferences stay as they are"
        raise NormError(f"`{base.paths[-1]}` already has a stakeholder `{stakeholder}`", help)


class _Names:
    """Makes unique names for arguments, avoiding those that are `taken`."""

    def __init__(self, prefix: str, taken: Collection[str]) -> None:
        self.prefix, self._taken = prefix, set(taken)

    def make(self, *words: str) -> str:
        """Return a unique name made of the prefix and these words, joined by underscores."""
        parts = _WORDS.findall(" ".join([self.prefix, *words]))
        return self.unique("_".join(parts)[:60] or "argument")

    def unique(self, name: str) -> str:
        """Reserve and return the name, with a suffix such as `_2` if it is taken."""
        name = one_line(name)
        free = name
        number = 1
        while free in self._taken:
            number += 1
            free = f"{name}_{number}"
        self._taken.add(free)
        return free


def _source_and_verb(edge: Edge) -> tuple[int, str]:
    return edge.source, edge.verb


def _join_blocks(blocks: list[list[str]]) -> str:
    """Join blocks of lines into a text, with a blank line between blocks."""
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
