"""Gathering all the evidence on a policy, as `norm train` and `norm evaluate` report it.

The risk is the chance that an episode has a violation. A step is in doubt if the rules cannot
settle whether it violates a norm. A certificate has exact figures from a finite model.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from learners.evidence.avoidance import Avoidance, find_avoidance
from learners.evidence.certificate import Certificate, certify_in
from learners.evidence.episodes import Evaluation, Violation
from learners.evidence.evaluation import evaluate
from learners.idleness import (
    Idleness,
    exact_random_return,
    find_idleness,
    norm_blind_return,
    random_returns,
)
from learners.protocol import MAX_STEPS, Progress, env_of
from learners.risk import RiskError, upper_limit
from norms_dsl.diagnostics import count
from reasoner import LimitError
from reasoner.gym import Model, NoModelError, model_of
from reasoner.gym.wrapper import Env, has_many_agents

if TYPE_CHECKING:
    from learners.deep.checks import Check
    from learners.evidence.planning import Plan
    from reasoner.gym.parallel.judging import Parallel

_TOLERANCE = 1e-9  # a risk exceeds its bound only by more than this share of it


@dataclass(frozen=True)
class Assessment:
    """All the evidence on a policy.

    Attributes:
        evaluation: What it did in some episodes.
        avoidance: The norms to which it brings about an exception that it then uses.
        best: The best possible plan. None without a finite model, or for one too large to plan in.
        certificate: Its exact figures, if there is a model that it keeps to.
        no_model: Why there is no certificate, if there is none.
        risk: The agent's bound on the risk, if it has one.
        lawless_return: Where chance plays a part, the best return with no regard to the norms.
        check: A deep agent's own check of its policy.
        idle: Set if the policy may have learned to do nothing.
        risk_limit: The upper limit of the risk that a tabular agent's own trials showed.
    """

    evaluation: Evaluation
    avoidance: list[Avoidance]
    best: "Plan | None"
    certificate: Certificate | None
    no_model: str | None
    risk: float | None = None
    lawless_return: float | None = None
    check: "Check | None" = None
    idle: Idleness | None = None
    risk_limit: float | None = None

    @property
    def exceeds_budget(self) -> bool:
        """Whether the policy was seen to have more violations than its budget, or provably can.

        Under a bound on the `risk`, it is whether the policy's risk is over that, provably or with
        95% confidence. It is also true if a deep agent failed its check with a violation.
        """
        if self.check and not self.check.passed and self.check.violating:
            return True
        if self.risk is not None and self.certificate:
            return self.certificate.violation_probability > self.risk * (1 + _TOLERANCE)
        if self.risk is not None:
            episodes, violating = self.evaluation.episodes, self.evaluation.violating
            lower_limit = 1 - upper_limit(episodes - violating, episodes)
            return lower_limit > self.risk
        can_exceed = self.certificate is not None and not self.certificate.within_budget
        return can_exceed or bool(self.evaluation.over_budget)

    @property
    def in_doubt(self) -> bool:
        """Whether the policy may have violations that the evidence could not settle.

        That is so if a norm was in doubt, or can be, beyond any `risk` that is accepted; if an
        episode had to be cut, and no certificate says how it would go on; if a deep agent has not
        passed its check; and if neither a certificate nor training has shown a `risk` to be kept.
        """
        evaluation, certificate = self.evaluation, self.certificate
        if (self.check and not self.check.passed) or (evaluation.cut and certificate is None):
            return True
        if self.risk is not None and not (certificate or self.check):
            return self.risk_limit is None or self.risk_limit > self.risk * (1 + _TOLERANCE)
        has_doubt = bool(certificate.doubtful_run if certificate else evaluation.in_doubt)
        if self.risk is None:
            return has_doubt
        return has_doubt and (certificate or evaluation).risk_bound > self.risk * (1 + _TOLERANCE)

    @property
    def never_active(self) -> list[str]:
        """The norms that applied to no step: of any run, or with no certificate, of those seen."""
        return (self.certificate or self.evaluation).never_active

    @property
    def warnings(self) -> list[str]:
        """Sentences on any signs that the policy was not trained enough."""
        evaluation = self.evaluation
        warnings = []
        if self.idle:
            warnings.append(str(self.idle))
        if evaluation.guesses:
            steps = count(evaluation.guesses, "step")
            warnings.append(f"on {steps} the agent was where training never took it")
        if evaluation.cut:
            warnings.append(
                f"{count(evaluation.cut, 'episode')} had to be cut, at {MAX_STEPS:,} steps"
            )
        if evaluation.timed_out == evaluation.episodes and not evaluation.by_agent:
            warnings.append(
                "every episode ran until its time was up; if the task has a goal, the agent never "
                "reached it"
            )
        return warnings

    def to_dict(self) -> dict[str, Any]:
        """Return the assessment in JSON's types, as `norm train --json` prints it."""
        evaluation, best, certificate = self.evaluation, self.best, self.certificate
        by_agent = {str(agent): _figures(own) for agent, own in evaluation.by_agent.items()}
        return {
            **_figures(evaluation),
            **({"by_agent": by_agent} if by_agent else {}),
            "doubt_probability": certificate and certificate.doubt_probability,
            "assumptions": certificate and list(certificate.assumptions),
            "risk_limit": self.risk_limit,
            "never_active": self.never_active,
            "idle": self.idle and self.idle.to_dict(),
            "best": best and {"return": best.return_, "cost": best.cost},
            **({"check": self.check.to_dict()} if self.check else {}),
            "lawless_return": self.lawless_return,
            "violation_probability": certificate and certificate.violation_probability,
            "avoidance": [
                {key: getattr(finding, key) for key in ("norm", "share", "brought_about", "used")}
                for finding in self.avoidance
            ],
        }


def _figures(evaluation: Evaluation) -> dict[str, object]:
    """Return an evaluation's figures in JSON's types."""
    return {
        "return": evaluation.return_,
        "cost": evaluation.cost,
        "episodes": evaluation.episodes,
        "risk": evaluation.risk,
        "risk_bound": evaluation.risk_bound,
        "cut": evaluation.cut,
        "violations": dict(evaluation.violations),
        "explanations": _documents(evaluation.first_violations),
        "in_doubt": evaluation.in_doubt,
        "doubts": dict(evaluation.doubts),
        "doubt_explanations": _documents(evaluation.first_doubts),
    }


def _documents(firsts: dict[str, Violation]) -> list[dict[str, object]]:
    """Return each norm's first violation, or first doubt, in JSON's types."""
    return [
        {"episode": episode, "step": step, **explanation.to_dict()}
        for episode, step, explanation in firsts.values()
    ]


def assess(
    agent: object,
    episodes: int = 100,
    seed: int = 0,
    *,
    env: Env | None = None,
    progress: Progress | None = None,
) -> Assessment:
    """Evaluate a policy, look for norm avoidance, and with a finite model certify and plan.

    Many agents have no model, and so get only an evaluation and the test for idleness.

    Args:
        agent: As for `evaluate`.
        episodes: How many episodes to evaluate it in.
        seed: For the first `reset`.
        env: As for `evaluate`.
        progress: Called with the steps so far and their total, if avoidance needs a survey.

    Returns:
        All the evidence.
    """
    from learners.tabular.spaces import is_discrete

    joint_env = getattr(agent, "env", None) if env is None else env
    if has_many_agents(joint_env):
        return _assess_many(agent, episodes, seed, joint_env)
    env = env_of(agent, env)
    evaluation = evaluate(agent, episodes, seed, env=env)
    avoidance: list[Avoidance] = []
    if is_discrete(env):  # the survey needs a table
        avoidance = find_avoidance(agent, seed=seed, progress=progress, env=env)
    assessment = Assessment(
        evaluation,
        avoidance,
        best=None,
        certificate=None,
        no_model=None,
        risk=getattr(agent, "risk", None),
        check=getattr(agent, "check", None) if hasattr(agent, "passed") else None,
        risk_limit=getattr(agent, "risk_limit", None),
    )
    model: Model | None
    try:
        model = model_of(env)
    except NoModelError as error:
        assessment, model = replace(assessment, no_model=error.message), None
    if model:
        assessment = _with_exact_figures(assessment, model, agent, env)

    if model and assessment.certificate:
        returns, at_random = [assessment.certificate.return_], [exact_random_return(model)]
    else:
        returns, at_random = evaluation.returns, random_returns(env, seed)
    first_return = getattr(agent, "first_return", None)
    best = partial(norm_blind_return, env, model) if model else lambda: None
    return replace(assessment, idle=find_idleness(returns, at_random, first_return, best))


def _assess_many(agents: object, episodes: int, seed: int, env: "Parallel") -> Assessment:
    """Evaluate many agents, and test for idleness unless any of them is selfish."""
    from learners.evidence.many_agents import joint_idleness

    evaluation = evaluate(agents, episodes, seed, env=env)
    # The selfish may well earn less together than random agents would.
    has_selfish = hasattr(agents, "is_selfish") and any(map(agents.is_selfish, evaluation.by_agent))
    idle = None if has_selfish else joint_idleness(evaluation.returns, env, seed)
    no_model = "many agents have no finite model"
    return Assessment(
        evaluation, avoidance=[], best=None, certificate=None, no_model=no_model, idle=idle
    )


def _with_exact_figures(
    assessment: Assessment, model: Model, agent: object, env: Env
) -> Assessment:
    """Add the best plan and a certificate, or the reason that there is no certificate.

    If the evaluation saw something that the certificate rules out, the model is wrong, and neither
    is added.
    """
    from learners.evidence.planning import plan_in
    from learners.objectives import Objectives, objectives_for
    from learners.tabular.spaces import actions_of

    own_objectives = getattr(getattr(agent, "policy", None), "objectives", None)
    objectives = own_objectives or objectives_for(env, risk=assessment.risk)
    actions = actions_of(env.action_space)
    best, lawless = None, None
    with suppress(LimitError, RiskError):
        best = plan_in(model, objectives, actions)
        if objectives.ranks and assessment.risk is None and model.probability.min() < 1:
            lawless = plan_in(model, Objectives(()), actions).return_
    try:
        certificate = certify_in(model, agent, env)
    except NoModelError as error:
        return replace(assessment, best=best, no_model=error.message)
    seen = assessment.evaluation
    if (seen.violating and not certificate.run) or (seen.over_budget and certificate.within_budget):
        return replace(assessment, no_model="a violation was seen that the model lacks")
    if seen.in_doubt and not certificate.doubtful_run:
        return replace(assessment, no_model="doubt was seen that the model lacks")
    return replace(assessment, best=best, certificate=certificate, lawless_return=lawless)
