"""A network's state as plain data: dicts, lists and tuples of Python's own values.

A window is saved under the text of its term and its number among that term's windows, and a norm's
duties under its name. So the format does not depend on how a plan numbers its variables.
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


def window_names(plan: Plan) -> list[tuple[str, int]]:
    """The name under which each of a plan's windows is saved."""
    counts, names = Counter[str](), []
    for window in plan.windows:
        names.append((window.term, counts[window.term]))
        counts[window.term] += 1
    return names


def save(network: Network, last: LastStep | None, keys: Iterable[CaseKey] | None = None) -> Saved:
    """What a network remembers. With its `last` step, that of each other case is saved too.

    With the `keys` of some cases, it leaves out all that their next steps cannot depend on.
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
            norm: {key: save_book(own[key]) for key in cases if key in own}
            for norm, own in books.items()
        },
        "last": last and _save_last(last, names),
        "other last steps": [_save_last(last_step_of(network, case), names) for case in others],
    }


def load(network: Network, saved: Saved) -> LastStep | None:
    """Fill a new network with what `save` gave, and return its last step, if it has one."""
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


def _save_case(case: Case, names: list[tuple[str, int]], network: Network) -> Saved:
    own = (pair for pair in enumerate(case.windows) if pair[0] not in network.shared)
    windows = {names[place]: window.save() for place, window in own}
    return case.key, case.label, case.steps, case.clock, case.is_closed, windows


def _load_case(saved: Saved, names: list[tuple[str, int]], network: Network) -> Case:
    key, label, steps, clock, is_closed, windows = saved
    case = network.new_case(key, label)
    case.steps, case.clock, case.is_closed = steps, clock, is_closed
    for name, window in zip(names, case.windows, strict=True):
        if name in windows:
            window.load(windows[name])
    return case


def _save_last(last: LastStep, names: list[tuple[str, int]]) -> Saved:
    network, values, verdict = last.network, last.values, last.own_verdict
    plan, is_remembered = network.plan, network.cases.get(last.case.key) is last.case
    evidence = {name: values[window.evidence] for name, window in plan.shown.items()}
    return {
        "key": last.case.key,
        "closed case": None if is_remembered else _save_case(last.case, names, network),
        "values": {name: values[slot] for name, slot in network.wiring.named_slots},
        "witnesses": {name: x.saved() for name, x in evidence.items() if isinstance(x, Entry)},
        "contents": {
            name: (x.steps, list(map(Entry.saved, x.latest)))
            for name, x in evidence.items()
            if isinstance(x, Contents)
        },
        "ended": {norm: list(map(_save_ended, last.ended(norm))) for norm in plan.rules},
        "costs": verdict.costs,
        "marks": verdict.unknown,
        "lapses": [
            (rule.norm, list(map(_save_ended, missed)), is_marked, until)
            for rule, missed, is_marked, until in last.lapses
        ],
    }


def _load_last(saved: Saved, names: list[tuple[str, int]], network: Network) -> LastStep:
    plan, values = network.plan, list(network.plan.blank)
    closed = saved["closed case"]
    case = _load_case(closed, names, network) if closed else network.cases[saved["key"]]
    for name, slot in network.wiring.named_slots:
        values[slot] = saved["values"][name]
    for name, entry in saved["witnesses"].items():
        values[plan.shown[name].evidence] = Entry(*entry)
    for name, (steps, latest) in saved["contents"].items():
        values[plan.shown[name].evidence] = Contents(steps, tuple(Entry(*x) for x in latest))
    for norm, ended in saved["ended"].items():
        values[plan.rules[norm].ended] = list(map(_load_ended, ended))

    atoms, switches = [values[slot] for slot in plan.atoms], values[plan.slots.switches]
    state = plan.engine.decide(atoms, switches).state
    verdict = Verdict(plan.engine.layout, state, saved["costs"]).with_marks(saved["marks"])
    lapses = [
        Lapse(plan.rules[norm], list(map(_load_ended, missed)), is_marked, until)
        for norm, missed, is_marked, until in saved["lapses"]
    ]
    case.verdict, case.explaining = verdict, network.wiring.pick_explaining(values)
    case.lapses, network.last = tuple(lapses), (values, verdict, case)
    return LastStep(network, values, verdict, case, lapses)


def _save_ended(duty: Duty) -> Saved:
    return duty.book.case, duty.status, save_duty(duty)


def _load_ended(saved: Saved) -> Duty:
    case, status, fields = saved
    duty = load_duty(Book(case, []), fields)
    duty.status = status
    return duty
