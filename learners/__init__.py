"""Agents that learn to keep norms, and evidence that they do.

The modules on each line import only from those below it::

    society                     `Society`: many agents that learn together
    evidence                    what any policy does, its exact risk, and the best that it could do
    tabular, deep               `NormativeAgent`, with tables; `DeepNormativeAgent`, with PPO
    agentic, aria, emergence    rules that defer; arguments from data; populations on a network
    sweep                       many settings and seeds, on cores or a cluster
    objectives, idleness        what an agent optimises; whether it has learned to do nothing
    agent_files                 the format of saved agents
    protocol, jit, risk         what a policy must offer; compiled loops; a bound on the risk
    enforcement, plotting       the terms of a fine; what all plots share
This package may import `reasoner` and `norms_dsl`. Its names load on first use, so that numba,
PyTorch and scikit-learn load only for the parts that need them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
