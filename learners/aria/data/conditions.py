"""The conditions on single columns, from which arguments are made."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.aria.data.cuts import entropy_cuts, equal_cuts
from learners.aria.data.examples import Counts, Mask
from learners.aria.data.identifiers import MOST_TESTED_VALUES
from norms_dsl.numbers import show_number
from norms_dsl.syntax.printer import show_choice, show_name
from norms_dsl.syntax.statements import Input
from norms_dsl.times import SECONDS_IN, show_time
from reasoner.core.inputs.kinds import FlagInput, typed


@dataclass(frozen=True)
class Condition:
    """A flag has a `truth`, a choice is `choice`, or a number is over `low` and at most `high`.

    None of these holds of a missing value. So a `negated` one, an n-argument, does. With a `zone`,
    the column holds times, and its numbers are days since 1970.
    """

    column: str
    truth: bool | None = None
    choice: str | None = None
    low: float | None = None
    high: float | None = None
    negated: bool = False
    zone: str | None = None

    def holds(self, input: Input, readings: NDArray[Any]) -> Mask:
        if self.truth is None and self.choice is None:
            mask = True if self.low is None else readings > self.low
            mask &= True if self.high is None else readings <= self.high
        else:
            mask = readings == (self.truth if self.choice is None else input.choices[self.choice])
        return np.not_equal(mask, self.negated)

    def __str__(self) -> str:
        """
        >>> print(Condition("top speed", low=30, high=50.5, negated=True))
        not 30 < `top speed` <= 50.5
        """
        text = show_name(self.column)
        if self.truth is False:
            text = f"~{text}"
        elif self.choice is not None:
            text += f" == {show_choice(self.choice)}"
        elif self.high is not None:
            text = text if self.low is None else f"{self._shown(self.low)} < {text}"
            text += f" <= {self._shown(self.high)}"
        elif self.low is not None:
            text += f" > {self._shown(self.low)}"
        return f"not {text}" if self.negated else text

    def _shown(self, bound: float) -> str:
        if self.zone is None:
            return show_number(bound)
        return show_time(round(bound * SECONDS_IN["day"], 5), self.zone).replace(" ", "T")

    @property
    def words(self) -> list[str]:
        """What to call an argument that has this condition."""
        words = [self.column] if self.choice is None else [self.column, self.choice]
        if self.truth is False:
            words = [self.column, "false"]
        elif self.low is not None or self.high is not None:
            low, high = ("early", "late") if self.zone else ("low", "high")
            level = low if self.low is None else high if self.high is None else "middling"
            words = [level, self.column]
        return ["not", *words] if self.negated else words


def conditions_on(
    input: Input,
    readings: NDArray[Any],
    wanted: Mask,
    weights: Counts,
    bins: int | None,
    negations: bool,
) -> Iterator[Condition]:
    """The candidates for one column, plainest first. Some may hold of the same rows."""
    name = input.name
    if isinstance(typed(input), FlagInput):
        plain = [Condition(name, truth=True), Condition(name, truth=False)]
        if not input.optional:  # `not x` reads better than `~x`, and is the same here
            plain[1] = replace(plain[0], negated=True)
    elif input.choices:
        plain = [
            Condition(name, choice=x) for x in _telling_choices(input, readings, wanted, weights)
        ]
    elif bins is None:
        return sides_of(name, entropy_cuts(readings, wanted, weights), negations)
    else:
        cuts = equal_cuts(readings, bins)
        bounds = zip([None, *cuts], [*cuts, None], strict=True) if cuts else ()
        plain = [Condition(name, low=low, high=high) for low, high in bounds]
    return _with_negations(plain, negations)


def sides_of(column: str, cuts: list[float], negations: bool) -> Iterator[Condition]:
    sides = [
        one for cut in cuts for one in (Condition(column, low=cut), Condition(column, high=cut))
    ]
    return _with_negations(sides, negations)


def _with_negations(plain: list[Condition], negations: bool) -> Iterator[Condition]:
    yield from plain
    yield from (replace(one, negated=not one.negated) for one in plain if negations)


def _telling_choices(
    input: Input, readings: NDArray[Any], wanted: Mask, weights: Counts
) -> list[str]:
    """Of many choices, those whose rows are furthest from the table's share of positive ones."""
    choices = list(input.choices)
    rows = np.bincount(readings, weights, len(choices))[: len(choices)]
    surplus = weights * (wanted - np.average(wanted, weights=weights))
    excess = np.bincount(readings, surplus, len(choices))[: len(choices)]
    telling = np.argsort(-abs(excess) / np.sqrt(rows + 1), kind="stable")[:MOST_TESTED_VALUES]
    return [choices[place] for place in sorted(telling)]
