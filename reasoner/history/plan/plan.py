"""A program, to the operators that give each step its atoms.

They go in layers. The atoms that need no history come first. The engine decides the conditions that
follow from those, terms look back over the conditions, and that gives the next layer's atoms.
"""

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator

from norms_dsl.circuit import Atom, Part
from norms_dsl.graphs import reachable, strong_components
from norms_dsl.syntax import expressions as e
from reasoner.core.engine import Engine
from reasoner.history.duties.operator import DutyPlan
from reasoner.history.expressions import (
    Compare,
    Constant,
    Slot,
    Ticks,
    Variable,
    all_of,
    any_of,
    where,
    with_doubt,
)
from reasoner.history.operators.stateless import Assign, Measure, Question, Solve, Stateless
from reasoner.history.operators.window import Window
from reasoner.history.plan.builder import VACANT, Builder
from reasoner.history.plan.counts import caps, threshold_of
from reasoner.history.plan.deadlines import DeadlineWriter
from reasoner.history.plan.terms import TermWriter
from reasoner.history.settings import Groups

# A vertex of the circuit, the name of a term's reading, or that of a norm with a deadline.
_Item = int | str


class Plan:
    """The operators of one program. It never changes, so monitors and audits can share it.

    Attributes:
        engine: The program's engine.
        groups: What becomes of texts that differ only in letter case.
        opening: The operators that give a step its clock and its case.
        steps: All the others, in order.
        slots: The variables that every step has.
        blank: The value of each variable before any operator sets it.
        constants: The variables that never change.
        texts: The variables that hold text; and for each, whether it is folded.
        label: The variable of each input that names a case.
        case: That of its key.
        readings: The variable of each of the engine's inputs.
        atoms: That of each of its atoms.
        doubts: By graded norm that looks back, the variable which says that its degree is doubted.
        doubted: The same for each term that is a value.
        shown: By term, the window whose steps an explanation gives.
        gaps: By term that began late, the window for the last step that it never saw.
        windows: All the windows.
        rules: By norm, the rule of its duties. Each comes after that of a norm that it repairs.
        duties: Those rules, as steps.
        goes_across: Whether a step can depend on the steps of other cases.
    """

    def __init__(self, engine: Engine, groups: Groups) -> None:
        self.engine, self.groups = engine, groups
        builder, program = Builder(engine, groups == "exact"), engine.program
        names = [e.Name(program.inputs[name].span, name) for name in program.timeline.case]
        self.label = [builder.readings[name.text] for name in names]
        self.case = list(map(builder.case_key, names))
        if clock := program.timeline.clock:
            builder.steps.append(Assign(builder.slots.clock, Ticks(builder.value(clock).value)))
        self.opening = [step for step in builder.steps if isinstance(step, Stateless)]
        builder.steps.clear()

        layers = _Layers(builder)
        self.shown, self.gaps, self.rules = layers.shown, layers.gaps, layers.deadlines.rules
        self.readings = list(builder.readings.values())
        self.atoms = [builder.conditions[vertex] for vertex in engine.partition.atoms]
        self.doubts = {
            name: builder.store(builder.value(norm.by).doubted)
            for name, norm in program.norms.items()
            if norm.by and not builder.recalled.keys().isdisjoint(e.names_in(norm.by))
        }
        self.doubted = {name: builder.store(x.doubted) for name, x in builder.recalled.items()}
        self.steps, self.slots, self.blank = builder.steps, builder.slots, builder.blank
        self.constants, self.texts = builder.constants, builder.texts
        self.windows = [step for step in self.steps if isinstance(step, Window)]
        self.duties = [step for step in self.steps if isinstance(step, DutyPlan)]
        self.goes_across = engine.circuit.goes_across


class _Layers:
    """Adds all the operators to a builder, a layer at a time."""

    def __init__(self, builder: Builder) -> None:
        self._builder, self._engine, self._circuit = builder, builder.engine, builder.engine.circuit
        self.deadlines, self.shown = DeadlineWriter(builder), dict[str, Window]()
        self.gaps: dict[str, Window] = {}
        circuit, limits = self._circuit, caps(builder.engine)
        self._keepers = {x: name for name in circuit.deadlines for x in circuit.states_of(name)}
        self._matching = {x for duties in circuit.deadlines.values() for x in duties.matching}
        for atoms, remembered in self._layers():
            labels = self._solve(remembered)
            for name in remembered:
                if name in labels:
                    self.deadlines.write(name, labels[name])
                else:
                    (writer := TermWriter(builder, circuit.terms[name], limits.get(name))).write()
                    self.shown |= {name: writer.shown} if writer.shown else {}
                    self.gaps |= {name: writer.gap} if writer.gap else {}
            self._measure([atom for atom in atoms if atom not in self._keepers])

    def _layers(self) -> Iterator[tuple[list[int], list[str]]]:
        """For each layer: its atoms, and the terms and duties that those read."""
        items: list[_Item] = [*self._engine.partition.atoms]
        items += *self._circuit.terms, *self._circuit.deadlines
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
            parts = self._parts_read(item)
            values = (part for part in parts if not isinstance(part, int))
            needs: list[_Item] = [part for part in parts if isinstance(part, int)]
            return [*needs, *self._terms_in(*values), *self._debate(item)]
        if item in self._keepers:  # a norm's own debate is heard for every way of matching
            return [] if item in self._matching else [self._keepers[item]]
        if isinstance(vertex := self._circuit.vertices[item], Atom):
            return self._terms_in(vertex.expr)
        return self._circuit.operands(item)

    def _terms_in(self, *exprs: e.Expr) -> list[str]:
        return [name for name in e.names_in(*exprs) if name in self._circuit.terms]

    def _parts_read(self, name: str) -> list[Part]:
        term = self._circuit.terms.get(name)
        return term.parts if term else self.deadlines.parts_read(name)

    def _debate(self, name: str) -> list[int]:
        """All that settles the label of a norm with a deadline."""
        if name in self._circuit.terms:
            return []
        node = self._circuit.node(self._circuit.nodes[name])
        return [*node.attackers, *node.supporters, *node.guards.values()]

    def _solve(self, remembered: list[str]) -> dict[str, list[Slot]]:
        """Ask the engine for all that these terms and duties read.

        A norm with a deadline attacks and supports nothing. So to learn how its debate would go, it
        can be taken as present. Returns the variable of each such norm's label, under each reach.
        """
        builder, circuit, known = self._builder, self._circuit, self._builder.conditions
        norms = {name: circuit.deadlines[name] for name in remembered if name in circuit.deadlines}
        parts = (part for name in remembered for part in self._parts_read(name))
        wanted = list(dict.fromkeys(x for x in parts if isinstance(x, int) and x not in known))
        questions, asked = [], list[str | int]()
        for reach in range(max((2 ** len(x.reached) for x in norms.values()), default=1)):
            heard = {name: x for name, x in norms.items() if reach < 2 ** len(x.reached)}
            fixed = {duties.owed: 1 for duties in heard.values()}
            for duties in heard.values():
                fixed |= {atom: reach >> bit & 1 for bit, atom in enumerate(duties.reached)}
            conditions = [] if reach else wanted
            questions.append(Question([*conditions, *map(circuit.nodes.__getitem__, heard)], fixed))
            asked += *conditions, *heard
        labels: dict[str, list[Slot]] = {name: [] for name in norms}
        if not asked:
            return labels

        is_atom = self._engine.partition.atoms.__contains__
        roots = [*wanted, *(vertex for name in norms for vertex in self._debate(name))]
        cone = reachable(roots, lambda vertex: () if is_atom(vertex) else circuit.operands(vertex))
        atoms = {x: known[x] for x in cone if is_atom(x) and x not in questions[0].fixed}
        targets = builder.new_slots(len(asked))
        builder.steps.append(Solve(targets, questions, self._engine, atoms, builder.slots.switches))
        for item, slot in zip(asked, targets, strict=True):
            if isinstance(item, int):
                known[item] = slot
            else:
                labels[item].append(slot)
        return labels

    def _measure(self, atoms: list[int]) -> None:
        builder, exprs = self._builder, {}
        for vertex in atoms:
            if isinstance(expr := self._engine.partition.atoms[vertex], e.Name):
                builder.conditions[vertex] = builder.readings[expr.text]
            else:
                exprs[vertex] = expr
        if not exprs:
            return
        names, targets = e.names_in(*exprs.values()), builder.new_slots(len(exprs))
        sources = [builder.readings[name] for name in names]
        computed = [builder.readings[name] for name in names if name in builder.recalled]
        builder.steps.append(
            Measure(
                targets,
                [*exprs.values()],
                self._engine,
                sources,
                computed,
                builder.slots.is_precise,
            )
        )
        for (vertex, expr), slot in zip(exprs.items(), targets, strict=True):
            if isinstance(expr, e.Missing):  # no missing reading puts that in doubt
                unseen = any_of(*filter(None, map(builder.unseen.get, e.names_in(expr))))
                builder.conditions[vertex] = builder.store(with_doubt(Variable(slot), unseen))
            else:
                builder.conditions[vertex] = self._with_doubt(slot, expr)

    def _with_doubt(self, byte: Slot, expr: e.Expr) -> Slot:
        """An atom's byte, with the doubt of the terms that it reads."""
        doubted, vacant = self._builder.doubts_of(expr)
        if (test := threshold_of(expr)) and test.term in self._builder.bounds:
            # A doubted count matters only if the threshold lies between its bounds.
            (least, most), number = self._builder.bounds[test.term], Constant(test.number)
            lower = operator.lt if test.operator in ("<", ">=") else operator.le
            upper = operator.lt if test.operator in (">", "<=") else operator.le
            doubted = all_of(doubted, Compare(lower, least, number), Compare(upper, number, most))
        return self._builder.store(where(vacant, VACANT, with_doubt(Variable(byte), doubted)))
