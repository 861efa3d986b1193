"""A circuit as ASP facts, for the encodings in `reasoner/core/encodings`.

ASP is answer set programming. The *circuit* is a program as a graph of numbered vertices: *atoms*,
which are flags and comparisons; *gates*, which combine conditions; and *nodes*, which are norms and
arguments. A node's `triggers` are its `when` conditions, and its `conduct` is what it forbids,
obliges or permits. A *guard* is a condition under which an attack counts, and `duties` has the
extra vertices of a norm with a deadline.
"""

from collections.abc import Callable, Iterator

from norms_dsl.circuit.graph import Gate, Node, Vertex

_NEGATIONS = {"not": "unproved", "~": "refuted", "unknown": "unsettled"}


def facts_of(number: int, vertex: Vertex, term: Callable[[int], object]) -> Iterator[str]:
    """Yield the ASP facts that define a gate or a node. An atom has none.

    Args:
        number: The vertex's number in its circuit.
        vertex: The vertex itself.
        term: Gives the ASP term that stands for the vertex with a given number.
    """
    this = term(number)
    match vertex:
        case Gate(connective="and" | "or"):
            yield f"{vertex.connective}({this})."
            yield from (f"part({this},{term(operand)})." for operand in vertex.operands)
        case Gate(connective="not" | "~" | "unknown"):
            yield f"{_NEGATIONS[vertex.connective]}({this},{term(vertex.operands[0])})."
        case Gate():  # a status test, such as `violated(norm)`
            yield f"asks({this},{vertex.connective},{term(vertex.operands[0])})."
        case Node():
            yield from _facts_of_node(this, vertex, term)


def _facts_of_node(this: object, node: Node, term: Callable[[int], object]) -> Iterator[str]:
    """Yield the facts for a norm or an argument, whose own ASP term is `this`."""
    for conduct in node.conduct:
        yield f"{node.modality}({this},{term(conduct)})."
    for trigger in node.triggers:
        yield f"when({this},{term(trigger)})."
    for attacker in node.attackers:
        if attacker in node.guards:
            yield f"attacks_if({term(attacker)},{this},{term(node.guards[attacker])})."
        else:
            yield f"attacks({term(attacker)},{this})."
    duties = node.duties
    if duties:
        yield f"overdue({this},{term(duties.overdue)})."
        yield f"last_chance({this},{term(duties.last_chance)})."
        if duties.opens_after is not None:
            yield f"opens_after({this},{term(duties.opens_after)})."
    for supporter in node.supporters:
        if duties and duties.reached:  # a support counts only where the norm's own match holds
            yield f"supports_if({term(supporter)},{this},{term(duties.reached[0])})."
        else:
            yield f"supports({term(supporter)},{this})."
