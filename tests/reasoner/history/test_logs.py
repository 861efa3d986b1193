"""Event logs and streams through each door, and the examples against calculations in pandas."""

import hashlib
import json
import pickle
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from norms_cli.main import main
from reasoner import Duty, FactError, Judge, TableError
from reasoner.rulebook import Rulebook
from tests.conftest import EXAMPLES, norm, refused

TIME = EXAMPLES / "time"
SALE, SEPSIS = ((TIME / f"{name}.norm", TIME / f"{name}.csv") for name in ("sale", "sepsis"))


def day(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(number)


def test_drivers_match_pandas():
    rng, rows = random.Random(0), []
    for driver in "ABC":
        start = datetime(2026, 3, 9, tzinfo=UTC)
        for _ in range(500):
            activity = rng.choice(["drive"] * 4 + ["work", "rest", "rest"])
            minutes = rng.choice([15, 45, 90, 135, 180] + [540] * (activity == "rest"))
            flags = rng.random() < 0.2, rng.random() < 0.5
            rows.append(
                (driver, start, start := start + timedelta(minutes=minutes), activity, *flags)
            )
    log = pd.DataFrame(
        rows, columns=["driver", "start", "finish", "activity", "emergency", "recorded"]
    )

    minutes = (log.finish - log.start).dt.total_seconds() / 60
    driving, rest = log.activity == "drive", minutes * (log.activity == "rest")
    week = log.start.dt.tz_convert("Europe/Brussels").dt.isocalendar().week

    def driven(period):
        return (minutes * driving).groupby([log.driver, period]).cumsum()

    stint, today = (driven((rest >= least).groupby(log.driver).cumsum()) for least in (45, 540))
    extends = (today > 540) & ~(today > 540).groupby(log.driver).shift(fill_value=False)
    may_extend = (extends.groupby([log.driver, week]).cumsum() <= 2) & (today <= 600)
    binds = driving & ~(log.emergency & log.recorded)
    expected = {
        "take_a_break": binds * (stint > 270) * (stint - 270) / 60,
        "daily_limit": binds & (today > 540) & ~may_extend,
        "weekly_limit": binds & (driven(week) > 56 * 60),
    }
    audit = (
        Judge.from_file(TIME / "drivers.norm")
        .audit(log.sample(frac=1, random_state=0))
        .sort_index()
    )
    for name, costs in expected.items():
        assert costs.sum() > 10
        assert np.allclose(audit[f"cost.{name}"], costs.astype(float))


def test_expenses_match_pandas():
    rng, size = np.random.default_rng(0), 3000
    log = pd.DataFrame(
        {
            "report": rng.integers(300, size=size),
            "user": rng.choice(list("uvwxyz"), size),
            "at": day(0) + pd.to_timedelta(np.arange(size) // 3, "min"),
            "event": rng.choice(["submit", "edit", "approve", "pay"], size),
            "cents": rng.choice([10, 20, 30, 60], size),
        }
    )
    wrote, approves, pays = (
        log.event.isin(["submit", "edit"]),
        log.event == "approve",
        log.event == "pay",
    )
    version = (log.event == "edit").groupby(log.report).cumsum()
    claimed = log.cents.where(wrote).groupby(log.report).ffill()
    last_word = log.event.where(approves | (log.event == "submit")).groupby(log.report).ffill()
    expected = {
        "four_eyes": approves & (wrote.groupby([log.report, log.user]).cumsum() > 0),
        "approved_first": pays & (approves.groupby([log.report, version]).cumsum() == 0),
        "no_overpayment": pays & ((log.cents * pays).groupby(log.report).cumsum() > claimed),
        "answer": (last_word == "submit") & ~log.report.duplicated(keep="last"),
    }
    audit = Judge.from_file(TIME / "expenses.norm").audit(
        log.assign(amount=log.cents / 100), closed=True
    )
    for name, is_violated in expected.items():
        assert is_violated.sum() > 10
        assert (audit[f"status.{name}"] == "violated").equals(is_violated.rename(f"status.{name}"))
    assert not audit["unknown.no_overpayment"].any()


def test_a_monitor_gives_its_duties_and_misses_each_once():
    monitor = Judge.from_file(SALE[0]).monitor()
    for order in ("A", "B"):
        assert monitor({"order": order, "at": day(0), "event": "signed"})["deliver"].kept is None
    assert monitor.duties == [Duty("deliver", order, day(0), day(30), 1) for order in "AB"]
    assert monitor.close(" B") == [
        Duty("deliver", "B", day(0), day(30), 1),
        Duty("penalty", "B", day(30), day(44), 5),
    ]
    assert "not done when the case ended" in str(monitor.explain("deliver"))
    with pytest.warns(UserWarning, match="no open case is named `B`"):
        assert monitor.advance(day(30)) == monitor.close("B") == []
    assert [duty.norm for duty in monitor.advance("2026-02-01")] == ["deliver"]
    verdict = monitor({"order": "A ", "at": day(40), "event": "penalty_paid"})
    assert (verdict["deliver"].status, verdict["penalty"].status) == ("inactive", "complied")
    assert monitor.advance(day(999)) == monitor.close() == []


def test_a_step_that_is_refused_leaves_no_mark():
    monitor = Judge.from_text(
        "input a\nassume not (a and previous(a))\nnorm n: forbid count(true) == 2"
    ).monitor()
    monitor({"a"})
    for facts in ({"a"}, {"b": True}, {"a": 1}):
        with pytest.raises(FactError):
            monitor(facts)
    assert monitor({}).cost == 1


def test_no_such_step_is_no_doubt_but_a_missing_reading_is():
    text = "optional input x: number\nnorm rise: forbid x > previous(x)\n"
    text += "norm many: forbid count(x > 0) >= 3"
    monitor = Judge.from_text(text).monitor()
    assert [monitor({"x": x}).in_doubt for x in (1, None, 1, 1, 1)] == [
        (),
        ("rise",),
        ("rise", "many"),
        (),
        (),
    ]


def test_memory_is_flat_while_cases_close_and_groups_expire():
    text = (
        SALE[0].read_text("utf-8")
        + "input who: text\nnorm n: forbid count(true within 1 day per who) > 5"
    )
    monitor, sizes = Judge.from_text(text).monitor(), []
    for number in range(2000):
        monitor({"order": str(number), "who": "w", "at": day(number), "event": "signed"})
        monitor({"order": "open", "who": str(number), "at": day(number), "event": "signed"})
        monitor.advance(day(number))
        monitor.close(number)
        sizes += [len(pickle.dumps(monitor))] if number in (1000, 1999) else []
    assert sizes[1] < sizes[0] + 200


def test_one_situation_is_refused():
    assert "--table LOG --row N" in refused(
        "status", SALE[0], "order=A", "at=2026-01-01", "event=paid"
    )
    with pytest.raises(FactError, match=r"(?s)`once\(a\)` looks back.*judge.monitor"):
        Judge.from_text("input a\nnorm n: forbid once(a)")({"a"})


def test_the_end_of_a_log(write):
    def duties(*options):
        return json.loads(norm("audit", *SALE, "--json", *options).stdout)["duties"]["deliver"]

    assert duties() == {"violated": 1, "complied": 1, "defeated": 1, "pending": 1}
    assert duties("--now", "2026-03-22") == duties()
    assert (
        duties("--now", "23 March 2026")
        == duties("--closed")
        == {"violated": 2, "complied": 1, "defeated": 1}
    )
    shown = norm(
        "explain", SALE[0], "deliver", "--table", SALE[1], "--row", 10, "--now", "2026-04-01"
    )
    assert "due on 2026-03-22, not done by 2026-04-01" in shown.stdout
    assert shown.exit_code == 1
    assert "not a time" in refused("audit", *SALE, "--now", "soon")

    norm("audit", *SALE, "--duties", "duties.csv", "--closed")
    late = pd.read_csv("duties.csv").query("status == 'violated'")
    assert late[["norm", "order", "ended_row", "cost"]].to_numpy().tolist() == [
        ["deliver", "B", 7, 1],
        ["deliver", "D", 10, 1],
        ["penalty", "D", 10, 5],
        ["pay", "B", 9, 1],
    ]
    for suffix in ("parquet", "xlsx", "jsonl"):
        assert norm("audit", *SALE, "--duties", f"duties.{suffix}").exit_code == 1


def test_an_audit_warns_of_spellings(write):
    text = SEPSIS[1].read_text("utf-8").replace("P1,IV Antibiotics", "P1 ,IV Antibiotics")
    result = norm(
        "audit", SEPSIS[0], log := write("log.csv", text.replace("LacticAcid", "Lactic Acid"))
    )
    assert "`P1` and `P1 ` count as one `Case ID`" in result.stderr
    assert 'is never "LacticAcid" in this table; the nearest is `Lactic Acid`' in result.stderr
    exact = norm("audit", SEPSIS[0], log, "--exact-groups", "--json")
    assert (json.loads(exact.stdout)["cases"], "count as one" in exact.stderr) == (4, False)


def test_the_report_has_cases_a_timeline_and_hashes(write):
    log = write("log.csv", SEPSIS[1].read_text("utf-8").replace("P1", "<b>P1"))
    assert norm("audit", SEPSIS[0], log, "--report", "r.html").exit_code == 1
    page = Path("r.html").read_text("utf-8")
    assert "<b>P1" not in page
    for words in (
        "1 of 3 cases violated",
        "Case ID &lt;b&gt;P1",
        "antibiotics: opened, due at",
        "done at 14:03 (row 9)",
    ):
        assert words in page
    assert hashlib.sha256(Path(log).read_bytes()).hexdigest() in page


def test_an_empty_log_and_other_commands(write):
    empty = write("empty.csv", "order,at,event\n")
    assert (
        norm(
            "audit", SALE[0], empty, "-o", "o.csv", "--duties", "d.csv", "--report", "r.html"
        ).exit_code
        == 0
    )
    situation = "--table", SALE[1], "--row", 7
    assert norm("compile", SALE[0], *situation, "--to", "asp", "-o", "s.lp").exit_code == 0
    shown = subprocess.run(
        [sys.executable, "-m", "clingo", "s.lp"], capture_output=True, text=True
    ).stdout
    for name, ruling in json.loads(norm("status", SALE[0], *situation, "--json").stdout)[
        "norms"
    ].items():
        assert f'status("{name}",{ruling["status"]})' in shown
    assert json.loads(norm("rank", *SALE, "--group", "order", "--json").stdout)["best"] == [
        "A",
        "C",
        "D",
    ]
    unmet = [{"order": "A", "at": day(0), "event": "signed"}]
    assert Rulebook.from_file(SALE[0]).scores([unmet, pd.DataFrame(unmet)]).sum(
        axis=1
    ).tolist() == [6, 6]


def test_the_monitor_command():
    lines = [
        {"order": "A", "at": "2026-01-01", "event": "signed", "note": 1},
        {"Order": "B", "at": "2026-01-02", "event": "Signed"},
        {"order": "A", "at": "2025-01-01", "event": "paid"},
        {"order": "A", "at": "2026-02-05", "event": "reminder"},
        {"@advance": "2026-02-10"},
        {"@close": "A"},
        {"@finish": 1},
    ]
    stream = "\n".join([*map(json.dumps, lines), "", "{oops"])
    result = CliRunner().invoke(main, ["monitor", str(SALE[0])], stream, catch_exceptions=False)
    findings = list(map(json.loads, result.stdout.splitlines()))
    assert [(x["line"], x["norm"], x["case"], x.get("due", "")[:10]) for x in findings] == [
        (4, "deliver", "A", "2026-01-31"),
        (4, "penalty", "A", ""),  # it opens in doubt, since line 3 was lost
        (5, "deliver", "B", "2026-02-01"),
        (6, "penalty", "A", "2026-02-14"),
    ]
    for words in (
        "`note` is not an input",
        "line 3: this step",
        "line 7: a command",
        "line 9: it is not JSON",
    ):
        assert words in result.stderr
    assert result.exit_code == 2


LOANS = """
input loan, event: text
input at: time
case loan
clock at
timezone "Europe/Berlin"
norm back: oblige event == "return" within 14 days when event == "lend"
norm fine: oblige event == "pay" within 7 days when violated(back)
"""


@pytest.mark.parametrize("slips", [0, 1])
@pytest.mark.parametrize("newest_first", [False, True])
def test_a_few_wrong_times_do_not_turn_a_logs_ties_round(newest_first, slips):
    rows = [(f"L{n}", event, day(n)) for n in range(50) for event in ("lend", "return")]
    rows[41] = ("L20", "return", day(20 - slips))
    log = pd.DataFrame(rows[:: -1 if newest_first else 1], columns=["loan", "event", "at"])
    judge, order = Judge.from_text(LOANS), None
    if newest_first and slips:  # or the loans are newest first, and each one's rows oldest first
        with pytest.raises(TableError, match="does not show clearly"):
            judge.summarise(log, closed=True)
        order = "newest-first"
    summary = judge.summarise(log, closed=True, order=order)
    assert (summary.newest_first, summary.duties["back"]["complied"]) == (newest_first, 50 - slips)


@pytest.mark.parametrize("deadline", ["14 days", "term", "14 days + 30 minutes"])
@pytest.mark.parametrize("start", ["2026-10-20 10:00", "2026-03-20 10:00"])
def test_a_change_of_the_clocks_makes_nobody_late(deadline, start):
    judge = Judge.from_text(LOANS.replace("14 days", deadline) + "input term: duration")
    log = pd.DataFrame({"loan": "A", "event": ["lend", "return"], "term": timedelta(14)})
    log["at"] = [pd.Timestamp(start), pd.Timestamp(start) + timedelta(14)]
    assert judge.audit(log)["status.back"].tolist() == ["pending", "complied"]
    assert judge.replay(log, 2).verdict["back"].status == "complied"


def test_odd_rows_of_a_log(write):
    rules, log = write("r.norm", LOANS), "loan,event,at\nA,lend,{}\nB,lend,2026-03-16\n"
    ancient = write("old.csv", log.format("0001-01-01"))
    assert (
        norm("audit", rules, ancient, "--now=2026-03-16", "--duties", "duties.csv").exit_code == 1
    )
    row = "--table", write("new.csv", log.format("2026-03-01")), "--row=1"
    assert (
        "Since this step, a duty has opened on 2026-03-15"
        in norm("explain", rules, "fine", *row).stdout
    )
    assert "names the row's case" in refused("explain", rules, "fine", *row, "loan=B")


@pytest.mark.parametrize(
    ("rule", "fix"),
    [
        ("sum(x) > 100", "x 39.5: complied"),
        ("count(late within 5 steps) >= 2", "late false: complied"),
        ("count(late per user) >= 2", "user another: complied"),
    ],
)
def test_a_fix_of_the_step_that_a_term_takes_in(rule, fix, write):
    rules = write("r.norm", f"input x: number\ninput late\ninput user: text\nnorm n: forbid {rule}")
    log = write("log.csv", "x,late,user\n60.5,1,ann\n45.5,1,ann\n")
    assert fix in norm("explain", rules, "n", "--table", log, "--row=2", "--fix").stdout


@pytest.mark.parametrize("slip", ["pay.", "\uff50\uff41\uff59", "pay\0", "<b>Pay</b>", "p ay"])
def test_a_text_that_only_looks_like_a_quoted_one_is_named(write, slip):
    rules = write("a.norm", 'input act: text\nnorm n: forbid act in {"pay", "c", "c++"}')
    events = [{"act": act} for act in ("pay", " PAY", "c++", "paid", slip, slip)]
    lines = "\n".join(map(json.dumps, events))
    audit = norm("audit", rules, write("log.jsonl", lines))
    live = CliRunner().invoke(main, ["monitor", str(rules)], lines)
    for result in (audit, live):
        (warning,) = (line for line in result.stderr.splitlines() if "does not count" in line)
        assert warning.endswith('which does not count as "pay"')
