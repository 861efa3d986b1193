"""`prefer` lines with a `when`, as gates that say who is preferred to whom in a situation.

A *gate* is an `and`, an `or` or a `not` in the program's circuit, and a *vertex* is the number of a
condition there. A `Rivalry` belongs to one attack: its `losers` are the stakeholders that hold the
attacker, and its `winners` are those that hold the target and could outrank them all.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from norms_dsl.circuit.graph import Gate
from norms_dsl.graphs import strong_components
from norms_dsl.program import Rivalry
from norms_dsl.source import Span
from norms_dsl.syntax.statements import Ranking

PREFER = "\nprefer"  # stands in for these gates' stakeholder, and cannot be a name


class _Link(NamedTuple):
    """One `high > low` of a `prefer` line, which holds where the vertex `condition` is true."""

    low: str
    condition: int
    span: Span


class PreferenceGates:
    """Builds the gates that say whether one stakeholder is preferred to another.

    Preference is transitive: `a` is preferred to `c` where a chain of lines that all hold leads
    from `a` down to `c`.

    Args:
        lines: The `prefer` lines.
        conditions: For each line, the vertex that is true where it holds.
        add: Adds a gate to the circuit, and returns its number.
    """

    def __init__(
        self, lines: Sequence[Ranking], conditions: Sequence[int], add: Callable[[Gate], int]
    ) -> None:
        self._add = add
        self._gates: dict[tuple[str, str], int] = {}  # by the higher and the lower stakeholder
        self._links: dict[str, list[_Link]] = defaultdict(list)  # by the higher stakeholder
        for line, condition in zip(lines, conditions, strict=True):
            for high, low in line.steps:
                self._links[high].append(_Link(low, condition, line.span))

    def guard(self, rivalry: Rivalry) -> int:
        """Build the condition under which an attack counts: no winner outranks all the losers."""
        span = self._links[rivalry.winners[0]][0].span
        wins = []
        for winner in rivalry.winners:
            above_each = [self._prefers(winner, loser) for loser in rivalry.losers]
            wins.append(self._add(Gate("and", above_each, span)))
        is_dropped = self._add(Gate("or", wins, span))
        return self._add(Gate("not", [is_dropped], span, written="prefer"))

    def cycles(self) -> Iterator[int]:
        """For each stakeholder on a cycle of lines, build the condition that it is above itself."""

        def below(name: str) -> list[str]:
            return [link.low for link in self._links[name]]

        for component in strong_components(list(self._links), below):
            if len(component) > 1 or component[0] in below(component[0]):
                yield from (self._prefers(name, name) for name in component)

    def _prefers(self, high: str, low: str) -> int:
        """Return the gate that is true where `high` is preferred to `low`, built on first use.

        It is the `or`, over the links from `high`, of: the link holds, and it leads to `low` or to
        a stakeholder that is preferred to `low`.
        """
        unwired: list[tuple[str, Gate]] = []  # new gates, whose operands are still to be added
        span = self._links[high][0].span

        def gate_of(name: str) -> int:
            if (name, low) not in self._gates:
                gate = Gate("or", [], span, name=f"{name!r} > {low!r}", stakeholder=PREFER)
                self._gates[name, low] = self._add(gate)
                unwired.append((name, gate))
            return self._gates[name, low]

        result = gate_of(high)
        for name, gate in unwired:  # the list grows as the loop meets further stakeholders
            for link in self._links[name]:
                condition = link.condition
                if link.low != low:
                    condition = self._add(Gate("and", [condition, gate_of(link.low)], link.span))
                gate.operands.append(condition)
        return result
