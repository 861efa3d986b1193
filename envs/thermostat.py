"""The thermostat of Constant et al.: each step is one trial, in a context that is seen dimly."""

from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from norms_dsl import NormError, Program
from reasoner import Judge
from reasoner.gym.wrapper import Info, Step
from reasoner.io.files import StrPath

if TYPE_CHECKING:
    import pandas as pd

NORM_FILE = Path(__file__).with_name("thermostat.norm")
PATTERNS = {1: [0] * 5 + [1] * 5, 2: [0, 1], 3: [0] * 5 + [1]}

_TRIALS = 50
_MORNING, _AFTERNOON = {"price": 0.42, "temperature": 16}, {"price": 0.18, "temperature": 27}


class Action(IntEnum):
    expend = 0
    refrain = 1

    def __str__(self) -> str:
        return self.name


def check_action(program: Program) -> None:
    if getattr(program.inputs.get("expending"), "kind", None) != "flag":
        message = f"`{program.paths[-1]}` must declare the thermostat's action"
        raise NormError(message, "add `input expending`, and write the norms about that flag")


class ThermostatEnv(gym.Env[np.int64, int]):
    """The observation is a cue to the coming trial's context, right with probability `p_cue`.

    Trials follow one of the paper's patterns, or else the rows of `readings`. Those in which the
    judge finds the same actions lawful are one context. `info["satisfied"]` says how each norm
    seemed to fare, rightly with probability `p_sat`; the reward is the share that seemed satisfied.
    """

    def __init__(
        self,
        pattern: int = 1,
        p_sat: float = 0.8,
        p_cue: float = 0.8,
        readings: "pd.DataFrame | None" = None,
        norm_file: StrPath = NORM_FILE,
    ) -> None:
        import pandas as pd  # slow to import, and the other environments do without it

        from reasoner.core.batch import distinct_rows
        from reasoner.tables.cells import read_facts

        if pattern not in PATTERNS:
            raise NormError(f"the pattern is 1, 2 or 3, not {pattern}")
        if not (0 <= p_sat <= 1 and 0 <= p_cue <= 1):
            raise NormError("`p_sat` and `p_cue` are probabilities, from 0 to 1")
        if readings is None:
            times = np.resize(PATTERNS[pattern], _TRIALS)
            readings = pd.DataFrame([_MORNING, _AFTERNOON]).iloc[times]
        if not len(readings):
            raise NormError("there are no readings")
        self.p_sat, self.p_cue, self.norm_file = p_sat, p_cue, norm_file
        self.judge = judge = Judge.from_file(norm_file)
        check_action(judge.program)

        self.actions = {action: {"expending": action == Action.expend} for action in Action}
        self.norms = [name for name, n in judge.program.norms.items() if n.modality != "permit"]
        audits = [judge.audit(readings.assign(**facts)) for facts in self.actions.values()]
        lawful = np.array([[audit[f"cost.{name}"] == 0 for name in self.norms] for audit in audits])
        self.timeline, examples = distinct_rows(lawful.reshape(-1, len(readings)), len(readings))
        self.lawful = lawful.transpose(2, 0, 1)[examples]  # by context, action and norm
        self._facts = list(
            read_facts(readings.assign(expending=False), judge.program.inputs.values())
        )
        self.contexts = {context: self._facts[row] for context, row in enumerate(examples)}
        self.action_space = gym.spaces.Discrete(2)  # type: ignore[assignment]
        self.observation_space = gym.spaces.Discrete(len(examples))
        self._trial = 0

    @property
    def context(self) -> int:
        """The true context of the coming trial, which the agent is not told."""
        return int(self.timeline[min(self._trial, len(self.timeline) - 1)])

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        self._trial = 0
        # Drawn ahead, so that under one seed all agents get the same cues, whatever they do.
        trials, contexts = len(self.timeline), len(self.contexts)
        shifts = self.np_random.integers(1, max(2, contexts), trials)
        self._cues = (
            self.timeline + shifts * (self.np_random.random(trials) >= self.p_cue)
        ) % contexts
        return self._cues[0], {}

    def probe(self, action: int) -> dict[str, bool]:
        """How each norm seems to fare under this action. The trial does not end."""
        if action not in self.actions:
            raise NormError(f"`{action}` is not an action: 0 expends, and 1 refrains")
        is_true = self.np_random.random(len(self.norms)) < self.p_sat
        return dict(
            zip(self.norms, (self.lawful[self.context, action] == is_true).tolist(), strict=True)
        )

    def step(self, action: Any) -> Step:
        if self._trial == len(self.timeline):
            raise NormError("the trials are over", "call `reset`")
        action = Action.refrain if action is None else int(action)  # to abstain expends nothing
        satisfied = self.probe(action)
        facts = self._facts[self._trial] | self.actions[action]
        info = {"facts": facts, "satisfied": satisfied, "context": self.context}
        self._trial += 1
        is_over = self._trial == len(self.timeline)
        reward = sum(satisfied.values()) / max(1, len(satisfied))
        return self._cues[self._trial - is_over], reward, False, is_over, info
