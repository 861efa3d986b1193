"""Collecting rollouts: steps in several environments at once, with their rewards and costs.

A *rank* is a group of norms with the same priority. The *budget* is the number of violations that
are free in an episode, and a step's *charges* are its costs in each rank beyond that.

`_norms` is an environment's `NormWrapper`. While its `record` is a list, it appends each judged
step's verdict to it. A step is *in doubt* if a missing reading or a tie leaves open whether it
violated a norm.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learners.deep.actions import Samples
from learners.deep.observations import Rows
from learners.deep.policy import Choice, DeepPolicy
from learners.protocol import finite_reward, mask_reader
from norms_dsl import NormError
from reasoner.core.verdict import Verdict
from reasoner.gym.experience import Flags, Floats
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import Action, Env, Mask, only_judge, time_limit


@dataclass
class Episode:
    """The totals of an episode.

    Attributes:
        costs: The cost of each rank: those of violations, and then those of doubt.
        charges: The same, without the violations that the budget made free.
        return_: The sum of its rewards.
        cost: The cost of its violations, over all the ranks.
        violations: The number of its violations.
        violated: The norms that it violated.
        is_over_budget: Whether its violations were more than the budget.
        in_doubt: Whether it had a step in doubt.
        is_cut: Whether it was stopped where the environment would have gone on.
    """

    costs: Floats
    charges: Floats
    return_: float = 0.0
    cost: float = 0.0
    violations: int = 0
    violated: frozenset[str] = frozenset()
    is_over_budget: bool = False
    in_doubt: bool = False
    is_cut: bool = False


class Outcome(NamedTuple):
    """What an action brought.

    Attributes:
        reward: The environment's.
        charges: Each rank's cost beyond the budget, or None if there was no cost.
        has_ended: Whether the episode ended.
        could_go_on: Whether it ended for lack of time, so that its future still has a value.
    """

    reward: float
    charges: Floats | None
    has_ended: bool
    could_go_on: bool


class Worker:
    """One environment, with its current `observation` and `info`, and its `episode` so far.

    Attributes:
        violations: A running count of the violations in its episodes.
        violating_steps: The number of steps that had any.
    """

    def __init__(self, env: Env, ranks: Ranks, budget: int = 0) -> None:
        self.env = env
        self._norms = only_judge(env)
        self._mask = mask_reader(env)
        self._ranks = ranks
        self._budget = budget
        self._time_limit = time_limit(env)
        self.violations = self.violating_steps = 0

    def reset(self, seed: int | None = None, longest: int = DEFAULT_HORIZON) -> None:
        """Start an episode. With no time limit, it is cut after the `longest` number of steps."""
        self.observation, self.info = self.env.reset(seed=seed)
        self._steps_left = self._time_limit or longest
        self.episode = Episode(np.zeros(len(self._ranks)), np.zeros(len(self._ranks)))

    @property
    def mask(self) -> Mask:
        """The action mask for the current observation, or None."""
        return self._mask(self.info)

    def step(self, action: Action) -> Outcome:
        """Take an action, and add what it brought to the episode's totals.

        A wrapper may make several judged steps of one action, and they all count.
        """
        record = self._norms.record = []
        self.observation, reward, terminated, truncated, self.info = self.env.step(action)
        self._norms.record = None
        reward = finite_reward(reward)
        self.episode.return_ += reward
        self._steps_left -= 1

        charges = None
        earlier_violations = self.violations
        for verdict, _ in record:
            if verdict.violations or verdict.in_doubt:
                charges = self._charge(verdict) + (0 if charges is None else charges)
        self.violating_steps += self.violations > earlier_violations

        if terminated or truncated:
            self._norms.check_end(terminated)
        if terminated or not (truncated or self._steps_left == 0):
            return Outcome(reward, charges, bool(terminated), False)
        self.episode.is_cut = not truncated
        episodes = self._norms.episodes
        # If the agent's memory includes the time that is left, the time limit is a true end.
        sees_the_clock = bool(episodes and episodes.horizon)
        return Outcome(reward, charges, True, not sees_the_clock)

    def _charge(self, verdict: Verdict) -> Floats:
        """Add a verdict to the episode's totals, and return its costs beyond the budget."""
        episode = self.episode
        costs = np.array(self._ranks.costs(verdict), np.float64)
        if not np.isfinite(costs).all():
            raise NormError("a step has an infinite cost, which cannot be learned from")
        self.violations += len(verdict.violations)
        episode.violations += len(verdict.violations)
        episode.violated = episode.violated.union(verdict.violations)
        episode.in_doubt |= bool(verdict.in_doubt)
        episode.cost += verdict.cost
        episode.costs += costs
        if episode.violations <= self._budget:
            costs[: len(self._ranks.violations)] = 0  # doubt is never free
        episode.is_over_budget |= bool(costs[: len(self._ranks.violations)].any())
        episode.charges += costs
        return costs


def choose_for(
    workers: Sequence[Worker], policy: DeepPolicy, rng: np.random.Generator | None = None
) -> Choice:
    """The policy's action in each worker: a sample, or with no `rng` the likeliest."""
    observations = [worker.observation for worker in workers]
    infos = [worker.info for worker in workers]
    masks = [worker.mask for worker in workers]
    return policy.choose(observations, infos, masks, rng)


class Rollout(NamedTuple):
    """Some steps of each worker.

    The first three arrays have a row for each step that was taken. The next three go by step and
    worker, and leave gaps where one of many agents was not in its environment.

    Attributes:
        rows: The observations, as in `Choice`.
        offsets: What the masks added to the actor's outputs.
        samples: The actions.
        is_present: Whether the worker took a step.
        signals: The reward, and then what each rank was charged.
        ends: Whether the episode ended.
        cuts: The step and worker wherever an episode could go on, but the arrays do not follow it:
            at a time limit, and at the rollout's own end.
        rows_after_cuts: The observation after each of those.
        episodes: The episodes that ended.
    """

    rows: Rows
    offsets: Rows
    samples: Samples
    is_present: Flags
    signals: Floats
    ends: Flags
    cuts: list[tuple[int, int]]
    rows_after_cuts: list[Rows]
    episodes: list[Episode]


class RolloutBuffer:
    """Gathers a rollout of this `length`. For each step, call `choose`, and `step` for each worker.

    A worker has a *place*, which is its column in the rollout's arrays.
    """

    def __init__(self, policy: DeepPolicy, length: int, places: int) -> None:
        self._policy = policy
        self._length = length
        self._signals = np.zeros((length, places, 1 + policy.ranks))
        self._is_present = np.zeros((length, places), np.bool_)
        self._ends = np.zeros((length, places), np.bool_)
        self._choices: list[Choice] = []
        self._episodes: list[Episode] = []
        self._cuts: list[tuple[int, int]] = []
        self._rows_after_cuts: list[Rows] = []
        self._step = -1

    @property
    def is_full(self) -> bool:
        """Whether the rollout's last step has begun."""
        return self._step == self._length - 1

    def add_place(self) -> None:
        """Make room for one more worker."""
        self._signals = np.pad(self._signals, ((0, 0), (0, 1), (0, 0)))
        self._is_present = np.pad(self._is_present, ((0, 0), (0, 1)))
        self._ends = np.pad(self._ends, ((0, 0), (0, 1)))

    def choose(self, workers: Sequence[Worker], rng: np.random.Generator) -> list[Action]:
        """Begin a step, and sample an action for each worker. They must be in order of place."""
        self._step += 1
        if not workers:
            return []
        self._choices.append(choose_for(workers, self._policy, rng))
        return self._choices[-1].actions

    def step(self, place: int, worker: Worker, action: Action) -> bool:
        """Have a worker take its action. Returns whether its episode has ended."""
        step = self._step
        outcome = worker.step(action)
        self._is_present[step, place] = True
        self._signals[step, place, 0] = outcome.reward
        if outcome.charges is not None:
            self._signals[step, place, 1:] = outcome.charges
        if outcome.could_go_on or (step == self._length - 1 and not outcome.has_ended):
            self._cuts.append((step, place))
            (row,) = self._policy.observations.rows([worker.observation], [worker.info])
            self._rows_after_cuts.append(row)
        if outcome.has_ended:
            self._ends[step, place] = True
            self._episodes.append(worker.episode)
        return outcome.has_ended

    @property
    def is_empty(self) -> bool:
        """Whether no worker has acted in it."""
        return not self._choices

    def rollout(self) -> Rollout:
        """What it has gathered. It must be full, and some worker must have taken a step."""
        return Rollout(
            rows=np.concatenate([choice.rows for choice in self._choices]),
            offsets=np.concatenate([choice.offsets for choice in self._choices]),
            samples=np.concatenate([choice.samples for choice in self._choices]),
            is_present=self._is_present,
            signals=self._signals,
            ends=self._ends,
            cuts=self._cuts,
            rows_after_cuts=self._rows_after_cuts,
            episodes=self._episodes,
        )


def roll_out(
    workers: Sequence[Worker], policy: DeepPolicy, length: int, rng: np.random.Generator
) -> Rollout:
    """Take `length` steps with each worker, by sampling the policy."""
    buffer = RolloutBuffer(policy, length, len(workers))
    for _ in range(length):
        for place, action in enumerate(buffer.choose(workers, rng)):
            if buffer.step(place, workers[place], action):
                workers[place].reset()
    return buffer.rollout()
