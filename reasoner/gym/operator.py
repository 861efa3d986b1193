"""An operator, who overrides norms by switching them on or off during an episode.

A *setting* is one of `SETTINGS`: `"none"`, `"on"` or `"off"`. `Overrides` maps norms' names to
settings, and `judged(env)` is the `NormWrapper` that applies them.
"""

import math
from collections.abc import Mapping
from itertools import product

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from norms_dsl import NormError
from reasoner.core.overrides import SETTINGS, OverrideCodes, Overrides
from reasoner.gym.wrapper import (
    Action,
    Env,
    Info,
    Observation,
    Start,
    Step,
    Wrapper,
    judged,
    require_single,
)

Switches = tuple[int, ...]  # for each of an operator's norms, an index into `SETTINGS`
_NONE, _ON, _OFF = (SETTINGS.index(setting) for setting in ("none", "on", "off"))


class OperatorWrapper(Wrapper, RecordConstructorArgs):
    """Switches norms on and off at random, and shows the agent each override before it applies.

    The observation becomes a pair: the old one, and an array with 0, 1 or 2 (none, on, off) for
    each norm. These settings apply to the next step. `switch` lets a person choose them instead.

    Args:
        env: An environment under a `NormWrapper`.
        chances: For each norm that may be overridden, the chance at each step of `"on"` and of
            `"off"`, as in `{"no_speeding": {"on": 0.1}}`.

    Attributes:
        norms: The names of those norms, in the order of the array.

    Raises:
        NormError: If a norm is unknown or cannot be overridden, or its chances are not valid.
    """

    def __init__(self, env: Env, chances: Mapping[str, Mapping[str, float]]) -> None:
        RecordConstructorArgs.__init__(self, chances=chances)
        gym.Wrapper.__init__(self, require_single(env))
        self._judged = judged(env)
        if not isinstance(chances, Mapping) or not all(
            isinstance(by_setting, Mapping) for by_setting in chances.values()
        ):
            help = 'write it as in `{"no_speeding": {"on": 0.1}}`'
            raise NormError("`chances` must map each norm to the chances of its settings", help)
        self.norms = tuple(chances)
        self._codes = OverrideCodes(self._judged.judge.program)
        self._chances = [self._checked_chances(name, chances[name]) for name in self.norms]
        switches = gym.spaces.MultiDiscrete([len(SETTINGS)] * len(self.norms))
        self.observation_space = gym.spaces.Tuple([env.observation_space, switches])
        self._inner_observation: Observation = None

    def _checked_chances(
        self, name: str, by_setting: Mapping[str, float]
    ) -> tuple[float, float, float]:
        """Check one norm's entry in `chances`, and return the chances of none, on and off."""
        for setting in ("on", *by_setting):
            self._codes.switches({name: setting})  # raises if that override is not allowed
        on = by_setting.get("on", 0.0)
        off = by_setting.get("off", 0.0)
        if not (on >= 0 and off >= 0 and on + off <= 1):
            raise NormError(f"the chances for `{name}` must be at least 0, and sum to 1 at most")
        return max(0.0, 1 - on - off), on, off

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Start:
        """Reset the environment, and draw the overrides for the first step.

        Args:
            seed: The seed for the environment's random numbers, or None to leave them as they are.
            options: Passed on to the inner environment's `reset`.

        Returns:
            The observation and the `info`. The observation is a pair: the inner one, and the
            settings for the first step.
        """
        self._inner_observation, info = self.env.reset(seed=seed, options=options)
        return self._apply(self._draw()), info

    def step(self, action: Action) -> Step:
        """Take a step under the overrides last shown, and draw those for the next one.

        Args:
            action: A member of the action space.

        Returns:
            Gymnasium's five values. The observation is a pair: the inner one, and the settings for
            the next step.
        """
        self._inner_observation, reward, terminated, truncated, info = self.env.step(action)
        return self._apply(self._draw()), reward, terminated, truncated, info

    def switch(self, overrides: Overrides) -> Observation:
        """Replace the overrides that were drawn for the next step.

        Args:
            overrides: `"on"`, `"off"` or `"none"` for some of the `norms`. The rest get `"none"`.

        Returns:
            The current observation, showing the new overrides.

        Raises:
            NormError: If a norm is not one of this operator's, or a setting is not allowed.
        """
        self._codes.switches(overrides)  # raises if one is not allowed
        if hidden := [name for name in overrides if name not in self.norms]:
            help = "list it when you make the wrapper, so that the agent sees it"
            raise NormError(f"this operator does not switch `{hidden[0]}`", help)
        settings = (overrides.get(name, "none") for name in self.norms)
        return self._apply(tuple(map(SETTINGS.index, settings)))

    def draws(self) -> list[tuple[float, Switches]]:
        """List each combination of settings that can be drawn, after its probability."""
        options_by_norm = (
            [(chance, code) for code, chance in enumerate(chances) if chance]
            for chances in self._chances
        )
        return [
            (math.prod(chance for chance, _ in draw), tuple(code for _, code in draw))
            for draw in product(*options_by_norm)
        ]

    def overrides_of(self, shown: Switches) -> Overrides:
        """Turn the operator's part of an observation into a mapping from norms to settings.

        Args:
            shown: For each of the `norms`, 0 for no override, 1 for on or 2 for off.

        Returns:
            `"on"` or `"off"` for each norm that is overridden. The others are left out.
        """
        return {name: SETTINGS[code] for name, code in zip(self.norms, shown, strict=True) if code}

    def _draw(self) -> Switches:
        """Draw a setting for each norm by its chances."""
        uniforms = self.np_random.random(len(self.norms))
        switches = []
        for uniform, (_, on, off) in zip(uniforms, self._chances, strict=True):
            if uniform < on:
                switches.append(_ON)
            elif uniform < on + off:
                switches.append(_OFF)
            else:
                switches.append(_NONE)
        return tuple(switches)

    def _apply(self, switches: Switches) -> Observation:
        """Give the judge these overrides for the next step, and return the observation."""
        self._judged.overrides = self.overrides_of(switches)
        return self._inner_observation, np.array(switches, np.int64)
