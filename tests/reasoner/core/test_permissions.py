"""A permission excuses only what it permits. test_against_oracle.py has the random programs."""

import pandas as pd
import pytest

from reasoner import Judge
from reasoner.analysis import diff, find_fixes, prove_claims, review

HOURS = """
input hours: number
input extension
norm daily: forbid hours > 9
norm extended: permit hours <= 10 when extension
extended attacks daily
"""
LONG = {"hours": 16, "extension": True}


@pytest.mark.parametrize("semantics", ["grounded", "preferred"])
def test_the_verdicts(semantics):
    judge = Judge.from_text(HOURS, semantics)
    rows = pd.DataFrame({"hours": [8, 9.5, 10, 10.01, 16], "extension": True})
    expected = ["defeated"] * 3 + ["violated"] * 2
    assert [judge(row)["daily"].status for row in rows.to_dict("records")] == expected
    assert list(judge.audit(rows)["status.daily"]) == expected


def test_explanations_and_exports_drop_the_attack():
    judge = Judge.from_text(HOURS)
    explanation = judge.explain("daily", LONG)
    assert str(explanation).endswith(
        "extended does not excuse this breach of daily: "
        "it permits hours <= 10, but hours is 16, above 10."
    )
    assert (explanation.debate["daily"].attackers, explanation.not_def) == ((), ())
    assert "does not cover" in explanation.to_dot()
    assert judge.framework(LONG).attacks == ()
    assert judge.framework(LONG | {"hours": 10}).attacks == (("extended", "daily"),)


def test_proofs_know_the_limit():
    claims = 'claim "a": hours > 10 implies violated(daily)\n'
    claims += 'claim "b": extension implies defeated(daily)'
    judge = Judge.from_text(HOURS + claims)
    assert [proof.outcome for proof in prove_claims(judge)] == ["proved", "refuted"]
    (difference,) = diff(judge, Judge.from_text(HOURS.replace("<= 10", "<= 11"))).differences
    assert (difference.norm, 10 < difference.facts["hours"] <= 11) == ("daily", True)
    assert find_fixes(judge, "daily", LONG)[0].text == "hours at most 10"


@pytest.mark.parametrize(
    ("duty", "attack", "warns"),
    [
        ("oblige speed <= 50", "", True),
        ("forbid 50 < speed", "", True),
        ("oblige speed <= 50", "fast attacks slow", False),
        ("oblige speed <= 50", "slow attacks fast", False),
        ("oblige speed <= 80", "", False),
        ("oblige speed <= 50 when not sirens", "", False),
    ],
)
def test_a_permission_in_other_words_gets_a_warning(duty, attack, warns):
    judge = Judge.from_text(f"""
        optional input speed: number
        input sirens
        norm town: forbid speed > 50
        norm fast: permit speed > 50 when sirens
        norm slow: {duty}
        {attack}
    """)
    helps = [one.help for one in review(judge).warnings if "permits just what" in one.message]
    assert helps == ["the formulas differ, so add `fast attacks slow`"] * warns
