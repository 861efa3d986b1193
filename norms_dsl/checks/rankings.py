"""`prefer` among stakeholders, which settles mutual attacks, and `priority` among norms.

A stakeholder *holds* the arguments that it declares. Norms and top-level arguments are held by all.
Sets of stakeholders are kept as the bits of an integer, which keeps a long ranking cheap.

A `Ranking` is one such line, and its `steps` are its pairs of neighbours: `a > b > c` has `(a, b)`
and `(b, c)`. A `Rivalry` names the holders whose ranking decides, in each situation, whether an
attack counts.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from norms_dsl.checks.names import find_norm
from norms_dsl.diagnostics import Report
from norms_dsl.graphs import shortest_path, strong_components
from norms_dsl.program import DroppedAttack, Program, Rivalry
from norms_dsl.syntax.expressions import Name
from norms_dsl.syntax.statements import Ranking

_Order = defaultdict[str, list[str]]  # for each name, those that are next to it in one direction


def apply_preferences(program: Program, report: Report) -> None:
    """Check the `prefer` lines, and drop from `program.edges` the attacks that they overrule."""
    lines = program.preferences
    errors_before = len(report.errors)
    for name in (name for line in lines for name in line.names):
        if name.text not in program.stakeholders:
            help = report.suggest(name.text, program.stakeholders)
            help = help or "`prefer` ranks stakeholders; `priority` ranks norms"
            report.error(name.span, f"no stakeholder is named `{name.text}`", help)
    always_below = _checked_order([line for line in lines if line.when is None], report)
    if not lines or len(report.errors) > errors_before:
        return

    bit = {name: 1 << place for place, name in enumerate(program.stakeholders)}
    below, above = _Order(list), _Order(list)
    for high, low in (step for line in lines for step in line.steps):
        below[high].append(low)
        above[low].append(high)
    outranks = _union_over_reachable(bit, always_below)
    may_outrank = _union_over_reachable(bit, below)
    beaten = _drop_outranked_attacks(program, bit, outranks, may_outrank)

    # A line matters if one of its steps lies on the way from a winner down to a loser.
    beaten_from_above = _union_over_reachable(beaten, above)
    for line in lines:
        if not any(
            (beaten[high] | beaten_from_above[high]) & (bit[low] | may_outrank[low])
            for high, low in line.steps
        ):
            help = "it settles only a tie: two arguments that attack each other"
            report.warn(line.span, "this `prefer` drops no attack", help)


def _drop_outranked_attacks(
    program: Program, bit: dict[str, int], outranks: dict[str, int], may_outrank: dict[str, int]
) -> dict[str, int]:
    """Where two nodes attack each other, drop the attack of the one that is outranked.

    A node is outranked if some holder of the other is preferred to all its own holders. Where that
    depends on a `when`, the attack is kept, and gets a `Rivalry` to be decided in each situation.

    Args:
        program: The program, whose `edges` and `dropped` are changed.
        bit: The bit of each stakeholder.
        outranks: For each stakeholder, those that lines with no `when` put below it.
        may_outrank: The same, counting all lines.

    Returns:
        For each stakeholder, those that it beats in some attack that is or can be dropped.
    """
    attacks = {(edge.source, edge.target) for edge in program.edges if edge.verb == "attacks"}
    beaten = dict.fromkeys(bit, 0)
    kept = []
    for edge in program.edges:
        if edge.verb != "attacks" or (edge.target, edge.source) not in attacks:
            kept.append(edge)
            continue
        losers = _holders(edge.source, program)
        all_losers = sum(bit[loser] for loser in losers)
        rivals = [name for name in _holders(edge.target, program) if not bit[name] & all_losers]
        winners = [name for name in rivals if may_outrank[name] & all_losers == all_losers]
        sure_winners = [name for name in winners if outranks[name] & all_losers == all_losers]
        for winner in sure_winners or winners:
            beaten[winner] |= all_losers
        if sure_winners:
            program.dropped.append(DroppedAttack(edge.source, edge.target, sure_winners[0], losers))
        elif winners:
            kept.append(edge._replace(rivalry=Rivalry(tuple(winners), losers)))
        else:
            kept.append(edge)
    program.edges[:] = kept
    return beaten


def _union_over_reachable(bits: dict[str, int], following: _Order) -> dict[str, int]:
    """For each name, take the union of the `bits` of all that it leads to in one step or more."""
    unions = dict.fromkeys(bits, 0)
    for component in strong_components(bits, following.__getitem__):
        union = 0
        for name in component:
            for successor in following[name]:
                union |= bits[successor] | unions[successor]
        unions |= dict.fromkeys(component, union)
    return unions


def _holders(name: str, program: Program) -> tuple[str, ...]:
    """Return the stakeholders that hold a norm or an argument."""
    if name in program.norms or any(
        argument.stakeholder is None for argument in program.arguments[name]
    ):
        return tuple(program.stakeholders)
    return tuple(program.declarers(name))


def check_priorities(program: Program, report: Report) -> None:
    """Check that `priority` lines name only norms, have no cycle, and rank every ban and duty.

    A program with no such lines need not rank anything.
    """
    ranked = [name for line in program.priorities for name in line.names]
    for name in ranked:
        find_norm(name, program, report)
    _checked_order(program.priorities, report)
    listed = {name.text for name in ranked}
    for norm in program.norms.values():
        if ranked and norm.modality != "permit" and norm.name not in listed:
            help = f"rank it, or add `priority {norm.name}` to say that it is unrelated to the rest"
            report.error(norm.span, f"norm `{norm.name}` is in no `priority` line", help)


def _checked_order(lines: list[Ranking], report: Report) -> _Order:
    """Return the names directly below or level with each name, and report any cycle with a `>`."""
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
    """Yield each `high > low` or `high = low` of some lines, with the line that it is on."""
    for line in lines:
        for (high, low), operator in zip(pairwise(line.names), line.operators, strict=True):
            yield line, high, operator, low
