"""Seeded random programs with history and deadlines, as `TimedModel`s and as text; and logs."""

import math
import random
from datetime import UTC, datetime, timedelta

from tests.oracle import COMPARISONS, Norm
from tests.time_oracle import CONDITION_TERMS, VALUE_TERMS, TimedModel

START = datetime(2026, 1, 1, tzinfo=UTC)
VALUES = {
    "flag": (True, False),
    "number": (-1, 0, 0.1, 0.2, 0.3, 1, 2, 2.5),
    "choice": ("red", "green", "blue"),
    "text": ("Ann", " ann", "Bob", "NA"),
}
ODD_NUMBERS = (math.inf, -math.inf, 0.1 + 0.2, 2**53 + 1, 1e-30)
KINDS = {"a": "flag", "b": "flag", "d": "flag", "x": "number", "y": "number", "u": "choice"}
KINDS |= {"w": "text"}


def random_timed_model(seed, asks_unknown=True):
    rng, model = random.Random(seed), TimedModel()
    model.semantics, model.stakeholders = rng.choice(["grounded"] * 3 + ["preferred"]), ["s"]
    has_gaps = rng.random() < 0.6
    for name, kind in KINDS.items():
        model.inputs[name] = kind, has_gaps and rng.random() < 0.4, VALUES["choice"]
    model.level = dict.fromkeys("abd", -1)
    make = _Expressions(rng, model, asks_unknown)
    for level in range(0, 2 * rng.randint(2, 4), 2):
        if rng.random() < 0.5:
            fact, owners = f"f{level}", [None, *["s"] * (rng.random() < 0.5)]
            model.rules += [(one, fact, make.condition(1), ("true",)) for one in owners]
            model.arguments.append(("s", f"reader{level}", ("fact", fact)))
            model.level |= {fact: level, f"reader{level}": level + 1}
            make.facts.append(fact)
        name, arguments = f"n{level}", [f"r{level}_{n}" for n in range(rng.choice([0, 1, 1, 2]))]
        for argument in arguments:
            model.arguments.append((rng.choice([None, "s"]), argument, make.condition(1)))
            model.attacks.add((argument, name))
        if arguments[1:] and rng.random() < 0.6:
            model.attacks |= {tuple(arguments), tuple(arguments[::-1])}
        norm = model.norms[name] = Norm(
            "oblige", make.condition(2), weight=rng.choice([1.0, 0.1, 3.0])
        )
        if rng.random() < 0.55:
            model.deadlines[name] = make.deadline()
        else:
            norm.modality, norm.when = (
                rng.choice(["forbid", "oblige"]),
                rng.choice([("true",), make.condition(0)]),
            )
            norm.by = ("abs", make.number(1)) if rng.random() < 0.25 else None
        model.level |= dict.fromkeys([name, *arguments], level + 1)
        make.norms.append(name)
    return model


class _Expressions:
    def __init__(self, rng, model, asks_unknown):
        self.rng, self.model, self.asks_unknown = rng, model, asks_unknown
        self.facts, self.norms, self.is_trigger = list("abd"), [], False

    def deadline(self):
        rng, deadlines = self.rng, self.model.deadlines
        is_repair = deadlines and rng.random() < 0.6
        word = rng.choice(["seconds", "seconds", "steps", "before", "eventually"])
        amount = self.condition(0) if word == "before" else rng.choice([0, 1, 2, 3, 7])
        if is_repair:
            return word, amount, ("violated", rng.choice(list(deadlines)))
        self.is_trigger = True
        when = self.condition(1) if rng.random() < 0.85 else None
        self.is_trigger = False
        return word, "length" if word == "seconds" and rng.random() < 0.3 else amount, when

    def window(self, depth):
        rng, ages = self.rng, None
        if rng.random() < 0.7:
            least = rng.choice([0, 0, 1, 2, 3])
            ages = least, least + rng.choice([0, 1, 2, 5]), rng.choice(["steps", "seconds"])
        since = self.condition(depth) if rng.random() < 0.3 else None
        keys = [("name", "w"), ("name", "u"), ("fact", "a"), self.number(depth)]
        return ages, since, rng.choice(keys) if rng.random() < 0.3 else None

    def condition(self, depth):
        rng, roll = self.rng, self.rng.random()
        if depth and roll < 0.3:
            function = rng.choice(CONDITION_TERMS)
            window = (None,) * 3 if function == "was" else self.window(depth - 1)
            return function, self.condition(depth - 1), None, *window
        if depth and roll < 0.55:
            number = rng.choice([("constant", rng.choice([0, 0.3, 1, 2])), self.number(depth - 1)])
            return "compare", self.number(depth), rng.choice(list(COMPARISONS)), number
        if depth and roll < 0.8:
            form = rng.choice(["and", "or", "not", "~", *["unknown"] * self.asks_unknown])
            return form, *(self.condition(depth - 1) for _ in range(1 + (form in ("and", "or"))))
        if self.norms and not self.is_trigger and rng.random() < 0.3:
            tests = ["violated", "violated", "complied", "defeated", "active", "accepted"]
            return rng.choice(tests), rng.choice(self.norms)
        return rng.choice(
            [
                *[("fact", rng.choice("abd" if self.is_trigger else self.facts))] * 3,
                ("choice", "u", rng.choice(["==", "!="]), rng.choice(VALUES["choice"])),
                ("text", "w", rng.choice(["==", "!="]), rng.choice(["ANN", "Bob"])),
                ("compare", ("number", "x"), ">", ("constant", 0.2)),
            ]
        )

    def number(self, depth):
        rng, roll = self.rng, self.rng.random()
        if not depth or roll < 0.1:
            return "number", rng.choice("xy")
        if roll < 0.2:
            return rng.choice("+-*/"), self.number(depth), self.number(depth - 1)
        function = rng.choice(VALUE_TERMS)
        operand = (self.condition if function == "count" else self.number)(
            rng.choice([0, 0, 0, 0, 1])
        )
        when = (
            self.condition(depth - 1)
            if function in ("sum", "last") and rng.random() < 0.5
            else None
        )
        return (
            function,
            operand,
            when,
            *((None,) * 3 if function == "previous" else self.window(depth - 1)),
        )


def write(expr):
    form, *parts = expr
    if form in (*CONDITION_TERMS, *VALUE_TERMS):
        operand, when, ages, since, per = parts
        words = [
            write(operand),
            when and f"when {write(when)}",
            ages and "within {} to {} {}".format(*ages),
        ]
        words += since and f"since {write(since)}", per and f"per {write(per)}"
        return f"{form.replace('was', 'previous')}({' '.join(filter(None, words))})"
    match form:
        case "true":
            return form
        case "fact" | "number" | "constant" | "name":
            return str(parts[0])
        case "and" | "or" | "+" | "-" | "*" | "/":
            return "(" + f" {form} ".join(map(write, parts)) + ")"
        case "not" | "~":
            return f"({form} {write(parts[0])})"
        case "compare":
            return f"({write(parts[0])} {parts[1]} {write(parts[2])})"
        case "choice" | "text":
            return '({} {} "{}")'.format(*parts)
    return f"{form}({parts[0] if isinstance(parts[0], str) else write(parts[0])})"


def to_text(model):
    kinds = {"flag": "", "number": ": number", "choice": ": red | green | blue", "text": ": text"}
    lines = ["input c: text", "input t: time", "input length: duration", "case c", "clock t"]
    lines += [f"semantics {model.semantics}", "stakeholder s {}"]
    for name, (kind, optional, _) in model.inputs.items():
        lines.append(f"{'optional ' * optional}input {name}{kinds[kind]}")
    held = [(owner, f"{write(body)} counts as {fact}") for owner, fact, body, _ in model.rules]
    held += [
        (owner, f"argument {name} when {write(when)}") for owner, name, when in model.arguments
    ]
    lines += [f"stakeholder s {{ {line} }}" if owner else line for owner, line in held]
    for name, norm in model.norms.items():
        when, deadline = norm.when, ""
        if name in model.deadlines:
            word, amount, when = model.deadlines[name]
            deadline = f" within {amount}" + f" {word}" * (amount != "length")
            deadline = f" before {write(amount)}" if word == "before" else deadline
            deadline = " eventually" if word == "eventually" else deadline
        ending = (f" when {write(when)}" if when else "") + (
            f" by {write(norm.by)}" if norm.by else ""
        )
        rule = f"{norm.modality} {write(norm.conduct)}{deadline}{ending}"
        lines.append(f"norm {name}: {rule} weight {norm.weight}")
    return "\n".join([*lines, *(f"{a} attacks {b}" for a, b in sorted(model.attacks))])


def random_log(model, seed, size=30, gaps=0.2):
    """Rows in time order, with `t` and `length` in seconds."""
    rng, rows, time = random.Random(seed), [], 0
    cases = rng.choice([["A"], ["A", "B"], ["A", "a ", "B", "C"]])
    values = VALUES | {
        "number": VALUES["number"] + ODD_NUMBERS * bool(gaps and rng.random() < 0.25)
    }
    for _ in range(size):
        time += rng.choice([0, 0, 1, 1, 2, 9])
        rows.append({"c": rng.choice(cases), "t": time, "length": rng.choice([-1, 0, 1, 4, 8])})
        for name, (kind, optional, _) in model.inputs.items():
            rows[-1][name] = None if optional and rng.random() < gaps else rng.choice(values[kind])
    return rows


def as_facts(row):
    return row | {
        "t": START + timedelta(seconds=row["t"]),
        "length": timedelta(seconds=row["length"]),
    }
