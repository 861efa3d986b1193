"""A case's history as an agent observes it, reduced to what can affect later verdicts.

Such a *memory* has one *part* for each norm with a deadline, and for each *window*, which is the
state of a term that looks back. Steps and times become ages, what has left its window is dropped,
and a count stops once more would make no difference. So two histories with the same future mostly
have the same memory.

A *view* encodes a part as numbers: exactly as `digits`, if it has finitely many values, or roughly
as `features` for a neural network.

The monitor's `network` is its state. `network.last[2]` is the case of its last step, and a *book*
holds one norm's duties in one case. A term has a *match* if it has a `per` or goes `across cases`,
and a `Matched` then keeps a window for each key. `window.operator(window)` makes an empty operator,
which serves here as that window's view.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from norms_dsl import NormError
from norms_dsl.syntax.printer import show_deadline, show_name
from reasoner.history.duties.operator import DutyPlan
from reasoner.history.duties.rule import Rule
from reasoner.history.duties.view import FEW_KEYS, DutyView
from reasoner.history.monitor.monitor import Monitor
from reasoner.history.monitor.network import Case, Network
from reasoner.history.operators.matched import Matched
from reasoner.history.operators.total import Total
from reasoner.history.operators.window import MAX_DIGITS, MemoryPart, View, Window


class _Reader(NamedTuple):
    """One part of a memory: the `term` that names it, how to `read` it, and its `view`."""

    term: str
    read: Callable[[Network, Case], MemoryPart]
    view: View


class Memory:
    """Reads and encodes the memory of the case that took a monitor's last step.

    It serves any monitor with the same rules as the one that it is made from. Its length is the
    number of parts, and saved agents depend on their order.
    """

    def __init__(self, monitor: Monitor) -> None:
        self._plan = plan = monitor.network.plan
        self._blank = monitor.network.new_case(None, ())
        self._duties = {name: DutyView(rule) for name, rule in plan.rules.items()}
        self._readers: list[_Reader] = []
        places = iter(range(len(plan.windows)))
        keyed = defaultdict[str, list[int]](list)  # by term with a match, the index of each window
        for operator in plan.operators:
            if isinstance(operator, DutyPlan):
                rule = operator.rule
                read = partial(self._read_duties, rule.norm)
                self._readers.append(_Reader(self._title(rule), read, self._duties[rule.norm]))
            elif isinstance(operator, Window) and operator.match:
                keyed[operator.term].append(next(places))
            elif isinstance(operator, Window):
                read = partial(_read_window, next(places))
                self._readers.append(_Reader(operator.title, read, operator.operator(operator)))
        for term_places in keyed.values():
            by_key = _ByKey({place: plan.windows[place] for place in term_places})
            self._readers.append(_Reader(plan.windows[term_places[0]].title, by_key.read, by_key))
        # A norm with no trigger opens its duty at a case's first step, so that step must show.
        if first := next((rule for rule in plan.rules.values() if rule.opens_first), None):
            self._readers.append(_Reader(self._title(first), _has_begun, _Flag()))

    def __len__(self) -> int:
        return len(self._readers)

    def _title(self, rule: Rule) -> str:
        """Name a norm with its deadline, for messages."""
        deadline = self._plan.engine.program.norms[rule.norm].deadline
        assert deadline is not None
        return f"{show_name(rule.norm)}: ... {show_deadline(deadline)}"

    def _case(self, monitor: Monitor) -> Case:
        """Return the case of the monitor's last step, or an empty one before any step."""
        return monitor.network.last[2] if monitor.network.last else self._blank

    def _read_duties(self, norm: str, network: Network, case: Case) -> MemoryPart:
        """Return the part for one norm's duties in a case."""
        book = network.duties[norm].life.ledger.books.get(case.key)
        return self._duties[norm].memory(book, case.steps, case.clock)

    def of(self, monitor: Monitor) -> tuple[Hashable, ...]:
        """Return the memory of the case that took the monitor's last step, as a tuple of parts."""
        network, case = monitor.network, self._case(monitor)
        return tuple([reader.read(network, case) for reader in self._readers])

    def hidden(self, monitor: Monitor) -> Hashable:
        """Return what else later verdicts depend on: the case's clock, name and doubts."""
        case, duties = self._case(monitor), monitor.network.duties
        doubts = tuple(
            view.doubts(duties[norm].life.ledger.books.get(case.key), case.steps, case.clock)
            for norm, view in self._duties.items()
        )
        is_timed = case.steps and monitor.network.wiring.has_clock
        return case.clock if is_timed else None, case.label or None, doubts

    def require_bounded(self) -> None:
        """Raise `NormError` if a total can grow for ever, even from facts with few values."""
        for window in self._plan.windows:
            operator = window.operator(window)
            if isinstance(operator, Total) and operator.is_endless:
                raise NormError(
                    f"the rules' memory is not finite, because of `{window.title}`",
                    "give it a window, as in `within 20 steps`, or compare a count only with "
                    "constants",
                )

    @property
    def sizes_by_part(self) -> list[Sequence[int] | None]:
        """For each part, how many values each of its digits can have; None if it has no digits."""
        return [reader.view.sizes for reader in self._readers]

    def sizes(self) -> list[int]:
        """Return how many values each of the `digits` can have.

        Raises:
            NormError: If some part has no finite encoding. The message names its term.
        """
        self.require_bounded()
        if endless := next((reader for reader in self._readers if reader.view.sizes is None), None):
            raise NormError(
                f"the rules' memory is not finite, or is too large, because of `{endless.term}`",
                f"an observation holds flags, choices and counts, over up to {MAX_DIGITS:,} steps",
            )
        return [size for sizes in self.sizes_by_part for size in sizes or ()]

    def digits(self, memory: Sequence[Hashable]) -> list[int]:
        """Encode a memory exactly, as whole numbers that are each below their entry in `sizes`."""
        digits: list[int] = []
        for reader, part in zip(self._readers, memory, strict=True):
            assert isinstance(part, tuple)
            digits += map(int, reader.view.digits(part))
        return digits

    def features(self, memory: Sequence[Hashable]) -> list[float]:
        """Summarise a memory as a fixed count of numbers, whether or not it is finite."""
        features: list[float] = []
        for reader, part in zip(self._readers, memory, strict=False):
            assert isinstance(part, tuple)
            features += reader.view.features(part)
        return features

    def most_varied(self, memories: Iterable[Sequence[Hashable]]) -> str:
        """Name the term or the norm whose part has the most different values in these memories."""
        counts = [len(set(column)) for column in zip(*memories, strict=False)]
        return self._readers[counts.index(max(counts[: len(self)]))].term


def _read_window(place: int, network: Network, case: Case) -> MemoryPart:
    """Return the part for the case's window at this index, which has no match."""
    operator = case.windows[place]
    assert not isinstance(operator, Matched)
    return operator.memory(case.steps if operator.window.in_steps else case.clock)


def _has_begun(network: Network, case: Case) -> MemoryPart:
    """Return the part that says whether the case has had a step."""
    return (case.steps > 0,)


class _Flag:
    """The view of a part that is one flag."""

    @property
    def sizes(self) -> Sequence[int]:
        return [2]

    def digits(self, memory: MemoryPart) -> Iterable[int]:
        return tuple(memory)

    def features(self, memory: MemoryPart) -> Sequence[float]:
        return list(memory)


class _ByKey:
    """Reads and encodes the windows of one term with a match, such as `per user`.

    Its part is a sorted tuple of pairs: a key, and the memory of each window under that key. Keys
    whose windows are all empty are left out.

    Args:
        windows: The term's windows, by their indices among the plan's.
    """

    def __init__(self, windows: dict[int, Window]) -> None:
        self._places = list(windows)
        self._views = [window.operator(window) for window in windows.values()]
        self._blank = tuple(view.memory(0) for view in self._views)
        match = self._views[0].window.match
        self._keys = match and match.earlier.every_key()

    def read(self, network: Network, case: Case) -> MemoryPart:
        """Return the part for a case."""
        windows = (case.windows[place] for place in self._places)
        by_window = [
            window.memories(case.clock) for window in windows if isinstance(window, Matched)
        ]
        memories = (
            (
                key,
                tuple(
                    by_key.get(key, blank)
                    for by_key, blank in zip(by_window, self._blank, strict=True)
                ),
            )
            for key in set().union(*by_window)
        )
        return tuple(sorted(pair for pair in memories if pair[1] != self._blank))

    @property
    def sizes(self) -> Sequence[int] | None:
        """The sizes of the windows' digits, repeated for each possible key; None if not finite."""
        by_window = [view.sizes for view in self._views]
        if not self._keys or None in by_window:
            return None
        return [size for sizes in by_window for size in sizes or ()] * len(self._keys)

    def digits(self, memory: MemoryPart) -> Iterable[int]:
        """Yield the digits of each window, for each possible key in turn."""
        by_key = dict(memory)
        for key in self._keys or ():
            for view, part in zip(self._views, by_key.get(key, self._blank), strict=True):
                yield from view.digits(part)

    def features(self, memory: MemoryPart) -> Sequence[float]:
        """Return the features of each possible key, if there are few.

        Otherwise return the number of keys in use, and the highest value of each feature over them.
        """
        by_key = dict(memory)
        if self._keys and len(self._keys) <= FEW_KEYS:
            return [
                feature
                for key in self._keys
                for feature in self._features(by_key.get(key, self._blank))
            ]
        rows = list(map(self._features, by_key.values() or [self._blank]))
        return [len(by_key), *map(max, zip(*rows, strict=True))]

    def _features(self, parts: MemoryPart) -> list[float]:
        """Join the features of one key's windows."""
        return [
            feature
            for view, part in zip(self._views, parts, strict=True)
            for feature in view.features(part)
        ]
