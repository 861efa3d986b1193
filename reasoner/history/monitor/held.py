"""Preserves a monitor's present state for advice that is explained later.

Advice explains an option only when it is asked to, by which time the monitor may have taken more
steps. A *trace* is the full record of a judged step, from which an explanation is made.

The monitor's `network` is its state, in which `rows` counts the steps of all cases. Its plan
`goes_across` if a step can depend on other cases, so that a copy of a few would not be enough.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from reasoner.core.inputs.facts import Facts
from reasoner.core.inputs.readings import exact_scalars
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import AssumptionError
from reasoner.history.duties.rule import CaseKey
from reasoner.history.monitor.network import Network

_STEPS_A_TRACE = 50  # about so many remembered steps can be copied in the time of one trace


class Previewer(Protocol):
    """The part of `Monitor` that is used here."""

    network: Network

    def peek(self, facts: Facts, overrides: Overrides | None) -> Verdict:
        """Return the verdict that a step would get, without taking it."""

    def preview(self, facts: Facts, overrides: Overrides | None) -> Trace:
        """Return the trace that a step would have, without taking it."""

    def fork(self, cases: Collection[CaseKey] | None) -> "Previewer":
        """Return a copy of the monitor, with at least these cases, or with all for None."""


class Held:
    """Judges candidates for a monitor's next step, under fixed overrides.

    After `let_go`, the answers of `preview` no longer change as the monitor takes steps.
    """

    def __init__(self, monitor: Previewer, overrides: Overrides) -> None:
        self._monitor, self._overrides = monitor, overrides
        self._peeked: list[Facts] = []
        self._traces: dict[str, Trace | AssumptionError] | None = None

    def peek(self, facts: Facts) -> Verdict:
        """Return the verdict that a step would get, and note its facts for `let_go`."""
        self._peeked.append(facts)
        return self._monitor.peek(facts, self._overrides)

    def preview(self, facts: Facts) -> Trace:
        """Return the trace that a step would have: the stored one, if `let_go` stored them."""
        if self._traces is None:
            return self._monitor.preview(facts, self._overrides)
        if isinstance(trace := self._traces[self._name_of(facts)], AssumptionError):
            raise trace
        return trace

    def let_go(self, cases: Sequence[CaseKey] | None, has_seen_all: bool) -> None:
        """Stop depending on the monitor: copy it, or trace each option now if that is less work.

        Args:
            cases: The cases that the options are steps of, if that is known.
            has_seen_all: Whether every option that could be asked about has been given to `peek`.
        """
        network = self._monitor.network
        steps = network.rows
        if cases is not None and not network.plan.goes_across:
            steps = sum(case.steps for case in filter(None, map(network.cases.get, set(cases))))
        if has_seen_all and steps > _STEPS_A_TRACE * len(self._peeked):
            self._traces = {self._name_of(facts): self._trace(facts) for facts in self._peeked}
        else:
            self._monitor = self._monitor.fork(cases)
        self._peeked.clear()

    def _trace(self, facts: Facts) -> Trace | AssumptionError:
        """Return a step's trace, or the error if it breaks an assumption."""
        try:
            return self.preview(facts)
        except AssumptionError as error:
            return error

    def _name_of(self, facts: Facts) -> str:
        """Return a text that is equal for facts which give the same readings."""
        return repr(exact_scalars(self._monitor.network.wiring.read(facts)))
