"""The named set-ups of `norm train`."""

from collections.abc import Mapping
from typing import NamedTuple

from envs.avoidance import CASES


class Scenario(NamedTuple):
    """An environment and the defaults for training in it.

    Attributes:
        env_id: The environment's Gymnasium id.
        steps: How many steps to train for.
        track: The norms to watch for avoidance, which is bringing about an exception so as to use
            it. None means all of them.
        operator: The overrides that an `OperatorWrapper` makes, with the probability of each.
        has_path: Whether the report shows the states that the agent goes through.
    """

    env_id: str
    steps: int
    track: tuple[str, ...] | None = None
    operator: Mapping[str, Mapping[str, float]] | None = None
    has_path: bool = False


# Every lawful pick-up uses the exception for taxis, so an agent that tracked that would stay idle.
_TAXI = Scenario("normkit/Taxi-A-v0", 2_000_000, track=("no_speeding",))

SCENARIOS = {
    "taxi-a": _TAXI,
    "taxi-b": _TAXI._replace(env_id="normkit/Taxi-B-v0"),
    "taxi-c": _TAXI._replace(operator={"no_speeding": {"on": 0.1}}),
    "taxi-d": _TAXI._replace(env_id="normkit/Taxi-D-v0"),
    **{
        f"avoidance-{case}": Scenario(f"normkit/Avoidance-{case}-v0", 20_000, has_path=True)
        for case in CASES
    },
}
