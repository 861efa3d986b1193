"""Made-up inputs for `benchmarks.doors`, at any scale."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import ROOT
from envs.thermostat import ThermostatEnv
from norms_cli.simulations.trials import run_trials
from reasoner import Framework

FLAGS, NUMBERS = [f"f{n}" for n in range(24)], [f"x{n}" for n in range(12)]
FACTS = dict.fromkeys(FLAGS, False) | {"f0": True} | dict.fromkeys(NUMBERS, 50)
INPUTS = f"input {', '.join(FLAGS)}\ninput {', '.join(NUMBERS)}: number\n"
ORDERS = """
input order, clerk: text
input at: time
input event: placed | packed | shipped | paid
case order
clock at
norm prompt: oblige event == shipped within 3 days when event == placed
norm packed_first: forbid event == shipped when count(event == packed) == 0
"""
_HOLES = {19, 29, 35, 41, 42, 46, 49, 52, 54, 59}


def rules(norms):
    """Each norm has an exception, with an exception to that; and a test."""
    rng, lines = random.Random(22), [INPUTS]
    zeros = ", ".join(f"{one} = 0" for one in NUMBERS)
    for n in range(norms):
        (a, b, c), (x, y) = rng.sample(FLAGS[1:], 3), rng.sample(NUMBERS, 2)
        lines += [
            f"norm n{n}: forbid {a if n else 'f0'} when {x} > {rng.randrange(5, 45)}",
            f"argument e{n} when {b} or {y} > {rng.randrange(60, 95)}",
            f"argument r{n} when {c} and {x} - {y} > {rng.randrange(20)}",
            f"e{n} attacks n{n}",
            f"r{n} attacks e{n}",
            f'test "t{n}" {{ given {zeros} \n expect n{n} inactive }}',
        ]
    return "\n".join([*lines, 'claim "idle": not (violated(n0) and not f0)', ""])


def debate(size):
    """One connected debate, with cycles."""
    rng, lines = random.Random(22), [INPUTS, "norm n: forbid f0"]
    for n in range(size):
        others = {f"a{rng.randrange(max(n, 1))}", f"a{rng.randrange(size)}"} - {f"a{n}"}
        lines.append(f"argument a{n} when {rng.choice(FLAGS)} and x{n % 12} > {rng.randrange(40)}")
        lines.append(f"a{n} attacks {', '.join(sorted(others) + ['n'] * (n < 3))}")
    return "\n".join(lines)


def rows(rng, size):
    flags = pd.DataFrame(rng.random((size, len(FLAGS))) < 0.4, columns=FLAGS)
    return flags.join(pd.DataFrame(rng.integers(100, size=(size, len(NUMBERS))), columns=NUMBERS))


def orders(rng, size):
    hours = np.arange(size) / 4 + rng.exponential(40, size) * (np.arange(size) % 4)
    log = {
        "order": np.char.add("o", (np.arange(size) // 4).astype(str)),
        "clerk": rng.choice(list("abcde"), size),
        "at": (pd.Timestamp("2026-01-01") + pd.to_timedelta(hours, "h")).strftime("%Y-%m-%dT%H:%M"),
        "event": np.resize(["placed", "packed", "shipped", "paid"], size),
    }
    return pd.DataFrame(log).sort_values("at")


def write_inputs(scale):
    """Into the working directory."""
    rng, size = np.random.default_rng(22), 2000 * scale
    graded = [f"norm s{n}: forbid x{n} > 0 by x{n}" for n in range(4)]
    texts = {
        "rules.norm": rules(5 * scale),
        "edited.norm": rules(5 * scale).replace("r1 attacks e1\n", ""),
        "small.norm": rules(5),
        "debate.norm": debate(20 * scale),
        "orders.norm": ORDERS,
        "lake.norm": "input wet\nnorm dry: forbid wet",
        "facts.json": json.dumps(FACTS),
    }
    for name, count in (("two", 2), ("four", 4)):  # unrelated rules
        lines = [f"input {', '.join(NUMBERS[:count])}: number", *graded[:count]]
        lines += (f"priority s{n}" for n in range(count))
        texts[f"{name}.norm"] = "\n".join(lines)
    for name, text in texts.items():
        Path(name).write_text(text)
    shutil.copytree(ROOT / "benchmarks", "benchmarks")

    (table := rows(rng, size)).to_csv("rows.csv", index=False)
    rows(rng, 1000).to_csv("few.csv", index=False)
    late = (table["f1"] & (table["x0"] > 60) | (table["x1"] < 10)) ^ (rng.random(size) < 0.05)
    table.assign(late=late)[: size // 4].to_csv("decisions.csv", index=False)
    pd.DataFrame(rng.random((size, 4)).round(6), columns=NUMBERS[:4]).to_csv(
        "scores.csv", index=False
    )
    (log := orders(rng, size)).to_csv("orders.csv", index=False)
    log.to_json("orders.jsonl", orient="records", lines=True)
    attacks = np.char.add("a", rng.integers(size, size=(2 * size, 2)).astype(str)).tolist()
    (graph := Framework([f"a{n}" for n in range(size)], attacks)).save("graph.apx")
    Path("answer.txt").write_text(f"[{','.join(graph.extension('preferred'))}]")


def lake_facts(observation, action, next_observation, info):
    return {"wet": next_observation in _HOLES}


def thermostat(runs):
    worlds = {1: ThermostatEnv(1)}
    return [run_trials(n, x, 2, 1, worlds) for x in ("look-first", "free") for n in range(runs)]
