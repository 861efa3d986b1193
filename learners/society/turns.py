"""Tabular agents that learn afresh one at a time, while all the others act greedily.

A tabular agent shuns any action that has ever had a cost, if it has a safer one. Among agents that
explore, going first at a junction has had a cost, so they would all wait for ever. In its own turn,
an agent faces others that do not change, and so it learns its best response to what they really do.

A *stay* is the totals of one agent's episode. A learner with an `enforcement` is selfish: it minds
only its reward and its fines.
"""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from learners.society.tabular import TabularLearner
from learners.society.worlds import Stay
from reasoner.gym.parallel.judging import Agent


def take_turns(
    learners: dict[Agent, TabularLearner],
    steps: int,
    train_alone: Callable[[TabularLearner, int], None],
    try_out: Callable[[], Sequence[Stay]],
) -> None:
    """Give each agent a turn. It keeps its new policy only if greedy episodes show that is better.

    Args:
        learners: The learner of each agent.
        steps: For all the turns together.
        train_alone: Trains one learner for so many steps, while the others act greedily.
        try_out: Gives the stays of some greedy episodes, which have the same seed each time.
    """
    # Those who keep the norms go last, so that they can answer what the selfish do.
    order = sorted(learners, key=lambda agent: learners[agent].enforcement is None)
    shares = np.diff(np.linspace(0, steps, len(order) + 1, dtype=int)).tolist()
    before = try_out()
    for agent, share in zip(order, shares, strict=True):
        learner = learners[agent]
        old_policy = learner.policy
        learner.policy = TabularLearner(learner.seat, learner.enforcement).policy
        is_kept = False
        try:
            train_alone(learner, share)
            after = try_out()
            is_kept = _is_better(after, before, agent, learners)
        finally:
            if is_kept:
                before = after
            else:
                learner.policy = old_policy


def _is_better(
    after: Sequence[Stay],
    before: Sequence[Stay],
    agent: Agent,
    learners: dict[Agent, TabularLearner],
) -> bool:
    """Whether an agent's new policy is better than its old one, by the stays under each.

    For a selfish agent, it must have a higher return after the expected fines. For any other, it
    must have lower costs, from the highest rank down. If those are equal, it must have a higher
    return, and must not raise the mean cost over all the agents.
    """
    own_after = [stay for stay in after if stay.agent == agent]
    own_before = [stay for stay in before if stay.agent == agent]
    if not own_after or not own_before:
        return False
    if enforcement := learners[agent].enforcement:
        rate = enforcement.fine * enforcement.detection
        gain_after, gain_before = (
            fmean(stay.return_ - rate * stay.cost for stay in stays)
            for stays in (own_after, own_before)
        )
        return gain_after > gain_before
    losses_after, losses_before = _losses(own_after), _losses(own_before)
    if losses_after[:-1] != losses_before[:-1]:
        return losses_after < losses_before
    adds_no_cost = fmean(stay.cost for stay in after) <= fmean(stay.cost for stay in before)
    return adds_no_cost and losses_after < losses_before


def _losses(stays: Sequence[Stay]) -> list[float]:
    """Return the mean cost in each rank, from the highest, and then the negated mean return.

    Such lists compare in the agent's order of preference, with the lower one better.
    """
    costs = np.mean([stay.costs for stay in stays], axis=0).tolist()
    return [*costs, -fmean(stay.return_ for stay in stays)]
