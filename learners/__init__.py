"""Agents that learn to keep norms, and evidence that they do.

    agent                   `NormativeAgent`: tabular, lexicographic Q-learning
    objectives, selection   what it cares about, in order, and how it picks among actions
    kernel, loops           the one update rule, in numba; step by step, or inside a model
    responsibility          which actions bring an exception about
    planning, certificate   exact optima and exact risks, where there is a model
    evaluation, avoidance   what a trained agent does, and whether it games a norm
    spaces, storage         observations as table rows; agents on disk
    aria                    arguments, learned from a table of decisions

This package may import `reasoner` and `norms_dsl`. Its names load on first use, so that one part
does not wait for another's compiler.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from learners.agent import NormativeAgent
    from learners.avoidance import Avoidance, find_avoidance
    from learners.certificate import Certificate, certify
    from learners.evaluation import Evaluation, evaluate
    from learners.planning import Plan, plan
    from learners.selection import select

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

_HOMES = ("agent", "avoidance", "certificate", "evaluation", "planning", "selection")


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"learners.{home}"), name, None):
            return found
    raise AttributeError(f"module 'learners' has no attribute '{name}'")
