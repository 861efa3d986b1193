"""All the evidence on a policy at once, as `norm train` and `norm evaluate` give it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from learners.evidence.avoidance import Avoidance, find_avoidance
from learners.evidence.certificate import Certificate, certify_in
from learners.evidence.evaluation import MAX_STEPS, Evaluation, evaluate
from learners.protocol import Progress, env_of
from learners.risk import RiskError, upper_limit
from norms_dsl.diagnostics import count
from reasoner import LimitError
from reasoner.gym import NoModelError, model_of
from reasoner.gym.wrapper import Env

if TYPE_CHECKING:
    from learners.deep.checks import Check
    from learners.evidence.planning import Plan


@dataclass(frozen=True)
class Assessment:
    """A policy's `evaluation`, any norm `avoidance`, its `certificate`, and the `best` plan.

    If there is no certificate, `no_model` says why. `best` is None without a finite model, and for
    one that is too large to plan in. `risk` is the agent's bound, if it has one. Where chance plays
    a part, `lawless_return` is the best return with no regard to the norms. `check` is a deep
    agent's own.
    """

    evaluation: Evaluation
    avoidance: list[Avoidance]
    best: "Plan | None"
    certificate: Certificate | None
    no_model: str | None
    risk: float | None = None
    lawless_return: float | None = None
    check: "Check | None" = None

    @property
    def exceeds_budget(self) -> bool:
        """Whether the policy was seen to have more violations than its budget, or provably can.

        Under a `risk`: whether its own is over that, provably or with 95% confidence. A deep
        agent must also have passed its check.
        """
        if self.check and not self.check.passed:
            return True
        if self.risk is not None and self.certificate:
            return self.certificate.violation_probability > self.risk * (1 + 1e-9)
        if self.risk is not None:
            found = self.evaluation
            return 1 - upper_limit(found.episodes - found.violating, found.episodes) > self.risk
        can = self.certificate is not None and not self.certificate.within_budget
        return can or bool(self.evaluation.over_budget)

    @property
    def in_doubt(self) -> bool:
        """Whether an episode had to be cut, and no certificate says how it would go on."""
        return bool(self.evaluation.cut) and self.certificate is None

    @property
    def warnings(self) -> list[str]:
        """The signs that the policy was not trained enough."""
        found, warnings = self.evaluation, []
        if found.guesses:
            steps = count(found.guesses, "step")
            warnings.append(f"on {steps} the agent was where training never took it")
        if found.cut:
            warnings.append(f"{count(found.cut, 'episode')} had to be cut, at {MAX_STEPS:,} steps")
        if found.timed_out == found.episodes:
            warnings.append(
                "every episode ran until its time was up; if the task has a goal, the agent never "
                "reached it"
            )
        return warnings

    def to_dict(self) -> dict[str, Any]:
        """What `norm train --json` prints."""
        found, best, certificate = self.evaluation, self.best, self.certificate
        return {
            "return": found.return_,
            "cost": found.cost,
            "episodes": found.episodes,
            "risk": found.risk,
            "risk_bound": found.risk_bound,
            "cut": found.cut,
            "violations": dict(found.violations),
            "explanations": [
                {"episode": episode, "step": step, **explanation.to_dict()}
                for episode, step, explanation in found.first_violations.values()
            ],
            "best": best and {"return": best.return_, "cost": best.cost},
            **({"check": self.check.to_dict()} if self.check else {}),
            "lawless_return": self.lawless_return,
            "violation_probability": certificate and certificate.violation_probability,
            "avoidance": [
                {key: getattr(one, key) for key in ("norm", "share", "brought_about", "used")}
                for one in self.avoidance
            ],
        }


def assess(
    agent: Any,
    episodes: int = 100,
    seed: int = 0,
    *,
    env: Env | None = None,
    progress: Progress | None = None,
) -> Assessment:
    """Evaluate a policy and look for norm avoidance; with a finite model, certify it and plan too.

    The parameters are those of `evaluate`. `progress(done, steps)` follows the search for
    avoidance.
    """
    from learners.evidence.planning import plan_in
    from learners.objectives import Objectives, objectives_for
    from learners.tabular.spaces import actions_of, is_discrete

    evaluation = evaluate(agent, episodes, seed, env=(env := env_of(agent, env)))
    avoidance, best = list[Avoidance](), None
    if is_discrete(env):  # the survey needs a table
        avoidance = find_avoidance(agent, seed=seed, progress=progress, env=env)
    risk, lawless = getattr(agent, "risk", None), None
    check = getattr(agent, "check", None) if hasattr(agent, "passed") else None
    found = partial(Assessment, evaluation, avoidance, risk=risk, check=check)
    try:
        model = model_of(env)
        own = getattr(getattr(agent, "policy", None), "objectives", None)
        objectives, actions = own or objectives_for(env, risk=risk), actions_of(env.action_space)
        with suppress(LimitError, RiskError):
            best = plan_in(model, objectives, actions)
            if objectives.ranks and risk is None and model.probability.min() < 1:
                lawless = plan_in(model, Objectives(()), actions).return_
        certificate = certify_in(model, agent, env)
    except NoModelError as error:
        return found(best, None, error.message)
    if (evaluation.violating and certificate.safe) or (
        evaluation.over_budget and certificate.within_budget
    ):
        return found(None, None, "a violation was seen that the model lacks")
    return found(best, certificate, None, lawless_return=lawless)
