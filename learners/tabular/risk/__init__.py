"""Learning under a bound on the risk.

routes      a few policies between the safest and the best paid, planned on the counts
mixture     the policy that draws one of them for each episode
"""
