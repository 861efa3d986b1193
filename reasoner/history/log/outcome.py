"""What became of one norm's duties in one round of a log's steps.

A duty is *listed* if it is kept as an object, and *unlisted* if it is only counted, which is
quicker. A step's *place* is its index in the round's columns. A step is *marked* if the norm is in
doubt there. A *repair* is a norm whose duties open when this one's are missed.

A *duty* is one instance of a norm with a deadline, and a *round* is the rows that are judged
together. A duty's last *status* is a word such as `"complied"`, `"violated"` (missed) or
`"pending"`. It is *in doubt* if a missing reading could have opened, met or cancelled it.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reasoner.history.duties.ledger import Duty
from reasoner.history.duties.rule import CaseKey
from reasoner.history.log.arrays import Ints
from reasoner.history.log.columns import Columns


class Ending(NamedTuple):
    """What follows each case's last step: time passes `until` then, or the case is `closed`."""

    until: int | None
    closed: bool

    @property
    def closing(self) -> tuple[str, ...]:
        """The kinds of deadline whose open duties are missed at the end, whenever they are due."""
        return ("within", "by", "eventually") if self.closed else ()

    @property
    def last_status(self) -> str:
        """The status of a duty that is still open after the end."""
        return "closed" if self.closed else "pending"


class Misses(NamedTuple):
    """For each missed duty: the `place` of the step charged with it, and when it was `due`."""

    place: Ints
    due: Ints


class Settled(NamedTuple):
    """Some duties of one norm that have their last status.

    The counts include any duties that are also listed, so the two must not be added up.

    Attributes:
        statuses: How many of them have each status.
        in_doubt: How many are in doubt.
        listed: The duties themselves, if the audit lists them.
    """

    statuses: Counter[str]
    in_doubt: int
    listed: list[Duty]


@dataclass
class Outcome:
    """What became of one norm's duties in some steps.

    Attributes:
        ended: The duties that will not be seen again, with any that are left pending.
        marked: The places of the steps at which the norm is marked.
        breaches: By row, the duties that were found there to be missed, for the norm's repairs.
        lapses: By case, the same for those that were missed after its last step.
        unlisted: How many further duties have ended, by status and by whether they are in doubt.
        unlisted_misses: Those of them that were missed.
    """

    ended: list[Duty] = field(default_factory=list)
    marked: list[int] = field(default_factory=list)
    breaches: dict[int, list[Duty]] = field(default_factory=dict)
    lapses: dict[CaseKey, list[Duty]] = field(default_factory=lambda: defaultdict(list))
    unlisted: Counter[tuple[str, bool]] = field(default_factory=Counter)
    unlisted_misses: list[Misses] = field(default_factory=list)

    @property
    def missed(self) -> list[Duty]:
        """The missed duties among those in `ended`."""
        return [duty for duty in self.ended if duty.status == "violated"]

    def misses(self) -> Misses:
        """Return the places and deadlines of all the unlisted misses. Call `unlist` first."""
        return Misses(*map(np.concatenate, zip(*self.unlisted_misses, strict=True)))

    def unlist(self, columns: Columns) -> None:
        """Replace the duties in `ended` by their counts and misses, and drop the objects."""
        missed = self.missed
        places = columns.places_of([duty.ended_row for duty in missed])
        dues = np.array([duty.due or 0 for duty in missed], np.int64)
        self.unlisted_misses.append(Misses(places, dues))
        self.unlisted.update([(duty.status, duty.in_doubt) for duty in self.ended])
        self.ended, self.breaches, self.lapses = [], {}, {}

    def settled(self, listed: list[Duty]) -> Settled:
        """Return the round's totals by status and by doubt, with the duties to show in a list.

        Call `unlist` first. The totals then count every duty that ended in this round, listed or
        not, and `listed` adds nothing to them. It need not hold the same duties: a missed one is
        counted in the round that misses it, but may be listed in a later one, once its late act is
        found.
        """
        endings = self.unlisted
        statuses = Counter[str]()
        for (status, _), duties in endings.items():
            statuses[status] += duties
        in_doubt = sum(duties for (_, is_in_doubt), duties in endings.items() if is_in_doubt)
        return Settled(statuses, in_doubt, listed)
