"""Claims, diffs, warnings and fixes say no more of history than is so."""

import random
import re

import pytest

from reasoner import Judge
from reasoner.analysis import diff, find_fixes, prove_claims, review
from tests.conftest import EXAMPLES, norm, seeds
from tests.random_histories import as_facts, random_log, random_timed_model, to_text

SALE = (EXAMPLES / "time" / "sale.norm").read_text("utf-8")
HEAD = """
input a, b
input at: time
input user, boss: text
input x: number
clock at
norm soon: oblige b within 2 hours when a
norm ever: oblige b eventually when a
"""


@pytest.mark.parametrize(
    ("claim", "outcome", "steps"),
    [
        ("count(a) >= 3 implies count(a) > 2", "proved", None),
        ("complied(soon) implies b", "proved", None),
        ('user == "A" implies user != "B" and user == " a"', "proved", None),
        ("max(x, 2) >= min(x, 3)", "proved", None),
        ("count(a) < 4", "refuted", 4),
        ("not violated(soon)", "refuted", 2),
        ("b implies once(a within 30 steps) or not once(a)", "refuted", 32),
        ("user == boss implies not once(a per user) or a", "refuted", 2),
        ("sum(x within 1 day) <= 100", "refuted", 1),
        ("weekday(at) < 6", "refuted", 1),
        ("a implies once(a)", "not decided", None),
        ("not violated(ever)", "not decided", None),
    ],
)
def test_claims(claim, outcome, steps):
    (proof,) = prove_claims(Judge.from_text(f'{HEAD}claim "c": {claim}'))
    assert (proof.outcome, proof.steps and len(proof.steps)) == (outcome, steps)
    if proof.steps:
        monitor = Judge.from_text(f"{HEAD}norm broken: forbid ~({claim})").monitor(
            loose_groups=True
        )
        assert "broken" in list(map(monitor, proof.steps))[-1].violations


def test_the_calendar_with_no_history():
    (proof,) = prove_claims(Judge.from_text('input at: time\nclaim "c": hour(at) < 22'))
    assert (proof.outcome, proof.steps, proof.facts["at"].hour >= 22) == ("refuted", None, True)


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Deliver within 30 days", "Deliver soon", True),
        ("within 14 days", "within 15 days", False),
        ("weight 5", "weight 6", False),
        ("once(event == paid)", "once(event == paid within 9 days)", False),
        ("when event == flood", "when event == reminder", False),
        ("case order", 'case order\ntimezone "Asia/Tokyo"', False),
        ("case order", "", False),
    ],
)
def test_diffs_of_an_example(old, new, same, write, monkeypatch):
    monkeypatch.setattr("reasoner.analysis.histories._STEPS_TRIED", 2000)
    result = norm("diff", write("old.norm", SALE), write("new.norm", SALE.replace(old, new)))
    assert (result.exit_code, "The same" in result.stdout) == (int(not same), same)


def test_a_let_and_a_rule_are_part_of_what_reads_them():
    text = "input x: number\nlet v = x + 1\nx > 0 counts as f\n"
    text += "norm m: forbid v > 2\nnorm n: forbid once(f)"
    for old, new, name in (("x + 1", "x + 2", "m"), ("x > 0", "x > 1", "n")):
        found = diff(Judge.from_text(text), Judge.from_text(text.replace(old, new)))
        assert ([one.norm for one in found.differences], found.undecided) == ([name], {})


@pytest.mark.parametrize("seed", seeds(6))
def test_what_is_proved_holds_on_random_logs(seed, monkeypatch):
    monkeypatch.setattr("reasoner.analysis.histories._STEPS_TRIED", 200)
    model, rng = random_timed_model(seed + 4000), random.Random(seed)
    text = to_text(model)
    word = rng.choice(
        list(re.finditer(r"(?<!input )\b[abd]\b|(?<=within )\d(?= s)|(?<=weight )[13]", text))
    )
    changed = (
        text[: word.start()] + {"a": "b", "b": "d", "d": "a"}.get(word[0], "5") + text[word.end() :]
    )
    old, new = Judge.from_text(text), Judge.from_text(changed)
    found, messages = diff(old, new), [warning.message for warning in review(old).warnings]
    proved = model.norms.keys() - found.undecided.keys() - {one.norm for one in found.differences}
    for number in range(10):
        monitors = old.monitor(loose_groups=True), new.monitor(loose_groups=True)
        for row in random_log(model, number, gaps=0):
            before, after = (monitor(as_facts(row)) for monitor in monitors)
            assert all(
                (before[x].status, before[x].cost) == (after[x].status, after[x].cost)
                for x in proved
            )
            for name in before.violations:
                assert not any(
                    re.match(f"`{name}` (can never be violated|is never in)", x) for x in messages
                )
    for one in found.differences:
        monitors = old.monitor(loose_groups=True), new.monitor(loose_groups=True)
        for monitor in monitors:
            list(map(monitor, one.steps))
            assert not one.is_closed or monitor.close() is not None
        assert [monitor.verdict[one.norm].status for monitor in monitors] == [one.old, one.new]


def test_duties_that_take_turns_do_not_clash():
    assert not review(Judge.from_text(SALE)).warnings
    assert not review(Judge.from_text(HEAD)).warnings


def test_fixes():
    monitor = Judge.from_text(
        f"{HEAD}norm rise: forbid x > previous(x) + 5\nnorm many: forbid count(a) > 1"
    ).monitor()
    monitor(facts := {"a": True, "at": "2026-01-01", "user": "u", "boss": "v", "x": 1})
    late = facts | {"at": "2026-01-02", "x": 9}
    assert [fix.text for fix in find_fixes(monitor, "rise", late)] == ["x at most 6"]
    assert find_fixes(monitor, "soon", late) == []
    assert [fix.changes for fix in find_fixes(monitor, "many", late)] == [{"a": False}]

    judge = Judge.from_text(
        'input length: duration\ninput who: text\nnorm n: forbid length > 2 hours and who != "boss"'
    )
    assert [fix.text for fix in find_fixes(judge, "n", {"length": "3h", "who": "x"})] == [
        "length at most 2 hours",
        "who boss",
    ]
