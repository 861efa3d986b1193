"""The actions after which no violation need ever happen, in a finite model.

This is a safety game. An action is unsafe if it can violate a norm, or can lead to a state in which
every action is unsafe. It is solved once for each rank of the priorities, from the highest.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from norms_dsl.diagnostics import count, listing
from reasoner.gym.mdp.model import DEFAULT_HORIZON, Model

_ROUNDING = 1e-10

Flags = NDArray[np.bool_]


class _Rank(NamedTuple):
    """What one rank of `norms` found. `costs` go by transition, the rest by state and action.

    `delays` are the steps within which a violation can come whatever is done, or 0 for a safe
    action. `expected` are the least expected costs, and `allowed` the actions that are left.
    """

    norms: tuple[str, ...]
    costs: NDArray[np.float64]
    delays: NDArray[np.int64]
    expected: NDArray[np.float64]
    allowed: Flags


class ExactShield:
    """`allowed` has a flag for each state and action of the `model`."""

    def __init__(self, model: Model, ranks: tuple[tuple[str, ...], ...]) -> None:
        self._model, self.allowed, self._ranks = model, model.masks, list[_Rank]()
        for norms in ranks:
            by_verdict = [sum(one.costs.get(x, 0.0) for x in norms) for one in model.verdicts]
            costs = np.array(by_verdict, np.float64)[model.verdict]
            delays = _delays(model, self.allowed, costs > 0)
            safe = self.allowed & (delays == 0)
            has_safe = safe.any(axis=1, keepdims=True)
            expected = _expected_costs(model, self.allowed, costs, ~has_safe[:, 0])
            least = expected.min(axis=1, keepdims=True, where=self.allowed, initial=np.inf)
            cheapest = self.allowed & (expected <= least * (1 + _ROUNDING))
            self.allowed = np.where(has_safe, safe, cheapest)
            self._ranks.append(_Rank(norms, costs, delays, expected, self.allowed))

    def why(self, state: int, action: int) -> str | None:
        """Why an action is blocked, unless that is by the environment's own mask."""
        if not self._model.masks[state, action]:
            return None
        model, rank = self._model, next(x for x in self._ranks if not x.allowed[state, action])
        delay, steps = int(rank.delays[state, action]), model.transitions(state, action)
        norms = listing(self._norms_at_stake(rank, state, action))
        if delay == 1:
            chance = float(sum(model.probability[step] for step in steps if rank.costs[step]))
            reason = f"it violates {norms}" + f" with a chance of {chance:.3g}" * (
                chance < 1 - 1e-9
            )
        else:
            reason = (
                f"after it, whatever is done, a violation can come within {count(delay, 'step')}, "
                f"such as of {norms}"
            )
        other = int(rank.allowed[state].argmax())
        if not rank.delays[state, other]:
            return reason
        own, least = rank.expected[state, [action, other]]
        return f"{reason}. No action is safe, but its expected cost is {own:.4g}, not {least:.4g}"

    def _norms_at_stake(self, rank: _Rank, state: int, action: int) -> list[str]:
        """The norms that are violated at the end of a run in which the agent holds out longest."""
        model = self._model
        for delay in range(rank.delays[state, action], 1, -1):
            states = model.successor[model.transitions(state, action)]
            state = next(x for x in states if _holds_out(rank.delays[x]) == delay - 1)
            action = int(rank.delays[state].argmax())
        verdicts = (model.verdicts[model.verdict[x]] for x in model.transitions(state, action))
        violated = {name for verdict in verdicts for name in verdict.violations}
        return [name for name in rank.norms if name in violated]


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
