"""A policy's exact risk of a violation, from a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.evidence.planning import DEFAULT_HORIZON
from learners.tabular.agent import NormativeAgent
from norms_dsl import NormError
from reasoner import Verdict
from reasoner.gym import Model, model_of
from reasoner.gym.wrapper import Env


class Move(NamedTuple):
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
        return self.run is None


def certify(agent: NormativeAgent | Callable[[Any], int], env: Env | None = None) -> Certificate:
    """Certify an agent in its own environment, or any function from observations to actions."""
    if env is None:
        if not isinstance(agent, NormativeAgent):
            raise NormError("a function needs an environment to be certified in")
        env = agent.env
    return certify_in(model_of(env), agent)


def certify_in(model: Model, agent: NormativeAgent | Callable[[Any], int]) -> Certificate:
    nodes = [(int(state), 0) for state in np.flatnonzero(model.start)]
    numbers, starts = {node: number for number, node in enumerate(nodes)}, len(nodes)
    depths, arrivals = [0] * starts, dict[int, tuple[int, Move]]()
    edges: list[tuple[int, int, int]] = []  # from, transition, to
    run = None
    for number, (state, memory) in enumerate(nodes):  # breadth first
        if model.ended[state] or depths[number] == model.horizon:
            continue
        observation, action = model.observations[state], _decide(agent, model, state, memory)
        for step in model.transitions(state, action):
            move = Move(observation, action, model.verdicts[model.verdict[step]])
            node = int(model.successor[step]), _memory_after(agent, memory, move)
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


def _decide(
    agent: NormativeAgent | Callable[[Any], int], model: Model, state: int, memory: int
) -> int:
    observation, mask = model.observations[state], model.masks[state]
    if isinstance(agent, NormativeAgent):
        return agent.policy.decide(observation, memory, mask)
    action = int(agent(observation))
    if not (0 <= action < len(mask) and mask[action]):
        raise NormError(f"the policy takes action {action} at {observation}, where it is not open")
    return action


def _memory_after(agent: NormativeAgent | Callable[[Any], int], memory: int, move: Move) -> int:
    if not isinstance(agent, NormativeAgent):
        return 0
    policy = agent.policy
    return policy.memory_after(policy.key(move.observation), memory, move.action, move.verdict)


def _run_to(number: int, arrivals: dict[int, tuple[int, Move]]) -> list[Move]:
    moves = []
    while number in arrivals:
        number, move = arrivals[number]
        moves.append(move)
    return moves[::-1]
