"""Evidence on any policy, of which it needs only `learners.protocol.Policy`.

    evaluation      what the policy does in some episodes
    episodes        those episodes, turn by turn, and their totals
    many_agents     the same for the agents of a parallel environment
    certificate     its exact risk, where there is a finite model
    choices         what it does in each state of that model
    planning        the best that any policy could do there
    avoidance       whether it brings about the exceptions that it uses
    assessment      all of those at once

numba loads only for `planning`, and once a search for avoidance begins.
"""
