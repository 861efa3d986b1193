"""Converts a monitor that release 0.2.0 pickled, in format 1, into the present snapshot format.

In format 1, a case was a list: its number of steps, its clock, its label and its alarm; and then,
in the order of the plan, one or two items for each window and each norm's duties. The windows of a
term with a `per` shared one item. That held such a list for each key, which began with the key's
steps and its clock. The last step was a tuple of variables.

A *window* is the state of a term that looks back, and a *book* holds one norm's duties in one case.
`snapshot.save` defines the format that is produced.

A *witness* is the step that decided a term such as `once(...)`. A *lapse* is the duties that were
missed after a case's last step, and *marks* name the norms that a missing reading leaves in doubt.
A *repair* is a norm whose duties open when those of its `primary` are missed.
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
# The bytes of a `Hearing` whose four conditions are false, and whose attacks cancel a repair.
_CANCELLED = (0, 0, 0, 0, LABELS.index("out"))


def from_format_1(old: Saved, plan: Plan) -> Saved:
    """Return what `snapshot.save` would for the monitor whose pickled attributes are `old`."""
    cases = []
    duties: dict[str, dict[object, Saved]] = {norm: {} for norm in plan.rules}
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
    """Convert a case's old list. Returns the saved case, and by norm its saved book."""
    steps, clock, label, _, *rest = state
    items = iter(rest)
    names = iter(window_names(plan))
    windows, books = {}, {}
    groups: dict[str, list[Saved]] = {}  # by term with a `per`, the old state of each key
    for operator in plan.operators:
        if isinstance(operator, DutyPlan):
            queue = next(items)
            stood = next(items) if operator.rule.primary else True  # whether a repair would open
            if queue or not stood:
                opened = [(_duty(entry), True, False, False) for entry in queue]
                last = None if stood else (_CANCELLED, None)
                books[operator.rule.norm] = {"duties": opened, "news": 0, "steps": 0, "last": last}
        elif isinstance(operator, Window) and not operator.match:
            windows[next(names)] = _window(operator, items)
        elif isinstance(operator, Window):
            if operator.term not in groups:
                known = (pair for pair in next(items).items() if pair[0] is not None)
                groups[operator.term] = [
                    (key, *key_items[:2], iter(key_items[2:])) for key, key_items in known
                ]
            windows[next(names)] = [
                (key, count, time, _window(operator, key_items))
                for key, count, time, key_items in groups[operator.term]
            ]
    return (key, label or (), steps, clock or 0, False, windows), books


def _window(window: Window, items: Iterator[Saved]) -> Saved:
    """Take one window's old state from the next `items`, and return it as it is saved now."""
    if window.operator is Previous:
        return next(items)
    if window.operator is Latest:
        return next(items), list(next(items)) if window.least else []
    if window.operator is CalendarLatest:
        return list(filter(None, [next(items)])), list(next(items)) if window.least else []
    total = next(items)
    inside = list(total.inside) if window.is_bounded else [(0, total.total)]
    return len(total.inside), inside, list(total.waiting), []


def _duty(entry: Saved) -> Saved:
    """Convert an old duty, which was its deadline, step and clock, to the form of `save_duty`."""
    due, step, clock = entry
    return due, step, clock or 0, None, None, None, False, 0, ()


def _last_step(old: Saved, plan: Plan) -> Saved:
    """Convert the old record of the monitor's last step to the form that a snapshot has."""
    engine = plan.engine
    record = list(old["_last"])
    switches, state, verdict, step, clock, *readings = record
    keys = [key for key, case_state in old["_cases"].items() if case_state is state]
    key = keys[0] if keys else ("closed", id(state))
    values = {("step", "step"): step, ("step", "clock"): clock or 0, ("step", "row"): None}
    values["step", "switches"] = switches
    values |= {
        ("reading", input.name): value
        for input, value in zip(engine.inputs, readings, strict=False)
    }
    atoms = zip(engine.partition.atoms.values(), verdict._state, strict=False)
    values |= {("atom", identity(expr)): byte for expr, byte in atoms}

    # The tuple ends with each term's witness and each norm's endings, in the order of the plan.
    witnesses: dict[str, Saved] = {}
    ended = {}
    shown = {
        window: name
        for name, window in plan.shown.items()
        if window.operator in (Latest, CalendarLatest)
    }
    for operator in reversed(plan.operators):
        if isinstance(operator, DutyPlan):
            ended[operator.rule.norm] = _ended(operator.rule, key, record)
        elif isinstance(operator, Window) and operator in shown:
            is_found, entry = record.pop(), record.pop()
            if is_found:
                witnesses[shown[operator]] = entry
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
            (norm, [(key, "violated", _duty(duty))], False, until) for norm, duty, until in lapsed
        ],
    }


def _ended(rule: Rule, key: object, record: list[Saved]) -> list[Saved]:
    """Take a norm's variables off the end of the record, and return the duties that it ended."""
    stays, label, ended = record.pop(), record.pop(), record.pop()
    missed = record.pop() if rule.deadline.is_on_clock or rule.opens_between else ()
    status = "violated" if stays else _ENDINGS.get(LABELS[label & VALUE_BITS])
    endings = [("violated", entry) for entry in missed] + [(status, entry) for entry in ended]
    return [(key, status, _duty(entry)) for status, entry in endings]
