"""One audit of a table, which returns a summary and writes the files that are asked for.

A `Tally` is all that the audit gathers. Its `verdicts` and `duties` are output rows that wait in
temporary files, and its `sightings` are what it has seen of the texts' spellings. A *duty* is one
instance of a norm with a deadline.
"""

import os
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from norms_dsl import NormError
from reasoner.audit.auditor import Auditor
from reasoner.audit.sorted_output import write_sorted
from reasoner.audit.spellings import warnings_about
from reasoner.audit.summary import Summary
from reasoner.audit.tally import Tally, Wanted
from reasoner.core.engine import Engine
from reasoner.errors import import_extra
from reasoner.history.settings import LogSettings
from reasoner.io.files import (
    StrPath,
    check_file,
    format_of,
    refuse_to_overwrite,
    require_path,
    write_text,
)
from reasoner.io.workers import Workers
from reasoner.tables import RowProgress, Table, TableLike
from reasoner.tables.runs import Scratch
from reasoner.tables.table import opened
from reasoner.tables.writing import check_table_file, write_table


class Outputs(NamedTuple):
    """The files that an audit is to write. A path is None if that file is not wanted.

    Attributes:
        verdicts: A table with the verdict on each row.
        report: An HTML report.
        duties: A table with a row for each duty.
        arguments: Whether the verdicts include each argument's label.
        keep: The audited table's columns to copy to the verdicts and the report.
    """

    verdicts: StrPath | None
    report: StrPath | None
    duties: StrPath | None
    arguments: bool
    keep: Sequence[str]


def summarise(
    engine: Engine,
    table: TableLike,
    outputs: Outputs,
    settings: LogSettings,
    workers: Workers,
    scratch: StrPath | None,
    progress: RowProgress | None,
) -> Summary:
    """Audit a table, write the output files, and return the counts by norm.

    `Judge.summarise` calls this, and explains the parameters.
    """
    wanted = Wanted(
        verdicts=outputs.verdicts is not None,
        duties=outputs.duties is not None,
        reasons=outputs.report is not None,
        arguments=outputs.arguments,
        keep=tuple(outputs.keep),
    )
    with opened(table) as source, closing(Scratch(scratch)) as folder:
        file = source if isinstance(source, Table) else None
        _check_outputs(outputs, engine, file.paths if file else ())
        auditor = Auditor(engine, source, settings, folder, workers, progress)
        write = None if outputs.verdicts is None else partial(write_table, outputs.verdicts)
        tally = auditor.tally(wanted, write)
        tally.summary.finish()
        tally.summary.warnings += [*auditor.warnings, *_warnings_from(tally)]
        if outputs.verdicts is not None and tally.verdicts:  # or else `write` has written them
            write_sorted(outputs.verdicts, tally.verdicts, auditor.rounds)
        if outputs.duties is not None and tally.duties:
            write_sorted(outputs.duties, tally.duties, auditor.rounds)
        if outputs.report is not None:
            from reasoner.audit.report.page import to_html

            page = to_html(engine, file, tally, auditor.log_of)
            write_text(outputs.report, page)
    return tally.summary


def _warnings_from(tally: Tally) -> list[str]:
    """Return the warnings about a table's spellings and times."""
    warnings = list(warnings_about(tally.sightings))
    summary = tally.summary
    if tally.missed_by_one_row and summary.now_row:
        warnings.append(
            f"only the time of {summary.place(summary.now_row)} shows that "
            f"{tally.missed_by_one_row:,} of the other cases' duties fell due; check it, or give "
            "`--now`"
        )
    if tally.tied_rows:
        warnings.append(
            f"{tally.tied_rows:,} rows have the same time as a row of another case, so verdicts "
            "across cases may rest on the order of the file"
        )
    return warnings


def _check_outputs(outputs: Outputs, engine: Engine, table_paths: Sequence[StrPath]) -> None:
    """Raise, before the long work, if an output cannot be written or would overwrite an input."""
    paths = [
        path for path in (outputs.verdicts, outputs.report, outputs.duties) if path is not None
    ]
    for path in paths:
        require_path("output", path)
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise NormError("two outputs have the same name, so one would be lost")
    for path in paths:
        refuse_to_overwrite(path, *engine.program.paths, *table_paths)
    if outputs.verdicts is not None:
        check_table_file(outputs.verdicts)
    if outputs.report is not None:
        format_of(outputs.report, (".html", ".htm"))
        check_file(outputs.report)
        import_extra("pygraphviz", "graph", "a report")
    if outputs.duties is not None:
        if not engine.circuit.deadlines:
            raise NormError("no norm has a deadline, so there are no duties to write")
        check_table_file(outputs.duties)
