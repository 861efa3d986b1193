"""Each episode's cost and violations, in the logs of Stable-Baselines3."""

from typing import Any

_KEYS = ("episode_cost", "penalty", "steps_in_doubt", "violations.")


def log_norms(variables: dict[str, Any], _: dict[str, Any]) -> bool:
    """Give this as the `callback` of a model's `learn`. Its tables, and TensorBoard, then show
    under `norms/` the mean cost of an episode, its violations of each norm, its steps in doubt, and
    any `penalty`.
    """
    logger = variables["self"].logger
    for info, has_ended in zip(variables["infos"], variables["dones"], strict=True):
        for key in (key for key in info if has_ended and key.startswith(_KEYS)):
            logger.record_mean(name := f"norms/{key}", info[key])
            # A table cuts long names short, and stops the run if two are then the same.
            for output in logger.output_formats:
                if hasattr(output, "max_length"):
                    output.max_length = max(output.max_length, len(name))
    return True
