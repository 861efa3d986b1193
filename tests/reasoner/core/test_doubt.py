"""The `unknown` mark, against brute force over the ways to fill in the missing readings."""

import json
import random
from collections import Counter
from itertools import product

import pandas as pd
import pytest

from reasoner import Judge
from tests.conftest import norm, seeds
from tests.oracle import Oracle
from tests.random_programs import CHOICES, random_facts, random_model, to_text

FILLINGS = {"flag": (True, False), "number": (-3, 0, 0.1, 0.3, 1, 2, 2.5, 9), "choice": CHOICES}


def could_change(model, facts):
    """The norms whose violation or cost some filling changes. `unknown(...)` keeps its value."""
    missing, now = [name for name, value in facts.items() if value is None], Oracle(model, facts)
    changed = set()
    for values in product(*(FILLINGS[model.inputs[name][0]] for name in missing)):
        filled = Oracle(model, facts | dict(zip(missing, values, strict=True)), asked=now)
        changed.update(name for name in model.norms if filled.cost(name) != now.cost(name))
    return changed


def count_marks(semantics, programs=12):
    """How many marks were needed and how many not, having checked that none is missing."""
    marks = Counter()
    for seed in seeds(programs):
        model, rng = random_model(seed, semantics), random.Random(seed)
        judge = Judge.from_text(to_text(model))
        for facts in (random_facts(model, rng) for _ in range(8)):
            if 0 < list(facts.values()).count(None) <= 2:
                verdict, needed = judge(facts), could_change(model, facts)
                marked = {name for name in verdict if verdict[name].unknown}
                assert needed <= marked, seed
                assert all(judge.explain(name, facts).missing for name in marked), seed
                marks.update(name in needed for name in marked)
    return marks[True], marks[False]


@pytest.mark.parametrize("semantics", ["grounded", "preferred"])
def test_no_doubt_is_missed(semantics):
    assert count_marks(semantics)[0] > 3


@pytest.mark.long
@pytest.mark.parametrize("semantics", ["grounded", "preferred"])
def test_most_marks_are_needed(semantics):
    needed, needless = count_marks(semantics, programs=50)
    assert needless < needed


def test_no_doubt_is_missed_where_there_is_too_much_to_try_each_way(monkeypatch):
    monkeypatch.setattr("reasoner.core.blocks.preferred._MAX_TRIED", 0)
    assert count_marks("preferred")[0] > 3


HIDDEN = """
input stopped, is_taxi
optional input distance: number
norm no_stopping: forbid stopped
argument taxi when is_taxi
argument near when distance <= 40
taxi attacks no_stopping
near attacks taxi
"""
TIE = "input x, y, z\nnorm n: forbid x\nargument a when y\nargument b when z\n"
TIE += "a attacks n, b\nb attacks a"
REST = "input ends_day\noptional input rest: number\nnorm n: oblige rest >= 11 when ends_day"
GRADED = "input late\noptional input hours: number\nnorm n: forbid late by hours"
DEALT_WITH = "optional input x: number\nnorm n: forbid x > 1 and not unknown(x)"


@pytest.mark.parametrize(
    ("rules", "words", "status", "marked", "exit_code"),
    [
        (HIDDEN, "stopped is_taxi", "defeated", True, 3),
        (HIDDEN, "is_taxi", "defeated", False, 0),
        (HIDDEN, "stopped", "violated", False, 1),
        (REST, "", "inactive", False, 0),
        (REST, "ends_day", "violated", True, 1),
        (TIE, "x y z", "undecided", False, 3),
        (TIE, "y z", "undecided", False, 0),
        (TIE.replace("input x,", "optional input x\ninput"), "y z", "undecided", True, 3),
        (
            TIE.replace("forbid x", "forbid x when q\noptional input q"),
            "x y z",
            "inactive",
            True,
            3,
        ),
        (GRADED, "late", "violated", True, 1),
        (GRADED, "", "complied", False, 0),
        (DEALT_WITH, "", "complied", False, 0),
        ("input x: number\nnorm n: forbid 1 / x > 2", "x=0", "complied", True, 3),
    ],
)
def test_each_command_shows_doubt(rules, words, status, marked, exit_code, write):
    judge, words = Judge.from_file(write("r.norm", rules)), words.split()
    (name,) = judge.program.norms
    result = norm("status", "r.norm", *words, "--json")
    ruling = json.loads(result.stdout)["norms"][name]
    assert (ruling["status"], ruling["unknown"], result.exit_code) == (status, marked, exit_code)
    explained = norm("explain", "r.norm", name, *words)
    assert (explained.exit_code, "in doubt" in explained.stdout) == (exit_code, marked)

    given = dict([*word.split("="), "true"][:2] for word in words)
    row = {n: given.get(n, "?" if one.optional else "0") for n, one in judge.program.inputs.items()}
    pd.DataFrame([row] * 2).to_csv("t.csv", index=False)
    audit = norm("audit", "r.norm", "t.csv", "--json")
    assert audit.exit_code == exit_code
    assert json.loads(audit.stdout)["unknown"] == ({name: 2} if marked else {})
    assert norm("rank", "r.norm", "t.csv").exit_code == 3 * (marked or exit_code == 3)


def test_an_explanation_names_only_the_readings_that_matter():
    judge = Judge.from_text(
        HIDDEN + "optional input rain\nargument wet when rain and false\nwet attacks taxi"
    )
    explanation = judge.explain("no_stopping", {"stopped", "is_taxi"})
    assert explanation.missing == ("distance",)
    assert "Caution: `distance` is unknown" in str(explanation)


def test_doubt_is_traced_through_rivals_that_are_undecided_either_way():
    """Each of two rivals defeats the excuse. A third rival, if it arose, would reinstate it."""
    judge = Judge.from_text("""
        semantics preferred
        optional input stormy
        norm n: forbid true
        argument a
        argument b
        argument storm when stormy
        argument excuse
        a attacks excuse, b, storm
        b attacks excuse, a, storm
        storm attacks a, b
        excuse attacks n
    """)
    assert judge.explain("n", {"stormy": None}).missing == ("stormy",)


def test_excused_rows_are_counted_apart():
    rows = pd.DataFrame({"stopped": [1, 0, 0, 1], "is_taxi": [1, 1, 1, 0], "distance": 99})
    judge = Judge.from_text(HIDDEN)
    summary = judge.summarise(rows)
    assert summary.outcomes("no_stopping") == {"excused": 1, "kept anyway": 2, "violated": 1}
    assert summary.to_dict()["norms"]["no_stopping"] == {"defeated": 3, "violated": 1}
    assert list(judge.audit(rows)["kept.no_stopping"]) == [False, True, True, False]
