"""A monitor's present, held for advice.

Advice explains an option only when it is asked to, by which time the monitor may have moved on.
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
    """What is needed of a `Monitor`."""

    network: Network

    def peek(self, facts: Facts, overrides: Overrides | None) -> Verdict: ...

    def preview(self, facts: Facts, overrides: Overrides | None) -> Trace: ...

    def fork(self, cases: Collection[CaseKey] | None) -> "Previewer": ...


class Held:
    """Gives the verdict and the trace of any next step of a monitor, under some overrides."""

    def __init__(self, monitor: Previewer, overrides: Overrides) -> None:
        self._monitor, self._overrides = monitor, overrides
        self._peeked: list[Facts] = []
        self._traces: dict[str, Trace | AssumptionError] | None = None

    def peek(self, facts: Facts) -> Verdict:
        self._peeked.append(facts)
        return self._monitor.peek(facts, self._overrides)

    def preview(self, facts: Facts) -> Trace:
        if self._traces is None:
            return self._monitor.preview(facts, self._overrides)
        if isinstance(trace := self._traces[self._name_of(facts)], AssumptionError):
            raise trace
        return trace

    def let_go(self, cases: Sequence[CaseKey] | None, has_seen_all: bool) -> None:
        """Stop depending on the monitor: copy it, or trace each option now if that is less work.

        Args:
            cases: Those that the options are steps of, if that is known.
            has_seen_all: Whether every option that could be asked about has been peeked at.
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
        try:
            return self.preview(facts)
        except AssumptionError as error:
            return error

    def _name_of(self, facts: Facts) -> str:
        return repr(exact_scalars(self._monitor.network.wiring.read(facts)))
