"""Why a table's rows came out as they did: the rows that share a reason, counted for each norm."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from norms_dsl.circuit import Atom, Gate, Node
from norms_dsl.program import LABELS, STATUSES, Label, Status
from norms_dsl.syntax.printer import show
from reasoner.audit.run import Findings
from reasoner.core.batch import Batch, Mask, distinct_rows
from reasoner.core.inputs.spelling import one_line

_EXPLAINED: tuple[Status, ...] = ("violated", "defeated", "undecided")
_MOST_REASONS = 5000  # for each norm; rarer ones still count towards `deciders`


class Reason(NamedTuple):
    """Why a norm has a status in a row, where a defeated one is `excused`, `kept anyway` or
    `cancelled`.

    `conduct` holds the plain conditions that broke a violated norm. `deciders` are the arguments
    that defeated the norm, tied with it, or kept it in force against an exception.
    """

    status: str
    conduct: tuple[str, ...]
    deciders: tuple[str, ...]


@dataclass
class Group:
    """The number of `rows` that share a reason, and the `first` of them, with its `facts` and its
    `kept` cells.
    """

    rows: int
    first: int
    facts: dict[str, Any]
    kept: dict[str, Any]


class Reasons:
    """A table's rows, grouped by their reasons. `keep` names the columns that samples show.

    `groups` goes by norm and then by reason. `deciders` counts rows by norm, status and deciding
    argument, and `stakeholders` by norm, status and the holder of such an argument.
    """

    def __init__(self, keep: Sequence[str] = ()) -> None:
        self.groups: dict[str, dict[Reason, Group]] = defaultdict(dict)
        self.deciders: Counter[tuple[str, str, str]] = Counter()
        self.stakeholders: Counter[tuple[str, str, str | None]] = Counter()
        self._keep = keep

    def add(self, findings: Findings) -> Findings:
        """Count the next chunk in, and pass it on."""
        batch = findings.batch
        _, firsts, sizes = np.unique(batch.situations, return_index=True, return_counts=True)
        for name in batch.program.norms:
            node = batch.circuit.node(batch.circuit.nodes[name])
            if node.modality == "permit":
                continue
            statuses, is_excused = batch.statuses(name), batch.is_excused(name)
            outcomes: dict[str, Mask] = {
                status: statuses == STATUSES.index(status) for status in _EXPLAINED
            }
            outcomes |= {
                "excused": is_excused,
                "kept anyway": outcomes.pop("defeated") & ~is_excused,
            }
            if node.duties:  # an exception ends its duties, whether or not they would be missed
                outcomes["cancelled"] = outcomes.pop("kept anyway")
            for outcome, among in outcomes.items():
                if among.any():
                    self._count(findings, node, outcome, among, sizes[among], firsts[among])
        return findings

    def merge(self, other: "Reasons") -> None:
        """Count in the reasons of other rows of the same table."""
        self.deciders.update(other.deciders)
        self.stakeholders.update(other.stakeholders)
        for name, groups in other.groups.items():
            own = self.groups[name]
            for reason, group in groups.items():
                if reason in own:
                    earlier = min(own[reason], group, key=lambda group: group.first)
                    own[reason] = replace(earlier, rows=own[reason].rows + group.rows)
                elif len(own) < _MOST_REASONS:
                    own[reason] = group

    def _count(self, findings: Findings, node: Node, status: str, among: Mask, *rows: Any) -> None:
        states, (sizes, firsts) = _Situations(findings.batch, among), rows
        conduct = states.breaches(node) if status == "violated" and not node.duties else {}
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
                kept = {
                    n: findings.chunk.columns[n][row : row + 1].to_list()[0] for n in self._keep
                }
                first = findings.chunk.number(row)
                groups[reason] = Group(int(size), first, findings.batch.facts(int(row)), kept)


class _Situations:
    """Those of a batch's situations that are `among` the chosen. Each mask is over those alone."""

    def __init__(self, batch: Batch, among: Mask) -> None:
        self._batch, self._among, self._circuit = batch, among, batch.circuit

    def _is(self, node: int, label: Label) -> Mask:
        return np.asarray(self._batch.labels(node)[self._among] == LABELS.index(label))

    def _holds(self, condition: int) -> Mask:
        return self._batch.is_true(condition)[self._among]

    def _counts(self, attacker: int, target: Node) -> Mask | bool:
        return attacker not in target.guards or self._holds(target.guards[attacker])

    def deciders(self, norm: Node, status: str) -> dict[str, Mask]:
        """The arguments that give the norm this status, and the situations in which each does."""
        found: dict[int, Any] = defaultdict(bool)
        for attacker in norm.attackers:
            if status != "violated":
                stands = self._is(attacker, "undecided" if status == "undecided" else "in")
                stands &= self._counts(attacker, norm)
                found[attacker] |= stands
                for rival in (
                    self._circuit.node(attacker).attackers if status == "undecided" else ()
                ):
                    counts = self._counts(rival, self._circuit.node(attacker))
                    found[rival] |= stands & self._is(rival, "undecided") & counts
                continue
            for defender in self._circuit.node(attacker).attackers:
                fell = self._is(attacker, "out") & self._counts(attacker, norm)
                stands = self._is(defender, "in") & self._counts(
                    defender, self._circuit.node(attacker)
                )
                found[defender] |= fell & stands
            for supporter in norm.supporters:
                overruled = self._is(attacker, "in") | self._is(attacker, "undecided")
                found[supporter] |= (
                    overruled & self._counts(attacker, norm) & self._is(supporter, "in")
                )
        found.pop(self._circuit.nodes[norm.name], None)
        return {self._circuit.node(one).name: mask for one, mask in found.items() if mask.any()}

    def holders(self, name: str) -> Iterator[tuple[str | None, Mask]]:
        """Each stakeholder that declares it, and where that declaration raises it."""
        declared = self._batch.program.arguments.get(name)
        owners = [one.stakeholder for one in declared] if declared else [None]
        triggers = self._circuit.node(self._circuit.nodes[name]).triggers
        return ((owner, self._holds(one)) for owner, one in zip(owners, triggers, strict=True))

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
                    mask = reached[step] & (self._holds(operand) == wanted)
                    known = reached.get((operand, wanted), np.zeros_like(mask))
                    if (mask & ~known).any():
                        reached[operand, wanted] = known | mask
                        pending.append((operand, wanted))
            elif isinstance(vertex, Atom | Gate):
                text = show(vertex.expr) if isinstance(vertex, Atom) else one_line(vertex.span.text)
                found[text if holds else f"not {text}"] = reached[step]
        return found
