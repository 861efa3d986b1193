import math
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

from norms_dsl import load_text
from reasoner import FactError, Judge, NormError, Ruling
from reasoner.analysis.file_tests import run_tests
from tests.conftest import EXAMPLES, PARKED
from tests.oracle import Oracle
from tests.random_programs import random_facts, random_model, to_text

SENSORS = Judge.from_text("""
    input flying
    input altitude: number
    input zone: open | airport
    optional input wind: number
    optional input cleared
    altitude > 120 counts as too_high
    assume altitude >= 0
    assume wind >= 0
    norm ceiling: forbid too_high
    norm calm: forbid wind > 10 when flying
    norm clearance: oblige cleared when zone == airport
""")
LOW = {"altitude": 50, "zone": "open"}


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.norm")), ids=lambda path: path.stem)
def test_the_examples_pass_their_tests_without_warnings(path):
    judge = Judge.from_file(path)
    trials = run_tests(judge)
    assert trials
    assert not [trial.scenario.text for trial in trials if trial.unmet]
    assert not judge.program.warnings


def test_the_running_example_of_the_thesis(taxi):
    verdict = taxi(PARKED)
    assert verdict["no_stopping"] == Ruling("violated", kept=False, unknown=False, cost=1.0)
    assert verdict["no_speeding"].status == "complied"
    accepted = {name for name, label in verdict.arguments.items() if label == "in"}
    assert accepted == {"parking_near", "in_city"}
    assert (verdict.cost, verdict.violations) == (1.0, ("no_stopping",))


@pytest.mark.parametrize(
    "facts",
    [
        {"flying": np.True_, "altitude": np.float32(150), "zone": np.str_("open")},
        {"flying": True, "altitude": np.array(150), "zone": "open", "wind": math.nan},
        {"flying": True, "altitude": Decimal(150), "zone": "open", "wind": pd.NA},
        {"flying": True, "altitude": 10**400, "zone": "open", "cleared": np.nan},
        MappingProxyType({"flying": True, "altitude": math.inf, "zone": "open", "wind": None}),
        pd.Series({"flying": True, "altitude": 150, "zone": "open"}),
    ],
)
def test_forms_of_facts(facts):
    verdict = SENSORS(facts)
    assert verdict.violations == ("ceiling",)
    assert verdict["calm"] == Ruling("complied", kept=True, unknown=True, cost=0)
    assert verdict.facts == {"flying": True, "cleared": None, "too_high": True}


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        (LOW | {"flyng": True}, "`flyng` is not an input\n  help: did you mean `flying`"),
        (LOW | {3: True}, "`3` is not an input"),
        (LOW | {"too_high": True}, "`too_high` is derived"),
        (LOW | {"flying": 1}, "`flying` is a flag, but it is given the int `1`"),
        (LOW | {"flying": "false"}, "`flying` is a flag, but it is given the str `false`"),
        (LOW | {"flying": None}, "`flying` is given as unknown, but it is not optional"),
        (LOW | {"altitude": math.nan}, "`altitude` is given as unknown"),
        (LOW | {"altitude": True}, "`altitude` is a number, but it is given the bool"),
        (LOW | {"altitude": "50"}, "`altitude` is a number, but it is given the str"),
        (LOW | {"altitude": np.ones(2)}, "`altitude` is a number, but it is given the ndarray"),
        (LOW | {"zone": "airprot"}, "not a choice of `zone`\n  help: did you mean `airport`"),
        (LOW | {"zone": ["open"]}, "`zone` is a choice, but it is given the list"),
        (LOW | {"altitude": -1}, "break `assume altitude >= 0`, at <text>:8:12"),
        ({"flying"}, "no value is given for `altitude` and `zone`"),
        ("flying", "a mapping or a set of flags, not `str`"),
        (None, "a mapping or a set of flags, not `NoneType`"),
    ],
)
def test_bad_facts_are_refused_even_after_good_ones(facts, message):
    SENSORS(LOW | {"flying": True})
    with pytest.raises(FactError, match=message):
        SENSORS(facts)


def test_whole_numbers_are_compared_exactly():
    judge = Judge.from_text("input x, y: number\nnorm n: forbid x == y")
    assert judge({"x": 2**53, "y": 2**53 + 1}).violations == ()
    assert judge({"x": 2**53 + 1, "y": 2**53 + 1}).violations == ("n",)


def test_costs():
    judge = Judge.from_text("input a\noptional input x: number\nnorm n: forbid a by x weight 3")
    costs = [judge({"a": True, "x": x}).cost for x in (2, 5, None, 0, math.inf)]
    assert costs == [6, 15, 3, 3 * 1e-9, math.inf]
    assert judge({"x": -1}).cost == 0
    with pytest.raises(FactError, match="`n` is violated to a negative degree: `x` is -1"):
        judge({"a": True, "x": -1})


def test_values_score_their_accepted_arguments():
    judge = Judge.from_text("""
        input a, b
        argument p when a
        argument q when a
        argument r when b
        value care { pro p, q, p \n con r }
    """)
    assert [judge(facts).values["care"] for facts in ([], ["a"], ["a", "b"])] == [0.5, 1, 2 / 3]


GUARDED = Judge.from_text("""
    input a, b
    norm core: forbid a when not late protected
    violated(upstream) counts as late
    norm upstream: forbid b
    norm exception: permit a when b
    exception attacks core
    norm downstream: oblige b when violated(core)
""")


def test_overrides():
    assert GUARDED({}, {"downstream": "on", "core": "none"})["downstream"].status == "violated"
    assert GUARDED({"a"}, {"downstream": "off"})["downstream"].status == "defeated"
    assert GUARDED({}, {"downstream": "off"})["downstream"].status == "inactive"
    assert GUARDED({"a"})["downstream"].status == "violated"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"core": "off"}, "`core` cannot be overridden: it is protected"),
        ({"upstream": "off"}, "`upstream` cannot be overridden: protected `core` depends on it"),
        ({"exception": "on"}, "`exception` cannot be overridden: protected `core` depends on it"),
        ({"downstrem": "on"}, "not a norm.*\n  help: did you mean `downstream`"),
        ({"downstream": True}, "`True` is not an override of `downstream`"),
        (["downstream"], "overrides must be a mapping"),
    ],
)
def test_bad_overrides(overrides, message):
    with pytest.raises(FactError, match=message):
        GUARDED({}, overrides)


def test_an_unknown_norm_is_both_kinds_of_error(taxi):
    for kind in (KeyError, NormError):
        with pytest.raises(kind, match="did you mean `no_stopping`"):
            taxi(PARKED)["no_stoping"]


def test_changing_what_a_verdict_returns_changes_no_later_verdict(taxi):
    before = taxi(PARKED).to_dict()
    verdict = taxi(PARKED)
    for part in (verdict.to_dict()["norms"], verdict.norms, verdict.arguments, verdict.facts):
        part.clear()
    with pytest.raises(AttributeError):
        verdict.cost = 0
    assert taxi(PARKED).to_dict() == before


def test_a_pickled_judge_works_in_another_process_without_its_files(write, tmp_path):
    write("base.norm", "input a\nnorm n: forbid a weight 2")
    judge = Judge.from_file(write("main.norm", 'include "base.norm"'))
    stored = pickle.dumps((judge, judge({"a"})))
    for path in tmp_path.iterdir():
        path.unlink()
    code = "import pickle, sys; j, v = pickle.load(sys.stdin.buffer); print(j({'a'}) == v, v.cost)"
    result = subprocess.run([sys.executable, "-c", code], input=stored, capture_output=True)
    assert result.stdout.split() == [b"True", b"2.0"]


def test_threads_share_a_judge():
    model, rng = random_model(7), random.Random(0)
    judge = Judge(load_text(to_text(model)), cache_size=0)
    rows = [random_facts(model, rng) for _ in range(400)]
    with ThreadPoolExecutor(8) as pool:
        found = [verdict.to_dict()["norms"] for verdict in pool.map(judge, rows)]
    assert found == [judge(facts).to_dict()["norms"] for facts in rows]
    statuses = [{name: one["status"] for name, one in norms.items()} for norms in found]
    assert statuses == [{n: Oracle(model, facts).status(n) for n in model.norms} for facts in rows]


def test_memory_stays_bounded():
    names = [f"f{i}" for i in range(14)]
    text = f"input {', '.join(names)}\nnorm n: forbid {' or '.join(names)}"
    judge, rng = Judge(load_text(text), cache_size=50), random.Random(0)

    def blocks_after(calls):
        for _ in range(calls):
            judge({name: rng.random() < 0.5 for name in names})
        return sys.getallocatedblocks()

    assert -blocks_after(1000) + blocks_after(3000) < 500


LENGTH = 4000  # far past the limit of recursion


def test_a_long_chain_of_attacks():
    links = "".join(f"argument a{i + 1}\na{i + 1} attacks a{i}\n" for i in range(LENGTH))
    judge = Judge.from_text(f"input x\nnorm a0: forbid x\n{links}")
    assert judge({"x"})["a0"].status == "violated"
    assert len(str(judge.explain("a0", {"x"})).splitlines()) < 20


def test_a_long_cycle_of_rules():
    links = "".join(f"f{i} counts as f{i + 1}\n" for i in range(LENGTH))
    judge = Judge.from_text(f"input f0\nf{LENGTH} counts as f0\nnorm n: forbid f{LENGTH}\n{links}")
    assert (judge({"f0"}).cost, judge({}).cost) == (1, 0)
    assert len(str(judge.explain("n", {"f0"}))) < 1000
    assert "in the end, f0 is true" in judge.explain("n", {"f0"}).conduct


@pytest.mark.parametrize(
    "condition",
    [
        " or ".join(f"x == {i}" for i in range(2000)),
        " + ".join(["x"] * 2000) + " == 2000",
        " <= ".join(["x"] * 2000),
        "a implies b or a and not (" * 100 + "a" + ")" * 100,
        "0 + 1 * -(" * 100 + "x" + ")" * 100 + " == 1",
    ],
    ids=["or", "sum", "chain", "logic", "arithmetic"],
)
def test_large_expressions(condition):
    judge = Judge.from_text(f"input a, b\ninput x: number\nnorm n: forbid {condition}")
    facts = {"a": True, "b": False, "x": 1}
    assert judge(facts).cost == judge.audit(pd.DataFrame([facts]))["total_cost"][0] == 1
    assert "It is broken" in str(judge.explain("n", facts))
