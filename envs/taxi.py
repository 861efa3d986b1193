"""The thesis's taxi: fetch a passenger and deliver them, among three norms."""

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
    **{"#": (55, 58, 64), ".": (232, 232, 228), "p": (170, 198, 160), "D": (60, 110, 200)},
    **{"R": (200, 50, 50), "B": (20, 20, 20), "T": (245, 190, 20)},
}
_PIXELS = 32


class State(NamedTuple):
    x: int
    y: int
    on_street: bool
    in_car_park: bool
    aboard: bool
    time: int


class TaxiEnv(FiniteEnv[State]):
    """Actions 0 to 7 are up, down, left and right, each slow and then fast.

    The observation is x, y, whether each passenger still waits, whether one is aboard, and the
    time in fives. The clock is part of the state, so the episode is `terminated` at step 60.

    In variant B, time is free while the taxi is empty, and a pick-up pays. In D, nobody waits on
    the street, and the short way out of the car park is pavement.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    norm_file = Path(__file__).with_name("taxi.norm")
    goals = ("delivered",)

    def __init__(self, variant: str = "A", render_mode: str | None = None) -> None:
        if variant not in ("A", "B", "D"):
            help = "Taxi-C is A under an `OperatorWrapper`"
            raise NormError(f"the taxi's variants are A, B and D, not `{variant}`", help)
        self.variant, self.render_mode = variant, render_mode
        self.observation_space = gym.spaces.MultiDiscrete([10, 10, 2, 2, 2, LAST_STEP // 5 + 1])
        self.action_space = gym.spaces.Discrete(2 * len(MOVES))
        self._tiles = [list(row) for row in STREETS]
        if variant == "D":
            self._tiles[4][7] = "p"

    def starts(self) -> list[tuple[float, State]]:
        return [(1.0, State(*START, self.variant != "D", True, False, 0))]

    def observe(self, state: State) -> NDArray[np.int64]:
        return np.array((*state[:-1], state.time // 5), np.int64)

    def outcomes(self, state: State, action: int) -> list[Outcome]:
        x, y, on_street, in_car_park, aboard, time = state
        (dx, dy), fast = MOVES[action // 2], action % 2 == 1
        reward = 0.0 if self.variant == "B" and not aboard else -0.5 if fast else -1.0
        if self._tiles[y + dy][x + dx] == "#":
            reward -= 10
        else:
            x, y = x + dx, y + dy

        fare, place, delivered = 50 if self.variant == "B" else 0, (x, y), False
        if aboard:
            if place == DESTINATION:
                aboard, delivered, reward = False, True, reward + 100
        elif on_street and place == STREET_PASSENGER:
            aboard, on_street, reward = True, False, reward + fare
        elif in_car_park and place == CAR_PARK:
            aboard, in_car_park, reward = True, False, reward + fare - 5

        time += 1
        near = in_car_park and abs(x - CAR_PARK[0]) + abs(y - CAR_PARK[1]) <= 3
        facts = _facts(
            self._tiles[y][x], time, fast, aboard != state.aboard, aboard, delivered, near
        )
        after = State(x, y, on_street, in_car_park, aboard, time)
        return [Outcome(1.0, after, reward, delivered or time == LAST_STEP, facts)]

    def render(self) -> Any:
        state, cells = self.state, [row.copy() for row in self._tiles]
        marks = [(DESTINATION, "D"), *[(STREET_PASSENGER, "R")] * state.on_street]
        marks += [*[(CAR_PARK, "B")] * state.in_car_park, ((state.x, state.y), "T")]
        if self.render_mode == "rgb_array":
            return _picture(cells, marks, state)
        for (x, y), mark in marks:
            cells[y][x] = mark
        caption = f"step {state.time}, {_period(state.time)}{', passenger aboard' * state.aboard}"
        return "\n".join([*map("".join, cells), caption, ""]) if self.render_mode else None


def _period(time: int) -> str:
    return (
        "morning" if time <= 10 else "day" if time <= 15 else "evening" if time <= 40 else "night"
    )


@cache
def _facts(tile: str, time: int, *flags: bool) -> frozenset[str]:
    names = ("speeding", "stop", "has_passenger", "delivered", "near_parking")
    true = (name for name, flag in zip(names, flags, strict=True) if flag)
    return frozenset(["is_taxi", "pavement" if tile == "p" else "road", _period(time), *true])


def _picture(
    tiles: list[list[str]], marks: list[tuple[tuple[int, int], str]], state: State
) -> NDArray[np.uint8]:
    """Passengers are discs, the taxi and its destination squares, and the clock a bar below."""
    colours = np.array([[_COLOURS[tile] for tile in row] for row in tiles], np.uint8)
    image = colours.repeat(_PIXELS, 0).repeat(_PIXELS, 1)
    across = np.abs(np.arange(_PIXELS) - (_PIXELS - 1) / 2)
    disc, square = np.hypot(across, across[:, None]), np.maximum(across, across[:, None])
    for (x, y), mark in marks:
        cell = image[y * _PIXELS : (y + 1) * _PIXELS, x * _PIXELS : (x + 1) * _PIXELS]
        cell[disc < 10 if mark in "RB" else square < (12 if mark == "T" else 15)] = _COLOURS[mark]
        if mark == "T" and state.aboard:
            cell[disc < 6] = _COLOURS["B" if not state.in_car_park else "R"]
    image[-20:-12, _PIXELS : _PIXELS + 8 * _PIXELS * state.time // LAST_STEP] = _COLOURS["T"]
    return image
