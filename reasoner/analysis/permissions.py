"""Finding permissions that say in other words what a norm rules out, and so fail to lift it.

An example is `permit speed > 50` beside `oblige speed <= 50`. A *term* is the number of a condition
on the facts in a `SymbolicProgram`, and a *goal* is a term that the solver tries to make true. A
norm's *conduct* is the condition that it permits, forbids or obliges.
"""

from collections import defaultdict
from typing import NamedTuple

from reasoner.core.solver.symbolic import SymbolicProgram, Version


class WordingGoals(NamedTuple):
    """Two questions about a permission and a norm, each with all their conduct's inputs known.

    If the first is impossible and the second possible, the permission is worded so as to miss.

    Attributes:
        differ: The conduct is permitted but does not break the norm, or the reverse.
        coincide: The permitted conduct occurs, and both norms apply.
    """

    differ: list[int]
    coincide: list[int]


def goals_of_unmatched(
    symbolic: SymbolicProgram, version: Version
) -> dict[tuple[str, str], WordingGoals]:
    """Return the goals for each pair of a permission and a ban or duty that it may miss.

    Those are the pairs whose conduct reads the same inputs, and that no attack joins.
    """
    program = version.program
    permissions = [name for name, norm in program.norms.items() if norm.modality == "permit"]
    if not permissions:
        return {}
    joined = {frozenset((edge.source, edge.target)) for edge in program.edges}
    conducts = {name: version.terms[version.circuit.act_of(name)] for name in program.norms}
    norms_by_inputs = defaultdict(list)
    for name, norm in program.norms.items():
        if norm.modality != "permit":
            norms_by_inputs[tuple(symbolic.inputs_under([conducts[name]]))].append(name)

    goals = {}
    for permission in permissions:
        permitted = conducts[permission]
        inputs = tuple(symbolic.inputs_under([permitted]))
        for name in norms_by_inputs[inputs]:
            if frozenset((permission, name)) in joined:
                continue
            all_known = symbolic.none_of([symbolic.missing(("input", input) for input in inputs)])
            is_ban = program.norms[name].modality == "forbid"
            broken = conducts[name] if is_ban else symbolic.none_of([conducts[name]])
            permission_applies = symbolic.status(version.node(permission), "active")
            norm_applies = symbolic.status(version.node(name), "active")
            goals[permission, name] = WordingGoals(
                differ=[all_known, symbolic.just_one(permitted, broken)],
                coincide=[all_known, permitted, permission_applies, norm_applies],
            )
    return goals
