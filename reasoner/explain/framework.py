"""One situation as a plain Dung framework, which any solver can read."""

from collections.abc import Iterable

from norms_dsl import NormError
from reasoner.argumentation.framework import Framework
from reasoner.core.trace import Trace


def framework_of(trace: Trace, names: Iterable[str] | None = None) -> Framework[str]:
    """The present nodes, among `names` if given, with the attacks in force.

    A norm that is switched on loses its attackers. Those switched off are attacked by one more
    argument, `operator`.
    """
    program, overrides = trace.program, trace.overrides
    candidates = trace.circuit.nodes if names is None else names
    present = dict.fromkeys(name for name in candidates if trace.label(name) != "absent")
    attacks = []
    for source, verb, target, span, *_ in program.edges:
        if source in present and target in present and target not in overrides:
            if verb == "supports":
                raise NormError(
                    f"`{source}` supports `{target}` here, at {span}, "
                    "but a framework for other solvers has only attacks",
                    "`norm compile --to asp` keeps the supports, for clingo to confirm the verdict",
                )
            attacks += [(source, target)] if trace.counts(source, target) else []
    if switched_off := [name for name in present if overrides.get(name) == "off"]:
        operator = "operator"
        while program.has_node(operator):
            operator += "_"
        present[operator] = None
        attacks += ((operator, name) for name in switched_off)
    return Framework(present, attacks)
