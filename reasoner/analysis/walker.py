"""Random steps of one case, whose values lie on and around the constants of some programs.

Bugs in rules sit at their thresholds, so values, gaps of time and runs of equal steps are drawn
from just below, at and just above the constants. Times and durations are drawn as seconds.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, time, timedelta

from norms_dsl import Program
from norms_dsl.circuit import Atom, circuit_of
from norms_dsl.syntax.expressions import (
    NUMERIC_KINDS,
    TIME_KINDS,
    Calendar,
    Duration,
    Expr,
    Instant,
    Lookback,
    Name,
    Number,
    Period,
    Text,
    all_operands_of,
    names_in,
    walk,
)
from norms_dsl.syntax.statements import Input
from norms_dsl.times import SECONDS_IN, to_datetime
from reasoner.core.solver.search import Facts

_LONGEST_RUN = 1000  # steps
_A_MONDAY = datetime(2026, 1, 5, 9, tzinfo=UTC).timestamp()
_A_CENTURY = 36_525 * SECONDS_IN["day"]


class Walker:
    """Makes random cases. Its seed is fixed, so it makes the same ones each time.

    Args:
        programs: The programs whose constants to use.
        inputs: The inputs that each step needs a value for.
        guess: Facts from the solver, whose values are sometimes used in place of random ones.

    Attributes:
        lengths: Numbers of steps that are worth trying.
    """

    def __init__(
        self, programs: Sequence[Program], inputs: Mapping[str, Input], guess: Facts
    ) -> None:
        self._inputs = inputs
        self._guess = guess
        self._random = random.Random(0)
        timelines = [program.timeline for program in programs]
        self._zone = timelines[0].zone
        self._case_inputs = {name for timeline in timelines for name in timeline.case}
        self._clock_inputs = names_in(*(timeline.clock for timeline in timelines if timeline.clock))

        constants, constants_by_input = _constants_of(programs)
        numbers = [
            constant
            for constant in constants
            if isinstance(constant, Number) and abs(constant.value) < _A_CENTURY
        ]
        self._gaps = _time_gaps(numbers, any(input.kind == "date" for input in inputs.values()))
        self._start_times = _start_times(programs, constants)
        self._run_lengths = _run_lengths(numbers)
        self.lengths = [1, 2, 3, 4, 6, 8, 12, 20] * 4 + [run + 5 for run in self._run_lengths]
        self._pools = {
            name: self._pool(input, constants_by_input[name]) for name, input in inputs.items()
        }

    def _pool(self, input: Input, constants: list[Expr]) -> list[object]:
        """Return the values to draw from for an input, given the constants that it appears with."""
        values: list[object]
        if input.kind == "flag":
            values = [False, True]
        elif input.kind == "choice":
            values = list(input.choices)
        elif input.kind in ("text", "id"):
            texts = [constant.text for constant in constants if isinstance(constant, Text)]
            values = [*(text for text in texts if text.strip()), "A", "B"]
        elif input.kind == "number":
            # Durations and instants are subclasses of `Number`, and do not count here.
            numbers = [constant.value for constant in constants if type(constant) is Number]
            values = [0.0, 1.0]
            values += (number + offset for number in numbers for offset in (-1, 0, 1))
            values += (number / 2 for number in numbers)
        else:
            values = list(self._gaps)
        pool = list(dict.fromkeys(values))
        if input.optional:
            pool.append(None)
        return pool

    def steps(self, length: int) -> Iterator[Facts]:
        """Yield the facts of a new case with this many steps.

        They come in runs, within which the drawn values and the gap of time stay the same.
        """
        rng = self._random
        start = rng.choice(self._start_times)
        start += rng.choice([0, rng.randrange(7 * 24) * SECONDS_IN["hour"]])
        drawn: Facts = {}
        elapsed = 0.0
        gap = 0.0
        left_in_run = 0
        for _ in range(length):
            if left_in_run == 0:
                left_in_run = rng.choice(self._run_lengths) if rng.random() < 0.3 else 1
                drawn = self._draw(drawn)
                shortest_gaps = self._gaps[: rng.randint(1, len(self._gaps))]
                gap = rng.choice(shortest_gaps)
            yield {
                name: self._as_fact(name, value, start, elapsed) for name, value in drawn.items()
            }
            elapsed += gap
            left_in_run -= 1

    def _draw(self, previous: Facts) -> Facts:
        """Draw a value for each input: its `previous` one, the guess's, or one from its pool.

        The inputs that name the case always keep their previous values.
        """
        rng = self._random
        chance_to_keep = rng.choice([0, 0.5])
        chance_of_guess = rng.choice([0, 0, 0.5, 1])
        drawn = {}
        for name, input in self._inputs.items():
            has_guess = name in self._guess and input.kind not in TIME_KINDS
            if name in previous and (name in self._case_inputs or rng.random() < chance_to_keep):
                drawn[name] = previous[name]
            elif has_guess and rng.random() < chance_of_guess:
                drawn[name] = self._guess[name]
            else:
                drawn[name] = rng.choice(self._pools[name])
        return drawn

    def _as_fact(self, name: str, drawn: float | None, start: float, elapsed: float) -> object:
        """Turn a drawn value into an input's value, `elapsed` seconds after the case's `start`.

        The clock's inputs follow the time that has elapsed. Any other time or date lies `drawn`
        seconds after the present, or after the start if it names the case. A value that is not
        numeric is returned as it is.
        """
        kind = self._inputs[name].kind
        if drawn is None or kind not in NUMERIC_KINDS:
            return drawn
        is_clock = name in self._clock_inputs
        if kind in ("time", "date"):
            seconds = start if name in self._case_inputs else start + elapsed
            moment = to_datetime(seconds if is_clock else seconds + drawn, self._zone)
            return moment if kind == "time" else moment.date()
        number = elapsed if is_clock else drawn
        return timedelta(seconds=number) if kind == "duration" else number


def _constants_of(programs: Sequence[Program]) -> tuple[list[Expr], defaultdict[str, list[Expr]]]:
    """Return all the programs' constants; and by name, those that share an expression with it."""
    constants: list[Expr] = []
    by_name: defaultdict[str, list[Expr]] = defaultdict(list)
    for program in programs:
        for expression in _expressions(program):
            parts = list(walk(expression, all_operands_of))
            found = _constants_among(parts)
            constants += found
            for name in {part.text for part in parts if isinstance(part, Name)}:
                by_name[name] += found
    return constants, by_name


def _constants_among(parts: list[Expr]) -> list[Expr]:
    """Return the literals among an expression's parts, the bounds of windows, and added months."""
    constants: list[Expr] = [part for part in parts if isinstance(part, Text | Number)]
    for part in parts:
        if isinstance(part, Lookback) and part.ages:
            constants += (age for age in part.ages if age)
    for part in parts:
        if isinstance(part, Calendar) and part.months:
            constants.append(Period(part.span, str(abs(part.months)), "month"))
    return constants


def _expressions(program: Program) -> Iterator[Expr]:
    """Yield a program's atomic conditions, its duties' keys, and its degrees and deadlines."""
    circuit = circuit_of(program)
    yield from (vertex.expr for vertex in circuit.vertices if isinstance(vertex, Atom))
    for duties in circuit.deadlines.values():
        yield from duties.key_values
    for norm in program.norms.values():
        if norm.by:
            yield norm.by
        if norm.deadline and norm.deadline.operand:
            yield norm.deadline.operand


def _time_gaps(numbers: list[Number], has_dates: bool) -> list[float]:
    """Return the seconds to try between steps, in ascending order.

    They are 0, each unit of time, and each duration among `numbers`: whole, halved and just over.
    """
    durations = {
        abs(number.value)
        for number in numbers
        if isinstance(number, Duration) and number.unit != "step"
    }
    halves = {duration // 2 for duration in durations}
    just_over = set()
    for duration in durations:
        just_over.add(duration + (SECONDS_IN["minute"] if duration >= SECONDS_IN["hour"] else 1))
        if has_dates:
            just_over.add(duration + SECONDS_IN["day"])
    return sorted({0, 1, *SECONDS_IN.values(), *durations, *just_over, *halves})


def _start_times(programs: Sequence[Program], constants: list[Expr]) -> list[float]:
    """Return the timestamps at which a case may start.

    They are a Monday morning, or else mornings at and before each holiday, since working time can
    be counted only in years that have holidays; and each instant that is named, or a minute before.
    """
    holidays = sorted({day for program in programs for day in program.timeline.calendar.holidays})
    starts = [] if holidays else [_A_MONDAY]
    for holiday in holidays:
        morning = datetime.combine(holiday, time(9), UTC).timestamp()
        starts += (morning - SECONDS_IN["day"] * days for days in (0, 1, 7))
    for constant in constants:
        if isinstance(constant, Instant):
            starts += (constant.value, constant.value - SECONDS_IN["minute"])
    return starts


def _run_lengths(numbers: list[Number]) -> list[int]:
    """Return the lengths to try for a run: 2, 3, and 1 more than each possible count of steps."""
    counts = (number.value for number in numbers if getattr(number, "unit", "step") == "step")
    return sorted({2, 3, *(int(count) + 1 for count in counts if 0 < count < _LONGEST_RUN)})
