"""What a case remembers, in the smallest form that still tells its futures apart.

Steps and times become ages, what has left its window is dropped, and a count stops at its cap. So
two histories that can make no difference to any later verdict mostly have the same memory.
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
from reasoner.history.operators.window import MAX_DIGITS, Memory as Part, View, Window


class _Reader(NamedTuple):
    """The memory of one `term` or deadline, which `read` gives and `view` shows."""

    term: str
    read: Callable[[Network, Case], Part]
    view: View


class Memory:
    """Reads the case of the last step, in monitors of the same rules as the one that it is given.

    A memory has a part for each window and each deadline. Saved agents depend on their order.
    """

    def __init__(self, monitor: Monitor) -> None:
        self._plan = plan = monitor.network.plan
        self._blank = monitor.network.new_case(None, ())
        self._duties = {name: DutyView(rule) for name, rule in plan.rules.items()}
        self._readers: list[_Reader] = []
        places, keyed = iter(range(len(plan.windows))), defaultdict[str, list[int]](list)
        for step in plan.steps:
            if isinstance(step, DutyPlan):
                read, view = (
                    partial(self._read_duties, step.rule.norm),
                    self._duties[step.rule.norm],
                )
                self._readers.append(_Reader(self._title(step.rule), read, view))
            elif isinstance(step, Window) and step.match:
                keyed[step.term].append(next(places))
            elif isinstance(step, Window):
                read = partial(_read_window, next(places))
                self._readers.append(_Reader(step.title, read, step.operator(step)))
        for some in keyed.values():
            by_key = _ByKey({place: plan.windows[place] for place in some})
            self._readers.append(_Reader(plan.windows[some[0]].title, by_key.read, by_key))
        if first := next((rule for rule in plan.rules.values() if rule.opens_first), None):
            self._readers.append(_Reader(self._title(first), _has_begun, _Flag()))

    def __len__(self) -> int:
        return len(self._readers)

    def _title(self, rule: Rule) -> str:
        deadline = self._plan.engine.program.norms[rule.norm].deadline
        assert deadline is not None
        return f"{show_name(rule.norm)}: ... {show_deadline(deadline)}"

    def _case(self, monitor: Monitor) -> Case:
        return monitor.network.last[2] if monitor.network.last else self._blank

    def _read_duties(self, norm: str, network: Network, case: Case) -> Part:
        book = network.duties[norm].life.ledger.books.get(case.key)
        return self._duties[norm].memory(book, case.steps, case.clock)

    def of(self, monitor: Monitor) -> tuple[Hashable, ...]:
        network, case = monitor.network, self._case(monitor)
        return tuple([reader.read(network, case) for reader in self._readers])

    def hidden(self, monitor: Monitor) -> Hashable:
        """What else later verdicts depend on: the case's clock and name, and its duties' doubts."""
        case, duties = self._case(monitor), monitor.network.duties
        doubts = tuple(
            view.doubts(duties[norm].life.ledger.books.get(case.key), case.steps, case.clock)
            for norm, view in self._duties.items()
        )
        is_timed = case.steps and monitor.network.wiring.has_clock
        return case.clock if is_timed else None, case.label or None, doubts

    def require_bounded(self) -> None:
        """Raise if a total can grow for ever, even where the facts take only a few values."""
        for window in self._plan.windows:
            if isinstance(operator := window.operator(window), Total) and operator.is_endless:
                raise NormError(
                    f"the rules' memory is not finite, because of `{window.title}`",
                    "give it a window, as in `within 20 steps`, or compare a count only with "
                    "constants",
                )

    @property
    def sizes_by_part(self) -> list[Sequence[int] | None]:
        """The sizes of each part's digits; None for a part that has none."""
        return [reader.view.sizes for reader in self._readers]

    def sizes(self) -> list[int]:
        """The sizes of `digits`. Raises `NormError`, naming a term, if there are none."""
        self.require_bounded()
        if endless := next((x for x in self._readers if x.view.sizes is None), None):
            raise NormError(
                f"the rules' memory is not finite, or is too large, because of `{endless.term}`",
                f"an observation holds flags, choices and counts, over up to {MAX_DIGITS:,} steps",
            )
        return [size for sizes in self.sizes_by_part for size in sizes or ()]

    def digits(self, memory: Sequence[Hashable]) -> list[int]:
        parts = zip(self._readers, memory, strict=True)
        return [int(digit) for reader, part in parts for digit in reader.view.digits(part)]

    def features(self, memory: Sequence[Hashable]) -> list[float]:
        """As many numbers for every memory, whether or not it is finite."""
        parts = zip(self._readers, memory, strict=False)
        return [feature for reader, part in parts for feature in reader.view.features(part)]

    def most_varied(self, memories: Iterable[Sequence[Hashable]]) -> str:
        """The term that has the most values among these memories."""
        counts = [len(set(column)) for column in zip(*memories, strict=False)]
        return self._readers[counts.index(max(counts[: len(self)]))].term


def _read_window(place: int, network: Network, case: Case) -> Part:
    operator = case.windows[place]
    assert not isinstance(operator, Matched)
    return operator.memory(case.steps if operator.window.in_steps else case.clock)


def _has_begun(network: Network, case: Case) -> Part:
    return (case.steps > 0,)


class _Flag:
    """The view of a memory that is one flag."""

    @property
    def sizes(self) -> Sequence[int]:
        return [2]

    def digits(self, memory: Part) -> Iterable[int]:
        return tuple(memory)

    def features(self, memory: Part) -> Sequence[float]:
        return list(memory)


class _ByKey:
    """The windows of one term with a match. Its memory has each key whose windows have any."""

    def __init__(self, windows: dict[int, Window]) -> None:
        self._places = list(windows)
        self._views = [window.operator(window) for window in windows.values()]
        self._blank = tuple(view.memory(0) for view in self._views)
        match = self._views[0].window.match
        self._keys = match and match.earlier.every_key()

    def read(self, network: Network, case: Case) -> Part:
        windows = (case.windows[place] for place in self._places)
        each = [window.memories(case.clock) for window in windows if isinstance(window, Matched)]
        memories = (
            (key, tuple(own.get(key, blank) for own, blank in zip(each, self._blank, strict=True)))
            for key in set().union(*each)
        )
        return tuple(sorted(pair for pair in memories if pair[1] != self._blank))

    @property
    def sizes(self) -> Sequence[int] | None:
        each = [view.sizes for view in self._views]
        if not self._keys or None in each:
            return None
        return [size for sizes in each for size in sizes or ()] * len(self._keys)

    def digits(self, memory: Part) -> Iterable[int]:
        by_key = dict(memory)
        for key in self._keys or ():
            for view, part in zip(self._views, by_key.get(key, self._blank), strict=True):
                yield from view.digits(part)

    def features(self, memory: Part) -> Sequence[float]:
        """Each key's, if there are few. Otherwise their number, and the highest of each feature."""
        by_key = dict(memory)
        if self._keys and len(self._keys) <= FEW_KEYS:
            return [x for key in self._keys for x in self._features(by_key.get(key, self._blank))]
        each = list(map(self._features, by_key.values() or [self._blank]))
        return [len(by_key), *map(max, zip(*each, strict=True))]

    def _features(self, parts: Part) -> list[float]:
        return [
            x for view, part in zip(self._views, parts, strict=True) for x in view.features(part)
        ]
