"""The thermostat of Constant et al., which chooses in each trial whether to expend energy.

Which choice is lawful depends on the trial's *context*, such as a cold and dear morning. The agent
gets only a noisy cue to the context, and noisy feedback on whether it satisfied each norm.
"""

from enum import IntEnum
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from norms_dsl import NormError, Program
from norms_dsl.diagnostics import wrong_type
from reasoner import Judge
from reasoner.gym.wrapper import Info, Step
from reasoner.io.files import StrPath

if TYPE_CHECKING:
    import pandas as pd

NORM_FILE = Path(__file__).with_name("thermostat.norm")
# The paper's orders of trials, which repeat. 0 is a morning, and 1 an afternoon.
PATTERNS = {1: [0] * 5 + [1] * 5, 2: [0, 1], 3: [0] * 5 + [1]}

_TRIALS = 50
_MORNING = {"price": 0.42, "temperature": 16}
_AFTERNOON = {"price": 0.18, "temperature": 27}


class Action(IntEnum):
    """The thermostat's two actions. Each prints as its name."""

    expend = 0
    refrain = 1

    def __str__(self) -> str:
        return self.name


def check_action(program: Program) -> None:
    """Raise `NormError` unless the rules declare the flag `expending`, which the action sets."""
    input = program.inputs.get("expending")
    if input is None or input.kind != "flag":
        message = f"`{program.paths[-1]}` must declare the thermostat's action"
        raise NormError(message, "add `input expending`, and write the norms about that flag")


def _is_probability(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1


class ThermostatEnv(gym.Env[np.int64, int]):
    """A series of trials, in each of which the agent expends energy (0) or refrains (1).

    Trials in which the same actions keep the same norms are one context. The observation is a cue
    to the coming trial's context. After a step, `info["satisfied"]` says whether each norm seemed
    to be kept, and the reward is the share that did.

    Args:
        pattern: Which of the paper's orders of mornings and afternoons to follow: 1, 2 or 3.
        p_sat: The probability that the feedback on a norm is right.
        p_cue: The probability that a cue is right.
        readings: The inputs of each trial, one to a row, in place of a pattern.
        norm_file: The rules, which must declare the flag `expending`.

    Attributes:
        judge: The judge of those rules.
        actions: The facts that each action sets.
        norms: The names of the bans and duties.
        timeline: The context of each trial.
        contexts: For each context, the facts of one of its trials.
        lawful: Whether a norm is kept, indexed by context, action and norm.

    Raises:
        NormError: If an argument is out of range, or the readings do not fit the rules.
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

        if pattern not in list(PATTERNS):
            raise NormError(f"the pattern is 1, 2 or 3, not {pattern}")
        if not (_is_probability(p_sat) and _is_probability(p_cue)):
            raise NormError("`p_sat` and `p_cue` are probabilities, from 0 to 1")
        if readings is None:
            times = np.resize(PATTERNS[pattern], _TRIALS)
            readings = pd.DataFrame([_MORNING, _AFTERNOON]).iloc[times]
        if not isinstance(readings, pd.DataFrame):
            raise wrong_type("readings", "a DataFrame", readings, "read a file with `pd.read_csv`")
        if not len(readings):
            raise NormError("there are no readings")
        self.p_sat, self.p_cue = p_sat, p_cue
        self.norm_file = norm_file
        self.judge = judge = Judge.from_file(norm_file)
        check_action(judge.program)

        self.actions: dict[int, dict[str, bool]] = {
            action: {"expending": action == Action.expend} for action in Action
        }
        self.norms = [
            name for name, norm in judge.program.norms.items() if norm.modality != "permit"
        ]
        audits = [judge.audit(readings.assign(**facts)) for facts in self.actions.values()]
        # `lawful` is by action, norm and trial. Trials that agree on all of it share a context.
        lawful = np.array([[audit[f"cost.{name}"] == 0 for name in self.norms] for audit in audits])
        self.timeline, examples = distinct_rows(lawful.reshape(-1, len(readings)), len(readings))
        self.lawful = lawful.transpose(2, 0, 1)[examples]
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

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.int64, Info]:
        """Go back to the first trial.

        Args:
            seed: Seeds the cues and the feedback.
            options: Not used.

        Returns:
            The first cue, and an empty `info`.
        """
        super().reset(seed=seed)
        self._trial = 0
        # Drawn ahead, so that under one seed all agents get the same cues, whatever they do.
        trials, contexts = len(self.timeline), len(self.contexts)
        shifts = self.np_random.integers(1, max(2, contexts), trials)
        is_wrong = self.np_random.random(trials) >= self.p_cue
        self._cues = np.where(is_wrong, self.timeline + shifts, self.timeline) % contexts
        return self._cues[0], {}

    def probe(self, action: int) -> dict[str, bool]:
        """Sample the feedback on an action, without ending the trial.

        Args:
            action: 0 to expend, or 1 to refrain.

        Returns:
            For each norm, whether it seems to be kept. Each is right with probability `p_sat`.

        Raises:
            NormError: If there is no such action.
        """
        if action not in self.actions:
            raise NormError(f"`{action}` is not an action: 0 expends, and 1 refrains")
        is_right = self.np_random.random(len(self.norms)) < self.p_sat
        seems_kept = self.lawful[self.context, action] == is_right
        return dict(zip(self.norms, seems_kept.tolist(), strict=True))

    def step(self, action: Any) -> Step:
        """Play one trial. The episode is truncated after the last.

        Args:
            action: 0 to expend, or 1 to refrain. None, from an agent that abstains, refrains too.

        Returns:
            Gymnasium's five values. `info` has the trial's `facts`, its true `context`, and which
            norms seemed `satisfied`.

        Raises:
            NormError: If the trials are over, or there is no such action.
        """
        if self._trial == len(self.timeline):
            raise NormError("the trials are over", "call `reset`")
        chosen = Action.refrain if action is None else int(action)
        satisfied = self.probe(chosen)
        facts = self._facts[self._trial] | self.actions[chosen]
        info = {"facts": facts, "satisfied": satisfied, "context": self.context}
        self._trial += 1
        is_over = self._trial == len(self.timeline)
        reward = sum(satisfied.values()) / max(1, len(satisfied))
        cue = self._cues[-1] if is_over else self._cues[self._trial]
        return cue, reward, False, is_over, info
