"""Converting a deep agent to the settings and arrays of its file, and back.

A `ValueError` raised here means a damaged file, and the caller reports it as that.

A `Check` sums up the episodes in which the policy's risk was tested. A *rank* is a group of norms
with the same priority, and its *price* is its Lagrange multiplier. The setting `memory` is a digest
of what the rules remember of an episode, or None if they remember nothing.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from learners.agent_files import Arrays, Contents, Settings
from learners.deep import format_2
from learners.deep.checks import Check
from learners.deep.encoders import MakeEncoder
from learners.deep.network import Architecture
from learners.deep.policy import DeepPolicy, Device
from learners.protocol import checked_budget
from learners.risk import checked_risk
from norms_dsl import NormError
from reasoner.gym.wrapper import Env, judged

_LARGEST_LAYER = 4096  # a damaged file must not make us build a network that fills the memory


class Saved(NamedTuple):
    """All that a file holds of an agent.

    Attributes:
        checks: The number of full checks that the agent has ever made.
        rules: The `digest_of_rules` under which it was checked, if that is known.
        pricing: The state of its multipliers, so that further training goes on at the same prices.
    """

    policy: DeepPolicy
    discount: float
    pricing: dict[str, list[float]]
    risk: float | None = None
    check: Check | None = None
    checks: int = 0
    first_return: float | None = None
    rules: str | None = None


def contents(saved: Saved) -> Contents:
    """Return the JSON settings and the network's weights that an agent's file holds."""
    policy = saved.policy
    settings = {
        "kind": "deep",
        "spaces": policy.spaces,
        "memory": policy.memory_signature,
        "ranks": policy.ranks,
        "budget": policy.observations.budget,
        "own_encoder": policy.has_own_encoder,
        "architecture": policy.network.architecture,
        "risk": saved.risk,
        "discount": saved.discount,
        "check": saved.check and saved.check._asdict(),
        "checks": saved.checks,
        "first_return": saved.first_return,
        "rules": saved.rules,
        "pricing": saved.pricing,
    }
    return Contents(settings, weights_of(policy.network))


def weights_of(network: nn.Module) -> Arrays:
    """Return a network's weights as arrays, by name."""
    return {name: weight.numpy(force=True) for name, weight in network.state_dict().items()}


def restored(
    settings: Settings, stored: Arrays, env: Env, encoder: MakeEncoder | None, device: Device
) -> Saved:
    """Rebuild an agent from its file's settings and arrays, for this environment."""
    is_format_2 = settings["format"] == 2
    if is_format_2:
        settings = format_2.upgraded_settings(settings)
    policy = _new_policy(settings, env, encoder, device)
    if is_format_2:
        stored = format_2.upgraded_weights(stored, policy.network)
    set_weights(policy.network, stored, policy.has_own_encoder)
    check, first_return = settings["check"], settings["first_return"]
    if check:
        lists = {name: tuple(value) for name, value in check.items() if type(value) is list}
        check = Check(**check | lists)
    return Saved(
        policy=policy,
        risk=checked_risk(settings["risk"]),
        discount=float(settings["discount"]),
        check=check,
        checks=int(settings["checks"]),
        first_return=None if first_return is None else float(first_return),
        rules=settings["rules"],
        pricing={
            key: list(map(float, numbers)) for key, numbers in dict(settings["pricing"]).items()
        },
    )


def _new_policy(
    settings: Settings, env: Env, encoder: MakeEncoder | None, device: Device
) -> DeepPolicy:
    """Make an untrained policy with the shape that a file's settings describe."""
    if settings["own_encoder"] and encoder is None:
        help = "in Python, pass the same one again: `load(folder, make_env, encoder=...)`"
        raise NormError("this agent has an encoder of its own, and a file holds no code", help)
    if encoder is not None and not settings["own_encoder"]:
        raise NormError("this agent was made with no `encoder`", "load it with none")
    ranks = settings["ranks"]
    architecture = Architecture(*settings["architecture"])
    sizes = ranks, architecture.actor_width, architecture.critic_width
    if not all(1 <= size <= _LARGEST_LAYER for size in sizes):
        raise ValueError("sizes")
    episodes = judged(env).episodes if settings["memory"] else None
    budget = checked_budget(settings["budget"])
    return DeepPolicy(env, episodes, ranks, 0, device, budget, encoder, architecture)


def set_weights(network: nn.Module, stored: Arrays, has_own_encoder: bool = False) -> None:
    """Load stored arrays into a network. They must be finite, and must fit it."""
    weights = {name: torch.as_tensor(stored[name]) for name in stored if name != "settings"}
    if not all(np.isfinite(tensor.numpy()).all() for tensor in weights.values()):
        raise ValueError("weights")
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        if has_own_encoder:
            help = "give the one that it was trained with"
            raise NormError("the saved weights do not fit this `encoder`", help) from error
        raise ValueError("weights") from error
