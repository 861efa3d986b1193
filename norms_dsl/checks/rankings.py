"""`prefer` among stakeholders, which settles mutual attacks, and `priority` among norms."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from norms_dsl.checks.names import find_norm
from norms_dsl.diagnostics import Report
from norms_dsl.graphs import shortest_path, strong_components
from norms_dsl.program import DroppedAttack, Program, Rivalry
from norms_dsl.syntax.expressions import Name
from norms_dsl.syntax.statements import Ranking

_Order = defaultdict[str, list[str]]


def apply_preferences(program: Program, report: Report) -> None:
    """Of two nodes that attack each other, drop the attack of the one that is outranked.

    Where that depends on a `when`, the attack gets a `Rivalry` instead.
    """
    lines, errors = program.preferences, len(report.errors)
    for name in (name for line in lines for name in line.names):
        if name.text not in program.stakeholders:
            help = report.suggest(name.text, program.stakeholders)
            help = help or "`prefer` ranks stakeholders; `priority` ranks norms"
            report.error(name.span, f"no stakeholder is named `{name.text}`", help)
    always_below = _order([line for line in lines if line.when is None], report)
    if not lines or len(report.errors) > errors:
        return

    # Sets of stakeholders are bits of an integer, which keeps a long ranking cheap.
    bit = {name: 1 << place for place, name in enumerate(program.stakeholders)}
    below, above = _Order(list), _Order(list)
    for high, low in (step for line in lines for step in line.steps):
        below[high].append(low)
        above[low].append(high)
    always, ever = _gathered(bit, always_below), _gathered(bit, below)

    attacks = {(edge.source, edge.target) for edge in program.edges if edge.verb == "attacks"}
    beaten = dict.fromkeys(bit, 0)  # by each stakeholder, in some attack that can be dropped
    kept = []
    for edge in program.edges:
        if edge.verb != "attacks" or (edge.target, edge.source) not in attacks:
            kept.append(edge)
            continue
        losers = _holders(edge.source, program)
        all_losers = sum(bit[loser] for loser in losers)
        rivals = [one for one in _holders(edge.target, program) if not bit[one] & all_losers]
        winners = [one for one in rivals if ever[one] & all_losers == all_losers]
        sure = [one for one in winners if always[one] & all_losers == all_losers]
        for winner in sure or winners:
            beaten[winner] |= all_losers
        if sure:
            program.dropped.append(DroppedAttack(edge.source, edge.target, sure[0], losers))
        else:
            kept.append(edge._replace(rivalry=Rivalry(tuple(winners), losers) if winners else None))
    program.edges[:] = kept

    # A line matters if one of its steps lies on the way from a winner down to a loser.
    from_above = _gathered(beaten, above)
    for line in lines:
        if not any(
            (beaten[high] | from_above[high]) & (bit[low] | ever[low]) for high, low in line.steps
        ):
            help = "it settles only a tie: two arguments that attack each other"
            report.warn(line.span, "this `prefer` drops no attack", help)


def _gathered(bits: dict[str, int], following: _Order) -> dict[str, int]:
    """For each name, the `bits` of all those that it leads to in one step or more."""
    gathered = dict.fromkeys(bits, 0)
    for component in strong_components(bits, following.__getitem__):
        total = 0
        for one in (one for name in component for one in following[name]):
            total |= bits[one] | gathered[one]
        gathered |= dict.fromkeys(component, total)
    return gathered


def _holders(name: str, program: Program) -> tuple[str, ...]:
    if name in program.norms or any(one.stakeholder is None for one in program.arguments[name]):
        return tuple(program.stakeholders)
    return tuple(program.declarers(name))


def check_priorities(program: Program, report: Report) -> None:
    ranked = [name for line in program.priorities for name in line.names]
    for name in ranked:
        find_norm(name, program, report)
    _order(program.priorities, report)
    listed = {name.text for name in ranked}
    for norm in program.norms.values():
        if ranked and norm.modality != "permit" and norm.name not in listed:
            help = f"rank it, or add `priority {norm.name}` to say that it is unrelated to the rest"
            report.error(norm.span, f"norm `{norm.name}` is in no `priority` line", help)


def _order(lines: list[Ranking], report: Report) -> _Order:
    """What stands directly below or level with each name. Reports the cycles through `>`."""
    below: _Order = defaultdict(list)
    for _, high, operator, low in _steps(lines):
        below[high.text].append(low.text)
        if operator == "=":
            below[low.text].append(high.text)
    components = strong_components(list(below), below.__getitem__)
    component = {name: place for place, names in enumerate(components) for name in names}
    reported = set()
    for line, high, operator, low in _steps(lines):
        place = component[high.text]
        if operator == ">" and place == component[low.text] and place not in reported:
            reported.add(place)
            way_back = shortest_path(low.text, high.text, below.__getitem__)
            cycle = " -> ".join(f"`{name}`" for name in [high.text, *way_back])
            message = f"`{line.keyword}` goes round in a cycle: {cycle}"
            report.error(high.span.to(low.span), message, "nothing can rank above itself")
    return below


def _steps(lines: list[Ranking]) -> Iterator[tuple[Ranking, Name, str, Name]]:
    for line in lines:
        for (high, low), operator in zip(pairwise(line.names), line.operators, strict=True):
            yield line, high, operator, low
