"""Fines, which are all that a selfish agent minds of the norms."""

import gymnasium as gym
import numpy as np

from learners.enforcement import Enforcement
from learners.protocol import finite_reward
from reasoner.gym.parallel.seats import Seat
from reasoner.gym.wrapper import Action, Observation, Step


class Fined(gym.Wrapper[Observation, Action, Observation, Action]):
    """A seat whose reward loses the fine for each violation that is detected."""

    def __init__(self, seat: Seat, enforcement: Enforcement, rng: np.random.Generator) -> None:
        super().__init__(seat)
        self._seat, self._enforcement, self._rng = seat, enforcement, rng

    def step(self, action: Action) -> Step:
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
