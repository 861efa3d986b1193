"""Streams: late, repeated and refused events, and a state that outlasts its process."""

import json
import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import timedelta
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest

from reasoner import Judge, NormError
from reasoner.history.stream import event_stream
from reasoner.history.stream.lines import MAX_LINE, batches_of
from tests.conftest import seeds
from tests.random_histories import START, as_facts, random_log, random_timed_model, to_text

RULES = """input order, event: text\ninput at: time\ncase order\nclock at
norm deliver: oblige event == "delivered" within 30 days when event == "signed"
"""
JUDGE, LATER = Judge.from_text(RULES), {"@advance": "2026-06-01"}


def event(at, name, order="A", **more):
    return {"order": order, "at": f"2026-01-{at}", "event": name, **more}


def brief(findings):
    return [(x["case"], x["status"], x["unknown"]) for x in findings]


def crash(stream):
    """Leave the state as a process that was killed would."""
    stream._abandon()


def jumbled(rows, lateness, rng):
    """Each row is delayed by up to the lateness. Rows with equal times keep their order."""
    delays = {row["t"]: rng.uniform(0, lateness) for row in rows}
    return sorted(rows, key=lambda row: row["t"] + delays[row["t"]])


@pytest.mark.parametrize("seed", seeds(8))
def test_a_jumbled_stream_with_repeats_and_restarts_gives_the_audits_findings(seed, tmp_path):
    model, rng = random_timed_model(seed), random.Random(seed)
    rows, judge = random_log(model, seed), Judge.from_text(to_text(model))
    frame = pd.DataFrame(map(as_facts, rows), dtype=object)
    summary = judge.summarise(frame, loose_groups=True)
    events = [as_facts(row) | {"n": n} for n, row in enumerate(jumbled(rows, 5, rng))]
    for _ in range(5):
        place = rng.randrange(len(events))
        events.insert(rng.randint(place + 1, len(events)), events[place])
    events.append({"@advance": START + timedelta(seconds=rows[-1]["t"])})

    settings, found = {"id": "n", "lateness": "5s", "loose_groups": True}, {}
    with judge.stream(**settings) as stream:
        whole = stream.take(events) + stream.flush()
    for end in sorted(rng.sample(range(len(events)), 3)):
        stream = judge.stream(tmp_path / "state", **settings)
        findings = stream.take(events[:end])
        if is_delivered := rng.random() < 0.5:
            found |= {finding["id"]: finding for finding in findings}
        stream.close() if is_delivered and rng.random() < 0.5 else crash(stream)
    with judge.stream(tmp_path / "state", **settings) as stream:
        found |= {finding["id"]: finding for finding in stream.take(events) + stream.flush()}
    assert found == {finding["id"]: finding for finding in whole}

    costs = Counter()
    for finding in whole:
        costs[finding["norm"]] += finding["cost"]
    assert {name: costs[name] for name in model.norms} == pytest.approx(summary.costs)
    with judge.stream(tmp_path / "state", **settings) as stream:
        assert stream.take(events) + stream.flush() == []
        assert stream.repeated == len(events)


LATE = [event("01", "signed"), event("10T10:00:01", "note"), event("10T10:00:00", "delivered")]


def test_an_event_one_second_late():
    with JUDGE.stream(lateness=timedelta(minutes=1)) as stream:
        assert stream.take([*LATE, LATER]) + stream.flush() == []
    refusals = []
    with JUDGE.stream(refuse=refusals.append) as stream:
        findings = stream.take([event("01", "signed", "B"), *LATE, LATER])
    assert brief(findings) == [("B", "violated", False), ("A", "violated", True)]
    assert [error.message[:18] for error in refusals] == ["line 4: this step,"]


@pytest.mark.parametrize("lateness", [None, "9 days"])
@pytest.mark.parametrize(
    ("line", "doubts"),
    [
        ('{"order": "A", "at": "2026-01-0', {"A", "B"}),
        ('{"at": "2026-01-05", "event": "delivered"}', {"A", "B"}),
        (json.dumps(event("05", "delivered") | {"at": "2962-01-05"}), {"A"}),
        (json.dumps(event("32", "delivered")), {"A"}),
        (json.dumps(event("05", "delivered", "a")), {"A"}),
        ('{"@advance": "soon"}', set()),
    ],
)
def test_an_event_that_cannot_be_taken_leaves_duties_in_doubt(line, doubts, lateness):
    events = [event("01", "signed"), event("01", "signed", "B"), line, event("06", "signed", "C")]
    with JUDGE.stream(lateness=lateness) as stream, pytest.warns(UserWarning, match="line 3: "):
        findings = stream.take([*events, LATER]) + stream.flush()
    assert sorted(brief(findings)) == [(case, "violated", case in doubts) for case in "ABC"]


def test_the_doubt_of_a_lost_event_reaches_the_norms_that_test_a_duty():
    rules = RULES + 'norm again: forbid event == "signed" and once(violated(deliver))'
    with Judge.from_text(rules).stream(refuse=lambda error: None) as stream:
        stream.take(LATE)
        findings = stream.take(event("01", "signed") | {"at": "2026-03-01"})
    assert [(x["norm"], x["unknown"]) for x in findings] == [("deliver", True), ("again", True)]


def test_ids():
    refusals, signed = [], event("01", "signed", n=1)
    with JUDGE.stream(id="n", refuse=refusals.append) as stream:
        stream.take([signed, signed, signed | {"n": "1"}, signed | {"n": 1.0}, signed | {"n": 2}])
        assert (len(stream.monitor.duties), stream.repeated) == (2, 3)
        stream.take([event("32", "signed", "B", n=3), event("02", "signed", "B", n=3)])
        assert len(stream.monitor.duties) == 3
        stream.take(event("03", "signed", "C"))
    assert refusals[-1].message.startswith("line 8: it has no text or number as its `n`")


@pytest.mark.parametrize("line", [{"@close": "A"}, {"@close": None}, "{oops", event("02", "note")])
@pytest.mark.parametrize("stops_before_it", [False, True])
def test_a_line_with_no_id_is_not_taken_again_from_the_middle(line, stops_before_it, tmp_path):
    events = [event("01", "note", "Z", n=0), event("01", "note", n=1), line]
    events.append(event("03", "signed", n=2))
    for some in [events[:2], events[2:]] if stops_before_it else [events]:
        with JUDGE.stream(tmp_path / "state", id="n", refuse=lambda error: None) as stream:
            stream.take(some)
    with JUDGE.stream(tmp_path / "state", id="n") as stream:
        assert stream.take([*events[1:], event("04", "delivered", n=3), LATER]) == []


def test_mended_rules_take_an_event_that_was_refused(tmp_path):
    events = [event("01", "signed", "B", n=1), event("02", "sent", n=2)]
    strict = Judge.from_text(RULES + 'assume event != "sent"')
    with strict.stream(tmp_path / "state", id="n", refuse=lambda error: None) as stream:
        stream.take(events)
    with JUDGE.stream(tmp_path / "state", id="n") as stream:
        stream.take(events)
        assert (stream.repeated, stream.monitor.cases) == (1, 2)


def test_two_runs_with_no_state_give_other_findings_other_ids():
    judge, ids = Judge.from_text(RULES + 'norm n: forbid event == "note"'), set()
    for day in ("01", "02"):
        with judge.stream() as stream:
            ids |= {
                finding["id"] for finding in stream.take(json.dumps(event(day, "note")).encode())
            }
    assert len(ids) == 2


def test_a_wrong_first_time_does_not_end_the_lateness():
    refusals, far = [], event("01", "note", "B") | {"at": "2962-01-01"}
    with JUDGE.stream(lateness="1m", refuse=refusals.append) as stream:
        assert stream.take([far, *LATE, LATER]) + stream.flush() == []
        stream.take(event("05", "note"))
    assert "over a year after the real time" in refusals[0].message
    assert "behind line 5" in refusals[1].help


def test_held_events_are_not_dropped_in_silence():
    with pytest.warns(UserWarning, match="1 line held"), JUDGE.stream(lateness="1m") as stream:
        stream.take(event("01", "signed"))


def test_commands_keep_their_place_among_events_that_are_held_back():
    events = [event("01", "signed"), event("03", "note"), {"@close": "A"}, event("02", "delivered")]
    warnings = []
    with JUDGE.stream(lateness="5 days", warn=warnings.append) as stream:
        assert stream.take([*events, {"@close": "Z"}, event("04", "signed", "B")]) == []
        assert stream.held == 6
        assert brief(stream.take({"@close": None})) == [("B", "violated", False)]
    assert warnings == ["line 5: no open case is named `Z`, so nothing is closed"]


def test_an_input_that_is_fed_again_needs_no_ids(tmp_path):
    first = [event("01", "signed"), event("01", "signed"), {"@close": "A"}, event("02", "signed")]
    second = [event("03", "signed", "B"), {"@close": "B"}]
    counts = []
    for events in first[:2], first, second, first, second, first + second, [{"@close": "A"}]:
        with JUDGE.stream(tmp_path / "state") as stream:
            counts.append(len(stream.take(events)))
    assert counts == [0, 2, 1, 0, 0, 0, 1]


def test_without_a_clock_or_ids_each_line_is_new(tmp_path):
    judge, counts = Judge.from_text("input a\nnorm n: forbid count(a) > 1"), []
    for _ in range(2):
        with judge.stream(tmp_path / "state") as stream:
            counts.append(len(stream.take({"a": True})))
    assert counts == [0, 1]


@pytest.mark.parametrize("comes_whole", [True, False])
def test_an_input_that_ends_in_the_middle_of_a_line(tmp_path, comes_whole):
    line = json.dumps(event("05", "note"))
    with JUDGE.stream(tmp_path / "state") as stream:
        stream.take(event("01", "signed"))
        with pytest.warns(UserWarning, match="line 2: the input ends in the middle of it"):
            stream.take_last(line[:20])
    with JUDGE.stream(tmp_path / "state") as stream:
        findings = stream.take([event("01", "signed"), *[line] * comes_whole, LATER])
    assert brief(findings) == [("A", "violated", not comes_whole)]


def test_findings_come_again_until_they_are_known_to_have_arrived(tmp_path):
    stream = JUDGE.stream(tmp_path / "state")
    findings = stream.take([event("01", "signed"), LATER])
    crash(stream)
    with pytest.raises(BrokenPipeError), JUDGE.stream(tmp_path / "state") as stream:  # noqa: PT012
        assert stream.take() == findings != []
        raise BrokenPipeError
    stream = JUDGE.stream(tmp_path / "state")
    assert stream.take() == findings
    stream.confirm()
    crash(stream)
    with JUDGE.stream(tmp_path / "state") as stream:
        assert stream.take() == []


def test_a_full_disk_loses_nothing(tmp_path):
    events = [event("01", "signed", str(number)) for number in range(2000)]
    stream = JUDGE.stream(tmp_path / "state")
    stream.take(events[:10])
    stream._store.database.execute("PRAGMA max_page_count = 20")
    with pytest.raises(NormError, match=r"cannot write .* disk is full"):
        stream.take([*events[10:], LATER])
    with pytest.raises(NormError, match="is closed"):
        stream.take(LATER)
    with JUDGE.stream(tmp_path / "state") as stream:
        assert len(stream.monitor.duties) == 10
        assert len(stream.take([*events, LATER])) == 2000


@pytest.mark.parametrize("snapshots", [False, True])
def test_a_torn_last_write_loses_nothing(tmp_path, monkeypatch, snapshots):
    if snapshots:
        monkeypatch.setattr(event_stream, "_LEAST_JOURNAL_SECONDS", 0)
        monkeypatch.setattr(event_stream, "_JOURNAL_OVER_SNAPSHOT", 0)
    events = [*(event("01", "signed", case) for case in "ABC"), LATER]
    with JUDGE.stream(tmp_path / "state") as stream:
        stream.take(events[:2])
        before = (tmp_path / "state-wal").stat().st_size
        findings = stream.take(events[2:])
        database, log = ((tmp_path / name).read_bytes() for name in ("state", "state-wal"))
    for end in range(before, len(log) + 1, (len(log) - before) // 8):
        (tmp_path / f"{end}").write_bytes(database)
        (tmp_path / f"{end}-wal").write_bytes(log[:end])
        with JUDGE.stream(tmp_path / f"{end}") as stream:
            assert stream.take(events) == findings


def test_edited_rules_with_a_journal_and_held_events(tmp_path):
    stream = JUDGE.stream(tmp_path / "state", lateness="2 days")
    stream.take([event("01", "signed"), event("09", "signed", "B")])
    crash(stream)
    with pytest.raises(NormError, match="`deliver` has 1 open duty"):
        Judge.from_text(RULES.replace("deliver:", "ship:")).stream(tmp_path / "state")
    with Judge.from_text(RULES.replace("30", "10")).stream(tmp_path / "state") as stream:
        assert stream.monitor.upgrade.kept == ["deliver"]
        dues = [(x["case"], x["due"][:10]) for x in stream.take(LATER)]
    assert dues == [("B", "2026-01-19"), ("A", "2026-01-31")]


def test_what_is_no_state_of_its_own_is_refused_and_left_alone(tmp_path):
    with JUDGE.stream(tmp_path / "state"), pytest.raises(NormError, match="another monitor"):
        JUDGE.stream(tmp_path / "state")
    (tmp_path / "text").write_text(RULES * 9)
    with closing(sqlite3.connect(tmp_path / "other")) as other:
        other.execute("CREATE TABLE own (x)")
    with closing(sqlite3.connect(tmp_path / "state")) as state:
        state.execute("PRAGMA user_version = 2")
    for name, message in ("text", "is not a"), ("other", "is not a"), ("state", "later normkit"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(NormError, match=message):
            JUDGE.stream(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_a_state_of_format_1_opens(tmp_path):
    shutil.copy(Path(__file__).with_name("state_format_1.sqlite"), tmp_path / "state")
    with JUDGE.stream(tmp_path / "state", id="n") as stream:
        findings = stream.take([event("02", "signed", "B", n=2), LATER])
        assert ([x["case"] for x in findings], stream.repeated) == (["A", "B", "C"], 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lateness": "soon"}, "is not a lateness"),
        ({"lateness": timedelta(-1)}, "is not a lateness"),
        ({"drop": "deliver"}, "only with `--state`"),
        ({"dates": "us"}, "not an order of dates"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(NormError, match=message):
        JUDGE.stream(**settings)


def test_lines_with_any_ends_and_one_that_is_too_long():
    batches = list(batches_of(BytesIO(b"\xef\xbb\xbfa\r\nb\rc\n" + b"x" * 2**23 + b"\nd")))
    lines = [line for batch in batches for line in batch.lines]
    assert (lines[:3], batches[-1].unfinished) == (["a", "b", "c"], "d")
    assert MAX_LINE < len(lines[3]) <= 2 * MAX_LINE + 1
