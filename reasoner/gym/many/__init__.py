"""Judging several episodes at once. `NormWrapper` gives these wrappers where they fit.

relay         one episode of many, as an environment for a `NormWrapper` of its own
vector        Gymnasium's vector environments, one environment at a time
batched       the same, with one call of the facts function for all of them
batch_judge   the judge under that, which decides each kind of step once
situations    which steps are alike
rulings       verdicts as arrays
parallel      PettingZoo's parallel environments
seats         each agent's side of one of those, as a Gymnasium environment
per_agent     a wrapper of ours on each seat
"""
