"""Judging a Gymnasium vector environment, one environment at a time.

A vector's `info` has an array for each key, and under `_key` a mask of the environments that have
a value for it. Here it is split up, each part is judged by a `Relay` (an ordinary `NormWrapper`
that is fed finished steps), and the results are put together again.
"""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.explain.explanation import Explanation
from reasoner.gym.relay import Relay
from reasoner.gym.wrapper import (
    Action,
    Info,
    Labeller,
    Observation,
    Rules,
    Start,
    StartLabeller,
    judge_for,
)

Vector = VectorEnv[Observation, Action, Any]
VectorStep = tuple[Observation, Any, Any, Any, Info]  # the arrays may be NumPy's, torch's or JAX's

_ABSENT = object()


class JudgedVector(VectorWrapper, ABC):
    """The base class of the two vector wrappers. Both handle all three autoreset modes.

    Attributes:
        judge: The judge.
        norms: The names of its norms, in the order of `info["costs"]`.
    """

    def __init__(self, env: Vector, judge: Rules) -> None:
        super().__init__(env)
        self.judge = judge_for(env, judge)
        self.norms = tuple(self.judge.program.norms)
        vars(env.unwrapped)["_add_info"] = partial(_add_info_exactly, env.unwrapped)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._have_ended: NDArray[np.bool_] = np.zeros(env.num_envs, np.bool_)

    def explain(self, name: str, index: int) -> Explanation:
        """Explain the status that a norm or an argument had on one environment's last step."""
        if index not in range(self.num_envs):
            raise NormError(f"the environments are numbered 0 to {self.num_envs - 1}, not {index}")
        return self._explain(name, index)

    @abstractmethod
    def _explain(self, name: str, index: int) -> Explanation: ...

    def _reset_mask(self, options: Info | None) -> NDArray[np.bool_]:
        """Flag the environments that these options reset. Call it before `reset` pops the mask."""
        mask = (options or {}).get("reset_mask", [True] * self.num_envs)
        return np.asarray(mask, np.bool_).copy()


class VectorNormWrapper(JudgedVector):
    """Adds the same arrays to `info` as a vector of `NormWrapper` environments would.

    `facts` is called for one environment at a time, and each has its own history.
    """

    def __init__(
        self,
        env: Vector,
        judge: Rules = None,
        facts: Labeller | None = None,
        start: StartLabeller | None = None,
    ) -> None:
        super().__init__(env, judge)
        self._relays = [Relay(self.judge, facts, start) for _ in range(env.num_envs)]

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        """Reset all the environments, or those in `options["reset_mask"]`, and their totals."""
        are_reset = self._reset_mask(options)
        observations, infos = self.env.reset(seed=seed, options=options)
        added: Info = {}
        by_env = list(iterate(self.observation_space, observations))
        for index in np.flatnonzero(are_reset).tolist():
            info = _info_at(infos, index)
            self._add_changes(added, info, self._relays[index].reset(by_env[index], info), index)
        self._have_ended &= ~are_reset
        return observations, infos | added

    def step(self, actions: Action) -> VectorStep:
        """Step all the environments, and judge each one's step or automatic reset."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        added: Info = {}
        added_to_finals: Info = {}
        ends = np.logical_or(terminated, truncated)
        by_env = zip(
            self._relays,
            iterate(self.action_space, actions),
            iterate(self.observation_space, observations),
            strict=True,
        )
        for index, (relay, action, observation) in enumerate(by_env):
            info = _info_at(infos, index)
            result = rewards[index], bool(terminated[index]), bool(truncated[index])
            if self._mode == AutoresetMode.SAME_STEP and ends[index]:  # a last step, and a reset
                final_info = info.get("final_info", {})
                judged_final = relay.step(action, (info["final_obs"], *result, final_info))
                self._add_changes(added_to_finals, final_info, judged_final, index)
                judged_info = relay.reset(observation, info)
            elif self._mode == AutoresetMode.NEXT_STEP and self._have_ended[index]:
                judged_info = relay.reset(observation, info)
            else:
                judged_info = relay.step(action, (observation, *result, info))
            self._add_changes(added, info, judged_info, index)
        self._have_ended = ends
        if added_to_finals:
            added["final_info"] = infos.get("final_info", {}) | added_to_finals
        return observations, rewards, terminated, truncated, infos | added

    def _explain(self, name: str, index: int) -> Explanation:
        return self._relays[index].norms.explain(name)

    def _add_changes(self, added: Info, before: Info, after: Info, index: int) -> None:
        """Put into the arrays of `added` what judging changed in one environment's `info`."""
        new = {key: value for key, value in after.items() if value is not before.get(key, _ABSENT)}
        self.unwrapped._add_info(added, new, index)


def _add_info_exactly(env: Vector, infos: Info, info: Info, index: int) -> Info:
    """Do what Gymnasium's `_add_info` does, but change to arrays of objects where types differ.

    Gymnasium casts each value to the type of the first environment's. So after a speed of 0, one
    of 0.9 would be 0; and after a flag, a missing reading would be false.
    """
    for key, value in info.items():
        array = infos.get(key)
        if isinstance(array, np.ndarray) and array.dtype != object:
            dtype = np.asarray(value).dtype
            is_int_among_floats = dtype.kind == "i" and array.dtype == np.float64
            if dtype != array.dtype and not is_int_among_floats:
                scalars = np.fromiter(array.flat, object)  # `astype` would widen a float32
                infos[key] = scalars.reshape(array.shape)
    return type(env)._add_info(env, infos, info, index)


def require_dict(infos: object) -> Info:
    """Return a vector's `info`, or raise `NormError` if a wrapper has made it a list."""
    if not isinstance(infos, dict):
        help = "put `DictInfoToList` over the `NormWrapper`, not under it"
        raise NormError("the judge needs a vector environment's `info` as one dict", help)
    return infos


def _info_at(infos: Info, index: int) -> Info:
    """Take one environment's `info` out of the vector's. A native vector may give no masks."""
    info: Info = {}
    for key, value in require_dict(infos).items():
        if key.startswith("_") and key[1:] in infos:  # it is another key's mask
            continue
        if f"_{key}" in infos and not infos[f"_{key}"][index]:
            continue
        if isinstance(value, dict):
            info[key] = _info_at(value, index)
        else:
            info[key] = value[index] if np.ndim(value) else value
    return info
