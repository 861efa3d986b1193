"""What a notebook shows, and the rows that its users pass in."""

import base64
import re

import pandas as pd
import pytest

from learners.aria import AriaClassifier
from reasoner import Framework, Judge, NormError
from reasoner.rulebook import Rulebook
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
