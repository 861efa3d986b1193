"""Pure coordination: which side of the road? Either will do, if both drivers choose it."""

from reasoner.gym.game import Game

CRASH = 2  # an index into the game's cases, after the two in which the drivers agree


def coordination() -> Game:
    """Make the game in which two drivers each choose a side of the road.

    Returns:
        A game that pays each driver 1 if they choose the same side, and -1 if not.
    """
    return Game(
        roles=("northbound", "southbound"),
        actions=("left", "right"),
        cases=("both left", "both right", "crash"),
        norms=("both left", "both right"),
        payoff=payoff,
    )


def payoff(meeting: object, northbound: int, southbound: int) -> tuple[int, float, float]:
    """Return the case and both rewards, given each driver's side: 0 for left and 1 for right."""
    if northbound == southbound:
        return northbound, 1.0, 1.0  # "both left" or "both right"
    return CRASH, -1.0, -1.0
