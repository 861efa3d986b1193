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

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
