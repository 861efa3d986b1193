"""One run of the thermostat's trials: its counts, and its picture."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from envs.thermostat import Action, ThermostatEnv
from learners.agentic.active_inference import PRESETS
from learners.agentic.decision import Decision
from learners.agentic.plots import NOBODY, Trials, draw_trials
from learners.agentic.rulebook import AgenticRulebook
from reasoner.rulebook import Rulebook

_MOST_DRAWN = 150


def run_trials(
    seed: int, preset: str, condition: int, pattern: int | None, worlds: Mapping[Any, ThermostatEnv]
) -> dict[str, Any]:
    env, noise = copy(worlds[pattern]), PRESETS[preset]
    env.p_sat, env.p_cue = (1, 1) if condition == 1 else (noise.p_sat, noise.p_cue)
    book = Rulebook.from_judge(env.judge)
    # Over its 50 trials, the paper's agent forgets nothing. It is told how good its sensors are,
    # and a rule that defers leaves both actions to the next.
    senses: dict[str, Any] = {
        "p_sat": env.p_sat,
        "p_cue": env.p_cue,
        "calibrate": False,
        "doubt": 0,
    }
    senses |= {"memory": math.inf if pattern else noise.memory}
    agent = AgenticRulebook(book, env.contexts, env.actions, preset, seed=[seed, 1], **senses)
    # The fixed-priority rulebook takes the cue at its word.
    fixed = [
        book.best([facts | action for action in env.actions.values()])[0]
        for facts in env.contexts.values()
    ]
    cue, _ = env.reset(seed=seed)
    decisions, fixed_actions = [], []
    for _ in env.timeline:
        decisions.append(decision := agent.decide(cue, env.probe))
        fixed_actions.append(fixed[cue])
        cue, *_, info = env.step(decision.action)
        agent.observe(info["satisfied"])

    shown = agent.trials(decisions, env.timeline.tolist(), Action.expend)
    rules, deciders, actions = shown.rules, shown.deciders, shown.chosen
    lawful = np.array([agent.lawful[rule][env.timeline] for rule in rules])
    trials, decided = np.arange(len(decisions)), deciders != NOBODY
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


def _first_moves(decisions: Sequence[Decision], lawful: Any) -> dict[str, int]:
    """Those of the top rule. A probe is a first move that acts."""
    counts = dict.fromkeys(("first_cue", "first_start", "first_expend", "first_refrain"), 0)
    unlawful = 0
    for decision, is_lawful in zip(decisions, lawful, strict=True):
        turn = decision.turns[0]
        move = "cue" if turn.looks[0] else "start" if turn.probe is None else turn.probe
        counts[f"first_{move}"] += 1
        unlawful += turn.probe is not None and not is_lawful[turn.probe]
    return counts | {"unlawful_probes": unlawful}


def draw_runs(
    path: Path, settings: Sequence[Mapping[str, Any]], runs: Sequence[Mapping[str, Any]]
) -> None:
    """A panel for each setting's run, and a column for each preset."""
    panels = {}
    for setting, run in zip(settings, runs, strict=True):
        title = ", ".join(f"{name} {one}" for name, one in setting.items() if one)
        arrays = (run[x][:_MOST_DRAWN] for x in ("belief", "may_expend", "deciders", "actions"))
        trials = Trials(run["rules"], list(map(str, Action)), Action.expend, *arrays)
        panels[title.removeprefix("preset ")] = trials
    draw_trials(path, panels, columns=len({setting["preset"] for setting in settings}))
