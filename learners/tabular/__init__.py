"""Lexicographic Q-learning: a table for each objective, with violations before reward.

agent                  `NormativeAgent`, the public face
policy, spaces         the tables with their observations; Gymnasium's spaces as indices
q_tables, update       the arrays, and the one update rule, in numba
loops                  training step by step, or inside a finite model
selection, tolerance   how each table narrows the actions; the adaptive rule for that
responsibility         which actions bring an exception about
storage                agents on disk
"""
