"""Building the attacks and supports: those that the file states, and those that permissions add.

A permission *lifts* a ban of the same formula, or a duty of the opposite formula, by attacking it.
Formulas are compared by their canonical text. An *edge* is an attack or a support.

A norm's `conduct` is the formula that it forbids, obliges or permits, and its `modality` says
which. A `Relation` is an `attacks` or `supports` line, whose `match` is its `per key` or
`across cases`.
"""

from collections import defaultdict

from norms_dsl.checks.names import find_node
from norms_dsl.diagnostics import Diagnostic, Report
from norms_dsl.program import Edge, Program
from norms_dsl.syntax.expressions import Expr, Operation, Truth, joined_by
from norms_dsl.syntax.printer import show, show_name
from norms_dsl.syntax.statements import Norm, Relation

_Edges = dict[tuple[str, str, str], Edge]  # by source, verb and target


def connect(program: Program, relations: list[Relation], report: Report) -> None:
    """Fill `program.edges` from the `attacks` and `supports` lines, and from the permissions."""
    edges = _stated_edges(program, relations, report)
    _add_implied_attacks(edges, program, relations, report)
    program.edges.extend(edge._replace(guard=_guard_of(edge, program)) for edge in edges.values())


def _stated_edges(program: Program, relations: list[Relation], report: Report) -> _Edges:
    """Make an edge for each target of each line. Lines that state the same edge share it."""
    edges: _Edges = {}
    for relation in relations:
        if relation.verb == "supports" and program.semantics == "preferred":
            help = "attack the attackers instead, or use grounded semantics"
            report.error(relation.span, "`supports` has no meaning under preferred semantics", help)
        source = relation.source.text
        is_declared = find_node(relation.source, program, report)
        for target in relation.targets:
            if find_node(target, program, report) and is_declared:
                key = (source, relation.verb, target.text)
                if key not in edges:
                    edges[key] = Edge(source, relation.verb, target.text, target.span, matches=())
                edges[key] = edges[key]._replace(matches=(*edges[key].matches, relation.match))
    return edges


def _add_implied_attacks(
    edges: _Edges, program: Program, relations: list[Relation], report: Report
) -> None:
    """Add an attack from each permission to each norm that it lifts.

    Nothing is added where the file states an attack between the two, in either direction.
    Otherwise the permission's `when` must include all of the norm's, or it is an error. So is a
    permission that has no effect.
    """
    lifted_by_formula = defaultdict(list)
    for norm in program.norms.values():
        if norm.modality != "permit":
            for formula in _permissions_against(norm):
                lifted_by_formula[formula].append(norm)
    attackers = {relation.source.text for relation in relations if relation.verb == "attacks"}
    # After an error in a norm, formulas cannot be compared, so nothing more is reported.
    conditions = (part for norm in program.norms.values() for part in (norm.conduct, norm.when))
    has_errors = any(_is_faulty(condition) for condition in conditions if condition)

    for permission in program.norms.values():
        if permission.modality != "permit":
            continue
        name = permission.name
        lifted = lifted_by_formula.get(show(permission.conduct), [])
        for norm in lifted:
            key = (name, "attacks", norm.name)
            if key in edges or (norm.name, "attacks", name) in edges:
                continue
            if _conjuncts(permission.when) >= _conjuncts(norm.when):
                edges[key] = Edge(name, "attacks", norm.name, permission.span, implied=True)
            elif not has_errors:
                report.errors.append(_unsettled(permission, norm))
        if not lifted and name not in attackers and not has_errors:
            report.error(
                permission.span,
                f"permission `{name}` matches no norm and attacks nothing",
                f"permit the very formula that a norm forbids, or add `{name} attacks NORM`",
            )


def _conjuncts(when: Expr | None) -> set[str]:
    """The conditions that a `when` joins by `and`, as they are written."""
    return set(map(show, joined_by("and", when))) - {"true"} if when else set()


def _unsettled(permission: Norm, norm: Norm) -> Diagnostic:
    """Make the error for a permission whose `when` lacks a condition of the norm's `when`.

    Such a permission is not plainly an exception to the norm. The norm may as well be the
    exception, as a licence to drive does not cover drunk driving. So the author must say which
    attacks the other.
    """
    lacking = min(_conjuncts(norm.when) - _conjuncts(permission.when))
    lifting = f"{show_name(permission.name)} attacks {show_name(norm.name)}"
    overruling = f"{show_name(norm.name)} attacks {show_name(permission.name)}"
    return Diagnostic(
        permission.span,
        f"`{permission.name}` permits what `{norm.name}` rules out when `{lacking}`, and nothing "
        "says which prevails",
        f"add `{overruling}` if the norm does, or `{lifting}` if the permission does",
        line_to_add=lifting,
    )


def _guard_of(edge: Edge, program: Program) -> Expr | None:
    """Return the condition under which an edge counts, or None if it always does.

    A permission excuses only what it permits. So its attack on a ban or a duty with another
    formula counts only where that norm is kept anyway, or the permitted conduct is true.

    For example, if `permit overtaking` attacks `forbid speeding`, the guard is
    `not speeding or overtaking`.
    """
    source, norm = program.norms.get(edge.source), program.norms.get(edge.target)
    if edge.verb != "attacks" or not source or not norm or source.modality != "permit":
        return None
    if norm.modality == "permit" or show(source.conduct) in _permissions_against(norm):
        return None
    kept = (
        Operation(edge.span, "not", (norm.conduct,)) if norm.modality == "forbid" else norm.conduct
    )
    return Operation(edge.span, "or", (kept, source.conduct))


def _permissions_against(norm: Norm) -> list[str]:
    """Return the text of each formula F such that `permit F` lifts this ban or duty."""
    conduct = norm.conduct
    if norm.modality == "forbid":
        return [show(conduct)]
    opposites: list[Expr] = [
        Operation(conduct.span, negation, (conduct,)) for negation in ("not", "~")
    ]
    if isinstance(conduct, Operation) and conduct.operator in ("not", "~"):
        opposites.append(conduct.operands[0])
    return list(map(show, opposites))


def _is_faulty(expr: Expr) -> bool:
    """Whether this is the `false` that the checks put in place of an expression with an error."""
    return isinstance(expr, Truth) and expr.span.text not in ("true", "false")


def check_values(program: Program, report: Report) -> None:
    """Check that each name after `pro` or `con`, in a `value` block, is an argument."""
    for value in program.values.values():
        for name in (*value.pros, *value.cons):
            if name.text in program.norms:
                report.error(
                    name.span,
                    f"`{name.text}` is a norm, but `pro` and `con` take arguments only",
                    f"declare an argument `when violated({name.text})`, and list that",
                )
            else:
                find_node(name, program, report)
