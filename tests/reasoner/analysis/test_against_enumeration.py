"""The solver's answers on small random programs, against an audit of every kind of situation.

Comparisons are of x, y and x - y with whole numbers from -1 to 2, so a grid of quarters from -4
to 5 has a point in each region that they mark out.
"""

import random
import re
from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from reasoner import Judge
from reasoner.analysis import diff, find_fixes, prove_claims, review
from reasoner.core.solver import search
from tests.conftest import seeds
from tests.random_programs import random_facts, random_model, to_text

INPUTS = (
    "input a, b\noptional input c\ninput x: number\noptional input y: number\ninput u: p | q | r"
)
QUARTERS = np.arange(-16, 21) / 4
GRID = pd.DataFrame(
    product([False, True], [False, True], [0, 1, np.nan], QUARTERS, [*QUARTERS, np.nan], "pqr"),
    columns=list("abcxyu"),
).astype({"u": "category", "c": "boolean"})


@pytest.fixture(autouse=True)
def sparing(monkeypatch):
    """Even these small programs take the path of large ones, which fits only the tests needed."""
    monkeypatch.setattr(search, "FEW_TESTS", 4)


def condition(rng, depth, statuses=()):
    if depth and rng.random() < 0.7:
        form = rng.choice(["({} and {})", "({} or {})", "({} implies {})", "(not {})", "(~{})"])
        return form.format(*(condition(rng, depth - 1, statuses) for _ in range(2)))
    if statuses and rng.random() < 0.5:
        return (
            f"{rng.choice(['violated', 'complied', 'defeated', 'active'])}({rng.choice(statuses)})"
        )
    bound, operator = rng.randint(-1, 2), rng.choice(["<", "<=", ">", ">=", "==", "!="])
    sides = [("x", bound), ("y", bound), ("x - y", bound), ("2 * y", f"2 * (x + {bound})")]
    left, right = rng.choice([*sides, ("abs(x - y)", 1), ("-x / 2", -bound / 2)])
    others = ["a", "b", "c", "u == p", "u in {p, q}", "unknown(y)", "unknown(c)"]
    return f"{left} {operator} {right}" if rng.random() < 0.55 else rng.choice(others)


def random_lines(rng):
    lines = []
    for place in range(3):
        duty = f"{rng.choice(['forbid', 'oblige'])} {condition(rng, 1)}"
        when = condition(rng, 0, ["n0"] * (place == 2)) if rng.random() < 0.5 else "true"
        by = rng.choice(["", "", " by abs(y)", " by 2 * abs(y) weight 0.5", " weight 2"])
        lines.append(f"norm n{place}: {duty} when {when}{by}")
    lines += (f"argument r{place} when {condition(rng, 1)}" for place in range(3))
    for _ in range(4):
        verb = "supports" if rng.random() < 0.15 else "attacks"
        lines.append(f"r{rng.randrange(3)} {verb} {rng.choice(['n0', 'n1', 'r0', 'r1', 'r2'])}")
    return lines


def judge_of(*lines):
    return Judge.from_text("\n".join([INPUTS, *lines]))


def not_false(text):
    """On which rows of the grid."""
    return (judge_of(f"norm it: forbid ~({text})").audit(GRID)["total_cost"] == 0).to_numpy()


def test_claims():
    outcomes = Counter()
    for seed in seeds(5):
        rng = random.Random(seed)
        lines, assumed = random_lines(rng), f"{condition(rng, 1)} or {condition(rng, 0)} or a"
        parts = [[condition(rng, 1, ["n0", "n1", "n2"]) for _ in range(3)] for _ in range(8)]
        claims = ["{} and {} implies {}".format(*one) for one in parts]
        checks = (f"norm c{n}: forbid ~({one})" for n, one in enumerate(claims))
        audit = judge_of(*lines, *checks).audit(GRID[not_false(assumed)])
        judge = judge_of(*lines, f"assume {assumed}", *(f'claim "": {one}' for one in claims))
        for place, proof in enumerate(prove_claims(judge)):
            assert proof.outcome == ("refuted" if audit[f"cost.c{place}"].any() else "proved"), seed
            outcomes[proof.outcome] += 1
    assert min(outcomes["proved"], outcomes["refuted"]) >= 15


def test_diffs():
    outcomes = Counter()
    for seed in seeds(12):
        rng = random.Random(seed)
        old, other = random_lines(rng), random_lines(rng)
        new, place = list(old), rng.randrange(len(old))
        new[place] = (
            other[place]
            if seed % 3
            else re.sub(" by.*| weight.*|$", " by abs(y)", old[place], count=1)
        )
        if " by " in new[place] and not new[place].startswith("norm"):
            new[place] = old[place].replace("x - y", "-(y - x)")
        judges = judge_of(*old), judge_of(*new)
        before, after = (judge.audit(GRID).filter(regex=r"^(status|cost)\.") for judge in judges)
        expected = {column[-2:] for column in before if not before[column].equals(after[column])}
        found = diff(*judges)
        assert ({one.norm for one in found.differences}, found.same) == (expected, not expected), (
            seed
        )
        for one in found.differences:
            rulings = [judge(one.facts)[one.norm] for judge in judges]
            assert [(r.status, r.cost) for r in rulings] == [
                (one.old, one.old_cost),
                (one.new, one.new_cost),
            ]
        outcomes[found.same] += 1
    assert min(outcomes[True], outcomes[False]) >= 4


@pytest.mark.parametrize("is_narrowed", [False, True])
def test_warnings(is_narrowed, monkeypatch):
    for name, value in {"_BATCH": 1, "_SMALL": 0, "_NARROWER": 0}.items() if is_narrowed else ():
        monkeypatch.setattr(f"reasoner.analysis.warnings.{name}", value)
    kinds = Counter()
    for seed in seeds(8):
        lines = random_lines(random.Random(seed))
        audit, expected = judge_of(*lines).audit(GRID, arguments=True), set()
        statuses = audit.filter(like="status.").rename(columns=lambda name: name[-2:])
        pairs = {
            (a, b): set(statuses.value_counts([a, b]).index) for a, b in combinations(statuses, 2)
        }
        for name, column in statuses.items():
            seen = set(column.unique())
            if not {"violated", "complied"} & seen:
                expected.add(f"`{name}` is never in force")
            elif lacking := {"violated", "complied"} - seen:
                expected.add(f"`{name}` can never be {lacking.pop().replace('complied', 'kept')}")
            expected |= {f"`{name}` can be left undecided"} if "undecided" in seen else set()
        for (a, b), seen in pairs.items():
            if {("violated", "complied"), ("complied", "violated")} <= seen and (
                ("complied", "complied") not in seen
            ):
                expected.add(f"`{a}` and `{b}` can both be in force")
        for place, name in enumerate(["r0", "r1", "r2"], 3):
            without = judge_of(*lines[:place], f"argument {name} when false", *lines[place + 1 :])
            if (audit[f"label.{name}"] == "absent").all():
                expected.add(f"argument `{name}` is never present")
            elif without.audit(GRID).filter(like="status.").equals(audit.filter(like="status.")):
                expected.add(f"argument `{name}` never matters")
        found = {re.split("[,:]", one.message)[0] for one in review(judge_of(*lines)).warnings}
        assert found == expected, seed
        kinds.update(re.sub("`..`", "", one) for one in found)
    assert len(kinds) >= 6


def test_fixes():
    sizes = Counter()
    for seed in seeds(15):
        rng = random.Random(seed)
        judge = judge_of(*random_lines(rng))
        violated = (judge.audit(GRID)["status.n0"] == "violated").to_numpy()
        plain = (
            (GRID["x"] % 1 == 0) & (GRID["y"] % 1 == 0) & (GRID[["x", "y"]].abs().max(axis=1) < 2)
        )
        if not len(rows := np.flatnonzero(violated & plain & GRID["c"].notna())):
            continue
        facts, free = GRID.iloc[rng.choice(rows)], set(rng.sample("abcxyu", rng.choice([3, 6])))
        moved = (facts != GRID[~violated].dropna()).drop_duplicates()
        ways = [{name for name in row if row[name]} for row in moved.to_dict("records")]
        least = min((len(way) for way in ways if way <= free), default=0)
        fixes = find_fixes(judge, "n0", dict(facts), free)
        expected = sorted(sorted(way) for way in ways if way <= free and len(way) == least)
        assert sorted(sorted(fix.changes) for fix in fixes) == expected, seed
        for fix in fixes:
            assert judge(dict(facts) | fix.changes)["n0"].status == fix.status != "violated"
        sizes[least] += 1
    assert len(sizes) >= 2


@pytest.mark.parametrize("semantics", ["grounded", "preferred"])
def test_nothing_false_is_proved_of_programs_that_use_the_whole_language(semantics):
    outcomes = Counter()
    for seed in seeds(6):
        model, rng = random_model(seed, semantics), random.Random(seed)
        asked = list(product(model.norms, ["violated", "defeated"]))
        claims = "".join(f'\nclaim "": not {status}({name})' for name, status in asked)
        judge = Judge.from_text(to_text(model) + claims)
        rows = pd.DataFrame(random_facts(model, rng) for _ in range(300))
        audit = judge.audit(rows[~rows[list("xyz")].isin([np.inf, -np.inf]).any(axis=1)])
        for (name, status), proof in zip(asked, prove_claims(judge), strict=True):
            outcomes[proof.outcome] += 1
            if proof.outcome == "proved":
                assert status not in set(audit[f"status.{name}"]), seed
            elif proof.outcome == "refuted":
                assert judge(proof.facts)[name].status == status
    assert min(outcomes["proved"], outcomes["refuted"]) > 10


def test_a_made_up_text_is_called_another():
    judge = Judge.from_text('input who: id\nnorm n: forbid who == "007"')
    (fix,) = find_fixes(judge, "n", {"who": "007"})
    assert str(fix) == "who another: complied"
    assert not judge(fix.changes).violations
