"""PettingZoo's parallel environments. Only this package and `shield.parallel` need PettingZoo.

judging     the judge over one, which `NormWrapper` gives
seats       each agent's side of it, as a Gymnasium environment
per_agent   a wrapper of ours on each seat
"""
