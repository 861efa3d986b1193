"""A policy's exact risk of a violation, from a model."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.protocol import Policy, as_policy, env_of
from norms_dsl import NormError
from reasoner import Verdict
from reasoner.gym import Model, model_of
from reasoner.gym.mdp.model import DEFAULT_HORIZON
from reasoner.gym.wrapper import Env


class Move(NamedTuple):
    """One step of a run: what the policy saw and did, and the verdict on it."""

    observation: Any
    action: int
    verdict: Verdict


@dataclass(frozen=True)
class Certificate:
    """The probability that an episode has a violation, and its expected return and cost.

    `run` is a shortest run that ends in a violation, or None if there is none. With no time limit,
    the figures are over `DEFAULT_HORIZON` steps, but `run` and `safe` hold for ever.
    """

    violation_probability: float
    return_: float
    cost: float
    run: list[Move] | None

    @property
    def safe(self) -> bool:
        """Whether no run has a violation."""
        return self.run is None


def certify(agent: Any, env: Env | None = None) -> Certificate:
    """Work out a policy's exact risk, return and cost in an environment with a finite model.

    `agent` has `act` or `predict`, or is a function from observations to actions. `env` is under a
    `NormWrapper`, and is by default the agent's own. With no model, it raises `NoModelError`.
    """
    return certify_in(model_of(env_of(agent, env)), agent)


def certify_in(model: Model, agent: Any) -> Certificate:
    """`certify`, in a model that is already made."""
    tabular: Any = agent.policy if hasattr(getattr(agent, "policy", None), "memory_after") else None
    decide = tabular.decide if tabular else partial(_decide, as_policy(agent))
    nodes = [(int(state), 0) for state in np.flatnonzero(model.start)]
    numbers, starts = {node: number for number, node in enumerate(nodes)}, len(nodes)
    depths, arrivals = [0] * starts, dict[int, tuple[int, Move]]()
    edges: list[tuple[int, int, int]] = []  # from, transition, to
    run = None
    for number, (state, memory) in enumerate(nodes):  # breadth first
        if model.ended[state] or depths[number] == model.horizon:
            continue
        action = decide(observation := model.observations[state], memory, model.masks[state])
        for step in model.transitions(state, action):
            move = Move(observation, action, model.verdicts[model.verdict[step]])
            after = tabular and tabular.memory_after(tabular.key(observation), memory, *move[1:])
            node = int(model.successor[step]), after or 0
            if numbers.setdefault(node, len(nodes)) == len(nodes):
                arrivals[len(nodes)] = number, move
                nodes.append(node)
                depths.append(depths[number] + 1)
            edges.append((number, step, numbers[node]))
            if run is None and move.verdict.violations:
                run = [*_run_to(number, arrivals), move]

    sources, steps, targets = np.array(edges).T
    costs = np.array([verdict.cost for verdict in model.verdicts])[model.verdict[steps]]
    mass: NDArray[Any] = np.zeros(len(nodes))
    mass[:starts] = model.start[model.start > 0]
    clean, risk, return_, cost = mass, 0.0, 0.0, 0.0  # `clean` has had no violation yet
    for _ in range(model.horizon or DEFAULT_HORIZON):
        flow, clean_flow = (one[sources] * model.probability[steps] for one in (mass, clean))
        return_, cost = return_ + float(flow @ model.reward[steps]), cost + float(flow @ costs)
        risk += clean_flow[costs > 0].sum()
        mass = np.bincount(targets, flow, len(nodes))
        clean = np.bincount(targets, clean_flow * (costs == 0), len(nodes))
    return Certificate(min(1.0, float(risk)), float(return_), float(cost), run)


def _decide(policy: Policy, observation: Any, memory: int, mask: Any) -> int:
    action = int(policy.act(observation, {"action_mask": mask.astype(np.int8)}))
    if not (0 <= action < len(mask) and mask[action]):
        raise NormError(f"the policy takes action {action} at {observation}, where it is not open")
    return action


def _run_to(number: int, arrivals: dict[int, tuple[int, Move]]) -> list[Move]:
    moves = []
    while number in arrivals:
        number, move = arrivals[number]
        moves.append(move)
    return moves[::-1]
