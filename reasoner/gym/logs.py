"""Each episode's cost and violations, in the logs of Stable-Baselines3."""

from typing import Any

_KEYS = ("episode_cost", "penalty", "violations.")


def log_norms(variables: dict[str, Any], _: dict[str, Any]) -> bool:
    """Give this as the `callback` of a model's `learn`. Its tables, and TensorBoard, then show
    under `norms/` the mean cost of an episode, its violations of each norm, and any `penalty`.
    """
    for info, has_ended in zip(variables["infos"], variables["dones"], strict=True):
        for key in (key for key in info if has_ended and key.startswith(_KEYS)):
            variables["self"].logger.record_mean(f"norms/{key}", info[key])
    return True
