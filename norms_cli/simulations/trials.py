"""One run of the thermostat's trials: its counts, and its picture.

In each *trial* the world is in a hidden context, and the agent gets a noisy cue and then expends
energy or refrains. Its rules take turns from the highest. A rule may *look* at the cue again,
*probe* by trying an action, decide, or *defer* to the next rule.
"""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from envs.thermostat import Action, ThermostatEnv
from learners.agentic.active_inference import PRESETS
from learners.agentic.decision import Decision
from learners.agentic.plots import NOBODY, Trials, draw_trials
from learners.agentic.rulebook import AgenticRulebook
from norms_cli.options.sweep import RunResult
from reasoner.rulebook import Rulebook

_MOST_DRAWN = 150  # trials in a picture

Pattern = TypeVar("Pattern", bound=int | None)


def run_trials(
    seed: int,
    preset: str,
    condition: int,
    pattern: Pattern,
    worlds: Mapping[Pattern, ThermostatEnv],
) -> RunResult:
    """Run the agentic rulebook through one timeline, beside a rulebook with fixed priorities.

    A saved sweep records this function's name.

    Args:
        seed: For the environment and the agent.
        preset: The name of the agent's settings.
        condition: 1 for sensors with no noise, or 2 for the preset's noise.
        pattern: The key of the world to use. None stands for the user's table.
        worlds: The environment of each pattern.

    Returns:
        The totals under "counts", and an array for each thing that `draw_runs` draws. A *hit* is a
        trial whose action keeps the rule that decided it.
    """
    env = copy(worlds[pattern])
    noise = PRESETS[preset]
    env.p_sat, env.p_cue = (1, 1) if condition == 1 else (noise.p_sat, noise.p_cue)
    book = Rulebook.from_judge(env.judge)
    # Over its 50 trials, the paper's agent forgets nothing. It is told how good its sensors are,
    # and a rule that defers leaves both actions to the next.
    agent = AgenticRulebook(
        book,
        env.contexts,
        env.actions,
        preset,
        seed=[seed, 1],
        p_sat=env.p_sat,
        p_cue=env.p_cue,
        calibrate=False,
        doubt=0,
        memory=math.inf if pattern else noise.memory,
    )
    # The fixed-priority rulebook takes the cue at its word.
    fixed = [
        book.best([facts | action for action in env.actions.values()])[0]
        for facts in env.contexts.values()
    ]
    cue, _ = env.reset(seed=seed)
    decisions, fixed_actions = [], []
    for _ in env.timeline:
        decision = agent.decide(cue, env.probe)
        decisions.append(decision)
        fixed_actions.append(fixed[cue])
        cue, *_, info = env.step(decision.action)
        agent.observe(info["satisfied"])

    shown = agent.trials(decisions, env.timeline.tolist(), Action.expend)
    rules, deciders, actions = shown.rules, shown.deciders, shown.chosen
    # By rule, trial and action: whether the action would keep the rule in the true context.
    lawful = np.array([agent.lawful[rule][env.timeline] for rule in rules])
    trials = np.arange(len(decisions))
    decided = deciders != NOBODY
    hits = lawful[deciders, trials, actions] & decided
    counts = {
        "hits": hits.sum(),
        "misses": (decided & ~hits).sum(),
        "deferrals": sum(not decision.turns[0].allowed for decision in decisions),
        "abstentions": (~decided).sum(),
        "lawful": (lawful[0, trials, actions] & decided).sum(),
        "fixed_lawful": lawful[0, trials, fixed_actions].sum(),
        **_first_moves(decisions, lawful[0]),
    }
    return {
        "counts": {name: int(number) for name, number in counts.items()},
        "rules": rules,
        "belief": shown.belief,
        "may_expend": shown.keeps,
        "deciders": deciders,
        "actions": actions,
    }


def _first_moves(decisions: Sequence[Decision], lawful: NDArray[np.bool_]) -> dict[str, int]:
    """Count the top rule's first move in each trial, and its probes that broke it.

    It may look at the cue, stay at the start, or probe with either action. `lawful` says, by trial
    and action, what would keep that rule.
    """
    counts = dict.fromkeys(("first_cue", "first_start", "first_expend", "first_refrain"), 0)
    unlawful = 0
    for decision, is_lawful in zip(decisions, lawful, strict=True):
        turn = decision.turns[0]
        if turn.looks[0]:
            move = "cue"
        elif turn.probe is None:
            move = "start"
        else:
            move = f"{turn.probe}"
        counts[f"first_{move}"] += 1
        unlawful += turn.probe is not None and not is_lawful[turn.probe]
    return counts | {"unlawful_probes": unlawful}


def draw_runs(
    path: Path, settings: Sequence[Mapping[str, object]], runs: Sequence[RunResult]
) -> None:
    """Draw one run of each setting in a panel of its own, with a column for each preset."""
    panels = {}
    for setting, run in zip(settings, runs, strict=True):
        title = ", ".join(f"{name} {value}" for name, value in setting.items() if value)
        trials = Trials(
            rules=run["rules"],
            actions=list(map(str, Action)),
            shown=Action.expend,
            belief=run["belief"][:_MOST_DRAWN],
            keeps=run["may_expend"][:_MOST_DRAWN],
            deciders=run["deciders"][:_MOST_DRAWN],
            chosen=run["actions"][:_MOST_DRAWN],
        )
        panels[title.removeprefix("preset ")] = trials
    draw_trials(path, panels, columns=len({setting["preset"] for setting in settings}))
