"""Fines. A selfish agent ignores the norms, except that fines are taken from its reward.

A `Seat` is one agent's view of a parallel environment, and its `judged` has the verdicts on its
latest step. An `Enforcement` is the size of the `fine`, and the chance of `detection`.
"""

import gymnasium as gym
import numpy as np

from learners.enforcement import Enforcement
from learners.protocol import finite_reward
from reasoner.gym.parallel.seats import Seat
from reasoner.gym.wrapper import Action, Observation, Step


class Fined(gym.Wrapper[Observation, Action, Observation, Action]):
    """One agent's view of the environment, with a fine for each violation that is detected."""

    def __init__(self, seat: Seat, enforcement: Enforcement, rng: np.random.Generator) -> None:
        super().__init__(seat)
        self._seat = seat
        self._enforcement = enforcement
        self._rng = rng

    def step(self, action: Action) -> Step:
        """Take a step, and subtract the fine times the cost of the violations that are detected."""
        observation, reward, terminated, truncated, info = self._seat.step(action)
        fine, detection = self._enforcement
        detected = sum(
            cost
            for verdict, _ in self._seat.judged
            if verdict.cost
            for cost in verdict.costs.values()
            if self._rng.random() < detection
        )
        return observation, finite_reward(reward) - fine * detected, terminated, truncated, info
