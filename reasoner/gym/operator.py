"""An operator, who switches norms on and off. The agent sees each override before it applies."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from norms_dsl import NormError
from reasoner.core.overrides import SETTINGS, OverrideCodes, Overrides
from reasoner.gym.wrapper import Env, Info, Step, judged, require_single

Shown = tuple[int, ...]  # for each norm, an index into `SETTINGS`


class OperatorWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """The observation becomes a pair: the old one, and 0, 1 or 2 (none, on, off) for each norm.

    What it shows applies to the next step. `chances` names the norms, with how often a random
    operator switches each, as in `{"no_speeding": {"on": 0.1}}`. `switch` lets a person decide.
    """

    def __init__(self, env: Env, chances: Mapping[str, Mapping[str, float]]) -> None:
        RecordConstructorArgs.__init__(self, chances=chances)
        gym.Wrapper.__init__(self, require_single(env))
        self._judged, self.norms = judged(env), tuple(chances)
        self._codes, self._chances = OverrideCodes(self._judged.judge.program), []
        for name, odds in chances.items():
            for setting in ("on", *odds):
                self._codes.switches({name: setting})
            on, off = odds.get("on", 0.0), odds.get("off", 0.0)
            if not (on >= 0 and off >= 0 and on + off <= 1):
                raise NormError(
                    f"the chances for `{name}` must be at least 0, and sum to 1 at most"
                )
            self._chances.append((max(0.0, 1 - on - off), on, off))
        shown = gym.spaces.MultiDiscrete([len(SETTINGS)] * len(self.norms))
        self.observation_space = gym.spaces.Tuple([env.observation_space, shown])
        self._inner: Any = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self._inner, info = self.env.reset(seed=seed, options=options)
        return self._show(self._draw()), info

    def step(self, action: Any) -> Step:
        self._inner, reward, terminated, truncated, info = self.env.step(action)
        return self._show(self._draw()), reward, terminated, truncated, info

    def switch(self, overrides: Overrides) -> Any:
        """Set the overrides for the next step. Returns the observation that shows them."""
        self._codes.switches(overrides)
        if hidden := [name for name in overrides if name not in self.norms]:
            help = "list it when you make the wrapper, so that the agent sees it"
            raise NormError(f"this operator does not switch `{hidden[0]}`", help)
        return self._show(tuple(SETTINGS.index(overrides.get(name, "none")) for name in self.norms))

    def draws(self) -> list[tuple[float, Shown]]:
        """All that the random operator can show, with its probability."""
        options = ([(p, code) for code, p in enumerate(odds) if p] for odds in self._chances)
        return [
            (math.prod(p for p, _ in draw), tuple(code for _, code in draw))
            for draw in product(*options)
        ]

    def overrides_of(self, shown: Shown) -> Overrides:
        """The overrides that the operator's part of an observation stands for."""
        return {name: SETTINGS[code] for name, code in zip(self.norms, shown, strict=True) if code}

    def _draw(self) -> Shown:
        rolls = zip(self.np_random.random(len(self.norms)), self._chances, strict=True)
        return tuple(
            1 if roll < on else 2 if roll < on + off else 0 for roll, (_, on, off) in rolls
        )

    def _show(self, shown: Shown) -> Any:
        self._judged.overrides = self.overrides_of(shown)
        return self._inner, np.array(shown, np.int64)
