"""The monitor and the audit against a plain evaluator, and against a verified monitor's answers."""

import json
import pickle
import random
import re
from copy import copy
from datetime import timedelta
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

from reasoner import FactError, Judge
from reasoner.history.monitor.memory import Memory
from reasoner.tables import reading
from tests.conftest import seeds
from tests.random_histories import START, VALUES, as_facts, random_log, random_timed_model, to_text
from tests.time_oracle import judge_log


def rulings(verdict):
    return {name: (one.status, pytest.approx(one.cost)) for name, one in verdict.norms.items()}


def frame_of(rows):
    return pd.DataFrame(map(as_facts, rows), dtype=object)


def in_parts(size):
    """A reader that gives a DataFrame a few rows at a time, as if it were a long file."""

    def read_chunks(table, wanted, most_rows, flags):
        (whole,) = reading.read_chunks(table, wanted)
        return (whole.part(first, size) for first in range(0, whole.size, size))

    return read_chunks


def shuffled(rows, rng):
    """An order in which ties keep theirs, and time rises somewhere."""
    order = rng.sample(range(len(rows)), len(rows))
    for time in {row["t"] for row in rows}:
        places = [place for place, n in enumerate(order) if rows[n]["t"] == time]
        for place, n in zip(places, sorted(order[place] for place in places), strict=True):
            order[place] = n
    return order


@pytest.mark.parametrize("seed", seeds(120))
def test_monitor(seed):
    model, rng = random_timed_model(seed), random.Random(seed)
    rows, monitor = (
        random_log(model, seed),
        Judge.from_text(to_text(model)).monitor(loose_groups=True),
    )
    switch = {rng.choice(list(model.norms)): rng.choice(["on", "off"])}
    overrides = [switch if seed % 3 == 0 and rng.random() < 0.3 else None for _ in rows]
    steps = judge_log(model, rows, overrides)
    for place, (row, step, switched) in enumerate(zip(rows, steps, overrides, strict=True)):
        monitor.peek(as_facts(rng.choice(rows) | {"t": row["t"] + 20}))
        if step.place:
            with pytest.raises(FactError, match="earlier than its case's last"):
                monitor(as_facts(row | {"t": -1}))
        if place == 15:
            monitor = pickle.loads(pickle.dumps(monitor)) if seed % 4 else copy(monitor)
        peeked = monitor.peek(as_facts(row), switched)
        assert rulings(verdict := monitor(as_facts(row), switched)) == step.rulings()
        assert peeked == verdict == monitor.verdict
        assert all(str(monitor.explain(name)) for name in model.norms if place % 5 == 0)

    lasts, now = {step.steps[0]: step for step in steps}.values(), rows[-1]["t"] + 3
    for missed, closed in (
        (copy(monitor).close(), True),
        (monitor.advance(START + timedelta(seconds=now)), False),
    ):
        expected = [
            x for step in lasts for x in model.deadlines for _ in step.lapses(x, now, closed)[0]
        ]
        assert sorted(duty.norm for duty in missed) == sorted(expected)
    left = [x for step in lasts for x in model.deadlines for _ in step.lapses(x, now, False)[1]]
    assert sorted(duty.norm for duty in monitor.duties) == sorted(left)


@pytest.mark.parametrize("seed", seeds(120))
def test_audit_in_any_order(seed, monkeypatch):
    model, rng = random_timed_model(seed + 1000), random.Random(seed)
    rows, judge = random_log(model, seed), Judge.from_text(to_text(model))
    steps, closed, monitor = judge_log(model, rows), seed % 3 == 0, judge.monitor(loose_groups=True)
    lasts = {step.steps[0]: step for step in steps}.values()
    expected = [x.rulings(rows[-1]["t"], closed) if x in lasts else x.rulings() for x in steps]
    verdicts = [monitor(as_facts(row)) for row in rows]
    grouped = sorted(range(len(rows)), key=lambda n: rows[n]["c"].strip().lower())
    orders = [range(len(rows)), grouped, shuffled(rows, rng), range(len(rows))[::-1]]
    monkeypatch.setattr("reasoner.audit.run._VERTICES_A_CHUNK", 1)
    settings = {"closed": closed, "loose_groups": True}
    for order, size in zip(orders, [rng.choice([1, 3]), 7, 11, 100], strict=True):
        monkeypatch.setattr("reasoner.audit.run.read_chunks", in_parts(size))
        stated = "oldest-first" if order is orders[2] else None
        audit = judge.audit(frame_of([rows[n] for n in order]), order=stated, **settings)
        for n, found in zip(order, audit.to_dict("records"), strict=True):
            for name, (status, cost) in expected[n].items():
                assert (found[f"status.{name}"], found[f"cost.{name}"]) == (
                    status,
                    pytest.approx(cost),
                )
                assert found.get(f"unknown.{name}", False) == verdicts[n][name].unknown

    summary = judge.summarise(frame_of(rows), **settings)
    for name in model.deadlines:
        left = sum(len(step.lapses(name, rows[-1]["t"], closed)[1]) for step in lasts)
        assert summary.duties[name]["pending"] == left
    row = rng.randrange(len(rows))
    assert rulings(judge.replay(frame_of(rows), row + 1, **settings).verdict) == expected[row]


@pytest.mark.parametrize("seed", seeds(80))
def test_no_doubt_is_missed(seed):
    """Filling in the readings changes no cost but at a marked step, or after one with a
    deadline.
    """
    model, rng = random_timed_model(seed + 2000, asks_unknown=False), random.Random(seed)
    optional = [name for name, (_, is_optional, _) in model.inputs.items() if is_optional]
    rows, judge = random_log(model, seed, 12, gaps=0), Judge.from_text(to_text(model))
    gaps = list({(rng.randrange(12), rng.choice(optional)) for _ in range(2) if optional})

    def verdicts(values):
        filled, monitor = [dict(row) for row in rows], judge.monitor(loose_groups=True)
        for (place, name), value in zip(gaps, values, strict=True):
            filled[place][name] = value
        return [monitor(as_facts(row)) for row in filled]

    marked = verdicts([None] * len(gaps))
    for values in product(*(VALUES[model.inputs[name][0]] for _, name in gaps)):
        is_excused = False
        for before, after in zip(marked, verdicts(values), strict=True):
            changed = {name for name in model.norms if before[name].cost != after[name].cost}
            assert is_excused or all(before[name].unknown for name in changed)
            is_excused |= any(
                before[name].status != after[name].status or before[name].unknown
                for name in model.deadlines
            )


@pytest.mark.parametrize("seed", seeds(60))
def test_equal_memories_have_equal_futures(seed):
    model = random_timed_model(seed + 3000)
    judge, futures = Judge.from_text(to_text(model)), {}
    memory, ahead = Memory(judge.monitor(loose_groups=True).stepper), random_log(model, seed, 8)
    if "sum(" in to_text(model) or "count(" in to_text(model):
        try:
            memory.require_bounded()
        except ValueError:
            return
    letters = random_log(model, seed + 1, 2)
    for history in (x for length in range(1, 6) for x in product(letters, repeat=length)):
        monitor = judge.monitor(loose_groups=True)
        for time, row in enumerate(history):
            monitor(as_facts(row | {"c": "A", "t": time}))
        remembered = memory.of(monitor.state)
        future = [monitor(as_facts(row | {"c": "A", "t": row["t"] + time})) for row in ahead]
        future.append(sorted(duty.norm for duty in monitor.close()))
        assert futures.setdefault(remembered, future) == future


def translated(formula):
    """A formula of MonPoly as a condition. `PREVIOUS` bounds the time since the last step."""
    words = re.findall(r"\w+\(\)|[A-Z_]+|\[[^\]]*?[\])]|[()]", formula)[::-1]

    def window():
        least, most = re.findall(r"\d+|\*", words.pop())
        return f"within {least} to {10**6 if most == '*' else most} seconds"

    def read():
        if (word := words.pop()) != "(":
            return word.removesuffix("()").lower()
        if words[-1] in ("NOT", "ONCE", "PREVIOUS", "PAST_ALWAYS", "HISTORICALLY"):
            operator = words.pop()
            ages, operand = window() if operator != "NOT" else "", read()
            bounds = re.findall(r"\d+", ages) or [0, 0]
            gap = "{} seconds <= t - previous(t) <= {} seconds".format(*bounds)
            text = {"NOT": f"not {operand}", "ONCE": f"once({operand} {ages})"}
            text["PREVIOUS"] = f"previous({operand}) and {gap} and previous(true)"
            text = text.get(operator, f"always({operand} {ages})")
        else:
            left, operator = read(), words.pop()
            ages, right = window() if operator == "SINCE" else "", read()
            text = (
                f"once({right} {ages} since not {left})"
                if ages
                else f"{left} {operator.lower()} {right}"
            )
        assert words.pop() == ")"
        return f"({text})"

    return read()


def test_the_answers_of_verimon():
    cases = json.loads(Path(__file__).with_name("verimon.json").read_text("utf-8"))
    assert len(cases) == 100
    for case in cases:
        text = "input p, q, r \n input t: duration \n clock t \n norm n: forbid "
        text += translated(case["formula"])
        steps = zip(case["times"], case["events"], strict=True)
        rows = [
            {"t": timedelta(seconds=t), **{x: x in events for x in "pqr"}} for t, events in steps
        ]
        monitor = (judge := Judge.from_text(text)).monitor(loose_groups=True)
        assert [n for n, row in enumerate(rows) if monitor(row).violations] == case["true_at"]
        assert (
            judge.audit(pd.DataFrame(rows))["total_cost"].to_numpy().nonzero()[0].tolist()
            == case["true_at"]
        )
