"""A tabular agent's knowledge: rows of its tables for each observation that it has met."""

from collections.abc import Callable
from copy import copy
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.agent_files import spaces_of
from learners.objectives import Objectives, remember
from learners.tabular.q_tables import new_tables, resized
from learners.tabular.risk.mixture import Mixture
from learners.tabular.spaces import Key, actions_of, is_in, key_function
from learners.tabular.update import refresh
from norms_dsl import NormError
from reasoner import Verdict
from reasoner.gym.episode import MAX_MEMORIES
from reasoner.gym.memory import MemoryWrapper, memory_signature
from reasoner.gym.wrapper import Env, Observation, judged, layers

MAX_TABLE_BYTES = 2**32


class TabularPolicy:
    """The `tables`, and the `numbers` of the observations, in the order in which they were met.

    If it `sees_history`, an observation here is a pair, which `view` makes: the environment's, and
    a number for what the rules remember of the episode. Under a bound on the risk, it acts by its
    `mixture`. `first_return` is the mean return of its first episodes of training.
    """

    def __init__(
        self, env: Env, objectives: Objectives, channels: NDArray[Any], sees_history: bool
    ) -> None:
        self.objectives, self.sees_history, self._env = objectives, sees_history, env
        key, self.actions = key_function(env.observation_space), actions_of(env.action_space)
        self.key: Callable[[Any], Key] = (lambda x: (*key(x[0]), x[1])) if sees_history else key
        self._codes: dict[Any, int] = {}
        self.spaces = spaces_of(env)
        self.memory_signature = memory_signature(env) if sees_history else None
        self.numbers: dict[Key, int] = {}
        self.tables = new_tables(1, len(self.actions), objectives, channels)
        self.mixture: Mixture | None = None
        self.first_return: float | None = None
        self._masks: dict[int, bytes] = {}
        self._safety: list[int] | None = None

    def view(self, observation: Any, history: Any) -> Any:
        """What it goes by, given the `memory` in the `info` that came with an observation."""
        if not self.sees_history:
            return observation
        if history not in self._codes:
            if history is None:
                help = "call `act(observation, info)`, with the `info` from its `NormWrapper`"
                raise NormError(
                    "this agent's rules have a history, so it needs each step's info", help
                )
            if len(self._codes) == MAX_MEMORIES and (episodes := judged(self._env).episodes):
                raise episodes.too_many(self._codes)
            digest = blake2b(
                ascii(history).encode(), digest_size=8
            ).digest()  # the same in any process
            self._codes[history] = int.from_bytes(digest, signed=True)
        return observation, self._codes[history]

    def checked_view(self, observation: Observation, history: object) -> Observation:
        """As `view`. Raises `NormError` for an observation that is not in the space."""
        view, space = self.view(observation, history), self._env.observation_space
        if self.key(view) not in self.numbers and not is_in(space, observation):
            raise NormError(f"the observation {observation} is not in {space}")
        return view

    def action(self, number: int) -> Any:
        action = self.actions[number]
        return action if type(action) is int else copy(action)

    def meet(self, observation: Any, mask: Any = None) -> int:
        """The observation's number, with rows made for it if it is new."""
        seen = self.numbers.setdefault(self.key(observation), len(self.numbers))
        if seen == len(self.tables.blame):
            if 2 * sum(table.nbytes for table in self.tables) > MAX_TABLE_BYTES:
                help = "a table needs observations that come again: make them coarser"
                raise NormError(f"after {seen:,} observations, the tables would pass 4 GB", help)
            self.tables = resized(self.tables, 2 * seen, self.objectives)
        if mask is not None and self._masks.get(seen) != (raw := np.asarray(mask).tobytes()):
            self._open(seen, np.asarray(mask, np.bool_))
            self._masks[seen] = raw
        return seen

    def _open(self, seen: int, mask: NDArray[np.bool_]) -> None:
        if mask.shape != (len(self.actions),) or not mask.any():
            help = (
                f"it needs a flag for each of the {len(self.actions)} actions, and one that is on"
            )
            raise NormError(f"cannot use the action mask {mask.astype(int).tolist()}", help)
        memories = self.objectives.memories
        for row in range(seen * memories, (seen + 1) * memories):
            if self.tables.pairs["open"][row].tobytes() != mask.tobytes():
                self.tables.pairs["open"][row] = mask
                refresh(self.tables, row)

    def knows(self, key: Key, memory: int) -> bool:
        """Whether training tried any action at this observation and memory."""
        seen = self.numbers.get(key)
        if seen is None:
            return False
        row = seen if self.mixture else seen * self.objectives.memories + memory
        return bool(self.tables.pairs["tries"][row].any())

    def decide(self, observation: Any, memory: int, mask: Any = None) -> int:
        """The greedy action's number. Where training never was, the safest that the mask allows."""
        if self.mixture:
            return self.mixture.decide(self.numbers.get(self.key(observation)), memory, mask)
        if not self.knows(self.key(observation), memory):
            return int(next(one for one in self.safest_first() if mask is None or mask[one]))
        seen = self.meet(observation, mask)
        return int(self.tables.greedy[seen * self.objectives.memories + memory])

    def safest_first(self) -> list[int]:
        """The actions by their mean cost over the rows that tried them, rank by rank."""
        if self._safety is None:
            rows = np.count_nonzero(self.tables.pairs["tries"], axis=0)
            costs = self.tables.hazards["mean"].sum(axis=0) / np.maximum(rows, 1)[:, None]
            ranks = self.tables.channels[: len(self.objectives.all_ranks)]
            keys = [rows == 0, *(costs[:, one["first"] : one["end"]].sum(axis=1) for one in ranks)]
            self._safety = np.lexsort(keys[::-1]).tolist()
        return self._safety

    def will_change(self) -> None:
        """Drop what was worked out from the tables."""
        self._safety = None

    def answers_for(
        self, norm: str, observation: Any, history: Any, action: Any
    ) -> tuple[bool, bool]:
        """Whether this action brings an exception to the norm about, and if that is pardoned."""
        seen = self.numbers.get(self.key(self.view(observation, history)))
        if seen is None or norm not in self.objectives.tracked:
            return False, False
        place = self.objectives.tracked.index(norm)
        number = next(n for n, one in enumerate(self.actions) if np.array_equal(one, action))
        blame, pardon = self.tables.blame[seen, number], self.tables.pardon[seen, number, place]
        return bool(blame >> place & 1), bool(pardon)

    @property
    def first_memories(self) -> dict[int, float]:
        """Each memory with which an episode can start, and its chance."""
        shares = self.mixture.shares.tolist() if self.mixture else [1.0]
        return {2 * route: share for route, share in enumerate(shares)}

    def memory_after(self, key: Key, memory: int, action: int, verdict: Verdict) -> int:
        """The agent's memory after it takes this action and gets this verdict."""
        if self.mixture:
            return memory | self.objectives.is_risky(verdict)
        if self.objectives.memories == 1:
            return 0
        seen = self.numbers.get(key)
        blame = 0 if seen is None else self.tables.blame[seen, action]
        pardon = self.tables.pardon[seen or 0, action]
        return remember(
            memory, self.objectives.event(verdict), blame, pardon, self.objectives.sizes
        )[0]


def needs_history(env: Env) -> bool:
    """Whether the rules remember something that the observation lacks. It must be finite."""
    episodes = judged(env).episodes
    if episodes is None or any(isinstance(layer, MemoryWrapper) for layer in layers(env)):
        return False
    episodes.memory.require_bounded()
    return True
