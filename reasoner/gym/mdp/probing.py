"""An existing environment as a `FiniteEnv`: put it in a state, take a step, and see what happens.

Such a model is right only if the state holds all that matters, and every chance is listed. No test
can prove that, so `verify` tries hard to show the opposite, and says what it tried.

`StateAccess` holds the user's `get_state` and `set_state`, with any `outcomes` and `starts`, which
list the chances of a random step or reset. `norms` is the environment's `NormWrapper`.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from typing import NamedTuple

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
from reasoner.gym.wrapper import Info, Observation, SingleNormWrapper, layers, time_limit

# How much `verify` tries.
_RESETS = 100  # if there is one start state
_RANDOM_RESETS = 5000  # if there are several
_REAL_STEPS = 10_000  # in whole episodes
_RANDOM_STEPS = 100_000  # shared among the steps that draw random numbers
_LEAST_REPEATS = 10  # for each of those steps

_REPEAT_CHANCE = 0.9  # the chance to repeat an action, in every other real episode
_PATIENCE = 30  # an outcome with the chance p must come within 30 / p tries
_LEAST_CHANCE = 1e-5

_COVER_ALL = "make `get_state` and `set_state` cover all that a step depends on"
_LIST_CHANCES = f"{_COVER_ALL}; if it is random, list every chance in `outcomes` or `starts`"
_KEEP_IN_STATE = f"{_COVER_ALL}; if those are random, make what was drawn a part of the state"
_MEND_CHANCES = "mend the chances in `outcomes` or `starts`"


class _View(NamedTuple):
    """The observation and the action mask that a state has been seen with."""

    observation: Observation
    mask: list[bool] | None


class _Result(NamedTuple):
    """What a step or a reset gave."""

    state: Hashable
    reward: float
    terminated: bool
    facts: Facts | None


class ProbedEnv(FiniteEnv[Hashable]):
    """The environment under a `NormWrapper`, as a `FiniteEnv` whose outcomes are found by trial.

    The outcomes have the facts that the wrapper would find.

    Args:
        norms: The wrapper.
        access: The user's functions to read and set the state, and the listed chances.
    """

    gives_all_facts = True

    def __init__(self, norms: SingleNormWrapper, access: StateAccess) -> None:
        self._norms = norms
        self._env = norms.env
        self._access = access
        self.action_space = self._env.action_space
        self._get_state = access.reader(norms.unwrapped)
        self._set_state = access.writer(norms.unwrapped)
        self._limits = [
            layer for layer in layers(self._env) if isinstance(layer, gym.wrappers.TimeLimit)
        ]
        self._has_masks = self._env.has_wrapper_attr("action_masks")
        self._views: dict[Hashable, _View] = {}
        self._outcomes: dict[tuple[Hashable, int], list[Outcome]] = {}
        self._random_steps: list[tuple[Hashable, int]] = []  # the steps that draw random numbers
        first = self._reset(seed=0)
        self._starts = self._sample_outcomes(
            access.starts or [(1, first.state)], self._reset, "a reset"
        )

    def starts(self) -> Sequence[tuple[float, Hashable]]:
        """List the start states, as `(probability, state)` pairs."""
        return [(start.probability, start.state) for start in self._starts]

    def start_facts(self, state: Hashable) -> Facts | None:
        """Return the facts that were seen on a reset into this state."""
        return next(start.facts for start in self._starts if start.state == state)

    def observe(self, state: Hashable) -> Observation:
        """Return the observation that was seen in this state."""
        return self._views[state].observation

    def action_mask(self, state: Hashable) -> Sequence[bool] | None:
        """Return the action mask that was seen in this state, if any."""
        return self._views[state].mask

    def outcomes(self, state: Hashable, action: int) -> Sequence[Outcome]:
        """Find an action's outcomes by trying it in this state. Results are cached."""
        if (state, action) not in self._outcomes:
            generator = self._norms.unwrapped.np_random.bit_generator
            generator_before = generator.state
            result = self._step_from(state, action)
            listed = self._access.outcomes(state, action) if self._access.outcomes else None
            if generator.state != generator_before or len(listed or ()) > 1:
                self._random_steps.append((state, action))
            if listed:
                self._outcomes[state, action] = self._sample_outcomes(
                    listed, lambda: self._step_from(state, action), _describe_step(state, action)
                )
            else:
                self._outcomes[state, action] = [Outcome(1.0, *result)]
        return self._outcomes[state, action]

    def verify(self) -> str:
        """Test that the environment does only what has been found, or raise `NoModelError`.

        It tries every step again in another order, compares the frequencies of random outcomes
        with their listed chances, and runs whole episodes.
        Returns:
            A sentence on what the model assumes, and how that was tested.
        """
        rng = np.random.default_rng(0)
        steps = list(self._outcomes)
        for index in rng.permutation(len(steps)):
            self._retry(*steps[index])
        resets = _RANDOM_RESETS if len(self._starts) > 1 else _RESETS
        indices = [
            self._match_outcome(self._reset(seed), self._starts, "a reset")
            for seed in range(resets)
        ]
        tallies = _tallies(indices, self._starts, "a reset")
        repeats = max(_LEAST_REPEATS, _RANDOM_STEPS // max(1, len(self._random_steps)))
        for step in self._random_steps:
            indices = [self._retry(*step) for _ in range(repeats)]
            tallies += _tallies(indices, self._outcomes[step], _describe_step(*step))
        if wrong := find_wrong_chance(tallies):
            raise _no_model(wrong, _MEND_CHANCES)
        self._run_real_episodes(rng)

        is_random = self._access.outcomes or self._access.starts
        sentence = (
            "It assumes that `get_state` covers all that a step depends on, and that "
            f"{'the listed chances are right' if is_random else 'nothing is left to chance'}. "
            f"Nothing showed otherwise when {count(len(steps), 'step')} came again in another "
            f"order, nor on {resets:,} resets and {_REAL_STEPS:,} real steps."
        )
        if self._random_steps:
            drawing = count(len(self._random_steps), "step")
            sentence += f" Each of {drawing} with a random draw was tried {repeats:,} times."
        return sentence

    def _run_real_episodes(self, rng: np.random.Generator) -> None:
        """Take random actions without ever setting the state, and check each step's result.

        Every other episode tends to repeat its last action, to expose a hidden variable that only
        builds up over a streak.
        """
        state: Hashable = None
        steps_left = episodes = action = 0
        for action_uniform, repeat_uniform in rng.random((_REAL_STEPS, 2)):
            if steps_left == 0:
                state = self._reset().state
                steps_left = time_limit(self._norms) or _REAL_STEPS
                episodes += 1
            is_open = self._views[state].mask or [True] * gym.spaces.flatdim(self.action_space)
            repeats = episodes % 2 and repeat_uniform < _REPEAT_CHANCE and is_open[action]
            if not repeats:
                actions = np.flatnonzero(is_open)
                action = int(actions[int(action_uniform * len(actions))])
            if (state, action) not in self._outcomes:  # a time limit above puts it out of reach
                steps_left = 0
                continue
            result = self._step(state, action)
            self._match_outcome(
                result, self._outcomes[state, action], _describe_step(state, action)
            )
            state = result.state
            steps_left = 0 if result.terminated else steps_left - 1

    def _retry(self, state: Hashable, action: int) -> int:
        """Try a known step again, and return the index of the outcome that it had."""
        result = self._step_from(state, action)
        return self._match_outcome(
            result, self._outcomes[state, action], _describe_step(state, action)
        )

    def _sample_outcomes(
        self, chances: Chances, draw: Callable[[], _Result], what: str
    ) -> list[Outcome]:
        """Repeat a step or a reset until each listed state has occurred, and return the outcomes.

        Args:
            chances: The user's list of probabilities and states, which lacks rewards and facts.
            draw: A function that makes the step or the reset once.
            what: Its description, for error messages.
        """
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

    def _match_outcome(self, result: _Result, outcomes: Sequence[Outcome], what: str) -> int:
        """Return the index of the outcome that `result` equals, or raise `NoModelError`."""
        for index, outcome in enumerate(outcomes):
            if outcome.state == result.state:
                if _Result(*outcome[1:]) != result:
                    found = f"{what} led to one state with other rewards, ends or facts"
                    raise _no_model(found, _KEEP_IN_STATE)
                return index
        found = f"{what} led to `{outcomes[0].state}`, and also to `{result.state}`"
        raise _no_model(found, _LIST_CHANCES)

    def _reset(self, seed: int | None = None) -> _Result:
        """Reset the real environment, and return the state and the facts that it starts with."""
        observation, info = self._env.reset(seed=seed)
        facts = self._norms.start_facts_of(observation, info) if self._norms.episodes else None
        state = self._record_state(observation, info, terminated=False)
        return _Result(state, reward=0.0, terminated=False, facts=comparable(facts))

    def _step_from(self, state: Hashable, action: int) -> _Result:
        """Put the real environment in `state`, check that this worked, and take the action."""
        self._set_state(state)
        found = self._get_state()
        if found != state:
            raise _no_model(f"`set_state` was given `{state}`, but `get_state` then gave `{found}`")
        return self._step(state, action)

    def _step(self, state: Hashable, action: int) -> _Result:
        """Take an action in the real environment, which is in `state`, ignoring time limits."""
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
        later = self._record_state(observation, info, terminated)
        return _Result(later, float(reward), bool(terminated), comparable(facts))

    def _record_state(self, observation: Observation, info: Info, terminated: bool) -> Hashable:
        """Return the current state, and record its observation and mask.

        Raises `NoModelError` if that state has been seen with a different observation or mask.
        """
        try:
            state = self._get_state()
            known = self._views.get(state)
        except TypeError as error:
            help = "give a tuple, with `tuple(array.tolist())` in place of each array or list"
            raise NormError(f"`get_state` must give a hashable value: {error}", help) from error
        if terminated:
            mask = None
        elif self._has_masks:
            mask = self._env.get_wrapper_attr("action_masks")()
        else:
            mask = info.get("action_mask")
        flags = None if mask is None else np.asarray(mask, np.bool_).tolist()
        if known and plain(known.observation) != plain(observation):
            raise _no_model(f"the state `{state}` has two observations")
        if known and known.mask and flags and known.mask != flags:
            raise _no_model(f"the state `{state}` has two action masks")
        if not known or (flags and not known.mask):
            self._views[state] = _View(deepcopy(observation), flags)
        return state


def _describe_step(state: Hashable, action: int) -> str:
    return f"action {action} in the state `{state}`"


def _no_model(reason: str, help: str = _COVER_ALL) -> NoModelError:
    return NoModelError(f"there is no model, since {reason}", help)


def _chances_by_state(chances: Chances, what: str) -> dict[Hashable, float]:
    """Check a user's list of chances for the step `what`, and add up those of each state."""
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


def _tallies(indices: list[int], outcomes: Sequence[Outcome], what: str) -> list[Tally]:
    """Count how often each outcome occurred. `indices` has the outcome of each try."""
    return [
        Tally(f"{what} led to `{state}`", index, chance, indices.count(index), len(indices))
        for index, (chance, state, *_) in enumerate(outcomes)
    ]
