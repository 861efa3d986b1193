"""Every form of a table gives the clean table's readings, or a message that names the cause."""

import csv
import io
import json
import math

import openpyxl
import pandas as pd
import pytest

from reasoner import Judge, NormError, TableError
from reasoner.tables import Table
from reasoner.tables.cells import read_facts
from reasoner.tables.writing import write_table

JUDGE = Judge.from_text("""
    input on_road
    input speed: number
    input area: city | "dirt road"
    optional input wind: number
    norm n: forbid on_road and speed > 50 by speed
    norm calm: oblige wind < 10 when area == city
""")
FACTS = [
    {"on_road": True, "speed": 50.5, "area": "city", "wind": 3.0},
    {"on_road": False, "speed": 1200.0, "area": "dirt road", "wind": None},
    {"on_road": True, "speed": -0.25, "area": "city", "wind": None},
]
HEADER = "on_road,speed,area,wind\n"
CLEAN = HEADER + "true,50.5,city,3\nfalse,1200,dirt road,\ntrue,-0.25,city,\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u202f200,0").replace("-", "−"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "quoted decimal commas": CLEAN.replace("50.5", '"50,5"').replace("-0.25", '"-0,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'Trips, by "speed"\n\nexported;today\n' + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "header case": CLEAN.replace(HEADER, " On Road ,SPEED, Area,wind \n"),
    "value case": CLEAN.replace("city", " City ").replace("dirt road", "DIRT  Road"),
    "yes and no": CLEAN.replace("true", "Yes").replace("false", "no"),
    "ones and zeros": CLEAN.replace("true", "1").replace("false", "0.0"),
    "capitals": CLEAN.upper(),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("dirt road", '"dirt road"'),
    "extra columns": CLEAN.replace("\n", ',"a,\nb",x,\n'),
    "trailing separator on rows": HEADER + CLEAN.removeprefix(HEADER).replace("\n", ",\n"),
    "trailing separator on header": CLEAN.replace("wind", "wind,"),
    **{f"unknown as {word}": CLEAN.replace(",\n", f",{word}\n") for word in ("?", "NA", "null")},
}


def facts_in_row(judge, table, row):
    (facts,) = read_facts(table, judge.program.inputs.values(), row)
    return facts


def rows_of(table, judge=JUDGE):
    size = sum(findings.chunk.size for findings in judge.findings(table))
    return [facts_in_row(judge, table, row + 1) for row in range(size)]


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_text(form, write):
    assert rows_of(Table(write("log.csv", FORMS[form]))) == FACTS


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


GRID = [list(FACTS[0]), *(list(facts.values()) for facts in FACTS)]


def test_the_other_formats(write):
    sparse = [{key.upper(): v for key, v in facts.items() if v is not None} for facts in FACTS]
    for table in (
        Table(write("log.TSV", FORMS["tabs"])),
        Table(write("log.jsonl", "\n\n".join(map(json.dumps, sparse)))),
        Table(write("log.parquet", pd.DataFrame(FACTS).to_parquet())),
        Table(write("log.xlsx", workbook(notes=[["hello"]], log=[["Trips"], [], *GRID, []]))),
        Table(write("two.xlsx", workbook(may=GRID[:2], june=GRID)), sheet="june"),
        Table(write("wide.csv", CLEAN.encode("utf-16")), encoding="utf-16"),
    ):
        assert rows_of(table) == FACTS, table.path


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.replace("on_road", "on_raod"), "no column is named `on_road`\n.*`on_raod`"),
        ("a.csv", CLEAN.replace("wind", "other"), "no column is named `wind`"),
        ("a.csv", CLEAN.replace("\n", ",Speed\n"), "columns 2 and 5 are both named `speed`"),
        (
            "a.csv",
            CLEAN.replace("1200", ""),
            r"row 2 \(line 3\), column `speed`: there is no value",
        ),
        (
            "a.csv",
            CLEAN.replace("1200", "NaN"),
            "row 2 .* `NaN` means unknown, but the input is not",
        ),
        ("a.csv", CLEAN.replace("false", "?"), r"row 2 .* `on_road`: `\?` means unknown"),
        ("a.csv", "x\n\n" + CLEAN.replace("1200", "12 km"), r"row 2 \(line 5\).* is not a number"),
        ("a.csv", CLEAN.replace("false", "2"), "row 2 .* `2` is not true or false"),
        ("a.csv", CLEAN.replace("dirt", "dort"), "row 2 .* not a choice.*\n.*`dirt road`"),
        ("a.csv", CLEAN.replace("50.5", "50,5"), "line 2 has 5 cells, but the header has 4"),
        ("a.csv", CLEAN.removesuffix(",\n"), "line 4 has 3 cells, but the header has 4"),
        ("a.csv", CLEAN.replace(",3", ',"3'), "line 2 cannot be read: unexpected end of data"),
        (
            "a.csv",
            CLEAN.replace("-0.25", '"0,25"'),
            "`0,25` does not fit this table's decimal point",
        ),
        ("a.csv", CLEAN + "Total,1250,,\n", r"row 4 \(line 5\) looks like a row of totals"),
        ("a.csv", HEADER + 'true,"1,200",city,3', "`1,200` is ambiguous.*\n.*--decimal comma"),
        ("a.csv", HEADER.replace(",", ";") + "true;1.200;city;3", "`1.200` is ambiguous"),
        ("a.csv", CLEAN.encode("utf-16-le"), "not UTF-8 text\n.*--encoding"),
        ("a.csv", CLEAN.replace("city", "cité").encode("cp1252"), "not UTF-8 text\n.*--encoding"),
        ("a.csv", "\n", "the file is empty"),
        ("a.xls", CLEAN, "`.xls` files are not supported"),
        ("a.xlsx", CLEAN, "damaged, or is not an xlsx workbook"),
        ("a.xlsx", workbook(may=GRID, june=GRID), "`may` and `june` all have.*\n.*--sheet"),
        ("a.xlsx", workbook(may=GRID, june=[[*GRID[0][:3], "wnid"]]), "`may` and `june` all have"),
        ("a.xlsx", workbook(log=[*GRID, [None, None, None, "=5*10"]]), "D5 has a formula with no"),
        ("a.csv", HEADER + 'y,2.125,city,1\ny,1,city,"1,5"', "row 1 .* `2.125` is ambiguous"),
        ("a.csv", CLEAN.replace(",", ";").replace("1200", "1,200"), "`1,200` is ambiguous"),
        ("a.jsonl", json.dumps(FACTS[0] | {"wind": {"v": 3}}), "line 1: `wind` holds an object"),
        ("a.parquet", CLEAN, "damaged, or is not a Parquet file"),
        ("a.jsonl", json.dumps(FACTS[0]) + "\n[]", "line 2 is not a JSON object"),
        ("a.jsonl", json.dumps(FACTS[0]) + "\n{", "line 2 is not JSON"),
        ("a.jsonl", json.dumps(FACTS[0]).replace("wind", "w"), "no column is named `wind`"),
        ("a.jsonl", json.dumps(FACTS[0] | {"speed": True}), "`speed`: `True` is not a number"),
        ("a.jsonl", json.dumps(FACTS[0] | {"area": [1]}), r"`\[1\]` is not a choice"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_refusals(name, content, message, write):
    with pytest.raises(TableError, match=message):
        rows_of(Table(write(name, content)))


ONE = Judge.from_text("optional input x: number\nnorm n: forbid x > 0")


@pytest.mark.parametrize(
    ("text", "decimal", "numbers"),
    [
        ("x\n1.200\n", None, [1.2]),
        ("x\n1.200\n", ",", [1200]),
        ("x\n1,200\n", ",", [1.2]),
        ("x\n1,200\n", ".", [1200]),
        ("x\n1,200\n0,125\n", None, [1.2, 0.125]),
        ('x\n1\n""\n\n \n-inf\n', None, [1, None, -math.inf]),
        ("x\n0.30000000000000004\n123456.78901234567\n", None, [0.1 + 0.2, 123456.78901234567]),
    ],
)
def test_numbers(text, decimal, numbers, write):
    assert [
        row["x"] for row in rows_of(Table(write("a.csv", text), decimal=decimal), ONE)
    ] == numbers


def test_a_declared_choice_is_never_unknown(write):
    judge = Judge.from_text('optional input k: sum | NA | "?" | a | A | 3')
    rows = rows_of(Table(write("a.csv", "k\nNA\n?\nnull\nA\n a\n3.0\nSum\n")), judge)
    assert [row["k"] for row in rows] == ["NA", "?", None, "A", "a", "3", "sum"]


def test_rows_are_counted_across_chunks(write):
    table = Table(write("a.csv", "x\n" + "0\n" * 70_000 + "1\n?\nbad\n"))
    findings = ONE.findings(table)
    assert next(findings).chunk.size < 70_000
    with pytest.raises(TableError, match=r"row 70003 \(line 70004\), column `x`"):
        next(findings)
    assert facts_in_row(ONE, table, 70_001) == {"x": 1}


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype(object),
        lambda frame: frame.astype("category"),
        lambda frame: frame.astype("string"),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"on_road": int}).rename(columns=str.title),
    ],
)
def test_frames_of_any_types(convert):
    frame = convert(pd.DataFrame(FACTS, index=[7, 7, 3]).assign(trip=["a", "b", "c"]))
    original = frame.copy()
    audit = JUDGE.audit(frame, keep=["trip"])
    assert list(audit.index) == [7, 7, 3]
    assert audit.to_dict("list") == {
        "row": [1, 2, 3],
        "trip": ["a", "b", "c"],
        "status.n": ["violated", "complied", "complied"],
        "kept.n": [False, True, True],
        "cost.n": [50.5, 0, 0],
        "status.calm": ["complied", "inactive", "violated"],
        "kept.calm": [True, None, False],
        "cost.calm": [0, 0, 1],
        "unknown.calm": [False, False, True],
        "total_cost": [50.5, 0, 1],
    }
    assert frame.equals(original)
    assert list(JUDGE.audit(frame.iloc[:0], keep=["trip"])) == list(audit)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("assume x != 2", "row 3: the facts break `assume x != 2`"),
        ("norm n: forbid x > 0 by 1 - x", "row 3: `n` is violated to a negative degree"),
    ],
)
def test_a_refused_row_is_named(text, message):
    judge = Judge.from_text(f"input x: number\n{text}")
    with pytest.raises(TableError, match=message):
        judge.audit(pd.DataFrame({"x": [0, 1, 2, 3]}))


TEXTS = ["=1+1", "@cmd", "+x", "-5", "007", 'a,"b"\nc']


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    frames = [pd.DataFrame({"=note": TEXTS, "cost": -1.5})] * 2
    write_table(tmp_path / "out.csv", frames)
    with open(tmp_path / "out.csv", newline="") as file:
        column = [row[0] for row in csv.reader(file)]
    assert column == ["'=note", *(["'=1+1", "'@cmd", "'+x", *TEXTS[3:]] * 2)]

    write_table(tmp_path / "out.xlsx", frames)
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(one.value, one.data_type) for one in cells] == [
        (t, "s") for t in ["=note", *TEXTS * 2]
    ]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
def test_a_failure_midway_leaves_the_old_file(suffix, tmp_path):
    def frames():
        yield pd.DataFrame({"a": [1]})
        raise NormError("bad row")

    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    with pytest.raises(NormError, match="bad row"):
        write_table(path, frames())
    assert [one.read_text("utf-8") for one in tmp_path.iterdir()] == ["old"]
