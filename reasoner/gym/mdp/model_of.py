"""Which environments have a model that can be trusted."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from gymnasium.envs import toy_text

from reasoner.core.verdict import Verdict
from reasoner.gym.mdp.enumeration import enumerate_model
from reasoner.gym.mdp.finite import FiniteEnv, Outcome
from reasoner.gym.mdp.model import Model, NoModelError
from reasoner.gym.operator import OperatorWrapper
from reasoner.gym.wrapper import Env, NormWrapper, judged, layers, time_limit

_PROBE_STEPS = 10_000

_TRANSPARENT = (
    *(wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker),
    *(wrappers.RecordEpisodeStatistics, NormWrapper, OperatorWrapper),
)
_TOY_TEXT = (toy_text.FrozenLakeEnv, toy_text.CliffWalkingEnv, toy_text.TaxiEnv)


def model_of(env: Env) -> Model:
    """The model of a `FiniteEnv` or of Gymnasium's toy-text environments, under a `NormWrapper`.

    A facts function must depend on its arguments alone. That is put to a test, which resets `env`.
    """
    norms, stack = judged(env), list(layers(env))
    for layer in stack[:-1]:
        if type(layer) not in _TRANSPARENT:
            raise NoModelError(f"there is no model, since `{type(layer).__name__}` may change it")
    operators = [layer for layer in stack if isinstance(layer, OperatorWrapper)]
    if len(operators) > 1 or sum(isinstance(layer, NormWrapper) for layer in stack) > 1:
        raise NoModelError("there is no model of two judges, or of two operators")
    model = enumerate_model(_finite(stack[-1]), norms, next(iter(operators), None), time_limit(env))
    if norms.facts is not None:
        _probe(env, model)
    return model


def _finite(env: Env) -> FiniteEnv[Any]:
    kind = type(env)
    if isinstance(env, FiniteEnv) and (kind.step, kind.reset) == (FiniteEnv.step, FiniteEnv.reset):
        return env
    # A fickle passenger changes the destination behind the back of `P`.
    if type(env) in _TOY_TEXT and not getattr(env, "fickle_passenger", False):
        return _ToyText(env)
    help = "a `FiniteEnv` has one, and so have FrozenLake, CliffWalking and Taxi"
    raise NoModelError(f"`{type(env).__name__}` offers no finite model", help)


class _ToyText(FiniteEnv[int]):
    def __init__(self, env: Any) -> None:
        self._env, self.action_space = env, env.action_space

    def starts(self) -> Sequence[tuple[float, int]]:
        return [(p, state) for state, p in enumerate(self._env.initial_state_distrib) if p]

    def outcomes(self, state: int, action: int) -> Sequence[Outcome]:
        return [Outcome(p, int(to), r, end, None) for p, to, r, end in self._env.P[state][action]]

    def observe(self, state: int) -> int:
        return state

    def action_mask(self, state: int) -> Sequence[bool] | None:
        return self._env.action_mask(state) if hasattr(self._env, "action_mask") else None


def _probe(env: Env, model: Model) -> None:
    """Take random steps in the real environment, and raise if a verdict is not the model's."""

    def key(observation: Any) -> bytes:
        return np.asarray(gym.spaces.flatten(env.observation_space, observation)).tobytes()

    keys, actions = list(map(key, model.observations)), model.masks.shape[1]
    foreseen: dict[tuple[bytes, int, bytes], list[Verdict]] = {}
    for pair, successor, verdict in zip(model.pairs, model.successor, model.verdict, strict=True):
        step = keys[pair // actions], pair % actions, keys[successor]
        foreseen.setdefault(step, []).append(model.verdicts[verdict])

    rng, done = np.random.default_rng(0), False
    observation, info = env.reset(seed=0)
    for roll in rng.random(_PROBE_STEPS):
        if done:
            observation, info = env.reset()
        options = np.flatnonzero(info["action_mask"]) if "action_mask" in info else range(actions)
        before, action = key(observation), int(options[int(roll * len(options))])
        observation, _, terminated, truncated, info = env.step(action)
        done = terminated or truncated
        if info["verdict"] not in foreseen.get((before, action, key(observation)), ()):
            help = "a model needs facts that follow from (observation, action, next_observation)"
            raise NoModelError(
                "there is no model, since the facts have a memory or are random", help
            )
