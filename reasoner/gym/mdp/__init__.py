"""Finite models of judged environments, for planning, certificates and fast training.

finite                  `FiniteEnv`, an environment that can list its transitions
model_of, enumeration   whether an environment has a model; the walk that lists it
probing                 an existing environment, whose state can be read and set, as a `FiniteEnv`
chances                 a test of the chances that a user lists for one
pasts                   the part of its states that is the rules' memory
purity                  a test of whether a function depends on its arguments alone
model                   the result, as arrays
"""
