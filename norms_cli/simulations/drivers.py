"""One run at the intersection, from a setting that a sweep can save."""

from typing import Any, Literal

from envs.t_intersection import OVERLAPS, intersection
from learners.emergence import Partitions, Population
from norms_cli.options.sweep import RunResult
from norms_cli.simulations.experiments import Setting


def population_of(
    p_in: float,
    p_out: float,
    mix: float | Literal["none"],
    overlap: str,
    partitions: int,
    size: int,
    **learning: Any,
) -> Population:
    """Make the population of drivers for one setting.

    Args:
        p_in: The chance of an edge between two agents of one partition.
        p_out: The chance of an edge across partitions.
        mix: The share of assertive drivers, or "none" for each partition to be all of one type.
        overlap: How alike the types are.
        partitions: The number of partitions.
        size: The agents in each.
        **learning: Passed on to `Population`.
    """
    network = Partitions(p_in, p_out, partitions, size)
    return Population(intersection(overlap), network, None if mix == "none" else mix, **learning)


def overlap_level(setting: Setting) -> int:
    """Return the place of a setting's overlap among all of them, from the lowest."""
    return list(OVERLAPS).index(setting["overlap"])


def run_drivers(seed: int, **setting: Any) -> RunResult:
    """Run a setting's population with one seed. A saved sweep records this function's name."""
    return population_of(**setting).run(seed)
