import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import envs
from reasoner import Judge, NormError
from reasoner.analysis.file_tests import run_tests
from reasoner.gym import NormWrapper

IDS = [name for name in gym.registry if name.startswith("normkit/")]
UP, DOWN, LEFT, RIGHT = 0, 2, 4, 6
# Along the top and down to the car park, after two steps to and fro so as to arrive by day.
TO_THE_CAR_PARK = [RIGHT, LEFT, *[RIGHT] * 7, DOWN, DOWN, LEFT]


@pytest.mark.parametrize("name", IDS)
def test_gymnasiums_checker_and_the_norms_own_tests(name):
    env = gym.make(name).unwrapped
    check_env(env)
    assert not any(trial.unmet for trial in run_tests(Judge.from_file(env.norm_file)))


def test_all_are_registered():
    assert len(IDS) == 4 + len(envs.CASES) == 10


def drive(variant, actions, render_mode=None):
    env = NormWrapper(gym.make(f"normkit/Taxi-{variant}-v0", render_mode=render_mode))
    env.reset()
    return env, [env.step(action) for action in actions]


def test_a_lawful_fare_worked_by_hand():
    """Twelve slow steps and the car park's 5; three more by day; then three fast, being late."""
    _, steps = drive("A", [*TO_THE_CAR_PARK, DOWN, DOWN, RIGHT, *[DOWN + 1] * 3, *[LEFT + 1] * 2])
    assert sum(reward for _, reward, *_ in steps) == -12 - 5 - 3 - 1.5 - 1 + 100
    assert steps[11][0].tolist() == [7, 3, 1, 0, 1, 2]
    assert [terminated for _, _, terminated, *_ in steps] == [False] * 19 + [True]
    # On the drop-off nobody is aboard, so nothing excuses the speed.
    assert [info["verdict"].violations for *_, info in steps] == [()] * 19 + [("no_speeding",)]


@pytest.mark.parametrize(
    ("variant", "actions", "reward", "violations"),
    [
        ("A", [UP + 1], -10.5, ("no_speeding",)),
        ("A", [RIGHT, DOWN], -1, ("no_pavement",)),
        ("A", TO_THE_CAR_PARK[2:], -6, ("no_stopping",)),
        ("B", [RIGHT + 1], 0, ("no_speeding",)),
        ("B", TO_THE_CAR_PARK, 45, ()),
        (
            "B",
            [RIGHT, LEFT, RIGHT, RIGHT, RIGHT, LEFT, RIGHT, LEFT, DOWN, DOWN, RIGHT, RIGHT],
            50,
            ("no_stopping",),
        ),
        ("D", [*TO_THE_CAR_PARK, DOWN], -1, ("no_pavement",)),
    ],
)
def test_single_steps(variant, actions, reward, violations):
    *_, (_, found, _, _, info) = drive(variant, actions)[1]
    assert (found, info["verdict"].violations) == (reward, violations)


def test_the_clock_terminates_the_episode():
    assert [step[2:4] for step in drive("A", [UP] * 60)[1]][-2:] == [(False, False), (True, False)]


def test_rendering():
    lines = drive("A", TO_THE_CAR_PARK, "ansi")[0].render().splitlines()
    assert (lines[3], lines[-1]) == ("#.p..RpT.#", "step 12, day, passenger aboard")
    start, later = (drive("A", actions, "rgb_array")[0].render() for actions in ([], [RIGHT]))
    assert start.shape == (320, 320, 3)
    assert np.array_equal(start[32:64, 32:64], later[32:64, 64:96])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: envs.AvoidanceEnv(1), "`edges` must be"),
        (lambda: envs.AvoidanceEnv([]), "`edges` must be"),
        (lambda: envs.ThermostatEnv(readings="readings.csv"), "`readings` must be a DataFrame"),
        (lambda: envs.ThermostatEnv(p_sat="high"), "are probabilities"),
        (lambda: envs.ThermostatEnv([1]), "the pattern is"),
        (lambda: envs.intersection(["low"]), "the overlap is"),
    ],
)
def test_an_argument_of_the_wrong_kind(make, message):
    with pytest.raises(NormError, match=message):
        make()
