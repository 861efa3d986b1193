"""A shield: it tells the agent which actions are safe, and replaces any other."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.core.overrides import Overrides
from reasoner.core.priorities.order import Priorities
from reasoner.gym.mdp.model import Model, ModelChanger, NoModelError, Standpoint
from reasoner.gym.mdp.model_of import model_of, state_attribute
from reasoner.gym.mdp.purity import Watch
from reasoner.gym.shield.exact import ExactShield
from reasoner.gym.shield.lookahead import Foresee, Lookahead
from reasoner.gym.wrapper import Env, Info, Step, judged

Flags = NDArray[np.int8]


class ShieldWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs, ModelChanger):
    """Blocks the actions that could lead to a violation. It goes over a `NormWrapper`.

    With a finite model, it allows exactly the actions after which no violation need ever happen.
    With `foresee(observation, action)`, which gives the facts that may follow as one set of facts
    or a list, it looks one step ahead instead. Where no action is safe, it allows those of the
    least expected cost, by priority.

    `action_masks()` and `info["action_mask"]` give the allowed actions. A blocked one is replaced
    by one of those at random, and `info["shielded"]` says so.

    >>> from reasoner import Judge
    >>> from reasoner.gym import NormWrapper
    >>> judge = Judge.from_text("input fell \\n norm careful: forbid fell")
    >>> def label(observation, action, next_observation, info):
    ...     return {"fell": next_observation in (5, 7, 11, 12)}
    >>> env = ShieldWrapper(NormWrapper(gym.make("FrozenLake-v1"), judge, label))
    >>> env.reset(seed=0)[1]["action_mask"]
    array([0, 0, 0, 1], dtype=int8)
    """

    def __init__(self, env: Env, foresee: Foresee | None = None) -> None:
        RecordConstructorArgs.__init__(self, foresee=foresee, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, env)
        self._norms, self._inner, self.foresee = judged(env), env.unwrapped, foresee
        if not isinstance(space := env.action_space, gym.spaces.Discrete):
            help = "number them, as `gymnasium.wrappers.DiscretizeAction` does"
            raise NormError(f"a shield needs `Discrete` actions, but they come from {space}", help)
        self._actions = range(int(space.start), int(space.start + space.n))
        self._everything = np.ones(len(self._actions), np.int8)
        self._dice, self._has_own_masks = (
            np.random.default_rng(),
            env.has_wrapper_attr("action_masks"),
        )
        self._seen: tuple[Any, Info] | None = None  # the last observation, while an episode is on
        self._foreseen: tuple[Any, Overrides, Flags] | None = None
        judge, self._attribute = self._norms.judge, state_attribute(env)
        ranks = Priorities.of_program(judge.program).ranks
        self._lookahead = foresee and Lookahead(judge, foresee, self._actions, ranks)
        if not foresee:
            self._exact = ExactShield(model := _model_to_shield(env), ranks)
            self._flags = list(self._exact.allowed.astype(np.int8))
            states = np.flatnonzero(~model.ended).tolist()
            self._states = {self._key(*_place(model, x)): x for x in states}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self._seen = self.env.reset(seed=seed, options=options)
        if seed is not None:  # a stream of its own, or it would repeat the environment's
            self._dice = np.random.default_rng(seed).spawn(1)[0]
        return observation, {**info, "action_mask": self._allowed().copy(), "shielded": False}

    def step(self, action: Any) -> Step:
        if (number := int(action) - self._actions.start) not in range(len(self._actions)):
            raise NormError(f"`{action}` is not an action of {self.action_space}")
        if is_blocked := not (allowed := self._allowed())[number]:
            others = allowed.nonzero()[0]
            action = self._actions[others[int(self._dice.random() * len(others))]]
        observation, reward, terminated, truncated, info = self.env.step(action)
        is_over = terminated or (truncated and self._sees_the_clock())
        self._seen = None if is_over else (observation, info)
        info = {**info, "action_mask": self._allowed().copy(), "shielded": is_blocked}
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """A flag for each action, true if it is allowed now."""
        return self._allowed().astype(np.bool_)

    def why(self, action: Any) -> str:
        """Why this action is blocked now, or else that it is allowed."""
        if action not in self._actions:
            raise NormError(f"`{action}` is not an action of {self.action_space}")
        if self._seen is None:
            raise NormError("no episode is on, so there is no action to explain", "call `reset`")
        if self._allowed()[number := self._actions.index(action)]:
            return f"Action {action} is allowed."
        if not self._own_mask(self._seen[1])[number]:
            reason = "the environment's own mask does not allow it"
        elif self._lookahead:
            reason = self._lookahead.why(self._seen[0], action, self._standpoint())
        else:
            reason = self._exact.why(self._present_state(self._seen[1]), number)
        return f"Action {action} is blocked: {reason}."

    def model(self) -> Model:
        """The model under the shield, in which a blocked action does what a replacement would."""
        states = np.flatnonzero(~(model := model_of(self.env)).ended).tolist()
        if not (lookahead := self._lookahead):
            masks, own = model.masks.copy(), (self._state(*_place(model, x)) for x in states)
            masks[states] = [self._flags[state] for state in own]
            return _with_replacements(model, masks)

        def allowed(state: int) -> list[bool]:
            at = model.observations[state], model.standpoints[state], model.masks[state]
            return list(lookahead.allowed(*at).tolist())

        watch, masks = Watch(self.foresee, self.env), model.masks.copy()
        masks[states] = [allowed(state) for state in states]
        if fault := watch.impurity(allowed, [((x,), masks[x].tolist()) for x in states]):
            help = "make it a function of its arguments; or bound the risk with `evaluate`"
            raise NoModelError(f"there is no model, since `foresee` {fault}", help)
        return _with_replacements(model, masks)

    def _allowed(self) -> Flags:
        if (seen := self._seen) is None:
            return self._everything
        if not self._lookahead:
            return self._flags[self._present_state(seen[1])]  # type: ignore[no-any-return]
        overrides, known = self._norms.overrides or {}, self._foreseen
        if known is None or known[0] is not seen or known[1] != overrides:
            flags = self._lookahead.allowed(seen[0], self._standpoint(), self._own_mask(seen[1]))
            self._foreseen = known = seen, dict(overrides), flags.astype(np.int8)
        return known[2]

    def _present_state(self, info: Info) -> int:
        norms, state = self._norms, getattr(self._inner, self._attribute)
        return self._state(state, norms.overrides, norms.monitor, info.get("memory"))

    def _state(self, state: Any, overrides: Overrides | None, monitor: Any, memory: Any) -> int:
        """The number that this situation has in the model from which the shield was made."""
        try:
            return self._states[self._key(state, overrides, monitor, memory)]
        except KeyError:
            raise NormError(
                f"the shield's model lacks the state `{state}`, with these overrides and memory",
                "change the environment or its rules only before you make the shield; an "
                "`OperatorWrapper` goes under it, with a chance for each setting that it will have",
            ) from None

    def _key(self, state: Any, overrides: Overrides | None, monitor: Any, memory: Any) -> Hashable:
        episodes = self._norms.episodes
        past = episodes and episodes.past_of(monitor, memory)
        return state, tuple(overrides.items()) if overrides else (), past

    def _standpoint(self) -> Standpoint:
        return Standpoint(None, self._norms.overrides, self._norms.monitor)

    def _sees_the_clock(self) -> bool:
        return bool(self._norms.episodes and self._norms.episodes.horizon)

    def _own_mask(self, info: Info) -> NDArray[np.bool_]:
        given = info.get("action_mask", self._everything)
        mask = self.env.get_wrapper_attr("action_masks")() if self._has_own_masks else given
        if (flags := np.asarray(mask, np.bool_)).shape != self._everything.shape or not flags.any():
            help = (
                f"it needs a flag for each of the {len(self._actions)} actions, and one that is on"
            )
            raise NormError(f"cannot use the action mask {flags.astype(int).tolist()}", help)
        return flags


def _place(model: Model, state: int) -> tuple[Any, Any, Any, Any]:
    return *model.standpoints[state], model.memories[state]


def _model_to_shield(env: Env) -> Model:
    try:
        return model_of(env)
    except NoModelError as error:
        help = "give `foresee(observation, action)`, for a shield that looks one step ahead"
        raise NoModelError(f"there is no exact shield: {error.message}", help) from None


def _with_replacements(model: Model, allowed: NDArray[np.bool_]) -> Model:
    """The model in which each blocked action has the transitions of all the allowed ones."""
    sizes, actions = np.diff(model.first), allowed.shape[1]
    taken = np.where(allowed[:, :, None], np.eye(actions, dtype=bool), allowed[:, None, :])
    states, asked, done = np.nonzero(taken)
    sources = states * actions + done
    counts = sizes[sources]
    steps = np.repeat(model.first[sources] - (counts.cumsum() - counts), counts)
    steps += np.arange(len(steps))
    shares = np.repeat(1 / taken.sum(axis=2)[states, asked], counts)
    totals = np.bincount(states * actions + asked, counts, allowed.size)
    columns = ("successor", "reward", "terminated", "verdict")
    return replace(
        model,
        masks=allowed,
        first=np.append(0, totals.cumsum()).astype(np.int64),
        probability=model.probability[steps] * shares,
        **{name: getattr(model, name)[steps] for name in columns},
    )
