"""One update of proximal policy optimisation, on reward less the priced costs."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from learners.deep.network import ACTOR, COST_CRITIC, REWARD_CRITIC
from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Rollout

EPOCHS, BATCH = 8, 256
CLIP, TRACE = 0.2, 0.95  # PPO's and GAE's usual values
ENTROPY, LONGEST_GRADIENT = 0.02, 0.5
# In mean rewards. Advantages that vary less are not blown up, so a policy that has stopped earning
# anything is left to its entropy, and explores again.
_LEAST_SPREAD = 1.0


class Lesson(NamedTuple):
    """A rollout, ready to learn from. `rows` are standardised. The rest have a column for each
    step: the masks' `blocks`, the `draws`, their log probabilities `before` any update, and the
    `targets` of the critics. `advantages` are of the reward, and then of each rank's cost.
    """

    rows: Tensor
    blocks: Tensor
    draws: Tensor
    before: Tensor
    targets: Tensor
    advantages: NDArray[np.float64]


def lesson_of(policy: DeepPolicy, rollout: Rollout, gains: Any, discount: float) -> Lesson:
    """`gains` go by step and worker, and then hold the reward and each rank's cost, all of about
    unit size.
    """
    network, size = policy.network, rollout.rewards.size
    raw, blocks = (policy.tensor(one.reshape(size, -1)) for one in (rollout.rows, rollout.blocks))
    network.take_in(raw)
    rows, blocks = network.standardised(raw), blocks.T
    draws = policy.tensor(policy.distribution.as_numbers(rollout.draws.reshape(size, -1))).T
    with torch.no_grad():
        outputs = network.forward(rows)[-1]
        afters = network.forward(network.standardised(policy.tensor(rollout.afters)))[-1]
    logits = outputs[ACTOR, : len(blocks)] + blocks
    before = policy.distribution.score(logits, network.spreads, draws)[0]
    values, onward = (network.estimates(one).numpy(force=True).T for one in (outputs, afters))
    advantages = _advantages(rollout, gains, values.reshape(gains.shape), onward, discount)
    advantages = advantages.reshape(size, -1)
    targets = policy.tensor((advantages + values).astype(np.float32)).T
    return Lesson(
        rows, blocks, draws, before[None], network.standardised_targets(targets), advantages
    )


def improve(
    policy: DeepPolicy,
    optimiser: torch.optim.Optimizer,
    lesson: Lesson,
    prices: NDArray[Any],
    rng: np.random.Generator,
) -> None:
    """`prices` are what a unit of each rank's cost takes from the reward."""
    merits = lesson.advantages @ np.append(1, -prices)
    merits = policy.tensor(
        ((merits - merits.mean()) / max(merits.std(), _LEAST_SPREAD)).astype(np.float32)
    )
    columns = [*lesson[1:-1], merits[None]]
    table, heights = torch.cat(columns), [len(one) for one in columns]
    gradient = policy.network.dense.grad
    assert gradient is not None
    for _ in range(EPOCHS):
        for batch in torch.split(policy.tensor(rng.permutation(len(merits))), BATCH):
            rows = lesson.rows.index_select(0, batch)
            set_gradients(policy, rows, *torch.split(table.index_select(1, batch), heights))
            torch.renorm(gradient, 2, 0, LONGEST_GRADIENT, out=gradient)  # head by head
            optimiser.step()


def set_gradients(
    policy: DeepPolicy,
    rows: Tensor,
    blocks: Tensor,
    draws: Tensor,
    before: Tensor,
    targets: Tensor,
    merits: Tensor,
) -> None:
    """Of the mean loss: half the critics' squared error, less the clipped gain and the entropy."""
    network, size = policy.network, len(rows)
    outputs = (values := network.forward(rows))[-1]
    logs, slopes = policy.distribution.score(
        outputs[ACTOR, : len(blocks)] + blocks, network.spreads, draws
    )
    ratios = (logs - before).exp_()
    is_free = (ratios - 1).mul_(merits.sign()) < CLIP
    of_actor, of_spreads = slopes(ratios.mul_(merits).mul_(is_free).div_(-size), -ENTROPY / size)
    slope, ranks = torch.zeros_like(outputs), policy.ranks
    slope[ACTOR, : len(blocks)] = of_actor
    slope[REWARD_CRITIC, :1] = (outputs[REWARD_CRITIC, :1] - targets[:1]).div_(size)
    slope[COST_CRITIC, :ranks] = (outputs[COST_CRITIC, :ranks] - targets[1:]).div_(size)
    network.backward(values, slope, of_spreads)


def _advantages(
    rollout: Rollout, gains: Any, estimates: Any, onward: Any, discount: float
) -> NDArray[np.float64]:
    """Generalised advantage estimates, for the reward and for each cost."""
    goes_on = ~rollout.ends[..., None]
    following = np.roll(estimates, -1, axis=0) * goes_on
    if rollout.cuts:
        following[tuple(np.transpose(rollout.cuts))] = onward
    advantages: NDArray[np.float64] = gains + discount * following - estimates
    for step in reversed(range(len(gains) - 1)):
        advantages[step] += discount * TRACE * goes_on[step] * advantages[step + 1]
    return advantages
