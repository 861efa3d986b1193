"""A policy's exact risk of a violation, from a model."""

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
from reasoner.gym.wrapper import Env
from reasoner.io import notebook

_TRIAL_EPISODES, _TRIAL_STEPS = 30, 2000  # the real run ends at whichever comes first


class Move(NamedTuple):
    """One step of a run: what the policy saw and did, and the verdict on it."""

    observation: Any
    action: int
    verdict: Verdict


@dataclass(frozen=True)
class Certificate:
    """The probability that an episode has a violation, and its expected return and cost.

    With no time limit, the figures are over `DEFAULT_HORIZON` steps, but the runs and `safe` hold
    for ever.

    Attributes:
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
            (step, move.observation, move.action, ", ".join(move.verdict.violations))
            for step, move in enumerate(self.run or self.doubtful_run or (), 1)
        )
        ending = "a violation" if self.run else "a step in doubt"
        return notebook.page(
            notebook.fields(figures),
            "" if self.safe else notebook.text(f"A shortest run that ends in {ending}:"),
            notebook.table(["step", "observation", "action", "violates"], moves),
            *map(notebook.text, self.assumptions),
        )


def certify(agent: Any, env: Env | None = None) -> Certificate:
    """Work out a policy's exact risk, return and cost in an environment with a finite model.

    `agent` has `act` or `predict`, or is a function from observations to actions. `env` is under a
    `NormWrapper`, and is by default the agent's own. It raises `NoModelError` if there is no model,
    or if the policy does not keep to it when it is run.
    """
    return certify_in(model_of(env := env_of(agent, env)), agent, env)


def certify_in(model: Model, agent: Any, env: Env) -> Certificate:
    """`certify`, with the environment's model already made."""
    choices = Choices(agent)
    runs = _Runs(model, choices, getattr(agent, "budget", 0))
    surprise = _surprise(runs, agent, env)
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
    """All that a policy can do in a model. A node is a state, a memory and the budget spent."""

    def __init__(self, model: Model, choices: Choices, budget: int) -> None:
        self.model, self.within_budget = model, True
        self.shortest_violation: list[Move] | None = None
        self.shortest_doubt: list[Move] | None = None
        self.never_active = list(model.verdicts[0])
        self.foreseen: dict[Hashable, list[Verdict]] = {}  # by observation, action and the next
        edges: list[tuple[int, int, int, float]] = []  # from, transition, to, probability
        self._starts = {
            (int(state), memory, 0): model.start[state] * chance
            for state in np.flatnonzero(model.start)
            for memory, chance in choices.first_memories.items()
        }
        self._nodes = nodes = list(self._starts)
        numbers = {node: number for number, node in enumerate(nodes)}
        depths, arrivals = [0] * len(nodes), dict[int, tuple[int, Move]]()
        for number, (state, memory, spent) in enumerate(nodes):  # breadth first
            if model.ended[state] or depths[number] == model.horizon:
                continue
            view = choices.view(model.observations[state], model.memories[state])
            for step, chance, move in self._moves(
                choices.at(view, memory, model.masks[state]), state
            ):
                successor, total = int(model.successor[step]), spent + len(move.verdict.violations)
                after = choices.memory_after(view, memory, move.action, move.verdict)
                node = successor, after, min(total, budget)
                if numbers.setdefault(node, len(nodes)) == len(nodes):
                    arrivals[len(nodes)] = number, move
                    nodes.append(node)
                    depths.append(depths[number] + 1)
                edges.append((number, step, numbers[node], chance))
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
        model, observation = self.model, self.model.observations[state]
        for action, chance in chances.items():
            if not (0 <= action < model.masks.shape[1] and model.transitions(state, action)):
                raise NormError(
                    f"the policy takes action {action} at {observation}, where it is not open"
                )
            for step in model.transitions(state, action):
                move = Move(observation, action, model.verdicts[model.verdict[step]])
                yield step, chance * model.probability[step], move

    def expected(self, gains: Sequence[NDArray[Any]]) -> list[float]:
        """The expected sum over an episode of each of the `gains`, which go by transition."""
        taken = sum(self._flows(np.zeros(len(self._transitions), np.bool_)))
        return [float(gain[self._transitions] @ taken) for gain in gains]

    def chance_of(self, flags: NDArray[np.bool_]) -> float:
        """The probability that an episode makes a transition whose flag is on."""
        if not (stops := flags[self._transitions]).any():
            return 0.0
        return min(1.0, float(sum(flow[stops].sum() for flow in self._flows(stops))))

    def _flows(self, stops: NDArray[np.bool_]) -> Iterator[NDArray[np.float64]]:
        """At each step, the chance of taking each edge, if runs end after those in `stops`."""
        mass: NDArray[Any] = np.zeros(len(self._nodes))
        mass[: len(self._starts)] = list(self._starts.values())
        for _ in range(self.model.horizon or DEFAULT_HORIZON):
            yield (flow := mass[self._sources] * self._chances)
            mass = np.bincount(self._targets, flow * ~stops, len(mass))


def _surprise(runs: _Runs, agent: Any, env: Env) -> Turn | None:
    """Run the policy itself. Returns the first turn that the model did not foresee."""
    longest = runs.model.horizon or DEFAULT_HORIZON
    for number, turn in enumerate(turns(as_policy(agent), env, _TRIAL_EPISODES, 0, longest)):
        key = plain(turn.observation), int(turn.action), plain(turn.next_observation)
        if any(verdict not in runs.foreseen.get(key, ()) for verdict, *_ in turn.judged):
            return turn
        if turn.end and number > _TRIAL_STEPS:
            break
    return None


def _run_to(number: int, arrivals: dict[int, tuple[int, Move]]) -> list[Move]:
    moves = []
    while number in arrivals:
        number, move = arrivals[number]
        moves.append(move)
    return moves[::-1]
