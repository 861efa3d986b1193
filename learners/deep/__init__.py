"""A neural learner for continuous worlds: PPO with a cost critic and Lagrange multipliers.

agent              `DeepNormativeAgent`, the class that users call
observations       Gymnasium's observations and the rules' memory, as rows of numbers
encoders           features of those rows, by convolutions or by the user's own module
normalisation      the running scales of the network's inputs and values
network            the actor and the critic
actions            the policy's distribution over each kind of action
policy             the network with its observations and its distribution, which chooses actions
rollouts           steps in several environments at once
advantages, ppo    generalised advantage estimation; the PPO update
training           a run of rollouts and updates, and its schedule
progress           why the greedy policy still violates, which guides the multipliers
checks, selection  statistical tests on greedy episodes; choosing the policy to keep
storage, format_2  agents on disk; those that 0.2.0 saved

This is the only package that imports PyTorch.
"""

from reasoner.errors import import_extra

import_extra("torch", "deep", "the deep agent")
