"""Why a condition is true, false or unknown: the readings that settle it, in plain words."""

from functools import cached_property
from itertools import pairwise

from norms_dsl.circuit import Atom, Gate
from norms_dsl.expressions import STATUS_TESTS, Chain, Expr, Membership, Missing, Name, Number, walk
from norms_dsl.printer import show, show_choice, show_name, show_number
from reasoner.calculator import Calculator
from reasoner.court import Hearing
from reasoner.facts import UNKNOWN, as_fact

_TRUTH = ("false", "true", "unknown")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Grounds:
    """Puts the conditions of one hearing into clauses, such as `speed is 60, above limit (50)`."""

    def __init__(self, hearing: Hearing) -> None:
        self._hearing = hearing
        self._circuit = hearing.court.circuit
        inputs = zip(hearing.court.reader.inputs, hearing.readings, strict=True)
        self._facts = {input.name: as_fact(reading, input) for input, reading in inputs}

    def of(self, *conditions: int, most: int = 200) -> list[str]:
        """The clauses that settle these vertices. A derived fact follows its own grounds."""
        clauses: list[str] = []
        seen = set[int]()
        # A vertex to visit, or a derived fact's clause with the count of clauses before its own.
        stack: list[int | tuple[str, int]] = list(reversed(conditions))
        while stack:
            if len(seen) > 10 * most or len(clauses) >= most:
                return [*clauses, "and more"]
            step = stack.pop()
            if isinstance(step, tuple):
                conclusion, earlier = step
                if len(clauses) > earlier:
                    clauses[-1] += f", so {conclusion}"
                else:
                    clauses.append(conclusion)
            elif step not in seen:
                seen.add(step)
                vertex, value = self._circuit.vertices[step], self._hearing.value(step)
                if isinstance(vertex, Atom):
                    clauses.append(self._atom(vertex.expr, value))
                elif isinstance(vertex, Gate) and vertex.connective in STATUS_TESTS:
                    clauses.append(self._status(self._circuit.node(vertex.operands[0]).name))
                elif isinstance(vertex, Gate):
                    if vertex.name is not None:
                        stack.append((f"{show_name(vertex.name)} is {_TRUTH[value]}", len(clauses)))
                    stack += reversed(self._deciding(vertex, value))
        return list(dict.fromkeys(clauses))

    def _deciding(self, gate: Gate, value: int) -> list[int]:
        if gate.connective not in ("and", "or"):
            return gate.operands
        alike = [one for one in gate.operands if self._hearing.value(one) == value]
        return [one for one in alike if not self._restates(one, gate)]

    def _restates(self, operand: int, gate: Gate) -> bool:
        """Whether this is the input flag that shares a derived fact's name."""
        vertex = self._circuit.vertices[operand]
        return isinstance(vertex, Atom) and getattr(vertex.expr, "text", "") == gate.name

    def _status(self, name: str) -> str:
        verdict = self._hearing.verdict
        if name in verdict:
            status = verdict[name].status
            return f"{show_name(name)} is {'complied with' if status == 'complied' else status}"
        return f"argument {show_name(name)} is {self._hearing.label(name)}"

    def _atom(self, expr: Expr, value: int) -> str:
        match expr:
            case Missing():
                return self.quantity(expr.operand)
            case Membership() if value != UNKNOWN:
                listed = [choice.text for choice in expr.values]
                stated = self.quantity(expr.name)
                if self._facts[expr.name.text] in listed:
                    return stated
                return f"{stated}, not {' or '.join(map(show_choice, listed))}"
            case Membership():
                return self.quantity(expr.name)
            case Chain():
                return self._comparison(expr, value)
        return f"{show(expr)} is {_TRUTH[value]}"

    def _comparison(self, expr: Chain, value: int) -> str:
        if value == UNKNOWN:
            lacking = [part for part in expr.operands if self._number(part) != self._number(part)]
            return " and ".join(map(self.quantity, lacking))
        phrases: dict[Expr, list[str]] = {}
        for (left, right), operator in zip(pairwise(expr.operands), expr.operators, strict=True):
            if isinstance(left, Number):
                left, right, operator = right, left, _MIRRORED.get(operator, operator)
            holds, phrase = _relate(self._number(left), operator, self._number(right))
            if holds == value:
                phrases.setdefault(left, [])
                if phrase != "equal to" or not isinstance(right, Number):
                    amount = show_number(self._number(right))
                    shown = amount if isinstance(right, Number) else f"{show(right)} ({amount})"
                    phrases[left].append(f"{phrase} {shown}")
        return "; ".join(
            ", ".join(filter(None, [self.quantity(subject), " and ".join(said)]))
            for subject, said in phrases.items()
        )

    def quantity(self, expr: Expr) -> str:
        """What a number or a choice comes to, with the inputs that it is computed from."""
        if isinstance(expr, Name):
            fact = self._facts[expr.text]
            if isinstance(fact, str):
                return f"{show(expr)} is {show_choice(fact)}"
            return f"{show(expr)} is {'unknown' if fact is None else show_number(fact)}"
        number = self._number(expr)
        names = {part.text: part for part in walk(expr) if isinstance(part, Name)}
        stated = f"{show(expr)} is {show_number(number) if number == number else 'unknown'}"
        return f"{stated} ({', '.join(map(self.quantity, names.values()))})" if names else stated

    def _number(self, expr: Expr) -> float:
        return self._numbers[expr]

    @cached_property
    def _numbers(self) -> dict[Expr, float]:
        """Each side of each comparison, and each degree, by the judge's own arithmetic."""
        court = self._hearing.court
        exprs = list(court.graded.values())
        for atom in court.debates.atoms.values():
            exprs += atom.operands if isinstance(atom, Chain) else ()
            exprs += [atom.operand] if isinstance(atom, Missing) else ()
        numbers = Calculator(court.reader.inputs, exprs).on_scalars()(self._hearing.readings)
        return dict(zip(exprs, numbers, strict=True))


def _relate(a: float, operator: str, b: float) -> tuple[bool, str]:
    """Whether the comparison holds, and the words for what is so."""
    if operator in ("==", "!="):
        return (a == b) == (operator == "=="), "equal to" if a == b else "not"
    if operator in ("<", ">="):
        return (a < b) == (operator == "<"), "below" if a < b else "at least"
    return (a > b) == (operator == ">"), "above" if a > b else "at most"
