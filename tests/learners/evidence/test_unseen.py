"""Nothing passes because its violations went unseen, or because it was not shown to fail."""

import gymnasium as gym
import pytest

from learners import DeepNormativeAgent, NormativeAgent, assess, evaluate
from reasoner import Judge, NormError
from reasoner.gym import NormWrapper


class Corridor(gym.Env):
    """Each step has the fact `hit` with a fixed chance. An episode has this many steps."""

    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, chance=0.0, length=5):
        self.chance, self.length = chance, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        facts = {"hit": self.np_random.random() < self.chance}
        return 0, 1.0, self.steps == self.length, False, {"facts": facts}


class Ending(gym.Wrapper):
    def step(self, action):
        observation, reward, _, truncated, info = self.env.step(action)
        return observation, reward, True, truncated, info


def judged(rule, env=None):
    return NormWrapper(env or Corridor(), Judge.from_text(f"input hit\nnorm n: {rule}"))


USES = [
    lambda make: evaluate(lambda _: 0, env=make()),
    lambda make: NormativeAgent(make(), 0).learn(100),
    lambda make: DeepNormativeAgent(make, 0).learn(100),
]


@pytest.mark.parametrize("use", USES)
def test_a_wrapper_on_top_cannot_hide_a_missed_duty(use):
    with pytest.raises(NormError, match="ended an episode while a duty was open"):
        use(lambda: Ending(judged("oblige hit within 3 steps")))


def test_it_may_end_an_episode_that_owes_nothing():
    assert evaluate(lambda _: 0, env=Ending(judged("oblige hit before false"))).risk == 0
    assert evaluate(lambda _: 0, env=judged("oblige hit eventually", Ending(Corridor()))).risk == 1


@pytest.mark.parametrize("use", USES)
def test_a_second_judge_is_not_ignored(use):
    with pytest.raises(NormError, match="two judges"):
        use(lambda: judged("forbid hit", judged("oblige hit")))


@pytest.mark.parametrize(("risk", "is_shown"), [(0.02, False), (0.5, True)])
def test_a_risk_that_is_not_shown_is_in_doubt(risk, is_shown):
    agent = NormativeAgent(judged("forbid hit", Corridor(0.005)), 0, risk=risk).learn(1000)
    found = assess(agent)
    assert (found.exceeds_budget, found.in_doubt) == (False, not is_shown)


def test_a_check_holds_only_under_its_own_rules(tmp_path):
    DeepNormativeAgent(lambda: judged("forbid hit"), 0).learn(2000).save(tmp_path)
    assert DeepNormativeAgent.load(tmp_path, judged("forbid hit")).passed
    assert not DeepNormativeAgent.load(tmp_path, judged("oblige hit")).passed
