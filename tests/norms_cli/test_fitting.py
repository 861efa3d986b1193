import random
import shlex

import pytest

from norms_cli.fitting import table_lines
from norms_cli.main import COMMANDS
from norms_dsl.diagnostics import width
from tests.conftest import EXAMPLES, TAXI, norm, seeds


@pytest.mark.parametrize("seed", seeds(30))
def test_a_table_fits_and_keeps_every_word(seed):
    rng = random.Random(seed)
    columns, numeric = rng.randint(1, 14), set()
    numeric.update(place for place in range(1, columns) if rng.random() < 0.7)

    def words(most):
        return " ".join(f"w{rng.randrange(10**6)}" for _ in range(rng.randint(1, most)))

    rows = [[words(3) for _ in range(columns)]]
    rows += ([words(1 if x in numeric else 9) for x in range(columns)] for _ in range(3))
    lines = table_lines(rows, numeric, 80)
    assert max(map(len, lines)) <= 80
    assert set(" ".join(lines).split()) == set(" ".join(map(" ".join, rows)).split())


def test_commands_fit_a_terminal_and_lose_nothing(write, monkeypatch):
    long = write("long.norm", f"input a\nnorm n: forbid {'a and ' * 14}b and a and a and a")
    row = "--table", EXAMPLES / "taxi_log.csv", "--row", 7
    commands = [("check", long), ("explain", TAXI, "no_speeding", *row, "--fix"), ("test", TAXI)]
    commands += [("status", TAXI), ("--help",), *((name, "--help") for name in COMMANDS)]
    whole = norm(*commands[1]).output
    monkeypatch.setenv("COLUMNS", "80")
    for command in commands:
        lines = norm(*command).output.splitlines()
        assert not [line for line in lines if len(line) > 80 and len(line.split()) > 1], command
    assert norm(*commands[1]).output.split() == whole.split()
    excerpt, marks = norm("check", long).output.splitlines()[1:3]
    assert excerpt[marks.index("^")] == "b"


def test_a_long_command_can_be_pasted_and_an_answer_stays_whole(write, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    hint = norm("audit", TAXI, EXAMPLES / "taxi_log.csv").output.partition("For the reasons:\n")[2]
    assert "is violated" in norm(*shlex.split(hint.replace("\\\n", ""))[1:]).output
    assert norm("solve", "-p", "SE-GR", "-f", write("f.af", "p af 99")).output.count("\n") == 1


def test_a_label_with_no_spaces_is_broken():
    lines = table_lines([["norm", "cost", ""], ["n" * 50, "1", "速度" * 20]], {1}, 80)
    assert max(map(width, lines)) <= 80
    assert "".join(lines).count("速") == 20
