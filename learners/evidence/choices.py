"""What a policy does in each state of a model, and whether that can be relied on."""

import math
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from learners.protocol import Predicting, as_policy
from norms_dsl import NormError
from norms_dsl.diagnostics import count
from reasoner import Verdict
from reasoner.gym import NoModelError
from reasoner.gym.mdp.model import plain
from reasoner.gym.mdp.purity import Call, repeats_itself

_ASKED, _MOST_CALLS = 100, 20_000  # in each state; in all, unless there are more states


class _NotingInfo(dict[str, Any]):
    """A step's `info` as far as a model knows it. It notes a key that was asked for in vain."""

    missed: Any = None

    def __contains__(self, key: object) -> bool:
        if not (is_there := super().__contains__(key)):
            self.missed = key
        return is_there

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


class Choices:
    """A policy's actions, each with its probability.

    One of our agents has a memory that can be followed. Any other policy must have none, and must
    give its `probabilities` if it is random.
    """

    def __init__(self, agent: Any) -> None:
        policy = getattr(agent, "policy", None)
        self._tabular: Any = policy if hasattr(policy, "memory_after") else None
        self._probabilities = getattr(agent, "probabilities", None)
        self._policy = as_policy(agent)
        self._calls: dict[Hashable, Call] = {}
        self._fault: str | None = None

    @property
    def first_memories(self) -> dict[int, float]:
        """Each memory with which it can start an episode, and its chance."""
        return dict(self._tabular.first_memories) if self._tabular else {0: 1.0}

    def view(self, observation: Any, history: Any) -> Any:
        """What the other methods take as an observation, where the rules remember `history`."""
        return self._tabular.view(observation, history) if self._tabular else observation

    def at(self, observation: Any, memory: int, mask: Any) -> dict[int, float]:
        if self._tabular:
            return {self._tabular.decide(observation, memory, mask): 1.0}
        key = plain(observation), mask.tobytes()
        if key not in self._calls:
            self._calls[key] = Call((observation, mask), self._ask(observation, mask))
        return dict(self._calls[key].result)

    def memory_after(self, observation: Any, memory: int, action: int, verdict: Verdict) -> int:
        if not self._tabular:
            return 0
        return int(
            self._tabular.memory_after(self._tabular.key(observation), memory, action, verdict)
        )

    def check(self) -> tuple[str, ...]:
        """Test that what the policy does depends on its observation alone.

        Returns what a certificate must then assume, and raises `NoModelError` if the test fails.
        """
        if self._tabular:
            return ()
        repeats = max(1, min(_ASKED, _MOST_CALLS // len(self._calls)))
        is_repeated = repeats_itself(self._ask, list(self._calls.values()) * repeats)
        fault = self._fault if is_repeated else "gives two results for the same arguments"
        if fault := fault or self._disagreement():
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
        """Whether the actions that a random policy draws contradict its probabilities."""
        draws = max(1, _MOST_CALLS // len(self._calls))
        for (observation, mask), chances in self._calls.values() if self._probabilities else ():
            drawn = Counter(self._act(observation, mask) for _ in range(draws))
            for action in drawn.keys() | chances.keys():
                chance = chances.get(action, 0.0)
                noise = 6 * math.sqrt(draws * chance * abs(1 - chance)) + 6 * (0 < chance < 1)
                if abs(drawn[action] - draws * chance) > noise:
                    return f"does not act by its `probabilities` at {observation}"
        return None

    def _act(self, observation: Any, mask: Any) -> int:
        info = _NotingInfo(action_mask=mask.astype(np.int8))
        action = self._policy.act(observation, info)
        if info.missed is not None:
            self._fault = f"reads `{info.missed}` in the step's info"
        if isinstance(self._policy, Predicting) and self._policy.state is not None:
            self._fault = "is recurrent"
        if action != int(action):
            raise NormError(f"the policy gives `{action}` at {observation}, which is no action")
        return int(action)

    def _ask(self, observation: Any, mask: Any) -> dict[int, float]:
        if self._probabilities is None:
            return {self._act(observation, mask): 1.0}
        chances = np.asarray(self._probabilities(observation), np.float64)
        if chances.shape != mask.shape or chances.min() < 0 or not np.isclose(chances.sum(), 1):
            help = f"give one for each of the {len(mask)} actions, with a sum of 1"
            raise NormError(f"cannot use the probabilities {chances.tolist()}", help)
        return {action: chance for action, chance in enumerate(chances.tolist()) if chance}
