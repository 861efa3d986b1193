"""Small environments with risks of several shapes, and rare violations that nothing avoids."""

from math import isclose

import gymnasium as gym

from learners import certify, plan
from reasoner import Judge
from reasoner.gym import FiniteEnv, NormWrapper, Outcome

SHAPES = ("shortcut", "fast", "ditch", "quit", "loop")
LENGTH = 8
DITCH = LENGTH + 1
BACK, STAY, ON, SPECIAL = range(4)


class Road(FiniteEnv):
    """The goal is at the end of a road. What the SPECIAL action does depends on the `shape`:

    shortcut   from the start, it goes straight there and pays richly, at a `risk`
    fast       anywhere, it moves on and pays a tip, at a `risk`
    ditch      as the shortcut, but the risk is to slide into a ditch where any action is a crash
    quit       it ends the episode for nothing
    loop       as `fast`, but the road leads back to its start, so no episode ever ends

    Lightning strikes on a share `noise` of all steps from the position `storm` on.
    """

    def __init__(self, shape, risk=0.05, noise=0.0, pay=1.0, storm=0):
        self.shape, self.risk, self.noise, self.pay, self.storm = shape, risk, noise, pay, storm
        self.observation_space = gym.spaces.Discrete(DITCH + 1)
        self.action_space = gym.spaces.Discrete(4)

    def starts(self):
        return [(1.0, 0)]

    def observe(self, state):
        return state

    def _moves(self, state, action):
        if state == DITCH:
            return [(1, LENGTH, 1000, True)]
        if action != SPECIAL:
            after = max(0, state + action - 1)
            return [(1, after, 10 * (after == LENGTH), False)]
        if self.shape in ("fast", "loop"):
            after, reward = state + 1, 100 + 10 * (state + 1 == LENGTH)
        elif self.shape == "quit" or state:
            return [(1, LENGTH if self.shape == "quit" else state, 0, False)]
        else:
            after, reward = LENGTH, 1000
        mishap = (DITCH, 0, False) if self.shape == "ditch" else (after, reward, True)
        return [(1 - self.risk, after, reward, False), (self.risk, *mishap)]

    def outcomes(self, state, action):
        noise = self.noise * (state >= self.storm)
        return [
            Outcome(
                p * q,
                after % LENGTH if self.shape == "loop" else after,
                reward * self.pay,
                after == LENGTH and self.shape != "loop",
                frozenset(["crash"] * crash + ["lightning"] * struck),
            )
            for p, after, reward, crash in self._moves(state, action)
            for q, struck in ((1 - noise, False), (noise, True))
        ]


def road(shape, weight=1.0, lightning_weight=None, **settings):
    """Lightning breaks the same norm as a crash, unless it has a weight of its own."""
    rules = f"input crash, lightning\nnorm careful: forbid crash or lightning weight {weight}"
    if lightning_weight:
        rules = rules.replace(" or lightning", "")
        rules += f"\nnorm sheltered: forbid lightning weight {lightning_weight}"
    return NormWrapper(gym.wrappers.TimeLimit(Road(shape, **settings), 50), Judge.from_text(rules))


def route(agent):
    return [agent.act(position) for position in range(LENGTH)]


def is_best(agent):
    """Whether it has the planner's cost, and its return or that of the road.

    The planner can earn more, since it sees the clock: it risks the ditch on the last step.
    """
    found, best = certify(agent), plan(agent.env)
    earns = isclose(found.return_, best.return_) or route(agent) == [ON] * LENGTH
    return isclose(found.cost, best.cost) and earns
