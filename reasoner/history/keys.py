"""The keys by which a `per` matches an earlier step with the present one.

A *match*, such as `per (vendor = payee)`, has two *sides*. The earlier side, `vendor`, is read at
the earlier step, and the present side, `payee`, at the present one. The value of a side is a *key*.
In `per user`, both sides are the same. Keys are read from a step's numbered variables, or *slots*.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from reasoner.history.expressions import Slot, Values

Key = Hashable  # one value, or a tuple of none or several. None stands for an unknown key

MOST_LISTED_KEYS = 10_000


@dataclass(frozen=True, slots=True)
class KeySide:
    """Where a step's variables hold the earlier or the present key of a match.

    Attributes:
        parts: The variable of each part of the key, in the form in which it is compared.
        unknown: The variable which says that some part is unknown.
        doubted: The variable which says that a missing reading could change the key.
        sizes: How many values each part can have, if all are whole numbers from 0. Otherwise None.
    """

    parts: tuple[Slot, ...]
    unknown: Slot
    doubted: Slot
    sizes: tuple[int, ...] | None

    def of(self, values: Values) -> Key:
        """Return a step's key: None if it is unknown, its only part, or else a tuple of parts."""
        if values[self.unknown]:
            return None
        if len(parts := self.parts) == 1:
            return values[parts[0]]  # type: ignore[no-any-return]
        return tuple([values[part] for part in parts])

    @property
    def slots(self) -> tuple[Slot, ...]:
        """All the variables that this side reads."""
        return *self.parts, self.unknown, self.doubted

    def every_key(self) -> Sequence[Key] | None:
        """List every possible key, or return None if there can be over `MOST_LISTED_KEYS`."""
        if self.sizes is None or prod(self.sizes) > MOST_LISTED_KEYS:
            return None
        ranges = list(map(range, self.sizes))
        return ranges[0] if len(ranges) == 1 else list(product(*ranges))


@dataclass(frozen=True, slots=True)
class Match:
    """The test of whether an earlier step belongs with the present one.

    It does if its `earlier` key equals the present step's `present` key. The two must also be of
    one case, unless `is_across` says that the match is written `across cases`.
    """

    earlier: KeySide
    present: KeySide
    is_across: bool
