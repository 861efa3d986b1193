"""The default search: hill climbing through trees of attacks. A move can add a conjunction.

tree            building and editing trees
candidates      the conditions that arguments may have, and counts of the rows that meet each
prices          a tree's cost: the bits needed to describe it and its errors
interactions    conditions that predict the class only together
conjunctions    the best conjunctions on some rows, by beam search
proposals       heuristic guesses: trees to start from, and moves to try
scoring         the errors of the proposed trees, counted by clingo with errors.lp
climbing        the search itself
"""
