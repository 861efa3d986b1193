"""What each button of the page does to the state.

The `State` has `steps`, each a dict of the *texts* typed for the inputs. Its `place` is the step in
view, `row` is the table's row that they came from, if any, and `gap` is how much later a new step
is. `Loaded` has the `judge` and any table's `cases`. Rules have a *history* if they have a deadline
or look back. They then judge a *case*, a sequence of steps. A program's `scenarios` are its `test`
blocks.
"""

import json
from collections.abc import Callable
from datetime import date, timedelta

from norms_cli.explorer.cases import Cases
from norms_cli.explorer.controls import facts_of, fitted, next_step, steps_of, texts_of
from norms_cli.explorer.files import Loaded
from norms_cli.explorer.state import MOST_STEPS, State
from norms_dsl import NormError, Program
from norms_dsl.syntax.expressions import TIME_KINDS, Name
from reasoner.core.inputs.dates import read_duration
from reasoner.core.inputs.kinds import typed


class Editor:
    """Changes a `state`, under the rules and the table that are `loaded`."""

    def __init__(self, state: State, loaded: Loaded) -> None:
        self._state, self._loaded, self._program = state, loaded, loaded.judge.program

    def fit(self) -> None:
        """Make the state fit the rules, which may have been edited since it was entered."""
        state, cases = self._state, self._loaded.cases
        if not state.steps:
            self._start()
        if state.row is not None and (cases is None or state.row not in cases.rows):
            state.row = None
        # The texts of inputs that have gone are kept, since the next save may bring them back.
        state.steps = [texts | fitted(self._program, texts) for texts in state.steps]
        if state.norm not in self._program.norms:
            state.norm = None

    def _start(self) -> None:
        if cases := self._loaded.cases:
            self._go_to_row(str(cases.row_of_case(1)))
        elif self._program.scenarios:
            self._state.start_again(steps_of(self._program, self._program.scenarios[0])[0][:1])
        else:
            self._state.start_again([{}])

    def apply(self, action: str, value: str) -> None:
        """Do what the control of this name and value is for. Raises `NormError` if it cannot."""
        actions: dict[str, Callable[[str], None]] = {
            "explain": self._explain,
            "apply-fix": self._apply_fix,
            "load-test": self._load_test,
            "show-step": self._show_step,
            "add-step": self._add_step,
            "remove-step": self._remove_step,
            "end-case": self._end_case,
            "go-to-row": self._go_to_row,
            "go-to-case": self._go_to_case,
            "copy-case": self._copy_case,
        }
        if action in actions:
            actions[action](value)

    def _explain(self, place: str) -> None:
        self._state.norm = list(self._program.norms)[int(place)]

    def _apply_fix(self, texts: str) -> None:
        self._state.texts.update(json.loads(texts))

    def _load_test(self, place: str) -> None:
        steps, is_ended = steps_of(self._program, self._program.scenarios[int(place)])
        self._start_with(steps if self._loaded.judge.has_history else steps[-1:])
        self._state.is_ended = is_ended and self._loaded.judge.has_history

    def _start_with(self, steps: list[dict[str, str]]) -> None:
        if len(steps) > MOST_STEPS:
            raise NormError(f"the explorer takes at most {MOST_STEPS} steps")
        self._state.start_again(steps)

    def _show_step(self, place: str) -> None:
        self._state.place = min(int(place), len(self._state.steps) - 1)

    def _add_step(self, _: str) -> None:
        state, texts = self._state, next_step(self._program, self._state.steps[-1])
        if clock := clock_input(self._program):
            texts[clock] = self._later(clock, texts[clock])
        self._start_with([*state.steps, texts])

    def _later(self, clock: str, text: str) -> str:
        """The text of a clock's time, moved on by the gap, as local clocks count it."""
        if (seconds := read_duration(self._state.gap)) is None or seconds < 0:
            help = "give it in weeks, days, hours, minutes or seconds; or type the step's own time"
            raise NormError(f"cannot move the clock on by `{self._state.gap}`", help)
        reader = typed(self._program.inputs[clock])
        now = reader.to_python(reader.from_value(facts_of(self._program, {clock: text})[clock]))
        assert isinstance(now, date | timedelta)
        try:
            gap = timedelta(seconds=float(seconds))
            return texts_of(self._program, {clock: now + gap})[clock]
        except OverflowError:
            raise NormError(f"a gap of `{self._state.gap}` is too long") from None

    def _remove_step(self, _: str) -> None:
        state = self._state
        if len(state.steps) > 1:
            del state.steps[state.place]
            state.place = min(state.place, len(state.steps) - 1)

    def _end_case(self, is_ended: str) -> None:
        self._state.is_ended = is_ended == "true"
        self._state.place = len(self._state.steps) - 1

    @property
    def _cases(self) -> Cases:
        if self._loaded.cases is None:
            raise NormError("there is no table")
        return self._loaded.cases

    def _go_to_row(self, row: str) -> None:
        if not row.strip().isdecimal():
            raise NormError(f"`{row}` is not the number of a row")
        self._state.start_again([texts_of(self._program, self._cases.facts(int(row)))], int(row))

    def _go_to_case(self, number: str) -> None:
        self._go_to_row(str(self._cases.row_of_case(int(number))))

    def _copy_case(self, _: str) -> None:
        """Make the steps of the row's case the user's own, up to that row."""
        state, replay = self._state, self._cases.replay
        if replay and state.row:
            ((traces, _length),) = replay.cases_of([state.row], around=MOST_STEPS)
            rows = [trace.past and trace.past.now.row for trace in traces]
            earlier = [texts_of(self._program, x.facts) for x in traces[: rows.index(state.row)]]
            self._start_with([*earlier, state.texts])


def clock_input(program: Program) -> str | None:
    """The input that is the clock, unless the clock is worked out from others."""
    clock = program.timeline.clock
    input = program.inputs.get(clock.text) if isinstance(clock, Name) else None
    return input.name if input and input.kind in TIME_KINDS else None
