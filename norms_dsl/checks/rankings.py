"""`prefer` among stakeholders, which settles mutual attacks, and `priority` among norms."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from norms_dsl.checks.names import find_norm
from norms_dsl.diagnostics import Report
from norms_dsl.graphs import shortest_path, strong_components
from norms_dsl.program import DroppedAttack, Program
from norms_dsl.syntax.expressions import Name
from norms_dsl.syntax.statements import Ranking

_Order = defaultdict[str, list[str]]


def apply_preferences(program: Program, lines: list[Ranking], report: Report) -> None:
    """Of two nodes that attack each other, drop the attack of the one that is outranked."""
    errors = len(report.errors)
    for name in (name for line in lines for name in line.names):
        if name.text not in program.stakeholders:
            help = report.suggest(name.text, program.stakeholders)
            help = help or "`prefer` ranks stakeholders; `priority` ranks norms"
            report.error(name.span, f"no stakeholder is named `{name.text}`", help)
    below = _order(lines, report)
    if not lines or len(report.errors) > errors:
        return

    # Sets of stakeholders are bits of an integer, which keeps a long ranking cheap.
    bit = {name: 1 << place for place, name in enumerate(program.stakeholders)}
    outranked = dict.fromkeys(bit, 0)
    lowest_first = [one for (one,) in strong_components(bit, below.__getitem__)]
    for higher in lowest_first:
        for lower in below[higher]:
            outranked[higher] |= bit[lower] | outranked[lower]

    attacks = {(edge.source, edge.target) for edge in program.edges if edge.verb == "attacks"}
    beaten = dict.fromkeys(bit, 0)  # by each stakeholder, in some dropped attack
    kept = []
    for edge in program.edges:
        winners = []
        if edge.verb == "attacks" and (edge.target, edge.source) in attacks:
            losers = _holders(edge.source, program)
            all_losers = sum(bit[loser] for loser in losers)
            holders = _holders(edge.target, program)
            winners = [one for one in holders if outranked[one] & all_losers == all_losers]
        for winner in winners:
            beaten[winner] |= all_losers
        if winners:
            program.dropped.append(DroppedAttack(edge.source, edge.target, winners[0], losers))
        else:
            kept.append(edge)
    program.edges[:] = kept

    # A line matters if one of its steps lies on the way from a winner down to a loser.
    for higher in reversed(lowest_first):
        for lower in below[higher]:
            beaten[lower] |= beaten[higher]
    for line in lines:
        if not any(
            beaten[high.text] & (bit[low.text] | outranked[low.text])
            for high, low in pairwise(line.names)
        ):
            help = "it settles only a tie: two arguments that attack each other"
            report.warn(line.span, "this `prefer` drops no attack", help)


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
