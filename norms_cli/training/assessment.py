"""The evidence on a trained agent, as `norm train` and `norm evaluate` both give it."""

import textwrap
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from learners import (
    Avoidance,
    Certificate,
    Evaluation,
    NormativeAgent,
    Plan,
    evaluate,
    find_avoidance,
)
from learners.evidence.certificate import certify_in
from learners.evidence.planning import plan_in
from norms_cli.terminal import FINDING, FINE, count, progress_bar, say, say_json, say_table, warn
from reasoner import LimitError
from reasoner.gym import NoModelError, model_of


@dataclass(frozen=True)
class Assessment:
    evaluation: Evaluation
    avoidance: list[Avoidance]
    best: Plan | None
    certificate: Certificate | None
    no_model: str | None
    has_path: bool

    def to_dict(self) -> dict[str, Any]:
        found, best, certificate = self.evaluation, self.best, self.certificate
        document = {
            "return": found.return_,
            "cost": found.cost,
            "episodes": found.episodes,
            "violations": dict(found.violations),
            "explanations": [
                {"episode": episode, "step": step, **explanation.to_dict()}
                for episode, step, explanation in found.first_violations.values()
            ],
            "best": best and {"return": best.return_, "cost": best.cost},
            "violation_probability": certificate and certificate.violation_probability,
            "avoidance": [
                {key: getattr(one, key) for key in ("norm", "share", "brought_about", "used")}
                for one in self.avoidance
            ],
        }
        return document | ({"path": found.path} if self.has_path else {})

    def report(self, as_json: bool) -> int:
        """Print it, and return the exit status."""
        found = self.evaluation
        if found.guesses:
            warn(f"on {count(found.guesses, 'step')} the agent was where training never took it")
        if found.timed_out == found.episodes:
            warn("every episode ran until its time was up")
        if as_json:
            say_json(self.to_dict())
        else:
            self._show()
        return FINDING if found.over_budget else FINE

    def _show(self) -> None:
        found, certificate = self.evaluation, self.certificate
        rows = {f"learned, over {count(found.episodes, 'episode')}": found}
        exact = {"learned, exactly": certificate, "best possible": self.best}
        figures = (
            [name, f"{one.return_:.5g}", f"{one.cost:.5g}"]
            for name, one in (*rows.items(), *exact.items())
            if one is not None
        )
        say_table([["policy", "return", "cost"], *figures], numeric=[1, 2])
        if self.has_path:
            say("Its path: " + " -> ".join(map(str, found.path)))
        if certificate is None:
            say(f"Nothing is certified: {self.no_model}.")
        elif certificate.run is None:
            say("Certified: no run of this policy has a violation.")
        else:
            risk, steps = certificate.violation_probability, count(len(certificate.run), "step")
            say(f"The chance of a violation is {risk:.4g} an episode; one can come in {steps}.")
        for one in self.avoidance:
            say(textwrap.fill(f"Avoidance: {one}", 100, subsequent_indent="  "))
        for norm, (episode, step, explanation) in found.first_violations.items():
            times = count(found.violations[norm], "step")
            say(f"\n`{norm}` is violated on {times}, first at step {step} of episode {episode}:")
            say(str(explanation))


def assess(
    agent: NormativeAgent, episodes: int, seed: int, has_path: bool, bar: Any = progress_bar
) -> Assessment:
    best = certificate = no_model = None
    with bar("assessing") as advance:
        evaluation = evaluate(agent, episodes, seed)
        avoidance = find_avoidance(
            agent, seed=seed, progress=lambda done, steps: advance(done / steps, "avoidance")
        )
        advance(None, "planning")
        try:
            model = model_of(agent.env)
        except NoModelError as error:
            no_model = error.message
        else:
            certificate = certify_in(model, agent)
            with suppress(LimitError):
                best = plan_in(model, agent.policy.objectives, agent.policy.actions)
    return Assessment(evaluation, avoidance, best, certificate, no_model, has_path)
