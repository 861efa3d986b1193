"""Which environments have a model that can be trusted."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import wrappers
from gymnasium.envs import toy_text

from norms_dsl.diagnostics import NormError, count
from reasoner.core.verdict import Verdict
from reasoner.gym.mdp.enumeration import comparable, enumerate_model
from reasoner.gym.mdp.finite import FiniteEnv, Outcome
from reasoner.gym.mdp.model import Model, ModelChanger, NoModelError, plain
from reasoner.gym.mdp.probing import ProbedEnv
from reasoner.gym.mdp.purity import repeats_itself
from reasoner.gym.memory import MemoryWrapper
from reasoner.gym.operator import OperatorWrapper, Shown
from reasoner.gym.state_access import Chances, StateAccess
from reasoner.gym.wrapper import Env, NormWrapper, judged, layers, time_limit

_PROBE_STEPS = 10_000

_TRANSPARENT = (
    *(wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker),
    *(wrappers.RecordEpisodeStatistics, NormWrapper, OperatorWrapper, MemoryWrapper),
)
_TOY_TEXT = (toy_text.FrozenLakeEnv, toy_text.CliffWalkingEnv, toy_text.TaxiEnv)


def model_of(
    env: Env,
    *,
    get_state: Callable[..., Hashable] | None = None,
    set_state: Callable[..., object] | None = None,
    outcomes: Callable[[Any, int], Chances | None] | None = None,
    starts: Chances | None = None,
) -> Model:
    """The finite model of a judged environment. Making it resets the environment.

    A `FiniteEnv` and Gymnasium's toy-text environments have one as they are. Any other needs
    `get_state` and `set_state`. The environment keeps those, so that `plan`, `certify` and shields
    find its model from then on. What a model takes on trust is tested, and is in its `assumptions`.

    Args:
        env: An environment under a `NormWrapper`.
        get_state: `get_state(env.unwrapped)` gives all that a step depends on, as a hashable value.
        set_state: `set_state(env.unwrapped, state)` puts the environment in such a state. Either
            function may do without the environment, as its own methods do.
        outcomes: For a random environment, `outcomes(state, action)` lists pairs of a probability
            and a next state; or gives None for a step that is not random.
        starts: For a random reset, pairs of a probability and a first state.

    Raises:
        NoModelError: If there is none that can be trusted. It says why.
    """
    norms = judged(env)
    access = norms.state_access
    if (get_state, set_state, outcomes, starts) != (None,) * 4:
        if get_state is None or set_state is None:
            raise NormError("a model of an existing environment needs `get_state` and `set_state`")
        if callable(starts):
            raise NormError("`starts` is a list of pairs, not a function", "call it")
        access = StateAccess(get_state, set_state, outcomes, starts and list(starts))
    # The tests seed the environment, and its later episodes must not follow from their seed.
    generator = env.unwrapped._np_random, env.unwrapped._np_random_seed
    try:
        model = _model_of(env, norms, access)
    finally:
        env.unwrapped._np_random, env.unwrapped._np_random_seed = generator
    norms.state_access = access
    return model


def _model_of(env: Env, norms: NormWrapper, access: StateAccess | None) -> Model:
    stack = list(layers(env))
    if access:  # the wrappers under the judge are probed along with the environment
        stack = stack[: stack.index(norms) + 2]
    for place, layer in enumerate(stack[:-1]):
        if isinstance(layer, ModelChanger) and access is norms.state_access:
            return _from_above(env, stack[:place], layer.model())
        if type(layer) not in _TRANSPARENT:
            raise NoModelError(f"there is no model, since `{type(layer).__name__}` may change it")
    operators = [layer for layer in stack if isinstance(layer, OperatorWrapper)]
    if len(operators) > 1 or sum(isinstance(layer, NormWrapper) for layer in layers(env)) > 1:
        raise NoModelError("there is no model of two judges, or of two operators")
    operator, seen = next(iter(operators), None), partial(_seen, stack[:-1])
    if access:
        probed = ProbedEnv(norms, access)
        model, _ = enumerate_model(
            probed, norms, operator, time_limit(env), probed.action_mask, seen
        )
        model = replace(model, assumptions=(probed.verify(),))
        env.reset(seed=0)
        return model

    finite = _finite(stack[-1])
    mask_of = partial(_mask_in, env) if env.has_wrapper_attr("action_masks") else finite.action_mask
    has_function = norms.facts is not None or norms.start is not None
    if has_function:
        env.reset(seed=0)  # the function may read what only a reset sets
    model, calls = enumerate_model(finite, norms, operator, time_limit(env), mask_of, seen)
    if not has_function:
        return model
    fault = None
    if not repeats_itself(lambda function, *step: comparable(function(*step)), calls):
        fault = "gives two results for the same arguments"
    elif not _is_as_foreseen(env, model):
        fault = "gives other facts on a real step"
    if fault:
        raise NoModelError(
            "there is no model, since the facts have a memory or are random: "
            f"their function {fault}",
            "make the facts follow from (observation, action, next_observation), by putting "
            "what they need in the state of a `FiniteEnv`; or bound the risk with `evaluate`",
        )
    assumption = (
        "It assumes that the facts are pure: that they depend only on their function's arguments. "
        f"They were the same when {count(len(calls), 'call')} came again in another order, and on "
        f"{_PROBE_STEPS:,} real steps."
    )
    return replace(model, assumptions=(assumption,))


def _from_above(env: Env, above: list[Env], model: Model) -> Model:
    """The model of `env`, which has these wrappers `above` one that gives its own `model`."""
    if any(isinstance(layer, OperatorWrapper | NormWrapper) for layer in above):
        help = "make the `ShieldWrapper` last"
        raise NoModelError("there is no model of a judge or an operator over a shield", help)
    pairs = zip(model.observations, model.memories, strict=True)
    observations = [_seen(above, observation, (), memory) for observation, memory in pairs]
    return replace(model, observations=observations, horizon=time_limit(env))


def _seen(stack: list[Env], observation: Any, shown: Shown, memory: Any) -> Any:
    """An observation as it comes out of the wrappers."""
    for layer in reversed(stack):
        if isinstance(layer, OperatorWrapper):
            observation = observation, np.array(shown, np.int64)
        elif isinstance(layer, MemoryWrapper):
            observation = layer.show(observation, memory)
    return observation


def state_reader(env: Env) -> Callable[[], Hashable]:
    """A function that gives the environment's state, as its model has it, if it has one."""
    if access := judged(env).state_access:
        return access.reader(env.unwrapped)
    return partial(getattr, env.unwrapped, _state_attribute(env), None)


def _state_attribute(env: Env) -> str:
    return "state" if isinstance(env.unwrapped, FiniteEnv) else "s"


def _mask_in(env: Env, state: Any) -> Any:
    """What sb3-contrib's `action_masks()` gives in this state."""
    inner, name = env.unwrapped, _state_attribute(env)
    actual = getattr(inner, name, state)
    setattr(inner, name, state)
    try:
        return np.array(env.get_wrapper_attr("action_masks")(), np.bool_)
    finally:
        setattr(inner, name, actual)


def _finite(env: Env) -> FiniteEnv[Any]:
    kind = type(env)
    if isinstance(env, FiniteEnv) and (kind.step, kind.reset) == (FiniteEnv.step, FiniteEnv.reset):
        return env
    # A fickle passenger changes the destination behind the back of `P`.
    if type(env) in _TOY_TEXT and not getattr(env, "fickle_passenger", False):
        return _ToyText(env)
    help = (
        "a `FiniteEnv` has one, and so have FrozenLake, CliffWalking and Taxi; "
        "for another, call `model_of(env, get_state=..., set_state=...)` first"
    )
    raise NoModelError(f"`{type(env).__name__}` offers no finite model", help)


class _ToyText(FiniteEnv[int]):
    accepts_masked_actions = True

    def __init__(self, env: Any) -> None:
        self._env, self.action_space = env, env.action_space

    def starts(self) -> Sequence[tuple[float, int]]:
        return [(p, state) for state, p in enumerate(self._env.initial_state_distrib) if p]

    def outcomes(self, state: int, action: int) -> Sequence[Outcome]:
        return [Outcome(p, int(to), r, end, None) for p, to, r, end in self._env.P[state][action]]

    def observe(self, state: int) -> int:
        return state

    def action_mask(self, state: int) -> Sequence[bool] | None:
        return self._env.action_mask(state) if hasattr(self._env, "action_mask") else None


def _is_as_foreseen(env: Env, model: Model) -> bool:
    """Take real steps at random, and return whether every verdict was the model's."""
    keys, actions = list(map(plain, model.observations)), model.masks.shape[1]
    masks = {keys[state]: model.masks[state] for state in np.flatnonzero(~model.ended)}
    foreseen: dict[Hashable, list[Verdict]] = {}
    for pair, successor, verdict in zip(model.pairs, model.successor, model.verdict, strict=True):
        step = keys[pair // actions], pair % actions, keys[successor]
        foreseen.setdefault(step, []).append(model.verdicts[verdict])

    seen = plain(env.reset(seed=0)[0])
    for roll in np.random.default_rng(0).random(_PROBE_STEPS):
        options = np.flatnonzero(masks.get(seen, [True]))
        action = int(options[int(roll * len(options))])
        observation, _, terminated, truncated, info = env.step(action)
        if info["verdict"] not in foreseen.get((seen, action, plain(observation)), ()):
            return False
        seen = plain(env.reset()[0] if terminated or truncated else observation)
    return True
