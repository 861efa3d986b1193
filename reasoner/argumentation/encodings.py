"""Dung's definitions as ground ASP programs. Each function adds the rules of one definition.

clingo's grounder would take longer than most searches, so the rules are written out, a few for each
argument, in its aspif format. An atom is a positive number, and its negation is minus that number.
A literal is either of those.
"""

from collections.abc import Callable, Iterable, Sequence

from reasoner.argumentation.graph import Graph

# The modifiers of clingo's domain heuristic, by their codes in aspif.
SIGN = 1  # which value to try first for an atom
INIT = 3  # the atom's first activity score, which lasts until conflicts raise those of others
TRUE = 4  # the value to try first, and also that the atom is always decided first


class Program:
    """The ground rules that some `definitions` give for a graph. `str` gives them as aspif.

    An answer set is a set of arguments, and shows their numbers. Each of the following lists has
    an atom for every argument.

    Attributes:
        inside: The argument is in the set.
        unattacked: No member of the set attacks it.
        defended: The set attacks each of its attackers.
        out_of_range: It is neither in the set nor attacked by it.
    """

    def __init__(self, graph: Graph, *definitions: "Definition") -> None:
        self.graph = graph
        self._lines = ["asp 1 0 0"]
        self._atom_count = 0
        self.inside = self.new_atoms()
        self.unattacked = self.new_atoms()
        self.defended = self.new_atoms()
        self.out_of_range = self.new_atoms()
        for definition in definitions:
            definition(self)
        self.show(self.inside, range(len(graph)))

    def new_atoms(self) -> list[int]:
        """Return a new atom for each argument."""
        first = self._atom_count + 1
        self._atom_count += len(self.graph)
        return list(range(first, self._atom_count + 1))

    def choose(self, atoms: Sequence[int]) -> None:
        """Add the choice rule `{atoms}.`, which lets each of them be true or false."""
        self._lines.append(f"1 1 {_with_length(atoms)} 0 0")

    def derive(self, atom: int, body: Sequence[int]) -> None:
        """Add the rule `atom :- body.`"""
        self._lines.append(f"1 0 1 {atom} 0 {_with_length(body)}")

    def either(self, first: int, second: int) -> None:
        """Add the disjunction `first ; second.`"""
        self._lines.append(f"1 0 2 {first} {second} 0 0")

    def forbid(self, body: Sequence[int]) -> None:
        """Add the constraint `:- body.`, so that these literals are never all true."""
        self._lines.append(f"1 0 0 0 {_with_length(body)}")

    def prefer(self, atoms: Iterable[int], value: bool, modifier: int = SIGN) -> None:
        """Add a heuristic for each atom, with the `modifier` `SIGN`, `INIT` or `TRUE`.

        Its bias is 1 if `value` is true, and otherwise -1. Under `SIGN`, the solver then tries the
        atom with this value first.
        """
        bias = 1 if value else -1
        self._lines += (f"7 {modifier} {atom} {bias} 0 0" for atom in atoms)

    def show(self, literals: Iterable[int], numbers: Iterable[int]) -> None:
        """Have an answer set show each of the `numbers` whose literal is true in it."""
        pairs = zip(literals, map(str, numbers), strict=True)
        self._lines += (f"4 {len(text)} {text} 1 {literal}" for literal, text in pairs)

    def __str__(self) -> str:
        return "\n".join([*self._lines, "0", ""])


Definition = Callable[[Program], None]


def conflict_free(program: Program) -> None:
    """Choose a set in which no member attacks a member."""
    inside, unattacked = program.inside, program.unattacked
    program.choose(inside)
    for argument, attackers in enumerate(program.graph):
        program.derive(unattacked[argument], [-inside[attacker] for attacker in attackers])
        program.forbid([inside[argument], -unattacked[argument]])


def admissible(program: Program) -> None:
    """Choose a conflict-free set that defends its members."""
    conflict_free(program)
    unattacked, defended = program.unattacked, program.defended
    for argument, attackers in enumerate(program.graph):
        program.derive(defended[argument], [-unattacked[attacker] for attacker in attackers])
        program.forbid([program.inside[argument], -defended[argument]])


def complete(program: Program) -> None:
    """Choose an admissible set that holds every argument that it defends."""
    admissible(program)
    for defended, inside in zip(program.defended, program.inside, strict=True):
        program.forbid([defended, -inside])


def stable(program: Program) -> None:
    """Choose a conflict-free set that attacks every argument that it leaves out."""
    conflict_free(program)
    for unattacked, inside in zip(program.unattacked, program.inside, strict=True):
        program.forbid([unattacked, -inside])


def ranges(program: Program) -> None:
    """Derive `out_of_range` for the set that another definition chooses."""
    for argument, out_of_range in enumerate(program.out_of_range):
        program.derive(out_of_range, [-program.inside[argument], program.unattacked[argument]])


def preferred(program: Program) -> None:
    """Define the preferred extensions as minimal models, after Sakama and Rienstra.

    Each argument is upheld, doubted or both; both means undecided. The models are the admissible
    labellings, and the minimal ones decide as much as can be decided. Unlike a heuristic, this
    stays right under constraints and cautious reasoning.
    """
    upheld = program.unattacked
    doubted = program.new_atoms()
    for argument, attackers in enumerate(program.graph):
        program.either(upheld[argument], doubted[argument])
        for attacker in attackers:
            program.derive(doubted[argument], [upheld[attacker]])
        program.derive(upheld[argument], [doubted[attacker] for attacker in attackers])
        program.derive(program.inside[argument], [-doubted[argument]])


def _with_length(literals: Sequence[int]) -> str:
    """Write a list as aspif does: its length, and then its items."""
    return f"{len(literals)} {' '.join(map(str, literals))}" if literals else "0"
