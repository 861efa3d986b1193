"""`Population`: a game, a network and a mix of agents, ready to simulate.

In each step of a run, every agent that has a neighbour meets one, and both learn. A partition is a
part of the network, and a group is the agents of one partition and one type. A committed agent
follows a fixed policy. Habits are a policy as a table by role, state and action. A case is a kind
of result that a meeting can have.
"""

import hashlib
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray

from learners.emergence.check_game import check_game
from learners.emergence.law import Law
from learners.emergence.meetings import (
    LOG_COLUMNS,
    Court,
    Crowd,
    Tallies,
    Turnover,
    fingerprint,
    meet,
)
from learners.emergence.networks import Graph, NamedNetwork, Network, Partitions, from_networkx
from learners.emergence.outcomes import LEAST_STEPS, Outcomes
from learners.emergence.roster import Mix, Policy, Roster, habits_of
from learners.sweep.folder import Result
from learners.sweep.runner import sweep
from norms_dsl import NormError
from reasoner.errors import UnknownNameError
from reasoner.gym.game import Game
from reasoner.io import notebook
from reasoner.io.files import StrPath

_MEETINGS_A_CALL = 2**22  # Ctrl-C is heard between calls
_MOST_TALLIES = 50_000_000
_MOST_LOGGED = 2000
_SETTLING_STEPS = 200  # in which, by default, each agent tries another action some twenty times


class Population:
    """Learning agents, one on each node of a network, who meet in pairs and play a game.

    A policy below is an action, or maps each role, each state, or each pair of both to an action.

    Args:
        game: The game that they play.
        network: `Partitions` or a NetworkX graph. By default it is `Partitions()`.
        mix: Each type's share of every partition; of two types, a number is the first one's share.
            It may also map each partition to its own shares, or to one type. A node's `type`
            attribute names its own. With neither, each partition is all of one type, drawn anew in
            each run.
        steps: The length of a run. In a step, every agent with a neighbour starts one meeting.
        rate: The learning rate.
        exploration: The probability that an agent takes a random action.
        committed: A policy for each of some types, whose agents never learn or explore.
        start: The policy that the other agents have settled on before the first step.
        learning: Under `"q"`, the default for two roles, an agent learns only about the action that
            it took. Under `"fictitious"`, the default for one, it learns about all actions.
        law: A `Law`, whose fines the agents pay out of their rewards.
        turnover: The share of agents that is replaced after each step, by newcomers of the same
            type who have learned nothing.

    Attributes:
        partitions: The names of the network's partitions.

    Raises:
        NormError: If the game misbehaves, or a setting is of the wrong kind or out of range.
    """

    def __init__(
        self,
        game: Game,
        network: Partitions | Graph | None = None,
        mix: Mix = None,
        steps: int = 1000,
        rate: float = 0.3,
        exploration: float = 0.1,
        *,
        committed: Mapping[str, Policy] | None = None,
        start: Policy | None = None,
        learning: str | None = None,
        law: Law | None = None,
        turnover: float = 0,
    ) -> None:
        if not isinstance(game, Game):
            message = f"`game` must be a `Game`, not a `{type(game).__name__}`"
            raise NormError(message, "make one with `Game(roles, actions, cases, payoff)`")
        for name, number in (("rate", rate), ("exploration", exploration), ("turnover", turnover)):
            if not isinstance(number, Real):
                raise NormError(f"`{name}` must be a number, not a `{type(number).__name__}`")
        self.game, self.steps, self.rate, self.exploration = game, steps, rate, exploration
        self._mix = mix
        self.network: Partitions | Network
        self.partitions: list[Hashable]
        if network is None or isinstance(network, Partitions):
            graph = None
            self.network = network or Partitions()
            self.partitions = list(range(1, self.network.count + 1))
        else:
            graph = network
            self.network, self.partitions = from_networkx(graph)
        self._nodes = {} if graph is None else dict(graph.nodes(data="pos"))
        check_game(game)
        self.roster = Roster(game, mix, self.partitions, graph)
        if not isinstance(committed or {}, Mapping):
            raise NormError("`committed` maps types to actions", 'as in `{"zealot": "left"}`')
        for name in (committed or {}).keys() - game.types.keys():
            raise UnknownNameError.among(name, "type", game.types)
        self.committed = {
            name: habits_of(game, policy) for name, policy in (committed or {}).items()
        }
        self.learning = learning or ("q" if len(game.roles) == 2 else "fictitious")
        if self.learning not in ("q", "fictitious"):
            raise NormError(f"`learning` is `q` or `fictitious`, not `{learning}`")
        self.start = None if start is None else habits_of(game, start)
        if not isinstance(steps, Integral) or steps < LEAST_STEPS:
            raise NormError(
                f"a run needs a whole number of at least {LEAST_STEPS} steps, not {steps}",
                "the metrics average over its last fifth, and convergence takes five steps",
            )
        if not (0 < rate <= 1 and 0 <= exploration <= 1):
            raise NormError("the learning rate must be in (0, 1], and the exploration in [0, 1]")
        if not 0 <= turnover <= 1:
            raise NormError(f"`turnover` is a share, from 0 to 1, not `{turnover}`")
        if law is not None and not isinstance(law, Law):
            raise NormError(f"`law` is a `{type(law).__name__}`", 'write `law=Law("rules.norm")`')
        if law and not law.in_force(steps):
            raise NormError(f"the law is not in force in any of the run's {steps:,} steps")
        self.law: Law | None = law
        self.turnover: float = float(turnover)
        self._costs: NDArray[np.float64] | None = law.costs(game) if law else None
        choices = len(game.types) * len(game.states) * len(game.actions)
        if 2 * steps * len(self.partitions) * (len(game.cases) + choices) > _MOST_TALLIES:
            message = f"a run would keep more than the limit of {_MOST_TALLIES:,} counts"
            raise NormError(message, "use fewer steps or partitions")

    def simulate(
        self,
        runs: int = 100,
        seed: int = 0,
        *,
        jobs: int = 1,
        scheduler: str | None = None,
        folder: StrPath | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Outcomes:
        """Simulate many runs, and return their metrics.

        Args:
            runs: The number of runs.
            seed: The first run's seed. The others count up from it.
            jobs: The number of processes that share the runs.
            scheduler: The address of a Dask scheduler, whose cluster then does the runs.
            folder: Where to save each run. Runs that are saved there are not repeated.
            progress: Called with the number of runs that are done, and the total.

        Returns:
            The outcomes of all the runs.

        Raises:
            NormError: If the game fails, or `folder` holds runs with other settings.
        """
        if not (isinstance(runs, Integral) and isinstance(seed, Integral)):
            raise NormError("`runs` and `seed` must be whole numbers")
        if runs < 1 or seed < 0:
            raise NormError("`runs` must be 1 or more, and `seed` 0 or more")
        (results,) = sweep(
            self.run,
            [{}],
            range(seed, seed + runs),
            jobs=jobs,
            scheduler=scheduler,
            folder=folder,
            about=self._about(),
            progress=progress,
        )
        return self.outcomes(results, seed)

    def outcomes(self, runs: Sequence[Result], seed: int = 0) -> Outcomes:
        """Gather results of `run` into their metrics.

        Args:
            runs: The results, in the order of their seeds.
            seed: The first one's seed. The others must count up from it.
        """
        in_force = self.law.in_force(self.steps) if self.law else None
        map_of = partial(self._named_network, seed)
        return Outcomes(self.game, self.partitions, runs, self._setting(), map_of, in_force)

    def run(self, seed: int) -> Result:
        """Simulate one run.

        Args:
            seed: Decides the whole run, wherever it is simulated.

        Returns:
            Its raw counts, as a dict of arrays for `outcomes` to read.
        """
        game = self.game
        rng = np.random.default_rng(seed)
        network = self.network.draw(rng) if isinstance(self.network, Partitions) else self.network
        types = self.roster.draw(network.partition, rng)
        crowd = self._new_crowd(network, types, rng)
        tallies = Tallies(
            # Meetings within a partition and meetings across two are counted apart.
            cases=np.zeros((self.steps, len(self.partitions), 2, len(game.cases)), np.int32),
            actions=np.zeros((self.steps, len(crowd.rates), *crowd.q.shape[1:]), np.int32),
            facts=_records(game.facts, len(crowd.starters)),
            log=np.zeros((len(crowd.starters), LOG_COLUMNS), np.uint32),
        )
        if self.start is not None:  # the agents learn their values while all follow that policy
            settling = crowd._replace(habits=np.repeat(self.start[None], len(types), axis=0))
            for _ in range(_SETTLING_STEPS // LEAST_STEPS):
                self._play(settling, tallies, LEAST_STEPS, rng)
            tallies.cases[:] = tallies.actions[:] = 0
        for name, habits in self.committed.items():
            place = list(game.types).index(name)
            crowd.q[types == place] = habits
            crowd.rates[place :: len(game.types)] = 0  # that type's group in each partition
        court = self._court()
        self._play(crowd, tallies, self.steps, rng, court, self._turnover_of(crowd.traits))
        result = self._result(crowd, tallies)
        if court:
            result["violations"] = court.violations / (2 * len(crowd.starters))
        return result

    def _new_crowd(
        self, network: Network, types: NDArray[np.intp], rng: np.random.Generator
    ) -> Crowd:
        """Make agents of these types, with random traits, who have learned nothing."""
        game = self.game
        traits = _records(game.traits, len(types))
        for name in game.traits:
            ranges = np.array([game.ranges(type)[name] for type in game.types], float)
            low, high = ranges[types].T
            traits[name] = rng.uniform(low, high)
        q = np.zeros((len(types), len(game.roles), len(game.states), len(game.actions)))
        rates = np.empty((len(self.partitions) * len(game.types), 2))
        rates[:] = self.rate, self.exploration
        return Crowd(
            starts=network.starts,
            neighbours=network.neighbours,
            partition=network.partition,
            starters=np.flatnonzero(np.diff(network.starts)).astype(np.uint32),
            group=(network.partition * len(game.types) + types).astype(np.int32),
            traits=traits,
            q=q,
            habits=q,
            rates=rates,
        )

    def _result(self, crowd: Crowd, tallies: Tallies) -> Result:
        """Summarise a finished run as compact arrays, with an even sample of its last meetings."""
        game = self.game
        groups = len(self.partitions), len(game.types)
        choices = crowd.q.shape[1:]  # roles, states and actions
        # An agent that has no one best action has chosen none.
        is_best = crowd.q == crowd.q.max(axis=-1, keepdims=True)
        is_best &= is_best.sum(axis=-1, keepdims=True) == 1
        policies = np.where(is_best.any(axis=-1), is_best.argmax(axis=-1), len(game.actions))
        chosen = np.zeros((math.prod(groups), *choices), np.int64)
        np.add.at(chosen, crowd.group, is_best)
        is_met = np.diff(crowd.starts) > 0
        if not isinstance(self.network, Partitions):  # it may be directed
            is_met[crowd.neighbours] = True
        stride = math.ceil(2 * len(crowd.starters) / len(game.roles) / _MOST_LOGGED)
        return {
            "sizes": np.bincount(crowd.group, minlength=len(chosen)).reshape(groups),
            "connected": np.bincount(crowd.group[is_met], minlength=len(chosen)).reshape(groups),
            "cases": _narrowed(tallies.cases),
            "actions": _narrowed(tallies.actions).reshape(self.steps, *groups, *choices),
            "chosen": chosen.reshape(*groups, *choices),
            "groups": _narrowed(crowd.group),
            "policies": _narrowed(policies),
            "log": tallies.log[::stride].astype(np.int32),
            "facts": np.array([tallies.facts[name][::stride] for name in game.facts]),
        }

    def _repr_html_(self) -> str:
        game = self.game
        parts = {"roles": game.roles, "states": game.states, "actions": game.actions}
        names = {part: ", ".join(names) for part, names in (parts | {"types": game.types}).items()}
        return notebook.page(notebook.fields({"population": self._setting(), **names}))

    def _court(self) -> Court | None:
        """Return the law, if any, as arrays for the compiled loop. It fines only while in force."""
        if self.law is None or self._costs is None:
            return None
        fines = np.zeros(self.steps)
        fines[self.law.in_force(self.steps)] = self.law.fine
        return Court(self._costs, fines, self.law.detection, np.zeros(self.steps, np.int64))

    def _turnover_of(self, traits: NDArray[np.void]) -> Turnover | None:
        """Return what the compiled loop needs to replace agents, or None with no turnover."""
        if not self.turnover:
            return None
        game = self.game
        by_type = [[game.ranges(type)[name] for name in game.traits] for type in game.types]
        ranges = np.array(by_type, np.float64).reshape(len(game.types), len(game.traits), 2)
        as_numbers = traits.view(np.float64).reshape(len(traits), -1)
        return Turnover(self.turnover, as_numbers, np.tile(ranges, (len(self.partitions), 1, 1)))

    def _play(
        self,
        crowd: Crowd,
        tallies: Tallies,
        steps: int,
        rng: np.random.Generator,
        court: Court | None = None,
        turnover: Turnover | None = None,
    ) -> None:
        """Play so many steps, in batches, so that Ctrl-C can interrupt the compiled loop."""
        stride = max(1, _MEETINGS_A_CALL // len(crowd.group))
        is_fictitious = self.learning == "fictitious"
        for start in range(0, steps, stride):
            batch = range(start, min(start + stride, steps))
            seed = int(rng.integers(2**63))
            meet(self.game, crowd, tallies, batch, seed, is_fictitious, court, turnover)

    def _named_network(self, seed: int, run: int) -> NamedNetwork:
        """Return a run's network. A random one is redrawn, as the first use of the run's seed."""
        if isinstance(self.network, Partitions):
            network = self.network.draw(np.random.default_rng(seed + run))
            return NamedNetwork(network, dict.fromkeys(range(len(network.partition))))
        return NamedNetwork(self.network, self._nodes)

    def _setting(self) -> str:
        """Describe the settings in a few words, for the titles of plots."""
        network = self.network
        if isinstance(network, Partitions):
            parts = [f"{network.count} × {network.size:,} agents", f"p_in {network.p_in:g}"]
            parts.append(f"p_out {network.p_out:g}")
        else:
            parts = [f"{len(network.partition):,} agents"]
        if len(self.game.types) > 1 and self.roster.given is None:
            parts.append("unmixed" if self._mix is None else f"mix {self._mix}"[:60])
        parts += (f"{name} committed" for name in self.committed)
        if self.law:
            parts += f"fine {self.law.fine:g}", f"detection {self.law.detection:g}"
        if self.turnover:
            parts.append(f"turnover {self.turnover:g}")
        parts.append(f"{self.learning} learning")
        parts += f"rate {self.rate:g}", f"exploration {self.exploration:g}"
        return ", ".join(parts)

    def _action_names(self, habits: NDArray[np.float64]) -> list[str]:
        """List the action that the habits choose in each role and state."""
        return [self.game.actions[action] for action in habits.argmax(axis=-1).ravel()]

    def about_law(self) -> dict[str, object] | None:
        """Return any law's terms and a hash of its costs, as a saved sweep records them."""
        if self.law is None or self._costs is None:
            return None
        steps, law = self.law.in_force(self.steps), self.law
        terms = {"fine": law.fine, "detection": law.detection, "steps": [steps.start, steps.stop]}
        return {**terms, "costs": _digest(self._costs)}

    def _about(self) -> dict[str, object]:
        """Describe all that the runs depend on, so that a folder of other runs can be refused.

        Features that are not in use are left out.
        """
        game = {
            name: fingerprint(value) if callable(value) else value
            for name, value in vars(self.game).items()
        }
        if isinstance(self.network, Partitions):
            network = vars(self.network)
        else:
            network = {"graph": _digest(np.concatenate(self.network))}
        rates = {"steps": self.steps, "rate": self.rate, "exploration": self.exploration}
        about = {**game, **network, "mix": self.roster.shares, **rates}
        if self.roster.given is not None:
            about["node types"] = _digest(self.roster.given)
        if self.committed:
            about["committed"] = {
                name: self._action_names(habits) for name, habits in self.committed.items()
            }
        if self.learning != "q":
            about["learning"] = self.learning
        if self.start is not None:
            about["start"] = self._action_names(self.start)
        if self.law:
            about["law"] = self.about_law()
        if self.turnover:
            about["turnover"] = self.turnover
        return about


def _digest(numbers: NDArray[np.generic]) -> str:
    """Return a short hash of an array's bytes."""
    return hashlib.sha256(numbers.tobytes()).hexdigest()[:16]


def _records(names: Sequence[str], size: int) -> NDArray[np.void]:
    """Return so many zeroed records with these float fields, or one dummy field if none."""
    return np.zeros(size, np.dtype([(name, "f8") for name in names or ["_"]], align=True))


def _narrowed(counts: NDArray[np.integer]) -> NDArray[np.integer]:
    """Convert counts to the smallest unsigned type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max()))
