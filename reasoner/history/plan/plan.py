"""Compiles a program into a plan: the operators that compute each step's atoms.

The program's *circuit* is a graph of numbered *vertices*. Its leaves are *atoms*, which are flags
and comparisons. A *term* is an expression that looks back, such as `count(late within 5 steps)`.
Operators read and write a step's numbered variables, or *slots*. A condition's variable holds a
*byte*, which has its truth value and says whether a missing reading leaves that *in doubt*.

The operators go in layers. The atoms that need no history come first. The engine decides the
conditions that follow from those, terms and duties look back over the conditions, and that gives
the next layer's atoms.

A *duty* is one instance of a norm with a deadline, and a *window* is the operator of a term. A
norm's *debate* is the attacks and supports that give it its *label*: in, out or undecided. A
*match*, such as `per bill`, says which duties a step is about. The `Builder` collects the
operators: its `conditions` has the slot of each vertex so far, and its `readings` that of each
input and term. A count's *cap* is a number from which all counts have the same effect.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import le, lt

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
        groups: How texts that differ only in letter case are treated when they name cases.
        opening: The operators that give a step its clock and its case, which run first.
        operators: All the other operators, in the order in which they run.
        slots: The variables that every step has.
        blank: The value of each variable before any operator sets it.
        constants: The variable of each constant.
        texts: For each variable that holds text, whether its letter case is folded.
        label: The variable of each input that names a case.
        case: The variable with the normalised value of each of those, by which cases are told
            apart.
        readings: The variable of each of the engine's inputs.
        atoms: The variable of each of the engine's atoms.
        doubts: By norm whose degree reads a term, the variable which says that the degree is in
            doubt.
        doubted: By term that is a value, the variable which says that it is in doubt.
        shown: By term, the window whose steps an explanation lists.
        gaps: By term that was added to a running monitor, the window that holds the last step which
            it never saw.
        windows: The windows among `operators`.
        rules: By norm with a deadline, the rule of its duties. A repair comes after the norm that
            it repairs.
        duties: The operators of those rules.
        goes_across: Whether a step can depend on the steps of other cases.
    """

    def __init__(self, engine: Engine, groups: Groups) -> None:
        self.engine, self.groups = engine, groups
        program = engine.program
        builder = Builder(engine, exact_groups=groups == "exact")
        names = [e.Name(program.inputs[name].span, name) for name in program.timeline.case]
        self.label = [builder.readings[name.text] for name in names]
        self.case = list(map(builder.case_key, names))
        if clock := program.timeline.clock:
            builder.operators.append(Assign(builder.slots.clock, Ticks(builder.value(clock).value)))
        self.opening = [
            operator for operator in builder.operators if isinstance(operator, Stateless)
        ]
        builder.operators.clear()

        layers = _Layers(builder)
        self.shown = layers.shown
        self.gaps = layers.gaps
        self.rules = layers.deadlines.rules
        self.readings = list(builder.readings.values())
        self.atoms = [builder.conditions[vertex] for vertex in engine.partition.atoms]
        self.doubts = {
            name: builder.store(builder.value(norm.by).doubted)
            for name, norm in program.norms.items()
            if norm.by and not builder.recalled.keys().isdisjoint(e.names_in(norm.by))
        }
        self.doubted = {
            name: builder.store(term.doubted) for name, term in builder.recalled.items()
        }
        self.operators = builder.operators
        self.slots = builder.slots
        self.blank = builder.blank
        self.constants = builder.constants
        self.texts = builder.texts
        self.windows = [operator for operator in self.operators if isinstance(operator, Window)]
        self.duties = [operator for operator in self.operators if isinstance(operator, DutyPlan)]
        self.goes_across = engine.circuit.goes_across


class _Layers:
    """Adds all of a program's operators to a builder, one layer at a time, as it is constructed.

    `shown` and `gaps` are as in `Plan`, and `deadlines` has the rules.
    """

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._engine = builder.engine
        self._circuit = circuit = builder.engine.circuit
        self.deadlines = DeadlineWriter(builder)
        self.shown: dict[str, Window] = {}
        self.gaps: dict[str, Window] = {}
        # The atoms that a norm's duties set, such as whether one is overdue.
        self._norm_of_atom = {
            atom: norm for norm in circuit.deadlines for atom in circuit.states_of(norm)
        }
        # Those of them that say by which matches a step reaches a duty.
        self._match_atoms = {
            atom for duties in circuit.deadlines.values() for atom in duties.matching
        }
        term_caps = caps(builder.engine)
        for atoms, remembered in self._layers():
            labels = self._solve(remembered)
            for name in remembered:
                if name in labels:
                    self.deadlines.write(name, labels[name])
                else:
                    self._write_term(name, term_caps.get(name))
            self._measure([atom for atom in atoms if atom not in self._norm_of_atom])

    def _write_term(self, name: str, cap: int | None) -> None:
        """Add a term's operators, and note its windows for explanations and for unseen steps."""
        writer = TermWriter(self._builder, self._circuit.terms[name], cap)
        writer.write()
        if writer.shown:
            self.shown[name] = writer.shown
        if writer.gap:
            self.gaps[name] = writer.gap

    def _layers(self) -> Iterator[tuple[list[int], list[str]]]:
        """Yield each layer's atoms, with the names of its terms and of its norms with deadlines.

        An item's layer is the number of terms and such norms on its longest chain of dependencies,
        itself included.

        For example, in `count(once(a) within 5 steps) > 2`, the atom `a` is in layer 0 and
        `once(a)` is in layer 1. The count, and the comparison that reads it, are in layer 2.
        """
        items: list[_Item] = [*self._engine.partition.atoms]
        items += *self._circuit.terms, *self._circuit.deadlines
        depths: dict[_Item, int] = {}
        for component in strong_components(items, self._needs):
            below = (depths.get(need, 0) for item in component for need in self._needs(item))
            depth = max(below, default=0)
            if isinstance(component[0], str):
                depth += 1
            depths.update(dict.fromkeys(component, depth))
        layers = defaultdict[int, list[_Item]](list)
        for item in items:
            layers[depths[item]].append(item)
        for _, layer in sorted(layers.items()):
            atoms = [item for item in layer if isinstance(item, int)]
            names = [item for item in layer if isinstance(item, str)]
            yield atoms, names

    def _needs(self, item: _Item) -> Iterable[_Item]:
        """List the vertices, terms and norms that must be computed before an item can be."""
        if isinstance(item, str):
            parts = self._parts_read(item)
            values = (part for part in parts if not isinstance(part, int))
            needs: list[_Item] = [part for part in parts if isinstance(part, int)]
            return [*needs, *self._terms_in(*values), *self._debate(item)]
        if item in self._norm_of_atom:  # a norm's own debate is heard for every way of matching
            return [] if item in self._match_atoms else [self._norm_of_atom[item]]
        vertex = self._circuit.vertices[item]
        if isinstance(vertex, Atom):
            return self._terms_in(vertex.expr)
        return self._circuit.operands(item)

    def _terms_in(self, *exprs: e.Expr) -> list[str]:
        """List the names of the terms that these expressions read."""
        return [name for name in e.names_in(*exprs) if name in self._circuit.terms]

    def _parts_read(self, name: str) -> list[Part]:
        """List the conditions and values that a term or a norm with a deadline reads."""
        term = self._circuit.terms.get(name)
        return term.parts if term else self.deadlines.parts_read(name)

    def _debate(self, name: str) -> list[int]:
        """List the attackers, supporters and guards of a norm with a deadline. A term has none."""
        if name in self._circuit.terms:
            return []
        node = self._circuit.node(self._circuit.nodes[name])
        return [*node.attackers, *node.supporters, *node.guards.values()]

    def _solve(self, remembered: list[str]) -> dict[str, list[Slot]]:
        """Add an operator that asks the engine for all that these terms and norms read.

        That is each condition which is not computed yet, and the label of each norm.

        Returns:
            By norm with a deadline, the variable of its label under each reach. See `_questions`.
        """
        builder, circuit = self._builder, self._circuit
        known = builder.conditions
        norms = [name for name in remembered if name in circuit.deadlines]
        parts = dict.fromkeys(
            part for name in remembered for part in self._parts_read(name) if isinstance(part, int)
        )
        wanted = [vertex for vertex in parts if vertex not in known]
        questions, asked = self._questions(wanted, norms)
        labels: dict[str, list[Slot]] = {name: [] for name in norms}
        if not asked:
            return labels

        is_atom = self._engine.partition.atoms.__contains__
        roots = [*wanted, *(vertex for name in norms for vertex in self._debate(name))]
        cone = reachable(roots, lambda vertex: () if is_atom(vertex) else circuit.operands(vertex))
        fixed = questions[0].fixed
        atoms = {
            vertex: known[vertex] for vertex in cone if is_atom(vertex) and vertex not in fixed
        }
        targets = builder.new_slots(len(asked))
        solve = Solve(targets, questions, self._engine, atoms, builder.slots.switches)
        builder.operators.append(solve)
        for item, slot in zip(asked, targets, strict=True):
            if isinstance(item, int):
                known[item] = slot
            else:
                labels[item].append(slot)
        return labels

    def _questions(self, wanted: list[int], norms: list[str]) -> tuple[list[Question], list[_Item]]:
        """Make one question to the engine for each reach, about the labels of these norms.

        A *reach* has a bit for each match by which a step's attacks reach a duty. A norm with a
        deadline attacks and supports nothing, so to learn how its debate would go, it can be taken
        to have an open duty. The first question also asks for the `wanted` conditions.

        Returns:
            The questions, and the vertex or the norm that each of their answers is about.
        """
        circuit = self._circuit
        reaches = {name: 2 ** len(circuit.deadlines[name].reached) for name in norms}
        questions = []
        asked: list[_Item] = []
        for reach in range(max(reaches.values(), default=1)):
            heard = {name: circuit.deadlines[name] for name in norms if reach < reaches[name]}
            fixed = {duties.owed: 1 for duties in heard.values()}
            for duties in heard.values():
                fixed |= {atom: reach >> bit & 1 for bit, atom in enumerate(duties.reached)}
            conditions = wanted if reach == 0 else []
            nodes = [circuit.nodes[name] for name in heard]
            questions.append(Question([*conditions, *nodes], fixed))
            asked += *conditions, *heard
        return questions, asked

    def _measure(self, atoms: list[int]) -> None:
        """Add an operator that evaluates these atoms, and record the variable of each one's byte.

        An atom that is just a flag needs no evaluation, and uses the flag's own variable.
        """
        builder = self._builder
        exprs = {}
        for vertex in atoms:
            expr = self._engine.partition.atoms[vertex]
            if isinstance(expr, e.Name):
                builder.conditions[vertex] = builder.readings[expr.text]
            else:
                exprs[vertex] = expr
        if not exprs:
            return
        names = e.names_in(*exprs.values())
        targets = builder.new_slots(len(exprs))
        sources = [builder.readings[name] for name in names]
        computed = [builder.readings[name] for name in names if name in builder.recalled]
        builder.operators.append(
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
            if isinstance(expr, e.Missing):  # only unseen steps put `unknown(...)` in doubt
                unseen = any_of(*filter(None, map(builder.unseen.get, e.names_in(expr))))
                builder.conditions[vertex] = builder.store(with_doubt(Variable(slot), unseen))
            else:
                builder.conditions[vertex] = self._with_doubt(slot, expr)

    def _with_doubt(self, byte: Slot, expr: e.Expr) -> Slot:
        """Return a variable with an atom's byte, adjusted for the terms that `expr` reads.

        The atom is in doubt where one of those is, and unknown where one has no step to take its
        value from.

        For example, a count that missing readings leave between 1 and 2 puts `count(...) >= 2` in
        doubt, but not `count(...) >= 5`.
        """
        doubted, vacant = self._builder.doubts_of(expr)
        if (test := threshold_of(expr)) and test.term in self._builder.bounds:
            # A doubted count matters only if the threshold lies between its bounds.
            least, most = self._builder.bounds[test.term]
            number = Constant(test.number)
            lower = lt if test.operator in ("<", ">=") else le
            upper = lt if test.operator in (">", "<=") else le
            doubted = all_of(doubted, Compare(lower, least, number), Compare(upper, number, most))
        return self._builder.store(where(vacant, VACANT, with_doubt(Variable(byte), doubted)))
