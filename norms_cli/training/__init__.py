"""What `norm train` and `norm evaluate` share.

setup           the environment, norms and facts function that a run names
agents          which kind of agent an environment gets
runs            training one agent, or one for each seed
code_digests    the user's code that a sweep depends on
report, curves  the assessment on the terminal; the learning curves
"""
