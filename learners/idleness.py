"""Noticing an agent that has learned to do nothing.

Doing nothing keeps most norms, so such an agent passes every test of them. It shows in the return,
which is no better than a random policy's, or than that of the agent's own first episodes. The open
actions are those that the environment's action mask allows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from learners.protocol import MAX_STEPS, CurvePoint, finite_reward, mask_reader
from reasoner.gym import Model, NoModelError, ShieldWrapper, model_of
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.wrapper import Action, Env, Mask, layers, time_limit

_ENOUGH_EPISODES = 30  # for a mean to compare with
_MOST_RANDOM_STEPS = 10_000  # after which no further episode starts
_ROUNDING = 1e-9

Floats = NDArray[np.float64]


class IdleWarning(UserWarning):
    """Training has ended with an agent that earns no more than it did by acting at random."""


@dataclass(frozen=True)
class Idleness:
    """The mean returns that show that a policy may have learned to do nothing.

    Attributes:
        return_: The policy's own.
        random_return: That of a policy which picks among the open actions at random.
        first_return: That of the agent's first episodes of training, if it is known.
        norm_blind_return: That of the best plan that ignores the norms, if there is a model.
    """

    return_: float
    random_return: float
    first_return: float | None
    norm_blind_return: float | None

    def __str__(self) -> str:
        others = f"a random policy earns {self.random_return:.4g}"
        if self.first_return is not None:
            others += f", and its own first episodes earned {self.first_return:.4g}"
        text = f"the agent may have learned to do nothing: it earns {self.return_:.4g}; {others}"
        if self.norm_blind_return is not None:
            text += f"; a norm-blind plan earns {self.norm_blind_return:.4g}"
        return text

    def to_dict(self) -> dict[str, float | None]:
        """Return the figures as `norm train --json` prints them under `idle`."""
        return {name.rstrip("_"): figure for name, figure in vars(self).items()}


def find_idleness(
    returns: Sequence[float],
    random_returns: Sequence[float],
    first_return: float | None,
    norm_blind: Callable[[], float | None],
) -> Idleness | None:
    """Compare a policy with a random one, and with its own first episodes.

    Args:
        returns: The returns of the policy's episodes; or just their exact mean.
        random_returns: The same for a random policy.
        first_return: The mean return of the first episodes of training, if it is known.
        norm_blind: Gives the best return with no regard to the norms, if there is a model.

    Returns:
        The figures; or None if the policy beats both by over two standard errors, or if no policy
        at all could earn more.
    """
    mean, random_mean = float(np.mean(returns)), float(np.mean(random_returns))
    error, random_error = standard_error(returns), standard_error(random_returns)
    rounding = _ROUNDING * abs(mean)
    beats_random = mean - random_mean > 2 * math.hypot(error, random_error) + rounding
    beats_first = first_return is None or mean - first_return > 2 * error + rounding
    if beats_random and beats_first:
        return None
    best = norm_blind()
    if best is not None and mean >= best - 2 * error - rounding and mean >= random_mean - rounding:
        return None
    return Idleness(mean, random_mean, first_return, best)


def standard_error(sample: Sequence[float]) -> float:
    """The standard error of a sample's mean; or 0 for a single value."""
    return float(np.std(sample, ddof=1)) / math.sqrt(len(sample)) if len(sample) > 1 else 0.0


def first_return_of(curve: Sequence[CurvePoint]) -> float | None:
    """The mean return of the first episodes of a learning curve, from its first tenth at most."""
    episodes, total = 0, 0.0
    for point in curve[: max(1, len(curve) // 10)]:
        episodes += point.episodes
        total += point.episodes * point.return_
        if episodes >= _ENOUGH_EPISODES:
            break
    return total / episodes if episodes else None


def random_returns(env: Env, seed: int) -> list[float]:
    """The returns of some episodes of a policy that picks among the open actions at random."""
    returns: list[float] = []
    steps = 0
    env.action_space.seed(seed)
    while len(returns) < _ENOUGH_EPISODES and steps < _MOST_RANDOM_STEPS:
        rewards = list(_random_rewards(env, None if returns else seed))
        returns.append(sum(rewards))
        steps += len(rewards)
    return returns


def _random_rewards(env: Env, seed: int | None) -> Iterator[float]:
    """Play one episode at random, and yield each step's reward."""
    read_mask = mask_reader(env)
    space = env.action_space
    _, info = env.reset(seed=seed)
    for _ in range(time_limit(env) or MAX_STEPS):
        action = random_action(space, read_mask(info))
        _, reward, terminated, truncated, info = env.step(action)
        yield finite_reward(reward)
        if terminated or truncated:
            return


def random_action(space: spaces.Space[Action], mask: Mask) -> Action:
    """Draw an action at random from those that the mask, if any, leaves open."""
    if mask is not None and isinstance(space, spaces.Discrete):
        return int(space.sample(np.asarray(mask, np.int8)))
    if mask is not None and isinstance(space, spaces.MultiDiscrete):
        parts = np.split(np.hstack(mask).astype(np.int8), space.nvec.cumsum()[:-1])
        return space.sample(tuple(parts))
    return space.sample()


def exact_random_return(model: Model) -> float:
    """The expected return of a policy that picks among the open actions at random."""
    return _expected_return(model, lambda values: values.mean(axis=1, where=model.masks))


def norm_blind_return(env: Env, model: Model | None = None) -> float | None:
    """The best expected return with no regard to the norms, and so with no shield.

    Args:
        env: The judged environment.
        model: Its model, if that is already made.

    Returns:
        The return, or None if there is no finite model.
    """
    shields = [layer for layer in layers(env) if isinstance(layer, ShieldWrapper)]
    with suppress(NoModelError):
        unshielded = model_of(shields[-1].env) if shields else model or model_of(env)
        return _expected_return(
            unshielded,
            lambda values: values.max(axis=1, where=unshielded.masks, initial=-np.inf),
            time_limit(env),
        )
    return None


def _expected_return(
    model: Model, choose: Callable[[Floats], Floats], horizon: int | None = None
) -> float:
    """Return a policy's expected return in a model, by backward induction.

    `choose` stands for the policy: it turns values by state and action into values by state.
    """
    pairs, values = model.pairs, np.zeros(len(model.masks))
    for _ in range(horizon or model.horizon or DEFAULT_HORIZON):
        gains = model.probability * (model.reward + values[model.successor])
        action_values = np.bincount(pairs, gains, model.masks.size).astype(np.float64)
        later = values
        values = choose(action_values.reshape(model.masks.shape))
        if np.array_equal(values, later):
            break
    return float(model.start @ values)
