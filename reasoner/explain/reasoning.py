"""The contents of an explanation, as plain data.

Norms and arguments are the *nodes* of a graph of attacks and supports. A node's *debate* is the
node with all that has a path to it. A node is *present* if its `when` is true, and its *label* is
then `in` (accepted), `out` (rejected) or `undecided`; otherwise its label is `absent`.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from norms_dsl.program import DroppedAttack, Label
from reasoner.core.verdict import Ruling


@dataclass(frozen=True)
class Point:
    """A norm or an argument, as it stands in one situation.

    Attributes:
        kind: What sort of node it is.
        text: Its description in the rules, if it has one.
        stakeholders: Those who hold it.
        label: `in`, `out`, `undecided` or `absent`.
        override: `on` or `off`, if an operator has switched it.
        grounds: Why it is present, or why it is absent, in words.
        attackers: The nodes that attack it, but for present ones whose attack is dropped here.
        supporters: The nodes that support it.
    """

    kind: Literal["norm", "permission", "argument"]
    text: str | None
    stakeholders: tuple[str, ...]
    label: Label
    override: str | None
    grounds: str
    attackers: tuple[str, ...]
    supporters: tuple[str, ...]


class Limit(NamedTuple):
    """An attack that is dropped because a permission does not cover what breaks a norm.

    Attributes:
        source: The permission.
        target: The norm that it would have excused.
        permits: The conduct that the permission allows, as the rules write it.
        grounds: Why that is not what happened, in words.
    """

    source: str
    target: str
    permits: str
    grounds: str


@dataclass(frozen=True)
class Reasoning:
    """Why a norm has its status, or an argument its label.

    Attributes:
        name: The norm or argument that is explained.
        ruling: The norm's status and cost, or None for an argument.
        rule: What the norm says, as the rules write it.
        conduct: Why the norm is kept or broken, in words.
        pricing: How the cost of a violation with a degree comes about, in words.
        debate: By name, this node and every node from which attacks and supports lead to it.
        dropped_attacks: The attacks among those nodes that `prefer` removed.
        def_by: The accepted nodes that defend this one, itself included: the set DefBy of Borg
            and Bex.
        not_def: Its direct and indirect attackers to which nothing accepted replies: their set
            NotDef.
        semantics: `grounded` or `preferred`.
        missing: The readings that leave the norm marked unknown, or the arithmetic that has no
            result.
        limits: The attacks of permissions that do not cover this situation.
        accepting: If preferred semantics leaves the node undecided, an extension of its debate
            that has it, if there is one.
        rejecting: Likewise, an extension that does not have it.
        step: Which step of which case this is, in words, if the verdict is from a log or a monitor.
        duties: Lines of text on each of the norm's duties that is open or has just ended.
    """

    name: str
    ruling: Ruling | None
    rule: str | None
    conduct: str | None
    pricing: str | None
    debate: dict[str, Point]
    dropped_attacks: tuple[DroppedAttack, ...]
    def_by: tuple[str, ...]
    not_def: tuple[str, ...]
    semantics: str
    missing: tuple[str, ...]
    limits: tuple[Limit, ...]
    accepting: tuple[str, ...] | None
    rejecting: tuple[str, ...] | None
    step: str | None
    duties: tuple[str, ...]

    @property
    def label(self) -> Label:
        """The node's label: `in`, `out`, `undecided` or `absent`."""
        return self.debate[self.name].label
