"""`prefer` lines with a `when`, as gates that say who is preferred to whom in a situation."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from norms_dsl.circuit.graph import Gate
from norms_dsl.graphs import strong_components
from norms_dsl.program import Rivalry
from norms_dsl.source import Span
from norms_dsl.syntax.statements import Ranking

PREFER = "\nprefer"  # stands in for these gates' stakeholder, and cannot be a name


class PreferenceGates:
    """`conditions` has a vertex for each of the `lines`, and `add` gives a gate its number."""

    def __init__(
        self, lines: Sequence[Ranking], conditions: Sequence[int], add: Callable[[Gate], int]
    ) -> None:
        self._add, self._made = add, dict[tuple[str, str], int]()
        self._steps: dict[str, list[tuple[str, int, Span]]] = defaultdict(list)
        for line, condition in zip(lines, conditions, strict=True):
            for high, low in line.steps:
                self._steps[high].append((low, condition, line.span))

    def guard(self, rivalry: Rivalry) -> int:
        """The condition under which an attack with this rivalry counts."""
        span = self._steps[rivalry.winners[0]][0][-1]
        wins = [
            self._add(Gate("and", [self._prefers(winner, x) for x in rivalry.losers], span))
            for winner in rivalry.winners
        ]
        return self._add(Gate("not", [self._add(Gate("or", wins, span))], span, "prefer"))

    def cycles(self) -> Iterator[int]:
        """For each stakeholder on a cycle of lines, the condition that it is above itself."""

        def below(name: str) -> list[str]:
            return [low for low, _, _ in self._steps[name]]

        for component in strong_components(list(self._steps), below):
            if component[1:] or component[0] in below(component[0]):
                yield from (self._prefers(name, name) for name in component)

    def _prefers(self, high: str, low: str) -> int:
        """True where a line puts `high` just above `low`, or above one that is preferred to it."""
        unwired: list[tuple[str, Gate]] = []
        span = self._steps[high][0][-1]

        def gate_of(name: str) -> int:
            if (name, low) not in self._made:
                gate = Gate("or", [], span, name=f"{name!r} > {low!r}", stakeholder=PREFER)
                self._made[name, low] = self._add(gate)
                unwired.append((name, gate))
            return self._made[name, low]

        first = gate_of(high)
        for name, gate in unwired:
            for middle, condition, at in self._steps[name]:
                if middle != low:
                    condition = self._add(Gate("and", [condition, gate_of(middle)], at))
                gate.operands.append(condition)
        return first
