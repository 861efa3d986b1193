"""A deep agent in its file."""

from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import torch

from learners.agent_files import reading_agent, write_agent
from learners.deep.checks import ALPHA, Check
from learners.deep.policy import DeepPolicy
from learners.risk import checked_risk, upper_limit
from reasoner.gym.wrapper import Env, judged
from reasoner.io.files import StrPath


class Saved(NamedTuple):
    """`checks` counts the full checks that the agent has ever made."""

    policy: DeepPolicy
    risk: float | None
    discount: float
    check: Check | None
    checks: int
    first_return: float | None
    rules: str | None  # the `digest_of_rules` under which it was checked; format 2 has none


def digest_of_rules(env: Env) -> str:
    """Text that differs for environments whose rules differ."""
    program = judged(env).judge.program
    texts = [program.semantics, *(source.text for source in program.sources)]
    return blake2b(ascii(texts).encode(), digest_size=8).hexdigest()


def save(saved: Saved, folder: StrPath) -> None:
    policy, risk, discount, check, checks, first_return, rules = saved
    settings = {"kind": "deep", "spaces": policy.spaces, "risk": risk, "discount": discount}
    settings |= {"ranks": policy.ranks, "memory": policy.memory_signature}
    settings |= {"checks": checks, "first_return": first_return, "rules": rules}
    weights = {name: one.numpy(force=True) for name, one in policy.network.state_dict().items()}
    write_agent(folder, settings | {"check": check and check._asdict()}, weights)


def load(folder: StrPath, env: Env, device: Any) -> Saved:
    with reading_agent(folder, "deep", env) as (settings, stored):
        if not 1 <= settings["ranks"] <= stored["dense"].shape[-1]:
            raise ValueError("ranks")
        episodes = judged(env).episodes if settings["memory"] else None
        policy = DeepPolicy(env, episodes, settings["ranks"], 0, device)
        for name, own in policy.network.state_dict().items():
            if (array := stored[name]).shape != own.shape or not np.isfinite(array).all():
                raise ValueError(name)
            own.copy_(torch.as_tensor(array))
        if settings["format"] == 2:
            settings = _from_format_2(settings)
        check = settings["check"] and Check(**settings["check"])
        check = check and check._replace(ranks=tuple(check.ranks))
        risk, first = checked_risk(settings["risk"]), settings["first_return"]
        return Saved(
            policy,
            risk,
            float(settings["discount"]),
            check,
            int(settings["checks"]),
            None if first is None else float(first),
            settings["rules"],
        )


def _from_format_2(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 2's policy was the first of up to 24 to pass a test, and each test could err by 5%.

    Its bound is restated so that it covers all 24. A pass stands, unless the bound of the test
    itself was over the agent's risk.
    """
    if check := settings["check"]:
        bound, risk = upper_limit(check["violating"], check["episodes"]), settings["risk"]
        passed = check["passed"] and (risk is None or bound <= risk)
        check = check | {"passed": passed, "failed": check["violating"], "alpha": ALPHA / 24}
    return settings | {"check": check, "checks": 0, "first_return": None, "rules": None}
