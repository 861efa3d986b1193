"""Numbering the states that the rules' memory can be in, for rules with a history.

A *past* is such a number. Episodes with the same past get the same verdicts from then on, so one
example episode can stand for them all.

An `Episode` holds the monitor that follows one episode, and has a `last_memory` only once it has
ended. `Episodes` starts and steps them. A duty under `eventually` falls due when the episode ends.
*Overrides* switch norms on or off.
"""

from collections.abc import Hashable

from norms_dsl import NormError
from reasoner.core.inputs.facts import Facts
from reasoner.core.inputs.readings import exact_scalars
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.gym.episode import MAX_MEMORIES, Episode, Episodes, Remembered
from reasoner.gym.mdp.model import NoModelError


class Pasts:
    """The pasts that have been found so far, and the steps between them.

    Attributes:
        memories: For each past, what the rules remember.
        examples: For each past, an episode that has it.

    Raises:
        NoModelError: If the memory is not finite, or has too many states.
    """

    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self.examples: list[Episode] = []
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
        """Return an episode's past. It may be kept as an example, so it must not change."""
        return self._number(episode, is_over=episode.last_memory is not None)

    def follow(
        self,
        past: int,
        facts: Facts,
        overrides: Overrides | None,
        terminated: bool,
        truncated: bool = False,
    ) -> tuple[Verdict, int, bool]:
        """Judge a step that comes after `past`. Results are cached.

        Returns:
            The verdict, the past after the step, and whether the episode is then over.
        """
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

    def has_open_eventually(self, past: int) -> bool:
        """Whether a duty with the deadline `eventually` is open after this past."""
        return self._episodes.has_open_eventually(self.examples[past].monitor)

    def _number(self, episode: Episode, is_over: bool) -> int:
        """Return an episode's past, giving it the next number if it is new."""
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
    """Reword an error about the rules' memory as the reason why there is no model."""
    return NoModelError(f"there is no model, since {error.message}", error.help)
