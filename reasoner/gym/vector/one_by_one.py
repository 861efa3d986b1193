"""The judge over a Gymnasium vector environment, native ones included."""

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
from reasoner.gym.wrapper import Info, Labeller, StartLabeller, judge_for
from reasoner.io.files import StrPath
from reasoner.judge import Judge

Vector = VectorEnv[Any, Any, Any]
VectorStep = tuple[Any, Any, Any, Any, Info]


class JudgedVector(VectorWrapper, ABC):
    """What the two wrappers of vectors share. They follow all three autoreset modes.

    Attributes:
        judge: The judge.
        norms: The names of its norms, in the order of `info["costs"]`.
    """

    def __init__(self, env: Vector, judge: Judge | StrPath | None) -> None:
        super().__init__(env)
        self.judge = judge_for(env, judge)
        self.norms = tuple(self.judge.program.norms)
        vars(env.unwrapped)["_add_info"] = partial(_add_info_exactly, env.unwrapped)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._have_ended: NDArray[np.bool_] = np.zeros(env.num_envs, np.bool_)

    def explain(self, name: str, index: int) -> Explanation:
        """Why a norm or an argument stood as it did on the last step of one environment."""
        if index not in range(self.num_envs):
            raise NormError(f"the environments are numbered 0 to {self.num_envs - 1}, not {index}")
        return self._explain(name, index)

    @abstractmethod
    def _explain(self, name: str, index: int) -> Explanation: ...

    def _reset_mask(self, options: Info | None) -> NDArray[np.bool_]:
        """Which environments these options reset. Read it first: a reset takes it out of them."""
        mask = (options or {}).get("reset_mask", [True] * self.num_envs)
        return np.asarray(mask, np.bool_).copy()


class VectorNormWrapper(JudgedVector):
    """Adds what `NormWrapper` does to the `info`, as arrays, just as a vector of those would.

    `facts` is called for one environment at a time, and each has its own history.
    """

    def __init__(
        self,
        env: Vector,
        judge: Judge | StrPath | None = None,
        facts: Labeller | None = None,
        start: StartLabeller | None = None,
    ) -> None:
        super().__init__(env, judge)
        self._relays = [Relay(self.judge, facts, start) for _ in range(env.num_envs)]

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        are_reset = self._reset_mask(options)
        observations, infos = self.env.reset(seed=seed, options=options)
        added: Info = {}
        each = list(iterate(self.observation_space, observations))
        for place in np.flatnonzero(are_reset).tolist():
            own = _info_at(infos, place)
            self._enter(added, own, self._relays[place].reset(each[place], own), place)
        self._have_ended &= ~are_reset
        return observations, infos | added

    def step(self, actions: Any) -> VectorStep:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        added: Info = {}
        added_to_finals: Info = {}
        ends = np.logical_or(terminated, truncated)
        each = iterate(self.action_space, actions), iterate(self.observation_space, observations)
        for place, (relay, action, seen) in enumerate(zip(self._relays, *each, strict=True)):
            own = _info_at(infos, place)
            result = rewards[place], bool(terminated[place]), bool(truncated[place])
            if self._mode == AutoresetMode.SAME_STEP and ends[place]:
                last = own.get("final_info", {})
                final = relay.step(action, (own["final_obs"], *result, last))
                self._enter(added_to_finals, last, final, place)
                self._enter(added, own, relay.reset(seen, own), place)
            elif self._mode == AutoresetMode.NEXT_STEP and self._have_ended[place]:
                self._enter(added, own, relay.reset(seen, own), place)
            else:
                self._enter(added, own, relay.step(action, (seen, *result, own)), place)
        self._have_ended = ends
        if added_to_finals:
            added["final_info"] = infos.get("final_info", {}) | added_to_finals
        return observations, rewards, terminated, truncated, infos | added

    def _explain(self, name: str, index: int) -> Explanation:
        return self._relays[index].norms.explain(name)

    def _enter(self, added: Info, before: Info, after: Info, place: int) -> None:
        """Enter what the judge has added to one environment's `info`, or has replaced in it."""
        new = {key: value for key, value in after.items() if value is not before.get(key, added)}
        self.unwrapped._add_info(added, new, place)


def _add_info_exactly(env: "VectorEnv[Any, Any, Any]", infos: Info, own: Info, place: int) -> Info:
    """Gymnasium's `_add_info`, but with no loss.

    That casts each value to the type of the first environment's. So after a speed of 0, one of 0.9
    would be 0; and after a flag, a missing reading would be false.
    """
    for key, value in own.items():
        if isinstance(array := infos.get(key), np.ndarray) and array.dtype != object:
            dtype = np.asarray(value).dtype
            if dtype != array.dtype and (dtype.kind, array.dtype) != ("i", np.float64):
                scalars = np.fromiter(array.flat, object)  # `astype` would widen a float32
                infos[key] = scalars.reshape(array.shape)
    return type(env)._add_info(env, infos, own, place)


def require_dict(infos: object) -> Info:
    """A vector environment's `info`, which must not have been made a list."""
    if not isinstance(infos, dict):
        help = "put `DictInfoToList` over the `NormWrapper`, not under it"
        raise NormError("the judge needs a vector environment's `info` as one dict", help)
    return infos


def _info_at(infos: Info, place: int) -> Info:
    """One environment's own `info`. A native vector environment may give no masks."""
    require_dict(infos)
    return {
        key: _info_at(value, place)
        if isinstance(value, dict)
        else value[place]
        if np.ndim(value)
        else value
        for key, value in infos.items()
        if not (key.startswith("_") and key[1:] in infos)
        and (f"_{key}" not in infos or infos[f"_{key}"][place])
    }
