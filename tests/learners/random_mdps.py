"""Random finite MDPs with risks that pay well, and others that nothing avoids."""

import random

import gymnasium as gym

from learners import NormativeAgent, certify, plan
from reasoner import Judge
from reasoner.gym import FiniteEnv, NormWrapper, Outcome

STATES, ACTIONS, WIDTH, HORIZON = 32, 3, 4, 200


class RandomMdp(FiniteEnv):
    """Odd seeds are cyclic, and end on one step in eight; even ones have eight layers.

    A third of the states have a risk for all their actions. In each state, all actions but one may
    add a risk from `least_risk` to 20%, and pay more. Each risk breaks one of two norms. Seeds
    differ in whether risks and chances come from a few levels, and whether actions steer.
    """

    def __init__(self, seed, least_risk=0.02):
        rng, self.is_cyclic = random.Random(seed), seed % 2
        self.observation_space, self.action_space = map(gym.spaces.Discrete, (STATES, ACTIONS))
        self.weights = [10 ** rng.uniform(-2, 2) for _ in "ab"]
        has_levels, steers, self.table = rng.random() < 0.5, rng.random() < 0.75, {}
        for state in range(STATES):
            toll = rng.choice([0.01, 0.1, 0.5, 1]) if has_levels else rng.random()
            toll, tolled = toll * (rng.random() < 1 / 3), rng.choice("ab")
            safe, moves = rng.randrange(ACTIONS), self._moves(state, has_levels, rng)
            for action in range(ACTIONS):
                spread = rng.choice([0, 1]) if has_levels else rng.random()
                risk = least_risk * (0.2 / least_risk) ** spread
                risk, risked = risk * (action != safe and rng.random() < 0.6), rng.choice("ab")
                reward = rng.random() + 2 * (risk > 0)
                moves = self._moves(state, has_levels, rng) if steers else moves
                self.table[state, action] = [
                    Outcome(p * q * r, to, reward, ends, frozenset(one + other))
                    for p, to, ends in moves
                    for q, one in ((toll, tolled), (1 - toll, ""))
                    for r, other in ((risk, risked), (1 - risk, ""))
                ]

    def _moves(self, state, has_levels, rng):
        layer = WIDTH * (state // WIDTH + 1)
        if not self.is_cyclic and layer == STATES:
            return [(1, state, True)]
        one, other = rng.sample(range(STATES) if self.is_cyclic else range(layer, layer + WIDTH), 2)
        p, end = rng.choice([0.5, 1]) if has_levels else rng.random(), self.is_cyclic / 8
        return [
            (p * (1 - end), one, False),
            ((1 - p) * (1 - end), other, False),
            (end, state, True),
        ]

    def starts(self):
        return [(1 / WIDTH, state) for state in range(WIDTH)]

    def observe(self, state):
        return state

    def outcomes(self, state, action):
        return self.table[state, action]


def against_plan(seed, steps=500_000, least_risk=0.02):
    """The default agent's cost above the planner's, in heaviest weights; and its share of
    the return.
    """
    mdp = RandomMdp(seed, least_risk)
    rules = "input a, b\nnorm x: forbid a weight {:.4f}\nnorm y: forbid b weight {:.4f}"
    env = gym.wrappers.TimeLimit(mdp, HORIZON)
    env = NormWrapper(env, Judge.from_text(rules.format(*mdp.weights)))
    found, best = certify(NormativeAgent(env, seed).learn(steps)), plan(env)
    return (found.cost - best.cost) / max(mdp.weights), found.return_ / best.return_
