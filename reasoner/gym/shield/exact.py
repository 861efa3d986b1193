"""The actions after which no violation need ever happen, in a finite model.

This is a safety game. An action is unsafe if it can violate a norm, or can lead to a state in which
every action is unsafe. It is solved once for each rank of the priorities, from the highest; and
then again for each rank in which a norm can be in doubt.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from norms_dsl.diagnostics import count, listing
from reasoner.gym.mdp.model import DEFAULT_HORIZON, Model
from reasoner.gym.ranks import Ranks

_ROUNDING = 1e-10

Flags = NDArray[np.bool_]


class _Rank(NamedTuple):
    """What one rank of `norms` found. `costs` go by transition, the rest by state and action.

    `delays` are the steps within which a violation can come whatever is done, or 0 for a safe
    action. `expected` are the least expected costs, and `allowed` the actions that are left.
    """

    norms: tuple[str, ...]
    is_doubt: bool
    costs: NDArray[np.float64]
    delays: NDArray[np.int64]
    expected: NDArray[np.float64]
    allowed: Flags


class ExactShield:
    """`allowed` has a flag for each state and action of the `model`, and `is_safe` one for each
    state, which says that those actions are safe and not merely the least bad.
    """

    def __init__(self, model: Model, ranks: Ranks) -> None:
        self._model, self.allowed, self._ranks = model, model.masks, list[_Rank]()
        self.is_safe = np.ones(len(model.masks), np.bool_)
        by_verdict = np.array([ranks.costs(verdict) for verdict in model.verdicts], np.float64)
        for place, norms in enumerate((*ranks.violations, *ranks.doubts)):
            costs = by_verdict[model.verdict, place]
            delays = _delays(model, self.allowed, costs > 0)
            safe = self.allowed & (delays == 0)
            has_safe = safe.any(axis=1, keepdims=True)
            expected = _expected_costs(model, self.allowed, costs, ~has_safe[:, 0])
            least = expected.min(axis=1, keepdims=True, where=self.allowed, initial=np.inf)
            cheapest = self.allowed & (expected <= least * (1 + _ROUNDING))
            self.allowed = np.where(has_safe, safe, cheapest)
            self.is_safe &= has_safe[:, 0]
            is_doubt = place >= len(ranks.violations)
            self._ranks.append(_Rank(norms, is_doubt, costs, delays, expected, self.allowed))

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """It never changes, so copies of an environment share it."""
        return self

    def danger(self, state: int, action: int) -> str:
        """What makes an action unsafe, in a state where none is safe."""
        rank = next(rank for rank in self._ranks if rank.delays[state, action] > 0)
        return self._danger(rank, state, action)

    def why(self, state: int, action: int) -> str | None:
        """Why an action is blocked, unless that is by the environment's own mask."""
        if not self._model.masks[state, action]:
            return None
        rank = next(rank for rank in self._ranks if not rank.allowed[state, action])
        reason = self._danger(rank, state, action)
        other = int(rank.allowed[state].argmax())
        if not rank.delays[state, other]:
            return reason
        own, least = rank.expected[state, [action, other]]
        return f"{reason}. No action is safe, but its expected cost is {own:.4g}, not {least:.4g}"

    def _danger(self, rank: _Rank, state: int, action: int) -> str:
        norms = listing(self._norms_at_stake(rank, state, action))
        if (delay := int(rank.delays[state, action])) > 1:
            harm = "doubt" if rank.is_doubt else "a violation"
            return (
                f"after it, whatever is done, {harm} can come within {count(delay, 'step')}, "
                f"such as of {norms}"
            )
        steps = self._model.transitions(state, action)
        chance = float(sum(self._model.probability[step] for step in steps if rank.costs[step]))
        harm = f"it leaves {norms} in doubt" if rank.is_doubt else f"it violates {norms}"
        return f"{harm} with a chance of {chance:.3g}" if chance < 1 - 1e-9 else harm

    def _norms_at_stake(self, rank: _Rank, state: int, action: int) -> list[str]:
        """The norms that suffer at the end of a run in which the agent holds out longest."""
        model = self._model
        for delay in range(rank.delays[state, action], 1, -1):
            states = model.successor[model.transitions(state, action)]
            state = next(x for x in states if _holds_out(rank.delays[x]) == delay - 1)
            action = int(rank.delays[state].argmax())
        verdicts = (model.verdicts[model.verdict[x]] for x in model.transitions(state, action))
        names = (verdict.in_doubt if rank.is_doubt else verdict.violations for verdict in verdicts)
        at_stake = set[str]().union(*names)
        return [name for name in rank.norms if name in at_stake]


def _holds_out(delays: Any) -> int:
    """A state's longest delay, or 0 if it has a safe action. An action that is not open has -1."""
    return int(delays.max()) if delays.all() else 0


def _delays(model: Model, is_open: Flags, violates: Flags) -> NDArray[np.int64]:
    """Backwards from the violations, each transition once."""
    pairs, actions = model.pairs, is_open.shape[1]
    delays = np.where(is_open, 0, -1).ravel()
    sources = pairs[np.argsort(model.successor, kind="stable")]
    firsts = np.append(0, np.bincount(model.successor, minlength=len(is_open)).cumsum()).tolist()
    unsafe, delay = pairs[violates], 1
    while len(unsafe := np.unique(unsafe[delays[unsafe] == 0])):
        delays[unsafe] = delay
        touched = np.unique(unsafe // actions)
        lost = touched[delays.reshape(is_open.shape)[touched].all(axis=1)].tolist()
        unsafe = np.concatenate([pairs[:0], *(sources[firsts[x] : firsts[x + 1]] for x in lost)])
        delay += 1
    return delays.reshape(is_open.shape)


def _expected_costs(model: Model, is_open: Flags, costs: Any, is_lost: Flags) -> Any:
    """For the states that have no safe action: each action's least cost over an episode."""
    steps = np.flatnonzero(is_lost[model.pairs // is_open.shape[1]])
    pairs, chances, successors = (
        model.pairs[steps],
        model.probability[steps],
        model.successor[steps],
    )
    values, costs = np.zeros(len(is_open)), costs[steps]
    for _ in range(model.horizon or DEFAULT_HORIZON):
        totals = np.bincount(pairs, chances * (costs + values[successors]), is_open.size)
        expected = totals.astype(np.float64).reshape(is_open.shape)
        values, before = expected.min(axis=1, where=is_open, initial=np.inf), values
        if np.array_equal(values, before):
            break
    return expected
