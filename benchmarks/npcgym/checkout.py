"""Making a checkout of NPCGym importable, and its Pac-Man quick. No file of it is changed."""

import os
import sys
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from unittest.mock import patch

import gymnasium.wrappers
import numpy as np


@cache
def import_npcgym(folder: Path) -> None:
    """Import the package `norm_rl_gym` from this checkout."""
    if not (folder / "norm_rl_gym").is_dir():
        raise SystemExit(f"`{folder}` has no `norm_rl_gym`: give a checkout of NPCGym")
    sys.path.append(str(folder))
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    warnings.filterwarnings("ignore", ".*precision lowered by casting")
    # It imports all of Gymnasium's wrappers and uses none. Some of them need JAX.
    with patch.object(gymnasium.wrappers, "__all__", []):
        import norm_rl_gym.envs  # noqa: F401


@cache
def speed_up_pacman() -> None:
    """Remember its searches of the maze, and skip the copies of things that nothing changes.

    This holds for one maze in a process. `counts` checks that the games stay the same.
    """
    from norm_rl_gym.envs.pacman import featureExtractors as features, game, pacman, pacman_env

    features.ghostDistance = _remembered(features.ghostDistance, lambda ghost: ghost)
    features.closestCapsule = _remembered(features.closestCapsule, tuple)
    game.Actions.getLegalNeighbors = _for_one_maze(game.Actions.getLegalNeighbors)
    pacman_env.features_dict_to_array = _sorted_once(features.features_dict_to_array)
    # Only the food is a grid that changes, and the rules copy it before they change it.
    game.Grid.deepCopy = lambda grid: grid
    # Ghosts and labels are given copies of the state, and only read them.
    pacman.GameState.deepCopy = lambda state: state


def _remembered(search: Callable, key_of_target: Callable) -> Callable:
    """A search from a start to a target, which is made once for each pair."""
    found = {}

    def remembering(start, target, walls, legal_neighbor_cache=None, **options):
        key = start, key_of_target(target), *options.values()
        if key not in found:
            found[key] = search(start, target, walls, legal_neighbor_cache, **options)
        return found[key]

    return remembering


def _for_one_maze(neighbours_of: Callable) -> Callable:
    found = {}

    def remembering(place, walls):
        if place not in found:
            found[place] = neighbours_of(place, walls)
        return found[place]

    return remembering


def _sorted_once(to_array: Callable) -> Callable:
    """Features become an array in an order that depends on their names alone."""

    @cache
    def order_of(names: tuple[str, ...]) -> np.ndarray:
        return to_array({name: place for place, name in enumerate(names)})

    return lambda features: np.array(list(features.values()))[order_of(tuple(features))]
