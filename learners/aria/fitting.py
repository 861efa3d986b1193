"""Running the inductions for all classes, within a time limit, to a theory."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from learners.aria.classes import order_classes
from learners.aria.data.columns import Columns
from learners.aria.induction import Induction, Settings
from learners.aria.search.graph import ALWAYS, DEFAULT, nodes_of
from learners.aria.theory import Case, Theory
from reasoner.errors import LimitError

# Takes the share that is done, and the errors and edges of the best graph so far.
Progress = Callable[[float, int, int], None]

INTERRUPTED = "it was interrupted"


def fit_theory(
    columns: Columns,
    labels: NDArray[np.intp],
    target: str,
    classes: Sequence[str],
    settings: Settings,
    time_limit: float | None,
    progress: Progress | None,
) -> tuple[Theory, list[int]]:
    """The theory, and the class of each of its cases. Of two classes, only the last gets one."""
    learned = range(len(classes))[-1 if len(classes) <= 2 else 0 :]
    inductions = [Induction(columns, labels == label, settings) for label in learned]
    stopped = _run(inductions, math.inf if time_limit is None else time_limit, progress)
    cases = [_case(classes[label], one) for label, one in zip(learned, inductions, strict=True)]
    order, errors = list(learned), inductions[0].errors
    if len(cases) > 1:
        order, errors = order_classes([one.claims() for one in inductions], labels)
        cases = [*(cases[label] for label in order[:-1]), Case(classes[order[-1]], ALWAYS, {})]
    return Theory(target, cases, len(labels), errors, stopped), order


def _run(inductions: list[Induction], seconds: float, progress: Progress | None) -> str | None:
    end, stopped = time.monotonic() + seconds, None
    for done, induction in enumerate(inductions):
        now = time.monotonic()
        own_end = now + (end - now) / (len(inductions) - done)
        try:
            for share in induction.run():
                if progress:
                    share = (done + share) / len(inductions)
                    progress(share, induction.errors, len(induction.graph))
                if time.monotonic() > own_end:
                    raise LimitError(f"it reached the time limit of {seconds:g} s")
        except LimitError as error:
            stopped = error.message
        except KeyboardInterrupt:
            return INTERRUPTED
    return stopped


def _case(label: str, induction: Induction) -> Case:
    nodes = [node for node in nodes_of(induction.graph) if node > DEFAULT]
    return Case(label, induction.graph, {node: induction.conditions[node - 2] for node in nodes})
