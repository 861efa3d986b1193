"""A list of instructions in the making, with what is known of each variable."""

from collections.abc import Sequence
from typing import NamedTuple

from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.kinds import declaration_of, kind_of
from reasoner.core.atoms.values import ExactValue
from reasoner.core.engine import Engine
from reasoner.history.instructions import Assign, Compute, Instruction

NEVER, ALWAYS = "False", "True"


def any_of(*codes: str) -> str:
    return ALWAYS if ALWAYS in codes else _joined(" or ", codes, NEVER)


def all_of(*codes: str) -> str:
    return NEVER if NEVER in codes else _joined(" and ", codes, ALWAYS)


def unless(code: str) -> str:
    return {NEVER: ALWAYS, ALWAYS: NEVER}.get(code, f"(not {code})")


def _joined(operator: str, codes: Sequence[str], neutral: str) -> str:
    first, *others = [code for code in codes if code != neutral] or [neutral]
    return f"({operator.join([first, *others])})" if others else first


class Condition(NamedTuple):
    """Code for what a condition's byte says. `sure` and `may` are about its being true."""

    true: str
    unknown: str = NEVER
    doubted: str = NEVER
    sure: str = ""
    may: str = ""

    @classmethod
    def of(cls, byte: str, is_unsure: bool, negated: bool = False) -> "Condition":
        """With `negated`, true and false are swapped, as by `~`."""
        if not is_unsure:
            true = unless(byte) if negated else byte
            return cls(true, NEVER, NEVER, true, true)
        value = int(not negated)
        true, doubted = f"({byte} & 3 == {value})", f"({byte} == 2 or {byte} > 3)"
        return cls(
            true, f"({byte} & 3 > 1)", doubted, f"({byte} == {value})", any_of(true, doubted)
        )


class Value(NamedTuple):
    """A `variable`, and code for whether it is `unknown`, and `doubted`.

    One that is unknown and not doubted is `vacant`: there is no such step.
    """

    variable: str
    unknown: str = NEVER
    doubted: str = NEVER
    vacant: str = NEVER


class Script:
    """`readings` has the variable of each input and recalled reading, and `conditions` that of each
    vertex that is worked out so far. `recalled` has the value of each term, and `bounds` the least
    and the most that a count could be. Code refers to quoted text by its place in `texts`.
    """

    def __init__(self, engine: Engine, exact_groups: bool) -> None:
        self.engine, self.exact_groups = engine, exact_groups
        self.instructions: list[Instruction] = []
        self.readings = {input.name: f"x{place}" for place, input in enumerate(engine.inputs)}
        self.conditions: dict[int, str] = {}
        self.recalled: dict[str, Value] = {}
        self.bounds: dict[str, tuple[str, str]] = {}
        self.texts: list[str] = []
        self._variables = 0

    def new_variable(self) -> str:
        self._variables += 1
        return f"t{self._variables}"

    def store(self, code: str) -> str:
        """A variable, or a constant, with the value of this code."""
        if code.isidentifier():
            return code
        self.instructions.append(Assign(variable := self.new_variable(), code))
        return variable

    def condition(self, vertex: int | None, negated: bool = False) -> Condition:
        """What is known of a vertex. None is the condition `true`."""
        if vertex is None:
            return Condition.of(ALWAYS, False)
        is_unsure = vertex in self.engine.unsure_vertices
        return Condition.of(self.conditions[vertex], is_unsure, negated)

    def value(self, expr: e.Expr) -> Value:
        """What is known of an expression that is not a condition."""
        inputs, bare = self.engine.program.inputs, e.without_lets(expr)
        if isinstance(bare, e.Recalled) and bare.term:
            return self.recalled[bare.text]
        if isinstance(bare, e.Text):
            self.texts.append(bare.text)
            return Value(self.store(f"texts[{len(self.texts) - 1}]"))
        if input := declaration_of(bare, inputs):
            unknown = self.is_unknown(self.readings[input.name], expr) if input.optional else NEVER
            return Value(self.readings[input.name], unknown, unknown)
        exact, variable = ExactValue(expr), self.new_variable()
        sources = [self.readings[name] for name in exact.names]
        self.instructions.append(Compute(variable, exact, sources))
        names = e.names_in(expr).values()
        is_finite = kind_of(expr, inputs) != "number" or isinstance(bare, e.Calendar)
        is_known = is_finite and not any(
            isinstance(part, e.Chain) and {*part.operators} & {*"*/"} for part in e.walk(expr)
        )
        if is_known and all(self.value(name).unknown == NEVER for name in names):
            return Value(variable, NEVER, *self.doubts_of(expr))
        unknown, (doubted, vacant) = f"({variable} != {variable})", self.doubts_of(expr)
        return Value(variable, unknown, all_of(any_of(unknown, doubted), unless(vacant)), vacant)

    def doubts_of(self, expr: e.Expr) -> tuple[str, str]:
        """Code for whether a term that this expression reads is doubted; and whether one is
        vacant.
        """
        terms = [self.recalled[name] for name in e.names_in(expr) if name in self.recalled]
        return any_of(*(one.doubted for one in terms)), any_of(*(one.vacant for one in terms))

    def unknown_value(self, expr: e.Expr) -> str:
        """Code for the reading that an expression of this kind has when it is unknown."""
        kind = kind_of(expr, self.engine.program.inputs)
        if kind == "choice":
            return str(self.choices(expr))
        return "no_text" if kind in e.TEXT_KINDS else "nan"

    def is_unknown(self, variable: str, expr: e.Expr) -> str:
        unknown = self.unknown_value(expr)
        return f"({variable} != {variable})" if unknown == "nan" else f"({variable} == {unknown})"

    def choices(self, expr: e.Expr) -> int:
        """The number of values that a choice lists; 0 for any other kind."""
        input = declaration_of(expr, self.engine.program.inputs)
        return len(input.choices) if input else 0

    def key(self, variable: str, expr: e.Expr) -> str:
        """Code that is equal for the values that `case` and `per` take to be the same."""
        is_text = kind_of(expr, self.engine.program.inputs) == "text"
        return f"fold({variable})" if is_text and not self.exact_groups else variable
