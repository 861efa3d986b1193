"""A public call that is given the wrong kind of thing says so, with help."""

import pytest

from norms_dsl import NormError
from reasoner import EventStream, Judge, Monitor

RULES = """
input order: id
input event: text
input at: time
case order
clock at
norm deliver: oblige event == "delivered" within 30 days when event == "signed"
"""
SIGNED = {"order": "A", "event": "signed", "at": "2026-01-05"}


@pytest.fixture(scope="module")
def judge():
    return Judge.from_text(RULES)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda judge: Monitor(judge), "`wiring` must be compiled rules, not `Judge`"),
        (lambda judge: EventStream("rules.norm"), "`program` must be a `Program`, not `str`"),
        (lambda judge: judge.monitor(resume=judge.monitor()), "must be a path, not `Monitor`"),
        (lambda judge: judge.monitor().save(None), "must be a path, not `NoneType`"),
        (lambda judge: judge.monitor().advise(SIGNED, 3), "`choose` must be a list of inputs"),
        (lambda judge: judge.monitor().advise(SIGNED, overrides=3), "must be a mapping"),
        (lambda judge: judge.monitor().advance_to("2026-02-01"), "`until` must be a number"),
        (lambda judge: judge.monitor().fork(3), "`cases` must be a list of keys"),
        (lambda judge: judge.stream(3), "must be a path, not `int`"),
        (lambda judge: judge.stream(id=["id"]), "`id` must be the name of a field"),
        (lambda judge: judge.stream(warn="always"), "`warn` must be a function"),
        (lambda judge: judge.stream(refuse=True), "`refuse` must be a function"),
        (lambda judge: judge.stream().take_last(SIGNED), "`line` must be a text"),
    ],
)
def test_monitors_and_streams(judge, call, message):
    with pytest.raises(NormError, match=message) as caught:
        call(judge)
    assert caught.value.help


def test_missed_duties_of_an_unknown_norm(judge):
    monitor = judge.monitor()
    monitor(SIGNED)
    with pytest.raises(NormError, match="no norm with a deadline is named `delivr`"):
        monitor.missed("delivr")


def test_replay(judge, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("order,event,at\nA,signed,2026-01-05\n")
    with pytest.raises(NormError, match="`row` must be a whole number, not `str`"):
        judge.replay(log, "1")
    with pytest.raises(NormError, match="`changes` must be a mapping, not `list`"):
        judge.replay(log, 1, ["event"])
