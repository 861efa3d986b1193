"""What a monitor recorded of its last step, as a verdict and as a trace."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from norms_dsl.caching import cached_property
from norms_dsl.program import LABELS, Status
from norms_dsl.times import MICROSECONDS
from reasoner.core.inputs.kinds import UNKNOWN
from reasoner.core.inputs.readings import as_readings
from reasoner.core.overrides import SETTINGS
from reasoner.core.past import DutyStory, Moment, Past
from reasoner.core.trace import Trace
from reasoner.core.verdict import VALUE_BITS, Verdict
from reasoner.history.instructions import Owe
from reasoner.history.monitor.ledger import Entry
from reasoner.history.monitor.stepping import Stepper

_MOST_OPEN = 100  # of one norm's duties, in a trace
_ENDINGS: dict[str, Status] = {"in": "complied", "out": "defeated", "undecided": "undecided"}


class LastStep:
    """`lapsed` are the duties missed since: each one's norm, and the time that its case
    moved to.
    """

    def __init__(
        self, stepper: Stepper, record: tuple[Any, ...], lapsed: list[tuple[str, Entry, int | None]]
    ) -> None:
        self._stepper, self._record, self._lapsed = stepper, record, lapsed

    @cached_property
    def _values(self) -> dict[str, Any]:
        return dict(zip(self._stepper.recorded, self._record, strict=True))

    @property
    def verdict(self) -> Verdict:
        verdict: Verdict = self._values["verdict"]
        missed = Counter(name for name, _, _ in self._lapsed)
        return verdict.with_missed(missed, self._stepper.engine.weights) if missed else verdict

    def missed(self, owe: Owe) -> list[Entry]:
        """The duties that were missed before the step, or at it."""
        ended = self._values[f"ended{owe.owed}"] if self._values[owe.stays] else ()
        return [*self._values.get(f"missed{owe.owed}", ()), *ended]

    def trace(self) -> Trace:
        engine, recipe, values = self._stepper.engine, self._stepper.recipe, self._values
        switches = values["memos[0]"]
        state = engine.decide(tuple(values[atom] for atom in recipe.atoms), switches).state
        readings = [
            min(values[name] & VALUE_BITS, UNKNOWN)
            if input.declaration.kind == "flag"
            else values[name]
            for name, input in zip(recipe.readings, engine.inputs, strict=True)
        ]
        overrides = dict(
            zip(engine.program.norms, map(SETTINGS.__getitem__, switches), strict=True)
        )
        past = Past(
            _moment(values["step"], values["clock"]),
            {name: list(self._stories(owe)) for name, owe in recipe.duties.items()},
            {
                name: _moment(*values[f"hit{found}"][2:])
                for name, found in recipe.witnesses.items()
                if values[found]
            },
            frozenset(name for name, doubted in recipe.doubted.items() if values[doubted]),
            next(
                (until / MICROSECONDS for *_, until in self._lapsed[::-1] if until is not None),
                None,
            ),
        )
        return replace(
            engine.trace_of(as_readings(readings), overrides, state, self.verdict), past=past
        )

    def _stories(self, owe: Owe) -> Iterator[DutyStory]:
        def story(entry: Entry, status: Status, cause: str = "deadline") -> DutyStory:
            due, step, clock = entry
            when = _moment(None, due) if owe.deadline.is_on_clock else _moment(due, None)
            return DutyStory(_moment(step, clock), None if due is None else when, status, cause)

        values = self._values
        yield from (story(entry, "violated") for entry in self.missed(owe))
        for entry in () if values[owe.stays] else values[f"ended{owe.owed}"]:
            yield story(entry, _ENDINGS[LABELS[values[owe.label] & VALUE_BITS]])
        for name, entry, until in self._lapsed:
            if name == owe.norm:
                yield story(entry, "violated", "closed" if until is None else "clock")
        queue = values["s"][self._stepper.queues[owe.norm]]
        yield from (story(entry, "pending") for entry in islice(queue, _MOST_OPEN))


def _moment(step: int | None, clock: int | None) -> Moment:
    return Moment(
        None if step is None else step + 1, None if clock is None else clock / MICROSECONDS
    )
