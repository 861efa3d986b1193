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
    """One audit: the `sources` and `semantics` of its rules, and the `folder` for its runs."""

    sources: tuple[tuple[str, str], ...]
    semantics: str
    table: Table
    settings: LogSettings
    wanted: Wanted
    key: SplitKey
    folder: str

    @property
    def engine(self) -> Engine:
        """The engine of its rules, which a worker makes once."""
        return _engine(self.sources, self.semantics)


@lru_cache(1)
def _engine(sources: tuple[tuple[str, str], ...], semantics: str) -> Engine:
    return Engine(stored.load_stored(sources, semantics, stored.FORMAT), CACHE_SIZE)
