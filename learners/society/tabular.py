"""The tabular learner, for one agent among others.

A *seat* is one agent's view of a parallel environment, as if it were a single one. A *world* is one
copy of that environment. The methods here follow the protocols in `learners.society.worlds`.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np

from learners.agent_files import Contents
from learners.enforcement import Enforcement
from learners.objectives import objectives_for
from learners.protocol import DISCOUNT
from learners.society.fines import Fined
from learners.society.worlds import Stay
from learners.tabular import storage
from learners.tabular.loops import Segment, StepLoop
from learners.tabular.policy import TabularPolicy, needs_history
from learners.tabular.q_tables import channels_for
from learners.tabular.replanning import replan
from learners.tabular.schedule import segments, start_shares
from learners.tabular.selection import ADAPTIVE
from learners.tabular.spaces import joint_mask
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.parallel.seats import Seat
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import Action, Info, Observation


class TabularLearner:
    """One agent's tables.

    Args:
        seat: The agent's seat, in any copy of the environment.
        enforcement: If it is selfish, how it is fined.
        policy: What it has learned so far, if anything.
    """

    def __init__(
        self, seat: Seat, enforcement: Enforcement | None, policy: TabularPolicy | None = None
    ) -> None:
        self.seat = seat
        self.enforcement = enforcement
        self.is_guessing = False
        self.ranks = Ranks.of(seat.norms.judge)
        if policy is None:
            objectives = objectives_for(seat, norm_blind=enforcement is not None)
            channels = channels_for(objectives, ADAPTIVE, 0, DISCOUNT)
            policy = TabularPolicy(seat, objectives, channels, needs_history(seat))
        self.policy = policy

    @classmethod
    def restored(cls, seat: Seat, enforcement: Enforcement | None, contents: Contents) -> Self:
        """The learner that has these `contents`."""
        return cls(seat, enforcement, storage.restored(*contents, seat))

    def contents(self) -> Contents:
        """Return the settings and arrays to save."""
        return storage.contents(self.policy)

    def act(self, observation: Observation, info: Info | None = None, /) -> Action:
        """Return the greedy action, and set `is_guessing` if training never reached this state."""
        policy, info = self.policy, info or {}
        view = policy.checked_view(observation, info.get("memory"))
        self.is_guessing = not policy.knows(policy.key(view), 0)
        mask = joint_mask(info.get("action_mask"), self.seat.action_space)
        return policy.action(policy.decide(view, 0, mask))

    def act_for(self, seats: Sequence[Seat]) -> list[Action]:
        """Return the greedy action in each of these seats."""
        return [self.act(seat.observation, seat.info) for seat in seats]

    def training(self, steps: int, worlds: int, rng: np.random.Generator) -> "_Training":
        """Start a run of this many steps in each of this many worlds."""
        return _Training(self, steps, worlds, rng)

    @property
    def has_uncertain_costs(self) -> bool:
        """Whether one of its actions has had a cost on some tries, and none on others."""
        tables = self.policy.tables
        strikes = tables.hazards["strikes"]
        return bool(((strikes > 0) & (strikes < tables.pairs["tries"][..., None])).any())


class _Training:
    """A run of `NormativeAgent`'s schedule, with a loop for the agent's seat in each world."""

    sets_prices = False

    def __init__(
        self, learner: TabularLearner, steps: int, worlds: int, rng: np.random.Generator
    ) -> None:
        self._policy, self._enforcement, self._rng = learner.policy, learner.enforcement, rng
        self._policy.will_change()
        if self._policy.tables.pairs["tries"].any():
            replan(self._policy.tables, DEFAULT_HORIZON)
        self._schedule = segments(self._policy, steps, DEFAULT_HORIZON, rng, envs=worlds)
        self._segment, _ = next(self._schedule)
        self._steps_left = len(self._segment.uniforms)  # in that segment
        self._loops: dict[Seat, StepLoop] = {}

    def enter(self, seat: Seat, steps_left: int) -> None:
        """Start an episode in the seat's loop, which is made at the seat's first episode."""
        if loop := self._loops.get(seat):
            loop.restart()
            loop.choose()
        else:
            env = Fined(seat, self._enforcement, self._rng) if self._enforcement else seat
            loop = self._loops[seat] = StepLoop(env, self._policy, None)
            loop.begin(self._own_segment())
        loop.longest = steps_left

    def _own_segment(self) -> Segment:
        """The present segment, with random numbers for one more world."""
        return self._segment._replace(uniforms=self._rng.random(self._segment.uniforms.shape))

    def choose(self, seats: Sequence[Seat]) -> dict[Seat, Action]:
        """Return each seat's next action, after moving on in the schedule if that is due."""
        if not self._steps_left:
            self._segment, _ = next(self._schedule)
            self._steps_left = len(self._segment.uniforms)
            for loop in self._loops.values():
                loop.begin(self._own_segment())
        self._steps_left -= 1
        return {seat: self._policy.action(self._loops[seat].action) for seat in seats}

    def observe(self, actions: dict[Seat, Action]) -> None:
        """Have each seat's loop learn from the result of its action."""
        for seat in actions:
            with seat.norms.recording() as record:
                self._loops[seat].step(record, resets=False)

    def note_greedy(self, stays: Sequence[Stay]) -> None:
        pass

    def finish(self) -> None:
        """Plan the final policy from all that the tables have recorded."""
        starts = sum((loop.starts for loop in self._loops.values()), Counter[int]())
        replan(self._policy.tables, DEFAULT_HORIZON, start_shares(self._policy, starts))
