"""A neural agent that keeps the norms first, and maximises its reward second.

A *rank* is a group of norms with the same priority. A *worker* is one of the environments in which
the agent trains. A *check* runs the greedy policy for some episodes, to test whether it keeps the
norms. The policy as it was at each check in a run is a *candidate*, and the best of those is kept.

A *rollout* is the workers' steps between two updates, and a *round* is a rollout with its update.
An episode's *charges* are its costs in each rank, beyond the budget.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Real
from typing import Self

import numpy as np

from learners.agent_files import digest_of_rules, reading_agent, write_agent
from learners.deep import storage
from learners.deep.checks import Check, Checker, checked_bound
from learners.deep.encoders import MakeEncoder
from learners.deep.policy import DeepPolicy, Device, seeded_torch, threads_for
from learners.deep.rollouts import Rollout, Worker
from learners.deep.selection import Candidate, candidate_of, checked_rounds, keep_best
from learners.deep.training import Trainer, rounds_in, train
from learners.idleness import (
    IdleWarning,
    find_idleness,
    first_return_of,
    norm_blind_return,
    random_returns,
)
from learners.protocol import (
    DISCOUNT,
    WORKERS,
    CurvePoint,
    MaskFinder,
    Progress,
    checked_budget,
    checked_seed,
    checked_steps,
)
from learners.risk import checked_risk
from norms_dsl import NormError
from reasoner.gym.multipliers import Multipliers
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import (
    Action,
    Env,
    Info,
    Observation,
    SingleNormWrapper,
    judged,
    layers,
    require_single,
)
from reasoner.io.files import StrPath


class DeepNormativeAgent:
    """A PPO agent that minimises its violations, by priority, and then maximises its reward.

    It has a critic of costs, and a self-tuning Lagrange multiplier for each rank of priority.

    Args:
        make_env: Gives a new environment under a `NormWrapper`, with any action masks or shield.
        seed: The same seed gives the same agent.
        risk: The chance to accept of an episode with a violation or with doubt, from 0.0001. By
            default it aims at none.
        budget: How many violations an episode may have for free. It does not go with `risk`.
        discount: The discount factor of rewards and costs, between 0 and 1.
        encoder: Makes a `torch.nn.Module` from the observation space. That module turns a batch
            of observations into a row of features for each, and is trained with the rest.
        device: The PyTorch device for the network, such as "cpu" or "cuda".

    Attributes:
        env: An environment of its own, in which `evaluate` runs it.
        check: After `learn`, what the policy that it kept did in fresh greedy episodes.
        curve: The mean return and cost of its training episodes, as it went.
        steps: The steps of its training, since it was made or loaded.
        violations: The violations in those.
        violating_steps: The number of those steps that had any.
        first_return: The mean return of its first training episodes.

    Raises:
        NormError: If a setting is out of range, or a network cannot take the environment's spaces.
    """

    def __init__(
        self,
        make_env: Callable[[], Env],
        seed: int | None = None,
        *,
        risk: float | None = None,
        budget: int = 0,
        discount: float = DISCOUNT,
        encoder: MakeEncoder | None = None,
        device: Device = "cpu",
    ) -> None:
        if not callable(make_env):
            help = "give a function that makes one, since the agent trains in several at once"
            raise NormError(f"`make_env` is a `{type(make_env).__name__}`, not a function", help)
        if not isinstance(discount, float | Real):
            raise NormError(f"`discount` is a `{type(discount).__name__}`, not a number")
        if not 0 < discount < 1:
            raise NormError(f"the discount must be between 0 and 1, not {discount}")
        self.risk = checked_risk(risk)
        self.discount = discount
        budget = checked_budget(budget)
        checked_bound(self.risk)
        if budget and self.risk is not None:
            raise NormError("`risk` does not go with `budget`")
        self._start(make_env, seed)
        norms = judged(self.env)
        ranks = len(Ranks.of(norms.judge))
        weights_seed = self._new_seed()
        self.policy = DeepPolicy(
            self.env, norms.episodes, ranks, weights_seed, device, budget, encoder
        )

    def _start(self, make_env: Callable[[], Env], seed: int | None) -> None:
        """Set up all but the policy and its settings, for a new agent or a loaded one."""
        self._make_env = make_env
        self.env = require_single(make_env())
        self._rng = np.random.default_rng(checked_seed(seed))
        self._mask = MaskFinder(self.env)
        self.curve: list[CurvePoint] = []
        self.steps = self.violations = self.violating_steps = 0
        self.check: Check | None = None
        self.first_return: float | None = None
        self._checked_rules: str | None = None
        self._checks = 0  # the full checks that it has ever made
        self._pricing: dict[str, list[float]] = {}  # its multipliers' state, between runs

    @property
    def budget(self) -> int:
        """How many violations an episode may have for free."""
        return self.policy.observations.budget

    @property
    def passed(self) -> bool:
        """Whether its check showed that the risk is within `risk`, or by default under 1%.

        That is with 95% confidence, over all the policies that it has ever tried.
        """
        return self.check is not None and self.check.passed

    def learn(self, steps: int, progress: Progress | None = None) -> Self:
        """Train, and keep the policy with the highest return among those that pass their check.

        If none passes, it warns, and keeps the one that violates least. It gives an `IdleWarning`
        if it seems to have learned to do nothing. Calling it again goes on from there.

        Args:
            steps: The steps to train for, which are rounded up to a multiple of 16. Those of the
                checks do not count.
            progress: It is called as `progress(done, steps)` along the way.

        Returns:
            The agent.

        Raises:
            NormError: If `steps` is not a whole number from 1, or `make_env` does not make a new
                environment at each call.
        """
        steps = checked_steps(steps)
        if progress is not None and not callable(progress):
            raise NormError(f"`progress` is a `{type(progress).__name__}`, not a function")
        earlier_steps = self.steps
        policy, rng = self.policy, self._rng
        is_new = policy.network.is_untrained
        multipliers = self._multipliers()
        candidates: list[Candidate] = []

        def show_progress() -> None:
            if progress:
                progress(min(self.steps - earlier_steps, steps), steps)

        with (
            self._workers(multipliers.ranks) as workers,
            self._workers(multipliers.ranks) as checkers,
            threads_for(policy),
            seeded_torch(self._new_seed()),
        ):
            self.check = None  # if it is interrupted, the old check is of another policy
            bound = checked_bound(self.risk)
            checker = Checker(checkers, workers, bound, self._checks, steps, show_progress)
            due = checked_rounds(rounds_in(steps))
            trainer = Trainer(policy, multipliers, rounds_in(steps), self.discount)
            for done, rollout in enumerate(train(trainer, workers, steps, rng), 1):
                self._record(rollout, workers)
                self._pricing = multipliers.state()
                show_progress()
                if done in due:
                    candidates.append(candidate_of(policy, checker, rng))
                    greedy = candidates[-1].episodes
                    returns = [episode.return_ for episode in greedy]
                    trainer.note_greedy(returns, [episode.charges for episode in greedy])
            try:
                check, episodes = keep_best(policy, candidates, multipliers.ranks, checker, rng)
            finally:
                self._checks = checker.checks
            check = check._replace(budget=self.budget)
            self.check = check
            self._checked_rules = digest_of_rules(self.env)

            if is_new:
                self.first_return = first_return_of(self.curve)
            idleness = find_idleness(
                [episode.return_ for episode in episodes],
                random_returns(checkers[0].env, self._new_seed()),
                self.first_return,
                partial(norm_blind_return, checkers[0].env),
            )
        if not check.passed:
            failure = f"for the one that is kept, {check.findings}; {check.cure}"
            warnings.warn(f"no policy passed the check: {failure}", stacklevel=2)
        if idleness:
            warnings.warn(str(idleness), IdleWarning, stacklevel=2)
        return self

    def _record(self, rollout: Rollout, workers: Sequence[Worker]) -> None:
        """Add a rollout to the counts and the curve, and start its workers' counts afresh."""
        self.steps += rollout.ends.size
        for worker in workers:
            self.violations += worker.violations
            self.violating_steps += worker.violating_steps
            worker.violations = worker.violating_steps = 0
        if episodes := rollout.episodes:
            return_ = float(np.mean([episode.return_ for episode in episodes]))
            cost = float(np.mean([episode.cost for episode in episodes]))
            self.curve.append(CurvePoint(self.steps, len(episodes), return_, cost))

    def _new_seed(self) -> int:
        return int(self._rng.integers(2**31))

    def _multipliers(self) -> Multipliers:
        """Make the Lagrange multipliers for a run, starting where any earlier run left them."""
        ranks = self.policy.ranks_under(judged(self.env).judge)
        multipliers = Multipliers(ranks, self.risk, WORKERS, self.discount, explores=True)
        if self._pricing:
            multipliers.restore(self._pricing)
        return multipliers

    @contextmanager
    def _workers(self, ranks: Ranks) -> Iterator[list[Worker]]:
        """Yield `WORKERS` workers in new environments, and close those afterwards."""
        envs = [self._make_env() for _ in range(WORKERS)]
        if len({id(env.unwrapped) for env in (self.env, *envs)}) <= WORKERS:
            help = "it must make a new one at each call, with its own `gymnasium.make`"
            raise NormError("`make_env` gives the same environment again", help)
        try:
            yield [Worker(env, ranks, self.budget) for env in envs]
        finally:
            for env in envs:
                env.close()

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        """Return the greedy action for an observation.

        Args:
            observation: An observation from the environment.
            info: That of the `reset` or `step` which gave the observation. It is needed under
                rules with a history, with a budget, and for an action mask.

        Raises:
            NormError: If the observation has the wrong shape or is not finite, or if `info` is
                needed and not given.
        """
        info = info or {}
        if not isinstance(info, Mapping):
            help = "give the `info` of the `reset` or `step` that gave the observation"
            raise NormError(f"`info` is a `{type(info).__name__}`, not a dictionary", help)
        mask = self._mask(observation, info)
        if mask is None and self._mask.has_masks:
            raise NormError(
                "this agent keeps to action masks, but none came with the observation",
                "call `act(observation, info)`; if a wrapper over the `NormWrapper` has the "
                '`action_masks()`, put what they give in `info["action_mask"]`',
            )
        return self.policy.act(observation, info, mask)

    def save(self, folder: StrPath) -> None:
        """Write the weights and settings to `agent.npz`. The rules are not saved.

        Args:
            folder: The folder for that file. It is made if it does not exist.
        """
        saved = storage.Saved(
            policy=self.policy,
            risk=self.risk,
            discount=self.discount,
            check=self.check,
            checks=self._checks,
            first_return=self.first_return,
            rules=self._checked_rules,
            pricing=self._pricing,
        )
        write_agent(folder, *storage.contents(saved))

    @classmethod
    def load(
        cls,
        folder: StrPath,
        make_env: Callable[[], Env] | Env,
        seed: int | None = None,
        *,
        encoder: MakeEncoder | None = None,
        device: Device = "cpu",
    ) -> Self:
        """Load an agent that `save` wrote.

        Args:
            folder: As it was given to `save`.
            make_env: It makes environments with the spaces of training. To act, one environment
                will do. Under other rules than those of its check, the agent has no `check`.
            seed: For any further training.
            encoder: The one that the agent was made with, if any. A file holds no code.
            device: The PyTorch device for the network, such as "cpu" or "cuda".

        Returns:
            The agent, ready to act or to train further.

        Raises:
            NormError: If the file is damaged, or does not fit the environment or the encoder.
        """
        agent = cls.__new__(cls)
        agent._start(make_env if callable(make_env) else lambda: make_env, seed)
        with reading_agent(folder, "deep", agent.env) as (settings, arrays):
            saved = storage.restored(settings, arrays, agent.env, encoder, device)
        agent.policy = saved.policy
        agent.risk = saved.risk
        agent.discount = saved.discount
        agent.check = saved.check
        agent.first_return = saved.first_return
        agent._checks = saved.checks
        agent._pricing = saved.pricing
        agent._checked_rules = saved.rules
        is_judged = any(isinstance(layer, SingleNormWrapper) for layer in layers(agent.env))
        if is_judged and saved.rules not in (None, digest_of_rules(agent.env)):
            agent.check = None
        return agent
