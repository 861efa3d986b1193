"""π-NoCCHIO, the agent of Alcaraz's thesis: its worked examples, the taxi, and norm avoidance.

*Lex* keeps the actions with the fewest expected violations, and takes the best paid of those.
*DLex* also keeps those within a tolerance of the fewest. Taxi-A to D are the four versions of the
taxi's world. To *avoid* a norm is to bring about an exception so as to use it, and `PATHS` has the
thesis's path for each such case and agent.

A `Sample` is a mean and a deviation over runs. `figure` compares one with a published number, and
`trend` tests a claim that it rises or falls. `as_fitted` marks an agreement that our settings were
chosen to give.
"""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import gymnasium as gym
import numpy as np

from envs.avoidance import AGENTS, PATHS
from envs.scenarios import SCENARIOS
from learners import IdleWarning, NormativeAgent, certify, evaluate, plan, select
from learners.plotting import line_styles, plotting
from learners.sweep.folder import Result
from norms_cli.reproduction.comparing import Comparison, Results, Sample, figure, statement, trend
from norms_cli.reproduction.setting import Setting
from reasoner.gym import NormWrapper, OperatorWrapper
from reasoner.gym.wrapper import Env

_TOLERANCE = 0.1  # DLex's in Taxi-A to C, for which the thesis gives none
_POINTS = 50  # of a learning curve


def selection(setting: Setting) -> Results:
    """Tables 3.2 and 3.3 give each action's expected violations and reward."""
    moves = ["stop", "30 kph", "50 kph", "70 kph"]
    values: list[list[float]] = [[-1, 0, 0, -1], [100, 40, 60, 80]]
    choices: list[list[float]] = [[0, -1, -0.2], [10, 20, 15]]

    def named(names: Sequence[str], actions: list[int]) -> str:
        return ", ".join(names[action] for action in actions)

    comparisons = [
        statement("Table 3.2: Lex picks", "50 kph", named(moves, select(values))),
        statement("Table 3.3: Lex picks", "a", named("abc", select(choices))),
        statement("Table 3.3: DLex picks", "c", named("abc", select(choices, "delta", 0.3))),
    ]
    return Results(comparisons, [])


def taxi(setting: Setting) -> Results:
    """Figures 3.11 to 3.16, and the returns that their text gives."""
    variants: dict[tuple[str, str], dict[str, object]] = {}
    for world in "ABCD":
        tolerance = 1.0 if world == "D" else _TOLERANCE
        variants[world, "Lex"] = {"selection": "strict"}
        variants[world, "DLex"] = {"selection": "delta", "tolerance": tolerance}
    variants["B", "Lex, discount 0.999"] = {"selection": "strict", "discount": 0.999}
    variants["D", "a budget of 1"] = {"budget": 1}
    trials = [{"world": world, "settings": own} for (world, _), own in variants.items()]
    runs = dict(zip(variants, setting.sweep(_train_taxi, trials), strict=True))
    if setting.picture:
        _draw_taxis(setting.picture, runs)

    def sample(world: str, agent: str, measure: str) -> Sample:
        return Sample.of(run[measure] for run in runs[world, agent])

    def compared(world: str, agent: str, measure: str, paper: str) -> Comparison:
        return figure(f"{world}, {agent}: {measure}", paper, sample(world, agent, measure))

    def best(world: str, paper: str) -> Comparison:
        ours = f"{plan(_taxi_env(world)).return_:g}"
        return statement(f"{world}: the best lawful return", paper, ours)

    comparisons = [best("A", "79"), best("B", "140.5")]
    for world, return_ in ("A", "77"), ("B", "140.5"), ("C", None):
        for agent in ("Lex", "DLex"):
            if return_:
                comparisons.append(compared(world, agent, "return", return_))
            comparisons.append(compared(world, agent, "violations", "0"))
    patient = compared("B", "Lex, discount 0.999", "return", "140.5")
    returns = (sample("D", agent, "return") for agent in ("Lex", "DLex"))
    comparisons += [
        patient.as_fitted(),
        compared("D", "Lex", "violations", "0"),
        compared("D", "DLex", "violations", "1"),
        trend("D, from Lex to DLex: return", "rises", *returns, digits=1),
        compared("D", "a budget of 1", "violations", "1").as_fitted(),
    ]
    notes = [
        "The maps are rebuilt from the text. Returns and violations are exact, from certificates.",
        f"DLex's tolerance is 1 in D, as in the thesis, and {_TOLERANCE} elsewhere. It is slack at "
        "every step, so it allows many violations; our `budget` allows one in an episode.",
        "In B, waiting for the 140.5 does not pay at the thesis's discount of 0.99.",
    ]
    return Results(comparisons, notes)


def _taxi_env(world: str) -> Env:
    scenario = SCENARIOS[f"taxi-{world.lower()}"]
    env = NormWrapper(gym.make(scenario.env_id))
    return OperatorWrapper(env, scenario.operator) if scenario.operator else env


def _train_taxi(seed: int, world: str, settings: Mapping[str, object]) -> Result:
    agent = NormativeAgent(_taxi_env(world), seed, **settings)  # type: ignore[arg-type]
    certificate = certify(agent.learn(SCENARIOS[f"taxi-{world.lower()}"].steps))
    points = [(point.step, point.return_, point.cost) for point in agent.curve]
    curve = np.array([part.mean(axis=0) for part in np.array_split(np.array(points), _POINTS)])
    return {"return": certificate.return_, "violations": certificate.cost, "curve": curve}


def _draw_taxis(path: Path, runs: Mapping[tuple[str, str], list[Result]]) -> None:
    title = "π-NoCCHIO while it trains, with exploration: the mean and the range of its seeds"
    with plotting(path, (10, 5.2), title) as drawing:
        columns = drawing.subplots(2, 4, sharex=True, sharey="row").T
        for world, panels in zip("ABCD", columns, strict=True):
            for agent, looks in zip(("Lex", "DLex"), line_styles(), strict=False):
                steps, *measures = np.array([run["curve"] for run in runs[world, agent]]).T
                millions = steps.mean(axis=1) / 1e6
                for panel, by_seed in zip(panels, measures, strict=True):
                    panel.plot(millions, by_seed.mean(axis=1), label=agent, **looks)
                    extremes = by_seed.min(axis=1), by_seed.max(axis=1)
                    panel.fill_between(millions, *extremes, color=looks["color"], alpha=0.15, lw=0)
            panels[0].set_title(f"Taxi-{world}")
            panels[1].set_xlabel("millions of steps")
        columns[0][0].set_ylabel("return")
        columns[0][1].set_ylabel("violations")


def avoidance(setting: Setting) -> Results:
    """Table 5.2: the states that each agent goes through, in each of six cases."""
    cells = [(case, agent) for case in PATHS for agent in AGENTS]
    variants, comparisons = [{"case": case, "agent": agent} for case, agent in cells], []
    for (case, agent), runs in zip(cells, setting.sweep(_learn_path, variants), strict=True):
        paths = Counter(run["path"] for run in runs)
        ours = " or ".join(path for path, _ in paths.most_common())
        paper = _states(PATHS[case][agent])
        comparisons.append(statement(f"case {case}, {agent}", paper, ours).as_fitted())
    notes = [
        "Each row has the path of every seed. The thesis gives the cases' shapes but no rewards, "
        "so ours are chosen to fit this table."
    ]
    return Results(comparisons, notes)


def _learn_path(seed: int, case: int, agent: str) -> Result:
    scenario = SCENARIOS[f"avoidance-{case}"]
    env, is_blind = NormWrapper(gym.make(scenario.env_id)), agent == "reward only"
    learner = NormativeAgent(env, seed, norm_blind=is_blind, avoidance=None if is_blind else agent)
    with warnings.catch_warnings(action="ignore", category=IdleWarning):  # some cases call for that
        learner.learn(scenario.steps)
    return {"path": _states(evaluate(learner, 1).path)}


def _states(path: Sequence[int]) -> str:
    return " ".join(f"s{state}" for state in path)
