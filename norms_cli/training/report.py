"""Printing an agent's assessment, as text or as JSON.

An *assessment* has an *evaluation*, which is what the greedy policy did in some episodes. If the
environment has a finite model, it also has a *certificate*, with exact figures, and the best
possible plan. A deep agent adds its *check*, the test that it took at the end of training.
"""

from typing import TYPE_CHECKING

from norms_cli.terminal import exit_status, say, say_json, say_table, warn
from norms_dsl.diagnostics import count, listing

if TYPE_CHECKING:
    from learners import Assessment, Certificate, Evaluation, Plan


Violations = dict[str, int] | None  # in training, `shielded` and `unshielded`


def to_document(
    assessment: "Assessment", has_path: bool, training: Violations
) -> dict[str, object]:
    """Return an assessment as JSON.

    Args:
        assessment: The assessment.
        has_path: Whether to add the states of the first episode, as the avoidance scenarios do.
        training: The violations in training with a shield and without, if there was a shield.
    """
    document: dict[str, object] = dict(assessment.to_dict())
    if has_path:
        document["path"] = assessment.evaluation.path
    if training:
        document["training_violations"] = training
    return document


def report(
    assessment: "Assessment", has_path: bool, as_json: bool, training: Violations = None
) -> int:
    """Print an assessment and its warnings, and return the exit status.

    `has_path` and `training` are as for `to_document`.
    """
    for warning in assessment.warnings:
        if as_json or warning != str(assessment.idle):  # which the text gives among its findings
            warn(warning)
    if as_json:
        say_json(to_document(assessment, has_path, training))
    else:
        _show(assessment, has_path, training)
    return exit_status(assessment.exceeds_budget, assessment.in_doubt)


def _show(assessment: "Assessment", has_path: bool, training: Violations) -> None:
    """Print an assessment as text: its figures, its findings, and each norm's first violation."""
    evaluation, certificate = assessment.evaluation, assessment.certificate
    if evaluation.by_agent:
        _show_agents(evaluation)
    else:
        _show_figures(assessment)
    if has_path:
        say("Its path: " + " -> ".join(map(str, evaluation.path)))
    if certificate:
        _show_certificate(certificate)
    else:
        say(f"Nothing is certified: {assessment.no_model}.")
        doubt = f", and {evaluation.in_doubt} had a step in doubt" if evaluation.in_doubt else ""
        say(
            f"{evaluation.violating} of {count(evaluation.episodes, 'episode')} had a violation"
            f"{doubt}. With 95% confidence, the risk is at most {evaluation.risk_bound:.3g} an "
            "episode."
        )
    if names := assessment.never_active:
        say(f"Never active, and so not put to the test: {listing(names)}.")
    if assessment.idle:
        text = str(assessment.idle)
        say(f"{text[0].upper()}{text[1:]}.")
    _show_risk(assessment)
    best = assessment.best
    lawless = assessment.lawless_return  # the best return if the norms are ignored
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
    for avoidance in assessment.avoidance:
        say(f"Avoidance: {avoidance}")
    if not evaluation.by_agent:
        _show_firsts(evaluation, "")
    for agent, own in evaluation.by_agent.items():
        _show_firsts(own, f" for `{agent}`")


def _show_risk(assessment: "Assessment") -> None:
    """Print what training showed of the risk, and whether that is within the agent's bound."""
    check, certificate = assessment.check, assessment.certificate
    if check:
        outcome = "this policy passed its check" if check.passed else "no policy passed the check"
        say(f"In training, {outcome}: {check.findings}.")
        if check.passed:
            say(f"That bounds the chance at {check.risk_bound:.3g}, under the rules of training.")
        elif check.stalled:
            say("If that cannot be avoided, allow it with `--budget`; else train for longer.")
    if assessment.risk_limit is not None and not certificate:
        limit = f"{assessment.risk_limit:.3g}"
        say(f"Its trials in training bound the chance at {limit}, with 99% confidence.")
    if assessment.risk is not None and (not check or check.passed):
        if assessment.exceeds_budget:
            verb = "over"
        elif assessment.in_doubt:
            verb = "not shown to be within"
        else:
            verb = "within" if certificate else "not shown to be over"
        say(f"The risk is {verb} the bound of {assessment.risk:g}.")


def _show_firsts(evaluation: "Evaluation", whose: str) -> None:
    """Explain each norm's first violation, and its first doubt."""
    for state, firsts, counts in (
        ("violated", evaluation.first_violations, evaluation.violations),
        ("in doubt", evaluation.first_doubts, evaluation.doubts),
    ):
        for norm, (episode, step, explanation) in firsts.items():
            times, place = count(counts[norm], "step"), f"step {step} of episode {episode}"
            say(f"\n`{norm}` is {state}{whose} on {times}, first at {place}:")
            say(str(explanation))


def _show_agents(evaluation: "Evaluation") -> None:
    """A row for each agent, and one for them all. There is a column for doubt if there is any."""
    rows = [["agent", "episodes", "return", "cost", "violating", "in doubt"]]
    for agent, own in (*evaluation.by_agent.items(), ("together", evaluation)):
        means = f"{own.return_:.5g}", f"{own.cost:.5g}"
        rows.append([str(agent), str(own.episodes), *means, str(own.violating), str(own.in_doubt)])
    width = len(rows[0]) if evaluation.in_doubt else len(rows[0]) - 1
    say_table([row[:width] for row in rows], numeric=range(1, width))


def _show_figures(assessment: "Assessment") -> None:
    """The table of returns and costs. It has a column for doubt if there is any."""
    evaluation = assessment.evaluation
    sources: dict[str, Evaluation | Certificate | Plan | None] = {
        f"learned, over {count(evaluation.episodes, 'episode')}": evaluation,
        "learned, exactly": assessment.certificate,
        "best possible": assessment.best,
    }
    figures = {
        name: (source.return_, source.cost, source.steps_in_doubt)
        for name, source in sources.items()
        if source is not None
    }
    columns = ["return", "cost"]
    if any(steps_in_doubt for *_, steps_in_doubt in figures.values()):
        columns.append("steps in doubt")
    rows = (
        [name, *(f"{figure:.5g}" for figure in row[: len(columns)])]
        for name, row in figures.items()
    )
    say_table([["policy", *columns], *rows], numeric=range(1, 1 + len(columns)))


def _show_certificate(certificate: "Certificate") -> None:
    """Print whether the policy is proved safe, or else its chances of a violation and of doubt."""
    if certificate.safe:
        say("Certified: no run of this policy has a violation.")
    if run := certificate.run:
        risk, steps = certificate.violation_probability, count(len(run), "step")
        say(f"The chance of a violation is {risk:.4g} an episode; one can come in {steps}.")
    if run := certificate.doubtful_run:
        chance, steps = certificate.doubt_probability, count(len(run), "step")
        say(
            f"Not shown to be safe: the chance of a step in doubt is {chance:.4g} an episode; "
            f"{listing(run[-1].verdict.in_doubt)} can be in doubt in {steps}."
        )
    for assumption in certificate.assumptions:
        say(f"  {assumption}")
