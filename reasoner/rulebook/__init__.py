"""Rulebooks (Censi et al., 2019): outcomes, ordered by their violations of prioritised rules.

book                `Rulebook`, the public face, with its three operations
scores              realisations, to a checked table of violations
fronts              many realisations, to the best and those behind
ranking             the rows of a table, or its groups of rows, as `norm rank` orders them
aggregation         several rules as one, which must strictly increase in each
scenic              ScenicRules' `.graph` files

The order among the rules, and between two realisations, is in `core.priorities`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
