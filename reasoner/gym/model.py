"""A judged environment as arrays: every state that can be reached, and every transition."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from gymnasium.envs import toy_text
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.gym.finite import FiniteEnv, Outcome
from reasoner.gym.operator import OperatorWrapper, Shown
from reasoner.gym.wrapper import Env, Info, NormWrapper, judged, layers, time_limit
from reasoner.verdict import Verdict

MAX_TRANSITIONS = 5_000_000
_PROBE_STEPS = 10_000

_TRANSPARENT = (
    *(wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker),
    *(wrappers.RecordEpisodeStatistics, NormWrapper, OperatorWrapper),
)
_TOY_TEXT = (toy_text.FrozenLakeEnv, toy_text.CliffWalkingEnv, toy_text.TaxiEnv)


class NoModelError(NormError):
    """The environment offers no finite model that can be trusted."""


@dataclass(frozen=True, eq=False)
class Model:
    """Arrays by state, and by transition. Those of a state and action stand together.

    An `ended` state has none. `verdict` indexes `verdicts`. `horizon` is the time limit, if any.
    """

    observations: list[Any]
    masks: NDArray[np.bool_]
    ended: NDArray[np.bool_]
    start: NDArray[np.float64]
    first: NDArray[np.int64]
    probability: NDArray[np.float64]
    successor: NDArray[np.int64]
    reward: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    verdict: NDArray[np.int64]
    verdicts: list[Verdict]
    horizon: int | None

    def transitions(self, state: int, action: int) -> range:
        pair = state * self.masks.shape[1] + action
        return range(self.first[pair], self.first[pair + 1])

    @property
    def pairs(self) -> NDArray[np.int64]:
        """For each transition, `state * actions + action`."""
        return np.repeat(np.arange(self.masks.size), np.diff(self.first))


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
    model = _enumerate(_finite(stack[-1]), norms, next(iter(operators), None), time_limit(env))
    _check(model)
    if norms.facts is not None:
        _probe(env, model)
    return model


def _finite(env: Env) -> FiniteEnv[Any]:
    if isinstance(env, FiniteEnv) and type(env).step is FiniteEnv.step:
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
        return [Outcome(p, int(to), r, end, ()) for p, to, r, end in self._env.P[state][action]]

    def observe(self, state: int) -> int:
        return state

    def action_mask(self, state: int) -> Sequence[bool] | None:
        return self._env.action_mask(state) if hasattr(self._env, "action_mask") else None


def _enumerate(
    env: FiniteEnv[Any], norms: NormWrapper, operator: OperatorWrapper | None, horizon: int | None
) -> Model:
    assert isinstance(env.action_space, gym.spaces.Discrete)
    actions = int(env.action_space.n)
    draws = operator.draws() if operator else [(1.0, ())]
    verdicts: dict[int, tuple[int, Verdict]] = {}

    def judge(facts: Any, shown: Shown) -> int:
        verdict = norms.judge(facts, operator.overrides_of(shown) if operator else norms.overrides)
        return verdicts.setdefault(id(verdict), (len(verdicts), verdict))[0]

    judge_set: Callable[[Any, Shown], int] = lru_cache(None)(judge)
    start = {(state, shown): 0.0 for _, state in env.starts() for _, shown in draws}
    for p, state in env.starts():
        for q, shown in draws:
            start[state, shown] += p * q
    # Where an episode ends, the state has a number of its own, and no transitions.
    states = [(state, shown, False) for state, shown in start]
    numbers = {state: number for number, state in enumerate(states)}
    first, masks, rows = [0], [], list[tuple[float, int, float, bool, int]]()
    for state, shown, ended in states:
        mask = None if ended else env.action_mask(state)
        masks.append([True] * actions if mask is None else mask)
        for action, is_open in enumerate(masks[-1]):
            for p, after, reward, ends, facts in (
                env.outcomes(state, action) if is_open > ended else ()
            ):
                if not p:
                    continue
                if norms.facts is not None or isinstance(env, _ToyText):
                    facts = _labelled(
                        norms, env, state, action, Outcome(p, after, reward, ends, facts)
                    )
                verdict = (judge_set if type(facts) is frozenset else judge)(facts, shown)
                for q, next_shown in draws:
                    successor = numbers.setdefault((after, next_shown, ends), len(states))
                    if successor == len(states):
                        states.append((after, next_shown, ends))
                    rows.append((p * q, successor, reward, ends, verdict))
            first.append(len(rows))
        if len(rows) > MAX_TRANSITIONS:
            raise NoModelError(
                f"the model has more transitions than the limit, {MAX_TRANSITIONS:,}"
            )

    columns = np.array(rows, np.float64).reshape(-1, 5).T.copy()
    return Model(
        [
            (env.observe(state), np.array(shown, np.int64)) if operator else env.observe(state)
            for state, shown, _ in states
        ],
        np.array(masks, np.bool_),
        np.array([ended for *_, ended in states]),
        np.array([*start.values(), *[0.0] * (len(states) - len(start))]),
        np.array(first, np.int64),
        columns[0],
        columns[1].astype(np.int64),
        columns[2],
        columns[3].astype(np.bool_),
        columns[4].astype(np.int64),
        [verdict for _, verdict in verdicts.values()],
        horizon,
    )


def _labelled(norms: NormWrapper, env: FiniteEnv[Any], state: Any, action: int, to: Outcome) -> Any:
    own: Info = {"prob": to.probability} if isinstance(env, _ToyText) else {"facts": to.facts}
    try:
        return norms.facts_of(
            env.observe(state), action, env.observe(to.state), env.info_of(to.state) | own
        )
    except (KeyError, AttributeError) as error:
        raise NoModelError(
            f"there is no model, since the facts need more than it has: {error!r}"
        ) from error


def _check(model: Model) -> None:
    if not np.isfinite(model.reward).all():
        raise NormError("a reward must be one finite number, but the model has others")
    if not model.masks.any(axis=1).all():
        raise NormError("an action mask leaves no action open")
    totals = np.bincount(model.pairs, model.probability, model.masks.size)
    totals = np.append(totals[(model.masks & ~model.ended[:, None]).ravel()], model.start.sum())
    if not np.allclose(totals, 1):
        raise NormError(
            "the probabilities of the starts, and of each action's outcomes, must sum to 1"
        )


def _probe(env: Env, model: Model) -> None:
    """Real steps must get verdicts that the model foresees."""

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
