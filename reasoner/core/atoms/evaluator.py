"""Atoms and degrees, computed in floats, with the results that exact arithmetic would give.

An *atom* is a flag, a comparison, or a test of a choice or a text. A *reading* is an input's value
in the form that the engine computes with. Unknown is NaN for a number, and `UNKNOWN` for an atom.

Expressions become one straight-line Python function, which serves single readings and NumPy
columns alike. Its source holds only operators, numbers and numbered variables: no user's text.
It takes the readings as `x`, keeps intermediate values in `t1`, `t2` and so on, and returns `r0`,
`r1` and so on.

Beside each number, the function computes a bound on its rounding error. Only a comparison whose
sides are within that bound of each other is computed again, in rationals. A comparison with no
arithmetic needs no bound, since rounding to floats keeps numbers in order.

A *degree* is the number after a norm's `by`, which scales its cost. `PreciseReadings` are readings
in which some number, such as a 19-digit integer, had to be rounded to a float. A `Recomputation` is
the exact fallback for one comparison or degree. To *fold* a text is to drop its letter case and
outer spaces.
"""

import math
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

from norms_dsl.syntax import expressions as e
from reasoner.core.atoms.recomputing import Recomputation
from reasoner.core.calendar.functions import calendar_value
from reasoner.core.inputs.base import TypedInput
from reasoner.core.inputs.kinds import UNKNOWN
from reasoner.core.inputs.texts import Texts, Vocabulary, tells_case_apart

# A generated function. It takes readings, in the order of the inputs, and returns the value of
# each expression.
Calculation = Callable[[Sequence[object]], tuple[Any, ...]]

_EPSILON = sys.float_info.epsilon  # twice the relative error of one rounding
_TINY = sys.float_info.min  # below this, a rounding errs as much as at this
_DEGREE_ERROR = 1e-12  # a degree that may be off by more than this share is computed again


class _Term(NamedTuple):
    """The generated code for one subexpression, and what is known of its value.

    The rounding error of a number is at most `roundings * size * _EPSILON`.

    Attributes:
        code: A Python expression for the value.
        may_be_unknown: Whether some readings could make the value unknown.
        size: For a number, a Python expression for its magnitude. For sums and products, that is
            the same expression over absolute values. It is empty if the value is not a number.
        roundings: How many roundings may have gone into the number.
        is_plain: Whether the number needs no arithmetic, as an input or a literal that a float
            stands for. Two such floats compare as their exact values do.
        is_safe: Whether it is a finite literal other than 0, which can make no result unknown.
    """

    code: str
    may_be_unknown: bool = False
    size: str = ""
    roundings: int = 1
    is_plain: bool = False
    is_safe: bool = False


class AtomEvaluator:
    """Compiles some atoms or numeric expressions into a function of the readings of `inputs`.

    An atom's value is False, True or `UNKNOWN`, and a number's is a float, NaN if it is unknown.

    Attributes:
        may_be_unknown: For each expression, whether any readings could make it unknown.
    """

    def __init__(self, inputs: Sequence[TypedInput], exprs: Sequence[e.Expr]) -> None:
        self._source = cache(lambda for_precise: _Source(inputs, exprs, for_precise))
        self.may_be_unknown = self._source(False).may_be_unknown

    def on_scalars(self) -> Calculation:
        """Return the function that takes one situation's readings."""
        return self._bind(Texts(), on_columns=False, for_precise=False)

    def on_columns(self, texts: Vocabulary) -> Calculation:
        """Return the function that takes a NumPy array of readings for each input.

        `texts` is the vocabulary that numbers the texts in those arrays.
        """
        import numpy as np

        return np.errstate(all="ignore")(self._bind(texts, on_columns=True, for_precise=False))

    def _bind(self, texts: Texts | Vocabulary, on_columns: bool, for_precise: bool) -> Calculation:
        """Define the generated function, with the helpers for scalars or for columns as globals.

        Unless it is `for_precise`, it hands `PreciseReadings` on to a second function that is,
        which is compiled when first needed.
        """
        source = self._source(for_precise)
        precise_version = cache(lambda: self._bind(texts, on_columns, for_precise=True))
        names = _column_helpers(source) if on_columns else _scalar_helpers(source)
        names |= _text_helpers(source, texts, on_columns)
        names["inf"] = math.inf
        names["calendars"] = source.calendars
        names["calculate_precisely"] = lambda readings: precise_version()(readings)
        defined: dict[str, Calculation] = {}
        exec(source.code, names, defined)
        return defined["calculate"]


def _scalar_helpers(source: "_Source") -> dict[str, object]:
    """Return the globals with which the generated code does arithmetic on one situation."""
    return {
        "UNKNOWN": UNKNOWN,
        "divide": lambda a, b: a / b if b else math.nan,
        "least": lambda a, b: b if b < a or b != b else a,  # NaN if either is, as in NumPy
        "most": lambda a, b: b if b > a or b != b else a,
        "again": [recomputation.on_scalars for recomputation in source.recomputations],
        **source.tables,
    }


def _column_helpers(source: "_Source") -> dict[str, object]:
    """Return the globals with which the generated code does arithmetic on NumPy columns."""
    import numpy as np

    return {
        "UNKNOWN": np.uint8(UNKNOWN),
        "divide": lambda a, b: np.where(b == 0, np.nan, np.divide(a, b)),
        "least": np.minimum,
        "most": np.maximum,
        "again": [recomputation.on_columns for recomputation in source.recomputations],
        **{name: np.array(table, np.uint8) for name, table in source.tables.items()},
    }


def _text_helpers(
    source: "_Source", texts: Texts | Vocabulary, on_columns: bool
) -> dict[str, object]:
    """Return the globals with which the generated code compares texts.

    For each list of texts in the source, `lists` has their readings followed by the reading for
    unknown, and `exact_sets` has them as a set, without that last one. `folded_lists` and `sets`
    are the same without letter case.
    """
    lists = [[*map(texts.reading, listed), texts.unknown] for listed in source.texts]
    fold: Callable[..., object] = texts.fold
    folded_lists = [list(map(fold, readings)) for readings in lists]
    names: dict[str, object] = {
        "lists": lists,
        "exact_sets": [set(readings[:-1]) for readings in lists],
        "folded_lists": folded_lists,
        "sets": [set(readings[:-1]) for readings in folded_lists],
        "fold": fold,
        "among": texts.among,
        "no_text": texts.unknown,
    }
    if on_columns:  # a column of choices is used as an index into a list
        import numpy as np

        names["lists"] = list(map(np.array, lists))
    return names


class _Source:
    """Generates and compiles the function `calculate`, which computes `exprs` from readings.

    Args:
        inputs: The inputs, in the order of the readings.
        exprs: The atoms or numeric expressions.
        for_precise: Whether the function is for `PreciseReadings`, in which two different numbers
            may have been rounded to the same float.

    Attributes:
        code: The compiled definition of the function.
        tables: By global name, a truth value for each choice of an input, and then `UNKNOWN`.
        texts: The lists of texts that the code refers to by index.
        calendars: The calendar functions that it refers to by index.
        recomputations: The exact fallbacks that it refers to by index, as `again`.
        may_be_unknown: For each expression, whether any readings could make it unknown.
    """

    def __init__(
        self, inputs: Sequence[TypedInput], exprs: Sequence[e.Expr], for_precise: bool
    ) -> None:
        self._inputs = {input.name: input for input in inputs}
        self._places = {input.name: place for place, input in enumerate(inputs)}
        self._for_precise = for_precise
        self._lines = ["def calculate(x):"]
        if not for_precise:
            self._lines.append(" if type(x) is not list: return calculate_precisely(x)")
        self.tables: dict[str, tuple[int, ...]] = {}
        self.texts: list[list[str]] = []
        self.calendars: list[Callable[..., object]] = []
        self.recomputations: list[Recomputation] = []
        self.may_be_unknown: list[bool] = []
        for place, expr in enumerate(exprs):
            self._temporaries = 0
            term = e.fold(expr, self._term)
            code = self._degree(expr, term) if term.size else term.code
            self._lines.append(f" r{place} = {code}")
            self.may_be_unknown.append(term.may_be_unknown)
        results = "".join(f"r{place}," for place in range(len(exprs)))
        self._lines.append(f" return ({results})")
        self.code = compile("\n".join(self._lines), "<norm arithmetic>", "exec")
        del self._lines

    def _store(self, code: str) -> str:
        """Emit a line that assigns `code` to a new variable, and return the variable's name.

        With one operation to a line, Python's compiler never meets a deeply nested expression.
        """
        self._temporaries += 1
        self._lines.append(f" t{self._temporaries} = {code}")
        return f"t{self._temporaries}"

    def _term(self, expr: e.Expr, operands: list[_Term]) -> _Term:
        """Generate the code for an expression, given the code for each of its operands."""
        match expr:
            case e.Name():
                input = self._inputs[expr.text]
                code = f"x[{self._places[expr.text]}]"
                size = f"abs({code})" if input.declaration.kind in e.NUMERIC_KINDS else ""
                return _Term(code, input.optional, size, is_plain=True)
            case e.Number():
                return _literal(expr)
            case e.Let():
                return operands[0]
            case e.Text():
                return _Term(f"{self._listed([expr.text])}[0]")
            case e.TextTest():
                return self._text_test(expr, operands)
            case e.Calendar():
                return self._calendar(expr, operands[0])
            case e.Operation(operator="min()" | "max()"):
                return reduce(partial(self._extreme, expr.operator), operands)
            case e.Operation():
                function = "-" if expr.operator == "-" else "abs"
                code = self._store(f"{function}({operands[0].code})")
                return operands[0]._replace(code=code)
            case e.Chain() if expr.compares:
                return self._comparison(expr, operands)
            case e.Chain():
                total = operands[0]
                for operator, term in zip(expr.operators, operands[1:], strict=True):
                    total = self._operation(total, operator, term)
                return total
            case e.Membership():
                return self._membership(expr, operands[0])
            case e.Missing():
                return self._missing(expr, operands[0])
        raise AssertionError(f"{expr} is the solver's to decide")

    def _missing(self, expr: e.Missing, value: _Term) -> _Term:
        """Generate `unknown(value)`, for a number, a choice or a text."""
        if value.size:
            zero = e.Number(expr.span, "0")
            sign = self._sign([expr.operand, zero], value, _literal(zero))
            return _Term(f"{sign} != {sign}")
        choices = self._choices_of(expr.operand)
        unknown_reading = len(choices) if choices else "no_text"
        return _Term(f"{value.code} == {unknown_reading}")

    def _operation(self, a: _Term, operator: str, b: _Term) -> _Term:
        """Generate `a operator b` for `+`, `-`, `*` or `/`, with the size that bounds its error."""
        # inf - inf, 0 * inf and x / 0 are unknown; with a safe literal none can occur.
        is_safe = b.is_safe or (a.is_safe and operator != "/")
        may_be_unknown = a.may_be_unknown or b.may_be_unknown or not is_safe
        a_size = f"({a.size} + {_TINY})"
        b_size = f"({b.size} + {_TINY})"
        if operator == "/":
            code = self._store(f"divide({a.code}, {b.code})")
            # Take the least that the exact divisor could be. If that is 0, the size is NaN, and so
            # no comparison is sure.
            divisor = self._store(f"abs({b.code}) - {b.roundings * _EPSILON} * {b_size}")
            size = f"divide({a_size} + abs({code}) * {b_size}, {divisor} * ({divisor} > 0))"
        else:
            code = self._store(f"{a.code} {operator} {b.code}")
            size = f"{a_size} * {b_size}" if operator == "*" else f"{a.size} + {b.size}"
        return _Term(code, may_be_unknown, self._store(size), a.roundings + b.roundings + 1)

    def _extreme(self, function: str, a: _Term, b: _Term) -> _Term:
        """Generate the minimum or the maximum of two numbers. `function` is `min()` or `max()`."""
        helper = "least" if function == "min()" else "most"
        return _Term(
            code=self._store(f"{helper}({a.code}, {b.code})"),
            may_be_unknown=a.may_be_unknown or b.may_be_unknown,
            size=self._store(f"{a.size} + {b.size}"),
            roundings=max(a.roundings, b.roundings),
            is_plain=a.is_plain and b.is_plain,
        )

    def _calendar(self, expr: e.Calendar, time: _Term) -> _Term:
        """Generate a call of a calendar function, such as `weekday(t)`, on the code for a time."""
        self.calendars.append(partial(calendar_value, expr))
        code = self._store(f"calendars[{len(self.calendars) - 1}]({time.code})")
        if expr.kind == "flag":
            if time.may_be_unknown:
                return _Term(f"({code} > 0) + UNKNOWN * ({code} != {code})", may_be_unknown=True)
            return _Term(f"{code} > 0")
        term = _Term(code, time.may_be_unknown, f"abs({code})", is_plain=True)
        if expr.function == "hour":  # the calendar gives it in seconds
            return self._operation(term, "/", _literal(e.Number(expr.span, "3600")))
        return term

    def _comparison(self, expr: e.Chain, operands: list[_Term]) -> _Term:
        """Generate a chain of comparisons, such as `0 <= t < 4`. It is unknown if any side is."""
        tests: list[str] = []
        nan_tests: list[str] = []
        for sides, (a, b), operator in zip(
            pairwise(expr.operands), pairwise(operands), expr.operators, strict=True
        ):
            if a.is_plain and b.is_plain and not self._for_precise:
                left, right = a.code, b.code
                nan_tests += (
                    f"{side.code} != {side.code}" for side in (a, b) if side.may_be_unknown
                )
            else:
                left, right = self._sign(list(sides), a, b), "0.0"
                if a.may_be_unknown or b.may_be_unknown:
                    nan_tests.append(f"{left} != {left}")
            if operator == "!=":  # each test must be false on NaN, which `!=` itself is not
                tests.append(f"({left} < {right}) | ({left} > {right})")
            else:
                tests.append(f"{left} {operator} {right}")
        holds = self._join("&", tests)
        if not nan_tests:
            return _Term(holds)
        is_unknown = self._join("|", nan_tests)
        return _Term(f"({holds}) + UNKNOWN * ({is_unknown})", may_be_unknown=True)

    def _sign(self, sides: list[e.Expr], a: _Term, b: _Term) -> str:
        """Return a variable that has the sign of the exact `a - b`, or NaN if a side is unknown.

        `sides` are the expressions of `a` and `b`, from which a close call is computed again.
        """
        difference = self._store(f"{a.code} - {b.code}")
        are_plain = a.is_plain and b.is_plain
        if are_plain:
            is_sure = f"{a.code} != {b.code}"
        else:
            error = _error_bound(f"{a.size} + {b.size}", a.roundings + b.roundings + 1)
            is_sure = f"abs({difference}) > {error}"
        recomputation = Recomputation(sides, self._places, floats_are_exact=are_plain)
        self._recompute_unless(is_sure, difference, recomputation)
        return difference

    def _degree(self, expr: e.Expr, term: _Term) -> str:
        """Return code for a numeric result, with a relative error of at most `_DEGREE_ERROR`."""
        if term.is_plain and not self._for_precise:
            return term.code
        is_sure = f"abs({term.code}) * {_DEGREE_ERROR} > {_error_bound(term.size, term.roundings)}"
        result = self._store(term.code)
        recomputation = Recomputation([expr], self._places, floats_are_exact=False)
        self._recompute_unless(is_sure, result, recomputation)
        return result

    def _recompute_unless(self, is_sure: str, variable: str, recomputation: Recomputation) -> None:
        """Emit a line that computes `variable` again, exactly, where the code `is_sure` is false.

        An array is never the object `True`, so for columns the recomputation is always called. It
        picks out the unsure rows itself.
        """
        again = f"again[{len(self.recomputations)}](x, {variable}, sure)"
        self._lines.append(f" if (sure := {is_sure}) is not True: {variable} = {again}")
        self.recomputations.append(recomputation)

    def _join(self, operator: str, tests: list[str]) -> str:
        """Return code that combines tests with `&` or `|`, emitting a line for each operation."""
        joined = tests[0]
        for test in tests[1:]:
            joined = self._store(f"({joined}) {operator} ({test})")
        return joined

    def _membership(self, expr: e.Membership, choice: _Term) -> _Term:
        """Generate a test of a choice input, such as `area == city`, against one value or several.

        A choice's reading is its index in the input's list, and unknown is one past the last. So a
        test of several values is a look-up in a table.
        """
        subject = e.without_lets(expr.subject)
        assert isinstance(subject, e.Name)
        input = self._inputs[subject.text].declaration
        places = sorted({input.choices[value.text] for value in expr.values})
        if len(places) == 1:
            operator = "!=" if expr.operator == "!=" else "=="
            holds = f"{choice.code} {operator} {places[0]}"
            if not input.optional:
                return _Term(holds)
            known = f"{choice.code} != {len(input.choices)}"
            unknown = f"{choice.code} == {len(input.choices)}"
            return _Term(f"(({holds}) & ({known})) + UNKNOWN * ({unknown})", may_be_unknown=True)
        table = [False] * len(input.choices)
        for place in places:
            table[place] = True
        name = f"among{len(self.tables)}"
        self.tables[name] = (*table, UNKNOWN)
        return _Term(f"{name}[{choice.code}]", input.optional)

    def _text_test(self, expr: e.TextTest, operands: list[_Term]) -> _Term:
        """Generate `==`, `!=` or `in` on texts. A choice input is compared as its choice's text."""
        choice_lists = [self._choices_of(operand) for operand in expr.operands[:2]]
        sides = [
            self._store(f"{self._listed(choices)}[{term.code}]") if choices else term.code
            for choices, term in zip(choice_lists, operands, strict=False)
        ]
        if expr.operator == "in":
            index = len(self.texts)
            self._listed([item.text for item in expr.operands[1:] if isinstance(item, e.Text)])
            if expr.is_exact:
                holds = f"among({sides[0]}, exact_sets[{index}])"
            else:
                holds = f"among(fold({sides[0]}), sets[{index}])"
        else:
            is_exact = expr.is_exact or tells_case_apart(*choice_lists)
            left, right = sides if is_exact else map(_folded, sides)
            holds = f"{left} {expr.operator} {right}"
        unknown_tests = [
            f"{side} == no_text"
            for side, term in zip(sides, operands, strict=False)
            if term.may_be_unknown
        ]
        if not unknown_tests:
            return _Term(holds)
        is_unknown = self._store(self._join("|", unknown_tests))
        # `a > b` is `a and not b`, for booleans and for arrays of them alike.
        return _Term(f"(({holds}) > {is_unknown}) + UNKNOWN * {is_unknown}", may_be_unknown=True)

    def _choices_of(self, expr: e.Expr) -> list[str]:
        """Return the choices of an expression that is a choice input; for any other, none."""
        name = e.without_lets(expr)
        return list(self._inputs[name.text].declaration.choices) if isinstance(name, e.Name) else []

    def _listed(self, texts: list[str]) -> str:
        """Register some texts, and return code for a list of their readings and then unknown's."""
        self.texts.append(texts)
        return f"lists[{len(self.texts) - 1}]"


def _literal(number: e.Number) -> _Term:
    """Generate the code for a number that is written in the rules."""
    return _Term(
        code=f"({number.value!r})",
        size=repr(abs(number.value)),
        is_plain=isinstance(number.exact, float),
        is_safe=0 < abs(number.value) < math.inf,
    )


def _folded(code: str) -> str:
    """Return code for a text without its letter case. A quoted text is folded in advance."""
    return f"folded_{code}" if code.startswith("lists") else f"fold({code})"


def _error_bound(size: str, roundings: int) -> str:
    """Return code for the most by which a number of this size errs, after so many roundings."""
    return f"({size} + {_TINY}) * {roundings * _EPSILON}"
