"""A deep agent in its file."""

from typing import Any, NamedTuple

import numpy as np
import torch

from learners.agent_files import reading_agent, write_agent
from learners.deep.checks import Check
from learners.deep.policy import DeepPolicy
from learners.risk import checked_risk
from reasoner.gym.wrapper import Env, judged
from reasoner.io.files import StrPath


class Saved(NamedTuple):
    policy: DeepPolicy
    risk: float | None
    discount: float
    check: Check | None


def save(saved: Saved, folder: StrPath) -> None:
    policy, risk, discount, check = saved
    settings = {"kind": "deep", "spaces": policy.spaces, "risk": risk, "discount": discount}
    settings |= {"ranks": policy.ranks, "memory": policy.memory_signature}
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
        check = settings["check"] and Check(**settings["check"])
        check = check and check._replace(ranks=tuple(check.ranks))
        return Saved(policy, checked_risk(settings["risk"]), float(settings["discount"]), check)
