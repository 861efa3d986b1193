"""Slices that share one life get what each would get from its own."""

import random
from collections import Counter

import pandas as pd
import pytest

from reasoner import Judge
from reasoner.history.duties.life import Life
from tests.conftest import seeds
from tests.random_histories import random_log, random_timed_model, to_text
from tests.reasoner.history.test_against_oracle import frame_of, in_parts
from tests.time_oracle import audited, endings, judge_log


def with_twins(rows, rng):
    """Each case thrice. A twin may be a little late, and so end otherwise."""
    twins = [
        row | {"c": f"{row['c'].strip()} {twin}", "t": row["t"] + late, "due": row["due"] + late}
        for twin, late in enumerate([0, 0, rng.choice([0, 1, 5])])
        for row in rows
    ]
    return sorted(twins, key=lambda row: row["t"])


def simple_model(seed):
    """A random program, most of whose keys are the same on both sides."""
    model, rng = random_timed_model(seed + 4000, across=False), random.Random(seed)
    model.matches.clear()
    for name, deadline in model.deadlines.items():
        if deadline.match and rng.random() < 0.8:
            pairs = tuple((earlier, earlier) for earlier, _ in deadline.match[0])
            model.deadlines[name] = deadline._replace(match=(pairs, False))
    return model


@pytest.mark.parametrize("seed", seeds(16))
def test_against_the_oracle_and_against_listed_duties(seed, monkeypatch, tmp_path):
    model, rng = simple_model(seed), random.Random(seed)
    rows = with_twins(random_log(model, seed, 16, gaps=rng.choice([0, 0.1])), rng)
    judge, frame, closed = Judge.from_text(to_text(model)), frame_of(rows), seed % 3 == 0
    monkeypatch.setattr("reasoner.audit.run._VERTICES_A_CHUNK", 1)
    monkeypatch.setattr("reasoner.audit.run.read_chunks", in_parts(rng.choice([6, 20, 100])))
    settings = {"closed": closed, "loose_groups": True}
    shared = judge.summarise(frame, output=tmp_path / "shared.csv", **settings)

    steps, found = judge_log(model, rows), pd.read_csv(tmp_path / "shared.csv")
    for row, expected in zip(found.to_dict("records"), audited(steps, closed), strict=True):
        assert {x: (row[f"status.{x}"], row[f"cost.{x}"]) for x in expected} == {
            name: (status, pytest.approx(cost)) for name, (status, cost) in expected.items()
        }
    counts = {(x, status): n for x, own in shared.duties.items() for status, n in own.items()}
    expected = Counter((name, status) for name, _, _, status in endings(steps, closed))
    assert {key: n for key, n in counts.items() if key[1] != "closed"} == expected

    if model.deadlines:
        outputs = {"output": tmp_path / "listed.csv", "duties": tmp_path / "duties.csv"}
        assert judge.summarise(frame, **outputs, **settings).to_dict() == shared.to_dict()
        assert pd.read_csv(tmp_path / "listed.csv").equals(found)


@pytest.mark.parametrize("kind", ["id", "text"])
@pytest.mark.parametrize("key", ["case bill", ""])
def test_alike_slices_take_the_life_once(key, kind, monkeypatch):
    judge = Judge.from_text(
        f"input bill: {kind} \n input billed, paid \n {key} \n"
        f"norm pay: oblige paid {'' if key else 'per bill'} eventually when billed"
    )
    log = pd.DataFrame({"bill": [n // 2 for n in range(200)], "billed": [True, False] * 100})
    steps, take = [], Life.step
    monkeypatch.setattr(Life, "step", lambda *given: steps.append(given) or take(*given))
    assert judge.summarise(log.assign(paid=~log["billed"])).duties == {"pay": {"complied": 100}}
    assert len(steps) == 2


@pytest.mark.long
@pytest.mark.parametrize(
    "deadline", ["within 3 seconds", "within 2 steps", "eventually", "before stop"]
)
@pytest.mark.parametrize("key", ["", "per k"])
@pytest.mark.parametrize("gaps", [(), ("k",), ("paid", "billed", "waived")])
def test_dense_logs_of_many_short_cases(deadline, key, gaps, monkeypatch, tmp_path):
    judge = Judge.from_text(
        "input c: id \n input t: time \n case c \n clock t \n input stop \n"
        "optional input k: id \n optional input billed, paid, waived \n"
        f"norm pay: oblige paid {key} {deadline} when billed \n"
        "argument waiver when waived \n waiver attacks pay \n norm late: forbid violated(pay)"
    )
    rng, rows = random.Random(deadline + key), []
    for case in range(300):
        time = min(case, 250) // 2
        for _ in range(rng.randint(1, 4)):
            time += rng.choice([0, 1, 3])
            chances = {"billed": 0.6, "paid": 0.3, "waived": 0.1, "stop": 0.1}
            row = {name: rng.random() < chance for name, chance in chances.items()}
            row |= {"c": str(case), "t": pd.Timestamp(time, unit="s"), "k": rng.choice("ab")}
            rows.append(row | {name: None for name in gaps if rng.random() < 0.05})
    frame = pd.DataFrame(rows).sort_values("t", kind="stable")
    monkeypatch.setattr("reasoner.audit.run._VERTICES_A_CHUNK", 1)
    monkeypatch.setattr("reasoner.audit.run.read_chunks", in_parts(250))
    frame = frame[frame["t"] <= pd.Timestamp(128, unit="s")]  # when many duties fall due
    shared = judge.summarise(frame, output=tmp_path / "shared.csv")
    listed = judge.summarise(frame, output=tmp_path / "listed.csv", duties=tmp_path / "duties.csv")
    assert (shared.to_dict(), shared.warnings) == (listed.to_dict(), listed.warnings)
    assert (tmp_path / "shared.csv").read_text() == (tmp_path / "listed.csv").read_text()
    live = judge.monitor()
    for row, status in zip(
        frame.to_dict("records"), pd.read_csv(tmp_path / "shared.csv")["status.pay"], strict=True
    ):
        assert status in (live(row)["pay"].status, "violated")  # a last row has the later misses
