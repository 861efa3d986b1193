"""Rules and rows for the judge's benchmark, with the same rules in Cedar."""

import random
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.measure import ROOT

TAXI_FILE = ROOT / "examples" / "taxi.norm"


class Rules(NamedTuple):
    """`violations` gives, for each norm, the Cedar condition under which it is violated."""

    text: str
    violations: dict[str, str]


TAXI = Rules(
    TAXI_FILE.read_text("utf-8"),
    {
        "no_speeding": """context.speed > context.limit && !(
            (context.running_late || context.cars_nearby <= 2 || context.overtaking)
            && context.area != "city" && context.speed - context.limit < 30)""",
        "no_stopping": """context.stopped && context.on_road && !(
            context.is_taxi && context.in_service && context.area != "highway"
            && !(context.parking_distance <= 40 && context.free_spots >= 10))""",
    },
)


def taxi_rows(count: int) -> pd.DataFrame:
    """Whole numbers only, since Cedar has no floats."""
    rng = np.random.default_rng(0)
    flags = ("stopped", "on_road", "is_taxi", "in_service", "running_late", "overtaking")
    tops = {"speed": 160, "limit": 130, "cars_nearby": 8, "parking_distance": 120, "free_spots": 25}
    return pd.DataFrame(
        {name: rng.random(count) < 0.6 for name in flags}
        | {name: rng.integers(0, top, count) for name, top in tops.items()}
        | {"area": rng.choice(["city", "highway", "rural"], count)}
    )


INVOICES = Rules(
    """
    input net, vat, gross, paid, limit: number
    norm adds_up: oblige net + vat == gross
    norm right_rate: oblige abs(vat - net * 0.2) <= 0.005
    norm within_limit: forbid gross - paid > limit
    """,
    {
        "adds_up": "context.net + context.vat != context.gross",
        "right_rate": """context.vat * 10 - context.net * 2 > 5
            || context.net * 2 - context.vat * 10 > 5""",
        "within_limit": "context.gross - context.paid > context.limit",
    },
)


def invoice_cents(count: int) -> pd.DataFrame:
    """Amounts in cents. Nine invoices in ten add up, and as many owe just their limit."""
    rng = np.random.default_rng(0)
    net, paid = rng.integers(100_000, 10_000_000, count), rng.integers(0, 100_000, count)
    vat = (2 * net + 5) // 10
    gross = net + vat + (rng.random(count) < 0.1)
    limit = gross - paid - (rng.random(count) < 0.1)
    return pd.DataFrame({"net": net, "vat": vat, "gross": gross, "paid": paid, "limit": limit})


def random_rules(norms: int, arguments: range, inputs: int) -> Rules:
    """Each norm has a random tree of exceptions, and each of those a random condition."""
    rng = random.Random(0)

    def condition() -> str:
        tests = (
            f"context.x{rng.randrange(inputs)} {rng.choice('<>')} {rng.randrange(30, 70)}"
            for _ in range(rng.choice([1, 1, 2]))
        )
        return rng.choice([" && ", " || "]).join(tests)

    lines = [f"input {', '.join(f'x{i}' for i in range(inputs))}: number"]
    violations = {}
    for norm in range(norms):
        size = rng.choice(arguments)
        names = [f"n{norm}", *(f"a{norm}_{i}" for i in range(size))]
        holds = [condition() for _ in names]
        lines.append(f"norm {names[0]}: forbid {holds[0]}")
        lines += (f"argument {names[i]} when {holds[i]}" for i in range(1, size + 1))
        holds = [f"({text})" for text in holds]
        for attacker in range(size, 0, -1):
            target = rng.randrange(attacker)
            lines.append(f"{names[attacker]} attacks {names[target]}")
            holds[target] += f" && !({holds[attacker]})"
        violations[names[0]] = holds[0]
    text = "\n".join(lines).replace("context.", "").replace("&&", "and").replace("||", "or")
    return Rules(text, violations)


def random_rows(count: int, inputs: int) -> pd.DataFrame:
    numbers = np.random.default_rng(0).integers(0, 100, (count, inputs))
    return pd.DataFrame(numbers, columns=[f"x{i}" for i in range(inputs)])
