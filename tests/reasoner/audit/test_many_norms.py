"""Large rules are judged and written a few rows at a time, with the same result."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from reasoner import Judge

HEAD = "input x: number\ninput c: id\ninput at: time\ncase c\nclock at\n"
RULES = {
    "plain": "input x: number\n" + "".join(f"norm n{n}: forbid x == {n}\n" for n in range(100)),
    "log": HEAD
    + "".join(f"norm n{n}: oblige x == {n + 1} within 1 day when x == {n}\n" for n in range(100)),
}


def table(rows):
    rng = np.random.default_rng(0)
    times = pd.date_range("2026-01-01", periods=rows, freq="min")
    return pd.DataFrame(
        {"x": rng.integers(100, size=rows), "c": rng.integers(50, size=rows), "at": times}
    )


@pytest.mark.parametrize("rules", RULES)
def test_memory_does_not_grow_with_rows_times_norms(rules, monkeypatch):
    monkeypatch.setattr("reasoner.audit.run._VERTICES_A_CHUNK", 2**19)
    judge, peaks = Judge.from_text(RULES[rules]), []
    judge.summarise(table(10))
    for frame in table(6_000), table(12_000):
        tracemalloc.start()
        judge.summarise(frame)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 100 * 6_000  # under a byte for each norm and further row


@pytest.mark.parametrize("rules", RULES)
def test_a_file_written_in_pieces_is_the_whole_audit(rules, tmp_path, monkeypatch):
    judge, frame, path = Judge.from_text(RULES[rules]), table(500), tmp_path / "out.parquet"
    whole = judge.audit(frame, keep=["c"])
    monkeypatch.setattr("reasoner.audit.run._VERTICES_A_CHUNK", 2**17)
    monkeypatch.setattr("reasoner.audit.run._CELLS_WRITTEN_AT_ONCE", 2**15)
    judge.summarise(frame, output=path, keep=["c"])
    for found in (judge.audit(frame, keep=["c"]), pd.read_parquet(path)):
        assert found.to_csv() == whole.to_csv()
