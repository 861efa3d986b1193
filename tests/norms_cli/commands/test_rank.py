import json

import pandas as pd
import pytest

from tests.conftest import EXAMPLES, norm, refused

COURIER, ROUTES = EXAMPLES / "courier.norm", EXAMPLES / "routes.csv"
HEADER = ROUTES.read_text("utf-8").partition("\n")[0] + "\n"
GRAPH = "#header\n#rules\n1\n2\n3\n#same-level\n2 3\n#priorities\n1 2\n"


def ranked(*arguments):
    return json.loads(norm("rank", *arguments, "--json").stdout)


def test_rows_and_groups(write):
    assert ranked(COURIER, ROUTES) == {
        "best": [1, 5, 7],
        "fronts": [[1, 5, 7], [2], [8]],
        "behind": 3,
        "in_doubt": [],
    }
    assert ranked(COURIER, ROUTES, "--group=route", "-o", "out.csv")["best"] == ["ring road"]
    written = pd.read_csv("out.csv", index_col="group")
    assert written["front"].to_dict() == {"ring road": 1, "centre": 3, "park": 4, "bridge": 2}
    assert written.loc["centre", "score.no_speeding"] == 8 + 4
    ranked(COURIER, ROUTES, "--group=route", "--combine=max", "-o", "out.csv")
    assert pd.read_csv("out.csv", index_col="group").loc["centre", "score.no_speeding"] == 8
    assert ranked(COURIER, ROUTES, "--compare", 3, 2)["verdict"] == "worse"


def test_a_groups_rows_may_be_apart_and_spelt_loosely(write):
    rows = ["a,1,no,50,50,no,5", "b,1,no,50,50,no,7"] * 20_000 + [" A ,2,no,50,50,no,50000"]
    arguments = COURIER, write("t.csv", HEADER + "\n".join(rows)), "--group=Route"
    assert ranked(*arguments, "--loose-groups")["fronts"] == [["b"], ["a"]]
    assert "`a` and `A` differ only in letter case" in refused("rank", *arguments)
    assert ranked(*arguments, "--exact-groups")["fronts"] == [["A"], ["a"], ["b"]]


def test_scores_that_rest_on_doubt_are_marked(write):
    rules = write("r.norm", "optional input x: number\nnorm low: forbid x > 1")
    result = norm("rank", rules, write("t.csv", "n,x\n1,?\n2,5\n"))
    assert "`low` rests on an unknown reading in 1 row" in result.stderr


def test_a_scenic_graph_over_a_table_of_scores(write):
    table = write("t.csv", "3,2,1\n0,4,0\n2,1,0\n0,0,1\n")
    assert ranked(write("r.graph", GRAPH), table)["fronts"] == [[2], [1], [3]]
    table = write("t.csv", "id,1,2,3\na,0,4,0\na,0,0,4\nb,0,3,3\n")
    assert ranked("r.graph", table, "--group=id", "--combine=max")["best"] == ["b"]
    assert norm("rank", "r.graph", "--graph", "g.dot").exit_code == 0


@pytest.mark.parametrize(
    ("rules", "table", "arguments", "message"),
    [
        (COURIER, HEADER, [], "there are no rows to rank"),
        (COURIER, "", [], "the file is empty"),
        (COURIER, HEADER + ",1,no,1,1,no,1", ["--group=route"], "there is no group"),
        (COURIER, HEADER + "a,1,no,1,1,no,1", ["--compare", 1, 2], "there is no row `2`"),
        ("r.graph", "1,2,3\n", [], "there are no rows to rank"),
        ("r.graph", "1,2,3\n0,-2,0", [], "row 1 (line 2), column `2`: the score is -2"),
        ("r.graph", "1,2,3\n0,0,NaN", [], "column `3`: the score is missing or NaN"),
        ("free.norm", "x\n1", [], "has no ban or duty"),
    ],
)
def test_refusals(rules, table, arguments, message, write):
    write("r.graph", GRAPH)
    write("free.norm", "input x\nargument a when x")
    assert message in refused("rank", rules, write("t.csv", table), *arguments)
