"""The judge's result for one situation: a `Verdict`, with a `Ruling` on each norm.

A verdict is a view of the engine's *state*, which has a byte for each vertex of the circuit and one
more for each norm's ruling. The index of a byte is its *slot*.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from norms_dsl.circuit import circuit_of
from norms_dsl.program import LABELS, STATUSES, Label, Program, Status
from reasoner.errors import UnknownNameError

# The bits of a vertex's byte, as `encodings/block.lp` and `block_doubt.lp` write them.
VALUE_BITS = 3  # an index into `TRUTH_VALUES` for a condition, and into `LABELS` for a node
DOUBT_BIT = 4  # missing readings could change whether it is true, or in
OUT_DOUBT_BIT = 8  # missing readings could change whether it is false, or out

# The bits of a ruling's byte.
STATUS_BITS = 7  # an index into `STATUSES`
KEPT_BIT = 8  # the conduct is as the norm asks
UNKNOWN_BIT = 16  # missing readings could change whether it is violated, or its cost

VIOLATED = STATUSES.index("violated")
_UNDECIDED = STATUSES.index("undecided")
_INACTIVE = STATUSES.index("inactive")

TRUTH_VALUES = (False, True, None, None)
_LABELS_BY_STATUS: dict[Status, Label] = {
    "inactive": "absent",
    "defeated": "out",
    "undecided": "undecided",
}


def is_doubted(value: int, bit: int) -> bool:
    """Whether a condition whose byte is `value` has this `bit` of doubt.

    `bit` is `DOUBT_BIT` or `OUT_DOUBT_BIT`. An atom that lacks a reading has the byte 2, which
    counts as having both.
    """
    return value == 2 or bool(value & bit)


@dataclass(frozen=True)
class Ruling:
    """The verdict on one norm.

    Attributes:
        status: `"inactive"`, `"defeated"`, `"undecided"`, `"complied"`, `"violated"`, `"granted"`
            or `"pending"`.
        kept: Whether the conduct is as the norm asks, whatever the exceptions. It is None for an
            inactive norm and for a permission; and for a norm with a deadline, unless that is
            complied with or violated.
        unknown: Whether filling in the missing readings could change whether the norm is
            violated, or its cost.
        cost: The norm's weight times the degree of its violation, or 0 if it is not violated.
        has_deadline: Whether the norm is a duty with a deadline.
    """

    status: Status
    kept: bool | None
    unknown: bool
    cost: float
    has_deadline: bool = field(default=False, repr=False, compare=False)

    @property
    def is_escaped(self) -> bool:
        """Whether the norm would be violated or pending, but for an exception or a tie."""
        return self.status in ("defeated", "undecided") and (
            self.kept is False or self.has_deadline
        )

    @property
    def in_doubt(self) -> bool:
        """Whether a missing reading or a tie could be hiding a violation.

        That is so if the norm is marked `unknown`, or is left undecided and not kept.
        """
        return self.unknown or (self.status == "undecided" and self.is_escaped)

    @property
    def excused(self) -> bool:
        """Whether the norm is broken, but not violated, since an exception defeats it."""
        return self.status == "defeated" and self.kept is False

    @property
    def label(self) -> Label:
        """The norm's label in its debate: `"in"`, `"out"`, `"undecided"` or `"absent"`."""
        return _LABELS_BY_STATUS.get(self.status, "in")

    def to_dict(self) -> dict[str, object]:
        """Return `status`, `kept`, `unknown` and `cost` by name, as in `norm status --json`."""
        return {key: getattr(self, key) for key in ("status", "kept", "unknown", "cost")}


def share_of_pros(pros: int, cons: int) -> float:
    """Return a value's score: the share of its accepted arguments that are pro, or 0.5 if none."""
    return pros / (pros + cons) if pros + cons else 0.5


class Layout(NamedTuple):
    """Where each name of a program is found in the state.

    It holds none of the rules, so a verdict can be pickled without them.

    Attributes:
        norms: The slot of each norm's ruling.
        permissions: The names of the norms that are permissions.
        deadlines: The names of the norms that have a deadline.
        arguments: The slot of each argument's label.
        facts: The slot of each flag and top-level derived fact.
        values: For each value, the slots of its pro arguments and those of its con arguments.
    """

    norms: dict[str, int]
    permissions: frozenset[str]
    deadlines: frozenset[str]
    arguments: dict[str, int]
    facts: dict[str, int]
    values: dict[str, tuple[set[int], set[int]]]

    @classmethod
    def of(cls, program: Program, slots: Mapping[int, int], rulings: dict[str, int]) -> "Layout":
        """Make a program's layout, from the slot of each vertex and that of each norm's ruling."""
        circuit = circuit_of(program)
        arguments = {name: slots[circuit.nodes[name]] for name in program.arguments}
        permissions = (name for name, norm in program.norms.items() if norm.modality == "permit")
        values = {}
        for name, value in program.values.items():
            pros = {arguments[argument.text] for argument in value.pros}
            cons = {arguments[argument.text] for argument in value.cons}
            values[name] = pros, cons
        return cls(
            norms=rulings,
            permissions=frozenset(permissions),
            deadlines=frozenset(circuit.deadlines),
            arguments=arguments,
            facts={name: slots[vertex] for name, vertex in circuit.facts.items()},
            values=values,
        )


class Verdict:
    """The result for one situation: each norm's status, each argument's label, and the cost.

    Call a `Judge` or a `Monitor` to get one. `verdict[name]` is a norm's `Ruling`, and iterating
    over a verdict gives the norms' names. A verdict can be compared and pickled. It never changes,
    so the judge hands out the same one when a situation comes again.

    Args:
        layout: Where each name of the program is found in `state`.
        state: The engine's result, with a byte for each condition, label and ruling.
        costs: The cost of each violated norm, by name. No other norm is in it.
    """

    __slots__ = ("_cost", "_costs", "_in_doubt", "_layout", "_state")
    _in_doubt: tuple[str, ...]  # set when it is first asked for

    def __init__(self, layout: Layout, state: bytes, costs: Mapping[str, float]) -> None:
        self._layout = layout
        self._state = state
        self._costs = costs
        self._cost = 0.0
        for cost in costs.values():  # not `sum`, whose rounding differs from an audit's
            self._cost += cost

    @property
    def cost(self) -> float:
        """The total cost: the sum of weight times degree over the violated norms."""
        return self._cost

    @property
    def violations(self) -> tuple[str, ...]:
        """The names of the violated norms."""
        return tuple(self._costs)

    @property
    def in_doubt(self) -> tuple[str, ...]:
        """The names of the norms for which a missing reading or a tie could hide a violation."""
        try:
            return self._in_doubt
        except AttributeError:
            names = []
            for name, slot in self._layout.norms.items():
                byte = self._state[slot]
                # Testing the byte first spares making a `Ruling` for most norms.
                is_suspect = byte & UNKNOWN_BIT or (byte & STATUS_BITS) == _UNDECIDED
                if is_suspect and self[name].in_doubt:
                    names.append(name)
            self._in_doubt = tuple(names)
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
        """Return the ruling on the norm of this name.

        Raises:
            UnknownNameError: If no norm has that name. It is a `NormError` and a `KeyError`.
        """
        try:
            byte = self._state[self._layout.norms[norm]]
        except (KeyError, TypeError):
            raise self._no_such_norm(norm) from None
        status = STATUSES[byte & STATUS_BITS]
        has_deadline = norm in self._layout.deadlines
        if has_deadline:
            kept = {"complied": True, "violated": False}.get(status)
        elif status == "inactive" or norm in self._layout.permissions:
            kept = None
        else:
            kept = bool(byte & KEPT_BIT)
        cost = self._costs.get(norm, 0.0)
        return Ruling(status, kept, bool(byte & UNKNOWN_BIT), cost, has_deadline)

    def _no_such_norm(self, name: object) -> UnknownNameError:
        """Make the error for looking up something that is not the name of a norm."""
        if not isinstance(name, str):
            help = "give one norm's name, as a string; `verdict.norms` has every ruling"
            return UnknownNameError(f"no norm is named `{name}`", help)
        if name in self._layout.arguments:
            help = "its label is in `verdict.arguments`"
            return UnknownNameError(f"`{name}` is an argument, not a norm", help)
        return UnknownNameError.among(name, "norm", self._layout.norms)

    def __contains__(self, norm: object) -> bool:
        return norm in self._layout.norms

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.norms)

    @property
    def norms(self) -> dict[str, Ruling]:
        """Each norm's `Ruling`, by name."""
        return {name: self[name] for name in self}

    @property
    def arguments(self) -> dict[str, Label]:
        """Each argument's label, by name: `"in"`, `"out"`, `"undecided"` or `"absent"`."""
        return {
            name: LABELS[self._state[slot] & VALUE_BITS]
            for name, slot in self._layout.arguments.items()
        }

    @property
    def facts(self) -> dict[str, bool | None]:
        """The truth of each flag and each top-level derived fact, by name. None is unknown."""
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
        """Each value's score: the share of its accepted arguments that are pro, or 0.5 if none."""
        return {name: share_of_pros(*tally) for name, tally in self.tallies.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the `cost`, `norms`, `arguments` and `values`, as in `norm status --json`."""
        return {
            "cost": self.cost,
            "norms": {name: ruling.to_dict() for name, ruling in self.norms.items()},
            "arguments": self.arguments,
            "values": self.values,
        }

    def with_missed(self, duties: Mapping[str, int], weights: Mapping[str, float]) -> "Verdict":
        """Return a copy in which some norms with deadlines are violated by further missed duties.

        A monitor uses this where one step misses several duties of a norm, each at its own cost.

        Args:
            duties: For each of those norms, the number of missed duties to add.
            weights: For each of those norms, the cost of one missed duty.
        """
        state = bytearray(self._state)
        costs = dict(self._costs)
        for name, newly_missed in duties.items():
            slot = self._layout.norms[name]
            state[slot] = (state[slot] & UNKNOWN_BIT) | VIOLATED
            already_missed = round(costs.get(name, 0.0) / weights[name])
            costs[name] = weights[name] * (already_missed + newly_missed)
        in_order = {name: costs[name] for name in self._layout.norms if name in costs}
        return Verdict(self._layout, bytes(state), in_order)

    def inactive_among(self, norms: Iterable[str]) -> list[str]:
        """Pick out the norms that do not apply in this situation.

        Args:
            norms: The names of some of the program's norms.

        Returns:
            Those of the names whose status is `"inactive"`, in the same order.
        """
        slots = self._layout.norms
        state = self._state
        return [name for name in norms if (state[slots[name]] & STATUS_BITS) == _INACTIVE]

    def with_marks(self, norms: Iterable[str]) -> "Verdict":
        """Mark some norms as `unknown`: a missing reading could change the verdict on them.

        Args:
            norms: The names of the norms to mark, beside any that are marked already.

        Returns:
            A copy with those marks, and with the same statuses and costs.
        """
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

        norms = []
        for name, ruling in self.norms.items():
            status = f"{ruling.status} (unknown)" if ruling.unknown else ruling.status
            norms.append((name, status, f"{ruling.cost:g}" if ruling.cost else None))
        present = [(name, label) for name, label in self.arguments.items() if label != "absent"]
        return notebook.page(
            notebook.table(["norm", "status", "cost"], norms),
            notebook.table(["argument", "label"], present),
            notebook.text(f"total cost: {self.cost:g}"),
        )

    def __repr__(self) -> str:
        statuses = {name: ruling.status for name, ruling in self.norms.items()}
        unknown = f", unknown={self.unknown}" if self.unknown else ""
        return f"Verdict({statuses}, cost={self.cost}{unknown})"
