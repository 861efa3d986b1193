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
from reasoner.gym.mdp.chances import Tally, find_wrong_chance
from reasoner.gym.mdp.enumeration import comparable
from reasoner.gym.mdp.finite import FiniteEnv, Outcome
from reasoner.gym.mdp.model import NoModelError, plain
from reasoner.gym.state_access import Chances, StateAccess
from reasoner.gym.wrapper import Info, NormWrapper, layers, time_limit

_RESETS, _RANDOM_RESETS, _REAL_STEPS = 100, 5000, 10_000
_HABIT = 0.9  # the chance to repeat an action, in every other real episode
_RANDOM_STEPS, _LEAST_REPEATS = 100_000, 10  # in all, and for each step that draws random numbers
_PATIENCE = 30  # an outcome with the chance p must come within 30 / p tries
_LEAST_CHANCE = 1e-5

_COVER_ALL = "make `get_state` and `set_state` cover all that a step depends on"
_LIST_CHANCES = f"{_COVER_ALL}; if it is random, list every chance in `outcomes` or `starts`"
_KEEP_IN_STATE = f"{_COVER_ALL}; if those are random, make what was drawn a part of the state"
_MEND_CHANCES = "mend the chances in `outcomes` or `starts`"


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
        for place in rng.permutation(len(steps)):
            self._repeat(*steps[place])
        resets = _RANDOM_RESETS if len(self._starts) > 1 else _RESETS
        places = [self._place(self._reset(seed), self._starts, "a reset") for seed in range(resets)]
        tallies = _tallies(places, self._starts, "a reset")
        repeats = max(_LEAST_REPEATS, _RANDOM_STEPS // max(1, len(self._drawing)))
        for step in self._drawing:
            places = [self._repeat(*step) for _ in range(repeats)]
            tallies += _tallies(places, self._outcomes[step], _step(*step))
        if wrong := find_wrong_chance(tallies):
            raise _no_model(wrong, _MEND_CHANCES)
        self._walk(rng)

        is_random = self._access.outcomes or self._access.starts
        sentence = (
            "It assumes that `get_state` covers all that a step depends on, and that "
            f"{'the listed chances are right' if is_random else 'nothing is left to chance'}. "
            f"Nothing showed otherwise when {count(len(steps), 'step')} came again in another "
            f"order, nor on {resets:,} resets and {_REAL_STEPS:,} real steps."
        )
        if self._drawing:
            drawing = count(len(self._drawing), "step")
            sentence += f" Each of {drawing} with a random draw was tried {repeats:,} times."
        return sentence

    def _walk(self, rng: np.random.Generator) -> None:
        """Take random actions in real episodes, in which the state is never set.

        Every other episode keeps to its actions, to bring out what only builds up over a streak.
        """
        state: Hashable = None
        steps_left = episodes = action = 0
        for roll, habit in rng.random((_REAL_STEPS, 2)):
            if steps_left == 0:
                state, steps_left = self._reset().state, time_limit(self._norms) or _REAL_STEPS
                episodes += 1
            is_open = self._views[state].mask or [True] * gym.spaces.flatdim(self.action_space)
            if not (episodes % 2 and habit < _HABIT and is_open[action]):
                actions = np.flatnonzero(is_open)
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
                raise _no_model(
                    f"{what} led to `{result.state}`, which is not listed", _LIST_CHANCES
                )
            found.setdefault(result.state, result)
            if len(found) == len(listed):
                return [Outcome(chance, *found[state]) for state, chance in listed.items()]
        missing = next(state for state in listed if state not in found)
        raise _no_model(f"{what} never led to `{missing}`, which is listed", _MEND_CHANCES)

    def _place(self, result: _Result, outcomes: Sequence[Outcome], what: str) -> int:
        """Which of the outcomes a result is."""
        for place, outcome in enumerate(outcomes):
            if outcome.state == result.state:
                if _Result(*outcome[1:]) != result:
                    found = f"{what} led to one state with other rewards, ends or facts"
                    raise _no_model(found, _KEEP_IN_STATE)
                return place
        found = f"{what} led to `{outcomes[0].state}`, and also to `{result.state}`"
        raise _no_model(found, _LIST_CHANCES)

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
        if any(limit._elapsed_steps != 0 for limit in self._limits):
            found = "there is no model, since an action is not one step of the `TimeLimit`"
            raise NoModelError(found, "put the `TimeLimit` over the wrapper that repeats actions")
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


def _no_model(reason: str, help: str = _COVER_ALL) -> NoModelError:
    return NoModelError(f"there is no model, since {reason}", help)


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
        help = "each pair has the probability first, and then the state"
        raise NormError(f"the probabilities of {what} must sum to 1", help)
    if min(by_state.values()) < _LEAST_CHANCE:
        found = f"there is no model, since {what} has a chance under {_LEAST_CHANCE:g}"
        raise NoModelError(found, "so rare an outcome cannot be tried; subclass `FiniteEnv`")
    return by_state


def _tallies(places: list[int], outcomes: Sequence[Outcome], what: str) -> list[Tally]:
    """How often each of a step's outcomes came, given the place of the one in each try."""
    return [
        Tally(f"{what} led to `{state}`", place, chance, places.count(place), len(places))
        for place, (chance, state, *_) in enumerate(outcomes)
    ]
