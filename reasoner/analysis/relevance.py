"""Whether an argument can matter, by comparing the program with a copy that lacks the argument.

A *term* is the number of a condition on the facts in a `SymbolicProgram`, and a *goal* is a term
that the solver tries to make true. A program's *outputs* are its norms, and the arguments whose
labels a user looks at. An argument *matters* if dropping it can change an output.
"""

from norms_dsl import Program
from norms_dsl.circuit import readers_of
from norms_dsl.graphs import reachable
from norms_dsl.syntax.expressions import Expr, StatusTest, all_operands_of, walk
from reasoner.analysis.differences import status_differs
from reasoner.core.solver.deadline import Deadline
from reasoner.core.solver.shared_parts import dependants
from reasoner.core.solver.symbolic import SymbolicProgram, Version


def goals_of_mattering(
    symbolic: SymbolicProgram, version: Version, deadline: Deadline
) -> dict[str, list[int]]:
    """Add a copy of the program, and return the goals under which each argument matters.

    They say that the copy drops the argument, and that some output then differs. Arguments that
    are outputs themselves, or that a preference or a rivalry involves, are not asked about.
    """
    program, circuit = version.program, version.circuit
    outputs = _outputs(program)
    # An argument that `prefer` silences is there to show a view that was outranked.
    exempt = outputs | {attack.source for attack in program.dropped}
    exempt.update(edge.source for edge in program.edges if edge.rivalry)
    asked = {name: circuit.nodes[name] for name in program.arguments if name not in exempt}

    # The copy shares every vertex that depends on none of those arguments.
    affected = dependants(circuit, asked.values())
    shared = {vertex: term for vertex, term in enumerate(version.terms) if vertex not in affected}
    copy = symbolic.add(program, shared)

    output_differs = {}  # a term for the vertex of each output that the copy does not share
    for name in outputs:
        original, copied = version.node(name), copy.node(name)
        if original == copied:
            continue
        if name in program.norms:
            differs = status_differs(symbolic, original, copied)
        else:
            differs = symbolic.just_one(
                symbolic.status(original, "accepted"), symbolic.status(copied, "accepted")
            )
        output_differs[circuit.nodes[name]] = differs

    readers = readers_of(circuit)
    goals = {}
    for name, vertex in asked.items():
        deadline.left()  # raises if the time has run out
        downstream = reachable([vertex], readers.__getitem__)
        changes = [output_differs[reader] for reader in downstream if reader in output_differs]
        dropped = symbolic.term(f"mutable({copy.node(name)}). drops(@,{copy.node(name)}).")
        goals[name] = [dropped, symbolic.any_of(changes)]
    return goals


def _outputs(program: Program) -> set[str]:
    """Return the names of the norms, and of the arguments that are results in themselves.

    Those are the arguments of values; those whose status a claim, an assumption, a degree or a
    deadline asks about; and those that act on nothing but are named by a test. In a program with
    no norms, every argument is a result.
    """
    outputs = set(program.norms)
    for value in program.values.values():
        outputs.update(argument.text for argument in (*value.pros, *value.cons))

    expressions: list[Expr] = [claim.condition for claim in program.claims]
    expressions += (assumption.condition for assumption in program.assumptions)
    for norm in program.norms.values():
        if norm.by:
            expressions.append(norm.by)
        if norm.deadline and norm.deadline.operand:
            expressions.append(norm.deadline.operand)
    for expression in expressions:
        parts = walk(expression, all_operands_of)
        outputs.update(part.name.text for part in parts if isinstance(part, StatusTest))

    if not program.norms:
        return outputs | set(program.arguments)
    tested = {
        expectation.name.text for test in program.scenarios for expectation in test.expectations
    }
    idle = program.arguments.keys() - {edge.source for edge in program.edges}
    return outputs | (idle & tested)
