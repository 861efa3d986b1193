"""Running a policy's episodes turn by turn, and adding them up into an `Evaluation`.

A turn is one action of the policy. It may cover several judged steps, if a wrapper repeats actions.
A step is in doubt if the rules cannot settle whether it violates a norm.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count
from numbers import Integral
from typing import Literal, NamedTuple

from learners.protocol import MAX_STEPS, Policy, finite_reward
from learners.risk import upper_limit
from norms_dsl import NormError
from reasoner.explain.explanation import Explanation, explain
from reasoner.gym.episode import Remembered
from reasoner.gym.mdp.model_of import state_reader
from reasoner.gym.wrapper import Action, Env, Judged, Observation, only_judge, time_limit
from reasoner.io import notebook

End = Literal["terminated", "truncated", "cut"]


class Turn(NamedTuple):
    """One action of a policy, and what came of it.

    Attributes:
        episode: The episode's number, from 1.
        step: The turn's number in the episode, from 1.
        observation: What the policy saw.
        action: What it did.
        next_observation: What it saw next.
        reward: The reward.
        judged: The verdict on each step that the action caused, with a way to get its trace.
        end: How the episode ended, if it did. `cut` means by the evaluation's own limit.
        history: What the rules remembered, from the `info` that came with the observation.
        state: The environment's own state before the action, if it is of a kind with a model.
    """

    episode: int
    step: int
    observation: Observation
    action: Action
    next_observation: Observation
    reward: float
    judged: list[Judged]
    end: End | None
    history: Remembered | None
    state: Hashable


class Violation(NamedTuple):
    """The first violation of a norm, or its first doubt. The episode and the step count from 1."""

    episode: int
    step: int
    explanation: Explanation


@dataclass
class Evaluation:
    """What a policy did in some episodes.

    For many agents, the figures are of them all together: returns and costs are summed, and an
    episode counts as violating if it is so for any agent.

    Attributes:
        episodes: The number of episodes.
        return_: Their mean return.
        cost: The mean cost of an episode's violations.
        violations: For each norm, the number of steps that violated it.
        first_violations: The first violation of each norm, with its explanation.
        path: The observations of the first episode.
        over_budget: The number of episodes with more violations than the agent's budget.
        guesses: The number of steps in situations that training never reached.
        timed_out: The number of episodes that ran out of time.
        violating: The number of episodes with a violation.
        cut: Of those that timed out, how many the environment would have let go on.
        clean: The number of episodes that ran to their end with no violation and no doubt.
        in_doubt: The number of episodes with a step on which a norm was in doubt.
        doubts: For each norm, the number of steps on which it was in doubt.
        first_doubts: The first such step for each norm, with its explanation.
        never_active: The norms that applied to no step, and so were not put to the test.
        returns: Each episode's return.
        steps_in_doubt: The mean number of steps in doubt in an episode.
        by_agent: For many agents, each one's evaluation over the episodes that it took part in.
    """

    episodes: int
    return_: float = 0.0
    cost: float = 0.0
    violations: Counter[str] = field(default_factory=Counter)
    first_violations: dict[str, Violation] = field(default_factory=dict)
    path: list[Observation] = field(default_factory=list)
    over_budget: int = 0
    guesses: int = 0
    timed_out: int = 0
    violating: int = 0
    cut: int = 0
    clean: int = 0
    in_doubt: int = 0
    doubts: Counter[str] = field(default_factory=Counter)
    first_doubts: dict[str, Violation] = field(default_factory=dict)
    never_active: list[str] = field(default_factory=list)
    returns: list[float] = field(default_factory=list, repr=False)
    steps_in_doubt: float = 0.0
    by_agent: dict[Hashable, "Evaluation"] = field(default_factory=dict, repr=False)

    @property
    def risk(self) -> float:
        """The share of episodes with a violation."""
        return self.violating / self.episodes

    @property
    def risk_bound(self) -> float:
        """The exact one-sided 95% upper limit of the risk.

        An episode that was in doubt, or was cut, counts as though it had a violation.
        """
        return upper_limit(self.episodes - self.clean, self.episodes)

    def _repr_html_(self) -> str:
        figures = {
            "episodes": f"{self.episodes:,}",
            "mean return": f"{self.return_:.6g}",
            "mean cost": f"{self.cost:.6g}",
            "with a violation": f"{self.violating:,}",
            "in doubt": f"{self.in_doubt:,}",
            "risk, with 95% confidence": f"at most {self.risk_bound:.3g}",
        }
        if self.never_active:
            figures["never active"] = ", ".join(self.never_active)
        agents = (
            (agent, f"{own.return_:.6g}", f"{own.cost:.6g}", own.violating)
            for agent, own in self.by_agent.items()
        )
        norms = (
            (norm, self.violations[norm], self.doubts[norm])
            for norm in self.violations | self.doubts
        )
        first = next(iter(self.first_violations.values()), None)
        return notebook.page(
            notebook.fields(figures),
            notebook.table(["agent", "return", "cost", "violating episodes"], agents),
            notebook.table(["norm", "violating steps", "steps in doubt"], norms),
            notebook.text(first and first.explanation),
        )


def turns(
    agent: Policy, env: Env, episodes: int, seed: int, max_steps: int | None = None
) -> Iterator[Turn]:
    """Run the policy for some episodes, and yield each turn as it is taken.

    `seed` is for the first reset, and for the policy if it has `reseed`. An episode is cut at
    `max_steps`, or else at the environment's time limit, or else at `MAX_STEPS`.
    """
    check_episodes(episodes)
    limit = max_steps or time_limit(env) or MAX_STEPS
    if hasattr(agent, "reseed"):
        agent.reseed(seed)
    has_masks = env.has_wrapper_attr("action_masks")
    read_state = state_reader(env)
    act = getattr(agent, "act_quietly", agent.act)  # guesses are counted, so they need no warning
    norms = only_judge(env)
    with norms.recording() as record:
        for episode in range(1, episodes + 1):
            observation, info = env.reset(seed=seed if episode == 1 else None)
            for step in count(1):
                if has_masks:
                    info = {**info, "action_mask": env.get_wrapper_attr("action_masks")()}
                before = deepcopy(observation)  # the environment may reuse the object
                action = plain_action(act(observation, info))
                history = info.get("memory")
                state = read_state()
                record.clear()
                observation, reward, terminated, truncated, info = env.step(action)
                if terminated or truncated:
                    norms.check_end(terminated)
                end = end_of(terminated, truncated, step >= limit)
                yield Turn(
                    episode=episode,
                    step=step,
                    observation=before,
                    action=action,
                    next_observation=observation,
                    reward=finite_reward(reward),
                    judged=record[:],
                    end=end,
                    history=history,
                    state=state,
                )
                if end:
                    break


def check_episodes(episodes: int) -> None:
    """Raise a `NormError` unless this is a whole number from 1."""
    if not isinstance(episodes, Integral):
        raise NormError("`episodes` must be a whole number", "an environment goes in as `env=`")
    if episodes < 1:
        raise NormError(f"the number of episodes must be 1 or more, not {episodes}")


def end_of(terminated: bool, truncated: bool, is_at_limit: bool) -> End | None:
    """Return how a step ended its episode, or None if it did not."""
    if terminated:
        return "terminated"
    if truncated:
        return "truncated"
    return "cut" if is_at_limit else None


def plain_action(action: Action) -> Action:
    """Unwrap an array with no dimensions, as networks give, so that the action can be hashed."""
    return action.item() if getattr(action, "shape", None) == () else action


class Tally:
    """Adds turns up into an `Evaluation`.

    Args:
        norms: The names of the norms that are judged.
        budget: How many violations an episode may have for free.
    """

    def __init__(self, norms: Sequence[str], budget: int = 0) -> None:
        self._totals = Evaluation(episodes=0, never_active=list(norms))  # sums, not yet means
        self._budget = budget
        # The current episode's return, violations and steps in doubt.
        self._return = 0.0
        self._spent = 0
        self._doubted = 0

    def add(self, turn: Turn, is_guess: bool) -> None:
        """Count a turn. It `is_guess` if training never reached its situation."""
        totals = self._totals
        self._return += turn.reward
        totals.guesses += is_guess
        for verdict, trace in turn.judged:
            self._spent += len(verdict.violations)
            self._doubted += bool(verdict.in_doubt)
            totals.cost += verdict.cost
            totals.never_active = verdict.inactive_among(totals.never_active)
            for norms, counts, firsts in (
                (verdict.violations, totals.violations, totals.first_violations),
                (verdict.in_doubt, totals.doubts, totals.first_doubts),
            ):
                for norm in norms:
                    counts[norm] += 1
                    if norm not in firsts:
                        firsts[norm] = Violation(turn.episode, turn.step, explain(norm, trace()))
        if not totals.episodes:
            if not totals.path:
                totals.path.append(turn.observation)
            totals.path.append(deepcopy(turn.next_observation))

    @property
    def is_over_budget(self) -> bool:
        """Whether the current episode has had more violations than the budget."""
        return self._spent > self._budget

    def end_episode(self, end: End) -> None:
        """Add the current episode to the totals, and start a new one."""
        totals, spent, doubted = self._totals, self._spent, self._doubted
        totals.episodes += 1
        totals.violating += spent > 0
        totals.over_budget += self.is_over_budget
        totals.timed_out += end != "terminated"
        totals.cut += end == "cut"
        totals.in_doubt += doubted > 0
        totals.steps_in_doubt += doubted
        totals.clean += not spent and not doubted and end != "cut"
        totals.returns.append(self._return)
        self._return, self._spent, self._doubted = 0.0, 0, 0

    def evaluation(self) -> Evaluation:
        """Return the evaluation of the episodes so far. At least one must have ended."""
        totals = self._totals
        return replace(
            totals,
            return_=sum(totals.returns) / totals.episodes,
            cost=totals.cost / totals.episodes,
            steps_in_doubt=totals.steps_in_doubt / totals.episodes,
        )
