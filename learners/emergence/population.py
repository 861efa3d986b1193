"""A game, a network and a mix of agents, ready to run."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.emergence.check_game import check_game
from learners.emergence.law import Law
from learners.emergence.meetings import Court, Crowd, Tallies, Turnover, fingerprint, meet
from learners.emergence.networks import Map, Network, Partitions, from_networkx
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
    """Learners, one on each node of `network`, which is `Partitions` or a NetworkX graph.

    `mix` gives each type's share of every partition; a number is the first type's share, of two.
    It may also map each partition to its own shares, or to one type. A node's `type` attribute
    names its own. With neither, each partition is all of one type, drawn anew in each run.

    `committed` maps types to policies: their agents never learn or explore. `start` is the policy
    that the others have settled on before the first step. A policy is an action, or maps each
    role, state or pair of both to one.

    Under the `learning` rule `"q"`, the default for two roles, an agent learns only of the action
    that it took. Under `"fictitious"`, the default for one, it also learns of all the others.

    Under a `law`, agents pay its fines out of their rewards. `turnover` is the share of them that
    is replaced after each step, by newcomers of the same type who have learned nothing.
    """

    def __init__(
        self,
        game: Game,
        network: Any = None,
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
        self.game, self.steps, self.rate, self.exploration = game, steps, rate, exploration
        self.network: Partitions | Network = Partitions() if network is None else network
        graph = None if isinstance(self.network, Partitions) else network
        self._nodes, self._mix = dict(graph.nodes(data="pos") if graph else {}), mix
        if isinstance(self.network, Partitions):
            self.partitions: list[Any] = list(range(1, self.network.count + 1))
        else:
            self.network, self.partitions = from_networkx(network)
        check_game(game)
        self.roster = Roster(game, mix, self.partitions, graph)
        if not isinstance(committed or {}, Mapping):
            raise NormError("`committed` maps types to actions", 'as in `{"zealot": "left"}`')
        for name in (committed or {}).keys() - game.types.keys():
            raise UnknownNameError.among(name, "type", game.types)
        self.committed = {name: habits_of(game, one) for name, one in (committed or {}).items()}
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
        """The runs with these seeds, as `learners.sweep.sweep` shares them out and saves them."""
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
        """The metrics of these results of `run`, whose seeds go up from `seed`."""
        in_force = self.law.in_force(self.steps) if self.law else None
        map_of = partial(self._map, seed)
        return Outcomes(self.game, self.partitions, runs, self._setting(), map_of, in_force)

    def run(self, seed: int) -> Result:
        """One run's counts. They depend on the seed, and not on where it runs."""
        game, rng = self.game, np.random.default_rng(seed)
        network = self.network.draw(rng) if isinstance(self.network, Partitions) else self.network
        agents, groups = len(network.partition), (len(self.partitions), len(game.types))
        types = self.roster.draw(network.partition, rng)
        traits = _records(game.traits, agents)
        for name in game.traits:
            low, high = np.array([game.ranges(one)[name] for one in game.types], float)[types].T
            traits[name] = rng.uniform(low, high)
        group = (network.partition * groups[1] + types).astype(np.int32)
        choices = len(game.roles), len(game.states), len(game.actions)
        starters = np.flatnonzero(np.diff(network.starts)).astype(np.uint32)
        q, rates = np.zeros((agents, *choices)), np.empty((groups[0] * groups[1], 2))
        rates[:] = self.rate, self.exploration
        crowd = Crowd(*network, starters, group, traits, q, q, rates)
        tallies = Tallies(
            np.zeros((self.steps, groups[0], 2, len(game.cases)), np.int32),
            np.zeros((self.steps, groups[0] * groups[1], *choices), np.int32),
            _records(game.facts, len(starters)),
            np.zeros((len(starters), 7), np.uint32),
        )
        if self.start is not None:
            settling = crowd._replace(habits=np.repeat(self.start[None], agents, axis=0))
            for _ in range(_SETTLING_STEPS // LEAST_STEPS):
                self._play(settling, tallies, LEAST_STEPS, rng)
            tallies.cases[:] = tallies.actions[:] = 0
        for name, habits in self.committed.items():
            place = list(game.types).index(name)
            q[types == place], rates[place :: groups[1]] = habits, 0
        court = self._court()
        self._play(crowd, tallies, self.steps, rng, court, self._turnover_of(traits))

        # An agent that has no one best action has chosen none.
        is_best = crowd.q == crowd.q.max(axis=-1, keepdims=True)
        is_best &= is_best.sum(axis=-1, keepdims=True) == 1
        chosen = np.zeros((groups[0] * groups[1], *choices), np.int64)
        np.add.at(chosen, group, is_best)
        is_met = np.diff(network.starts) > 0
        if not isinstance(self.network, Partitions):  # it may be directed
            is_met[network.neighbours] = True
        logged = slice(None, None, math.ceil(2 * len(starters) / len(game.roles) / _MOST_LOGGED))
        return {
            "sizes": np.bincount(group, minlength=len(chosen)).reshape(groups),
            "connected": np.bincount(group[is_met], minlength=len(chosen)).reshape(groups),
            "cases": _small(tallies.cases),
            "actions": _small(tallies.actions).reshape(self.steps, *groups, *choices),
            "chosen": chosen.reshape(*groups, *choices),
            "groups": _small(group),
            "policies": _small(
                np.where(is_best.any(axis=-1), is_best.argmax(axis=-1), choices[-1])
            ),
            "log": tallies.log[logged].astype(np.int32),
            "facts": np.array([tallies.facts[name][logged] for name in game.facts]),
            **({"violations": court.violations / max(1, 2 * len(starters))} if court else {}),
        }

    def _repr_html_(self) -> str:
        game = self.game
        parts = {"roles": game.roles, "states": game.states, "actions": game.actions}
        names = {part: ", ".join(names) for part, names in (parts | {"types": game.types}).items()}
        return notebook.page(notebook.fields({"population": self._setting(), **names}))

    def _court(self) -> Court | None:
        if self.law is None or self._costs is None:
            return None
        fines = np.zeros(self.steps)
        fines[self.law.in_force(self.steps)] = self.law.fine
        return Court(self._costs, fines, self.law.detection, np.zeros(self.steps, np.int64))

    def _turnover_of(self, traits: NDArray[np.void]) -> Turnover | None:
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
        stride = max(1, _MEETINGS_A_CALL // len(crowd.group))
        for start in range(0, steps, stride):
            some = range(start, min(start + stride, steps))
            seed, imagines = int(rng.integers(2**63)), self.learning == "fictitious"
            meet(self.game, crowd, tallies, some, seed, imagines, court, turnover)

    def _map(self, seed: int, run: int) -> Map:
        """A network is the first thing that a run draws from its seed."""
        if isinstance(self.network, Partitions):
            network = self.network.draw(np.random.default_rng(seed + run))
            return Map(network, dict.fromkeys(range(len(network.partition))))
        return Map(self.network, self._nodes)

    def _setting(self) -> str:
        """In a few words, for the titles of plots."""
        if isinstance(network := self.network, Partitions):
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
        return ", ".join(
            [
                *parts,
                f"{self.learning} learning",
                f"rate {self.rate:g}",
                f"exploration {self.exploration:g}",
            ]
        )

    def _named(self, habits: NDArray[np.float64]) -> Any:
        return np.take(self.game.actions, habits.argmax(axis=-1)).ravel().tolist()

    def about_law(self) -> dict[str, object] | None:
        """All that its runs depend on of any law, as a saved sweep records it."""
        if self.law is None or self._costs is None:
            return None
        steps, law = self.law.in_force(self.steps), self.law
        terms = {"fine": law.fine, "detection": law.detection, "steps": [steps.start, steps.stop]}
        return {**terms, "costs": _digest(self._costs)}

    def _about(self) -> dict[str, Any]:
        game = {k: fingerprint(one) if callable(one) else one for k, one in vars(self.game).items()}
        if isinstance(self.network, Partitions):
            network = vars(self.network)
        else:
            network = {"graph": _digest(np.concatenate(self.network))}
        rates = {"steps": self.steps, "rate": self.rate, "exploration": self.exploration}
        extras = {
            "node types": self.roster.given is not None and _digest(self.roster.given),
            "committed": {name: self._named(one) for name, one in self.committed.items()},
            "learning": self.learning != "q" and self.learning,
            "start": self.start is not None and self._named(self.start),
            "law": self.about_law(),
            "turnover": self.turnover,
        }
        about = {**game, **network, "mix": self.roster.shares, **rates}
        return about | {name: one for name, one in extras.items() if one}


def _digest(numbers: NDArray[Any]) -> str:
    return hashlib.sha256(numbers.tobytes()).hexdigest()[:16]


def _records(names: Any, size: int) -> Any:
    return np.zeros(size, np.dtype([(name, "f8") for name in names or ["_"]], align=True))


def _small(counts: NDArray[Any]) -> Any:
    return counts.astype(np.min_scalar_type(counts.max()))
