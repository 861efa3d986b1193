"""Overrides, by which an operator switches norms on or off.

A `protected` norm cannot be overridden, and nor can any norm that it depends on.
"""

from collections.abc import Mapping

from norms_dsl import Program
from norms_dsl.circuit import circuit_of
from norms_dsl.diagnostics import suggest
from norms_dsl.graphs import reachable
from reasoner.errors import FactError

Overrides = Mapping[str, str]

SETTINGS = ("none", "on", "off")  # in the order of their codes in `encodings/block.lp`


class OverrideCodes:
    """Checks overrides, and encodes them as *switches*: a byte for each norm, in the norms' order.

    Attributes:
        neutral: The switches when no norm is overridden.
    """

    def __init__(self, program: Program) -> None:
        self._indices = {name: index for index, name in enumerate(program.norms)}
        self._protectors = _protectors(program)
        self.neutral = bytes(len(self._indices))

    def switches(self, overrides: Overrides) -> bytes:
        """Return the switches for these overrides.

        Raises:
            FactError: If they are not a mapping from norms to `SETTINGS`, or if one would switch a
                norm that is protected.
        """
        if not isinstance(overrides, Mapping):
            raise FactError("overrides must be a mapping", 'as in `{"no_speeding": "on"}`')
        switches = bytearray(self.neutral)
        for name, setting in overrides.items():
            if name not in self._indices:
                help = suggest(str(name), self._indices)
                raise FactError(f"`{name}` is not a norm, so it cannot be overridden", help)
            if not isinstance(setting, str) or setting not in SETTINGS:
                help = "write `on`, `off` or `none`"
                raise FactError(f"`{setting}` is not an override of `{name}`", help)
            protector = self._protectors[name]
            if protector and setting != "none":
                why = f"protected `{protector}` depends on it"
                if protector == name:
                    why = "it is protected"
                raise FactError(f"`{name}` cannot be overridden: {why}")
            switches[self._indices[name]] = SETTINGS.index(setting)
        return bytes(switches)


def _protectors(program: Program) -> dict[str, str | None]:
    """For each norm: itself if it is protected, or a protected norm that depends on it, or None."""
    circuit = circuit_of(program)
    protected = {
        circuit.nodes[name]: name for name, norm in program.norms.items() if norm.protected
    }
    by_vertex: dict[int, str] = {}
    # The walk gives each vertex after the reader from which it was reached.
    for vertex, reader in reachable(protected, circuit.operands).items():
        by_vertex[vertex] = protected[vertex] if vertex in protected else by_vertex[reader]
    return {name: by_vertex.get(circuit.nodes[name]) for name in program.norms}
