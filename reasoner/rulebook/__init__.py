"""Rulebooks (Censi et al., 2019): outcomes, ordered by their violations of prioritised rules.

A *realisation* is one outcome to rank, such as a row of a table or a trajectory.

book                `Rulebook`, the public class, with its operations
scores              scoring realisations by each rule, and checking the scores
fronts              sorting realisations into the best, the best of the rest, and so on
staircase           a set of points in a plane, none of which dominates another
ranking             ranking the rows of a table, or its groups of rows, as `norm rank` does
aggregation         combining several rules into one, which must strictly increase in each
scenic              reading ScenicRules' `.graph` files

The order among the rules, and the comparison of two realisations, are in `core.priorities`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
