import json
import os
import signal
import subprocess
import sys
import time

import pytest

from reasoner import Framework
from tests.conftest import EXAMPLES, PARKED, TAXI, norm, pigeonhole, refused

APX = "arg(a). arg(b). arg(c). arg(d). att(a,b). att(b,c). att(d,d)."
I23 = "p af 4\n1 2\n2 3\n4 4\n"


@pytest.mark.parametrize(
    ("query", "for_apx", "for_i23"),
    [
        ("SE-PR", "[a,c]", "w 1 3"),
        ("SE-ST", "NO", "NO"),
        ("EE-CO", "[[a,c]]", "[[1,3]]"),
        ("EE-ST", "[]", "[]"),
        ("CE-SST", "1", "1"),
        ("DC-CO c", "YES", "YES\nw 1 3"),
        ("DC-CO b", "NO", "NO"),
        ("DS-PR b", "NO", "NO\nw 1 3"),
        ("DS-ST b", "YES", "YES"),
    ],
)
def test_answers_in_iccmas_forms(query, for_apx, for_i23, write, capfd):
    task, _, name = query.partition(" ")
    number = str("abcd".index(name) + 1)
    for path, argument, expected in (
        (write("f.apx", APX), name or "a", for_apx),
        (write("f.af", I23), number, for_i23),
    ):
        options = ("-p", task, "-f", path, "-fo", path[2:], "-a", argument)
        result = norm("solve", *options)
        assert (result.exit_code, result.output) == (0, expected + "\n")
        assert norm("verify", *options, write("answer", expected)).output == "correct\n"
    assert capfd.readouterr() == ("", "")


def test_the_rest_of_iccmas_interface():
    problems = norm("solve", "--problems").stdout.strip()
    assert problems.startswith("[DC-GR,DC-CO,")
    assert len(set(problems[1:-1].split(","))) == 35
    assert norm("solve").stdout.startswith("normkit 0.")


def test_json_and_a_count_of_many_digits(write):
    result = norm("solve", "-p", "DC-ID", "-f", write("f.apx", APX), "-a", "c", "--json")
    assert json.loads(result.stdout)["witness"] == ["a", "c"]
    pairs = "".join(f"{i} {i + 1}\n{i + 1} {i}\n" for i in range(1, 20_000, 2))
    options = ("-p", "CE-CO", "-f", write("many.af", f"p af 20000\n{pairs}"))
    count = norm("solve", *options).stdout.strip()
    assert (len(count), int(count[-9:])) == (4772, 3**10_000 % 10**9)
    assert norm("verify", *options, write("answer", count)).exit_code == 0


def test_a_wrong_answer_is_a_finding_and_an_unreadable_one_bad_input(write):
    options = ("verify", "-p", "SE-PR", "-f", write("f.apx", APX))
    result = norm(*options, write("answer", "[a]"))
    assert result.exit_code == 1
    assert result.stdout == "wrong: {a} is not preferred: it leaves out `c`, which it defends\n"
    assert "not closed" in refused(*options, write("answer", "[a"))
    assert "the answer is empty" in refused(*options, "-")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-p", "EE-XX"], "`EE-XX` is not a task"),
        (["-p", "DC-PR"], "name it with `-a`"),
        (["-p", "DC-PR", "-a", "z"], "no argument is named `z`"),
        (["-p", "DC-PR", "-a", "z", "--time-limit", 60], "no argument is named `z`"),
        (["-p", "SE-PR", "-fo", "tgf"], "f.apx:1: the file ends with no `#` line"),
        (["-p", "SE-PR", "--time-limit", 0], "positive number of seconds"),
    ],
)
def test_bad_input(options, message, write):
    assert message in refused("solve", "-f", write("f.apx", APX), *options)


@pytest.fixture
def hard(write):
    return write("hard.apx", Framework(*pigeonhole(14)).to_text("apx"))


def test_a_search_cut_short_exits_3_and_prints_nothing(hard, write):
    for command in (["solve"], ["verify", write("answer", "[]")]):
        result = norm(*command, "-p", "EE-ST", "-f", hard, "--time-limit", 0.5)
        assert (result.exit_code, result.stdout) == (3, "")
        assert "no answer within the time limit" in result.stderr


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(
    ("limit", "sent", "status"),
    [
        ([], signal.SIGINT, 130),
        (["--time-limit", "600"], signal.SIGINT, 130),
        (["--time-limit", "600"], signal.SIGTERM, -signal.SIGTERM),
    ],
)
def test_a_signal_ends_the_search_and_its_worker(limit, sent, status, hard):
    command = [sys.executable, "-m", "norms_cli", "solve", "-p", "SE-ST", "-f", hard, *limit]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        time.sleep(2)
        process.send_signal(sent)
        # The worker shares standard error, so this returns only once it has ended too.
        assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == status


def test_another_solver_can_confirm_a_verdict(write):
    words = [name if value is True else f"{name}={value}" for name, value in PARKED.items()]
    for format in ("apx", "tgf"):
        norm("compile", TAXI, *words, "--to", format, "-o", f"f.{format}")
        answer = norm("solve", "-p", "SE-GR", "-f", f"f.{format}").stdout
        assert answer == "[no_speeding,no_stopping,parking_near,in_city]\n"
    assert "# 2 no_stopping\n" in norm("compile", TAXI, *words, "--to", "i23").stdout


def test_supports_are_refused_only_where_they_count(write):
    rules = write("a.norm", "input a\nargument r when a\nargument q\nr supports q")
    assert norm("compile", rules, "--to", "apx").stdout == "arg(q).\n"
    assert "`r` supports `q` here, at a.norm:4:12" in refused("compile", rules, "a", "--to", "apx")
    assert "a.norm:4:3: error: `supports` has no" in refused(
        "check", rules, "--semantics=preferred"
    )


def test_semantics_on_the_command_line(write):
    rules = EXAMPLES / "classics" / "floating.norm"
    assert norm("test", rules).exit_code == 0
    assert norm("test", rules, "--semantics", "grounded").exit_code == 1
    log = write("log.csv", "stole,witness_a,witness_b\n1,1,1\n")
    for command in (["status", rules, "--table", log, "--row", 1], ["audit", rules, log]):
        assert norm(*command).exit_code == 1
        assert norm(*command, "--semantics", "grounded").exit_code == 3
