"""The actions after which no violation need ever happen, in a finite model.

This is a safety game. An action is unsafe if it can violate a norm, or can lead to a state in which
every action is unsafe. It is solved once for each rank of the priorities, from the highest; and
then again for each rank in which a norm can be in doubt. A *rank* is a group of norms of equal
priority. Each rank chooses among the actions that the ranks before it have left.

A `Model` numbers its states and transitions. `masks` says which actions each state allows. By
transition, `pairs` has `state * actions + action`, `successor` the next state, and `verdict` an
index into `verdicts`. A norm is *in doubt* if a missing reading or a tie leaves open whether it was
violated.
"""

from typing import NamedTuple, Self

import numpy as np

from norms_dsl.diagnostics import count, listing
from reasoner.gym.experience import Flags
from reasoner.gym.mdp.model import DEFAULT_HORIZON, Model
from reasoner.gym.mdp.transitions import Floats, Ints
from reasoner.gym.ranks import Ranks

_ROUNDING = 1e-10


class _Rank(NamedTuple):
    """The solution of the safety game for one rank.

    Attributes:
        norms: The rank's norms.
        is_doubt: Whether the harm to avoid is doubt about them, and not their violation.
        costs: Each transition's cost in this rank.
        delays: For each state and action, the steps within which harm can come whatever is done
            afterwards. It is 0 for a safe action, and -1 for one that was already ruled out.
        expected: For each state with no safe action, each action's least expected cost.
        allowed: For each state and action, whether it is still allowed after this rank.
    """

    norms: tuple[str, ...]
    is_doubt: bool
    costs: Floats
    delays: Ints
    expected: Floats
    allowed: Flags


class ExactShield:
    """Solves the safety game of a model. Where no action is safe, it allows the least costly.

    Attributes:
        allowed: For each state and action, whether the shield allows it.
        is_safe: For each state, whether its allowed actions are safe, and not just the least bad.
    """

    def __init__(self, model: Model, ranks: Ranks) -> None:
        self._model = model
        self._ranks: list[_Rank] = []
        self.allowed = model.masks
        self.is_safe = np.ones(len(model.masks), np.bool_)
        by_verdict = np.array([ranks.costs(verdict) for verdict in model.verdicts], np.float64)
        for index, norms in enumerate((*ranks.violations, *ranks.doubts)):
            costs = by_verdict[model.verdict, index]
            delays = _delays(model, self.allowed, costs > 0)
            safe = self.allowed & (delays == 0)
            has_safe = safe.any(axis=1, keepdims=True)
            expected = _expected_costs(model, self.allowed, costs, ~has_safe[:, 0])
            least = expected.min(axis=1, keepdims=True, where=self.allowed, initial=np.inf)
            cheapest = self.allowed & (expected <= least * (1 + _ROUNDING))
            self.allowed = np.where(has_safe, safe, cheapest)
            self.is_safe &= has_safe[:, 0]
            is_doubt = index >= len(ranks.violations)
            self._ranks.append(_Rank(norms, is_doubt, costs, delays, expected, self.allowed))

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """It never changes, so copies of an environment share it."""
        return self

    def danger(self, state: int, action: int) -> str:
        """Describe the harm that an unsafe action can lead to, in the highest such rank."""
        rank = next(rank for rank in self._ranks if rank.delays[state, action] > 0)
        return self._describe_danger(rank, state, action)

    def why(self, state: int, action: int) -> str | None:
        """Say why a blocked action is blocked, or return None if the environment masks it."""
        if not self._model.masks[state, action]:
            return None
        rank = next(rank for rank in self._ranks if not rank.allowed[state, action])
        reason = self._describe_danger(rank, state, action)
        allowed_action = int(rank.allowed[state].argmax())
        if not rank.delays[state, allowed_action]:
            return reason
        own, least = rank.expected[state, [action, allowed_action]]
        return f"{reason}. No action is safe, but its expected cost is {own:.4g}, not {least:.4g}"

    def _describe_danger(self, rank: _Rank, state: int, action: int) -> str:
        """Say which of a rank's norms an unsafe action can harm, and how soon or how likely."""
        norms = listing(self._norms_at_stake(rank, state, action))
        delay = int(rank.delays[state, action])
        if delay > 1:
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
        """Follow a run in which the agent puts harm off longest, and list the norms it harms."""
        model = self._model
        for delay in range(rank.delays[state, action], 1, -1):
            successors = model.successor[model.transitions(state, action)]
            state = next(
                successor
                for successor in successors
                if _longest_delay(rank.delays[successor]) == delay - 1
            )
            action = int(rank.delays[state].argmax())
        at_stake: set[str] = set()
        for transition in model.transitions(state, action):
            verdict = model.verdicts[model.verdict[transition]]
            at_stake.update(verdict.in_doubt if rank.is_doubt else verdict.violations)
        return [name for name in rank.norms if name in at_stake]


def _longest_delay(delays: Ints) -> int:
    """The longest of one state's delays, or 0 if it has a safe action."""
    return int(delays.max()) if delays.all() else 0


def _delays(model: Model, is_open: Flags, violates: Flags) -> Ints:
    """Solve the safety game backwards from the violations, looking at each transition once.

    Args:
        model: The model.
        is_open: For each state and action, whether the action may be taken.
        violates: For each transition, whether it is a violation.

    Returns:
        For each state and action, the steps within which a violation can come whatever is done
        afterwards; or 0 if the action is safe, and -1 if it is not open.
    """
    pairs = model.pairs  # each transition's `state * actions + action`
    actions = is_open.shape[1]
    delays = np.where(is_open, 0, -1).ravel()
    # The pairs that can lead to state `s` are `incoming[first[s] : first[s + 1]]`.
    incoming = pairs[np.argsort(model.successor, kind="stable")]
    first = np.append(0, np.bincount(model.successor, minlength=len(is_open)).cumsum()).tolist()

    unsafe = pairs[violates]
    delay = 1
    while True:
        newly_unsafe = np.unique(unsafe[delays[unsafe] == 0])
        if not len(newly_unsafe):
            return delays.reshape(is_open.shape)
        delays[newly_unsafe] = delay
        touched = np.unique(newly_unsafe // actions)
        lost = touched[delays.reshape(is_open.shape)[touched].all(axis=1)]  # no safe action is left
        leading_there = [incoming[first[state] : first[state + 1]] for state in lost.tolist()]
        unsafe = np.concatenate([np.empty(0, pairs.dtype), *leading_there])
        delay += 1


def _expected_costs(model: Model, is_open: Flags, costs: Floats, is_lost: Flags) -> Floats:
    """Return each action's least expected cost over an episode, in the states that are lost.

    A state `is_lost` if it has no safe action. All other states get 0. `costs` go by transition.
    """
    from_lost = is_lost[model.pairs // is_open.shape[1]]
    return model.table.select(from_lost).backward_induction(
        values=np.zeros(len(is_open)),
        choose=lambda action_costs: action_costs.min(axis=1, where=is_open, initial=np.inf),
        steps=model.horizon or DEFAULT_HORIZON,
        gains=costs[from_lost],
    )
