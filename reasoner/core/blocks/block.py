"""One block of a circuit in clingo: grounded when it is first needed, then solved by
assumptions.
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

_SURE = bytes([0, 1, 3])  # false or out; true or in; absent


@dataclass(unsafe_hash=True)
class BlockSolver:
    """Solves the block that `facts` describe, which has this many `inputs` and `outputs`.

    `atoms` are the places of the inputs that are atoms. Most situations
    have no missing reading, so the rules for doubt are in a second program, for the others.
    """

    facts: str
    inputs: int
    outputs: int
    atoms: tuple[int, ...]
    _lock: Lock = field(default_factory=Lock, compare=False)
    _programs: dict[bool, "_Grounded"] = field(default_factory=dict, compare=False)

    def answer(self, values: bytes) -> bytes:
        """A byte for each output, given a byte for each input."""
        has_doubt = bool(values.strip(_SURE)) and (
            max(values) > VALUE_BITS or any(values[place] == UNKNOWN for place in self.atoms)
        )
        check_time()
        with in_clingo(), self._lock:
            if has_doubt not in self._programs:
                self._programs[has_doubt] = _Grounded(self, has_doubt)
            return self._programs[has_doubt].solve(values)


class _Grounded:
    def __init__(self, block: BlockSolver, has_doubt: bool) -> None:
        names = ["conditions", "status", "grounded", "block", *["doubt", "block_doubt"] * has_doubt]
        atoms = "".join(f"atom({place})." for place in block.atoms * has_doubt)
        # Costs are reported, not minimised: no answer comes near this bound.
        options = f"--opt-mode=enum,{2**31 - 1}", "--models=1"
        facts = f"given(0..{block.inputs - 1}). {atoms} {block.facts}"
        self._control = ground(encoding(*names), facts, options=options)
        self._outputs, self._words = block.outputs, Struct(f"<{(block.outputs + 3) // 4}I")

        literals: list[dict[int, int]] = [{} for _ in range(block.inputs)]
        for atom in self._control.symbolic_atoms.by_signature("input", 2):
            vertex, value = atom.symbol.arguments
            literals[vertex.number][value.number] = atom.literal
        self._values = [[one[byte & VALUE_BITS] for byte in range(16)] for one in literals]
        bits = (DOUBT_BIT, OUT_DOUBT_BIT) * has_doubt
        self._doubts = [(n, bit, one[bit]) for n, one in enumerate(literals) for bit in bits]

    def solve(self, values: bytes) -> bytes:
        assumptions = list(map(getitem, self._values, values))
        for place, bit, literal in self._doubts:
            assumptions.append(literal if values[place] & bit else -literal)
        with self._control.solve(assumptions, yield_=True) as handle:
            model = handle.model()
            assert model is not None, "a stratified program has an answer set"
            return self._words.pack(*model.cost)[: self._outputs]
