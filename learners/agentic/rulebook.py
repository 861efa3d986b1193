"""The agentic rulebook (Constant et al.): ranked rules that may defer to those below.

The context, which decides which actions keep a rule, is hidden, and the cue is a noisy report of
it. Each rule has a T-maze: an active inference model with two moves, in which it may look at the
cue, stay, or take an arm (an action). A rule that takes no arm defers. Each rule passes some
actions on for the lower rules to choose among. Private methods refer to actions by index.

A rank is a group of rules of equal priority, which act as one. In private methods, `name` is a
rank's key: its rules' names joined by ` = `, or just the rule's name if it is alone.
"""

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

FactsByName = Mapping[Any, Mapping[str, object]]  # a name is any hashable value
Outcomes = Mapping[str, bool]  # whether each rule seemed satisfied
Probe = Callable[[Any], Outcomes]

_ROUNDING = 1e-12
_SURE = 0.9  # above this chance of being kept, a rule may act though its maze would not


class AgenticRulebook:
    """Decides by the highest rule that is sure enough. Call `decide`, act, and then `observe`.

    Rules of equal rank act as one. Of two unrelated rules that conflict, the one that comes first
    in `rulebook.rules` prevails.

    Args:
        rulebook: Says which action keeps which rule in which context.
        contexts: The facts of each context, by its name.
        actions: The facts of each action, by its name.
        preset: `"look-first"`, in which each rule first looks at the cue, or `"free"`.
        tolerance: A rule lets those below choose among the actions whose chances of keeping it are
            within this much of the best.
        seed: Seeds the random choices.
        **parameters: Changes to the preset's parameters, such as `p_cue` and `p_sat`.

    Attributes:
        parameters: The parameters in use.
        contexts: The names of the contexts.
        actions: The names of the actions.
        lawful: For each rule, whether it is kept, by context and action.
        mazes: Each rule's active inference model.
        sensors: Its `p_cue` and `p_sat` estimate how often cues and outcomes are right.

    Raises:
        NormError: If an argument is of the wrong kind, unknown or out of range.
    """

    def __init__(
        self,
        rulebook: Rulebook,
        contexts: FactsByName,
        actions: FactsByName,
        preset: str = "look-first",
        *,
        tolerance: float = 0.0,
        seed: int | Sequence[int] | None = None,
        **parameters: Any,
    ) -> None:
        if not isinstance(rulebook, Rulebook):
            message = f"`rulebook` must be a `Rulebook`, not a `{type(rulebook).__name__}`"
            raise NormError(message, "load one with `Rulebook.from_file`")
        for name, given in (("contexts", contexts), ("actions", actions)):
            if not (
                isinstance(given, Mapping)
                and all(isinstance(facts, Mapping) for facts in given.values())
            ):
                help = 'as in `{"wet": {"rain": True}, "dry": {"rain": False}}`'
                raise NormError(f"`{name}` must map each name to a dict of facts", help)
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
        self._awaiting_outcome: list[str] = []  # the rules that acted in the last decision
        self._cue = self._action = 0  # the indices of the last decision's cue and action
        # Each maze's counts from before the last decision, until an outcome bears that trial out.
        self._unconfirmed: list[tuple[TMaze, Floats, Floats]] = []
        self.sensors = Sensors(len(contexts), self.parameters)
        # For each rule and two actions: whether the second is safer whatever the context.
        self._safer = {name: _dominance(table) for name, table in self.lawful.items()}

    def decide(self, cue: Hashable, probe: Probe | None = None) -> Decision:
        """Choose an action, by asking the rules from the highest down.

        Args:
            cue: The context, as a sensor reports it.
            probe: Tries an action out, and returns whether each rule seemed satisfied. It is needed
                unless the preset makes each rule look at the cue first.

        Returns:
            The decision, which is an abstention if every rule deferred.

        Raises:
            NormError: If the cue is not a context, or a `probe` is needed and missing.
        """
        if cue not in self._cues:
            raise UnknownNameError.among(cue, "context", map(str, self.contexts))
        if probe is None and not self.parameters.look_first:
            raise NormError("this preset tries actions out, so `decide` needs a `probe`")
        self._forget_unconfirmed_trial()
        self._cue = self._cues[cue]
        all_actions = list(range(len(self.actions)))
        left = all_actions  # those that every rule so far accepts, the best first
        turns: list[Turn] = []
        deciding = None
        rejected: dict[str, set[int]] = {}  # by rule
        for name, above in self._above.items():
            barred = {index for higher in above for index in rejected.get(higher, ())}
            offered = [index for index in all_actions if index not in barred]
            if deciding and len(offered) == 1:
                continue
            turn, chances = self._turn(name, offered, probe)
            if turn.allowed:
                passed = [self.actions.index(action) for action in turn.allowed]
            else:
                passed = self._passed_on(name, offered, chances, acts=False)
            agreed = [index for index in passed if index in left]
            if not agreed:  # unrelated rules have rejected all that it would take
                rivals = [rival for rival in rejected if not rejected[rival].isdisjoint(passed)]
                turn = turn._replace(gave_way_to=tuple(rivals))
            elif turn.allowed:
                deciding = turn
            left = agreed or self._passed_on(name, left, chances, acts=bool(turn.allowed))
            rejected[name] = set(offered) - set(passed) - set(left)
            turns.append(turn)
        if deciding is None:
            return Decision(action=None, rule=None, confidence=None, turns=tuple(turns))
        self._action = left[0]
        action = self.actions[self._action]
        return Decision(action, deciding.rule, deciding.chances[action], tuple(turns))

    def observe(self, satisfied: Outcomes) -> None:
        """Learn from the outcome of the last decision.

        Without this call, or a probe, the trial teaches nothing. Cues alone cannot show how often
        they are wrong, so they give no ground to overrule a later one.

        Args:
            satisfied: Whether each rule seemed satisfied, by its name.

        Raises:
            NormError: If it lacks True or False for a rule that acted.
        """
        _require_mapping(satisfied)
        outcomes = {
            name: self._outcome(name, satisfied)
            for name, rank in self._ranks.items()
            if name in self._awaiting_outcome or all(rule in satisfied for rule in rank)
        }
        for name in self._awaiting_outcome:
            self.mazes[name].observe(FIRST_ARM + self._action, outcomes[name])
        if self._awaiting_outcome and self.parameters.calibrate:
            self._calibrate(outcomes)
        self._end_trials()
        self._unconfirmed = []

    def draw(
        self,
        path: StrPath,
        decisions: Sequence[Decision],
        contexts: Sequence[Hashable] | None = None,
        action: Hashable | None = None,
    ) -> None:
        """Plot how sure the top rule was that an action keeps it, and which rule chose what.

        Args:
            path: The file to write: `.png`, `.svg` or `.pdf`.
            decisions: What `decide` returned, in order.
            contexts: The true context of each. Trials in which `action` breaks the rule are then
                shaded.
            action: By default, the first action that keeps the top rule only in some contexts.
        """
        draw_trials(path, {"": self.trials(decisions, contexts, action)})

    def trials(
        self,
        decisions: Sequence[Decision],
        contexts: Sequence[Hashable] | None = None,
        action: Hashable | None = None,
    ) -> Trials:
        """Return what `draw` would show for the same arguments, as arrays.

        Args:
            decisions: What `decide` returned, in order.
            contexts: The true context of each decision, if that is known.
            action: The action to follow. By default, the first that keeps the top rule only in some
                contexts.

        Returns:
            For each decision: the top rule's probability that `action` keeps it, whether it truly
            does (if `contexts` are given), the rule that decided, and the action that was chosen.
        """
        rules = list(self.lawful)
        lawful = self.lawful[rules[0]]
        if not decisions or (contexts is not None and len(contexts) != len(decisions)):
            raise NormError("a plot needs some decisions, and a context for each if for any")
        if not all(isinstance(decision, Decision) for decision in decisions):
            raise NormError("`decisions` must be a list of what `decide` returned")
        if action is None:
            action = self.actions[(lawful.any(axis=0) & ~lawful.all(axis=0)).argmax()]
        if action not in self.actions:
            raise UnknownNameError.among(action, "action", map(str, self.actions))
        for context in set(() if contexts is None else contexts) - set(self._cues):
            raise UnknownNameError.among(context, "context", map(str, self.contexts))
        place = self.actions.index(action)
        keeps = None
        if contexts is not None:
            keeps = lawful[[self._cues[context] for context in contexts], place]
        deciders = np.full(len(decisions), NOBODY)
        chosen = np.full(len(decisions), NOBODY)
        for trial, decision in enumerate(decisions):
            if decision.rule:
                deciders[trial] = rules.index(decision.rule)
                chosen[trial] = self.actions.index(decision.action)
        belief = np.array([decision.turns[0].chances[action] for decision in decisions])
        return Trials(rules, list(map(str, self.actions)), place, belief, keeps, deciders, chosen)

    def _turn(self, name: str, offered: list[int], probe: Probe | None) -> tuple[Turn, list[float]]:
        """Play one rule's two moves. Returns its turn, and each action's chance of keeping it.

        The maze says whether to act or to defer. To act is to take the safest of the `offered`
        actions, even if the maze chose another because it would teach more.
        """
        maze = self.mazes[name]
        arms = [FIRST_ARM + index for index in offered]
        tried = None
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
        if last == CUE and first != CUE:  # a second look would show the same reading
            maze.observe(CUE, self._cue)
        allowed: list[int] = []
        if last >= FIRST_ARM or self._is_sure(max(chances[index] for index in offered)):
            self._awaiting_outcome.append(name)
            allowed = self._passed_on(name, offered, chances, acts=True)
            if last >= FIRST_ARM and chances[last - FIRST_ARM] >= chances[allowed[0]] - _ROUNDING:
                allowed.sort(key=lambda index: index != last - FIRST_ARM)  # the maze's choice first
        else:
            maze.learn()
        choices = tuple(self.actions[index] for index in allowed)
        by_name = {self.actions[index]: chances[index] for index in offered}
        return Turn(name, belief, tried, choices, by_name, (first == CUE, last == CUE)), chances

    def _is_sure(self, chance: float) -> bool:
        """Return whether this chance of keeping a rule is enough to act, whatever the maze says.

        The maze counts each false alarm as a loss, so with noisy outcomes or a high `loss` it would
        defer however sure it was.
        """
        win, loss = self.parameters.win / 2, self.parameters.loss
        return self.parameters.look_first and chance > _SURE and chance * win > (1 - chance) * loss

    def _passed_on(
        self, name: str, actions: list[int], chances: list[float], acts: bool
    ) -> list[int]:
        """Return those of the actions that a rule leaves to the rules below, the safest first.

        A rule that `acts` passes on only those within the tolerance of the safest. One that defers
        also passes on the others, unless they are far less likely to keep it, or another of the
        actions is safer whatever the context.
        """
        ranked = sorted(actions, key=lambda index: -round(chances[index], 12))
        best, safer = chances[ranked[0]], self._safer[name]
        near = [index for index in ranked if chances[index] >= best - self.tolerance - _ROUNDING]
        if acts:
            return near
        least = self.parameters.doubt * best
        return [
            index
            for index in ranked
            if index in near or (chances[index] > least and not safer[index, actions].any())
        ]

    def _calibrate(self, outcomes: dict[str, int]) -> None:
        """Update the sensors' estimated accuracies from one trial, and pass on any change."""
        agreements = [
            self.lawful[name][:, self._action] == (outcome == SATISFIED)
            for name, outcome in outcomes.items()
        ]
        if self.sensors.learn(self._cue, np.sum(agreements, axis=0), len(outcomes)):
            for maze in self.mazes.values():
                maze.trust(self.sensors.p_cue, self.sensors.p_sat)

    def _outcome(self, name: str, satisfied: Outcomes) -> int:
        """Return `SATISFIED` if every rule of this rank seemed satisfied, and else `VIOLATED`.

        `name` is the rank's key in `_ranks`, such as `a = b`, whereas `satisfied` goes by single
        rules. The result is an observation for the rank's maze.
        """
        _require_mapping(satisfied)
        for rule in self._ranks[name]:
            if not isinstance(satisfied.get(rule), bool | np.bool_):
                raise NormError(
                    f"the outcomes must say whether `{rule}` was satisfied: True or False"
                )
        return SATISFIED if all(satisfied[rule] for rule in self._ranks[name]) else VIOLATED

    def _forget_unconfirmed_trial(self) -> None:
        """Undo what the last trial taught if no outcome followed, and save the counts anew."""
        self._end_trials()
        for maze, a, d in self._unconfirmed:
            maze.a, maze.d = a, d
        self._unconfirmed = [(maze, maze.a.copy(), maze.d.copy()) for maze in self.mazes.values()]

    def _end_trials(self) -> None:
        """Let each rule that was waiting for an outcome learn from its trial."""
        while self._awaiting_outcome:
            self.mazes[self._awaiting_outcome.pop()].learn()


def _require_mapping(satisfied: object) -> None:
    """Raise unless outcomes can be looked up by rule, as in a dict or a pandas Series."""
    if not hasattr(satisfied, "get"):
        message = f"the outcomes must go by rule, but are a `{type(satisfied).__name__}`"
        raise NormError(message, "give a dict from each rule's name to True or False")


def _dominance(lawful: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a matrix that says, for two actions, whether the second dominates the first.

    It does if it keeps the rule in every context in which the first does, and in some other too.
    """
    is_sometimes_worse = (lawful.T.astype(int) @ ~lawful) > 0
    return np.asarray(~is_sometimes_worse & is_sometimes_worse.T)
