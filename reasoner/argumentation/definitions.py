"""Whether a set is an extension, and why not.

What takes polynomial time is checked here from the definitions, with no encoding involved.
Maximality and the ideal extension take a solver.
"""

from collections.abc import Collection, Sequence

from norms_dsl.caching import cached_property
from reasoner.argumentation.decomposition import Solver
from reasoner.argumentation.formats.writing import spell
from reasoner.argumentation.graph import Extension, Graph, attacked_by, defended_where, reduced
from reasoner.argumentation.semantics import Ranges, SemiStable, Stage

_MOST_SHOWN = 20


def flaw_in(members: Extension, semantics: str, graph: Graph, names: Sequence[str]) -> str | None:
    return Candidate(members, graph, names).flaw(semantics)


def show_set(members: Collection[int], names: Sequence[str]) -> str:
    shown = [spell(names[x]) for x in sorted(members)[:_MOST_SHOWN]]
    shown += [f"and {len(members) - _MOST_SHOWN} more"] if len(members) > _MOST_SHOWN else []
    return "{" + ", ".join(shown) + "}"


class Candidate:
    """A set of arguments. Each check gives the reason that it fails, or None."""

    def __init__(self, members: Extension, graph: Graph, names: Sequence[str]) -> None:
        self._members, self._graph, self._names = members, graph, names

    @cached_property
    def attacked(self) -> set[int]:
        return attacked_by(self._members, self._graph)

    @cached_property
    def _defended(self) -> set[int]:
        return defended_where(self.attacked, self._graph)

    def flaw(self, semantics: str) -> str | None:
        return self.evident_flaw(semantics) or self._hidden_flaw(semantics)

    def evident_flaw(self, semantics: str) -> str | None:
        """The part of `flaw` that needs no solver. `semantics` may also be `admissible`."""
        checks = {
            "stage": [self._conflict],
            "admissible": [self._conflict, self._undefended],
            "stable": [self._conflict, self._unattacked],
            "grounded": [self._conflict, self._undefended, self._left_out, self._ungrounded],
        }.get(semantics, [self._conflict, self._undefended, self._left_out])
        return next(filter(None, (check() for check in checks)), None)

    def _conflict(self) -> str | None:
        for x in sorted(self._members & self.attacked):
            attacker = min(self._members.intersection(self._graph[x]))
            if attacker == x:
                return f"its member {self._name(x)} attacks itself"
            return f"its members conflict: {self._name(attacker)} attacks {self._name(x)}"
        return None

    def _undefended(self) -> str | None:
        if (x := min(self._members - self._defended, default=None)) is None:
            return None
        y = self._name(min(set(self._graph[x]) - self.attacked))
        return f"{y} attacks its member {self._name(x)}, and no member attacks {y}"

    def _left_out(self) -> str | None:
        if (x := min(self._defended - self._members, default=None)) is None:
            return None
        why = "which it defends" if self._graph[x] else "which nothing attacks"
        return f"it leaves out {self._name(x)}, {why}"

    def _unattacked(self) -> str | None:
        """For a set with no conflict."""
        if len(self._members) + len(self.attacked) == len(self._graph):
            return None
        x = next(
            x for x in range(len(self._graph)) if x not in self._members and x not in self.attacked
        )
        return f"it neither holds nor attacks {self._name(x)}"

    def _ungrounded(self) -> str | None:
        grounded, _ = reduced(self._graph)
        if surplus := self._members - grounded:
            smaller = show_set(grounded, self._names)
            return f"the smaller set {smaller} is complete too, without {self._name(min(surplus))}"
        return None

    def _hidden_flaw(self, semantics: str) -> str | None:
        """For a set with no evident flaw."""
        members, graph = self._members, self._graph
        if semantics in ("preferred", "ideal"):
            other = Solver(graph, semantics, members if semantics == "preferred" else ()).some
            assert other is not None
            if surplus := members - other:
                ideal = show_set(other, self._names)
                return f"the ideal extension is {ideal}, without {self._name(min(surplus))}"
            if other != members:
                kind = "admissible" if semantics == "preferred" else "the ideal extension"
                added = show_set(other - members, self._names)
                larger = f"the larger set {show_set(other, self._names)} is {kind}"
                return f"{larger}: it adds {added}" if members else larger
        elif semantics in ("semi-stable", "stage") and self._unattacked():
            base = Stage.base if semantics == "stage" else SemiStable.base
            if (wider := Ranges(graph, base).wider(members)) is not None:
                gain = min((wider | attacked_by(wider, graph)) - members - self.attacked)
                other_set = show_set(wider, self._names)
                return (
                    f"{other_set} has a larger range: it also holds or attacks {self._name(gain)}"
                )
        return None

    def _name(self, x: int) -> str:
        return f"`{self._names[x]}`"
