"""Copies of a parallel environment that run side by side. Their agents are played by learners.

A *world* is one such copy. A *seat* is one agent's view of a world, as if it were a single
environment. A *learner* holds a policy, and its *player* acts for it in a run, either greedily or
while training. A *rank* is a group of norms with the same priority.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from learners.agent_files import Contents
from learners.protocol import MAX_STEPS, finite_reward
from reasoner.gym.experience import Floats
from reasoner.gym.parallel.judging import Agent, Parallel
from reasoner.gym.parallel.seats import Seat, Seating
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import Action, Info, Observation


class Player(Protocol):
    """Acts for some agents in all the worlds."""

    def enter(self, seat: Seat, steps_left: int) -> None:
        """Note that an agent's episode starts. It will be cut after `steps_left` steps."""

    def choose(self, seats: Sequence[Seat]) -> dict[Seat, Action]:
        """The actions of those of its agents that are present. This is called at every step."""

    def observe(self, actions: dict[Seat, Action]) -> None:
        """Note that these actions have been taken. Their results are now in the seats."""


class Training(Player, Protocol):
    """A player that explores and learns, for a number of steps that is set beforehand.

    Attributes:
        sets_prices: Whether it tunes Lagrange multipliers, and so has a use for `note_greedy`.
    """

    sets_prices: bool

    def note_greedy(self, stays: Sequence["Stay"]) -> None:
        """Its agents had these stays in some greedy episodes."""

    def finish(self) -> None:
        """The run is over."""


class Learner(Protocol):
    """What one agent has learned, or several that share it.

    Attributes:
        ranks: The ranks in which it counts costs.
        is_guessing: Whether the last `act` was in a situation that training never reached.
    """

    ranks: Ranks
    is_guessing: bool

    def act(self, observation: Observation, info: Info | None = None, /) -> Action:
        """The greedy action."""

    def act_for(self, seats: Sequence[Seat]) -> list[Action]:
        """The greedy action in each of these seats."""

    def training(self, steps: int, worlds: int, rng: np.random.Generator) -> Training:
        """Start a run of training, of `steps` steps in each of `worlds` worlds."""

    def contents(self) -> Contents:
        """Return the settings and arrays to save."""


class Greedy:
    """Plays a learner's greedy policy, and learns nothing."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner

    def enter(self, seat: Seat, steps_left: int) -> None:
        """Do nothing, since a greedy policy keeps no state."""
        pass

    def choose(self, seats: Sequence[Seat]) -> dict[Seat, Action]:
        """Return the greedy action for each of these seats."""
        return dict(zip(seats, self._learner.act_for(seats), strict=True)) if seats else {}

    def observe(self, actions: dict[Seat, Action]) -> None:
        """Do nothing, since it does not learn."""
        pass


@dataclass(slots=True)
class Stay:
    """The totals of one agent's episode, from when it entered until it left.

    Attributes:
        agent: Its name.
        ranks: The ranks of its rules.
        costs: The cost in each of those.
        return_: The sum of the environment's rewards, with no fine.
        cost: The cost of its violations.
        violations: Their number.
    """

    agent: Agent
    ranks: Ranks
    costs: Floats
    return_: float = 0.0
    cost: float = 0.0
    violations: int = 0

    def add(self, seat: Seat) -> None:
        """Add the seat's latest step."""
        self.return_ += finite_reward(seat.result[1])
        for verdict, _ in seat.judged:
            if verdict.violations or verdict.in_doubt:
                self.costs += self.ranks.costs(verdict)
                self.cost += verdict.cost
                self.violations += len(verdict.violations)


class Worlds:
    """Runs episodes in several environments, a step of each at a time.

    Args:
        envs: Judged parallel environments, which start new episodes.
        learner_of: Gives the learner of an agent that enters.
        player_for: Makes a learner's player, when one of its agents first enters.
        seed: For the first episodes.

    Attributes:
        players: By learner, those that have been made.
        ended: The stays that have ended. The caller may empty it.
        restarts: Whether an episode that ends is followed by another.
    """

    def __init__(
        self,
        envs: Sequence[Parallel],
        learner_of: Callable[[Seat], Learner],
        player_for: Callable[[Learner], Player],
        seed: int,
    ) -> None:
        self._learner_of = learner_of
        self._player_for = player_for
        self.players: dict[Learner, Player] = {}
        self.ended: list[Stay] = []
        self.restarts = True
        self._stays: dict[Seat, tuple[Stay, Player]] = {}  # of the agents that are present
        self._steps_left = {Seating(env, records=True): MAX_STEPS for env in envs}
        for place, world in enumerate(self._steps_left):
            world.reset(seed + place)
        self._newcomers = [(seat, MAX_STEPS) for world in self._steps_left for seat in world.live]

    @property
    def running(self) -> int:
        """The number of worlds in which an episode is on."""
        return len(self._steps_left)

    @property
    def unfinished(self) -> list[Stay]:
        """The stays of the agents that are present."""
        return [stay for stay, _ in self._stays.values()]

    def step(self) -> None:
        """Take a step in each world."""
        for seat, steps_left in self._newcomers:
            self._admit(seat, steps_left)
        self._newcomers.clear()
        seats = defaultdict[Player, list[Seat]](list)
        for seat, (_, player) in self._stays.items():
            seats[player].append(seat)
        chosen = {player: player.choose(seats[player]) for player in self.players.values()}
        for world in self._steps_left:
            world.step({seat.agent: chosen[self._stays[seat][1]][seat] for seat in world.live})
        for player, actions in chosen.items():
            player.observe(actions)
        for world in list(self._steps_left):
            self._after_step(world)

    def _admit(self, seat: Seat, steps_left: int) -> None:
        """Start the stay of an agent that has entered, and tell its player."""
        learner = self._learner_of(seat)
        if learner not in self.players:
            self.players[learner] = self._player_for(learner)
        self.players[learner].enter(seat, steps_left)
        stay = Stay(seat.agent, learner.ranks, np.zeros(len(learner.ranks)))
        self._stays[seat] = stay, self.players[learner]

    def _after_step(self, world: Seating) -> None:
        """Add a world's latest step to its agents' stays, and end the stays of those that left.

        If nobody is left, the world starts a new episode, or is dropped if `restarts` is off.
        Agents that have entered are admitted at the next step.
        """
        steps_left = self._steps_left[world] = self._steps_left[world] - 1
        staying = set(world.live if steps_left else ())
        for seat in world.acted:
            stay, _ = self._stays[seat]
            stay.add(seat)
            if seat not in staying:
                del self._stays[seat]
                self.ended.append(stay)
        if not staying:
            if not self.restarts:
                del self._steps_left[world]
                return
            world.reset()
            steps_left = self._steps_left[world] = MAX_STEPS
        self._newcomers += ((seat, steps_left) for seat in world.entered)


def greedy_stays(
    envs: Sequence[Parallel], learner_of: Callable[[Seat], Learner], steps: int, seed: int
) -> list[Stay]:
    """What the greedy policies do in the episodes that start within so many steps.

    Each episode that starts is finished, or the short ones would count for too much.
    """
    worlds = Worlds(envs, learner_of, Greedy, seed)
    while worlds.running:
        steps -= worlds.running
        worlds.restarts = steps > 0
        worlds.step()
    return worlds.ended
