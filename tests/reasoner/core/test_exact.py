"""Arithmetic against `fractions.Fraction`, with most cases exactly on the threshold."""

import json
import random
from collections import Counter
from contextlib import suppress
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from reasoner import Judge, NormError
from reasoner.analysis import prove_claims
from reasoner.tables import table
from tests.conftest import norm, refused, seeds
from tests.oracle import ARITHMETIC, COMPARISONS
from tests.random_programs import write as spell

NORMS = {f"n{place}": operator for place, operator in enumerate(COMPARISONS)}


def expression(rng, depth):
    if not depth or rng.random() < 0.2:
        if rng.random() < 0.7:
            return ("number", rng.choice("abc"))
        return ("constant", rng.choice(["0.1", "1.19", "3", "100", "0.07", "1e-7", "1e20"]))
    form = rng.choice([*ARITHMETIC, "+", "-", "minus", "abs"])
    return (form, *(expression(rng, depth - 1) for _ in range(1 + (form in ARITHMETIC))))


def value(expr, row):
    form, *parts = expr
    if form in ("number", "constant"):
        return Fraction(row.get(parts[0], parts[0]))
    operands = [value(part, row) for part in parts]
    return {"minus": lambda x: -x, "abs": abs, **ARITHMETIC}[form](*operands)


def numeral(rng, style):
    """As people write money, or as programs write what they measured."""
    if style == "money" or rng.random() < 0.3:
        return f"{rng.randrange(-500, 10 ** rng.randint(1, 7))}e-{rng.choice([0, 2, 2, 2, 3])}"
    if style == "long":
        return f"{rng.randrange(10**16, 10**19)}e-{rng.choice([0, 0, 17])}"
    return f"{rng.randrange(1, 1000)}e{rng.choice([-320, -200, -30, 0, 30, 150, 300])}"


def nearest_decimal(number, digits=60):
    top, bottom = (Decimal(part) for part in number.as_integer_ratio())
    with localcontext(prec=digits):
        return top / bottom


@pytest.mark.parametrize("style", ["money", "long", "extreme"])
def test_comparisons_agree_with_fractions(style, write, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK", 1000)
    signs = Counter()
    for seed in seeds(8):
        rng = random.Random(seed)
        expr = expression(rng, rng.randint(0, 3))
        rules = [f"norm {name}: forbid {spell(expr)} {op} t" for name, op in NORMS.items()]
        judge, rows = Judge.from_text("\n".join(["input a, b, c, t: number", *rules])), []
        for _ in range(40):
            row = {name: format(Decimal(numeral(rng, style)), "f") for name in "abc"}
            with suppress(ZeroDivisionError):
                exact = value(expr, row)
                near = nearest_decimal(exact, rng.choice([60, 60, 60, 17, 15, 4]))
                if -1000 < near.adjusted() < 1000:
                    rows.append((row | {"t": format(near, "f")}, exact))
        expected = [
            [COMPARISONS[op](exact, Fraction(row["t"])) for op in NORMS.values()]
            for row, exact in rows
        ]
        signs.update(tuple(one) for one in expected)
        if not rows:
            continue

        calls = [judge({name: Decimal(text) for name, text in row.items()}) for row, _ in rows]
        assert [[name in one.violations for name in NORMS] for one in calls] == expected, seed
        frame = pd.DataFrame([row for row, _ in rows])
        records = ("{" + ", ".join(f'"{k}": {v}' for k, v in row.items()) + "}" for row, _ in rows)
        write("t.jsonl", "\n".join(records))
        frame.to_csv("t.csv", index=False)
        for source in ("t.csv", "t.jsonl", frame.map(Decimal)):
            audit = judge.audit(source).filter(like="status.")
            assert (audit == "violated").to_numpy().tolist() == expected, (seed, type(source))
    assert len(signs) == 3
    assert signs.most_common(1)[0][1] > 150  # the ties


def test_floats_mean_their_shortest_decimals():
    rng = np.random.default_rng(0)
    net, tax = rng.integers(0, 10**7, (2, 20_000))
    slip = rng.choice([0, 0, 0, 1, -1], len(net))
    frame = pd.DataFrame({"net": net / 100, "tax": tax / 100, "gross": (net + tax + slip) / 100})
    assert (frame["net"] + frame["tax"] != frame["gross"])[slip == 0].mean() > 0.1
    judge = Judge.from_text("""
        input net, tax, gross: number
        norm adds_up: oblige net + tax == gross
        norm cap: forbid gross - tax >= net by gross - net - tax
    """)
    audit = judge.audit(frame)
    assert ((audit["status.adds_up"] == "violated") == (slip != 0)).all()
    assert (audit["cost.cap"] == np.choose(slip + 1, [0, 1e-9, 0.01])).all()
    assert [judge(row).cost for row in frame[:500].to_dict("records")] == list(
        audit["total_cost"][:500]
    )


CAP = Judge.from_text("input x: number\nnorm cap: forbid x > 0.1")


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64, Decimal, Fraction])
def test_a_tenth_of_any_type_is_a_tenth(kind):
    assert not CAP({"x": kind("0.1")}).violations
    assert CAP({"x": kind("0.101")}).violations
    for column in ([kind("0.1"), kind("0.101")], [kind("0.1"), 1]):
        for frame in (pd.DataFrame({"x": column}), pd.DataFrame({"x": column}, dtype=object)):
            if frame["x"].dtype != np.float64 or kind is np.float64:
                assert list(CAP.audit(frame)["total_cost"]) == [0, 1]


def test_parquet_keeps_its_widths_and_its_decimals(write):
    tenths = {
        "f32": pa.array([0.1, 0.101], pa.float32()),
        "decimal": pa.array([Decimal("0.1"), Decimal("0.1000000000000000000001")]),
    }
    for name, column in tenths.items():
        parquet.write_table(pa.table({"x": column}), f"{name}.parquet")
        assert list(CAP.audit(f"{name}.parquet")["total_cost"]) == [0, 1]


def test_long_integers_are_not_rounded(write):
    rules = write("r.norm", "input a, b: number\nnorm n: forbid a == b or a == 9007199254740993")
    judge, big = Judge.from_file(rules), 1500000000000000001
    pairs = [(big, big + 1), (big, big), (2**53, 0), (2**53 + 1, 0), (10**400, 10**400 + 1)]
    expected = [0, 1, 0, 1, 0]
    assert [judge({"a": a, "b": b}).cost for a, b in pairs] == expected
    assert [norm("status", rules, f"a={a}", f"b={b}").exit_code for a, b in pairs] == expected
    assert (
        list(judge.audit(pd.DataFrame(pairs[:4], columns=["a", "b"]))["total_cost"]) == expected[:4]
    )
    write("t.csv", "a,b\n" + "".join(f"{a},{b}\n" for a, b in pairs))
    assert list(judge.audit("t.csv")["total_cost"]) == expected
    assert (
        f"a is {big}, equal to b ({big})"
        in norm("explain", rules, "n", "--table=t.csv", "--row=2").stdout
    )


def test_no_finite_input_contradicts_a_proof():
    outcomes = Counter()
    for seed in seeds(40):
        rng = random.Random(seed)
        k, m, n = (rng.choice(["0.1", "0.3", "1.1", "3", "7", "1e-9", "1e17"]) for _ in range(3))
        left = f"(a + {k}) * {m} - b / {n}"
        right = f"a * {m} - (b - {k} * {m} * {n}) / {n}" + rng.choice(["", "", " + 1e-30"])
        claim = f"{left} {rng.choice(['==', '<=', '>='])} {right}"
        judge = Judge.from_text(f'input a, b: number\nnorm it: oblige {claim}\nclaim "": {claim}')
        (proof,) = prove_claims(judge)
        rows = [
            {x: float(numeral(rng, rng.choice(["money", "long", "extreme"]))) for x in "ab"}
            for _ in range(60)
        ]
        outcomes[proof.outcome] += 1
        if proof.outcome == "proved":
            assert not any(judge(row).violations for row in rows), seed
            assert not judge.audit(pd.DataFrame(rows))["total_cost"].any(), seed
        else:
            assert judge(proof.facts).violations, seed
    assert min(outcomes["proved"], outcomes["refuted"]) >= 5


def test_a_witness_may_be_a_fraction(write):
    rules = write("r.norm", 'input x: number\nnorm n: forbid 3 * x == 1\nclaim "c": complied(n)')
    assert "false with: x=1/3" in norm("test", rules).stdout
    assert json.loads(norm("test", rules, "--json").stdout)["failed"][0]["facts"] == {"x": "1/3"}
    assert norm("status", rules, "x=1/3").exit_code == 1


@pytest.mark.parametrize("date", ["2024/1/15", "15/01/2024", "01-15-2024", "2024-13-45"])
def test_a_date_is_no_subtraction(date, write):
    rules = write("r.norm", f"input x: number\nnorm n: forbid x < {date}")
    for command in ("check", "fmt"):
        assert f"r.norm:2:20: error: `{date}` " in refused(command, rules)
    assert Judge.from_text("input x: number\nnorm n: forbid x < 2024 - 1 - 15 + 1/24/3600")


def test_numbers_with_very_many_digits(write):
    product = " * ".join(["1e-300"] * 15)
    rules = write("r.norm", f"input x, y: number\nnorm n: forbid x * {product} + y > 1")
    assert norm("check", rules).exit_code == 0
    assert norm("status", rules, "x=1", "y=1").exit_code == 1
    assert norm("explain", rules, "n", "x=1", "y=1", "--fix", "--change=x").exit_code in (1, 3)
    with pytest.raises(NormError, match="too close to 0"):
        Judge.from_text("input x: number\nnorm n: forbid x > 1e-999999999")


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64, np.int32, np.int64])
def test_numpys_scalars_are_the_numbers_that_they_print_as(kind):
    judge = Judge.from_text("optional input x, y: number\ninput a\nnorm n: oblige x == y and a")
    for number in map(kind, (0.1, 7.3, -2048, 0)):
        exact = Fraction(str(number))
        assert not judge({"x": number, "y": exact, "a": np.True_}).violations
        assert judge({"x": number, "y": exact + Fraction(1, 10**20), "a": np.True_}).violations
        assert judge({"x": number, "y": exact, "a": np.False_}).violations
    assert judge({"x": np.float32("nan"), "y": 0, "a": True}).in_doubt
