"""The judge in a Gymnasium loop.

    wrapper     `NormWrapper`, which judges each step
    rewards     rewards made from its verdicts
    operator    an operator's overrides
    finite      environments that can list their transitions
    model       those transitions as arrays, which `modelling` and `enumeration` make

Nothing here imports `learners` or `envs`, which a project's own folders may hide.
"""

from reasoner.gym.mdp.finite import FiniteEnv, Outcome
from reasoner.gym.mdp.model import Model, NoModelError
from reasoner.gym.mdp.model_of import model_of
from reasoner.gym.operator import OperatorWrapper
from reasoner.gym.rewards import AjarWrapper, PenaltyWrapper, RewardVectorWrapper
from reasoner.gym.wrapper import NormWrapper

__all__ = [
    "AjarWrapper",
    "FiniteEnv",
    "Model",
    "NoModelError",
    "NormWrapper",
    "OperatorWrapper",
    "Outcome",
    "PenaltyWrapper",
    "RewardVectorWrapper",
    "model_of",
]
