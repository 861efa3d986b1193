"""All the evidence on a policy at once, as `norm train` and `norm evaluate` give it."""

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


@dataclass(frozen=True)
class Assessment:
    """A policy's `evaluation`, any norm `avoidance`, its `certificate`, and the `best` plan.

    If there is no certificate, `no_model` says why. `best` is None without a finite model, and for
    one that is too large to plan in. `risk` is the agent's bound, if it has one. Where chance plays
    a part, `lawless_return` is the best return with no regard to the norms. `check` is a deep
    agent's own. `idle` is set if the policy may have learned to do nothing.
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
    risk_limit: float | None = None  # the limit that a tabular agent's own trials showed

    @property
    def exceeds_budget(self) -> bool:
        """Whether the policy was seen to have more violations than its budget, or provably can.

        Under a `risk`: whether its own is over that, provably or with 95% confidence. A deep
        agent must also not have failed its check with a violation.
        """
        if self.check and not self.check.passed and self.check.violating:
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
        """Whether the policy may have violations that the evidence could not settle.

        That is so if a norm was in doubt, or can be, beyond any `risk` that is accepted; if an
        episode had to be cut, and no certificate says how it would go on; if a deep agent has not
        passed its check; and if neither a certificate nor training has shown a `risk` to be kept.
        """
        found, certificate = self.evaluation, self.certificate
        if (self.check and not self.check.passed) or (found.cut and certificate is None):
            return True
        if self.risk is not None and not (certificate or self.check):
            return self.risk_limit is None or self.risk_limit > self.risk * (1 + 1e-9)
        has_doubt = bool(certificate.doubtful_run if certificate else found.in_doubt)
        if self.risk is None:
            return has_doubt
        return has_doubt and (certificate or found).risk_bound > self.risk * (1 + 1e-9)

    @property
    def never_active(self) -> list[str]:
        """The norms that applied to no step: of any run, or with no certificate, of those seen."""
        return (self.certificate or self.evaluation).never_active

    @property
    def warnings(self) -> list[str]:
        """The signs that the policy was not trained enough."""
        found, warnings = self.evaluation, []
        if self.idle:
            warnings.append(str(self.idle))
        if found.guesses:
            steps = count(found.guesses, "step")
            warnings.append(f"on {steps} the agent was where training never took it")
        if found.cut:
            warnings.append(f"{count(found.cut, 'episode')} had to be cut, at {MAX_STEPS:,} steps")
        if found.timed_out == found.episodes and not found.by_agent:
            warnings.append(
                "every episode ran until its time was up; if the task has a goal, the agent never "
                "reached it"
            )
        return warnings

    def to_dict(self) -> dict[str, Any]:
        """What `norm train --json` prints."""
        found, best, certificate = self.evaluation, self.best, self.certificate
        by_agent = {str(agent): _figures(own) for agent, own in found.by_agent.items()}
        return {
            **_figures(found),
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
                {key: getattr(one, key) for key in ("norm", "share", "brought_about", "used")}
                for one in self.avoidance
            ],
        }


def _figures(found: Evaluation) -> dict[str, object]:
    return {
        "return": found.return_,
        "cost": found.cost,
        "episodes": found.episodes,
        "risk": found.risk,
        "risk_bound": found.risk_bound,
        "cut": found.cut,
        "violations": dict(found.violations),
        "explanations": _documents(found.first_violations),
        "in_doubt": found.in_doubt,
        "doubts": dict(found.doubts),
        "doubt_explanations": _documents(found.first_doubts),
    }


def _documents(firsts: dict[str, Violation]) -> list[dict[str, Any]]:
    return [
        {"episode": episode, "step": step, **explanation.to_dict()}
        for episode, step, explanation in firsts.values()
    ]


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
    avoidance. Many agents have no model, and so only an evaluation and the test for idleness.
    """
    from learners.tabular.spaces import is_discrete

    if has_many_agents(joint_env := getattr(agent, "env", None) if env is None else env):
        return _assess_many(agent, episodes, seed, joint_env)
    evaluation = evaluate(agent, episodes, seed, env=(env := env_of(agent, env)))
    avoidance = list[Avoidance]()
    if is_discrete(env):  # the survey needs a table
        avoidance = find_avoidance(agent, seed=seed, progress=progress, env=env)
    check = getattr(agent, "check", None) if hasattr(agent, "passed") else None
    risk = getattr(agent, "risk", None)
    found = Assessment(evaluation, avoidance, None, None, None, risk, check=check)
    found = replace(found, risk_limit=getattr(agent, "risk_limit", None))
    model: Model | None
    try:
        model = model_of(env)
    except NoModelError as error:
        found, model = replace(found, no_model=error.message), None
    if model:
        found = _with_exact_figures(found, model, agent, env)

    if model and found.certificate:
        returns, at_random = [found.certificate.return_], [exact_random_return(model)]
    else:
        returns, at_random = evaluation.returns, random_returns(env, seed)
    first_return = getattr(agent, "first_return", None)
    best = partial(norm_blind_return, env, model) if model else lambda: None
    return replace(found, idle=find_idleness(returns, at_random, first_return, best))


def _assess_many(agents: Any, episodes: int, seed: int, env: Any) -> Assessment:
    from learners.evidence.many_agents import joint_idleness

    found = evaluate(agents, episodes, seed, env=env)
    # The selfish may well earn less together than random agents would.
    has_selfish = hasattr(agents, "is_selfish") and any(map(agents.is_selfish, found.by_agent))
    idle = None if has_selfish else joint_idleness(found.returns, env, seed)
    return Assessment(found, [], None, None, "many agents have no finite model", idle=idle)


def _with_exact_figures(found: Assessment, model: Model, agent: Any, env: Env) -> Assessment:
    """The assessment with the best plan, and with a certificate or the reason that it has none."""
    from learners.evidence.planning import plan_in
    from learners.objectives import Objectives, objectives_for
    from learners.tabular.spaces import actions_of

    own = getattr(getattr(agent, "policy", None), "objectives", None)
    objectives, actions = own or objectives_for(env, risk=found.risk), actions_of(env.action_space)
    best, lawless = None, None
    with suppress(LimitError, RiskError):
        best = plan_in(model, objectives, actions)
        if objectives.ranks and found.risk is None and model.probability.min() < 1:
            lawless = plan_in(model, Objectives(()), actions).return_
    try:
        certificate = certify_in(model, agent, env)
    except NoModelError as error:
        return replace(found, best=best, no_model=error.message)
    seen = found.evaluation
    if (seen.violating and not certificate.run) or (seen.over_budget and certificate.within_budget):
        return replace(found, no_model="a violation was seen that the model lacks")
    if seen.in_doubt and not certificate.doubtful_run:
        return replace(found, no_model="doubt was seen that the model lacks")
    return replace(found, best=best, certificate=certificate, lawless_return=lawless)
