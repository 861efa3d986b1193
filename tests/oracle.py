"""The meaning of the language, written plainly from its definition.

It shares no code with the product. Programs are plain data, and expressions are tuples:
`("and", a, b)`, `("fact", name)`, `("compare", x, "<", y, "<=", z)`, `("+", x, y)` and so on.
"""

import math
import operator
from dataclasses import dataclass, field
from fractions import Fraction

from tests.brute_force import all_semantics

FALSE, UNKNOWN, TRUE = 0, 0.5, 1
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


@dataclass
class Norm:
    modality: str
    conduct: tuple
    when: tuple = ("true",)
    by: tuple | None = None
    weight: float = 1.0


@dataclass
class Model:
    """A program. Each fact and node has a `level`, and denies or asks about only lower ones."""

    inputs: dict = field(default_factory=dict)  # name: (kind, optional, choices)
    rules: list = field(default_factory=list)  # (stakeholder, fact, condition, when)
    norms: dict = field(default_factory=dict)
    arguments: list = field(default_factory=list)  # (stakeholder, name, when)
    attacks: set = field(default_factory=set)
    supports: set = field(default_factory=set)
    stakeholders: list = field(default_factory=list)
    prefer: set = field(default_factory=set)
    prefer_when: list = field(default_factory=list)  # (higher, lower, condition)
    level: dict = field(default_factory=dict)
    semantics: str = "grounded"

    @property
    def nodes(self):
        return list(dict.fromkeys([*self.norms, *(name for _, name, _ in self.arguments)]))


def exact(number):
    """The decimal that a float is written as."""
    return number if number in (math.inf, -math.inf) else Fraction(str(number))


def flattened(expr):
    if not isinstance(expr, tuple):
        return expr
    parts = [flattened(part) for part in expr[1:]]
    if expr[0] in ("and", "or"):
        parts = [one for part in parts for one in (part[1:] if part[0] == expr[0] else [part])]
    return (expr[0], *parts)


def lifts(permission, norm):
    allowed, conduct = flattened(permission.conduct), flattened(norm.conduct)
    if norm.modality == "forbid":
        return allowed == conduct
    return norm.modality == "oblige" and any(
        conduct == (no, allowed) or allowed == (no, conduct) for no in ("not", "~")
    )


def conjuncts(when):
    if when is None or when == ("true",):
        return []
    return [x for part in when[1:] for x in conjuncts(part)] if when[0] == "and" else [when]


def is_exception(permission, norm):
    """Whether a permission attacks a norm unasked."""
    shared = conjuncts(permission.when)
    return lifts(permission, norm) and all(part in shared for part in conjuncts(norm.when))


def attacks_in_force(model, truth=None):
    attacks = model.attacks | {
        (p, n)
        for p, permission in model.norms.items()
        for n, norm in model.norms.items()
        if permission.modality == "permit" and is_exception(permission, norm)
        if (n, p) not in model.attacks
    }
    prefer = model.prefer | {(a, b) for a, b, when in model.prefer_when if truth(when) == TRUE}
    for _ in model.stakeholders:
        prefer |= {(a, d) for a, b in prefer for c, d in prefer if b == c}

    def holders(node):
        declared = {owner for owner, name, _ in model.arguments if name == node}
        return model.stakeholders if node in model.norms or None in declared else declared

    def outranks(a, b):
        return any(all((s, p) in prefer for p in holders(b)) for s in holders(a))

    return {(b, a) for b, a in attacks if not ((a, b) in attacks and outranks(a, b))}


def grounded_labels(present, attacks, supports, overrides):
    labels = {x: {"on": "in", "off": "out"}[overrides[x]] for x in present if x in overrides}
    for _ in present:
        for x in present - labels.keys():
            against = [labels.get(a) for a, b in attacks if b == x and a in present]
            backing = [labels.get(a) for a, b in supports if b == x and a in present]
            if all(label == "out" for label in against) or "in" in backing:
                labels[x] = "in"
            elif "in" in against and all(label == "out" for label in backing):
                labels[x] = "out"
    return {x: labels.get(x, "undecided") for x in present}


def preferred_labels(present, attacks, supports, overrides):
    assert not supports
    off = {x for x in present if overrides.get(x) == "off"}
    attacks = {(a, b) for a, b in attacks if {a, b} <= present - off and b not in overrides}
    involved = {x for attack in attacks for x in attack}
    extensions = all_semantics(involved, attacks)["preferred"]

    def label(x):
        if x in off or all(any((a, x) in attacks for a in one) for one in extensions):
            return "out"
        return "in" if x not in involved or all(x in one for one in extensions) else "undecided"

    return {x: label(x) for x in present}


class Oracle:
    """`asked` are the facts that `unknown(...)` sees, if they are not the ones that are judged."""

    def __init__(self, model, facts, overrides=None, asked=None):
        self.asked = asked or self
        self.model, self.facts, overrides = model, facts, overrides or {}
        self.derived, self.labels = {}, {}
        views, present = [None, *model.stakeholders], set()
        attacks = attacks_in_force(model, self.truth)
        for level in sorted(set(model.level.values())):
            rules = [rule for rule in model.rules if model.level[rule[1]] == level]
            for _ in range(2 * len(rules)):
                for owner, fact, condition, when in rules:
                    for view in views if owner is None else [owner]:
                        value = min(self.truth(condition, view), self.truth(when, view))
                        self.derived[view, fact] = max(value, self.derived.get((view, fact), 0))
            triggers = [(None, name, norm.when) for name, norm in model.norms.items()]
            present |= {
                name
                for owner, name, when in triggers + model.arguments
                if model.level[name] == level
                and (overrides.get(name) == "on" or self.truth(when, owner) == TRUE)
            }
            labelling = grounded_labels if model.semantics == "grounded" else preferred_labels
            self.labels = labelling(
                present,
                {one for one in attacks if {*one} <= present and self.counts(one)},
                model.supports,
                overrides,
            )

    def counts(self, attack):
        """A permission excuses only what it permits."""
        permission, norm = map(self.model.norms.get, attack)
        if not permission or not norm or permission.modality != "permit":
            return True
        if norm.modality == "permit" or lifts(permission, norm):
            return True
        is_kept = (self.truth(norm.conduct) == TRUE) == (norm.modality == "oblige")
        return is_kept or self.truth(permission.conduct) == TRUE

    def label(self, node):
        return self.labels.get(node, "absent")

    def kept(self, name):
        norm = self.model.norms[name]
        if norm.modality == "permit" or self.label(name) == "absent":
            return None
        return (self.truth(norm.conduct) == TRUE) == (norm.modality == "oblige")

    def status(self, name):
        if self.label(name) == "in":
            return {None: "granted", True: "complied", False: "violated"}[self.kept(name)]
        return {"absent": "inactive", "out": "defeated", "undecided": "undecided"}[self.label(name)]

    def cost(self, name):
        norm = self.model.norms[name]
        if self.status(name) != "violated":
            return 0.0
        degree = self.number(norm.by) if norm.by else 1.0
        return norm.weight * (1.0 if degree is None else 1e-9 if degree == 0 else float(degree))

    def verdict(self):
        norms = {
            name: {
                "status": self.status(name),
                "kept": self.kept(name),
                "cost": self.cost(name),
            }
            for name in self.model.norms
        }
        return {"norms": norms, "arguments": {x: self.label(x) for _, x, _ in self.model.arguments}}

    def number(self, expr):
        match expr:
            case ("constant", value):
                return exact(value)
            case ("number", name):
                return None if self.facts.get(name) is None else exact(self.facts[name])
            case ("minus" | "abs" as function, x):
                x = self.number(x)
                return None if x is None else -x if function == "minus" else abs(x)
        x, y = self.number(expr[1]), self.number(expr[2])
        if x is None or y is None or (expr[0] == "/" and y == 0):
            return None
        result = ARITHMETIC[expr[0]](x, y)
        return None if result != result else exact(result)

    def truth(self, expr, view=None):
        match expr:
            case ("true",) | ("false",):
                return expr == ("true",)
            case ("fact", name):
                optional = name in self.model.inputs and self.model.inputs[name][1]
                given = self.facts.get(name, None if optional else False)
                return max(UNKNOWN if given is None else given, self.derived.get((view, name), 0))
            case ("and" | "or" as connective, *parts):
                return (min if connective == "and" else max)(self.truth(p, view) for p in parts)
            case ("not", a):
                return self.truth(a, view) != TRUE
            case ("~", a):
                return 1 - self.truth(a, view)
            case ("unknown", a):
                return self.asked.truth(a, view) == UNKNOWN
            case ("implies", a, b):
                return self.truth(("or", ("~", a), b), view)
            case ("no number", x):
                return self.asked.number(x) is None
            case ("no choice", name):
                return self.asked.facts.get(name) is None
            case ("compare", *chain):
                numbers = [self.number(x) for x in chain[::2]]
                if None in numbers:
                    return UNKNOWN
                links = zip(numbers, chain[1::2], numbers[1:], strict=False)
                return all(COMPARISONS[op](x, y) for x, op, y in links)
            case ("choice", name, op, *values):
                given = self.facts.get(name)
                return UNKNOWN if given is None else (given in values) != (op == "!=")
            case ("active", name):
                return self.label(name) != "absent"
            case ("accepted", name):
                return self.label(name) == "in"
            case (status, name):
                return self.status(name) == status
