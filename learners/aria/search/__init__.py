"""The thesis's search for a graph of arguments with few errors, and the exact search.

graph         graphs, and the edges that a step may add
scoring       their errors, counted by clingo: knock_out.lp, trials.lp and newcomers.lp
best_first    the search, an edge at a time
exact         the best small tree, by trees.lp
"""
