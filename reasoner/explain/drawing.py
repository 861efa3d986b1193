"""Drawing norms and arguments, with their attacks and supports, as a Graphviz graph."""

from collections.abc import Collection

from norms_dsl import Program
from norms_dsl.program import Edge
from norms_dsl.syntax.printer import show
from reasoner.core.trace import Trace
from reasoner.io.dot import NOT_COVERED, Arrow, Box, to_dot


def debate_to_dot(program: Program, names: Collection[str], trace: Trace | None) -> str:
    """Return a DOT graph of these norms and arguments, with their labels if there is a trace."""
    verdict = trace.verdict if trace else None
    argument_labels = verdict.arguments if verdict else {}
    boxes = {}
    for name in names:
        label = argument_labels.get(name)
        status = None
        if verdict and name in verdict:
            ruling = verdict[name]
            label = ruling.label
            status = f"{ruling.status}, unknown" if ruling.unknown else ruling.status
        text = program.text(name) or _condition_as_text(name, program)
        boxes[name] = Box(name, label, status, text, program.declarers(name), name in program.norms)
    arrows = [Arrow(edge.source, edge.target, _note_on(edge, trace)) for edge in program.edges]
    arrows += (Arrow(attack.source, attack.target, "outranked") for attack in program.dropped)
    shown = [arrow for arrow in arrows if arrow.source in names and arrow.target in names]
    return to_dot(boxes, shown, list(program.stakeholders))


def _note_on(edge: Edge, trace: Trace | None) -> str | None:
    """Return the words to write on an arrow, or None for a plain attack."""
    if edge.rivalry:  # a `prefer` line with a `when` may drop it
        if not trace:
            return "unless outranked"
        if not trace.counts(edge.source, edge.target):
            return "outranked"
    if edge.guard:  # its source is a permission that covers only some breaches
        if trace and not trace.counts(edge.source, edge.target):
            return NOT_COVERED
        return "permits some"
    if edge.implied:
        return "permits"
    return "supports" if edge.verb == "supports" else None


def _condition_as_text(name: str, program: Program) -> str | None:
    """Return an argument's `when` as its description, if it has just one and that says anything."""
    whens = [show(line.when) for line in program.arguments.get(name, ()) if line.when]
    return f"when {whens[0]}" if len(whens) == 1 and whens[0] not in (name, "true") else None
