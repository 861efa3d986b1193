"""Carries a monitor's state over to edited rules.

A *term* is an expression that looks back, and its state is in *windows*. It goes on if it reads
just what it did. Every other term *begins late*: it has not seen the steps so far, so it is in
doubt while its window reaches back to them. A duty goes on under the norm of the same name, with
the deadline that it was given.

A *plan* is a compiled set of rules. Its engine's `doubted` names the terms and norms that may be in
doubt whatever the facts are.

A *book* holds one norm's duties in one case, and a ledger's `owed` counts those of all cases that
are open, or missed and not yet reported. A `Carrier` rewrites books for the new rules. A rule
`can_doubt` if its plan allows for duties in doubt. `definition_of` gives a text that is equal in
two programs only if they compute something in the same way.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from norms_dsl import NormError, Program
from norms_dsl.circuit import Gate, circuit_of
from norms_dsl.circuit.history import definition_of
from norms_dsl.diagnostics import listing
from norms_dsl.syntax.printer import identity, show
from reasoner.core.engine import CACHE_SIZE, Engine
from reasoner.errors import UnknownNameError
from reasoner.history.monitor import snapshot
from reasoner.history.monitor.carrying import Carrier, keys_are_lost
from reasoner.history.monitor.network import Network
from reasoner.history.monitor.wiring import Wiring
from reasoner.history.operators.window import Saved
from reasoner.history.plan import Plan
from reasoner.history.settings import Groups


@dataclass(frozen=True)
class Upgrade:
    """What became of a monitor's memory under edited rules. `str` gives it in a few lines.

    Attributes:
        kept: The terms that go on, as the file writes them; and the norms whose duties do.
        began: The terms, and the norms with deadlines, that start now.
        dropped: Those that are forgotten.
        duties: By norm that is kept or dropped, the number of its open duties.
        late_terms: The internal names of the terms in `began`.
    """

    kept: list[str]
    began: list[str]
    dropped: list[str]
    duties: dict[str, int]
    late_terms: frozenset[str] = field(repr=False)

    def __str__(self) -> str:
        lines = ["The rules have changed."]
        for word, names in ("Kept", self.kept), ("Began", self.began), ("Dropped", self.dropped):
            for name in names:
                duties = self.duties.get(name) if word != "Began" else None
                owed = f", with {_open_duties(duties)}" if duties else ""
                lines.append(f"  {word} `{name}`{owed}")
        return "\n".join(lines)


def is_same(plan: Plan, program: Program) -> bool:
    """Whether a plan was compiled from the same text and semantics as `program`."""
    old = plan.engine.program
    texts = [[source.text for source in rules.sources] for rules in (old, program)]
    return texts[0] == texts[1] and old.semantics == program.semantics


def upgraded(
    network: Network, program: Program, groups: Groups, drop: Collection[str], is_lossy: bool
) -> tuple[Wiring, Saved, Upgrade]:
    """Compile edited rules, and convert a monitor's state for them.

    Args:
        network: The monitor's state under the old rules, which is not changed.
        program: The edited rules.
        groups: How texts that differ only in letter case are treated when they name cases.
        drop: The norms whose open duties are to be given up.
        is_lossy: Whether the monitor may lose steps, which can put any duty in doubt.

    Returns:
        The compiled rules, the snapshot to load under them, and a summary of the changes.

    Raises:
        NormError: If the state cannot go on under these rules.
    """
    old = network.plan
    state = snapshot.save(network, None)
    for name in drop:
        if name not in old.rules and name not in program.norms:
            raise UnknownNameError.among(name, "norm with a deadline", old.rules)
    if network.rows:
        _check_timeline(old, program, groups)
    new, kept_terms = _plan_after(old, program, groups, is_lossy, has_past=bool(network.rows))
    late_terms = frozenset(new.engine.circuit.terms.keys() - kept_terms)
    _refuse_tests_of_unknown(new, late_terms & new.engine.doubted)

    wanted = {name: books for name, books in state["duties"].items() if name not in drop}
    state["duties"] = duties = _carried_duties(network, new, wanted)
    owing = {key for books in duties.values() for key in books}
    state["shared"] = _of_terms(state["shared"], kept_terms)
    state["cases"] = [
        (key, label, steps, clock, is_closed, _of_terms(windows, kept_terms))
        for key, label, steps, clock, is_closed, windows in state["cases"]
        if key in owing or not is_closed
    ]
    if not old.goes_across:  # the new rules may, and then need the latest time of any case
        state["clock"] = max((case.clock for case in network.cases.values()), default=network.clock)
    upgrade = Upgrade(
        kept=[*_titles(new, kept_terms), *duties],
        began=[*_titles(new, late_terms), *(name for name in new.rules if name not in duties)],
        dropped=[
            *_titles(old, old.engine.circuit.terms.keys() - kept_terms),
            *(name for name in old.rules if name not in duties),
        ],
        duties={name: operator.life.ledger.owed for name, operator in network.duties.items()},
        late_terms=late_terms,
    )
    return Wiring(new), state, upgrade


def _carried_duties(network: Network, new: Plan, saved: dict[str, Saved]) -> dict[str, Saved]:
    """Convert the saved duties, by norm and then by case, for the `new` plan.

    A norm that cannot go on is left out if it has no open duty, and otherwise raises `NormError`.
    """
    carried = {}
    for name, books in saved.items():
        carrier = Carrier(network.plan, new, name)
        obstacle = carrier.obstacle(books)
        if not obstacle:
            carried[name] = {
                key: carrier.book(book, network.cases[key].steps) for key, book in books.items()
            }
        elif owed := network.duties[name].life.ledger.owed:
            raise NormError(
                f"`{name}` has {_open_duties(owed)}, but {obstacle}",
                "keep the norm as it was until they end, and give its new form another name; or "
                "give them up, with `--drop` or `drop=`",
            )
    return carried


def _check_timeline(old: Plan, program: Program, groups: Groups) -> None:
    """Raise `NormError` unless the new rules name cases as the old did, with the same clock."""
    before = old.engine.program
    help = "put that back, or start a new monitor from the log"
    names = program.timeline.case
    if before.timeline.case != names or not all(
        before.inputs[name].kind == program.inputs[name].kind
        and before.inputs[name].choices.items() <= program.inputs[name].choices.items()
        for name in names
    ):
        were = listing(before.timeline.case) if before.timeline.case else "nothing"
        raise NormError(f"the saved cases are named by {were}, and that has changed", help)
    clocks = {
        (timeline.clock_kind, timeline.clock and identity(timeline.clock))
        for timeline in (before.timeline, program.timeline)
    }
    if len(clocks) > 1:
        raise NormError("the rules have another clock than the saved monitor had", help)
    if (old.groups == "exact") != (groups == "exact"):
        had = "had" if old.groups == "exact" else "did not have"
        raise NormError(f"the saved monitor {had} `--exact-groups`", help)


def _plan_after(
    old: Plan, program: Program, groups: Groups, is_lossy: bool, has_past: bool
) -> tuple[Plan, set[str]]:
    """Compile the edited rules. Returns their plan, and the terms whose state goes on in it.

    Doubt about one term or norm can spread to others, so it compiles again until no more does.
    `has_past` says that the monitor has taken steps, without which no term begins late.
    """
    circuit = circuit_of(program)
    before = old.engine
    kept = {
        name
        for name, term in circuit.terms.items()
        if name in before.circuit.terms
        and definition_of(term.parts, program)
        == definition_of(before.circuit.terms[name].parts, before.program)
    }
    # A term that was sure may no longer be. It then has other windows, so it cannot go on.
    doubted = set(circuit.deadlines if is_lossy else before.doubted & circuit.deadlines.keys())
    while True:
        late = circuit.terms.keys() - kept if has_past else set()
        doubted |= late | (before.doubted & kept)
        plan = Plan(Engine(program, CACHE_SIZE, frozenset(doubted)), groups)
        unsure = set(_unsure_norms(old, plan)) - doubted
        old_shapes, shapes = _shapes(old), _shapes(plan)
        reshaped = {name for name in kept if shapes[name] != old_shapes[name]}
        if not unsure and not reshaped:
            return plan, kept
        doubted |= unsure
        kept -= reshaped


def _unsure_norms(old: Plan, new: Plan) -> Iterable[str]:
    """Yield the norms whose duties may be in doubt, although the new plan takes them as sure.

    That is so if a key or a deadline reads a term in doubt, or if carried duties may be in doubt or
    lack a key.
    """
    circuit, program = new.engine.circuit, new.engine.program
    for name, rule in new.rules.items():
        if rule.can_doubt:
            continue
        chain = program.repair_chain(name)
        deadline = program.norms[name].deadline
        values = [key for norm in chain for key in circuit.deadlines[norm].key_values]
        if deadline and deadline.is_on_clock and deadline.operand:
            values.append(deadline.operand)
        carried = [norm for norm in chain if norm in old.rules]
        if circuit.terms_behind(values) & new.engine.doubted or any(
            old.rules[norm].can_doubt or keys_are_lost(old, new, norm) for norm in carried
        ):
            yield name


def _shapes(plan: Plan) -> dict[str, list[object]]:
    """By term, describe its windows. Saved state fits only windows with the same description."""
    shapes = defaultdict[str, list[object]](list)
    for window in plan.windows:
        zone = window.ages and window.ages.most.span.calendar.zone
        shape = window.operator, bool(window.match), window.least, window.most, zone
        shapes[window.term].append(shape)
    return shapes


def _refuse_tests_of_unknown(plan: Plan, late_terms: Collection[str]) -> None:
    """Raise `NormError` if `unknown(...)` is asked of a condition with a late term in it.

    That test is never in doubt, so it would give a sure answer about steps that nobody saw.
    """
    circuit = plan.engine.circuit
    if not late_terms:
        return
    for gate in circuit.vertices:
        if isinstance(gate, Gate) and gate.connective == "unknown":
            titles = _titles(plan, circuit.terms_behind(gate.operands).intersection(late_terms))
            if titles:
                title = titles[0]
                raise NormError(
                    f"`{gate.span.text}` cannot be judged for the saved cases, since `{title}` has "
                    "not seen their earlier steps",
                    "ask `unknown` of the term itself, or start a new monitor from the log",
                )


def _of_terms(windows: Saved, terms: Collection[str]) -> Saved:
    """Keep only those saved windows that belong to these terms."""
    return {name: window for name, window in windows.items() if name[0] in terms}


def _titles(plan: Plan, names: Collection[str]) -> list[str]:
    """List these terms as the file writes them, in the plan's order and without repeats."""
    terms = plan.engine.circuit.terms
    return list(dict.fromkeys(show(term.reading) for name, term in terms.items() if name in names))


def _open_duties(number: int) -> str:
    """Return a phrase such as "2 open duties"."""
    return "1 open duty" if number == 1 else f"{number:,} open duties"
