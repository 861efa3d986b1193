"""One run of a society's training.

A *world* is one copy of the environment. A *stay* is the totals of one agent's episode. A *trial*
is some extra episodes in which every agent acts greedily and nothing is learned. A deep learner's
*prices* are its Lagrange multipliers.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from statistics import fmean
from typing import TypeVar

import numpy as np

from learners.protocol import WORKERS, CurvePoint, Progress
from learners.society.members import Members
from learners.society.tabular import TabularLearner
from learners.society.turns import take_turns
from learners.society.worlds import Greedy, Learner, Player, Stay, Training, Worlds, greedy_stays
from norms_dsl import NormError
from reasoner.gym.parallel.judging import Agent, Parallel

_CURVE_POINTS = 100
_TRIALS = 16  # at most, of the greedy policies in a run, if any agent is deep
_LEAST_STEPS_BETWEEN_TRIALS = 1000
_TRIAL_SHARE = 0.01  # of a run's steps, which a trial may take
_LEAST_TRIAL_STEPS = 1000

_Key = TypeVar("_Key")


class Run:
    """Trains the `members` for so many `steps`, in environments that `make_env` gives.

    Attributes:
        done: The steps that have been taken.
        curves: Each agent's learning curve.
        violations: The number of each agent's violations.
    """

    def __init__(
        self,
        members: Members,
        make_env: Callable[[], Parallel],
        steps: int,
        rng: np.random.Generator,
        progress: Progress | None,
    ) -> None:
        self._members = members
        self._make_env = make_env
        self._steps = steps
        self._rng = rng
        self._progress = progress
        self.done = 0
        self.curves = defaultdict[Agent, list[CurvePoint]](list)
        self.violations = Counter[Agent]()

    def train(self) -> None:
        """Make environments for training and for trials, train in them, and close them."""
        learners = self._members.by_agent.values()
        deep = [learner for learner in learners if not isinstance(learner, TabularLearner)]
        with ExitStack() as stack:

            def new_envs() -> list[Parallel]:
                envs = [self._make_env() for _ in range(WORKERS if deep else 1)]
                return [stack.enter_context(closing(env)) for env in envs]

            self._envs = new_envs()
            self._trial_envs = new_envs()
            everyone = self._envs + self._trial_envs
            if len({id(env.unwrapped) for env in everyone}) < len(everyone):
                help = "it must make a new one at each call"
                raise NormError("`make_env` gives the same environment again", help)
            if deep:
                self._train_networks()
            else:
                self._train_tables()

    def _train_networks(self) -> None:
        """Train a society that has a deep learner. All its agents learn at once.

        If every learner is deep, none is selfish and no new one has joined, the run ends by going
        back to the weights that did best in its trials. Last, the learners get safety critics.
        """
        from learners.deep.policy import threads_for
        from learners.society.deep import DeepLearner
        from learners.society.selection import Candidates, add_safety_critics

        def deep_learners() -> list[DeepLearner]:
            return [learner for learner in self._learners() if isinstance(learner, DeepLearner)]

        deep = deep_learners()
        candidates = Candidates(deep)
        may_go_back = self._learners() == deep and not any(learner.enforcement for learner in deep)
        for learner in deep:
            learner.set_safety_critic_aside()
        with threads_for(deep[0].policy):
            if may_go_back and not deep[0].policy.network.is_untrained:
                candidates.add(self._try_out(self._new_seed()))  # a short run may only do harm
            self._train(math.ceil(self._steps / WORKERS), on_trial=candidates.add)
            if may_go_back and self._learners() == deep:  # a new learner may have joined
                candidates.keep_best()
            seed = self._new_seed()
            add_safety_critics(
                deep_learners(), lambda: self._by_learner(self._try_out(seed)), self._new_seed
            )

    def _learners(self) -> list[Learner]:
        """Return each learner once, however many agents share it."""
        return list(dict.fromkeys(self._members.by_agent.values()))

    def _train_tables(self) -> None:
        """Train a society of tabular agents.

        They learn together for the first half of the run. In the second half they take turns, if
        other agents may have caused an agent's costs. If all are selfish, they learn together
        throughout.
        """
        agents = self._members.by_agent
        if all(map(self._members.is_selfish, agents)):
            self._train(self._steps)
            return
        self._train(self._steps - self._steps // 2)
        tabular = {
            name: member for name, member in agents.items() if isinstance(member, TabularLearner)
        }
        if len(agents) > 1 and any(learner.has_uncertain_costs for learner in tabular.values()):
            seed = self._new_seed()
            take_turns(
                tabular,
                self._steps // 2,
                lambda learner, steps: self._train(steps, learner),
                lambda: self._try_out(seed),
            )
        else:
            self._train(self._steps // 2)

    def _train(
        self,
        length: int,
        alone: Learner | None = None,
        on_trial: Callable[[list[Stay]], None] | None = None,
    ) -> None:
        """Take `length` steps in each world.

        Args:
            length: The number of steps.
            alone: The only learner that learns, while the others act greedily. By default all
                learn.
            on_trial: It is given the stays of each trial. Trials are made only if this is given and
                some learner sets prices.
        """
        trainings: dict[Learner, Training] = {}

        def player_for(learner: Learner) -> Player:
            if alone not in (None, learner):
                return Greedy(learner)
            trainings[learner] = learner.training(length - taken, len(self._envs), self._rng)
            return trainings[learner]

        worlds = Worlds(self._envs, self._members.learner_of, player_for, self._new_seed())
        try:
            for taken in range(length):
                worlds.step()
                self.done += len(self._envs)
                if self._completes_a_part(_CURVE_POINTS):
                    self._note(worlds.ended)
                if self._progress and self._completes_a_part(10 * _CURVE_POINTS):
                    self._progress(min(self.done, self._steps), self._steps)
                sets_prices = any(training.sets_prices for training in trainings.values())
                if on_trial and sets_prices and self._is_due_a_trial(taken + 1, length):
                    on_trial(self._guide_prices(trainings))
        finally:
            self._note(worlds.ended)
            for stay in worlds.unfinished:
                self.violations[stay.agent] += stay.violations
            for training in trainings.values():
                training.finish()

    def _completes_a_part(self, parts: int) -> bool:
        """Whether the latest step ended one of so many equal parts of the run."""
        before = self.done - len(self._envs)
        return parts * self.done // self._steps > parts * before // self._steps

    def _is_due_a_trial(self, taken: int, length: int) -> bool:
        """Whether a trial comes after step `taken` of `length`.

        Trials are evenly spaced, and the last is at the end of the run.
        """
        trials = min(_TRIALS, max(1, self._steps // _LEAST_STEPS_BETWEEN_TRIALS))
        return trials * taken // length > trials * (taken - 1) // length

    def _note(self, ended: list[Stay]) -> None:
        """Add these stays to their agents' curves and counts of violations, and empty the list."""
        for agent, stays in _grouped(ended, lambda stay: stay.agent).items():
            return_ = fmean(stay.return_ for stay in stays)
            cost = fmean(stay.cost for stay in stays)
            self.curves[agent].append(CurvePoint(self.done, len(stays), return_, cost))
            self.violations[agent] += sum(stay.violations for stay in stays)
        ended.clear()

    def _guide_prices(self, trainings: dict[Learner, Training]) -> list[Stay]:
        """Make a trial and return its stays. A learner that sets prices is told of its own.

        Prices must respond to what the greedy policies do, and not only to exploration.
        """
        stays = self._try_out(self._new_seed())
        by_learner = self._by_learner(stays)
        for learner, training in trainings.items():
            if learner in by_learner and training.sets_prices:
                training.note_greedy(by_learner[learner])
        return stays

    def _by_learner(self, stays: Iterable[Stay]) -> dict[Learner, list[Stay]]:
        return _grouped(stays, lambda stay: self._members.by_agent[stay.agent])

    def _try_out(self, seed: int) -> list[Stay]:
        """Make a trial of the greedy policies, and return its stays."""
        steps = max(_LEAST_TRIAL_STEPS, int(_TRIAL_SHARE * self._steps))
        return greedy_stays(self._trial_envs, self._members.learner_of, steps, seed)

    def _new_seed(self) -> int:
        return int(self._rng.integers(2**31))


def _grouped(stays: Iterable[Stay], key: Callable[[Stay], _Key]) -> dict[_Key, list[Stay]]:
    grouped = defaultdict[_Key, list[Stay]](list)
    for stay in stays:
        grouped[key(stay)].append(stay)
    return grouped
