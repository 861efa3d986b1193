import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import EXAMPLES, PARKED, TAXI, norm, refused

LOG = EXAMPLES / "taxi_log.csv"
WORDS = [name if value is True else f"{name}={value}" for name, value in PARKED.items()]


def document(*arguments):
    def no_constants(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(norm(*arguments, "--json").stdout, parse_constant=no_constants)


def test_status_is_the_verdict_from_any_source_of_facts(taxi, write):
    facts = write("facts.json", "\ufeff" + json.dumps(PARKED | {"speed": 99}))
    for source in (WORDS, ["--facts", facts, "speed=0"], ["--table", LOG, "--row", 4]):
        assert document("status", TAXI, *source) == taxi(PARKED).to_dict()


def test_exit_statuses():
    assert norm("status", TAXI, *WORDS).exit_code == 1
    assert norm("status", TAXI, *WORDS, "--override", "no_stopping=off").exit_code == 0
    assert norm("explain", TAXI, "no_stopping", *WORDS).exit_code == 1
    assert norm("explain", TAXI, "taxi", *WORDS).exit_code == 0
    assert norm("audit", TAXI, LOG).exit_code == 1


def test_a_missing_reading_is_marked_in_every_output(write):
    rules = write("a.norm", "optional input alt: number\nnorm low: forbid alt > 120")
    log = write("log.csv", "id,alt\n1,?\n2,100\n")
    assert "complied (unknown)" in norm("status", rules, "alt=?").stdout
    assert document("status", rules)["norms"]["low"]["unknown"]
    assert "unknown" in norm("explain", rules, "low").stdout
    assert "complied, unknown" in norm("compile", rules, "--to", "dot").stdout
    assert norm("audit", rules, log).stdout.startswith("norm  violated  complied  in doubt")
    assert document("audit", rules, log, "-o", "out.csv")["unknown"] == {"low": 1}
    assert list(pd.read_csv("out.csv")["unknown.low"]) == [True, False]


def test_an_infinite_cost_is_still_json(write):
    rules = write("a.norm", "input x: number\nnorm n: forbid x > 0 by x")
    assert document("status", rules, "x=inf")["cost"] == float("inf")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status", "gone.norm"], "cannot read `gone.norm`: no such file"),
        (["status", EXAMPLES], "is a directory"),
        (["status", TAXI], "no value is given for `speed`, `limit`"),
        (["status", TAXI, *WORDS, "stoped"], "did you mean `stopped`?"),
        (["status", TAXI, "speed"], "give it as `speed=VALUE`"),
        (["status", TAXI, "speed=1,5"], "`speed` is a number, but it is given `1,5`"),
        (["status", TAXI, "stopped=maybe"], "`stopped` is a flag, but it is given `maybe`"),
        (["status", TAXI, *WORDS, "speed=70"], "`speed` is given twice"),
        (["status", TAXI, *WORDS, "--override", "no_stopping"], "write `no_stopping=on`"),
        (["status", TAXI, "--facts", LOG], "is not JSON"),
        (["status", TAXI, "--table", LOG], "--table and --row go together"),
        (["status", TAXI, "--table", LOG, "--row", 13], "there is no row 13: the table has 12"),
        (["explain", TAXI, "taxy", *WORDS], "did you mean `taxi`?"),
        (["explain", TAXI, "taxi", *WORDS, "--graph", "out.gif"], "`.svg`, `.png`"),
        (["audit", TAXI, "gone.csv"], "gone.csv: cannot read the file: no such file"),
        (["audit", TAXI, TAXI, "-o", "out.csv"], "no column is named"),
        (["audit", TAXI, LOG, "-o", "no/out.csv"], "cannot write `no/out.csv`"),
        (["audit", TAXI, LOG, "-o", "out.csv", "--keep", "tiem"], "did you mean `time`?"),
        (["audit", TAXI, LOG, "--encoding", "klingon"], "`klingon` is not a text encoding"),
        (["compile", TAXI, "--to", "asp", "-o", "out.lp"], "no value is given"),
        (["test", TAXI, "gone.norm"], "cannot read `gone.norm`"),
        (["check", TAXI, LOG], "taxi_log.csv:1:5: error"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_output(arguments, message, write):
    assert message in refused(*arguments)
    assert not list(Path().iterdir())


def test_an_input_is_never_overwritten(write):
    log = write("log.csv", LOG.read_bytes())
    assert "would be lost" in refused("audit", TAXI, log, "-o", "./log.csv")
    assert Path(log).read_bytes() == LOG.read_bytes()


def test_a_missing_extra_gives_the_install_command(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert 'pip install ".[graph]"' in refused("explain", TAXI, "taxi", *WORDS, "--graph", "a.svg")


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        (".csv", pd.read_csv),
        (".tsv", pd.read_table),
        (".jsonl", lambda path: pd.read_json(path, lines=True, dtype=False)),
        (".parquet", pd.read_parquet),
        (".xlsx", pd.read_excel),
    ],
)
def test_audit_writes_what_the_library_returns(suffix, read, taxi, write):
    summary = document("audit", TAXI, LOG, "-o", f"out{suffix}", "--arguments", "--keep", "time")
    expected = taxi.audit(pd.read_csv(LOG), arguments=True, keep=["time"])
    found = read(f"out{suffix}").replace({float("nan"): None})
    assert found.to_dict("list") == expected.to_dict("list")
    assert (summary["rows"], summary["cost"]) == (12, 5)
    assert summary["norms"]["no_speeding"] == {"violated": 2, "complied": 8, "defeated": 2}
    assert summary["first_violation"] == {"no_speeding": 7, "no_stopping": 4}


def test_check_lists_added_attacks_and_gives_errors_as_json(write):
    fence = EXAMPLES / "classics" / "cottage_fence.norm"
    assert "permission `seaside` attacks `no_fence`" in norm("check", fence).stdout
    report = document("check", fence, write("bad.norm", "\nnorm n: forbid a"))
    assert not report["ok"]
    assert report["files"][str(fence)]["added_attacks"] == [["seaside", "no_fence"]]
    (error,) = report["files"]["bad.norm"]["diagnostics"]
    assert (error["line"], error["column"]) == (2, 16)


TESTED = """
    input a, b
    optional input x: number
    a counts as seen
    norm n: forbid seen weight 0.1
    norm unwatched: forbid a weight 0.2
    argument raised when b
    argument never when x > 1
    argument aside when b
    raised attacks n
    never attacks n
    aside attacks never
    test "right" { given a, b = true, x = unknown \n expect n defeated, n out, seen true }
"""


def test_test_reports_what_no_test_exercises(write):
    report = document("test", write("a.norm", TESTED))
    assert (report["passed"], report["failed"]) == (1, [])
    assert report["unexercised"] == {"a.norm": ["unwatched", "never", "aside"]}


@pytest.mark.parametrize(
    ("expectation", "found"),
    [
        ("n complied", "violated"),
        ("raised in", "absent"),
        ("seen false", "true"),
        ("cost = 1", "0.3"),
    ],
)
def test_each_kind_of_expectation_can_fail(expectation, found, write):
    rules = write(
        "a.norm", TESTED + f'test "wrong" {{ given a \n expect cost = 0.3, {expectation} }}'
    )
    assert norm("test", rules).exit_code == 1
    (failure,) = document("test", rules)["failed"]
    assert (failure["name"], failure["facts"]) == ("wrong", {"a": True})
    assert [one["found"] for one in failure["unmet"]] == [found]


def test_a_test_that_cannot_run_is_an_error(write):
    rules = write("a.norm", 'input x: number\nnorm n: forbid x > 1\ntest "t" { expect n complied }')
    assert "a.norm:3:6: error: no value is given for `x`" in refused("test", rules)


def test_a_compiled_program_runs_under_plain_clingo_whatever_its_names(write):
    name = 'é"). :- a. %*\\'
    rules = write("a.norm", f"input `{name}`, `%*`\nnorm `{name}`: forbid `{name}` or `%*`")
    assert norm("compile", rules, name, "--to", "asp", "-o", "out.lp").exit_code == 0
    result = subprocess.run([sys.executable, "-m", "clingo", "out.lp", "0"], capture_output=True)
    assert 'status("é\\"). :- a. %*\\\\",violated)\nSATISFIABLE' in result.stdout.decode()
    assert result.stderr == b""


def test_status_loads_no_heavy_package():
    command = [sys.executable, "-X", "importtime", "-m", "norms_cli", "status", TAXI, *WORDS]
    imported = set(subprocess.run(command, capture_output=True, text=True).stderr.split())
    assert "clingo" in imported
    assert not imported & {"numpy", "pandas", "rich", "gymnasium"}
