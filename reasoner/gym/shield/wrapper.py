"""A shield: a wrapper that tells the agent which actions are safe, and replaces any other.

An *exact* shield is solved in advance on the environment's finite model. A *lookahead* shield
judges a user's forecast of the next step. What is allowed depends on the *situation*: the
environment's state, an operator's overrides, and what the rules remember of the episode.

`_norms` is the `NormWrapper` below. Its `episodes` is None unless the rules remember earlier steps,
and its `state_access` is set if the user gave `model_of` a `get_state`. An episode's `early_doubts`
are the norms that its reset left in doubt. A model's `standpoints` give each state's environment
state, overrides and episode.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray

from norms_dsl import NormError
from norms_dsl.caching import Memo
from reasoner.core.overrides import Overrides
from reasoner.gym.episode import Episode, Remembered
from reasoner.gym.mdp.model import Model, ModelChanger, NoModelError, Standpoint
from reasoner.gym.mdp.model_of import model_of, state_reader
from reasoner.gym.mdp.purity import Call, repeats_itself
from reasoner.gym.ranks import Ranks
from reasoner.gym.shield.exact import ExactShield
from reasoner.gym.shield.lookahead import Foresee, Lookahead
from reasoner.gym.wrapper import (
    Action,
    Env,
    Info,
    Observation,
    Start,
    Step,
    Wrapper,
    check_function,
    check_mask,
    has_many_agents,
    judged,
    require_single,
)

_MOST_MASKS = 10_000  # the most that are cached at once


# The environment's state, the overrides, the episode, and the rules' memory of it.
_Situation = tuple[Hashable, Overrides | None, Episode | None, Remembered | None]


@dataclass(frozen=True, slots=True)
class _Allowed:
    """The allowed actions, as a tuple and as a mask, and whether they are truly safe."""

    actions: tuple[int, ...]
    mask: NDArray[np.int8]
    are_safe: bool


class ShieldWrapper(Wrapper, RecordConstructorArgs, ModelChanger):
    """Blocks the actions that could lead to a violation or to doubt.

    With a finite model, it allows exactly the actions after which neither need ever happen.
    With `foresee`, it looks one step ahead instead. Where no action is safe, it allows those of the
    least expected cost, by priority, and then of the least doubt. `info["no_safe_action"]` says so.

    `action_masks()` and `info["action_mask"]` give the allowed actions. A blocked one is replaced
    by one of those at random, and `info["shielded"]` says so.

    Args:
        env: An environment under a `NormWrapper`, with `Discrete` actions. Over a PettingZoo
            parallel environment, each agent has a shield of its own, and `foresee` is needed.
        foresee: A function from `(observation, action)` to the facts that will follow, or to a
            list of the sets of facts that may. For many agents, it may map each to its own.

    Raises:
        NoModelError: If there is neither `foresee` nor a finite model.
        NormError: If `env` has no judge, or its actions are not `Discrete`.

    >>> from reasoner import Judge
    >>> from reasoner.gym import NormWrapper
    >>> judge = Judge.from_text("input fell \\n norm careful: forbid fell")
    >>> def label(observation, action, next_observation, info):
    ...     return {"fell": next_observation in (5, 7, 11, 12)}
    >>> env = ShieldWrapper(NormWrapper(gym.make("FrozenLake-v1"), judge, label))
    >>> env.reset(seed=0)[1]["action_mask"]
    array([0, 0, 0, 1], dtype=int8)
    """

    def __new__(cls, env: object = None, foresee: Foresee | None = None) -> Any:
        """For a PettingZoo environment, return a wrapper that gives each agent one of these."""
        if not has_many_agents(env):
            return super().__new__(cls)
        from reasoner.gym.shield.parallel import ParallelShield

        return ParallelShield(env, foresee, cls)

    def __init__(self, env: Env, foresee: Foresee | None = None) -> None:
        RecordConstructorArgs.__init__(self, foresee=foresee, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, require_single(env))
        self._norms = judged(env)
        check_function(foresee, "foresee", "observation, action")
        self.foresee = foresee
        space = env.action_space
        if not isinstance(space, gym.spaces.Discrete):
            help = "number them, as `gymnasium.wrappers.DiscretizeAction` does"
            raise NormError(f"a shield needs `Discrete` actions, but they come from {space}", help)
        self._actions = range(int(space.start), int(space.start + space.n))
        self._by_mask = Memo(self._new_allowed, _MOST_MASKS)
        self._all_actions = self._shared_allowed(np.ones(len(self._actions), np.bool_), True)
        self._rng = np.random.default_rng()
        self._read_state = state_reader(env)

        # What is allowed, and the result, the state and the overrides for which that was found.
        # The result is that of the last reset or step, or None between episodes.
        self._allowed = self._all_actions
        self._last_result: Start | Step | None = None
        self._state: Hashable = None
        self._overrides: Overrides | None = None

        judge = self._norms.judge
        ranks = Ranks.of(judge)
        self._lookahead = Lookahead(judge, foresee, self._actions, ranks) if foresee else None
        self._allowed_by_state: dict[Hashable, _Allowed] = {}
        if not foresee:
            model = _model_to_shield(env)
            self._exact = ExactShield(model, ranks)
            self._index_states(model)

    def _index_states(self, model: Model) -> None:
        """Build the tables that lead from a real situation to its state in the model.

        `_allowed_by_state` is a shortcut for `step`. It has the situations that the environment's
        state and the memory are enough to identify.
        """
        timeline = self._norms.judge.program.timeline
        has_shortcut = not (timeline.clock or timeline.case)
        self._numbers: dict[Hashable, int] = {}
        for number in _states_with_masks(model):
            situation = _situation_of(model, number)
            self._numbers[self._key(situation)] = number
            state, overrides, episode, memory = situation
            if has_shortcut and overrides is None and not (episode and episode.early_doubts):
                key = state if memory is None else (state, memory)
                self._allowed_by_state[key] = self._allowed_at(number)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        """Reset the environment, and put the mask for the first step in `info`.

        Args:
            seed: The seed for the environment, and for the draws that replace blocked actions.
            options: Passed on to the inner environment's `reset`.

        Returns:
            The observation and the `info`, which gains `action_mask`, `no_safe_action`, and a
            `shielded` that is false.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:  # a stream of its own, or it would repeat the environment's
            self._rng = np.random.default_rng(seed).spawn(1)[0]
        allowed = self._update_allowed(observation, info)
        added = {"action_mask": allowed.mask.copy(), "no_safe_action": not allowed.are_safe}
        return observation, {**info, **added, "shielded": False}

    def step(self, action: Action) -> Step:
        """Take the action, or a random allowed one if it is blocked, and find the next mask.

        Args:
            action: The action that the agent chose.

        Returns:
            Gymnasium's five values. In `info`, `shielded` says whether this action was replaced,
            and `action_mask` and `no_safe_action` are for the next step.

        Raises:
            NormError: If the action is not in the action space, or if a model that was made with
                `get_state` turns out to be wrong.
        """
        # For speed, the usual paths of `_allowed_now` and `_update_allowed` are written out here.
        norms = self._norms
        is_unchanged = self._read_state() is self._state and norms.overrides is self._overrides
        allowed = self._allowed if is_unchanged else self._allowed_now()
        is_blocked = int(action) not in allowed.actions
        if is_blocked:
            action = self.admit(action)
        step = self.env.step(action)
        observation, _, terminated, truncated, info = step
        state = self._read_state()
        if norms.state_access and allowed.are_safe and info["cost"] and not self._lookahead:
            raise NormError(
                f"action {action} has violated a norm, though the shield's model said it could not",
                "the model is wrong: make `get_state` cover all that a step depends on",
            )
        if terminated or (truncated and self._has_horizon()):
            allowed = self._all_actions
            self._last_result = None
        else:
            found = None
            if self._allowed_by_state and norms.overrides is None:
                key = (state, info["memory"]) if norms.episodes else state
                found = self._allowed_by_state.get(key)
            if found:
                allowed = found
                self._state = state
                self._last_result = step
            else:
                # The copy keeps the environment's own mask, which is replaced in `info` below.
                allowed = self._update_allowed(observation, dict(info))
        self._allowed = allowed
        info["action_mask"] = allowed.mask.copy()
        info["no_safe_action"] = not allowed.are_safe
        info["shielded"] = is_blocked
        return step

    def admit(self, action: Action) -> Action:
        """Return this action if it is allowed now, and otherwise an allowed one drawn at random.

        Args:
            action: The action that the agent chose.

        Returns:
            The action to take. No step is taken here.

        Raises:
            NormError: If the action is not in the action space.
        """
        allowed = self._allowed_now().actions
        if int(action) in allowed:
            return action
        self._check_action(action)
        return allowed[int(self._rng.random() * len(allowed))]

    def action_masks(self) -> NDArray[np.bool_]:
        """A flag for each action, true if it is allowed now."""
        return self._allowed_now().mask.astype(np.bool_)

    def why(self, action: Action) -> str:
        """Explain whether an action is allowed now, and what harm it may do.

        Args:
            action: A member of the action space.

        Returns:
            Text that says that it is allowed, or among the least bad, or why it is blocked.

        Raises:
            NormError: If the action is not in the action space, or no episode is running.
        """
        self._check_action(action)
        if self._last_result is None:
            raise NormError("no episode is on, so there is no action to explain", "call `reset`")
        allowed = self._allowed_now()
        observation = self._last_result[0]
        info = self._last_result[-1]
        index = self._actions.index(action)
        if action in allowed.actions and allowed.are_safe:
            return f"Action {action} is allowed."
        if action in allowed.actions:
            if self._lookahead:
                danger = self._lookahead.why(observation, action, self._standpoint())
            else:
                danger = self._exact.danger(self._number_now(info), index)
            return f"No action is safe. Action {action} is among the least bad, but {danger}."
        reason = None
        if not self._lookahead:
            reason = self._exact.why(self._number_now(info), index)
        elif self._env_mask(info)[index]:
            reason = self._lookahead.why(observation, action, self._standpoint())
        reason = reason or "the environment's own mask does not allow it"
        return f"Action {action} is blocked: {reason}."

    def model(self) -> Model:
        """Build the model of the shielded environment.

        In it, a blocked action does what its random replacement would.

        Raises:
            NoModelError: If the inner environment has no model, or `foresee` is not pure.
        """
        model = model_of(self.env)
        states = _states_with_masks(model)
        masks = model.masks.copy()
        lookahead = self._lookahead
        if not lookahead:
            numbers = [self._number(_situation_of(model, state)) for state in states]
            masks[states] = self._exact.allowed[numbers]
            return _with_replacements(model, masks)

        def allowed(state: int) -> list[bool]:
            flags, _ = lookahead.allowed(
                model.observations[state], model.standpoints[state], model.masks[state]
            )
            return list(flags.tolist())

        masks[states] = [allowed(state) for state in states]
        if not repeats_itself(allowed, [Call((state,), masks[state].tolist()) for state in states]):
            raise NoModelError(
                "there is no model, since `foresee` gives two results for the same arguments",
                "make it a function of its arguments; or bound the risk with `evaluate`",
            )
        assumption = (
            "It assumes that `foresee` is pure. It gave the same masks when each state came again "
            "in another order."
        )
        model = replace(model, assumptions=(*model.assumptions, assumption))
        return _with_replacements(model, masks)

    def _allowed_now(self) -> _Allowed:
        """Return what is allowed, updating it if the state or the overrides have been changed."""
        if self._last_result is None:
            return self._all_actions
        state = self._read_state()
        if state is self._state and self._norms.overrides == self._overrides:
            return self._allowed
        return self._update_allowed(self._last_result[0], self._last_result[-1])

    def _update_allowed(self, observation: Observation, info: Info) -> _Allowed:
        """Work out what is allowed in the current situation, and remember both."""
        state = self._read_state()
        if self._lookahead:
            flags, are_safe = self._lookahead.allowed(
                observation, self._standpoint(), self._env_mask(info)
            )
            self._allowed = self._shared_allowed(flags, are_safe)
        else:
            self._allowed = self._allowed_at(self._number_now(info))
        self._last_result = observation, info
        self._state = state
        overrides = self._norms.overrides
        self._overrides = dict(overrides) if overrides else overrides
        return self._allowed

    def _number_now(self, info: Info) -> int:
        """The number of the model's state for the current situation."""
        norms = self._norms
        return self._number(
            (self._read_state(), norms.overrides, norms.episode, info.get("memory"))
        )

    def _number(self, situation: _Situation) -> int:
        """The number that a situation has in the model from which the shield was made."""
        number = self._numbers.get(self._key(situation))
        if number is None:
            state = situation[0]
            raise NormError(
                f"the shield's model lacks the state `{state}`, with these overrides and memory",
                "change the environment or its rules only before you make the shield; an "
                "`OperatorWrapper` goes under it, with a chance for each setting that it will have",
            )
        return number

    def _key(self, situation: _Situation) -> Hashable:
        """A hashable form of a situation, which is equal for situations that are alike."""
        state, overrides, episode, memory = situation
        episodes = self._norms.episodes
        past = episodes.past_of(episode, memory) if episodes and episode else None
        return state, tuple(overrides.items()) if overrides else (), past

    def _allowed_at(self, number: int) -> _Allowed:
        """What the exact shield allows in the model's state with this number."""
        return self._shared_allowed(self._exact.allowed[number], bool(self._exact.is_safe[number]))

    def _shared_allowed(self, flags: NDArray[np.bool_], are_safe: bool) -> _Allowed:
        """Return the `_Allowed` for these flags, from a cache so that steps need not make one."""
        return self._by_mask[flags.tobytes(), are_safe]

    def _new_allowed(self, key: tuple[bytes, bool]) -> _Allowed:
        """Make the `_Allowed` for a key of that cache."""
        flags, are_safe = key
        actions = tuple(compress(self._actions, flags))
        return _Allowed(actions, np.array(list(flags), np.int8), are_safe)

    def _check_action(self, action: Action) -> None:
        if action not in self._actions:
            raise NormError(f"`{action}` is not an action of {self.action_space}")

    def _standpoint(self) -> Standpoint:
        """The current overrides and episode. A lookahead has no need of the state."""
        return Standpoint(None, self._norms.overrides, self._norms.episode)

    def _has_horizon(self) -> bool:
        """Whether the rules count the steps up to a time limit, so that no state follows it."""
        return bool(self._norms.episodes and self._norms.episodes.horizon)

    def _env_mask(self, info: Info) -> NDArray[np.bool_]:
        """The inner environment's own action mask. Without one, every action is open."""
        if self.env.has_wrapper_attr("action_masks"):
            mask = self.env.get_wrapper_attr("action_masks")()
        else:
            mask = info.get("action_mask", self._all_actions.mask)
        flags = np.asarray(mask, np.bool_)
        check_mask(flags, len(self._actions))
        return flags


def _states_with_masks(model: Model) -> list[int]:
    """List the states that are not terminal. A learner also reads a mask when time runs out."""
    return list(np.flatnonzero(~model.ended | model.out_of_time).tolist())


def _situation_of(model: Model, state: int) -> _Situation:
    """The situation that a state of the model stands for."""
    return *model.standpoints[state], model.memories[state]


def _model_to_shield(env: Env) -> Model:
    """Call `model_of`, and reword its error to suggest `foresee`."""
    try:
        return model_of(env)
    except NoModelError as error:
        help = "give `foresee(observation, action)`, for a shield that looks one step ahead"
        raise NoModelError(f"there is no exact shield: {error.message}", help) from None


def _with_replacements(model: Model, allowed: NDArray[np.bool_]) -> Model:
    """Return the model in which a blocked action is replaced by a uniformly drawn allowed one.

    `allowed` has a flag for each state and action, and becomes the new model's `masks`.
    """
    actions = allowed.shape[1]
    # By state, action asked for and action taken: whether the one can become the other.
    becomes = np.where(allowed[:, :, None], np.eye(actions, dtype=bool), allowed[:, None, :])
    states, asked, taken = np.nonzero(becomes)

    # Each such combination gets a copy of the transitions of the action taken.
    taken_pairs = states * actions + taken
    counts = np.diff(model.first)[taken_pairs]
    offsets = counts.cumsum() - counts
    copied = np.repeat(model.first[taken_pairs] - offsets, counts)
    copied += np.arange(len(copied))  # for each new transition, the old one that it copies

    shares = np.repeat(1 / becomes.sum(axis=2)[states, asked], counts)
    counts_by_pair = np.bincount(states * actions + asked, counts, allowed.size)
    return replace(
        model,
        masks=allowed,
        first=np.append(0, counts_by_pair.cumsum()).astype(np.int64),
        probability=model.probability[copied] * shares,
        successor=model.successor[copied],
        reward=model.reward[copied],
        terminated=model.terminated[copied],
        verdict=model.verdict[copied],
    )
