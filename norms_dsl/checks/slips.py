"""Checks for two easy mistakes that would hide a violation with no sign of trouble.

They are an argument whose `when` was forgotten, and a rule whose conclusion nothing reads. An
`owner` is the stakeholder in whose block a statement stands, or None for the top level.
"""

from collections.abc import Iterable, Iterator

from norms_dsl.diagnostics import Report
from norms_dsl.graphs import reachable
from norms_dsl.program import Program
from norms_dsl.syntax.expressions import Expr, Name, all_operands_of, walk
from norms_dsl.syntax.statements import Relation, Rule

_VERY_ALIKE = 0.8  # how similar two names must be, from 0 to 1, to suspect a misspelling


def check_triggers(program: Program, relations: list[Relation], report: Report) -> None:
    """Report an argument with no `when` that seems to need one.

    `argument late` is always present, even if there is a fact `late`. So having a fact's name is
    an error. It gets a warning if its name is very like that of a fact that nothing reads, or if
    another declaration of it has a `when`.
    """
    facts = set(program.inputs).union(*program.rules.values())
    unread = sorted(facts.difference(*_reads(program, relations).values()))
    for name, declarations in program.arguments.items():
        conditional = next((other.when for other in declarations if other.when), None)
        for argument in declarations:
            if argument.when is None and name in facts:
                report.error(
                    argument.span,
                    f"argument `{name}` has no `when`, but is named like a fact",
                    f"add `when {name}`, or `when true` if it is always present",
                )
            elif argument.when is None:
                always = f"argument `{name}` has no `when`, so it is always present"
                if conditional is not None:
                    report.warn(
                        argument.span, always, f"that voids its `when` at {conditional.span}"
                    )
                elif help := report.suggest(name, unread, _VERY_ALIKE):
                    report.warn(argument.span, always, f"nothing reads a fact like it; {help}")


def check_unread_rules(
    program: Program, relations: list[Relation], faulty: list[Expr], report: Report
) -> None:
    """Report each rule whose conclusion nothing reads, since that is most often misspelt.

    An included file may offer top-level facts that go unused, so there it is at most a warning.
    A name in a `faulty` expression counts as read, since that error is reported already.
    """
    reads = _reads(program, relations)
    in_faulty = set(_names(faulty))
    shared = program.rules[None]
    for owner, rules in program.rules.items():
        if not rules or (owner is None and not program.norms and not program.arguments):
            continue
        if owner is None:
            read = set[str]().union(*reads.values())
        else:
            read = set(reachable(reads[owner], lambda fact: _premises(shared.get(fact, []))))
        known = sorted(read | in_faulty)
        for name in sorted(rules.keys() - read - in_faulty):
            for rule in rules[name]:
                reader = "nothing" if owner is None else f"nothing in `{owner}`"
                message = f"{reader} reads `{name}`, so this rule has no effect"
                if owner is not None or rule.span.source is program.sources[-1]:
                    report.error(rule.span, message, report.suggest(name, known) or _advice(owner))
                elif help := report.suggest(name, known, _VERY_ALIKE):
                    report.warn(rule.span, message, help)


def _advice(owner: str | None) -> str:
    """Return the help for an unread rule when no similar name can be suggested."""
    if owner is None:
        return "use it in a condition, or remove the rule"
    return "norms and other stakeholders see only the rules at the top level"


def _reads(program: Program, relations: list[Relation]) -> dict[str | None, set[str]]:
    """Collect the facts that each stakeholder, and the top level, names in its own statements."""
    reads = {
        owner: {name for rules in rules_by_fact.values() for name in _premises(rules)}
        for owner, rules_by_fact in program.rules.items()
    }
    for declarations in program.arguments.values():
        for argument in declarations:
            reads[argument.stakeholder].update(_names([argument.when]))

    at_top_level: list[Expr | None] = []
    for norm in program.norms.values():
        at_top_level += norm.conduct, norm.when, norm.by
        at_top_level += (side for match in norm.matches for side in match.sides)
        if norm.deadline:
            at_top_level.append(norm.deadline.operand)
        if norm.pause:
            at_top_level.append(norm.pause.condition)
    for relation in relations:
        if relation.match:
            at_top_level += relation.match.sides
    at_top_level += (definition.operand for definition in program.lets.values())
    at_top_level += (assumption.condition for assumption in program.assumptions)
    at_top_level += (claim.condition for claim in program.claims)
    at_top_level += (preference.when for preference in program.preferences)
    for scenario in program.scenarios:
        at_top_level += (expectation.name for expectation in scenario.expectations)
    reads[None].update(_names(at_top_level))
    return reads


def _premises(rules: Iterable[Rule]) -> Iterator[str]:
    """Yield the names that the conditions of some rules read."""
    return _names(condition for rule in rules for condition in rule.conditions)


def _names(exprs: Iterable[Expr | None]) -> Iterator[str]:
    """Yield each name in some expressions, even within terms that look back. None is skipped."""
    parts = (part for expr in exprs if expr for part in walk(expr, all_operands_of))
    return (part.text for part in parts if isinstance(part, Name))
