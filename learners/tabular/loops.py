"""Two ways to feed steps to the update rule: from the environment itself, or from its model.

Training is split into *segments* of steps, and an episode goes on from one segment to the next.
Observations are passed by their numbers (see `TabularPolicy.meet`). The *memory* is a number for
what the agent remembers of its episode, and a *row* of the tables is an observation with a memory.
An *event* is a step's verdict as an array of numbers, and `Sizes` gives the layout of a memory
(see `learners.objectives`). The *tally* is an array of running totals.

In an event, `COUNT` indexes the number of violations, `TOTAL` their cost, and `RISKY` whether the
step is risky. The entries from `BROKEN` up to `COSTS` are sets of bits. A *view* is an observation,
paired with what the rules remember if the agent needs that. `Judged` is a verdict with a function
that gives its trace.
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
from reasoner.gym.mdp.transitions import Floats, Ints, Transitions
from reasoner.gym.wrapper import Env, Info, Judged, Observation, only_judge

# The observation, memory and action; the reward and the next observation; whether the episode
# terminated, and whether it ended in any way.
_Step = tuple[int, int, int, float, int, bool, bool]
_Fields = tuple[Any, ...]  # a named tuple as a plain one, which numba takes in much faster

# The entries of a tally. A step is risky if it counts against a bound on the risk: if it has a
# cost, or leaves a norm in doubt for an agent that heeds doubt.
RETURN, COST, RISKY_STEPS = 0, 1, 2  # of the current episode
ALL_RETURNS, ALL_COSTS = 3, 4  # summed over the episodes that have ended
EPISODES, VIOLATING = 5, 6  # the number of those, and of those that had a risky step
VIOLATIONS = 7  # in all steps

_NO_ROUTE = np.zeros((0, 2), np.int64)
_NO_ACTIONS = np.zeros(0, np.int64)


class Segment(NamedTuple):
    """Some consecutive steps of a run, and how to take them.

    Attributes:
        uniforms: Three random numbers in [0, 1) for each step: two to choose the action, and one
            to draw the outcome from a model.
        start: The share of the run that is done before the first step. Exploration fades with it.
        end: The share that is done after the last step.
        surveys: Whether the steps are only for learning which actions bring about exceptions.
        route: A fixed policy to follow, as in a `Mixture`.
        fallback: The actions to take where the route has none. If this is not empty, the steps
            follow the route and learn nothing.
    """

    uniforms: Floats
    start: float = 0.0
    end: float = 0.0
    surveys: bool = False
    route: Ints = _NO_ROUTE
    fallback: Ints = _NO_ACTIONS


class EpisodeTotals(NamedTuple):
    """Totals over some episodes that have ended.

    Attributes:
        returns: The sum of their returns.
        costs: The sum of their costs.
        number: How many there were.
        violating: How many of them count against a bound on the risk.
    """

    returns: float = 0.0
    costs: float = 0.0
    number: int = 0
    violating: int = 0


def take_episodes(tally: Floats) -> EpisodeTotals:
    """Return the totals of the episodes that ended since the last call, and clear them."""
    returns, costs, count, violating = tally[ALL_RETURNS:VIOLATIONS].tolist()
    tally[ALL_RETURNS:VIOLATIONS] = 0
    return EpisodeTotals(returns, costs, int(count), int(violating))


@compiled
def _learn_and_tally(
    tables: Tables, sizes: Sizes, segment: Segment, tally: Floats, step: _Step, event: Event
) -> int:
    """Learn from a step, and add it to the tally. Returns the memory for the next step."""
    observation, memory, action, reward, next_observation, terminated, done = step
    if segment.surveys:
        survey(tables, sizes[0], observation, action, event, next_observation, terminated)
    elif not len(segment.fallback):
        memory = learn(
            tables, sizes, observation, memory, action, reward, event, next_observation, terminated
        )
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
    """Trains a policy by taking each step in the environment itself. Making one resets `env`.

    Attributes:
        tally: The running totals.
        starts: How many episodes have started at each observation.
        longest: The number of steps at which an episode is cut off, or 0 for no such limit.
        action: The number of the action that the next step will take.
    """

    action: int

    def __init__(self, env: Env, policy: TabularPolicy, seed: int | None) -> None:
        self.tally = np.zeros(VIOLATIONS + 1)
        self.starts = Counter[int]()
        self.longest = 0
        self._env = env
        self._policy = policy
        self._read_mask = mask_function(env)
        self._norms = only_judge(env)
        episodes = self._norms.episodes
        # If the rules count the steps up to a time limit, no state follows a truncation.
        self._has_horizon = bool(episodes and episodes.horizon)
        self._sizes = policy.objectives.sizes
        self._events: dict[int, tuple[Verdict, Event]] = {}
        self.restart(seed)

    def restart(self, seed: int | None = None) -> None:
        """Abandon the current episode, if any, and start another."""
        self._observation = self._reset(seed)
        self._memory = 0
        self._episode_steps = 0
        self.tally[:ALL_RETURNS] = 0

    def _reset(self, seed: int | None = None) -> int:
        """Reset the environment, count the start, and return the observation's number."""
        number = self._number_of(*self._env.reset(seed=seed))
        self.starts[number] += 1
        return number

    def _number_of(self, observation: Observation, info: Info) -> int:
        """Return an observation's number in the policy, which also records its action mask."""
        view = self._policy.view(observation, info.get("memory"))
        return self._policy.meet(view, self._read_mask(info))

    def _event(self, verdict: Verdict) -> Event:
        """Return a verdict's event, cached by its `id`.

        The cache holds on to the verdict, so that its `id` cannot be reused.
        """
        if id(verdict) not in self._events:
            if len(self._events) > 10_000:
                self._events.clear()
            self._events[id(verdict)] = verdict, self._policy.objectives.event(verdict)
        return self._events[id(verdict)][1]

    def _event_of_several(self, record: list[Judged]) -> Event:
        """Combine the events of an action that a wrapper made into several judged steps, or none.

        Counts and costs add up, and sets of bits are joined.
        """
        no_event = np.zeros(self._policy.objectives.event_size)
        events = np.array([no_event, *(self._event(verdict) for verdict, _ in record)])
        total: Event = events.sum(axis=0)
        total[BROKEN:COSTS] = np.bitwise_or.reduce(events[:, BROKEN:COSTS].astype(np.int64))
        return total

    def run(self, segment: Segment) -> None:
        """Take all the steps of a segment."""
        self.begin(segment)
        with self._norms.recording() as record:
            for _ in range(len(segment.uniforms)):
                self.step(record)

    def begin(self, segment: Segment) -> None:
        """Start a segment, and choose its first `action`."""
        self._segment = tuple(segment)
        self._segment_length = len(segment.uniforms)
        self._segment_steps = 0
        self.choose()

    def choose(self) -> None:
        """Choose the `action` for the segment's next step."""
        self.action = _choose_from_fields(
            tuple(self._policy.tables),
            self._segment,
            self._segment_steps % self._segment_length,
            self.tally,
            self._observation,
            self._memory,
        )

    def step(self, record: list[Judged], resets: bool = True) -> bool:
        """Take the `action`, learn from it, and choose the next. Returns whether the episode ended.

        Args:
            record: The list in which the judge records its steps.
            resets: Whether to start the next episode after an end. If not, `restart` must.
        """
        policy = self._policy
        before = self._observation
        action = self.action
        record.clear()
        observation, reward, terminated, truncated, info = self._env.step(policy.action(action))
        gain = finite_reward(reward)
        if terminated or truncated:
            self._norms.check_end(terminated)
        terminated = terminated or (truncated and self._has_horizon)
        after = before if terminated else self._number_of(observation, info)
        done = bool(terminated or truncated or self._episode_steps + 1 == self.longest)
        self._episode_steps = 0 if done else self._episode_steps + 1
        step = (before, self._memory, action, gain, after, bool(terminated), done)
        event = self._event(record[0][0]) if len(record) == 1 else self._event_of_several(record)
        self._observation = self._reset() if done and resets else after
        self._segment_steps += 1
        self._memory, self.action = _learn_and_choose(
            tuple(policy.tables),
            self._sizes,
            self._segment,
            self._segment_steps,
            self.tally,
            step,
            event,
            self._observation,
        )
        return done


@compiled
def _choose_from_fields(
    table_fields: _Fields,
    segment_fields: _Fields,
    index: int,
    tally: Floats,
    observation: int,
    memory: int,
) -> int:
    """Call `_choose` for an observation and a memory, with the named tuples given as plain ones."""
    tables = Tables(*table_fields)
    row = row_of(tables, observation, memory)
    return _choose(tables, row, Segment(*segment_fields), index, tally)


@compiled
def _learn_and_choose(
    table_fields: _Fields,
    sizes: Sizes,
    segment_fields: _Fields,
    index: int,
    tally: Floats,
    step: _Step,
    event: Event,
    observation: int,
) -> tuple[int, int]:
    """Learn from a step, and return the memory and the action for the segment's step `index`.

    `observation` is the one at which that next step starts, after any reset. Each entry into
    compiled code is slow, so this is one call, and takes plain tuples.
    """
    tables = Tables(*table_fields)
    segment = Segment(*segment_fields)
    memory = _learn_and_tally(tables, sizes, segment, tally, step, event)
    row = row_of(tables, observation, memory)
    return memory, _choose(tables, row, segment, index % len(segment.uniforms), tally)


@compiled
def _choose(tables: Tables, row: int, segment: Segment, index: int, tally: Floats) -> int:
    """Choose the action for the segment's step `index`: by its route, or else by exploring.

    A *route* is a fixed policy with two actions for each row: one for before the episode's first
    risky step, and one for after. Where it has none, or the mask blocks that one, the first allowed
    action of `segment.fallback` is taken. `tables.pairs[row].open` is the row's action mask.
    Without a route, `choose` explores, and does so less as `progress` goes from 0 to 1.
    """
    if len(segment.fallback):
        has_violated = tally[RISKY_STEPS] > 0
        return follow(segment.route, segment.fallback, row, has_violated, tables.pairs[row].open)
    progress = segment.start + (segment.end - segment.start) * index / len(segment.uniforms)
    return choose(tables, row, progress, segment.uniforms[index, 0], segment.uniforms[index, 1])


class _ModelArrays(NamedTuple):
    """A `Model` in a form that compiled code can take. Fields of the same name are the same.

    Attributes:
        observations: For each state, the number of its observation.
        events: For each of the model's verdicts, its event.
        horizon: The time limit, or 0 for none.
    """

    observations: Ints
    start: Floats
    table: Transitions
    reward: Floats
    terminated: NDArray[np.bool_]
    verdict: Ints
    events: Floats
    horizon: int


_NO_EPISODE = (-1, 0, 0)  # a `ModelLoop`'s position between episodes


class ModelLoop:
    """Trains a policy on steps drawn from a model, showing it only what the environment would.

    Attributes:
        tally: The running totals.
        starts: The chance that an episode starts at each observation.
        longest: The number of steps at which an episode is cut off if the model has no time
            limit, or 0 for never.
    """

    def __init__(self, model: Model, policy: TabularPolicy) -> None:
        self.tally = np.zeros(VIOLATIONS + 1)
        self.starts = Counter[int]()
        self.longest = 0
        self._policy = policy
        self._position = np.array(_NO_EPISODE)  # the state, the memory, and the episode's steps
        views = map(policy.view, model.observations, model.memories)
        are_terminal = model.ended & ~model.out_of_time
        observations = [
            0 if is_terminal else policy.meet(view, mask)
            for view, mask, is_terminal in zip(views, model.masks, are_terminal, strict=True)
        ]
        for state in np.flatnonzero(model.start):
            self.starts[observations[state]] += model.start[state]
        self._arrays = _ModelArrays(
            observations=np.array(observations),
            start=model.start,
            table=model.table,
            reward=model.reward,
            terminated=model.terminated,
            verdict=model.verdict,
            events=policy.objectives.events(model.verdicts),
            horizon=model.horizon or 0,
        )

    def restart(self) -> None:
        """Abandon the current episode, so that the next step starts another."""
        self._position[:] = _NO_EPISODE
        self.tally[:ALL_RETURNS] = 0

    def run(self, segment: Segment) -> None:
        """Take all the steps of a segment."""
        policy = self._policy
        arrays = self._arrays._replace(horizon=self._arrays.horizon or self.longest)
        _run_in_model(
            policy.tables, policy.objectives.sizes, arrays, segment, self._position, self.tally
        )


@compiled
def _run_in_model(
    tables: Tables,
    sizes: Sizes,
    model: _ModelArrays,
    segment: Segment,
    position: Ints,
    tally: Floats,
) -> None:
    """Take a segment's steps in a model, going on from `position` and updating it at the end.

    `position` holds the state (-1 between episodes), the memory, and the episode's steps so far.
    """
    first, _, successor, probability = model.table
    state, memory, episode_steps = position[0], position[1], position[2]
    for index in range(len(segment.uniforms)):
        uniform = segment.uniforms[index, 2]
        if state < 0:
            state, uniform = _draw(model.start, 0, len(model.start), uniform)
        observation = model.observations[state]
        action = _choose(tables, row_of(tables, observation, memory), segment, index, tally)
        pair = state * tables.pairs.shape[1] + action
        drawn, _uniform = _draw(probability, first[pair], first[pair + 1], uniform)
        terminated = model.terminated[drawn]
        done = terminated or episode_steps + 1 == model.horizon
        after = model.observations[successor[drawn]]
        step = (observation, memory, action, model.reward[drawn], after, terminated, done)
        event = model.events[model.verdict[drawn]]
        memory = _learn_and_tally(tables, sizes, segment, tally, step, event)
        state = -1 if done else successor[drawn]
        episode_steps = 0 if done else episode_steps + 1
    position[0], position[1], position[2] = state, memory, episode_steps


@compiled
def _draw(probabilities: Floats, first: int, end: int, uniform: float) -> tuple[int, float]:
    """Draw an index from `first` up to `end` by its probability, using one uniform number.

    Returns:
        The index, and the rest of that number, rescaled so that it is uniform on [0, 1) again.
    """
    index = first
    while index + 1 < end and uniform >= probabilities[index] and probabilities[index + 1]:
        uniform -= probabilities[index]
        index += 1
    return index, uniform / probabilities[index]
