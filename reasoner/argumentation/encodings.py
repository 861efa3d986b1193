"""Dung's definitions as ground programs. Each function adds the rules of one definition.

clingo's grounder would take longer than most searches, so the rules are written out, a few for each
argument, in its aspif format. An atom is a number, and its negation is minus that.
"""

from collections.abc import Callable, Iterable, Sequence

from reasoner.argumentation.graph import Graph

# What a heuristic sets for an atom: the value to try first; its activity until conflicts raise that
# of others; or both the value and that it is always decided first.
SIGN, INIT, TRUE = 1, 3, 4


class Program:
    """The rules for a graph. Each of these has an atom for every argument x:

    `inside[x]`      x is in the set
    `unattacked[x]`  no member attacks x
    `defended[x]`    a member attacks each attacker of x
    `beyond[x]`      x is outside the range: neither inside, nor attacked
    """

    def __init__(self, graph: Graph, *definitions: "Definition") -> None:
        self.graph, self._lines, self._atoms = graph, ["asp 1 0 0"], 0
        self.inside, self.unattacked, self.defended, self.beyond = (self.atoms() for _ in range(4))
        for definition in definitions:
            definition(self)
        self.show(self.inside, range(len(graph)))

    def atoms(self) -> list[int]:
        """A new atom for each argument."""
        self._atoms += len(self.graph)
        return list(range(self._atoms - len(self.graph) + 1, self._atoms + 1))

    def choose(self, atoms: Sequence[int]) -> None:
        self._lines.append(f"1 1 {_counted(atoms)} 0 0")

    def derive(self, atom: int, body: Sequence[int]) -> None:
        self._lines.append(f"1 0 1 {atom} 0 {_counted(body)}")

    def either(self, one: int, other: int) -> None:
        self._lines.append(f"1 0 2 {one} {other} 0 0")

    def forbid(self, body: Sequence[int]) -> None:
        self._lines.append(f"1 0 0 0 {_counted(body)}")

    def prefer(self, atoms: Iterable[int], value: bool, how: int = SIGN) -> None:
        """Have the solver try these atoms with this value first."""
        self._lines += (f"7 {how} {atom} {1 if value else -1} 0 0" for atom in atoms)

    def show(self, atoms: Iterable[int], numbers: Iterable[int]) -> None:
        texts = zip(atoms, map(str, numbers), strict=True)
        self._lines += (f"4 {len(text)} {text} 1 {atom}" for atom, text in texts)

    def __str__(self) -> str:
        return "\n".join([*self._lines, "0", ""])


Definition = Callable[[Program], None]


def conflict_free(p: Program) -> None:
    """No member attacks a member."""
    p.choose(p.inside)
    for x, attackers in enumerate(p.graph):
        p.derive(p.unattacked[x], [-p.inside[y] for y in attackers])
        p.forbid([p.inside[x], -p.unattacked[x]])


def admissible(p: Program) -> None:
    """A conflict-free set that defends its members."""
    conflict_free(p)
    for x, attackers in enumerate(p.graph):
        p.derive(p.defended[x], [-p.unattacked[y] for y in attackers])
        p.forbid([p.inside[x], -p.defended[x]])


def complete(p: Program) -> None:
    """An admissible set that holds all that it defends."""
    admissible(p)
    for defended, inside in zip(p.defended, p.inside, strict=True):
        p.forbid([defended, -inside])


def stable(p: Program) -> None:
    """A conflict-free set that attacks all that it leaves out."""
    conflict_free(p)
    for unattacked, inside in zip(p.unattacked, p.inside, strict=True):
        p.forbid([unattacked, -inside])


def ranges(p: Program) -> None:
    """Beside another definition: a set's range is its members, and all that they attack."""
    for x, beyond in enumerate(p.beyond):
        p.derive(beyond, [-p.inside[x], p.unattacked[x]])


def preferred(p: Program) -> None:
    """Preferred extensions as minimal models, after Sakama and Rienstra.

    Each argument is upheld, doubted or both; both means undecided. The models are the admissible
    labellings, and the minimal ones decide as much as can be decided. Unlike a heuristic, this
    stays right under constraints and cautious reasoning.
    """
    upheld, doubted = p.unattacked, p.atoms()
    for x, attackers in enumerate(p.graph):
        p.either(upheld[x], doubted[x])
        for y in attackers:
            p.derive(doubted[x], [upheld[y]])
        p.derive(upheld[x], [doubted[y] for y in attackers])
        p.derive(p.inside[x], [-doubted[x]])


def _counted(literals: Sequence[int]) -> str:
    return f"{len(literals)} {' '.join(map(str, literals))}" if literals else "0"
