import base64
import random
import sys
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from reasoner import Judge
from reasoner.audit.reasons import Reasons
from tests.conftest import EXAMPLES, TAXI, norm, refused, seeds
from tests.random_programs import random_facts, random_model, to_text

LOG = EXAMPLES / "taxi_log.csv"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.words = [], []
        self.feed(Path(path).read_text("utf-8"))
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.words.append(text)


def test_the_page_has_each_part_and_loads_nothing(write):
    assert norm("audit", TAXI, LOG, "--report", "r.html", "--keep", "time").exit_code == 1
    page = Page("r.html")
    for words in (
        "5 of 12 rows violated a norm",
        "company taxi no_stopping excused a breach 1",
        "violated speed > limit An exception was overruled by “Cities allow no exception” 1",
        "Row 4: violated time 08:21",
        "parking_distance is 25, at most 40",
    ):
        assert words in page.text
    links = [one[key] for _, one in page.tags for key in ("src", "href") if key in one]
    assert Counter(link[:5] for link in links) == {"data:": 2, "#norm": 2}


def test_a_tie_counts_for_both_sides_and_gaps_show_at_the_top(write):
    rules = "optional input x\nnorm n: forbid x\na attacks n, b\nb attacks a\n"
    rules += "stakeholder s { argument a }\nstakeholder t { argument b }"
    norm("audit", write("r.norm", rules), write("t.csv", "x\nyes\n?\n"), "--report", "r.html")
    text = Page("r.html").text
    assert "s a n left a tie 2 t b n left a tie 2" in text
    assert text.index("A reading is missing in 1 row.") < text.index("Whose arguments")


def test_users_text_stays_text(write):
    evil = "</pre></style><script>alert(1)</script><img src=x onerror=y>&amp;"
    rules = (
        f'input u: "{evil}" | b\nnorm `{evil}` "{evil}": forbid u != b\nstakeholder `{evil}` {{\n'
    )
    rules += f'argument a "{evil}" when u == b\na attacks `{evil}`\n}}'
    table = write("<b>.csv", f"u,{evil}\n{evil},{evil}\nb,\n")
    norm("audit", write("r.norm", rules), table, "--report", "r.html", "--keep", evil)
    page = Page("r.html")
    assert page.text.count(evil) > 8
    picture, _filter = (one for tag, one in page.tags if tag in ("script", "img", "b"))
    svg = ElementTree.fromstring(base64.b64decode(picture["src"].partition(",")[2]))
    assert not [one for one in svg.iter() if one.tag.endswith(("script", "image"))]


@pytest.mark.parametrize("seed", seeds(5))
def test_reasons_agree_with_each_rows_own_explanation(seed, tmp_path):
    model, rng = random_model(seed), random.Random(seed)
    judge, rows = Judge.from_text(to_text(model)), [random_facts(model, rng) for _ in range(40)]
    pd.DataFrame(rows * 60).assign(n=1).to_csv(path := tmp_path / "t.csv", index=False)
    reasons, expected, statuses = Reasons(), Counter(), Counter()
    for findings in judge.findings(path):
        reasons.add(findings)
    for name in (name for name, one in model.norms.items() if one.modality != "permit"):
        for facts in rows:
            why = judge.explain(name, facts)
            status, debate = why.ruling.status, why.debate
            outcome = "excused" if why.ruling.excused else "kept anyway"
            shown = outcome if status == "defeated" else status
            statuses[name, shown] += 60 * (status in ("violated", "defeated", "undecided"))
            if status == "defeated":
                standing = (one for one in debate[name].attackers if debate[one].label == "in")
                expected.update(dict.fromkeys(((name, outcome, one) for one in standing), 60))
    assert {
        k: n for k, n in reasons.deciders.items() if k[1] in ("excused", "kept anyway")
    } == expected
    for name, groups in reasons.groups.items():
        for reason, group in groups.items():
            statuses[name, reason.status] -= group.rows
            assert judge(group.facts) == judge(rows[group.first - 1])
    assert not any(statuses.values())


def test_an_empty_log_and_refusals(write, monkeypatch):
    empty = write("t.csv", LOG.read_text("utf-8").partition("\n")[0])
    assert norm("audit", TAXI, empty, "--report", "r.html").exit_code == 0
    assert "0 of 0 rows" in Page("r.html").text
    assert "end its name with" in refused("audit", TAXI, LOG, "--report", "r.pdf")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert "`graph` extra" in refused("audit", TAXI, LOG, "--report", "r.html")
