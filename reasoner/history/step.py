"""The variables that every step has."""

from dataclasses import dataclass

from reasoner.history.expressions import Slot


@dataclass(frozen=True, slots=True)
class StepSlots:
    """The variables of a step start with a reading for each of the engine's inputs. These follow.

    Attributes:
        case: The key of its case.
        step: How many steps of that case came before it.
        clock: Its time in microseconds, which is 0 if the rules have no clock.
        row: Its number among the steps of all cases, from 0.
        switches: Its overrides, in the engine's form.
        is_precise: Whether one of its facts is a `Fraction`.
        amendments: The rule and the report of each norm whose ruling the engine cannot give alone,
            because it is marked, or may have several misses.
    """

    case: Slot
    step: Slot
    clock: Slot
    row: Slot
    switches: Slot
    is_precise: Slot
    amendments: Slot
