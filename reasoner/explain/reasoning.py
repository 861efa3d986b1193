"""What an explanation says, as plain data."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from norms_dsl.program import DroppedAttack, Label
from reasoner.core.verdict import Ruling


@dataclass(frozen=True)
class Point:
    """A norm or an argument in a debate. `grounds` say why it is present, or why it is absent."""

    kind: Literal["norm", "permission", "argument"]
    text: str | None
    stakeholders: tuple[str, ...]
    label: Label
    override: str | None
    grounds: str
    attackers: tuple[str, ...]
    supporters: tuple[str, ...]


class Limit(NamedTuple):
    """An attack that is dropped here, as the permission `source` does not cover what breaks
    `target`.
    """

    source: str
    target: str
    permits: str
    grounds: str


@dataclass(frozen=True)
class Reasoning:
    """Why the norm or the argument `name` stands as it does.

    `debate` holds `name` and every node from which attacks and supports lead to it, and
    `dropped_attacks` those among them that `prefer` removed. For a norm, `rule` is what it says,
    `conduct` why it is kept or broken, and `pricing` how a graded cost comes about.
    `missing` names the readings behind its `unknown` mark, or the arithmetic that has no result.
    `limits` are the attacks of permissions that do not cover this situation.

    `def_by` and `not_def` are the sets of Borg and Bex: the accepted nodes that defend `name`,
    itself included, and its direct and indirect attackers to which nothing accepted replies.
    If preferred semantics leaves `name` undecided, `accepting` is an extension of its debate that
    holds it, if there is one, and `rejecting` one that does not.

    With history, `step` says which step of which case this is, and `duties` tells of each of the
    norm's duties that is open or has just ended.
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
        return self.debate[self.name].label
