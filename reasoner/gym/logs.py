"""Each episode's cost and violations, in the logs of Stable-Baselines3."""

from typing import Any

_KEYS = ("episode_cost", "penalty", "steps_in_doubt", "violations.")


def log_norms(variables: dict[str, Any], _: dict[str, object]) -> bool:
    """Log each episode's cost and violations, as the `callback` of a model's `learn`.

    Stable-Baselines3's tables, and TensorBoard, then show under `norms/` the mean cost of an
    episode, its violations of each norm, its steps in doubt, and any `penalty`.

    Args:
        variables: The local variables of the training loop, which Stable-Baselines3 passes.
        _: Its global variables, which are not used.

    Returns:
        True, so that training goes on.
    """
    logger = variables["self"].logger
    for info, has_ended in zip(variables["infos"], variables["dones"], strict=True):
        if not has_ended:
            continue
        for key, value in info.items():
            if not str(key).startswith(_KEYS):
                continue
            name = f"norms/{key}"
            logger.record_mean(name, value)
            # A table cuts long names short, and stops the run if two are then the same.
            for output in logger.output_formats:
                if hasattr(output, "max_length"):
                    output.max_length = max(output.max_length, len(name))
    return True
