"""A T-intersection, from "Emergence of norms in interactions with complex rewards".

One car turns into the main road, `distance` metres ahead of another, which wants a `gap`. Each
driver goes or yields. A case's name starts with those two choices, the turning car's first, so `GY`
is go and yield. If both go, `ON` means that the gap is kept, `CN` that it is cut short, and `C`
that the distance is critical.

The paper's text omits H, M, L, β and the distances' range, so those are our choices. numba compiles
`situation` and `payoff`.
"""

from collections.abc import Sequence
from typing import Protocol

from norms_dsl.diagnostics import NormError, listing
from reasoner.gym.game import Game

GO, YIELD = 0, 1
CASES = (
    "YY",
    "YG",
    "GY1",
    "GY2",
    "GY3",
    "GG-ON1",
    "GG-ON2",
    "GG-CN1",
    "GG-CN2",
    "GG-CN3",
    "GG-C",
)
YY, YG, GY1, GY2, GY3, GG_ON1, GG_ON2, GG_CN1, GG_CN2, GG_CN3, GG_C = range(len(CASES))

HIGH, MEDIUM, LOW = 100.0, 50.0, 10.0
BETA = 0.1  # the share of the other's delay that the turning car feels
CRITICAL = 50  # metres
SPEEDS, GAPS = 50, 30  # how wide each type's ranges are

# Where the second type's speeds and gaps start. The first type's start at 10 km/h and 60 m.
OVERLAPS = {
    "low": (55, 85),
    "low-medium": (42, 77),
    "medium": (30, 70),
    "medium-high": (22, 66),
    "high": (15, 62),
}


class Driver(Protocol):
    """A driver's traits: its lowest speed in km/h, and the gap that it wants in metres."""

    slowest: float
    gap: float


class Meeting(Protocol):
    """The facts of one meeting, in metres and km/h. `gap` is what the main road's driver wants."""

    distance: float
    gap: float
    turning_speed: float
    main_road_speed: float


def intersection(overlap: str = "medium") -> Game:
    """Make the T-intersection game, with an assertive and a non-assertive type of driver.

    Args:
        overlap: How much the two types' ranges of speeds and gaps have in common: `"low"`,
            `"low-medium"`, `"medium"`, `"medium-high"` or `"high"`.

    Returns:
        The game. Its norms are the cases in which both cars go, at more than the critical distance.

    Raises:
        NormError: If there is no such overlap.
    """
    if not isinstance(overlap, str) or overlap not in OVERLAPS:
        raise NormError(f"the overlap is {listing(OVERLAPS, 'or')}, not `{overlap}`")
    starts = {"assertive": (10, 60), "non-assertive": OVERLAPS[overlap]}
    return Game(
        roles=("turning", "main_road"),
        actions=("go", "yield"),
        states=("far", "near", "close"),
        cases=CASES,
        norms=CASES[GG_ON1:GG_C],
        types={
            name: {"slowest": speed, "gap": (gap, gap + GAPS)}
            for name, (speed, gap) in starts.items()
        },
        facts=("distance", "gap", "turning_speed", "main_road_speed"),
        conditions={
            "far": "distance >= gap",
            "near": f"{CRITICAL} < distance < gap",
            "close": f"distance <= {CRITICAL}",
        },
        situation=situation,
        payoff=payoff,
    )


def situation(
    turning: Driver, main_road: Driver, meeting: Meeting, chance: Sequence[float]
) -> tuple[int, int]:
    """Draw the facts of a meeting from the random numbers in `chance`.

    Each speed is a whole number of km/h above the driver's lowest. The distance runs from 5 m under
    critical to 10 m over the gap.

    Returns:
        The state that each driver sees, which is the same: 0 for far, 1 for near and 2 for close.
    """
    meeting.gap = main_road.gap
    meeting.distance = distance = CRITICAL - 5 + chance[0] * (main_road.gap - CRITICAL + 15)
    meeting.turning_speed = turning.slowest + int(chance[1] * (SPEEDS + 1))
    meeting.main_road_speed = main_road.slowest + int(chance[2] * (SPEEDS + 1))
    state = int(distance < main_road.gap) + int(distance <= CRITICAL)
    return state, state


def payoff(meeting: Meeting, turning: int, main_road: int) -> tuple[int, float, float]:
    """Return the case and both rewards, given each driver's action: `GO` or `YIELD`.

    Where the turning car goes and leaves less than the gap, the other loses the minutes that it
    takes to restore the gap. If both go at the critical distance, both lose heavily.
    """
    if turning == YIELD:
        return (YY, -LOW, -LOW) if main_road == YIELD else (YG, LOW, HIGH)
    turning_speed, main_speed = meeting.turning_speed, meeting.main_road_speed
    if meeting.distance >= meeting.gap:
        if main_road == YIELD:
            return GY1, HIGH, MEDIUM
        if turning_speed >= main_speed:
            return GG_ON1, HIGH, HIGH
        return GG_ON2, HIGH, MEDIUM

    # Divided by a speed in km/h, this is the delay in minutes until the gap is restored.
    shortfall = (meeting.gap - meeting.distance) / 1000 * 60
    is_close = meeting.distance <= CRITICAL
    if main_road == YIELD:
        if is_close or turning_speed == main_speed:
            delay = shortfall / turning_speed
        else:
            delay = shortfall / abs(turning_speed - main_speed)
        return GY3 if is_close else GY2, HIGH - BETA * delay, -delay
    if is_close:
        return GG_C, -HIGH, -HIGH
    if turning_speed > main_speed:
        return GG_CN1, HIGH, -shortfall / (turning_speed - main_speed)
    if turning_speed < main_speed:
        return GG_CN2, HIGH - BETA * shortfall / turning_speed, -shortfall / turning_speed
    return GG_CN3, HIGH, -shortfall / turning_speed
