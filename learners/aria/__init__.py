"""ARIA: a stakeholder's arguments, learned from a table of decisions (thesis, section 4.3).

    classifier                  `AriaClassifier`, the public face
    targets, columns            what is learned, and from what
    cuts, conditions            columns, to the conditions that raise arguments
    examples, graph             rows and graphs, as the search sees them
    scoring                     errors, counted by clingo: knock_out.lp, trials.lp, newcomers.lp
    search, exact               best-first search; the best small tree, by trees.lp
    induction, classes, fitting one class; the order of several; all of them, in time
    theory                      the result, as a `.norm` file

It needs the `learn` extra.
"""

from reasoner.errors import import_extra

import_extra("sklearn", "learn", "learning arguments")

from learners.aria.classifier import AriaClassifier  # noqa: E402
from learners.aria.data.decisions import Decisions, read_decisions  # noqa: E402
from learners.aria.holdout import HoldoutRun, hold_out  # noqa: E402

__all__ = ["AriaClassifier", "Decisions", "HoldoutRun", "hold_out", "read_decisions"]
