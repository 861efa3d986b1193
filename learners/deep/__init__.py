"""A neural learner for continuous worlds: PPO with a cost critic and Lagrange multipliers.

agent           `DeepNormativeAgent`, the public face
observations    Gymnasium's observations and the rules' memory, as rows of numbers
actions         the policy's distribution over each kind of action
network         the actor and both critics, as one batched product
policy          those three together
rollouts, ppo   steps in several environments at once; what is learned from them
checks          greedy episodes, which decide the policy that is kept
storage         agents on disk

This is the only package that imports PyTorch.
"""

from reasoner.errors import import_extra

import_extra("torch", "deep", "the deep agent")
