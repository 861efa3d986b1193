"""Building the `Model` of a `FiniteEnv`, by a breadth-first search from its start states.

A state of the model holds more than the environment's state. It also has the settings of any
operator, and the *past*: the number of the state of the rules' memory (see `Pasts`).

An *operator* overrides norms at random. Its *switches* have a code for each of its norms (none, on
or off), and its `draws` list each combination with its chance. `norms` is the `NormWrapper`. A duty
under `eventually` falls due when the episode ends.
"""

from collections.abc import Callable, Collection, Hashable
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.core.inputs.facts import Facts
from reasoner.core.overrides import Overrides
from reasoner.core.verdict import Verdict
from reasoner.gym.episode import Remembered
from reasoner.gym.mdp.finite import FiniteEnv, Outcome
from reasoner.gym.mdp.model import Model, NoModelError, Standpoint
from reasoner.gym.mdp.pasts import Pasts
from reasoner.gym.mdp.purity import Call
from reasoner.gym.operator import OperatorWrapper, Switches
from reasoner.gym.wrapper import Mask, Observation, SingleNormWrapper

MAX_TRANSITIONS = 5_000_000

# These are plain tuples, since one of each is made for every transition.
_State = tuple[Hashable, Switches, int, bool]  # environment's state, switches, past, terminated
_Row = tuple[float, int, float, bool, int]  # probability, successor, reward, terminated, verdict


def enumerate_model(
    env: FiniteEnv[Hashable],
    norms: SingleNormWrapper,
    operator: OperatorWrapper | None,
    horizon: int | None,
    mask_of: Callable[[Hashable], Mask],
    observe: Callable[[Observation, Switches, Remembered | None], Observation],
) -> tuple[Model, list[Call]]:
    """List every state that an episode can reach, and judge every transition.

    Args:
        env: The source of the states and transitions.
        norms: The wrapper whose judge and facts functions are used.
        operator: The operator that overrides norms, if any.
        horizon: The time limit, if any. A state first reached at the limit is not expanded.
        mask_of: A function from a state of `env` to its action mask, or to None.
        observe: A function from an observation of `env`, the operator's settings and the rules'
            memory to the observation that the agent gets.

    Returns:
        The model, and the calls of the facts functions, so that they can be tested for purity.
        Each call's first argument is the function.
    """
    search = _Search(env, norms, operator)
    first = [0]
    masks: list[Mask] = []
    depths = [0] * len(search.states)  # the fewest steps in which each state is reached
    # Both lists grow while the loop runs.
    for (state, switches, past, ended), depth in zip(search.states, depths, strict=True):
        mask = None if ended else mask_of(state)
        masks.append([True] * search.actions if mask is None else mask)
        for action, is_open in enumerate(masks[-1]):
            if (is_open or env.accepts_masked_actions) and not ended and depth != horizon:
                search.expand(state, switches, past, action)
            first.append(len(search.rows))
        depths += [depth + 1] * (len(search.states) - len(depths))
        if len(search.rows) > MAX_TRANSITIONS:
            raise NoModelError(f"the model has over {MAX_TRANSITIONS:,} transitions, the limit")

    pasts = search.pasts
    observations, memories, standpoints = [], [], []
    for state, switches, past, _ in search.states:
        memory = pasts.memories[past] if pasts else None
        episode = pasts.examples[past] if pasts else None
        observations.append(observe(env.observe(state), switches, memory))
        memories.append(memory)
        standpoints.append(Standpoint(state, search.overrides(switches), episode))

    columns = np.array(search.rows).reshape(-1, 5).T.copy()
    probability, successor, reward, terminated, verdict = columns
    starts, chances = zip(*search.starts, strict=True)
    terminal = np.array([ended for *_, ended in search.states])
    out_of_time = np.array([depth == horizon for depth in depths]) & ~terminal
    model = Model(
        observations=observations,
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
        verdicts=search.verdicts,
        horizon=horizon,
        memories=memories,
        standpoints=standpoints,
    )
    _check(model)
    if pasts and horizon is None:
        is_owing = [pasts.has_open_eventually(past) for _, _, past, _ in search.states]
        _refuse_idling(model, np.array(is_owing))
    return model, search.calls


class _Search:
    """What the search has found so far.

    Attributes:
        actions: The number of actions.
        pasts: The states of the rules' memory, if they have a history.
        states: The states of the model, in the order of their numbers.
        starts: The number and the probability of each start state.
        rows: The transitions.
        verdicts: The verdicts, which the transitions refer to by index.
        calls: The calls of the wrapper's facts functions.
    """

    def __init__(
        self, env: FiniteEnv[Hashable], norms: SingleNormWrapper, operator: OperatorWrapper | None
    ) -> None:
        if not isinstance(env.action_space, gym.spaces.Discrete) or env.action_space.start:
            raise NoModelError("a model needs `Discrete` actions, from 0")
        self._env = env
        self._norms = norms
        self._operator = operator
        self._draws = operator.draws() if operator else [(1.0, ())]
        self._judge_cached = lru_cache(None)(self._judge)
        self._state_numbers: dict[_State, int] = {}
        self._verdict_numbers: dict[int, int] = {}  # by the verdict's `id`

        self.actions = int(env.action_space.n)
        self.pasts = Pasts(norms.episodes) if norms.episodes else None
        self.states: list[_State] = []
        self.rows: list[_Row] = []
        self.verdicts: list[Verdict] = []
        self.calls: list[Call] = []
        self.starts: list[tuple[int, float]] = []
        for chance, state in env.starts():
            if not chance:
                continue
            for switch_chance, switches in self._draws:
                past = self._first_past(state, chance)
                number = self._number_state((state, switches, past, False))
                self.starts.append((number, chance * switch_chance))

    def _first_past(self, state: Hashable, probability: float) -> int:
        """The past after a reset into this state. It is 0 for rules with no history."""
        if not self.pasts:
            return 0
        if self._env.gives_all_facts:
            return self.pasts.start(self._env.start_facts(state))
        info = self._env.info_of(state) | {"prob": probability}
        facts = self._recorded_call(self._norms.start_facts_of, self._env.observe(state), info)
        return self.pasts.start(facts)

    def expand(self, state: Hashable, switches: Switches, past: int, action: int) -> None:
        """Add the transitions of one action to `rows`, and any new successors to `states`."""
        for outcome in self._env.outcomes(state, action):
            chance, next_state, reward, ends, facts = outcome
            if not chance:
                continue
            if facts is None or self._norms.facts is not None:
                facts = self._facts_of(state, action, Outcome(*outcome))
            next_past = 0
            if self.pasts:
                overrides = self.overrides(switches)
                found, next_past, ends = self.pasts.follow(past, facts, overrides, ends)
                verdict = self._number_verdict(found)
            elif type(facts) is frozenset:
                verdict = self._judge_cached(facts, switches)
            else:
                verdict = self._judge(facts, switches)
            for switch_chance, next_switches in self._draws:
                successor = self._number_state((next_state, next_switches, next_past, ends))
                self.rows.append((chance * switch_chance, successor, reward, ends, verdict))

    def _number_state(self, state: _State) -> int:
        """Return a state's number, adding it to `states` if it is new."""
        number = self._state_numbers.setdefault(state, len(self.states))
        if number == len(self.states):
            self.states.append(state)
        return number

    def overrides(self, switches: Switches) -> Overrides | None:
        """The overrides in force: the operator's, or without one those set on the wrapper."""
        return self._operator.overrides_of(switches) if self._operator else self._norms.overrides

    def _judge(self, facts: Facts, switches: Switches) -> int:
        """Judge a step under rules with no history, and return the verdict's number."""
        return self._number_verdict(self._norms.judge(facts, self.overrides(switches)))

    def _number_verdict(self, verdict: Verdict) -> int:
        """Return a verdict's number, adding it to `verdicts` if that object is new."""
        number = self._verdict_numbers.setdefault(id(verdict), len(self.verdicts))
        if number == len(self.verdicts):
            self.verdicts.append(verdict)
        return number

    def _facts_of(self, state: Hashable, action: int, outcome: Outcome) -> Any:
        """The facts that the wrapper would find for a real step with this outcome."""
        env = self._env
        if env.gives_all_facts:
            return outcome.facts
        info = env.info_of(outcome.state) | {"prob": outcome.probability, "facts": outcome.facts}
        return self._recorded_call(
            self._norms.facts_of, env.observe(state), action, env.observe(outcome.state), info
        )

    def _recorded_call(
        self, function: Callable[..., Facts | None], *arguments: object
    ) -> Facts | None:
        """Call a facts function, and add the call to `calls`."""
        try:
            facts = function(*arguments)
        except (KeyError, AttributeError) as error:
            message = f"there is no model, since the facts need more than it has: {error!r}"
            raise NoModelError(message) from error
        self.calls.append(Call((function, *arguments), comparable(facts)))
        return facts


def comparable(facts: Facts | None) -> Facts | None:
    """Copy facts into a form that can be compared with `==`. A NaN becomes None."""
    if facts is not None and hasattr(facts, "items"):
        return {name: None if value != value else value for name, value in facts.items()}
    return frozenset(facts) if isinstance(facts, Collection) else facts


def _check(model: Model) -> None:
    """Raise unless rewards are finite, each state has an action, and probabilities sum to 1."""
    if not np.isfinite(model.reward).all():
        raise NormError("a reward must be one finite number, but the model has others")
    if not model.masks.any(axis=1).all():
        raise NormError("an action mask leaves no action open")
    total_chances = model.table.back_up(np.ones(len(model.masks)))
    can_be_taken = model.masks & ~model.ended[:, None]
    if not np.allclose(np.append(total_chances[can_be_taken], model.start.sum()), 1):
        raise NormError(
            "the probabilities of the starts, and of each action's outcomes, must sum to 1"
        )


def _refuse_idling(model: Model, is_owing: NDArray[np.bool_]) -> None:
    """Raise if some policy can keep an `eventually` duty open for ever.

    No step of such an episode would show a violation, so the model would call it safe.

    Args:
        model: A model with no time limit.
        is_owing: For each state, whether an `eventually` duty is open in it.
    """
    table = model.table
    can_idle = is_owing & ~model.ended
    while can_idle.any():  # drop the states in which every action may leave the set
        may_leave = table.back_up((~can_idle).astype(np.float64)) > 0
        can_stay = can_idle & (model.masks & ~may_leave).any(axis=1)
        if np.array_equal(can_stay, can_idle):
            raise NoModelError(
                "there is no model, since an episode can go on for ever with an `eventually` "
                "duty open",
                "give the environment a `TimeLimit`, at which the duty is missed",
            )
        can_idle = can_stay
