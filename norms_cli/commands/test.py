"""`norm test`: the files' own tests and claims, and what they leave untested.

A *test* gives facts and expects outcomes. A *claim* is a statement to prove for all facts.
"""

from typing import NamedTuple

import click

from norms_cli.options import common
from norms_cli.stopping import stopping_after
from norms_cli.terminal import (
    FINDING,
    FINE,
    NO_ANSWER,
    paint,
    progress_bar,
    say,
    say_json,
    say_painted,
)
from norms_dsl.diagnostics import count, listing, printable
from norms_dsl.syntax.statements import Input
from reasoner import Judge
from reasoner.analysis import Proof, prove_claims
from reasoner.analysis.file_tests import ScenarioResult, run_tests, unexercised
from reasoner.analysis.witnesses import IF_FINITE, show_facts, show_steps


class _Run(NamedTuple):
    """The results of one file's tests and claims. `untested` names what no test exercises."""

    path: str
    inputs: dict[str, Input]
    results: list[ScenarioResult]
    untested: list[str]
    proofs: list[Proof]


@click.command("test")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@common.proof_time(60)
@common.semantics
@common.json
def command(
    files: tuple[str, ...], time_limit: float, semantics: str | None, as_json: bool
) -> None:
    """Run the tests in .norm files, and prove their claims.

    Also names the norms and arguments that no test exercises. Exits 1 if a test fails or a claim
    is refuted, and else 3 if a claim is not decided.
    """
    runs: list[_Run] = []
    with progress_bar("testing") as advance:
        for path in dict.fromkeys(files):
            advance(len(runs) / len(files), "")
            judge = Judge.from_file(path, semantics)
            with stopping_after(time_limit):
                results = run_tests(judge)
            proofs = prove_claims(judge, time_limit)
            runs.append(
                _Run(path, judge.program.inputs, results, unexercised(judge, results), proofs)
            )
    failed = [result for run in runs for result in run.results if result.unmet]
    passed = sum(len(run.results) for run in runs) - len(failed)
    proved, refuted, undecided = (
        [proof for run in runs for proof in run.proofs if proof.outcome == outcome]
        for outcome in ("proved", "refuted", "not decided")
    )
    if as_json:
        say_json(
            {
                "passed": passed + len(proved),
                "failed": [*map(_failure, failed), *map(_claim, refuted)],
                "claims": [_claim(proof) for run in runs for proof in run.proofs],
                "unexercised": {run.path: run.untested for run in runs},
                "unchecked_claims": [proof.claim.text for proof in undecided],
            }
        )
    else:
        for run in runs:
            _show(run)
        summary = f"{count(passed, 'test')} passed, {len(failed)} failed"
        if proved or refuted or undecided:
            summary += f"; {count(len(proved), 'claim')} proved, {len(refuted)} refuted"
        say(summary + (f", {len(undecided)} not decided" if undecided else ""))
    raise SystemExit(FINDING if failed or refuted else NO_ANSWER if undecided else FINE)


def _claim(proof: Proof) -> dict[str, object]:
    """Return the JSON entry of a claim, whatever its outcome."""
    span = proof.claim.span
    entry: dict[str, object] = {
        "name": proof.claim.text,
        "file": span.source.name,
        "line": span.line,
        "outcome": proof.outcome,
        "facts": proof.facts,
        "reason": proof.reason,
        "idealised": proof.idealised,
    }
    if proof.steps:
        entry["steps"] = proof.steps
    return entry


def _failure(result: ScenarioResult) -> dict[str, object]:
    """Return the JSON entry of a test that failed."""
    span = result.scenario.span
    place = {"name": result.scenario.text, "file": span.source.name, "line": span.line}
    unmet = [
        {"name": expectation.name.text, "expected": expectation.outcome.text, "found": found}
        for expectation, found in result.unmet
    ]
    return place | {"facts": result.facts, "unmet": unmet}


def _show(run: _Run) -> None:
    """Print a line for each test and claim of a file, with the details of those that fail."""
    say(run.path)
    for result in run.results:
        mark = paint("FAIL") if result.unmet else paint("ok") + "  "
        say_painted(f"  {mark}  {printable(result.scenario.text)}")
        for expectation, found in result.unmet:
            name, wanted = expectation.name, expectation.outcome.text
            say(f"        {name.span}: `{name.text}` is {found}, not {wanted}")
    for proof in run.proofs:
        word = {"proved": "ok", "refuted": "FAIL"}.get(proof.outcome, "open")
        remark = proof.outcome + (f" {IF_FINITE}" if proof.idealised else "")
        say_painted(
            f"  {paint(word)}{' ' * (4 - len(word))}  {printable(proof.claim.text)} ({remark})"
        )
        if proof.steps:
            say(f"        {proof.claim.span}: false after these steps:")
            say(
                "\n".join(
                    f"          {step}" for step in show_steps(proof.steps, False, run.inputs)
                )
            )
        elif proof.facts is not None:
            facts = show_facts(proof.facts, proof.reads, run.inputs)
            say(f"        {proof.claim.span}: false with: {facts}")
        elif proof.reason:
            say(f"        {proof.claim.span}: {proof.reason}")
    if run.untested and (run.results or not run.proofs):
        say(f"  no test exercises {listing(run.untested, 'or', most=50)}")
