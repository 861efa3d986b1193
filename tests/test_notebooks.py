"""What a notebook shows, and the rows that its users pass in."""

import base64
import re
from html import unescape

import gymnasium as gym
import networkx as nx
import pandas as pd
import pytest

from learners import certify, evaluate
from learners.aria import AriaClassifier
from learners.emergence import Game, Population
from reasoner import Framework, Judge, NormError
from reasoner.gym import NormWrapper
from reasoner.rulebook import Rulebook, rank
from tests.conftest import EXAMPLES, TAXI

NAME = "<script>x&y"
RULES = f"""
input go, late
norm `{NAME}` "{NAME}": forbid go
argument hurry "{NAME}" when late
hurry attacks `{NAME}`
"""
SHOWN = {
    "judge": lambda judge: judge,
    "verdict": lambda judge: judge({"go"}),
    "explanation": lambda judge: judge.explain(NAME, {"go"}),
    "advice": lambda judge: judge.advise({}, options={NAME: {"go": True}, "stay": {}}),
    "framework": lambda _: Framework([NAME, "b"], [("b", NAME)]),
    "rulebook": Rulebook.from_judge,
    "graph": lambda _: AriaClassifier().fit(pd.DataFrame({NAME: [0, 1] * 9}), [0, 1] * 9),
}


@pytest.mark.parametrize("kind", SHOWN)
def test_each_thing_shows_itself_with_text_as_text(kind):
    page = SHOWN[kind](Judge.from_text(RULES))._repr_html_()
    pictures = [base64.b64decode(one).decode() for one in re.findall('base64,(.*?)"', page)]
    assert "<script" not in (everything := page + "".join(pictures))
    assert "&lt;script&gt;x&amp;y" in everything
    assert bool(pictures) == (kind not in ("verdict", "advice"))


def rows_of(thing):
    page = thing._repr_html_()
    assert "<script" not in page
    rows = re.findall("<tr>(.*?)</tr>", page)
    return [[unescape(x) for x in re.findall("<t[dh].*?>(.*?)</t[dh]>", row)] for row in rows]


def test_results_show_their_figures():
    judge, log = Judge.from_text(RULES), pd.DataFrame({"go": [1, 0, 1], "late": [0, 0, 1]})
    assert rows_of(judge.summarise(log)) == [
        ["norm", "violated", "excused", "complied", "in doubt", "cost", "first violation"],
        [NAME, "1", "1", "1", "0", "1", "row 1"],
    ]
    sale = Judge.from_file(EXAMPLES / "time/sale.norm").summarise(EXAMPLES / "time/sale.csv")
    assert [row[:2] for row in rows_of(sale)[:2]] == [["duties of", "missed"], ["deliver", "1"]]
    assert rows_of(rank(judge, log))[1:] == [["1", "2", "0"], ["1", "3", "0"], ["2", "1", "1"]]

    lake = gym.make("FrozenLake-v1", is_slippery=False)
    env = NormWrapper(lake, judge, lambda seen, action, reached, info: {"go": reached == 2})
    assert [NAME, "3", "0"] in rows_of(evaluate(lambda seen: 1 + (seen != 3), 3, env=env))
    proof = rows_of(certify(lambda seen: 2, env))
    assert (proof[0], proof[-1]) == (["safe", "no"], ["2", "1", "2", NAME, ""])


def test_a_population_shows_its_game_and_its_conventions():
    game = Game(["walker"], [NAME, "b"], ["met"], lambda meeting, x, y: (0, 1.0 - x, 1.0 - y))
    population = Population(game, nx.complete_graph(20), steps=100)
    assert ["actions", f"{NAME}, b"] in rows_of(population)
    assert rows_of(population.simulate(2))[1][2:] == [NAME, "100%"]


def test_a_violated_norm_has_no_green():
    assert "#1a7f37" not in Judge.from_text(RULES).explain(NAME, {"go"}).to_dot()


def test_a_row_is_read_as_an_audit_reads_it():
    judge, log = Judge.from_file(TAXI), pd.read_csv(EXAMPLES / "taxi_log.csv")
    log = log.rename(columns={"speed": "Speed"}).assign(stopped=log["stopped"].astype(str))
    for place, status in enumerate(judge.audit(log)["status.no_stopping"]):
        for row in (log.iloc[place], log.iloc[[place]], list(log.itertuples())[place]):
            assert judge.explain("no_stopping", row).ruling.status == status
            assert judge(row)["no_stopping"].status == status
    with pytest.raises(NormError, match="no column is named `stopped`"):
        judge.explain("no_stopping", log.rename(columns={"stopped": "stoped"}).iloc[0])
    with pytest.raises(NormError, match="one row is needed, not 12"):
        judge.explain("no_stopping", log)
