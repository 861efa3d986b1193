"""`norm monitor` and `norm audit` as processes: killed, run twice at once, and on a cluster."""

import json
import subprocess
import sys
from threading import Timer

import pytest
from click.testing import CliRunner
from distributed import LocalCluster

from norms_cli.main import main
from tests.reasoner.audit.test_split import DELIVER, HEAD, orders, write_folder

NORM = [sys.executable, "-m", "norms_cli"]
SIGNED = {"order": "A", "event": "signed", "customer": "c", "at": "2026-01-01", "amount": 1}


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules.norm").write_text(HEAD + "case order\n" + DELIVER)
    return tmp_path / "rules.norm"


def norm(*words, events=()):
    lines = "".join(json.dumps(event) + "\n" for event in events)
    return CliRunner().invoke(main, list(map(str, words)), lines, catch_exceptions=False)


def test_a_killed_monitor_keeps_its_duties_and_a_second_is_refused(rules, tmp_path):
    words = ["monitor", rules, "--state", tmp_path / "state"]
    events = [SIGNED, SIGNED | {"order": "B"}, {"@close": "B"}]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([*NORM, *words], **pipes) as first:
        (watchdog := Timer(60, first.kill)).start()
        print(*map(json.dumps, events), sep="\n", file=first.stdin)
        found = json.loads(first.stdout.readline())  # while the input is still open
        second = norm(*words)
        first.kill()
        watchdog.cancel()
    assert (second.exit_code, "another monitor is using" in second.stderr) == (2, True)

    events.append({"@advance": "2026-02-01"})
    again = norm(*words, events=events)
    *repeats, new = map(json.loads, again.stdout.splitlines())
    assert repeats in ([], [found])
    assert (again.exit_code, new["case"], new["unknown"], new["line"]) == (1, "A", False, 4)
    once_more = norm(*words, events=events)
    assert (once_more.exit_code, once_more.stdout) == (0, "")
    assert "taken before: 4" in once_more.stderr


def test_edited_rules_and_held_events(rules, tmp_path):
    words = ["monitor", rules, "--state", tmp_path / "state", "--lateness", "5m"]
    assert "held back for the next run, or for --flush: 1" in norm(*words, events=[SIGNED]).stderr
    assert "still open at the end of the input: 1" in norm(*words, "--flush").stderr
    rules.write_text(rules.read_text().replace("norm deliver", "norm ship"))
    assert "`deliver` has 1 open duty" in norm(*words).stderr
    result = norm(*words, "--drop", "deliver")
    assert "Began `ship`\n  Dropped `deliver`, with 1 open duty" in result.stderr
    assert result.exit_code == 0


def test_each_command_takes_a_folder_or_several_files(rules, tmp_path):
    folder = write_folder(tmp_path / "log", orders(0).sort_values("at"))
    files = sorted(folder.iterdir())
    for words in (
        ["audit", rules],
        ["diff", rules, rules],
        ["rank", rules],
        ["learn", "--target", "event", "--ignore", "at"],
    ):
        one, several = norm(*words, folder), norm(*words, *files)
        assert one.exit_code == several.exit_code != 2, one.stderr
        assert len(one.stdout) > 50
    tables = [word for file in files for word in ("--table", file)]
    explained = [
        norm("explain", rules, "deliver", "--row", 50, *x) for x in (tables, ["--table", folder])
    ]
    assert explained[0].stdout == explained[1].stdout != ""


def test_an_audit_on_a_cluster(rules, tmp_path, monkeypatch):
    monkeypatch.setattr("reasoner.audit.split.split_log._CHUNKS_A_SHARD", 2**-13)
    folder, results = write_folder(tmp_path / "log", orders(0).sort_values("at")), []
    with LocalCluster(n_workers=2, processes=False, protocol="tcp", dashboard_address=None) as dask:
        for options in [], ["--scheduler", dask.scheduler_address, "--scratch", tmp_path]:
            result = norm("audit", rules, folder, "-o", tmp_path / "out.csv", *options)
            results.append((result.exit_code, result.stdout, (tmp_path / "out.csv").read_bytes()))
    assert results[0] == results[1]
    assert results[0][0] == 1
    assert not list(tmp_path.glob("normkit-*"))
    assert (
        "do not go together" in norm("audit", rules, folder, "--jobs", 2, "--scheduler", "x").stderr
    )
