"""ARIA: a stakeholder's arguments, learned from a table of decisions (thesis, section 4.3).

    classifier, holdout    `AriaClassifier`, the public face; its accuracy on rows held out
    fitting, classes       all the classes within a time limit, and the order among their graphs
    induction              the search for one class's graph, stage by stage
    theory, chances        the result, as a `.norm` file; how sure its decisions are
    data                   a table, to conditions on its columns
    trees, search          the default search; the thesis's, and the exact one

It needs the `learn` extra.
"""

from reasoner.errors import import_extra

import_extra("sklearn", "learn", "learning arguments")

from learners.aria.classifier import AriaClassifier  # noqa: E402
from learners.aria.data.decisions import Decisions, read_decisions  # noqa: E402
from learners.aria.holdout import HoldoutRun, hold_out  # noqa: E402

__all__ = ["AriaClassifier", "Decisions", "HoldoutRun", "hold_out", "read_decisions"]
