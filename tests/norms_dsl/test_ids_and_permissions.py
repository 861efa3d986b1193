"""Ids compare exactly; and a permission lifts unasked only a norm that it is an exception to."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

from reasoner import Judge, ProgramError
from reasoner.analysis import prove_claims

DRIVING = """input driving, drunk, licensed, night
norm may: permit driving {}
norm ban: forbid driving {}
"""
EVERYTHING = {"driving", "drunk", "licensed", "night"}


@pytest.mark.parametrize(
    ("permitted", "banned"),
    [
        ("when licensed", ""),
        ("", "when true"),
        ("when drunk", "when (drunk)"),
        ("when night and (licensed and drunk)", "when drunk and night"),
        ("when licensed and (drunk or night)", "when drunk or night"),
    ],
)
def test_a_narrower_permission_is_an_exception(permitted, banned):
    assert (
        Judge.from_text(DRIVING.format(permitted, banned))(EVERYTHING)["ban"].status == "defeated"
    )


@pytest.mark.parametrize(
    ("permitted", "banned"),
    [
        ("when licensed", "when drunk"),
        ("", "when drunk"),
        ("when drunk", "when drunk and night"),
        ("when drunk or licensed", "when drunk"),
    ],
)
def test_any_other_needs_the_file_to_say_which_prevails(permitted, banned):
    rules = DRIVING.format(permitted, banned)
    with pytest.raises(ProgramError, match=r"add `ban attacks may` if .*, or `may attacks ban` if"):
        Judge.from_text(rules)
    lines = ["ban attacks may", "may attacks ban", "ban attacks may\nmay attacks ban"]
    statuses = [Judge.from_text(rules + line)(EVERYTHING)["ban"].status for line in lines]
    assert statuses == ["violated", "defeated", "undecided"]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("a == b", [True, False, False]),
        ("a != b", [False, True, True]),
        ('a == "Ab"', [True, False, False]),
        ('a in {"ab", "x"}', [False, True, False]),
        ("a == c", [True, False, False]),
        ("a == previous(b)", [False, False, False]),
        ("count(true per a) == 1", [True, True, True]),
    ],
)
def test_ids_compare_exactly(condition, expected):
    judge = Judge.from_text(f"input a, b: id\ninput c: Ab | z\nnorm n: forbid {condition}")
    rows = [{"a": a, "b": "Ab", "c": "Ab"} for a in (" Ab", "ab", "AB")]
    assert [bool(verdict.cost) for verdict in map(judge.monitor(), rows)] == expected
    assert (judge.audit(pd.DataFrame(rows))["total_cost"] > 0).tolist() == expected


def test_proofs_know_that_they_do():
    claim = 'claim "": not (a == "x" and a == "X")'
    outcomes = [
        next(iter(prove_claims(Judge.from_text(f"input a: {kind}\n{claim}")))).outcome
        for kind in ("id", "text")
    ]
    assert outcomes == ["proved", "refuted"]
    with pytest.raises(ProgramError, match="declare both as `id`"):
        Judge.from_text("input a: id\ninput b: text\nnorm n: forbid a == b")


def test_a_judge_and_a_monitor_that_release_0_2_pickled_go_on_as_they_did():
    with pytest.warns(UserWarning, match="It still does, by:\nmay attacks ban"):
        judge, monitor = pickle.loads(Path(__file__).with_name("format_1.pickle").read_bytes())
    judge, monitor = pickle.loads(pickle.dumps((judge, monitor)))
    assert judge({**dict.fromkeys(EVERYTHING, True), "key": "id"})["ban"].status == "defeated"
    assert [duty.case for duty in monitor.duties] == ["Ab"]
    assert monitor.verdict.in_doubt == ()
    assert monitor({"order": "AB", "at": "2026-01-02", "paid": True})["pay"].status == "complied"
