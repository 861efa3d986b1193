"""An operator's overrides, checked against the norms that are protected from them."""

from collections.abc import Mapping

from norms_dsl import Program
from norms_dsl.circuit import circuit_of
from norms_dsl.diagnostics import suggest
from norms_dsl.graphs import reachable
from reasoner.errors import FactError

Overrides = Mapping[str, str]

SETTINGS = ("none", "on", "off")  # in the order of their codes in `encodings/block.lp`


class OverrideCodes:
    """Turns overrides into one byte for each norm. `neutral` is the result for no overrides."""

    def __init__(self, program: Program) -> None:
        self._places = {name: place for place, name in enumerate(program.norms)}
        self.neutral = bytes(len(self._places))

        circuit = circuit_of(program)
        protected = {circuit.nodes[name]: name for name, n in program.norms.items() if n.protected}
        shield: dict[int, str] = {}
        for vertex, reader in reachable(protected, circuit.operands).items():
            shield[vertex] = protected[vertex] if vertex in protected else shield[reader]
        self._shields = {name: shield.get(circuit.nodes[name]) for name in program.norms}

    def switches(self, overrides: Overrides) -> bytes:
        """The bytes for these overrides. Raises `FactError` if one is not allowed."""
        if not isinstance(overrides, Mapping):
            raise FactError("overrides must be a mapping", 'as in `{"no_speeding": "on"}`')
        switches = bytearray(self.neutral)
        for name, setting in overrides.items():
            if name not in self._places:
                help = suggest(str(name), self._places)
                raise FactError(f"`{name}` is not a norm, so it cannot be overridden", help)
            if setting not in SETTINGS:
                help = "write `on`, `off` or `none`"
                raise FactError(f"`{setting}` is not an override of `{name}`", help)
            if setting != "none" and (shield := self._shields[name]):
                why = "it is protected" if shield == name else f"protected `{shield}` depends on it"
                raise FactError(f"`{name}` cannot be overridden: {why}")
            switches[self._places[name]] = SETTINGS.index(setting)
        return bytes(switches)
