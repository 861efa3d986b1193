"""What the report shows of each norm, and of the files that it is about."""

import base64
import hashlib
import operator
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from norms_dsl import NormError, Program
from norms_dsl.circuit import Atom
from norms_dsl.graphs import reachable
from norms_dsl.syntax.expressions import Name, all_operands_of, walk
from norms_dsl.syntax.printer import show
from reasoner.audit.reasons import Group, Reason, Reasons
from reasoner.audit.report.cases import ListedCase, listed_cases, rows_to_show
from reasoner.audit.report.charts import charts_of
from reasoner.audit.report.views import FOLDER, picture_address, templates
from reasoner.audit.tally import Tally
from reasoner.core.engine import Engine
from reasoner.core.inputs.kinds import typed
from reasoner.core.trace import Trace
from reasoner.explain.drawing import debate_to_dot
from reasoner.explain.explanation import explain
from reasoner.history.log.event_log import EventLog
from reasoner.history.log.replay import Replay
from reasoner.io.files import StrPath
from reasoner.tables import Table
from reasoner.tables.folders import sections_of

_MOST_NORMS, _MOST_REASONS, _MOST_SAMPLES, _MOST_CELLS = 50, 8, 4, 40

_Ranked = list[tuple[Reason, Group]]

_TEMPLATES = templates()
_TEMPLATES.filters["expression"] = show
_TEMPLATES.tests["holding"] = operator.contains


def to_html(
    engine: Engine,
    table: Table | None,
    tally: Tally,
    log_of: Callable[[Collection[int]], EventLog],
) -> str:
    """The page for a `table`, or a DataFrame. It needs no other file, and may load none.

    For an event log, `log_of` gives one in which some rows can be replayed.
    """
    program, summary, reasons = engine.program, tally.summary, tally.reasons
    cases: list[ListedCase] = []
    norms = sorted(summary.statuses, key=lambda name: -summary.statuses[name]["violated"])
    detailed = [name for name in norms if program.norms[name].modality != "permit"]
    ranked = {name: _ranked(reasons.groups[name]) for name in detailed[:_MOST_NORMS]}
    sampled = [group for groups in ranked.values() for _, group in _leading(groups, _MOST_SAMPLES)]
    if summary.cases is not None:
        rows = {group.first for group in sampled}
        replay = Replay(log_of({*rows, *rows_to_show(summary)}))
        traces, cases = replay.traces(rows), listed_cases(summary, replay)
    else:
        traces = {group.first: engine.trace(engine.reader.read(group.facts)) for group in sampled}
    files = [(Path(path).name, path) for path in program.paths]
    for section in sections_of(table.paths) if table else ():
        files.append((section.name if summary.files else Path(section.name).name, section.path))
    sections = {name: _section(engine, name, groups, traces) for name, groups in ranked.items()}
    for name, view in sections.items():
        view["charts"] = tally.patterns and charts_of(tally.patterns, name)
    script = (FOLDER / "filter.js").read_text("utf-8")
    return _TEMPLATES.get_template("report.html.jinja").render(
        log=Path(table.name).name or table.name if table else "a table",
        rules=Path(program.paths[-1]).name,
        program=program,
        summary=summary,
        norms=norms,
        deciders=list(_deciders(program, reasons)),
        sections=sections,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        is_cut=len(detailed) > _MOST_NORMS,
        cases=cases,
        made=datetime.now().astimezone().isoformat(" ", "minutes"),
        version=version("normkit"),
        digests=[(name, _digest(path)) for name, path in files if os.path.isfile(path)],
    )


def _digest(path: StrPath) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _deciders(program: Program, reasons: Reasons) -> Iterator[tuple[Any, ...]]:
    """Each stakeholder that decided a norm's status, with its arguments and the number of rows."""
    mattered = Counter(
        {key: n for key, n in reasons.stakeholders.items() if key[1] != "kept anyway"}
    )
    for (norm, status, holder), rows in (+mattered).most_common(_MOST_NORMS):
        own = Counter[str]()
        for (*key, name), times in reasons.deciders.items():
            holders = {one.stakeholder for one in program.arguments.get(name, ())} or {None}
            own.update({name: times} if key == [norm, status] and holder in holders else {})
        yield holder, [name for name, _ in own.most_common(_MOST_REASONS)], norm, status, rows


def _ranked(groups: dict[Reason, Group]) -> _Ranked:
    ranked = sorted(groups.items(), key=lambda one: (-one[1].rows, one[1].first))
    return sorted(
        ranked, key=lambda one: (one[0].status != "violated", one[0].status == "kept anyway")
    )


def _leading(groups: _Ranked, most: int) -> _Ranked:
    """The first few; and the commonest for each status, however many there are for violations."""
    leading = {reason.status: reason for reason, _ in reversed(groups)}.values()
    return [one for place, one in enumerate(groups) if place < most or one[0] in leading]


def _section(
    engine: Engine, name: str, groups: _Ranked, traces: dict[int, Trace]
) -> dict[str, Any]:
    samples = [
        (reason.status, group.first, *_sample(name, group, traces[group.first]))
        for reason, group in _leading(groups, _MOST_SAMPLES)
    ]
    members, picture = engine.circuit.debate_of(name), None
    if len(members) > 1:
        trace = traces[groups[0][1].first] if groups else None
        with suppress(NormError):  # too many to draw
            picture = picture_address(debate_to_dot(engine.program, members, trace))
    shown = _leading(groups, _MOST_REASONS)
    return {"reasons": shown, "members": len(members), "picture": picture, "samples": samples}


def _sample(name: str, group: Group, trace: Trace) -> tuple[list[tuple[str, str]], str]:
    """The group's first row: its kept cells and the inputs that the norm reads; and why."""
    program, circuit = trace.program, trace.circuit
    vertices = (circuit.vertices[one] for one in reachable([circuit.nodes[name]], circuit.operands))
    exprs = [one.expr for one in vertices if isinstance(one, Atom)]
    exprs += filter(None, [program.norms[name].by, program.timeline.clock])
    parts = (part for expr in exprs for part in walk(expr, all_operands_of))
    read = {*program.timeline.case, *(part.text for part in parts if isinstance(part, Name))}
    cells = {column: "" if cell is None else str(cell) for column, cell in group.kept.items()}
    cells |= {n: typed(i).show(group.facts[n]) for n, i in program.inputs.items() if n in read}
    return list(cells.items())[:_MOST_CELLS], str(explain(name, trace))
