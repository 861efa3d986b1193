"""All that one pass over some findings gathers. The tallies of a log's shards can be merged."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from reasoner.audit.reasons import Reasons
from reasoner.audit.run import Findings
from reasoner.audit.spellings import Sightings, Spellings
from reasoner.audit.summary import Summary
from reasoner.core.engine import Engine
from reasoner.history.settings import LogSettings
from reasoner.io.arrow import to_numpy
from reasoner.tables.runs import Columns, Run, write_run

if TYPE_CHECKING:
    from reasoner.audit.patterns import Patterns


class Wanted(NamedTuple):
    """What an audit is to gather beside its summary, and the columns to `keep` in that."""

    verdicts: bool = False
    duties: bool = False
    reasons: bool = False
    arguments: bool = False
    keep: tuple[str, ...] = ()

    @property
    def lists_duties(self) -> bool:
        """Whether each duty must be followed by itself, up to any late act."""
        return self.duties or self.reasons


@dataclass
class Tally:
    """What was found in some rows.

    Attributes:
        summary: Their counts.
        reasons: Their reasons, if those are wanted.
        sightings: What they showed of the table's texts.
        verdicts: The rows of `-o`, by their numbers, if those are wanted and not written yet.
        duties: The rows of `--duties`, by norm and then by origin, if those are wanted.
        missed_by_one_row: As in `EventLog`.
        tied_rows: How many rows have the time of a row of another case that they can bear on.
        patterns: The counts for the charts of an event log, if its reasons are wanted.
    """

    summary: Summary
    reasons: Reasons
    sightings: Sightings
    verdicts: list[Run] = field(default_factory=list)
    duties: list[Run] = field(default_factory=list)
    missed_by_one_row: int = 0
    tied_rows: int = 0
    patterns: "Patterns | None" = None

    def merge(self, other: "Tally", has_other_cases: bool) -> None:
        """Take in the tally of other rows of the table, which are of other cases or of its one."""
        self.summary.merge(other.summary, has_other_cases)
        self.reasons.merge(other.reasons)
        self.sightings.merge(other.sightings)
        self.verdicts += other.verdicts
        self.duties += other.duties
        self.missed_by_one_row += other.missed_by_one_row
        self.tied_rows += other.tied_rows
        if self.patterns and other.patterns:
            self.patterns.merge(other.patterns)
        self.patterns = self.patterns or other.patterns


def tallied(
    engine: Engine,
    findings: Iterable[Findings],
    wanted: Wanted,
    settings: LogSettings,
    folder: Callable[[], str],
    write: Callable[[Iterator[Columns]], None] | None = None,
) -> Tally:
    """Go through the findings on a table, or on a shard of one.

    Args:
        engine: The engine that found them.
        findings: In the order of their rows.
        wanted: What to gather.
        settings: Those of the audit.
        folder: Gives the folder for runs.
        write: Takes the rows of `-o` as they come. With none, they go to runs.
    """
    spellings = Spellings(engine.program, settings)
    tally = Tally(Summary(), Reasons(wanted.keep), spellings.sightings)

    def verdicts() -> Iterator[Columns]:
        by_case = finder = None
        for some in findings:
            spellings.add(tally.summary.add(some).batch.readings)
            if some.log:
                from reasoner.audit.by_case import CaseTally

                (by_case := by_case or CaseTally(some.log)).add(some)
            if wanted.duties:
                from reasoner.audit.duty_table import duty_columns

                tally.duties += (write_run(folder(), *rows) for rows in duty_columns(some))
            if wanted.reasons:
                tally.reasons.add(some)
            if wanted.reasons and some.log:
                from reasoner.audit.patterns import PatternFinder

                (finder := finder or PatternFinder(some.log, wanted.keep)).add(some)
            if wanted.verdicts:
                yield from some.tables(wanted.arguments, wanted.keep)
        if finder:
            tally.patterns = finder.patterns()
        if by_case:
            from reasoner.audit.by_case import tied_rows

            by_case.sum_up(tally.summary)
            tally.missed_by_one_row = by_case.log.missed_by_one_row
            tally.tied_rows = tied_rows(by_case.log)

    if write:
        write(verdicts())
        return tally
    for columns in verdicts():
        words = [x for x in columns if x not in wanted.keep and columns[x].is_text]
        tally.verdicts.append(write_run(folder(), to_numpy(columns["row"].cells), columns, words))
    return tally
