"""One audit of a table, for its summary and the files that are asked for."""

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
from reasoner.io.files import StrPath, check_file, format_of, refuse_to_overwrite, write_text
from reasoner.io.workers import Workers
from reasoner.tables import RowProgress, Table, TableLike
from reasoner.tables.runs import Scratch
from reasoner.tables.table import opened
from reasoner.tables.writing import check_table_file, write_table


class Outputs(NamedTuple):
    """The files to write: each row's verdict, an HTML report, and each duty.

    The verdicts may have the labels of the `arguments`, and they and the report some columns that
    are to `keep`.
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
    """The work of `Judge.summarise`, which explains the parameters."""
    wanted = Wanted(
        verdicts=outputs.verdicts is not None,
        duties=outputs.duties is not None,
        reasons=outputs.report is not None,
        arguments=outputs.arguments,
        keep=tuple(outputs.keep),
    )
    with opened(table) as source, closing(Scratch(scratch)) as folder:
        file = source if isinstance(source, Table) else None
        _check(outputs, engine, file.paths if file else ())
        auditor = Auditor(engine, source, settings, folder, workers, progress)
        write = None if outputs.verdicts is None else partial(write_table, outputs.verdicts)
        tally = auditor.tally(wanted, write)
        tally.summary.finish()
        tally.summary.warnings += [*auditor.warnings, *_warnings(tally)]
        for path, runs in (outputs.verdicts, tally.verdicts), (outputs.duties, tally.duties):
            if path is not None and runs:
                write_sorted(path, runs, auditor.rounds)
        if outputs.report is not None:
            from reasoner.audit.report.page import to_html

            page = to_html(engine, file, tally, auditor.log_of)
            write_text(outputs.report, page)
    return tally.summary


def _warnings(tally: Tally) -> list[str]:
    warnings, summary = list(warnings_about(tally.sightings)), tally.summary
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


def _check(outputs: Outputs, engine: Engine, table: Sequence[StrPath]) -> None:
    """Raise, before the long work, if a file could not be written."""
    paths = [x for x in (outputs.verdicts, outputs.report, outputs.duties) if x is not None]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise NormError("two outputs have the same name, so one would be lost")
    for path in paths:
        refuse_to_overwrite(path, *engine.program.paths, *table)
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
