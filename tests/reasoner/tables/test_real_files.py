"""Tables as spreadsheets, shells and other programs leave them."""

import datetime as dt
import gzip
import io
import json
import subprocess
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from reasoner import Framework, Judge, NormError, Table, TableError
from reasoner.tables import table, writing
from tests.conftest import norm, refused

RULES = "input speed: number\noptional input city\nnorm n: forbid speed > 50 and city"
JUDGE = Judge.from_text(RULES)
CSV = "speed,city\n40,yes\n90,yes\n95,no\n"
RECORDS = [{"speed": 40, "city": True}, {"speed": 90, "city": True}, {"speed": 95, "city": False}]


def costs(source):
    return list(JUDGE.audit(source)["total_cost"])


def saved(rows, *merged, edit=lambda book: None, stored=None):
    """A workbook. `stored` is the value that each formula is given, as the program that
    wrote it would.
    """
    book, stream, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    edit(book)
    book.save(stream)
    with zipfile.ZipFile(stream) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            xml = old.read(name).decode()
            for empty in ("</f><v />", "</f><v></v>", "</f><v/>") if stored is not None else ():
                xml = xml.replace(empty, f"</f><v>{stored}</v>")
            new.writestr(name, xml)
    return edited.getvalue()


def computed(book):
    book.calculation.fullCalcOnLoad = False


def test_a_merged_cell_stands_in_each_of_its_rows(write):
    rows = [["Trips"], ["speed", "city"], [40, "yes"], [90], [], [95], [99, "no"], [None, "yes"]]
    assert costs(write("t.xlsx", saved(rows, "A1:B1", "B3:B6", "A7:A8"))) == [0, 1, 1, 0, 1]


def test_a_formula_counts_only_if_it_was_computed(write):
    rows = [["speed", "city"], [0, "yes"], ["=30*3", "yes"]]
    with pytest.raises(TableError, match="A3 has a formula with no stored value"):
        costs(write("t.xlsx", saved(rows, stored=0)))
    assert costs(write("t.xlsx", saved(rows, stored=90))) == [0, 1]
    assert costs(write("t.xlsx", saved(rows, stored=0, edit=computed))) == [0, 0]
    assert costs(write("t.xlsx", saved(rows, stored=50.000000000000007, edit=computed))) == [0, 0]


def test_a_hidden_sheet_is_read_only_when_named(write):
    def hide(book):
        sheet = book.create_sheet("old")
        sheet.append(["speed", "city"])
        sheet.append([90, "yes"])
        sheet.sheet_state = "hidden"

    assert costs(write("t.xlsx", saved([["speed", "city"], [40, "yes"]], edit=hide))) == [0]
    assert costs(Table("t.xlsx", sheet="old")) == [1]
    with pytest.raises(TableError, match="no column is named `speed`"):
        costs(write("t.xlsx", saved([["km/h", "city"], [40, "yes"]], edit=hide)))


@pytest.mark.parametrize("block", [20, 1000])
@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("1,a,30 2,b,30 Total,,60 3,c,10", 4),
        ("1,a,30 2,b,30 ,Total,61", 4),
        ("x,a,30 y,b,31 z,Subtotal:,61 w,c,9", 4),
        ("x,a,30 y,b,31 North_total,,61 w,c,9", 4),
        ("x,a,30 y,b,40 Average,,35 w,c,9", 4),
        ("x,a,30 y,b,31 GRAND_TOTAL,,61", 4),
        ("Acme,a,5 Bolt,b,9 Total,c,3", None),
        ("Shell,a,30 BP,b,31 Total,c,20 Total,d,81 Esso,e,9", None),
        ("x,good,30 y,good,30 z,average,30 w,average,30", None),
        ("x,a,30 y,b,31 z,summer,61 w,meant,122", None),
    ],
)
def test_a_row_of_totals_is_refused_wherever_it_stands(rows, line, block, write, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK", block)
    grid = [row.replace("_", " ").split(",") for row in f"leg,note,speed {rows}".split()]
    grid = [[*row, "yes" if place else "city"] for place, row in enumerate(grid)]
    for name in (write("t.csv", "\n".join(map(",".join, grid))), write("t.xlsx", saved(grid))):
        if line is None:
            assert len(costs(name)) == len(grid) - 1
        else:
            with pytest.raises(TableError, match=rf"\(line {line}\) looks like a row of totals"):
                costs(name)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
def test_a_byte_order_mark_names_the_encoding(encoding, write):
    def marked(name, text):
        return write(name, ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding))

    assert costs(marked("t.csv", CSV)) == costs(marked("t.json", json.dumps(RECORDS))) == [0, 1, 0]
    assert costs(Table("t.csv", encoding="cp1252")) == [0, 1, 0]
    facts = marked("f.json", json.dumps(RECORDS[1]))
    assert norm("status", marked("r.norm", RULES), "--facts", facts).exit_code == 1
    assert Framework.from_file(marked("f.apx", "arg(é).\n")).arguments == ("é",)
    assert (
        norm("verify", "-p", "SE-GR", "-f", "f.apx", marked("a.txt", "[é]\n")).stdout == "correct\n"
    )


@pytest.mark.parametrize("block", [7, 60, 1000])
@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_records(indent, block, write, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK", block)
    text = json.dumps([one | {"note": 'a "}, {" b'} for one in RECORDS * 3], indent=indent)
    assert costs(write("t.json", text)) == [0, 1, 0] * 3
    assert costs(write("t.json", "[ ]")) == []
    line = 8 if indent else 1
    for broken, message in {
        text.replace("90", '"fast"', 1): rf"row 2 \(line {line - bool(indent)}\), column `speed`",
        text[:-2]: "ends at line|is not JSON",
        text + text: "is not JSON for an array",
        "[1, 2]": "is not JSON for an array",
    }.items():
        with pytest.raises(TableError, match=message):
            costs(write("t.json", broken))


def test_gzip(write):
    lines = "\n".join(map(json.dumps, RECORDS))
    assert costs(write("t.csv.gz", gzip.compress(CSV.encode()))) == [0, 1, 0]
    assert costs(write("T.JSONL.GZ", gzip.compress(lines.encode()))) == [0, 1, 0]
    for damaged in (gzip.compress(CSV.encode())[:-9], CSV):
        with pytest.raises(TableError, match=r"damaged|cannot read"):
            costs(write("t.csv.gz", damaged))


def piped(text, *arguments):
    command = [sys.executable, "-m", "norms_cli", *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def test_standard_input(write):
    write("r.norm", RULES)
    for text in (CSV, json.dumps(RECORDS), "\n".join(map(json.dumps, RECORDS))):
        assert json.loads(piped(text, "audit", "r.norm", "-", "--json").stdout)["cost"] == 1
    assert "standard input: row 1" in piped("speed,city\nx,y\n", "audit", "r.norm", "-").stderr
    assert "input speed" in piped(CSV + "41,yes\n96,no\n" * 9, "learn", "-", "--target=city").stdout


def test_kept_columns_keep_their_types(write):
    kept = {
        "day": pa.array([dt.date(2024, 1, 15), None]),
        "at": pa.array([dt.datetime(2024, 1, 15, 8, 30), None], pa.timestamp("us", "UTC")),
        "fee": pa.array([Decimal("1.10"), None]),
        "id": pa.array([2**62 + 1, None]),
        "narrow": pa.array([0.1, None], pa.float32()),
    }
    parquet.write_table(pa.table({"speed": [1, 2], "city": [True, None], **kept}), "t.parquet")
    JUDGE.summarise("t.parquet", output="out.parquet", keep=list(kept))
    assert parquet.read_table("out.parquet", columns=list(kept)) == pa.table(kept)
    rows = [
        ["speed", "city", "at", "fee"],
        [1, "no", dt.datetime(2024, 1, 15), 1],
        [2, "no", None, 1.5],
    ]
    JUDGE.summarise(write("t.xlsx", saved(rows)), output="out.parquet", keep=["at", "fee"])
    written = parquet.read_table("out.parquet", columns=["at", "fee"]).to_pydict()
    assert written == {"at": [dt.datetime(2024, 1, 15), None], "fee": [1, 1.5]}


def test_too_many_rows_for_a_sheet_are_refused_before_any_is_written(write, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK", 20)
    monkeypatch.setattr(writing, "_SHEET_ROWS", 3)
    monkeypatch.setattr(openpyxl, "Workbook", None)
    with pytest.raises(NormError, match="too large for a worksheet"):
        JUDGE.summarise(write("t.csv", CSV), output="out.xlsx")


def test_no_rows_give_only_a_header(write):
    for suffix, lines in {"csv": 1, "jsonl": 0}.items():
        JUDGE.summarise(write("t.csv", "speed,city\n"), output=f"out.{suffix}")
        assert len(Path(f"out.{suffix}").read_bytes().splitlines()) == lines


def test_the_first_fault_is_the_one_that_is_named(write):
    rules, log = write("r.norm", RULES), write("t.csv", CSV + "fast,no\n1\n")
    assert "row 4 (line 5), column `speed`" in refused("audit", rules, log)
    assert norm("status", rules, "--table", log, "--row", 2).exit_code == 1


def test_unusual_types_in_a_frame():
    views = pd.array(["40", " 90", "95"], pd.ArrowDtype(pa.string_view()))
    assert costs(pd.DataFrame({"speed": views, "city": [True, True, False]})) == [0, 1, 0]
    for odd in (pd.cut([1, 2], 2), pd.period_range("2024", periods=2, freq="D")):
        with pytest.raises(TableError, match=r"row 1, column `speed`: .* is not a number"):
            costs(pd.DataFrame({"speed": odd, "city": True}))
    frame = pd.DataFrame(RECORDS).assign(note=pd.Series(["\udce9"] * 3, dtype=object))
    assert list(JUDGE.audit(frame, keep="note")["note"]) == ["\udce9"] * 3


def test_a_kept_id_with_a_gap_keeps_every_digit(write):
    log = write("t.jsonl", '{"id": 9007199254740993, "x": 1}\n{"id": null, "x": 2}\n')
    audit = Judge.from_text("input x: number").audit(log, keep=["id"])
    assert audit["id"].dropna().tolist() == [9007199254740993]
