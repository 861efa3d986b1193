"""A recipe, followed on columns of steps."""

import ast
import math
from functools import lru_cache, reduce
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from norms_dsl.times import MICROSECONDS
from reasoner.core.batch import values_of
from reasoner.core.engine import Engine
from reasoner.core.inputs.readings import as_readings
from reasoner.core.inputs.texts import Vocabulary
from reasoner.errors import FactError, TableError
from reasoner.history import instructions as i
from reasoner.history.log.duties import Duties, Ending, Outcome, Steps
from reasoner.history.log.frames import Frame, Rows
from reasoner.history.monitor.stepping import ticks
from reasoner.history.recipe import Recipe

_ONE_STEP_AGO = i.Window(least=1, most=1)


class Variables(dict[str, Any]):
    """The variables of a recipe for `size` steps, beginning with the `columns` of their
    readings.
    """

    def __init__(self, recipe: Recipe, texts: Vocabulary, columns: list[Any], size: int) -> None:
        super().__init__(zip(recipe.readings, columns, strict=False))
        self.size, self.texts = size, texts
        self |= {"where": np.where, "ticks": _ticks, "nan": math.nan, "inf": math.inf}
        self |= {"And": _all, "Or": _any, "Not": np.logical_not}
        self |= {"fold": texts.fold, "no_text": texts.unknown}
        self["texts"] = list(map(texts.reading, recipe.texts))

    def column(self, code: str, dtype: Any = None) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            return np.broadcast_to(np.asarray(eval(_for_columns(code), {}, self), dtype), self.size)

    def follow(self, instruction: i.Assign | i.Measure | i.Compute) -> None:
        match instruction:
            case i.Assign(target, code):
                self[target] = self.column(code)
            case i.Measure(targets, evaluator, sources):
                atoms = evaluator.on_columns(self.texts)(as_readings([self[x] for x in sources]))
                self.update(
                    zip(targets, (np.broadcast_to(x, self.size) for x in atoms), strict=True)
                )
            case i.Compute(target, value, sources):
                self[target] = value.on_columns([self[name] for name in sources], self.size)


class History:
    """Follows a recipe on a log's steps, some at a time. Each case's steps must come in order."""

    def __init__(self, engine: Engine, recipe: Recipe, cases: int, ending: Ending) -> None:
        self._engine, self._recipe = engine, recipe
        self._duties = {name: Duties(owe, cases, ending) for name, owe in recipe.duties.items()}
        self._carried: dict[int, Rows] = {}  # by the number of the instruction
        self._steps, self._clocks = np.zeros(cases, np.int64), np.zeros(cases, np.int64)

    @property
    def carried(self) -> int:
        """The most rows that one window or norm carries on."""
        carried = [*self._carried.values(), *(one.carried for one in self._duties.values())]
        return max((len(rows["case"]) for rows in carried if rows), default=0)

    def follow(
        self,
        variables: Variables,
        case: NDArray[Any],
        row: NDArray[Any],
        is_live: NDArray[np.bool_],
    ) -> dict[str, Outcome]:
        """Set all the variables for some steps, which are sorted by `case`, and settle
        their duties.
        """
        sizes = np.bincount(case, minlength=len(self._steps))
        end = np.cumsum(sizes)
        step = variables["step"] = np.arange(len(case)) + (self._steps - end + sizes)[case]
        steps = Steps(case, step, variables["clock"], row, end - sizes, end, is_live)
        self._steps += sizes
        self._clocks[sizes > 0] = steps.clock[end[sizes > 0] - 1]

        outcomes: dict[Any, Outcome] = {}
        for number, instruction in enumerate(self._recipe.instructions):
            match instruction:
                case i.Solve(targets, vertices, atoms, fixed):
                    given = fixed | {vertex: variables[name] for vertex, name in atoms.items()}
                    solved = values_of(self._engine, vertices, given, len(case))
                    variables.update(zip(targets, solved, strict=True))
                case i.Previous(target, source, default, _, term):
                    latest = i.Latest("_", "True", _ONE_STEP_AGO, term, target, source, default)
                    self._look_back(number, latest, variables, steps)
                case i.Latest() | i.Total():
                    self._look_back(number, instruction, variables, steps)
                case i.Owe() as owe:
                    flags = filter(None, (owe.opens, owe.stays, owe.before))
                    values = variables | {name: variables.column(name, bool) for name in flags}
                    outcome = self._duties[owe.norm].follow(
                        steps, values, outcomes.get(owe.primary)
                    )
                    variables.update(
                        zip((owe.owed, owe.overdue, owe.last_chance or "_"), outcome, strict=False)
                    )
                    outcomes[owe.norm] = outcome
                case _:
                    variables.follow(instruction)
        return outcomes

    def _look_back(
        self, number: int, instruction: i.Latest | i.Total, variables: Variables, steps: Steps
    ) -> None:
        window, rows = instruction.window, {"case": steps.case}
        if window.group:
            is_unknown = rows["is_unknown"] = variables.column(window.group.is_unknown, bool)
            rows["key"] = np.where(is_unknown, 0, variables.column(window.group.key))
        if window.since:
            rows["since"] = variables.column(window.since, bool)
        if not window.in_steps:
            rows["clock"] = steps.clock
        if isinstance(instruction, i.Total):
            rows["value"] = variables.column(
                instruction.source, float if instruction.is_count else None
            )
        else:
            rows["flag"] = variables.column(instruction.flag, bool)
            rows |= {"value": variables.column(instruction.source)} if instruction.target else {}

        frame = Frame(rows, self._carried.get(number), window)
        if isinstance(instruction, i.Total):
            results = {"value": frame.total()}
        else:
            found, places = frame.latest()
            results, variables[instruction.found] = {"flag": found}, frame.of_steps(found)
            if instruction.target:
                default = eval(instruction.default, {}, variables)
                results["value"] = np.where(found, frame.rows["value"][places], default)
        if instruction.target:
            variables[instruction.target] = frame.of_steps(results["value"])
        if steps.is_live.any():
            self._carried[number] = frame.carry(results, steps.is_live, self._clocks)


class _Elementwise(ast.NodeTransformer):
    """Makes calls of `and`, `or` and `not`, which NumPy cannot overload."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self._call(node.op, node.values)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return self._call(node.op, [node.operand]) if isinstance(node.op, ast.Not) else node

    def _call(self, operator: ast.AST, operands: list[ast.expr]) -> ast.expr:
        return ast.Call(
            ast.Name(type(operator).__name__, ast.Load()), list(map(self.visit, operands)), []
        )


@lru_cache(2**12)
def _for_columns(code: str) -> CodeType:
    tree = _Elementwise().visit(ast.parse(code, mode="eval"))
    return compile(ast.fix_missing_locations(tree), "<generated by normkit>", "eval")


def _all(*flags: Any) -> Any:
    return reduce(np.logical_and, flags)


def _any(*flags: Any) -> Any:
    return reduce(np.logical_or, flags)


def _ticks(seconds: Any) -> NDArray[np.int64]:
    (seconds,) = as_readings([seconds])
    if not seconds.size or -1e12 < seconds.min() <= seconds.max() < 1e12:
        return np.asarray(np.rint(seconds * MICROSECONDS), np.int64)
    try:
        return np.array(list(map(ticks, seconds.ravel().tolist())), np.int64).reshape(seconds.shape)
    except FactError as error:
        raise TableError(error.message.replace("here", "in some row")) from None
