"""One of several episodes that run at once, judged by a `NormWrapper` of its own."""

from typing import Any

import gymnasium as gym

from reasoner.gym.wrapper import Info, Labeller, NormWrapper, StartLabeller, Step
from reasoner.judge import Judge


class _Replay(gym.Env[Any, Any]):
    """Gives whatever has been put in its `result`."""

    result: Any

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Any:
        return self.result

    def step(self, action: Any) -> Any:
        return self.result


class Relay:
    """Is told of the resets and steps that have been made, and returns each one's judged `info`."""

    def __init__(self, judge: Judge, facts: Labeller | None, start: StartLabeller | None) -> None:
        self._replay = _Replay()
        self.norms = NormWrapper(self._replay, judge, facts, start)

    def reset(self, observation: Any, info: Info) -> Info:
        self._replay.result = observation, info
        return self.norms.reset()[1]

    def step(self, action: Any, step: Step) -> Info:
        self._replay.result = step
        return self.norms.step(action)[-1]
