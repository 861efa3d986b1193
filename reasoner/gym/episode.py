"""An episode as a case: how its steps are judged and ended, and what is remembered of it."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, Self

from norms_dsl import NormError
from norms_dsl.circuit import circuit_of
from norms_dsl.circuit.history import what_is_remembered
from reasoner.core.inputs.facts import Facts
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.history.monitor.memory import Memory
from reasoner.history.monitor.monitor import Monitor
from reasoner.judge import Judge

MAX_MEMORIES = 100_000


class Remembered(tuple[Hashable, ...]):
    """What the rules remember of an episode: a part for each term and each deadline."""

    __slots__ = ()


@dataclass
class Episode:
    """One episode under rules with a history.

    `steps` counts its actions, and so leaves out the step that a reset may give. If that step left
    duties in doubt, `early_doubts` names their norms until the first action's verdict shows them.
    `last_memory` is what was remembered just before its case was closed.
    """

    monitor: Monitor
    steps: int = 0
    early_doubts: tuple[str, ...] = ()
    last_memory: tuple[Hashable, ...] | None = None

    def fork(self) -> Self:
        """A copy that can go on by itself."""
        return replace(self, monitor=self.monitor.fork())


class Episodes:
    """The episodes of a judge with a history, each of which has a monitor of its own.

    An `eventually` duty falls due when time is up. So where there is one, and a `time_limit`, the
    number of steps so far is part of the memory.
    """

    def __init__(self, judge: Judge, time_limit: int | None) -> None:
        self._judge, self._program = judge, judge.program
        if circuit_of(judge.program).goes_across:
            raise NormError(
                "an episode is one case, so rules for Gymnasium cannot go `across cases`",
                "leave that out, and `per` will range over the whole episode",
            )
        self.memory = Memory(judge.simulated_monitor())
        deadlines = (norm.deadline for norm in judge.program.norms.values() if norm.deadline)
        self.has_eventually = any(one.word == "eventually" for one in deadlines)
        self.horizon = time_limit if self.has_eventually else None

    @property
    def signature(self) -> str:
        """Text that is equal for two sets of episodes only if their memories mean the same."""
        sizes = self.memory.sizes_by_part
        described = ascii([*what_is_remembered(self._program), sizes, self.horizon])
        return blake2b(described.encode(), digest_size=8).hexdigest()

    def __reduce__(self) -> tuple[object, ...]:
        return Episodes, (self._judge, self.horizon)

    def start(self, facts: Facts | None = None) -> Episode:
        """A new episode. Any `facts` are its first step, which is charged nothing."""
        episode = Episode(self._judge.simulated_monitor())
        if facts is not None:
            try:
                verdict = episode.monitor(facts)
            except FactError as error:
                help = "they are the episode's first step; `NormWrapper`'s `start` can replace them"
                raise FactError(f"in the facts of `reset`, {error.message}", help) from None
            norms = self._program.norms
            episode.early_doubts = tuple(name for name in verdict.in_doubt if norms[name].deadline)
        return episode

    def step(
        self,
        episode: Episode,
        facts: Facts,
        overrides: Overrides | None,
        terminated: bool,
        truncated: bool,
    ) -> Verdict:
        """The verdict on a step, which is charged with the duties that the episode's end misses."""
        monitor = episode.monitor
        verdict = monitor(facts, overrides)
        episode.steps, episode.last_memory = episode.steps + 1, None
        if monitor.cases > 1:
            case = self._program.timeline.case[0]
            raise FactError(f"an episode is one case, but `{case}` changes within it")
        if terminated or truncated or self.is_time_up(episode):
            episode.last_memory = self.memory.of(monitor)  # learners bootstrap from it
            monitor.close(only_eventually=not terminated)
            verdict = monitor.verdict
        if episode.early_doubts:
            verdict, episode.early_doubts = verdict.with_marks(episode.early_doubts), ()
        return verdict

    def is_time_up(self, episode: Episode) -> bool:
        return episode.steps == self.horizon

    def would_miss(self, episode: Episode, terminated: bool) -> bool:
        """Whether ending this episode now would miss a duty."""
        monitor = episode.monitor
        return bool(monitor.cases and monitor.fork().close(only_eventually=not terminated))

    def awaits_an_end(self, monitor: Monitor) -> bool:
        """Whether an `eventually` duty is open."""
        return monitor.is_owing("eventually")

    def too_many(self, memories: Iterable[Remembered]) -> NormError:
        """The error for more than `MAX_MEMORIES` memories, which names the term with the
        most values.
        """
        term = self.memory.most_varied(memories)
        message = f"the rules' memory is not finite, or has over {MAX_MEMORIES:,} states"
        return NormError(
            f"{message}, because of `{term}`", "narrow its window, or make its values coarser"
        )

    def memory_of(self, episode: Episode) -> Remembered:
        """What the rules remember after the episode's last step."""
        parts = episode.last_memory or self.memory.of(episode.monitor)
        return Remembered((*parts, episode.steps) if self.horizon else parts)

    def past_of(self, episode: Episode, memory: Remembered) -> Hashable:
        """All that later verdicts depend on. A memory holds ages, so the last clock counts too."""
        return memory, self.memory.hidden(episode.monitor), episode.early_doubts

    def sizes(self) -> list[int]:
        """For each of the `digits` of a memory, how many values it can have."""
        return self.memory.sizes() + ([self.horizon + 1] if self.horizon else []) or [1]

    def features(self, memory: tuple[Any, ...]) -> list[float]:
        """A memory in a fixed count of numbers, for a neural network."""
        return [*self.memory.features(memory), *memory[len(self.memory) :]]

    def digits(self, memory: tuple[Any, ...]) -> list[int]:
        parts = len(self.memory)
        return [*self.memory.digits(memory[:parts]), *memory[parts:]] or [0]
