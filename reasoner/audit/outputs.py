"""One pass over a table, for its summary and the files that are asked for."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

from reasoner.audit.reasons import Reasons
from reasoner.audit.run import audit_chunks
from reasoner.audit.summary import Summary
from reasoner.core.engine import Engine
from reasoner.errors import import_extra
from reasoner.io.files import StrPath, check_file, format_of, refuse_to_overwrite, write_text
from reasoner.tables import RowProgress, Table, TableLike
from reasoner.tables.table import opened
from reasoner.tables.writing import write_table


def summarise(
    engine: Engine,
    table: TableLike,
    output: StrPath | None,
    report: StrPath | None,
    arguments: bool,
    keep: Sequence[str],
    progress: RowProgress | None,
) -> Summary:
    """The work of `Judge.summarise`, which explains the parameters."""
    with opened(table) as source:
        path = source.path if isinstance(source, Table) else None
    for written in (output, report):
        refuse_to_overwrite(written, *engine.program.paths, path)
    summary, reasons = Summary(), Reasons(keep)
    findings = (summary.add(one) for (one,) in audit_chunks([engine], table, keep, progress))
    if report is not None:
        format_of(report, (".html", ".htm"))
        check_file(report)
        import_extra("pygraphviz", "graph", "a report")
        findings = (reasons.add(one) for one in findings)
    if output is None:
        deque(findings, maxlen=0)
    else:
        write_table(output, (one.columns(arguments, keep) for one in findings))
    if report is not None:
        from reasoner.audit.report import to_html

        write_text(
            report,
            to_html(
                engine,
                Path(source.name).name if isinstance(source, Table) else "a table",
                summary,
                reasons,
            ),
        )
    return summary
