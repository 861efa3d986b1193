"""Finite models of judged environments, for planning, certificates, shields and fast training.

finite        `FiniteEnv`, an environment that can list its transitions
model_of      deciding whether an environment has a model that can be trusted
enumeration   the breadth-first search that lists a model's states and transitions
probing       treating an environment whose state can be read and set as a `FiniteEnv`
chances       testing the probabilities that a user lists for such an environment
pasts         numbering the states of the rules' memory
purity        testing whether a function depends only on its arguments
model         `Model`, the result, as arrays
transitions   a sparse table of transitions, and the Bellman backup on it
"""
