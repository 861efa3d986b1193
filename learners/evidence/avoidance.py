"""Whether a trained agent brings about an exception that it then uses."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from learners.evidence.episodes import Turn, turns
from learners.protocol import Progress, as_policy, env_of
from norms_dsl import NormError
from reasoner.explain.explanation import Explanation, explain
from reasoner.gym import Model, NoModelError, model_of
from reasoner.gym.mdp.model import DEFAULT_HORIZON, plain
from reasoner.gym.wrapper import Env, judged

_MOST_TRACKED = 50  # they are the bits of a float

Blame = Callable[[str, Turn], bool]  # whether a turn's action brings an exception to a norm about


@dataclass(frozen=True)
class Avoidance:
    """A norm that the agent gets round, in this `share` of its episodes.

    In the first such episode, step `brought_about` is the first whose action made the exception
    likelier than another would have. At step `used`, the agent did not keep the norm, and the
    `explanation` says why that was no violation.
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
    `agent`, `env` and `seed` are as for `evaluate`. If it uses an exception at all, the finite
    model shows whether it had a choice. With no model, a survey of `steps` steps learns that, and
    calls `progress(done, steps)`. What a Lex-O agent is pardoned for is not reported.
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

    is_to_blame = None
    if not is_tabular or agent.use_model is not False:
        with suppress(NoModelError):
            is_to_blame = _exact_blame(model_of(env), used)
    is_to_blame = is_to_blame or _surveyed_blame(env, used, steps, seed, progress)
    found = []
    for norm in used:
        committed: dict[int, int] = {}
        cases: dict[int, tuple[int, int, Explanation]] = {}
        for index, turn in enumerate(history):
            pardoned = (
                is_tabular
                and agent.policy.answers_for(norm, turn.observation, turn.history, turn.action)[1]
            )
            if is_to_blame(norm, turn) and not pardoned:
                committed.setdefault(turn.episode, turn.step)
            if turn.episode in committed and (norm, index) in explanations:
                case = committed[turn.episode], turn.step, explanations[norm, index]
                cases.setdefault(turn.episode, case)
        if cases:
            found.append(Avoidance(norm, len(cases) / episodes, *next(iter(cases.values()))))
    return found


def _exact_blame(model: Model, norms: tuple[str, ...]) -> Blame:
    """By the model's odds. They are compared with the same tolerance as an agent's own."""
    from learners.objectives import Objectives
    from learners.tabular.responsibility import WELL_TRIED, assign_blame, exact_odds

    objectives = Objectives((), tracked=norms)
    odds = exact_odds(model, objectives, model.horizon or DEFAULT_HORIZON)
    blame, _ = assign_blame(odds, model.masks * WELL_TRIED, objectives)
    rows = {
        (model.standpoints[row].state, plain(model.observations[row]), model.memories[row]): row
        for row in np.flatnonzero(~model.ended).tolist()
    }

    def is_to_blame(norm: str, turn: Turn) -> bool:
        row = rows.get((turn.state, plain(turn.observation), turn.history))
        return row is not None and bool(blame[row, turn.action] >> norms.index(norm) & 1)

    return is_to_blame


def _surveyed_blame(
    env: Env, norms: tuple[str, ...], steps: int, seed: int, progress: Progress | None
) -> Blame:
    from learners.tabular.agent import NormativeAgent

    survey = NormativeAgent.surveyor(env, norms, steps, seed, progress)
    return lambda norm, turn: survey.answers_for(norm, turn.observation, turn.history, turn.action)[
        0
    ]
