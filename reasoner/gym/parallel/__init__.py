"""PettingZoo's parallel environments. Only this package and `shield.parallel` need PettingZoo.

judging     the wrapper that `NormWrapper` returns for such an environment
seats       one agent's view of it, as a Gymnasium environment
per_agent   applying a single-agent wrapper to each agent separately
"""
