"""Permissions that may say in other words what a ban forbids, and so fail to lift it."""

from collections import defaultdict

from reasoner.core.solver.symbolic import SymbolicProgram, Version

Goals = list[int]


def goals_of_unmatched(
    symbolic: SymbolicProgram, version: Version
) -> dict[tuple[str, str], tuple[Goals, Goals]]:
    """For each permission, and each norm on the same inputs that no attack joins it to, two goals.

    With all those inputs known, the first is that the permitted conduct and the norm's breach part,
    and the second that they hold together where both norms apply.
    """
    program, circuit = version.program, version.circuit
    joined = {frozenset((edge.source, edge.target)) for edge in program.edges}
    conducts = {n: version.terms[circuit.act_of(n)] for n in program.norms}
    permissions = [name for name, norm in program.norms.items() if norm.modality == "permit"]
    by_inputs = defaultdict(list)
    for name, norm in program.norms.items():
        if permissions and norm.modality != "permit":
            by_inputs[tuple(symbolic.inputs_under([conducts[name]]))].append(name)

    goals = {}
    for permission in permissions:
        permitted = conducts[permission]
        inputs = tuple(symbolic.inputs_under([permitted]))
        for name in (n for n in by_inputs[inputs] if frozenset((permission, n)) not in joined):
            known = symbolic.none_of([symbolic.missing(("input", one) for one in inputs)])
            is_ban = program.norms[name].modality == "forbid"
            broken = conducts[name] if is_ban else symbolic.none_of([conducts[name]])
            apply = [symbolic.status(version.node(one), "active") for one in (permission, name)]
            goals[permission, name] = (
                [known, symbolic.just_one(permitted, broken)],
                [known, permitted, *apply],
            )
    return goals
