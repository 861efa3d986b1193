"""Duties with keys, `after` and `by`, through each door."""

import copy
import json
import pickle
from datetime import UTC, datetime, timedelta
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest
from click.testing import CliRunner
from gymnasium.wrappers import TimeLimit

from learners import NormativeAgent, certify, plan
from norms_cli.main import main
from norms_dsl import NormError, ProgramError
from reasoner import FactError, Judge
from reasoner.gym import FiniteEnv, MemoryWrapper, NormWrapper, Outcome
from reasoner.gym.episode import Episodes
from tests.conftest import EXAMPLES, norm, refused

HEAD = "input tenant, bill, event: text\ninput at: time\ncase tenant\nclock at\n"
PAY = 'norm pay: oblige event == "paid" {} within 30 days when event == "billed"\n'
BILLS = """tenant,bill,at,event
T,1,2026-01-01,billed
T,2,2026-01-10,billed
T,1,2026-01-20,paid
U,3,2026-01-01,billed
U,4,2026-01-01,billed
U,-,2026-03-01,note
T,-,2026-03-01,note
"""
PURCHASES = [EXAMPLES / "time" / f"purchases.{kind}" for kind in ("norm", "csv")]


def day(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(number)


def step(number, event, bill="1", tenant="T"):
    return {"tenant": tenant, "bill": bill, "at": day(number), "event": event}


def endings(rules, steps, **options):
    """The number of duties that end in each way, for a file's only norm with a deadline."""
    (counts,) = Judge.from_text(rules).summarise(pd.DataFrame(steps), **options).duties.values()
    return {status: number for status, number in counts.items() if number}


@pytest.mark.parametrize(("match", "missed", "met"), [("per bill", 3, 1), ("", 2, 2)])
def test_each_bill_is_a_duty_and_a_payment_is_for_its_key(write, match, missed, met):
    counts = Judge.from_text(HEAD + PAY.format(match)).summarise(write("log.csv", BILLS)).duties
    assert (counts["pay"]["violated"], counts["pay"]["complied"]) == (missed, met)


RECURRING = {
    "a period": (
        'norm n: oblige event == "seen" within 180 days {} event == "seen"',
        [step(0, "seen"), step(200, "seen")],
        {"violated": 1, "pending": 1},
    ),
    "a renewal": (
        'norm n: oblige event == "back" within 21 days {} event in {{"lent", "renewed"}}\n'
        'argument renewal when event == "renewed"\nrenewal attacks n',
        [step(0, "lent"), step(14, "renewed"), step(36, "back")],
        {"violated": 1, "defeated": 1},
    ),
}


@pytest.mark.parametrize(("rules", "steps", "expected"), RECURRING.values(), ids=RECURRING)
def test_a_trigger_that_would_end_its_own_duty_needs_after(rules, steps, expected):
    with pytest.raises(ProgramError, match="help: to open it after that step, write `after event"):
        Judge.from_text(HEAD + rules.format("when"))
    assert endings(HEAD + rules.format("after"), steps) == expected


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('norm n: oblige event == "a" before at > 2026-02-01', "as in `by due`"),
        ('norm n: forbid once(event == "a" per tenant)', "`per tenant across cases`"),
        ('norm n: oblige event == "a" within 0 steps after event == "b"', "0 steps"),
        (
            'norm n: forbid event == "a"\nargument x when bill == "1"\nx attacks n per bill',
            "deadline",
        ),
        ('norm n: forbid once(event == "a" per (bill = at))', "time"),
        (PAY.format("per bill") + 'norm m: oblige bill == "1" eventually when kept(pay)', "pay"),
    ],
)
def test_wordings_that_are_refused(rules, message):
    with pytest.raises(ProgramError, match=message):
        Judge.from_text(HEAD + rules)


def test_a_deadline_by_a_time_that_is_read_as_the_duty_opens():
    rules = HEAD + 'input due: time\nnorm n: oblige event == "paid" by due when event == "billed"'
    billed = {**step(0, "billed"), "due": day(5)}
    for paid, expected in ((5, "complied"), (6, "violated")):
        assert endings(rules, [billed, {**step(paid, "paid"), "due": day(99)}]) == {expected: 1}


def test_only_a_step_that_opens_a_duty_needs_its_deadline():
    rules = (
        HEAD
        + 'optional input due: time\nnorm n: oblige event == "paid" by due when event == "billed"'
    )
    steps = [{**step(0, "billed"), "due": day(5)}, step(6, "paid")]
    assert endings(rules, steps) == {"violated": 1}
    with pytest.raises(NormError, match="row 3: this step can open a duty of `n`"):
        endings(rules, [*steps, step(7, "billed")])
    monitor = Judge.from_text(rules).monitor()
    monitor(steps[0])
    with pytest.raises(FactError, match="its deadline is unknown"):
        monitor(step(7, "billed"))
    assert len(monitor.duties) == 1


def test_a_row_is_explained_with_the_duties_that_were_open_then():
    judge = Judge.from_text(HEAD + PAY.format("per bill across cases"))
    log = pd.DataFrame([step(0, "billed"), step(1, "paid", tenant="U")])
    for closed in (False, True):
        assert "for bill 1 is open" in str(judge.replay(log, 1, closed=closed).explain("pay"))


def test_a_repair_that_another_case_opens_counts_its_own_cases_steps():
    rules = (
        HEAD
        + PAY.format("")
        + 'norm fee: oblige bill == "0" across cases within 1 step when violated(pay)'
    )
    steps = [step(0, "billed"), step(40, "note", tenant="U"), step(41, "note"), step(42, "note")]
    judge = Judge.from_text(rules)
    statuses = [verdict["fee"].status for verdict in map(judge.monitor(), steps)]
    assert judge.audit(pd.DataFrame(steps))["status.fee"].tolist() == statuses
    assert statuses[2:] == ["pending", "violated"]


def test_the_table_of_duties_has_the_key_the_origin_and_a_late_act(write):
    rules = write("r.norm", HEAD + PAY.format("per bill"))
    norm("audit", rules, write("log.csv", BILLS + "T,2,2026-03-02,paid\n"), "--duties", "d.csv")
    late = pd.read_csv("d.csv").set_index("key.bill").loc[2]
    assert late[["status", "origin_row", "ended_row", "done_row"]].tolist() == ["violated", 2, 7, 8]
    assert late["done"].startswith("2026-03-02")


def test_explanations_give_keys_and_the_rows_behind_a_sum():
    def explained(name, row):
        return norm("explain", PURCHASES[0], name, "--table", PURCHASES[1], "--row", row).stdout

    assert "is 11500, from rows 1 and 3" in explained("supplier_limit", 3)
    assert "for invoice C-1 of case C is cancelled" in explained("pay_in_time", 12)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("purchases", {"separation": [12], "supplier_limit": [2], "pay_in_time": [13]}),
        ("gdpr", {"lawful_use": [3, 13], "access": [16], "erasure": [], "breach_report": [10]}),
    ],
)
def test_the_examples(name, rows):
    rules = EXAMPLES / "time" / f"{name}.norm"
    audit = Judge.from_file(rules).audit(rules.with_suffix(".csv"))
    assert {x: audit[f"cost.{x}"].to_numpy().nonzero()[0].tolist() for x in rows} == rows
    assert not audit.filter(like="unknown.").any(axis=None)
    assert norm("test", rules).exit_code == norm("fmt", "--check", rules).exit_code == 0


def test_the_report_names_the_key(write):
    norm("audit", *PURCHASES, "--report", "report.html")
    assert "for invoice A-2" in Path("report.html").read_text("utf-8")


def test_doubt_stays_with_a_duty_and_its_repair():
    judge = Judge.from_text(
        "input at: time\ninput billed, paying, fined\noptional input amount: number\nclock at\n"
        "norm pay: oblige paying and amount >= 100 within 15 days when billed\n"
        "norm fine: oblige fined within 5 days when violated(pay)"
    )
    quiet = {"billed": False, "paying": False, "fined": False, "amount": None}
    steps = [
        {**quiet, "at": day(0), "billed": True},
        {**quiet, "at": day(4), "paying": True},
        {**quiet, "at": day(60)},
    ]
    assert list(map(judge.monitor(), steps))[-1].in_doubt == ("pay", "fine")
    log = pd.DataFrame(steps)
    assert judge.audit(log).iloc[-1][["unknown.pay", "unknown.fine"]].all()
    assert "A missing reading could have changed that" in str(judge.replay(log, 3).explain("pay"))


def test_an_unknown_key_opens_a_duty_that_nothing_meets():
    rules = HEAD.replace("bill, ", "") + "optional input bill: text\n" + PAY.format("per bill")
    monitor = Judge.from_text(rules).monitor()
    monitor(step(0, "billed", None))
    monitor(step(1, "paid", None))
    assert [(duty.key, duty.in_doubt) for duty in monitor.close()] == [(None, True)]


def test_a_longer_deadline_misses_no_other_duty(write):
    old = write("old.norm", HEAD + PAY.format(""))
    new = write("new.norm", HEAD + PAY.format("").replace("30", "40"))
    rows = "T,1,2026-01-01,billed\nT,1,2026-02-01,note\nT,1,2026-03-01,paid\n"
    log = write("log.csv", "tenant,bill,at,event\n" + rows)
    assert "0 of 3 rows would change" in norm("diff", old, new, log).stdout


def test_closing_a_case_keeps_what_goes_across_cases():
    monitor = Judge.from_text(HEAD + PAY.format("per bill across cases")).monitor()
    monitor(step(0, "billed", "1"))
    monitor(step(1, "billed", "2"))
    assert monitor.close("T") == []
    monitor = pickle.loads(pickle.dumps(monitor))
    assert monitor(step(2, "paid", "1", "U"))["pay"].status == "complied"
    with pytest.raises(FactError, match="in one order"):
        monitor(step(1, "paid", "2", "V"))
    assert [(duty.case, duty.key) for duty in monitor.close()] == [("T", "2")]


def test_advice_picks_the_bill_that_falls_due():
    rules = "input bill: a | b\ninput billed, paid\n"
    monitor = Judge.from_text(
        rules + "norm pay: oblige paid per bill within 2 steps when billed"
    ).monitor()
    for bill in "ba":
        monitor({"bill": bill, "billed": True, "paid": False})
    costs = {
        bill: monitor.peek({"bill": bill, "billed": False, "paid": True}).cost for bill in "ab"
    }
    assert costs == {"a": 1, "b": 0}
    assert monitor.advise({"billed": False, "paid": True}, ["bill"]).best == [{"bill": "b"}]


def test_the_stream_reports_each_missed_duty_with_its_key(write):
    steps = [step(0, "billed", "1"), step(0, "billed", "2"), step(40, "note")]
    lines = "".join(json.dumps(x, default=str) + "\n" for x in steps)
    rules = write("r.norm", HEAD + PAY.format("per bill"))
    found = CliRunner().invoke(main, ["monitor", str(rules)], lines).stdout
    assert [json.loads(line)["key"] for line in found.splitlines()] == ["1", "2"]


def test_a_claim_about_a_keyed_duty_is_refuted_by_steps(write):
    rules = "input bill: a | b\ninput billed, paid\n"
    rules += "norm pay: oblige paid per bill within 1 step when billed\n"
    result = norm("test", write("r.norm", rules + 'claim "c": paid implies not violated(pay)'))
    assert "(refuted)" in result.stdout


def test_the_formatter_spells_matches_and_keeps_their_meaning(write):
    rules = (
        HEAD
        + 'norm n: oblige event=="a" per(bill=event,bill)across  cases by at+1 day after  bill=="1"'
    )
    norm("fmt", path := write("r.norm", rules))
    assert Path(path).read_text("utf-8").splitlines()[-1] == (
        'norm n: oblige event == "a" per (bill = event, bill) across cases by at + 1 day '
        'after bill == "1"'
    )


class Shop(FiniteEnv):
    """Two orders come in, for `a` and then `b`. An action serves one, or idles for a reward."""

    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(3)

    def starts(self):
        return [(1.0, 0)]

    def observe(self, state):
        return state

    def outcomes(self, now, action):
        facts = {"ordering": now < 2, "ordered": "ab"[now % 2]}
        facts |= {"serving": action < 2, "served": "ab"[action % 2]}
        return [Outcome(1.0, min(now + 1, 4), float(action == 2), now >= 3, facts)]


SHOP = """
input ordering, serving
input ordered, served: a | b
norm serve: oblige serving per (ordered = served) {} within 2 steps after ordering
"""


def test_keys_that_are_choices_keep_a_certificate_exact():
    env = NormWrapper(Shop(), Judge.from_text(SHOP.format("")))
    proof = certify(NormativeAgent(env, seed=0).learn(5000))
    assert (proof.return_, proof.safe) == (plan(env).return_, True) == (2, True)


def test_the_last_observation_of_a_truncated_episode_has_its_open_duties():
    def last_memory(limit):
        env = MemoryWrapper(NormWrapper(TimeLimit(Shop(), limit), Judge.from_text(SHOP.format(""))))
        env.reset()
        return env.step(2)[0]["memory"].tolist()

    assert last_memory(1) == last_memory(9)
    assert any(last_memory(1))


def test_advice_on_a_last_chance_does_not_list_the_options():
    names = [f"x{n}" for n in range(30)]
    rules = (
        f"input go, {', '.join(names)}\nnorm n: oblige {' and '.join(names)} within 1 step when go"
    )
    monitor = Judge.from_text(rules).monitor()
    monitor({"go": True, **dict.fromkeys(names, False)})
    assert monitor.advise({"go": False}, names).required == dict.fromkeys(names, True)


def test_across_cases_needs_one_time_for_all_cases(write):
    with pytest.raises(NormError, match="across cases"):
        NormWrapper(Shop(), Judge.from_text(SHOP.format("across cases"))).reset()
    rules = HEAD.replace("time", "duration") + PAY.format("across cases")
    assert "a clock that is a time" in refused("check", write("r.norm", rules))


def test_a_monitor_of_format_1_goes_on_as_release_0_2_did():
    stored = pickle.loads(Path(__file__).with_name("monitor_format_1.pickle").read_bytes())
    for monitor in (copy.copy(stored), pickle.loads(pickle.dumps(stored)), stored):
        assert monitor.verdict["deliver"].status == "violated"
        assert {(duty.norm, duty.case, duty.due) for duty in monitor.duties} == {
            ("deliver", "A", day(8)),
            ("penalty", "A", day(35)),
            ("thank", "B", None),
        }
        facts = {"order": "A", "user": "u1", "event": "buy", "at": day(7), "amount": 71}
        assert monitor(facts).violations == ("limit", "twice", "rising")
        assert sorted(duty.norm for duty in monitor.close()) == [
            *["deliver"] * 2,
            *["penalty"] * 3,
            "thank",
        ]


def test_a_memory_has_the_signature_that_release_0_2_saved_with_an_agent():
    judge = Judge.from_text(
        "input a, b\ninput x: number\nnorm m: forbid sum(x since a) > 3\n"
        "norm k: forbid count(a within 4 steps per b) > 1\nnorm n: oblige a within 2 steps when b"
    )
    assert Episodes(judge, 50).signature == "a5e892e89288a460"
