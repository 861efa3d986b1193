"""Solving one block of a circuit with clingo.

A *block* is a small part of the circuit, which maps a byte for each of its inputs to a byte for
each of its outputs. `encodings/block.lp` says what the bytes mean. The block is grounded once, when
it is first needed. After that, each solve only fixes the inputs, by clingo's assumptions.

An input is in *doubt* if a missing reading could change its value.

The *circuit* is the rules as a graph of conditions, norms and arguments. A byte's `VALUE_BITS` are
a truth value or a label, and its higher bits mean doubt. An atom that lacks a reading is `UNKNOWN`,
which is doubt too. A *literal* is clingo's number for a ground atom.
"""

from dataclasses import dataclass, field
from operator import getitem
from struct import Struct
from threading import Lock

from reasoner.core.encodings import encoding
from reasoner.core.inputs.kinds import UNKNOWN
from reasoner.core.verdict import DOUBT_BIT, OUT_DOUBT_BIT, VALUE_BITS
from reasoner.io.asp import ground, in_clingo
from reasoner.io.time_limit import check_time

# Bytes that never mean doubt: false or out; true or in; absent.
_SURE = bytes([0, 1, 3])


@dataclass(unsafe_hash=True)
class BlockSolver:
    """Computes the outputs of one block. Solvers are equal if their blocks have the same shape.

    Most situations have no missing reading, so there are two ground programs: one without the rules
    for doubt, and one with them.

    Attributes:
        facts: The ASP facts that describe the block.
        inputs: The number of its inputs.
        outputs: The number of its outputs.
        atoms: The indices of the inputs that are atoms, that is, flags and comparisons.
    """

    facts: str
    inputs: int
    outputs: int
    atoms: tuple[int, ...]
    _lock: Lock = field(default_factory=Lock, compare=False)
    _programs: dict[bool, "_Grounded"] = field(default_factory=dict, compare=False)

    def answer(self, values: bytes) -> bytes:
        """Return a byte for each output, given a byte for each input."""
        # `strip` leaves nothing if every byte is sure, which is the usual case and quick to test.
        has_doubt = bool(values.strip(_SURE)) and (
            max(values) > VALUE_BITS or any(values[place] == UNKNOWN for place in self.atoms)
        )
        check_time()
        with in_clingo(), self._lock:
            if has_doubt not in self._programs:
                self._programs[has_doubt] = _Grounded(self, has_doubt)
            return self._programs[has_doubt].solve(values)


class _Grounded:
    """A block's ground program, with the rules for doubt if it `has_doubt`."""

    def __init__(self, block: BlockSolver, has_doubt: bool) -> None:
        encodings = ["conditions", "status", "grounded", "block"]
        atoms = ""
        if has_doubt:
            encodings += ["doubt", "block_doubt"]
            atoms = "".join(f"atom({place})." for place in block.atoms)
        facts = f"given(0..{block.inputs - 1}). {atoms} {block.facts}"
        # Costs are reported, not minimised: no answer comes near this bound.
        options = f"--opt-mode=enum,{2**31 - 1}", "--models=1"
        self._control = ground(encoding(*encodings), facts, options=options)
        self._outputs = block.outputs
        # The encoding reports the outputs in the model's cost vector, four bytes to each integer.
        self._cost_vector = Struct(f"<{(block.outputs + 3) // 4}I")

        # For each input, the solver's literal for each of its values and bits of doubt.
        literals: list[dict[int, int]] = [{} for _ in range(block.inputs)]
        for atom in self._control.symbolic_atoms.by_signature("input", 2):
            place, value = atom.symbol.arguments
            literals[place.number][value.number] = atom.literal
        self._literal_by_byte = [
            [by_value[byte & VALUE_BITS] for byte in range(16)] for by_value in literals
        ]
        doubt_bits = (DOUBT_BIT, OUT_DOUBT_BIT) if has_doubt else ()
        self._doubt_literals = [
            (place, bit, by_value[bit])
            for place, by_value in enumerate(literals)
            for bit in doubt_bits
        ]

    def solve(self, values: bytes) -> bytes:
        """Assume a byte for each input, and return the outputs of the one answer set."""
        assumptions = list(map(getitem, self._literal_by_byte, values))
        for place, bit, literal in self._doubt_literals:
            assumptions.append(literal if values[place] & bit else -literal)
        with self._control.solve(assumptions, yield_=True) as handle:
            model = handle.model()
            assert model is not None, "a stratified program has an answer set"
            return self._cost_vector.pack(*model.cost)[: self._outputs]
