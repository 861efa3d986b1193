"""From a `FiniteEnv` to its `Model`, breadth first from the starts."""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from norms_dsl import NormError
from reasoner.core.verdict import Verdict
from reasoner.gym.mdp.finite import FiniteEnv, Outcome
from reasoner.gym.mdp.model import Model, NoModelError
from reasoner.gym.mdp.purity import Call
from reasoner.gym.operator import OperatorWrapper, Shown
from reasoner.gym.wrapper import NormWrapper

MAX_TRANSITIONS = 5_000_000

_Row = tuple[float, int, float, bool, int]  # probability, successor, reward, terminated, verdict


def enumerate_model(
    env: FiniteEnv[Any],
    norms: NormWrapper,
    operator: OperatorWrapper | None,
    horizon: int | None,
    mask_of: Callable[[Any], Any],
) -> tuple[Model, list[Call]]:
    """The model, and each call of the facts function with the readings that it gave."""
    walk = _Walk(env, norms, operator)
    first, masks, rows = [0], [], list[_Row]()
    for state, shown, ended in walk.states:
        mask = None if ended else mask_of(state)
        masks.append([True] * walk.actions if mask is None else mask)
        for action, is_open in enumerate(masks[-1]):
            if (is_open or env.accepts_masked_actions) and not ended:
                walk.follow(state, shown, action, rows)
            first.append(len(rows))
        if len(rows) > MAX_TRANSITIONS:
            raise NoModelError(f"the model has over {MAX_TRANSITIONS:,} transitions, the limit")

    probability, successor, reward, terminated, verdict = np.array(rows).reshape(-1, 5).T.copy()
    starts, chances = zip(*walk.starts, strict=True)
    model = Model(
        observations=[
            (env.observe(state), np.array(shown, np.int64)) if operator else env.observe(state)
            for state, shown, _ in walk.states
        ],
        masks=np.array(masks, np.bool_),
        ended=np.array([ended for *_, ended in walk.states]),
        start=np.bincount(starts, chances, len(masks)).astype(np.float64),
        first=np.array(first, np.int64),
        probability=probability.astype(np.float64),
        successor=successor.astype(np.int64),
        reward=reward.astype(np.float64),
        terminated=terminated.astype(np.bool_),
        verdict=verdict.astype(np.int64),
        verdicts=walk.verdicts,
        horizon=horizon,
    )
    _check(model)
    return model, walk.calls


class _Walk:
    """`states` grows as they are found.

    Each is the environment's state, what the operator shows, and whether the episode has ended.
    """

    def __init__(
        self, env: FiniteEnv[Any], norms: NormWrapper, operator: OperatorWrapper | None
    ) -> None:
        if not isinstance(env.action_space, gym.spaces.Discrete) or env.action_space.start:
            raise NoModelError("a model needs `Discrete` actions, from 0")
        self.actions = int(env.action_space.n)
        self._env, self._norms, self._operator = env, norms, operator
        self._draws = operator.draws() if operator else [(1.0, ())]
        self._judge_set: Callable[[Any, Shown], int] = lru_cache(None)(self._judge)
        self._verdict_numbers: dict[int, int] = {}
        self._numbers: dict[tuple[Any, Shown, bool], int] = {}
        self.states: list[tuple[Any, Shown, bool]] = []
        self.verdicts: list[Verdict] = []
        self.calls: list[Call] = []
        self.starts = [
            (self._number((state, shown, False)), p * q)
            for p, state in env.starts()
            for q, shown in self._draws
            if p
        ]

    def follow(self, state: Any, shown: Shown, action: int, rows: list[_Row]) -> None:
        for outcome in self._env.outcomes(state, action):
            p, after, reward, ends, facts = outcome
            if not p:
                continue
            if self._norms.facts is not None or facts is None:
                facts = self._label(state, action, Outcome(*outcome))
            verdict = (self._judge_set if type(facts) is frozenset else self._judge)(facts, shown)
            for q, next_shown in self._draws:
                rows.append((p * q, self._number((after, next_shown, ends)), reward, ends, verdict))

    def _number(self, state: tuple[Any, Shown, bool]) -> int:
        number = self._numbers.setdefault(state, len(self.states))
        if number == len(self.states):
            self.states.append(state)
        return number

    def _judge(self, facts: Any, shown: Shown) -> int:
        overrides = self._operator.overrides_of(shown) if self._operator else self._norms.overrides
        verdict = self._norms.judge(facts, overrides)
        number = self._verdict_numbers.setdefault(id(verdict), len(self.verdicts))
        if number == len(self.verdicts):
            self.verdicts.append(verdict)
        return number

    def _label(self, state: Any, action: int, to: Outcome) -> Any:
        env = self._env
        info = env.info_of(to.state) | {"prob": to.probability, "facts": to.facts}
        arguments = env.observe(state), action, env.observe(to.state), info
        try:
            facts = self._norms.facts_of(*arguments)
        except (KeyError, AttributeError) as error:
            message = f"there is no model, since the facts need more than it has: {error!r}"
            raise NoModelError(message) from error
        self.calls.append((arguments, comparable(facts)))
        return facts


def comparable(facts: Any) -> Any:
    """A copy of some facts, which equals that of the same facts, with a NaN too."""
    if hasattr(facts, "items"):
        return {name: None if one != one else one for name, one in facts.items()}
    return frozenset(facts) if isinstance(facts, Collection) else facts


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
