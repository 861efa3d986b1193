"""ARIA: a stakeholder's arguments, learned from a table of decisions (thesis, section 4.3).

    classifier, holdout    `AriaClassifier`, the public face; its accuracy on rows held out
    fitting, classes       all the classes within a time limit, and the order among their graphs
    induction              the search for one class's graph, stage by stage
    theory                 the result, as a `.norm` file
    data, search           a table, to conditions on its columns; the search through graphs

It needs the `learn` extra.
"""

from reasoner.errors import import_extra

import_extra("sklearn", "learn", "learning arguments")

from learners.aria.classifier import AriaClassifier  # noqa: E402
from learners.aria.data.decisions import Decisions, read_decisions  # noqa: E402
from learners.aria.holdout import HoldoutRun, hold_out  # noqa: E402

__all__ = ["AriaClassifier", "Decisions", "HoldoutRun", "hold_out", "read_decisions"]
