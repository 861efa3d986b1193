"""A circuit as ASP facts, for the encodings in `reasoner/core/encodings`."""

from collections.abc import Callable, Iterator

from norms_dsl.circuit.graph import Gate, Node, Vertex

_NEGATIONS = {"not": "unproved", "~": "refuted", "unknown": "unsettled"}


def facts_of(number: int, vertex: Vertex, term: Callable[[int], object]) -> Iterator[str]:
    """The facts that define a gate or a node. `term` gives the ASP term for each vertex."""
    this = term(number)
    match vertex:
        case Gate(connective="and" | "or"):
            yield f"{vertex.connective}({this})."
            yield from (f"part({this},{term(operand)})." for operand in vertex.operands)
        case Gate(connective="not" | "~" | "unknown"):
            yield f"{_NEGATIONS[vertex.connective]}({this},{term(vertex.operands[0])})."
        case Gate():
            yield f"asks({this},{vertex.connective},{term(vertex.operands[0])})."
        case Node():
            yield from (f"{vertex.modality}({this},{term(one)})." for one in vertex.conduct)
            yield from (f"when({this},{term(one)})." for one in vertex.triggers)
            for one in vertex.attackers:
                if one in vertex.guards:
                    yield f"attacks_if({term(one)},{this},{term(vertex.guards[one])})."
                else:
                    yield f"attacks({term(one)},{this})."
            if duties := vertex.duties:
                yield f"overdue({this},{term(duties.overdue)})."
                yield f"last_chance({this},{term(duties.last_chance)})."
                if duties.opens_after is not None:
                    yield f"opens_after({this},{term(duties.opens_after)})."
            for one in vertex.supporters:
                if duties and duties.reached:
                    yield f"supports_if({term(one)},{this},{term(duties.reached[0])})."
                else:
                    yield f"supports({term(one)},{this})."
