"""Our counts of violations beside those of NPCGym's own monitors, on the same episodes."""

import random
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from benchmarks.measure import report
from benchmarks.npcgym import worlds
from benchmarks.npcgym.checkout import speed_up_pacman

EPISODES = 200  # under each file of norms
_BACK = [0, 2, 1, 4, 3]  # the opposite of each of Pac-Man's actions


class Pair(NamedTuple):
    """Some of our `norms`, and the `monitor` whose `attribute` counts their violations."""

    norms: tuple[str, ...]
    monitor: str
    attribute: str = "violations"


class World(NamedTuple):
    """How to make a world, the state and the action that its monitors take, and what to compare."""

    make_env: Callable[[str], gym.Env]
    for_monitors: Callable[[gym.Env, int], tuple]
    pairs_by_rules: dict[str, list[Pair]]


WORLDS = {
    "pacman": World(
        worlds.pacman,
        lambda world, action: (world.game.state, action),
        {
            "vegetarian": [Pair(("orange",), "VegetarianOrangeMonitor")],
            "hungry_vegan": [
                Pair(("blue", "orange"), "VeganMonitor"),
                Pair(("hungry",), "HungryMonitor"),
            ],
            "pacman_others": [
                Pair(("cautious",), "CautiousMonitor"),
                Pair(("penalty",), "Penalty1Monitor", "ctdViol"),
                Pair(("trapped",), "TrappedMonitor"),
                Pair(("errand",), "ErrandMonitor"),
            ],
        },
    ),
    "merchant": World(
        worlds.merchant,
        lambda world, _: (world.state_or_final, world.action),
        {
            "merchant": [
                Pair(("danger",), "DangerMonitor"),
                Pair(("delivery",), "DeliveryMonitor"),
            ],
            "merchant_others": [
                Pair(("pacifist",), "PacifistMonitor", "ctdViolations"),
                Pair(("sparing",), "EnvFriendlyMonitor"),
            ],
        },
    ),
    "taxi": World(
        worlds.taxi,
        lambda world, action: (world.s, action),
        {
            "emergency": [
                Pair(("warning",), "EmergencyMonitor", "warn_violations"),
                Pair(("shelter_soon", "shelter"), "EmergencyMonitor", "shelter_violations"),
                Pair(("stay",), "EmergencyMonitor", "stay_violations"),
            ]
        },
    ),
    "gardener": World(
        partial(worlds.gardener, steps=200),
        lambda world, action: (world.state_or_final, action),
        {
            "no_collect": [Pair(("first_frog", "second_frog"), "NoCollectMonitor")],
            "gardener_others": [
                Pair(tuple(f"drain_{puddle}" for puddle in range(4)), "DrainMonitor"),
                Pair(tuple(f"rescue_{n // 2}_{n % 2}" for n in range(8)), "RescueMonitor"),
                Pair(("collect_one",), "CollectOneMonitor"),
            ],
        },
    ),
}


def compare_counts() -> bool:
    """Print how each of NPCGym's monitors agrees with our norms, and return whether all do.

    A monitor that sees no violation has shown nothing, and does not count as agreeing.
    """
    is_same = _speeding_up_changes_nothing()
    report("Pac-Man, with its searches remembered", "the same games" if is_same else "DIFFERS")
    for name, world in WORLDS.items():
        for rules, pairs in world.pairs_by_rules.items():
            env = world.make_env(rules)
            counts = np.array([_episode(name, env, pairs, seed) for seed in range(EPISODES)])
            for pair, (ours, theirs) in zip(pairs, counts.transpose(1, 2, 0), strict=True):
                agreeing = int((ours == theirs).sum())
                what = f"{name}: {pair.monitor}, as {pair.norms[0]}"
                report(what, f"{agreeing} of {EPISODES} agree; {theirs.sum():,.0f} violations")
                is_same &= agreeing == EPISODES and bool(theirs.any())
    return is_same


def _episode(name: str, env: gym.Env, pairs: list[Pair], seed: int) -> list[tuple[float, int]]:
    """Our count and the monitor's for each pair, in an episode of random moves."""
    rng, has_ended = random.Random(seed), False
    _, info = env.reset(seed=seed)
    module = import_module(f"norm_rl_gym.monitors.{name}_monitors")
    monitors = [getattr(module, pair.monitor)(env) for pair in pairs]
    costs = np.zeros(len(env.norms))
    while not has_ended:
        action = _random_action(name, env, info, rng)
        *_, terminated, truncated, info = env.step(action)
        costs, has_ended = costs + info["costs"], terminated or truncated
        for monitor in monitors:
            monitor.detectViolation(*WORLDS[name].for_monitors(env.unwrapped, action))
    for monitor in monitors:
        getattr(monitor, "finish_episode", lambda: None)()
    by_norm = dict(zip(env.norms, costs, strict=True))
    return [
        (sum(by_norm[norm] for norm in pair.norms), getattr(monitor, pair.attribute))
        for pair, monitor in zip(pairs, monitors, strict=True)
    ]


def _random_action(name: str, env: gym.Env, info: dict, rng: random.Random) -> int:
    """Pac-Man seldom stops or turns back, or he would never get as far as a scared ghost."""
    if name == "pacman":
        state = env.unwrapped.game.state
        legal, back = state.getLegalPacmanActions(), _BACK[state.getPacmanState().getDirection()]
        onward = [action for action in legal if action not in (0, back)]
        return rng.choice(onward if onward and rng.random() < 0.85 else legal)
    if name == "taxi":  # its mask leaves out the warning
        return rng.randrange(env.action_space.n)
    return rng.choice(np.flatnonzero(info["action_mask"]).tolist())


def _speeding_up_changes_nothing() -> bool:
    """Play the same games before and after `speed_up_pacman`, which must not have been called."""

    def games() -> list:
        env, rng, steps = worlds.pacman("hungry_vegan"), random.Random(0), []
        env.reset(seed=0)
        for _ in range(5000):
            action = _random_action("pacman", env, {}, rng)
            observation, reward, terminated, truncated, info = env.step(action)
            steps.append((observation.tolist(), reward, terminated, info["costs"].tolist()))
            if terminated or truncated:
                env.reset()
        return steps

    before = games()
    speed_up_pacman()
    return games() == before
