"""Each term that looks back, in terms of the previous step, the latest of a kind, and a total.

Beside its value, a term gets its doubt: whether filling in the missing readings could change it.
As elsewhere, that is worked out value by value, and may be needless.
"""

import math
from fractions import Fraction

from norms_dsl.circuit import Term
from norms_dsl.numbers import as_fraction
from norms_dsl.syntax.expressions import Duration, Expr
from norms_dsl.syntax.printer import show
from norms_dsl.times import MICROSECONDS
from reasoner.history.instructions import LONGEST, Assign, Group, Latest, Previous, Total, Window
from reasoner.history.script import ALWAYS, NEVER, Condition, Script, Value, all_of, any_of, unless

_BYTES = 16  # the values of a condition's byte
_VACANT, _DOUBTED = 3, 12  # the byte of a condition that is unknown for certain; its bits of doubt


class TermWriter:
    """Adds the instructions for one `term` to a `script`. A count need not pass its `cap`.

    `witness` is then the variable that says whether the step that settles the term was found.
    """

    def __init__(self, script: Script, term: Term, cap: int | None) -> None:
        self._script, self._term, self._cap, self._name = script, term, cap, show(term.reading)
        self.witness: str | None = None
        least, most, in_steps = _ages(term)
        self._per, group = Value(NEVER), None
        if term.per is not None:
            self._per, keys = self._part(term.per)
            key = self._per.variable
            key = f"{key} & 3" if isinstance(term.per, int) else script.key(key, term.per)
            parts = script.store(key), script.store(self._per.unknown), keys
            group = Group(*parts, None if in_steps else most, self._name)
        self._since = Condition.of(NEVER, False)
        if term.since is not None:
            self._since = script.condition(term.since)
        self._ages = Window(group, None, least, most, in_steps)

    def write(self) -> None:
        term, script = self._term, self._script
        writers = {"previous": self._previous, "last": self._last, "count": self._count}
        writers |= {"sum": self._sum, "once": self._once, "always": self._once}
        code, doubted, matters = writers[term.function]()
        if term.per is not None:
            doubted = any_of(all_of(doubted, unless(self._per.unknown)), self._strays(matters))
            if self._per.unknown != NEVER:
                code = f"where({self._per.unknown}, {self._unknown()}, {code})"
            if self._per.doubted != NEVER:
                script.bounds.pop(term.reading.text, None)

        variable, doubted = script.readings[term.reading.text], script.store(doubted)
        if term.reading.kind == "flag":
            code = code if doubted == NEVER else f"({code}) | {_DOUBTED} * {doubted}"
            script.instructions.append(Assign(variable, code))
            return
        script.instructions.append(Assign(variable, code))
        unknown = script.is_unknown(variable, term.reading) if term.reading.optional else NEVER
        vacant = script.store(all_of(unknown, unless(doubted)))
        script.recalled[term.reading.text] = Value(variable, unknown, doubted, vacant)

    # Each of these returns code for the term's value, its doubt, and whether a step matters to it.

    def _previous(self) -> tuple[str, str, str]:
        def before(source: str, default: str, values: int | None) -> str:
            if source == default == NEVER:
                return NEVER
            target = self._script.new_variable()
            self._script.instructions.append(Previous(target, source, default, values, self._name))
            return target

        operand, values = self._part(self._term.operand)
        if isinstance(self._term.operand, int):  # its byte holds its doubt
            return before(operand.variable, "0", values), NEVER, ALWAYS
        doubted = before(self._script.store(operand.doubted), NEVER, 2)
        return before(operand.variable, self._unknown(), values), doubted, ALWAYS

    def _once(self) -> tuple[str, str, str]:
        """`always` is `once` with true and false swapped."""
        assert isinstance(self._term.operand, int)
        is_swapped = self._term.function == "always"
        deciding = self._script.condition(self._term.operand, is_swapped)
        window, wide = self._window(self._since.true), self._window(self._since.sure)
        self.witness = found = self._found(deciding.true, window)
        code = unless(found) if is_swapped else found
        if deciding.unknown != NEVER:
            is_unknown = all_of(self._found(deciding.unknown, window), unless(found))
            code = f"{code} | {_VACANT} * {is_unknown}"
        matters, doubted = (
            any_of(deciding.may, deciding.unknown),
            self._found(deciding.doubted, wide),
        )
        if self._since.doubted != NEVER:
            doubted = any_of(doubted, all_of(self._doubted_start(), self._found(matters, wide)))
        if doubted != NEVER:
            is_settled = self._found(deciding.sure, self._window(self._since.may))
            doubted = all_of(doubted, unless(is_settled))
        return code, doubted, matters

    def _count(self) -> tuple[str, str, str]:
        assert isinstance(self._term.operand, int)
        counted = self._script.condition(self._term.operand)
        count = self._total(counted.true, self._since.true)
        if counted.doubted == self._since.doubted == NEVER:
            return count, NEVER, counted.may
        least = self._total(counted.sure, self._since.may)
        most = self._total(counted.may, self._since.sure)
        self._script.bounds[self._term.reading.text] = least, most
        return count, f"({least} < {most})", counted.may

    def _sum(self) -> tuple[str, str, str]:
        (operand, _), when = self._part(self._term.operand), self._script.condition(self._term.when)
        x, window = operand.variable, self._window(self._since.true)
        # An unknown number counts as both infinities, whose sum is unknown too.
        low, high = (self._script.store(unless(f"({x} {end})")) for end in ("> -inf", "< inf"))
        is_finite = all_of(when.true, unless(any_of(low, high)))
        total = self._total(f"where({is_finite}, {x}, 0.0)", self._since.true)
        low, high = (self._found(all_of(when.true, end), window) for end in (low, high))
        code = f"where({low}, where({high}, nan, -inf), where({high}, inf, {total}))"

        is_vacant = self._found(all_of(when.true, operand.vacant), window)
        is_unsure = all_of(when.may, any_of(when.doubted, operand.doubted))
        doubts = self._found(is_unsure, self._window(self._since.sure)), self._doubted_start()
        return code, any_of(*doubts, all_of(low, high, unless(is_vacant))), when.may

    def _last(self) -> tuple[str, str, str]:
        operand, values = self._part(self._term.operand)
        when = self._script.condition(self._term.when)
        is_chosen = self._script.store(all_of(when.true, unless(operand.unknown)))
        window = self._window(self._since.true)
        self.witness, code = self._latest(
            is_chosen, window, operand.variable, self._unknown(), values
        )

        doubted, wide = self._doubted_start(), self._window(self._since.sure)
        is_unsure = all_of(when.may, unless(operand.vacant), any_of(when.doubted, operand.doubted))
        if (
            is_unsure := self._script.store(is_unsure)
        ) != NEVER:  # a later, sure step ends the doubt
            _, latest = self._latest(any_of(is_chosen, is_unsure), wide, is_unsure, NEVER, 2)
            doubted = any_of(doubted, latest)
        return code, doubted, when.may

    def _strays(self, matters: str) -> str:
        """Whether the present `per` is in doubt, or that of an earlier step that could matter."""
        _, _, least, most, in_steps = self._ages
        if self._term.since is not None or (in_steps and (least or most is not None)):
            matters = ALWAYS
        window = Window() if in_steps else Window(most=most, in_steps=False)
        earlier = self._found(all_of(self._per.doubted, matters), window)
        return any_of(self._per.doubted, all_of(earlier, unless(self._per.vacant)))

    def _doubted_start(self) -> str:
        return self._found(self._since.doubted, self._window(self._since.sure)._replace(least=0))

    def _part(self, part: int | Expr) -> tuple[Value, int | None]:
        """A condition or a value, and the number of readings that it can have, if that is
        finite.
        """
        if not isinstance(part, int):
            choices = self._script.choices(part)
            return self._script.value(part), choices + 1 if choices else None
        _, unknown, doubted, *_ = self._script.condition(part)
        value = Value(
            self._script.conditions[part], unknown, doubted, all_of(unknown, unless(doubted))
        )
        return value, 2 if unknown == NEVER else _BYTES

    def _unknown(self) -> str:
        reading = self._term.reading
        return str(_VACANT) if reading.kind == "flag" else self._script.unknown_value(reading)

    def _window(self, since: str) -> Window:
        return self._ages._replace(since=None if since == NEVER else self._script.store(since))

    def _found(self, flag: str, window: Window) -> str:
        if flag == NEVER:
            return NEVER
        latest = Latest(self._script.new_variable(), self._script.store(flag), window, self._name)
        self._script.instructions.append(latest)
        return latest.found

    def _latest(
        self, flag: str, window: Window, source: str, default: str, values: int | None
    ) -> tuple[str, str]:
        found, target = self._script.new_variable(), self._script.new_variable()
        values = values and max(values, int(default) + 1 if default.isdigit() else 0)
        parts = self._script.store(flag), window, self._name, target, source, default, values
        self._script.instructions.append(Latest(found, *parts))
        return found, target

    def _total(self, source: str, since: str) -> str:
        target, is_count = self._script.new_variable(), self._term.function == "count"
        parts = self._script.store(source), self._window(since), self._name, is_count, self._cap
        self._script.instructions.append(Total(target, *parts))
        return target


def _ages(term: Term) -> tuple[int, int | None, bool]:
    """The least and the most age of a term's steps, and whether those are in steps."""
    if term.ages is None:
        return 0, None, True
    if term.ages.in_steps:
        return int(term.ages.least.value) if term.ages.least else 0, int(term.ages.most.value), True
    least = math.ceil(microseconds(term.ages.least)) if term.ages.least else 0
    return least, math.floor(microseconds(term.ages.most)), False


def microseconds(duration: Duration) -> Fraction:
    return as_fraction(min(duration.exact, Fraction(LONGEST, MICROSECONDS))) * MICROSECONDS
