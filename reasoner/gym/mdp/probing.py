"""An existing environment as a `FiniteEnv`: put it in a state, take a step, and see what happens.

Such a model is right only if the state holds all that matters, and every chance is listed. No test
can prove that, so `verify` tries hard to show the opposite, and says what it tried.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from norms_dsl import NormError
from norms_dsl.diagnostics import count
from reasoner.core.inputs.facts import Facts
from reasoner.gym.mdp.enumeration import comparable
from reasoner.gym.mdp.finite import FiniteEnv, Outcome
from reasoner.gym.mdp.model import NoModelError, plain
from reasoner.gym.state_access import Chances, StateAccess
from reasoner.gym.wrapper import Info, NormWrapper, layers, time_limit

_RESETS, _REAL_STEPS = 100, 10_000
_RANDOM_STEPS, _LEAST_REPEATS = 100_000, 10  # in all, and for each step that draws random numbers
_PATIENCE = 30  # an outcome with the chance p must come within 30 / p tries
_LEAST_CHANCE = 1e-5
_SIGNIFICANCE = 1e-9  # of the test of the listed chances

_HELP = (
    "make `get_state` and `set_state` cover all that a step depends on; "
    "if the environment is random, list its chances with `outcomes` and `starts`"
)


class _View(NamedTuple):
    """What a state shows."""

    observation: Any
    mask: list[bool] | None


class _Result(NamedTuple):
    """What a step or a reset gave."""

    state: Hashable
    reward: float
    terminated: bool
    facts: Facts | None


class ProbedEnv(FiniteEnv[Hashable]):
    """All that lies under a `NormWrapper`, with the facts that the wrapper would be given."""

    gives_all_facts = True

    def __init__(self, norms: NormWrapper, access: StateAccess) -> None:
        self._norms, self._env, self._access = norms, norms.env, access
        self.action_space = self._env.action_space
        self._get_state = access.reader(norms.unwrapped)
        self._set_state = access.writer(norms.unwrapped)
        self._limits = [x for x in layers(self._env) if isinstance(x, gym.wrappers.TimeLimit)]
        self._has_masks = self._env.has_wrapper_attr("action_masks")
        self._views: dict[Hashable, _View] = {}
        self._outcomes: dict[tuple[Hashable, int], list[Outcome]] = {}
        self._drawing: list[tuple[Hashable, int]] = []  # the steps that draw random numbers
        first = self._reset(seed=0)
        self._starts = self._find(access.starts or [(1, first.state)], self._reset, "a reset")

    def starts(self) -> Sequence[tuple[float, Hashable]]:
        return [(start.probability, start.state) for start in self._starts]

    def start_facts(self, state: Hashable) -> Facts | None:
        return next(start.facts for start in self._starts if start.state == state)

    def observe(self, state: Hashable) -> Any:
        return self._views[state].observation

    def action_mask(self, state: Hashable) -> Sequence[bool] | None:
        return self._views[state].mask

    def outcomes(self, state: Hashable, action: int) -> Sequence[Outcome]:
        if (state, action) not in self._outcomes:
            generator = self._norms.unwrapped.np_random.bit_generator
            before, first = generator.state, self._step_from(state, action)
            listed = self._access.outcomes and self._access.outcomes(state, action)
            if generator.state != before or len(listed or ()) > 1:
                self._drawing.append((state, action))
            self._outcomes[state, action] = (
                self._find(listed, lambda: self._step_from(state, action), _step(state, action))
                if listed
                else [Outcome(1.0, *first)]
            )
        return self._outcomes[state, action]

    def verify(self) -> str:
        """Raise `NoModelError` unless the environment keeps to what has been listed.

        Returns:
            A sentence on what the model assumes, and how that was tested.
        """
        rng, steps = np.random.default_rng(0), list(self._outcomes)
        resets = [
            self._place(self._reset(seed), self._starts, "a reset") for seed in range(_RESETS)
        ]
        _check_chances(resets, self._starts, "a reset")
        for place in rng.permutation(len(steps)):
            self._repeat(*steps[place])
        repeats = max(_LEAST_REPEATS, _RANDOM_STEPS // max(1, len(self._drawing)))
        for step in self._drawing:
            places = [self._repeat(*step) for _ in range(repeats)]
            _check_chances(places, self._outcomes[step], _step(*step))
        self._walk(rng)

        is_random = self._access.outcomes or self._access.starts
        sentence = (
            "It assumes that `get_state` covers all that a step depends on, and that "
            f"{'the listed chances are right' if is_random else 'nothing is left to chance'}. "
            f"That held when {count(len(steps), 'step')} came again in another order, and on "
            f"{_RESETS} resets and {_REAL_STEPS:,} real steps."
        )
        if self._drawing:
            drawing = count(len(self._drawing), "step")
            sentence += f" It held {repeats:,} times for each of {drawing} with a random draw."
        return sentence

    def _walk(self, rng: np.random.Generator) -> None:
        """Take random actions in real episodes, in which the state is never set."""
        state: Hashable = None
        steps_left = 0
        for roll in rng.random(_REAL_STEPS):
            if steps_left == 0:
                state, steps_left = self._reset().state, time_limit(self._norms) or _REAL_STEPS
            mask = self._views[state].mask
            actions = np.flatnonzero(mask or [True] * int(self.action_space.n))  # type: ignore[attr-defined]
            action = int(actions[int(roll * len(actions))])
            if (state, action) not in self._outcomes:  # a time limit above puts it out of reach
                steps_left = 0
                continue
            result = self._step(state, action)
            self._place(result, self._outcomes[state, action], _step(state, action))
            state, steps_left = result.state, 0 if result.terminated else steps_left - 1

    def _repeat(self, state: Hashable, action: int) -> int:
        result = self._step_from(state, action)
        return self._place(result, self._outcomes[state, action], _step(state, action))

    def _find(self, chances: Chances, draw: Callable[[], _Result], what: str) -> list[Outcome]:
        """Try until each listed state has come, which shows its reward and its facts."""
        listed = _chances_by_state(chances, what)
        found: dict[Hashable, _Result] = {}
        for _ in range(math.ceil(_PATIENCE / min(listed.values()))):
            result = draw()
            if result.state not in listed:
                raise _no_model(f"{what} led to `{result.state}`, which is not listed")
            found.setdefault(result.state, result)
            if len(found) == len(listed):
                return [Outcome(chance, *found[state]) for state, chance in listed.items()]
        missing = next(state for state in listed if state not in found)
        raise _no_model(f"{what} never led to `{missing}`, which is listed")

    def _place(self, result: _Result, outcomes: Sequence[Outcome], what: str) -> int:
        """Which of the outcomes a result is."""
        for place, outcome in enumerate(outcomes):
            if outcome.state == result.state:
                if _Result(*outcome[1:]) != result:
                    raise _no_model(f"{what} led to one state with other rewards, ends or facts")
                return place
        raise _no_model(f"{what} led to `{outcomes[0].state}`, and also to `{result.state}`")

    def _reset(self, seed: int | None = None) -> _Result:
        observation, info = self._env.reset(seed=seed)
        facts = self._norms.start_facts_of(observation, info) if self._norms.episodes else None
        return _Result(self._arrive(observation, info, False), 0.0, False, comparable(facts))

    def _step_from(self, state: Hashable, action: int) -> _Result:
        self._set_state(state)
        if (found := self._get_state()) != state:
            raise _no_model(f"`set_state` was given `{state}`, but `get_state` then gave `{found}`")
        return self._step(state, action)

    def _step(self, state: Hashable, action: int) -> _Result:
        for limit in self._limits:  # the model counts the steps itself
            limit._elapsed_steps = -1  # type: ignore[assignment]
        observation, reward, terminated, truncated, info = self._env.step(action)
        if truncated and not terminated:
            help = "let a `gymnasium.wrappers.TimeLimit` end its episodes"
            raise NoModelError("there is no model, since the environment truncates itself", help)
        facts = self._norms.facts_of(self.observe(state), action, observation, info)
        later = self._arrive(observation, info, terminated)
        return _Result(later, float(reward), bool(terminated), comparable(facts))

    def _arrive(self, observation: Any, info: Info, terminated: bool) -> Hashable:
        """The state that the environment is now in. It must always look the same."""
        try:
            known = self._views.get(state := self._get_state())
        except TypeError as error:
            help = "give a tuple, with `tuple(array.tolist())` in place of each array or list"
            raise NormError(f"`get_state` must give a hashable value: {error}", help) from error
        mask = None
        if not terminated:
            has_masks = self._has_masks
            mask = (
                self._env.get_wrapper_attr("action_masks")()
                if has_masks
                else info.get("action_mask")
            )
        flags = None if mask is None else np.asarray(mask, np.bool_).tolist()
        if known and plain(known.observation) != plain(observation):
            raise _no_model(f"the state `{state}` has two observations")
        if known and known.mask and flags and known.mask != flags:
            raise _no_model(f"the state `{state}` has two action masks")
        if not known or (flags and not known.mask):
            self._views[state] = _View(deepcopy(observation), flags)
        return state


def _step(state: Hashable, action: int) -> str:
    return f"action {action} in the state `{state}`"


def _no_model(reason: str) -> NoModelError:
    return NoModelError(f"there is no model, since {reason}", _HELP)


def _chances_by_state(chances: Chances, what: str) -> dict[Hashable, float]:
    by_state: dict[Hashable, float] = {}
    try:
        for chance, state, *_ in chances:
            if chance:
                by_state[state] = by_state.get(state, 0.0) + float(chance)
    except (TypeError, ValueError) as error:
        found = f"the chances of {what} must be pairs of a probability and a state"
        raise NormError(found, str(error)) from None
    if not math.isclose(sum(by_state.values()), 1, rel_tol=1e-5):
        raise NormError(f"the probabilities of {what} must sum to 1")
    if min(by_state.values()) < _LEAST_CHANCE:
        found = f"there is no model, since {what} has a chance under {_LEAST_CHANCE:g}"
        raise NoModelError(found, "so rare an outcome cannot be tried; subclass `FiniteEnv`")
    return by_state


def _check_chances(places: list[int], outcomes: Sequence[Outcome], what: str) -> None:
    """Raise if an outcome came far more or less often than is listed, by Chernoff's bound."""
    shares = np.bincount(places, minlength=len(outcomes)) / len(places)
    for share, outcome in zip(shares.tolist(), outcomes, strict=True):
        sides = (share, outcome.probability), (1 - share, 1 - outcome.probability)
        divergence = sum(
            seen * math.log(seen / listed) for seen, listed in sides if seen and listed > 0
        )
        if len(places) * divergence > -math.log(_SIGNIFICANCE):
            found = f"{what} led to `{outcome.state}` in {share:.1%} of {len(places):,} tries"
            raise _no_model(f"{found}, but its listed chance is {outcome.probability:.3g}")
