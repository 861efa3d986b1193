"""The judge in a Gymnasium loop.

    wrapper       `NormWrapper`, which judges each step
    episode       an episode as a case, for rules with a history
    memory        their memory, added to the observation
    vector        Gymnasium's vector environments
    parallel      PettingZoo's environments, of many agents
    relay         one episode of several, as an environment for a `NormWrapper` of its own
    ranks         the order in which agents avoid violations and doubt
    rewards       rewards made from its verdicts
    multipliers   prices of violations that set themselves
    experience    the statistics of training by which they do
    auto_penalty  those prices, for a stock learner
    logs          costs and violations in Stable-Baselines3's logs
    operator      an operator's overrides
    shield        blocking the actions that lead to a violation
    game          games of two roles, for populations
    mdp           finite models of judged environments
    state_access  a user's way to read and set an environment's state, for such a model

Nothing here imports `learners` or `envs`, which a project's own folders may hide.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
