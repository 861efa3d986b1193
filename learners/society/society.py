"""Many agents that learn together, each under its own judge.

A *seat* is one agent's view of a parallel environment. The *listed* agents are those that the
environment names in advance; some environments list none, and make agents as they go.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Self

import numpy as np

from learners.agent_files import FILE, reading_agent, write_agent
from learners.enforcement import Enforcement
from learners.protocol import CurvePoint, Progress, checked_seed, checked_steps
from learners.society.members import Members
from learners.society.run import Run
from learners.society.worlds import Learner
from norms_dsl import NormError
from reasoner.errors import UnknownNameError
from reasoner.gym.parallel.judging import Agent, Parallel, listed_agents, with_mask
from reasoner.gym.parallel.seats import Seat, Seating
from reasoner.gym.wrapper import Action, Info, Observation
from reasoner.io.files import StrPath


class Society:
    """A learner for each agent of a PettingZoo parallel environment.

    An agent with discrete observations and actions gets tables, as a `NormativeAgent` has. Any
    other gets a network, as a `DeepNormativeAgent` has, and shares it with those that have the same
    spaces, rules and motives. An agent puts its norms first, unless it is selfish.

    Args:
        make_env: Gives a new parallel environment under a `NormWrapper`.
        seed: The same seed gives the same society.
        selfish: The agents that mind only their reward and their fines; or True for all.
        fine: The reward that a selfish agent loses for each unit of cost that is detected.
        detection: The chance that a violation is detected.

    Attributes:
        env: An environment of its own, in which `evaluate` runs it.
        curves: By agent, the mean return and cost of its training episodes, as it went.
        steps: The joint steps of its training, since it was made or loaded.
        violations: By agent, the violations in those.

    Raises:
        NormError: If a setting is out of range, or no learner can take an agent's spaces.
    """

    def __init__(
        self,
        make_env: Callable[[], Parallel],
        seed: int | None = None,
        selfish: Collection[Agent] | bool = (),
        fine: float = 0,
        detection: float = 1,
    ) -> None:
        if not callable(make_env):
            help = "give a function that makes one, since agents may train in several at once"
            raise NormError(f"`make_env` is a `{type(make_env).__name__}`, not a function", help)
        enforcement = Enforcement.checked(fine, detection)
        if fine and not selfish:
            help = "name them with `selfish`; the others keep the norms whatever the fine is"
            raise NormError("a fine is for selfish agents, and there are none", help)
        self._start(make_env, seed)
        self._members = Members(self._checked_names(selfish), enforcement, self._new_seed)
        self._meet_listed_agents()

    def _start(self, make_env: Callable[[], Parallel], seed: int | None) -> None:
        """Set up all but the members, for a new society or a loaded one."""
        self._make_env = make_env
        self.env = make_env()
        self._seating = Seating(self.env)
        self._rng = np.random.default_rng(checked_seed(seed))
        self.curves: dict[Agent, list[CurvePoint]] = {}
        self.steps = 0
        self.violations = Counter[Agent]()
        self._has_warned = False

    def _checked_names(self, selfish: Collection[Agent] | bool) -> set[str] | bool:
        """Return the selfish agents' names as text, checked against the listed agents."""
        if isinstance(selfish, bool):
            return selfish
        if not isinstance(selfish, Iterable):
            help = "give a list of the selfish agents, or True for all"
            raise NormError(f"`selfish` is a `{type(selfish).__name__}`, not a list", help)
        names = {selfish} if isinstance(selfish, str) else set(map(str, selfish))
        if listed := listed_agents(self.env):
            _require_among(names, listed)
        return names

    def _meet_listed_agents(self) -> None:
        """Make or restore the learner of each listed agent."""
        for agent in listed_agents(self.env):
            self._members.learner_of(self._seating.seat(agent))

    def _new_seed(self) -> int:
        return int(self._rng.integers(2**31))

    def is_selfish(self, agent: Agent) -> bool:
        """Whether this agent minds only its reward and its fines.

        Args:
            agent: The agent's name in the environment.

        Returns:
            True if all the agents are selfish, or this one was named as selfish.
        """
        return self._members.is_selfish(agent)

    def policy_of(self, seat: Seat) -> Learner:
        """The learner of a seat's agent. `evaluate` asks for this.

        Args:
            seat: One agent's view of the parallel environment.

        Returns:
            That agent's learner, which is made or restored on first use.
        """
        return self._members.learner_of(seat)

    def learn(self, steps: int, progress: Progress | None = None) -> Self:
        """Train all the agents together. Calling it again goes on from there.

        It also tries out the greedy policies, in further episodes that are not counted.

        Args:
            steps: The joint steps to train for. If any agent is deep, they are rounded up to a
                multiple of 16.
            progress: It is called as `progress(done, steps)` along the way.

        Returns:
            The society.

        Raises:
            NormError: If `steps` is not a whole number from 1, `make_env` does not make a new
                environment at each call, or an agent that was named as selfish never appears.
        """
        steps = checked_steps(steps)
        if progress is not None and not callable(progress):
            raise NormError(f"`progress` is a `{type(progress).__name__}`, not a function")
        if not listed_agents(self.env):  # the first agents show which learners are needed
            self._seating.reset(self._new_seed())
            for seat in self._seating.live:
                self._members.learner_of(seat)
        run = Run(self._members, self._make_env, steps, self._rng, progress)
        try:
            run.train()
        finally:
            for agent, curve in run.curves.items():
                points = (point._replace(step=self.steps + point.step) for point in curve)
                self.curves.setdefault(agent, []).extend(points)
            self.steps += run.done
            self.violations.update(run.violations)
        selfish = self._members.selfish
        if not isinstance(selfish, bool):  # agents that are not listed can only be checked now
            unmet = [name for name in selfish if not self._members.knows(name)]
            _require_among(unmet, list(self.curves))
        return self

    def act(
        self, observations: Mapping[Agent, Observation], infos: Mapping[Agent, Info] | None = None
    ) -> dict[Agent, Action]:
        """Return each agent's greedy action.

        It warns, once, if a tabular agent gets an observation that it never had in training.

        Args:
            observations: By agent, as `reset` or `step` gave them.
            infos: Those that came with them. They are needed under rules with a history, and for
                action masks. With them, an agent that has just left gets no action.

        Returns:
            An action for each agent, for the environment's `step`.

        Raises:
            NormError: If an agent needs its `info`, and has none.
        """
        for name, given in (("observations", observations), ("infos", infos or {})):
            if not isinstance(given, Mapping):
                help = "give the one from `reset` or `step`, which has an entry for each agent"
                raise NormError(f"`{name}` is a `{type(given).__name__}`, not a dictionary", help)
        actions = {}
        for agent, observation in observations.items():
            info = (infos or {}).get(agent, {})
            if info.get("has_left") or not self._is_agent(agent):
                continue
            learner = self._members.learner_of(self._seating.seat(agent))
            info = with_mask(info, observation)
            if "action_mask" not in info and self._members.has_masks(agent):
                message = f"`{agent}` was trained with an action mask, and is given none"
                raise NormError(message, "pass the `infos` that came with the observations")
            actions[agent] = learner.act(observation, info)
            if learner.is_guessing and not self._has_warned:
                self._has_warned = True
                message = f"training never took `{agent}` to the observation {observation}"
                warnings.warn(f"{message}, so it does what was safest elsewhere", stacklevel=2)
        return actions

    def _is_agent(self, name: Agent) -> bool:
        """Whether this key of the observations is an agent, and not an extra such as `common`."""
        return name in self._members.by_agent or not listed_agents(self.env)

    def save(self, folder: StrPath) -> None:
        """Write every agent to `agent.npz`. The rules are not saved.

        Args:
            folder: The folder for that file. It is made if it does not exist.
        """
        write_agent(folder, *self._members.contents())

    @classmethod
    def load(
        cls, folder: StrPath, make_env: Callable[[], Parallel] | Parallel, seed: int | None = None
    ) -> Self:
        """Load a society that `save` wrote.

        Args:
            folder: As it was given to `save`.
            make_env: It makes judged environments with the agents and spaces of training. To act,
                one environment will do.
            seed: For any further training.

        Returns:
            The society, ready to act or to train further.

        Raises:
            NormError: If the file is damaged, or does not fit the environment.
        """
        society = cls.__new__(cls)
        society._start(make_env if callable(make_env) else lambda: make_env, seed)
        with reading_agent(folder, "society") as (settings, arrays):
            path = Path(folder, FILE)
            society._members = Members.restored(settings, arrays, path, society._new_seed)
        for agent in listed_agents(society.env):
            if not society._members.is_welcome(society._seating.seat(agent)):
                raise NormError(f"the society in `{path}` has no agent `{agent}`")
        society._meet_listed_agents()
        return society


def _require_among(names: Collection[str], agents: Collection[Agent]) -> None:
    """Raise `UnknownNameError` if any of `names` is not the name of one of `agents`."""
    known = list(map(str, agents))
    if strays := set(names).difference(known):
        raise UnknownNameError.among(min(strays), "agent", known)
