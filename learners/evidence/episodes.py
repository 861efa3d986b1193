"""Greedy episodes, turn by turn, and what they add up to."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count
from numbers import Integral
from typing import Any, Literal, NamedTuple

from learners.protocol import MAX_STEPS, Policy, finite_reward
from learners.risk import upper_limit
from norms_dsl import NormError
from reasoner.explain.explanation import Explanation, explain
from reasoner.gym.mdp.model_of import state_reader
from reasoner.gym.wrapper import Action, Env, Judged, only_judge, time_limit
from reasoner.io import notebook

End = Literal["terminated", "truncated", "cut"]


class Turn(NamedTuple):
    """One action, and the steps that were `judged` for it. Episodes and steps count from 1.

    On the last one, `end` says how the episode ended: `cut` is by the evaluation itself. `history`
    is the `memory` that came with the observation. `state` is the environment's own before the
    action, if it is of a kind that has a model.
    """

    episode: int
    step: int
    observation: Any
    action: Any
    next_observation: Any
    reward: float
    judged: list[Judged]
    end: End | None
    history: Any
    state: Any


class Violation(NamedTuple):
    """The first violation of a norm, or its first doubt. The episode and the step count from 1."""

    episode: int
    step: int
    explanation: Explanation


@dataclass
class Evaluation:
    """What a policy did in some episodes.

    `return_` and `cost` are means over them. `violations` counts steps by norm, and
    `first_violations` explains the first of each. `path` is the first episode's observations.

    `violating` counts the episodes with a violation, and `over_budget` those with more than the
    agent's budget. `timed_out` counts those that ran out of time, and `cut` those among them that
    the environment would have let go on. `guesses` counts the steps in situations that training
    never reached.

    `in_doubt`, `doubts` and `first_doubts` are to doubt what `violating`, `violations` and
    `first_violations` are to violations. `never_active` names the norms that applied to no step,
    and so were not put to the test. `returns` has each episode's return.

    Of many agents, `by_agent` has each one's evaluation, over the episodes that it took part in.
    The other figures are then of them all together: returns and costs are summed, and an episode is
    `violating` if it is so for any agent.
    """

    episodes: int
    return_: float = 0.0
    cost: float = 0.0
    violations: Counter[str] = field(default_factory=Counter)
    first_violations: dict[str, Violation] = field(default_factory=dict)
    path: list[Any] = field(default_factory=list)
    over_budget: int = 0
    guesses: int = 0
    timed_out: int = 0
    violating: int = 0
    cut: int = 0
    clean: int = 0  # the episodes that ran to their end with no violation and no doubt
    in_doubt: int = 0
    doubts: Counter[str] = field(default_factory=Counter)
    first_doubts: dict[str, Violation] = field(default_factory=dict)
    never_active: list[str] = field(default_factory=list)
    returns: list[float] = field(default_factory=list, repr=False)
    steps_in_doubt: float = 0.0  # the mean number in an episode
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
        norms = ((x, self.violations[x], self.doubts[x]) for x in self.violations | self.doubts)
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
    """Each action of some episodes, as the policy takes it."""
    check_episodes(episodes)
    limit = max_steps or time_limit(env) or MAX_STEPS
    if hasattr(agent, "reseed"):
        agent.reseed(seed)
    has_masks = env.has_wrapper_attr("action_masks")
    read_state = state_reader(env)
    act = getattr(agent, "act_quietly", agent.act)  # guesses are counted, so they need no warning
    with (norms := only_judge(env)).recording() as record:
        for episode in range(1, episodes + 1):
            observation, info = env.reset(seed=seed if episode == 1 else None)
            for step in count(1):
                if has_masks:
                    info = {**info, "action_mask": env.get_wrapper_attr("action_masks")()}
                before, action = deepcopy(observation), plain_action(act(observation, info))
                history, state = info.get("memory"), read_state()
                record.clear()
                observation, reward, terminated, truncated, info = env.step(action)
                if terminated or truncated:
                    norms.check_end(terminated)
                end = end_of(terminated, truncated, step >= limit)
                yield Turn(
                    episode,
                    step,
                    before,
                    action,
                    observation,
                    finite_reward(reward),
                    record[:],
                    end,
                    history,
                    state,
                )
                if end:
                    break


def check_episodes(episodes: int) -> None:
    """Raise unless this is a number of episodes."""
    if not isinstance(episodes, Integral):
        raise NormError("`episodes` must be a whole number", "an environment goes in as `env=`")
    if episodes < 1:
        raise NormError(f"the number of episodes must be 1 or more, not {episodes}")


def end_of(terminated: bool, truncated: bool, is_at_limit: bool) -> End | None:
    """How a step ended its episode, if it did."""
    if terminated:
        return "terminated"
    return "truncated" if truncated else "cut" if is_at_limit else None


def plain_action(action: Action) -> Action:
    """A network gives a discrete action as an array with no dimensions, which has no hash."""
    return action.item() if getattr(action, "shape", None) == () else action


class Tally:
    """Adds turns up into an `Evaluation`.

    Args:
        norms: The names of the norms that are judged.
        budget: How many violations an episode may have for free.
    """

    def __init__(self, norms: Sequence[str], budget: int = 0) -> None:
        self._found, self._budget = Evaluation(0, never_active=list(norms)), budget
        self._return, self._spent, self._doubted = 0.0, 0, 0  # in the episode that is on

    def add(self, turn: Turn, is_guess: bool) -> None:
        """Take in a turn. It `is_guess` if training never reached its situation."""
        found = self._found
        self._return += turn.reward
        found.guesses += is_guess
        for verdict, trace in turn.judged:
            self._spent += len(verdict.violations)
            self._doubted += bool(verdict.in_doubt)
            found.cost += verdict.cost
            found.never_active = verdict.inactive_among(found.never_active)
            for norms, counts, firsts in (
                (verdict.violations, found.violations, found.first_violations),
                (verdict.in_doubt, found.doubts, found.first_doubts),
            ):
                for norm in norms:
                    counts[norm] += 1
                    if norm not in firsts:
                        firsts[norm] = Violation(turn.episode, turn.step, explain(norm, trace()))
        if not found.episodes:
            if not found.path:
                found.path.append(turn.observation)
            found.path.append(deepcopy(turn.next_observation))

    @property
    def is_over_budget(self) -> bool:
        """Whether the episode that is on has had more violations than the budget."""
        return self._spent > self._budget

    def end_episode(self, end: End) -> None:
        """Close the episode that is on."""
        found, spent, doubted = self._found, self._spent, self._doubted
        found.episodes += 1
        found.violating += spent > 0
        found.over_budget += self.is_over_budget
        found.timed_out += end != "terminated"
        found.cut += end == "cut"
        found.in_doubt += doubted > 0
        found.steps_in_doubt += doubted
        found.clean += not spent and not doubted and end != "cut"
        found.returns.append(self._return)
        self._return, self._spent, self._doubted = 0.0, 0, 0

    def evaluation(self) -> Evaluation:
        """What the episodes come to. There must have been one."""
        found = self._found
        return replace(
            found,
            return_=sum(found.returns) / found.episodes,
            cost=found.cost / found.episodes,
            steps_in_doubt=found.steps_in_doubt / found.episodes,
        )
