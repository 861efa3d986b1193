"""What a tabular agent knows: its tables, and the observation that each of their rows stands for.

Two things are remembered of an episode. The *history* is what the rules remember, which comes in
`info["memory"]`. The *memory* is the agent's own: a number that holds, for example, how much of its
budget it has spent. A *view* is an observation, paired with its history if the agent needs that.
Each view gets a *number* when it is first met, and one row of the tables for each memory.

`tables.pairs` has a record for each row and action, with its number of `tries` and whether the mask
leaves it `open`. `tables.blame` goes by view and action, with a bit for each norm whose exception
the action brings about, and `tables.pardon` has the goals that excuse that. A *mixture* draws one
*route*, a deterministic policy, for each episode. The memory is then twice the route's number, plus
1 after a violation.
"""

from collections.abc import Callable
from copy import copy
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from learners.agent_files import spaces_of
from learners.objectives import Objectives, remember
from learners.tabular.q_tables import Records, new_tables, resized
from learners.tabular.risk.mixture import Mixture
from learners.tabular.spaces import Key, actions_of, is_in, key_function
from learners.tabular.update import refresh
from norms_dsl import NormError
from reasoner import Verdict
from reasoner.gym.episode import MAX_MEMORIES, Remembered
from reasoner.gym.memory import MemoryWrapper, memory_signature
from reasoner.gym.wrapper import Action, Env, Mask, Observation, check_mask, judged, layers

MAX_TABLE_BYTES = 2**32


class TabularPolicy:
    """A tabular agent's tables, with the means to look up and choose actions in them.

    Attributes:
        objectives: What the agent optimises, in order.
        sees_history: Whether a view includes the history.
        actions: The environment's actions, in the order of their numbers.
        key: The function from a view to a tuple of whole numbers.
        numbers: The number of each key, in the order in which they were met.
        tables: The arrays of what has been learned.
        spaces: A description of the environment's spaces, for the agent's file.
        memory_signature: A digest of what the rules remember, if it `sees_history`.
        mixture: Under a bound on the risk, the random policy by which it acts.
        first_return: The mean return of its first episodes of training.
    """

    def __init__(
        self, env: Env, objectives: Objectives, channels: Records, sees_history: bool
    ) -> None:
        self.objectives = objectives
        self.sees_history = sees_history
        self._env = env
        observation_key = key_function(env.observation_space)
        self.key: Callable[[Observation], Key] = observation_key
        if sees_history:
            self.key = lambda view: (*observation_key(view[0]), view[1])
        self.actions = actions_of(env.action_space)
        self._history_codes: dict[Remembered, int] = {}
        self.spaces = spaces_of(env)
        self.memory_signature = memory_signature(env) if sees_history else None
        self.numbers: dict[Key, int] = {}
        self.tables = new_tables(1, len(self.actions), objectives, channels)
        self.mixture: Mixture | None = None
        self.first_return: float | None = None
        self._masks: dict[int, bytes] = {}  # the last mask that came with each view
        self._safety: list[int] | None = None  # the cached result of `safest_first`

    def view(self, observation: Observation, history: Remembered | None) -> Observation:
        """Return the observation, paired with a code for the history if it `sees_history`."""
        if not self.sees_history:
            return observation
        if history is None:
            help = "call `act(observation, info)`, with the `info` from its `NormWrapper`"
            raise NormError("this agent's rules have a history, so it needs each step's info", help)
        codes = self._history_codes
        if history not in codes:
            if len(codes) == MAX_MEMORIES and (episodes := judged(self._env).episodes):
                raise episodes.too_many(codes)
            # Unlike `hash`, this is the same in every process.
            digest = blake2b(ascii(history).encode(), digest_size=8).digest()
            codes[history] = int.from_bytes(digest, signed=True)
        return observation, codes[history]

    def checked_view(self, observation: Observation, history: Remembered | None) -> Observation:
        """As `view`. Raises `NormError` for an observation that is not in the space."""
        view = self.view(observation, history)
        space = self._env.observation_space
        try:
            fits = self.key(view) in self.numbers or is_in(space, observation)
        except (TypeError, ValueError, LookupError):  # it does not even have the space's form
            fits = False
        if not fits:
            raise NormError(f"the observation {observation} is not in {space}")
        return view

    def action(self, number: int) -> Action:
        """Return the action with this number, as a copy if it is an array."""
        action = self.actions[number]
        return action if type(action) is int else copy(action)

    def meet(self, view: Observation, mask: Mask = None) -> int:
        """Return a view's number, growing the tables if it is new, and record its action mask."""
        number = self.numbers.setdefault(self.key(view), len(self.numbers))
        if number == len(self.tables.blame):  # the tables are full
            if 2 * sum(table.nbytes for table in self.tables) > MAX_TABLE_BYTES:
                help = "a table needs observations that come again: make them coarser"
                raise NormError(f"after {number:,} observations, the tables would pass 4 GB", help)
            self.tables = resized(self.tables, 2 * number, self.objectives)
        if mask is not None:
            mask_bytes = np.asarray(mask).tobytes()
            if self._masks.get(number) != mask_bytes:
                self._set_mask(number, np.asarray(mask, np.bool_))
                self._masks[number] = mask_bytes
        return number

    def _set_mask(self, number: int, mask: NDArray[np.bool_]) -> None:
        """Set which actions are open in all the rows of a view, and update their greedy actions."""
        check_mask(mask, len(self.actions))
        memories = self.objectives.memories
        for row in range(number * memories, (number + 1) * memories):
            if self.tables.pairs["open"][row].tobytes() != mask.tobytes():
                self.tables.pairs["open"][row] = mask
                refresh(self.tables, row)

    def knows(self, key: Key, memory: int) -> bool:
        """Whether training tried any action at this observation and memory."""
        number = self.numbers.get(key)
        if number is None:
            return False
        row = number if self.mixture else number * self.objectives.memories + memory
        return bool(self.tables.pairs["tries"][row].any())

    def decide(self, view: Observation, memory: int, mask: Mask = None) -> int:
        """Return the number of the greedy action, or of the mixture's if there is one.

        Where training has tried nothing, it is the safest action that the mask allows.
        """
        if self.mixture:
            return self.mixture.decide(self.numbers.get(self.key(view)), memory, mask)
        if not self.knows(self.key(view), memory):
            return next(action for action in self.safest_first() if mask is None or mask[action])
        number = self.meet(view, mask)
        return int(self.tables.greedy[number * self.objectives.memories + memory])

    def safest_first(self) -> list[int]:
        """List the actions from the safest, with those that were never tried last.

        They are sorted by their mean cost over the rows that tried them, highest rank first.

        A rank is a group of norms of equal priority. `hazards` has each norm's mean cost by row and
        action, and a rank's norms run from its `first` up to its `end`.
        """
        if self._safety is None:
            rows_tried = np.count_nonzero(self.tables.pairs["tries"], axis=0)
            costs = self.tables.hazards["mean"].sum(axis=0) / np.maximum(rows_tried, 1)[:, None]
            ranks = self.tables.channels[: len(self.objectives.all_ranks)]
            rank_costs = [costs[:, rank["first"] : rank["end"]].sum(axis=1) for rank in ranks]
            keys = [rows_tried == 0, *rank_costs]
            self._safety = np.lexsort(keys[::-1]).tolist()  # `lexsort` goes by its last key first
        return self._safety

    def will_change(self) -> None:
        """Clear what was cached from the tables. Call this before further training."""
        self._safety = None

    def answers_for(
        self, norm: str, observation: Observation, history: Remembered | None, action: Action
    ) -> tuple[bool, bool]:
        """Return whether an action brings about an exception to a norm, and if that is pardoned.

        Both are false for an observation that it has never met, or a norm that it does not track.
        """
        number = self.numbers.get(self.key(self.view(observation, history)))
        if number is None or norm not in self.objectives.tracked:
            return False, False
        norm_index = self.objectives.tracked.index(norm)
        action_index = next(
            index for index, known in enumerate(self.actions) if np.array_equal(known, action)
        )
        blame = self.tables.blame[number, action_index]
        pardon = self.tables.pardon[number, action_index, norm_index]
        return bool(blame >> norm_index & 1), bool(pardon)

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
        number = self.numbers.get(key)
        blame = 0 if number is None else self.tables.blame[number, action]
        pardon = self.tables.pardon[number or 0, action]  # with no blame, any row will do
        event = self.objectives.event(verdict)
        next_memory, *_ = remember(memory, event, blame, pardon, self.objectives.sizes)
        return next_memory


def needs_history(env: Env) -> bool:
    """Whether the rules remember something that the observation lacks.

    Raises:
        NormError: If what they remember can grow without bound.
    """
    episodes = judged(env).episodes
    if episodes is None or any(isinstance(layer, MemoryWrapper) for layer in layers(env)):
        return False
    episodes.memory.require_bounded()
    return True
