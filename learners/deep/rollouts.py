"""Steps in several environments at once, with the rewards and the costs that they bring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learners.deep.actions import Action, Mask, Samples
from learners.deep.observations import Rows
from learners.deep.policy import Choice, DeepPolicy
from learners.protocol import finite_reward, mask_reader
from norms_dsl import NormError
from reasoner.core.verdict import Verdict
from reasoner.gym.experience import Flags, Floats
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import Env, only_judge, time_limit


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
    """One environment, with the `observation`, `info` and `episode` that are on.

    Attributes:
        violations: A running count of the violations in its episodes.
        violating_steps: The number of steps that had any.
    """

    def __init__(self, env: Env, ranks: Ranks, budget: int = 0) -> None:
        self.env, self._norms, self._mask = env, only_judge(env), mask_reader(env)
        self._ranks, self._budget, self._time_limit = ranks, budget, time_limit(env)
        self.violations = self.violating_steps = 0

    def reset(self, seed: int | None = None, longest: int = DEFAULT_HORIZON) -> None:
        """Start an episode. With no time limit, it is cut after the `longest` number of steps."""
        self.observation, self.info = self.env.reset(seed=seed)
        self._steps_left = self._time_limit or longest
        self.episode = Episode(np.zeros(len(self._ranks)), np.zeros(len(self._ranks)))

    @property
    def mask(self) -> Mask:
        return self._mask(self.info)

    def step(self, action: Action) -> Outcome:
        """Take an action. A wrapper may make several judged steps of it, and all count."""
        record = self._norms.record = []
        self.observation, reward, terminated, truncated, self.info = self.env.step(action)
        self._norms.record = None
        reward = finite_reward(reward)
        self.episode.return_ += reward
        self._steps_left -= 1

        charges, earlier_violations = None, self.violations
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
        sees_the_clock = bool(episodes and episodes.horizon)
        return Outcome(reward, charges, True, not sees_the_clock)

    def _charge(self, verdict: Verdict) -> Floats:
        """Add a verdict to the episode's totals, and return its costs beyond the budget."""
        episode, costs = self.episode, np.array(self._ranks.costs(verdict), np.float64)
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
    infos, masks = [worker.info for worker in workers], [worker.mask for worker in workers]
    return policy.choose(observations, infos, masks, rng)


class Rollout(NamedTuple):
    """Some steps of each worker. The arrays go by step and worker.

    Attributes:
        rows: The observations, as in `Choice`.
        offsets: What the masks added to the actor's outputs.
        samples: The actions.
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
    signals: Floats
    ends: Flags
    cuts: list[tuple[int, int]]
    rows_after_cuts: list[Rows]
    episodes: list[Episode]


def roll_out(
    workers: Sequence[Worker], policy: DeepPolicy, length: int, rng: np.random.Generator
) -> Rollout:
    """Take `length` steps with each worker, by sampling the policy."""
    signals = np.zeros((length, len(workers), 1 + policy.ranks))
    ends = np.zeros((length, len(workers)), np.bool_)
    choices, cuts, rows_after_cuts, episodes = [], [], [], []
    for step in range(length):
        choices.append(choose_for(workers, policy, rng))
        for place, (worker, action) in enumerate(zip(workers, choices[-1].actions, strict=True)):
            outcome = worker.step(action)
            signals[step, place, 0] = outcome.reward
            if outcome.charges is not None:
                signals[step, place, 1:] = outcome.charges
            if outcome.could_go_on or (step == length - 1 and not outcome.has_ended):
                cuts.append((step, place))
                (row,) = policy.observations.rows([worker.observation], [worker.info])
                rows_after_cuts.append(row)
            if outcome.has_ended:
                ends[step, place] = True
                episodes.append(worker.episode)
                worker.reset()
    return Rollout(
        np.stack([choice.rows for choice in choices]),
        np.stack([choice.offsets for choice in choices]),
        np.stack([choice.samples for choice in choices]),
        signals,
        ends,
        cuts,
        rows_after_cuts,
        episodes,
    )
