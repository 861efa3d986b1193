"""Converts a monitor's state, its `Network`, to plain data and back.

A *window* is the state of a term that looks back, and a *book* holds one norm's duties in one case.
A *lapse* is what became of those duties after the case's last step. The last step is saved too, so
that it can still be explained.

A window is saved under the text of its term and its number among that term's windows, and a norm's
duties under its name. So the format does not depend on how a plan numbers its variables.

A window's *evidence* is what explains its result: a *witness*, which is one step as an `Entry`; or
`Contents`, the number of its steps and the latest few. A verdict's *marks* are the norms that a
missing reading leaves in doubt. The `shared` windows are those that go `across cases`, and
`touched` has the cases whose earliest deadline must be looked up again.
"""

from collections import Counter
from collections.abc import Iterable

from reasoner.core.verdict import Verdict
from reasoner.history.duties.ledger import Book, Duty
from reasoner.history.duties.rule import CaseKey
from reasoner.history.duties.saving import load_book, load_duty, save_book, save_duty
from reasoner.history.monitor.last_step import LastStep, last_step_of
from reasoner.history.monitor.network import Case, Lapse, Network
from reasoner.history.operators.sliding import Contents
from reasoner.history.operators.window import Entry, Saved
from reasoner.history.plan import Plan

FORMAT = 2

WindowName = tuple[str, int]  # a term, and the window's number among that term's


def window_names(plan: Plan) -> list[WindowName]:
    """List the name under which each of a plan's windows is saved."""
    counts = Counter[str]()
    names = []
    for window in plan.windows:
        names.append((window.term, counts[window.term]))
        counts[window.term] += 1
    return names


def save(network: Network, last: LastStep | None, keys: Iterable[CaseKey] | None = None) -> Saved:
    """Return all that a network remembers, as a dict of plain data.

    Args:
        network: The monitor's state.
        last: Its last step. If that is given, each case's last step is saved for explanations.
        keys: The cases to save, by default all. It is ignored if a deadline goes across cases.
    """
    names, cases = window_names(network.plan), network.cases
    if keys is not None and not any(rule.is_global for rule in network.plan.rules.values()):
        cases = {key: cases[key] for key in keys if key in cases}
    books = {norm: operator.life.ledger.books for norm, operator in network.duties.items()}
    others = (case for case in cases.values() if last and case.verdict and case is not last.case)
    return {
        "format": FORMAT,
        "latest": network.latest,
        "is simulated": network.machine_clock is None,
        "rows": network.rows,
        "clock": network.clock,
        "shared": {names[place]: window.save() for place, window in network.shared.items()},
        "cases": [_save_case(case, names, network) for case in cases.values()],
        "duties": {
            norm: {key: save_book(by_case[key]) for key in cases if key in by_case}
            for norm, by_case in books.items()
        },
        "last": last and _save_last(last, names),
        "other last steps": [_save_last(last_step_of(network, case), names) for case in others],
    }


def load(network: Network, saved: Saved) -> LastStep | None:
    """Fill a new network with what `save` returned, and return its last step, if it has one."""
    names = window_names(network.plan)
    network.rows, network.clock = saved["rows"], saved["clock"]
    network.latest = saved["latest"]
    if saved["is simulated"]:
        network.machine_clock = None
    for place, window in network.shared.items():
        if names[place] in saved["shared"]:
            window.load(saved["shared"][names[place]])
    for fields in saved["cases"]:
        case = _load_case(fields, names, network)
        network.cases[case.key] = case
    for norm, books in saved["duties"].items():
        ledger = network.duties[norm].life.ledger
        for key, book in books.items():
            load_book(ledger, ledger.new_book(key), book)
            network.touched[key] = None
    for step in saved["other last steps"]:
        _load_last(step, names, network)
    return _load_last(saved["last"], names, network) if saved["last"] else None


def _save_case(case: Case, names: list[WindowName], network: Network) -> Saved:
    """Return a case as a tuple, with the state of each window that it does not share."""
    windows = {
        names[place]: window.save()
        for place, window in enumerate(case.windows)
        if place not in network.shared
    }
    return case.key, case.label, case.steps, case.clock, case.is_closed, windows


def _load_case(saved: Saved, names: list[WindowName], network: Network) -> Case:
    """Rebuild a case from what `_save_case` returned. A window that was not saved stays empty."""
    key, label, steps, clock, is_closed, windows = saved
    case = network.new_case(key, label)
    case.steps, case.clock, case.is_closed = steps, clock, is_closed
    for name, window in zip(names, case.windows, strict=True):
        if name in windows:
            window.load(windows[name])
    return case


def _save_last(last: LastStep, names: list[WindowName]) -> Saved:
    """Return a case's last step as a dict, with all that is needed to explain it.

    If the network has forgotten the case, that is saved with the step.
    """
    network, values, verdict = last.network, last.values, last.own_verdict
    plan = network.plan
    is_remembered = network.cases.get(last.case.key) is last.case
    evidence = {name: values[window.evidence] for name, window in plan.shown.items()}
    return {
        "key": last.case.key,
        "closed case": None if is_remembered else _save_case(last.case, names, network),
        "values": {name: values[slot] for name, slot in network.wiring.named_slots},
        "witnesses": {
            name: held.saved() for name, held in evidence.items() if isinstance(held, Entry)
        },
        "contents": {
            name: (held.steps, list(map(Entry.saved, held.latest)))
            for name, held in evidence.items()
            if isinstance(held, Contents)
        },
        "ended": {norm: list(map(_save_ended, last.ended(norm))) for norm in plan.rules},
        "costs": verdict.costs,
        "marks": verdict.unknown,
        "lapses": [
            (rule.norm, list(map(_save_ended, missed)), is_marked, until)
            for rule, missed, is_marked, until in last.lapses
        ],
    }


def _load_last(saved: Saved, names: list[WindowName], network: Network) -> LastStep:
    """Rebuild a step that `_save_last` saved, and make it its case's and the network's last."""
    plan = network.plan
    values = list(plan.blank)
    closed = saved["closed case"]
    case = _load_case(closed, names, network) if closed else network.cases[saved["key"]]
    for name, slot in network.wiring.named_slots:
        values[slot] = saved["values"][name]
    for name, entry in saved["witnesses"].items():
        values[plan.shown[name].evidence] = Entry(*entry)
    for name, (steps, latest) in saved["contents"].items():
        values[plan.shown[name].evidence] = Contents(
            steps, tuple(Entry(*fields) for fields in latest)
        )
    for norm, ended in saved["ended"].items():
        values[plan.rules[norm].ended] = list(map(_load_ended, ended))

    atoms = [values[slot] for slot in plan.atoms]
    state = plan.engine.decide(atoms, values[plan.slots.switches]).state
    verdict = Verdict(plan.engine.layout, state, saved["costs"]).with_marks(saved["marks"])
    lapses = [
        Lapse(plan.rules[norm], list(map(_load_ended, missed)), is_marked, until)
        for norm, missed, is_marked, until in saved["lapses"]
    ]
    case.verdict = verdict
    case.explaining = network.wiring.pick_explaining(values)
    case.lapses = tuple(lapses)
    network.last = values, verdict, case
    return LastStep(network, values, verdict, case, lapses)


def _save_ended(duty: Duty) -> Saved:
    """Return a duty that has ended as plain data, with its case and its status."""
    return duty.book.case, duty.status, save_duty(duty)


def _load_ended(saved: Saved) -> Duty:
    """Rebuild a duty that `_save_ended` saved, in a book of its own that is in no ledger."""
    case, status, fields = saved
    duty = load_duty(Book(case, []), fields)
    duty.status = status
    return duty
