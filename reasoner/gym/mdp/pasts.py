"""The memories that rules with a history can have in a model, each with a monitor that has it."""

from collections.abc import Hashable
from typing import Any

from norms_dsl import NormError
from reasoner.core.inputs.readings import exact_scalars
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.gym.episode import MAX_MEMORIES, Episodes, Remembered
from reasoner.gym.mdp.model import NoModelError
from reasoner.history.monitor.monitor import Monitor


class Pasts:
    """Numbers the `memories` as they are found. An episode starts with number 0."""

    def __init__(self, episodes: Episodes) -> None:
        self._episodes, self.monitors = episodes, list[Monitor]()
        self._numbers: dict[Hashable, int] = {}
        self._followed: dict[Hashable, tuple[Verdict, int, bool]] = {}
        self.memories: list[Remembered] = []
        try:
            episodes.memory.require_bounded()
        except NormError as error:
            raise _no_model(error) from None
        self._number(episodes.start())

    def follow(
        self, past: int, facts: Any, overrides: Overrides | None, terminated: bool
    ) -> tuple[Verdict, int, bool]:
        """The verdict on a step, the past after it, and whether the episode is then over."""
        readings = self.monitors[past].stepper.engine.reader.read(facts)
        key = (
            past,
            repr(exact_scalars(readings)),
            tuple((overrides or {}).items()),
            terminated,
        )
        if key not in self._followed:
            monitor = self.monitors[past].fork()
            verdict = self._episodes.step(monitor, facts, overrides, terminated, False)
            is_over = terminated or self._episodes.is_time_up(monitor)
            self._followed[key] = verdict, self._number(monitor), is_over
        return self._followed[key]

    def awaits_an_end(self, past: int) -> bool:
        return self._episodes.awaits_an_end(self.monitors[past])

    def _number(self, monitor: Monitor) -> int:
        memory, goes_on = self._episodes.memory_of(monitor), monitor.cases > 0 or not self.memories
        key = self._episodes.past_of(monitor, memory), goes_on
        number = self._numbers.setdefault(key, len(self.memories))
        if number == len(self.memories):
            if number == MAX_MEMORIES:
                raise _no_model(self._episodes.too_many(self.memories))
            self.memories.append(memory)
            self.monitors.append(monitor)
        return number


def _no_model(error: NormError) -> NoModelError:
    return NoModelError(f"there is no model, since {error.message}", error.help)
