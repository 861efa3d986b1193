"""Evidence about any policy that follows `learners.protocol.Policy`.

    evaluation      runs the policy for some episodes
    episodes        those episodes, turn by turn, and their totals
    many_agents     the same for the agents of a parallel environment
    certificate     its exact risk, where the environment has a finite model
    choices         what it does in each state of that model
    planning        the best that any policy could do there
    avoidance       whether it brings about the exceptions that it uses
    assessment      all of those at once

numba loads only for `planning`, and once a search for avoidance begins.
"""
