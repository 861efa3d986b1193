"""An audit of a large debate with cycles, against the judge on one situation at a time."""

import random

import pandas as pd
import pytest

from reasoner import Judge
from reasoner.core.blocks import cycle
from tests.conftest import seeds


def debate(rng, size):
    lines = ["input a, b, c, d, e, f", "optional input x: number"]
    conditions = [*"abcdef", "a or b", "not c", "true", "x > 0", "e or x > 1"]
    for n in range(size):
        when = rng.choice(conditions)
        kind = rng.choice([f"argument n{n}"] * 4 + [f"norm n{n}: forbid {rng.choice('abc')}"])
        lines += [f"{kind} when {when}", f"n{n} attacks n{(n + 1) % size}"]
        if kind.startswith("argument") and rng.random() < 0.2:
            lines.append(f"argument n{n} when {rng.choice(conditions)}")
        verb = rng.choice(["attacks"] * 4 + ["supports"])
        lines.append(f"n{n} {verb} n{(n + rng.randrange(2, size - 1)) % size}")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", seeds(12))
def test_sweeps_reach_the_labels_that_clingo_gives_the_whole(seed, monkeypatch):
    monkeypatch.setattr(cycle, "_MOST_SWEEPS", [200, 200, 4][seed % 3])
    judge = Judge.from_text(debate(rng := random.Random(seed), 40))
    assert any(block.cycle for block in judge._engine.partition.blocks)
    rows = [
        {flag: rng.random() < 0.6 for flag in "abcdef"} | {"x": rng.choice([0, 1, 2, 2, None])}
        for _ in range(40)
    ]
    audit = judge.audit(pd.DataFrame(rows), arguments=True)
    for facts, (_, row) in zip(rows, audit.iterrows(), strict=True):
        verdict = judge(facts)
        assert {x: row[f"label.{x}"] for x in verdict.arguments} == verdict.arguments
        for name, ruling in verdict.norms.items():
            assert row[f"status.{name}"] == ruling.status
            assert row.get(f"unknown.{name}", False) == ruling.unknown
