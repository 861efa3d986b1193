"""One audit of a table, for its summary and the files that are asked for."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from norms_dsl import NormError
from reasoner.audit.reasons import Reasons
from reasoner.audit.run import Findings, audit_chunks
from reasoner.audit.spellings import Spellings
from reasoner.audit.summary import Summary
from reasoner.core.engine import Engine
from reasoner.errors import import_extra
from reasoner.history.settings import LogSettings
from reasoner.io.files import StrPath, check_file, format_of, refuse_to_overwrite, write_text
from reasoner.tables import RowProgress, Table, TableLike
from reasoner.tables.table import opened
from reasoner.tables.writing import check_table_file, write_table


class Outputs(NamedTuple):
    """The files to write: each row's verdict, an HTML report, and each duty."""

    verdicts: StrPath | None
    report: StrPath | None
    duties: StrPath | None


def summarise(
    engine: Engine,
    table: TableLike,
    outputs: Outputs,
    arguments: bool,
    keep: Sequence[str],
    progress: RowProgress | None,
    settings: LogSettings,
) -> Summary:
    """The work of `Judge.summarise`, which explains the parameters."""
    with opened(table) as source:
        path = source.path if isinstance(source, Table) else None
    _check(outputs, engine, path)
    summary, reasons = Summary(), Reasons(keep)
    spellings = Spellings(engine.program, settings)
    if outputs.duties is not None:
        from reasoner.audit.duty_table import duty_columns
        from reasoner.history.log.spool import Spool

        duties = Spool[object]()

    def counted() -> Iterator[Findings]:
        wants_duties = outputs.duties is not None
        for (findings,) in audit_chunks([engine], table, keep, progress, settings, wants_duties):
            spellings.add(summary.add(findings).batch.readings)
            for columns in duty_columns(findings) if wants_duties else ():
                duties.add(columns)
            yield findings if outputs.report is None else reasons.add(findings)

    if outputs.verdicts is None:
        deque(counted(), maxlen=0)
    else:
        tables = (table for one in counted() for table in one.tables(arguments, keep))
        write_table(outputs.verdicts, tables)
    summary.warnings += spellings.warnings()
    if summary.by_case and (missed := summary.by_case.log.missed_by_one_row):
        summary.warnings.append(
            f"only the time of row {summary.now_row} shows that {missed:,} of the other cases' "
            "duties fell due; check it, or give `--now`"
        )
    if summary.by_case and (tied := summary.by_case.log.tied_rows):
        summary.warnings.append(
            f"{tied:,} rows have the same time as a row of another case, so verdicts across cases "
            "may rest on the order of the file"
        )
    if outputs.duties is not None:
        write_table(outputs.duties, duties)
    if outputs.report is not None:
        from reasoner.audit.report.page import to_html

        write_text(outputs.report, to_html(engine, path, summary, reasons))
    return summary


def _check(outputs: Outputs, engine: Engine, table: StrPath | None) -> None:
    """Raise, before the long work, if a file could not be written."""
    paths = [path for path in outputs if path is not None]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise NormError("two outputs have the same name, so one would be lost")
    for path in paths:
        refuse_to_overwrite(path, *engine.program.paths, table)
    if outputs.report is not None:
        format_of(outputs.report, (".html", ".htm"))
        check_file(outputs.report)
        import_extra("pygraphviz", "graph", "a report")
    if outputs.duties is not None:
        if not engine.circuit.deadlines:
            raise NormError("no norm has a deadline, so there are no duties to write")
        check_table_file(outputs.duties)
