"""One situation as a program for plain clingo, with the user's names in it."""

from norms_dsl.circuit import Atom, Gate, Node, Vertex
from norms_dsl.circuit.asp import facts_of
from norms_dsl.circuit.preferences import PREFER
from norms_dsl.diagnostics import printable
from norms_dsl.syntax.printer import show
from norms_dsl.text_files import quoted
from reasoner.core.blocks.preferred import strata_of
from reasoner.core.encodings import encoding
from reasoner.core.trace import Trace

_HEADER = """\
% Written by `norm compile --to asp`. Run it with `python -m clingo FILE`.
%
% Norms and arguments are strings. atom(...) is a flag or a comparison, fact(...) is a derived
% fact, and the other parts of conditions are numbered.
"""
_ATOM_LINES = {False: "% {} is false", True: "true({}).", None: "possible({}).  % unknown"}
_PREFERRED = """\
%
% Under preferred semantics clingo improves its answer step by step. The verdict is the last one,
% before OPTIMUM FOUND; `--quiet=1` prints only that.
"""


def to_asp(trace: Trace) -> str:
    """A program whose answer, in `status/2` and `label/2`, is the verdict.

    Only the atoms' truth is taken from the judge. Names go in as escaped strings, never as code.
    """
    program, circuit = trace.program, trace.circuit
    terms = [_term(number, vertex) for number, vertex in enumerate(circuit.vertices)]
    situation, nodes, conditions = [], [], []
    for number, vertex in enumerate(circuit.vertices):
        if isinstance(vertex, Atom):
            situation.append(_ATOM_LINES[trace.truth(number)].format(terms[number]))
            continue
        facts = list(facts_of(number, vertex, terms.__getitem__))
        if isinstance(vertex, Gate):
            conditions.append(" ".join(facts))
            continue
        if not vertex.modality:
            facts.insert(0, f"argument({terms[number]}).")
        if text := program.text(vertex.name):
            facts.insert(0, f"text({terms[number]},{_string(text)}).")
        nodes.append("\n".join(facts) + "\n")
    situation += (f"override({_string(name)},{how})." for name, how in trace.overrides.items())
    conditions += (f"assume({terms[number]})." for number in circuit.assumptions)

    header, labelling = _HEADER, ["grounded"]
    atoms = [number for number, vertex in enumerate(circuit.vertices) if isinstance(vertex, Atom)]
    if any(any(trace.doubts(atom)) for atom in atoms) and program.semantics == "grounded":
        labelling.append("doubt")
        situation += (f"given({terms[n]})." for n in atoms if trace.truth(n) is not False)
        for side, word in enumerate(("doubtful", "doubtful_out")):
            situation += (f"{word}({terms[n]})." for n in atoms if trace.doubts(n)[side])
    if program.semantics == "preferred":
        header, labelling, strata = _HEADER + _PREFERRED, ["sceptical"], strata_of(circuit)
        conditions += (f"stratum({terms[one]},{strata[one]})." for one in circuit.nodes.values())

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


def _marks(trace: Trace) -> list[str]:
    """The `unknown` marks that the program cannot derive."""
    marks = []
    for name, ruling in trace.verdict.norms.items():
        by = trace.program.norms[name].by
        lacks_degree = ruling.cost and by and (trace.past or (degree := trace.number(by)) != degree)
        is_outside = lacks_degree or ruling.has_deadline or trace.program.semantics == "preferred"
        if ruling.unknown and is_outside:
            marks.append(f"unknown({_string(name)}).")
    return marks


def _term(number: int, vertex: Vertex) -> str:
    match vertex:
        case Atom():  # stakeholders may each have their own view of a term
            return f"atom({_string(show(vertex.expr))}{f',{number}' if vertex.recalls else ''})"
        case Node():
            return _string(vertex.name)
        case Gate(name=str(name)) if vertex.stakeholder != PREFER:
            seen_by = f",{_string(vertex.stakeholder)}" if vertex.stakeholder else ""
            return f"fact({_string(name)}{seen_by})"
    return str(number)


def _string(text: str) -> str:
    return quoted(printable(text))
