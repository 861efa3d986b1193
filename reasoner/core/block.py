"""One block of a circuit in clingo: grounded when it is first needed, then solved by
assumptions.
"""

from dataclasses import dataclass, field
from itertools import chain
from operator import getitem
from struct import Struct
from threading import Lock

from reasoner.core.encodings import encoding
from reasoner.core.inputs.kinds import UNKNOWN
from reasoner.core.verdict import DOUBT_BIT, OUT_DOUBT_BIT, VALUE_BITS
from reasoner.io.asp import ground, in_clingo
from reasoner.io.time_limit import check_time


@dataclass(unsafe_hash=True)
class BlockSolver:
    """Solves the block that `facts` describe, which has this many `inputs` and `outputs`.

    `atoms` are the places of the inputs that are atoms. Most situations have no missing reading,
    so the rules for doubt are in a second program, which only the others use.
    """

    facts: str
    inputs: int
    outputs: int
    atoms: tuple[int, ...]
    _lock: Lock = field(default_factory=Lock, compare=False)
    _programs: dict[bool, "_Grounded"] = field(default_factory=dict, compare=False)

    def answer(self, values: bytes) -> bytes:
        """A byte for each output, given a byte for each input."""
        has_doubt = max(values, default=0) > VALUE_BITS or (
            UNKNOWN in values and any(values[place] == UNKNOWN for place in self.atoms)
        )
        check_time()
        with in_clingo(), self._lock:
            if has_doubt not in self._programs:
                self._programs[has_doubt] = _Grounded(self, has_doubt)
            return self._programs[has_doubt].solve(values)


class _Grounded:
    def __init__(self, block: BlockSolver, has_doubt: bool) -> None:
        names = ["conditions", "status", "grounded", "block", *["doubt", "block_doubt"] * has_doubt]
        atoms = "".join(f"atom({place})." for place in block.atoms)
        # Costs are reported, not minimised: no answer comes near this bound.
        options = f"--opt-mode=enum,{2**31 - 1}", "--models=1"
        facts = f"given(0..{block.inputs - 1}). {atoms} {block.facts}"
        self._control = ground(encoding(*names), facts, options=options)
        self._outputs, self._words = block.outputs, Struct(f"<{(block.outputs + 3) // 4}I")

        literals: list[dict[int, int]] = [{} for _ in range(block.inputs)]
        for atom in self._control.symbolic_atoms.by_signature("input", 2):
            vertex, value = atom.symbol.arguments
            literals[vertex.number][value.number] = atom.literal
        self._assumptions = [_for_each_byte(of_input, has_doubt) for of_input in literals]

    def solve(self, values: bytes) -> bytes:
        assumptions = list(chain.from_iterable(map(getitem, self._assumptions, values)))
        with self._control.solve(assumptions, yield_=True) as handle:
            model = handle.model()
            assert model is not None, "a stratified program has an answer set"
            return self._words.pack(*model.cost)[: self._outputs]


def _for_each_byte(literals: dict[int, int], has_doubt: bool) -> list[list[int]]:
    """The assumptions that give one input each of its possible values."""
    bits = (DOUBT_BIT, OUT_DOUBT_BIT) if has_doubt else ()
    return [
        [literals[byte & VALUE_BITS], *(literals[b] if byte & b else -literals[b] for b in bits)]
        for byte in range(16 if has_doubt else 4)
    ]
