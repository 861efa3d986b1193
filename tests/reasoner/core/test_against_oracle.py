"""Random programs get the same verdicts from clingo as from the plain evaluator."""

import random
from collections import Counter
from dataclasses import replace

import clingo
import pandas as pd
import pytest

from reasoner import Framework, Judge
from tests.conftest import seeds
from tests.oracle import Oracle
from tests.random_programs import random_facts, random_model, to_text


def random_overrides(model, rng):
    return {name: rng.choice(["on", "off"]) for name in model.norms if rng.random() < 0.2}


def agree(verdict, expected):
    """But for the `unknown` marks, which test_doubt.py holds to brute force."""
    found = verdict.to_dict()
    assert found["arguments"] == expected["arguments"]
    for name, ruling in expected["norms"].items():
        cost = pytest.approx(ruling["cost"], rel=1e-11, abs=0)
        assert found["norms"][name] == ruling | {"cost": cost, "unknown": verdict[name].unknown}


def run_plain_clingo(text):
    messages, answers = [], []
    control = clingo.Control(["0"], logger=lambda _, message: messages.append(message))
    control.add(text)
    control.ground([("base", [])])
    control.solve(on_model=lambda model: answers.append(list(model.symbols(shown=True))))
    assert messages == []
    assert len(answers) == 1 or "#maximize" in text
    answer = answers[-1]
    return {(s.name, s.arguments[0].string, *map(str, s.arguments[1:])) for s in answer}


@pytest.mark.parametrize("semantics", ["grounded", "preferred"])
@pytest.mark.parametrize("seed", seeds(15))
def test_calls_audits_and_compiled_programs_agree_with_the_oracle(seed, semantics):
    model, rng = random_model(seed, semantics), random.Random(seed)
    judge = Judge.from_text(to_text(model, seed))
    rows = [random_facts(model, rng) for _ in range(25)]
    audit = judge.audit(pd.DataFrame(rows), arguments=True).to_dict("records")

    for facts, audited in zip(rows, audit, strict=True):
        expected, verdict = Oracle(model, facts).verdict(), judge(facts)
        agree(verdict, expected)
        total = sum(ruling["cost"] for ruling in expected["norms"].values())
        assert verdict.cost == audited["total_cost"] == pytest.approx(total)
        for name, ruling in expected["norms"].items():
            assert audited[f"status.{name}"] == ruling["status"]
            assert audited[f"cost.{name}"] == verdict[name].cost
            assert audited[f"kept.{name}"] == ruling["kept"]
            assert audited.get(f"unknown.{name}", False) == verdict[name].unknown
        assert {x: audited[f"label.{x}"] for x in expected["arguments"]} == expected["arguments"]

    for facts in rows[:8]:
        overrides = random_overrides(model, rng)
        expected, verdict = Oracle(model, facts, overrides).verdict(), judge(facts, overrides)
        agree(verdict, expected)

    assert run_plain_clingo(judge.to_asp(facts, overrides)) == {
        *(("status", name, ruling["status"]) for name, ruling in expected["norms"].items()),
        *(("unknown", name) for name in verdict if verdict[name].unknown),
        *(("label", name, label) for name, label in expected["arguments"].items()),
    }
    oracle = Oracle(model, facts, overrides)
    for name in model.nodes:
        explanation = judge.explain(name, facts, overrides)
        assert all(point.label == oracle.label(x) for x, point in explanation.debate.items())
        assert str(explanation).startswith(name)
    if not model.supports:
        framework = Framework.from_text(judge.framework(facts, overrides).to_text("apx"))
        accepted = frozenset.intersection(*framework.extensions(semantics)) - {"operator"}
        assert accepted == {x for x in model.nodes if oracle.label(x) == "in"}


def test_the_random_programs_reach_every_outcome():
    seen = Counter()
    for seed in range(150):
        model = random_model(seed)
        verdict = Oracle(model, random_facts(model, random.Random(seed))).verdict()
        seen.update(ruling["status"] for ruling in verdict["norms"].values())
        oracle = Oracle(model, random_facts(model, random.Random(seed)))
        seen.update("limited" for attack in model.attacks if not oracle.counts(attack))
        seen.update(f"label {label}" for label in verdict["arguments"].values())
    assert len(seen) == 6 + 1 + 4
    assert min(seen.values()) >= 10


def test_the_random_programs_tell_the_semantics_apart():
    differ = 0
    for seed in range(150):
        model = random_model(seed, "preferred")
        facts = random_facts(model, random.Random(seed))
        differ += (
            Oracle(model, facts).labels
            != Oracle(replace(model, semantics="grounded"), facts).labels
        )
    assert differ >= 10
