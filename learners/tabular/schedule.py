"""The course of a run of training: its stretches of steps, and the planning between them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from learners.tabular.loops import Stretch
from learners.tabular.policy import TabularPolicy
from learners.tabular.q_tables import Tables, forget_gains, plans, with_spare_links
from learners.tabular.rates import Floats
from learners.tabular.replanning import replan

_LONGEST_STRETCH = 2**16
_STEPS_A_LINK = 4  # between plans, which keeps planning to a fixed share of the work


def stretches(
    policy: TabularPolicy,
    steps: int,
    horizon: int,
    rng: np.random.Generator,
    surveys: bool = False,
    envs: int = 1,
) -> Iterator[tuple[Stretch, bool]]:
    """The stretches of a run. Take each one's steps before asking for the next.

    Args:
        policy: The policy, whose tables are revised in between.
        steps: The length of the run, in each environment.
        horizon: The length of an episode, for planning.
        rng: For the stretches' random numbers.
        surveys: Whether the run is for learning responsibility.
        envs: The number of environments that take each stretch.

    Yields:
        Each stretch, and whether it completes another hundredth of the run.
    """
    done = begun = planned = 0
    for percent in range(1, 101):
        due = steps * percent // 100
        while count := min(due - done, _LONGEST_STRETCH):
            shares = [(step - begun) / (steps - begun) for step in (done, done + count)]
            start, end = (0.0, 0.0) if surveys else shares
            if len(policy.tables.links) <= policy.tables.links["count"][0] + count * envs:
                policy.tables = with_spare_links(policy.tables, 2 * count * envs)
            done += count
            yield Stretch(rng.random((count, 3)), start, end, surveys), done == due
        if plans(policy.tables):
            if not surveys and _should_replan(policy.tables, percent, (done - planned) * envs):
                replan(policy.tables, horizon)
                planned = done
        elif _should_start_afresh(policy.tables, percent, steps - done):
            forget_gains(policy.tables)
            begun = done


def start_shares(policy: TabularPolicy, starts: Counter[int]) -> Floats:
    """For each row, the share of episodes that started there. `starts` goes by observation."""
    rows = np.array(list(starts)) * policy.objectives.memories
    counts = np.bincount(rows, list(starts.values()), len(policy.tables.pairs))
    return counts / np.sum(counts, dtype=np.float64)


def _should_replan(tables: Tables, percent: int, steps_since: int) -> bool:
    """Whether to plan now. A plan's work grows with the links, so large models get fewer."""
    links = tables.links["count"][0]
    return bool(percent % 4 == 0 and percent < 100 and steps_since >= _STEPS_A_LINK * links)


def _should_start_afresh(tables: Tables, percent: int, steps_left: int) -> bool:
    """Whether to reset the reward estimates now.

    A risky action may pay well before its risk shows. Once it is ruled out, the value that it
    passed to other actions falls by only 1 - discount each time round a loop, and the agent
    goes round that loop. So the estimates are reset, while there is time to learn them again.
    """
    if not tables.channels["stale"].any():
        return False
    ample = percent % 10 == 0 and steps_left >= 100 * np.count_nonzero(tables.pairs["tries"])
    return percent in (20, 50) or bool(ample and percent <= 80)
