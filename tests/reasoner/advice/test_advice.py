"""Advice, against judging every option and comparing every two."""

import json
import random
from itertools import islice, pairwise, product

import numpy as np
import pytest

from reasoner import FactError, Judge, LimitError, NormError
from reasoner.advice import advice as advice_module, searching
from tests.conftest import EXAMPLES, norm, refused, seeds
from tests.oracle import Oracle
from tests.random_histories import (
    as_facts,
    random_log,
    random_timed_model,
    to_text as to_timed_text,
)
from tests.random_programs import CHOICES, random_facts, random_model, to_text

HOME = EXAMPLES / "smart_home.norm"


@pytest.fixture(params=["listed", "searched", "searched lazily"])
def method(request, monkeypatch):
    monkeypatch.setattr(advice_module, "_LISTED_UP_TO", 10**6 if request.param == "listed" else 0)
    monkeypatch.setattr(searching, "FEW", 2 if request.param == "searched lazily" else 16)


def random_priorities(model, rng):
    """Some `priority` lines, and the pairs of a higher and a lower norm that follow."""
    names = [name for name, one in model.norms.items() if one.modality != "permit"]
    rng.shuffle(names)
    above = {(a, b) for n, a in enumerate(names) for b in names[n + 1 :] if rng.random() < 0.4}
    lines = [f"priority {a} > {b}" for a, b in sorted(above)] + [f"priority {x}" for x in names]
    for _ in names:
        above |= {(a, d) for a, b in above for c, d in above if b == c}
    return "\n".join(["", *lines]), above


def check(advice, scored, above):
    def beats(one, other):
        wins = {x for x in other if one.get(x, 0) < other[x] * (1 - 1e-11)}
        losses = {x for x in one if other.get(x, 0) < one[x] * (1 - 1e-11)}
        return wins and all(any((high, low) in above for high in wins) for low in losses)

    permitted = [option for option, scores in scored if not scores]
    distinct = [dict(one) for one in {tuple(scores.items()) for _, scores in scored}]
    best = [x for x, scores in scored if not any(beats(one, scores) for one in distinct)]
    assert advice.permitted == permitted
    assert advice.dilemma == (not permitted)
    assert (advice.best, len(advice.best)) == (best, len(best))
    shared = permitted[0].items() if permitted else ()
    assert advice.required == {x: v for x, v in shared if all(one[x] == v for one in permitted)}
    for option, scores in scored[::5]:
        assert (option in advice.best) == (option in best)
        assert advice.why(option).keys() == scores.keys()


@pytest.mark.parametrize("seed", seeds(4))
def test_advice_equals_brute_force(seed, method):
    rng, model = random.Random(seed), random_model(seed, ["grounded", "preferred"][seed % 2])
    lines, above = random_priorities(model, rng)
    assumes = rng.random() < 0.4
    judge = Judge.from_text(to_text(model, seed) + lines + "\nassume u != v" * assumes)
    for _ in range(3):
        facts, chosen = random_facts(model, rng), [*rng.sample("abcd", rng.randint(1, 4)), "u"]
        overrides = {x: rng.choice(["on", "off"]) for x in model.norms if rng.random() < 0.1}
        scored = []
        for values in product(*((*CHOICES[:2], 3) if x == "u" else (False, True) for x in chosen)):
            option = dict(zip(chosen, values, strict=True))
            if assumes and str(option["u"]) == facts.get("v"):
                continue
            oracle, scores = Oracle(model, facts | option | {"u": str(option["u"])}, overrides), {}
            for name, one in model.norms.items():
                breach = oracle.kept(name) is False and oracle.label(name) != "out"
                if breach or judge(facts | option, overrides)[name].unknown:
                    degree = oracle.number(one.by) if one.by else None
                    scores[name] = one.weight * (1 if degree is None else float(degree) or 1e-9)
            scored.append((option, scores))
        check(judge.advise(facts, chosen, overrides=overrides), scored, above)


@pytest.mark.parametrize("seed", seeds(2))
def test_a_monitors_advice_equals_peeking_at_every_option(seed, method):
    rng, model = random.Random(seed), random_timed_model(seed)
    for one in model.norms.values():
        one.by = None
    lines, above = random_priorities(model, rng)
    monitor = Judge.from_text(to_timed_text(model) + lines).monitor(loose_groups=True)
    for facts in map(as_facts, random_log(model, seed, 8)):
        scored = []
        for values in product(*[(False, True)] * 3, ("red", "green", "blue")):
            verdict = monitor.peek(facts | (option := dict(zip("abdu", values, strict=True))))
            doubts = {name: model.norms[name].weight for name in verdict.in_doubt}
            scored.append((option, doubts | verdict.costs))
        advice = monitor.advise(facts, list("abdu"))
        monitor(facts)  # the advice is on the step before this, whatever comes after
        check(advice, scored, above)


def test_a_dilemma_is_weighed_by_the_number_of_missed_duties(method):
    monitor = Judge.from_text(
        "input bill: id\ninput raised, paid, closing\nnorm close: oblige closing when not raised\n"
        "norm pay: oblige paid per bill before closing when raised\npriority close > pay"
    ).monitor()
    for bill in "AB":
        monitor({"bill": bill, "raised": True})
    advice = monitor.advise({"bill": "A"}, ["paid", "closing"])
    assert advice.best == [{"paid": True, "closing": True}]


@pytest.mark.parametrize("semantics", ["grounded", "preferred"])
def test_a_debate_that_reads_its_own_duty(semantics, method):
    monitor = Judge.from_text(
        "input a, b, done, closing\nargument r when a\nargument s when b\n"
        "norm n: oblige done before closing when true\nr attacks n, s\ns attacks n, r",
        semantics,
    ).monitor()
    names = ["a", "b", "done", "closing"]
    options = [dict(zip(names, x, strict=True)) for x in product((False, True), repeat=4)]
    for _ in range(2):
        verdicts = zip(options, map(monitor.peek, options), strict=True)
        lawful = [option for option, one in verdicts if not (one.cost or one.in_doubt)]
        assert monitor.advise({}, names).permitted == lawful
        monitor({})


def thirty_flags(*lines):
    names = [f"f{n}" for n in range(30)]
    return Judge.from_text("\n".join([f"input {', '.join(names)}", *lines])), names


def test_thirty_flags_are_searched_and_not_listed():
    bans = (f"norm n{a}: forbid f{a} and f{b}" for a, b in pairwise(range(30)))
    judge, names = thirty_flags(*bans, "norm first: oblige f0")
    advice = judge.advise({}, names)
    assert advice.required == {"f0": True, "f1": False}
    some = list(islice(advice.permitted, 200))
    assert len(set(map(str, some))) == 200
    assert not any(judge(one).violations for one in some)
    assert dict.fromkeys(names, False) | {"f0": True, "f29": True} in advice.permitted
    assert dict.fromkeys(names, False) not in advice.permitted
    with pytest.raises(LimitError, match="too many to list"):
        len(advice.permitted)


def test_thirty_dilemmas_with_one_best_answer():
    lines = [f"norm {x}{n}: {x} f{n}" for n in range(30) for x in ("forbid", "oblige")]
    lines += (
        f"priority {'oblige{0} > forbid{0}' if n % 2 else 'forbid{0} > oblige{0}'}".format(n)
        for n in range(30)
    )
    judge, names = thirty_flags(*lines)
    advice = judge.advise({}, names)
    assert (advice.dilemma, advice.best) == (True, [{f"f{n}": n % 2 == 1 for n in range(30)}])


def test_named_options_are_weighed_by_degree_with_doubt_as_a_breach():
    judge = Judge.from_text("""
        input speed: number
        optional input limit: number
        assume speed >= 0
        norm slow: forbid speed > limit by speed - 40
    """)
    options = {"pass": {"speed": 70}, "stay": {"speed": 60}, "reverse": {"speed": -5}}
    for facts, word in (({"limit": 50}, "violates `slow`"), ({}, "leaves `slow` in doubt")):
        advice = judge.advise(facts, options=options)
        assert (advice.permitted, advice.best, advice.ruled_out) == ([], ["stay"], ["pass", "stay"])
        assert advice.why("pass").summary == word
        assert "left out, since the facts break `assume speed >= 0`" in str(advice.why("reverse"))
    assert judge.advise({"limit": 65}, options=options).permitted == ["stay"]


def test_a_degree_that_counts_the_choice_is_weighed_for_each_option(method):
    monitor = Judge.from_text("input a, b\nnorm n: forbid b or not b by 1 + count(a)").monitor()
    assert monitor.advise({}, ["a", "b"]).best == [{"a": False, "b": x} for x in (False, True)]


def test_questions_that_have_no_answer(method):
    judge = Judge.from_text("input a, b\ninput x: number\nassume b\nnorm n: forbid a and x > 0")
    with pytest.raises(FactError, match="every option breaks an `assume` line"):
        judge.advise({"x": 1}, ["a"])
    with pytest.raises(FactError, match="`x` is a number, not a flag or a choice"):
        judge.advise({}, ["x"])
    with pytest.raises(FactError, match="no value is given for `x`"):
        judge.advise({"b"}, ["a"])
    with pytest.raises(NormError, match="either inputs to `choose` or named `options`"):
        judge.advise({"x": 1})
    with pytest.raises(FactError, match="one situation is not enough"):
        Judge.from_text("input a\nnorm n: forbid once(a)").advise({}, ["a"])


@pytest.mark.parametrize(
    ("facts", "action"),
    [("minor", "tell_parents"), ("minor dealing", "call_police"), ("prescribed", "keep_quiet")],
)
def test_who_prevails_in_the_smart_home(facts, action):
    result = norm("advise", HOME, "smoke", *facts.split(), "--choose", "action", "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["permitted"]) == (0, [{"action": action}])
    assert [bool(one["explanations"]) for one in document["ruled_out"]] == [True, True]


def test_the_command_on_a_dilemma_a_table_and_a_log(write):
    rules = write("r.norm", "input a, b\nnorm n: forbid a\nnorm m: oblige a when b\npriority m > n")
    result = norm("advise", rules, "--table", write("t.csv", "b\n0\n1\n"), "--row=2", "--choose=a")
    assert result.exit_code == 1
    assert "a=true   least bad  violates `n`" in result.stdout
    options = write("o.json", '{"act": ["a"], "wait": {"a": false}}')
    assert "wait    permitted" in norm("advise", rules, "--options", options).stdout
    assert "does not hold a mapping" in refused(
        "advise", rules, "--options", write("p.json", '{"a": 1}')
    )
    rules = write("h.norm", "input a\nnorm n: forbid count(a) > 1")
    result = norm("advise", rules, "--table", write("h.csv", "a\n1\n1\n"), "--row=2", "--choose=a")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "required: a=false")


@pytest.mark.parametrize(
    "index", [slice(None, 2, -1), slice(None, None, -2), slice(7, 2, -1), slice(-3, 9), np.int64(4)]
)
def test_lazy_options_are_indexed_as_a_list_is(index):
    options = [{"gear": gear} for gear in range(10)]
    lazy = searching.ManyOptions(iter(options), options.__contains__, lambda: False)
    assert lazy[index] == options[index]


def test_arguments_of_the_wrong_kind():
    judge = Judge.from_text("input smoking \n norm no_smoking: forbid smoking")
    with pytest.raises(
        NormError, match="`choose` must be a string or a list of strings, not `bool`"
    ):
        judge.advise({}, choose=True)
    with pytest.raises(NormError, match="`most` must be a whole number"):
        list(judge.advise({}, ["smoking"]).rows("x"))
    with pytest.raises(NormError, match="no option is named"):
        judge.advise({}, options={"smoke": {"smoking"}}).why(["smoke"])
