"""An audit as one HTML page, for someone who will not open a terminal.

This module chooses what the page shows, and `report.html.jinja` says it. Jinja escapes every value.
"""

import base64
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from norms_dsl import NormError, Program
from norms_dsl.circuit import Atom
from norms_dsl.diagnostics import count, printable
from norms_dsl.graphs import reachable
from norms_dsl.syntax.expressions import Name, walk
from norms_dsl.syntax.printer import show_rule
from reasoner.audit.reasons import Group, Reasons
from reasoner.audit.summary import Summary
from reasoner.core.engine import Engine
from reasoner.core.inputs.kinds import typed
from reasoner.explain.drawing import debate_to_dot
from reasoner.explain.explanation import explain
from reasoner.explain.text import show_cost
from reasoner.io.dot import render

_MOST_NORMS, _MOST_REASONS, _MOST_SAMPLES, _MOST_CELLS = 50, 8, 4, 40

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda text: type(text)(printable(text)) if isinstance(text, str) else text,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(counted=count, cost=show_cost, rule=show_rule, number="{:,}".format)


def to_html(engine: Engine, log: str, summary: Summary, reasons: Reasons) -> str:
    """The page for the log of this name. It needs no other file, and may load none."""
    program = engine.program
    norms = sorted(summary.statuses, key=lambda name: -summary.statuses[name]["violated"])
    detailed = [name for name in norms if program.norms[name].modality != "permit"]
    return _TEMPLATES.get_template("report.html.jinja").render(
        log=log,
        rules=Path(program.paths[-1]).name,
        program=program,
        summary=summary,
        norms=norms,
        deciders=list(_deciders(program, reasons)),
        sections={name: _section(engine, name, reasons) for name in detailed[:_MOST_NORMS]},
        is_cut=len(detailed) > _MOST_NORMS,
    )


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


def _section(engine: Engine, name: str, reasons: Reasons) -> dict[str, Any]:
    groups = sorted(reasons.groups[name].items(), key=lambda one: -one[1].rows)
    groups.sort(key=lambda one: (one[0].status != "violated", one[0].status == "kept anyway"))
    # The commonest reason for each status is shown, however many there are for violations.
    leading = {reason.status: reason for reason, _ in reversed(groups)}.values()
    shown = [one for n, one in enumerate(groups) if n < _MOST_REASONS or one[0] in leading]
    sampled = [one for n, one in enumerate(groups) if n < _MOST_SAMPLES or one[0] in leading]
    samples = [(why.status, one.first, *_sample(engine, name, one)) for why, one in sampled]
    members, picture = engine.circuit.debate_of(name), None
    if len(members) > 1:
        trace = engine.trace(groups[0][1].facts) if groups else None
        with suppress(NormError):  # too many to draw
            svg = render(debate_to_dot(engine.program, members, trace), "svg")
            picture = base64.b64encode(svg).decode()
    return {"reasons": shown, "members": len(members), "picture": picture, "samples": samples}


def _sample(engine: Engine, name: str, group: Group) -> tuple[list[tuple[str, str]], str]:
    """The group's first row: its kept cells and the inputs that the norm reads; and why."""
    program, circuit = engine.program, engine.circuit
    vertices = (circuit.vertices[one] for one in reachable([circuit.nodes[name]], circuit.operands))
    exprs = [one.expr for one in vertices if isinstance(one, Atom)]
    exprs += filter(None, [program.norms[name].by])
    read = {part.text for expr in exprs for part in walk(expr) if isinstance(part, Name)}
    cells = {column: "" if cell is None else str(cell) for column, cell in group.kept.items()}
    cells |= {n: typed(i).show(group.facts[n]) for n, i in program.inputs.items() if n in read}
    return list(cells.items())[:_MOST_CELLS], str(explain(name, engine.trace(group.facts)))
