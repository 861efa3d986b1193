"""What `norm train` and `norm evaluate` share.

setup           the environment, norms and facts function that a run names
runs            training one agent, or one for each seed
report, curves  the assessment on the terminal; the learning curves
"""
