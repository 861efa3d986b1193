"""Runs a plan's operators on the steps of a log, one *round* of steps at a time.

A round's variables are NumPy columns. A *window* is the operator of a term that looks back. Most
have an array form, which works on a *frame* of rows and *carries* a few of them to the next round.
A case is *live* if it has steps in a later round.

Duties are handled in two ways. A *slicer* settles in bulk the cases and keys that look alike, and
the norm's *life* then *visits* the remaining steps that concern it, one by one.

A *plan* is the rules compiled to operators. A *duty* is one instance of a norm with a deadline, and
a *repair* is a norm whose duties open when those of its *primary* are missed. A norm's *atoms* are
the flags that tell the engine of its duties, such as whether one is overdue.
"""

from collections.abc import Hashable

import numpy as np

from reasoner.history.duties.life import Life
from reasoner.history.duties.operator import DutyPlan
from reasoner.history.log.arrays import Flags
from reasoner.history.log.calendar_frames import frame_of
from reasoner.history.log.columns import Columns
from reasoner.history.log.duty_steps import DutySteps
from reasoner.history.log.frames import WindowRows, as_column
from reasoner.history.log.outcome import Ending, Outcome
from reasoner.history.log.slices import Slicer, can_be_sliced
from reasoner.history.log.visits import Visits
from reasoner.history.operators.matched import Matched, start
from reasoner.history.operators.window import Window, WindowOperator
from reasoner.history.plan import Plan


class History:
    """Remembers what each round leaves for the next. Each case's steps must come in order.

    Args:
        plan: The plan to run.
        cases: The number of the log's cases.
        ending: What follows the last step of each.
        lists_duties: Whether outcomes must list each duty, where a count would be quicker.
    """

    def __init__(self, plan: Plan, cases: int, ending: Ending, lists_duties: bool = False) -> None:
        self._plan, self._ending = plan, ending
        lives = {name: Life(rule) for name, rule in plan.rules.items()}
        self._visits = {name: Visits(life) for name, life in lives.items()}
        self._slicers = {
            name: Slicer(life.rule, life.ledger, lists_duties)
            for name, life in lives.items()
            if can_be_sliced(life.rule)
        }
        self._carried: dict[int, WindowRows] = {}  # by the place of the window in the plan
        self._operators: dict[int, dict[Hashable, WindowOperator | Matched]] = {}  # and by case
        self._steps, self._clocks = np.zeros(cases, np.int64), np.zeros(cases, np.int64)

    @property
    def carried_rows(self) -> int:
        """The most rows that any one window carries to the next round."""
        return max((len(rows.flag) for rows in self._carried.values()), default=0)

    @property
    def carried_duties(self) -> int:
        """Roughly the most duties that any one norm has open."""
        return max((visits.carried for visits in self._visits.values()), default=0)

    def follow(self, columns: Columns, is_live: Flags) -> dict[str, Outcome]:
        """Set all the variables of some steps, and return what became of each norm's duties.

        `is_live` says, for each case of the log, whether it has steps in a later round.
        """
        self._number_steps(columns)
        outcomes: dict[str, Outcome] = {}
        for number, operator in enumerate(self._plan.operators):
            if isinstance(operator, DutyPlan):
                primary = outcomes.get(operator.rule.primary or "")
                outcomes[operator.rule.norm] = self._duties(
                    DutySteps(operator, columns), primary, is_live
                )
            elif not isinstance(operator, Window):
                operator.on_columns(columns)
            elif hasattr(operator.operator, "on_frame"):
                self._on_frame(number, operator, columns, is_live)
            else:
                self._step_by_step(number, operator, columns, is_live)
        return outcomes

    def _duties(self, steps: DutySteps, primary: Outcome | None, is_live: Flags) -> Outcome:
        """Take one norm's duties through a round, set its atoms, and return the outcome.

        For a repair, `primary` is the outcome of the norm that it repairs.
        """
        visits = self._visits[steps.rule.norm]
        slicer = self._slicers.get(steps.rule.norm)
        outcome = slicer.settle(steps, is_live, self._ending) if slicer else Outcome()
        visits.follow(steps, outcome, primary)
        visits.finish(steps, outcome, primary, is_live, self._ending)
        outcome.marked += steps.set_atoms()
        return outcome

    def _number_steps(self, columns: Columns) -> None:
        """Set each step's number within its case, and update each case's count and latest time."""
        order = columns.by_case
        case = columns.case[order]
        sizes = np.bincount(columns.case, minlength=len(self._steps))
        ends = np.cumsum(sizes)
        step = np.empty(columns.size, np.int64)
        step[order] = np.arange(columns.size) + (self._steps - ends + sizes)[case]
        columns[self._plan.slots.step] = step
        self._steps += sizes
        self._clocks[sizes > 0] = columns.clock[order][ends[sizes > 0] - 1]

    def _on_frame(self, number: int, window: Window, columns: Columns, is_live: Flags) -> None:
        """Compute a window's columns by its array form, and keep the rows to carry on.

        `number` is the window's index among the plan's operators.
        """
        frame = frame_of(window, columns, self._carried.get(number))
        found, results = window.operator.on_frame(frame)  # type: ignore[attr-defined]
        columns[window.found] = frame.of_steps(found, False)
        columns[window.target] = default = columns.evaluate(window.default)
        if results is not None:
            if type(default) is int and default < 2**8:  # so that a column of bytes stays narrow
                default = np.uint8(default)
            columns[window.target] = frame.of_steps(np.where(found, results, default), default)
        if is_live.any():
            clocks = columns.clock[-1:] if window.is_across else self._clocks
            self._carried[number] = frame.carry(found, results, is_live, clocks)

    def _step_by_step(self, number: int, window: Window, columns: Columns, is_live: Flags) -> None:
        """Compute the column of a window that has no array form, step by step as a monitor does.

        `number` is the window's index among the plan's operators. The state of finished cases is
        dropped.
        """
        operators = self._operators.setdefault(number, {})
        results = []
        owners = [None] * columns.size if window.is_across else columns.case.tolist()
        steps = columns.values(window.reads, np.arange(columns.size))
        blank = window.blank_results  # what it gives where it finds no step
        for owner, values in zip(owners, steps, strict=True):
            if owner not in operators:
                operators[owner] = start(window)
            values.update(blank)
            operators[owner].step(values, keep=True)
            results.append(values[window.target])
        columns[window.target] = as_column(results)
        if not window.is_across:
            for case in np.unique(columns.case[~is_live[columns.case]]):
                del operators[case]
