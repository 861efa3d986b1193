"""Tables that are folders, or several files."""

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import dataset

from learners.aria import read_decisions
from reasoner import Judge, NormError, TableError

JUDGE = Judge.from_text(
    'input speed: number\noptional input zone: text\nnorm n: forbid speed > 50 and zone == "a/b c"'
)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_files_follow_one_another_as_people_sort_them(tmp_path):
    files = {f"part-{n}.csv": f"speed,zone\n{n},x\n" for n in (10, 2)}
    files |= {"part-3.jsonl": '{"zone": "x", "speed": 3}', "part-4.csv": "zone,speed\n"}
    folder = write(tmp_path, files | {"_SUCCESS": "", ".part-2.crc": "?", "_meta/x.csv": "?"})
    frame = JUDGE.audit(folder, keep="speed")
    assert frame["speed"].astype(int).tolist() == [2, 3, 10]
    assert frame[["row", "file_row"]].to_numpy().tolist() == [[1, 1], [2, 1], [3, 1]]
    assert frame["file"].tolist()[-1] == str(folder / "part-10.csv")
    listed = JUDGE.audit([folder / "part-10.csv", folder / "part-2.csv"], keep="speed")
    assert listed["speed"].tolist() == ["10", "2"]


def test_hive_partitions_as_arrow_writes_them(tmp_path):
    rows = pa.table({"speed": [60, 60, 60], "zone": ["a/b c", "x", None]})
    dataset.write_dataset(
        rows, tmp_path, format="parquet", partitioning=["zone"], partitioning_flavor="hive"
    )
    frame = JUDGE.audit(tmp_path, keep="zone").set_index("zone")
    assert frame["status.n"].dropna().to_dict()["a/b c"] == "violated"
    assert frame["unknown.n"].sum() == frame.index.isna().sum() == 1
    assert JUDGE.summarise(next(tmp_path.glob("zone=a*/*"))).violating == 1


def test_a_files_own_column_comes_before_its_folders(tmp_path):
    write(tmp_path, {"zone=x/log.csv": "speed,zone\n60,a/b c\n"})
    assert JUDGE.summarise(tmp_path).violating == 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_file_has_its_own_decimal_mark(tmp_path, jobs):
    files = {"a.csv": "speed;zone\n1,5;a/b c\n", "b.csv": "speed,zone\n1.200,a/b c\n"}
    assert JUDGE.summarise(write(tmp_path, files), jobs=jobs).violating == 0
    with pytest.raises(TableError, match="decimal marks may differ"):
        read_decisions(tmp_path, "zone")
    with pytest.raises(TableError, match=r"c\.csv.*`1,200` is ambiguous"):
        JUDGE.summarise(write(tmp_path, {"c.csv": 'speed,zone\n"1,200",x\n'}), jobs=jobs)


def test_decisions_are_learned_from_partitions(tmp_path):
    write(tmp_path, {f"zone={x}/log.csv": "speed,fined\n60,yes\n40,no\n" for x in "ab"})
    features = read_decisions(tmp_path, "fined").features
    assert pd.Series(features["zone"]).tolist() == ["a", "a", "b", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "speed,zone\n1,x\nfast,x\n",
            r"^log: row 4 \(row 2 of log.b.csv, line 3\), column `speed`",
        ),
        ("zone\nx\n", "^log.b.csv: no column is named `speed`"),
        ("speed,zone\n1,x,y\n", "^log.b.csv: "),
        ("speed,zone\n1,x\n2,y\n3,Total\n", r"row 5 \(row 3 of log.b.csv, line 4\) looks like"),
    ],
)
def test_each_message_names_the_file(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"log/a.csv": "speed,zone\n1,x\n5,x\n", "log/b.csv": text})
    with pytest.raises(TableError, match=message):
        JUDGE.summarise("log")


def test_what_would_lose_or_repeat_rows_is_refused(tmp_path):
    with pytest.raises(TableError, match="has no files"):
        JUDGE.summarise(tmp_path)
    write(tmp_path, {"a.csv": "speed,zone\n1,x\n"})
    with pytest.raises(TableError, match="is given twice"):
        JUDGE.summarise([tmp_path, tmp_path / "a.csv"])
    with pytest.raises(NormError, match="which is read"):
        JUDGE.summarise(tmp_path, output=tmp_path / "out.csv")
