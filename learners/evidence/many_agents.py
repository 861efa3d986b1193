"""Greedy episodes of many agents, in a PettingZoo parallel environment."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import cache

from learners.evidence.episodes import (
    End,
    Evaluation,
    Tally,
    Turn,
    check_episodes,
    end_of,
    plain_action,
)
from learners.idleness import Idleness, find_idleness, random_action
from learners.protocol import MAX_STEPS, as_policy, env_of, finite_reward
from norms_dsl import NormError
from reasoner.gym.parallel.judging import Agent, Parallel
from reasoner.gym.parallel.seats import Seat, Seating
from reasoner.gym.wrapper import Action, Info, Observation

PolicyOf = Callable[[Seat], object]  # gives anything that `evaluate` takes for one agent

_RANDOM_EPISODES = 30
_ENDS: tuple[End, ...] = ("terminated", "truncated", "cut")  # an episode has its agents' last one


def policies_of(given: object) -> PolicyOf:
    """Each agent's policy, from a society, a mapping from agents, or one policy for all."""

    def policy_of(seat: Seat) -> object:
        if hasattr(given, "policy_of"):
            return given.policy_of(seat)
        if not isinstance(given, Mapping):
            return given
        if seat.agent not in given:
            raise NormError(f"there is no policy for the agent `{seat.agent}`")
        return given[seat.agent]

    return policy_of


class _Subject:
    """An agent under evaluation: its policy, and its `tally`."""

    def __init__(self, seat: Seat, given: object, seed: int) -> None:
        env_of(given, seat)  # its rules must remember what it was trained on
        if hasattr(given, "reseed"):  # it follows its episode, and may serve several agents
            given = copy(given)
            given.reseed(seed + zlib.crc32(ascii(seat.agent).encode()))
        self._seat, self._given, policy = seat, given, as_policy(given)
        self._act = getattr(policy, "act_quietly", policy.act)
        self.tally = Tally(seat.norms.norms, getattr(given, "budget", 0))

    def act(self) -> Action:
        """Choose its next action."""
        self._observation, info = deepcopy(self._seat.observation), self._seat.info
        self._action = plain_action(self._act(self._seat.observation, info))
        self._history, self.is_guess = (
            info.get("memory"),
            getattr(self._given, "is_guessing", False),
        )
        return self._action

    def turn(self, episode: int, step: int, is_at_limit: bool) -> Turn:
        """What came of that action."""
        observation, reward, terminated, truncated, _ = self._seat.result
        if terminated or truncated:
            self._seat.norms.check_end(terminated)
        return Turn(
            episode=episode,
            step=step,
            observation=self._observation,
            action=self._action,
            next_observation=observation,
            reward=finite_reward(reward),
            judged=self._seat.judged,
            end=end_of(terminated, truncated, is_at_limit),
            history=self._history,
            state=None,
        )


def evaluate_many(
    policy_of: PolicyOf, env: Parallel | None, episodes: int, seed: int, max_steps: int | None
) -> Evaluation:
    """What the agents did together, and what each did. The arguments are those of `evaluate`."""
    check_episodes(episodes)
    if env is None:
        raise NormError("these policies need an environment to be run in", "pass `env=`")
    seating, limit = Seating(env, records=True), max_steps or MAX_STEPS
    subjects: dict[Agent, _Subject] = {}
    together, over_budget = Tally(()), 0

    @cache
    def subject_at(seat: Seat) -> _Subject:
        subjects[seat.agent] = _Subject(seat, policy_of(seat), seed)
        return subjects[seat.agent]

    for episode in range(1, episodes + 1):
        seating.reset(seed if episode == 1 else None)
        ends: dict[_Subject, End] = {}
        for step in range(1, limit + 1):
            seating.step({seat.agent: subject_at(seat).act() for seat in seating.live})
            for subject in map(subject_at, seating.acted):
                turn = subject.turn(episode, step, step == limit)
                subject.tally.add(turn, subject.is_guess)
                together.add(turn, subject.is_guess)
                if turn.end:
                    ends[subject] = turn.end
            if not seating.live:
                break
        over_budget += any(subject.tally.is_over_budget for subject in ends)
        for subject, end in ends.items():
            subject.tally.end_episode(end)
        together.end_episode("cut" if seating.live else max(ends.values(), key=_ENDS.index))

    by_agent = {agent: subject.tally.evaluation() for agent, subject in subjects.items()}
    norms = dict.fromkeys(name for agent in subjects for name in seating.seat(agent).norms.norms)
    tested = {
        name
        for agent, own in by_agent.items()
        for name in set(seating.seat(agent).norms.norms).difference(own.never_active)
    }
    return replace(
        together.evaluation(),
        path=[],
        over_budget=over_budget,
        never_active=[name for name in norms if name not in tested],
        by_agent=by_agent,
    )


class _RandomPolicy:
    """Picks among the open actions at random."""

    def __init__(self, seat: Seat) -> None:
        self._space = deepcopy(seat.action_space)
        self._space.seed(zlib.crc32(ascii(seat.agent).encode()))

    def act(self, observation: Observation, info: Info | None = None, /) -> Action:
        return random_action(self._space, (info or {}).get("action_mask"))


def joint_idleness(returns: Sequence[float], env: Parallel, seed: int) -> Idleness | None:
    """The figures, if these returns of all agents together are no better than random ones'."""
    at_random = evaluate_many(_RandomPolicy, env, _RANDOM_EPISODES, seed, None)
    return find_idleness(returns, at_random.returns, None, lambda: None)
