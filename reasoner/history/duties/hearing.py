"""What one step's conditions and attacks mean for the duties of a norm with a deadline.

The *act* is the condition that meets a duty. The *debate* is the attacks and supports that give the
norm its *label*: in, out or undecided. A duty is cancelled unless that is in.

A *match*, such as `per bill`, selects the duties that a step is about. The norm's own match is
number 0, and those of its attacks follow. A duty's *reach* has a bit for each match by which this
step is about it. The label depends on the reach, so the engine gives one for each.

The engine gives conditions and labels as *bytes*. The low two bits are the value, and a higher bit
says that a missing reading could change it, which puts it *in doubt*.
"""

from collections.abc import Callable, Sequence

from norms_dsl.program import LABELS, Status
from reasoner.core.verdict import DOUBT_BIT, VALUE_BITS, is_doubted

_IN = LABELS.index("in")
_ENDINGS: dict[str, Status] = {"out": "defeated", "undecided": "undecided"}


class Hearing:
    """The decoded conditions and labels of one step. Steps with the same bytes share one.

    Args:
        said: The bytes of the trigger, the act, the `before` condition and the pause's condition;
            and then of the norm's label under each reach, from 0. A norm with no match gives just
            one label, which is for the reach 1.

    Attributes:
        said: Those bytes.
        opens: Whether the trigger is true.
        doubts_trigger: Whether the trigger is in doubt.
        may_open: Whether it is true or in doubt.
        is_done: Whether the act is true.
        is_last_chance: Whether the `before` condition is true.
        doubts_last_chance: Whether that is in doubt.
        pauses: Whether the condition of the pause is true.
        doubts_pause: Whether that is in doubt.
        endings: By reach, `"defeated"` or `"undecided"` if the debate ends a duty, and else None.
        ending: The matches through which this step can cancel or meet a duty.
        mattering: The matches through which it could do so, if missing readings were filled in.
        doubting: Those of them under which a duty's fate is in doubt.
        is_contested: Whether any label is other than surely in.
        may_end: Whether the step could cancel or meet any duty.
        concerns_repairs: Whether it could cancel or pause a repair that opens before its case's
            next step.
        is_quiet: Whether the step can neither open, pause nor end a duty, except by a deadline.
    """

    __slots__ = (
        "_doubts_act",
        "_labels",
        "concerns_repairs",
        "doubting",
        "doubts_last_chance",
        "doubts_pause",
        "doubts_trigger",
        "ending",
        "endings",
        "is_contested",
        "is_done",
        "is_last_chance",
        "is_quiet",
        "mattering",
        "may_end",
        "may_open",
        "opens",
        "pauses",
        "said",
    )

    def __init__(self, said: Sequence[int]) -> None:
        self.said = tuple(map(int, said))
        trigger, act, before, pause, *labels = self.said
        if len(labels) == 1:  # with no match, no duty has the reach 0
            labels = [_IN, *labels]
        self._labels = labels
        self.opens, self.doubts_trigger = _truth(trigger)
        self.is_done, self._doubts_act = _truth(act)
        self.is_last_chance, self.doubts_last_chance = _truth(before)
        self.pauses, self.doubts_pause = _truth(pause)
        self.endings = [_ENDINGS.get(LABELS[label & VALUE_BITS]) for label in labels]

        self.ending = self._matches(lambda reach: self.endings[reach], self.is_done)
        self.mattering = self._matches(labels.__getitem__, self.is_done or self._doubts_act)
        self.doubting = [
            match
            for match in self.mattering
            if any(self.doubts(reach) for reach in range(len(labels)) if reach >> match & 1)
        ]
        self.may_open = self.opens or self.doubts_trigger
        self.is_contested = any(label != _IN for label in labels)
        self.may_end = self.is_contested or bool(self.mattering)
        has_chance = self.is_last_chance or self.doubts_last_chance
        self.concerns_repairs = self.is_contested or self.pauses or self.doubts_pause
        self.is_quiet = not (self.may_open or self.may_end or has_chance or self.concerns_repairs)

    def _matches(self, outcome: Callable[[int], object], has_act: bool) -> list[int]:
        """List the matches whose bit, if flipped in some reach, changes `outcome(reach)`.

        If `has_act` is true, the norm's own match is listed anyway, since the act goes by it.

        For example, with two matches the reaches are 0 to 3. If just the reaches 2 and 3 cancel a
        duty, only bit 1 makes a difference, so the result is `[1]`; or `[0, 1]` with `has_act`.
        """
        reaches = range(len(self._labels))
        return [
            match
            for match in range(len(reaches).bit_length() - 1)
            if (has_act and match == 0)
            or any(outcome(reach) != outcome(reach ^ 1 << match) for reach in reaches)
        ]

    def doubts_debate(self, reach: int) -> bool:
        """Whether a missing reading could change the norm's label, for a duty with this reach."""
        return self._labels[reach] > VALUE_BITS

    def doubts(self, reach: int) -> bool:
        """Whether a missing reading could change what this step does to a duty with this reach."""
        is_asked_to_act = bool(reach & 1) and self.endings[reach] is None
        return self.doubts_debate(reach) or (is_asked_to_act and self._doubts_act)

    @property
    def surely_settles(self) -> bool:
        """Whether a duty that opened here, and matched this step, would surely end at once.

        It would be either met or defeated.
        """
        return not self.doubts(1) and (
            self.endings[1] == "defeated" or (self.is_done and not self.endings[1])
        )


def _truth(byte: int) -> tuple[bool, bool]:
    """Return whether a condition's byte says true, and whether it is in doubt."""
    return byte & VALUE_BITS == 1, is_doubted(byte, DOUBT_BIT)
