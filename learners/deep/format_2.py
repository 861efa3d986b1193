"""Reading a deep agent of format 2, as normkit 0.2.0 saved it.

The setting `check` sums up the episodes in which the policy's risk was tested, and `ALPHA` is the
5% chance of error that all an agent's tests share. The critic has one output for the reward, and
one for each *rank*: a group of norms with the same priority.
"""

import numpy as np
from scipy.linalg import block_diag

from learners.agent_files import Arrays, Settings
from learners.deep.checks import ALPHA
from learners.deep.network import ActorCritic, Architecture
from learners.risk import upper_limit

_WIDTH = 64
_ACTOR, _REWARD_CRITIC, _COST_CRITIC = range(3)
# Its two critics become the halves of one, which gives the same values.
_ARCHITECTURE = Architecture(_WIDTH, 2 * _WIDTH, "tanh")


def upgraded_settings(settings: Settings) -> Settings:
    """The settings as the present format has them.

    The policy was the first of up to 24 to pass a test, and each test could err by 5%. Its bound is
    restated so that it covers all 24. A pass stands, unless the bound of the test itself was over
    the agent's risk.
    """
    if check := settings["check"]:
        bound = upper_limit(check["violating"], check["episodes"])
        risk = settings["risk"]
        passed = check["passed"] and (risk is None or bound <= risk)
        check = check | {"passed": passed, "failed": check["violating"], "alpha": ALPHA / 24}
    return settings | {
        "check": check,
        "checks": 0,
        "first_return": None,
        "rules": None,
        "budget": 0,
        "own_encoder": False,
        "architecture": _ARCHITECTURE,
        "pricing": {},
    }


def upgraded_weights(stored: Arrays, network: ActorCritic) -> Arrays:
    """The stored arrays, under the names and in the shapes that this network has.

    The array `dense` has a row for the actor, one for the critic of rewards and one for that of
    costs. A row holds each layer's weights and biases, and then the log standard deviations. All
    three end in a layer of the same size, of which each uses as much as it needs.
    """
    actions = network.actor.last.out_features
    ranks = network.critic.last.out_features - 1
    outputs = max(actions, ranks)
    shapes = [
        (_WIDTH, network.encoder.features),
        (_WIDTH,),
        (_WIDTH, _WIDTH),
        (_WIDTH,),
        (outputs, _WIDTH),
        (outputs,),
        network.log_std.shape,
    ]
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
    pieces = zip(np.split(stored["dense"], ends[:-1], axis=1), shapes, strict=True)
    first, first_bias, second, second_bias, last, last_bias, log_std = (
        piece.reshape(3, *shape) for piece, shape in pieces
    )
    convolutions = {
        name.replace("encoders.", "encoder.convolutions."): stored[name]
        for name in stored
        if name.startswith("encoders.")
    }
    critics = [_REWARD_CRITIC, _COST_CRITIC]
    return convolutions | {
        "log_std": log_std[_ACTOR],
        "actor.first.weight": first[_ACTOR],
        "actor.first.bias": first_bias[_ACTOR],
        "actor.second.weight": second[_ACTOR],
        "actor.second.bias": second_bias[_ACTOR],
        "actor.last.weight": last[_ACTOR, :actions],
        "actor.last.bias": last_bias[_ACTOR, :actions],
        "critic.first.weight": np.concatenate(first[critics]),
        "critic.first.bias": np.concatenate(first_bias[critics]),
        "critic.second.weight": block_diag(*second[critics]),
        "critic.second.bias": np.concatenate(second_bias[critics]),
        "critic.last.weight": block_diag(last[_REWARD_CRITIC, :1], last[_COST_CRITIC, :ranks]),
        "critic.last.bias": np.append(
            last_bias[_REWARD_CRITIC, 0], last_bias[_COST_CRITIC, :ranks]
        ),
        "scaler.mean": stored["mean"],
        "scaler.variance": stored["variance"],
        "scaler.count": stored["count"],
        "popart.mean": stored["levels"].ravel(),
        "popart.scale": stored["scales"].ravel(),
    }
