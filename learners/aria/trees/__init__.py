"""The default search, through trees of attacks. One move can add a whole conjunction.

tree            whole trees, and edits to them
candidates      the conditions that may raise arguments, and how many rows each holds of
prices          what a tree costs: the bits that describe it and its errors
interactions    conditions that tell of the target only together
conjunctions    the best conjunctions on some rows, by beam search
proposals       trees to start from, and promising moves; both are only guesses
scoring         the errors of the proposed trees, counted by clingo: errors.lp
climbing        the search itself
"""
