from .dispatch import NormWrapper as NormWrapper
from .logs import log_norms as log_norms
from .mdp.finite import FiniteEnv as FiniteEnv, Outcome as Outcome
from .mdp.model import Model as Model, NoModelError as NoModelError
from .mdp.model_of import model_of as model_of
from .memory import MemoryWrapper as MemoryWrapper
from .operator import OperatorWrapper as OperatorWrapper
from .rewards import (
    AjarWrapper as AjarWrapper,
    PenaltyWrapper as PenaltyWrapper,
    RewardVectorWrapper as RewardVectorWrapper,
)
from .shield.wrapper import ShieldWrapper as ShieldWrapper
