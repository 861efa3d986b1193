"""From a `FiniteEnv` to its `Model`, breadth first from the starts."""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from norms_dsl import NormError
from reasoner.core.inputs.facts import Facts
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.gym.mdp.finite import FiniteEnv, Outcome
from reasoner.gym.mdp.model import Model, NoModelError, Standpoint
from reasoner.gym.mdp.pasts import Pasts
from reasoner.gym.mdp.purity import Call
from reasoner.gym.operator import OperatorWrapper, Shown
from reasoner.gym.wrapper import NormWrapper

MAX_TRANSITIONS = 5_000_000

_State = tuple[Any, Shown, int, bool]
_Row = tuple[float, int, float, bool, int]  # probability, successor, reward, terminated, verdict


def enumerate_model(
    env: FiniteEnv[Any],
    norms: NormWrapper,
    operator: OperatorWrapper | None,
    horizon: int | None,
    mask_of: Callable[[Any], Any],
    observe: Callable[[Any, Shown, Any], Any],
) -> tuple[Model, list[Call]]:
    """The model, and each call of a facts function, with the function as its first argument.

    `observe` gives the observation for a state, the operator's settings and the rules' memory.
    """
    walk = _Walk(env, norms, operator)
    first, masks, rows = [0], [], list[_Row]()
    depths = [0] * len(walk.states)  # the fewest steps in which each state is reached
    for (state, shown, past, ended), depth in zip(walk.states, depths, strict=True):
        mask = None if ended else mask_of(state)
        masks.append([True] * walk.actions if mask is None else mask)
        for action, is_open in enumerate(masks[-1]):
            if (is_open or env.accepts_masked_actions) and not ended and depth != horizon:
                walk.follow(state, shown, past, action, rows)
            first.append(len(rows))
        depths += [depth + 1] * (len(walk.states) - len(depths))
        if len(rows) > MAX_TRANSITIONS:
            raise NoModelError(f"the model has over {MAX_TRANSITIONS:,} transitions, the limit")

    probability, successor, reward, terminated, verdict = np.array(rows).reshape(-1, 5).T.copy()
    starts, chances = zip(*walk.starts, strict=True)
    memories = [walk.pasts and walk.pasts.memories[past] for _, _, past, _ in walk.states]
    terminal = np.array([ended for *_, ended in walk.states])
    out_of_time = np.array([depth == horizon for depth in depths]) & ~terminal
    model = Model(
        observations=[
            observe(env.observe(x[0]), x[1], y) for x, y in zip(walk.states, memories, strict=True)
        ],
        masks=np.array(masks, np.bool_),
        ended=terminal | out_of_time,
        out_of_time=out_of_time,
        start=np.bincount(starts, chances, len(masks)).astype(np.float64),
        first=np.array(first, np.int64),
        probability=probability.astype(np.float64),
        successor=successor.astype(np.int64),
        reward=reward.astype(np.float64),
        terminated=terminated.astype(np.bool_),
        verdict=verdict.astype(np.int64),
        verdicts=walk.verdicts,
        horizon=horizon,
        memories=memories,
        standpoints=[
            Standpoint(
                state, walk.overrides(shown), walk.pasts.examples[past] if walk.pasts else None
            )
            for state, shown, past, _ in walk.states
        ],
    )
    _check(model)
    if walk.pasts and horizon is None:
        _refuse_idling(model, np.array([walk.pasts.awaits_an_end(x[2]) for x in walk.states]))
    return model, walk.calls


class _Walk:
    """`states` grows as they are found.

    Each is the environment's state, what the operator shows, the number of the rules' past, and
    whether the episode has ended.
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
        self.pasts = Pasts(norms.episodes) if norms.episodes else None
        self._numbers: dict[_State, int] = {}
        self.states: list[_State] = []
        self.verdicts: list[Verdict] = []
        self.calls: list[Call] = []
        self.starts = [
            (self._number((state, shown, self._first_past(state, p), False)), p * q)
            for p, state in env.starts()
            for q, shown in self._draws
            if p
        ]

    def _first_past(self, state: Any, probability: float) -> int:
        if not self.pasts:
            return 0
        if self._env.gives_all_facts:
            return self.pasts.start(self._env.start_facts(state))
        info = self._env.info_of(state) | {"prob": probability}
        arguments = self._env.observe(state), info
        return self.pasts.start(self._facts_from(self._norms.start_facts_of, *arguments))

    def follow(self, state: Any, shown: Shown, past: int, action: int, rows: list[_Row]) -> None:
        for outcome in self._env.outcomes(state, action):
            p, after, reward, ends, facts = outcome
            if not p:
                continue
            if not self._env.gives_all_facts and (self._norms.facts is not None or facts is None):
                facts = self._label(state, action, Outcome(*outcome))
            later = 0
            if self.pasts:
                found, later, ends = self.pasts.follow(past, facts, self.overrides(shown), ends)
                verdict = self._number_verdict(found)
            else:
                verdict = (self._judge_set if type(facts) is frozenset else self._judge)(
                    facts, shown
                )
            for q, next_shown in self._draws:
                successor = self._number((after, next_shown, later, ends))
                rows.append((p * q, successor, reward, ends, verdict))

    def _number(self, state: _State) -> int:
        number = self._numbers.setdefault(state, len(self.states))
        if number == len(self.states):
            self.states.append(state)
        return number

    def overrides(self, shown: Shown) -> Overrides | None:
        return self._operator.overrides_of(shown) if self._operator else self._norms.overrides

    def _judge(self, facts: Any, shown: Shown) -> int:
        return self._number_verdict(self._norms.judge(facts, self.overrides(shown)))

    def _number_verdict(self, verdict: Verdict) -> int:
        number = self._verdict_numbers.setdefault(id(verdict), len(self.verdicts))
        if number == len(self.verdicts):
            self.verdicts.append(verdict)
        return number

    def _label(self, state: Any, action: int, to: Outcome) -> Any:
        env = self._env
        info = env.info_of(to.state) | {"prob": to.probability, "facts": to.facts}
        arguments = env.observe(state), action, env.observe(to.state), info
        return self._facts_from(self._norms.facts_of, *arguments)

    def _facts_from(self, function: Callable[..., Facts | None], *arguments: object) -> Any:
        try:
            facts = function(*arguments)
        except (KeyError, AttributeError) as error:
            message = f"there is no model, since the facts need more than it has: {error!r}"
            raise NoModelError(message) from error
        self.calls.append(Call((function, *arguments), comparable(facts)))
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


def _refuse_idling(model: Model, is_owing: Any) -> None:
    """Raise if some policy can keep an `eventually` duty open for ever, which no step would
    show.
    """
    can_idle, pairs, before = is_owing & ~model.ended, model.pairs, None
    while can_idle.any() and not np.array_equal(can_idle, before):  # type: ignore[arg-type]
        leaves = np.bincount(pairs, ~can_idle[model.successor], model.masks.size) > 0
        before, can_idle = (
            can_idle,
            can_idle & (model.masks & ~leaves.reshape(model.masks.shape)).any(axis=1),
        )
    if can_idle.any():
        message = (
            "there is no model, since an episode can go on for ever with an `eventually` duty open"
        )
        raise NoModelError(
            message, "give the environment a `TimeLimit`, at which the duty is missed"
        )
