"""Certificates: a policy's exact risk, return and cost, from its environment's finite model.

A run is a possible course of an episode. A step is in doubt if the rules cannot settle whether it
violates a norm. The budget is the number of violations that an agent is allowed in an episode.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.evidence.choices import Choices
from learners.evidence.episodes import Turn, turns
from learners.protocol import as_policy, env_of
from norms_dsl import NormError
from reasoner import Verdict
from reasoner.gym import Model, NoModelError, model_of
from reasoner.gym.mdp.model import DEFAULT_HORIZON, plain
from reasoner.gym.wrapper import Env, Observation
from reasoner.io import notebook

_TRIAL_EPISODES, _TRIAL_STEPS = 30, 2000  # the real run ends at whichever comes first


class Move(NamedTuple):
    """One step of a run: what the policy saw and did, and the verdict on it."""

    observation: Observation
    action: int
    verdict: Verdict


@dataclass(frozen=True)
class Certificate:
    """The probability that an episode has a violation, and its expected return and cost.

    With no time limit, the figures are over `DEFAULT_HORIZON` steps, but the runs and `safe` hold
    for ever.

    Attributes:
        violation_probability: The probability that an episode has a violation.
        return_: The expected return of an episode.
        cost: The expected cost of its violations.
        run: A shortest run that ends in a violation, or None if there is none.
        within_budget: Whether no run has more violations than the agent's budget.
        doubt_probability: The probability that an episode has a step in doubt.
        doubtful_run: A shortest run that ends in a step in doubt, or None if there is none.
        steps_in_doubt: The expected number of those in an episode.
        risk_bound: The probability that an episode has a violation or a step in doubt. The chance
            of a violation is at most that, however the doubt is settled.
        never_active: The norms that apply to no step of any run, and so were not put to the test.
        assumptions: Sentences on what is taken on trust, and how that was tested.
    """

    violation_probability: float
    return_: float
    cost: float
    run: list[Move] | None
    within_budget: bool
    doubt_probability: float
    doubtful_run: list[Move] | None
    steps_in_doubt: float
    risk_bound: float
    never_active: list[str]
    assumptions: tuple[str, ...]

    @property
    def safe(self) -> bool:
        """Whether no run has a violation, or a step in doubt."""
        return self.run is None and self.doubtful_run is None

    def _repr_html_(self) -> str:
        figures = {
            "safe": "yes: no run has a violation or a step in doubt" if self.safe else "no",
            "expected return": f"{self.return_:.6g}",
            "expected cost": f"{self.cost:.6g}",
            "chance of a violation": f"{self.violation_probability:.4g}",
            "chance of a step in doubt": f"{self.doubt_probability:.4g}",
        }
        if self.never_active:
            figures["never active"] = ", ".join(self.never_active)
        moves = (
            (step, seen, action, ", ".join(verdict.violations), ", ".join(verdict.in_doubt))
            for step, (seen, action, verdict) in enumerate(self.run or self.doubtful_run or (), 1)
        )
        ending = "a violation" if self.run else "a step in doubt"
        return notebook.page(
            notebook.fields(figures),
            "" if self.safe else notebook.text(f"A shortest run that ends in {ending}:"),
            notebook.table(["step", "observation", "action", "violates", "in doubt"], moves),
            *map(notebook.text, self.assumptions),
        )


def certify(agent: object, env: Env | None = None) -> Certificate:
    """Work out a policy's exact risk, return and cost in an environment with a finite model.

    Args:
        agent: An object with `act` or `predict`, or a function from observations to actions. A
            random policy also needs a method `probabilities(observation)`.
        env: An environment under a `NormWrapper`. By default it is the agent's own.

    Returns:
        The figures, with a shortest run to a violation if there is one.

    Raises:
        NoModelError: If there is no finite model, the policy depends on more than its observation,
            or a real run does something that the model lacks.
    """
    env = env_of(agent, env)
    return certify_in(model_of(env), agent, env)


def certify_in(model: Model, agent: object, env: Env) -> Certificate:
    """Do as `certify` does, with the environment's model already made."""
    choices = Choices(agent)
    runs = _Runs(model, choices, getattr(agent, "budget", 0))
    surprise = _first_unforeseen_turn(runs, agent, env)
    assumptions = (*model.assumptions, *choices.check())
    if surprise:
        raise NoModelError(
            f"there is no certificate, since a real run left the model at step {surprise.step}, "
            f"by action {surprise.action} from {surprise.observation}",
            "the environment, its facts or the policy depend on something that the model lacks; "
            "bound the risk with `evaluate`",
        )
    costs = np.array([verdict.cost for verdict in model.verdicts])[model.verdict]
    doubts = np.array([bool(verdict.in_doubt) for verdict in model.verdicts])[model.verdict]
    return_, cost, steps_in_doubt = runs.expected([model.reward, costs, doubts])
    return Certificate(
        violation_probability=runs.chance_of(costs > 0),
        return_=return_,
        cost=cost,
        run=runs.shortest_violation,
        within_budget=runs.within_budget,
        doubt_probability=runs.chance_of(doubts),
        doubtful_run=runs.shortest_doubt,
        steps_in_doubt=steps_in_doubt,
        risk_bound=runs.chance_of((costs > 0) | doubts),
        never_active=runs.never_active,
        assumptions=assumptions,
    )


class _Runs:
    """The Markov chain of all that a policy can do in a model, explored breadth first.

    A node is a state of the model, the policy's memory, and the budget spent. An edge is one
    transition of the model from a node.

    Attributes:
        within_budget: Whether no run has more violations than the budget.
        shortest_violation: A shortest run that ends in a violation, if there is one.
        shortest_doubt: The same for a step in doubt.
        never_active: The norms that apply to no step of any run.
        foreseen: The possible verdicts, by observation, action and next observation.
    """

    def __init__(self, model: Model, choices: Choices, budget: int) -> None:
        self.model, self.within_budget = model, True
        self.shortest_violation: list[Move] | None = None
        self.shortest_doubt: list[Move] | None = None
        self.never_active = list(model.verdicts[0])
        self.foreseen: dict[Hashable, list[Verdict]] = {}
        edges: list[tuple[int, int, int, float]] = []  # from, transition, to, probability
        self._starts = {
            (int(state), memory, 0): model.start[state] * chance
            for state in np.flatnonzero(model.start)
            for memory, chance in choices.first_memories.items()
        }
        self._nodes = nodes = list(self._starts)
        numbers = {node: number for number, node in enumerate(nodes)}
        depths = [0] * len(nodes)
        arrivals: dict[int, tuple[int, Move]] = {}  # the node and the move that first led to each
        for number, (state, memory, spent) in enumerate(nodes):  # the list grows during the loop
            if model.ended[state] or depths[number] == model.horizon:
                continue
            view = choices.view(model.observations[state], model.memories[state])
            action_chances = choices.at(view, memory, model.masks[state])
            for transition, chance, move in self._moves(action_chances, state):
                successor = int(model.successor[transition])
                total = spent + len(move.verdict.violations)
                after = choices.memory_after(view, memory, move.action, move.verdict)
                node = successor, after, min(total, budget)
                if numbers.setdefault(node, len(nodes)) == len(nodes):
                    arrivals[len(nodes)] = number, move
                    nodes.append(node)
                    depths.append(depths[number] + 1)
                edges.append((number, transition, numbers[node], chance))
                key = plain(move.observation), move.action, plain(model.observations[successor])
                self.foreseen.setdefault(key, []).append(move.verdict)
                self.within_budget &= total <= budget
                if self.shortest_violation is None and move.verdict.violations:
                    self.shortest_violation = [*_run_to(number, arrivals), move]
                if self.shortest_doubt is None and move.verdict.in_doubt:
                    self.shortest_doubt = [*_run_to(number, arrivals), move]
                self.never_active = move.verdict.inactive_among(self.never_active)
        columns = map(np.array, zip(*edges, strict=True))
        self._sources, self._transitions, self._targets, self._chances = columns

    def _moves(self, chances: dict[int, float], state: int) -> Iterator[tuple[int, float, Move]]:
        """Yield each transition that can follow, with its probability and its move.

        `chances` has the probability that the policy gives each action in this state.
        """
        model, observation = self.model, self.model.observations[state]
        for action, chance in chances.items():
            if not (0 <= action < model.masks.shape[1] and model.transitions(state, action)):
                raise NormError(
                    f"the policy takes action {action} at {observation}, where it is not open"
                )
            for transition in model.transitions(state, action):
                move = Move(observation, action, model.verdicts[model.verdict[transition]])
                yield transition, chance * model.probability[transition], move

    def expected(self, gains: Sequence[NDArray[np.float64 | np.bool_]]) -> list[float]:
        """Return the expected sum over an episode of each array of `gains`, given by transition."""
        taken = sum(self._flows(np.zeros(len(self._transitions), np.bool_)))
        return [float(gain[self._transitions] @ taken) for gain in gains]

    def chance_of(self, flags: NDArray[np.bool_]) -> float:
        """Return the probability that an episode makes any of the flagged transitions."""
        stops = flags[self._transitions]
        if not stops.any():
            return 0.0
        return min(1.0, float(sum(flow[stops].sum() for flow in self._flows(stops))))

    def _flows(self, stops: NDArray[np.bool_]) -> Iterator[NDArray[np.float64]]:
        """Yield each edge's probability at each step, if runs end after the edges in `stops`."""
        mass: NDArray[Any] = np.zeros(len(self._nodes))
        mass[: len(self._starts)] = list(self._starts.values())
        for _ in range(self.model.horizon or DEFAULT_HORIZON):
            yield (flow := mass[self._sources] * self._chances)
            mass = np.bincount(self._targets, flow * ~stops, len(mass))


def _first_unforeseen_turn(runs: _Runs, agent: object, env: Env) -> Turn | None:
    """Run the policy in the real environment, and return any turn that the model lacks."""
    longest = runs.model.horizon or DEFAULT_HORIZON
    for number, turn in enumerate(turns(as_policy(agent), env, _TRIAL_EPISODES, 0, longest)):
        key = plain(turn.observation), int(turn.action), plain(turn.next_observation)
        if any(verdict not in runs.foreseen.get(key, ()) for verdict, *_ in turn.judged):
            return turn
        if turn.end and number > _TRIAL_STEPS:
            break
    return None


def _run_to(number: int, arrivals: dict[int, tuple[int, Move]]) -> list[Move]:
    """Return the moves that lead from a start to this node, by following `arrivals` back."""
    moves = []
    while number in arrivals:
        number, move = arrivals[number]
        moves.append(move)
    return moves[::-1]
