"""Two ways to feed steps to the update rule: from the environment itself, or from its model.

In both, an episode goes on from one stretch of steps to the next.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled
from learners.objectives import BROKEN, COSTS, COUNT, RISKY, TOTAL, Event, Sizes
from learners.protocol import finite_reward
from learners.tabular.policy import TabularPolicy
from learners.tabular.q_tables import Tables
from learners.tabular.responsibility import survey
from learners.tabular.risk.mixture import follow
from learners.tabular.spaces import mask_function
from learners.tabular.update import choose, learn, row_of
from reasoner import Verdict
from reasoner.gym import Model
from reasoner.gym.wrapper import Env, Judged, only_judge

Floats = NDArray[np.float64]
# The observation, memory and action; the reward, next observation, `terminated`, and any end.
_Step = tuple[int, int, int, float, int, bool, bool]
_Plain = tuple[Any, ...]  # the fields of a named tuple

# What this episode has had so far; then the same for all that have ended, with their number, and
# the number of those that count against a bound on the risk; and last the violations of all steps.
RETURN, COST, RISKY_STEPS, ALL_RETURNS, ALL_COSTS, EPISODES, VIOLATING, VIOLATIONS = range(8)

_NO_ROUTE, _NO_ACTIONS = np.zeros((0, 2), np.int64), np.zeros(0, np.int64)


class Stretch(NamedTuple):
    """Some steps of a run.

    `dice` has three uniform random numbers for each step. `start` and `end` are the share of the
    run that is done at the first and the last. `surveys` says that they are for learning
    responsibility. With a `route` and a `fallback`, they only follow those, and learn nothing.
    """

    dice: Floats
    start: float = 0.0
    end: float = 0.0
    surveys: bool = False
    route: NDArray[np.int64] = _NO_ROUTE
    fallback: NDArray[np.int64] = _NO_ACTIONS


class Episodes(NamedTuple):
    """Some episodes that have ended: their sums, their `number`, and how many were `violating`."""

    returns: float = 0.0
    costs: float = 0.0
    number: int = 0
    violating: int = 0


def take_episodes(tally: Floats) -> Episodes:
    """Those that ended since the last call."""
    returns, costs, count, violating = tally[ALL_RETURNS:VIOLATIONS].tolist()
    tally[ALL_RETURNS:VIOLATIONS] = 0
    return Episodes(returns, costs, int(count), int(violating))


@compiled
def _take_in(
    t: Tables, sizes: Sizes, stretch: Stretch, tally: Floats, step: _Step, event: Event
) -> int:
    """Learn from a step, and count it. Returns the memory with which the next one starts."""
    seen, memory, action, reward, next_seen, terminated, done = step
    if stretch.surveys:
        survey(t, sizes[0], seen, action, event, next_seen, terminated)
    elif not len(stretch.fallback):
        memory = learn(t, sizes, seen, memory, action, reward, event, next_seen, terminated)
    tally[RETURN] += reward
    tally[COST] += event[TOTAL]
    tally[RISKY_STEPS] += event[RISKY]
    tally[VIOLATIONS] += event[COUNT]
    if not done:
        return memory
    tally[EPISODES] += 1
    tally[VIOLATING] += tally[RISKY_STEPS] > 0
    tally[ALL_RETURNS] += tally[RETURN]
    tally[ALL_COSTS] += tally[COST]
    tally[RETURN] = tally[COST] = tally[RISKY_STEPS] = 0
    return 0


class StepLoop:
    """Takes each step in the environment itself. `starts` counts the first observations.

    An episode is cut at `longest` steps, unless that is 0. `action` is the number of the next one.
    """

    action: int

    def __init__(self, env: Env, policy: TabularPolicy, seed: int | None) -> None:
        self._env, self._policy, self.tally = env, policy, np.zeros(VIOLATIONS + 1)
        self._mask, self._norms = mask_function(env), only_judge(env)
        episodes = self._norms.episodes
        self._sees_the_clock = bool(episodes and episodes.horizon)  # so nothing follows its end
        self._sizes = policy.objectives.sizes
        self._events: dict[int, tuple[Verdict, Event]] = {}
        self.starts, self.longest = Counter[int](), 0
        self.restart(seed)

    def restart(self, seed: int | None = None) -> None:
        """Drop the episode that is on, if any, and start another."""
        self._seen, self._memory, self._clock = self._start(seed), 0, 0
        self.tally[:ALL_RETURNS] = 0

    def _start(self, seed: int | None = None) -> int:
        self.starts[seen := self._see(*self._env.reset(seed=seed))] += 1
        return seen

    def _see(self, observation: Any, info: dict[str, Any]) -> int:
        return self._policy.meet(
            self._policy.view(observation, info.get("memory")), self._mask(info)
        )

    def _event(self, verdict: Verdict) -> Event:
        """The verdict as numbers, cached by its `id`. The cache holds the verdict, so no `id` is
        reused.
        """
        if id(verdict) not in self._events:
            if len(self._events) > 10_000:
                self._events.clear()
            self._events[id(verdict)] = verdict, self._policy.objectives.event(verdict)
        return self._events[id(verdict)][1]

    def _event_of_several(self, record: list[Judged]) -> Event:
        """The event of an action that a wrapper made into several judged steps, or none."""
        objectives = self._policy.objectives
        events = np.array(
            [np.zeros(objectives.event_size), *(self._event(one[0]) for one in record)]
        )
        total: Event = events.sum(axis=0)
        total[BROKEN:COSTS] = np.bitwise_or.reduce(events[:, BROKEN:COSTS].astype(np.int64))
        return total

    def run(self, stretch: Stretch) -> None:
        """Take a stretch of steps."""
        self.begin(stretch)
        with self._norms.recording() as record:
            for _ in range(len(stretch.dice)):
                self.step(record)

    def begin(self, stretch: Stretch) -> None:
        """Start a stretch, and choose its first `action`."""
        self._stretch, self._taken = tuple(stretch), 0
        self._length = len(stretch.dice)
        self.choose()

    def choose(self) -> None:
        """Choose the `action` for the stretch's next step."""
        tables, place = tuple(self._policy.tables), self._taken % self._length
        self.action = _choose_next(
            tables, self._stretch, place, self.tally, self._seen, self._memory
        )

    def step(self, record: list[Judged], resets: bool = True) -> bool:
        """Take the `action`, learn from it, and choose the next. Returns whether the episode ended.

        Args:
            record: The list in which the judge records its steps.
            resets: Whether to start the next episode after an end. If not, `restart` must.
        """
        policy, seen, action = self._policy, self._seen, self.action
        record.clear()
        observation, reward, terminated, truncated, info = self._env.step(policy.action(action))
        gain = finite_reward(reward)
        if terminated or truncated:
            self._norms.check_end(terminated)
        terminated = terminated or (truncated and self._sees_the_clock)
        next_seen = seen if terminated else self._see(observation, info)
        done = bool(terminated or truncated or self._clock + 1 == self.longest)
        self._clock = 0 if done else self._clock + 1
        step = (seen, self._memory, action, gain, next_seen, bool(terminated), done)
        event = self._event(record[0][0]) if len(record) == 1 else self._event_of_several(record)
        self._seen = seen = self._start() if done and resets else next_seen
        self._taken += 1
        self._memory, self.action = _go_on(
            tuple(policy.tables),
            self._sizes,
            self._stretch,
            self._taken,
            self.tally,
            step,
            event,
            seen,
        )
        return done


@compiled
def _choose_next(
    tables: _Plain, plain: _Plain, i: int, tally: Floats, seen: int, memory: int
) -> int:
    """The action for step `i`. Like `_go_on`, it takes plain tuples."""
    t = Tables(*tables)
    return _choose_at(t, row_of(t, seen, memory), Stretch(*plain), i, tally)


@compiled
def _go_on(
    tables: _Plain,
    sizes: Sizes,
    plain: _Plain,
    i: int,
    tally: Floats,
    step: _Step,
    event: Event,
    seen: int,
) -> tuple[int, int]:
    """Learn from a step, and choose the action for step `i`.

    Each entry into compiled code is slow, so this is one call, and takes plain tuples.
    """
    t, stretch = Tables(*tables), Stretch(*plain)
    memory = _take_in(t, sizes, stretch, tally, step, event)
    return memory, _choose_at(t, row_of(t, seen, memory), stretch, i % len(stretch.dice), tally)


@compiled
def _choose_at(t: Tables, row: int, stretch: Stretch, i: int, tally: Floats) -> int:
    if len(stretch.fallback):
        has_violated = tally[RISKY_STEPS] > 0
        return follow(stretch.route, stretch.fallback, row, has_violated, t.pairs[row].open)
    progress = stretch.start + (stretch.end - stretch.start) * i / len(stretch.dice)
    return choose(t, row, progress, stretch.dice[i, 0], stretch.dice[i, 1])


class _Arrays(NamedTuple):
    seen: NDArray[np.int64]
    start: Floats
    first: NDArray[np.int64]
    probability: Floats
    successor: NDArray[np.int64]
    reward: Floats
    terminated: NDArray[np.bool_]
    verdict: NDArray[np.int64]
    events: Floats
    horizon: int


class ModelLoop:
    """Draws each step from a model, and shows the learner only what the environment would.

    It has the same members as a `StepLoop`.
    """

    def __init__(self, model: Model, policy: TabularPolicy) -> None:
        self._policy, self.tally = policy, np.zeros(VIOLATIONS + 1)
        self._place = np.array([-1, 0, 0])  # the state, if an episode is on; memory; clock
        views = map(policy.view, model.observations, model.memories)
        states = zip(views, model.masks, model.ended & ~model.out_of_time, strict=True)
        seen = [0 if ended else policy.meet(one, mask) for one, mask, ended in states]
        self.starts, self.longest = Counter[int](), 0
        for state in np.flatnonzero(model.start):
            self.starts[seen[state]] += model.start[state]
        self._arrays = _Arrays(
            *(np.array(seen), model.start, model.first, model.probability, model.successor),
            *(model.reward, model.terminated, model.verdict),
            *(policy.objectives.events(model.verdicts), model.horizon or 0),
        )

    def restart(self) -> None:
        self._place[:], self.tally[:ALL_RETURNS] = (-1, 0, 0), 0

    def run(self, stretch: Stretch) -> None:
        policy = self._policy
        arrays = self._arrays._replace(horizon=self._arrays.horizon or self.longest)
        _run(policy.tables, policy.objectives.sizes, arrays, stretch, self._place, self.tally)


@compiled
def _run(
    t: Tables, sizes: Sizes, m: _Arrays, stretch: Stretch, place: NDArray[np.int64], tally: Floats
) -> None:
    state, memory, clock = place[0], place[1], place[2]
    for i in range(len(stretch.dice)):
        roll = stretch.dice[i, 2]
        if state < 0:
            state, roll = _draw(m.start, 0, len(m.start), roll)
        row = row_of(t, m.seen[state], memory)
        action = _choose_at(t, row, stretch, i, tally)
        pair = state * t.pairs.shape[1] + action
        j, _ = _draw(m.probability, m.first[pair], m.first[pair + 1], roll)
        done = m.terminated[j] or clock + 1 == m.horizon
        seen, next_seen = m.seen[state], m.seen[m.successor[j]]
        step = (seen, memory, action, m.reward[j], next_seen, m.terminated[j], done)
        memory = _take_in(t, sizes, stretch, tally, step, m.events[m.verdict[j]])
        state, clock = (-1, 0) if done else (m.successor[j], clock + 1)
    place[0], place[1], place[2] = state, memory, clock


@compiled
def _draw(probabilities: Floats, first: int, end: int, roll: float) -> tuple[int, float]:
    """An index by its probability, and what is left of the roll, which is uniform again."""
    index = first
    while index + 1 < end and roll >= probabilities[index] and probabilities[index + 1]:
        roll -= probabilities[index]
        index += 1
    return index, roll / probabilities[index]
