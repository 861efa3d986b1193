"""Judging episodes under rules with a history: those with a deadline, or a term that looks back.

Such rules follow a *case*, a sequence of steps, with a `Monitor`. Here each episode is one case. A
*duty* is an obligation with a deadline, and is *missed* if the deadline passes first. The rules'
*memory* is a hashable summary of the episode so far, which a learner can add to its observation.
"""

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
    """The rules' memory of an episode: one item for each deadline and each term that looks back."""

    __slots__ = ()


@dataclass
class Episode:
    """The state of one episode under rules with a history.

    Attributes:
        monitor: The monitor that follows it.
        steps: The number of actions taken. The step made from a reset's facts is not counted.
        early_doubts: The norms whose duties the reset's step left in doubt. They are held here
            until they can be reported with the first action's verdict.
        last_memory: Once the episode has ended, the memory just before its case was closed.
    """

    monitor: Monitor
    steps: int = 0
    early_doubts: tuple[str, ...] = ()
    last_memory: tuple[Hashable, ...] | None = None

    def fork(self) -> Self:
        """Return a copy that can take further steps without changing this episode."""
        return replace(self, monitor=self.monitor.fork())


class Episodes:
    """Starts, judges and summarises episodes for a judge whose rules have a history.

    Attributes:
        memory: The reader of a monitor's memory.
        has_eventually: Whether any norm has the deadline `eventually`, which falls due when the
            episode ends.
        horizon: The time limit, if there is such a norm; otherwise None. With a horizon, the number
            of steps taken is the last item of the memory.
    """

    def __init__(self, judge: Judge, time_limit: int | None) -> None:
        self._judge = judge
        self._program = judge.program
        if circuit_of(judge.program).goes_across:
            raise NormError(
                "an episode is one case, so rules for Gymnasium cannot go `across cases`",
                "leave that out, and `per` will range over the whole episode",
            )
        self.memory = Memory(judge.simulated_monitor())
        deadlines = (norm.deadline for norm in judge.program.norms.values() if norm.deadline)
        self.has_eventually = any(deadline.word == "eventually" for deadline in deadlines)
        self.horizon = time_limit if self.has_eventually else None

    @property
    def signature(self) -> str:
        """A digest of what the memory means. Saved agents keep it, to notice a change of rules."""
        sizes = self.memory.sizes_by_part
        described = ascii([*what_is_remembered(self._program), sizes, self.horizon])
        return blake2b(described.encode(), digest_size=8).hexdigest()

    def __reduce__(self) -> tuple[object, ...]:
        return Episodes, (self._judge, self.horizon)

    def start(self, facts: Facts | None = None) -> Episode:
        """Start an episode. If `facts` are given, they are its first step, which costs nothing."""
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
        """Advance `episode` by one step, and return the verdict.

        If the episode ends here, its case is closed, and the duties missed by that count as
        violations of this step. A truncation misses only the duties under `eventually`.
        """
        monitor = episode.monitor
        verdict = monitor(facts, overrides)
        episode.steps += 1
        episode.last_memory = None
        if monitor.cases > 1:
            case = self._program.timeline.case[0]
            raise FactError(f"an episode is one case, but `{case}` changes within it")
        if terminated or truncated or self.is_time_up(episode):
            episode.last_memory = self.memory.of(monitor)  # learners bootstrap from it
            monitor.close(only_eventually=not terminated)
            verdict = monitor.verdict
        if episode.early_doubts:
            verdict = verdict.with_marks(episode.early_doubts)
            episode.early_doubts = ()
        return verdict

    def is_time_up(self, episode: Episode) -> bool:
        """Whether the episode has reached the `horizon`. Without one, it never has."""
        return episode.steps == self.horizon

    def would_miss(self, episode: Episode, terminated: bool) -> bool:
        """Whether ending this episode now would miss a duty."""
        monitor = episode.monitor
        return bool(monitor.cases and monitor.fork().close(only_eventually=not terminated))

    def has_open_eventually(self, monitor: Monitor) -> bool:
        """Whether an `eventually` duty is open."""
        return monitor.is_owing("eventually")

    def too_many(self, memories: Iterable[Remembered]) -> NormError:
        """Make the error for more than `MAX_MEMORIES` memories. It names the most varied term."""
        term = self.memory.most_varied(memories)
        message = f"the rules' memory is not finite, or has over {MAX_MEMORIES:,} states"
        return NormError(
            f"{message}, because of `{term}`", "narrow its window, or make its values coarser"
        )

    def memory_of(self, episode: Episode) -> Remembered:
        """What the rules remember after the episode's last step."""
        parts = episode.last_memory or self.memory.of(episode.monitor)
        return Remembered((*parts, episode.steps) if self.horizon else parts)

    def past_of(self, episode: Episode, memory: Remembered | None) -> Hashable:
        """Return a key that is equal for two episodes only if their later verdicts must agree.

        Beside the `memory`, it has what that leaves out, such as the last clock reading and doubts.
        """
        return memory, self.memory.hidden(episode.monitor), episode.early_doubts

    def sizes(self) -> list[int]:
        """For each of the `digits` of a memory, the number of values that it can take."""
        sizes = self.memory.sizes()
        if self.horizon:
            sizes = [*sizes, self.horizon + 1]
        return sizes or [1]

    def features(self, memory: tuple[Any, ...]) -> list[float]:
        """Encode a memory as a fixed number of floats, for a neural network."""
        return [*self.memory.features(memory), *memory[len(self.memory) :]]

    def digits(self, memory: tuple[Any, ...]) -> list[int]:
        """Encode a memory as whole numbers within `sizes`. An empty memory gives `[0]`."""
        parts = len(self.memory)
        return [*self.memory.digits(memory[:parts]), *memory[parts:]] or [0]
