"""A replay buffer: the latest steps of a team's training, kept for its safety critic.

A *rollout* is some steps of several *workers*, each of which is one agent in one environment.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from learners.deep.actions import Samples
from learners.deep.observations import Rows
from learners.deep.rollouts import Rollout
from reasoner.gym.experience import Flags

# These bound the time that a critic takes to learn, and the memory.
_MOST_STEPS = 2**19
_MOST_NUMBERS = 2**25


class Steps(NamedTuple):
    """Steps in the order in which each agent took them. Each array has a row for each step.

    Attributes:
        rows: The observations, as the network takes them.
        offsets: What the action masks added to the actor's outputs.
        samples: The actions.
        costs: The cost in each rank of priority.
        goes_on: Whether the next row is the next step of the same episode.
    """

    rows: Rows
    offsets: Rows
    samples: Samples
    costs: Rows
    goes_on: Flags

    @classmethod
    def of(cls, rollout: Rollout) -> "Steps":
        """Return a rollout's steps, worker by worker."""
        is_present = rollout.is_present  # by step and worker
        row_numbers = is_present.cumsum().reshape(is_present.shape) - 1
        goes_on = np.zeros_like(is_present)
        goes_on[:-1] = is_present[1:] & ~rollout.ends[:-1]
        workers, steps = is_present.T.nonzero()
        order = row_numbers[steps, workers]
        return cls(
            rows=rollout.rows[order],
            offsets=rollout.offsets[order],
            samples=rollout.samples[order],
            costs=rollout.signals[steps, workers, 1:].astype(np.float32),
            goes_on=goes_on[steps, workers],
        )


class Replay:
    """The latest steps of training. When it is full, the oldest rollout is forgotten."""

    def __init__(self) -> None:
        self._rollouts = deque[Steps]()
        self._steps = 0

    def add(self, rollout: Rollout) -> None:
        """Keep the steps of a rollout."""
        self._rollouts.append(Steps.of(rollout))
        self._steps += len(rollout.rows)
        numbers_a_step = rollout.rows.shape[1] + rollout.offsets.shape[1]
        while self._steps > min(_MOST_STEPS, _MOST_NUMBERS // numbers_a_step):
            self._steps -= len(self._rollouts.popleft().rows)

    def __len__(self) -> int:
        return self._steps

    @property
    def has_costs(self) -> bool:
        """Whether any step that it holds had a cost."""
        return any(steps.costs.any() for steps in self._rollouts)

    def steps(self) -> Steps:
        """Return all the steps that it holds. There must be some."""
        return Steps(*map(np.concatenate, zip(*self._rollouts, strict=True)))
