"""Splitting a run of training into segments of steps, and revising the tables between them.

The default agent replans from its counts between segments. A Q-learner may instead reset its
estimates of reward. A *link* is the record of one distinct transition that has been seen.

A *row* of the tables is an observation with one of the agent's memories. `links["count"][0]` is the
number of links in use. A channel (an objective) is `stale` if its values have counted on an action
that was later ruled out.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from learners.tabular.loops import Segment
from learners.tabular.policy import TabularPolicy
from learners.tabular.q_tables import Tables, forget_gains, plans, with_spare_links
from learners.tabular.replanning import replan
from reasoner.gym.mdp.transitions import Floats

LONGEST_SEGMENT = 2**16  # in steps
_STEPS_PER_LINK = 4  # between plans, which keeps planning to a fixed share of the work


def segments(
    policy: TabularPolicy,
    steps: int,
    horizon: int,
    rng: np.random.Generator,
    surveys: bool = False,
    envs: int = 1,
) -> Iterator[tuple[Segment, bool]]:
    """Yield the segments of a run. Take each one's steps before asking for the next.

    Args:
        policy: The policy, whose tables are revised in between.
        steps: The length of the run, in each environment.
        horizon: The length of an episode, for planning.
        rng: For the segments' random numbers.
        surveys: Whether the run is only for learning which actions bring about exceptions.
        envs: The number of environments that take each segment.

    Yields:
        Each segment, and whether it completes another hundredth of the run.
    """
    done = 0
    exploring_since = 0  # the step from which exploration fades
    planned_at = 0
    for percent in range(1, 101):
        due = steps * percent // 100
        while done < due:
            count = min(due - done, LONGEST_SEGMENT)
            # How far exploration has faded, from 0 to 1, at the segment's start and at its end.
            start = end = 0.0  # a survey explores fully throughout
            if not surveys:
                start = (done - exploring_since) / (steps - exploring_since)
                end = (done + count - exploring_since) / (steps - exploring_since)
            # Each step may need a new link.
            if len(policy.tables.links) <= policy.tables.links["count"][0] + count * envs:
                policy.tables = with_spare_links(policy.tables, 2 * count * envs)
            done += count
            uniforms = rng.random((count, 3))  # two to choose each action, and one for its outcome
            yield Segment(uniforms, start, end, surveys), done == due
        if plans(policy.tables):
            if not surveys and _should_replan(policy.tables, percent, (done - planned_at) * envs):
                replan(policy.tables, horizon)
                planned_at = done
        elif _should_start_afresh(policy.tables, percent, steps - done):
            forget_gains(policy.tables)
            exploring_since = done


def start_shares(policy: TabularPolicy, starts: Counter[int]) -> Floats:
    """For each row, the share of episodes that started there. `starts` goes by observation."""
    rows = np.array(list(starts)) * policy.objectives.memories
    counts = np.bincount(rows, list(starts.values()), len(policy.tables.pairs))
    return counts / np.sum(counts, dtype=np.float64)


def _should_replan(tables: Tables, percent: int, steps_since: int) -> bool:
    """Whether to plan now. A plan's work grows with the links, so large models get fewer."""
    links = tables.links["count"][0]
    return bool(percent % 4 == 0 and percent < 100 and steps_since >= _STEPS_PER_LINK * links)


def _should_start_afresh(tables: Tables, percent: int, steps_left: int) -> bool:
    """Whether to reset the reward estimates now.

    A risky action may pay well before its risk shows. Once it is ruled out, the value that it
    passed to other actions falls by only 1 - discount each time round a loop, and the agent
    goes round that loop. So the estimates are reset, while there is time to learn them again.
    """
    if not tables.channels["stale"].any():
        return False
    if percent in (20, 50):
        return True
    if percent % 10 or percent > 80:
        return False
    return bool(steps_left >= 100 * np.count_nonzero(tables.pairs["tries"]))
