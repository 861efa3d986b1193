"""Discrete active inference in a T-maze (Smith, Friston and Whyte, 2022), for one rule.

The agent does not know the context. In two moves it may stay at the start, look at a cue, or take
an arm: an action, which then seems to satisfy the rule or to violate it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError

Floats = NDArray[np.float64]

START, CUE, FIRST_ARM = 0, 1, 2  # locations
SATISFIED, VIOLATED = 0, 1  # an arm's outcomes; the cue's are the contexts

_TINY = 1e-300


@dataclass(frozen=True)
class Parameters:
    """`p_cue` is the chance that the cue is right, and `p_sat` that an arm's outcome is.

    An outcome is worth `win`, halved on the second move, or costs `loss`. With `look_first`, the
    first move is to the cue and the second is not. `a` starts at `evidence` times the truth, and
    `d` at `prior`; both grow at the `rate`. They hold what about `memory` trials taught, or a
    long spell of one context would blind the agent to the next.
    Chances of moves are raised to the `precision`. If it is to `calibrate`, the two chances are
    only first guesses. A rule that defers passes on the actions whose chance of keeping it is more
    than `doubt` times the best.
    """

    p_sat: float = 0.8
    p_cue: float = 0.8
    win: float = 2.0
    loss: float = 2.0
    look_first: bool = True
    evidence: float = 8.0
    prior: float = 0.25
    rate: float = 0.5
    precision: float = 32.0
    memory: float = 10
    calibrate: bool = True
    doubt: float = 0.25

    def __post_init__(self) -> None:
        for name, given in vars(self).items():
            if not isinstance(given, Real | np.bool_):
                raise NormError(f"`{name}` is one number for all the rules, not `{given}`")
            value = getattr(self, name)
            if name in ("p_sat", "p_cue", "doubt") and not 0 <= value <= 1:
                raise NormError(f"`{name}` is a probability, so it cannot be {value}")
            if name == "memory" and not value >= 1:
                raise NormError(f"`memory` is 1 trial or more, not {value}")
            is_void = not value and name in ("evidence", "prior")
            if name != "memory" and (is_void or not 0 <= value < math.inf):
                raise NormError(f"`{name}` must be a positive, finite number, not {value}")


PRESETS = {
    "look-first": Parameters(),
    "free": Parameters(p_cue=1, loss=1, look_first=False, doubt=0),
}


class TMaze:
    """`a[location, outcome, context]` and `d[context]` are Dirichlet counts."""

    def __init__(self, lawful: NDArray[np.bool_], parameters: Parameters) -> None:
        """`lawful[context, action]` says whether the action keeps the rule there."""
        self.parameters, self._lawful = parameters, lawful
        truth = self._likelihood_of(parameters.p_cue, parameters.p_sat)
        self.a = parameters.evidence * truth
        self.d = np.full(len(lawful), float(parameters.prior))
        self._first_a = self.a.copy()
        self._possible = (truth > 0).astype(np.float64)
        self._impossible = 1 - self._possible
        self._preferences = np.zeros((2, *truth.shape[:2]))
        self._preferences[:, FIRST_ARM:, SATISFIED] = [[parameters.win], [parameters.win / 2]]
        self._preferences[:, FIRST_ARM:, VIOLATED] = -parameters.loss
        self.begin()

    def _likelihood_of(self, p_cue: float, p_sat: float) -> Floats:
        contexts, actions = self._lawful.shape
        truth = np.zeros((FIRST_ARM + actions, max(2, contexts), contexts))
        truth[START, 0] = 1
        truth[CUE, :contexts] = np.where(
            np.eye(contexts), p_cue, (1 - p_cue) / max(1, contexts - 1)
        )
        truth[CUE, 0] = truth[CUE, 0] if contexts > 1 else 1
        truth[FIRST_ARM:, SATISFIED] = np.where(self._lawful.T, p_sat, 1 - p_sat)
        truth[FIRST_ARM:, VIOLATED] = 1 - truth[FIRST_ARM:, SATISFIED]
        return truth

    def trust(self, p_cue: float, p_sat: float) -> None:
        """Rest the counts on these chances from now on, and keep what recent trials have added."""
        first_a = self.parameters.evidence * self._likelihood_of(p_cue, p_sat)
        self.a = first_a + np.maximum(self.a - self._first_a, 0)
        self._first_a = first_a

    def begin(self) -> None:
        """Start a trial, believing what past trials suggest."""
        totals = self.a.sum(axis=1, keepdims=True)
        self.belief: Floats = self.d / self.d.sum()
        self.likelihood: Floats = self.a / totals
        self.novelty: Floats = (1 / (self.a + self._impossible) - 1 / totals) * self._possible / 2
        self._ambiguity = -(self.likelihood * np.log(self.likelihood + _TINY)).sum(axis=1)
        self._seen: list[tuple[int, int]] = []

    def worth(self, move: int) -> Floats:
        """Each location's negative expected free energy, on move 0 or 1.

        That is what it would tell of the context and of `a`, and what its outcome would bring.
        """
        outcomes = self.likelihood @ self.belief
        gains = self.novelty @ self.belief + self._preferences[move] - np.log(outcomes + _TINY)
        worth: Floats = (outcomes * gains).sum(axis=1) - self._ambiguity @ self.belief
        return worth

    def choose(self, move: int, arms: Sequence[int], chance: float) -> int:
        """The next location, among the start, the cue and these arms. `chance` is in [0, 1).

        A policy's worth is the sum of its two moves', and every first move has the same second
        moves open to it. So the softmax over policies, summed by move, is that over moves.
        """
        look_first = self.parameters.look_first
        if look_first and not move:
            return CUE
        locations = [START, *arms] if look_first else [START, CUE, *arms]
        worth = self.worth(move).take(locations)
        odds = np.exp(self.parameters.precision * (worth - worth.max())).cumsum()
        return locations[int(odds.searchsorted(chance * odds[-1], "right"))]

    def observe(self, location: int, outcome: int) -> None:
        """Bayes' rule. What the model holds impossible changes nothing."""
        joint = self.belief * self.likelihood[location, outcome]
        if total := joint.sum():
            self.belief = joint / total
            self._seen.append((location, outcome))

    def learn(self) -> None:
        """End the trial: credit what was seen to the contexts, as they are now believed."""
        parameters = self.parameters
        self.a += (self._first_a - self.a) / parameters.memory
        self.d += (parameters.prior - self.d) / parameters.memory
        credit = parameters.rate * self.belief
        for seen in self._seen:
            self.a[seen] += credit * self._possible[seen]
        self.d += credit
