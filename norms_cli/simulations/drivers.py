"""One run at the intersection, from a setting that a sweep can save."""

from typing import Any

from envs.t_intersection import intersection
from learners.emergence import Partitions, Population


def population_of(
    p_in: float, p_out: float, mix: Any, overlap: str, partitions: int, size: int, **learning: Any
) -> Population:
    network = Partitions(p_in, p_out, partitions, size)
    return Population(intersection(overlap), network, None if mix == "none" else mix, **learning)


def run_drivers(seed: int, **setting: Any) -> dict[str, Any]:
    return population_of(**setting).run(seed)
