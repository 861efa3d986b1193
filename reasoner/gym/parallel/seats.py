"""One agent's view of a PettingZoo parallel environment, as a Gymnasium environment: its *seat*.

Wrappers, learners and evidence are written for one agent. Seats let them serve many: a `Seating`
takes the joint step first, and each seat then replays its agent's part of it.
"""

from collections.abc import Mapping

from norms_dsl import NormError
from reasoner.gym.parallel.judging import Agent, JointStart, JointStep, Parallel, parallel_judge
from reasoner.gym.wrapper import (
    Action,
    Info,
    Judged,
    Observation,
    SingleNormWrapper,
    Start,
    Step,
    Wrapper,
)


class Seat(Wrapper):
    """Replays one agent's results. It wraps that agent's `NormWrapper`, but never steps it.

    Attributes:
        agent: The agent's name.
        norms: Its `NormWrapper`.
        observation: Its latest observation.
        info: The `info` that came with that.
        result: Its part of the latest joint step in which it acted.
        judged: The verdicts and traces from that joint step, if its `Seating` records them.
    """

    observation: Observation
    result: Step

    def __init__(self, env: Parallel, agent: Agent, norms: SingleNormWrapper) -> None:
        super().__init__(norms)
        self.agent = agent
        self.norms = norms
        self.judged: list[Judged] = []
        self.info: Info = {}
        self.observation_space = env.observation_space(agent)
        self.action_space = env.action_space(agent)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        """Return the agent's latest observation and `info`, without resetting anything."""
        return self.observation, self.info

    def step(self, action: Action) -> Step:
        """Return the agent's part of the joint step already taken. `action` is ignored.

        If the judge is recording, the verdicts of that step are added to its record.
        """
        if self.norms.record is not None:
            self.norms.record += self.judged
        return self.result


class Seating:
    """Steps a judged parallel environment, and hands each agent's results to its seat.

    Args:
        env: The environment.
        records: Whether seats keep their `judged` steps, as learners and evidence need.

    Attributes:
        live: The seats of the agents that are to act. An episode is over when there are none.
        acted: Those of the agents that acted in the latest step.
        entered: Those of the agents that entered at the latest reset or step.
    """

    def __init__(self, env: Parallel, records: bool = False) -> None:
        self.env = env
        self._judge = parallel_judge(env)
        self._records = records
        self._seats: dict[Agent, Seat] = {}
        self.live: list[Seat] = []
        self.acted: list[Seat] = []
        self.entered: list[Seat] = []

    def seat(self, agent: Agent) -> Seat:
        """Return this agent's seat, making it on first use."""
        if agent not in self._seats:
            self._seats[agent] = Seat(self.env, agent, self._judge.norms_of(agent))
        return self._seats[agent]

    def reset(self, seed: int | None = None, options: Info | None = None) -> JointStart:
        """Reset the environment, and give each agent's seat its first observation."""
        start: JointStart = self.env.reset(seed=seed, options=options)
        self.live, self.acted = [], []
        self._admit(*start)
        if not self.live:
            raise NormError("the environment has no `agents` after its `reset`")
        return start

    def step(self, actions: Mapping[Agent, Action]) -> JointStep:
        """Make a joint step, with an action for each agent that is `live`."""
        self.acted, self.live = self.live, []
        if self._records:
            for seat in self.acted:
                seat.norms.record = seat.judged = []
        step: JointStep = self.env.step(dict(actions))
        observations, rewards, terminated, truncated, infos = step
        staying = set(self.env.agents)
        for seat in self.acted:
            agent = seat.agent
            if self._records:
                seat.norms.record = None
            is_truncated = bool(truncated[agent])
            is_terminated = bool(terminated[agent]) or not (is_truncated or agent in staying)
            seat.observation, seat.info = observations[agent], infos[agent]
            seat.result = seat.observation, rewards[agent], is_terminated, is_truncated, seat.info
            if not (is_terminated or is_truncated):
                self.live.append(seat)
            elif agent in staying:
                help = "take an agent out of `agents` at the step that terminates or truncates it"
                raise NormError(f"the episode of `{agent}` has ended, but it has not left", help)
        self._admit(observations, infos)
        return step

    def _admit(
        self, observations: Mapping[Agent, Observation], infos: Mapping[Agent, Info]
    ) -> None:
        """Add the agents that have just entered to `live`, with their first observations."""
        present = {seat.agent for seat in self.live}
        self.entered = [self.seat(agent) for agent in self.env.agents if agent not in present]
        for seat in self.entered:
            seat.observation, seat.info = observations[seat.agent], infos[seat.agent]
        self.live += self.entered
