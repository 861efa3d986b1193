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
from learners.agentic.rulebook import AgenticRulebook
from norms_cli.plotting import COLOURS, new_figure, save_figure
from reasoner.rulebook import Rulebook

_NOBODY = -1
_MOST_DRAWN = 150


def run_trials(
    seed: int, preset: str, condition: int, pattern: int | None, worlds: Mapping[Any, ThermostatEnv]
) -> dict[str, Any]:
    env, noise = copy(worlds[pattern]), PRESETS[preset]
    env.p_sat, env.p_cue = (1, 1) if condition == 1 else (noise.p_sat, noise.p_cue)
    book = Rulebook.from_judge(env.judge)
    # Over its 50 trials, the paper's agent forgets nothing.
    senses: dict[str, Any] = {"p_sat": env.p_sat, "p_cue": env.p_cue}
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

    rules = list(agent.lawful)
    lawful = np.array([agent.lawful[rule][env.timeline] for rule in rules])
    deciders = np.array([rules.index(d.rule) if d.rule else _NOBODY for d in decisions])
    actions = np.array([_NOBODY if d.action is None else d.action for d in decisions])
    trials, decided = np.arange(len(decisions)), deciders != _NOBODY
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
        "belief": np.array([d.turns[0].chances[Action.expend] for d in decisions]),
        "may_expend": lawful[0, :, Action.expend],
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


def draw_trials(
    path: Path, settings: Sequence[Mapping[str, Any]], runs: Sequence[Mapping[str, Any]]
) -> None:
    """A panel for each setting: the top rule's belief at each trial, marked with the decision."""
    columns = len({setting["preset"] for setting in settings})
    rows = len(settings) // columns
    figure = new_figure(8 + 4.5 * (columns - 1), 1.9 + 1.45 * rows)
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    for panel, setting, run in zip(panels.T.flat, settings, runs, strict=True):
        belief, may, deciders, actions = (
            run[name][:_MOST_DRAWN] for name in ("belief", "may_expend", "deciders", "actions")
        )
        trials, top = np.arange(1, len(belief) + 1), run["rules"][0]
        shade = f"expending breaks {top}"
        panel.bar(trials, 1.24 * ~may, 1, -0.12, color="#e4e4e4", linewidth=0, label=shade)
        panel.plot(trials, belief, color="#999", linewidth=0.7)
        marks = [(deciders == _NOBODY, "x", "#222", "abstention")]
        for place, rule in enumerate(run["rules"]):
            for action, marker in zip(Action, "^v", strict=True):
                which = (deciders == place) & (actions == action)
                marks.append((which, marker, COLOURS[place % len(COLOURS)], f"{rule}: {action}"))
        for which, marker, colour, label in marks:
            if which.any():
                panel.plot(trials[which], belief[which], marker, color=colour, ms=5, label=label)
        title = ", ".join(f"{name} {one}" for name, one in setting.items() if one)
        panel.set_title(title.removeprefix("preset "), fontsize=10, loc="left")
        panel.set(ylim=(-0.12, 1.12), xlim=(0.5, len(belief) + 0.5))
    for panel in panels[-1]:
        panel.set_xlabel("trial")
    heading = f"How sure the rule {top} is that expending keeps it, and who decided what"
    figure.suptitle(heading, parse_math=False)
    save_figure(figure, path, 3 * columns)
