"""A courier picks a way through town under three rules, and cannot see the roads for sure."""

from pathlib import Path

import numpy as np

from learners import AgenticRulebook
from reasoner import Judge
from reasoner.rulebook import Rulebook

judge = Judge.from_file(Path(__file__).with_name("courier.norm"))
contexts = {
    "clear": {"limit": 50},
    "roadworks": {"limit": 30},
    "emergency": {"limit": 30, "emergency": True},
}
actions = {
    "pavement": {"on_pavement": True, "speed": 20, "minutes_late": 0},
    "fast": {"speed": 45, "minutes_late": 0},
    "slow": {"speed": 25, "minutes_late": 5},
}
# With a tolerance, a rule leaves the choice to the next unless an action is clearly riskier.
agent = AgenticRulebook(
    Rulebook.from_judge(judge), contexts, actions, p_cue=0.9, p_sat=1, tolerance=0.2, seed=0
)

rng = np.random.default_rng(0)
for day, truth in enumerate(["clear", "roadworks", "emergency"], 1):
    cue = truth if rng.random() < 0.9 else str(rng.choice([c for c in contexts if c != truth]))
    decision = agent.decide(cue)
    print(f"Day {day}, the radio says {cue}:", *str(decision).splitlines(), sep="\n  ")
    if decision.action is not None:
        verdict = judge(contexts[truth] | actions[decision.action])
        agent.observe({norm: norm not in verdict.violations for norm in verdict})
