"""Whether a set of arguments is an extension, and if not, why not.

A *flaw* is a sentence that says why not. An *evident* flaw is one that takes polynomial time to
find, and is checked here from the definitions, with no ASP encoding involved. Maximality and the
ideal extension take a solver. The *range* of a set is its members and all that they attack.
"""

from collections.abc import Collection, Sequence

from norms_dsl.caching import cached_property
from reasoner.argumentation.decomposition import Solver
from reasoner.argumentation.formats.writing import spell
from reasoner.argumentation.graph import Extension, Graph, attacked_by, defended_where, reduced
from reasoner.argumentation.semantics import RangeSearch, SemiStable, Stage

_MOST_SHOWN = 20  # members of a set, in a message


def flaw_in(members: Extension, semantics: str, graph: Graph, names: Sequence[str]) -> str | None:
    """Return why a set is not an extension, or None if it is one."""
    return Candidate(members, graph, names).flaw(semantics)


def show_set(members: Collection[int], names: Sequence[str]) -> str:
    """Write a set of arguments for a message, as in `{a, b}`. A long one is cut short."""
    shown = [spell(names[member]) for member in sorted(members)[:_MOST_SHOWN]]
    if len(members) > _MOST_SHOWN:
        shown.append(f"and {len(members) - _MOST_SHOWN} more")
    return "{" + ", ".join(shown) + "}"


class Candidate:
    """A set of arguments that may be an extension. Each check returns a flaw, or None.

    Args:
        members: The numbers of the arguments in the set.
        graph: The attackers of each argument.
        names: The name of each argument, for the messages.
    """

    def __init__(self, members: Extension, graph: Graph, names: Sequence[str]) -> None:
        self._members = members
        self._graph = graph
        self._names = names

    @cached_property
    def attacked(self) -> set[int]:
        """The arguments that the set attacks."""
        return attacked_by(self._members, self._graph)

    @cached_property
    def _defended(self) -> set[int]:
        """The arguments all of whose attackers the set attacks."""
        return defended_where(self.attacked, self._graph)

    def flaw(self, semantics: str) -> str | None:
        """Return why the set is not an extension under this semantics, or None if it is one."""
        return self.evident_flaw(semantics) or self._flaw_by_solver(semantics)

    def evident_flaw(self, semantics: str) -> str | None:
        """Make only those checks of `flaw` that need no solver. `semantics` may be "admissible"."""
        admissible = [self._check_conflict_free, self._check_defends_members]
        complete = [*admissible, self._check_holds_defended]
        checks = {
            "stage": [self._check_conflict_free],
            "stable": [self._check_conflict_free, self._check_full_range],
            "admissible": admissible,
            "grounded": [*complete, self._check_least],
        }
        for check in checks.get(semantics, complete):
            if flaw := check():
                return flaw
        return None

    def _check_conflict_free(self) -> str | None:
        """Check that no member attacks a member."""
        target = min(self._members & self.attacked, default=None)
        if target is None:
            return None
        attacker = min(self._members.intersection(self._graph[target]))
        if attacker == target:
            return f"its member {self._name(target)} attacks itself"
        return f"its members conflict: {self._name(attacker)} attacks {self._name(target)}"

    def _check_defends_members(self) -> str | None:
        """Check that the set attacks every attacker of its members."""
        member = min(self._members - self._defended, default=None)
        if member is None:
            return None
        attacker = self._name(min(set(self._graph[member]) - self.attacked))
        return (
            f"{attacker} attacks its member {self._name(member)}, and no member attacks {attacker}"
        )

    def _check_holds_defended(self) -> str | None:
        """Check that the set holds every argument that it defends."""
        left_out = min(self._defended - self._members, default=None)
        if left_out is None:
            return None
        why = "which it defends" if self._graph[left_out] else "which nothing attacks"
        return f"it leaves out {self._name(left_out)}, {why}"

    def _check_full_range(self) -> str | None:
        """Check that a conflict-free set attacks every argument outside it."""
        if len(self._members) + len(self.attacked) == len(self._graph):
            return None
        outside_range = next(
            argument
            for argument in range(len(self._graph))
            if argument not in self._members and argument not in self.attacked
        )
        return f"it neither holds nor attacks {self._name(outside_range)}"

    def _check_least(self) -> str | None:
        """Check that a complete extension is the least one, which is the grounded extension."""
        grounded, _ = reduced(self._graph)
        if surplus := self._members - grounded:
            smaller = show_set(grounded, self._names)
            return f"the smaller set {smaller} is complete too, without {self._name(min(surplus))}"
        return None

    def _flaw_by_solver(self, semantics: str) -> str | None:
        """Make the checks that need a solver, on a set that has no evident flaw."""
        if semantics == "preferred":
            return self._check_maximal()
        if semantics == "ideal":
            return self._check_ideal()
        if semantics in ("semi-stable", "stage"):
            return self._check_maximal_range(semantics)
        return None

    def _check_maximal(self) -> str | None:
        """Check that no admissible set strictly includes this complete extension."""
        preferred = Solver(self._graph, "preferred", self._members).some
        assert preferred is not None
        return None if preferred == self._members else self._show_larger(preferred, "admissible")

    def _check_ideal(self) -> str | None:
        """Check that the set equals the ideal extension."""
        ideal = Solver(self._graph, "ideal").some
        assert ideal is not None
        if surplus := self._members - ideal:
            shown = show_set(ideal, self._names)
            return f"the ideal extension is {shown}, without {self._name(min(surplus))}"
        return None if ideal == self._members else self._show_larger(ideal, "the ideal extension")

    def _check_maximal_range(self, semantics: str) -> str | None:
        """Check that no complete set (for stage, no conflict-free set) has a larger range."""
        if self._check_full_range() is None:
            return None
        base = Stage.base if semantics == "stage" else SemiStable.base
        wider = RangeSearch(self._graph, base).wider(self._members)
        if wider is None:
            return None
        gained = min((wider | attacked_by(wider, self._graph)) - self._members - self.attacked)
        shown = show_set(wider, self._names)
        return f"{shown} has a larger range: it also holds or attacks {self._name(gained)}"

    def _show_larger(self, superset: Extension, description: str) -> str:
        """Say that a strict superset of the set fits the `description`, and what it adds."""
        flaw = f"the larger set {show_set(superset, self._names)} is {description}"
        if self._members:
            flaw += f": it adds {show_set(superset - self._members, self._names)}"
        return flaw

    def _name(self, argument: int) -> str:
        return f"`{self._names[argument]}`"
