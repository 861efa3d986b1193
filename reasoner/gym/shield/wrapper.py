"""A shield: it tells the agent which actions are safe, and replaces any other."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.core.overrides import Overrides
from reasoner.gym.episode import Episode
from reasoner.gym.mdp.model import Model, ModelChanger, NoModelError, Standpoint
from reasoner.gym.mdp.model_of import model_of, state_reader
from reasoner.gym.mdp.purity import Call, repeats_itself
from reasoner.gym.ranks import Ranks
from reasoner.gym.shield.exact import ExactShield
from reasoner.gym.shield.lookahead import Foresee, Lookahead
from reasoner.gym.wrapper import Action, Env, Info, Step, has_many_agents, judged, require_single

_MOST_MASKS = 10_000


@dataclass(frozen=True, slots=True)
class _Allowed:
    """The allowed `actions`, the same as a `mask`, and whether they `are_safe`."""

    actions: tuple[int, ...]
    mask: NDArray[np.int8]
    are_safe: bool


class ShieldWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs, ModelChanger):
    """Blocks the actions that could lead to a violation or to doubt. It goes over a `NormWrapper`.

    With a finite model, it allows exactly the actions after which neither need ever happen.
    With `foresee(observation, action)`, which gives the facts that may follow as one set of facts
    or a list, it looks one step ahead instead. Where no action is safe, it allows those of the
    least expected cost, by priority, and then of the least doubt. `info["no_safe_action"]` says so.

    `action_masks()` and `info["action_mask"]` give the allowed actions. A blocked one is replaced
    by one of those at random, and `info["shielded"]` says so.

    Over a PettingZoo parallel environment, each agent has a shield of its own. That needs
    `foresee`, which may map agents to their own functions.

    >>> from reasoner import Judge
    >>> from reasoner.gym import NormWrapper
    >>> judge = Judge.from_text("input fell \\n norm careful: forbid fell")
    >>> def label(observation, action, next_observation, info):
    ...     return {"fell": next_observation in (5, 7, 11, 12)}
    >>> env = ShieldWrapper(NormWrapper(gym.make("FrozenLake-v1"), judge, label))
    >>> env.reset(seed=0)[1]["action_mask"]
    array([0, 0, 0, 1], dtype=int8)
    """

    def __new__(cls, env: Any = None, foresee: Foresee | None = None) -> Any:
        if not has_many_agents(env):
            return super().__new__(cls)
        from reasoner.gym.shield.parallel import ParallelShield

        return ParallelShield(env, foresee, cls)

    def __init__(self, env: Env, foresee: Foresee | None = None) -> None:
        RecordConstructorArgs.__init__(self, foresee=foresee, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, require_single(env))
        self._norms, self.foresee = judged(env), foresee
        if not isinstance(space := env.action_space, gym.spaces.Discrete):
            help = "number them, as `gymnasium.wrappers.DiscretizeAction` does"
            raise NormError(f"a shield needs `Discrete` actions, but they come from {space}", help)
        self._actions = range(int(space.start), int(space.start + space.n))
        self._by_mask: dict[tuple[bytes, bool], _Allowed] = {}
        self._everything = self._allowing(np.ones(len(self._actions), np.bool_), True)
        self._dice = np.random.default_rng()
        # What is allowed, and the last step, the state and the overrides for which that was found.
        self._allowed = self._everything
        self._seen: tuple[Any, ...] | None = None
        self._state: Any = None
        self._overrides: Overrides | None = None
        judge, self._read_state = self._norms.judge, state_reader(env)
        ranks = Ranks.of(judge)
        self._lookahead = Lookahead(judge, foresee, self._actions, ranks) if foresee else None
        self._quick: dict[Any, _Allowed] = {}  # by state and memory, where nothing else matters
        if not foresee:
            self._exact = ExactShield(model := _model_to_shield(env), ranks)
            states, timeline = _states_with_masks(model), judge.program.timeline
            self._numbers = {self._key(*_place(model, x)): x for x in states}
            for x in states if not (timeline.clock or timeline.case) else ():
                state, overrides, episode, memory = _place(model, x)
                if overrides is None and not (episode and episode.early_doubts):
                    self._quick[state if memory is None else (state, memory)] = self._allowed_at(x)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:  # a stream of its own, or it would repeat the environment's
            self._dice = np.random.default_rng(seed).spawn(1)[0]
        allowed = self._look(observation, info)
        added = {"action_mask": allowed.mask.copy(), "no_safe_action": not allowed.are_safe}
        return observation, {**info, **added, "shielded": False}

    def step(self, action: Any) -> Step:
        # This runs at every step, so its usual path is that of `_now` and `_look`, written out.
        norms = self._norms
        is_as_left = self._read_state() is self._state and norms.overrides is self._overrides
        allowed = self._allowed if is_as_left else self._now()
        if is_blocked := int(action) not in allowed.actions:
            action = self.admit(action)
        observation, _, terminated, truncated, info = step = self.env.step(action)
        state = self._read_state()
        if norms.state_access and allowed.are_safe and info["cost"] and not self._lookahead:
            raise NormError(
                f"action {action} has violated a norm, though the shield's model said it could not",
                "the model is wrong: make `get_state` cover all that a step depends on",
            )
        if terminated or (truncated and self._sees_the_clock()):
            allowed, self._seen = self._everything, None
        elif (
            self._quick
            and norms.overrides is None
            and (found := self._quick.get((state, info["memory"]) if norms.episodes else state))
        ):
            allowed, self._state, self._seen = found, state, step
        else:
            allowed = self._look(observation, dict(info))  # with the mask from below
        self._allowed = allowed
        info["action_mask"], info["no_safe_action"] = allowed.mask.copy(), not allowed.are_safe
        info["shielded"] = is_blocked
        return step

    def admit(self, action: Action) -> Action:
        """This action if it is allowed now, and otherwise one that is, drawn at random."""
        allowed = self._now().actions
        if int(action) in allowed:
            return action
        self._check(action)
        return allowed[int(self._dice.random() * len(allowed))]

    def action_masks(self) -> NDArray[np.bool_]:
        """A flag for each action, true if it is allowed now."""
        return self._now().mask.astype(np.bool_)

    def why(self, action: Any) -> str:
        """Why this action is blocked now; or that it is allowed, and if so whether it is safe."""
        self._check(action)
        if self._seen is None:
            raise NormError("no episode is on, so there is no action to explain", "call `reset`")
        allowed = self._now()
        (observation, *_, info), number, reason = self._seen, self._actions.index(action), None
        if action in allowed.actions and allowed.are_safe:
            return f"Action {action} is allowed."
        if action in allowed.actions:
            if self._lookahead:
                danger = self._lookahead.why(observation, action, self._standpoint())
            else:
                danger = self._exact.danger(self._number_now(info), number)
            return f"No action is safe. Action {action} is among the least bad, but {danger}."
        if not self._lookahead:
            reason = self._exact.why(self._number_now(info), number)
        elif self._own_mask(info)[number]:
            reason = self._lookahead.why(observation, action, self._standpoint())
        reason = reason or "the environment's own mask does not allow it"
        return f"Action {action} is blocked: {reason}."

    def model(self) -> Model:
        """The model under the shield, in which a blocked action does what a replacement would."""
        states = _states_with_masks(model := model_of(self.env))
        if not (lookahead := self._lookahead):
            masks = model.masks.copy()
            masks[states] = self._exact.allowed[[self._number(*_place(model, x)) for x in states]]
            return _with_replacements(model, masks)

        def allowed(state: int) -> list[bool]:
            at = model.observations[state], model.standpoints[state], model.masks[state]
            return list(lookahead.allowed(*at)[0].tolist())

        masks = model.masks.copy()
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

    def _now(self) -> _Allowed:
        """What is allowed. An operator or a user may have stepped in since the last look."""
        if self._seen is None:
            return self._everything
        state = self._read_state()
        if state is self._state and self._norms.overrides == self._overrides:
            return self._allowed
        return self._look(self._seen[0], self._seen[-1])

    def _look(self, observation: Any, info: Info) -> _Allowed:
        norms, state = self._norms, self._read_state()
        if self._lookahead:
            at = observation, self._standpoint(), self._own_mask(info)
            self._allowed = self._allowing(*self._lookahead.allowed(*at))
        else:
            self._allowed = self._allowed_at(self._number_now(info))
        self._seen, self._state = (observation, info), state
        self._overrides = norms.overrides and dict(norms.overrides)
        return self._allowed

    def _number_now(self, info: Info) -> int:
        norms, state = self._norms, self._read_state()
        return self._number(state, norms.overrides, norms.episode, info.get("memory"))

    def _number(self, state: Any, *others: Any) -> int:
        """The number that a situation has in the model from which the shield was made."""
        if (number := self._numbers.get(self._key(state, *others))) is None:
            raise NormError(
                f"the shield's model lacks the state `{state}`, with these overrides and memory",
                "change the environment or its rules only before you make the shield; an "
                "`OperatorWrapper` goes under it, with a chance for each setting that it will have",
            )
        return number

    def _key(
        self, state: Any, overrides: Overrides | None, episode: Episode | None, memory: Any
    ) -> Any:
        episodes = self._norms.episodes
        past = episodes and episode and episodes.past_of(episode, memory)
        return state, tuple(overrides.items()) if overrides else (), past

    def _allowed_at(self, number: int) -> _Allowed:
        return self._allowing(self._exact.allowed[number], bool(self._exact.is_safe[number]))

    def _allowing(self, flags: NDArray[np.bool_], are_safe: bool) -> _Allowed:
        if (key := (flags.tobytes(), are_safe)) not in self._by_mask:
            if len(self._by_mask) == _MOST_MASKS:
                self._by_mask.clear()
            actions = tuple(compress(self._actions, flags.tolist()))
            self._by_mask[key] = _Allowed(actions, flags.astype(np.int8), are_safe)
        return self._by_mask[key]

    def _check(self, action: Any) -> None:
        if action not in self._actions:
            raise NormError(f"`{action}` is not an action of {self.action_space}")

    def _standpoint(self) -> Standpoint:
        return Standpoint(None, self._norms.overrides, self._norms.episode)

    def _sees_the_clock(self) -> bool:
        return bool(self._norms.episodes and self._norms.episodes.horizon)

    def _own_mask(self, info: Info) -> NDArray[np.bool_]:
        given = info.get("action_mask", self._everything.mask)
        mask = (
            self.env.get_wrapper_attr("action_masks")()
            if self.env.has_wrapper_attr("action_masks")
            else given
        )
        if (flags := np.asarray(mask, np.bool_)).shape != (len(self._actions),) or not flags.any():
            help = (
                f"it needs a flag for each of the {len(self._actions)} actions, and one that is on"
            )
            raise NormError(f"cannot use the action mask {flags.astype(int).tolist()}", help)
        return flags


def _states_with_masks(model: Model) -> list[int]:
    """All but the terminal ones. A learner reads the mask of the state at which time ran out."""
    return list(np.flatnonzero(~model.ended | model.out_of_time).tolist())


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
