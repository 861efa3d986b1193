"""A monitor that release 0.2.0 pickled, in today's format.

There, a case was a list: its number of steps, its clock, its label and its alarm; and then, in the
order of the plan, one or two places for each window and each norm's duties. The windows of a term
with a `per` shared one place, which held such a list for each key, after its steps and its clock.
The last step was a tuple of variables.
"""

from collections.abc import Iterator

from norms_dsl.program import LABELS
from norms_dsl.syntax.printer import identity
from reasoner.core.verdict import VALUE_BITS
from reasoner.history.duties.operator import DutyPlan
from reasoner.history.duties.rule import Rule
from reasoner.history.monitor.snapshot import FORMAT, window_names
from reasoner.history.operators.calendar_latest import CalendarLatest
from reasoner.history.operators.latest import Latest
from reasoner.history.operators.previous import Previous
from reasoner.history.operators.window import Saved, Window
from reasoner.history.plan import Plan

_ENDINGS = {"in": "complied", "out": "defeated", "undecided": "undecided"}
_CANCELLED = (
    0,
    0,
    0,
    0,
    LABELS.index("out"),
)  # the bytes of a hearing in which a repair did not stand


def from_format_1(old: Saved, plan: Plan) -> Saved:
    """What `snapshot.save` would give for the monitor whose attributes are `old`."""
    cases, duties = [], {norm: dict[object, Saved]() for norm in plan.rules}
    for key, state in old["_cases"].items():
        case, books = _case(key, state, plan)
        cases.append(case)
        for norm, book in books.items():
            duties[norm][key] = book
    return {
        "format": FORMAT,
        "rows": sum(steps for _, _, steps, *_ in cases),
        "clock": None,
        "latest": max((clock for _, _, _, clock, *_ in cases), default=None),
        "is simulated": False,
        "other last steps": [],
        "shared": {},
        "cases": cases,
        "duties": duties,
        "last": old["_last"] and _last_step(old, plan),
    }


def _case(key: object, state: Saved, plan: Plan) -> tuple[Saved, dict[str, Saved]]:
    """A case, and its book of each norm's duties."""
    steps, clock, label, _, *rest = state
    places, names = iter(rest), iter(window_names(plan))
    windows, books, groups = {}, {}, dict[str, list[Saved]]()
    for step in plan.steps:
        if isinstance(step, DutyPlan):
            queue, stood = next(places), next(places) if step.rule.primary else True
            if queue or not stood:
                opened = [(_duty(entry), True, False, False) for entry in queue]
                last = None if stood else (_CANCELLED, None)
                books[step.rule.norm] = {"duties": opened, "news": 0, "steps": 0, "last": last}
        elif isinstance(step, Window) and not step.match:
            windows[next(names)] = _window(step, places)
        elif isinstance(step, Window):
            if step.term not in groups:
                known = (pair for pair in next(places).items() if pair[0] is not None)
                groups[step.term] = [(key, *own[:2], iter(own[2:])) for key, own in known]
            windows[next(names)] = [
                (key, count, time, _window(step, own))
                for key, count, time, own in groups[step.term]
            ]
    return (key, label or (), steps, clock or 0, False, windows), books


def _window(window: Window, places: Iterator[Saved]) -> Saved:
    if window.operator is Previous:
        return next(places)
    if window.operator is Latest:
        return next(places), list(next(places)) if window.least else []
    if window.operator is CalendarLatest:
        return list(filter(None, [next(places)])), list(next(places)) if window.least else []
    total = next(places)
    inside = list(total.inside) if window.is_bounded else [(0, total.total)]
    return len(total.inside), inside, list(total.waiting), []


def _duty(entry: Saved) -> Saved:
    due, step, clock = entry
    return due, step, clock or 0, None, None, None, False, 0, ()


def _last_step(old: Saved, plan: Plan) -> Saved:
    engine, record = plan.engine, list(old["_last"])
    switches, state, verdict, step, clock, *readings = record
    keys = [key for key, own in old["_cases"].items() if own is state]
    key = keys[0] if keys else ("closed", id(state))
    values = {("step", "step"): step, ("step", "clock"): clock or 0, ("step", "row"): None}
    values["step", "switches"] = switches
    values |= {
        ("reading", x.name): value for x, value in zip(engine.inputs, readings, strict=False)
    }
    atoms = zip(engine.partition.atoms.values(), verdict._state, strict=False)
    values |= {("atom", identity(expr)): byte for expr, byte in atoms}

    # The tuple ends with each term's witness and each norm's endings, in the order of the plan.
    witnesses, ended = dict[str, Saved](), {}
    shown = {x: name for name, x in plan.shown.items() if x.operator in (Latest, CalendarLatest)}
    for operator in reversed(plan.steps):
        if isinstance(operator, DutyPlan):
            ended[operator.rule.norm] = _ended(operator.rule, key, record)
        elif isinstance(operator, Window) and operator in shown:
            is_found, entry = record.pop(), record.pop()
            witnesses |= {shown[operator]: entry} if is_found else {}
    # Before those come the doubts of the terms, of which any that are the same stand only once.
    doubts = list(dict.fromkeys(plan.doubted.values()))
    doubted = dict(zip(reversed(doubts), reversed(record), strict=False))
    values |= {("doubted", name): bool(doubted[slot]) for name, slot in plan.doubted.items()}

    lapsed = old["_lapse"][1] if old["_lapse"][0] is old["_last"] else []
    return {
        "key": key,
        "closed case": None if keys else _case(key, state, plan)[0],
        "values": values,
        "witnesses": witnesses,
        "contents": {},
        "ended": ended,
        "costs": verdict.costs,
        "marks": verdict.unknown,
        "lapses": [
            (norm, [(key, "violated", _duty(x))], False, until) for norm, x, until in lapsed
        ],
    }


def _ended(rule: Rule, key: object, record: list[Saved]) -> list[Saved]:
    """Take a norm's variables off the end of the record, and return the duties that it ended."""
    stays, label, ended = record.pop(), record.pop(), record.pop()
    missed = record.pop() if rule.deadline.is_on_clock or rule.opens_between else ()
    status = "violated" if stays else _ENDINGS.get(LABELS[label & VALUE_BITS])
    endings = [("violated", entry) for entry in missed] + [(status, entry) for entry in ended]
    return [(key, status, _duty(entry)) for status, entry in endings]
