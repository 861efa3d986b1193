"""The memories that rules with a history can have in a model, each with an episode that has it."""

from collections.abc import Hashable
from typing import Any

from norms_dsl import NormError
from reasoner.core.inputs.facts import Facts
from reasoner.core.inputs.readings import exact_scalars
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.gym.episode import MAX_MEMORIES, Episode, Episodes, Remembered
from reasoner.gym.mdp.model import NoModelError


class Pasts:
    """Numbers the `memories` as they are found, and keeps one of the `examples` for each."""

    def __init__(self, episodes: Episodes) -> None:
        self._episodes, self.examples = episodes, list[Episode]()
        self._numbers: dict[Hashable, int] = {}
        self._followed: dict[Hashable, tuple[Verdict, int, bool]] = {}
        self.memories: list[Remembered] = []
        try:
            episodes.memory.require_bounded()
        except NormError as error:
            raise _no_model(error) from None

    def start(self, facts: Facts | None) -> int:
        """The past with which an episode starts, if its reset has these facts."""
        return self.adopt(self._episodes.start(facts))

    def adopt(self, episode: Episode) -> int:
        """The past of an episode, which may become its example, and so must not change."""
        return self._number(episode, is_over=episode.last_memory is not None)

    def follow(
        self,
        past: int,
        facts: Any,
        overrides: Overrides | None,
        terminated: bool,
        truncated: bool = False,
    ) -> tuple[Verdict, int, bool]:
        """The verdict on a step, the past after it, and whether the episode is then over."""
        readings = self.examples[past].monitor.readings(facts)
        key = (
            past,
            repr(exact_scalars(readings)),
            tuple((overrides or {}).items()),
            terminated,
            truncated,
        )
        if key not in self._followed:
            episode = self.examples[past].fork()
            verdict = self._episodes.step(episode, facts, overrides, terminated, truncated)
            is_over = terminated or truncated or self._episodes.is_time_up(episode)
            self._followed[key] = verdict, self._number(episode, is_over), is_over
        return self._followed[key]

    def awaits_an_end(self, past: int) -> bool:
        return self._episodes.awaits_an_end(self.examples[past].monitor)

    def _number(self, episode: Episode, is_over: bool) -> int:
        memory = self._episodes.memory_of(episode)
        key = self._episodes.past_of(episode, memory), is_over
        number = self._numbers.setdefault(key, len(self.memories))
        if number == len(self.memories):
            if number == MAX_MEMORIES:
                raise _no_model(self._episodes.too_many(self.memories))
            self.memories.append(memory)
            self.examples.append(episode)
        return number


def _no_model(error: NormError) -> NoModelError:
    return NoModelError(f"there is no model, since {error.message}", error.help)
