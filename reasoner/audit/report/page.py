"""Gathering what the report shows, and rendering it with `report.html.jinja`.

Each of the most violated norms has a *section*. That lists the commonest *reasons* for its
statuses, each with the *group* of rows that share it, and explains the first row of a few groups
as *samples*.
"""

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
from typing import NamedTuple

from norms_dsl import NormError, Program
from norms_dsl.circuit import Atom
from norms_dsl.graphs import reachable
from norms_dsl.syntax.expressions import Name, all_operands_of, walk
from norms_dsl.syntax.printer import show
from reasoner.audit.reasons import Group, Reason, Reasons
from reasoner.audit.report.cases import ListedCase, listed_cases, rows_to_show
from reasoner.audit.report.charts import Charts, charts_of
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

_MOST_NORMS = 50
_MOST_REASONS = 8
_MOST_SAMPLES = 4
_MOST_CELLS = 40

_Ranked = list[tuple[Reason, Group]]

_TEMPLATES = templates()
_TEMPLATES.filters["expression"] = show
_TEMPLATES.tests["holding"] = operator.contains


class _Decider(NamedTuple):
    """A stakeholder whose arguments gave a norm a status, and the number of rows where they did."""

    stakeholder: str | None
    arguments: list[str]
    norm: str
    status: str
    rows: int


class _Sample(NamedTuple):
    """A sample row: the norm's status there, its number, some cells by title, and the reasons."""

    status: str
    row: int
    cells: list[tuple[str, str]]
    explanation: str


class _Section(NamedTuple):
    """What the report shows of one norm.

    Attributes:
        reasons: Its leading reasons, each with its group of rows.
        members: The number of norms and arguments in its debate.
        picture: The `src` of a picture of the debate, unless that is trivial or too large.
        samples: Its sample rows.
        charts: Its charts, if the table is an event log.
    """

    reasons: _Ranked
    members: int
    picture: str | None
    samples: list[_Sample]
    charts: Charts | None


def to_html(
    engine: Engine,
    table: Table | None,
    tally: Tally,
    log_of: Callable[[Collection[int]], EventLog],
) -> str:
    """Render the report of an audit, as a page that needs no other file and may load none.

    Args:
        engine: The engine for the rules.
        table: The audited table, or None if it was a DataFrame.
        tally: What the audit found.
        log_of: For an event log, returns a log in which the given rows can be replayed.
    """
    program, summary = engine.program, tally.summary
    norms = sorted(summary.statuses, key=lambda name: -summary.statuses[name]["violated"])
    bans_and_duties = [name for name in norms if program.norms[name].modality != "permit"]
    ranked = {name: _rank(tally.reasons.groups[name]) for name in bans_and_duties[:_MOST_NORMS]}
    sampled = [group for groups in ranked.values() for _, group in _leading(groups, _MOST_SAMPLES)]
    cases: list[ListedCase] = []
    if summary.cases is None:
        traces = {group.first: engine.trace(engine.reader.read(group.facts)) for group in sampled}
    else:
        rows = {group.first for group in sampled}
        replay = Replay(log_of({*rows, *rows_to_show(summary)}))
        traces = replay.traces(rows)
        cases = listed_cases(summary, replay)
    sections = {}
    for name, groups in ranked.items():
        charts = charts_of(tally.patterns, name) if tally.patterns else None
        sections[name] = _section(engine, name, groups, traces, charts)
    script = (FOLDER / "filter.js").read_text("utf-8")
    return _TEMPLATES.get_template("report.html.jinja").render(
        log=(Path(table.name).name or table.name) if table else "a table",
        rules=Path(program.paths[-1]).name,
        program=program,
        summary=summary,
        norms=norms,
        deciders=list(_deciders(program, tally.reasons)),
        sections=sections,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        is_cut=len(bans_and_duties) > _MOST_NORMS,
        cases=cases,
        made=datetime.now().astimezone().isoformat(" ", "minutes"),
        version=version("normkit"),
        digests=_digests(program, table),
    )


def _digests(program: Program, table: Table | None) -> list[tuple[str, str]]:
    """Return the name and the SHA-256 hash of each file of the rules and of the table."""
    files = [(Path(path).name, path) for path in program.paths]
    if table:
        for section in sections_of(table.paths):
            name = section.name if table.is_several else Path(section.name).name
            files.append((name, section.path))
    return [(name, _sha256(path)) for name, path in files if os.path.isfile(path)]


def _sha256(path: StrPath) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _deciders(program: Program, reasons: Reasons) -> Iterator[_Decider]:
    """Yield the stakeholders whose arguments most often decided a norm's status.

    An exception that lifted a norm which was kept anyway made no difference, so it is left out.
    """
    mattered = Counter[tuple[str, str, str | None]]()
    for (norm, status, stakeholder), rows in reasons.stakeholders.items():
        if rows and status != "kept anyway":
            mattered[norm, status, stakeholder] = rows
    for (norm, status, stakeholder), rows in mattered.most_common(_MOST_NORMS):
        rows_by_argument = Counter[str]()
        for (decided_norm, decided_status, argument), times in reasons.deciders.items():
            if (decided_norm, decided_status) != (norm, status):
                continue
            holders = {line.stakeholder for line in program.arguments.get(argument, ())} or {None}
            if stakeholder in holders:
                rows_by_argument[argument] = times
        arguments = [argument for argument, _ in rows_by_argument.most_common(_MOST_REASONS)]
        yield _Decider(stakeholder, arguments, norm, status, rows)


def _rank(groups: dict[Reason, Group]) -> _Ranked:
    """Sort a norm's reasons: violations first and `kept anyway` last, then by number of rows."""

    def order(entry: tuple[Reason, Group]) -> tuple[bool, bool, int, int]:
        reason, group = entry
        return reason.status != "violated", reason.status == "kept anyway", -group.rows, group.first

    return sorted(groups.items(), key=order)


def _leading(groups: _Ranked, most: int) -> _Ranked:
    """Return the first `most` reasons, and the first reason of each status that those lack."""
    leading = []
    statuses = set()
    for rank, (reason, group) in enumerate(groups):
        if rank < most or reason.status not in statuses:
            leading.append((reason, group))
            statuses.add(reason.status)
    return leading


def _section(
    engine: Engine, norm: str, groups: _Ranked, traces: dict[int, Trace], charts: Charts | None
) -> _Section:
    """Make a norm's section. `traces` has the trace of each sample row, by its number."""
    samples = [
        _sample(norm, reason, group, traces[group.first])
        for reason, group in _leading(groups, _MOST_SAMPLES)
    ]
    members = engine.circuit.debate_of(norm)
    picture = None
    if len(members) > 1:
        trace = traces[samples[0].row] if samples else None
        with suppress(NormError):  # too many to draw
            picture = picture_address(debate_to_dot(engine.program, members, trace))
    return _Section(_leading(groups, _MOST_REASONS), len(members), picture, samples, charts)


def _sample(norm: str, reason: Reason, group: Group, trace: Trace) -> _Sample:
    """Explain a group's first row, and list its kept cells and the inputs that the norm reads."""
    cells = {title: "" if cell is None else str(cell) for title, cell in group.kept.items()}
    relevant = _inputs_read_by(norm, trace)
    for name, input in trace.program.inputs.items():
        if name in relevant:
            cells[name] = typed(input).show(group.facts[name])
    shown = list(cells.items())[:_MOST_CELLS]
    return _Sample(reason.status, group.first, shown, str(explain(norm, trace)))


def _inputs_read_by(norm: str, trace: Trace) -> set[str]:
    """Return the names that a norm's verdict depends on, with those of the case and the clock."""
    program, circuit = trace.program, trace.circuit
    numbers = reachable([circuit.nodes[norm]], circuit.operands)
    vertices = (circuit.vertices[number] for number in numbers)
    exprs = [vertex.expr for vertex in vertices if isinstance(vertex, Atom)]
    exprs += filter(None, [program.norms[norm].by, program.timeline.clock])
    parts = (part for expr in exprs for part in walk(expr, all_operands_of))
    return {*program.timeline.case, *(part.text for part in parts if isinstance(part, Name))}
