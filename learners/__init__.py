"""Agents that learn to keep norms, and evidence that they do.

    agent                   `NormativeAgent`: tabular, lexicographic Q-learning
    objectives, selection   what it cares about, in order, and how it picks among actions
    kernel, loops           the one update rule, in numba; step by step, or inside a model
    responsibility          which actions bring an exception about
    planning, certificate   exact optima and exact risks, where there is a model
    evaluation, avoidance   what a trained agent does, and whether it games a norm
    spaces, storage         observations as table rows; agents on disk
    agentic_rulebook        `AgenticRulebook`: a chain of rules that defer when unsure
    active_inference        one rule's beliefs and choices; `decision` reports them
    sweep, sweep_folder     many settings and seeds, on cores or a cluster; their results on disk
    emergence               populations of learners on a network
    aria                    arguments, learned from a table of decisions

This package may import `reasoner` and `norms_dsl`. Its names load on first use, so that one part
does not wait for another's compiler.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from learners.agent import NormativeAgent
    from learners.agentic_rulebook import AgenticRulebook
    from learners.avoidance import Avoidance, find_avoidance
    from learners.certificate import Certificate, certify
    from learners.evaluation import Evaluation, evaluate
    from learners.planning import Plan, plan
    from learners.selection import select

__all__ = [
    "AgenticRulebook",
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

_HOMES = {
    "AgenticRulebook": "agentic_rulebook",
    "NormativeAgent": "agent",
    "select": "selection",
    **dict.fromkeys(("Avoidance", "find_avoidance"), "avoidance"),
    **dict.fromkeys(("Certificate", "certify"), "certificate"),
    **dict.fromkeys(("Evaluation", "evaluate"), "evaluation"),
    **dict.fromkeys(("Plan", "plan"), "planning"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'learners' has no attribute '{name}'")
    return getattr(import_module(f"learners.{_HOMES[name]}"), name)
