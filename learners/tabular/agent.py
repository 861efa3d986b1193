"""The π-NoCCHIO agent: it keeps the norms first, and earns what it can second.

A *row* of its tables stands for an observation together with the agent's memory of the episode.
An agent that is trained against *avoidance* does not bring about an exception to a norm in order
to use it. It first makes a *survey*: a phase of exploration that finds the actions which do so.
An agent with a bound on its risk learns several *routes* (deterministic policies), measures their
risk in *trials*, and then draws one for each episode from a *mixture*.

`tables.pairs` has a record for each row and action, with its number of `tries` and whether the
action mask leaves it `open`. A *channel* is one objective, such as the reward. The *tracked* norms
are those whose exceptions the agent answers for. `plans(tables)` is true of the default agent, and
false of a Q-learner.
"""

import warnings
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Self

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
from learners.tabular.loops import VIOLATIONS, EpisodeTotals, ModelLoop, StepLoop, take_episodes
from learners.tabular.policy import TabularPolicy, needs_history
from learners.tabular.q_tables import channels_for, forget_tries, ignoring_violations, plans
from learners.tabular.replanning import counted_returns, replan
from learners.tabular.responsibility import assign_blame
from learners.tabular.risk.mixture import Mixture
from learners.tabular.risk.routes import routes_around
from learners.tabular.schedule import segments, start_shares
from learners.tabular.selection import STRICT, rule_number
from learners.tabular.spaces import Key, joint_mask
from learners.tabular.trials import Trials
from learners.tabular.update import recompute_rewards
from norms_dsl import NormError
from reasoner.gym import FiniteEnv, Model, NoModelError, ShieldWrapper, model_of
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.mdp.transitions import Floats
from reasoner.gym.wrapper import (
    Action,
    Env,
    Info,
    Observation,
    check_function,
    judged,
    layers,
    time_limit,
)
from reasoner.io.files import StrPath

_SURVEY_SHARE = 0.4  # of the steps of the first call of `learn`, against avoidance
_EXPLORING_SHARE = 0.2  # for each of two phases under a bound on the risk; the rest is for trials


class NormativeAgent:
    """A tabular learner that first minimises violations, then doubt, and then maximises reward.

    By default it counts what each action does, and plans on those counts.

    Args:
        env: An environment under a `NormWrapper`, with discrete observations and actions.
        seed: The same seed gives the same agent.
        discount: The discount of rewards, and under Q-learning of costs too.
        selection: `"adaptive"` is the default agent. `"strict"`, `"threshold"`, `"delta"` or
            `"rho"` makes it a Q-learner, whose tables of violations narrow down the actions by
            that rule.
        tolerance: The slack of `"threshold"`, `"delta"` or `"rho"`.
        budget: The number of violations that an episode may have for free.
        avoidance: `"lex"`, `"lex-c"` or `"lex-o"`, for an agent that does not use exceptions of
            its own making.
        track: The norms whose exceptions `avoidance` is about.
        goals: The facts that `"lex-c"` and `"lex-o"` also pursue.
        norm_blind: Whether to optimise the reward alone.
        use_model: Whether to draw steps from the environment's finite model, which is faster. By
            default it does so only for a `FiniteEnv` that gives its own facts.
        risk: A bound on the chance of an episode with a violation or with doubt. The agent then
            earns the most that it can within that bound.

    Attributes:
        env: The environment.
        policy: What it has learned.
        curve: The mean return and cost of its training episodes, as training went on.
        violations: The number of violations in all its training.

    Raises:
        NormError: If the environment or a setting is not valid, or two settings conflict.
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
        if not isinstance(discount, Real) or not 0 < float(discount) < 1:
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
        rule = rule_number(selection, tolerance)
        channels = channels_for(objectives, rule, tolerance or 0, discount)
        sees_history = not norm_blind and needs_history(env)
        self._set_up(env, TabularPolicy(env, objectives, channels, sees_history), seed, use_model)

    def _set_up(
        self, env: Env, policy: TabularPolicy, seed: int | None, use_model: bool | None
    ) -> None:
        """Set the attributes, for a new agent or a loaded one."""
        self.env = env
        self.policy = policy
        self.curve: list[CurvePoint] = []
        self.violations = 0  # in all its training
        self._has_run_trials = False  # whether its mixture comes from trials in this environment
        self._rng = np.random.default_rng(checked_seed(seed))
        self.reseed(seed)
        self.use_model = use_model
        self._find_mask = MaskFinder(env)
        self._last: tuple[Key, int, int] | None = None  # observation, memory and action
        self._has_warned = False

    def learn(self, steps: int, progress: Progress | None = None) -> Self:
        """Train for a number of steps, exploring less and less.

        Calling it again goes on from there. Against avoidance, the first call spends some of the
        steps on learning which actions bring an exception about. It gives an `IdleWarning` if the
        agent seems to have learned to do nothing.

        Args:
            steps: The number of steps.
            progress: A function that is called as `progress(done, steps)` along the way.

        Returns:
            The agent itself.

        Raises:
            RiskError: If even its safest policy, which it then keeps, is seen to exceed `risk`.
        """
        steps = checked_steps(steps)
        check_function(progress, "progress", "done, steps")
        judged(self.env)  # raises if a loaded agent's environment has no judge
        self.policy.will_change()
        model = self._model()
        untrained = not self.policy.tables.pairs["tries"].any()
        report = progress or (lambda done, steps: None)
        if self.risk is not None:
            start = self._learn_within(self.risk, steps, model, report)
        else:
            start = self._learn_in_order(steps, model, report, untrained)
        if untrained:
            self.policy.first_return = first_return_of(self.curve)
        self._warn_if_idle(start, model)
        return self

    def _warn_if_idle(self, start: Floats, model: Model | None) -> None:
        """Warn if the agent seems to have learned to do nothing.

        Its return is estimated from the counts, so that no further steps are taken. `start` is the
        share of episodes that start at each row.
        """
        policy = self.policy
        if not plans(policy.tables) and policy.first_return is None:
            return  # a Q-learner from a file of format 1 or 2 has no counts of its earlier steps
        return_, random_return = counted_returns(policy.tables, start, self._horizon)
        if policy.mixture:
            return_ = policy.mixture.return_
        best = partial(norm_blind_return, self.env, model)
        if idleness := find_idleness([return_], [random_return], policy.first_return, best):
            warnings.warn(str(idleness), IdleWarning, stacklevel=3)

    def _learn_in_order(
        self, steps: int, model: Model | None, report: Progress, untrained: bool
    ) -> Floats:
        """Train with no bound on the risk: any survey, then the run, then a final plan.

        Returns:
            For each row, the share of episodes that started there.
        """
        surveyed = int(steps * _SURVEY_SHARE) if untrained and self.policy.objectives.tracked else 0
        if surveyed:
            self._survey(surveyed, model, lambda done, _: report(done, steps))
        if plans(self.policy.tables) and not untrained:
            self._replan()
        loop = self._run(steps - surveyed, model, lambda done, _: report(surveyed + done, steps))
        start = start_shares(self.policy, loop.starts)
        if plans(self.policy.tables):
            self._replan(start)
        else:
            recompute_rewards(self.policy.tables)
        return start

    def _learn_within(
        self, bound: float, steps: int, model: Model | None, report: Progress
    ) -> Floats:
        """Train under a bound on the risk.

        It explores for reward alone and then for safety, plans some routes on its counts, and
        spends the remaining steps on trials of those routes.

        Returns:
            For each row, the share of episodes that started there.
        """
        policy = self.policy
        phase_steps = int(steps * _EXPLORING_SHARE)
        with ignoring_violations(policy.tables.channels):
            self._replan()
            self._run(phase_steps, model, lambda done, _: report(done, steps))
        self._replan()
        loop = self._run(phase_steps, model, lambda done, _: report(phase_steps + done, steps))
        start = start_shares(policy, loop.starts)
        self._replan(start)

        loop.longest = self._horizon
        routes = routes_around(policy.tables, start, self._horizon, bound)
        trials = Trials(routes, np.array(policy.safest_first()), bound)
        done = 2 * phase_steps
        curve_step = self.curve[-1].step if self.curve else 0
        for taken, ended in trials.run(loop, steps - done, self._rng):
            done += taken
            curve_step += taken
            report(done, steps)
            self._record_episodes(curve_step, ended, loop)
        self._adopt_unless_worse(trials.mixture(), bound)
        if trials.refute_the_bound():
            has_doubt = bool(policy.objectives.doubts)
            raise RiskError.of(bound, min(trials.rates), is_exact=False, has_doubt=has_doubt)
        return start_shares(policy, loop.starts)

    def _adopt_unless_worse(self, new: Mixture, bound: float) -> None:
        """Act by a new mixture, unless it is worse than one that has had longer trials."""
        old = self.policy.mixture if self._has_run_trials else None
        if old and old.steps > new.steps:
            breaks_the_bound = new.limit > bound * (1 + 1e-9)
            if breaks_the_bound or new.return_ < old.return_:
                return
        self.policy.mixture = new
        self._has_run_trials = True

    @property
    def _horizon(self) -> int:
        """The length of an episode, for planning."""
        return time_limit(self.env) or DEFAULT_HORIZON

    def _record_episodes(self, step: int, ended: EpisodeTotals, loop: StepLoop | ModelLoop) -> None:
        """Take the loop's count of violations, and add any `ended` episodes to the `curve`."""
        self.violations += int(loop.tally[VIOLATIONS])
        loop.tally[VIOLATIONS] = 0
        if count := ended.number:
            self.curve.append(CurvePoint(step, count, ended.returns / count, ended.costs / count))

    def _replan(self, start: Floats | None = None) -> None:
        """Recompute the values from the counts. Giving `start` makes it the final plan."""
        replan(self.policy.tables, self._horizon, start)

    def _model(self) -> Model | None:
        """Return the finite model to draw steps from, or None to step the environment itself.

        Unless `use_model` says so, no model is used that rests on a function of the user's.
        """
        if self.use_model is not None:
            return model_of(self.env) if self.use_model else None
        norms = judged(self.env)
        if not isinstance(self.env.unwrapped, FiniteEnv) or norms.facts or norms.start:
            return None
        # A user's `action_masks` or `foresee` may depend on more than the state.
        exact_shields = [
            layer
            for layer in layers(self.env)
            if isinstance(layer, ShieldWrapper) and not layer.foresee
        ]
        unshielded = exact_shields[0].env if exact_shields else self.env
        if unshielded.has_wrapper_attr("action_masks"):
            return None
        try:
            return model_of(self.env)
        except NoModelError:
            return None

    def _run(
        self, steps: int, model: Model | None, progress: Progress | None, surveys: bool = False
    ) -> StepLoop | ModelLoop:
        """Take some steps of training, or of a survey, and return the loop that took them."""
        seed = int(self._rng.integers(2**31))
        loop = ModelLoop(model, self.policy) if model else StepLoop(self.env, self.policy, seed)
        earlier = self.curve[-1].step if self.curve else 0
        done = 0
        schedule = segments(self.policy, steps, self._horizon, self._rng, surveys)
        for segment, ends_a_percent in schedule:
            loop.run(segment)
            done += len(segment.uniforms)
            if progress:
                progress(done, steps)
            if ends_a_percent:
                self._record_episodes(earlier + done, take_episodes(loop.tally), loop)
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
        """Explore only to learn which actions bring about exceptions to some norms.

        `find_avoidance` uses this where there is no finite model.

        Args:
            env: An environment under a `NormWrapper`.
            tracked: The names of the norms.
            steps: The number of steps to explore for.
            seed: The seed of the exploration.
            progress: As for `learn`.

        Returns:
            A policy whose `answers_for` gives the result.
        """
        objectives = Objectives((), tracked=tracked)
        channels = channels_for(objectives, STRICT, tolerance=0, discount=0)
        policy = TabularPolicy(env, objectives, channels, needs_history(env))
        agent = cls.__new__(cls)
        agent._set_up(env, policy, seed, use_model=False)
        agent._survey(steps, None, progress)
        return agent.policy

    def _survey(self, steps: int, model: Model | None, progress: Progress | None) -> None:
        """Explore, store which actions bring about exceptions, and mark all as untried again.

        The survey learns `odds`: each action's chances of avoiding each exception, and of reaching
        each goal. `blame` then marks the actions that bring an exception about, and `pardon` the
        goals that excuse them.
        """
        self._run(steps, model, progress, surveys=True)
        tables = self.policy.tables
        objectives = self.policy.objectives
        surveyed = tables.pairs[:: objectives.memories]  # a survey uses only the rows of memory 0
        tries = surveyed["tries"] * surveyed["open"]
        tables.blame[:], tables.pardon[:] = assign_blame(tables.odds, tries, objectives)
        forget_tries(tables)

    def act(self, observation: Observation, info: Info | None = None) -> Action:
        """Choose the greedy action.

        Where training never took it, it chooses the action that was safest elsewhere, and warns
        the first time.

        Args:
            observation: The current observation.
            info: The `info` that came with it. An agent with a budget or a risk, against
                avoidance, or under rules with a history needs this to follow the episode.

        Returns:
            A member of the environment's action space.

        Raises:
            NormError: If the observation is not in the space, or a needed `info` is missing.
        """
        action = self.act_quietly(observation, info)
        if not self._has_warned and self.is_guessing:
            self._has_warned = True
            message = f"training never reached the observation {observation}"
            warnings.warn(
                f"{message}, so the agent takes the action that was safest elsewhere", stacklevel=2
            )
        return action

    def act_quietly(self, observation: Observation, info: Info | None = None) -> Action:
        """Like `act`, but with no warning, for a caller that checks `is_guessing` itself.

        Args:
            observation: The current observation.
            info: The `info` that came with it. `act` says which agents need this.

        Returns:
            A member of the environment's action space.
        """
        policy = self.policy
        memory = 0
        view = policy.checked_view(observation, (info or {}).get("memory"))
        if policy.objectives.memories > 1 or policy.mixture:
            if info is None or "cost" not in info:
                help = "call `act(observation, info)`, with the `info` from a `NormWrapper`"
                raise NormError(
                    "this agent remembers its episode, so it needs each step's info", help
                )
            if "verdict" in info and self._last is not None:
                memory = policy.memory_after(*self._last, info["verdict"])
            elif policy.mixture:  # an episode starts, so draw its route
                shares = policy.mixture.shares
                route = int(self._route_rng.choice(len(shares), p=shares))
                memory = 2 * route  # the lowest bit says whether there has been a violation
        mask = joint_mask(self._find_mask(observation, info or {}), self.env.action_space)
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
        """Under a `risk`, the upper confidence limit that its trials showed for its real risk."""
        return self.policy.mixture.limit if self.policy.mixture else None

    @property
    def first_return(self) -> float | None:
        """The mean return of its first episodes of training."""
        return self.policy.first_return

    def reseed(self, seed: int | None) -> None:
        """Seed the draw of a policy for each episode under a `risk`. `evaluate` calls this.

        Args:
            seed: The seed, or None for unpredictable draws. It has no effect on training.
        """
        self._route_rng = np.random.default_rng(seed).spawn(2)[1]

    @property
    def is_guessing(self) -> bool:
        """Whether the last `act` was in a situation that training never reached."""
        return self._last is not None and not self.policy.knows(*self._last[:2])

    def save(self, folder: StrPath) -> None:
        """Write the tables and the settings, but not the rules, to `agent.npz` in `folder`.

        Raises:
            NormError: If the file cannot be written.
        """
        write_agent(folder, *storage.contents(self.policy))

    @classmethod
    def load(cls, folder: StrPath, env: Env, seed: int | None = None) -> Self:
        """Load an agent that `save` wrote.

        Args:
            folder: The folder that it was saved in.
            env: An environment with the same spaces. To act, it needs a judge only if the agent
                remembers its episode.
            seed: The seed for any further training.

        Raises:
            NormError: If the file is missing or damaged, or the agent does not fit `env`.
        """
        agent = cls.__new__(cls)
        with reading_agent(folder, "tabular", env) as (settings, arrays):
            policy = storage.restored(settings, arrays, env)
        agent._set_up(env, policy, seed, use_model=None)
        return agent
