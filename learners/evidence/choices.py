"""Asking a policy what it does in each state of a finite model, for a certificate.

A certificate is sound only if the policy's choices depend on nothing but what it is shown here, so
this also tests that. A mask marks the actions that are allowed in a state. A memory is the number
in which a tabular agent keeps track of its episode, and is always 0 for other policies.
"""

import math
from collections import Counter
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from learners.protocol import Predicting, as_policy
from norms_dsl import NormError
from norms_dsl.diagnostics import count
from reasoner import Verdict
from reasoner.gym import NoModelError
from reasoner.gym.episode import Remembered
from reasoner.gym.mdp.model import plain
from reasoner.gym.mdp.purity import Call, repeats_itself
from reasoner.gym.wrapper import Observation

if TYPE_CHECKING:
    from learners.tabular.policy import TabularPolicy

_MOST_REPEATS = 100  # how often the test asks the policy again in each state
_MOST_CALLS = 20_000  # over all states, unless there are more states than that


class _WatchedInfo(dict[str, Any]):
    """A step's `info` as far as a model knows it. `missed` records a key that it lacked."""

    missed: object = None

    def __contains__(self, key: object) -> bool:
        is_there = super().__contains__(key)
        if not is_there:
            self.missed = key
        return is_there

    def get(self, key: str, default: object = None) -> object:
        """As `dict.get`, but through `__contains__`, so that a missing key is recorded."""
        return self[key] if key in self else default  # noqa: SIM401


class Choices:
    """Gives a policy's actions in each state of a model, with their probabilities.

    A tabular agent has a memory that can be followed. Any other policy must have none, and must
    have a method `probabilities` if it is random.
    """

    def __init__(self, agent: object) -> None:
        policy = getattr(agent, "policy", None)
        self._tabular: TabularPolicy | None = policy if hasattr(policy, "memory_after") else None
        self._probabilities = getattr(agent, "probabilities", None)
        self._policy = as_policy(agent)
        self._calls: dict[Hashable, Call] = {}
        self._hidden_input: str | None = None  # says what else the policy was seen to depend on

    @property
    def first_memories(self) -> dict[int, float]:
        """The probability of each memory with which the policy can start an episode."""
        return dict(self._tabular.first_memories) if self._tabular else {0: 1.0}

    def view(self, observation: Observation, history: Remembered | None) -> Observation:
        """Return the observation, combined with the rules' `history` if the policy uses that.

        The other methods take this as their `observation`.
        """
        return self._tabular.view(observation, history) if self._tabular else observation

    def at(
        self, observation: Observation, memory: int, mask: NDArray[np.bool_]
    ) -> dict[int, float]:
        """Return the probability of each action that the policy may take here."""
        if self._tabular:
            return {self._tabular.decide(observation, memory, mask): 1.0}
        key = plain(observation), mask.tobytes()
        if key not in self._calls:
            self._calls[key] = Call((observation, mask), self._ask(observation, mask))
        return dict(self._calls[key].result)

    def memory_after(
        self, observation: Observation, memory: int, action: int, verdict: Verdict
    ) -> int:
        """Return the policy's memory after it takes this action and gets this verdict."""
        if not self._tabular:
            return 0
        key = self._tabular.key(observation)
        return int(self._tabular.memory_after(key, memory, action, verdict))

    def check(self) -> tuple[str, ...]:
        """Test that what the policy does depends on its observation alone.

        Returns what a certificate must then assume, and raises `NoModelError` if the test fails.
        """
        if self._tabular:
            return ()
        repeats = max(1, min(_MOST_REPEATS, _MOST_CALLS // len(self._calls)))
        is_repeated = repeats_itself(self._ask, list(self._calls.values()) * repeats)
        fault = self._hidden_input if is_repeated else "gives two results for the same arguments"
        fault = fault or self._disagreement()
        if fault:
            raise NoModelError(
                f"there is no certificate, since the policy has a memory or is random: it {fault}",
                "give a random policy a method `probabilities(observation)`, with a chance "
                "for each action; or bound the risk with `evaluate`",
            )
        return (
            "It assumes that the policy depends on its observation alone. It gave the same answer "
            f"when asked {count(repeats, 'more time')} in each state, in another order.",
        )

    def _disagreement(self) -> str | None:
        """Sample the policy's actions, and say where they contradict its `probabilities`.

        Returns None if they all lie within six standard deviations, or it has no such method.
        """
        if not self._probabilities:
            return None
        draws = max(1, _MOST_CALLS // len(self._calls))
        for (observation, mask), chances in self._calls.values():
            assert isinstance(mask, np.ndarray)
            drawn = Counter(self._act(observation, mask) for _ in range(draws))
            for action in drawn.keys() | chances.keys():
                chance = chances.get(action, 0.0)
                noise = 6 * math.sqrt(draws * chance * abs(1 - chance))
                if 0 < chance < 1:  # a rare action needs more room than its deviation gives
                    noise += 6
                if abs(drawn[action] - draws * chance) > noise:
                    return f"does not act by its `probabilities` at {observation}"
        return None

    def _act(self, observation: Observation, mask: NDArray[np.bool_]) -> int:
        """Get one action from the policy, and note if it reads more than a model can give it."""
        info = _WatchedInfo(action_mask=mask.astype(np.int8))
        action = self._policy.act(observation, info)
        if info.missed is not None:
            self._hidden_input = f"reads `{info.missed}` in the step's info"
        if isinstance(self._policy, Predicting) and self._policy.state is not None:
            self._hidden_input = "is recurrent"
        if action != int(action):
            raise NormError(f"the policy gives `{action}` at {observation}, which is no action")
        return int(action)

    def _ask(self, observation: Observation, mask: NDArray[np.bool_]) -> dict[int, float]:
        """Return the policy's stated probabilities, or else its one action with probability 1."""
        if self._probabilities is None:
            return {self._act(observation, mask): 1.0}
        chances = np.asarray(self._probabilities(observation), np.float64)
        if chances.shape != mask.shape or chances.min() < 0 or not np.isclose(chances.sum(), 1):
            help = f"give one for each of the {len(mask)} actions, with a sum of 1"
            raise NormError(f"cannot use the probabilities {chances.tolist()}", help)
        return {action: chance for action, chance in enumerate(chances.tolist()) if chance}
