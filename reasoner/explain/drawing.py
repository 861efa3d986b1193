"""A program's norms and arguments as a Graphviz graph."""

from collections.abc import Collection

from norms_dsl import Program
from norms_dsl.program import Edge
from norms_dsl.syntax.printer import show
from reasoner.core.trace import Trace
from reasoner.io.dot import NOT_COVERED, Arrow, Box, to_dot


def debate_to_dot(program: Program, names: Collection[str], trace: Trace | None) -> str:
    """These norms and arguments of a program, labelled if there is a situation."""
    verdict = trace.verdict if trace else None
    labels = verdict.arguments if verdict else {}
    boxes = {}
    for name in names:
        label, status = labels.get(name), None
        if verdict and name in verdict:
            ruling = verdict[name]
            label, status = ruling.label, ruling.status + (", unknown" if ruling.unknown else "")
        text, stakeholders = program.text(name) or _when(name, program), program.declarers(name)
        boxes[name] = Box(name, label, status, text, stakeholders, name in program.norms)
    arrows = [Arrow(edge.source, edge.target, _note(edge, trace)) for edge in program.edges]
    arrows += (Arrow(attack.source, attack.target, "outranked") for attack in program.dropped)
    shown = [arrow for arrow in arrows if arrow.source in names and arrow.target in names]
    return to_dot(boxes, shown, list(program.stakeholders))


def _note(edge: Edge, trace: Trace | None) -> str | None:
    if edge.rivalry and not trace:
        return "unless outranked"
    if edge.rivalry and trace and not trace.counts(edge.source, edge.target):
        return "outranked"
    if edge.guard:
        return (
            "permits some" if not trace or trace.counts(edge.source, edge.target) else NOT_COVERED
        )
    return "permits" if edge.implied else "supports" if edge.verb == "supports" else None


def _when(name: str, program: Program) -> str | None:
    """An argument's condition, to show where it has no description, if it has just one."""
    whens = [show(one.when) for one in program.arguments.get(name, ()) if one.when]
    return f"when {whens[0]}" if len(whens) == 1 and whens[0] not in (name, "true") else None
