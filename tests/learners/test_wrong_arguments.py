"""A public call that is given the wrong kind of thing says so in a `NormError`."""

import subprocess
import sys

import pandas as pd
import pytest

import learners
from learners import AgenticRulebook, emergence
from learners.aria import AriaClassifier, hold_out, read_decisions
from learners.emergence import Game, Law, Partitions, Population
from learners.protocol import checked_seed, checked_steps
from learners.sweep import sweep
from norms_dsl import NormError
from reasoner import Judge
from reasoner.rulebook import Rulebook

ROWS = pd.DataFrame({"bird": [True, False] * 5})
GAME = Game(
    ["agent"],
    ["left", "right"],
    ["met"],
    lambda meeting, first, second: (0, 0.0, 0.0),
    types={"a": {}, "b": {}},
)
NETWORK = Partitions(p_in=1, size=3)
RULEBOOK = Rulebook.from_judge(Judge.from_text("input wet, fast\nnorm slow: forbid fast when wet"))
CONTEXTS = {"wet": {"wet": True}, "dry": {"wet": False}}
ACTIONS = {"fast": {"fast": True}, "slow": {"fast": False}}


def agentic():
    return AgenticRulebook(RULEBOOK, CONTEXTS, ACTIONS, seed=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hold_out(ROWS, ROWS, ROWS["bird"]), "must be an `AriaClassifier`"),
        (lambda: hold_out(AriaClassifier(), "table.csv", "excused"), "`X` must have an entry"),
        (lambda: hold_out(AriaClassifier(), ROWS, None), "`y` must have an entry"),
        (lambda: read_decisions(5, "excused"), "table"),
        (lambda: AgenticRulebook("rules.norm", CONTEXTS, ACTIONS), "must be a `Rulebook`"),
        (lambda: AgenticRulebook(RULEBOOK, list(CONTEXTS), ACTIONS), "`contexts` must map"),
        (lambda: agentic().observe(True), "outcomes must go by rule"),
        (lambda: agentic().draw("trials.png", ["fast"]), "what `decide` returned"),
        (lambda: Law(GAME), "a law is a `Judge`"),
        (lambda: Population("drivers"), "must be a `Game`"),
        (lambda: Population(GAME, "graph.gml"), "a network is `Partitions`"),
        (lambda: Population(GAME, NETWORK, [0.5, 0.5]), "a share for each type"),
        (lambda: Population(GAME, NETWORK, rate="fast"), "`rate` must be a number"),
        (lambda: Population(GAME, NETWORK).simulate("results"), "whole numbers"),
        (lambda: sweep("run", [{}], [0]), "must be a function"),
        (lambda: sweep(dict, {"rate": 0.1}, [0]), "a list of dicts"),
        (lambda: learners.evaluate("agent"), "needs an environment"),
        (lambda: learners.certify(print, "Taxi-v4"), "environment"),
        (lambda: learners.plan("Taxi-v4"), "environment"),
        (lambda: checked_steps("many"), "number of steps"),
        (lambda: checked_seed("random"), "a seed must be"),
    ],
)
def test_a_wrong_kind_of_argument_is_named(call, message):
    with pytest.raises(NormError, match=message):
        call()


@pytest.mark.parametrize("name", [name for name in emergence.__all__ if name.startswith("draw_")])
def test_a_plot_needs_outcomes_and_not_their_population(name, tmp_path):
    with pytest.raises(NormError, match="`Outcomes`"):
        getattr(emergence, name)(tmp_path / "plot.png", Population(GAME, NETWORK))


def test_learners_exports_the_classifier_lazily():
    assert learners.AriaClassifier is AriaClassifier
    code = "import learners, sys; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
