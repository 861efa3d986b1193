"""Texts, times, durations and the calendar: in facts, in tables, and against the standard
library.
"""

import gzip
import json
import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pandas as pd
import pytest

from reasoner import FactError, Judge, Table, TableError
from reasoner.tables.cells import read_facts
from tests.conftest import EXAMPLES, norm, refused

ROME = ZoneInfo("Europe/Rome")
MOMENT = datetime(2014, 10, 22, 11, 15, tzinfo=ROME)
TIMED = Judge.from_text(
    'input at: time\ntimezone "Europe/Rome"\nnorm n: forbid at == 2014-10-22T11:15'
)


def column(write, kind, cells, **settings):
    inputs = Judge.from_text(f'optional input v: {kind}\ntimezone "Europe/Rome"').program.inputs
    path = write("t.tsv", "k\tv\n" + "".join(f"k\t{cell}\n" for cell in cells))
    return [facts["v"] for facts in read_facts(Table(path, **settings), inputs.values())]


@pytest.mark.parametrize(
    "text",
    [
        *("2014-10-22T11:15", "2014-10-22 11:15:00.000", "2014-10-22T09:15:00Z", "20141022T111500"),
        *("2014-10-22T11:15:00+02:00", "2014-10-22 04:15:00 -0500", "2014-10-22 09:15:00 UTC"),
        *("2014/10/22 11:15", "22.10.2014 11:15", "22 Oct 2014 11:15", "10/22/2014 11:15 AM"),
        *(
            "22/10/14 11:15",
            "22-OCT-14 11:15",
            "October 22, 2014, 11:15\u202fam",
            " 22-10-2014 11:15 ",
        ),
        *(
            "Wed, 22 Oct 2014 09:15:00 GMT",
            "2014-10-22 11:15:00,000",
            "2014-10-22 11:15:00.000000001",
        ),
    ],
)
def test_times_as_people_write_them(text, write):
    assert column(write, "time", [text, "", "1999-01-01", text])[::3] == [MOMENT] * 2
    assert TIMED({"at": text}).cost == 1


@pytest.mark.parametrize(
    "value",
    [
        *(MOMENT, MOMENT.astimezone(UTC), MOMENT.replace(tzinfo=None), pd.Timestamp(MOMENT)),
        *(np.datetime64("2014-10-22T11:15", unit) for unit in ("m", "ns")),
    ],
    ids=repr,
)
def test_times_from_python(value, write):
    assert TIMED({"at": value}).cost == 1
    pd.DataFrame({"at": [value]}).to_parquet(write("t.parquet", ""))
    mixed = pd.DataFrame({"at": [value, MOMENT, MOMENT.replace(tzinfo=None)]}, dtype=object)
    for table in (pd.DataFrame({"at": [value]}), "t.parquet", mixed):
        assert TIMED.audit(table)["total_cost"].all()


@pytest.mark.parametrize(
    ("kind", "cell", "message"),
    [
        ("time", "2014-02-30", "no such time"),
        ("time", "2014-02-03 25:00", "no such time"),
        ("time", "1413970440", "not a time"),
        ("time", "11:15", "not a time"),
        ("time", "2014-10-22 11:15 CEST", "not a time"),
        ("duration", "90", "with its units"),
        ("duration", "1:30", "1:30:00"),
        ("duration", "P1M", "not a duration"),
        ("number", "$5%", "not a number"),
    ],
)
def test_what_is_not_a_value_is_refused(kind, cell, message, write):
    with pytest.raises(TableError, match=rf"(?s)row 2 \(line 3\), column `v`.*{message}"):
        column(write, kind, ["", cell])


def test_a_column_tells_its_day_from_its_month(write):
    early = ["03/04/2014"] * 120_000
    for late, month in (("13/04/2014", 4), ("04/13/2014", 3)):
        path = write("t.csv", "\n".join(["at", *early, late]))
        judge = Judge.from_text(f"input at: time\nnorm n: forbid at == 2014-0{month}-0{7 - month}")
        assert judge.summarise(path).cost == len(early)
    with pytest.raises(TableError, match=r"(?s)`03/04/2014` is ambiguous.*--dates day-first"):
        column(write, "time", ["01/01/2014", "03/04/2014"])
    assert column(write, "time", early[:1], dates="month-first")[0].month == 3
    with pytest.raises(TableError, match=r"(?s)row 2.*`04/13/2014`.*the day first"):
        column(write, "time", ["13/04/2014", "04/13/2014"])


def test_durations_and_amounts_as_people_write_them(write):
    cells = [
        "1:30:00",
        "PT90M",
        "90 minutes",
        "1.5h",
        "1 hr, 30 min",
        "0 days 01:30:00",
        "PT5400,0S",
    ]
    assert set(column(write, "duration", cells)) == {timedelta(minutes=90)}
    assert column(write, "number", ["$1,200.50", "-$3", "($4)", "$ 5", "6"]) == [
        1200.5,
        -3,
        -4,
        5,
        6,
    ]
    assert column(write, "number", ["1.200,50 €", "3 €"]) == [1200.5, 3]
    assert column(write, "number", ["12.5%", "7 %"]) == [12.5, 7]
    with pytest.raises(TableError, match=r"`€2` is in `€`, but an earlier cell is in `\$`"):
        column(write, "number", ["$1", "€2"])


def test_a_workbook_has_times_and_durations(write):
    book = openpyxl.Workbook()
    book.active.append(["at", "length"])
    book.active.append([MOMENT.replace(tzinfo=None), time(1, 30)])
    book.active.append([date(2014, 10, 22), timedelta(hours=30)])
    book.active.append(["22.10.2014 11:15", "PT1H"])
    book.save(write("t.xlsx", ""))
    inputs = Judge.from_text(
        'input at: time\ninput length: duration\ntimezone "Europe/Rome"'
    ).program.inputs
    found = [
        (row["at"], row["length"] / timedelta(hours=1))
        for row in read_facts("t.xlsx", inputs.values())
    ]
    assert found == [(MOMENT, 1.5), (MOMENT.replace(hour=0, minute=0), 30), (MOMENT, 1)]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Rome", "Australia/Lord_Howe", "America/St_Johns"])
def test_the_calendar_is_the_standard_librarys(zone):
    rng, rows = random.Random(zone), []
    for _ in range(400):
        start = rng.choice(
            [
                datetime(1965, 1, 1),
                datetime(2026, 3, 28),
                datetime(2026, 10, 3),
                datetime(2100, 2, 20),
            ]
        )
        at = (
            start.replace(tzinfo=UTC)
            + timedelta(minutes=rng.randrange(60 * 24 * rng.choice([3, 500])))
        ).astimezone(ZoneInfo(zone))
        days = (at.date() - date(2000, 1, 3)).days
        rows.append(
            {
                "at": at,
                "m": at.hour * 60 + at.minute,
                "wd": at.isoweekday(),
                "d": days,
                "w": days // 7,
            }
        )
        rows[-1]["mo"] = (at.year - 2000) * 12 + at.month - 1
    judge = Judge.from_text(f"""
        input at: time
        input m, wd, d, w, mo: number
        timezone "{zone}"
        let start = 2000-01-03
        norm n: oblige (hour(at) * 60 == m and weekday(at) == wd and day(at) - day(start) == d
          and week(at) - week(start) == w and month(at) - month(start) == mo)
    """)
    assert not any(judge(row).cost for row in rows)
    assert not judge.audit(pd.DataFrame(rows))["total_cost"].any()


def test_exact_arithmetic_with_lets_and_extremes():
    judge = Judge.from_text("""
        optional input x, y: number
        let total = x + y
        norm n: oblige (min(total, 1) == 0.3 and max(x, y, 0) * 1 hour == 12 minutes
          and x in {0.1, 0.2})
    """)
    rows = [{"x": 0.1, "y": 0.2}, {"x": 0.2, "y": 0.1}, {"x": 0.1, "y": 0.3}, {"x": None, "y": 0.2}]
    expected = [(0, False), (0, False), (1, False), (1, True)]
    assert [(judge(row).cost, judge(row)["n"].unknown) for row in rows] == expected
    audit = judge.audit(pd.DataFrame(rows))
    assert list(zip(audit["cost.n"], audit["unknown.n"], strict=True)) == expected


def test_texts_and_choices_compare():
    judge = Judge.from_text("""
        input maker: text
        optional input checker: text
        input home, away: Rome | Oslo
        norm same: forbid maker == checker
        norm listed: forbid maker in {"NA", "Straße"}
        norm local: forbid home == away or maker == away
    """)
    rows = [
        {"maker": " Ann", "checker": "ANN ", "home": "Rome", "away": "Rome"},
        {"maker": "na", "checker": "", "home": "Rome", "away": "Oslo"},
        {"maker": "STRASSE", "checker": "b", "home": "Rome", "away": "Oslo"},
        {"maker": "oslo", "checker": 17, "home": "Rome", "away": "Oslo"},
    ]
    assert [judge(row).violations for row in rows] == [
        ("same", "local"),
        ("listed",),
        ("listed",),
        ("local",),
    ]
    assert [judge(row).in_doubt for row in rows] == [(), ("same",), (), ()]
    assert judge.audit(pd.DataFrame(rows))["total_cost"].tolist() == [2, 1, 1, 1]
    with pytest.raises(FactError, match="an empty one"):
        judge(rows[0] | {"maker": " "})


@pytest.mark.parametrize(
    ("deadline", "opened", "due"),
    [
        ("2 days", "2026-03-28 12:00", "2026-03-30 12:00"),
        ("48 hours", "2026-03-28 12:00", "2026-03-30 13:00"),
        ("1 week", "2026-10-20 12:00", "2026-10-27 12:00"),
        ("n * 1 day", "2026-10-24 12:00", "2026-10-26 12:00"),
        ("1 day", "2026-03-28 02:30", "2026-03-29 03:30"),
        ("1 day", "2026-10-24 02:30", "2026-10-25 02:30+01:00"),
    ],
)
def test_daylight_saving_makes_nobody_late(deadline, opened, due):
    judge = Judge.from_text(f"""
        input at: time
        input n: number
        clock at
        timezone "Europe/Rome"
        norm pay: oblige false within {deadline}
    """)
    (monitor := judge.monitor())(facts := {"at": opened, "n": 2})
    last = datetime.fromisoformat(due)
    last = (last if last.tzinfo else last.replace(tzinfo=ROME)).astimezone(UTC)
    assert monitor.duties[0].due.timestamp() == last.timestamp()
    for now, cost in ((last, 0), (last + timedelta(seconds=1), 1)):
        assert (
            judge.summarise(pd.DataFrame([facts]), now=now).cost
            == len(monitor.advance(now))
            == cost
        )


def test_xes_agrees_with_csv(write):
    rules, log = (EXAMPLES / "time" / f"sepsis.{suffix}" for suffix in ("norm", "csv"))
    frame = pd.read_csv(log).sort_values("Case ID", kind="stable")
    event = '<event><string key="concept:name" value="{}"/>'
    event += '<date key="time:timestamp" value="{}:00+00:00"/></event>'
    traces = (
        f'<trace><string key="concept:name" value="{case}"/>'
        + "".join(event.format(name, at.replace(" ", "T")) for _, name, at in rows.to_numpy())
        + "</trace>"
        for case, rows in frame.groupby("Case ID")
    )
    text = f'<?xml version="1.0" encoding="UTF-8"?><log xes.version="1.0">{"".join(traces)}</log>'
    frame.to_csv(write("log.csv", ""), index=False)
    expected = norm("audit", rules, "log.csv", "--json").stdout
    for path in (write("log.xes", text), write("log.xes.gz", gzip.compress(text.encode()))):
        assert norm("audit", rules, path, "--json").stdout == expected
    for damaged in ("not XML", text[: len(text) // 2], text[: text.index("</trace>") + 8]):
        assert "damaged" in refused("audit", rules, write("bad.xes", damaged))
    zoned = write("zoned.norm", rules.read_text("utf-8") + 'timezone "Asia/Tokyo"')
    assert (
        json.loads(norm("audit", zoned, "log.xes", "--json").stdout)["now"]
        == "2026-03-03T00:30:00+09:00"
    )
    assert "row 2 (line 1)" in refused(
        "audit", rules, write("bad.xes", text.replace("11:25", "late"))
    )
