"""The π-NoCCHIO agent: it keeps the norms first, and earns what it can second."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from learners.agent_files import reading_agent, write_agent
from learners.idleness import IdleWarning, find_idleness, first_return_of, norm_blind_return
from learners.objectives import Objectives, objectives_for
from learners.protocol import (
    DISCOUNT,
    CurvePoint,
    MaskFinder,
    Progress,
    checked_seed,
    checked_steps,
)
from learners.risk import RiskError
from learners.tabular import storage
from learners.tabular.loops import VIOLATIONS, Episodes, ModelLoop, StepLoop, take_episodes
from learners.tabular.policy import TabularPolicy, needs_history
from learners.tabular.q_tables import channels_for, forget_tries, ignoring_violations, plans
from learners.tabular.rates import Floats
from learners.tabular.replanning import counted_returns, replan
from learners.tabular.responsibility import assign_blame
from learners.tabular.risk.routes import routes_around
from learners.tabular.schedule import start_shares, stretches
from learners.tabular.selection import STRICT, rule_number
from learners.tabular.spaces import Key, joint_mask
from learners.tabular.trials import Trials
from learners.tabular.update import recompute_rewards
from norms_dsl import NormError
from reasoner.gym import FiniteEnv, Model, NoModelError, ShieldWrapper, model_of
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.wrapper import Env, Info, judged, layers, time_limit
from reasoner.io.files import StrPath

_SURVEY_SHARE = 0.4
_EXPLORING_SHARE = 0.2  # twice, under a bound on the risk; the rest is for trials


class NormativeAgent:
    """A tabular learner that first minimises violations, then doubt, and then maximises reward.

    By default it counts what each action does, and plans on those counts.

    `env` is under a `NormWrapper`, and has discrete observations and actions. The same `seed` gives
    the same agent. `discount` is for rewards, and under Q-learning for costs too.

    Another `selection` makes it a Q-learner, and names the rule by which a table of violations
    narrows the actions. `tolerance` is that rule's slack. `budget` is the number of violations that
    an episode may have for free. `avoidance` is `"lex"`, `"lex-c"` or `"lex-o"`, for an agent that
    does not use exceptions of its own making to the norms in `track`; the last two also pursue the
    facts in `goals`. With `norm_blind`, it optimises the reward alone. `use_model` says whether to
    draw steps from the environment's finite model; by default, only for a `FiniteEnv` that gives
    its own facts.

    With a `risk`, it earns the most that it can while the chance of an episode with a violation, or
    with doubt, stays within that bound. `risk_limit` is then the limit that its trials showed for
    that chance.
    """

    def __init__(
        self,
        env: Env,
        seed: int | None = None,
        *,
        discount: float = DISCOUNT,
        selection: str = "adaptive",
        tolerance: float | None = None,
        budget: int = 0,
        avoidance: str | None = None,
        track: Sequence[str] | None = None,
        goals: Sequence[str] | None = None,
        norm_blind: bool = False,
        use_model: bool | None = None,
        risk: float | None = None,
    ) -> None:
        if risk is not None and selection != "adaptive":
            raise NormError(f"`risk` needs the default agent's counts, which `{selection}` lacks")
        if not 0 < discount < 1:
            raise NormError(f"the discount must be between 0 and 1, not {discount}")
        objectives = objectives_for(
            env,
            budget=budget,
            avoidance=avoidance,
            track=track,
            goals=goals,
            norm_blind=norm_blind,
            risk=risk,
        )
        channels = channels_for(
            objectives, rule_number(selection, tolerance), tolerance or 0, discount
        )
        self._start(
            env,
            TabularPolicy(env, objectives, channels, not norm_blind and needs_history(env)),
            seed,
            use_model,
        )

    def _start(
        self, env: Env, policy: TabularPolicy, seed: int | None, use_model: bool | None
    ) -> None:
        self.env, self.policy = env, policy
        self.curve: list[CurvePoint] = []
        self.violations = 0  # in all its training
        self._has_tried = False  # whether its mixture comes from trials in this environment
        self._rng = np.random.default_rng(checked_seed(seed))
        self.reseed(seed)
        self.use_model, self._mask = use_model, MaskFinder(env)
        self._last: tuple[Key, int, int] | None = None  # observation, memory and action
        self._has_warned = False

    def learn(self, steps: int, progress: Progress | None = None) -> Self:
        """Train for this many steps, exploring less and less, and return the agent.

        Calling it again goes on from there. `progress(done, steps)` is called as it goes. Against
        avoidance, the first call spends some of the steps on learning which actions bring an
        exception about. Raises `RiskError` if even its safest policy, which it then keeps, is seen
        to pass its `risk`. Gives an `IdleWarning` if it seems to have learned to do nothing.
        """
        steps = checked_steps(steps)
        judged(self.env)
        self.policy.will_change()
        model = self._model()
        untrained = not self.policy.tables.pairs["tries"].any()
        tell = progress or (lambda done, steps: None)
        if self.risk is not None:
            start = self._learn_within(self.risk, steps, model, tell)
        else:
            start = self._learn_in_order(steps, model, tell, untrained)
        if untrained:
            self.policy.first_return = first_return_of(self.curve)
        self._warn_if_idle(start, model)
        return self

    def _warn_if_idle(self, start: Floats, model: Model | None) -> None:
        """This goes by the counts, so that it takes no steps beyond those that were asked for."""
        policy = self.policy
        if not plans(policy.tables) and policy.first_return is None:
            return  # a Q-learner from a file of format 1 or 2 has no counts of its earlier steps
        horizon = time_limit(self.env) or DEFAULT_HORIZON
        return_, random_return = counted_returns(policy.tables, start, horizon)
        if policy.mixture:
            return_ = policy.mixture.return_
        best = partial(norm_blind_return, self.env, model)
        if idleness := find_idleness([return_], [random_return], policy.first_return, best):
            warnings.warn(str(idleness), IdleWarning, stacklevel=3)

    def _learn_in_order(
        self, steps: int, model: Model | None, tell: Progress, untrained: bool
    ) -> Floats:
        """Learn the objectives in their order. Returns the share of starts at each row."""
        surveyed = int(steps * _SURVEY_SHARE) if untrained and self.policy.objectives.tracked else 0
        if surveyed:
            self._survey(surveyed, model, lambda done, _: tell(done, steps))
        if plans(self.policy.tables) and not untrained:
            self._replan()
        loop = self._run(
            steps - surveyed, model, lambda done, _: tell(surveyed + done, steps), False
        )
        start = start_shares(self.policy, loop.starts)
        if plans(self.policy.tables):
            self._replan(start)
        else:
            recompute_rewards(self.policy.tables)
        return start

    def _learn_within(
        self, bound: float, steps: int, model: Model | None, tell: Progress
    ) -> Floats:
        """Explore for reward alone, and then for safety; plan some routes; and put them to trial.

        Returns the share of starts at each row.
        """
        policy, explored = self.policy, int(steps * _EXPLORING_SHARE)
        with ignoring_violations(policy.tables.channels):
            self._replan()
            self._run(explored, model, lambda done, _: tell(done, steps), False)
        self._replan()
        loop = self._run(explored, model, lambda done, _: tell(explored + done, steps), False)
        self._replan(start := start_shares(self.policy, loop.starts))

        loop.longest = horizon = time_limit(self.env) or DEFAULT_HORIZON
        routes = routes_around(policy.tables, start, horizon, bound)
        trials = Trials(routes, np.array(policy.safest_first()), bound)
        done, earlier = 2 * explored, self.curve[-1].step if self.curve else 0
        for taken, episodes in trials.run(loop, steps - done, self._rng):
            tell(done := done + taken, steps)
            self._note(earlier + done - 2 * explored, episodes, loop)
        new, old = trials.mixture(), policy.mixture if self._has_tried else None
        # Longer trials of an earlier call stand, unless these have shown something better.
        if not (
            old
            and old.steps > new.steps
            and (new.limit > bound * (1 + 1e-9) or new.return_ < old.return_)
        ):
            policy.mixture, self._has_tried = new, True
        if trials.refute_the_bound():
            has_doubt = bool(policy.objectives.doubts)
            raise RiskError.of(bound, min(trials.rates), is_exact=False, has_doubt=has_doubt)
        return start_shares(self.policy, loop.starts)

    def _note(self, step: int, ended: Episodes, loop: StepLoop | ModelLoop) -> None:
        self.violations += int(loop.tally[VIOLATIONS])
        loop.tally[VIOLATIONS] = 0
        if count := ended.number:
            self.curve.append(CurvePoint(step, count, ended.returns / count, ended.costs / count))

    def _replan(self, start: Floats | None = None) -> None:
        replan(self.policy.tables, time_limit(self.env) or DEFAULT_HORIZON, start)

    def _model(self) -> Model | None:
        """The model to draw steps from, if any. By default, none that rests on a user's facts
        function.
        """
        if self.use_model is not None:
            return model_of(self.env) if self.use_model else None
        norms = judged(self.env)
        if not isinstance(self.env.unwrapped, FiniteEnv) or norms.facts or norms.start:
            return None
        # A user's `action_masks` or `foresee` may depend on more than the state.
        shields = [x for x in layers(self.env) if isinstance(x, ShieldWrapper) and not x.foresee]
        if (shields[0].env if shields else self.env).has_wrapper_attr("action_masks"):
            return None
        try:
            return model_of(self.env)
        except NoModelError:
            return None

    def _run(
        self, steps: int, model: Model | None, progress: Progress | None, surveys: bool
    ) -> StepLoop | ModelLoop:
        seed = int(self._rng.integers(2**31))
        loop = ModelLoop(model, self.policy) if model else StepLoop(self.env, self.policy, seed)
        earlier, done = self.curve[-1].step if self.curve else 0, 0
        horizon = time_limit(self.env) or DEFAULT_HORIZON
        for stretch, ends_a_percent in stretches(self.policy, steps, horizon, self._rng, surveys):
            loop.run(stretch)
            done += len(stretch.dice)
            if progress:
                progress(done, steps)
            if ends_a_percent:
                self._note(earlier + done, take_episodes(loop.tally), loop)
        return loop

    @classmethod
    def surveyor(
        cls,
        env: Env,
        tracked: tuple[str, ...],
        steps: int,
        seed: int,
        progress: Progress | None,
    ) -> TabularPolicy:
        """A policy that has learned only which actions bring about exceptions to these norms."""
        agent, objectives = cls.__new__(cls), Objectives((), tracked=tracked)
        policy = TabularPolicy(
            env, objectives, channels_for(objectives, STRICT, 0, 0), needs_history(env)
        )
        agent._start(env, policy, seed, use_model=False)
        agent._survey(steps, None, progress)
        return agent.policy

    def _survey(self, steps: int, model: Model | None, progress: Progress | None) -> None:
        self._run(steps, model, progress, surveys=True)
        tables, objectives = self.policy.tables, self.policy.objectives
        surveyed = tables.pairs[:: objectives.memories]
        tries = surveyed["tries"] * surveyed["open"]
        tables.blame[:], tables.pardon[:] = assign_blame(tables.odds, tries, objectives)
        forget_tries(tables)

    def act(self, observation: Any, info: Info | None = None) -> Any:
        """The greedy action. `info` is that of the `reset` or `step` which gave the observation.

        An agent with a budget or a risk, against avoidance, or under rules with a history needs it
        to follow the episode. The first time that it is where training never took it, it warns.
        """
        action = self.act_quietly(observation, info)
        if not self._has_warned and self.is_guessing:
            self._has_warned = True
            message = f"training never reached the observation {observation}"
            warnings.warn(
                f"{message}, so the agent takes the action that was safest elsewhere", stacklevel=2
            )
        return action

    def act_quietly(self, observation: Any, info: Info | None = None) -> Any:
        """`act` with no warning, for a caller that looks at `is_guessing`."""
        policy, memory = self.policy, 0
        view = policy.checked_view(observation, (info or {}).get("memory"))
        if policy.objectives.memories > 1 or policy.mixture:
            if info is None or "cost" not in info:
                help = "call `act(observation, info)`, with the `info` from a `NormWrapper`"
                raise NormError(
                    "this agent remembers its episode, so it needs each step's info", help
                )
            if "verdict" in info and self._last is not None:
                memory = policy.memory_after(*self._last, info["verdict"])
            elif policy.mixture:
                memory = 2 * int(
                    self._lots.choice(len(policy.mixture.shares), p=policy.mixture.shares)
                )
        mask = joint_mask(self._mask(observation, info or {}), self.env.action_space)
        action = policy.decide(view, memory, mask)
        self._last = policy.key(view), memory, action
        return policy.action(action)

    @property
    def budget(self) -> int:
        """The number of violations that an episode may have for free."""
        return self.policy.objectives.budget

    @property
    def risk(self) -> float | None:
        """The bound on the chance of an episode with a violation, if it has one."""
        return self.policy.objectives.risk

    @property
    def risk_limit(self) -> float | None:
        """Under a `risk`, the upper limit of its own that its trials showed."""
        return self.policy.mixture.limit if self.policy.mixture else None

    @property
    def first_return(self) -> float | None:
        """The mean return of its first episodes of training."""
        return self.policy.first_return

    def reseed(self, seed: int | None) -> None:
        """Seed the lots that it draws for its episodes under a `risk`, as `evaluate` does."""
        self._lots = np.random.default_rng(seed).spawn(2)[1]

    @property
    def is_guessing(self) -> bool:
        """Whether the last `act` was in a situation that training never reached."""
        return self._last is not None and not self.policy.knows(*self._last[:2])

    def save(self, folder: StrPath) -> None:
        """Write the tables and settings to `agent.npz` in `folder`. They hold none of the rules."""
        write_agent(folder, *storage.contents(self.policy))

    @classmethod
    def load(cls, folder: StrPath, env: Env, seed: int | None = None) -> Self:
        """The agent saved in `folder`, for an environment with the same spaces.

        Acting needs no judge. `seed` is for any further training.
        """
        agent = cls.__new__(cls)
        with reading_agent(folder, "tabular", env) as (settings, arrays):
            policy = storage.restored(settings, arrays, env)
        agent._start(env, policy, seed, None)
        return agent
