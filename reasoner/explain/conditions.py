"""Saying in plain words why a condition is true, false or unknown.

The rules are a *circuit* of numbered vertices. An *atom* is a flag or a comparison. A *gate*
combines its operands with `and`, `or` or `not`, or tests a norm's status; a gate with a name is a
*derived fact*. A condition's *grounds* are the atoms that settle it, with the values they read.

A truth value is True, False, or None for unknown. An unknown number is NaN. A *recalled* name is a
term that looks back at earlier steps.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from norms_dsl.circuit import Atom, Gate
from norms_dsl.graphs import reachable
from norms_dsl.numbers import Exact, show_number
from norms_dsl.source import NOWHERE
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.kinds import kind_of
from norms_dsl.syntax.printer import show, show_choice, show_name, show_text
from norms_dsl.times import show_duration, show_time
from reasoner.core.atoms.exact import rational
from reasoner.core.engine import LEAST_DEGREE
from reasoner.core.trace import Trace
from reasoner.explain.counts import why_working
from reasoner.explain.moments import MomentWords

_TRUTH = {False: "false", True: "true", None: "unknown"}
_AND = "; and "  # joins grounds that are needed together
_ALSO = "; also, "  # joins grounds that each suffice
_MOST_CLAUSES = 30
_MOST_DEPTH = 12


class _Phrase(NamedTuple):
    """Some words, with the `joint` between their outermost clauses if there are several."""

    text: str
    joint: str | None = None


def is_nan(number: Exact) -> bool:
    """Return whether a number is unknown. `math.isnan` would overflow on a huge fraction."""
    return number != number


class ConditionWords:
    """Describes the conditions of one situation, as in `speed is 60, above limit (50)`."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._circuit = trace.circuit
        self._facts = trace.facts
        self._number = cache(trace.number)
        self._moments = MomentWords(trace)
        # The state of one call of `grounds`.
        self._seen: set[int] = set()
        self._clauses_left = _MOST_CLAUSES

    def grounds(self, *conditions: int) -> str:
        """Say what settles these vertices, which all have one truth value.

        The text is empty for a constant. In it, `; and` joins grounds that are needed together, and
        `; also,` joins those that each suffice.
        """
        self._seen = set()
        self._clauses_left = _MOST_CLAUSES
        alternatives = Gate("or", list(conditions), NOWHERE)
        return self._describe_gate(alternatives, self._trace.truth(conditions[0]), depth=0).text

    def degree(self, expr: e.Expr) -> str:
        """State the degree of a violation: the number after `by`, which multiplies its cost.

        A degree of 0 counts as a tiny one, and an unknown degree as 1. The judge refuses a negative
        one before it is explained.
        """
        number = self._number(expr)
        stated = show(expr) if isinstance(expr, e.Number) else self._state_value(expr)
        if number > 0:
            return stated
        return f"{stated}, which counts as {show_number(LEAST_DEGREE) if number == 0 else 1}"

    def _describe_vertex(self, number: int, depth: int) -> _Phrase:
        """Give the grounds of one vertex, which lies `depth` gates below the condition."""
        vertex = self._circuit.vertices[number]
        truth = self._trace.truth(number)
        # A derived fact gives its grounds once. A reading is stated wherever it is needed.
        if number in self._seen and isinstance(vertex, Gate):
            return _Phrase(f"{show_name(vertex.name)} is {_TRUTH[truth]}" if vertex.name else "")
        self._seen.add(number)
        if isinstance(vertex, Gate) and vertex.connective not in e.STATUS_TESTS:
            if depth >= _MOST_DEPTH:
                return self._describe_nearest_ground(number)
            return self._describe_gate(vertex, truth, depth)
        self._clauses_left -= 1
        if isinstance(vertex, Atom):
            return _Phrase(self._describe_atom(vertex.expr, truth))
        tested = self._circuit.node(self._circuit.operands(number)[0])
        return _Phrase(self._describe_status(tested.name))

    def _describe_gate(self, gate: Gate, truth: bool | None, depth: int) -> _Phrase:
        """Join the grounds of a gate's deciding operands. A derived fact puts them in brackets."""
        phrases: list[_Phrase] = []
        for operand in dict.fromkeys(self._deciding_operands(gate, truth)):
            if self._clauses_left <= 0:
                phrases.append(_Phrase("more"))
                break
            phrase = self._describe_vertex(operand, depth + 1)
            if phrase.text:
                phrases.append(phrase)
        each_suffices = (gate.connective, truth) in (("or", True), ("and", False))
        grounds = _join(phrases, _ALSO if each_suffices else _AND)
        if gate.name is not None:
            fact = f"{show_name(gate.name)} is {_TRUTH[truth]}"
            return _Phrase(f"{fact} [{grounds.text}]" if grounds.text else fact)
        negates_unknown = gate.connective == "not" and self._trace.truth(gate.operands[0]) is None
        if negates_unknown and grounds.text:
            text = f"({grounds.text})" if grounds.joint else grounds.text
            return _Phrase(f"{text}, so not known to hold")
        return grounds

    def _describe_nearest_ground(self, number: int) -> _Phrase:
        """Skip a very long chain of gates, and give just the nearest atom that decides it."""

        def deciding(current: int) -> list[int]:
            vertex = self._circuit.vertices[current]
            if not isinstance(vertex, Gate) or vertex.connective in e.STATUS_TESTS:
                return []
            return self._deciding_operands(vertex, self._trace.truth(current))

        leaves = (reached for reached in reachable([number], deciding) if not deciding(reached))
        leaf = next(leaves, None)
        if leaf is None or leaf == number:
            return _Phrase("")
        text = self._describe_vertex(leaf, depth=0).text
        return _Phrase(f"in the end, {text}" if text else "")

    def _deciding_operands(self, gate: Gate, truth: bool | None) -> list[int]:
        """Return the operands that account for a gate's truth.

        For `and` and `or`, those are the operands with the same truth as the gate. A derived fact
        that is true because an input of the same name says so needs no grounds.
        """
        if gate.connective not in ("and", "or"):
            return gate.operands
        agreeing = [operand for operand in gate.operands if self._trace.truth(operand) == truth]
        grounds = [operand for operand in agreeing if not self._is_own_flag(operand, gate)]
        is_given = truth and len(grounds) < len(agreeing)
        return [] if is_given else grounds

    def _is_own_flag(self, operand: int, gate: Gate) -> bool:
        """Return whether an operand is the input flag that has this derived fact's name."""
        vertex = self._circuit.vertices[operand]
        return isinstance(vertex, Atom) and getattr(vertex.expr, "text", "") == gate.name

    def _describe_status(self, name: str) -> str:
        """State a norm's status, with any override, or an argument's label."""
        verdict = self._trace.verdict
        if name not in verdict:
            return f"argument {show_name(name)} is {self._trace.label(name)}"
        status = verdict[name].status
        text = f"{show_name(name)} is {'complied with' if status == 'complied' else status}"
        override = self._trace.overrides.get(name)
        if override and status != "inactive":
            text += f", switched {override}"
        return text

    def _describe_atom(self, expr: e.Expr, truth: bool | None) -> str:
        """State the values that give an atom its truth, as in `area is rural, not city`."""
        match expr:
            case e.Missing():
                return self._state_value(expr.operand)
            case e.Membership():
                stated = self._state_value(expr.subject)
                is_among_values = truth == (expr.operator != "!=")
                if truth is None or is_among_values:
                    return stated
                listed = (show_choice(choice.text) for choice in expr.values)
                return f"{stated}, not {' or '.join(listed)}"
            case e.TextTest():
                quoted = [show(side) for side in expr.operands if isinstance(side, e.Text)]
                named = (side for side in expr.operands if not isinstance(side, e.Text))
                stated = " and ".join(map(self._state_value, named))
                differs = truth is not None and truth == (expr.operator == "!=")
                return f"{stated}, not {' or '.join(quoted)}" if quoted and differs else stated
            case e.Recalled(term=None):
                return "a duty is open" if truth else "no duty is open"
            case e.Recalled():
                return f"{show(expr)} is {_TRUTH[truth]}{self._source_steps(expr)}"
            case e.Chain():
                return self._describe_comparison(expr, truth)
            case e.Calendar() if truth is not None:
                is_date = kind_of(expr.operand, self._trace.program.inputs) == "date"
                why = why_working(expr.calendar, self._number(expr.operand), truth, is_date)
                return f"{self._state_value(expr.operand)}, {why}"
        return f"{show(expr)} is {_TRUTH[truth]}"

    def _describe_comparison(self, chain: e.Chain, truth: bool | None) -> str:
        """Describe the links of a chain such as `a < b <= c` that have the truth of the whole.

        If the chain is unknown, this states its unknown operands instead.
        """
        if truth is None:
            unknown = [operand for operand in chain.operands if is_nan(self._number(operand))]
            return " and ".join(map(self._state_value, unknown))
        relations: dict[e.Expr, list[str]] = {}  # by subject, phrases such as `above 50`
        for (left, right), operator in zip(pairwise(chain.operands), chain.operators, strict=True):
            if _is_literal(left):  # say `speed is 60, above 50` also for `50 < speed`
                left, right = right, left
                operator = e.MIRRORED.get(operator, operator)
            holds, relation = _relate(
                rational(self._number(left)), operator, rational(self._number(right))
            )
            if holds == truth:
                relations.setdefault(left, [])
                if relation != "equal to" or not _is_literal(right):  # not `is 5, equal to 5`
                    relations[left].append(f"{relation} {self._show_bound(right)}")
        clauses = []
        for subject, phrases in relations.items():
            stated = self._state_value(subject)
            clauses.append(f"{stated}, {' and '.join(phrases)}" if phrases else stated)
        return " and ".join(clauses)

    def _show_bound(self, expr: e.Expr) -> str:
        """Format the right side of a comparison: `50` for a literal, or else `limit (50)`."""
        if not _is_literal(expr):
            return f"{show(expr)} ({self._show_value(expr)})"
        return show(expr) if isinstance(expr, e.Duration) else self._show_value(expr)

    def _state_value(self, expr: e.Expr) -> str:
        """State an expression's value and those of its names, as in `a + b is 3 (a is 1, ...)`."""
        if isinstance(expr, e.Calendar) and expr.function == "as date":
            return self._state_value(expr.operand)
        stated = f"{show(expr)} is {self._show_value(expr)}"
        if isinstance(expr, e.Name):
            return stated + self._source_steps(expr)
        definition = e.without_lets(expr)
        if isinstance(definition, e.Name):
            return f"{stated} ({show(definition)}{self._source_steps(definition)})"
        names = {
            show(part): part
            for part in e.walk(definition, _operands_outside_lets)
            if isinstance(part, e.Name | e.Let)
        }
        parts = (
            f"{text} is {self._show_value(name)}{self._source_steps(name)}"
            for text, name in names.items()
        )
        return f"{stated} ({', '.join(parts)})" if names else stated

    def _show_value(self, expr: e.Expr) -> str:
        """Format an expression's value as a text, a choice, a time, a duration or a number."""
        program = self._trace.program
        kind = kind_of(expr, program.inputs)
        definition = e.without_lets(expr)
        if isinstance(definition, e.Name | e.Text) and kind in (*e.TEXT_KINDS, "choice"):
            is_name = isinstance(definition, e.Name)
            text = self._facts[definition.text] if is_name else definition.text
            if text is None:
                return "unknown"
            return show_text(text) if kind in e.TEXT_KINDS else show_choice(text)
        number = self._number(expr)
        if is_nan(number):
            return "unknown"
        if kind in ("time", "date"):
            return show_time(number, program.timeline.zone if kind == "time" else "UTC")
        return show_duration(number) if kind == "duration" else show_number(number)

    def _source_steps(self, expr: e.Expr) -> str:
        """Say which steps a recalled term comes from, as in `, from rows 2 and 5`.

        The text is empty for any other expression.
        """
        past = self._trace.past
        if not isinstance(expr, e.Recalled) or not past:
            return ""
        if witness := past.witnesses.get(expr.text):
            if witness.step == past.now.step:
                return ", by this step"
            return f", by the step {self._moments.at(witness, past.now)}"
        if steps := past.behind.get(expr.text):
            return f", from {self._moments.behind(steps)}"
        has_no_step = self._facts[expr.text] is None and expr.text not in past.doubted
        return ", as there is no such step" if has_no_step and expr.kind != "flag" else ""


def _join(phrases: list[_Phrase], joint: str) -> _Phrase:
    """Join phrases into one, with parentheses around any that uses another joint."""
    if len(phrases) == 1:
        return phrases[0]
    texts = (
        phrase.text if phrase.joint in (None, joint) else f"({phrase.text})" for phrase in phrases
    )
    return _Phrase(joint.join(texts), joint)


def _operands_outside_lets(expr: e.Expr) -> Sequence[e.Expr]:
    """Return an expression's operands, but none for a `let` name, so that a walk stops there."""
    return () if isinstance(expr, e.Let) else e.operands_of(expr)


def _is_literal(expr: e.Expr) -> bool:
    """Return whether an expression is a number, a duration or a date that is written out."""
    is_date = isinstance(expr, e.Calendar) and expr.function == "as date"
    return isinstance(e.operands_of(expr)[0] if is_date else expr, e.Number)


def _relate(left: Exact, operator: str, right: Exact) -> tuple[bool, str]:
    """Return whether a comparison holds, and words such as `below` for how its sides do relate."""
    if operator in ("==", "!="):
        is_equal = left == right
        return is_equal == (operator == "=="), "equal to" if is_equal else "not"
    if operator in ("<", ">="):
        is_below = left < right
        return is_below == (operator == "<"), "below" if is_below else "at least"
    is_above = left > right
    return is_above == (operator == ">"), "above" if is_above else "at most"
