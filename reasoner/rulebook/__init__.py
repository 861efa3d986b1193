"""Rulebooks (Censi et al., 2019): outcomes, ordered by their violations of prioritised rules.

    book                `Rulebook`, the public face, with its three operations
    scores              realisations, to a checked table of violations
    comparison, fronts  two realisations, with the reason; many, to the best and those behind
    aggregation         several rules as one, which must strictly increase in each
    scenic              ScenicRules' `.graph` files

The order among the rules is `reasoner.priorities`.
"""

from reasoner.errors import RulebookError
from reasoner.rulebook.book import Rulebook
from reasoner.rulebook.comparison import Comparison

__all__ = ["Comparison", "Rulebook", "RulebookError"]
