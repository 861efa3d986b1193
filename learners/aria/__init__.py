"""ARIA learns a graph of arguments from a table of decisions (thesis, section 4.3).

Its modules are::

    classifier, holdout    `AriaClassifier`, and its accuracy on held-out rows
    fitting, classes       one graph for each class within a time limit, and their order
    induction              the search for one class's graph
    theory, chances        the result as a `.norm` file, and its class probabilities
    data                   reading a table, and making conditions on its columns
    trees, search          the default search; the thesis's search and the exact one

It needs the `learn` extra.
"""

from reasoner.errors import import_extra

import_extra("sklearn", "learn", "learning arguments")

from learners.aria.classifier import AriaClassifier  # noqa: E402
from learners.aria.data.decisions import Decisions, read_decisions  # noqa: E402
from learners.aria.holdout import HoldoutRun, hold_out  # noqa: E402

__all__ = ["AriaClassifier", "Decisions", "HoldoutRun", "hold_out", "read_decisions"]
