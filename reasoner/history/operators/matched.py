"""A window with a match, such as `per user`, which is one plain window for each key.

A step has two keys, which are often the same. It is filed under its *earlier* key, for later steps
to find, and it reads the window of its *present* key. An unknown key is None, and matches nothing.
A step is *flagged* if it counts for the window.

For example, under `per (vendor = payee)` a step is filed under its `vendor`, and sees the earlier
steps whose `vendor` was its own `payee`.

`values` holds the step's variables, and the `Window` has their indices: `now` is the step's
position, `since` restarts the window, and `target`, `found` and `evidence` are its results. State
changes only if `keep` is true. `window.most` is the greatest age in the window, unless a calendar
counts that, in which case `window.ages` does.
"""

from collections import OrderedDict
from dataclasses import dataclass

from reasoner.history.expressions import Values
from reasoner.history.keys import Key
from reasoner.history.operators.window import MemoryPart, Saved, Window, WindowOperator, plain


@dataclass(slots=True)
class _Group:
    """The state of one key.

    Attributes:
        operator: Its plain window.
        steps: How many steps that has taken.
        flagged_at: The clock of the last flagged one, if ages are counted on the clock.
    """

    operator: WindowOperator
    steps: int = 0
    flagged_at: int | None = None


class Matched:
    """Keeps a window for each key, and routes each step to the windows of its keys.

    A key is forgotten as soon as its window is empty, so memory follows the keys that are in use.
    """

    __slots__ = ("_groups", "_match", "window")

    def __init__(self, window: Window) -> None:
        assert window.match is not None
        self.window, self._match = window, window.match
        self._groups = OrderedDict[Key, _Group]()  # in order of `flagged_at`

    def step(self, values: Values, keep: bool) -> None:
        """Set the results from the present key's window, and file the step if `keep`."""
        window, match = self.window, self._match
        earlier = match.earlier.of(values)
        present = earlier if match.present is match.earlier else match.present.of(values)
        if earlier == present:
            if earlier is not None:
                self._enter(earlier, values, keep)
            return
        if earlier is not None and keep:
            self._enter(earlier, values.copy(), keep)
        if group := self._groups.get(present):
            # This step is not among those that it reads, so to them it is one with no flags.
            unflagged = values.copy()
            unflagged[window.flag] = unflagged[window.since] = False
            results = window.target, window.found, window.evidence
            self._take(group, unflagged, keep)
            for slot in results:
                values[slot] = unflagged[slot]

    def _enter(self, key: Key, values: Values, keep: bool) -> None:
        """Give a step to the window of `key`. A flagged step starts one if there is none.

        If `keep` is true, windows that have become empty are dropped.
        """
        window, groups = self.window, self._groups
        is_flagged = values[window.flag]
        if (group := groups.get(key)) is None:
            if not is_flagged:
                return
            group = _Group(window.operator(window))
        self._take(group, values, keep)
        if not keep:
            return
        group.steps += 1
        if group.operator.is_empty:
            groups.pop(key, None)
        elif is_flagged:
            groups[key] = group
            if not window.in_steps:
                group.flagged_at = values[window.now]
                groups.move_to_end(key)
                self._forget_empty(values[window.now])

    def _take(self, group: _Group, values: Values, keep: bool) -> None:
        """Run a group's window on a step. An age in steps counts only that group's steps."""
        if self.window.in_steps:
            values[self.window.now] = group.steps
        group.operator.step(values, keep)

    def _forget_empty(self, now: int) -> None:
        """Forget the keys whose steps have all grown too old by `now`."""
        groups, ages = self._groups, self.window.ages
        while True:
            flagged_at = next(iter(groups.values())).flagged_at or 0
            if (ages.all_left(flagged_at) if ages else flagged_at + self.window.most) >= now:
                return
            groups.popitem(last=False)

    def save(self) -> Saved:
        """Return each key with its count of steps, its last flagged time and its saved window."""
        return [
            (key, group.steps, group.flagged_at, group.operator.save())
            for key, group in self._groups.items()
        ]

    def load(self, saved: Saved) -> None:
        """Replace all the keys' windows with those that `save` returned."""
        self._groups.clear()
        for key, steps, flagged_at, state in saved:
            self._groups[key] = _Group(self.window.operator(self.window), steps, flagged_at)
            self._groups[key].operator.load(state)

    def memories(self, clock: int) -> dict[Key, MemoryPart]:
        """Return, by key, the state of its window at this time as an agent observes it."""
        return {
            plain(key): group.operator.memory(group.steps if self.window.in_steps else clock)
            for key, group in self._groups.items()
        }


def start(window: Window) -> WindowOperator | Matched:
    """Make a new, empty operator for a window: a `Matched` if it has a match."""
    return Matched(window) if window.match else window.operator(window)
