"""The settings of the five experiments in the paper on norm emergence.

A *partition* is a group of drivers in the network. `p_in` is the chance of an edge inside one, and
`p_out` of an edge across. `mix` is the share of assertive drivers, or `"none"` for each partition
to be all of one type. `overlap` says how alike the two types are.
"""

from typing import Any

from norms_dsl import NormError

Setting = dict[str, Any]  # the keyword arguments of `population_of`

DEFAULTS: Setting = {
    "p_in": 0.01,
    "p_out": 0.005,
    "mix": "none",
    "overlap": "medium",
    "partitions": 2,
    "size": 1000,
    "steps": 1000,
    "rate": 0.3,
    "exploration": 0.1,
}

_CHANCES = (0.005, 0.01, 0.015, 0.02, 0.025)
EXPERIMENTS: dict[str, list[Setting]] = {
    "inter-edges": [
        *({"p_out": 0.005, "mix": mix} for mix in ("none", 1.0, 0.2, 0.4, 0.6, 0.8)),
        *({"p_out": chance, "mix": 0.5} for chance in _CHANCES),
    ],
    "intra-edges": [{"p_in": chance, "p_out": 0.01} for chance in _CHANCES],
    "overlap": [
        {"p_in": 0.005, "p_out": 0.01, "mix": 0.5, "overlap": overlap}
        # A saved sweep knows its settings by their places, and may hold only the first three.
        for overlap in ("low", "medium", "high", "low-medium", "medium-high")
    ],
    "conformity": [{"p_in": 0.01, "p_out": 0.015, "mix": 0.5}],
    "five-partitions": [{"p_in": chance, "p_out": 0.01, "partitions": 5} for chance in _CHANCES],
}


def settings_of(experiment: str | None, given: Setting) -> list[Setting]:
    """Return an experiment's settings, filled in from `given` and then from the defaults.

    With no experiment there is one setting. Raises `NormError` if `given` has an option that the
    experiment sets itself.
    """
    fixed = EXPERIMENTS[experiment] if experiment else [{}]
    for name in given.keys() & fixed[0].keys():
        option = "--" + name.replace("_", "-")
        raise NormError(f"the experiment `{experiment}` sets `{option}` itself", "leave one out")
    return [DEFAULTS | given | setting for setting in fixed]


def varying(settings: list[Setting]) -> list[str]:
    """Return the names of the options whose values differ among these settings."""
    return [name for name in DEFAULTS if len({setting[name] for setting in settings}) > 1]
