"""Pure coordination: which side of the road? Either will do, if both drivers choose it."""

from typing import Any

from reasoner.gym.game import Game


def coordination() -> Game:
    """The game: two drivers earn 1 if they keep to the same side, and else lose 1."""
    return Game(
        roles=("northbound", "southbound"),
        actions=("left", "right"),
        cases=("both left", "both right", "crash"),
        norms=("both left", "both right"),
        payoff=payoff,
    )


def payoff(meeting: Any, northbound: int, southbound: int) -> tuple[int, float, float]:
    return (northbound, 1.0, 1.0) if northbound == southbound else (2, -1.0, -1.0)
