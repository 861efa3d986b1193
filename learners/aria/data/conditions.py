"""Conditions on single columns. An argument is present on the rows where its condition holds.

Readings are a column's cells as its input reads them: numbers, or codes for flags and choices.
`wanted` marks the rows of the class that is being learned.

An `Input` is a column's declaration in a `.norm` file. A flag is true or false, a choice has one of
a fixed set of values, and an `optional` input may be missing. A cut is a threshold on a number.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from learners.aria.data.columns import Readings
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
    """A test of one column: of a flag's truth, of a choice, or of a number's range.

    No test holds of a missing value, so a negated one (the thesis's n-argument) does.

    Attributes:
        column: The column's name.
        truth: The value that a flag must have.
        choice: The value that a choice must have.
        low: A number must be greater than this.
        high: A number must be at most this.
        negated: Whether the condition holds just where the test fails.
        zone: If set, the column holds times in this zone, and the bounds are days since 1970.
    """

    column: str
    truth: bool | None = None
    choice: str | None = None
    low: float | None = None
    high: float | None = None
    negated: bool = False
    zone: str | None = None

    def holds(self, input: Input, readings: Readings) -> Mask:
        """Return whether the condition holds of each of its column's readings."""
        mask: Mask
        if self.choice is not None:
            mask = readings == input.choices[self.choice]
        elif self.truth is not None:
            mask = readings == self.truth
        elif self.low is None:
            mask = readings <= self.high
        elif self.high is None:
            mask = readings > self.low
        else:
            mask = (readings > self.low) & (readings <= self.high)
        return ~mask if self.negated else mask

    def __str__(self) -> str:
        """Write the condition in the `.norm` language.

        >>> print(Condition("top speed", low=30, high=50.5, negated=True))
        not 30 < `top speed` <= 50.5
        """
        text = show_name(self.column)
        if self.truth is False:
            text = f"~{text}"
        elif self.choice is not None:
            text += f" == {show_choice(self.choice)}"
        elif self.high is not None:
            text = text if self.low is None else f"{self._show_bound(self.low)} < {text}"
            text += f" <= {self._show_bound(self.high)}"
        elif self.low is not None:
            text += f" > {self._show_bound(self.low)}"
        return f"not {text}" if self.negated else text

    def _show_bound(self, bound: float) -> str:
        """Write a bound as a number, or as a time if the column holds times."""
        if self.zone is None:
            return show_number(bound)
        return show_time(round(bound * SECONDS_IN["day"], 5), self.zone).replace(" ", "T")

    @property
    def words(self) -> list[str]:
        """The words from which to name an argument with this condition, such as `high`, `speed`."""
        words = [self.column] if self.choice is None else [self.column, self.choice]
        if self.truth is False:
            words = [self.column, "false"]
        elif self.low is not None or self.high is not None:
            words = [self._level(), self.column]
        return ["not", *words] if self.negated else words

    def _level(self) -> str:
        """Return an adjective for the range of a number or a time."""
        if self.low is None:
            return "early" if self.zone else "low"
        if self.high is None:
            return "late" if self.zone else "high"
        return "middling"


def conditions_on(
    input: Input,
    readings: Readings,
    wanted: Mask,
    weights: Counts,
    bins: int | None,
    negations: bool,
) -> Iterator[Condition]:
    """Return the candidate conditions on one column, the simplest first.

    Some may hold on the same rows. Numbers are cut into `bins` equal intervals, or where that is
    None at the most informative thresholds. `negations` adds the negation of each condition.
    """
    name = input.name
    if isinstance(typed(input), FlagInput):
        plain = [Condition(name, truth=True), Condition(name, truth=False)]
        if not input.optional:  # `not x` reads better than `~x`, and is the same here
            plain[1] = replace(plain[0], negated=True)
    elif input.choices:
        choices = _informative_choices(input, readings, wanted, weights)
        plain = [Condition(name, choice=choice) for choice in choices]
    elif bins is None:
        return sides_of(name, entropy_cuts(readings, wanted, weights), negations)
    else:
        cuts = equal_cuts(readings, bins)
        bounds = zip([None, *cuts], [*cuts, None], strict=True) if cuts else ()
        plain = [Condition(name, low=low, high=high) for low, high in bounds]
    return _with_negations(plain, negations)


def sides_of(column: str, cuts: list[float], negations: bool) -> Iterator[Condition]:
    """Return `column > cut` and `column <= cut` for each cut, and their negations if asked."""
    sides = [
        side for cut in cuts for side in (Condition(column, low=cut), Condition(column, high=cut))
    ]
    return _with_negations(sides, negations)


def _with_negations(plain: list[Condition], negations: bool) -> Iterator[Condition]:
    """Yield the conditions, and then the negation of each if `negations` is set."""
    yield from plain
    if negations:
        for condition in plain:
            yield replace(condition, negated=not condition.negated)


def _informative_choices(
    input: Input, readings: Readings, wanted: Mask, weights: Counts
) -> list[str]:
    """Return the column's choices, or of too many those that say most about the class.

    A choice says more the further its share of wanted rows is from the table's, for its size.
    """
    choices = list(input.choices)
    rows = np.bincount(readings, weights, len(choices))[: len(choices)]
    surplus = weights * (wanted - np.average(wanted, weights=weights))
    excess = np.bincount(readings, surplus, len(choices))[: len(choices)]
    best = np.argsort(-abs(excess) / np.sqrt(rows + 1), kind="stable")[:MOST_TESTED_VALUES]
    return [choices[place] for place in sorted(best)]
