"""Judging resets and steps that have already been made elsewhere.

A vector or many-agent environment runs several episodes in one step. Each episode gets a `Relay`,
which replays its part of that step to an ordinary `NormWrapper`.

`Start` and `Step` are the tuples that Gymnasium's `reset` and `step` return. A *labeller* is the
user's function that gives the facts of a step, or of a reset.
"""

import gymnasium as gym

from reasoner.gym.wrapper import (
    Action,
    Info,
    Labeller,
    Observation,
    SingleNormWrapper,
    Start,
    StartLabeller,
    Step,
)
from reasoner.judge import Judge


class _Replay(gym.Env[Observation, Action]):
    """A stand-in environment, whose `reset` and `step` return results that were set beforehand."""

    reset_result: Start
    step_result: Step

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        return self.reset_result

    def step(self, action: Action) -> Step:
        return self.step_result


class Relay:
    """Judges one stream of resets and steps. The arguments are those of `NormWrapper`.

    Attributes:
        norms: The `NormWrapper` that does the judging.
    """

    def __init__(self, judge: Judge, facts: Labeller | None, start: StartLabeller | None) -> None:
        self._replay = _Replay()
        self.norms = SingleNormWrapper(self._replay, judge, facts, start)

    def reset(self, observation: Observation, info: Info) -> Info:
        """Start an episode from the result of a reset. Returns `info` with the judge's keys."""
        self._replay.reset_result = observation, info
        return self.norms.reset()[1]

    def step(self, action: Action, step: Step) -> Info:
        """Judge the `step` that `action` led to. Returns its `info` with the judge's keys."""
        self._replay.step_result = step
        return self.norms.step(action)[-1]
