"""A `.norm` file as the law of a population, with fines for those who are caught breaking it."""

import os
from collections.abc import Sequence
from itertools import product
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from learners.enforcement import Enforcement
from norms_dsl.diagnostics import NormError, listing
from reasoner.core.quoted_texts import comparable, quoted_texts
from reasoner.errors import FactError
from reasoner.gym.game import Game
from reasoner.io.files import StrPath
from reasoner.judge import Judge

_INPUTS = ("role", "state", "action", "other_action")

Steps = range | tuple[int, int | None]


class Law:
    """Rules that are enforced in a population's meetings.

    Each agent's part in a meeting is judged by itself. The rules may have the inputs `role`,
    `state`, `action` and `other_action`, as choices or as text, with the game's own names as
    values.

    Args:
        judge: A `Judge` or a `.norm` file.
        fine: An agent that is caught loses so many times the cost of its violations.
        detection: The chance that an agent which breaks the law in a meeting is caught.
        steps: When the law is in force: a `range`, or the step at which it is passed and that at
            which it is repealed, which may be None. Steps count from 0. By default it always is.

    Raises:
        NormError: If a setting is out of range, or the rules need more than one meeting's inputs.
    """

    def __init__(
        self,
        judge: Judge | StrPath,
        fine: float = 1,
        detection: float = 1,
        steps: Steps | None = None,
    ) -> None:
        if not isinstance(judge, Judge | str | os.PathLike):
            message = f"a law is a `Judge` or a `.norm` file, not a `{type(judge).__name__}`"
            raise NormError(message, 'write `Law("rules.norm")`')
        self.judge = judge if isinstance(judge, Judge) else Judge.from_file(judge)
        self.fine, self.detection = Enforcement.checked(fine, detection)
        self._passed, self._repealed = _checked_steps(steps)
        program = self.judge.program
        if strays := [name for name in program.inputs if name not in _INPUTS]:
            help = f"a law may read {listing(_INPUTS)}"
            raise NormError(f"a meeting does not give the law its input `{strays[0]}`", help)
        if self.judge.has_history:
            help = "for deadlines and terms that look back, use a `Society`"
            raise NormError("a law judges each meeting by itself, but this one has a history", help)
        if all(norm.modality == "permit" for norm in program.norms.values()):
            help = "for a law from ARIA, have it learn its arguments as the exceptions to a norm"
            raise NormError("this law has no ban and no duty", help)

    def in_force(self, steps: int) -> range:
        """Return the steps at which the law is in force, in a run of so many `steps`."""
        return range(steps)[self._passed : self._repealed]

    def costs(self, game: Game) -> NDArray[np.float64]:
        """Judge every part that an agent can have in a meeting of a game.

        Args:
            game: The game that the law applies to.

        Returns:
            The cost of an agent's violations, by its role, state and action, and the other's
            action.
        Raises:
            NormError: If the inputs do not fit the game, or a norm is left in doubt.
        """
        names = game.roles, game.states, game.actions, game.actions
        self._check_names(dict(zip(_INPUTS, names, strict=True)))
        costs = [self._cost(dict(zip(_INPUTS, part, strict=True))) for part in product(*names)]
        return np.reshape(costs, [len(values) for values in names])

    def _check_names(self, values: dict[str, Sequence[str]]) -> None:
        """Raise if the law mentions a value that the game lacks, so that a norm could never apply.

        `values` has the game's names for each input.
        """
        program = self.judge.program
        for name, declared in program.inputs.items():
            if strays := [choice for choice in declared.choices if choice not in values[name]]:
                message = f"the law does not fit the game: `{name}` is never `{strays[0]}`"
                raise NormError(message, f"the game has {listing(values[name])}")
        for name, texts in quoted_texts(program).items():
            known = {comparable(program, name, value) for value in values[name]}
            for form, text in texts.items():
                if form not in known:
                    help = f"the game has {listing(values[name])}"
                    message = f"the law compares `{name}` with `{text}`, which it never is"
                    raise NormError(message, help)

    def _cost(self, part: dict[str, str]) -> float:
        """Return the cost of one agent's part in a meeting, given as a value for each input."""
        facts = {name: part[name] for name in self.judge.program.inputs}
        try:
            verdict = self.judge(facts)
        except FactError as error:
            raise NormError(f"the law does not fit the game: {error.message}", error.help) from None
        if verdict.in_doubt:
            where = ", ".join(f"`{name}` is `{value}`" for name, value in part.items())
            message = f"the law leaves `{verdict.in_doubt[0]}` in doubt where {where}"
            raise NormError(message, "settle the tie between its arguments, with a preference")
        if verdict.cost == np.inf:
            raise NormError("a meeting has an infinite cost, which cannot be learned from")
        return verdict.cost


def _checked_steps(steps: Steps | None) -> tuple[int, int | None]:
    """The step at which a law is passed, and any at which it is repealed."""
    if steps is None:
        return 0, None
    if isinstance(steps, range) and steps.step == 1:
        steps = steps.start, steps.stop
    if isinstance(steps, tuple | list) and len(steps) == 2:
        passed, repealed = steps
        is_passed = isinstance(passed, Integral) and passed >= 0
        if is_passed and repealed is None:
            return int(passed), None
        if is_passed and isinstance(repealed, Integral) and passed < repealed:
            return int(passed), int(repealed)
    help = "give a range such as `range(200, 500)`, or `(200, None)` for a law that stays"
    raise NormError(f"`{steps}` does not say when a law is in force", help)
