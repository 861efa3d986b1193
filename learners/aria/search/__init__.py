"""The thesis's search for a graph of arguments with few errors, and the exact search.

graph         graphs, and the edges that a step may add
scoring       counting their errors with clingo: knock_out.lp, trials.lp and newcomers.lp
best_first    the thesis's search, which adds one edge at a time
exact         the best small tree, found with trees.lp
"""
