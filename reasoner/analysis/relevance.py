"""Whether an argument can matter: the program, beside a copy of it that lacks the argument."""

from norms_dsl import Program
from norms_dsl.circuit import readers_of
from norms_dsl.graphs import reachable
from norms_dsl.syntax.expressions import StatusTest, all_operands_of, walk
from reasoner.analysis.differences import status_differs
from reasoner.core.solver.deadline import Deadline
from reasoner.core.solver.shared_parts import dependants
from reasoner.core.solver.symbolic import SymbolicProgram, Version


def goals_of_mattering(
    symbolic: SymbolicProgram, version: Version, deadline: Deadline
) -> dict[str, list[int]]:
    """For each argument: a copy of the program loses it, and a result then differs."""
    program = version.program
    circuit, outputs = version.circuit, _outputs(program)
    # An argument that `prefer` silences is there to show a view that was outranked.
    exempt = outputs | {attack.source for attack in program.dropped}
    exempt.update(edge.source for edge in program.edges if edge.rivalry)
    asked = {name: circuit.nodes[name] for name in program.arguments if name not in exempt}
    touched = dependants(circuit, asked.values())
    copy = symbolic.add(program, {n: t for n, t in enumerate(version.terms) if n not in touched})
    differs = {}
    for name in outputs:
        if (a := version.node(name)) == (b := copy.node(name)):
            continue
        label_differs = symbolic.just_one(
            symbolic.status(a, "accepted"), symbolic.status(b, "accepted")
        )
        is_norm = name in program.norms
        differs[circuit.nodes[name]] = status_differs(symbolic, a, b) if is_norm else label_differs
    readers, goals = readers_of(circuit), {}
    for name, vertex in asked.items():
        deadline.left()
        results = [differs[n] for n in reachable([vertex], readers.__getitem__) if n in differs]
        dropped = symbolic.term(f"mutable({copy.node(name)}). drops(@,{copy.node(name)}).")
        goals[name] = [dropped, symbolic.any_of(results)]
    return goals


def _outputs(program: Program) -> set[str]:
    """The norms, the arguments of values, and those arguments that only mark a result."""
    outputs = set(program.norms)
    outputs.update(one.text for v in program.values.values() for one in (*v.pros, *v.cons))
    conditions = [one.condition for one in program.claims]
    conditions += (one.condition for one in program.assumptions)
    outputs.update(
        p.name.text
        for c in conditions
        for p in walk(c, all_operands_of)
        if isinstance(p, StatusTest)
    )
    expected = {one.name.text for test in program.scenarios for one in test.expectations}
    for norm in program.norms.values():  # a degree or a deadline may look back at an argument
        for expr in filter(None, [norm.by, norm.deadline.operand if norm.deadline else None]):
            outputs.update(
                p.name.text for p in walk(expr, all_operands_of) if isinstance(p, StatusTest)
            )
    idle = program.arguments.keys() - {edge.source for edge in program.edges}
    return outputs | (idle & expected if program.norms else set(program.arguments))
