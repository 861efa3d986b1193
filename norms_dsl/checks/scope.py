"""Resolving one expression: looking up its names, and checking its kinds, or types.

A resolved expression says what the syntax alone could not. For example, `a == b` becomes a
`Membership` if `a` is a choice, a `TextTest` if it is text, and stays a `Chain` for numbers. Each
*term*, an expression that looks back such as `once(a)`, becomes a `Recalled` reading.

The work goes from the leaves up. A part with an error gets the kind None, so that the parts around
it report nothing more. The kind of a condition is `flag`.

A `Typed` is a resolved expression with its kind. A `Recalled` is a made-up name, by which later
code treats a term as an input. A *choice* is an input with a list of values, and a *period* is a
length in months, years or working time. A *match* is a `per key` or an `across cases`, and the
*sides* of the key in `per (vendor = payee)` are `vendor` and `payee`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from norms_dsl.checks.arithmetic import Arithmetic, Typed
from norms_dsl.checks.names import find_choice, find_fact, find_node, find_norm
from norms_dsl.diagnostics import Report, listing
from norms_dsl.program import Program
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.kinds import declaration_of, kind_of_literal, may_be_unknown, show_kind
from norms_dsl.syntax.printer import identity
from norms_dsl.syntax.statements import Input
from norms_dsl.times import show_epoch

FUNCTIONS = (
    "abs",
    "min",
    "max",
    "unknown",
    *e.STATUS_TESTS,
    *e.HISTORY_TERMS,
    *e.CALENDAR_FUNCTIONS,
)

MAX_TERM_DEPTH = 50

_NO_SUCH_FUNCTION = {
    "date": "a time that is compared with a date counts as its day; `day(t)` numbers the days",
    "year": "compare with dates, as in `2026-01-01 <= t < 2027-01-01`",
}
# Help for a value of the wrong kind, by the kind that was found and the kind that is wanted.
_ADVICE = {
    ("number", "flag"): "compare it with something, as in `x > 0`",
    ("flag", "number"): "test a flag by its name alone, or declare the input with `: number`",
    ("number", "duration"): "give it a unit, as in `30 minutes` or `x * 1 minute`",
    ("duration", "number"): "divide it by a unit, as in `x / 1 hour`; a deadline is `within`",
    ("number", "time"): "write a time as in 2026-10-12; a time of day is `hour(t)`",
    ("time", "number"): "subtract another time to get a duration, or use `hour(t)` or `day(t)`",
    ("time", "duration"): "subtract another time from it; a deadline at a time is `by due`",
    ("time", "flag"): "compare it with something; a deadline at a time is `by due`",
    ("date", "time"): "add a time of day to it, as in `day + 9 hours`",
    ("time", "date"): "compare it with the date, or declare both as `date`",
    ("number", "date"): "write a date as in 2026-10-12",
    ("date", "number"): "subtract another date to get a duration, or use `day(d)`",
    ("date", "duration"): "subtract another date from it; a deadline on a date is `by due`",
    ("date", "flag"): "compare it with something; a deadline on a date is `by due`",
    ("text", "date"): "write a date with no quotes, as in 2026-10-12",
    ("text", "time"): "write a time with no quotes, as in 2026-10-12T08:30",
    ("text", "duration"): "write a duration with no quotes, as in `90 minutes`",
}


@dataclass(frozen=True)
class Scope:
    """Resolves expressions as one stakeholder, or the top level, sees them.

    Attributes:
        stakeholder: Whose derived facts are visible, beside those of the top level.
        program: The declarations.
        report: Takes the errors.
        lets: Each `let` that is resolved so far.
        faulty: A list to which each expression with an error is added.
        prefers_dates: Whether a literal with no time of day is a date, as it is in a deadline.
    """

    stakeholder: str | None
    program: Program
    report: Report
    lets: dict[str, Typed]
    faulty: list[e.Expr]
    prefers_dates: bool = False

    def resolve(self, expr: e.Expr, *wanted: e.Kind) -> Typed:
        """Resolve an expression, which must be of a `wanted` kind if any are given.

        Returns:
            The resolved expression and its kind. After an error, that is `false` with no kind.
        """
        errors_before = len(self.report.errors)
        typed = e.fold(expr, self._combine, self._operands)
        if self.prefers_dates:
            typed = self._arithmetic.literal_as_date(typed)
        if wanted:
            self._require([typed], *wanted)
        if len(self.report.errors) == errors_before and typed.kind:
            return typed
        self.faulty.append(expr)
        return Typed(e.Truth(expr.span, False), None)

    def resolve_match(self, match: e.Match) -> e.Match:
        """Resolve each side of the key in the match of a norm, a pause or an attack."""
        sides = [self.resolve(side) for side in match.sides]
        self._arithmetic.refuse_periods(sides)
        match = match.with_sides([side.expr for side in sides])
        self._check_match(match, sides)
        return match

    @property
    def _arithmetic(self) -> Arithmetic:
        return Arithmetic(self.program.timeline.calendar, self.report)

    def _check_match(self, match: e.Match, sides: list[Typed]) -> None:
        """Check that both sides of each key have one kind, and that `across cases` is possible."""
        kinds = dict(sides)
        for earlier, present in match.key:
            if present is None:
                continue
            left, right = kinds[earlier], kinds[present]
            if left is None or right is None or left == right:
                continue
            is_quoted = _is_quoted(earlier) or _is_quoted(present)
            if not (is_quoted and {left, right} == set(e.TEXT_KINDS)):  # a literal may be an id
                message = f"the sides of a key have one kind, but these are {show_kind(left)} and "
                self.report.error(earlier.span.to(present.span), message + show_kind(right))
        if match.is_across and self.program.timeline.clock_kind == "duration":
            self.report.error(
                match.span,
                "`across cases` needs one order for all cases, but each one's clock is its own",
                "give the rules a clock that is a time",
            )

    def _operands(self, expr: e.Expr) -> Sequence[e.Expr]:
        """Return the parts to resolve before this one: not a choice's values, nor a bad call's."""
        if membership := self._as_membership(expr):
            return (membership.subject,)
        return () if _is_miscalled(expr) else e.operands_of(expr)

    def _combine(self, expr: e.Expr, operands: list[Typed]) -> Typed:
        """Resolve one part of an expression, given its resolved operands."""
        if membership := self._as_membership(expr):
            return self._membership(membership, operands[0])
        if _is_miscalled(expr):
            return self._miscalled(expr)
        if any(operand.kind is None for operand in operands):
            return Typed(expr, None)
        is_sum = isinstance(expr, e.Chain) and not expr.compares
        if not is_sum and self._arithmetic.refuse_periods(operands):
            return Typed(expr, None)
        expr = e.with_operands(expr, [operand.expr for operand in operands])
        match expr:
            case e.Name():
                return self._name(expr)
            case e.Instant():
                return Typed(replace(expr, zone=self.program.timeline.zone), "time")
            case e.Number() | e.Text():
                return Typed(expr, kind_of_literal(expr))
            case e.StatusTest():
                self._status_test(expr)
            case e.Chain() if expr.compares:
                return self._comparison(expr, operands)
            case e.Chain():
                return self._sum_or_product(expr, operands)
            case e.Operation():
                return self._operation(expr, operands)
            case e.Lookback():
                return self._lookback(expr, operands)
        return Typed(expr, "flag")

    def _name(self, name: e.Name) -> Typed:
        """Resolve a name to a `let`, an input or a derived fact."""
        if let := self.lets.get(name.text):
            return Typed(e.Let(name.span, name.text, let.expr), let.kind)
        if not find_fact(name, self.stakeholder, self.program, self.report):
            return Typed(name, None)
        input = self.program.inputs.get(name.text)
        return Typed(name, input.kind if input else "flag")

    def _declaration(self, expr: e.Expr) -> Input | None:
        """Return the declaration of the input whose values an expression has, or None.

        It sees through a `let`, `previous` and `last`. The expression need not be resolved yet.
        """
        while isinstance(expr, e.Lookback) and expr.function in ("previous", "last"):
            expr = expr.operand
        if isinstance(expr, e.Name) and expr.text in self.lets:
            expr = self.lets[expr.text].expr
        return declaration_of(expr, self.program.inputs)

    def _as_membership(self, expr: e.Expr) -> e.Membership | None:
        """Return an expression as a test against listed values, or None if it is not one.

        Beside `area in {...}`, such tests are `area == city` and `city == area`, and those with
        `!=`.
        """
        if isinstance(expr, e.Chain) and expr.operators in (("==",), ("!=",)):
            for subject, value in (expr.operands, expr.operands[::-1]):
                if isinstance(value, e.Choice) and self._is_meant_literally(subject, value):
                    return e.Membership(expr.span, subject, expr.operators[0], (value,))
        return expr if isinstance(expr, e.Membership) else None

    def _is_meant_literally(self, subject: e.Expr, value: e.Choice) -> bool:
        """Whether `value`, in `subject == value`, is a literal and not a name to look up.

        It is if the subject is a choice, or is text and the value lacks its quotes. It also is if
        the subject is undeclared and the value is some input's choice, so that only the subject
        gets an error.
        """
        inputs = self.program.inputs
        declaration = self._declaration(subject)
        is_declared = isinstance(value, e.Name) and (
            value.text in inputs or value.text in self.lets
        )
        if declaration and declaration.kind == "choice":
            return not is_declared or value.text in declaration.choices
        if declaration and declaration.kind in e.TEXT_KINDS:
            return isinstance(value, e.Name | e.Number) and not is_declared
        is_misspelt = (
            isinstance(subject, e.Name) and not declaration and subject.text not in self.lets
        )
        if not is_misspelt or is_declared:
            return False
        return any(value.text in input.choices for input in inputs.values())

    def _membership(self, expr: e.Membership, subject: Typed) -> Typed:
        """Resolve a test against listed values, whose subject is a choice, text or a number."""
        if subject.kind == "choice" and (input := self._declaration(subject.expr)):
            choices = tuple(
                e.Text(value.span, find_choice(value, input, self.report) or "")
                for value in expr.values
            )
            return Typed(replace(expr, subject=subject.expr, values=choices), "flag")
        if subject.kind in e.TEXT_KINDS:
            for value in expr.values:
                if not isinstance(value, e.Text):
                    message = f"`{value.text}` is compared with text, so it needs quotes"
                    self.report.error(value.span, message, f'write `"{value.text}"`')
                    break
            operands = (subject.expr, *expr.values)
            test = e.TextTest(expr.span, expr.operator, operands, is_exact=subject.kind == "id")
            return Typed(test, "flag")
        if subject.kind == "number" and all(isinstance(value, e.Number) for value in expr.values):
            tests = tuple(
                e.Chain(expr.span, ("==",), (subject.expr, value)) for value in expr.values
            )
            return Typed(
                e.Operation(expr.span, "or", tests) if len(tests) > 1 else tests[0], "flag"
            )
        self._require([subject], "choice")
        return Typed(expr, None)

    def _comparison(self, expr: e.Chain, operands: list[Typed]) -> Typed:
        """Resolve a comparison: of two texts, ids or choices, or of values of one numeric kind."""
        kinds = [operand.kind for operand in operands]
        if expr.operators in (("==",), ("!=",)) and {*kinds} <= {*e.TEXT_KINDS, "choice"}:
            # A literal goes last, so that `"a" == x` and `x == "a"` are one test.
            sides = sorted(expr.operands, key=lambda side: isinstance(side, e.Text))
            if {*kinds} == {*e.TEXT_KINDS} and not any(map(_is_quoted, sides)):
                message = "an id is compared exactly and text is not, so the two cannot be compared"
                self.report.error(expr.span, message, "declare both as `id`")
            test = e.TextTest(expr.span, expr.operators[0], tuple(sides), is_exact="id" in kinds)
            return Typed(test, "flag")
        operands = self._arithmetic.with_times_as_dates(operands)
        compared = replace(expr, operands=tuple(operand.expr for operand in operands))
        return Typed(compared, "flag" if self._require_alike(operands) else None)

    def _sum_or_product(self, expr: e.Chain, operands: list[Typed]) -> Typed:
        """Resolve arithmetic, whose operands must be numbers, times or lengths of time."""
        if not self._require(operands, *e.NUMERIC_KINDS, "period"):
            return Typed(expr, None)
        if self.prefers_dates and operands[1].kind in ("duration", "period"):
            operands = [self._arithmetic.literal_as_date(operands[0]), *operands[1:]]
        return self._arithmetic.chain(expr, operands)

    def _status_test(self, expr: e.StatusTest) -> None:
        """Check the name in `violated(n)` and its like. Only `accepted` also takes an argument."""
        name = expr.name
        if expr.test == "accepted":
            find_node(name, self.program, self.report)
        elif (
            find_norm(name, self.program, self.report)
            and self.program.norms[name.text].modality == "permit"
            and expr.test in ("violated", "complied")
        ):
            message = f"`{name.text}` is a permission, which is never {expr.test}"
            self.report.warn(expr.span, message, f"try `accepted({name.text})`")

    def _operation(self, expr: e.Operation, operands: list[Typed]) -> Typed:
        """Resolve a logical connective, a minus sign, or a function that does not look back."""
        function = expr.operator.removesuffix("()")
        first = operands[0]
        if function == "unknown" and first.kind != "flag" and not isinstance(first.expr, e.Text):
            return Typed(e.Missing(expr.span, first.expr), "flag")
        if function in e.CALENDAR_FUNCTIONS:
            return self._calendar(expr, function, first)
        if function in ("min", "max"):
            if "date" in (operand.kind for operand in operands):
                operands = list(map(self._arithmetic.literal_as_date, operands))
                first = operands[0]
                expr = replace(expr, operands=tuple(operand.expr for operand in operands))
            is_sound = self._require_alike(operands)
        elif function in ("-", "abs"):
            is_sound = self._require(operands, "number", "duration")
        else:
            is_sound = self._require(operands, "flag")
        return Typed(expr, first.kind if is_sound else None)

    def _calendar(self, call: e.Operation, function: str, operand: Typed) -> Typed:
        """Resolve `hour(t)`, `day(t)` and their like. All but `hour` also take a date."""
        calendar = self.program.timeline.calendar
        if operand.kind == "date" and function != "hour":
            calendar = calendar.for_dates()
        elif not self._require([operand], "time"):
            return Typed(call, None)
        kind: e.Kind = "flag" if function == "working" else "number"
        return Typed(e.Calendar(call.span, function, operand.expr, calendar, kind), kind)

    def _miscalled(self, expr: e.Expr) -> Typed:
        """Report a call of an unknown function, or one with the wrong arguments."""
        assert isinstance(expr, e.Operation)
        function = expr.operator.removesuffix("()")
        if function in e.STATUS_TESTS:
            self.report.error(expr.span, f"`{function}` takes the name of a norm")
        elif function in FUNCTIONS:
            amount = "two arguments or more" if function in ("min", "max") else "one argument"
            self.report.error(expr.span, f"`{function}` takes {amount}")
        else:
            help = _NO_SUCH_FUNCTION.get(function) or self.report.suggest(function, FUNCTIONS)
            help = help or f"the functions are {listing(FUNCTIONS, most=len(FUNCTIONS))}"
            self.report.error(expr.span, f"`{function}` is not a function", help)
        return Typed(expr, None)

    def _lookback(self, term: e.Lookback, operands: list[Typed]) -> Typed:
        """Check a term that looks back, and replace it by the reading that holds its value.

        Args:
            term: The term.
            operands: Its resolved `parts`, and then the resolved sides of its key.
        """
        parts = dict(zip(term.parts, operands, strict=False))
        sides = operands[len(parts) :]
        operand = parts["operand"]
        errors_before = len(self.report.errors)
        self._check_term(term, parts, sides)
        if len(self.report.errors) > errors_before or operand.kind is None:
            return Typed(term, None)

        kind: e.Kind = "number" if term.function in ("count", "distinct") else operand.kind
        input = self._declaration(operand.expr) if kind == "choice" else None
        reading = e.Recalled(
            span=term.span,
            text="\n" + identity(term),
            term=term,
            kind=kind,
            optional=self._may_be_unknown(term.function, operand, sides),
            listed=input.listed if input else (),
        )
        return Typed(reading, kind)

    def _check_term(self, term: e.Lookback, parts: dict[str, Typed], sides: list[Typed]) -> None:
        """Check the kinds of a term's parts, and that its function takes its clauses."""
        function = term.function
        operand = parts["operand"]
        self._require([parts[name] for name in ("when", "since") if name in parts], "flag")
        if function == "sum":
            self._require([operand], "number", "duration")
        elif function in ("highest", "lowest"):
            self._require([operand], *e.NUMERIC_KINDS)
        elif function in ("once", "always", "count"):
            self._require([operand], "flag")
        if function == "previous" and (term.ages or term.when or term.since):
            help = "to look further back, use `last` or `once` with `within 1 to N steps`"
            self.report.error(term.span, "`previous` takes no `when` and no window", help)
        elif term.when and function in ("once", "always", "count"):
            help = f"join the two conditions with `{'implies' if function == 'always' else 'and'}`"
            self.report.error(term.when.span, f"`{function}` takes no `when`", help)
        if term.ages and not term.ages.in_steps and not self.program.timeline.clock:
            help = "add a line such as `clock at`, or count in `steps`"
            self.report.error(term.ages.most.span, "a window of time needs a `clock`", help)
        if term.match:
            self._check_match(term.match, sides)
        if e.fold(term, _depth_of_terms, e.all_operands_of) > MAX_TERM_DEPTH:
            self.report.error(term.span, f"terms look back more than {MAX_TERM_DEPTH} deep here")

    def _may_be_unknown(self, function: str, operand: Typed, sides: list[Typed]) -> bool:
        """Whether a term can be unknown or in doubt, by its function, its operand or its key."""
        inputs = self.program.inputs
        if function in ("sum", "last", "highest", "lowest"):
            return True
        if function == "previous" and operand.kind != "flag":
            return True
        # `distinct` is never unknown itself, but an unknown value puts it in doubt.
        if function == "distinct" and may_be_unknown(operand.expr, inputs):
            return True
        return any(side.kind == "flag" or may_be_unknown(side.expr, inputs) for side in sides)

    def _require_alike(self, operands: list[Typed]) -> bool:
        """Check that the operands are all of one numeric kind.

        If they differ, the error is put on a literal or a plain number, where there is one.
        """
        numeric = [operand for operand in operands if operand.kind in e.NUMERIC_KINDS]
        numeric.sort(
            key=lambda operand: (isinstance(operand.expr, e.Number), operand.kind == "number")
        )
        wanted = numeric[0].kind if numeric else None
        return self._require(operands, wanted or "number")

    def _require(self, operands: list[Typed], *wanted: e.Kind) -> bool:
        """Check that each operand is of a `wanted` kind, and report the first that is not."""
        for expr, found in operands:
            if found is not None and found not in wanted:
                text = expr.span.text if len(expr.span.text) < 60 else expr.span.text[:57] + "..."
                given = "true or false" if found == "flag" else show_kind(found)
                message = f"`{text}` is {given}, but {_show_wanted(wanted)} is needed here"
                self.report.error(expr.span, message, self._advice(expr, found, wanted[0]))
                return False
        return True

    def _advice(self, expr: e.Expr, found: e.Kind, wanted: e.Kind) -> str | None:
        """Return help for an expression of the kind `found` where another is `wanted`, if any."""
        if found == "period":
            return "it stands in `within`, or is added to a time or a date, as in `at + 1 month`"
        if found == "choice" and (input := self._declaration(expr)):
            if len(input.choices) == 1:
                return "a number is declared with `: number`, and a flag with no type"
            return f"test it with `==`, `!=` or `in` against {listing(input.choices, 'or')}"
        if (found, wanted) == ("number", "time") and not isinstance(expr, e.Number):
            start = show_epoch(self.program.timeline.zone)
            line = "clock " if expr is self.program.timeline.clock else ""
            return (
                f"for seconds since 1970, write `{line}{start} + {expr.span.text} * 1 second`; "
                "a time of day is `hour(t)`"
            )
        if found in e.TEXT_KINDS and (found, wanted) not in _ADVICE:
            if isinstance(expr, e.Text):
                return "a name with spaces goes in backticks"
            return "test it with `==`, `!=` or `in` against text in quotes"
        return _ADVICE.get((found, wanted))


def _show_wanted(wanted: Sequence[e.Kind]) -> str:
    """Name the kinds that are wanted, for a message. The less usual ones are left out."""
    if wanted[0] == "number":
        return show_kind("number")
    kinds = [kind for kind in wanted if kind not in ("date", "period")] or wanted
    return " or ".join("a condition" if kind == "flag" else show_kind(kind) for kind in kinds)


def _is_quoted(expr: e.Expr) -> bool:
    """Whether an expression is a string literal, or a `let` that names one."""
    return isinstance(e.without_lets(expr), e.Text)


def _depth_of_terms(expr: e.Expr, depths: list[int]) -> int:
    """Count how deeply terms are nested in a part, given the `depths` in its operands."""
    deepest = max(depths, default=0)
    return deepest + 1 if isinstance(expr, e.Lookback) else deepest


def _is_miscalled(expr: e.Expr) -> bool:
    """Whether this is a call of an unknown function, or one with the wrong arguments.

    The parser has made a `StatusTest` or a `Lookback` of each sound call of those functions. So
    one that is still an `Operation` is wrong.
    """
    if not isinstance(expr, e.Operation) or not expr.operator.endswith("()"):
        return False
    function = expr.operator.removesuffix("()")
    if function in ("min", "max"):
        return len(expr.operands) < 2
    return len(expr.operands) > 1 or function not in ("abs", "unknown", *e.CALENDAR_FUNCTIONS)
