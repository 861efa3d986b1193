"""Writing one situation as an answer set program for plain clingo, with the user's names in it.

The rules are a *circuit* of numbered vertices: *atoms* (flags and comparisons), *gates* that
combine them, and *nodes* (norms and arguments). A *trace* has the value of each in one situation.
"""

from collections.abc import Iterator

from norms_dsl.circuit import Atom, Circuit, Gate, Node, Vertex
from norms_dsl.circuit.asp import facts_of
from norms_dsl.circuit.preferences import PREFER
from norms_dsl.diagnostics import printable
from norms_dsl.syntax.printer import show
from norms_dsl.text_files import quoted
from reasoner.core.blocks.preferred import strata_of
from reasoner.core.encodings import encoding
from reasoner.core.trace import Trace
from reasoner.explain.conditions import is_nan

_HEADER = """\
% Written by `norm compile --to asp`. Run it with `python -m clingo FILE`.
%
% Norms and arguments are strings. atom(...) is a flag or a comparison, fact(...) is a derived
% fact, and the other parts of conditions are numbered.
"""
# By an atom's truth, which is None if it is unknown.
_ATOM_LINES = {False: "% {} is false", True: "true({}).", None: "possible({}).  % unknown"}
_PREFERRED = """\
%
% Under preferred semantics clingo improves its answer step by step. The verdict is the last one,
% before OPTIMUM FOUND; `--quiet=1` prints only that.
"""


def to_asp(trace: Trace) -> str:
    """Return a program whose answer set, in `status/2` and `label/2`, is the verdict.

    Only the atoms' truth is taken from the judge. Names go in as escaped strings, never as code.
    """
    circuit = trace.circuit
    terms = [_term(number, vertex) for number, vertex in enumerate(circuit.vertices)]
    atoms = [number for number, vertex in enumerate(circuit.vertices) if isinstance(vertex, Atom)]
    situation = [_ATOM_LINES[trace.truth(atom)].format(terms[atom]) for atom in atoms]
    situation += (f"override({_string(name)},{how})." for name, how in trace.overrides.items())
    nodes = list(_node_facts(trace, terms))
    conditions = list(_condition_facts(circuit, terms))

    header = _HEADER
    labelling = ["grounded"]  # the encodings that label the nodes
    if trace.program.semantics == "preferred":
        header += _PREFERRED
        labelling = ["sceptical"]
        strata = strata_of(circuit)
        conditions += (f"stratum({terms[node]},{strata[node]})." for node in circuit.nodes.values())
    elif any(any(trace.doubts(atom)) for atom in atoms):
        labelling.append("doubt")
        situation += _doubt_facts(trace, atoms, terms)

    sections = {
        "The situation. Comparisons are computed outside the solver": situation,
        "Norms and arguments, with the attacks of permissions added and `prefer` applied": nodes,
        "Their conditions": conditions,
        "Marks from the judge, for an unknown degree or under preferred semantics": _marks(trace),
        "The meaning of the language": [encoding("conditions", "status", *labelling, "standalone")],
    }
    parts = (
        "\n".join([f"%%% {title}\n", *lines]).rstrip() for title, lines in sections.items() if lines
    )
    return "\n\n".join([header.rstrip(), *parts]) + "\n"


def _node_facts(trace: Trace, terms: list[str]) -> Iterator[str]:
    """Yield a paragraph of ASP facts for each norm and argument. `terms` names each vertex."""
    for number, vertex in enumerate(trace.circuit.vertices):
        if not isinstance(vertex, Node):
            continue
        facts = []
        if text := trace.program.text(vertex.name):
            facts.append(f"text({terms[number]},{_string(text)}).")
        if not vertex.modality:
            facts.append(f"argument({terms[number]}).")
        facts += facts_of(number, vertex, terms.__getitem__)
        yield "\n".join(facts) + "\n"


def _condition_facts(circuit: Circuit, terms: list[str]) -> Iterator[str]:
    """Yield a line of ASP facts for each gate, and for each `assume` line."""
    for number, vertex in enumerate(circuit.vertices):
        if isinstance(vertex, Gate):
            yield " ".join(facts_of(number, vertex, terms.__getitem__))
    for number in circuit.assumptions:
        yield f"assume({terms[number]})."


def _doubt_facts(trace: Trace, atoms: list[int], terms: list[str]) -> list[str]:
    """Return the ASP facts that tell `doubt.lp` which atoms a missing reading could change."""
    facts = [f"given({terms[atom]})." for atom in atoms if trace.truth(atom) is not False]
    doubtful, doubtful_out = [], []
    for atom in atoms:
        truth_may_change, falsity_may_change = trace.doubts(atom)
        if truth_may_change:
            doubtful.append(f"doubtful({terms[atom]}).")
        if falsity_may_change:
            doubtful_out.append(f"doubtful_out({terms[atom]}).")
    return facts + doubtful + doubtful_out


def _marks(trace: Trace) -> list[str]:
    """Return an `unknown` fact for each norm whose mark the program could not derive itself.

    That is so under preferred semantics, for a norm with a deadline, and for a violation whose
    degree is unknown or may rest on earlier steps.
    """
    marks = []
    for name, ruling in trace.verdict.norms.items():
        if not ruling.unknown:
            continue
        degree = trace.program.norms[name].by
        lacks_degree = ruling.cost and degree and (trace.past or is_nan(trace.number(degree)))
        if lacks_degree or ruling.has_deadline or trace.program.semantics == "preferred":
            marks.append(f"unknown({_string(name)}).")
    return marks


def _term(number: int, vertex: Vertex) -> str:
    """Return the ASP term that names a vertex: its text or name if it has one, else its number."""
    match vertex:
        case Atom() if vertex.recalls:  # stakeholders may each have their own view of the past
            return f"atom({_string(show(vertex.expr))},{number})"
        case Atom():
            return f"atom({_string(show(vertex.expr))})"
        case Node():
            return _string(vertex.name)
        case Gate(name=str(name)) if vertex.stakeholder != PREFER:
            seen_by = f",{_string(vertex.stakeholder)}" if vertex.stakeholder else ""
            return f"fact({_string(name)}{seen_by})"
    return str(number)


def _string(text: str) -> str:
    return quoted(printable(text))
