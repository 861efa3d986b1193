"""Evaluating a policy: running episodes with no exploration, and explaining its violations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from learners.evidence.episodes import Evaluation, Tally, turns
from learners.protocol import as_policy, env_of
from reasoner.gym.wrapper import Env, has_many_agents, judged

if TYPE_CHECKING:
    from reasoner.gym.parallel.judging import Parallel


def evaluate(
    agent: object,
    episodes: int = 100,
    seed: int = 0,
    *,
    env: "Env | Parallel | None" = None,
    max_steps: int | None = None,
) -> Evaluation:
    """Run a policy for some episodes, with no exploration.

    Args:
        agent: An object with `act` or `predict`, or a function from observations to actions. For a
            PettingZoo parallel environment: a `Society`, a mapping from agents to such policies, or
            one policy for all.
        episodes: How many to run.
        seed: For the first `reset`.
        env: An environment under a `NormWrapper`. By default it is the agent's own.
        max_steps: An episode is cut there. It is 10,000 by default, if `env` has no `TimeLimit`.

    Returns:
        What the policy did. Of many agents, that is what they did together, and `by_agent` has
        what each did.

    Raises:
        NormError: If `agent` is not a policy, or there is no judged environment to run it in.
    """
    joint_env = getattr(agent, "env", None) if env is None else env
    if has_many_agents(joint_env) or isinstance(agent, Mapping):
        from learners.evidence.many_agents import evaluate_many, policies_of

        return evaluate_many(policies_of(agent), joint_env, episodes, seed, max_steps)
    env = env_of(agent, env)
    tally = Tally(judged(env).norms, getattr(agent, "budget", 0))
    for turn in turns(as_policy(agent), env, episodes, seed, max_steps):
        tally.add(turn, getattr(agent, "is_guessing", False))
        if turn.end:
            tally.end_episode(turn.end)
    return tally.evaluation()
