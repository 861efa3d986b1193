"""A game, a network and a mix of agents, ready to run."""

import hashlib
import math
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.emergence.check_game import check_game
from learners.emergence.meetings import Crowd, Tallies, fingerprint, meet
from learners.emergence.networks import Network, Partitions, from_networkx
from learners.emergence.outcomes import LEAST_STEPS, Outcomes
from learners.sweep.folder import Result
from learners.sweep.runner import sweep
from norms_dsl import NormError
from reasoner.errors import UnknownNameError
from reasoner.gym.game import Game
from reasoner.io.files import StrPath

_MEETINGS_A_CALL = 2**22  # Ctrl-C is heard between calls
_MOST_TALLIES = 50_000_000
_MOST_LOGGED = 2000


class Population:
    """Q-learners, one on each node of `network`, which is `Partitions` or a NetworkX graph.

    `mix` gives each type's share of every partition; a number is the first type's share, of two.
    With None, each partition is all of one type, drawn anew in each run.
    """

    def __init__(
        self,
        game: Game,
        network: Any = None,
        mix: float | Mapping[str, float] | None = None,
        steps: int = 1000,
        rate: float = 0.3,
        exploration: float = 0.1,
    ) -> None:
        self.game, self.steps, self.rate, self.exploration = game, steps, rate, exploration
        self.network: Partitions | Network = Partitions() if network is None else network
        if isinstance(self.network, Partitions):
            self.partitions: list[Any] = list(range(1, self.network.count + 1))
        else:
            self.network, self.partitions = from_networkx(network)
        check_game(game)
        self.shares = _shares(mix, list(game.types))
        if not isinstance(steps, Integral) or steps < LEAST_STEPS:
            raise NormError(
                f"a run needs a whole number of at least {LEAST_STEPS} steps, not {steps}",
                "the metrics average over its last fifth, and convergence takes five steps",
            )
        if not (0 < rate <= 1 and 0 <= exploration <= 1):
            raise NormError("the learning rate must be in (0, 1], and the exploration in [0, 1]")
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
        return Outcomes(self.game, self.partitions, results)

    def run(self, seed: int) -> Result:
        """One run's counts. They depend on the seed, and not on where it runs."""
        game, rng = self.game, np.random.default_rng(seed)
        network = self.network.draw(rng) if isinstance(self.network, Partitions) else self.network
        agents, groups = len(network.partition), (len(self.partitions), len(game.types))
        types = self._draw_types(network.partition, rng)
        traits = _records(game.traits, agents)
        for name in game.traits:
            low, high = np.array([game.ranges(one)[name] for one in game.types], float)[types].T
            traits[name] = rng.uniform(low, high)
        group = (network.partition * groups[1] + types).astype(np.int32)
        choices = 2, len(game.states), len(game.actions)
        starters = np.flatnonzero(np.diff(network.starts)).astype(np.uint32)
        crowd = Crowd(*network, starters, group, traits, np.zeros((agents, *choices)))
        tallies = Tallies(
            np.zeros((self.steps, groups[0], 2, len(game.cases)), np.int32),
            np.zeros((self.steps, groups[0] * groups[1], *choices), np.int32),
            _records(game.facts, len(starters)),
            np.zeros((len(starters), 7), np.uint32),
        )
        stride = max(1, _MEETINGS_A_CALL // agents)
        for start in range(0, self.steps, stride):
            steps, key = range(self.steps)[start : start + stride], int(rng.integers(2**63))
            meet(game, crowd, tallies, steps, key, float(self.rate), float(self.exploration))

        # An agent that has no one best action has chosen none.
        is_best = crowd.q == crowd.q.max(axis=-1, keepdims=True)
        chosen = np.zeros((groups[0] * groups[1], *choices), np.int64)
        np.add.at(chosen, group, is_best & (is_best.sum(axis=-1, keepdims=True) == 1))
        is_met = np.diff(network.starts) > 0
        if not isinstance(self.network, Partitions):  # it may be directed
            is_met[network.neighbours] = True
        logged = slice(None, None, math.ceil(len(starters) / _MOST_LOGGED))
        return {
            "sizes": np.bincount(group, minlength=len(chosen)).reshape(groups),
            "connected": np.bincount(group[is_met], minlength=len(chosen)).reshape(groups),
            "cases": _small(tallies.cases),
            "actions": _small(tallies.actions).reshape(self.steps, *groups, *choices),
            "chosen": chosen.reshape(*groups, *choices),
            "log": tallies.log[logged].astype(np.int32),
            "facts": np.array([tallies.facts[name][logged] for name in game.facts]),
        }

    def _draw_types(self, partition: NDArray[np.int32], rng: np.random.Generator) -> Any:
        if self.shares is None:
            return rng.integers(len(self.game.types), size=len(self.partitions))[partition]
        order = np.lexsort((rng.random(len(partition)), partition))
        sizes = np.bincount(partition)
        places = np.empty(len(partition))
        places[order] = np.arange(len(partition)) - np.repeat(sizes.cumsum() - sizes, sizes)
        offsets = rng.random(len(sizes))[partition]  # so that small partitions round fairly
        return np.searchsorted(np.cumsum(self.shares)[:-1], (places + offsets) / sizes[partition])

    def _about(self) -> dict[str, Any]:
        game = {k: fingerprint(one) if callable(one) else one for k, one in vars(self.game).items()}
        if isinstance(self.network, Partitions):
            network = vars(self.network)
        else:
            content = np.concatenate(self.network).tobytes()
            network = {"graph": hashlib.sha256(content).hexdigest()[:16]}
        rates = {"steps": self.steps, "rate": self.rate, "exploration": self.exploration}
        return {**game, **network, "mix": self.shares, **rates}


def _shares(mix: float | Mapping[str, float] | None, types: list[str]) -> list[float] | None:
    if mix is None:
        return None
    if not isinstance(mix, Mapping):
        if len(types) != 2 or isinstance(mix, str):
            raise NormError("give `mix` as a share for each type, or as one share for two types")
        mix = {types[0]: mix, types[1]: 1 - mix}
    for name in mix.keys() - set(types):
        raise UnknownNameError.among(name, "type", types)
    shares = [float(mix.get(name, 0)) for name in types]
    if not (min(shares) >= 0 and abs(sum(shares) - 1) < 1e-6):
        raise NormError("the shares of `mix` must be from 0 to 1, and add up to 1")
    return shares


def _records(names: Any, size: int) -> Any:
    return np.zeros(size, np.dtype([(name, "f8") for name in names or ["_"]], align=True))


def _small(counts: NDArray[np.int32]) -> Any:
    return counts.astype(np.min_scalar_type(counts.max()))
