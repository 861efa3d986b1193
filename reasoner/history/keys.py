"""The key of a match, as the variables of a step give it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from reasoner.history.expressions import Slot, Values

Key = Hashable  # one value, or a tuple of none or several. None stands for an unknown key

MOST_LISTED_KEYS = 10_000


@dataclass(frozen=True, slots=True)
class KeySide:
    """The earlier or the present side of a key.

    Attributes:
        parts: The variable of each part, in the form in which it is compared.
        unknown: Whether some part is unknown.
        doubted: Whether a missing reading could change the key.
        sizes: If each part is a whole number from 0, how many values it can have.
    """

    parts: tuple[Slot, ...]
    unknown: Slot
    doubted: Slot
    sizes: tuple[int, ...] | None

    def of(self, values: Values) -> Key:
        """The key at one step."""
        if values[self.unknown]:
            return None
        if len(parts := self.parts) == 1:
            return values[parts[0]]  # type: ignore[no-any-return]
        return tuple([values[part] for part in parts])

    @property
    def slots(self) -> tuple[Slot, ...]:
        return *self.parts, self.unknown, self.doubted

    def every_key(self) -> Sequence[Key] | None:
        """All the keys that it can be, if those are few."""
        if self.sizes is None or prod(self.sizes) > MOST_LISTED_KEYS:
            return None
        ranges = list(map(range, self.sizes))
        return ranges[0] if len(ranges) == 1 else list(product(*ranges))


@dataclass(frozen=True, slots=True)
class Match:
    """An earlier step matches the present one if its `earlier` key is this one's `present` key.

    Unless the match `is_across`, the two must also be of one case.
    """

    earlier: KeySide
    present: KeySide
    is_across: bool
