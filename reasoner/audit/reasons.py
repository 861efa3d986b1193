"""Grouping a table's rows by the reason for each norm's status, for the report.

A *situation* is a distinct combination of true and false conditions, which many rows may share. A
*mask* here has a boolean for each situation. Norms and arguments are *nodes* that attack and
support one another, and each is labelled `in`, `out`, `undecided` or `absent`. The *deciders* of a
status are the arguments that brought it about, and a *stakeholder* is who holds an argument.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.circuit import Atom, Gate, Node
from norms_dsl.program import LABELS, STATUSES, Label
from norms_dsl.syntax.printer import show
from reasoner.audit.run import Findings
from reasoner.core.batch import Batch, Mask, distinct_rows
from reasoner.core.inputs.spelling import one_line

_MOST_REASONS = 5000  # for each norm; rarer ones still count towards `deciders`


class Reason(NamedTuple):
    """Why a norm has its status in a row.

    Attributes:
        status: `violated` or `undecided`; or for a defeated norm, `excused`, `kept anyway` or
            `cancelled`.
        conduct: The plain conditions that broke a violated norm.
        deciders: The arguments that defeated the norm, tied with it, or kept it in force against
            an exception.
    """

    status: str
    conduct: tuple[str, ...]
    deciders: tuple[str, ...]


@dataclass
class Group:
    """The rows that share a reason.

    Attributes:
        rows: How many there are.
        first: The number of the first, from 1.
        facts: That row's facts.
        kept: That row's cells in the kept columns.
    """

    rows: int
    first: int
    facts: dict[str, object]
    kept: dict[str, object]


class Reasons:
    """A table's rows, grouped by their reasons.

    Args:
        keep: The columns whose cells are stored with the first row of each group.

    Attributes:
        groups: By norm and by reason, the group of rows.
        deciders: The number of rows, by norm, status and deciding argument.
        stakeholders: The number of rows, by norm, status and the holder of a deciding argument.
    """

    def __init__(self, keep: Sequence[str] = ()) -> None:
        self.groups: dict[str, dict[Reason, Group]] = defaultdict(dict)
        self.deciders: Counter[tuple[str, str, str]] = Counter()
        self.stakeholders: Counter[tuple[str, str, str | None]] = Counter()
        self._keep = keep

    def add(self, findings: Findings) -> Findings:
        """Count the findings on the next chunk, and return them unchanged."""
        batch = findings.batch
        _, first_rows, sizes = np.unique(batch.situations, return_index=True, return_counts=True)
        for name in batch.program.norms:
            norm = batch.circuit.node(batch.circuit.nodes[name])
            if norm.modality == "permit":
                continue
            statuses = batch.statuses(name)
            is_excused = batch.is_excused(name)
            # An exception ends a norm's duties, whether or not they would have been missed.
            not_excused = "cancelled" if norm.duties else "kept anyway"
            masks = {
                "violated": statuses == STATUSES.index("violated"),
                "undecided": statuses == STATUSES.index("undecided"),
                "excused": is_excused,
                not_excused: (statuses == STATUSES.index("defeated")) & ~is_excused,
            }
            for status, mask in masks.items():
                if mask.any():
                    situations = _Situations(batch, mask, sizes[mask], first_rows[mask])
                    deciders = situations.deciders(norm, status)
                    self._count_deciders(name, status, situations, deciders)
                    self._add_groups(findings, norm, status, situations, deciders)
        return findings

    def merge(self, other: "Reasons") -> None:
        """Add the reasons of other rows of the same table."""
        self.deciders.update(other.deciders)
        self.stakeholders.update(other.stakeholders)
        for name, other_groups in other.groups.items():
            groups = self.groups[name]
            for reason, group in other_groups.items():
                if reason in groups:
                    earlier = min(groups[reason], group, key=lambda group: group.first)
                    groups[reason] = replace(earlier, rows=groups[reason].rows + group.rows)
                elif len(groups) < _MOST_REASONS:
                    groups[reason] = group

    def _count_deciders(
        self, norm: str, status: str, situations: "_Situations", deciders: dict[str, Mask]
    ) -> None:
        """Count the rows in which each argument, and each stakeholder, gave a norm this status."""
        by_stakeholder: dict[str | None, Mask] = defaultdict(situations.nowhere)
        for argument, decides in deciders.items():
            self.deciders[norm, status, argument] += int(situations.sizes[decides].sum())
            for stakeholder, raises in situations.stakeholders(argument):
                by_stakeholder[stakeholder] |= decides & raises
        for stakeholder, decides in by_stakeholder.items():
            self.stakeholders[norm, status, stakeholder] += int(situations.sizes[decides].sum())

    def _add_groups(
        self,
        findings: Findings,
        norm: Node,
        status: str,
        situations: "_Situations",
        deciders: dict[str, Mask],
    ) -> None:
        """Add the rows in which a norm has this status to the groups for their reasons."""
        breaches = situations.breaches(norm) if status == "violated" and not norm.duties else {}
        # Situations that agree on all these masks have the same reason. One is its example.
        masks = [*breaches.values(), *deciders.values()]
        reason_indices, examples = distinct_rows(masks, len(situations.sizes))
        sizes = np.bincount(reason_indices, weights=situations.sizes)
        first_rows = np.full(len(examples), findings.chunk.size)
        np.minimum.at(first_rows, reason_indices, situations.first_rows)
        groups = self.groups[norm.name]
        for example, size, row in zip(examples, sizes, first_rows, strict=True):
            reason = Reason(
                status,
                conduct=tuple(text for text, mask in breaches.items() if mask[example]),
                deciders=tuple(name for name, mask in deciders.items() if mask[example]),
            )
            if reason in groups:
                groups[reason].rows += int(size)
            elif len(groups) < _MOST_REASONS:
                columns = findings.chunk.columns
                groups[reason] = Group(
                    rows=int(size),
                    first=findings.chunk.number(row),
                    facts=findings.batch.facts(int(row)),
                    kept={name: columns[name][row : row + 1].to_list()[0] for name in self._keep},
                )


class _Situations:
    """The situations of a batch that a mask selects. The masks it returns are over those alone.

    Attributes:
        sizes: The number of rows in each selected situation.
        first_rows: The index in the chunk of each one's first row.
    """

    def __init__(
        self, batch: Batch, selected: Mask, sizes: NDArray[np.intp], first_rows: NDArray[np.intp]
    ) -> None:
        self.sizes = sizes
        self.first_rows = first_rows
        self._batch = batch
        self._selected = selected
        self._circuit = batch.circuit

    def nowhere(self) -> Mask:
        """Return a new mask that is false in every situation."""
        return np.zeros(len(self.sizes), bool)

    def _has_label(self, node: int, label: Label) -> Mask:
        return np.asarray(self._batch.labels(node)[self._selected] == LABELS.index(label))

    def _holds(self, condition: int) -> Mask:
        return self._batch.is_true(condition)[self._selected]

    def _attacks_as(self, attacker: int, label: Label, target: Node) -> Mask:
        """Return where an attacker has this label, and the guard of its attack, if any, holds."""
        mask = self._has_label(attacker, label)
        if attacker in target.guards:
            mask &= self._holds(target.guards[attacker])
        return mask

    def deciders(self, norm: Node, status: str) -> dict[str, Mask]:
        """Return the arguments that give the norm this status, each with where it does so."""
        found: dict[int, Mask] = defaultdict(self.nowhere)
        for attacker in norm.attackers:
            if status == "violated":
                contributions = self._overrulers(attacker, norm)
            elif status == "undecided":
                contributions = self._tied_with(attacker, norm)
            else:
                contributions = [(attacker, self._attacks_as(attacker, "in", norm))]
            for node, mask in contributions:
                found[node] |= mask
        found.pop(self._circuit.nodes[norm.name], None)
        return {self._circuit.node(node).name: mask for node, mask in found.items() if mask.any()}

    def _overrulers(self, attacker: int, norm: Node) -> list[tuple[int, Mask]]:
        """Return the nodes that keep a norm in force against an attacker, and where they do.

        These are the nodes that defeat the attacker, and the norm's accepted supporters.
        """
        exception = self._circuit.node(attacker)
        found = []
        for defender in exception.attackers:
            fell = self._attacks_as(attacker, "out", norm)
            found.append((defender, fell & self._attacks_as(defender, "in", exception)))
        for supporter in norm.supporters:
            stands = self._attacks_as(attacker, "in", norm)
            is_tied = self._attacks_as(attacker, "undecided", norm)
            found.append((supporter, (stands | is_tied) & self._has_label(supporter, "in")))
        return found

    def _tied_with(self, attacker: int, norm: Node) -> list[tuple[int, Mask]]:
        """Return an attacker and its own attackers, each with where it leaves a norm undecided."""
        exception = self._circuit.node(attacker)
        is_tied = self._attacks_as(attacker, "undecided", norm)
        found = [(attacker, is_tied)]
        for rival in exception.attackers:
            found.append((rival, is_tied & self._attacks_as(rival, "undecided", exception)))
        return found

    def stakeholders(self, argument: str) -> Iterator[tuple[str | None, Mask]]:
        """Yield the stakeholder of each declaration of an argument, and where its `when` holds."""
        declarations = self._batch.program.arguments.get(argument)
        stakeholders = [line.stakeholder for line in declarations] if declarations else [None]
        triggers = self._circuit.node(self._circuit.nodes[argument]).triggers
        for stakeholder, trigger in zip(stakeholders, triggers, strict=True):
            yield stakeholder, self._holds(trigger)

    def breaches(self, norm: Node) -> dict[str, Mask]:
        """Return the text of each plain condition that breaks a norm, and where it does so.

        This walks down the norm's conduct through `and`, `or` and `not`, following the operands
        that make a ban's conduct true, or a duty's not true.
        """
        # By a vertex and whether it holds: the situations in which that helps to break the norm.
        start = (norm.conduct[0], norm.modality == "forbid")
        reached: dict[tuple[int, bool], Mask] = {start: ~self.nowhere()}
        pending = [start]
        found: dict[str, Mask] = {}
        while pending:
            number, holds = pending.pop()
            vertex = self._circuit.vertices[number]
            where = reached[number, holds]
            if isinstance(vertex, Gate) and vertex.connective in ("and", "or", "not", "~"):
                operand_holds = holds if vertex.connective in ("and", "or") else not holds
                for operand in reversed(vertex.operands):
                    mask = where & (self._holds(operand) == operand_holds)
                    known = reached.get((operand, operand_holds), self.nowhere())
                    if (mask & ~known).any():
                        reached[operand, operand_holds] = known | mask
                        pending.append((operand, operand_holds))
            elif isinstance(vertex, Atom | Gate):
                text = show(vertex.expr) if isinstance(vertex, Atom) else one_line(vertex.span.text)
                found[text if holds else f"not {text}"] = where
        return found
