"""Audits that are split into shards, against the same audits of the whole log."""

import math
import random
import re
import tempfile
from datetime import timedelta
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reasoner import Judge, NormError, TableError
from reasoner.audit.exact_sum import ExactSum
from reasoner.audit.split_key import split_key
from reasoner.io.workers import Workers
from tests.conftest import seeds
from tests.random_histories import START, as_facts, random_log, random_timed_model, to_text

HEAD = "input order, event, customer: text\ninput at: time\ninput amount: number\nclock at\n"
DELIVER = 'norm deliver: oblige event == "delivered" within 3 days when event == "signed"\n'
LIMIT = "norm limit: forbid sum(amount within 9 days per customer across cases) > 150 by amount\n"


@pytest.fixture
def splitting(monkeypatch):
    """With `jobs=2`, each file is a piece and a shard has a few rows, all in this process."""
    run = Workers.run
    monkeypatch.setattr(Workers, "run", lambda _, tasks: reversed_run(run, tasks))
    monkeypatch.setattr("reasoner.audit.split.scatter._BYTES_A_PIECE", 1)
    monkeypatch.setattr("reasoner.audit.split.split_log._CHUNKS_A_SHARD", 2**-13)
    monkeypatch.setattr("reasoner.audit.sorted_output._CELLS_AT_ONCE", 500)


def reversed_run(run, tasks):
    return run(Workers(), dict(reversed(tasks.items())))


def write_folder(folder, frame, files=3, suffix=".csv"):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        part, path = frame.iloc[rows], folder / f"part-{number}{suffix}"
        part.to_csv(path, index=False) if suffix == ".csv" else part.to_parquet(path, index=False)
    return folder


def audited(judge, table, out, suffix=".csv", **settings):
    """The summary and the bytes of each output; or the kind of error."""
    paths = {"output": out / f"verdicts{suffix}"}
    if any(norm.deadline for norm in judge.program.norms.values()):
        paths["duties"] = out / f"duties{suffix}"
    try:
        summary = judge.summarise(table, **paths, **settings)
    except TableError as error:
        return re.sub(r"row \d+( \(.*?\))?", "", error.message)
    return repr(summary.to_dict()), summary.costliest, [x.read_bytes() for x in paths.values()]


def orders(seed, size=60, customers=5):
    rng, rows = random.Random(seed), []
    for _ in range(size):
        order = rng.randrange(12)
        at = START + timedelta(hours=rng.randrange(400))
        event, amount = rng.choice(["signed", "delivered"]), round(rng.uniform(1, 99), 2)
        rows.append((f"o{order}", event, f"c{order % customers}", at, amount))
    return pd.DataFrame(rows, columns=["order", "event", "customer", "at", "amount"])


@pytest.mark.parametrize("seed", seeds(8))
def test_random_rules_give_the_same_bytes(seed, tmp_path, splitting):
    model, rng = random_timed_model(seed, across=seed % 5 == 0), random.Random(seed)
    rows = random_log(model, seed, size=40)
    for row in rows:
        row["c"] = rng.choice(["A", "a ", "B", "C", "É", "é", "D"])
    rows = [rows, rows[::-1], rng.sample(rows, len(rows))][seed % 3]
    frame = pd.DataFrame(map(as_facts, rows), dtype=object)
    frame["length"] = [f"{row['length']} seconds" for row in rows]
    folder, judge = write_folder(tmp_path / "log", frame), Judge.from_text(to_text(model))
    settings = rng.choice([{}, {"closed": True}, {"now": START + timedelta(seconds=30)}])
    settings |= {"loose_groups": True, "keep": ["x"], "arguments": True}
    settings |= {"order": "oldest-first"} if seed % 6 == 2 else {}
    settings["suffix"] = rng.choice([".csv", ".jsonl", ".parquet"])
    whole = audited(judge, folder, tmp_path, **settings)
    assert audited(judge, folder, tmp_path, jobs=2, **settings) == whole


KEYED = 'norm pay: oblige event == "delivered" per customer across cases within 2 days when event == "signed"\n'  # noqa: E501
REPAIR = "norm mend: oblige amount > 80 within 2 days when violated(pay)\n"


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize(
    ("rules", "inputs"),
    [
        ("case order\n" + DELIVER + LIMIT, ("customer",)),
        ("case order\n" + KEYED + REPAIR, ("customer",)),
        ("case order, customer\n" + DELIVER + LIMIT, ("customer",)),
        (LIMIT.replace(" across cases", ""), ("customer",)),
        ("norm large: forbid amount > 50 by amount / 3", ()),
    ],
)
def test_other_keys_give_the_same_bytes(rules, inputs, seed, tmp_path, splitting):
    judge = Judge.from_text((HEAD if inputs else "input amount: number\n") + rules)
    assert split_key(judge.program).inputs == inputs
    folder = write_folder(tmp_path / "log", orders(seed), suffix=".parquet")
    settings = {"closed": seed % 2 == 1, "order": "oldest-first"}
    whole = audited(judge, folder, tmp_path, **settings)
    assert not isinstance(whole, str)
    assert audited(judge, folder, tmp_path, jobs=2, **settings) == whole
    assert not [x for x in judge.summarise(folder, jobs=2, **settings).warnings if "whole" in x]


@pytest.mark.parametrize(
    ("rules", "why"),
    [
        ("case order\n" + LIMIT, "some `order` has more than one `customer`"),
        ("case order\nnorm n: forbid count(amount > 9 across cases) > 5", "share no key"),
        ("case order\n" + LIMIT.replace("per customer", "per (customer = order)"), "share no key"),
        ("case order\n" + LIMIT + LIMIT.replace("limit", "n").replace("customer", "event"), "key"),
        (DELIVER.replace("within", "per order within"), "share no key"),
    ],
)
def test_rules_that_share_no_key_say_so_and_are_right(rules, why, tmp_path, splitting):
    frame, judge = orders(0), Judge.from_text(HEAD + rules)
    frame["customer"] = [f"c{number % 7}" for number in range(len(frame))]
    folder = write_folder(tmp_path / "log", frame)
    settings = {"order": "oldest-first"}
    whole = audited(judge, folder, tmp_path, **settings)
    assert audited(judge, folder, tmp_path, jobs=2, **settings) == whole
    assert why in judge.summarise(folder, jobs=2, **settings).warnings[0]


def test_one_job_splits_a_long_shuffled_log_and_can_explain_it(tmp_path, splitting, monkeypatch):
    judge = Judge.from_text(HEAD + "case order\n" + DELIVER + LIMIT)
    folder, settings = write_folder(tmp_path / "log", orders(1)), {"order": "oldest-first"}

    def results():
        judge.summarise(folder, report=tmp_path / "report.html", **settings)
        page = re.sub("Made on .*", "", (tmp_path / "report.html").read_text())
        replays = [judge.replay(folder, row, **settings) for row in (1, 20, 21, 60)]
        return page.splitlines(), [
            str(row.explain(x)) for row in replays for x in judge.program.norms
        ]

    whole = results()
    monkeypatch.setattr("reasoner.audit.auditor._MOST_HELD", 5)
    monkeypatch.setattr("reasoner.history.log.event_log.EventLog.add", limited_add())
    assert results()[0] == whole[0]
    assert results()[1] == whole[1]


def limited_add():
    """`EventLog.add`, for a log that must be given up after its first file."""
    from reasoner.history.log.event_log import EventLog

    add = EventLog.add

    def limited(log, chunk, keep):
        assert not log.rows
        add(log, chunk, keep)

    return limited


def test_a_whole_log_waits_on_disk(tmp_path, monkeypatch):
    judge = Judge.from_text(HEAD + "case order\n" + DELIVER + LIMIT)
    frame = orders(2).assign(amount="0.1000000000000000000001", note=[1, "a", None] * 20)
    folder, settings = write_folder(tmp_path / "log", frame), {"order": "oldest-first"}
    whole = audited(judge, folder, tmp_path, keep=["note"], **settings)
    monkeypatch.setattr("reasoner.history.log.parts._ROWS_IN_MEMORY", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    with pytest.raises(NormError, match="cannot use a temporary file"):
        judge.summarise(folder)
    scratch.mkdir()
    assert audited(judge, folder, tmp_path, keep=["note"], **settings) == whole
    assert not list(scratch.iterdir())


def write_files(folder, header, *files):
    folder.mkdir()
    for number, lines in enumerate(files):
        (folder / f"{number}.csv").write_text("\n".join([header, *lines]))
    return folder


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_file_shows_how_the_others_are_written(jobs, tmp_path, splitting):
    judge = Judge.from_text(HEAD + "case order\n" + DELIVER + "norm n: forbid amount > 1000")
    first, second = ["A;signed;c;01/02/2026;1,5"], ["A;delivered;c;02/02/2026;1.200,5"]
    header, last = "order;event;customer;at;amount", ["B;note;c;13/02/2026;1"]
    summary = judge.summarise(write_files(tmp_path / "a", header, first, second, last), jobs=jobs)
    assert (summary.duties["deliver"], summary.first_violation) == ({"complied": 1}, {"n": 2})
    assert "only one cell shows" in summary.warnings[0]
    other = ["B;note;c;02/13/2026;1"]
    with pytest.raises(TableError, match=r"row 3 \(row 1 of .*2.csv, line 2\).* no such time"):
        judge.summarise(write_files(tmp_path / "b", header, first, last, other), jobs=jobs)
    with pytest.raises(TableError, match=r"row 1 \(row 1 of .*0.csv, line 2\).* is ambiguous"):
        judge.summarise(write_files(tmp_path / "c", header, first, second), jobs=jobs)


@pytest.mark.parametrize("jobs", [1, 2])
def test_every_shard_has_the_same_now_and_the_same_refusals(jobs, tmp_path, splitting):
    judge, header = (
        Judge.from_text(HEAD + "case order\n" + DELIVER),
        "order,event,customer,at,amount",
    )
    signed = [f"o{number},signed,c,2026-01-01,1" for number in range(30)]
    folder = write_files(tmp_path / "a", header, signed, ["last,note,c,2026-02-01,1"])
    summary = judge.summarise(folder, jobs=jobs)
    assert summary.duties["deliver"] == {"violated": 30}
    assert re.match(
        r"only the time of row 31 \(row 1 of .*1.csv\) shows that 30", summary.warnings[-1]
    )
    with pytest.raises(TableError, match="every row is later"):
        judge.summarise(folder, jobs=jobs, now="2020-01-01")
    for name, line, message in [
        ("b", "last,note,c,2062-02-01,1", "over a year after"),
        ("c", "O7,note,c,2026-01-02,1", "differ only in letter case"),
        ("d", "o7,note,c,2026-01-02,many", "`many` is not a number"),
    ]:
        with pytest.raises(TableError, match=rf"row 31 \(row 1 of .*1.csv.*{message}"):
            judge.summarise(write_files(tmp_path / name, header, signed, [line]), jobs=jobs)


def test_an_hour_that_comes_twice_is_read_alike(tmp_path, splitting):
    rules = HEAD + 'case order\ntimezone "Europe/Rome"\n' + DELIVER.replace("3 days", "30 minutes")
    times = ["01:50", "02:10", "02:50", "02:15", "02:25"]
    events = ["note", "note", "signed", "delivered", "note"]
    lines = [
        f"o{n},{x},c,2026-10-25 {at},1"
        for at, x in zip(times, events, strict=True)
        for n in range(9)
    ]
    folder = write_files(tmp_path / "log", "order,event,customer,at,amount", lines[:20], lines[20:])
    whole = audited(judge := Judge.from_text(rules), folder, tmp_path)
    assert "'complied': 9" in whole[0]
    assert audited(judge, folder, tmp_path, jobs=2) == whole


def test_row_groups_of_one_file_on_two_cores(tmp_path, monkeypatch):
    monkeypatch.setattr("reasoner.audit.split.scatter._ROWS_A_PIECE", 15)
    monkeypatch.setattr("reasoner.audit.split.split_log._CHUNKS_A_SHARD", 2**-12)
    judge, path = Judge.from_text(HEAD + "case order\n" + DELIVER), tmp_path / "log.parquet"
    orders(3).to_parquet(path, row_group_size=10)
    monkeypatch.chdir(tmp_path)
    whole = audited(judge, path, tmp_path, order="oldest-first")
    assert audited(judge, "log.parquet", Path(), jobs=2, order="oldest-first") == whole


def test_a_kept_column_of_two_formats_gives_the_same_bytes(tmp_path, splitting):
    judge, folder = Judge.from_text(HEAD + "case order\n"), tmp_path / "log"
    write_folder(folder, orders(0), files=1)
    orders(1).to_parquet(folder / "more.parquet")
    settings = {"suffix": ".parquet", "keep": ["event"]}
    whole = audited(judge, folder, tmp_path, **settings)
    assert audited(judge, folder, tmp_path, jobs=2, **settings) == whole


def test_a_data_frame_is_judged_whole():
    judge = Judge.from_text(HEAD + "case order\n" + DELIVER)
    summary = judge.summarise(orders(0), jobs=2, order="oldest-first")
    assert summary.rows == 60
    assert "only files can be split" in summary.warnings[0]


@pytest.mark.parametrize("seed", seeds(10))
def test_costs_are_added_exactly(seed):
    rng, total = np.random.default_rng(seed), ExactSum()
    costs = rng.random(300) * 10.0 ** rng.integers(-320 if seed % 2 else -3, 20, 300)
    for some in np.array_split(costs, 7):
        total.add(some)
    assert total.finite == sum(map(Fraction, costs.tolist()))
    assert float(total) == math.fsum(costs)
