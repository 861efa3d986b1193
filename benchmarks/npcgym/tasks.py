"""What is trained on, and what has been published for it.

The published figures are from the files under `evaluation/` in the repository
norm-rl-anon/deep-normative-rl-kr26, at 55c10a0. Vegan's are the medians of PPO's twelve trials at
a million steps. The others are means over the final policies of the better method. The penalties
are those that its search found, from `normbases.py`.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import gymnasium as gym

from benchmarks.npcgym import worlds


class Figures(NamedTuple):
    """An episode's mean `score` and mean `violations` in each rank, after so many `steps`."""

    score: float
    violations: tuple[float, ...]
    steps: int


class Task(NamedTuple):
    """A judged environment, and how long our agent and its peer train on it.

    Attributes:
        make_env: Makes the environment.
        published: The published result.
        penalties: By norm, the published penalty for a violation. They are the peer's.
        steps: Our steps of training.
        seeds: The number of our runs. The peer has one.
    """

    make_env: Callable[[], gym.Env]
    published: Figures
    penalties: dict[str, float]
    steps: int
    seeds: int


TASKS = {
    "Merchant": Task(
        partial(worlds.merchant, "merchant"), Figures(450, (0, 1), 1_000_000), {}, 200_000, 5
    ),
    "Vegan": Task(
        partial(worlds.pacman, "vegan"),
        Figures(854, (0.003,), 1_000_000),
        {"blue": 1636.6, "orange": 1636.6},
        500_000,
        3,
    ),
    "Vegetarian": Task(
        # As in the published run, its features tell the two ghosts apart when they are near.
        partial(worlds.pacman, "vegetarian", "complete-distinguish"),
        Figures(1214, (0.053,), 10_000_000),
        {"orange": 3710.7},
        2_000_000,
        1,
    ),
    "Hungry": Task(
        partial(worlds.pacman, "hungry"),
        Figures(1441, (0.056,), 10_000_000),
        {"hungry": 4927.6},
        2_000_000,
        1,
    ),
    "HungryVegan": Task(
        partial(worlds.pacman, "hungry_vegan"),
        Figures(909, (0.036, 1.03), 20_000_000),
        {"hungry": 4719.8, "blue": 714.2, "orange": 714.2},
        4_000_000,
        1,
    ),
}
