"""Lexicographic learning: a table for each objective, with violations before reward.

agent                  `NormativeAgent`, the public face
policy, spaces         the tables with their observations; Gymnasium's spaces as indices
q_tables, update       the arrays, and the one update rule, in numba
counting, rates        what each action did; its risk, with the noise of sampling taken out
replanning             the default agent's values, by planning on those counts
schedule               a run's stretches of steps, and when to plan between them
loops                  training step by step, or inside a finite model
risk, trials           under a bound on the risk: routes to mix, and how often to take each
selection              how each table narrows the actions, under Q-learning
responsibility         which actions bring an exception about
storage                agents on disk
"""
