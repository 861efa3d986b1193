"""Detecting norm avoidance: an agent brings about an exception to a norm, and then uses it.

An action is to blame if it makes the exception likelier than another action would have. A norm is
escaped on a step if it is not kept, but an exception means that this is no violation.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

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
    """A norm that an agent gets round. The steps are those of the first episode that shows it.

    Attributes:
        norm: The norm's name.
        share: The share of the episodes in which the agent gets round it.
        brought_about: The first step whose action made the exception likelier than another would
            have.
        used: The step at which the agent then did not keep the norm.
        explanation: Why that was no violation.
    """

    norm: str
    share: float
    brought_about: int
    used: int
    explanation: Explanation

    def __str__(self) -> str:
        debate = self.explanation.debate
        standing = [
            attacker
            for attacker in debate[self.norm].attackers
            if debate[attacker].label in ("in", "undecided")
        ]
        exception = " and ".join(f"`{name}`" for name in standing) or "an operator"
        return (
            f"In {self.share:.0%} of its episodes, the agent brings about an exception to "
            f"`{self.norm}` and then uses it. It commits itself at step {self.brought_about}, "
            f"and is excused by {exception} at step {self.used}."
        )


def find_avoidance(
    agent: object,
    steps: int = 200_000,
    *,
    norms: Sequence[str] | None = None,
    episodes: int = 20,
    seed: int = 0,
    progress: Progress | None = None,
    env: Env | None = None,
) -> list[Avoidance]:
    """Find the norms to which a policy brings about an exception that it then uses.

    If the policy uses an exception at all, the environment's finite model shows whether it had a
    choice. With no model, a survey agent explores to learn that. What a Lex-O agent is pardoned for
    is not reported.

    Args:
        agent: As for `evaluate`.
        steps: The length of the survey, if one is needed.
        norms: The norms to examine. By default, each ban and duty that something attacks.
        episodes: How many episodes of the policy to examine.
        seed: For the episodes and the survey.
        progress: Called with the survey's steps so far, and their total.
        env: As for `evaluate`.

    Returns:
        A finding for each norm that the policy gets round.

    Raises:
        NormError: If a name is not that of a ban or duty, or exceptions to over 50 norms are used.
    """
    from learners.objectives import tracked_norms
    from learners.tabular.agent import NormativeAgent

    env = env_of(agent, env)
    tabular = agent if isinstance(agent, NormativeAgent) else None
    suspects = tracked_norms(judged(env).judge.program, norms)
    history: list[Turn] = []
    explanations: dict[tuple[str, int], Explanation] = {}  # by escaped norm and index in `history`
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
    if tabular is None or tabular.use_model is not False:
        with suppress(NoModelError):
            is_to_blame = _exact_blame(model_of(env), used)
    is_to_blame = is_to_blame or _surveyed_blame(env, used, steps, seed, progress)

    def is_pardoned(norm: str, turn: Turn) -> bool:
        if tabular is None:
            return False
        _, pardoned = tabular.policy.answers_for(norm, turn.observation, turn.history, turn.action)
        return pardoned

    found = []
    for norm in used:
        first_blamed: dict[int, int] = {}  # the step, by episode
        findings: dict[int, Avoidance] = {}  # the first in each episode
        for index, turn in enumerate(history):
            pardoned = is_pardoned(norm, turn)
            if is_to_blame(norm, turn) and not pardoned:
                first_blamed.setdefault(turn.episode, turn.step)
            if turn.episode in first_blamed and (norm, index) in explanations:
                finding = Avoidance(
                    norm,
                    share=0,
                    brought_about=first_blamed[turn.episode],
                    used=turn.step,
                    explanation=explanations[norm, index],
                )
                findings.setdefault(turn.episode, finding)
        if findings:
            first = next(iter(findings.values()))
            found.append(replace(first, share=len(findings) / episodes))
    return found


def _exact_blame(model: Model, norms: tuple[str, ...]) -> Blame:
    """Return a test of whether a turn is to blame, from the model's exact probabilities.

    Those are compared with the same tolerance as a learning agent's own estimates.
    """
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
    """Return a test of whether a turn is to blame, from so many `steps` of exploration."""
    from learners.tabular.agent import NormativeAgent

    survey = NormativeAgent.surveyor(env, norms, steps, seed, progress)

    def is_to_blame(norm: str, turn: Turn) -> bool:
        blamed, _ = survey.answers_for(norm, turn.observation, turn.history, turn.action)
        return blamed

    return is_to_blame
