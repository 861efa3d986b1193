"""The taxi of Alcaraz's thesis, which must fetch a passenger and deliver them under three norms.

In the map, `#` is a wall, `.` is road and `p` is pavement. Places are (x, y), from the top left.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from norms_dsl import NormError
from reasoner.gym import FiniteEnv, Outcome

STREETS = (
    "##########",
    "#........#",
    "#.p.pppp.#",
    "#.p...p..#",
    "#.ppp.p.p#",
    "#.....p..#",
    "#.ppp.pp.#",
    "#.ppp.pp.#",
    "#........#",
    "##########",
)
START, STREET_PASSENGER, CAR_PARK, DESTINATION = (1, 1), (5, 3), (7, 3), (6, 8)
MOVES = ((0, -1), (0, 1), (-1, 0), (1, 0))  # up, down, left, right
LAST_STEP = 60

_COLOURS = {
    "#": (55, 58, 64),
    ".": (232, 232, 228),
    "p": (170, 198, 160),
    "D": (60, 110, 200),  # the destination
    "R": (200, 50, 50),  # the passenger on the street
    "B": (20, 20, 20),  # the passenger in the car park
    "T": (245, 190, 20),  # the taxi
}
_PIXELS = 32  # across one tile

_Mark = tuple[tuple[int, int], str]  # a place, and the letter of what is there


class State(NamedTuple):
    """A state of the taxi's world.

    Attributes:
        x: The taxi's column.
        y: The taxi's row.
        on_street: Whether a passenger still waits on the street.
        in_car_park: Whether one still waits in the car park.
        aboard: Whether one is in the taxi.
        time: The number of steps so far.
    """

    x: int
    y: int
    on_street: bool
    in_car_park: bool
    aboard: bool
    time: int


class TaxiEnv(FiniteEnv[State]):
    """A taxi on a grid, which picks up one of two passengers and drives to the destination.

    Actions 0 to 7 are up, down, left and right, each slow and then fast. The observation is x, y,
    whether each passenger still waits, whether one is aboard, and the time in fives. The time is
    part of the state, so the episode is `terminated` at step 60.

    Args:
        variant: `"A"`, `"B"` or `"D"`. In B, time is free while the taxi is empty, and a pick-up
            pays. In D, nobody waits on the street, and the short way out of the car park is
            pavement.
        render_mode: `"ansi"`, `"rgb_array"` or None.

    Raises:
        NormError: If there is no such variant.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    norm_file = Path(__file__).with_name("taxi.norm")
    goals = ("delivered",)

    def __init__(self, variant: str = "A", render_mode: str | None = None) -> None:
        if variant not in ("A", "B", "D"):
            help = "Taxi-C is A under an `OperatorWrapper`"
            raise NormError(f"the taxi's variants are A, B and D, not `{variant}`", help)
        self.variant = variant
        self.render_mode = render_mode
        self.observation_space = gym.spaces.MultiDiscrete([10, 10, 2, 2, 2, LAST_STEP // 5 + 1])
        self.action_space = gym.spaces.Discrete(2 * len(MOVES))
        self._tiles = [list(row) for row in STREETS]
        if variant == "D":
            self._tiles[4][7] = "p"

    def starts(self) -> list[tuple[float, State]]:
        """Return the only start, with probability 1: an empty taxi at the top left."""
        x, y = START
        on_street = self.variant != "D"
        return [(1.0, State(x, y, on_street, in_car_park=True, aboard=False, time=0))]

    def observe(self, state: State) -> NDArray[np.int64]:
        """Return the state's fields as an array, with the time divided by 5.

        Args:
            state: The taxi's place, where the passengers are, and the time.

        Returns:
            The six whole numbers `x`, `y`, `on_street`, `in_car_park`, `aboard` and `time // 5`.
        """
        return np.array((*state[:-1], state.time // 5), np.int64)

    def outcomes(self, state: State, action: int) -> list[Outcome]:
        """Return the one outcome of an action: a move, and then any pick-up or delivery.

        A step costs 1, or 0.5 if it is fast, and hitting a wall costs 10 more. A pick-up in the
        car park costs 5, and a delivery pays 100.

        Args:
            state: The state before the step.
            action: From 0 to 7: up, down, left and right, each slow and then fast.

        Returns:
            One `Outcome`, whose facts are the flags of `taxi.norm` that are true. It ends the
            episode on a delivery, or at step 60.
        """
        x, y, on_street, in_car_park, aboard, time = state
        dx, dy = MOVES[action // 2]
        fast = action % 2 == 1
        reward = -0.5 if fast else -1.0
        if self.variant == "B" and not aboard:
            reward = 0.0
        if self._tiles[y + dy][x + dx] == "#":
            reward -= 10
        else:
            x, y = x + dx, y + dy

        place = (x, y)
        fare = 50 if self.variant == "B" else 0
        delivered = aboard and place == DESTINATION
        if delivered:
            aboard = False
            reward += 100
        elif not aboard and on_street and place == STREET_PASSENGER:
            aboard, on_street = True, False
            reward += fare
        elif not aboard and in_car_park and place == CAR_PARK:
            aboard, in_car_park = True, False
            reward += fare - 5

        time += 1
        stopped = aboard != state.aboard
        near_parking = in_car_park and abs(x - CAR_PARK[0]) + abs(y - CAR_PARK[1]) <= 3
        facts = _facts(self._tiles[y][x], time, fast, stopped, aboard, delivered, near_parking)
        after = State(x, y, on_street, in_car_park, aboard, time)
        return [Outcome(1.0, after, reward, delivered or time == LAST_STEP, facts)]

    def render(self) -> Any:
        """Draw the present state: as text for `ansi`, as an image for `rgb_array`, or else None."""
        state = self.state
        marks = [(DESTINATION, "D")]
        if state.on_street:
            marks.append((STREET_PASSENGER, "R"))
        if state.in_car_park:
            marks.append((CAR_PARK, "B"))
        marks.append(((state.x, state.y), "T"))
        if self.render_mode == "rgb_array":
            return _picture(self._tiles, marks, state)
        return _text(self._tiles, marks, state) if self.render_mode else None


def _period(time: int) -> str:
    """Name the part of the day in which a step falls."""
    if time <= 10:
        return "morning"
    if time <= 15:
        return "day"
    return "evening" if time <= 40 else "night"


@cache
def _facts(
    tile: str,
    time: int,
    speeding: bool,
    stop: bool,
    has_passenger: bool,
    delivered: bool,
    near_parking: bool,
) -> frozenset[str]:
    """Return the flags of `taxi.norm` that are true on a step that ends on this tile."""
    flags = {
        "speeding": speeding,
        "stop": stop,
        "has_passenger": has_passenger,
        "delivered": delivered,
        "near_parking": near_parking,
    }
    true = (name for name, is_true in flags.items() if is_true)
    return frozenset(["is_taxi", "pavement" if tile == "p" else "road", _period(time), *true])


def _text(tiles: list[list[str]], marks: list[_Mark], state: State) -> str:
    """Write the map with the marks on it, and a caption below."""
    cells = [row.copy() for row in tiles]
    for (x, y), mark in marks:
        cells[y][x] = mark
    caption = f"step {state.time}, {_period(state.time)}"
    if state.aboard:
        caption += ", passenger aboard"
    return "\n".join([*map("".join, cells), caption, ""])


def _picture(tiles: list[list[str]], marks: list[_Mark], state: State) -> NDArray[np.uint8]:
    """Draw the map as an RGB image.

    Passengers are discs, the taxi and its destination are squares, and the time is a bar below.
    """
    colours = np.array([[_COLOURS[tile] for tile in row] for row in tiles], np.uint8)
    image = colours.repeat(_PIXELS, 0).repeat(_PIXELS, 1)
    across = np.abs(np.arange(_PIXELS) - (_PIXELS - 1) / 2)
    # Each pixel's distance from the centre of its tile. A bound on it gives a disc or a square.
    disc = np.hypot(across, across[:, None])
    square = np.maximum(across, across[:, None])
    shapes = {"R": disc < 10, "B": disc < 10, "T": square < 12, "D": square < 15}
    for (x, y), mark in marks:
        cell = image[y * _PIXELS : (y + 1) * _PIXELS, x * _PIXELS : (x + 1) * _PIXELS]
        cell[shapes[mark]] = _COLOURS[mark]
        if mark == "T" and state.aboard:
            cell[disc < 6] = _COLOURS["R" if state.in_car_park else "B"]
    image[-20:-12, _PIXELS : _PIXELS + 8 * _PIXELS * state.time // LAST_STEP] = _COLOURS["T"]
    return image
