"""Advice, shields and a bound on the risk: `python -m benchmarks.before_acting`."""

import random
import statistics
import sys
from functools import partial
from itertools import pairwise
from typing import Any

import gymnasium as gym

import envs  # noqa: F401
from benchmarks.measure import report, seconds
from learners import NormativeAgent, RiskError, certify, plan
from reasoner import Judge
from reasoner.gym import NormWrapper, ShieldWrapper
from tests.lakes import lake
from tests.learners.random_mdps import RandomMdp

SEEDS = range(10)
DEADLINE = (
    "input fell\nnorm careful: forbid fell\nnorm rescue: oblige not fell within 3 steps when fell"
)


def _random_rules(seed: int) -> list[str]:
    rng = random.Random(seed)

    def condition() -> str:
        return " and ".join(f"{rng.choice(['', 'not '])}f{n}" for n in rng.sample(range(30), 2))

    lines = [f"norm n{n}: forbid {condition()}" for n in range(rng.choice([20, 40, 80]))]
    for n in range(10):
        lines += [f"argument a{n} when {condition()}", f"a{n} attacks n{n}"]
    return lines


def advice() -> None:
    names = [f"f{n}" for n in range(30)]
    programs = {
        "a chain of bans": [[f"norm n{a}: forbid f{a} and f{b}" for a, b in pairwise(range(30))]],
        "thirty dilemmas": [
            [f"norm {x}{n}: {x} f{n}" for n in range(30) for x in ("forbid", "oblige")]
        ],
        "20 random programs": list(map(_random_rules, range(20))),
    }
    for what, some in programs.items():
        texts = ["\n".join([f"input {', '.join(names)}", *lines]) for lines in some]
        worst = max(
            seconds(lambda text=text: Judge.from_text(text).advise({}, names), 2) for text in texts
        )
        report(f"Advice on 30 flags, {what}", f"{worst:.2f} s at most", "1 s", worst < 1)


def _walk(env: Any, actions: list[int]) -> None:
    env.reset(seed=0)
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()


def _allowed_walk(env: Any, steps: int) -> list[int]:
    rng, actions, (_, info) = random.Random(0), [], env.reset(seed=0)
    for _ in range(steps):
        actions.append(int(rng.choice(info["action_mask"].nonzero()[0])))
        *_, terminated, truncated, info = env.step(actions[-1])
        info = env.reset()[1] if terminated or truncated else info
    return actions


def shields() -> None:
    for what, make, steps in (
        ("FrozenLake 8x8", partial(lake, "FrozenLake8x8-v1"), 200_000),
        ("The same with a deadline", partial(lake, "FrozenLake8x8-v1", DEADLINE), 200_000),
        ("Taxi-A", lambda: NormWrapper(gym.make("normkit/Taxi-A-v0")), 500_000),
    ):
        both = make(), ShieldWrapper(make())
        actions = _allowed_walk(both[1], 5000)
        ratios = []
        for _ in range(15):
            free, held = (seconds(partial(_walk, env, actions), 1) for env in both)
            ratios.append(held / free)
        ratio = statistics.median(ratios)
        report(f"{what}: a shielded step", f"{ratio:.2f}", "1.2", ratio <= 1.2)
        for title, env in zip(("no shield", "shield"), both, strict=True):
            agents = [NormativeAgent(env, seed, use_model=True).learn(steps) for seed in SEEDS]
            violations = statistics.fmean(one.violations for one in agents)
            return_ = statistics.fmean(certify(one).return_ for one in agents)
            report(f"  {title}", f"{violations:,.0f} violations in training, return {return_:.4g}")


def _against_the_plan(what: str, cases: list[tuple[Any, int, float]]) -> None:
    used, shares = [], []
    for env, seed, bound in cases:
        found = certify(NormativeAgent(env, seed, risk=bound, use_model=True).learn(500_000))
        used.append(found.violation_probability / bound)
        shares.append(found.return_ / plan(env, risk=bound).return_)
    figures = f"risk up to {max(used):.2f} of the bound; {statistics.fmean(shares):.2f} of the best"
    is_met = max(used) <= 1 and min(shares) >= 0.75
    report(what, f"{figures} return, at least {min(shares):.2f}", "1, 0.75", is_met)


def _least_risk(env: Any) -> float:
    try:
        return plan(env, risk=0).risk or 0.0
    except RiskError as error:
        return error.least


def risk() -> None:
    for bound in (0.05, 0.1, 0.2):
        _against_the_plan(f"FrozenLake, risk {bound}", [(lake(), seed, bound) for seed in SEEDS])
    judge, cases = Judge.from_text("input a, b\nnorm x: forbid a\nnorm y: forbid b"), []
    for seed in range(1000, 1030):
        env = NormWrapper(gym.wrappers.TimeLimit(RandomMdp(seed), 200), judge)
        cases.append((env, seed, min(1.0, _least_risk(env) + 0.05)))
    _against_the_plan("30 random MDPs, 0.05 over their least risk", cases)


if __name__ == "__main__":
    for part in (advice, shields, risk):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
