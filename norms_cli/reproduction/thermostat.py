"""The thermostat of the paper on agentic rulebooks, by Constant and others.

Its text has no figures, so these are its claims. Condition 1 has no noise, and condition 2 has.

In each trial the thermostat chooses an action from a noisy cue to the context. A *pattern* is a
sequence of contexts. A *hit* is a trial whose action keeps the rule that decided it, a *deferral*
is one in which the top rule leaves the choice to those below, and `lawful` counts the actions that
keep the top rule.

A `Sample` is a mean and a deviation over runs. `figure` compares one with a published number, and
`trend` tests a claim that it rises or falls. `as_fitted` marks an agreement that our settings were
chosen to give.
"""

from functools import partial

from envs.thermostat import ThermostatEnv
from norms_cli.reproduction.comparing import Comparison, Results, Sample, figure, statement, trend
from norms_cli.reproduction.setting import Setting
from norms_cli.simulations.trials import draw_runs, run_trials

_PATTERNS = (1, 2, 3)
_HITS_BY_CHANCE = 25  # of 50 trials


def thermostat(setting: Setting) -> Results:
    """Section 3: three patterns of context, without noise and with it."""
    worlds = {pattern: ThermostatEnv(pattern) for pattern in _PATTERNS}
    cells = [(condition, pattern) for condition in (1, 2) for pattern in _PATTERNS]
    variants = [{"preset": "look-first", "condition": x, "pattern": y} for x, y in cells]
    runs = dict(
        zip(cells, setting.sweep(partial(run_trials, worlds=worlds), variants), strict=True)
    )
    if setting.picture:
        draw_runs(setting.picture, variants, [own[0] for own in runs.values()])

    def sample(condition: int, pattern: int, count: str) -> Sample:
        return Sample.of(run["counts"][count] for run in runs[condition, pattern])

    comparisons: list[Comparison] = []
    for pattern in _PATTERNS:
        hits, deferrals = ([sample(x, pattern, y) for x in (1, 2)] for y in ("hits", "deferrals"))
        obeys = figure(f"pattern {pattern}, no noise: lawful", "50", sample(1, pattern, "lawful"))
        chance = trend("", "rises", Sample(_HITS_BY_CHANCE, 0, 1), hits[1], digits=1).outcome
        comparisons += [
            obeys._replace(paper="always"),
            trend(f"pattern {pattern}, noise: hits", "falls", *hits, digits=1),
            Comparison(f"pattern {pattern}, noise: hits", "above chance", hits[1].show(1), chance),
            trend(f"pattern {pattern}, noise: deferrals", "rises", *deferrals, digits=1),
        ]
    falls = {x: sample(1, x, "hits").mean - sample(2, x, "hits").mean for x in _PATTERNS}
    worst = f"pattern {max(falls, key=falls.__getitem__)}"
    comparisons.append(statement("hits fall most in", "pattern 3", worst))
    note = (
        "Counts are of 50 trials. The paper's tables are not to hand, so the agent's parameters "
        "are fitted to these claims."
    )
    return Results([comparison.as_fitted() for comparison in comparisons], [note])
