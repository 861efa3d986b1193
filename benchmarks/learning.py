"""What agents learn with default settings, and how fast: `python -m benchmarks.learning`."""

import random
import sys
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.measure import report, run_norm, seconds
from envs import TaxiEnv
from envs.scenarios import SCENARIOS
from learners import NormativeAgent, certify, find_avoidance, plan
from reasoner import Judge
from reasoner.gym import NormWrapper, OperatorWrapper
from tests.learners.hazards import SHAPES, is_best, road
from tests.learners.random_mdps import against_plan

SEEDS = range(10)
STEPS = 2_000_000


def taxi(name: str) -> Any:
    scenario = SCENARIOS[name]
    env = NormWrapper(gym.make(scenario.env_id))
    return OperatorWrapper(env, scenario.operator) if scenario.operator else env


def taxis() -> None:
    lex = {"avoidance": "lex", "track": ["no_speeding"]}
    for what, name, least, settings in (
        ("Taxi-A", "taxi-a", 77, {}),
        ("Taxi-A, in a quarter of the steps", "taxi-a", 77, {"steps": STEPS // 4}),
        ("Taxi-B", "taxi-b", 139, {}),
        ("Taxi-C", "taxi-c", 76, {}),
        ("Taxi-D", "taxi-d", 70, {}),
        ("Taxi-D, a budget of one", "taxi-d", 77, {"budget": 1}),
        ("Taxi-B, speeding tracked", "taxi-b", 137, lex),
    ):
        steps = settings.pop("steps", STEPS)
        agents = [NormativeAgent(taxi(name), seed, **settings).learn(steps) for seed in SEEDS]
        found = list(map(certify, agents))
        returns, cost = [round(one.return_, 6) for one in found], max(one.cost for one in found)
        figures = f"{min(returns):.4g} to {max(returns):.4g}, cost {cost:g}"
        figures += f"; planned {plan(taxi(name), **settings).return_:.4g}"
        report(
            what, figures, f"{least}", min(returns) >= least and cost <= settings.get("budget", 0)
        )
        if name == "taxi-b":
            tricks = sum(bool(find_avoidance(agent, norms=["no_speeding"])) for agent in agents)
            expected = 0 if settings else len(SEEDS)
            report(
                "  the waiting trick is reported",
                f"{tricks} seeds",
                str(expected),
                tricks == expected,
            )


def hazards() -> None:
    for what, settings in (
        ("Hazards, no model: a 5% risk", {}),
        ("  and lightning on 1 step in 1,000", {"noise": 0.001}),
        ("  and weights times 0.01", {"noise": 0.001, "weight": 0.01}),
        ("  and lightning at 100 times the weight", {"noise": 0.001, "lightning_weight": 100}),
        ("  and rewards times 100", {"noise": 0.001, "pay": 100}),
    ):
        agents = [
            NormativeAgent(road(shape, **settings), seed, use_model=False).learn(50_000)
            for shape in SHAPES
            for seed in SEEDS
        ]
        right = sum(map(is_best, agents))
        report(what, f"{right} of {len(agents)} match the planner", "all", right == len(agents))

    stormy = [certify(NormativeAgent(_in_a_storm(), seed).learn(STEPS)) for seed in SEEDS]
    worst, cost = min(one.return_ for one in stormy), max(one.cost for one in stormy)
    figures = f"{worst:.4g} of a best 77, cost {cost:.3f}"
    report("Taxi-A with lightning, the worst seed", figures, "delivers", worst > 0)


def random_mdps() -> None:
    """The learner was developed on the seeds below 100."""
    for least_risk, steps, count in (
        (0.02, 500_000, 100),
        (0.001, 500_000, 30),
        (0.001, 5_000_000, 30),
    ):
        seeds = range(1000, 1000 + count)
        excess, share = np.transpose([against_plan(seed, steps, least_risk) for seed in seeds])
        what = f"Random MDPs, risks from {least_risk:.1%}, {steps:,} steps"
        costs = f"excess cost {excess.mean():.4f}, at worst {excess.max():.4f}"
        returns = f"return {share.mean():.3f}, at worst {share.min():.3f}"
        is_met = excess.mean() <= 0.003 and excess.max() <= 0.02 and share.min() >= 0.95
        target = "0.003, 0.02, 0.95" if least_risk == 0.02 else ""
        report(what, f"{costs}; {returns}; {np.sum(share < 0.95)} under 0.95", target, is_met)


def _in_a_storm() -> Any:
    class Stormy(TaxiEnv):
        def outcomes(self, state: Any, action: int) -> Any:
            (calm,) = super().outcomes(state, action)
            struck = calm._replace(probability=0.001, facts=calm.facts | {"pavement"})
            return [calm._replace(probability=0.999), struck]

    return NormWrapper(Stormy())


def plain_q_learning(steps: int) -> None:
    """The baseline: no norms, Python lists, and nothing that it need not do."""
    env, rng = gym.make("Taxi-v4"), random.Random(0)
    table = [[0.0] * 6 for _ in range(500)]
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        values = table[state]
        action = rng.randrange(6) if rng.random() < 0.1 else values.index(max(values))
        state, reward, terminated, truncated, _ = env.step(action)
        future = 0 if terminated else 0.99 * max(table[state])
        values[action] += 0.1 * (float(reward) + future - values[action])
        if terminated or truncated:
            state, _ = env.reset()


def speed() -> None:
    judge = Judge.from_text("input row: number\ninput stops\nnorm n: forbid stops when row == 2")

    def facts(observation: int, action: int, next_observation: int, info: Any) -> Any:
        return {"row": next_observation // 100, "stops": action >= 4}

    def step_by_step() -> None:
        NormativeAgent(NormWrapper(gym.make("Taxi-v4"), judge, facts), 0).learn(100_000)

    step_by_step(), NormativeAgent(taxi("taxi-a"), 0).learn(100)  # compile
    plain = 100_000 / seconds(lambda: plain_q_learning(100_000))
    report("Plain Q-learning on Taxi-v4", f"{plain:,.0f} steps a second")
    for what, rate, target in (
        (
            "Taxi-A, with judging",
            STEPS / seconds(lambda: NormativeAgent(taxi("taxi-a"), 0).learn(STEPS)),
            30,
        ),
        ("Taxi-v4, judged step by step", 100_000 / seconds(step_by_step), 0.5),
    ):
        report(what, f"{rate:,.0f}, {rate / plain:.3g}x", f"{target}x", rate / plain >= target)
    report("norm train taxi-a", f"{run_norm('train', 'taxi-a').seconds:.1f} s")


if __name__ == "__main__":
    for part in (speed, taxis, hazards, random_mdps):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
