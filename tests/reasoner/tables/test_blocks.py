"""Where a file is cut into blocks, and which parser takes a block, must change nothing."""

import csv
import io
import json
import random
import subprocess
import sys

import pandas as pd
import pytest
from pyarrow import parquet

from reasoner import Judge, TableError
from reasoner.tables import Table, table
from reasoner.tables.reading import read_chunks
from reasoner.tables.writing import write_table
from tests.conftest import EXAMPLES, TAXI, seeds

CELLS = ["1", "2.5", "", "a b", " x", "é", 'say "hi"', "a,b", "a;b", "two\nlines", "\r\n", '5"']


def cells_and_lines(path, wanted):
    return [
        ([chunk.columns[name][row : row + 1].to_list()[0] for name in wanted], chunk.line_of(row))
        for chunk in read_chunks(Table(path), wanted)
        for row in range(chunk.size)
    ]


@pytest.mark.parametrize("seed", seeds(150))
def test_csv_reads_back_as_it_was_written(seed, write, monkeypatch):
    rng = random.Random(seed)
    separator, ending = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    some_cells, tail = rng.sample(CELLS, rng.randint(1, 5)), separator * (rng.random() < 0.2)
    text, expected = separator.join("abc") + ending, []

    def spelt(cell):
        is_plain = not ({*cell} & {separator, "\n"}) and not cell.startswith(" ")
        quoted = cell if is_plain and rng.random() < 0.9 else '"' + cell.replace('"', '""') + '"'
        return " " * (rng.random() < 0.03) + quoted

    for number in range(rng.randrange(40)):
        if rng.random() < 0.05:
            text += rng.choice(["", "  ", separator * 2]) + ending
        row = [rng.choice(some_cells), str(number), rng.choice(some_cells)]
        expected.append((row, len(io.StringIO(text, newline="").readlines()) + 1))
        text += separator.join(map(spelt, row)) + tail + ending
    monkeypatch.setattr(table, "_BLOCK", rng.choice([8, 30, 100, 10_000]))
    assert cells_and_lines(write("t.csv", text), "abc") == expected


@pytest.mark.parametrize("seed", seeds(60))
def test_json_lines_read_back_as_they_were_written(seed, write, monkeypatch):
    rng = random.Random(seed)
    odd = [None, "NA", "2024-01-15", "7", True, 7, 0.1 + 0.2, 2**63, [1, 2]]
    usual, records = {"a": rng.choice(odd), "b": rng.choice(odd), "other": 1}, []
    for _ in range(60):
        change = {rng.choice(["a", "b", "new"]): rng.choice(odd)} if rng.random() < 0.05 else {}
        records.append(usual | change)
        if len(records) > 1 and rng.random() < 0.03:
            del records[-1]["a"]
    monkeypatch.setattr(table, "_BLOCK", rng.choice([100, 400]))
    found = cells_and_lines(write("t.jsonl", "\n".join(map(json.dumps, records))), "ab")
    expected = [([one.get("a"), one["b"]], line) for line, one in enumerate(records, 1)]
    assert found == expected
    assert [isinstance(cell, bool) for row, _ in found for cell in row] == [
        isinstance(cell, bool) for row, _ in expected for cell in row
    ]


@pytest.mark.parametrize(
    ("name", "good", "bad", "message"),
    [
        ("t.csv", "1,2\n", '1,"2\n', "line 51 cannot be read"),
        ("t.csv", "1,2\n", '1,"2"3\n', "line 51 cannot be read"),
        ("t.csv", "1,2\n", "1,2,3\n", "line 51 has 3 cells"),
        ("t.csv", "1,2\n", f"1,{'x' * (csv.field_size_limit() + 1)}\n", "line 51 cannot be read"),
        ("t.jsonl", '{"a": 1, "b": 2}\n', '{"a": 1} {"b": 2}\n', "line 51 is not JSON"),
        ("t.jsonl", '{"a": 1, "b": 2}\n', '{"a": 1,\n"b": 2}\n', "line 51 is not JSON"),
        ("t.jsonl", '{"a": 1, "b": 2}\n', "null\n", "line 51 is not a JSON object"),
        ("t.jsonl", '{"a": 1, "b": 2}\n', '{"a": 1, "a": 2}\n', "both named `a`"),
        ("t.jsonl", '{"a": 1, "b": 2}\n', '{"a": ' + "[" * 10**5 + "\n", "line 51 is not JSON"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_in_a_later_block_is_refused(name, good, bad, message, write, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK", 64)
    text = ("a,b\n" if name == "t.csv" else good) + good * 49 + bad + good * 50
    with pytest.raises(TableError, match=message):
        list(read_chunks(Table(write(name, text)), "ab"))


def test_parquet_takes_a_column_whose_type_changes(tmp_path):
    parts = [{"a": [None], "b": [1], "c": [1]}, {"a": [1], "b": [1.5], "c": ["x"]}] * 2
    write_table(tmp_path / "t.parquet", parts)
    written = parquet.read_table(tmp_path / "t.parquet").to_pydict()
    assert written == {"a": [None, 1] * 2, "b": [1, 1.5] * 2, "c": ["1", "x"] * 2}
    assert [one.name for one in tmp_path.iterdir()] == ["t.parquet"]


def test_a_path_gives_the_audit_of_its_frame(monkeypatch):
    monkeypatch.setattr(table, "_BLOCK", 200)
    judge, log, calls = Judge.from_file(TAXI), EXAMPLES / "taxi_log.csv", []
    audit = judge.audit(log, arguments=True, keep="time", progress=lambda *call: calls.append(call))
    pd.testing.assert_frame_equal(audit, judge.audit(pd.read_csv(log), True, ["time"]))
    assert len(calls) > 2
    assert calls[-1] == (1, 12)


def test_an_audit_of_a_text_file_does_without_pandas(tmp_path):
    code = "import atexit, sys; atexit.register(lambda: print('pandas' in sys.modules))"
    code += "; import norms_cli.__main__"
    arguments = "audit", TAXI, EXAMPLES / "taxi_log.csv", "-o", tmp_path / "out.csv"
    result = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True)
    assert result.stdout.split()[-1] == b"False"
