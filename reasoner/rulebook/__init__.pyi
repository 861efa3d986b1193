from .book import Comparison as Comparison, Rulebook as Rulebook, RulebookError as RulebookError
from .ranking import Ranking as Ranking, rank as rank
