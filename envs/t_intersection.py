"""A T-intersection, from "Emergence of norms in interactions with complex rewards".

One car turns into the main road, `distance` metres ahead of another, which wants a `gap`.
The paper's text omits H, M, L, β and the distances' range, so those are our choices.
"""

from typing import Any

from norms_dsl.diagnostics import NormError, listing
from reasoner.gym.game import Game

GO, YIELD = 0, 1
CASES = (
    *("YY", "YG", "GY1", "GY2", "GY3"),
    *("GG-ON1", "GG-ON2", "GG-CN1", "GG-CN2", "GG-CN3", "GG-C"),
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


def intersection(overlap: str = "medium") -> Game:
    """`overlap` is how much the two types' speeds and gaps have in common."""
    if overlap not in OVERLAPS:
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


def situation(turning: Any, main_road: Any, meeting: Any, chance: Any) -> tuple[int, int]:
    """Speeds are whole numbers. The distance runs from 5 m under critical to 10 m over the gap."""
    meeting.gap = main_road.gap
    meeting.distance = distance = CRITICAL - 5 + chance[0] * (main_road.gap - CRITICAL + 15)
    meeting.turning_speed = turning.slowest + int(chance[1] * (SPEEDS + 1))
    meeting.main_road_speed = main_road.slowest + int(chance[2] * (SPEEDS + 1))
    state = int(distance < main_road.gap) + int(distance <= CRITICAL)
    return state, state


def payoff(meeting: Any, turning: int, main_road: int) -> tuple[int, float, float]:
    if turning == YIELD:
        return (YY, -LOW, -LOW) if main_road == YIELD else (YG, LOW, HIGH)
    v1, v2 = meeting.turning_speed, meeting.main_road_speed
    if meeting.distance >= meeting.gap:
        if main_road == YIELD:
            return GY1, HIGH, MEDIUM
        return (GG_ON1, HIGH, HIGH) if v1 >= v2 else (GG_ON2, HIGH, MEDIUM)

    # Over a speed in km/h, this is the delay in minutes until the gap is restored.
    shortfall = (meeting.gap - meeting.distance) / 1000 * 60
    is_close = meeting.distance <= CRITICAL
    if main_road == YIELD:
        delay = shortfall / (v1 if is_close or v1 == v2 else abs(v1 - v2))
        return GY3 if is_close else GY2, HIGH - BETA * delay, -delay
    if is_close:
        return GG_C, -HIGH, -HIGH
    if v1 > v2:
        return GG_CN1, HIGH, -shortfall / (v1 - v2)
    if v1 < v2:
        return GG_CN2, HIGH - BETA * shortfall / v1, -shortfall / v1
    return GG_CN3, HIGH, -shortfall / v1
