"""The variables that every step has, whatever the rules are."""

from dataclasses import dataclass

from reasoner.history.expressions import Slot


@dataclass(frozen=True, slots=True)
class StepSlots:
    """The slot, or number, of each variable that every step has.

    A step's variables start with a reading for each of the engine's inputs, and these come next.

    Attributes:
        case: The key of the step's case.
        step: How many steps of that case came before it.
        clock: Its time in microseconds, which is 0 if the rules have no clock.
        row: Its number among the steps of all cases, from 0.
        switches: Its overrides, encoded as the engine takes them.
        is_precise: Whether one of its facts is a `Fraction`.
        amendments: A pair of a `Rule` and a report for each norm with a deadline whose ruling may
            need correcting after the engine has given it: the norm is in doubt, or may have missed
            several duties at this step.
    """

    case: Slot
    step: Slot
    clock: Slot
    row: Slot
    switches: Slot
    is_precise: Slot
    amendments: Slot
