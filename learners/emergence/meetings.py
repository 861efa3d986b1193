"""The compiled loop of a simulation: in each step, each agent meets a neighbour and both learn.

The agent whose turn it is starts the meeting, and a coin decides which of the two has the first
role. The game's `situation` gives each a state, each picks an action, and the game's `payoff` gives
the case (the kind of result) and the rewards. Random numbers come from SplitMix64, a hash of a
counter.
"""

import hashlib
import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled, njit
from norms_dsl import NormError
from reasoner.gym.game import Game

NO_FAULT, BAD_STATE, BAD_CASE, BAD_REWARD = range(4)
FAULTS = {
    BAD_STATE: "`situation` gave a state that is not a place in `states`",
    BAD_CASE: "`payoff` gave a case that is not a place in `cases`",
    BAD_REWARD: "`payoff` gave a reward that is not a finite number",
}

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_COMPILED: dict[str, Callable[..., object]] = {}  # by fingerprint

# The columns of `Tallies.log`, for the first role and the second.
AGENT_1, AGENT_2, STATE_1, STATE_2, ACTION_1, ACTION_2, CASE = range(7)
LOG_COLUMNS = 7


class Crowd(NamedTuple):
    """The agents, as arrays. A group is the agents of one partition and one type.

    Attributes:
        starts: Where each agent's entries in `neighbours` start.
        neighbours: The agents that each can meet.
        partition: Each agent's partition.
        starters: The agents that have a neighbour, and so start a meeting in each step.
        group: Each agent's group.
        traits: A record of each agent's traits.
        q: The learned values, by agent, role, state and action.
        habits: The values that agents act on. This is `q` itself, unless a policy is imposed.
        rates: For each group, its learning rate and its exploration rate.
    """

    starts: NDArray[np.int64]
    neighbours: NDArray[np.uint32]
    partition: NDArray[np.int32]
    starters: NDArray[np.uint32]
    group: NDArray[np.int32]
    traits: NDArray[np.void]
    q: NDArray[np.float64]
    habits: NDArray[np.float64]
    rates: NDArray[np.float64]


class Tallies(NamedTuple):
    """The arrays that the loop fills in.

    Attributes:
        cases: Counts by step, the starter's partition, whether the other is outside it, and case.
        actions: Counts by step, group, role, state and action.
        facts: A record of the facts of each starter's latest meeting.
        log: A row for that meeting, with the columns `AGENT_1` to `CASE`.
    """

    cases: NDArray[np.int32]
    actions: NDArray[np.int32]
    facts: NDArray[np.void]
    log: NDArray[np.uint32]


class Court(NamedTuple):
    """A law, as the loop applies it.

    Attributes:
        costs: As `Law.costs` gives them.
        fines: By step, what a unit of cost takes from an agent that is caught.
        detection: The chance of being caught.
        violations: The loop writes here how many actions broke the law at each step.
    """

    costs: NDArray[np.float64]
    fines: NDArray[np.float64]
    detection: float
    violations: NDArray[np.int64]


class Turnover(NamedTuple):
    """How agents are replaced by newcomers of their own type.

    Attributes:
        chance: The probability that an agent is replaced, after each step.
        traits: A view of `Crowd.traits` as a matrix, by agent and trait.
        ranges: By group and trait, the lowest and the highest value that a newcomer may draw.
    """

    chance: float
    traits: NDArray[np.float64]
    ranges: NDArray[np.float64]


def meet(
    game: Game,
    crowd: Crowd,
    tallies: Tallies,
    steps: range,
    seed: int,
    is_fictitious: bool,
    court: Court | None = None,
    turnover: Turnover | None = None,
) -> None:
    """Compile the game and play these steps, updating `crowd.q` and the tallies in place.

    If learning `is_fictitious`, an agent also learns what its other actions would have earned
    against its partner's. Raises `NormError` if the game cannot be compiled or misbehaves.
    """
    from numba.core.errors import NumbaError

    situation, payoff = _compile(game.situation), _compile(game.payoff)
    try:
        # numba drops the code for each of the last three that is None.
        fault = _meet(
            situation,
            payoff,
            crowd,
            tallies,
            steps.start,
            steps.stop,
            np.uint64(seed),
            is_fictitious or None,
            court,
            turnover,
        )
    except NumbaError as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        cause = "\n".join(line for line in lines if not line.startswith("Failed in"))[:600]
        help = "use only numbers, `math`, NumPy and functions marked with `numba.njit`"
        raise NormError(f"numba cannot compile the game: {cause}", help) from None
    except KeyError as error:  # on a path that `check_game` did not take
        raise NormError(f"the game uses `.{error.args[0]}`, which it does not declare") from None
    except (ArithmeticError, IndexError, TypeError) as error:
        raise NormError(f"the game raised {type(error).__name__}: {error}") from None
    if fault:
        raise NormError(f"the game's {FAULTS[fault]}")


def fingerprint(function: Callable[..., object]) -> str:
    """Return a hash of a function's code, and of the outer values that numba would freeze in."""
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function):
        raise NormError(f"a game needs plain functions, not a `{type(function).__name__}`")
    code, outer = function.__code__, inspect.getclosurevars(function)
    parts: list[object] = [code.co_code, code.co_names, function.__defaults__]
    parts += [getattr(constant, "co_code", constant) for constant in code.co_consts]
    for value in (*outer.nonlocals.values(), *outer.globals.values()):
        if hasattr(value, "py_func") and value.py_func is not function:  # a compiled helper
            parts.append(fingerprint(value))
        elif isinstance(value, np.ndarray):
            parts.append(value.tolist())
        else:
            parts.append(getattr(value, "__name__", value))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _compile(function: Callable[..., object]) -> Callable[..., object]:
    """Compile a game's function once in a process, though each run brings a worker a new copy."""
    key = fingerprint(function)
    if key not in _COMPILED:
        plain = getattr(function, "py_func", function)
        _COMPILED[key] = njit(boundscheck=True, forceinline=True)(plain)
    return _COMPILED[key]


@compiled
def _random_bits(counter: np.uint64, ahead: int) -> tuple[np.int64, np.int64]:
    """Return two random 32-bit numbers: SplitMix64's output, `ahead` draws past the counter."""
    counter += np.uint64(ahead) * _STRIDE
    bits = (counter ^ counter >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return np.int64(bits >> np.uint64(32)), np.int64(bits & np.uint64(0xFFFFFFFF))


@compiled
def _act(
    values: NDArray[np.float64], bits: tuple[np.int64, np.int64], exploration: float
) -> int | np.int64:
    """Choose an action ε-greedily by its value, breaking ties at random.

    `bits` are two random 32-bit numbers. `pick * n >> 32` scales one to an index below n.
    """
    explore, pick = bits
    if explore < exploration * 2**32:
        return pick * len(values) >> 32
    if len(values) == 2:  # the usual case, with no branch to mispredict
        return np.int64((values[1] > values[0]) | (values[1] == values[0]) & (pick >= 2**31))
    best, top, ties = 0, values[0], 1
    for action in range(1, len(values)):
        value = values[action]
        ties = 1 if value > top else ties + (value == top)
        best, top = (action, value) if value > top else (best, top)
    skips = pick * ties >> 32  # how many of the tied actions to pass over
    while skips:
        best += 1
        skips -= values[best] == top
    return best


@compiled
def _replace_agents(crowd: Crowd, turnover: Turnover) -> None:
    """Replace some agents by newcomers, who have learned nothing and draw new traits.

    Committed agents, whose learning rate is 0, are never replaced.
    """
    agent = _agents_until_next(turnover.chance, len(crowd.group))
    while agent < len(crowd.group):
        group = crowd.group[agent]
        if crowd.rates[group, 0]:
            crowd.q[agent] = 0
            for trait in range(turnover.ranges.shape[1]):
                low, high = turnover.ranges[group, trait, 0], turnover.ranges[group, trait, 1]
                turnover.traits[agent, trait] = np.random.uniform(low, high)
        agent += 1 + _agents_until_next(turnover.chance, len(crowd.group))


@compiled
def _agents_until_next(chance: float, most: int) -> int:
    """Draw how many agents stay before one is replaced: a geometric number, up to `most`."""
    return int(min(np.log1p(-np.random.random()) / np.log1p(-chance), most))


@njit(nogil=True, _nrt=False)  # type: ignore[untyped-decorator]
def _meet(
    situation: Callable[..., tuple[int, int]],
    payoff: Callable[..., tuple[int, float, float]],
    crowd: Crowd,
    tallies: Tallies,
    start: int,
    stop: int,
    counter: np.uint64,
    is_fictitious: bool | None,
    court: Court | None,
    turnover: Turnover | None,
) -> int:
    """Play the steps from `start` to `stop`. Returns `NO_FAULT`, or a key of `FAULTS`.

    Each step has two passes: one draws the meetings, and one plays them. A name that ends in 1 is
    of the agent in the first role, and one that ends in 2 of the other. `counter` is the random
    seed.
    """
    starts, neighbours, partition, starters, group, traits, q, habits, rates = crowd
    last_role = q.shape[1] - 1
    cases, actions, facts, log = tallies
    np.random.seed(_random_bits(counter, 0)[0])  # for the game's own draws
    for step in range(start, stop):
        # Who meets whom does not depend on learning. Drawn first, its loads overlap.
        for place, agent in enumerate(starters):
            counter += np.uint64(3) * _STRIDE
            whom, coin = _random_bits(counter, 0)
            other = neighbours[starts[agent] + (whom * (starts[agent + 1] - starts[agent]) >> 32)]
            swap = (agent ^ other) * (coin & 1)  # swaps the two on an odd coin, with no branch
            first, second = agent ^ swap, other ^ swap
            (a, b), (c, d) = _random_bits(counter, 1), _random_bits(counter, 2)
            uniforms = a / 2**32, b / 2**32, c / 2**32, d / 2**32
            state1, state2 = situation(traits[first], traits[second], facts[place], uniforms)
            if not (0 <= state1 < q.shape[2] and 0 <= state2 < q.shape[2]):
                return BAD_STATE
            log[place, AGENT_1], log[place, AGENT_2] = first, second
            log[place, STATE_1], log[place, STATE_2] = state1, state2

        counter += _STRIDE
        violations, fine1, fine2 = 0, 0.0, 0.0
        for place, agent in enumerate(starters):
            counter += np.uint64(2) * _STRIDE
            first, second = log[place, AGENT_1], log[place, AGENT_2]
            state1, state2 = log[place, STATE_1], log[place, STATE_2]
            group1, group2 = group[first], group[second]
            action1 = _act(habits[first, 0, state1], _random_bits(counter, 0), rates[group1, 1])
            action2 = _act(
                habits[second, last_role, state2], _random_bits(counter, 1), rates[group2, 1]
            )
            case, reward1, reward2 = payoff(facts[place], action1, action2)
            if not 0 <= case < cases.shape[3]:
                return BAD_CASE
            if not abs(reward1) + abs(reward2) < np.inf:
                return BAD_REWARD
            if court is not None:
                # Its draws are apart from the others, so a law with no fine changes no run.
                luck1, luck2 = _random_bits(~counter, 0)
                fine1 = court.fines[step] * (luck1 < court.detection * 2**32)
                fine2 = court.fines[step] * (luck2 < court.detection * 2**32)
                cost1 = court.costs[0, state1, action1, action2]
                cost2 = court.costs[last_role, state2, action2, action1]
                reward1, reward2 = reward1 - fine1 * cost1, reward2 - fine2 * cost2
                violations += int(cost1 > 0) + int(cost2 > 0)
            q1, q2 = q[first, 0, state1], q[second, last_role, state2]
            q1[action1] += rates[group1, 0] * (reward1 - q1[action1])
            q2[action2] += rates[group2, 0] * (reward2 - q2[action2])
            if is_fictitious is not None:
                for option in range(len(q1)):
                    reward1 = payoff(facts[place], option, action2)[1]
                    reward2 = payoff(facts[place], action1, option)[2]
                    if not abs(reward1) + abs(reward2) < np.inf:
                        return BAD_REWARD
                    if court is not None:
                        reward1 -= fine1 * court.costs[0, state1, option, action2]
                        reward2 -= fine2 * court.costs[last_role, state2, option, action1]
                    # The last factor skips the action that was taken, with no branch.
                    q1[option] += rates[group1, 0] * (reward1 - q1[option]) * (option != action1)
                    q2[option] += rates[group2, 0] * (reward2 - q2[option]) * (option != action2)
            cases[step, partition[agent], int(partition[first] != partition[second]), case] += 1
            actions[step, group1, 0, state1, action1] += 1
            actions[step, group2, last_role, state2, action2] += 1
            log[place, ACTION_1], log[place, ACTION_2] = action1, action2
            log[place, CASE] = case
        if court is not None:
            court.violations[step] = violations
        if turnover is not None:
            _replace_agents(crowd, turnover)
    return NO_FAULT
