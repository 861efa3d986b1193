"""What each task of a split audit is told, in a form that can be sent to another machine."""

from functools import lru_cache
from typing import NamedTuple

from norms_dsl import stored
from reasoner.audit.split_key import SplitKey
from reasoner.audit.tally import Wanted
from reasoner.core.engine import CACHE_SIZE, Engine
from reasoner.history.settings import LogSettings
from reasoner.tables import Table


class Job(NamedTuple):
    """The description of one audit.

    Attributes:
        sources: The name and the text of each file of the rules.
        semantics: The semantics of their arguments.
        table: The table to audit.
        settings: The settings for an event log.
        wanted: What to gather beside the summary.
        key: The inputs that the table is split by.
        folder: Where to put temporary files. All workers must be able to reach it.
    """

    sources: tuple[tuple[str, str], ...]
    semantics: str
    table: Table
    settings: LogSettings
    wanted: Wanted
    key: SplitKey
    folder: str

    @property
    def engine(self) -> Engine:
        """The engine for the job's rules. Each process builds it once."""
        return _engine(self.sources, self.semantics)


@lru_cache(1)
def _engine(sources: tuple[tuple[str, str], ...], semantics: str) -> Engine:
    return Engine(stored.load_stored(sources, semantics, stored.FORMAT), CACHE_SIZE)
