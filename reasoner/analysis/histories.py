"""Finding witnesses: facts, or short sequences of steps, on which the judges confirm something.

A *term* is the number of a condition on the facts in a `SymbolicProgram`, and a *goal* is a term
that the solver tries to make true. Without a history, the solver's facts are the witness.

The solver leaves history free, so with one its facts are only a guess at the last step. Monitors
are then run on random steps. Whatever they find has really happened, but to find nothing proves
nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from typing import NamedTuple

from reasoner.analysis.walker import Walker
from reasoner.core.solver.deadline import Deadline, NotDecidedError
from reasoner.core.solver.search import Facts, Search
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.history.monitor.monitor import Monitor
from reasoner.judge import Judge

_STEPS_TRIED = 30_000  # random steps, for one question
_MOST_SIMPLIFIED = 20  # the flags of a witness with more steps than this are left as they are

# What each judge says of the last step: a verdict, or why it refuses it.
Outcomes = list[Verdict | FactError]
Confirms = Callable[[Outcomes], bool]  # whether these outcomes show what is looked for


class Witness(NamedTuple):
    """An example that the judges have confirmed.

    Attributes:
        steps: The facts of each step of one case. Without a history, there is one step.
        is_closed: Whether the case is closed after those steps.
        outcomes: What each judge says at the end.
    """

    steps: list[Facts]
    is_closed: bool
    outcomes: Outcomes


class WitnessFinder:
    """Finds witnesses with a `search`, and has the `judges` confirm them before a `deadline`.

    Attributes:
        has_history: Whether any of the judges' verdicts depend on earlier steps.
    """

    def __init__(self, search: Search, judges: Sequence[Judge], deadline: Deadline) -> None:
        self._search = search
        self._judges = judges
        self._deadline = deadline
        symbolic = search.symbolic
        # The solver also has an input for each value that is recalled from the history.
        self._inputs = {
            name: input for name, input in symbolic.inputs.items() if name not in symbolic.recalled
        }
        self.has_history = any(judge.has_history for judge in judges)

    def find(
        self, goals: Sequence[int], given: Sequence[int], confirms: Confirms
    ) -> Witness | None:
        """Return a witness, or None if it is proved that there is none.

        Args:
            goals: Terms that the facts must make true.
            given: Terms that narrow the facts, as assumptions do.
            confirms: Says whether the judges' outcomes show what is looked for.

        Raises:
            NotDecidedError: If there is neither a witness nor a proof.
        """
        if self.has_history:
            guess = self._search.find(goals, given, lambda facts: True)
            return None if guess is None else self._find_at_random(guess, confirms)
        try:
            facts = self._search.find(goals, given, lambda facts: confirms(self._replay([facts])))
            return None if facts is None else Witness([facts], False, self._replay([facts]))
        except NotDecidedError:
            # The solver knows nothing of the calendar, but random times may hit on a witness.
            if any(input.kind in ("time", "date") for input in self._inputs.values()):
                with suppress(NotDecidedError):
                    return self._find_at_random({}, confirms)
            raise

    def reads(self, goals: Sequence[int]) -> tuple[str, ...]:
        """Return the inputs that these goals depend on; with a history, all the inputs."""
        if self.has_history:
            return tuple(self._inputs)
        return tuple(self._search.symbolic.inputs_under(goals))

    def _find_at_random(self, guess: Facts, confirms: Confirms) -> Witness:
        """Try random cases, with some values from a `guess`, and simplify the first witness.

        Raises:
            NotDecidedError: If none is found within `_STEPS_TRIED` steps.
        """
        walker = Walker([judge.program for judge in self._judges], self._inputs, guess)
        tried = 0
        for length in cycle(walker.lengths if self.has_history else [1]):
            tried += length
            if tried >= _STEPS_TRIED:
                break
            with self._deadline.holding():
                if witness := self._first_confirmed(walker.steps(length), confirms):
                    return self._simplified(witness, confirms)
        raise NotDecidedError(
            "it depends on history, and no short sequence of steps was found to settle it"
        )

    def _first_confirmed(self, steps: Iterator[Facts], confirms: Confirms) -> Witness | None:
        """Run monitors on the steps, then close the case, and stop as soon as `confirms` holds.

        A step that all the judges refuse is skipped. If only some do, their histories part, so the
        case is given up.
        """
        monitors = [judge.simulated_monitor() for judge in self._judges]
        taken: list[Facts] = []
        for facts in steps:
            outcomes = self._step(monitors, facts)
            if confirms(outcomes):
                return Witness([*taken, facts], False, outcomes)
            refusals = _count_refusals(outcomes)
            if refusals == 0:
                taken.append(facts)
            elif refusals < len(outcomes):
                return None
        if taken and self.has_history:
            outcomes = _close(monitors)
            if confirms(outcomes):
                return Witness(taken, True, outcomes)
        return None

    def _simplified(self, witness: Witness, confirms: Confirms) -> Witness:
        """Drop the runs of steps that a witness does not need, and then its needless true flags."""

        def is_witness(steps: list[Facts]) -> bool:
            return confirms(self._replay(steps, witness.is_closed))

        steps = witness.steps
        run_length = len(steps) // 2
        while run_length:
            for start in reversed(range(0, len(steps), run_length)):
                fewer = steps[:start] + steps[start + run_length :]
                if fewer and is_witness(fewer):
                    steps = fewer
            run_length //= 2

        if len(steps) <= _MOST_SIMPLIFIED:
            for index in range(len(steps)):
                true_flags = [name for name, value in steps[index].items() if value is True]
                for name in true_flags:
                    plainer = list(steps)
                    plainer[index] = steps[index] | {name: False}
                    if is_witness(plainer):
                        steps = plainer
        return Witness(steps, witness.is_closed, self._replay(steps, witness.is_closed))

    def _replay(self, steps: list[Facts], is_closed: bool = False) -> Outcomes:
        """Return the outcomes at the end of these steps, after closing the case if `is_closed`."""
        if not self.has_history:
            return self._step(self._judges, steps[-1])
        monitors = [judge.simulated_monitor() for judge in self._judges]
        for facts in steps[:-1]:
            if _count_refusals(self._step(monitors, facts)):
                return [FactError("an earlier step is refused")] * len(monitors)
        outcomes = self._step(monitors, steps[-1])
        if is_closed and not _count_refusals(outcomes):
            return _close(monitors)
        return outcomes

    def _step(self, deciders: Sequence[Judge | Monitor], facts: Facts) -> Outcomes:
        """Give each judge or monitor those of the facts that it declares, and collect outcomes."""
        outcomes: Outcomes = []
        for decider in deciders:
            own_facts = {name: facts[name] for name in decider.program.inputs}
            try:
                outcomes.append(decider(own_facts))
            except FactError as error:
                outcomes.append(error)
        return outcomes


def _count_refusals(outcomes: Outcomes) -> int:
    return sum(isinstance(outcome, FactError) for outcome in outcomes)


def _close(monitors: list[Monitor]) -> Outcomes:
    """Close each monitor's case, and return the last verdicts, charged with the missed duties."""
    for monitor in monitors:
        monitor.close()
    return [monitor.verdict for monitor in monitors]
