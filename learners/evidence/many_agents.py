"""Evaluating the policies of many agents in a PettingZoo parallel environment.

A seat is one agent's view of the shared environment, with its own observations and verdicts.
"""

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
# Where agents' episodes end in different ways, the joint episode takes the one listed last.
_ENDS: tuple[End, ...] = ("terminated", "truncated", "cut")


def policies_of(given: object) -> PolicyOf:
    """Return a function from a seat to its policy, given a society, a mapping or one policy."""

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
    """An agent under evaluation, with its policy and the `tally` of its own turns."""

    def __init__(self, seat: Seat, given: object, seed: int) -> None:
        env_of(given, seat)  # raises unless the rules remember what they did in training
        if hasattr(given, "reseed"):  # it follows its episode, and may serve several agents
            given = copy(given)
            given.reseed(seed + zlib.crc32(ascii(seat.agent).encode()))
        self._seat, self._given = seat, given
        policy = as_policy(given)
        self._act = getattr(policy, "act_quietly", policy.act)
        self.tally = Tally(seat.norms.norms, getattr(given, "budget", 0))

    def act(self) -> Action:
        """Choose the agent's next action, and keep what `turn` will need."""
        info = self._seat.info
        self._observation = deepcopy(self._seat.observation)
        self._action = plain_action(self._act(self._seat.observation, info))
        self._history = info.get("memory")
        self.is_guess = getattr(self._given, "is_guessing", False)
        return self._action

    def turn(self, episode: int, step: int, is_at_limit: bool) -> Turn:
        """Return the turn of the agent's last action, once the environment has stepped."""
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
    """Evaluate the agents together and each by itself. The rest is as for `evaluate`."""
    check_episodes(episodes)
    if env is None:
        raise NormError("these policies need an environment to be run in", "pass `env=`")
    seating = Seating(env, records=True)
    limit = max_steps or MAX_STEPS
    subjects: dict[Agent, _Subject] = {}
    together = Tally(norms=())
    over_budget = 0

    @cache
    def subject_at(seat: Seat) -> _Subject:
        """Return the subject in this seat, which is made when its agent first appears."""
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
    """Picks at random among the actions that the mask allows."""

    def __init__(self, seat: Seat) -> None:
        self._space = deepcopy(seat.action_space)
        self._space.seed(zlib.crc32(ascii(seat.agent).encode()))

    def act(self, observation: Observation, info: Info | None = None, /) -> Action:
        return random_action(self._space, (info or {}).get("action_mask"))


def joint_idleness(returns: Sequence[float], env: Parallel, seed: int) -> Idleness | None:
    """Compare the agents' summed returns with those of random agents.

    Returns the figures if the agents do no better, and so may have learned to do nothing; else
    None.
    """
    at_random = evaluate_many(_RandomPolicy, env, _RANDOM_EPISODES, seed, None)
    return find_idleness(returns, at_random.returns, None, lambda: None)
