"""A tally: everything that an audit gathers from its *findings*, the verdicts on chunks of rows.

The tallies of the shards of a log can be merged. Output rows that cannot be written yet wait in
*runs*, which are sorted temporary files.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from reasoner.audit.reasons import Reasons
from reasoner.audit.run import Findings
from reasoner.audit.spellings import Sightings, SpellingCheck
from reasoner.audit.summary import Summary
from reasoner.core.engine import Engine
from reasoner.history.settings import LogSettings
from reasoner.io.arrow import to_numpy
from reasoner.tables.runs import Columns, Run, write_run

if TYPE_CHECKING:
    from reasoner.audit.patterns import Patterns


class Wanted(NamedTuple):
    """What an audit is to gather beside its summary.

    Attributes:
        verdicts: An output row for each row of the table, as `-o` writes.
        duties: An output row for each duty, as `--duties` writes.
        reasons: The reasons and patterns that the report shows.
        arguments: Whether the verdicts include each argument's label.
        keep: The table's columns to copy to the verdicts and the report.
    """

    verdicts: bool = False
    duties: bool = False
    reasons: bool = False
    arguments: bool = False
    keep: tuple[str, ...] = ()

    @property
    def lists_duties(self) -> bool:
        """Whether each duty must be listed, with any late act, and not just counted."""
        return self.duties or self.reasons


@dataclass
class Tally:
    """What was found in some rows.

    Attributes:
        summary: Their counts.
        reasons: Their reasons, if those are wanted.
        sightings: What they showed of the table's texts, for warnings about spelling.
        verdicts: Runs of the rows of `-o`, by row number, if those are wanted and not written yet.
        duties: Runs of the rows of `--duties`, by norm and then by origin, if those are wanted.
        missed_by_one_row: How many duties of other cases only the log's latest row makes late.
        tied_rows: How many rows have the same time as a row of another case that they can affect.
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
        """Add the tally of other rows of the same table to this one.

        Args:
            other: That tally.
            has_other_cases: Whether its rows are of other cases. If not, the log is all one case.
        """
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


def tally_findings(
    engine: Engine,
    findings: Iterable[Findings],
    wanted: Wanted,
    settings: LogSettings,
    folder: Callable[[], str],
    write: Callable[[Iterator[Columns]], None] | None = None,
) -> Tally:
    """Go through the findings on a table, or on a shard of one, and return their tally.

    Args:
        engine: The engine that judged the rows.
        findings: The findings on each chunk, in the order of the rows.
        wanted: What to gather.
        settings: The settings of the audit.
        folder: Returns the folder for runs. It is called only if one is written.
        write: Takes the rows of `-o` as they come. If it is None, they go to runs.
    """
    spellings = SpellingCheck(engine.program, settings)
    tally = Tally(Summary(), Reasons(wanted.keep), spellings.sightings)
    verdicts = _gather(tally, spellings, findings, wanted, folder)
    if write:
        write(verdicts)
        return tally
    for columns in verdicts:
        repetitive = [name for name in columns if name not in wanted.keep and columns[name].is_text]
        row_numbers = to_numpy(columns["row"].cells)
        tally.verdicts.append(write_run(folder(), row_numbers, columns, repetitive))
    return tally


def _gather(
    tally: Tally,
    spellings: SpellingCheck,
    all_findings: Iterable[Findings],
    wanted: Wanted,
    folder: Callable[[], str],
) -> Iterator[Columns]:
    """Add each chunk's findings to the tally, and yield its rows of `-o` if those are wanted.

    The tally is complete only once this generator is exhausted. The modules for event logs are
    imported late, so that the audit of a plain table does not load them.
    """
    by_case = pattern_finder = None
    for findings in all_findings:
        tally.summary.add(findings)
        spellings.add(findings.batch.readings)
        if findings.log:
            from reasoner.audit.by_case import CaseTally

            by_case = by_case or CaseTally(findings.log)
            by_case.add(findings)
        if wanted.duties:
            from reasoner.audit.duty_table import duty_columns

            for keys, columns in duty_columns(findings):
                tally.duties.append(write_run(folder(), keys, columns))
        if wanted.reasons:
            tally.reasons.add(findings)
        if wanted.reasons and findings.log:
            from reasoner.audit.patterns import PatternFinder

            pattern_finder = pattern_finder or PatternFinder(findings.log, wanted.keep)
            pattern_finder.add(findings)
        if wanted.verdicts:
            yield from findings.tables(wanted.arguments, wanted.keep)
    if pattern_finder:
        tally.patterns = pattern_finder.patterns()
    if by_case:
        from reasoner.audit.by_case import count_tied_rows

        by_case.fill_in(tally.summary)
        tally.missed_by_one_row = by_case.log.missed_by_one_row
        tally.tied_rows = count_tied_rows(by_case.log)
