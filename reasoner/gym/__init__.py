"""Judging the steps of Gymnasium and PettingZoo environments against norms.

    dispatch      the public `NormWrapper`, which picks a wrapper for each kind of environment
    wrapper       judging each step of a single environment
    episode       treating an episode as one case, for rules with a history
    memory        adding what those rules remember to the observation
    vector        judging Gymnasium's vector environments
    parallel      judging PettingZoo's environments, which have many agents
    relay         judging steps that have already been taken, for `vector` and `parallel`
    ranks         the order in which agents avoid violations and doubt
    rewards       wrappers that turn verdicts into rewards
    multipliers   Lagrange multipliers: prices of violations that adapt during training
    experience    the training statistics from which those prices are set
    auto_penalty  those prices for a third-party learner, behind `PenaltyWrapper`
    logs          writing costs and violations to Stable-Baselines3's logs
    operator      simulating an operator who switches norms on and off
    shield        blocking the actions that lead to a violation
    game          two-player games, for populations of learners
    mdp           finite models of judged environments
    state_access  a user's functions to read and set an environment's state, for such a model

Nothing here imports `learners` or `envs`, which a project's own folders may hide.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
