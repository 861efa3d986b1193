"""The one loop: each agent in turn meets a neighbour, and both learn."""

import hashlib
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled, njit
from norms_dsl import NormError
from reasoner.gym.game import Game

FINE, BAD_STATE, BAD_CASE, BAD_REWARD = range(4)
FAULTS = {
    BAD_STATE: "`situation` gave a state that is not a place in `states`",
    BAD_CASE: "`payoff` gave a case that is not a place in `cases`",
    BAD_REWARD: "`payoff` gave a reward that is not a finite number",
}

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_COMPILED: dict[str, Any] = {}


class Crowd(NamedTuple):
    """The agents, of whom the `starters` have neighbours. A `group` is a partition and a type.

    `q` goes by agent, role, state and action. An agent takes the action that is highest in
    `habits`, which is as a rule `q` itself. `rates` has each group's rate of learning, and of
    exploring.
    """

    starts: Any
    neighbours: Any
    partition: Any
    starters: Any
    group: Any
    traits: Any
    q: Any
    habits: Any
    rates: Any


class Tallies(NamedTuple):
    """`cases` goes by step, the starter's partition, whether the other is outside it, and case.

    `actions` goes by step, group, role, state and action. The last two describe each starter's
    latest meeting: its facts; and each role's agent, state and action, and the case.
    """

    cases: Any
    actions: Any
    facts: Any
    log: Any


class Court(NamedTuple):
    """A law, as the loop applies it.

    Attributes:
        costs: As `Law.costs` gives them.
        fines: By step, what a unit of cost takes from an agent that is caught.
        detection: The chance of being caught.
        violations: It counts, by step, the agents' parts in meetings that break the law.
    """

    costs: NDArray[np.float64]
    fines: NDArray[np.float64]
    detection: float
    violations: NDArray[np.int64]


class Turnover(NamedTuple):
    """How agents are replaced by newcomers of their own type.

    Attributes:
        chance: That of each agent, after each step.
        traits: The crowd's, as a row of numbers for each agent.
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
    imagines: bool,
    court: Court | None = None,
    turnover: Turnover | None = None,
) -> None:
    """Play these steps. An agent that `imagines` also learns what its other actions would have
    earned against the same partner's.
    """
    from numba.core.errors import NumbaError

    functions = _compile(game.situation), _compile(game.payoff)
    options = imagines or None, court, turnover  # numba drops the code for each that is None
    try:
        fault = _meet(
            *functions, crowd, tallies, steps.start, steps.stop, np.uint64(seed), *options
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


def fingerprint(function: Callable[..., Any]) -> str:
    """Stands for a function's code, and for the outer values that numba would freeze into it."""
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function):
        raise NormError(f"a game needs plain functions, not a `{type(function).__name__}`")
    code, outer = function.__code__, inspect.getclosurevars(function)
    parts = [code.co_code, code.co_names, function.__defaults__]
    parts += [getattr(one, "co_code", one) for one in code.co_consts]
    for one in (*outer.nonlocals.values(), *outer.globals.values()):
        if hasattr(one, "py_func") and one.py_func is not function:
            one = fingerprint(one)
        parts.append(one.tolist() if isinstance(one, np.ndarray) else getattr(one, "__name__", one))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _compile(function: Callable[..., Any]) -> Any:
    """Once in a process, though a worker gets a new copy of the function with each run."""
    if (key := fingerprint(function)) not in _COMPILED:
        _COMPILED[key] = njit(boundscheck=True, forceinline=True)(
            getattr(function, "py_func", function)
        )
    return _COMPILED[key]


@compiled
def _scramble(counter: Any, ahead: int) -> Any:
    """SplitMix64's random bits, so many draws ahead of the counter, in two halves."""
    counter += np.uint64(ahead) * _STRIDE
    bits = (counter ^ counter >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return np.int64(bits >> np.uint64(32)), np.int64(bits & np.uint64(0xFFFFFFFF))


@compiled
def _act(values: Any, bits: Any, exploration: float) -> Any:
    """ε-greedy, with ties broken at random."""
    dare, pick = bits
    if dare < exploration * 2**32:
        return pick * len(values) >> 32
    if len(values) == 2:  # the usual case, with no branch to mispredict
        return np.int64((values[1] > values[0]) | (values[1] == values[0]) & (pick >= 2**31))
    best, top, ties = 0, values[0], 1
    for action in range(1, len(values)):
        value = values[action]
        ties = 1 if value > top else ties + (value == top)
        best, top = (action, value) if value > top else (best, top)
    skips = pick * ties >> 32
    while skips:
        best += 1
        skips -= values[best] == top
    return best


@compiled
def _replace_agents(crowd: Crowd, turnover: Turnover) -> None:
    """A newcomer has learned nothing, and has traits of its own. Committed agents stay."""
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
    """How many stay before one is replaced. That number has a geometric distribution."""
    return int(min(np.log1p(-np.random.random()) / np.log1p(-chance), most))


@njit(nogil=True, _nrt=False)  # type: ignore[untyped-decorator]
def _meet(
    situation: Any,
    payoff: Any,
    crowd: Crowd,
    tallies: Tallies,
    start: int,
    stop: int,
    counter: Any,
    imagines: bool | None,
    court: Court | None,
    turnover: Turnover | None,
) -> int:
    starts, neighbours, partition, starters, group, traits, q, habits, rates = crowd
    last_role = q.shape[1] - 1
    cases, actions, facts, log = tallies
    np.random.seed(_scramble(counter, 0)[0])  # for the game's own draws
    for step in range(start, stop):
        # Who meets whom does not depend on learning. Drawn first, its loads overlap.
        for place, agent in enumerate(starters):
            counter += np.uint64(3) * _STRIDE
            whom, coin = _scramble(counter, 0)
            other = neighbours[starts[agent] + (whom * (starts[agent + 1] - starts[agent]) >> 32)]
            swap = (agent ^ other) * (coin & 1)
            first, second = agent ^ swap, other ^ swap
            (a, b), (c, d) = _scramble(counter, 1), _scramble(counter, 2)
            chance = a / 2**32, b / 2**32, c / 2**32, d / 2**32
            s1, s2 = situation(traits[first], traits[second], facts[place], chance)
            if not (0 <= s1 < q.shape[2] and 0 <= s2 < q.shape[2]):
                return BAD_STATE
            log[place, 0], log[place, 1], log[place, 2], log[place, 3] = first, second, s1, s2

        counter += _STRIDE
        violations, fine1, fine2 = 0, 0.0, 0.0
        for place, agent in enumerate(starters):
            counter += np.uint64(2) * _STRIDE
            first, second, s1, s2 = log[place, 0], log[place, 1], log[place, 2], log[place, 3]
            g1, g2 = group[first], group[second]
            a1 = _act(habits[first, 0, s1], _scramble(counter, 0), rates[g1, 1])
            a2 = _act(habits[second, last_role, s2], _scramble(counter, 1), rates[g2, 1])
            case, r1, r2 = payoff(facts[place], a1, a2)
            if not 0 <= case < cases.shape[3]:
                return BAD_CASE
            if not abs(r1) + abs(r2) < np.inf:
                return BAD_REWARD
            if court is not None:
                # Its draws are apart from the others, so a law with no fine changes no run.
                luck1, luck2 = _scramble(~counter, 0)
                fine1 = court.fines[step] * (luck1 < court.detection * 2**32)
                fine2 = court.fines[step] * (luck2 < court.detection * 2**32)
                cost1, cost2 = court.costs[0, s1, a1, a2], court.costs[last_role, s2, a2, a1]
                r1, r2 = r1 - fine1 * cost1, r2 - fine2 * cost2
                violations += int(cost1 > 0) + int(cost2 > 0)
            q1, q2 = q[first, 0, s1], q[second, last_role, s2]
            q1[a1] += rates[g1, 0] * (r1 - q1[a1])
            q2[a2] += rates[g2, 0] * (r2 - q2[a2])
            if imagines is not None:
                for b in range(len(q1)):
                    r1, r2 = payoff(facts[place], b, a2)[1], payoff(facts[place], a1, b)[2]
                    if not abs(r1) + abs(r2) < np.inf:
                        return BAD_REWARD
                    if court is not None:
                        r1 -= fine1 * court.costs[0, s1, b, a2]
                        r2 -= fine2 * court.costs[last_role, s2, b, a1]
                    q1[b] += rates[g1, 0] * (r1 - q1[b]) * (b != a1)
                    q2[b] += rates[g2, 0] * (r2 - q2[b]) * (b != a2)
            cases[step, partition[agent], int(partition[first] != partition[second]), case] += 1
            actions[step, g1, 0, s1, a1] += 1
            actions[step, g2, last_role, s2, a2] += 1
            log[place, 4], log[place, 5], log[place, 6] = a1, a2, case
        if court is not None:
            court.violations[step] = violations
        if turnover is not None:
            _replace_agents(crowd, turnover)
    return FINE
