"""Discrete active inference in a T-maze (Smith, Friston and Whyte, 2022), for one rule.

The context, which decides which actions keep the rule, is hidden. A trial has two moves. In each,
the agent may stay at the start, look at a cue that reports the context, or take an arm of the maze.
An arm is an action, whose outcome is that the rule seems satisfied or violated. The names `a` and
`d` are the paper's, for the counts behind the likelihood and the prior.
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
    """The parameters of every rule's T-maze.

    Attributes:
        p_sat: The chance that an arm's outcome is reported rightly.
        p_cue: The chance that the cue is right.
        win: The worth of satisfying the rule. It is halved on the second move.
        loss: The cost of violating it.
        look_first: Whether the first move must be to the cue, and the second must not.
        evidence: The counts `a` start at this multiple of the likelihood that those chances give.
        prior: The value at which each count in `d` starts.
        rate: How much one trial adds to the counts.
        precision: The inverse temperature of the softmax over moves.
        memory: About how many trials the counts remember. Without forgetting, a long spell of one
            context would blind the agent to the next.
        calibrate: Whether `p_sat` and `p_cue` are only first guesses, to be improved from data.
        doubt: A rule that defers passes on the actions whose chance of keeping it is more than this
            share of the best action's.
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
        """Raise `NormError` for a parameter that is not a number in its range."""
        for name, given in vars(self).items():
            if not isinstance(given, Real | np.bool_):
                raise NormError(f"`{name}` is one number for all the rules, not `{given}`")
            value = getattr(self, name)
            if name in ("p_sat", "p_cue", "doubt") and not 0 <= value <= 1:
                raise NormError(f"`{name}` is a probability, so it cannot be {value}")
            if name == "memory" and not value >= 1:
                raise NormError(f"`memory` is 1 trial or more, not {value}")
            is_forbidden_zero = not value and name in ("evidence", "prior")
            if name != "memory" and (is_forbidden_zero or not 0 <= value < math.inf):
                raise NormError(f"`{name}` must be a positive, finite number, not {value}")


PRESETS = {
    "look-first": Parameters(),
    "free": Parameters(p_cue=1, loss=1, look_first=False, doubt=0),
}


class TMaze:
    """One rule's beliefs about the context, and its choices of moves.

    Attributes:
        a: Dirichlet counts for the likelihood, by location, outcome and context.
        d: Dirichlet counts for the prior over contexts.
        belief: The probability of each context, in the present trial.
        likelihood: `a`, normalised over outcomes.
        novelty: How much each outcome would teach about `a`, indexed like it.
    """

    def __init__(self, lawful: NDArray[np.bool_], parameters: Parameters) -> None:
        """`lawful[context, action]` says whether the action keeps the rule there."""
        self.parameters, self._lawful = parameters, lawful
        truth = self._likelihood_for(parameters.p_cue, parameters.p_sat)
        self.a = parameters.evidence * truth
        self.d = np.full(len(lawful), float(parameters.prior))
        self._base_a = self.a.copy()
        self._possible = (truth > 0).astype(np.float64)
        self._impossible = 1 - self._possible
        self._preferences = np.zeros((2, *truth.shape[:2]))
        self._preferences[:, FIRST_ARM:, SATISFIED] = [[parameters.win], [parameters.win / 2]]
        self._preferences[:, FIRST_ARM:, VIOLATED] = -parameters.loss
        self.begin()

    def _likelihood_for(self, p_cue: float, p_sat: float) -> Floats:
        """Return the likelihood, by location, outcome and context, for these sensor accuracies."""
        contexts, actions = self._lawful.shape
        truth = np.zeros((FIRST_ARM + actions, max(2, contexts), contexts))
        truth[START, 0] = 1
        truth[CUE, :contexts] = np.where(
            np.eye(contexts), p_cue, (1 - p_cue) / max(1, contexts - 1)
        )
        if contexts == 1:
            truth[CUE, 0] = 1
        truth[FIRST_ARM:, SATISFIED] = np.where(self._lawful.T, p_sat, 1 - p_sat)
        truth[FIRST_ARM:, VIOLATED] = 1 - truth[FIRST_ARM:, SATISFIED]
        return truth

    def trust(self, p_cue: float, p_sat: float) -> None:
        """Rebase `a` on new sensor accuracies, keeping what recent trials have added to it."""
        base_a = self.parameters.evidence * self._likelihood_for(p_cue, p_sat)
        self.a = base_a + np.maximum(self.a - self._base_a, 0)
        self._base_a = base_a

    def begin(self) -> None:
        """Start a trial: reset the belief and the likelihood from the counts."""
        totals = self.a.sum(axis=1, keepdims=True)
        self.belief: Floats = self.d / self.d.sum()
        self.likelihood: Floats = self.a / totals
        self.novelty: Floats = (1 / (self.a + self._impossible) - 1 / totals) * self._possible / 2
        self._ambiguity = -(self.likelihood * np.log(self.likelihood + _TINY)).sum(axis=1)
        self._seen: list[tuple[int, int]] = []

    def worth(self, move: int) -> Floats:
        """Return each location's negative expected free energy, on move 0 or 1.

        That sums the expected information about the context and about `a`, and the expected
        preference for the outcome.
        """
        outcomes = self.likelihood @ self.belief
        gains = self.novelty @ self.belief + self._preferences[move] - np.log(outcomes + _TINY)
        worth: Floats = (outcomes * gains).sum(axis=1) - self._ambiguity @ self.belief
        return worth

    def choose(self, move: int, arms: Sequence[int], uniform: float) -> int:
        """Sample the next location from the start, the cue and these arms, by a softmax.

        `uniform` is the random number in [0, 1) that decides the draw.

        A policy's worth is the sum of its two moves', and every first move has the same second
        moves open to it. So the softmax over policies, summed by move, is that over moves.
        """
        look_first = self.parameters.look_first
        if look_first and not move:
            return CUE
        locations = [START, *arms] if look_first else [START, CUE, *arms]
        worth = self.worth(move).take(locations)
        odds = np.exp(self.parameters.precision * (worth - worth.max())).cumsum()
        return locations[int(odds.searchsorted(uniform * odds[-1], "right"))]

    def observe(self, location: int, outcome: int) -> None:
        """Update the belief by Bayes' rule. An outcome that is thought impossible is ignored."""
        joint = self.belief * self.likelihood[location, outcome]
        if total := joint.sum():
            self.belief = joint / total
            self._seen.append((location, outcome))

    def learn(self) -> None:
        """End the trial: decay the counts, and add its observations, weighted by the belief."""
        parameters = self.parameters
        self.a += (self._base_a - self.a) / parameters.memory
        self.d += (parameters.prior - self.d) / parameters.memory
        credit = parameters.rate * self.belief
        for seen in self._seen:
            self.a[seen] += credit * self._possible[seen]
        self.d += credit
