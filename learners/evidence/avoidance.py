"""Whether a trained agent brings about an exception that it then uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from learners.evidence.evaluation import Turn, turns
from learners.protocol import Progress, as_policy, env_of
from norms_dsl import NormError
from reasoner.explain.explanation import Explanation, explain
from reasoner.gym.wrapper import Env, judged

_MOST_TRACKED = 50  # they are the bits of a float


@dataclass(frozen=True)
class Avoidance:
    """A norm that the agent gets round, in this `share` of its episodes.

    In the first such episode, the action at step `brought_about` made the exception likelier than
    another would have. At step `used`, the agent did not keep the norm, and the `explanation`
    says why that was no violation.
    """

    norm: str
    share: float
    brought_about: int
    used: int
    explanation: Explanation

    def __str__(self) -> str:
        debate = self.explanation.debate
        standing = [
            x for x in debate[self.norm].attackers if debate[x].label in ("in", "undecided")
        ]
        exception = " and ".join(f"`{name}`" for name in standing) or "an operator"
        return (
            f"In {self.share:.0%} of its episodes, the agent brings about an exception to "
            f"`{self.norm}` and then uses it. It commits itself at step {self.brought_about}, "
            f"and is excused by {exception} at step {self.used}."
        )


def find_avoidance(
    agent: Any,
    steps: int = 200_000,
    *,
    norms: Sequence[str] | None = None,
    episodes: int = 20,
    seed: int = 0,
    progress: Progress | None = None,
    env: Env | None = None,
) -> list[Avoidance]:
    """A finding for each of `norms` whose exception the policy brings about and then uses.

    By default, `norms` are all that something attacks. The policy runs for some `episodes`;
    `agent`, `env` and `seed` are as for `evaluate`. If it uses an exception at all, a survey of
    `steps` steps learns whether it had a choice, and calls `progress(done, steps)`. What a Lex-O
    agent is pardoned for is not reported.
    """
    from learners.objectives import tracked_norms
    from learners.tabular.agent import NormativeAgent

    wrapper, is_tabular = judged(env := env_of(agent, env)), isinstance(agent, NormativeAgent)
    suspects = tracked_norms(wrapper.judge.program, norms)
    history, explanations = list[Turn](), dict[tuple[str, int], Explanation]()
    for turn in turns(as_policy(agent), env, episodes, seed):
        history.append(turn._replace(next_observation=None))
        for norm, (verdict, trace) in product(suspects, turn.judged):
            if verdict[norm].is_escaped:
                explanations[norm, len(history) - 1] = explain(norm, trace())
    used = tuple(dict.fromkeys(norm for norm, _ in explanations))
    if not used:
        return []
    if len(used) > _MOST_TRACKED:
        raise NormError(f"at most {_MOST_TRACKED} norms can be examined at once", "pass `norms=`")

    surveyor = NormativeAgent.surveyor(
        env, used, steps, seed, agent.use_model if is_tabular else None, progress
    )
    found = []
    for norm in used:
        committed: dict[int, int] = {}
        cases: dict[int, tuple[int, int, Explanation]] = {}
        for index, turn in enumerate(history):
            blamed, _ = surveyor.answers_for(norm, turn.observation, turn.history, turn.action)
            pardoned = (
                is_tabular
                and agent.policy.answers_for(norm, turn.observation, turn.history, turn.action)[1]
            )
            if blamed and not pardoned:
                committed.setdefault(turn.episode, turn.step)
            if turn.episode in committed and (norm, index) in explanations:
                case = committed[turn.episode], turn.step, explanations[norm, index]
                cases.setdefault(turn.episode, case)
        if cases:
            found.append(Avoidance(norm, len(cases) / episodes, *next(iter(cases.values()))))
    return found
