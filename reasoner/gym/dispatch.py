"""The public `NormWrapper`, which accepts single, vector and PettingZoo environments.

The wrappers for vectors and for many agents are built on the one for a single environment, in
`wrapper`. Choosing among them here keeps the imports going one way.
"""

from typing import Any

from gymnasium.vector import VectorEnv

from norms_dsl import NormError
from reasoner.gym.wrapper import (
    Env,
    Labeller,
    Rules,
    SingleNormWrapper,
    StartLabeller,
    has_many_agents,
)


class NormWrapper(SingleNormWrapper):
    """Judges each step of an environment, and adds the verdict to the step's `info`.

    Observations and rewards pass through unchanged. If the rules have a history (a deadline, or a
    term that looks back), each episode is one case, and `info["memory"]` is what they remember.
    Given a vector environment or a PettingZoo parallel one, it returns a wrapper of that kind.

    Args:
        env: The environment to judge.
        judge: A `Judge` or the path of a `.norm` file; by default, `env.unwrapped.norm_file`. For
            a PettingZoo environment, it may also map each agent to its own.
        facts: A function from `(observation, action, next_observation, info)` to a step's facts.
            Without one, they are `info["facts"]`, or else the set `info["labels"]`.
        start: A function from the `(observation, info)` of a reset to its facts, or to None. With
            neither function, they are any that the reset's `info` has. Under rules with a history
            they are the episode's first step, which can open duties but is charged nothing.
        batched: For a vector environment: call `facts` and `start` once with the arrays of the
            whole vector. They then return an array for each input.

    Attributes:
        judge: The `Judge`.
        norms: The names of the norms, in the order of `info["costs"]`.
        overrides: The norms to switch `"on"` or `"off"` from the next step on, or None.
        info_keywords: The keys in `info` of the episode's running totals, in the form that
            Stable-Baselines3's `Monitor` takes.

    Raises:
        NormError: If an argument is of the wrong kind, or no rules are given or named by `env`.

    >>> import gymnasium as gym
    >>> from reasoner import Judge
    >>> judge = Judge.from_text("input fell \\n norm careful: forbid fell weight 5")
    >>> def label(observation, action, next_observation, info):
    ...     return {"fell": next_observation in (5, 7, 11, 12)}
    >>> env = NormWrapper(gym.make("FrozenLake-v1", is_slippery=False), judge, facts=label)
    >>> _ = env.reset(seed=0), env.step(1)
    >>> info = env.step(2)[-1]
    >>> info["cost"], info["costs"], info["verdict"].violations
    (5.0, array([5.]), ('careful',))
    """

    def __new__(cls, env: object = None, *args: Any, batched: bool = False, **kwargs: Any) -> Any:
        """Return the wrapper that suits this kind of environment."""
        # These are imported only when needed: PettingZoo is optional, and imports take time.
        if isinstance(env, VectorEnv) and batched:
            from reasoner.gym.vector.batched import BatchedNormWrapper

            return BatchedNormWrapper(env, *args, **kwargs)
        if batched:
            help = "make one with `gymnasium.make_vec`, or leave `batched` out"
            raise NormError("`batched` is for a Gymnasium vector environment", help)
        if isinstance(env, VectorEnv):
            from reasoner.gym.vector.one_by_one import VectorNormWrapper

            return VectorNormWrapper(env, *args, **kwargs)
        if has_many_agents(env):
            from reasoner.gym.parallel.judging import ParallelNormWrapper

            return ParallelNormWrapper(env, *args, **kwargs)
        return super().__new__(cls)

    def __init__(
        self,
        env: Env,
        judge: Rules = None,
        facts: Labeller | None = None,
        start: StartLabeller | None = None,
        *,
        batched: bool = False,
    ) -> None:
        super().__init__(env, judge, facts, start)

    # The API reference lists only the members that a class defines itself.
    reset = SingleNormWrapper.reset
    step = SingleNormWrapper.step
    explain = SingleNormWrapper.explain
