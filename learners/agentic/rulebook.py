"""The agentic rulebook (Constant et al.): ranked rules, each of which may defer to those below."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.agentic.active_inference import (
    CUE,
    FIRST_ARM,
    PRESETS,
    SATISFIED,
    VIOLATED,
    Floats,
    TMaze,
)
from learners.agentic.decision import Decision, Turn
from learners.agentic.plots import NOBODY, Trials, draw_trials
from learners.agentic.sensors import Sensors
from norms_dsl import NormError
from reasoner.errors import UnknownNameError
from reasoner.io.files import StrPath
from reasoner.rulebook import Rulebook

Outcomes = Mapping[str, bool]  # whether each rule seemed satisfied
Probe = Callable[[Any], Outcomes]

_ROUNDING, _SURE = 1e-12, 0.9


class AgenticRulebook:
    """Decides by the highest rule that is sure enough. Call `decide`, act, and then `observe`.

    `contexts` and `actions` map names to facts, and the rulebook says which action keeps which
    rule in which context. Rules of equal rank act as one. Of two unrelated rules that conflict, the
    one that comes first in `rulebook.rules` prevails. `parameters` amend the preset's. A rule
    leaves to those below it the choice among actions whose chances of keeping it are within
    `tolerance` of the best.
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
        keeps = rulebook.keeps(
            {**context, **action} for context in contexts.values() for action in actions.values()
        )
        self._ranks = {" = ".join(rank): rank for rank in rulebook.priorities.ranks}
        outranks = rulebook.priorities.outranks
        self._above = {
            name: [high for high, (rule, *_) in self._ranks.items() if outranks(rule, rank[0])]
            for name, rank in self._ranks.items()
        }
        self.lawful = {
            name: keeps[list(rank)].all(axis=1).to_numpy().reshape(len(contexts), -1)
            for name, rank in self._ranks.items()
        }
        self.mazes = {name: TMaze(table, self.parameters) for name, table in self.lawful.items()}
        self._cues = {context: place for place, context in enumerate(contexts)}
        self._random = np.random.default_rng(seed).random
        self._waiting: list[str] = []
        self._cue, self._action = 0, 0  # the places of those of the last decision
        # Each maze's counts from before the last decision, until an outcome bears that trial out.
        self._unconfirmed: list[tuple[TMaze, Floats, Floats]] = []
        self.sensors = Sensors(len(contexts), self.parameters)
        # For each rule and two actions: whether the second is safer whatever the context.
        self._safer = {name: _dominance(table) for name, table in self.lawful.items()}

    def decide(self, cue: Hashable, probe: Probe | None = None) -> Decision:
        """Choose an action, given the `cue`: the context as a sensor reports it.

        Unless the preset makes it look first, a rule may try an action out. `probe(action)` then
        says whether each rule seemed satisfied.
        """
        if cue not in self._cues:
            raise UnknownNameError.among(cue, "context", map(str, self.contexts))
        if probe is None and not self.parameters.look_first:
            raise NormError("this preset tries actions out, so `decide` needs a `probe`")
        self._forget_unconfirmed_trial()
        self._cue, everything = self._cues[cue], list(range(len(self.actions)))
        left, turns, deciding = everything, list[Turn](), None
        rejected: dict[str, set[int]] = {}
        for name, above in self._above.items():
            barred = set[int]().union(*(rejected.get(high, ()) for high in above))
            offered = [one for one in everything if one not in barred]
            if deciding and len(offered) == 1:
                continue
            turn, chances = self._turn(name, offered, probe)
            passed = [self.actions.index(one) for one in turn.allowed]
            passed = passed or self._passed(name, offered, chances, acts=False)
            agreed = [one for one in passed if one in left]
            if not agreed:  # unrelated rules have rejected all that it would take
                rivals = (one for one, some in rejected.items() if not some.isdisjoint(passed))
                turn = turn._replace(gave_way_to=tuple(rivals))
            elif turn.allowed:
                deciding = turn
            left = agreed or self._passed(name, left, chances, bool(turn.allowed))
            rejected[name] = set(offered) - set(passed) - set(left)
            turns.append(turn)
        if deciding is None:
            return Decision(None, None, None, tuple(turns))
        self._action, action = left[0], self.actions[left[0]]
        return Decision(action, deciding.rule, deciding.chances[action], tuple(turns))

    def observe(self, satisfied: Outcomes) -> None:
        """Learn from whether each rule seemed `satisfied` by the last decision.

        Without this call, or a probe, the trial teaches nothing. Cues alone cannot show how often
        they are wrong, so they give no ground to overrule a later one.
        """
        outcomes = {
            name: self._outcome(name, satisfied)
            for name, rank in self._ranks.items()
            if name in self._waiting or all(rule in satisfied for rule in rank)
        }
        for name in self._waiting:
            self.mazes[name].observe(FIRST_ARM + self._action, outcomes[name])
        if self._waiting and self.parameters.calibrate:
            self._calibrate(outcomes)
        self._conclude()
        self._unconfirmed = []

    def draw(
        self,
        path: StrPath,
        decisions: Sequence[Decision],
        contexts: Sequence[Hashable] | None = None,
        action: Hashable | None = None,
    ) -> None:
        """Plot how sure the top rule was that `action` keeps it, and who decided what.

        By default that is the first action which keeps it only in some contexts. The true
        `contexts`, if given, shade the trials in which it broke the rule.
        """
        draw_trials(path, {"": self.trials(decisions, contexts, action)})

    def trials(
        self,
        decisions: Sequence[Decision],
        contexts: Sequence[Hashable] | None = None,
        action: Hashable | None = None,
    ) -> Trials:
        """What `draw` shows, as arrays."""
        rules, lawful = list(self.lawful), next(iter(self.lawful.values()))
        if not decisions or (contexts is not None and len(contexts) != len(decisions)):
            raise NormError("a plot needs some decisions, and a context for each if for any")
        if action is None:
            action = self.actions[(lawful.any(axis=0) & ~lawful.all(axis=0)).argmax()]
        if action not in self.actions:
            raise UnknownNameError.among(action, "action", map(str, self.actions))
        for context in set(() if contexts is None else contexts) - set(self._cues):
            raise UnknownNameError.among(context, "context", map(str, self.contexts))
        place = self.actions.index(action)
        return Trials(
            rules,
            list(map(str, self.actions)),
            place,
            belief=np.array([one.turns[0].chances[action] for one in decisions]),
            keeps=None if contexts is None else lawful[[self._cues[x] for x in contexts], place],
            deciders=np.array([rules.index(x.rule) if x.rule else NOBODY for x in decisions]),
            chosen=np.array(
                [self.actions.index(x.action) if x.rule else NOBODY for x in decisions]
            ),
        )

    def _turn(self, name: str, offered: list[int], probe: Probe | None) -> tuple[Turn, list[float]]:
        """The maze says whether to act or to defer. To act is to take the safest action, though
        another might teach it more. Also gives each action's chance of keeping the rule.
        """
        maze, tried, arms = self.mazes[name], None, [FIRST_ARM + one for one in offered]
        maze.begin()
        first = maze.choose(0, arms, self._random())
        if first == CUE:
            maze.observe(CUE, self._cue)
        elif first >= FIRST_ARM and probe:
            tried = self.actions[first - FIRST_ARM]
            maze.observe(first, self._outcome(name, probe(tried)))
            self._unconfirmed = []
        last = maze.choose(1, arms, self._random())
        belief = dict(zip(self.contexts, maze.belief.tolist(), strict=True))
        chances = (maze.belief @ self.lawful[name]).tolist()
        if last == CUE != first:  # a second look would show the same reading
            maze.observe(CUE, self._cue)
        allowed: list[int] = []
        if last >= FIRST_ARM or self._is_sure(max(chances[one] for one in offered)):
            self._waiting.append(name)
            allowed = self._passed(name, offered, chances, acts=True)
            if last >= FIRST_ARM and chances[last - FIRST_ARM] >= chances[allowed[0]] - _ROUNDING:
                allowed.sort(key=lambda one: one != last - FIRST_ARM)
        else:
            maze.learn()
        choices = tuple(self.actions[one] for one in allowed)
        by_name = {self.actions[one]: chances[one] for one in offered}
        return Turn(name, belief, tried, choices, by_name, (first == CUE, last == CUE)), chances

    def _is_sure(self, chance: float) -> bool:
        """Whether to act, though the maze would not. That counts each false alarm as a loss, so
        with noisy outcomes or a high `loss` it would defer however sure it was.
        """
        win, loss = self.parameters.win / 2, self.parameters.loss
        return self.parameters.look_first and chance > _SURE and chance * win > (1 - chance) * loss

    def _passed(self, name: str, actions: list[int], chances: list[float], acts: bool) -> list[int]:
        """Those that a rule passes on, the safest first. If it defers, it is unsure which action is
        right, but may still know that some are wrong.
        """
        ranked = sorted(actions, key=lambda one: -round(chances[one], 12))
        best, safer = chances[ranked[0]], self._safer[name]
        near = [one for one in ranked if chances[one] >= best - self.tolerance - _ROUNDING]
        if acts:
            return near
        least = self.parameters.doubt * best
        return [
            one
            for one in ranked
            if one in near or (chances[one] > least and not safer[one, actions].any())
        ]

    def _calibrate(self, outcomes: dict[str, int]) -> None:
        agreements = [
            self.lawful[name][:, self._action] == (outcome == SATISFIED)
            for name, outcome in outcomes.items()
        ]
        if self.sensors.learn(self._cue, np.sum(agreements, axis=0), len(outcomes)):
            for maze in self.mazes.values():
                maze.trust(self.sensors.p_cue, self.sensors.p_sat)

    def _outcome(self, name: str, satisfied: Outcomes) -> int:
        for rule in self._ranks[name]:
            if not isinstance(satisfied.get(rule), bool | np.bool_):
                raise NormError(
                    f"the outcomes must say whether `{rule}` was satisfied: True or False"
                )
        return SATISFIED if all(satisfied[rule] for rule in self._ranks[name]) else VIOLATED

    def _forget_unconfirmed_trial(self) -> None:
        self._conclude()
        for maze, a, d in self._unconfirmed:
            maze.a, maze.d = a, d
        self._unconfirmed = [(maze, maze.a.copy(), maze.d.copy()) for maze in self.mazes.values()]

    def _conclude(self) -> None:
        while self._waiting:
            self.mazes[self._waiting.pop()].learn()


def _dominance(lawful: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether, of two actions, the second is lawful wherever the first is, and somewhere else."""
    is_sometimes_worse = (lawful.T.astype(int) @ ~lawful) > 0
    return np.asarray(~is_sometimes_worse & is_sometimes_worse.T)
