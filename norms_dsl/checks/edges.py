"""Attacks and supports: those that the file states, and those that its permissions add."""

from collections import defaultdict

from norms_dsl.checks.names import find_node
from norms_dsl.diagnostics import Diagnostic, Report
from norms_dsl.program import Edge, Program
from norms_dsl.syntax.expressions import Expr, Operation, Truth, joined_by
from norms_dsl.syntax.printer import show, show_name
from norms_dsl.syntax.statements import Norm, Relation


def connect(program: Program, relations: list[Relation], report: Report) -> None:
    edges: dict[tuple[str, str, str], Edge] = {}
    for relation in relations:
        if relation.verb == "supports" and program.semantics == "preferred":
            help = "attack the attackers instead, or use grounded semantics"
            report.error(relation.span, "`supports` has no meaning under preferred semantics", help)
        known = find_node(relation.source, program, report)
        for target in relation.targets:
            if find_node(target, program, report) and known:
                key = (relation.source.text, relation.verb, target.text)
                edge = edges.get(key, Edge(*key, target.span, matches=()))
                edges[key] = edge._replace(matches=(*edge.matches, relation.match))

    bans = defaultdict(list)
    for norm in program.norms.values():
        if norm.modality != "permit":
            for formula in _permissions_against(norm):
                bans[formula].append(norm.name)
    attacking = {relation.source.text for relation in relations if relation.verb == "attacks"}
    parts = (part for norm in program.norms.values() for part in (norm.conduct, norm.when))
    misread = any(map(_is_faulty, filter(None, parts)))
    for permission in program.norms.values():
        if permission.modality != "permit":
            continue
        name, formula = permission.name, show(permission.conduct)
        for ban in bans.get(formula, ()):
            key = (name, "attacks", ban)
            if key in edges or (ban, "attacks", name) in edges:
                continue
            if _conjuncts(permission.when) >= _conjuncts(program.norms[ban].when):
                edges[key] = Edge(*key, permission.span, implied=True)
            elif not misread:
                report.errors.append(_unsettled(permission, program.norms[ban]))
        if formula not in bans and name not in attacking and not misread:
            report.error(
                permission.span,
                f"permission `{name}` matches no norm and attacks nothing",
                f"permit the very formula that a norm forbids, or add `{name} attacks NORM`",
            )
    program.edges.extend(edge._replace(guard=_limit_of(edge, program)) for edge in edges.values())


def _conjuncts(when: Expr | None) -> set[str]:
    """The conditions that a `when` joins by `and`, as they are written."""
    return set(map(show, joined_by("and", when))) - {"true"} if when else set()


def _unsettled(permission: Norm, norm: Norm) -> Diagnostic:
    """A permission is an exception to a norm only if it is about a part of that norm's cases.

    Otherwise the norm may as well be the exception: a licence to drive does not cover drunk
    driving.
    """
    lacking = min(_conjuncts(norm.when) - _conjuncts(permission.when))
    names = show_name(permission.name), show_name(norm.name)
    lifting, overruling = (" attacks ".join(pair) for pair in (names, names[::-1]))
    return Diagnostic(
        permission.span,
        f"`{permission.name}` permits what `{norm.name}` rules out when `{lacking}`, and nothing "
        "says which prevails",
        f"add `{overruling}` if the norm does, or `{lifting}` if the permission does",
        line_to_add=lifting,
    )


def _limit_of(edge: Edge, program: Program) -> Expr | None:
    """A permission excuses only what it permits.

    So its attack on a ban or duty with another formula counts only where that norm is kept anyway,
    or the permission's own conduct is true.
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
    """Each formula F such that `permit F` lifts this ban or duty."""
    conduct = norm.conduct
    if norm.modality == "forbid":
        return [show(conduct)]
    opposites: list[Expr] = [Operation(conduct.span, no, (conduct,)) for no in ("not", "~")]
    if isinstance(conduct, Operation) and conduct.operator in ("not", "~"):
        opposites.append(conduct.operands[0])
    return list(map(show, opposites))


def _is_faulty(expr: Expr) -> bool:
    """Whether this `false` stands in for an expression with an error."""
    return isinstance(expr, Truth) and expr.span.text not in ("true", "false")


def check_values(program: Program, report: Report) -> None:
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
