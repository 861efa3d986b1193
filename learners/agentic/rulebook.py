"""The agentic rulebook (Constant et al.): a chain of rules, each of which may defer to the next."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from learners.agentic.active_inference import CUE, FIRST_ARM, PRESETS, SATISFIED, VIOLATED, TMaze
from learners.agentic.decision import Decision, Turn
from norms_dsl import NormError
from reasoner.errors import UnknownNameError
from reasoner.rulebook import Rulebook

Outcomes = Mapping[str, bool]  # whether each rule seemed satisfied
Probe = Callable[[Any], Outcomes]


class AgenticRulebook:
    """Decides by the highest rule that is sure enough. Call `decide`, act, and then `observe`.

    `contexts` and `actions` map names to facts, and the rulebook says which action keeps which
    rule in which context. Its priorities must be a chain; rules of equal rank act as one.
    `parameters` amend the preset's. A rule leaves to those below it the choice among actions
    whose chances of keeping it are within `tolerance` of its own choice's.
    """

    def __init__(
        self,
        rulebook: Rulebook,
        contexts: Mapping[Any, Mapping[str, Any]],
        actions: Mapping[Any, Mapping[str, Any]],
        preset: str = "look-first",
        *,
        tolerance: float = 0.0,
        seed: int | Sequence[int] | None = None,
        **parameters: Any,
    ) -> None:
        if preset not in PRESETS:
            raise UnknownNameError.among(preset, "preset", PRESETS)
        if unknown := parameters.keys() - vars(PRESETS[preset]):
            raise UnknownNameError.among(min(unknown), "parameter", vars(PRESETS[preset]))
        if not contexts or not actions or None in actions:
            raise NormError("an agentic rulebook needs contexts and actions, none named None")
        if not 0 <= tolerance <= 1:
            raise NormError(f"`tolerance` is a probability, so it cannot be {tolerance}")
        self.parameters = replace(PRESETS[preset], **parameters)
        self.contexts, self.actions, self.tolerance = list(contexts), list(actions), tolerance
        scores = rulebook.scores(
            {**context, **action} for context in contexts.values() for action in actions.values()
        )
        self._ranks = {" = ".join(rank): rank for rank in rulebook.priorities.chain()}
        self.lawful = {
            name: (scores[list(rank)] == 0).all(axis=1).to_numpy().reshape(len(contexts), -1)
            for name, rank in self._ranks.items()
        }
        self.mazes = {name: TMaze(table, self.parameters) for name, table in self.lawful.items()}
        self._cues = {context: place for place, context in enumerate(contexts)}
        self._random = np.random.default_rng(seed).random
        self._waiting: list[str] = []
        self._arm = FIRST_ARM

    def decide(self, cue: Hashable, probe: Probe | None = None) -> Decision:
        """Choose an action, given the `cue`: the context as a sensor reports it.

        Unless the preset makes it look first, a rule may try an action out. `probe(action)` then
        says whether each rule seemed satisfied.
        """
        if cue not in self._cues:
            raise UnknownNameError.among(cue, "context", map(str, self.contexts))
        if probe is None and not self.parameters.look_first:
            raise NormError("this preset tries actions out, so `decide` needs a `probe`")
        self._conclude()
        turns: list[Turn] = []
        action = rule = confidence = None
        arms = list(range(FIRST_ARM, FIRST_ARM + len(self.actions)))
        for name in self.mazes:
            turn, allowed = self._turn(name, self._cues[cue], arms, probe)
            turns.append(turn)
            if not allowed:
                self.mazes[name].learn()
                # Unsure which action is right, it may still know that some are wrong.
                chances = zip(arms, turn.chances.values(), strict=True)
                arms = [arm for arm, chance in chances if chance] or arms
                continue
            self._waiting.append(name)
            self._arm, arms = allowed[0], allowed
            action, rule = turn.allowed[0], name
            confidence = turn.chances[action]
            if len(arms) == 1:
                break
        return Decision(action, rule, confidence, tuple(turns))

    def observe(self, satisfied: Outcomes) -> None:
        """Learn from whether each rule seemed `satisfied` by the last decision.

        Without this call, the agent learns from the cue alone.
        """
        outcomes = [self._outcome(name, satisfied) for name in self._waiting]
        for name, outcome in zip(self._waiting, outcomes, strict=True):
            self.mazes[name].observe(self._arm, outcome)
        self._conclude()

    def _turn(
        self, name: str, cue: int, arms: list[int], probe: Probe | None
    ) -> tuple[Turn, list[int]]:
        maze, tried = self.mazes[name], None
        maze.begin()
        first = maze.choose(0, arms, self._random())
        if first == CUE:
            maze.observe(CUE, cue)
        elif first >= FIRST_ARM and probe:
            tried = self.actions[first - FIRST_ARM]
            maze.observe(first, self._outcome(name, probe(tried)))
        last = maze.choose(1, arms, self._random())
        belief = dict(zip(self.contexts, maze.belief.tolist(), strict=True))
        keeps = [0.0] * FIRST_ARM + (maze.belief @ self.lawful[name]).tolist()
        if last == CUE != first:  # a second look would show the same reading
            maze.observe(CUE, cue)
        slack = self.tolerance + 1e-12
        alike = (arm for arm in arms if arm != last and abs(keeps[arm] - keeps[last]) <= slack)
        allowed = [last, *alike] if last >= FIRST_ARM else []
        chances = {self.actions[arm - FIRST_ARM]: keeps[arm] for arm in arms}
        choices = tuple(self.actions[arm - FIRST_ARM] for arm in allowed)
        return Turn(name, belief, tried, choices, chances, (first == CUE, last == CUE)), allowed

    def _outcome(self, name: str, satisfied: Outcomes) -> int:
        for rule in self._ranks[name]:
            if not isinstance(satisfied.get(rule), bool | np.bool_):
                raise NormError(
                    f"the outcomes must say whether `{rule}` was satisfied: True or False"
                )
        return SATISFIED if all(satisfied[rule] for rule in self._ranks[name]) else VIOLATED

    def _conclude(self) -> None:
        while self._waiting:
            self.mazes[self._waiting.pop()].learn()
