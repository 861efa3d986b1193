"""A program, to the instructions that give each step its atoms.

They go in layers. The atoms that need no history come first. The engine decides the conditions that
follow from those, terms look back over the conditions, and that gives the next layer's atoms.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from norms_dsl.circuit import Atom, Node
from norms_dsl.graphs import reachable, strong_components
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.kinds import kind_of
from reasoner.core.atoms.evaluator import AtomEvaluator
from reasoner.core.engine import Engine
from reasoner.history.instructions import Assign, Measure, Owe, Solve
from reasoner.history.script import NEVER, Script, all_of, unless
from reasoner.history.terms import TermWriter, microseconds

# A vertex of the circuit, the name of a term's reading, or that of a norm with a deadline.
_Item = int | str

_MIRRORED = str.maketrans("<>", "><")


class Recipe:
    """The `opening` instructions set a step's `clock`, if it has one. The `instructions` follow.

    After those, `atoms` are the variables of the engine's atoms, and `readings` those of its
    inputs. `case` has code for the key of each input that identifies a case. `doubts` has a
    variable for each graded norm that looks back, and `doubted` and `witnesses` for terms, by their
    readings.
    """

    def __init__(self, engine: Engine, exact_groups: bool) -> None:
        self._engine, self._circuit, self._program = engine, engine.circuit, engine.program
        self._script = script = Script(engine, exact_groups)
        self._inputs = {input.name: input for input in engine.inputs}
        self.texts, self.readings = script.texts, list(script.readings.values())
        self.witnesses: dict[str, str] = {}

        timeline, inputs = self._program.timeline, self._program.inputs
        names = (e.Name(inputs[name].span, name) for name in timeline.case)
        self.case = [script.key(script.readings[name.text], name) for name in names]
        if timeline.clock:
            script.instructions.append(
                Assign("clock", f"ticks({script.value(timeline.clock).variable})")
            )
        self.opening, script.instructions = script.instructions, []

        self._keepers = {
            vertex: name
            for name, duties in self._circuit.deadlines.items()
            for vertex in duties[1:]
            if isinstance(atom := self._circuit.vertices[vertex], Atom)
            and isinstance(atom.expr, e.Recalled)
            and atom.expr.term is None
        }
        self._caps = _caps(engine)
        for atoms, remembered in self._layers():
            self._solve(remembered)
            for name in remembered:
                self._term(name) if name in self._circuit.terms else self._duties(name)
            self._measure(atoms)

        self.atoms = [script.conditions[vertex] for vertex in engine.partition.atoms]
        self.doubts = {
            name: script.store(script.value(norm.by).doubted)
            for name, norm in self._program.norms.items()
            if norm.by and not script.recalled.keys().isdisjoint(e.names_in(norm.by))
        }
        self.doubted = {name: value.doubted for name, value in script.recalled.items()}
        self.instructions = script.instructions
        self.duties = {one.norm: one for one in self.instructions if isinstance(one, Owe)}

    def _layers(self) -> Iterator[tuple[list[int], list[str]]]:
        """For each layer: its atoms, and the terms and duties that those read."""
        items: list[_Item] = [
            *self._engine.partition.atoms,
            *self._circuit.terms,
            *self._circuit.deadlines,
        ]
        depths: dict[_Item, int] = {}
        for component in strong_components(items, self._needs):
            below = (depths.get(need, 0) for item in component for need in self._needs(item))
            depth = max(below, default=0) + isinstance(component[0], str)
            depths.update(dict.fromkeys(component, depth))
        layers = defaultdict[int, list[_Item]](list)
        for item in items:
            layers[depths[item]].append(item)
        for _, layer in sorted(layers.items()):
            yield [x for x in layer if isinstance(x, int)], [x for x in layer if isinstance(x, str)]

    def _needs(self, item: _Item) -> Iterable[_Item]:
        if isinstance(item, str):
            return [
                *self._conditions_of(item),
                *self._terms_in(*self._values_of(item)),
                *self._debate(item),
            ]
        if item in self._keepers:
            return [self._keepers[item]]
        vertex = self._circuit.vertices[item]
        return (
            self._terms_in(vertex.expr)
            if isinstance(vertex, Atom)
            else self._circuit.operands(item)
        )

    def _terms_in(self, *exprs: e.Expr) -> list[str]:
        return [name for name in e.names_in(*exprs) if name in self._circuit.terms]

    def _conditions_of(self, name: str) -> list[int]:
        """The conditions that a term or a norm's duties read at each step."""
        if term := self._circuit.terms.get(name):
            return [
                x for x in (term.operand, term.when, term.since, term.per) if isinstance(x, int)
            ]
        duties, deadline = self._circuit.deadlines[name], self._program.norms[name].deadline
        before = duties.last_chance if deadline and deadline.word == "before" else None
        return [x for x in (*self._node(name).conduct, duties.opens, before) if x is not None]

    def _values_of(self, name: str) -> list[e.Expr]:
        if term := self._circuit.terms.get(name):
            return [x for x in (term.operand, term.per) if x is not None and not isinstance(x, int)]
        deadline = self._program.norms[name].deadline
        return [deadline.operand] if deadline and deadline.is_on_clock and deadline.operand else []

    def _debate(self, name: str) -> list[_Item]:
        """What else a norm's duties need: all that settles its label, and the norm that it
        repairs.
        """
        if name in self._circuit.terms:
            return []
        node, primary = self._node(name), self._program.repaired_by(name)
        return [*node.attackers, *node.supporters, *node.guards.values(), *filter(None, [primary])]

    def _node(self, name: str) -> Node:
        return self._circuit.node(self._circuit.nodes[name])

    def _solve(self, remembered: list[str]) -> None:
        """Ask the engine for all that these terms and duties read.

        A norm with a deadline attacks and supports nothing. So to learn how its debate would go, it
        can be taken as present.
        """
        known, norms = self._script.conditions, [x for x in remembered if x in self._program.norms]
        wanted = dict.fromkeys(x for name in remembered for x in self._conditions_of(name))
        vertices = [vertex for vertex in wanted if vertex not in known]
        roots = [
            *vertices,
            *(x for name in norms for x in self._debate(name) if isinstance(x, int)),
        ]
        is_atom = self._engine.partition.atoms.__contains__
        cone = reachable(roots, lambda one: () if is_atom(one) else self._circuit.operands(one))
        if vertices := vertices + [self._circuit.nodes[name] for name in norms]:
            targets = [self._script.new_variable() for _ in vertices]
            atoms = {vertex: known[vertex] for vertex in cone if is_atom(vertex)}
            fixed = {self._circuit.deadlines[name].owed: 1 for name in norms}
            self._script.instructions.append(Solve(targets, vertices, atoms, fixed))
            known.update(zip(vertices, targets, strict=True))

    def _term(self, name: str) -> None:
        writer = TermWriter(self._script, self._circuit.terms[name], self._caps.get(name))
        writer.write()
        if writer.witness not in (None, NEVER):
            self.witnesses[name] = str(writer.witness)

    def _duties(self, name: str) -> None:
        script, norm, duties = (
            self._script,
            self._program.norms[name],
            self._circuit.deadlines[name],
        )
        assert norm.deadline is not None
        opens = "step == 0" if norm.when is None else NEVER
        opens = script.store(opens if duties.opens is None else script.condition(duties.opens).true)
        length, zone, is_in_days = "0", None, False
        for expr in self._values_of(name):
            if isinstance(literal := e.without_lets(expr), e.Duration):
                length = str(math.floor(microseconds(literal)))
            else:
                length = script.store(f"ticks(where({opens}, {script.value(expr).variable}, 0.0))")
            zone, is_in_days = self._local_time_for(expr)
        label = script.conditions.pop(self._circuit.nodes[name])
        is_done = script.condition(self._node(name).conduct[0]).true
        stays = script.store(all_of(f"({label} & 3 == 1)", unless(is_done)))
        before = None
        if norm.deadline.word == "before":
            before = script.store(script.condition(duties.last_chance).true)
        owed, overdue, last_chance = (
            script.value(self._engine.partition.atoms[vertex]).variable
            if vertex in self._keepers
            else None
            for vertex in duties[1:]
        )
        opens_between = norm.when is not None and duties.opens is None
        script.instructions.append(
            Owe(
                *(name, norm.deadline, opens, length, zone, is_in_days, label, stays, before),
                *(self._program.repaired_by(name), opens_between, norm.when is None),
                *(str(owed), str(overdue), last_chance),
            )
        )

    def _local_time_for(self, length: e.Expr) -> tuple[str | None, bool]:
        """The zone, if its clocks can affect a deadline; and whether that has days or weeks."""
        timeline, inputs = self._program.timeline, self._program.inputs
        leaves = [part for part in e.walk(length) if not e.operands_of(part)]
        is_in_days = any(getattr(leaf, "unit", None) in ("day", "week") for leaf in leaves)
        is_read = any(isinstance(x, e.Name) and kind_of(x, inputs) == "duration" for x in leaves)
        has_changes = timeline.clock_kind == "time" and timeline.zone != "UTC"
        return timeline.zone if has_changes and (is_in_days or is_read) else None, is_in_days

    def _measure(self, atoms: list[int]) -> None:
        script, exprs = self._script, {}
        for vertex in atoms:
            if isinstance(expr := self._engine.partition.atoms[vertex], e.Name):
                script.conditions[vertex] = script.readings[expr.text]
            else:
                script.conditions[vertex], exprs[vertex] = script.new_variable(), expr
        if not exprs:
            return
        names = e.names_in(*exprs.values())
        evaluator = AtomEvaluator([self._inputs[name] for name in names], list(exprs.values()))
        targets, sources = (
            [script.conditions[x] for x in exprs],
            [script.readings[x] for x in names],
        )
        script.instructions.append(Measure(targets, evaluator, sources))
        for vertex, expr in exprs.items():
            if not isinstance(expr, e.Missing):
                script.conditions[vertex] = self._with_doubt(script.conditions[vertex], expr)

    def _with_doubt(self, byte: str, expr: e.Expr) -> str:
        """An atom's byte, with the doubt of the terms that it reads."""
        doubted, vacant = self._script.doubts_of(expr)
        if (test := _test_of_a_count(expr)) and test[0] in self._script.bounds:
            (least, most), (_, operator, number) = self._script.bounds[test[0]], test
            lower = "<" if operator in ("<", ">=") else "<="
            upper = "<" if operator in (">", "<=") else "<="
            doubted = all_of(
                doubted, f"({least} {lower} {number!r})", f"({number!r} {upper} {most})"
            )
        byte = byte if doubted == NEVER else f"{byte} | 12 * {doubted}"
        return self._script.store(byte if vacant == NEVER else f"where({vacant}, 3, {byte})")


def _test_of_a_count(expr: e.Expr) -> tuple[str, str, float] | None:
    """The reading, the operator and the constant, if this compares a term with a constant."""
    if isinstance(expr, e.Chain) and expr.compares and len(expr.operands) == 2:
        (left, right), (operator,) = map(e.without_lets, expr.operands), expr.operators
        if isinstance(left, e.Number):
            left, right, operator = right, left, operator.translate(_MIRRORED)
        if (
            isinstance(left, e.Recalled)
            and isinstance(right, e.Number)
            and type(right.exact) is float
        ):
            return left.text, operator, right.value
    return None


def _caps(engine: Engine) -> dict[str, int]:
    """For each term that is only compared with constants, a whole number above all of them."""
    program, highest, others = engine.program, defaultdict[str, float](float), list[e.Expr]()
    for expr in engine.partition.atoms.values():
        sides: Sequence[e.Expr] = [*map(e.without_lets, getattr(expr, "operands", ()))]
        terms = [side for side in sides if not isinstance(side, e.Number)]
        if isinstance(expr, e.Chain) and len(terms) == 1 and isinstance(terms[0], e.Recalled):
            numbers = (side.value for side in sides if isinstance(side, e.Number))
            highest[terms[0].text] = max(highest[terms[0].text], *numbers)
        else:
            others.append(expr)
    for term in engine.circuit.terms.values():
        others += (x for x in (term.operand, term.per) if x is not None and not isinstance(x, int))
    for norm in program.norms.values():
        others += filter(None, [norm.by])
        if norm.deadline and norm.deadline.is_on_clock:
            others += filter(None, [norm.deadline.operand])
    computed = e.names_in(*others)
    return {x: int(top) + 1 for x, top in highest.items() if x not in computed and top < math.inf}
