from .advice.advice import Advice as Advice
from .argumentation.framework import Acceptance as Acceptance, Framework as Framework
from .core.verdict import Ruling as Ruling, Verdict as Verdict
from .errors import (
    FactError as FactError,
    FrameworkError as FrameworkError,
    LimitError as LimitError,
    NormError as NormError,
    ProgramError as ProgramError,
    TableError as TableError,
    TimeLimitError as TimeLimitError,
)
from .history.monitor.monitor import Duty as Duty, Monitor as Monitor
from .history.stream.event_stream import EventStream as EventStream
from .io.time_limit import time_limit as time_limit
from .judge import Judge as Judge
from .tables.table import Table as Table
