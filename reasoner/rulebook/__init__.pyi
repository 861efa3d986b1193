from .book import Rulebook as Rulebook, RulebookError as RulebookError
from .comparison import Comparison as Comparison
from .ranking import Ranking as Ranking, rank as rank
