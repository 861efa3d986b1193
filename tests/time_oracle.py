"""History and deadlines, written plainly from their definition: each term scans the whole case.

It shares no code with the product. A term is a tuple `(function, operand, when, ages, since, per)`,
where `ages` is `(least, most, unit)`. The input `t` is the clock, in seconds.
"""

from dataclasses import dataclass, field
from fractions import Fraction

from tests.oracle import FALSE, TRUE, UNKNOWN, Model, Oracle

CONDITION_TERMS, VALUE_TERMS = ("was", "once", "always"), ("previous", "count", "sum", "last")


@dataclass
class TimedModel(Model):
    """`deadlines` has `(word, amount, when)` by norm. Such a norm's own `when` is `true`."""

    deadlines: dict = field(default_factory=dict)

    def primary_of(self, name):
        when = self.deadlines[name][2]
        return when[1] if when and when[0] == "violated" and when[1] in self.deadlines else None

    def is_on_clock(self, name):
        return self.deadlines[name][0] == "seconds"


class Step(Oracle):
    def __init__(self, model, facts, earlier, overrides=None):
        self.steps, self.place, self.time = [*earlier, self], len(earlier), facts["t"]
        self.duties, self.view = {}, None
        super().__init__(model, facts, overrides)

    def window(self, term, view):
        """The steps of a term's window, or None if its `per` is unknown."""
        ages, since, per = term[3:]
        steps = self.steps
        if per:
            if (key := self.key(per, view)) is None:
                return None
            steps = [step for step in steps if step.key(per, view) == key]
        starts = [n for n, step in enumerate(steps) if since and step.truth(since, view) == TRUE]
        steps = steps[max(starts, default=0) :]
        if not ages:
            return steps
        least, most, unit = ages
        aged = zip(range(len(steps) - 1, -1, -1), steps, strict=True)
        return [
            s for n, s in aged if least <= (n if unit == "steps" else self.time - s.time) <= most
        ]

    def key(self, expr, view):
        if expr[0] == "name":
            value = self.facts[expr[1]]
            return value and value.strip().lower()
        if expr[0] == "fact":
            return None if (value := self.truth(expr, view)) == UNKNOWN else value
        return self.number(expr, view)

    def truth(self, expr, view=None):
        if expr[0] == "text":
            text = self.key(("name", expr[1]), view)
            return UNKNOWN if text is None else (text == expr[3].lower()) == (expr[2] == "==")
        if expr[0] in ("active", "accepted") and expr[1] in self.model.deadlines:
            status, was_heard = self.follow(expr[1])[::3]
            is_in = was_heard and self.label(expr[1]) == "in"
            return status != "inactive" if expr[0] == "active" else is_in
        if expr[0] not in CONDITION_TERMS:
            self.view = view
            return super().truth(expr, view)
        if expr[0] == "was":
            return self.steps[-2].truth(expr[1], view) if self.place else FALSE
        if (steps := self.window(expr, view)) is None:
            return UNKNOWN
        values = [step.truth(expr[1], view) for step in steps]
        return max(values, default=FALSE) if expr[0] == "once" else min(values, default=TRUE)

    def number(self, expr, view=...):
        view = self.view if view is ... else view
        self.view = view
        return self.look_back(expr, view) if expr[0] in VALUE_TERMS else super().number(expr)

    def look_back(self, term, view):
        function, operand, when = term[:3]
        if function == "previous":
            return self.steps[-2].number(operand, view) if self.place else None
        if (steps := self.window(term, view)) is None:
            return None
        if function == "count":
            return sum(step.truth(operand, view) == TRUE for step in steps)
        values = [s.number(operand, view) for s in steps if not when or s.truth(when, view) == TRUE]
        if function == "last":
            return next((value for value in reversed(values) if value is not None), None)
        total = None if None in values else sum(values, Fraction(0))
        return total if total == total else None

    def due(self, name, time, place):
        word, amount, _ = self.model.deadlines[name]
        if word == "seconds":
            return time + (amount if isinstance(amount, int) else self.facts[amount])
        return place + amount if word == "steps" else word

    def follow(self, name):
        """The norm's status, the deadlines of its missed and open duties, and if it was heard."""
        if name in self.duties:
            return self.duties[name]
        model, before = self.model, self.steps[-2] if self.place else None
        (word, amount, when), primary = model.deadlines[name], model.primary_of(name)
        owed = set(before.follow(name)[2]) if before else set()
        opens = self.truth(when) == TRUE if when else not self.place
        if primary and model.is_on_clock(primary):
            opens = False
            if before and before.label(name) == "in":
                owed |= {self.due(name, due, self.place) for due in self.follow(primary)[1]}

        missed = [due for due in owed if word == "seconds" and due < self.time]
        owed = owed - set(missed) | ({self.due(name, self.time, self.place)} if opens else set())
        status, was_heard = "inactive", bool(owed)
        if owed:
            status = super().status(name).replace("violated", "pending")
            owed = owed if status == "pending" else set()
        if word == "steps" or (word == "before" and self.truth(amount) == TRUE):
            missed = [due for due in owed if word == "before" or due == self.place]
            owed -= set(missed)
        self.duties[name] = "violated" if missed else status, missed, owed, was_heard
        return self.duties[name]

    def status(self, name):
        return self.follow(name)[0] if name in self.model.deadlines else super().status(name)

    def lapses(self, name, now, closed):
        """The deadlines of the duties that are missed after this last step, and of those left."""
        model, owed = self.model, set(self.follow(name)[2])
        if (primary := model.primary_of(name)) and self.label(name) == "in":
            for due in self.lapses(primary, now, closed)[0]:
                owed.add(
                    self.due(name, due if model.is_on_clock(primary) else self.time, self.place + 1)
                )
        if closed:
            return [] if model.deadlines[name][0] == "before" else list(owed), set()
        missed = [due for due in owed if model.is_on_clock(name) and due < now]
        return missed, owed - set(missed)

    def rulings(self, now=None, closed=False):
        """Each norm's status and cost. With `now` or `closed`, this is its case's last step."""
        rulings = {}
        for name, norm in self.model.norms.items():
            if name in self.model.deadlines:
                missed = len(self.follow(name)[1])
                missed += len(self.lapses(name, now, closed)[0]) if closed or now is not None else 0
                rulings[name] = "violated" if missed else self.status(name), norm.weight * missed
            else:
                self.view = None
                rulings[name] = self.status(name), self.cost(name)
        return rulings


def judge_log(model, rows, overrides=None):
    """A `Step` for each row, where the input `c` names its case."""
    cases, steps = {}, []
    for place, facts in enumerate(rows):
        earlier = cases.setdefault(facts["c"].strip().lower(), [])
        earlier.append(Step(model, facts, earlier, overrides and overrides[place]))
        steps.append(earlier[-1])
    return steps
