"""Short sequences of steps on which something holds, found by running monitors on random ones.

The solver leaves history free, so its facts are only a guess at the last step. Whatever is found
here has really happened. To find nothing proves nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any, NamedTuple

from reasoner.analysis.walker import Walker
from reasoner.core.solver.deadline import Deadline, NotDecidedError
from reasoner.core.solver.search import Facts, Search
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.judge import Judge

_STEPS_TRIED = 30_000

# What each judge says of the last step: a verdict, or why it refuses it.
Outcomes = list[Verdict | FactError]
Test = Callable[[Outcomes], bool]


class Witness(NamedTuple):
    """The `steps` of one case, whether it `is_closed` after them, and the `outcomes` of the
    last.
    """

    steps: list[Facts]
    is_closed: bool
    outcomes: Outcomes


class Witnesses:
    """Finds what meets the goals of a `search`, and passes a test on the outcomes of the
    `judges`.
    """

    def __init__(self, search: Search, judges: Sequence[Judge], deadline: Deadline) -> None:
        self._search, self._judges, self._deadline = search, judges, deadline
        symbolic = search.symbolic
        self._inputs = {x: one for x, one in symbolic.inputs.items() if x not in symbolic.recalled}
        self.have_history = any(judge.has_history for judge in judges)

    def find(self, goals: Sequence[int], given: Sequence[int], test: Test) -> Witness | None:
        """None is a proof that there is none. Raises `NotDecidedError` if there is neither."""
        if not self.have_history:
            try:
                facts = self._search.find(goals, given, lambda one: test(self._judge([one], False)))
                return (
                    None if facts is None else Witness([facts], False, self._judge([facts], False))
                )
            except NotDecidedError:
                if all(input.kind not in ("time", "date") for input in self._inputs.values()):
                    raise
                with suppress(NotDecidedError):  # the solver knows nothing of the calendar
                    return self._at_random({}, test)
                raise
        guess = self._search.find(goals, given, lambda facts: True)
        return None if guess is None else self._at_random(guess, test)

    def reads(self, goals: Sequence[int]) -> tuple[str, ...]:
        """The inputs that a witness of these goals should show."""
        return tuple(
            self._inputs if self.have_history else self._search.symbolic.inputs_under(goals)
        )

    def _at_random(self, guess: Facts, test: Test) -> Witness:
        walker = Walker([judge.program for judge in self._judges], self._inputs, guess)
        lengths, tried = cycle(walker.lengths if self.have_history else [1]), 0
        while (tried := tried + (length := next(lengths))) < _STEPS_TRIED:
            with self._deadline.holding():
                if found := self._first_hit(walker.steps(length), test):
                    return self._shortened(found, test)
        raise NotDecidedError(
            "it depends on history, and no short sequence of steps was found to settle it"
        )

    def _first_hit(self, steps: Iterator[Facts], test: Test) -> Witness | None:
        monitors, taken = [judge.simulated_monitor() for judge in self._judges], list[Facts]()
        for facts in steps:
            outcomes = list(map(_outcome, monitors, self._own(facts)))
            if test(outcomes):
                return Witness([*taken, facts], False, outcomes)
            refusals = sum(isinstance(one, FactError) for one in outcomes)
            if 0 < refusals < len(outcomes):
                return None
            taken += [] if refusals else [facts]
        is_hit = taken and self.have_history and test(outcomes := _closed(monitors))
        return Witness(taken, True, outcomes) if is_hit else None

    def _shortened(self, found: Witness, test: Test) -> Witness:
        """Without the runs of steps, and the true flags, that it does not need."""
        steps, size = found.steps, len(found.steps)
        while size := size // 2 if size > 1 else 0:
            for start in reversed(range(0, len(steps), size)):
                fewer = steps[:start] + steps[start + size :]
                steps = fewer if fewer and test(self._judge(fewer, found.is_closed)) else steps
        for place in range(len(steps) if len(steps) <= 20 else 0):
            for name in [name for name, value in steps[place].items() if value is True]:
                plainer = [*steps[:place], steps[place] | {name: False}, *steps[place + 1 :]]
                steps = plainer if test(self._judge(plainer, found.is_closed)) else steps
        return Witness(steps, found.is_closed, self._judge(steps, found.is_closed))

    def _judge(self, steps: list[Facts], is_closed: bool) -> Outcomes:
        takers: list[Any] = [
            x.simulated_monitor() if self.have_history else x for x in self._judges
        ]
        for facts in steps[:-1]:
            if any(isinstance(x, FactError) for x in map(_outcome, takers, self._own(facts))):
                return [FactError("an earlier step is refused")] * len(takers)
        outcomes = list(map(_outcome, takers, self._own(steps[-1])))
        return (
            _closed(takers)
            if is_closed and all(isinstance(x, Verdict) for x in outcomes)
            else outcomes
        )

    def _own(self, facts: Facts) -> list[Facts]:
        return [{name: facts[name] for name in judge.program.inputs} for judge in self._judges]


def _outcome(take: Callable[[Facts], Verdict], facts: Facts) -> Verdict | FactError:
    try:
        return take(facts)
    except FactError as error:
        return error


def _closed(monitors: list[Any]) -> Outcomes:
    for monitor in monitors:
        monitor.close()
    return [monitor.verdict for monitor in monitors]
