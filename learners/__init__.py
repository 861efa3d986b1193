"""Agents that learn to keep norms, and evidence that they do.

    agent                   `NormativeAgent`: tabular, lexicographic Q-learning
    objectives, selection   what it cares about, in order, and how it picks among actions
    kernel, loops           the one update rule, in numba; step by step, or inside a model
    responsibility          which actions bring an exception about
    planning, certificate   exact optima and exact risks, where there is a model
    evaluation, avoidance   what a trained agent does, and whether it games a norm
    spaces, storage         observations as table rows; agents on disk

This package may import `reasoner` and `norms_dsl`. It needs the `learn` extra.
"""

from reasoner.errors import import_extra

import_extra("numba", "learn", "learning")

from learners.agent import NormativeAgent  # noqa: E402
from learners.avoidance import Avoidance, find_avoidance  # noqa: E402
from learners.certificate import Certificate, certify  # noqa: E402
from learners.evaluation import Evaluation, evaluate  # noqa: E402
from learners.planning import Plan, plan  # noqa: E402
from learners.selection import select  # noqa: E402

__all__ = [
    "Avoidance",
    "Certificate",
    "Evaluation",
    "NormativeAgent",
    "Plan",
    "certify",
    "evaluate",
    "find_avoidance",
    "plan",
    "select",
]
