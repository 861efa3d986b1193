from types import SimpleNamespace

import pytest

from envs import intersection

GAME = intersection()


# The gap is 100 m. At 75 m, 0.025 km is missing, so a delay is 1.5 / u minutes; at 50 m, 3 / u.
@pytest.mark.parametrize(
    ("actions", "distance", "speeds", "case", "rewards"),
    [
        ("yield yield", 75, (50, 20), "YY", (-10, -10)),
        ("yield go", 45, (50, 20), "YG", (10, 100)),
        ("go yield", 100, (50, 20), "GY1", (100, 50)),
        ("go yield", 75, (50, 20), "GY2", (99.995, -0.05)),
        ("go yield", 75, (20, 30), "GY2", (99.985, -0.15)),
        ("go yield", 75, (25, 25), "GY2", (99.994, -0.06)),
        ("go yield", 50, (30, 20), "GY3", (99.99, -0.1)),
        ("go go", 100, (30, 30), "GG-ON1", (100, 100)),
        ("go go", 105, (29, 30), "GG-ON2", (100, 50)),
        ("go go", 75, (50, 30), "GG-CN1", (100, -0.075)),
        ("go go", 75, (20, 30), "GG-CN2", (99.9925, -0.075)),
        ("go go", 75, (30, 30), "GG-CN3", (100, -0.05)),
        ("go go", 50, (60, 10), "GG-C", (-100, -100)),
    ],
)
def test_each_case_worked_by_hand(actions, distance, speeds, case, rewards):
    meeting = SimpleNamespace(**dict(zip(GAME.facts, (distance, 100, *speeds), strict=True)))
    place, *found = GAME.payoff(meeting, *map(GAME.actions.index, actions.split()))
    assert (GAME.cases[place], found) == (case, pytest.approx(rewards, abs=1e-12))


@pytest.mark.parametrize(
    ("chance", "facts", "state"),
    [
        (0, (45, 80, 10, 30), "close"),
        (0.5, (67.5, 80, 35, 55), "near"),
        (1 - 1e-9, (90, 80, 60, 80), "far"),
    ],
)
def test_the_ranges_of_a_situation(chance, facts, state):
    turning, main_road = SimpleNamespace(slowest=10, gap=60), SimpleNamespace(slowest=30, gap=80)
    states = GAME.situation(turning, main_road, meeting := SimpleNamespace(), [chance] * 4)
    assert [getattr(meeting, name) for name in GAME.facts] == pytest.approx(facts)
    assert [GAME.states[place] for place in states] == [state] * 2
