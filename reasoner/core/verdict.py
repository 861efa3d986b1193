"""What the judge says of one situation."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from norms_dsl.circuit import circuit_of
from norms_dsl.program import LABELS, STATUSES, Label, Program, Status
from reasoner.errors import UnknownNameError

# The bits of a vertex's slot and of a ruling's, as `encodings/block.lp` writes them.
VALUE_BITS, DOUBT_BIT, OUT_DOUBT_BIT = 3, 4, 8
STATUS_BITS, KEPT_BIT, UNKNOWN_BIT = 7, 8, 16
VIOLATED, _UNDECIDED, _INACTIVE = map(STATUSES.index, ("violated", "undecided", "inactive"))
TRUTH_VALUES = (False, True, None, None)
_LABELS_BY_STATUS: dict[Status, Label] = {
    "inactive": "absent",
    "defeated": "out",
    "undecided": "undecided",
}


def is_doubted(value: int, bit: int) -> bool:
    """Whether a condition with this byte has this bit of doubt. A missing reading has both."""
    return value == 2 or bool(value & bit)


@dataclass(frozen=True)
class Ruling:
    """The verdict on one norm: its `status`, whether it is `kept`, and its `cost`.

    `kept` is None for an inactive norm and for a permission; and for a norm that `has_deadline`,
    unless it is complied with or violated. `unknown` says that filling in the
    missing readings could change whether the norm is violated, or its cost.
    """

    status: Status
    kept: bool | None
    unknown: bool
    cost: float
    has_deadline: bool = field(default=False, repr=False, compare=False)

    @property
    def is_escaped(self) -> bool:
        """Whether an exception or a tie is all that keeps it from being violated or pending."""
        return self.status in ("defeated", "undecided") and (
            self.kept is False or self.has_deadline
        )

    @property
    def in_doubt(self) -> bool:
        """Whether it is marked `unknown`, or is left undecided and not kept."""
        return self.unknown or (self.status == "undecided" and self.is_escaped)

    @property
    def excused(self) -> bool:
        """Whether it is not kept, but defeated."""
        return self.status == "defeated" and self.kept is False

    @property
    def label(self) -> Label:
        """The norm's label as a node of its debate."""
        return _LABELS_BY_STATUS.get(self.status, "in")

    def to_dict(self) -> dict[str, Any]:
        """Its four fields, as in `norm status --json`."""
        return {key: getattr(self, key) for key in ("status", "kept", "unknown", "cost")}


def share_of_pros(pros: int, cons: int) -> float:
    """A value's score, from its numbers of accepted pro and con arguments."""
    return pros / (pros + cons) if pros + cons else 0.5


class Layout(NamedTuple):
    """The slot of each name in a situation's state. It holds none of the rules."""

    norms: dict[str, int]
    permissions: frozenset[str]
    deadlines: frozenset[str]
    arguments: dict[str, int]
    facts: dict[str, int]
    values: dict[str, tuple[set[int], set[int]]]

    @classmethod
    def of(cls, program: Program, slots: Mapping[int, int], rulings: dict[str, int]) -> "Layout":
        """`slots` places each vertex of the program's circuit, and `rulings` each norm's ruling."""
        circuit = circuit_of(program)
        arguments = {name: slots[circuit.nodes[name]] for name in program.arguments}
        permissions = (name for name, norm in program.norms.items() if norm.modality == "permit")
        facts = {name: slots[vertex] for name, vertex in circuit.facts.items()}
        values = {
            name: ({arguments[x.text] for x in one.pros}, {arguments[x.text] for x in one.cons})
            for name, one in program.values.items()
        }
        return cls(
            rulings, frozenset(permissions), frozenset(circuit.deadlines), arguments, facts, values
        )


class Verdict:
    """The status of each norm, the label of each argument, and the cost.

    A verdict never changes: the judge hands out the same one when a situation comes again.
    """

    __slots__ = ("_cost", "_costs", "_in_doubt", "_layout", "_state")
    _in_doubt: tuple[str, ...]  # set when it is first asked for

    def __init__(self, layout: Layout, state: bytes, costs: Mapping[str, float]) -> None:
        self._layout, self._state, self._costs = layout, state, costs
        self._cost = 0.0
        for cost in costs.values():  # not `sum`, whose rounding differs from an audit's
            self._cost += cost

    @property
    def cost(self) -> float:
        """The total over the violated norms, of weight times degree."""
        return self._cost

    @property
    def violations(self) -> tuple[str, ...]:
        """The names of the violated norms."""
        return tuple(self._costs)

    @property
    def in_doubt(self) -> tuple[str, ...]:
        """The names of the norms that are in doubt."""
        try:
            return self._in_doubt
        except AttributeError:
            codes = ((name, self._state[slot]) for name, slot in self._layout.norms.items())
            suspects = (
                x for x, code in codes if code & UNKNOWN_BIT or code & STATUS_BITS == _UNDECIDED
            )
            self._in_doubt = tuple(name for name in suspects if self[name].in_doubt)
            return self._in_doubt

    @property
    def unknown(self) -> tuple[str, ...]:
        """The names of the norms whose verdict a missing reading could change."""
        state = self._state
        return tuple(name for name, slot in self._layout.norms.items() if state[slot] & UNKNOWN_BIT)

    @property
    def costs(self) -> dict[str, float]:
        """The cost of each violated norm."""
        return dict(self._costs)

    def __getitem__(self, norm: str) -> Ruling:
        """The ruling on this norm."""
        if norm not in self._layout.norms:
            if norm in self._layout.arguments:
                help = "its label is in `verdict.arguments`"
                raise UnknownNameError(f"`{norm}` is an argument, not a norm", help)
            raise UnknownNameError.among(norm, "norm", self._layout.norms)
        code = self._state[self._layout.norms[norm]]
        status = STATUSES[code & STATUS_BITS]
        moot = status == "inactive" or norm in self._layout.permissions
        kept = None if moot else bool(code & KEPT_BIT)
        if has_deadline := norm in self._layout.deadlines:
            kept = {"complied": True, "violated": False}.get(status)
        cost = self._costs.get(norm, 0.0)
        return Ruling(status, kept, bool(code & UNKNOWN_BIT), cost, has_deadline)

    def __contains__(self, norm: object) -> bool:
        return norm in self._layout.norms

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.norms)

    @property
    def norms(self) -> dict[str, Ruling]:
        """Each norm's ruling."""
        return {name: self[name] for name in self}

    @property
    def arguments(self) -> dict[str, Label]:
        """Each argument's label."""
        return {
            name: LABELS[self._state[slot] & VALUE_BITS]
            for name, slot in self._layout.arguments.items()
        }

    @property
    def facts(self) -> dict[str, bool | None]:
        """The flags and the derived facts, as the top level sees them. None is unknown."""
        return {
            name: TRUTH_VALUES[self._state[slot] & VALUE_BITS]
            for name, slot in self._layout.facts.items()
        }

    @property
    def tallies(self) -> dict[str, tuple[int, int]]:
        """For each value, how many of its pro and of its con arguments are accepted."""

        def accepted(slots: set[int]) -> int:
            return sum(LABELS[self._state[slot] & VALUE_BITS] == "in" for slot in slots)

        sides = self._layout.values.items()
        return {name: (accepted(pros), accepted(cons)) for name, (pros, cons) in sides}

    @property
    def values(self) -> dict[str, float]:
        """Each value's score."""
        return {name: share_of_pros(*tally) for name, tally in self.tallies.items()}

    def to_dict(self) -> dict[str, Any]:
        """What `norm status --json` prints."""
        return {
            "cost": self.cost,
            "norms": {name: ruling.to_dict() for name, ruling in self.norms.items()},
            "arguments": self.arguments,
            "values": self.values,
        }

    def with_missed(self, duties: Mapping[str, int], weights: Mapping[str, float]) -> "Verdict":
        """The verdict with this many more missed duties of some norms, which are then violated."""
        state, costs = bytearray(self._state), dict(self._costs)
        for name, more in duties.items():
            slot = self._layout.norms[name]
            state[slot] = state[slot] & UNKNOWN_BIT | VIOLATED
            costs[name] = weights[name] * (round(costs.get(name, 0.0) / weights[name]) + more)
        in_order = {name: costs[name] for name in self._layout.norms if name in costs}
        return Verdict(self._layout, bytes(state), in_order)

    def inactive_among(self, norms: Iterable[str]) -> list[str]:
        """Those of these `norms` that are inactive."""
        slots, state = self._layout.norms, self._state
        return [name for name in norms if state[slots[name]] & STATUS_BITS == _INACTIVE]

    def with_marks(self, norms: Iterable[str]) -> "Verdict":
        """The verdict with these `norms` marked `unknown` too."""
        state = bytearray(self._state)
        for name in norms:
            state[self._layout.norms[name]] |= UNKNOWN_BIT
        return Verdict(self._layout, bytes(state), self._costs)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Verdict):
            return NotImplemented
        return self is other or (self.to_dict(), self.facts) == (other.to_dict(), other.facts)

    def __hash__(self) -> int:
        return hash(frozenset(self._costs))

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        norms = (
            (name, one.status + " (unknown)" * one.unknown, f"{one.cost:g}" if one.cost else None)
            for name, one in self.norms.items()
        )
        present = (pair for pair in self.arguments.items() if pair[1] != "absent")
        return notebook.page(
            notebook.table(["norm", "status", "cost"], norms),
            notebook.table(["argument", "label"], present),
            notebook.text(f"total cost: {self.cost:g}"),
        )

    def __repr__(self) -> str:
        statuses = {name: ruling.status for name, ruling in self.norms.items()}
        unknown = f", unknown={self.unknown}" if self.unknown else ""
        return f"Verdict({statuses}, cost={self.cost}{unknown})"
