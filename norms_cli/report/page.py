"""What the report says: the counts, who decided, and each norm's reasons, debate and samples."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from norms_cli.report.markup import Content, document, picture, table, tag
from norms_cli.terminal import count
from norms_dsl import NormError, Program
from norms_dsl.circuit import Atom
from norms_dsl.graphs import reachable
from norms_dsl.syntax.expressions import Name, walk
from norms_dsl.syntax.printer import show_rule
from reasoner import Judge
from reasoner.audit.reasons import Group, Reason, Reasons
from reasoner.audit.run import Summary
from reasoner.core.inputs.facts import show_value
from reasoner.explain.drawing import debate_to_dot
from reasoner.explain.text import show_cost
from reasoner.io.dot import render

_MOST_NORMS, _MOST_REASONS, _MOST_SAMPLES, _MOST_CELLS = 50, 8, 4, 40
_EFFECTS = {
    "defeated": "lifted the norm",
    "violated": "kept it in force",
    "undecided": "left a tie",
}
_MEANINGS = {
    "violated": "the norm was in force, and was broken",
    "complied": "it was in force, and was kept",
    "defeated": "an exception lifted it",
    "undecided": "the arguments were tied, so it was not in force",
    "granted": "a permission was in force",
    "inactive": "it did not apply",
}


def report(judge: Judge, log: str, summary: Summary, reasons: Reasons) -> str:
    program = judge.program
    norms = sorted(summary.statuses, key=lambda name: -summary.statuses[name]["violated"])
    detailed = [name for name in norms if program.norms[name].modality != "permit"][:_MOST_NORMS]
    anchors = {name: f"norm-{place}" for place, name in enumerate(detailed, 1)}
    title = f"Audit of {Path(log).name}"
    lead = f"{summary.violating:,} of {count(summary.rows, 'row')} violated a norm"
    lead += f", at a total cost of {show_cost(summary.cost)}." if summary.violating else "."
    if summary.unknown:
        lead += " Some rows lack a reading that a norm needs, so they may hide a violation."
    return document(
        title,
        tag("h1", title),
        tag("p", f"Against {Path(program.paths[-1]).name}. Rows count from 1.", class_="note"),
        tag("p", lead, class_="lead"),
        *_overview(program, norms, anchors, summary),
        *_who_decided(program, reasons),
        *(_section(judge, name, anchor, summary, reasons) for name, anchor in anchors.items()),
    )


def _overview(
    program: Program, norms: list[str], anchors: dict[str, str], summary: Summary
) -> Iterator[Content]:
    occurring = {"violated"}.union(*summary.statuses.values())
    statuses = [status for status in _MEANINGS if status in occurring]
    most = max((counts["violated"] for counts in summary.statuses.values()), default=0)
    rows = []
    for name in norms:
        counts: dict[str, int] = {str(k): n for k, n in summary.statuses[name].items()}
        link = tag("a", name, href=f"#{anchors[name]}") if name in anchors else name
        cells: list[Content] = [f"{counts.get(status, 0):,}" for status in statuses]
        if violated := counts.get("violated"):
            bar = tag("span", class_="bar", style=f"width: {100 * violated / most:.0f}%")
            cells[0] = tag("span", cells[0], bar, class_="violated")
        title = tag("span", link, tag("small", program.text(name)), _doubt(summary.unknown[name]))
        rows.append([title, cells[0], show_cost(summary.costs[name]), *cells[1:]])
    yield tag("h2", "Violations by norm")
    yield table(
        ["Norm", "Violated", "Cost", *map(str.title, statuses[1:])],
        rows,
        range(1, len(statuses) + 2),
    )
    yield tag("p", " ".join(f"{s.title()}: {_MEANINGS[s]}." for s in statuses), class_="note")
    if len(anchors) == _MOST_NORMS:
        yield tag(
            "p", f"The {_MOST_NORMS} most violated norms have a section below.", class_="note"
        )


def _doubt(rows: int) -> Content:
    return (
        tag("small", f"A reading is missing in {count(rows, 'row')}.", class_="violated")
        if rows
        else None
    )


def _who_decided(program: Program, reasons: Reasons) -> Iterator[Content]:
    yield tag("h2", "Whose arguments decided")
    rows: list[list[Content]] = []
    for (norm, status, holder), times in (+reasons.stakeholders).most_common(_MOST_NORMS):
        own = Counter(
            {
                name: rows_decided
                for (*key, name), rows_decided in reasons.deciders.items()
                if key == [norm, status] and holder in _holders(name, program)
            }
        )
        arguments = ", ".join(name for name, _ in own.most_common(_MOST_REASONS))
        who = tag("span", holder or "the file itself", tag("small", arguments))
        rows.append([who, norm, _EFFECTS[status], f"{times:,}"])
    if not rows:
        yield tag("p", "No argument lifted a norm, or defeated an exception to a violated one.")
        return
    yield table(["Stakeholder", "Norm", "Its arguments", "Rows"], rows, [3])
    note = "“Kept it in force” counts the violations in which they defeated an exception."
    yield tag(
        "p", note + " A row counts for each stakeholder that had a part in it.", class_="note"
    )


def _holders(name: str, program: Program) -> set[str | None]:
    return {one.stakeholder for one in program.arguments.get(name, ())} or {None}


def _section(judge: Judge, name: str, anchor: str, summary: Summary, reasons: Reasons) -> Element:
    program, norm = judge.program, judge.program.norms[name]
    groups = sorted(
        reasons.groups[name].items(), key=lambda one: (one[0].status != "violated", -one[1].rows)
    )
    # The commonest reason for each status is shown, however many there are for violations.
    leading = {reason.status: reason for reason, _ in reversed(groups)}.values()
    shown = [one for n, one in enumerate(groups) if n < _MOST_REASONS or one[0] in leading]
    samples = [one for n, one in enumerate(groups) if n < _MOST_SAMPLES or one[0] in leading]
    parts: list[Content] = [
        tag("h2", norm.text or name),
        tag("p", tag("code", f"{name}: {show_rule(norm)}")),
    ]
    parts.append(_doubt(summary.unknown[name]))
    if shown:
        rows: list[list[Content]] = [
            [tag("span", r.status, class_=r.status), _in_words(r, program), f"{group.rows:,}"]
            for r, group in shown
        ]
        parts += [
            tag("h3", "The commonest reasons, violations first"),
            table(["Status", "Why", "Rows"], rows, [2]),
        ]
    else:
        parts.append(tag("p", "No row violated it, and no exception lifted it."))
    parts += _debate(judge, name, shown[0][1] if shown else None)
    parts += [tag("h3", "Sample rows")] if samples else []
    parts += (_sample(judge, name, *one, is_open=not n) for n, one in enumerate(samples))
    return tag("section", *parts, id=anchor)


def _in_words(reason: Reason, program: Program) -> Element:
    named = [f"“{text}”" if (text := program.text(name)) else name for name in reason.deciders]
    deciders = ", ".join(named) or "several arguments together"
    if reason.status != "violated":
        return tag(
            "span", f"{'Lifted by' if reason.status == 'defeated' else 'Tied over'} {deciders}"
        )
    ending = f"An exception was overruled by {deciders}" if named else "No exception stood"
    return tag("span", tag("code", ", ".join(reason.conduct)), tag("small", ending))


def _debate(judge: Judge, name: str, group: Group | None) -> Iterator[Content]:
    members = judge.engine.circuit.debate_of(name)
    if len(members) > 1:
        yield tag("h3", "The debate")
        try:
            svg = render(
                debate_to_dot(judge.program, members, judge(group.facts) if group else None), "svg"
            )
        except NormError:
            yield tag("p", f"It has {count(len(members), 'argument')}, too many to draw.")
            return
        yield picture(svg, f"The arguments about {name}")
        key = "An arrow is an attack, unless it is marked. The fill is the stakeholder."
        if group:
            key += f" In row {group.first:,}: “in” (green) stands, “out” (red) fell,"
            key += " and “absent” did not arise."
        yield tag("p", key, class_="note")


def _sample(judge: Judge, name: str, reason: Reason, group: Group, is_open: bool) -> Element:
    circuit = judge.engine.circuit
    vertices = (circuit.vertices[one] for one in reachable([circuit.nodes[name]], circuit.operands))
    exprs = [one.expr for one in vertices if isinstance(one, Atom)]
    exprs += filter(None, [judge.program.norms[name].by])
    read = {part.text for expr in exprs for part in walk(expr) if isinstance(part, Name)}
    cells = {column: "" if cell is None else str(cell) for column, cell in group.kept.items()}
    cells |= {one: show_value(group.facts[one]) for one in judge.program.inputs if one in read}
    pairs = [tag("div", tag("dt", key), tag("dd", cell)) for key, cell in cells.items()]
    return tag(
        "details",
        tag("summary", f"Row {group.first:,}: {reason.status}"),
        tag("dl", *pairs[:_MOST_CELLS]),
        tag("pre", str(judge.explain(name, group.facts))),
        **({"open": ""} if is_open else {}),
    )
