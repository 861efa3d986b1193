"""Checks on matches: the `per key` and `across cases` that say which steps belong together.

A norm with a match keeps a separate duty for each key, such as each bill. A *term* is an expression
that looks back at earlier steps, and may have a match too.

A *trigger* is the `when` or `after` that opens a duty, and a *pause* is a `paused while`. A *status
test* is a condition such as `violated(n)`. A *repair* is a norm with a deadline whose whole trigger
is `violated(...)` of another.
"""

from collections.abc import Sequence

from norms_dsl.diagnostics import Report
from norms_dsl.program import Program
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.printer import show

MAX_ATTACK_MATCHES = 5  # on one norm, since a step is solved once for each combination of them


def check_matches(program: Program, terms: Sequence[e.Lookback], report: Report) -> None:
    """Report a match where none may stand, too many on one norm, and unsound status tests."""
    for norm in program.norms.values():
        if norm.match and not norm.deadline:
            help = "give it a deadline, or move the match into a term, as in `once(a per b)`"
            report.error(norm.match.span, "only a norm with a deadline takes a match", help)
    for edge in program.edges:
        target = program.norms.get(edge.target)
        for match in filter(None, edge.matches):
            if edge.verb == "supports":
                help = "it goes by the match of the norm that it supports"
                report.error(match.span, "a support takes no match", help)
            elif not (target and target.deadline):
                message = f"`{edge.target}` has no deadline, so an attack on it takes no match"
                report.error(
                    match.span, message, "put the match in a term of the attacker's `when`"
                )

    attack_matches = program.attack_matches()
    for name, matches in attack_matches.items():
        if len(matches) > MAX_ATTACK_MATCHES:
            message = f"the attacks on `{name}` have over {MAX_ATTACK_MATCHES} distinct matches"
            report.error(list(matches.values())[MAX_ATTACK_MATCHES].span, message)
    keyed = {name for name, norm in program.norms.items() if norm.match} | attack_matches.keys()
    if keyed:
        _check_status_tests(keyed, program, terms, report)


def _check_status_tests(
    keyed: set[str], program: Program, terms: Sequence[e.Lookback], report: Report
) -> None:
    """Report a test of a keyed norm's status in a trigger, a pause or a term with a match.

    Such a norm has one status at each step, which may come from the duty of any key. So the status
    says nothing sure about the key that the trigger, the pause or the term is concerned with.

    Args:
        keyed: The norms that have a match, or are attacked with one.
        program: The program.
        terms: All its terms that look back.
        report: Takes the errors.
    """
    places: dict[e.Expr, str] = {}
    for name, norm in program.norms.items():
        if norm.deadline and norm.when and not program.repaired_by(name):
            places[norm.when] = "a trigger"
        if norm.pause:
            places[norm.pause.condition] = "a pause"
    for term in terms:
        if term.match:
            places[term] = "a term with a match"
    faults = {
        part: place
        for expr, place in places.items()
        for part in program.parts_behind(expr)
        if isinstance(part, e.StatusTest) and part.name.text in keyed
    }
    for test, place in faults.items():
        report.error(
            test.span,
            f"`{show(test)}` cannot stand in {place}: the step's status may be another key's",
            f"a repair has just `when violated({test.name.text})`; or test the event itself",
        )
