"""Seeded random programs that use the whole language, as `oracle.Model`s and as text."""

import itertools
import math
import random

from tests.oracle import ARITHMETIC, COMPARISONS, Model, Norm, is_exception, lifts

CHOICES = ("city", "dirt road", "3")
NUMBERS = (-2, 0, 0, 0.1, 0.2, 0.3, 1, 2, 2.5, 7, math.inf, -math.inf)
LEVELS = 3


def random_model(seed, semantics="grounded"):
    rng, model = random.Random(seed), Model(semantics=semantics)
    for kind, names in (("flag", "abcd"), ("number", "xyz"), ("choice", "uv")):
        for name in names:
            model.inputs[name] = (kind, rng.random() < 0.4, CHOICES)
    model.stakeholders = ["s0", "s1", "s2"][: rng.randint(0, 3)]
    order = rng.sample(model.stakeholders, len(model.stakeholders))
    model.prefer = {
        (a, b) for i, a in enumerate(order) for b in order[i + 1 :] if rng.random() < 0.6
    }
    owners = [None, *model.stakeholders]

    facts = [*rng.sample("abcd", rng.randint(0, 1)), *(f"f{i}" for i in range(rng.randint(0, 4)))]
    norms = [f"n{i}" for i in range(rng.randint(1, 4))]
    arguments = [f"r{i}" for i in range(rng.randint(0, 6))]
    model.level = dict.fromkeys("abcd", -1) | {
        name: rng.choice([0, 0, *range(LEVELS)]) for name in (*facts, *norms, *arguments)
    }
    heads = [
        (rng.choice([None, *owners]), fact) for fact in facts for _ in range(rng.randint(1, 2))
    ]

    def condition(owner, level, depth=2):
        visible = {*"abcd", *(fact for by, fact in heads if by in (None, owner))}
        return _Conditions(rng, model, sorted(visible), norms, arguments).make(level, depth)

    def when(owner, level):
        return ("true",) if rng.random() < 0.4 else condition(owner, level, rng.randint(0, 1))

    for owner, fact in heads:
        level = model.level[fact]
        model.rules.append((owner, fact, condition(owner, level), when(owner, level)))
    for name in norms:
        level = model.level[name]
        norm = Norm(rng.choice(["forbid", "oblige"]), condition(None, level), when(None, level))
        norm.weight = rng.choice([1.0, 0.1, 3.0])
        norm.by = ("abs", _number(rng, 1)) if rng.random() < 0.3 else None
        model.norms[name] = norm
    for name in arguments:
        for owner in rng.sample(owners, min(len(owners), rng.choice([1, 1, 2]))):
            model.arguments.append((owner, name, when(owner, model.level[name])))
    _add_permission(rng, model, when)
    if rng.random() < 0.4:
        model.level["q"] = level = model.level[target := rng.choice(norms)]
        model.norms["q"] = Norm("permit", condition(None, level, 1), when(None, level))
        lifted = (n for n in norms if lifts(model.norms["q"], model.norms[n]))
        if all(model.level[n] >= level for n in lifted):
            model.attacks.add(("q", target))
        else:
            del model.norms["q"]
    _add_edges(rng, model)
    for (p, permission), (n, norm) in itertools.product(model.norms.items(), repeat=2):
        is_open = permission.modality == "permit" and lifts(permission, norm)
        if is_open and not is_exception(permission, norm) and (n, p) not in model.attacks:
            model.attacks.add((p, n))

    _add_conditional_preferences(random.Random(-seed), model)

    # Every rule must be read: an argument at the last level reads each.
    for place, (owner, fact) in enumerate(heads):
        model.arguments.append((owner, f"reader{place}", ("fact", fact)))
        model.level[f"reader{place}"] = LEVELS
    return model


def _add_conditional_preferences(rng, model):
    """One order where a condition on the inputs holds, and another where it does not."""
    if len(model.stakeholders) < 2 or rng.random() < 0.5:
        return
    flags = [name for name in "abcd" if model.level[name] < 0]
    make = _Conditions(rng, model, flags, [], []).make
    side, model.prefer = make(0, 1), set()
    for when in (side, (rng.choice(["not", "~"]), side)):
        order = rng.sample(model.stakeholders, len(model.stakeholders))
        for a, b in itertools.pairwise(order):
            model.prefer_when.append((a, b, rng.choice([when, ("and", when, make(0, 0))])))
    held = [name for owner, name, _ in model.arguments if owner]
    for a, b in itertools.combinations(held, 2):
        if a != b and model.level[a] == model.level[b] and rng.random() < 0.5:
            model.attacks |= {(a, b), (b, a)}


def _add_permission(rng, model, when):
    name, norm = rng.choice(list(model.norms.items()))
    conduct = norm.conduct
    if norm.modality == "oblige":
        negated = conduct[0] in ("not", "~")
        conduct = conduct[1] if negated else (rng.choice(["not", "~"]), conduct)
    lifted = [n for n, other in model.norms.items() if lifts(Norm("permit", conduct), other)]
    model.level["p"] = level = min(model.level[n] for n in lifted)
    if rng.random() < 0.6 and all(model.level[n] < level for n in _named(conduct, model.level)):
        model.norms["p"] = Norm("permit", conduct, when(None, level))
        if rng.random() < 0.3 and model.level[name] == level:
            model.attacks.add((name, "p"))


def _named(expr, names):
    for part in expr[1:]:
        if isinstance(part, tuple):
            yield from _named(part, names)
        elif part in names:
            yield part


def _add_edges(rng, model):
    nodes = model.nodes
    for _ in range(rng.randint(0, 2 * len(nodes))):
        a, b = sorted([rng.choice(nodes), rng.choice(nodes)], key=model.level.get)
        supports = rng.random() < 0.2 and model.semantics == "grounded"
        (model.supports if supports else model.attacks).add((a, b))
        if model.level[a] == model.level[b] and rng.random() < 0.4:
            model.attacks.add((b, a))


class _Conditions:
    def __init__(self, rng, model, facts, norms, arguments):
        self.rng, self.level = rng, model.level
        self.facts, self.norms, self.nodes = facts, norms, norms + arguments

    def make(self, level, depth, denied=False):
        rng = self.rng
        if depth and rng.random() < 0.75:
            form = rng.choice(["and", "or", "and", "or", "not", "~", "unknown", "implies"])
            if form in ("and", "or"):
                return (
                    form,
                    *(self.make(level, depth - 1, denied) for _ in range(rng.randint(2, 3))),
                )
            rest = [self.make(level, depth - 1, denied)] if form == "implies" else []
            return (form, self.make(level, depth - 1, True), *rest)
        roll = rng.random()
        lower = [node for node in self.nodes if self.level[node] < level]
        if roll < 0.25 and lower:
            node = rng.choice(lower)
            tests = ["violated", "complied", "defeated", "active"] if node in self.norms else []
            return (rng.choice([*tests, "accepted"]), node)
        if roll < 0.65:
            return ("fact", rng.choice([f for f in self.facts if self.level[f] <= level - denied]))
        if roll < 0.82:
            chain = [_number(rng, 2)]
            for _ in range(rng.choice([1, 1, 2])):
                chain += [rng.choice(list(COMPARISONS)), _number(rng, 1)]
            return ("compare", *chain)
        if roll < 0.93:
            op = rng.choice(["==", "!=", "in"])
            values = rng.sample(CHOICES, rng.randint(1, 2) if op == "in" else 1)
            return ("choice", rng.choice("uv"), op, *values)
        return rng.choice(
            [("no number", _number(rng, 1)), ("no choice", "u"), ("true",), ("false",)]
        )


def _number(rng, depth):
    if depth and rng.random() < 0.4:
        form = rng.choice([*ARITHMETIC, "minus", "abs"])
        return (form, *(_number(rng, depth - 1) for _ in range(1 + (form in ARITHMETIC))))
    if rng.random() < 0.6:
        return ("number", rng.choice("xyz"))
    return ("constant", rng.choice([0, 0.1, 0.3, 1, 2, 2.5]))


def random_facts(model, rng):
    values = {"flag": (True, False), "number": NUMBERS, "choice": CHOICES}
    return {
        name: None if optional and rng.random() < 0.3 else rng.choice(values[kind])
        for name, (kind, optional, _) in model.inputs.items()
    }


# Loosest first, as the language's definition lists them.
BINDING = {"implies": 0, "or": 1, "and": 2, "not": 3, "~": 3, "compare": 4, "choice": 4}
BINDING |= {"+": 5, "-": 5, "*": 6, "/": 6, "minus": 7}


def write(expr, around=0):
    """The expression with no more parentheses than it needs, which puts precedence to the test."""
    form, *parts = expr
    own = BINDING.get(form, 8)
    match form:
        case "true" | "false":
            text = form
        case "fact" | "number" | "constant":
            text = str(parts[0])
        case "and" | "or":
            text = f" {form} ".join(write(part, own + 1) for part in parts)
        case "implies":
            text = f"{write(parts[0], own + 1)} implies {write(parts[1], own)}"
        case "+" | "-" | "*" | "/":
            text = f"{write(parts[0], own)} {form} {write(parts[1], own + 1)}"
        case "not" | "~" | "minus":
            text = f"{'-' if form == 'minus' else form} {write(parts[0], own)}"
        case "compare":
            text = " ".join(part if isinstance(part, str) else write(part, 5) for part in parts)
        case "choice":
            values = ", ".join(f'"{value}"' if " " in value else value for value in parts[2:])
            text = f"{parts[0]} {parts[1]} " + (f"{{{values}}}" if parts[1] == "in" else values)
        case _:
            function = "unknown" if form.startswith("no ") else form
            text = f"{function}({parts[0] if isinstance(parts[0], str) else write(parts[0])})"
    return text if own >= around else f"({text})"


def to_text(model, seed=0):
    """The program, with its statements shuffled, since their order must not matter."""

    def when(expr):
        return "" if expr == ("true",) else f" when {write(expr)}"

    def held(owner, line):
        return line if owner is None else f"stakeholder {owner} {{\n  {line}\n}}"

    kinds = {"flag": "", "number": ": number", "choice": ': city | "dirt road" | 3'}
    lines = [f"stakeholder {name} {{}}" for name in model.stakeholders]
    for name, (kind, optional, _) in model.inputs.items():
        lines.append(f"{'optional ' * optional}input {name}{kinds[kind]}")
    for owner, fact, condition, guard in model.rules:
        lines.append(held(owner, f"{write(condition)} counts as {fact}{when(guard)}"))
    for name, norm in model.norms.items():
        by = f" by {write(norm.by)}" if norm.by else ""
        weight = f" weight {norm.weight}" if norm.weight != 1 else ""
        lines.append(
            f"norm {name}: {norm.modality} {write(norm.conduct)}{when(norm.when)}{by}{weight}"
        )
    lines += [
        held(owner, f"argument {name}{when(guard)}") for owner, name, guard in model.arguments
    ]
    lines += [f"{a} attacks {b}" for a, b in sorted(model.attacks)]
    lines += [f"{a} supports {b}" for a, b in sorted(model.supports)]
    lines += [f"prefer {a} > {b}" for a, b in sorted(model.prefer)]
    lines += [f"prefer {a} > {b} when {write(one)}" for a, b, one in model.prefer_when]
    lines.append(f"semantics {model.semantics}")
    random.Random(seed).shuffle(lines)
    return "\n".join(lines)
