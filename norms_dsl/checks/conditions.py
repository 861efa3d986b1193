"""Resolving every expression of a program, in place.

To *resolve* an expression is to look up its names and check its kinds, or types. A `Scope` does
that for one expression; this module applies it to each statement.

A `Typed` is a resolved expression with its kind, which is None after an error. A condition's kind
is `flag`. An `owner` is a stakeholder, or None for the top level. A `Relation` is an `attacks` or
`supports` line, and a norm's `conduct` is what it forbids, obliges or permits.
"""

from dataclasses import replace

from norms_dsl.checks.arithmetic import Typed, as_date
from norms_dsl.checks.scope import Scope
from norms_dsl.diagnostics import Report
from norms_dsl.graphs import shortest_path, strong_components
from norms_dsl.program import Program
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.kinds import show_kind
from norms_dsl.syntax.statements import Deadline, Norm, Relation, Rule

MAX_PARTS = 10_000  # of one `let`, with those that it uses written out


def check_conditions(program: Program, relations: list[Relation], report: Report) -> list[e.Expr]:
    """Resolve every expression of the program, and of its `relations`, in place.

    Returns:
        The expressions that have errors. Each is replaced by `false`, so that later checks can run.
    """
    faulty: list[e.Expr] = []
    lets: dict[str, Typed] = {}
    scopes = {owner: Scope(owner, program, report, lets, faulty) for owner in program.rules}
    top = scopes[None]
    _resolve_lets(top)
    if clock := program.timeline.clock:
        program.timeline.clock, program.timeline.clock_kind = top.resolve(clock, *e.TIME_KINDS)
    for owner, rules_by_fact in program.rules.items():
        for name, rules in rules_by_fact.items():
            input = program.inputs.get(name)
            if input and input.kind != "flag":
                message = f"a rule cannot conclude `{name}`, which is {show_kind(input.kind)}"
                report.error(rules[0].span, message, "rules conclude facts that are true or false")
            rules[:] = (_resolved_rule(rule, scopes[owner]) for rule in rules)
    for name, norm in program.norms.items():
        program.norms[name] = _resolved_norm(norm, top)
    relations[:] = (
        replace(relation, match=relation.match and top.resolve_match(relation.match))
        for relation in relations
    )
    for declarations in program.arguments.values():
        declarations[:] = (
            replace(argument, when=_when(argument.when, scopes[argument.stakeholder]))
            for argument in declarations
        )
    program.assumptions[:] = (
        replace(assumption, condition=_condition(assumption.condition, top))
        for assumption in program.assumptions
    )
    program.preferences[:] = (
        replace(line, when=_when(line.when, top)) for line in program.preferences
    )
    program.claims[:] = (
        replace(claim, condition=_condition(claim.condition, top)) for claim in program.claims
    )
    return faulty


def _condition(expr: e.Expr, scope: Scope) -> e.Expr:
    """Resolve an expression that must be true or false."""
    return scope.resolve(expr, "flag").expr


def _when(when: e.Expr | None, scope: Scope) -> e.Expr | None:
    """Resolve a statement's `when`, if it has one."""
    return None if when is None else _condition(when, scope)


def _resolved_rule(rule: Rule, scope: Scope) -> Rule:
    return replace(rule, condition=_condition(rule.condition, scope), when=_when(rule.when, scope))


def _resolved_norm(norm: Norm, scope: Scope) -> Norm:
    """Return a copy of the norm with each of its expressions resolved."""
    deadline = norm.deadline and _resolved_deadline(norm.deadline, scope)
    match = norm.match and scope.resolve_match(norm.match)
    pause = norm.pause
    if pause:
        pause_match = pause.match and scope.resolve_match(pause.match)
        pause = replace(pause, match=pause_match, condition=_condition(pause.condition, scope))
    norm = _with_by_resolved(replace(norm, deadline=deadline, match=match, pause=pause), scope)
    return replace(norm, conduct=_condition(norm.conduct, scope), when=_when(norm.when, scope))


def _with_by_resolved(norm: Norm, scope: Scope) -> Norm:
    """Resolve a norm's `by`, and decide from its kind what it means.

    A number is the degree of a violation, and stays in `by`. A value that the clock could show is
    a deadline, and moves to `deadline`. A deadline must come before the `when`, and a degree after.
    """
    if norm.by is None:
        return norm
    clock_kind = scope.program.timeline.clock_kind
    deadline_kinds: list[e.Kind] = ["duration"] if clock_kind == "duration" else ["time", "date"]
    by, kind = scope.resolve(norm.by, "number", *deadline_kinds)
    if kind == "time":  # read it again, so that `by 2026-12-31` means all of that day
        by, kind = replace(scope, prefers_dates=True).resolve(norm.by, *deadline_kinds)
    comes_first = norm.when is None or by.span.start < norm.when.span.start
    if kind == "number" and norm.when and comes_first:
        scope.report.error(by.span, "a degree comes after the `when`", "move `by ...` there")
    if kind == "number" and norm.by_rounding:
        scope.report.error(by.span, "this is a degree, and only a deadline can be rounded")
    if kind in (None, "number"):
        return replace(norm, by=by)
    if norm.deadline:
        scope.report.error(by.span, "this norm has a deadline already")
    elif not comes_first:
        word = "after" if norm.opens_after else "when"
        help = f"write `by {by.span.text} {word} ...`"
        scope.report.error(by.span, f"a deadline comes before the `{word}`", help)
    if kind == "time" and clock_kind == "date":
        by = as_date(by, scope.program.timeline.calendar)
    deadline = norm.deadline or Deadline(by.span, "by", by, norm.by_rounding)
    return replace(norm, by=None, by_rounding=None, deadline=deadline)


def _resolved_deadline(deadline: Deadline, scope: Scope) -> Deadline:
    """Resolve the length of time after `within`, or the condition after `before`."""
    if deadline.operand is None or deadline.steps is not None:
        return deadline
    wanted: tuple[e.Kind, ...] = ("duration", "period") if deadline.is_on_clock else ("flag",)
    return replace(deadline, operand=scope.resolve(deadline.operand, *wanted).expr)


def _resolve_lets(scope: Scope) -> None:
    """Resolve each `let` into `scope.lets`, after the others that it uses.

    One that depends on itself, is too large or is a condition is reported. It then has no kind, so
    its uses give no further errors.
    """
    definitions, report = scope.program.lets, scope.report
    uses = {
        name: [used for used in e.names_in(definition.operand) if used in definitions]
        for name, definition in definitions.items()
    }
    sizes: dict[str, int] = {}  # the number of parts, with each `let` written out
    for component in strong_components(uses, uses.__getitem__):
        name = component[0]
        definition = definitions[name]
        scope.lets.update(dict.fromkeys(component, Typed(definition.operand, None)))
        parts = list(e.walk(definition.operand))
        sizes[name] = sum(
            sizes.get(part.text, 1) if isinstance(part, e.Name) else 1 for part in parts
        )
        if len(component) > 1 or name in uses[name]:
            start = next(used for used in uses[name] if used in component)
            cycle = [name, *shortest_path(start, name, uses.__getitem__)]
            shown = " -> ".join(f"`{member}`" for member in cycle[:30])
            message = f"`{name}` depends on itself: {shown}"
            report.error(definition.span, message, "for a running total, use `sum` or `count`")
            continue
        if sizes[name] > max(MAX_PARTS, len(parts)):
            message = f"`{name}` has over {MAX_PARTS:,} parts, with each `let` in it written out"
            report.error(definition.span, message)
            sizes[name] = 1
            continue
        typed = scope.resolve(definition.operand)
        if typed.kind == "flag":
            message = f"`{name}` is true or false, and a `let` names only values"
            report.error(definition.span, message, f"write `... counts as {name}`")
        else:
            scope.lets[name] = typed
            definitions[name] = replace(definition, operand=typed.expr)
