"""Why a table's rows came out as they did: the rows that share a reason, counted for each norm."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.circuit import Atom, Gate, Node
from norms_dsl.program import LABELS, STATUSES, Status
from norms_dsl.syntax.printer import show
from reasoner.audit.run import Findings
from reasoner.core.batch import distinct_rows
from reasoner.core.inputs.facts import as_facts
from reasoner.core.verdict import STATUS_BITS

Mask = NDArray[np.bool_]

_MOST_REASONS = 5000  # for each norm; rarer ones still count towards `deciders`
_IN, _OUT, _UNDECIDED = map(LABELS.index, ("in", "out", "undecided"))


class Reason(NamedTuple):
    """`conduct` is what broke a violated norm. `deciders` are the arguments that lifted it, tied
    with it, or kept it in force against an exception.
    """

    status: Status
    conduct: tuple[str, ...]
    deciders: tuple[str, ...]


@dataclass
class Group:
    """The rows with one reason, and the first of them, with the cells that the audit keeps."""

    rows: int
    first: int
    facts: dict[str, Any]
    kept: dict[str, Any]


class Reasons:
    """`deciders` counts rows by norm, status and argument; `stakeholders` likewise."""

    def __init__(self, keep: tuple[str, ...] = ()) -> None:
        self.groups: dict[str, dict[Reason, Group]] = defaultdict(dict)
        self.deciders: Counter[tuple[str, Status, str]] = Counter()
        self.stakeholders: Counter[tuple[str, Status, str | None]] = Counter()
        self._keep = keep

    def add(self, findings: Findings) -> None:
        engine, sizes = findings.engine, np.bincount(findings.situations)
        firsts = np.unique(findings.situations, return_index=True)[1]
        for name, slot in engine.layout.norms.items():
            node = engine.circuit.node(engine.circuit.nodes[name])
            codes = findings.states[slot] & STATUS_BITS
            for status in ("violated", "defeated", "undecided"):
                if node.modality != "permit" and (among := codes == STATUSES.index(status)).any():
                    states = _States(findings, among)
                    self._count(findings, node, status, states, sizes[among], firsts[among])

    def _count(
        self, findings: Findings, node: Node, status: Status, states: "_States", *rows: Any
    ) -> None:
        sizes, firsts = rows
        conduct = states.breaches(node) if status == "violated" else {}
        deciders = states.deciders(node, status)
        by_holder: dict[str | None, Any] = defaultdict(bool)
        for name, mask in deciders.items():
            self.deciders[node.name, status, name] += int(sizes[mask].sum())
            for holder, raised in states.holders(name):
                by_holder[holder] |= mask & raised
        for holder, mask in by_holder.items():
            self.stakeholders[node.name, status, holder] += int(sizes[mask].sum())

        kinds, examples = distinct_rows([*conduct.values(), *deciders.values()], len(sizes))
        earliest = np.full(len(examples), findings.chunk.size)
        np.minimum.at(earliest, kinds, firsts)
        groups = self.groups[node.name]
        for example, size, row in zip(examples, np.bincount(kinds, sizes), earliest, strict=True):
            parts = (
                tuple(k for k, mask in some.items() if mask[example])
                for some in (conduct, deciders)
            )
            if (reason := Reason(status, *parts)) in groups:
                groups[reason].rows += int(size)
            elif len(groups) < _MOST_REASONS:
                groups[reason] = self._group(findings, int(size), int(row))

    def _group(self, findings: Findings, size: int, row: int) -> Group:
        readings = (column[row].item() for column in findings.readings)
        facts = as_facts(readings, findings.engine.reader.inputs)
        kept = {name: findings.chunk.columns[name].cell(row) for name in self._keep}
        return Group(size, findings.chunk.start + row + 1, facts, kept)


class _States:
    """Some of a chunk's situations, with a column of values for each vertex."""

    def __init__(self, findings: Findings, among: Mask) -> None:
        self._findings, self._among = findings, among
        self._circuit, self._slots = findings.engine.circuit, findings.engine.partition.slots

    def _is(self, vertex: int, value: int) -> Mask:
        return np.asarray(self._findings.states[self._slots[vertex]][self._among] == value)

    def deciders(self, norm: Node, status: Status) -> dict[str, Mask]:
        found: dict[int, Any] = defaultdict(bool)
        for attacker in norm.attackers:
            if status != "violated":
                stands = self._is(attacker, _IN if status == "defeated" else _UNDECIDED)
                found[attacker] |= stands
                for rival in (
                    self._circuit.node(attacker).attackers if status == "undecided" else ()
                ):
                    found[rival] |= stands & self._is(rival, _UNDECIDED)
                continue
            for defender in self._circuit.node(attacker).attackers:
                found[defender] |= self._is(attacker, _OUT) & self._is(defender, _IN)
            for supporter in norm.supporters:
                overruled = self._is(attacker, _IN) | self._is(attacker, _UNDECIDED)
                found[supporter] |= overruled & self._is(supporter, _IN)
        found.pop(self._circuit.nodes[norm.name], None)
        return {self._circuit.node(one).name: mask for one, mask in found.items() if mask.any()}

    def holders(self, name: str) -> Iterator[tuple[str | None, Mask]]:
        """Each stakeholder that declares it, and where that declaration raises it."""
        declared = self._findings.engine.program.arguments.get(name)
        owners = [one.stakeholder for one in declared] if declared else [None]
        triggers = self._circuit.node(self._circuit.nodes[name]).triggers
        return ((owner, self._is(one, 1)) for owner, one in zip(owners, triggers, strict=True))

    def breaches(self, norm: Node) -> dict[str, Mask]:
        """The plain conditions that make a ban's conduct true, or a duty's not true."""
        start = norm.conduct[0], norm.modality == "forbid"
        reached: dict[tuple[int, bool], Mask] = {start: np.ones(self._among.sum(), bool)}
        pending, found = [start], dict[str, Mask]()
        while pending:
            place, holds = step = pending.pop()
            vertex = self._circuit.vertices[place]
            if isinstance(vertex, Gate) and vertex.connective in ("and", "or", "not", "~"):
                wanted = holds == (vertex.connective in ("and", "or"))
                for operand in reversed(vertex.operands):
                    mask = reached[step] & (self._is(operand, 1) == wanted)
                    known = reached.get((operand, wanted), np.zeros_like(mask))
                    if (mask & ~known).any():
                        reached[operand, wanted] = known | mask
                        pending.append((operand, wanted))
            elif isinstance(vertex, Atom | Gate):
                text = (
                    show(vertex.expr)
                    if isinstance(vertex, Atom)
                    else " ".join(vertex.span.text.split())
                )
                found[text if holds else f"not {text}"] = reached[step]
        return found
