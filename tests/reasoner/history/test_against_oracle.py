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
from tests.time_oracle import audited, endings, judge_log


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


def duties_of(judge, rows, path, **settings):
    """Each duty as `endings` gives it, but for those under `before` that a closing drops."""
    judge.summarise(frame_of(rows), duties=path, loose_groups=True, **settings)
    table = pd.read_csv(path, dtype={"ended_row": "Int64"}).query("status != 'closed'")
    return (
        table.assign(ended_row=table["ended_row"].fillna(0), unknown=table.get("unknown", False))[
            ["norm", "origin_row", "ended_row", "status", "unknown"]
        ]
        .to_numpy()
        .tolist()
    )


def shuffled(rows, rng):
    """An order in which ties keep theirs, and time rises somewhere."""
    order = rng.sample(range(len(rows)), len(rows))
    for time in {row["t"] for row in rows}:
        places = [place for place, n in enumerate(order) if rows[n]["t"] == time]
        for place, n in zip(places, sorted(order[place] for place in places), strict=True):
            order[place] = n
    return order


@pytest.mark.parametrize("seed", seeds(16))
def test_monitor(seed):
    model, rng = random_timed_model(seed), random.Random(seed)
    rows, monitor = (
        random_log(model, seed),
        Judge.from_text(to_text(model)).monitor(loose_groups=True),
    )
    switch = {rng.choice(list(model.norms)): rng.choice(["on", "off"])}
    overrides = [switch if seed % 3 == 0 and rng.random() < 0.3 else None for _ in rows]
    if "across" in to_text(model):
        overrides = [None] * len(rows)
    steps = judge_log(model, rows, overrides)
    for place, (row, step, switched) in enumerate(zip(rows, steps, overrides, strict=True)):
        monitor.peek(as_facts(rng.choice(rows) | {"t": row["t"] + 20}))
        if step.place:
            with pytest.raises(FactError, match=r"earlier than (its case's|the) last"):
                monitor(as_facts(row | {"t": -1}))
        if place == 15:
            monitor = pickle.loads(pickle.dumps(monitor)) if seed % 4 else copy(monitor)
        peeked = monitor.peek(as_facts(row), switched)
        assert rulings(verdict := monitor(as_facts(row), switched)) == step.rulings()
        assert peeked == verdict == monitor.verdict
        assert all(str(monitor.explain(name)) for name in model.norms if place % 5 == 0)

    end, now = steps[-1], rows[-1]["t"] + 3
    for missed, closed in (
        (copy(monitor).close(), True),
        (monitor.advance(START + timedelta(seconds=now)), False),
    ):
        expected = [x for x in model.deadlines for _ in end.missed_at_the_end(x, now, closed)]
        assert sorted(duty.norm for duty in missed) == sorted(expected)
    left = [x for x in model.deadlines for _ in end.lapses(x, now, False)[1]]
    assert sorted(duty.norm for duty in monitor.duties) == sorted(left)


@pytest.mark.parametrize("seed", seeds(8))
def test_audit_in_any_order(seed, monkeypatch, tmp_path):
    model, rng = random_timed_model(seed + 1000), random.Random(seed)
    rows, judge = random_log(model, seed), Judge.from_text(to_text(model))
    steps, closed, monitor = judge_log(model, rows), seed % 3 == 0, judge.monitor(loose_groups=True)
    expected, verdicts = audited(steps, closed), [monitor(as_facts(row)) for row in rows]
    lasts = {step.case: step.row for step in steps}.values()
    grouped = sorted(range(len(rows)), key=lambda n: rows[n]["c"].strip().lower())
    orders = [range(len(rows)), grouped, shuffled(rows, rng), range(len(rows))[::-1]]
    if "across" in to_text(model):  # where ties between cases keep the file's order too
        orders[1] = orders[0]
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
                is_marked, was_marked = (
                    found.get(f"unknown.{name}", False),
                    verdicts[n][name].unknown,
                )
                assert is_marked == was_marked or (is_marked and n in lasts)

    monkeypatch.setattr("reasoner.audit.run.read_chunks", in_parts(rng.choice([2, 100])))
    if model.deadlines:
        duties = duties_of(judge, rows, tmp_path / "duties.csv", closed=closed)
        assert sorted(tuple(duty[:4]) for duty in duties) == endings(steps, closed)
    for row in [*rng.sample(range(len(rows)), 2), *lasts]:
        replayed = judge.replay(frame_of(rows), row + 1, **settings)
        assert rulings(replayed.verdict) == expected[row]
        assert replayed.before.peek(replayed.facts) == verdicts[row]
        assert all(str(replayed.explain(name)) for name in model.norms)


@pytest.mark.parametrize("seed", seeds(16))
def test_no_doubt_is_missed(seed, tmp_path):
    """Filling in the readings changes no unmarked duty's ending, and no unmarked step's cost.

    A duty that may have opened, or may have stayed open, marks that step, and not its miss.
    """
    model, rng = random_timed_model(seed + 2000, asks_unknown=False), random.Random(seed)
    for name in rng.sample(sorted(model.inputs), 3):
        model.inputs[name] = model.inputs[name][0], True, model.inputs[name][2]
    optional = [name for name, (_, is_optional, _) in model.inputs.items() if is_optional]
    rows, judge = random_log(model, seed, 12, gaps=0), Judge.from_text(to_text(model))
    gaps = list({(rng.randrange(12), rng.choice(optional)) for _ in range(2)})

    def filled(values):
        log = [dict(row) for row in rows]
        for (place, name), value in zip(gaps, values, strict=True):
            log[place][name] = value
        return log

    gapped = filled([None] * len(gaps))
    audit = judge.audit(frame_of(gapped), loose_groups=True).to_dict("records")
    duties = duties_of(judge, gapped, tmp_path / "duties.csv") if model.deadlines else []
    for values in product(*(VALUES[model.inputs[name][0]] for _, name in gaps)):
        steps = judge_log(model, filled(values))
        for name, origin, end, status, is_marked in duties:
            is_shared = model.deadlines[name].word in ("before", "eventually")  # by later triggers
            assert is_marked or any(
                (name, end, status) == (other[0], *other[2:]) and (is_shared or origin == other[1])
                for other in endings(steps)
            )
        has_marks = False
        for found, expected in zip(audit, audited(steps), strict=True):
            has_marks |= any(found.get(f"unknown.{name}") for name in model.deadlines)
            for name, (_, cost) in expected.items():
                is_marked = found.get(f"unknown.{name}") or (has_marks and name in model.deadlines)
                assert is_marked or found[f"cost.{name}"] == pytest.approx(cost)


@pytest.mark.parametrize("seed", seeds(20))
def test_equal_memories_have_equal_futures(seed):
    model = random_timed_model(seed + 3000, across=False)
    judge, futures = Judge.from_text(to_text(model)), {}
    memory, ahead = Memory(judge.monitor(loose_groups=True)), random_log(model, seed, 8)
    if "sum(" in to_text(model) or "count(" in to_text(model):
        try:
            memory.require_bounded()
        except ValueError:
            return

    def moved(row, time):
        return row | {"c": "A", "t": time, "due": row["due"] - row["t"] + time}

    spelt, features = {}, len(memory.features(memory.of(judge.monitor(loose_groups=True))))
    letters = random_log(model, seed + 1, 2)
    for history in (x for length in range(1, 6) for x in product(letters, repeat=length)):
        monitor = judge.monitor(loose_groups=True)
        for time, row in enumerate(history):
            monitor(as_facts(moved(row, time)))
        remembered = memory.of(monitor), memory.hidden(monitor)[-1]
        if None not in memory.sizes_by_part:
            digits = memory.digits(remembered[0])
            assert all(0 <= x < size for x, size in zip(digits, memory.sizes(), strict=True))
            assert spelt.setdefault(tuple(digits), remembered[0]) == remembered[0]
        assert len(memory.features(remembered[0])) == features
        future = [monitor(as_facts(moved(row, row["t"] + time))) for row in ahead]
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
