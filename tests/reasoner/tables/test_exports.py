"""Files as other programs write them give the clean table's verdicts, or a message."""

import gzip
import json
import os
import subprocess
import sys
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from reasoner import Judge, Table, TableError
from reasoner.tables import table, xes


def statuses(rules, source):
    return Judge.from_text(rules).audit(source)["status.n"].tolist()


def test_a_far_date_in_parquets_old_timestamps(tmp_path):
    dates = pa.table({"at": [datetime(2026, 1, 1)], "until": [datetime(9999, 12, 31)]})
    parquet.write_table(dates, path := tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert statuses("input at, until: time\nnorm n: forbid at > until", path) == ["complied"]


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary()])
def test_text_stored_as_bytes(tmp_path, kind):
    rules = "input a: text\ninput b: x | y\ninput c: number\ninput d: time\ninput e\n"
    rules += 'norm n: forbid a == "café" and b == y and c > 1.25 and d > 2026-01-01 and e'
    cells = dict(zip("abcde", ["Café", "y", "1.5", "13/01/2026", "yes"], strict=True))
    columns = {name: pa.array([cell.encode()], kind) for name, cell in cells.items()}
    parquet.write_table(pa.table(columns), path := tmp_path / "t.parquet")
    assert statuses(rules, path) == statuses(rules, pd.read_parquet(path)) == ["violated"]
    with pytest.raises(TableError, match="column `a` holds bytes that are not UTF-8"):
        statuses(rules, pd.read_parquet(path).assign(a=["café".encode("latin-1")]))


def test_excels_escapes(tmp_path):
    book = openpyxl.Workbook()
    for cell in ("state_x000D_", "Rejected_x000D_\n", "Rejected_x"):
        book.active.append([cell])
    book.save(path := tmp_path / "t.xlsx")
    rules = 'input state: text\nnorm n: forbid state == "rejected"'
    assert statuses(rules, path) == ["violated", "complied"]


def log_of(*events, trace=""):
    return f"<log><trace>{trace}{''.join(f'<event>{x}</event>' for x in events)}</trace></log>"


def test_xes_attributes_are_a_dataframes_cells(write):
    people = '<float key="who" value="nan"/>', '<string key="who" value="nan"/>'
    rules = "optional input who: text\nnorm n: forbid unknown(who)"
    assert statuses(rules, write("t.xes", log_of(*people))) == ["violated", "complied"]
    both = write("t.xes", log_of('<int key="amount" value="5"/><int key="Amount" value="9"/>'))
    assert statuses("input amount, Amount: number\nnorm n: forbid Amount > amount", both) == [
        "violated"
    ]
    with pytest.raises(TableError, match="both named `amount`"):
        statuses("input amount: number\nnorm n: forbid amount > 6", both)
    sparse = write("t.xes", log_of('<boolean key="late" value="true"/>', ""))
    assert statuses("input late\nnorm n: forbid late", sparse) == ["violated", "complied"]
    asked = write("t.xes", log_of("", trace='<int key="asked" value="5"/>'))
    with pytest.raises(TableError, match="name the input `case:asked`"):
        statuses("input asked: number\nnorm n: forbid asked > 1", asked)


def test_xes_in_another_encoding(write):
    text = '<?xml version="1.0" encoding="Shift_JIS"?>' + log_of('<string key="a" value="日"/>')
    rules, path = (
        'input a: text\nnorm n: forbid a == "日"',
        write("t.xes", text.encode("shift_jis")),
    )
    assert statuses(rules, Table(path, encoding="shift_jis")) == ["violated"]
    with pytest.raises(TableError, match="--encoding"):
        statuses(rules, path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.xes", "<log><events><event/></events></log>"),
        ("t.xes", "<log><trace><group><event/></group></trace></log>"),
        ("t.xes", "<log><traces><trace><event/></trace></traces></log>"),
        ("t.jsonocel", "{}"),
        ("t.sqlite", ""),
        ("t.json", '{\n "ocel:global-log": {}, "ocel:events": {}}'),
        ("t.json", '{"objectTypes": [], "eventTypes": [], "objects": [], "events": []}'),
        ("t.xml", '<?xml version="1.0"?>\n<log>\n <object-types/>'),
    ],
)
def test_no_event_is_dropped_and_ocel_is_named(write, name, text):
    with pytest.raises(TableError, match="one row for each object"):
        statuses("input a\nnorm n: forbid a", write(name, text))


@pytest.mark.parametrize("block", [40, 2**20])
def test_records_may_leave_false_flags_out(write, monkeypatch, block):
    def audit(records):
        return statuses(rules, write("t.jsonl", "\n".join(map(json.dumps, records))))

    monkeypatch.setattr(table, "_BLOCK", block)
    rules = "input a, b\nnorm n: forbid a and not b"
    records = [{"a": True, "b": True}, {"a": True}, {"b": True}, {}] * 5
    assert audit(records) == [Judge.from_text(rules)(one)["n"].status for one in records]
    assert audit([{"a": True}, {}]) == ["violated", "complied"]
    with pytest.raises(TableError, match=r"row 21 .*there is no value"):
        audit([*records, {"a": None}])
    for suspect in ({"a": True, "bb": True}, {"a": False}):
        with pytest.raises(TableError, match='write `"b": false` in one record'):
            audit([suspect])


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("t.csv", "a\n"),
        ("t.jsonl", '{"a": "'),
        ("t.json", '[{"a": "'),
        ("t.xes", '<log><int value="'),
    ],
)
def test_an_endless_line_is_refused_at_the_limit(write, monkeypatch, name, start):
    monkeypatch.setattr(xes, "_BLOCK", 2**20)
    damaged = gzip.compress(start.encode() + b"x" * 40 * 2**20, 1)[:-8]  # its end is never reached
    with pytest.raises(TableError, match="longer than the limit of 16 MB"):
        statuses("input a: text\nnorm n: forbid true", write(name + ".gz", damaged))


@pytest.mark.skipif(os.name == "nt", reason="it closes a descriptor before the process starts")
@pytest.mark.parametrize("words", ["monitor r.norm", "audit r.norm - -o x.csv", "fmt -"])
def test_a_closed_standard_input(write, words):
    write("r.norm", "input a\nnorm n: forbid a")
    command = [sys.executable, "-m", "norms_cli", *words.split()]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=lambda: os.close(0))
    assert (result.returncode, "standard input, which is closed" in result.stderr) == (2, True)


def test_a_crash_is_not_a_finding(write):
    code = "import reasoner; reasoner.Judge.from_file = None; "
    code += "from norms_cli.__main__ import run; run()"
    result = subprocess.run([sys.executable, "-c", code, "status", "r.norm"], capture_output=True)
    assert (result.returncode, b"Traceback" in result.stderr) == (70, True)
