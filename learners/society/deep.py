"""The deep learner, for a team of agents that share its weights.

A *seat* is one agent's view of a parallel environment, as if it were a single one. A *stay* is the
totals of one agent's episode. A *rank* is a group of norms with the same priority, and its *price*
is its Lagrange multiplier. The methods here follow the protocols in `learners.society.worlds`.
"""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from learners.agent_files import Contents, under_prefix, with_prefix
from learners.deep import storage
from learners.deep.policy import DeepPolicy, seeded_torch
from learners.deep.rollouts import RolloutBuffer, Worker
from learners.deep.training import ROLLOUT_LENGTH, Trainer, rollout_lengths
from learners.enforcement import Enforcement
from learners.protocol import DISCOUNT, WORKERS
from learners.society.fines import Fined
from learners.society.replay import Replay
from learners.society.safety_critic import SafetyCritic, suits_a_safety_critic
from learners.society.worlds import Stay
from reasoner.gym.multipliers import Multipliers
from reasoner.gym.parallel.seats import Seat
from reasoner.gym.ranks import Ranks
from reasoner.gym.wrapper import Action, Info, Mask, Observation

_SHORTEST_ROLLOUT = 16
# What follows an agent's action soon depends more on the others' random choices than on that
# action. So its advantages look only a few steps ahead, and trust the critic for the rest. The
# critic must then keep up with the others as they learn, and so there are more epochs.
_GAE_LAMBDA = 0.5
_EPOCHS = 16


class DeepLearner:
    """A network that any number of agents use. It learns from the steps of them all.

    Args:
        seat: The seat of any one of the agents.
        enforcement: If they are selfish, how they are fined.
        policy: The network.
        pricing: The state of its multipliers, if it has been trained.

    Attributes:
        safety_critic: If there is one, the greedy policy takes no action that it rules out.
        replay: The steps from which a safety critic can learn, if the team can use one.
    """

    is_guessing = False

    def __init__(
        self,
        seat: Seat,
        enforcement: Enforcement | None,
        policy: DeepPolicy,
        pricing: dict[str, list[float]],
    ) -> None:
        self.enforcement = enforcement
        self.policy = policy
        self.pricing = pricing
        self.ranks = Ranks.of(seat.norms.judge)
        self.judge = seat.norms.judge
        self.safety_critic: SafetyCritic | None = None
        self._earlier_critic: SafetyCritic | None = None  # it is not used during training
        can_use_critic = enforcement is None and suits_a_safety_critic(seat, policy)
        self.replay = Replay() if can_use_critic else None

    @classmethod
    def new(cls, seat: Seat, enforcement: Enforcement | None, seed: int) -> Self:
        """A learner that has not been trained."""
        ranks = len(Ranks.of(seat.norms.judge))
        return cls(seat, enforcement, DeepPolicy(seat, seat.norms.episodes, ranks, seed), {})

    @classmethod
    def restored(cls, seat: Seat, enforcement: Enforcement | None, contents: Contents) -> Self:
        """The learner that has these `contents`."""
        weights = under_prefix("policy/", contents.arrays)
        saved = storage.restored(contents.settings, weights, seat, encoder=None, device="cpu")
        learner = cls(seat, enforcement, saved.policy, saved.pricing)
        if weights := under_prefix("safety_critic/", contents.arrays):
            with seeded_torch(0):
                learner.safety_critic = SafetyCritic(saved.policy)
            storage.set_weights(learner.safety_critic, weights)
        return learner

    def contents(self) -> Contents:
        """Return the settings and arrays to save."""
        settings, weights = storage.contents(storage.Saved(self.policy, DISCOUNT, self.pricing))
        arrays = dict(with_prefix("policy/", weights))
        if self.safety_critic is not None:
            arrays.update(with_prefix("safety_critic/", storage.weights_of(self.safety_critic)))
        return Contents(settings, arrays)

    def act(self, observation: Observation, info: Info | None = None, /) -> Action:
        """Return the greedy action for one observation."""
        info = info or {}
        (mask,) = self._masks([observation], [info])
        return self.policy.act(observation, info, mask)

    def act_for(self, seats: Sequence[Seat]) -> list[Action]:
        """Return the greedy action in each of these seats, from one pass of the network."""
        observations = [seat.observation for seat in seats]
        infos = [seat.info for seat in seats]
        return self.policy.choose(observations, infos, self._masks(observations, infos)).actions

    def _masks(self, observations: Sequence[Observation], infos: Sequence[Info]) -> list[Mask]:
        """Return the environment's action masks, less what the safety critic rules out."""
        masks = [info.get("action_mask") for info in infos]
        if self.safety_critic is None:
            return masks
        rows = self.policy.observations.rows(observations, infos)
        is_open = self.policy.distribution.offsets(masks) == 0
        return list(self.safety_critic.allowed(rows, is_open))

    def set_safety_critic_aside(self) -> None:
        """Act with no safety critic, so that trials show the policy's own mistakes."""
        self._earlier_critic = self.safety_critic or self._earlier_critic
        self.safety_critic = None

    @property
    def could_use_a_safety_critic(self) -> bool:
        """Whether it can use a safety critic, and has one or has costs for one to learn from."""
        if self.replay is None:
            return False
        return self._earlier_critic is not None or self.replay.has_costs

    def use_safety_critic(self, seed: int) -> None:
        """Use a safety critic from now on: a new one, unless the earlier one knows more.

        It does if the replay has no costs or far fewer steps, as in a short run after loading.
        """
        assert self.replay is not None
        earlier = self._earlier_critic
        if earlier and (not self.replay.has_costs or 2 * len(self.replay) < earlier.steps_learned):
            self.safety_critic = earlier
            return
        with seeded_torch(seed):
            critic = SafetyCritic(self.policy)
            critic.fit(self.replay.steps(), self.policy)
        self.safety_critic = critic

    def training(self, steps: int, worlds: int, rng: np.random.Generator) -> "_Training":
        """Start a run of this many steps in each world."""
        return _Training(self, steps, rng)


class _Training:
    """A run of `DeepNormativeAgent`'s trainer, with a worker for each seat.

    Each worker has a *place*, its column in the rollout. When an agent leaves, its place is free
    for the next one that enters.
    """

    _trainer: Trainer  # it is made at the first step, when the size of the team is known

    def __init__(self, learner: DeepLearner, steps: int, rng: np.random.Generator) -> None:
        self._learner = learner
        self._steps = steps
        self._rng = rng
        self.sets_prices = learner.enforcement is None
        self._ranks = learner.policy.ranks_under(learner.judge)
        # A small risk that was accepted for each agent would add up over the whole society.
        self._multipliers = Multipliers(
            self._ranks, envs=0, discount=DISCOUNT, explores=True, is_strict=True
        )
        if learner.pricing:
            self._multipliers.restore(learner.pricing)
        self._workers: list[Worker] = []  # by place
        self._places: dict[Seat, int] = {}  # of the seats whose agents are present
        self._free_places: list[int] = []
        self._lengths: list[int] = []  # of the run's rollouts
        self._buffer: RolloutBuffer | None = None
        self._rounds_done = 0

    def enter(self, seat: Seat, steps_left: int) -> None:
        """Give an agent whose episode starts a new worker, in a free place or a new one."""
        enforcement = self._learner.enforcement
        worker = Worker(Fined(seat, enforcement, self._rng) if enforcement else seat, self._ranks)
        worker.reset(longest=steps_left)
        if self._free_places:
            self._places[seat] = self._free_places.pop()
            self._workers[self._places[seat]] = worker
            return
        self._places[seat] = len(self._workers)
        self._workers.append(worker)
        self._multipliers.experience.add_env()
        if self._buffer:
            self._buffer.add_place()

    def _plan(self) -> None:
        """Divide the run into rollouts, and make the trainer.

        A larger team has shorter rollouts, so that an update takes about as many steps in all.
        """
        length = max(
            _SHORTEST_ROLLOUT, ROLLOUT_LENGTH * WORKERS // max(WORKERS, len(self._workers))
        )
        rounds = math.ceil(self._steps / length)
        policy = self._learner.policy
        self._lengths = rollout_lengths(self._steps, rounds)
        self._trainer = Trainer(
            policy, self._multipliers, rounds, DISCOUNT, self.sets_prices, _EPOCHS, _GAE_LAMBDA
        )

    def choose(self, seats: Sequence[Seat]) -> dict[Seat, Action]:
        """Sample an action for each seat, and begin a new rollout if none is under way."""
        if not self._lengths:
            self._plan()
        if self._buffer is None:
            length = self._lengths[self._rounds_done]
            self._buffer = RolloutBuffer(self._learner.policy, length, len(self._workers))
        seats = sorted(seats, key=self._places.__getitem__)
        workers = [self._workers[self._places[seat]] for seat in seats]
        return dict(zip(seats, self._buffer.choose(workers, self._rng), strict=True))

    def observe(self, actions: dict[Seat, Action]) -> None:
        """Record the results of these actions, and update the policy if the rollout is full."""
        assert self._buffer is not None
        for seat, action in actions.items():
            place = self._places[seat]
            if self._buffer.step(place, self._workers[place], action):
                self._free_places.append(self._places.pop(seat))
        if not self._buffer.is_full:
            return
        if not self._buffer.is_empty:
            rollout = self._buffer.rollout()
            if self._learner.replay is not None:
                self._learner.replay.add(rollout)
            with seeded_torch(int(self._rng.integers(2**31))):
                self._trainer.learn_from(rollout, self._rounds_done)
            self._learner.pricing = self._multipliers.state()
        self._buffer = None
        self._rounds_done += 1

    def note_greedy(self, stays: Sequence[Stay]) -> None:
        """Pass the returns and costs of greedy episodes to the trainer, to guide its prices."""
        costs = [stay.costs[: len(self._ranks)] for stay in stays]
        self._trainer.note_greedy([stay.return_ for stay in stays], costs)

    def finish(self) -> None:
        pass
