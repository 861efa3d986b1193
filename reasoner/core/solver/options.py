"""Searching with clingo among all values of some flags and choices, for advice on many options.

An *option* gives a value to each *chosen* input, while all other facts stay fixed. The vertices of
the circuit that depend on the chosen inputs are solved as one block, under `encodings/options.lp`.

Some of those are *external*: clingo does not compute them. They are the atoms (flags, comparisons
and what history supplies), and the proxy attackers of preferred semantics. They start free. Each
answer is checked against the engine's *state*, which has every vertex's true byte for that option,
and clingo is told the true values. So the search is refined until its answers are right.

A *literal* is clingo's number for a ground atom, and is negative for its negation.

The *circuit* is the rules as a graph of numbered *vertices*. A *proxy attacker* stands in for all
the attackers of a norm or an argument. A norm is *marked* if a missing reading could change whether
it is violated. `circuit.states_of(norm)` gives the atoms that describe a norm's duties, such as
whether one is overdue.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from clingo import Function, Number, Symbol

from norms_dsl.circuit import Atom, Circuit, Gate, Node, Vertex, readers_of
from norms_dsl.circuit.asp import facts_of
from norms_dsl.graphs import reachable
from norms_dsl.syntax.expressions import Expr, Name, all_operands_of, walk
from reasoner.core.blocks.preferred import PROXY
from reasoner.core.encodings import encoding
from reasoner.core.engine import Engine
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import DOUBT_BIT, OUT_DOUBT_BIT, UNKNOWN_BIT, VALUE_BITS
from reasoner.io.asp import ground, in_clingo
from reasoner.io.time_limit import check_time

Picks = tuple[int, ...]  # for each chosen input, the place of its value


class _Causes(NamedTuple):
    """What fixes the value of an external vertex.

    Attributes:
        inputs: The places of the chosen inputs that it reads itself.
        vertices: The vertices that it depends on, and that vary with the option.
    """

    inputs: set[int]
    vertices: list[int]


class OptionSearch:
    """Finds options that meet the program's assumptions, and in which given literals are true.

    Args:
        engine: The engine of the rules.
        sizes: The chosen inputs, each with its number of values.
        overrides: The operator's overrides.
        state_of: Gives the engine's state for an option.

    Attributes:
        broken: For each ban or duty that the choice can affect, a literal that is true where the
            norm is violated or in doubt.
    """

    def __init__(
        self,
        engine: Engine,
        sizes: Mapping[str, int],
        overrides: Overrides,
        state_of: Callable[[Picks], bytes],
    ) -> None:
        self._circuit = engine.partition.circuit
        self._slots = engine.partition.slots
        self._state_of = state_of
        # For an atom that describes a norm's duties, the vertices that decide its value.
        self._duty_causes: dict[int, list[int]] = {}
        # For a norm that history may mark unknown, the chosen inputs that decide that, and the slot
        # of its ruling.
        self._marks: dict[int, tuple[set[int], int]] = {}
        self._told: set[tuple[int, ...]] = set()  # the cases whose true values clingo has been told
        self._checked: set[Picks] = set()
        self._literals: dict[tuple[str, tuple[int, ...]], int] = {}

        reads = self._trace_inputs(engine, {name: place for place, name in enumerate(sizes)})
        varying = self._varying(reads)
        self._causes = {
            vertex: _Causes(
                reads[vertex], [cause for cause in self._under(vertex) if cause in varying]
            )
            for vertex in varying
            if self._is_external(vertex)
        }
        members = [vertex for vertex in varying if vertex not in self._causes]
        given, duties = self._ground(members, sizes, overrides)

        self._never = self.new_switch()
        self.rule_out([self._never])
        self.broken = {name: self._literal("broken", vertex) for name, vertex in duties.items()}
        # What does not vary has the same value under every option, so take it from the first.
        state = state_of((0,) * len(sizes))
        for fixed in given - self._causes.keys():
            for literal in self._having(fixed, state):
                self.rule_out([-literal])

    def _trace_inputs(self, engine: Engine, places: Mapping[str, int]) -> dict[int, set[int]]:
        """Return the places of the chosen inputs that each vertex reads itself.

        For the norms with deadlines, this also fills in `_duty_causes` and `_marks`.
        """
        circuit = self._circuit
        reads = {
            number: set(_read_by(vertex, places, engine))
            for number, vertex in enumerate(circuit.vertices)
        }
        # History matches a norm's duties with the step, and marks it, by all that the norm reads.
        by_norm = {name: _read_by_duties(name, reads, places, engine) for name in circuit.deadlines}
        for name, inputs in by_norm.items():
            causes = _causes_of_duties(name, circuit)
            if causes is None:
                reads |= dict.fromkeys(circuit.states_of(name), inputs)
            else:
                self._duty_causes |= dict.fromkeys(circuit.states_of(name), causes)
            if inputs and name in engine.doubtful_norms:
                self._marks[circuit.nodes[name]] = inputs, engine.layout.norms[name]
        return reads

    def _varying(self, reads: Mapping[int, set[int]]) -> Collection[int]:
        """Return the vertices that depend on a chosen input, given those that each `reads`."""
        readers = readers_of(self._circuit)
        for atom, causes in self._duty_causes.items():
            for vertex in causes:
                readers[vertex].append(atom)
        return reachable(
            (vertex for vertex, inputs in reads.items() if inputs), readers.__getitem__
        )

    def _ground(
        self, members: list[int], sizes: Mapping[str, int], overrides: Overrides
    ) -> tuple[set[int], dict[str, int]]:
        """Ground the block whose `members` are the vertices that clingo computes.

        Returns:
            The vertices that are the block's inputs; and the vertex of each ban or duty in it.
        """
        circuit = self._circuit
        watched = {vertex for causes in self._causes.values() for vertex in causes.vertices}
        operands = {operand for member in members for operand in circuit.operands(member)}
        needed = operands | watched | set(circuit.assumptions)
        given = needed.difference(members) | self._causes.keys()
        vertices = {member: circuit.vertices[member] for member in members}
        nodes = {number: node for number, node in vertices.items() if isinstance(node, Node)}
        duties = {
            node.name: number
            for number, node in nodes.items()
            if node.modality in ("forbid", "oblige")
        }

        facts = [f"option({place},0..{size - 1})." for place, size in enumerate(sizes.values())]
        for number, vertex in vertices.items():
            facts += facts_of(number, vertex, int)
        facts += (f"given({number})." for number in given)
        facts += (
            f"atom({number})." for number in given if isinstance(circuit.vertices[number], Atom)
        )
        facts += (f"slot({number},{number})." for number in watched - given)
        facts += (f"assume({number})." for number in circuit.assumptions)
        facts += (f"duty({number})." for number in duties.values())
        facts += (f"may_be_marked({number})." for number in self._marks)
        for number, node in nodes.items():
            if node.name in overrides:
                facts.append(f"override({number},{overrides[node.name]}).")
        names = "conditions", "status", "grounded", "doubt", "block", "block_doubt", "options"
        self._control = ground(
            encoding(*names), "\n".join(facts), options=["--opt-mode=ignore", "--project"]
        )
        return given, duties

    def picking(self, place: int, value: int) -> int:
        """Return the literal for the chosen input at `place` having the value of this index."""
        return self._literal("picks", place, value)

    def new_switch(self, *ways: Iterable[int]) -> int:
        """Add a literal to the program, and return it.

        With no `ways` it is free. Otherwise it is true just if all the literals of some way are.
        """
        with in_clingo(), self._control.backend() as backend:
            switch = backend.add_atom()
            if not ways:
                backend.add_rule([switch], [], choice=True)
            for way in ways:
                backend.add_rule([switch], list(way))
        return int(switch)

    def rule_out(self, literals: Sequence[int]) -> None:
        """Add a constraint, so that no later answer makes all of these literals true."""
        with in_clingo(), self._control.backend() as backend:
            backend.add_rule([], literals)

    def find(self, literals: Sequence[int], most: int = 1) -> list[Picks]:
        """Return up to `most` options that meet the assumptions and make the literals true.

        It solves again until checking the answers teaches clingo nothing new.
        """
        self._control.configuration.solve.models = most  # type: ignore[union-attr]
        while True:
            check_time()
            with in_clingo(), self._control.solve(literals, yield_=True) as handle:
                answers = [model.symbols(shown=True) for model in islice(handle, most)]
            found = list(map(_picks_in, answers))
            taught = [self._check(picks) for picks in found]
            if not any(taught):
                return found

    def may_exceed(self, literals: Sequence[int], most: int) -> bool:
        """Whether clingo counts more than `most` answers that make the literals true.

        It does not list or check them, so some may turn out not to be options.
        """
        self._control.configuration.solve.models = most + 1  # type: ignore[union-attr]
        with in_clingo():
            self._control.solve(literals)
            return bool(self._control.statistics["summary"]["models"]["enumerated"] > most)

    def _check(self, picks: Picks) -> bool:
        """Tell clingo the true values of the external vertices and the marks under an option.

        Each is told as a constraint that holds wherever the same causes have the same values.

        Returns:
            Whether any of that was new to clingo.
        """
        if picks in self._checked:
            return False
        check_time()
        self._checked.add(picks)
        state = self._state_of(picks)
        told_before = len(self._told)
        for vertex, (inputs, causes) in self._causes.items():
            values = (state[self._slots[cause]] for cause in causes)
            case = vertex, *(picks[place] for place in inputs), *values
            if case not in self._told:
                self._told.add(case)
                premises = [self.picking(place, picks[place]) for place in inputs]
                for cause in causes:
                    premises += self._having(cause, state)
                for literal in self._having(vertex, state):
                    self.rule_out([*premises, -literal])
        for norm, (inputs, slot) in self._marks.items():
            case = norm, *(picks[place] for place in inputs)
            if case not in self._told:
                self._told.add(case)
                marked = self._literal("marked", norm)
                wrong = -marked if state[slot] & UNKNOWN_BIT else marked
                self.rule_out([*(self.picking(place, picks[place]) for place in inputs), wrong])
        return len(self._told) > told_before

    def _having(self, vertex: int, state: bytes) -> Iterator[int]:
        """Yield literals which together say that a vertex has the byte that it has in a state."""
        byte = state[self._slots[vertex]]
        parts = byte & VALUE_BITS, byte & DOUBT_BIT, byte & OUT_DOUBT_BIT
        for part in (1, 2, 3, DOUBT_BIT, OUT_DOUBT_BIT):
            literal = self._literal("has", vertex, part)
            yield literal if part in parts else -literal

    def _literal(self, name: str, *numbers: int) -> int:
        """Return the literal of the atom `name(*numbers)`; a false one if there is no such atom."""
        key = name, numbers
        if key not in self._literals:
            atom = self._control.symbolic_atoms[Function(name, list(map(Number, numbers)))]
            self._literals[key] = (atom and atom.literal) or self._never
        return self._literals[key]

    def _is_external(self, number: int) -> bool:
        """Whether a vertex is computed outside clingo: an atom, or a proxy attacker."""
        return isinstance(self._circuit.vertices[number], Atom) or self._is_proxy(number)

    def _is_proxy(self, number: int) -> bool:
        vertex = self._circuit.vertices[number]
        return isinstance(vertex, Gate) and vertex.connective == PROXY

    def _under(self, number: int) -> list[int]:
        """Return the vertices that an external vertex depends on.

        For an atom, those are the conditions that it recalls, or that decide its norm's duties. For
        a proxy attacker, they are all that its block reads. The proxies of a block form a ring.
        """
        operands_of = self._circuit.operands
        ring = reachable([number], lambda vertex: filter(self._is_proxy, operands_of(vertex)))
        operands = {operand for vertex in ring for operand in operands_of(vertex)} - ring.keys()
        return list(operands.union(self._duty_causes.get(number, ())))


def _picks_in(answer: Sequence[Symbol]) -> Picks:
    """Read an option from the `picks(place, value)` atoms of an answer set."""
    pairs = sorted([argument.number for argument in atom.arguments] for atom in answer)
    return tuple(value for _, value in pairs)


def _causes_of_duties(norm: str, circuit: Circuit) -> list[int] | None:
    """Return the conditions and arguments that decide what a step does to a norm's duties.

    The result is None if those do not settle it. That is so if keys bear on it too, or if they
    depend on the norm's duties in turn. Such a cycle could bear itself out with wrong values.
    """
    duties = circuit.deadlines[norm]
    node = circuit.node(circuit.nodes[norm])
    own_atoms = circuit.states_of(norm).keys()
    conditions = {duties.trigger, duties.act, duties.last_chance} - own_atoms
    debate = [*node.attackers, *node.supporters, *node.guards.values()]
    causes = [vertex for vertex in (*conditions, *debate) if vertex is not None]
    if duties.matches or own_atoms & reachable(causes, circuit.operands).keys():
        return None
    return causes


def _read_by_duties(
    norm: str, reads: Mapping[int, set[int]], places: Mapping[str, int], engine: Engine
) -> set[int]:
    """Return the places of the chosen inputs on which a norm with a deadline depends in any way.

    They are those that the vertices under it read, and those in the keys of duties among them.
    """
    circuit = engine.partition.circuit
    cone = reachable([circuit.nodes[norm]], circuit.operands)
    in_keys: set[int] = set()
    for vertex in map(circuit.vertices.__getitem__, cone):
        if isinstance(vertex, Node) and vertex.name in circuit.deadlines:
            for key in circuit.deadlines[vertex.name].key_values:
                in_keys.update(places[name.text] for name in _chosen_names(key, places))
    return in_keys.union(*(reads[vertex] for vertex in cone))


def _read_by(vertex: Vertex, places: Mapping[str, int], engine: Engine) -> Collection[int]:
    """Return the places of the chosen inputs that a vertex reads itself, as only an atom does.

    A flag counts only if it is the whole atom. A term that looks back reads its flags through
    conditions, which are vertices of their own.
    """
    if not isinstance(vertex, Atom):
        return ()
    return [
        places[name.text]
        for name in _chosen_names(vertex.expr, places)
        if name is vertex.expr or engine.program.inputs[name.text].choices
    ]


def _chosen_names(expr: Expr, places: Mapping[str, int]) -> Iterator[Name]:
    """Yield each use of a chosen input in an expression, even inside a term that looks back."""
    for part in walk(expr, all_operands_of):
        if isinstance(part, Name) and part.text in places:
            yield part
