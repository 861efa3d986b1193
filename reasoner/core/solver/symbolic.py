"""One or more programs as a single ASP program, with their inputs left free.

Each answer set is one way that the facts could be. Every condition, norm and argument is a numbered
*term*, which ASP facts define under the judge's encodings and `free.lp`. A goal is stated by making
more terms from those, as with `all_of` and `status`. A *test* is a term that is a linear
inequality; clingo lets it hold or fail at will, and Z3 later checks that some numbers fit.

What a step recalls of its history is left free too, so a proof holds for every history. A time or a
duration is a number of seconds, and a text is a number that stands for it.

A `Recalled` is the name of such a reading of history. A `Linear` is a sum of variables and a
constant, and its `doubts` are the variables that make it unknown if any of them is. A *degree* is
the number after a norm's `by`. The *circuit* is a program as a graph of numbered *vertices*.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, pairwise, product
from typing import Any

from norms_dsl import Program
from norms_dsl.circuit import Atom, Circuit, circuit_of
from norms_dsl.circuit.asp import facts_of
from norms_dsl.graphs import reachable, strong_components
from norms_dsl.numbers import Exact, show_number
from norms_dsl.syntax.expressions import (
    TEXT_KINDS,
    Calendar,
    Chain,
    Expr,
    Membership,
    Missing,
    Name,
    Recalled,
    Text,
    TextTest,
    fold,
    names_in,
    walk,
    with_operands,
    without_lets,
)
from norms_dsl.syntax.kinds import cause_of_unknown
from norms_dsl.syntax.printer import identity
from norms_dsl.syntax.statements import Input
from norms_dsl.times import SECONDS_IN
from reasoner.core.inputs.kinds import typed
from reasoner.core.inputs.texts import folded, tells_case_apart
from reasoner.core.solver.arithmetic import Terms, Test
from reasoner.core.solver.linear import (
    NEVER_KNOWN,
    Linear,
    Variable,
    constant,
    is_plain,
    linear,
    variable,
)


@dataclass(frozen=True)
class Version:
    """One program inside a `SymbolicProgram`.

    The judge accepts only the facts for which both `assumed` and `graded` are true.

    Attributes:
        program: The program.
        circuit: Its circuit.
        terms: The term for each vertex of the circuit.
        assumed: The term that is true where the facts meet the program's assumptions.
        graded: The term that is true where no norm is violated to a negative degree.
        negative: For each norm with a degree, the term that is true where it is so violated.
        degrees: The degree of each such norm, over this version's own readings of history.
    """

    program: Program
    circuit: Circuit
    terms: list[int]
    assumed: int
    graded: int
    negative: dict[str, int]
    degrees: dict[str, Expr]

    def node(self, name: str) -> int:
        """Return the term for the norm or the argument of this name."""
        return self.terms[self.circuit.nodes[name]]


class SymbolicProgram:
    """Builds the ASP facts that define numbered terms over free inputs.

    Args:
        inputs: The inputs of all the programs that will be added.
        fixed: Values for some number inputs, which are then constants.

    Attributes:
        inputs: Those inputs, and the readings of history that the added programs have.
        recalled: The names of those readings.
        texts: The number that stands for each text that has been met.
        facts: The ASP facts.
        parts: For each term, the terms that it is made of.
        tests: The linear inequality of each term that is a test.
        flags: The term for each flag.
        reads: For each term that reads inputs itself, their names.
        tied: The nodes on a cycle of attacks under preferred semantics. The encoding gives those
            their grounded labels, which may be wrong, so nothing that depends on them is proved.
        arithmetic: The terms for which the judge does arithmetic on inputs.
        places: The number that stands for each input, or other variable, in the ASP facts.
    """

    def __init__(
        self, inputs: Mapping[str, Input], fixed: Mapping[str, Exact] | None = None
    ) -> None:
        self.inputs: dict[str, Input] = {}
        self._fixed = fixed or {}
        self.recalled: set[str] = set()
        self.texts: dict[str | None, int] = {}
        self._versions = 0
        self.facts: list[str] = []
        self.parts: list[list[int]] = []
        self.tests: dict[int, Test] = {}
        self.flags: dict[str, int] = {}
        self.reads: dict[int, set[str]] = {}
        self.tied: set[int] = set()
        self.arithmetic: set[int] = set()
        self.places: dict[Variable, int] = {}
        self._made: dict[object, int] = {}  # each term by its definition, so that it is made once
        self._owners: dict[int, int] = {}  # from the place of a fact to the term that it defines
        for input in inputs.values():
            self._declare(input)

    def _declare(self, input: Input) -> None:
        """Add a free input. A flag gets a term at once."""
        place = len(self.places)
        self.inputs[input.name] = input
        self.places["input", input.name] = place
        if input.optional:
            self.facts.append(f"optional({place}).")
        self.facts += (f"option({place},{value})." for value in input.choices.values())
        if input.kind == "flag":
            self.flags[input.name] = self.term(f"flag(@,{place}). reads(@,{place}).")
            self.reads[self.flags[input.name]] = {input.name}

    def add(
        self, program: Program, shared: Mapping[int, int] | None = None, alike: Container[str] = ()
    ) -> Version:
        """Add a program, with a term for each vertex of its circuit.

        Args:
            program: The program.
            shared: For each of its vertices that an earlier version has too, the existing term.
            alike: Its readings of history that are the same as in the first version. Each other one
                becomes a free input of its own, whose name has a `'` for each earlier version.
        """
        circuit = circuit_of(program)
        shared = shared or {}
        primes = "'" * self._versions
        self._versions += 1

        def with_own_readings(part: Expr, operands: list[Expr]) -> Expr:
            """Rename a reading of history for this version, declaring it when it is first met."""
            if not isinstance(part, Recalled):
                return with_operands(part, operands)
            name = part.text if part.text in alike else part.text + primes
            if name not in self.inputs:
                optional = part.optional or _may_be_unknown(part, circuit, program)
                self._declare(Input(part.span, name, part.kind, optional, part.listed))
                self.recalled.add(name)
            return replace(part, text=name)

        terms = []
        for number, vertex in enumerate(circuit.vertices):
            if number in shared:
                terms.append(shared[number])
            elif isinstance(vertex, Atom):
                terms.append(self.atom(fold(vertex.expr, with_own_readings)))
            else:
                terms.append(self.term())  # it is defined below, once its operands have terms
        for number, vertex in enumerate(circuit.vertices):
            if number not in shared and not isinstance(vertex, Atom):
                self._owners[len(self.facts)] = terms[number]
                self.facts.append("".join(facts_of(number, vertex, terms.__getitem__)))
                self.parts[terms[number]] = [terms[operand] for operand in circuit.operands(number)]
        if program.semantics == "preferred":
            self.tied.update(terms[node] for node in on_cycles(circuit))

        assumed = [self.not_false(terms[assumption]) for assumption in circuit.assumptions]
        degrees = {
            name: fold(norm.by, with_own_readings)
            for name, norm in program.norms.items()
            if norm.by
        }
        negative = {}
        for name, degree in degrees.items():
            violated = self.status(terms[circuit.nodes[name]], "violated")
            negative[name] = self.all_of([violated, self.compare(linear(degree, self._fixed), "<")])
        graded = self.none_of(negative.values())
        return Version(program, circuit, terms, self.all_of(assumed), graded, negative, degrees)

    def term(self, facts: str = "", parts: Iterable[int] = ()) -> int:
        """Return the term that some ASP facts define, making it if it is new.

        Args:
            facts: The facts, in which `@` stands for the term. With none, the term is always new.
            parts: The terms that it is made of.
        """
        if not facts or facts not in self._made:
            term = len(self.parts)
            self._made[facts] = term
            self._owners[len(self.facts)] = term
            self.facts.append(facts.replace("@", str(term)))
            self.parts.append(list(parts))
        return self._made[facts]

    def all_of(self, parts: Iterable[int]) -> int:
        """Return the conjunction of some terms. With none, it is always true."""
        return self._junction("and", list(parts))

    def any_of(self, parts: Iterable[int]) -> int:
        """Return the disjunction of some terms. With none, it is always false."""
        return self._junction("or", list(parts))

    def none_of(self, parts: Iterable[int]) -> int:
        """Return a term that is true unless one of these is true. It is never unknown."""
        disjunction = self.any_of(parts)
        return self.term(f"unproved(@,{disjunction}).", [disjunction])

    def just_one(self, first: int, second: int) -> int:
        """Return a term that is true where exactly one of two terms is true."""
        return self.none_of([self.all_of([first, second]), self.none_of([first, second])])

    def not_false(self, part: int) -> int:
        """Return a term that is true where this one is true or unknown."""
        return self.none_of([self.term(f"refuted(@,{part}).", [part])])

    def status(self, node: int, status: str) -> int:
        """Return a term that is true where the norm or argument `node` has this status.

        `status` is one of a norm's, or `active`, or `accepted`.
        """
        return self.term(f"asks(@,{status},{node}).", [node])

    def compare(self, number: Linear, operator: str) -> int:
        """Return the term for `number operator 0`. It is unknown where the number is."""
        return self._doubted(self._tested(number, operator), number.doubts)

    def missing(self, doubts: Iterable[Variable]) -> int:
        """Return a term that is true where one of these variables is unknown."""
        return self._reading("asks_missing(@).", [], doubts)

    def among(self, name: str, choices: Iterable[str]) -> int:
        """Return a term that is true where the choice input `name` has one of these values."""
        place = self.places["input", name]
        indices = self.inputs[name].choices
        facts = "".join(
            f"among(@,{place},{indices[choice]})." for choice in choices if choice in indices
        )
        return self._reading(facts or "or(@).", [], [("input", name)])  # an empty `or` is false

    def atom(self, expr: Expr) -> int:
        """Return the term for a flag, a comparison or a test of a value, making it if it is new."""
        key = "atom", identity(expr)
        if key not in self._made:
            term = self._atom(expr)
            self._made[key] = term
            names = (part.text for part in walk(expr) if isinstance(part, Name))
            self.reads.setdefault(term, set()).update(names)
        return self._made[key]

    def cone(self, terms: Iterable[int]) -> dict[int, int]:
        """Return these terms and all that they depend on, as the keys of a dict."""
        return reachable(terms, self.parts.__getitem__)

    def narrowed(self, cone: Container[int]) -> "SymbolicProgram":
        """Return a copy that defines only the terms of a `cone`. No terms may be added to it."""
        narrow = copy(self)
        narrow.facts = [
            fact
            for index, fact in enumerate(self.facts)
            if index not in self._owners or self._owners[index] in cone
        ]
        narrow.tests = {term: test for term, test in self.tests.items() if term in cone}
        return narrow

    def has_arithmetic(self, terms: Iterable[int]) -> bool:
        """Whether these terms depend on arithmetic on inputs, which an infinite one could upset."""
        return not self.arithmetic.isdisjoint(self.cone(terms))

    def inputs_under(self, terms: Iterable[int]) -> list[str]:
        """Return the names of the inputs that these terms depend on, in their declared order."""
        read = set[str]().union(*(self.reads.get(term, ()) for term in self.cone(terms)))
        return [name for name in self.inputs if name in read]

    def to_number(self, name: str, value: object) -> Any:
        """Convert an input's Python value to the solver's form.

        A text, a time, a date or a duration becomes a number. Other values stay as they are.
        """
        if value is None or self.inputs[name].kind in ("flag", "choice", "number"):
            return value
        reading = typed(self.inputs[name]).from_python(value)
        if not isinstance(reading, str):
            return reading
        return float(self._code(reading if self.inputs[name].kind == "id" else folded(reading)))

    def from_number(self, name: str, number: Any) -> Any:
        """Convert a value in the solver's form to the input's Python value, undoing `to_number`.

        A number that stands for no text of the program becomes a made-up text, such as `other 7`.
        """
        if number is None:
            return None
        kind = self.inputs[name].kind
        if kind in ("flag", "choice", "number"):
            return number
        if kind in TEXT_KINDS:
            made_up = f"other {show_number(number)}".removesuffix(" 0")
            return next((text for text, code in self.texts.items() if code == number), made_up)
        if kind == "date" and number % SECONDS_IN["day"]:
            # A number just past a day stands for the next day, and one just short for the last.
            days, rest = divmod(number, SECONDS_IN["day"])
            if rest <= SECONDS_IN["day"] / 2:
                days += 1
            number = days * SECONDS_IN["day"]
        return typed(self.inputs[name]).to_python(number)

    def to_asp(self) -> str:
        """Return the ASP facts, with more that put the tests on each sum in order of their bounds.

        That order spares Z3 most of its work.
        """
        by_sum: dict[Terms, list[int]] = defaultdict(list)
        for term, test in sorted(
            self.tests.items(), key=lambda item: (item[1].bound, item[1].weak)
        ):
            by_sum[test.terms].append(term)
        order = [
            f"tighter({tighter},{looser})."
            for tests in by_sum.values()
            for tighter, looser in pairwise(tests)
        ]
        return "\n".join([*self.facts, *order])

    def _junction(self, connective: str, parts: list[int]) -> int:
        """Return the `and` or the `or` of some terms."""
        if len(parts) == 1:
            return parts[0]
        part_facts = "".join(f"part(@,{part})." for part in parts)
        return self.term(f"{connective}(@).{part_facts}", parts)

    def _atom(self, expr: Expr) -> int:
        """Make the term for an atom, by its kind."""
        match expr:
            case Name():
                return self.flags[expr.text]
            case Membership():
                (name,) = names_in(expr.subject)
                named = {value.text for value in expr.values}
                choices = self.inputs[name].choices
                if expr.operator == "!=":
                    return self.among(name, (choice for choice in choices if choice not in named))
                return self.among(name, (choice for choice in choices if choice in named))
            case TextTest():
                return self._text_test(expr)
            case Calendar():  # `working(t)`, whose value is 0 or 1
                return self.compare(linear(expr, self._fixed), ">")
            case Missing() if isinstance(without_lets(expr.operand), Text):
                return self.any_of([])  # a quoted text is never unknown
            case Missing():
                term = self.missing(linear(expr.operand, self._fixed).doubts)
                if not isinstance(expr.operand, Name):
                    self.arithmetic.add(term)
                return term
        assert isinstance(expr, Chain)
        return self._comparison(expr)

    def _comparison(self, expr: Chain) -> int:
        """Make the term for a chain of comparisons, such as `0 <= t < 4`."""
        sides = [linear(operand, self._fixed) for operand in expr.operands]
        holds = self.all_of(
            self._tested(left.plus(right, -1), operator)
            for (left, right), operator in zip(pairwise(sides), expr.operators, strict=True)
        )
        term = self._doubted(holds, frozenset().union(*(side.doubts for side in sides)))
        if not is_plain(expr, sides):
            self.arithmetic.add(term)
        return term

    def _text_test(self, expr: TextTest) -> int:
        """Make the term for `==`, `!=` or `in` on texts, by comparing numbers for the texts."""
        sides = [without_lets(operand) for operand in expr.operands]
        choice_lists = [
            self.inputs[side.text].choices if isinstance(side, Name) else {} for side in sides
        ]
        is_exact = expr.is_exact or tells_case_apart(*choice_lists[:2])

        def number_for(text: str) -> Linear:
            return constant(float(self._code(text if is_exact else folded(text))))

        def cases(side: Expr, choices: Collection[str]) -> list[tuple[int, Linear]]:
            """Return each value that a side can have, paired after the term for its having it."""
            if isinstance(side, Text):
                return [(self.all_of([]), number_for(side.text))]
            (name,) = names_in(side)
            if not choices:
                return [(self.all_of([]), variable(name))]
            return [(self.among(name, [choice]), number_for(choice)) for choice in choices]

        subject, *others = map(cases, sides, choice_lists)
        ways_to_match = []
        for (has_left, left), (has_right, right) in product(subject, chain(*others)):
            if left.value is None or right.value is None or left.value == right.value:
                are_equal = self._tested(left.plus(right, -1), "==")
                ways_to_match.append(self.all_of([has_left, has_right, are_equal]))
        is_equal = self.any_of(ways_to_match)
        holds = self.none_of([is_equal]) if expr.operator == "!=" else is_equal
        return self._doubted(holds, (("input", name) for name in names_in(expr)))

    def _code(self, text: str | None) -> int:
        """Return the number that stands for a text. A new text gets the next one, from 1."""
        return self.texts.setdefault(text, len(self.texts) + 1)

    def _tested(self, number: Linear, operator: str) -> int:
        """Return a term for `number operator 0`, with no regard to unknown inputs.

        Each sum is scaled so that its first factor is 1, which lets bounds on it be put in order.
        """
        terms, constant = number.form
        lead = terms[0][1] if terms else Fraction(1)
        if lead < 0:
            operator = operator.translate(str.maketrans("<>", "><"))
        terms = tuple((variable, factor / lead) for variable, factor in terms)
        under = Test(terms, -constant / lead, weak=False)
        at_most = under._replace(weak=True)
        # Make `==`, `<` or `<=`. Each other operator is the negation of one of those.
        if operator in ("==", "!="):
            holds = self.all_of([self._test(at_most), self.none_of([self._test(under)])])
        else:
            holds = self._test(under if operator in ("<", ">=") else at_most)
        return self.none_of([holds]) if operator in (">", ">=", "!=") else holds

    def _test(self, test: Test) -> int:
        """Return the term for a linear inequality. One with no variables is just true or false."""
        if not test.terms:
            holds = test.bound >= 0 if test.weak else test.bound > 0
            return self.all_of([]) if holds else self.any_of([])
        if test not in self._made:
            # The comment makes each test's facts differ, so that it gets a term of its own.
            self._made[test] = self.term(f"test(@). % {len(self.tests)}")
            self.tests[self._made[test]] = test
        return self._made[test]

    def _doubted(self, holds: int, doubts: Iterable[Variable]) -> int:
        """Return a term that is as `holds`, except that it is unknown where any of `doubts` is."""
        return self._reading(f"compares(@,{holds}).", [holds], doubts)

    def _reading(self, facts: str, parts: list[int], doubts: Iterable[Variable]) -> int:
        """Return the term that `facts` define, declared as reading the variables in `doubts`.

        Such a variable that is not an input is declared here. It may be unknown at will, and
        `NEVER_KNOWN` always is.
        """
        doubts = sorted(doubts, key=repr)
        for doubt in doubts:
            if doubt not in self.places:
                self.places[doubt] = len(self.places)
                predicate = "missing" if doubt == NEVER_KNOWN else "optional"
                self.facts.append(f"{predicate}({self.places[doubt]}).")
        reads = "".join(f"reads(@,{self.places[doubt]})." for doubt in doubts)
        term = self.term(facts + reads, parts)
        names = (str(name) for kind, name in doubts if kind == "input")
        self.reads.setdefault(term, set()).update(names)
        return term


def _may_be_unknown(reading: Recalled, circuit: Circuit, program: Program) -> bool:
    """Whether a true-or-false reading of history can be unknown, as a condition under it can."""
    if reading.kind != "flag" or reading.term is None:
        return False
    cone = reachable(circuit.terms[reading.text].recalls, circuit.operands)
    vertices = (circuit.vertices[number] for number in cone)
    exprs = (vertex.expr for vertex in vertices if isinstance(vertex, Atom))
    return any(cause_of_unknown(expr, program.inputs) or _is_computed(expr) for expr in exprs)


def _is_computed(expr: Expr) -> bool:
    """Whether an expression has arithmetic, or a reading of history that may be unknown.

    An infinite number could leave either of those undefined.
    """
    return any(
        getattr(part, "optional", False) or (isinstance(part, Chain) and not part.compares)
        for part in walk(expr)
    )


def on_cycles(circuit: Circuit) -> Iterator[int]:
    """Yield the nodes on a cycle of attacks. With none, preferred labels equal grounded ones."""

    def attackers(node: int) -> list[int]:
        return circuit.node(node).attackers

    for members in strong_components(circuit.nodes.values(), attackers):
        if len(members) > 1 or members[0] in attackers(members[0]):
            yield from members
