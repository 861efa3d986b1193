"""Deciding whether an environment has a finite model that can be trusted, and building it.

The model must describe what the agent meets through all the wrappers. So each wrapper has to be
one whose effect is known, and any function of the user's that the model rests on is tested.

`StateAccess` holds the user's `get_state` and `set_state`. To *probe* is to find the transitions by
setting each state and stepping from it. A `ModelChanger`, such as a shield, is a wrapper that gives
its own model. An *operator* overrides norms at random, and its *switches* are the settings that it
adds to the observation.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import wrappers
from gymnasium.envs import toy_text

from norms_dsl.diagnostics import NormError, count
from reasoner.core.verdict import Verdict
from reasoner.gym.episode import Remembered
from reasoner.gym.mdp.enumeration import comparable, enumerate_model
from reasoner.gym.mdp.finite import FiniteEnv, Outcome
from reasoner.gym.mdp.model import Model, ModelChanger, NoModelError, plain
from reasoner.gym.mdp.probing import ProbedEnv
from reasoner.gym.mdp.purity import Call, repeats_itself
from reasoner.gym.memory import MemoryWrapper
from reasoner.gym.operator import OperatorWrapper, Switches
from reasoner.gym.state_access import Chances, StateAccess
from reasoner.gym.wrapper import (
    Env,
    Mask,
    Observation,
    SingleNormWrapper,
    check_function,
    is_our_wrapper,
    judged,
    layers,
    time_limit,
)

_PROBE_STEPS = 10_000  # the real steps on which a facts function is compared with the model

_KNOWN_GYMNASIUM_WRAPPERS = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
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
    """Build the finite model of a judged environment. This may reset the environment.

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

    Returns:
        Every state that an episode can reach, and every transition with its verdict.

    Raises:
        NoModelError: If there is no model that can be trusted. The message says why.
    """
    norms = judged(env)
    access = norms.state_access
    if any(given is not None for given in (get_state, set_state, outcomes, starts)):
        if get_state is None or set_state is None:
            raise NormError("a model of an existing environment needs `get_state` and `set_state`")
        if callable(starts):
            raise NormError("`starts` is a list of pairs, not a function", "call it")
        if starts is not None and not isinstance(starts, Iterable):
            help = "each pair has the probability first, and then the state"
            raise NormError(f"`starts` is a list of pairs, not a `{type(starts).__name__}`", help)
        check_function(outcomes, "outcomes", "state, action")
        access = StateAccess(get_state, set_state, outcomes, starts and list(starts))
    # The tests seed the environment, and its later episodes must not follow from their seed.
    generator = env.unwrapped._np_random, env.unwrapped._np_random_seed
    try:
        model = _model_of(env, norms, access)
    finally:
        env.unwrapped._np_random, env.unwrapped._np_random_seed = generator
    norms.state_access = access
    return model


def _model_of(env: Env, norms: SingleNormWrapper, access: StateAccess | None) -> Model:
    """Check the wrappers, and build the model: by probing if there is `access` to the state."""
    stack = list(layers(env))
    if access:  # the wrappers under the judge are probed along with the environment
        stack = stack[: stack.index(norms) + 2]
    *outer_layers, innermost = stack
    for depth, layer in enumerate(outer_layers):
        if isinstance(layer, ModelChanger) and access is norms.state_access:
            return _model_through(env, stack[:depth], layer.model())
        if not _has_known_effect(layer):
            raise NoModelError(f"there is no model, since `{type(layer).__name__}` may change it")
    operators = [layer for layer in stack if isinstance(layer, OperatorWrapper)]
    if len(operators) > 1 or sum(isinstance(layer, SingleNormWrapper) for layer in layers(env)) > 1:
        raise NoModelError("there is no model of two judges, or of two operators")
    operator = operators[0] if operators else None
    observe = partial(_observation_through, outer_layers)
    horizon = time_limit(env)

    if access:
        probed = ProbedEnv(norms, access)
        model, _ = enumerate_model(probed, norms, operator, horizon, probed.action_mask, observe)
        model = replace(model, assumptions=(probed.verify(),))
        env.reset(seed=0)
        return model

    finite = _as_finite(innermost)
    mask_of = partial(_mask_in, env) if env.has_wrapper_attr("action_masks") else finite.action_mask
    has_function = norms.facts is not None or norms.start is not None
    if has_function:
        env.reset(seed=0)  # the function may read what only a reset sets
    model, calls = enumerate_model(finite, norms, operator, horizon, mask_of, observe)
    if has_function:
        return replace(model, assumptions=(_verify_pure_facts(env, model, calls),))
    return model


def _has_known_effect(layer: Env) -> bool:
    """Whether a model can account for this wrapper. A user's subclass might do anything."""
    if isinstance(layer, SingleNormWrapper | OperatorWrapper | MemoryWrapper):
        return is_our_wrapper(layer)
    return type(layer) in _KNOWN_GYMNASIUM_WRAPPERS


def _verify_pure_facts(env: Env, model: Model, calls: list[Call]) -> str:
    """Test that the facts functions depend only on their arguments, or raise `NoModelError`.

    Returns:
        A sentence on what the model assumes, and how that was tested.
    """
    fault = None
    if not repeats_itself(lambda function, *step: comparable(function(*step)), calls):
        fault = "gives two results for the same arguments"
    elif not _matches_real_steps(env, model):
        fault = "gives other facts on a real step"
    if fault:
        raise NoModelError(
            "there is no model, since the facts have a memory or are random: "
            f"their function {fault}",
            "make the facts follow from (observation, action, next_observation), by putting "
            "what they need in the state of a `FiniteEnv`; or bound the risk with `evaluate`",
        )
    return (
        "It assumes that the facts are pure: that they depend only on their function's arguments. "
        f"They were the same when {count(len(calls), 'call')} came again in another order, and on "
        f"{_PROBE_STEPS:,} real steps."
    )


def _model_through(env: Env, above: list[Env], model: Model) -> Model:
    """Adapt a shield's `model` to the observations and time limit of the wrappers `above` it."""
    if any(isinstance(layer, OperatorWrapper | SingleNormWrapper) for layer in above):
        help = "make the `ShieldWrapper` last"
        raise NoModelError("there is no model of a judge or an operator over a shield", help)
    pairs = zip(model.observations, model.memories, strict=True)
    observations = [
        _observation_through(above, observation, (), memory) for observation, memory in pairs
    ]
    return replace(model, observations=observations, horizon=time_limit(env))


def _observation_through(
    stack: list[Env], observation: Observation, switches: Switches, memory: Remembered | None
) -> Observation:
    """Return what an inner observation becomes in these wrappers, listed from the outermost."""
    for layer in reversed(stack):
        if isinstance(layer, OperatorWrapper):
            observation = observation, np.array(switches, np.int64)
        elif isinstance(layer, MemoryWrapper):
            observation = layer.show(observation, memory)
    return observation


def state_reader(env: Env) -> Callable[[], Hashable]:
    """Return a function that reads the environment's current state, in the form its model uses.

    For an environment with no model, the function's result means nothing, and is usually None.
    """
    if access := judged(env).state_access:
        return access.reader(env.unwrapped)
    return partial(getattr, env.unwrapped, _state_attribute(env), None)


def _state_attribute(env: Env) -> str:
    """The attribute that holds the state. Gymnasium's toy-text environments call it `s`."""
    return "state" if isinstance(env.unwrapped, FiniteEnv) else "s"


def _mask_in(env: Env, state: Hashable) -> Mask:
    """Put the environment in this state for a moment, and return its `action_masks()`."""
    inner = env.unwrapped
    name = _state_attribute(env)
    actual = getattr(inner, name, state)
    setattr(inner, name, state)
    try:
        return np.array(env.get_wrapper_attr("action_masks")(), np.bool_)
    finally:
        setattr(inner, name, actual)


def _as_finite(env: Env) -> FiniteEnv[Any]:
    """Return an unwrapped environment as a `FiniteEnv`, or raise `NoModelError`.

    A `FiniteEnv` that overrides `step` or `reset` is refused, since it may not do what it lists.
    """
    kind = type(env)
    if isinstance(env, FiniteEnv) and (kind.step, kind.reset) == (FiniteEnv.step, FiniteEnv.reset):
        return env
    # Taxi's fickle passenger changes the destination, which its table `P` does not show.
    if type(env) in _TOY_TEXT and not getattr(env, "fickle_passenger", False):
        return _ToyText(env)
    help = (
        "a `FiniteEnv` has one, and so have FrozenLake, CliffWalking and Taxi; "
        "for another, call `model_of(env, get_state=..., set_state=...)` first"
    )
    raise NoModelError(f"`{type(env).__name__}` offers no finite model", help)


class _ToyText(FiniteEnv[int]):
    """One of Gymnasium's toy-text environments, read from its transition table `P`."""

    accepts_masked_actions = True

    def __init__(self, env: Any) -> None:
        self._env = env
        self.action_space = env.action_space

    def starts(self) -> Sequence[tuple[float, int]]:
        chances = self._env.initial_state_distrib
        return [(chance, state) for state, chance in enumerate(chances) if chance]

    def outcomes(self, state: int, action: int) -> Sequence[Outcome]:
        return [
            Outcome(chance, int(next_state), reward, terminated, facts=None)
            for chance, next_state, reward, terminated in self._env.P[state][action]
        ]

    def observe(self, state: int) -> int:
        return state

    def action_mask(self, state: int) -> Sequence[bool] | None:
        return self._env.action_mask(state) if hasattr(self._env, "action_mask") else None


def _matches_real_steps(env: Env, model: Model) -> bool:
    """Take real steps at random, and return whether every verdict was the model's."""
    keys = list(map(plain, model.observations))
    actions = model.masks.shape[1]
    masks = {keys[state]: model.masks[state] for state in np.flatnonzero(~model.ended)}
    foreseen: dict[Hashable, list[Verdict]] = {}  # by observation, action and next observation
    for pair, successor, verdict in zip(model.pairs, model.successor, model.verdict, strict=True):
        step = keys[pair // actions], pair % actions, keys[successor]
        foreseen.setdefault(step, []).append(model.verdicts[verdict])

    current = plain(env.reset(seed=0)[0])
    for uniform in np.random.default_rng(0).random(_PROBE_STEPS):
        options = np.flatnonzero(masks.get(current, [True]))
        action = int(options[int(uniform * len(options))])
        observation, _, terminated, truncated, info = env.step(action)
        if info["verdict"] not in foreseen.get((current, action, plain(observation)), ()):
            return False
        current = plain(env.reset()[0] if terminated or truncated else observation)
    return True
