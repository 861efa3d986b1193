"""What a log leaves open is settled by its own evidence, or refused where a verdict turns on it."""

import json
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from click.testing import CliRunner

from norms_cli.main import main
from reasoner import FactError, Judge, NormError, TableError
from tests.conftest import norm, refused, seeds

HEAD = "input order, event: text\ninput at: time\ncase order\nclock at\n"
APPROVAL = HEAD + 'norm n: oblige once(event == "approve") when event == "pay"'
DEADLINE = HEAD + 'norm n: oblige event == "pay" within 2 days when event == "approve"'
START = datetime(2026, 1, 1)


def frame(rows):
    return pd.DataFrame(rows, columns=["order", "at", "event"])


def monitored(rules, lines, *options):
    text = "\n".join(map(json.dumps, lines))
    return CliRunner().invoke(main, ["monitor", rules, *options], text, catch_exceptions=False)


def same_day_orders(count):
    events = ("approve", "pay")
    return [(f"o{n}", START + timedelta(days=n), event) for n in range(count) for event in events]


@pytest.mark.parametrize(("count", "slips"), [(3, 1), (1000, 2), (1000, 30)])
def test_slips_do_not_reverse_the_other_cases(count, slips):
    slip = [(datetime(2030, 6, 5), "pay"), (datetime(2030, 6, 4), "approve")]
    late = [(f"late{n}", *row) for n in range(slips) for row in slip]
    judge, log = Judge.from_text(APPROVAL), frame(same_day_orders(count) + late)
    assert judge.summarise(frame(same_day_orders(1000) + late[:2])).violating == 0
    with pytest.raises(TableError, match=r"row 2 depends on the order(.|\n)*--order oldest-first"):
        judge.summarise(log)
    assert judge.summarise(log, order="oldest-first").violating == 0


def test_thin_evidence_is_refused_only_where_it_decides_a_verdict(write):
    judge, log = Judge.from_text(APPROVAL), frame(same_day_orders(3)[::-1])
    log.to_csv("log.csv", index=False)
    assert "does not show clearly" in refused("audit", write("r.norm", APPROVAL), "log.csv")
    assert norm("audit", "r.norm", "log.csv", "--order=newest-first").exit_code == 0
    assert (
        "--order=oldest-first" in norm("audit", "r.norm", "log.csv", "--order=oldest-first").stdout
    )
    assert judge.summarise(log.assign(event="pay")).violating == 6
    long = judge.summarise(frame(same_day_orders(30)[::-1]))
    assert (long.violating, long.newest_first) == (0, True)
    with pytest.raises(NormError, match="not an order"):
        judge.audit(log, order="newest")


def random_log(rng):
    """Orders of a few events each, most of them on one day, in one of the usual layouts."""
    rows, stays = [], rng.choice([0.7, 0.95, 1])
    for case in range(rng.choice([2, 3, 6, 25])):
        day = rng.randrange(20)
        for _ in range(rng.randint(1, 4)):
            day += rng.random() > stays
            rows.append((f"o{case}", START + timedelta(days=day), rng.choice(["approve", "pay"])))
    by_time = sorted(rows, key=lambda row: row[1])
    starts = {case: at for case, at, _ in reversed(rows)}
    newest_case_first = sorted(rows, key=lambda row: starts[row[0]], reverse=True)
    shuffled = rng.sample(rows, len(rows))
    return rng.choice([rows, rows[::-1], by_time, by_time[::-1], newest_case_first, shuffled])


def test_changing_one_time_never_changes_another_cases_verdict_in_silence():
    def verdicts(judge, rows):
        try:
            is_quiet = not any("--now" in one for one in judge.summarise(frame(rows)).warnings)
            return judge.audit(frame(rows))["status.n"].tolist() if is_quiet else None
        except TableError as error:
            assert "--order" in error.help or "--now" in error.help  # noqa: PT017
            return None

    judges, compared = list(map(Judge.from_text, (APPROVAL, DEADLINE))), 0
    for seed in seeds(150):
        rng = random.Random(seed)
        judge, rows = rng.choice(judges), random_log(rng)
        before = verdicts(judge, rows)
        for place in rng.sample(range(len(rows)), 2) if before else ():
            case, at, event = rows[place]
            wrong = at + timedelta(days=rng.choice([-400, -30, -1, 1, 30, 400]))
            if after := verdicts(judge, [*rows[:place], (case, wrong, event), *rows[place + 1 :]]):
                compared += 1
                for row, old, new in zip(rows, before, after, strict=True):
                    assert row[0] == case or old == new, seed
    assert compared > 40


def test_a_stray_latest_time_does_not_miss_the_other_cases_duties_in_silence():
    judge, rows = Judge.from_text(DEADLINE), [("a", START, "approve"), ("b", START, "approve")]
    with pytest.raises(TableError, match=r"row 3, at 2062-01-01, is over a year after"):
        judge.audit(frame([*rows, ("c", datetime(2062, 1, 1), "pay")]))
    (warning,) = judge.summarise(frame([*rows, ("c", datetime(2026, 10, 1), "pay")])).warnings
    assert warning.startswith("only the time of row 3 shows that 2 of the other cases' duties")


@pytest.mark.parametrize("seed", seeds(12))
def test_a_log_as_of_now_is_the_log_without_its_later_rows(seed):
    rng, judge = random.Random(seed), Judge.from_text(DEADLINE)
    log = frame(random_log(rng))
    log.index += 100
    now = max(START + timedelta(days=rng.randrange(8, 20)), log["at"].min())
    settings = {"now": now, "order": "oldest-first"}
    earlier = log[log["at"] <= now]
    audit, expected = (judge.audit(one, keep=["event"], **settings) for one in (log, earlier))
    pd.testing.assert_frame_equal(audit.drop(columns="row"), expected.drop(columns="row"))
    assert audit["row"].tolist() == (earlier.index - 99).tolist()
    summary = judge.summarise(log, **settings)
    assert (summary.rows, summary.later_rows) == (len(earlier), len(log) - len(earlier))
    for row in summary.first_violation.values():
        assert judge.replay(log, row, **settings).verdict.violations


def test_every_output_leaves_out_the_later_rows(write):
    rows = [
        ("a", "2026-03-01", "pay"),
        ("b", "2026-01-01", "approve"),
        ("a", "2026-01-09", "approve"),
    ]
    frame(rows).to_csv("log.csv", index=False)
    audit = "audit", write("r.norm", DEADLINE), "log.csv", "--now=2026-01-10"
    result = norm(*audit, "-o", "out.csv", "--duties=duties.csv", "--report=r.html")
    assert "as later than the time given as now: 1 row" in result.stdout
    assert pd.read_csv("out.csv")["row"].tolist() == [2, 3]
    duties = pd.read_csv("duties.csv").set_index("order")
    assert duties[["status", "opened_row"]].T.to_dict("list") == {
        "a": ["pending", 3],
        "b": ["violated", 2],
    }
    explain = "explain", "r.norm", "n", "--table=log.csv", "--now=2026-01-10", "--row=1"
    assert "row 1 is later than `now`" in refused(*explain)
    assert "every row is later" in refused("audit", "r.norm", "log.csv", "--now=2020-01-01")


ALARM = HEAD + 'timezone "America/New_York"\n'
ALARM += 'norm n: oblige event == "answer" within 30 minutes when event == "alarm"'


def night(*steps):
    return [(case, f"2026-11-01 {time}", event) for case, time, event in map(str.split, steps)]


FALL_BACK = night("1 00:50 start", "1 01:50 alarm", "1 01:05 answer", "1 02:10 end")


@pytest.mark.parametrize("rows", [FALL_BACK, FALL_BACK[::-1], FALL_BACK[1:3]])
def test_the_files_order_shows_which_of_two_equal_hours_is_meant(rows):
    assert Judge.from_text(ALARM).summarise(frame(rows)).duties["n"] == {"complied": 1}


def test_the_clocks_may_change_between_any_two_steps_of_the_repeated_hour(write):
    judge, rows = Judge.from_text(ALARM), night("1 01:01 start", "1 01:10 alarm", "1 01:20 answer")
    with pytest.raises(TableError, match="could mean two instants"):
        judge.audit(frame(rows))
    with pytest.raises(NormError, match="could mean two instants"):
        judge.audit(frame(night("1 00:50 alarm")), now="2026-11-01 01:10")
    assert "two instants" in refused(
        "status",
        write("t.norm", 'input at: time\ntimezone "America/New_York"'),
        "at=2026-11-01T01:10",
    )


def test_one_cell_does_not_set_the_order_of_dates_in_silence():
    judge = Judge.from_text(DEADLINE)
    rows = [("a", "03/04/2026", "approve"), ("a", "04/04/2026", "pay"), ("b", "13/04/2026", "")]
    rows = [(case, at, event or "note") for case, at, event in rows]
    (warning,) = judge.summarise(frame(rows)).warnings
    assert warning.startswith("only one cell shows that `at` has the day first")
    assert not judge.summarise(frame([*rows, ("b", "14/04/2026", "note")])).warnings


def test_two_stated_forms_must_not_disagree(write):
    frame([("a", "04/03/2026", "approve"), ("b", "13/04/2026", "pay")]).to_csv("log.csv")
    forms = "--time-format=%m/%d/%Y", "--time-format=%d/%m/%Y"
    assert "another time under each" in refused(
        "audit", write("r.norm", DEADLINE), "log.csv", *forms
    )


def test_a_misspelt_flag_is_not_taken_for_one_that_is_left_out(write):
    rules = write("r.norm", "input deleted\nnorm n: forbid deleted")
    log = write("log.jsonl", '{"deleted": false}\n{"deleted_by": "a"}\n{"delted": true}')
    assert "did you mean `delted`?" in refused("audit", rules, log)


def test_so_does_the_order_of_a_stream(write):
    lines = frame(FALL_BACK).to_dict("records")
    assert monitored(write("r.norm", ALARM), lines).exit_code == 0
    lines = frame(night("1 00:50 alarm", "1 01:05 answer")).to_dict("records")
    assert "could mean two instants" in monitored("r.norm", lines).stderr
    lines = frame(night("1 01:10 alarm", "1 01:20 other", "1 02:00 answer")).to_dict("records")
    assert monitored("r.norm", lines).stderr.count("offset from before the change") == 1


def test_an_hour_that_nothing_settles_is_refused_only_where_it_matters():
    judge = Judge.from_text(ALARM)
    with pytest.raises(TableError, match=r"row 2, column `at`: the clocks of America/New_York"):
        judge.audit(frame(night("1 00:50 alarm", "1 01:05 answer")))
    assert not judge.summarise(frame(night("1 01:10 alarm", "1 03:20 answer"))).warnings
    plain = 'input at, due: time\ntimezone "America/New_York"\nnorm n: forbid at > due'
    table = pd.DataFrame(
        {"at": ["2026-11-01 01:30"] * 2, "due": ["2026-11-02", "2026-11-01T06:00Z"]}
    )
    assert Judge.from_text(plain).summarise(table[:1]).violating == 0
    with pytest.raises(TableError, match="row 2, column `at`: the clocks"):
        Judge.from_text(plain).audit(table)


@pytest.mark.parametrize("seed", seeds(6))
def test_a_busy_log_in_local_time_is_read_as_with_its_offsets(seed):
    rng, zone, rows = random.Random(seed), ZoneInfo("America/New_York"), []
    for case in range(60):
        alarm = datetime(2026, 11, 1, 4, tzinfo=UTC) + timedelta(minutes=rng.randrange(240))
        answer = alarm + timedelta(minutes=rng.randrange(1, 70))
        rows += [(f"c{case}", alarm, "alarm"), (f"c{case}", answer, "answer")]
    rows = sorted(rows, key=lambda row: row[1])[:: -1 if seed % 2 else 1]
    local = [(case, f"{at.astimezone(zone):%Y-%m-%d %H:%M}", event) for case, at, event in rows]
    judge = Judge.from_text(ALARM)
    pd.testing.assert_frame_equal(judge.audit(frame(local)), judge.audit(frame(rows)))


TWO_IDS = [("00AbC", "2026-01-01", "approve"), ("00ABc", "2026-01-02", "pay")]


@pytest.mark.parametrize(
    ("kind", "options", "status"),
    [
        ("text", [], 2),
        ("id", [], 1),
        ("text", ["--exact-groups"], 1),
        ("text", ["--loose-groups"], 0),
    ],
)
def test_two_spellings_of_a_case(write, kind, options, status):
    rules = write(
        "r.norm", DEADLINE.replace("order, event: text", f"order: {kind}\ninput event: text")
    )
    frame(TWO_IDS).to_csv("log.csv", index=False)
    lines = [*frame(TWO_IDS).to_dict("records"), {"@advance": "2026-03-01"}]
    for result in (
        norm("audit", rules, "log.csv", "--now=2026-03-01", *options),
        monitored(rules, lines, *options),
    ):
        assert result.exit_code == status
        assert ("declare `order` as an `id`" in result.stderr) == (status == 2)


def test_padding_is_no_second_spelling_and_closing_needs_the_first():
    rows = [("A", "2026-01-01", "approve"), (" A ", "2026-01-02", "pay")]
    for rules in (DEADLINE, DEADLINE.replace("order, event: text", "order, event: id")):
        assert Judge.from_text(rules).summarise(frame(rows)).duties["n"] == {"complied": 1}
    monitor = Judge.from_text(DEADLINE).monitor()
    monitor(frame(rows).iloc[0].to_dict())
    with pytest.raises(FactError, match="differ only in letter case"):
        monitor.close("a")
    assert len(monitor.close("A ")) == 1


@pytest.mark.parametrize("cell", ["['o1', 'o2']", '["o1"]', "[]", "{o1, o2}", ["o1", "o2"]])
def test_a_list_of_objects_is_not_one_case(cell):
    with pytest.raises(TableError, match="one row for each object"):
        Judge.from_text(DEADLINE).audit(frame([("[7]", START, "pay"), (cell, START, "pay")]))


def test_a_clock_that_counts_from_1970_is_no_duration():
    rules = DEADLINE.replace("at: time", "at: number")
    log = frame([("a", 1_768_316_700, "approve"), ("b", 1_768_919_700, "pay")])
    cure = r"`clock 1970-01-01 \+ at \* 1 second`"
    with pytest.raises(NormError, match=cure):
        Judge.from_text(rules)
    with pytest.raises(TableError, match=cure):
        Judge.from_text(DEADLINE).audit(log)
    judge = Judge.from_text(rules.replace("clock at", "clock at * 1 second"))
    for call in (lambda: judge.audit(log), lambda: judge.monitor()(log.iloc[0].to_dict())):
        with pytest.raises(NormError, match=f"over 30 years(.|\n)*{cure}"):
            call()
    judge = Judge.from_text(rules.replace("clock at", "clock 1970-01-01 + at * 1 second"))
    assert judge.summarise(log).duties["n"] == {"violated": 1}
