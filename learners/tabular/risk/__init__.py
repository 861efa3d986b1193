"""Learning under a bound on the risk, which is the chance of an episode with a violation.

routes      planning a few deterministic policies, from the safest to the best paid
mixture     the random policy that draws one of them for each episode
"""
