"""Writing one situation as a plain Dung framework, which any argumentation solver can read."""

from collections.abc import Iterable

from norms_dsl import NormError
from reasoner.argumentation.framework import Framework
from reasoner.core.trace import Trace


def framework_of(trace: Trace, names: Iterable[str] | None = None) -> Framework[str]:
    """Return the norms and arguments that are present in a situation, with the attacks that count.

    A norm that an operator has switched on or off loses its attackers. Those that are switched off
    are attacked by one more argument, `operator`.

    Args:
        trace: The situation, with its verdict.
        names: The norms and arguments to consider. By default, all.

    Raises:
        NormError: If one supports another, since a Dung framework has only attacks.
    """
    program, overrides = trace.program, trace.overrides
    candidates = trace.circuit.nodes if names is None else names
    present = dict.fromkeys(name for name in candidates if trace.label(name) != "absent")
    attacks = []
    for edge in program.edges:
        source, target = edge.source, edge.target
        if source in present and target in present and target not in overrides:
            if edge.verb == "supports":
                raise NormError(
                    f"`{source}` supports `{target}` here, at {edge.span}, "
                    "but a framework for other solvers has only attacks",
                    "`norm compile --to asp` keeps the supports, for clingo to confirm the verdict",
                )
            if trace.counts(source, target):
                attacks.append((source, target))
    switched_off = [name for name in present if overrides.get(name) == "off"]
    if switched_off:
        operator = "operator"
        while program.has_node(operator):
            operator += "_"
        present[operator] = None
        attacks += ((operator, name) for name in switched_off)
    return Framework(present, attacks)
