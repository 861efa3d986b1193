"""Saved monitors, resumed under the same rules and under edited ones."""

import gc
import random
import tracemalloc
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from reasoner import FactError, Judge, NormError
from reasoner.history.monitor import snapshot
from tests.conftest import seeds
from tests.random_histories import START, as_facts, random_log, random_timed_model, to_text

HEAD = "input order, event: text\ninput at: time\ninput amount: number\ncase order\nclock at\n"
DELIVER = 'norm deliver: oblige event == "delivered" within 30 days when event == "signed"\n'


def judge(*rules):
    return Judge.from_text(HEAD + "\n".join(rules))


def step(day, event="note", order="A", amount=1):
    return {"order": order, "event": event, "at": START + timedelta(days=day), "amount": amount}


@pytest.fixture
def saved(tmp_path):
    def save(rules, *steps):
        monitor = rules.monitor()
        for facts in steps:
            monitor(facts)
        monitor.save(tmp_path / "saved")
        return tmp_path / "saved"

    return save


@pytest.mark.parametrize("seed", seeds(10))
def test_a_resumed_monitor_goes_on_as_one_that_never_stopped(seed, tmp_path):
    model, path = random_timed_model(seed), tmp_path / "saved"
    text = to_text(model)
    whole, resumed = (Judge.from_text(text).monitor(loose_groups=True) for _ in range(2))
    for place, row in enumerate(random_log(model, seed)):
        if place in (10, 20):
            resumed.save(path)
            edit = "\nnorm added: forbid a" if place == 20 else ""
            resumed = Judge.from_text(text + edit).monitor(resume=path)
            assert not (resumed.upgrade and (resumed.upgrade.began or resumed.upgrade.dropped))
        verdict, again = whole(as_facts(row)), resumed(as_facts(row))
        assert all(again[name] == verdict[name] for name in verdict)
    assert resumed.duties == whole.duties
    assert sorted(map(repr, resumed.close())) == sorted(map(repr, whole.close()))


@pytest.mark.parametrize("seed", seeds(14))
def test_new_terms_are_right_or_in_doubt(seed, tmp_path):
    """The oracle is a monitor that had the new rules all along."""
    model = random_timed_model(seed, asks_unknown=False)
    model.deadlines.clear()
    model.matches.clear()
    for norm in model.norms.values():
        norm.when = norm.when or ("true",)
    text, rows = to_text(model), random_log(model, seed, size=40)
    head = "\n".join(x for x in text.splitlines() if "input" in x or x in ("case c", "clock t"))
    whole = Judge.from_text(text).monitor(loose_groups=True)
    late, cut = Judge.from_text(head).monitor(loose_groups=True), random.Random(seed).randint(1, 15)
    for place, row in enumerate(rows):
        if place in (cut, 25):
            late.save(tmp_path / "saved")
            late = Judge.from_text(text + "\n" * place).monitor(resume=tmp_path / "saved")
        truth, verdict = whole(as_facts(row)), late(as_facts(row))
        for name in verdict:
            assert verdict[name].unknown or verdict[name].cost == pytest.approx(truth[name].cost)


@pytest.mark.parametrize(
    ("term", "doubts"),
    [
        ("sum(amount within 3 days) > 9", "111000"),
        ("sum(amount within 3 days across cases) > 9", "111000"),
        ("count(amount > 0 within 2 steps) > 9", "110000"),
        ("count(amount > 0 within 2 steps per event) > 9", "110000"),
        ("count(amount > 0) > 2", "110000"),
        ("previous(amount) > 9", "100000"),
        ("unknown(previous(amount))", "100000"),
        ("once(amount == 4)", "111000"),
        ("once(amount == 9 since amount == 3)", "110000"),
        ("once(amount == 9 since amount == 3 per event)", "110000"),
        ("once(amount == 9 within 1 month)", "111111"),
    ],
)
def test_a_new_term_is_in_doubt_until_its_window_is_full(saved, term, doubts):
    monitor = judge(DELIVER, f"norm n: forbid {term}").monitor(
        resume=saved(judge(DELIVER), step(0))
    )
    amounts = [1, 1, 1, 1, 1, 1] if "sum" in term else [1, 2, 3, 4, 5, 6]
    verdicts = [monitor(step(day, amount=x)) for day, x in enumerate(amounts, 1)]
    assert "".join(str(int(verdict["n"].unknown)) for verdict in verdicts) == doubts
    assert not monitor(step(7, order="new")).in_doubt


def test_it_says_what_it_kept_began_and_dropped(saved):
    kept, old = "norm k: forbid count(amount > 0) > 1", "norm o: forbid once(amount > 5)"
    path = saved(judge(DELIVER, kept, old), step(0, "signed"))
    longer = DELIVER.replace("30 days", "2 months")
    monitor = judge(longer, kept, old.replace("5", "6")).monitor(resume=path)
    assert str(monitor.upgrade).splitlines() == [
        "The rules have changed.",
        "  Kept `count(amount > 0)`",
        "  Kept `deliver`, with 1 open duty",
        "  Began `once(amount > 6)`",
        "  Dropped `once(amount > 5)`",
    ]
    assert monitor(step(1))["k"].status == "violated"
    assert "due on 2026-01-31" in str(monitor.explain("deliver"))
    assert [duty.due for duty in monitor.advance("2026-02-15")] == [START + timedelta(days=30)]


def test_a_term_begins_anew_when_a_fact_that_it_reads_changes(saved):
    rules = "amount > {} counts as large\nnorm n: forbid once(large)"
    path = saved(judge(rules.format(5)), step(0, amount=6))
    ruling = judge(rules.format(9)).monitor(resume=path)(step(1))["n"]
    assert (ruling.status, ruling.unknown) == ("complied", True)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("norm other: forbid amount > 1", "no longer have"),
        (DELIVER.replace("deliver:", "renamed:"), "no longer have"),
        (DELIVER.replace("30 days", "3 steps"), "was on the clock, and is now in steps"),
        (DELIVER.replace("30 days", "1 month")[:-1] + " paused while amount > 5", "another way"),
    ],
)
def test_no_open_duty_is_dropped_unless_it_is_told(saved, rules, cause):
    path = saved(judge(DELIVER), step(0, "signed"))
    with pytest.raises(NormError, match=f"`deliver` has 1 open duty, but .*{cause}"):
        judge(rules).monitor(resume=path)
    monitor = judge(rules).monitor(resume=path, drop=["deliver"])
    assert not monitor.duties
    assert "Dropped `deliver`, with 1 open duty" in str(monitor.upgrade)
    assert judge(rules).monitor(resume=saved(judge(DELIVER), step(0))).cases == 1


def test_keys_go_on_and_one_that_was_never_remembered_is_unknown(saved):
    keyed = DELIVER.replace("within", "per amount within")
    steps = step(0, "signed", amount=1), step(0, "signed", amount=2)
    attacked = keyed + 'argument lost when event == "lost"\nlost attacks deliver per order'
    monitor = judge(keyed, "norm n: forbid amount > 9").monitor(resume=saved(judge(keyed), *steps))
    monitor(step(1, "delivered", amount=2))
    assert [(duty.key, duty.in_doubt) for duty in monitor.duties] == [(1, False)]
    monitor = judge(attacked).monitor(resume=saved(judge(keyed), *steps))
    monitor(step(1, "delivered", amount=2))
    assert [(duty.key, duty.in_doubt) for duty in monitor.duties] == [(1, True)]
    monitor = judge(keyed).monitor(resume=saved(judge(DELIVER), *steps))
    assert [(duty.key, duty.in_doubt) for duty in monitor.close()] == [(None, True)] * 2


def test_a_drop_that_is_left_in_a_command_drops_nothing(saved):
    rules = judge(DELIVER)
    assert rules.monitor(resume=saved(rules, step(0, "signed")), drop=["deliver"]).duties


def test_a_window_in_days_begins_anew_in_another_zone(saved):
    term = "norm n: forbid count(amount > 0 within 1 day) > 5"
    path = saved(judge(term, 'timezone "Europe/Rome"'), step(0))
    assert judge(term, 'timezone "America/Lima"').monitor(resume=path).upgrade.began


def test_a_new_repair_follows_an_old_duty(saved):
    repair = 'norm fine: oblige event == "paid" within 5 days when violated(deliver)'
    monitor = judge(DELIVER, repair).monitor(resume=saved(judge(DELIVER), step(0, "signed")))
    assert [duty.norm for duty in monitor.advance("2026-06-01")] == ["deliver", "fine"]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (HEAD.replace("case order", "case event"), {}, "cases are named by `order`"),
        (HEAD.replace("clock at", ""), {}, "another clock"),
        (HEAD.replace("clock at", "clock at + 1 hour"), {}, "another clock"),
        (HEAD, {"exact_groups": True}, "did not have `--exact-groups`"),
        (HEAD, {"drop": ["delivre"]}, "did you mean `deliver`"),
        (HEAD + "norm n: forbid unknown(previous(amount) > 1)", {}, "cannot be judged"),
    ],
)
def test_edits_that_cannot_be_followed(saved, text, settings, message):
    with pytest.raises(NormError, match=message):
        Judge.from_text(text).monitor(resume=saved(judge(DELIVER), step(0)), **settings)


def test_a_damaged_file_is_refused(saved):
    path = saved(rules := judge(DELIVER), step(0, "signed"))
    whole = path.read_bytes()
    flips = [whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(0, len(whole), 7)]
    for damaged in [*flips, *(whole[:n] for n in range(0, len(whole), 7))]:
        path.write_bytes(damaged)
        with pytest.raises(NormError, match=r"is damaged|is not a file that|a later normkit"):
            rules.monitor(resume=path)
    with pytest.raises(NormError, match="cannot read"):
        rules.monitor(resume=path.with_name("missing"))


def test_a_save_that_fails_leaves_the_earlier_file(saved, monkeypatch):
    path = saved(rules := judge(DELIVER), step(0, "signed"))

    def fill_the_disk(draft, data):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(NormError, match="cannot write"):
        rules.monitor().save(path)
    assert len(rules.monitor(resume=path).duties) == 1
    assert list(path.parent.iterdir()) == [path]


def test_a_file_of_format_1_opens():
    rules = Judge.from_file("examples/time/sale.norm")
    monitor = rules.monitor(resume=Path(__file__).with_name("saved_monitor_format_1"))
    assert [duty.norm for duty in monitor.advance("2026-03-01")] == ["deliver", "penalty"]


def test_a_time_far_in_the_future_is_refused():
    monitor, soon = judge(DELIVER).monitor(), datetime.now(UTC) + timedelta(days=300)
    monitor(step(0, "signed"))
    with pytest.raises(FactError, match="over a year after both the latest one"):
        monitor(step(0) | {"at": "2962-01-05"})
    assert monitor(step(5, "delivered"))["deliver"].status == "complied"
    monitor(step(0) | {"at": soon})
    monitor(step(0) | {"at": soon + timedelta(days=300)})
    monitor.advance("2962-01-01")
    monitor(step(0) | {"at": "2962-01-05"})


def test_explain_takes_a_case(saved):
    rules = judge(DELIVER)
    path = saved(rules, step(0, "signed", "A"), step(1, "signed", "B"), step(90, order="C"))
    monitor = rules.monitor(resume=path)
    monitor.advance("2026-01-31T12:00")
    text = str(monitor.explain("deliver", "A"))
    assert "deliver is violated" in text
    assert "case A" in text
    assert "deliver is pending" in str(monitor.explain("deliver", "B"))
    monitor.close("B")
    assert "deliver is violated" in str(monitor.explain("deliver", "B"))
    with pytest.raises(NormError, match="no open case is named `D`"):
        monitor.explain("deliver", "D")
    with pytest.warns(UserWarning, match="no open case is named `D`"):
        assert monitor.close("D") == []


def test_closed_cases_leave_nothing():
    monitor, sizes = judge(DELIVER).monitor(), []
    tracemalloc.start()
    for number in range(2000):
        monitor(step(0, "signed", str(number)))
        monitor.advance(START)
        monitor.close(str(number))
        if number in (500, 1999):
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert not len(monitor.network.alarms)
    assert sizes[1] - sizes[0] < 1500 * 150  # the cache of folded names is still filling


def test_advice_copies_no_long_window_and_outlasts_later_steps(monkeypatch):
    monitor = judge("input go\nnorm n: forbid count(amount > 0 within 9 days) > 5 and go").monitor()
    for _ in range(200):
        monitor(step(0))
    monkeypatch.delattr(snapshot, "save")
    advice = monitor.advise(step(1), ["go"])
    monitor(step(50))
    assert advice.permitted == [{"go": False}]
    assert "201" in str(advice.why(True))
