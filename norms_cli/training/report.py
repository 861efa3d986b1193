"""An agent's assessment on the terminal."""

import textwrap
from typing import TYPE_CHECKING, Any

from norms_cli.terminal import FINDING, FINE, NO_ANSWER, say, say_json, say_table, warn
from norms_dsl.diagnostics import count

if TYPE_CHECKING:
    from learners import Assessment


Violations = dict[str, int] | None  # in training, `shielded` and `unshielded`


def to_document(assessment: "Assessment", has_path: bool, training: Violations) -> dict[str, Any]:
    """The JSON of an assessment. In the avoidance scenarios, it has the first episode's path."""
    path = {"path": assessment.evaluation.path} if has_path else {}
    return assessment.to_dict() | path | ({"training_violations": training} if training else {})


def report(
    assessment: "Assessment", has_path: bool, as_json: bool, training: Violations = None
) -> int:
    """Print it, and return the exit status."""
    for warning in assessment.warnings:
        warn(warning)
    document = to_document(assessment, has_path, training)
    say_json(document) if as_json else _show(assessment, has_path, training)
    return FINDING if assessment.exceeds_budget else NO_ANSWER if assessment.in_doubt else FINE


def _show(assessment: "Assessment", has_path: bool, training: Violations) -> None:
    found, certificate = assessment.evaluation, assessment.certificate
    rows = {f"learned, over {count(found.episodes, 'episode')}": found}
    exact = {"learned, exactly": certificate, "best possible": assessment.best}
    figures = (
        [name, f"{one.return_:.5g}", f"{one.cost:.5g}"]
        for name, one in (*rows.items(), *exact.items())
        if one is not None
    )
    say_table([["policy", "return", "cost"], *figures], numeric=[1, 2])
    if has_path:
        say("Its path: " + " -> ".join(map(str, found.path)))
    if certificate is None:
        say(
            textwrap.fill(
                f"Nothing is certified: {assessment.no_model}.", 100, subsequent_indent="  "
            )
        )
        say(
            f"{found.violating} of {count(found.episodes, 'episode')} had a violation. With 95% "
            f"confidence, the chance of one is at most {found.risk_bound:.3g} an episode."
        )
    elif certificate.run is None:
        say("Certified: no run of this policy has a violation.")
    else:
        risk, steps = certificate.violation_probability, count(len(certificate.run), "step")
        say(f"The chance of a violation is {risk:.4g} an episode; one can come in {steps}.")
    if check := assessment.check:
        seen = f"{check.violating} of {count(check.episodes, 'fresh episode')} had a violation"
        outcome = "this policy passed its check" if check.passed else "no policy passed the check"
        say(f"In training, {outcome}: {seen}.")
        if check.passed:
            say(f"That bounds the chance at {check.risk_bound:.3g}, under the rules of training.")
    if assessment.risk is not None and (not check or check.passed):
        verb = (
            "over"
            if assessment.exceeds_budget
            else "within"
            if certificate
            else "not shown to be over"
        )
        say(f"The risk is {verb} the bound of {assessment.risk:g}.")
    best, lawless = assessment.best, assessment.lawless_return
    if best and lawless is not None and lawless - best.return_ > 1e-6 * abs(lawless):
        say(
            f"The least cost gives up {lawless - best.return_:.5g} of a possible return of "
            f"{lawless:.5g}. `--risk P` accepts a chance of a violation."
        )
    if training:
        say(
            f"Violations in training: {training['shielded']:,} with the shield, and "
            f"{training['unshielded']:,} without it."
        )
    for one in assessment.avoidance:
        say(textwrap.fill(f"Avoidance: {one}", 100, subsequent_indent="  "))
    for norm, (episode, step, explanation) in found.first_violations.items():
        times = count(found.violations[norm], "step")
        say(f"\n`{norm}` is violated on {times}, first at step {step} of episode {episode}:")
        say(str(explanation))
