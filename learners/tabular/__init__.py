"""Tabular lexicographic learning: one table for each objective, with violations before reward.

agent            `NormativeAgent`, the public class
policy           the tables together with the observations that their rows stand for
spaces           Gymnasium's observations and actions as indices
q_tables         the arrays that a learner fills
update           the update rule and the choice of an action, compiled with numba
counting         counting where each action led, and what it cost
rates            estimating each action's risk, with the noise of sampling taken out
replanning       the default agent's values, by planning on those counts
schedule         splitting a run into segments of steps, and planning between them
loops            taking the steps: in the environment, or in its finite model
risk, trials     under a bound on the risk: policies to mix, and how often to follow each
selection        how each table narrows down the actions, under Q-learning
responsibility   finding the actions that bring about an exception to a norm
storage          saving and loading an agent's tables
"""
