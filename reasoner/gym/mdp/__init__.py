"""Finite models of judged environments, for planning, certificates and fast training.

finite                  `FiniteEnv`, an environment that can list its transitions
model_of, enumeration   whether an environment has a model; the walk that lists it
model                   the result, as arrays
"""
