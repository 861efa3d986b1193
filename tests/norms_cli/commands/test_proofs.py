import json
import shlex

import pytest

from tests.conftest import EXAMPLES, ROOT, TAXI, norm, refused

NUMBERS = "input x, y: number\n"
FLOATING = (EXAMPLES / "classics" / "floating.norm").read_text("utf-8")


def answer(*arguments):
    result = norm(*arguments, "--json")
    return result.exit_code, json.loads(result.stdout)


def pigeons(holes):
    """A true claim that takes any solver ages."""
    seats = [[f"s{p}_{h}" for h in range(holes)] for p in range(holes + 1)]
    shared = (
        f"{a[h]} and {b[h]}" for n, a in enumerate(seats) for b in seats[:n] for h in range(holes)
    )
    lines = (f"input {', '.join(row)}\nassume {' or '.join(row)}\n" for row in seats)
    return "".join(lines) + f'claim "c": {" or ".join(shared)}'


@pytest.mark.parametrize(
    ("claim", "outcome", "remark"),
    [
        ("x - y >= 30 implies x > y", "proved", "for finite numbers"),
        ("x > 3 implies x >= 3", "proved", "(proved)"),
        ("x >= 3 implies x > 3", "refuted", "false with: x=3 y=0\n"),
        ("x > y implies x - y >= 0.001", "refuted", "false with"),
        ("x * 10 >= 1 implies x >= 0.1", "proved", "finite"),
        ("x > 0.3 implies x > 0.1 + 0.2", "proved", "proved"),
        ("abs(x - y) <= 1 and y > 5 implies x > 4", "proved", "finite"),
        ("unknown(x / 0)", "proved", "proved"),
        ("x * x >= 0", "not decided", "`x * x`, which is not linear"),
        ("x * y > 2 implies x * y > 1", "proved", "finite"),
        ("x * y > 0", "refuted", "x=0 y=0"),
        ("not 0.3 < x < 0.30000000000000004", "refuted", "x=0.3000000000000000"),
        ("x > 1\nassume y > 0 and y < 0", "not decided", "no facts meet the `assume` lines"),
        ("x > -1\nnorm n: forbid true by x", "not decided", "to a negative degree"),
    ],
)
def test_a_claim(claim, outcome, remark, write):
    status, found = answer("test", write("c.norm", f'{NUMBERS}claim "c": {claim}'))
    assert found["claims"][0]["outcome"] == outcome
    assert status == {"proved": 0, "refuted": 1, "not decided": 3}[outcome]
    assert (found["passed"], len(found["failed"])) == (status == 0, status == 1)
    assert remark in norm("test", "c.norm").stdout


def test_what_is_out_of_reach_is_not_decided(write):
    floating = write(
        "f.norm", FLOATING + 'claim "c": stole and witness_a implies violated(no_theft)'
    )
    assert "a cycle of attacks under preferred semantics" in norm("test", floating).stdout
    assert answer("test", floating)[0] == 3
    assert answer("test", floating, "--semantics=grounded")[0] == 1
    slow = norm("test", write("p.norm", pigeons(12)), "--time-limit=0.2")
    assert (slow.exit_code, "the time limit of 0.2 s ran out" in slow.stdout) == (3, True)
    assert answer("test", write("p.norm", pigeons(4)))[0] == 0


def test_the_shipped_files_are_clean_but_for_the_dilemma():
    paths = [*EXAMPLES.glob("**/*.norm"), *ROOT.glob("envs/*.norm")]
    files = answer("check", *paths)[1]["files"]
    assert [path.name for path in paths if files[str(path)]["diagnostics"]] == ["dilemma.norm"]
    status, found = answer("test", *paths)
    assert (status, [claim["outcome"] for claim in found["claims"]]) == (0, ["proved"] * 4)


def test_check_gives_facts_for_a_clash(write):
    text = "input x, limit: number\ninput rush\nnorm slow: forbid x > limit\n"
    path = write("c.norm", text + "norm fast: oblige x - limit >= 5 when rush")
    status, found = answer("check", path)
    (warning,) = found["files"][path]["diagnostics"]
    assert "`slow` and `fast` can both be in force, and cannot both be kept" in warning["message"]
    assert (status, warning["facts"]["rush"]) == (0, True)


def test_check_finds_a_negative_degree_and_marks_what_rests_on_finite_numbers(write):
    rules = NUMBERS + "norm n: forbid x > 5 by x - 10\nnorm m: forbid x + 1 <= x"
    warnings = norm("check", write("c.norm", rules)).stderr
    assert (
        "`n` can be violated to a negative degree, which the judge refuses, as with: x=" in warnings
    )
    assert "`m` can never be violated, for finite numbers" in warnings


def test_a_counter_example_can_be_pasted(write):
    inputs = 'input `-f`\noptional input o\noptional input d: "unknown" | "a b"\n'
    rules = f"{NUMBERS}{inputs}norm n: forbid `-f` and ~o and unknown(d) and x > 1\n"
    said = norm("test", write("c.norm", rules + 'claim "c": not violated(n)')).stdout
    words = shlex.split(said.partition("false with: ")[2].partition("\n")[0])
    assert norm("status", "c.norm", *words).exit_code == 1


def test_check_says_what_it_did_not_reach(write):
    chain = "".join(f"argument a{n + 1} when x\na{n + 1} attacks a{n}\n" for n in range(2500))
    result = norm(
        "check", write("c.norm", "input x\nnorm a0: forbid x\n" + chain), "--time-limit=0.01"
    )
    assert (result.exit_code, result.stderr) == (0, "")
    assert "not analysed: anything, since the file is too large" in result.stdout


@pytest.mark.parametrize(
    ("old", "new", "status", "said"),
    [
        ("norm n: forbid x > y", "norm n: oblige y - x >= 0", 0, "for finite numbers"),
        (
            "norm n: forbid x > 1",
            "norm n: forbid x >= 1",
            1,
            "was complied, and is now violated, with: x=1 y=0\n",
        ),
        ("norm n: forbid x > 1 by x", "norm n: forbid x > 1 by x / 2 weight 2", 0, "The same"),
        (
            "norm n: forbid x > 1 by x",
            "norm n: forbid x > 1 by x - 1",
            1,
            "cost 2, and now costs 1",
        ),
        ("norm n: forbid x * y > 1", "norm n: forbid y * x > 1", 3, "not linear"),
        ("norm n: forbid x * y > 1", "norm n: forbid x * y > 1  # as before", 0, "The same"),
        (
            "norm n: forbid x > 1",
            "input z\nnorm m: forbid z",
            1,
            "Added norms: `m`\nRemoved norms: `n`\nAdded inputs: `z`",
        ),
        (
            "assume x < x\nnorm n: forbid x > 1",
            "assume x < x\nnorm n: oblige x > 1",
            3,
            "no facts meet",
        ),
        ("norm n: forbid x > 1 protected", "norm n: forbid x > 1", 1, "Changed protection: `n`"),
        ("norm n: forbid x > 1 when y > 15", "norm n: forbid x > 1 when y > 12", 1, "now violated"),
        (
            "norm n: forbid x > 1 when x > 0",
            "norm n: forbid x > 1",
            1,
            "inactive, and is now complied",
        ),
        ("input u: p | q", "input u: p | q | r", 1, "Changed inputs: `u`"),
        (
            "input u\nnorm n: forbid u",
            "input u: number\nnorm n: forbid u > 0",
            1,
            "`u` has another kind",
        ),
        ("assume x >= 0", "assume x > 0", 1, "Only the new version refuses: x=0"),
        (
            "norm n: forbid x > 1\nnorm m: forbid y > 1",
            "norm n: forbid x > 1\nnorm m: forbid y > 1\npriority n > m",
            1,
            "Reranked",
        ),
        (FLOATING, FLOATING, 0, "The same"),
        (FLOATING, FLOATING.replace("semantics preferred", ""), 3, "preferred semantics"),
    ],
)
def test_a_diff(old, new, status, said, write):
    paths = write("old.norm", NUMBERS + old), write("new.norm", NUMBERS + new)
    result = norm("diff", *paths)
    assert said in result.stdout
    assert (result.exit_code, answer("diff", *paths)[1]["same"]) == (
        status,
        {0: True, 1: False}.get(status),
    )


def test_a_diff_counts_a_logs_rows_and_believes_an_infinite_one(write):
    old = write("old.norm", NUMBERS + "norm n: forbid x + 1 > x")
    new = write("new.norm", NUMBERS + "norm n: forbid true")
    status, found = answer("diff", old, new, write("log.csv", "x,y\n1,0\ninf,0\n2,0\n"))
    assert (status, found["same"]) == (1, False)
    counts = {"changed": 1, "newly_violated": 1, "no_longer_violated": 0, "first_row": 2}
    assert found["log"] == {"rows": 3, "changed": 1, "norms": {"n": counts}}


@pytest.mark.parametrize(
    ("rules", "facts", "fixes"),
    [
        ("forbid x >= 50", "x=80 y=0", ["x under 50: complied"]),
        ("forbid x > 50", "x=inf y=0", ["x at most 50: complied"]),
        ("forbid x - y > 10", "x=80 y=50 --change y", ["y at least 70: complied"]),
        ("oblige abs(x - 20) <= 2.5", "x=30 y=0", ["x at least 17.5 and at most 22.5: complied"]),
        ("forbid 10 < x < 20", "x=18 y=0", ["x at least 20: complied"]),
        ("forbid x > 1 or y > 2", "x=5 y=5", ["x at most 1 and y at most 2: complied"]),
        ("oblige x < 0 and x == y", "x=5 y=5", ["x -1 and y -1: complied"]),
        ("forbid x > 1\nassume x >= 0", "x=5 y=0", ["x at least 0 and at most 1: complied"]),
        (
            "forbid x > 5\nnorm m: oblige x > 7",
            "x=9 y=0",
            ["x at most 5: complied, but `m` would be violated"],
        ),
        ("forbid z > 1\noptional input z: number", "x=0 y=0 z=3", ["z at most 1: complied"]),
        (
            "forbid x > 1\nargument e when y > 1\ne attacks n",
            "x=5 y=0 --override n=on",
            ["x at most 1: complied"],
        ),
        ("forbid x > 1", "x=5 y=0 --change y", []),
        (
            "forbid x > 10\nnorm m: forbid x < 5",
            "x=50 y=0",
            ["x at least 5 and at most 10: complied"],
        ),
        ("oblige x + y >= 0.8", "x=0.1 y=0 --change y", ["y at least 0.7: complied"]),
        (
            "oblige x + y >= 0.8",
            "x=0.1 y=0",
            ["x at least 0.8: complied", "y at least 0.7: complied"],
        ),
        ("oblige x >= 9007199254740993", "x=0 y=0", ["x at least 9007199254740993: complied"]),
        ("oblige x * 3 >= 1", "x=0 y=0", ["x at least 1/3 (about 0.3333333): complied"]),
        ("forbid x * y > 10", "x=9 y=2 --change x", ["x at most 5: complied"]),
        ("oblige a and x + y > 0.3\ninput a", "x=0.1 y=0.2 --change a", []),
        ("oblige a and x + y >= 0.3\ninput a", "x=0.1 y=0.2 --change a", ["a true: complied"]),
    ],
)
def test_a_fix(rules, facts, fixes, write):
    result = norm(
        "explain", write("f.norm", f"{NUMBERS}norm n: {rules}"), "n", *facts.split(), "--fix"
    )
    heading, *lines = result.stdout.splitlines()[-1 - len(fixes) :]
    assert (result.exit_code, [line.strip() for line in lines]) == (1, fixes)
    assert heading.startswith("The smallest" if fixes else "No change of those inputs")


def test_a_fix_that_is_not_decided_and_one_that_is_not_needed(write):
    path = write("f.norm", NUMBERS + "norm n: forbid x * x > -1\nnorm m: forbid y > 1")
    status, found = answer("explain", path, "n", "x=1", "y=0", "--fix")
    assert (status, found["fixes"]) == (3, None)
    assert answer("explain", path, "m", "x=1", "y=0", "--fix")[1]["fixes"] == []
    row = "--table", EXAMPLES / "taxi_log.csv", "--row=7"
    assert "did you mean `speed`" in refused("explain", TAXI, "no_speeding", *row, "--change=sped")
